//! Regression with the exact learners: predictions in the units of the seed values.
//!
//! Every learner is linear, so it is run on the values minus their component's mean, which keeps
//! their precision under any offset. A learner that does not preserve constants is also run on
//! ones. The result's columns are the formula's solution, and then the prediction if that differs.

use super::problem::{Learner, PredictionTransform, Problem, Target};
use crate::linalg::PaddedMatrix;
use crate::propagator::{Reach, Solution};
use crate::util::error::{Error, Result};

/// Solves for real values. Only [`PredictionTransform::Direct`] uses the warm start in `start`.
pub(super) fn solve_values(
    learner: &dyn Learner,
    problem: &mut Problem<'_>,
    mut start: PaddedMatrix<f64>,
) -> Result<Solution<f64>> {
    let (seeds, transform) = (problem.seeds, learner.prediction_transform());
    let iter_seed_values = || seeds.nodes().iter().copied().zip(seeds.values().iter().copied());
    let labels = problem.system().components.labels().to_vec();
    let mut means = vec![0.0; problem.system().components.count()];
    let mut pairs: Vec<_> = iter_seed_values().map(|(node, value)| (labels[node], value)).collect();
    pairs.sort_by_key(|pair| pair.0);
    for group in pairs.chunk_by(|a, b| a.0 == b.0) {
        means[group[0].0 as usize] = compute_mean(group.iter().map(|pair| pair.1));
    }
    let get_mean = |node: usize| means[labels[node] as usize];
    let mut targets: Vec<_> =
        iter_seed_values().map(|(node, value)| (node, 0, value - get_mean(node))).collect();

    let mut reach = problem.reach.clone();
    let mut scores;
    match transform {
        PredictionTransform::Direct => {
            if start.data().iter().any(|&score| score != 0.0) {
                start.for_each_row(|node, row| row[0] -= get_mean(node));
            }
            scores = learner.solve(problem, &targets, start)?;
            scores.for_each_row(|node, row| row[0] += get_mean(node));
            let clamped = iter_seed_values()
                .filter(|&(node, _)| problem.system().inverse_diagonal[node] == 0.0);
            clamped.for_each(|(node, value)| scores.row_mut(node)[0] = value);
        }
        PredictionTransform::Damped => {
            targets.extend(iter_seed_values().map(|(node, _)| (node, 1, 1.0)));
            scores = learner.solve(problem, &targets, problem.allocate_zeros(2)?)?;
            // Division needs more accurate scores than an argmax does, hence the margin of 100.
            reach = problem.compute_reach(&scores, 1, 100.0);
            scores.for_each_row(|node, row| {
                let deviation = if reach[node] == Reach::Scored { row[0] / row[1] } else { 0.0 };
                (row[0], row[1]) = (row[0] + get_mean(node) * row[1], get_mean(node) + deviation);
            });
        }
        PredictionTransform::Centred => scores = solve_centred(problem, &targets, &means)?,
        PredictionTransform::Potential => {
            scores = learner.solve(problem, &targets, problem.allocate_zeros(2)?)?;
            fit_lines(problem, &mut scores);
        }
    }
    if !scores.data().iter().all(|score| score.is_finite()) {
        return Err(Error::Numerical("the scores overflow f64: rescale the seed values".into()));
    }
    Ok(Solution { scores, kind: learner.score_kind(), reach, thresholds: None })
}

/// Sets the second column to the least-squares line from the first to the values.
fn fit_lines(problem: &Problem<'_>, scores: &mut PaddedMatrix<f64>) {
    let (seeds, components) = (problem.seeds, &problem.system().components);
    let mut lines = vec![(0.0, 0.0, 0.0); components.count()];
    for group in problem.group_seeds_by_component() {
        let potentials = group.iter().map(|&node| scores.row(node)[0]);
        let values = group.iter().filter_map(|&node| Some(seeds.values()[seeds.index_of(node)?]));
        let (mean_potential, mean) =
            (compute_mean(potentials.clone()), compute_mean(values.clone()));
        let unit = potentials
            .clone()
            .fold(0.0, |unit, potential| (potential - mean_potential).abs().max(unit));
        let offsets = potentials.map(|potential| (potential - mean_potential) / unit);
        let moment: f64 = offsets.clone().zip(values).map(|(x, y)| x * (y - mean)).sum();
        let slope =
            if unit > 0.0 { moment / offsets.map(|x| x * x).sum::<f64>() / unit } else { 0.0 };
        lines[components.labels()[group[0]] as usize] = (mean_potential, mean, slope);
    }
    scores.for_each_row(|node, row| {
        let (mean_potential, mean, slope) = lines[components.labels()[node] as usize];
        row[1] = mean + slope * (row[0] - mean_potential);
    });
}

/// The mean, which is exact if all values are equal.
pub(super) fn compute_mean(mut values: impl Iterator<Item = f64> + Clone) -> f64 {
    let count = values.clone().count() as f64;
    let first = values.next().unwrap_or(0.0);
    first + values.map(|value| value / count - first / count).sum::<f64>()
}

/// `Stable`'s solution and the prediction, for `deviations` from each component's entry in
/// `means`. The formula's one μ couples the components, so the prediction has a μ for each.
fn solve_centred(
    problem: &mut Problem<'_>,
    deviations: &[Target],
    means: &[f64],
) -> Result<PaddedMatrix<f64>> {
    let ones_solution = problem.solve_ones()?.to_vec();
    let unconstrained =
        problem.solve_weighted(problem.seed_diagonal, deviations, problem.allocate_zeros(1)?)?;
    let unconstrained = unconstrained.data();
    let mut totals = vec![0.0; means.len()];
    (0..ones_solution.len())
        .for_each(|node| totals[problem.get_component(node)] += ones_solution[node]);
    let total: f64 = totals.iter().sum();
    let (mut multiplier, mut component_multipliers) = (0.0, vec![0.0; means.len()]);
    for &(node, _, deviation) in deviations {
        let component = problem.get_component(node);
        multiplier += (means[component] + deviation) * (ones_solution[node] / total);
        component_multipliers[component] += deviation * (ones_solution[node] / totals[component]);
    }
    let mut scores = problem.allocate_zeros(2)?;
    scores.for_each_row(|node, row| {
        let component = problem.get_component(node);
        for (score, mu) in row.iter_mut().zip([multiplier, component_multipliers[component]]) {
            *score = means[component] + (unconstrained[node] - mu * ones_solution[node]);
        }
    });
    Ok(scores)
}
