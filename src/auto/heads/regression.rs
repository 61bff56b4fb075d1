//! Real values: the harmonic interpolation, plus a ridge regression on its held-out residuals.
//!
//! The interpolation overfits noisy seeds, and shrinks to the mean on a well-connected graph. Means
//! over wider hop ranges and a larger scale correct both.

use ndarray::{Array1, Array2, Axis};

use crate::auto::base_models::value_means::{VALUE_COLUMN_COUNT, ValueMeans};
use crate::auto::cross_validation::Folds;
use crate::auto::fold_scores::FoldScores;
use crate::auto::graph_stats::GraphOrigin;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::problem::Problem;
use crate::auto::stack::{MetaFeatures, Stack};
use crate::auto::value_range::ValueRange;
use crate::dataset::Task;
use crate::linalg::PaddedMatrix;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::lanes::{LANES, Lanes};
use crate::propagator::{Propagation, Reach, Run, ScoreKind, Solution};
use crate::util::error::Result;

#[derive(Debug, Clone)]
pub struct RegressionHead {
    /// The weight of each regressor, or none if too few seeds were held out.
    weights: Option<Array1<f64>>,
    note: String,
}

impl RegressionHead {
    pub fn fit(problem: &Problem<'_>) -> Result<Self> {
        let Problem { stats, seeds, progress, .. } = problem;
        let folds = Folds::split_stratified(stats, seeds, 2 * VALUE_COLUMN_COUNT)
            .restrict_to_held_out(stats);
        let count = folds.held_out_count();
        let min_count = if stats.has_features {
            PARAMS.feature_min_regression_examples
        } else {
            PARAMS.min_regression_examples
        };
        if count < min_count {
            let note = format!(
                "Only {count} seeds could be held out, which is too few to fit a correction."
            );
            return Ok(Self { weights: None, note });
        }
        let (scaler, mut features) = (MinMaxScaler::fit(problem), MetaFeatures::default());
        let (mut design, mut residuals, mut units) = (Vec::new(), Vec::new(), Vec::new());
        let mut prior = Array1::zeros(0);
        for (fold, held_out) in folds.held_out.iter().enumerate() {
            progress.report("fitting", fold, Some(folds.count()))?;
            let means =
                ValueMeans::fit(problem, &folds, fold, &scaler.seed_values, &scaler.groups)?;
            let fold_scores = problem.score_folds(&folds, fold..fold + 1, 0..1)?;
            let stack = build_stack(problem, &means, &fold_scores);
            prior = resolve_prior(problem, &stack);
            for indices in held_out.chunks(LANES) {
                let nodes: Vec<_> =
                    indices.iter().map(|&index| seeds.nodes()[index] as u32).collect();
                stack.write_tile(&nodes, &mut features);
                for (lane, (&index, &node)) in indices.iter().zip(&nodes).enumerate() {
                    design.extend(list_regressors(&features, &means).map(|x| f64::from(x.0[lane])));
                    residuals.push(scaler.seed_values[index] - means.interpolate(node as usize));
                    units.push(scaler.range(node as usize).half_width());
                }
            }
        }
        let design = Array2::from_shape_vec((count, design.len() / count), design);
        let (design, residuals) = (design.expect("one row a seed"), Array1::from(residuals));
        let weights = solve_ridge(&design, &(&residuals - design.dot(&prior))) + prior;
        let [before, after] = [&residuals, &(&residuals - design.dot(&weights))].map(|errors| {
            let errors = errors.iter().zip(&units).map(|(error, unit)| error * unit);
            errors.fold(0.0, f64::hypot) / (count as f64).sqrt()
        });
        let note = format!(
            "On {count} held-out seeds the harmonic interpolation had a root mean square error of \
             {before:.3e}, and {after:.3e} with the correction fitted to them."
        );
        Ok(Self { weights: Some(weights), note })
    }

    /// The index and the out-of-fold prediction of every held-out seed.
    pub fn predict_out_of_fold(&self, problem: &Problem<'_>) -> Result<Vec<(usize, f64)>> {
        let Problem { stats, seeds, progress, .. } = problem;
        let (scaler, mut features) = (MinMaxScaler::fit(problem), MetaFeatures::default());
        let mut predictions = Vec::new();
        for folds in Folds::split_in_batches(stats, seeds) {
            for (fold, held_out) in
                folds.held_out.iter().enumerate().filter(|pair| !pair.1.is_empty())
            {
                progress.report("labelling", predictions.len(), Some(seeds.nodes().len()))?;
                let means =
                    ValueMeans::fit(problem, &folds, fold, &scaler.seed_values, &scaler.groups)?;
                let fold_scores = problem.score_folds(&folds, fold..fold + 1, 0..1)?;
                let stack = build_stack(problem, &means, &fold_scores);
                let weights =
                    self.weights.clone().unwrap_or_else(|| resolve_prior(problem, &stack));
                for indices in held_out.chunks(LANES) {
                    let nodes: Vec<_> =
                        indices.iter().map(|&index| seeds.nodes()[index] as u32).collect();
                    stack.write_tile(&nodes, &mut features);
                    let values = predict_tile(&nodes, &features, &means, &weights, &scaler);
                    predictions.extend(indices.iter().copied().zip(values));
                }
            }
        }
        Ok(predictions)
    }

