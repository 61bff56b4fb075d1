//! The held-out estimate and the mean confidence, against the true accuracy.

use std::collections::BTreeSet;

use propagraph::graph::generate::Planted;
use propagraph::{Graph, Propagation};
use rand::RngExt;

use crate::common::seed_rng;
use crate::{Fixture, compute_mean, list_inferred};

/// The true accuracy and the mean confidence on the inferred nodes.
fn score_result(fixture: &Fixture, result: &Propagation) -> (f64, f64) {
    let nodes = list_inferred(result);
    (
        compute_mean(nodes.iter().map(|&node| fixture.is_correct(result, node))),
        compute_mean(nodes.iter().map(|&node| result.confidence(node).unwrap())),
    )
}

/// 60 communities of 50 nodes, each with one of three classes. A tenth of the edges join
/// communities, and a third of those are drawn within the class.
fn generate_communities(seed: u64) -> Fixture {
    let mut rng = seed_rng(seed);
    let sample_edge = |index: usize| {
        let community = match rng.random_range(0..30) {
            0 => index / 200 % 3 + 3 * rng.random_range(0..20),
            1 | 2 => rng.random_range(0..60),
            _ => index / 200,
        };
        (index / 4, 50 * community + rng.random_range(0..50), 1.0)
    };
    let graph = Graph::from_edges(3000, (0..12_000).map(sample_edge)).unwrap();
    Fixture { graph, truth: (0..3000).map(|node| node / 50 % 3).collect() }
}

fn generate_planted(seed: u64) -> Fixture {
    Fixture::from_pair(
        Planted::new(3000, 9000).classes(3).mixing(0.35).seed(seed).generate().unwrap(),
    )
}

#[track_caller]
fn assert_shift_is_handled(fixture: &Fixture, nodes: &[usize]) {
    let result = fixture.propagate_from(nodes);
    let ((accuracy, confidence), run) = (score_result(fixture, &result), result.run());
    assert!(run.has_seed_shift);
    assert_eq!((run.held_out_accuracy, run.held_out_interval), (None, None));
    assert!(confidence <= accuracy + 0.1, "confidence {confidence}, accuracy {accuracy}");
    let selection = result.select_confident(0.8).unwrap();
    assert!(!selection.is_selected.contains(&true) && selection.to_string().contains("random"));
}

#[test]
fn clustered_seeds_give_no_estimate_and_no_overconfidence() {
    let nodes: Vec<_> = (0..150).filter(|node| node % 50 < 25).collect();
    (0..3).for_each(|seed| assert_shift_is_handled(&generate_communities(seed), &nodes));
}

#[test]
fn hub_seeds_give_no_estimate_and_no_overconfidence() {
    for fixture in (0..3).map(generate_planted) {
        let mut degrees = vec![0; 3000];
        for (from, to, _) in fixture.graph.edges() {
            (degrees[from], degrees[to]) = (degrees[from] + 1, degrees[to] + 1);
        }
        let mut nodes: Vec<_> = (0..3000).collect();
        nodes.sort_by_key(|&node| -degrees[node]);
        assert_shift_is_handled(&fixture, &nodes[..60]);
    }
}

#[test]
fn random_seeds_give_an_interval_that_covers_the_accuracy() {
    let fixture = generate_planted(0);
    let is_covered = |&draw: &u64| {
        let result = fixture.propagate_from(&fixture.sample_nodes(200, draw));
        let (accuracy, _) = score_result(&fixture, &result);
        let [low, high] = result.run().held_out_interval.unwrap();
        assert!(
            (low..high).contains(&result.run().held_out_accuracy.unwrap()) && high - low < 0.15
        );
        (low..high).contains(&accuracy)
    };
    let covered_count = (0..20).filter(is_covered).count();
    assert!(covered_count >= 16, "{covered_count}");
}

#[test]
fn classes_without_a_seed_lower_the_estimate_and_the_confidence() {
    let planted = Planted::new(3000, 30_000).classes(60).mixing(0.05);
    let fixture = Fixture::from_pair(planted.generate().unwrap());
    let score_draw = |draw| {
        let result = fixture.propagate_from(&fixture.sample_nodes(70, draw));
        let (accuracy, confidence) = score_result(&fixture, &result);
        assert!(result.classes().len() < 45 && accuracy < 0.85, "{accuracy}");
        (result.run().held_out_accuracy.unwrap() - accuracy, confidence - accuracy)
    };
    let (estimate_errors, confidence_errors): (Vec<_>, Vec<_>) = (0..4).map(score_draw).unzip();
    for error in [estimate_errors, confidence_errors].map(compute_mean) {
        assert!(error.abs() < 0.1, "{error}");
    }
}

#[test]
fn one_more_seed_keeps_most_of_the_top_nodes() {
    let fixture = generate_planted(1);
    let count_retained = |draw| {
        let nodes = fixture.sample_nodes(201, draw);
        let [before, after] = [200, 201].map(|count| {
            let result = fixture.propagate_from(&nodes[..count]);
            let mut ranked = list_inferred(&result);
            let get_confidence = |node| result.confidence(node).unwrap();
            ranked.sort_by(|&a, &b| get_confidence(b).total_cmp(&get_confidence(a)));
            ranked[..100].iter().copied().collect::<BTreeSet<_>>()
        });
        before.intersection(&after).count() as f64
    };
    let retained_count = compute_mean((0..5).map(count_retained));
    assert!(retained_count >= 92.0, "{retained_count}");
}
