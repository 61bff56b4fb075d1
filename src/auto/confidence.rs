//! Corrects calibrated probabilities, and the held-out accuracy, for seeds that are not a random
//! sample or that miss some classes.

use super::calibration::{HeldOutExample, count_correct};
use super::graph_stats::GraphStats;
use super::hyperparameters::PARAMS;
use super::seed_shift::SeedShift;
use crate::dataset::Seeds;
use crate::linalg::PaddedMatrix;
use crate::propagator::{HeldOutPrediction, Run};
use crate::util::error::Result;

/// The normal quantile of a two-sided 95% interval.
const Z_SCORE: f64 = 1.96;

/// Adjusts `probabilities` without changing any node's most probable class, and fills the held-out
/// fields of `run`.
pub(super) fn correct_confidence(
    stats: &GraphStats<'_>,
    seeds: &Seeds,
    examples: &[HeldOutExample],
    probabilities: &mut PaddedMatrix<f32>,
    run: &mut Run,
) -> Result<()> {
    let correct_count = count_correct(examples);
    let mut estimate = Some((correct_count as f64 / examples.len() as f64, examples.len() as f64));
    if let Some(shift) = SeedShift::detect(stats, seeds)? {
        shift.limit_confidence(examples, probabilities);
        (estimate, run.has_seed_shift) = (shift.estimate_accuracy(examples), true);
        run.notes.push(
            "The seeds differ from the other nodes in degree or in closeness to other seeds, so the \
             confidence is lowered where few are alike. Label random nodes to measure the accuracy."
                .into(),
        );
    }

    // Good–Turing: the share of the nodes in classes without a seed is that of the seeds that are
    // alone in their class.
    let singleton_count = seeds.count_per_class().into_iter().filter(|&count| count == 1).count();
    let unseen_share =
        (singleton_count as f64 / seeds.nodes().len() as f64).min(PARAMS.max_unseen_share);
    // The classes with one seed were never held out, so calibration missed how weakly they are known.
    let calibrated_accuracy =
        estimate.filter(|_| unseen_share >= PARAMS.min_reported_unseen_share && correct_count > 0);
    let retention = calibrated_accuracy.map_or(1.0, |(accuracy, _)| {
        (accuracy / compute_mean_confidence(stats, probabilities)).clamp(0.5, 1.0)
    });
    let weight = (retention * (1.0 - unseen_share)) as f32;
    let uniform = (1.0 - weight) / seeds.column_count() as f32;
    let discount = |probability: f32| weight * probability + uniform;
    if singleton_count > 0 {
        probabilities.for_each_row(|node, row| {
            if stats.active_component(node).is_some() {
                row.iter_mut().for_each(|probability| *probability = discount(*probability));
            }
        });
    }
    if unseen_share >= PARAMS.min_reported_unseen_share && singleton_count < seeds.nodes().len() {
        let percentage = 100.0 * unseen_share;
        run.notes.push(format!(
            "{singleton_count} of the classes have one seed. If the seeds are random, about \
             {percentage:.0}% of the nodes are in classes with none, which lowers the confidence."
        ));
    }

    let convert = |example: &HeldOutExample| HeldOutPrediction {
        confidence: discount(example.confidence).into(),
        is_correct: example.is_correct,
    };
    // A held-out singleton would be wrong at some confidence, so the highest is assumed.
    let unseen = HeldOutPrediction { confidence: discount(1.0).into(), is_correct: false };
    let unseen_count =
        (examples.len() as f64 * unseen_share / (1.0 - unseen_share)).round() as usize;
    run.held_out_predictions = Some(
        examples.iter().map(convert).chain(std::iter::repeat_n(unseen, unseen_count)).collect(),
    );
    if let Some((accuracy, count)) =
        estimate.filter(|estimate| estimate.1 >= PARAMS.min_estimate_examples)
    {
        let accuracy = accuracy * (1.0 - unseen_share);
        (run.held_out_accuracy, run.held_out_interval) =
            (Some(accuracy), Some(compute_wilson_interval(accuracy, count)));
    }
    Ok(())
}

fn compute_mean_confidence(stats: &GraphStats<'_>, probabilities: &PaddedMatrix<f32>) -> f64 {
    let confidences =
        stats.sample_rows(probabilities).fold_axis(ndarray::Axis(1), 0.0, |max, &p| p.max(*max));
    confidences.mean().unwrap_or(1.0).into()
}

fn compute_wilson_interval(proportion: f64, count: f64) -> [f64; 2] {
    let weight = Z_SCORE * Z_SCORE / count;
    let half_width = (weight * proportion * (1.0 - proportion) + weight * weight / 4.0).sqrt();
    [-half_width, half_width]
        .map(|offset| ((proportion + weight / 2.0 + offset) / (1.0 + weight)).clamp(0.0, 1.0))
}