    pub fn predict(&self, problem: &Problem<'_>) -> Result<Propagation> {
        let Problem { stats, seeds, progress, .. } = problem;
        progress.report("labelling", 0, None)?;
        let (scaler, reach) = (MinMaxScaler::fit(problem), problem.compute_reach());
        let means = ValueMeans::fit(
            problem,
            &Folds::unsplit(seeds),
            0,
            &scaler.seed_values,
            &scaler.groups,
        )?;
        let fold_scores = problem.score_folds(&Folds::unsplit(seeds), 0..1, 0..1)?;
        let stack = build_stack(problem, &means, &fold_scores);
        let weights = self.weights.clone().unwrap_or_else(|| resolve_prior(problem, &stack));
        let mut scores = PaddedMatrix::zeros(reach.len(), 1)?;
        stats.chunks.map_mut(scores.data_mut(), 1, |range, scores| {
            let is_reached = |&node: &u32| reach[node as usize] != Reach::Unreached;
            let nodes: Vec<_> = (range.start as u32..range.end as u32).filter(is_reached).collect();
            let mut features = MetaFeatures::default();
            for nodes in nodes.chunks(LANES) {
                stack.write_tile(nodes, &mut features);
                let values = predict_tile(nodes, &features, &means, &weights, &scaler);
                for (&node, value) in nodes.iter().zip(values) {
                    scores[node as usize - range.start] = value;
                }
            }
        });
        seeds.targets(0..1).for_each(|(node, _, value)| scores.row_mut(node)[0] = value);
        let solution = Solution { scores, kind: ScoreKind::Centred, reach, thresholds: None };
        let mut run = Run::new("auto");
        run.notes.push(self.note.clone());
        Ok(Propagation::from_solution(stats.graph, seeds, solution, run))
    }
}

fn predict_tile(
    nodes: &[u32],
    features: &MetaFeatures,
    means: &ValueMeans<'_>,
    weights: &Array1<f64>,
    scaler: &MinMaxScaler,
) -> impl Iterator<Item = f64> {
    let terms = list_regressors(features, means).zip(weights);
    let corrections = terms.fold(Lanes::ZERO, |sum, (x, &weight)| sum + x * weight as f32);
    nodes.iter().map(|&node| node as usize).zip(corrections.0).map(|(node, correction)| {
        scaler.range(node).denormalize(means.interpolate(node) + f64::from(correction))
    })
}

fn build_stack<'a>(
    problem: &'a Problem<'_>,
    means: &'a ValueMeans<'_>,
    fold_scores: &'a FoldScores,
) -> Stack<'a> {
    let stack = Stack::new(1).with(means).with(&problem.degree_features);
    fold_scores.extend_stack(stack, &problem.stats, 0, Task::Values)
}

/// The prior weight of each regressor.
fn resolve_prior(problem: &Problem<'_>, stack: &Stack<'_>) -> Array1<f64> {
    let prior = match problem.stats.origin {
        _ if !problem.stats.has_features => &[],
        GraphOrigin::Given => PARAMS.feature_regression_weights,
        _ => PARAMS.table_regression_weights,
    };
    let zeros = std::iter::repeat_n(0.0, stack.input_penalties.len() + 1);
    stack.resolve_weights(prior).into_iter().map(f64::from).chain(zeros).collect()
}

/// The scores, the inputs and an intercept, all in the unit of the values.
fn list_regressors(features: &MetaFeatures, means: &ValueMeans<'_>) -> impl Iterator<Item = Lanes> {
    let scale = PARAMS.regression_input_scale * means.deviation;
    let inputs = features.inputs.iter().map(move |&input| input * scale);
    features.scores.iter().copied().chain(inputs).chain([scale.into()])
}

/// Solves the normal equations of ridge regression by Cholesky factorisation.
fn solve_ridge(design: &Array2<f64>, targets: &Array1<f64>) -> Array1<f64> {
    let variance = targets.dot(targets) / targets.len() as f64 + 1e-12;
    let factor =
        Cholesky::new(design.t().dot(design).view(), PARAMS.regression_l2_penalty * variance);
    factor.solve(design.t().dot(targets).insert_axis(Axis(1)).view()).remove_axis(Axis(1))
}

/// Maps each group's seed values to [−1, 1]. Without features a group is a component, so that none
/// sets the scale of another. Features relate all nodes, which are then one group.
struct MinMaxScaler {
    groups: Vec<u32>,
    ranges: Vec<ValueRange>,
    seed_values: Vec<f64>,
}

impl MinMaxScaler {
    fn fit(Problem { stats, seeds, .. }: &Problem<'_>) -> Self {
        let components = stats.components.labels();
        let groups =
            if stats.has_features { vec![0; components.len()] } else { components.to_vec() };
        let mut ranges = vec![ValueRange::from_values([]); stats.components.count()];
        for (node, _, value) in seeds.targets(0..1) {
            ranges[groups[node] as usize] = ranges[groups[node] as usize].include(value);
        }
        let normalize =
            |(node, _, value): (usize, _, _)| ranges[groups[node] as usize].normalize(value);
        Self { seed_values: seeds.targets(0..1).map(normalize).collect(), groups, ranges }
    }

    fn range(&self, node: usize) -> ValueRange {
        self.ranges[self.groups[node] as usize]
    }
}
