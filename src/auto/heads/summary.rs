//! The notes on what a softmax head learned.

use crate::auto::calibration::count_correct;
use crate::auto::graph_stats::GraphStats;
use crate::auto::relation_views::{RelationScore, find_relation_score};
use crate::auto::round::Round;
use crate::auto::score_groups::{FEATURES, GROUPS, NEIGHBOURS, find_group};

/// The most relation views that a note lists.
const MAX_LISTED_VIEWS: usize = 12;

pub fn describe_rounds(rounds: &[Round], stats: &GraphStats<'_>) -> Vec<String> {
    let (first, last) = (&rounds[0], &rounds[rounds.len() - 1]);
    let example_count = first.calibration.examples.len();
    if example_count == 0 {
        let note = "No seed could be held out, so the prior weights are used and the probabilities are not calibrated.";
        return vec![note.into()];
    }
    let tendency = match first.hypothesis.is_heterophilous {
        true => ": neighbours tend to differ",
        // With features, the hypothesis is not always selected by the held-out seeds.
        false if stats.has_features || !stats.relation_views.is_empty() => "",
        false => ": neighbours tend to agree",
    };
    let contributions = describe_contributions(first, stats);
    let mut notes = vec![format!(
        "Fitted to {example_count} held-out seeds{tendency}. Contributions: {contributions}."
    )];
    notes.extend(describe_relations(first, stats));
    let [before, after] = [first, last].map(|round| count_correct(&round.calibration.examples));
    notes.push(match rounds.len() {
        1 => "Self-training was not used.".into(),
        count => format!("{count} rounds of self-training took the correct held-out seeds from {before} to {after}."),
    });
    notes
}

fn describe_contributions(round: &Round, stats: &GraphStats<'_>) -> String {
    let find_source = |name| match find_relation_score(&stats.relation_views, name) {
        Some((_, RelationScore::Features)) => FEATURES,
        Some(_) => NEIGHBOURS,
        None => find_group(name),
    };
    let sum_weights = |group: &str| {
        let scores = round.score_names.iter().zip(round.regression.weights());
        let matching = scores.filter(|(name, _)| find_source(name) == group);
        matching.map(|(_, weight)| *weight).reduce(|a, b| a + b).map(f32::abs)
    };
    // Without edges the diffusion scores are zero, whatever their weights.
    let groups = if stats.graph.edge_count() > 0 { &GROUPS[..] } else { &GROUPS[..2] };
    let weights = groups.iter().filter_map(|(group, _)| Some((group, sum_weights(group)?)));
    let total: f32 = weights.clone().map(|(_, weight)| weight).sum();
    let describe = |(group, weight)| format!("{group} {:.0}%", 100.0_f32 * weight / total);
    weights.map(describe).collect::<Vec<_>>().join(", ")
}

/// Each view's weight is the root mean square logit of its standardised scores and inputs.
fn describe_relations(round: &Round, stats: &GraphStats<'_>) -> Option<String> {
    let (views, class_count) = (&stats.relation_views, round.regression.biases().len());
    let score_squares = round.regression.weights().iter().map(|weight| weight * weight);
    let input_squares = round
        .regression
        .input_weights()
        .chunks(class_count)
        .map(|weights| ndarray::aview1(weights).var(0.0));
    let squares = round
        .score_names
        .iter()
        .zip(score_squares)
        .chain(round.input_names.iter().zip(input_squares));
    let mut weights: Vec<_> = (views.iter())
        .map(|view| {
            let sum_squares = |kinds: &[RelationScore]| {
                let is_selected =
                    |name| kinds.iter().any(|&kind| view.get_score_name(kind) == name);
                let selected = squares.clone().filter(|(name, _)| is_selected(**name));
                selected.fold(0.0, |sum, (_, square)| sum + square).sqrt()
            };
            use RelationScore::{Degree, Features, OneHop, RoundTrip};
            (view, [&[OneHop, RoundTrip][..], &[Degree], &[Features]].map(sum_squares))
        })
        .collect();
    weights.sort_by(|a, b| b.1.iter().sum::<f32>().total_cmp(&a.1.iter().sum()));
    let (sources, count) =
        if stats.has_features { ("labels, degrees, features", 3) } else { ("labels, degrees", 2) };
    let listed = weights.iter().take(MAX_LISTED_VIEWS).map(|(view, weights)| {
        let weights: Vec<_> =
            weights[..count].iter().map(|weight| format!("{weight:.2}")).collect();
        format!("{}{} {}", view.relation.name(), view.direction, weights.join(", "))
    });
    let listed = listed.collect::<Vec<_>>().join("; ");
    (!views.is_empty()).then(|| format!("Relation weights ({sources}), largest first: {listed}."))
}
