//! Stochastic Newton boosting with one tree per round and vector-valued leaves.
//!
//! With several outputs, splits are chosen on a random two-dimensional projection of the gradients,
//! so the cost of growing a tree is independent of the output count. Leaf values use the exact
//! gradients of every training row.

use std::array::from_fn;
use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, Axis, s};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::bins::{BLOCK_SIZE, BinnedFeatures};
use super::tree::{GROUP_SIZE, MAX_LEAF_COUNT, RowStatistics, Tree, TreeBuilder};
use crate::auto::hyperparameters::PARAMS;
use crate::linalg::PaddedMatrix;
use crate::util::cpu::with_simd;
use crate::util::error::{Result, require, require_size};
use crate::util::numeric::exp;
use crate::util::parallel::{Chunks, par_map};
use crate::util::progress::Progress;
use crate::util::random;

/// The number of training rows in one parallel task.
const SHARD_SIZE: usize = 32 * BLOCK_SIZE;
/// The number of outputs that prediction accumulates in one vector.
const LANE_COUNT: usize = 8;

/// The loss, which determines the meaning of the target columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Objective {
    /// One-hot classes.
    Softmax,
    /// Independent 0/1 columns.
    Sigmoid,
    /// Real values.
    SquaredError,
}

/// The hyperparameters for the objective and the training set's shape.
struct Hyperparameters {
    /// Larger when several outputs share each tree.
    round_count: usize,
    /// Rises once the round count has reached its limit.
    learning_rate: f32,
    /// Added to each leaf's Hessian sum, which is smaller when there are many outputs.
    l2_penalty: f32,
    /// Bounds a leaf's change to a logit, because Newton steps overshoot on rare classes.
    max_step: f32,
    /// The minimum number of sampled rows in a leaf.
    min_leaf_size: usize,
    /// The rows sampled to choose each tree's splits.
    row_sample_size: usize,
    /// The columns sampled for each tree.
    column_sample_size: usize,
}

impl Hyperparameters {
    fn new(
        objective: Objective,
        (row_count, output_count): (usize, usize),
        column_count: usize,
    ) -> Self {
        let output_factor = (output_count as f32).sqrt();
        Self {
            round_count: ((row_count / PARAMS.rows_per_tree)
                .clamp(PARAMS.min_tree_count, PARAMS.max_tree_count)
                as f32
                * output_factor) as usize,
            learning_rate: PARAMS.learning_rate
                * (row_count as f32 / (PARAMS.rows_per_tree * PARAMS.max_tree_count) as f32)
                    .powf(0.25)
                    .clamp(1.0, PARAMS.max_learning_rate_factor),
            l2_penalty: PARAMS.leaf_l2_penalty / output_factor,
            max_step: if objective == Objective::SquaredError { f32::MAX } else { 1.0 },
            min_leaf_size: (row_count / 48).clamp(2, PARAMS.min_leaf_size),
            row_sample_size: row_count.min(PARAMS.tree_base_rows + row_count / 5),
            column_sample_size: ((PARAMS.tree_column_fraction * column_count as f32) as usize)
                .clamp(PARAMS.min_tree_columns, PARAMS.max_tree_columns)
                .next_multiple_of(GROUP_SIZE)
                .min(column_count),
        }
    }
}

/// A fitted ensemble. Its bits do not depend on the thread count.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Booster {
    initial_scores: Vec<f32>,
    /// Each tree with its leaf values, in the layout of [`interleave_outputs`].
    trees: Vec<(Tree, Vec<f32>)>,
    /// Whether the only output is the log odds of a two-class softmax.
    is_two_class: bool,
}

impl Booster {
    /// Fits row `i` of `targets` from row `rows[i]` of `features`.
    pub fn fit(
        features: &BinnedFeatures,
        rows: &[u32],
        targets: ArrayView2<f32>,
        objective: Objective,
        random_seed: u64,
        progress: &Progress,
    ) -> Result<Self> {
        require_size("rows of the boosting targets", rows.len(), targets.nrows())?;
        require(!targets.is_empty(), "the number of boosting targets", 0, "at least 1")?;
        let is_two_class = objective == Objective::Softmax && targets.ncols() == 2;
        let objective = if is_two_class { Objective::Sigmoid } else { objective };
        let targets = targets.slice_move(s![.., usize::from(is_two_class)..]);
        let output_count = targets.ncols();
        let features = features.select_rows(rows);
        let parameters = Hyperparameters::new(objective, targets.dim(), features.column_count());
        let (initial_scores, gradient_scales): (Vec<_>, Vec<_>) = targets
            .columns()
            .into_iter()
            .map(|column| compute_score_and_scale(column, objective))
            .unzip();
        let mut shards: Vec<_> = (targets.axis_chunks_iter(Axis(0), SHARD_SIZE).zip(0..))
            .map(|(targets, index)| Shard::new(index * SHARD_SIZE, targets, &initial_scores))
            .collect();
        let mut statistics = vec![[0.0; 4]; rows.len()];
        let mut columns: Vec<_> = (0..features.column_count()).collect();
        let (mut generator, mut trees) = (random::create_generator(random_seed, 0), Vec::new());
        for _ in 0..parameters.round_count {
            progress.check()?;
            // Up to two outputs fit in the statistics without a projection.
            let project_output = |(output, scale): (usize, &f32)| match output_count {
                1 | 2 => [0, 1].map(|axis| if axis == output { *scale } else { 0.0 }),
                _ => [0, 1].map(|_| scale * generator.random_range(-1.0..1.0)),
            };
            let projection: Vec<_> =
                gradient_scales.iter().enumerate().map(project_output).collect();
            par_map(
                shards.iter_mut().zip(statistics.chunks_mut(SHARD_SIZE)),
                |(shard, statistics)| {
                    shard.compute_gradients(objective, &projection, statistics);
                },
            );
            columns.shuffle(&mut generator);
            let builder = TreeBuilder {
                features: &features,
                columns: &columns[..parameters.column_sample_size],
                statistics: &statistics,
                min_leaf_size: parameters.min_leaf_size,
                l2_penalty: parameters.l2_penalty,
            };
            let sample =
                random::sample_indices(rows.len(), parameters.row_sample_size, generator.random());
            let tree = builder.grow_tree(sample.map(|row| row as u32).collect());

            let sums = par_map(&mut shards, |shard| shard.sum_by_leaf(&tree, &features));
            let compute_newton_step = |output: usize, leaf: usize| {
                let [gradient, hessian] =
                    [0, 1].map(|i| sums.iter().map(|sums| sums[output][leaf][i]).sum::<f32>());
                let step = -parameters.learning_rate * gradient / (hessian + parameters.l2_penalty);
                step.clamp(-parameters.max_step, parameters.max_step)
            };
            let values: Vec<_> = (0..output_count)
                .map(|output| from_fn(|leaf| compute_newton_step(output, leaf)))
                .collect();
            par_map(&mut shards, |shard| shard.add_leaf_values(&values));
            trees.push((tree, interleave_outputs(&values)));
        }
        Ok(Self { initial_scores, trees, is_two_class })
    }

    fn output_count(&self) -> usize {
        self.initial_scores.len() + usize::from(self.is_two_class)
    }

    /// Whether a deserialised model maps `width` columns to `output_count` scores.
    #[cfg(feature = "io")]
    pub fn has_shape(&self, width: usize, output_count: usize) -> bool {
        let value_count =
            interleave_outputs(&vec![[0.0; MAX_LEAF_COUNT]; self.initial_scores.len()]).len();
        output_count >= 2
            && self.output_count() == output_count
            && self
                .trees
                .iter()
                .all(|(tree, values)| tree.has_width(width) && values.len() == value_count)
    }

    /// The raw scores of the first `row_count` rows, with a group of columns for each booster.
    pub fn score_all(
        boosters: &[Self],
        features: &BinnedFeatures,
        row_count: usize,
    ) -> Result<PaddedMatrix<f32>> {
        let width = boosters[0].output_count();
        let mut scores = PaddedMatrix::zeros(row_count, boosters.len() * width)?;
        let stride = scores.stride();
        Chunks::uniform(row_count, 8 * BLOCK_SIZE).map_mut(
            scores.data_mut(),
            stride,
            |rows, output| {
                for (index, booster) in boosters.iter().enumerate() {
                    booster.write_logits(
                        features,
                        rows.clone(),
                        &mut output[index * width..],
                        stride,
                    );
                }
            },
        );
        Ok(scores)
    }

    /// Writes the raw scores of `rows` to the start of each `stride` floats of `output`.
    ///
    /// It runs on the calling thread. Ranges of a multiple of 128 rows waste no work.
    pub fn write_logits(
        &self,
        features: &BinnedFeatures,
        rows: Range<usize>,
        output: &mut [f32],
        stride: usize,
    ) {
        for (block, first_row) in rows.clone().step_by(BLOCK_SIZE).enumerate() {
            let output = &mut output[block * BLOCK_SIZE * stride..];
            let block_rows = first_row..rows.end.min(first_row + BLOCK_SIZE);
            match self.initial_scores.len() {
                1 => self.write_block::<1>(features, block_rows, output, stride),
                _ => self.write_block::<LANE_COUNT>(features, block_rows, output, stride),
            }
        }
    }

    fn write_block<const LANES: usize>(
        &self,
        features: &BinnedFeatures,
        rows: Range<usize>,
        output: &mut [f32],
        stride: usize,
    ) {
        let group_count = self.initial_scores.len().div_ceil(LANES);
        let mut sums = vec![[[0.0; LANES]; BLOCK_SIZE]; group_count];
        with_simd(
            #[inline(always)]
            || {
                for (tree, values) in &self.trees {
                    let leaves = tree.find_leaves(features, rows.start);
                    for (sums, values) in sums.iter_mut().zip(values.chunks(MAX_LEAF_COUNT * LANES))
                    {
                        let values = &values.as_chunks::<LANES>().0[..MAX_LEAF_COUNT];
                        for (sum, &leaf) in sums.iter_mut().zip(&leaves) {
                            let value = values[usize::from(leaf) % MAX_LEAF_COUNT];
                            *sum = from_fn(|lane| sum[lane] + value[lane]);
                        }
                    }
                }
            },
        );
        for row in 0..rows.len() {
            let logits = &mut output[row * stride..];
            for (index, initial_score) in self.initial_scores.iter().enumerate() {
                logits[index] = initial_score + sums[index / LANES][row][index % LANES];
            }
            if self.is_two_class {
                (logits[0], logits[1]) = (-0.5 * logits[0], 0.5 * logits[0]);
            }
        }
    }
}

/// The best constant score, and a gradient scale that makes splits independent of the unit.
fn compute_score_and_scale(column: ArrayView1<f32>, objective: Objective) -> (f32, f32) {
    let (sum, count) =
        (column.iter().map(|&value| f64::from(value)).sum::<f64>(), column.len() as f64);
    // The pseudo-counts keep the score of an absent class finite.
    match objective {
        Objective::Softmax => (((sum + 0.5) / (count + 0.5)).ln() as f32, 1.0),
        Objective::Sigmoid => (((sum + 0.5) / (count - sum + 0.5)).ln() as f32, 1.0),
        Objective::SquaredError => {
            let deviation = column.mapv(f64::from).std(0.0).max(1e-30);
            ((sum / count) as f32, deviation.recip() as f32)
        }
    }
}

/// The training state of consecutive rows. The matrices are output-major.
struct Shard {
    first_row: usize,
    targets: Vec<f32>,
    scores: Vec<f32>,
    /// The gradient and the Hessian of the loss for each score.
    derivatives: Vec<[f32; 2]>,
    leaves: Vec<u8>,
}

impl Shard {
    fn new(first_row: usize, targets: ArrayView2<f32>, initial_scores: &[f32]) -> Self {
        Self {
            first_row,
            targets: targets.t().iter().copied().collect(),
            scores: initial_scores.iter().flat_map(|&score| vec![score; targets.nrows()]).collect(),
            derivatives: vec![[0.0; 2]; targets.len()],
            leaves: vec![0; targets.nrows()],
        }
    }

    fn compute_gradients(
        &mut self,
        objective: Objective,
        projection: &[[f32; 2]],
        statistics: &mut [RowStatistics],
    ) {
        let row_count = self.leaves.len();
        let mut predictions = self.scores.clone();
        if objective != Objective::SquaredError {
            // The clamp prevents overflow, and subnormal gradients, which are slow.
            predictions.iter_mut().for_each(|score| *score = exp(score.clamp(-20.0, 20.0)));
        }
        if objective == Objective::Sigmoid {
            predictions.iter_mut().for_each(|odds| *odds /= 1.0 + *odds);
        } else if objective == Objective::Softmax {
            let mut totals = vec![0.0; row_count];
            for column in predictions.chunks(row_count) {
                totals.iter_mut().zip(column).for_each(|(total, value)| *total += value);
            }
            for column in predictions.chunks_mut(row_count) {
                column.iter_mut().zip(&totals).for_each(|(value, total)| *value /= total);
            }
        }
        for ((derivatives, prediction), target) in
            self.derivatives.iter_mut().zip(predictions).zip(&self.targets)
        {
            let is_squared_error = objective == Objective::SquaredError;
            let hessian = if is_squared_error { 1.0 } else { prediction * (1.0 - prediction) };
            *derivatives = [prediction - target, hessian];
        }
        statistics.fill([0.0, 0.0, 0.0, 1.0]);
        let hessian_weight = 1.0 / projection.len() as f32;
        for (column, [first, second]) in self.derivatives.chunks(row_count).zip(projection) {
            for (sum, [gradient, hessian]) in statistics.iter_mut().zip(column) {
                let terms = [first * gradient, second * gradient, hessian_weight * hessian, 0.0];
                *sum = from_fn(|i| sum[i] + terms[i]);
            }
        }
    }

    /// Assigns the rows to the leaves of `tree`, and sums each output's derivatives in each leaf.
    fn sum_by_leaf(
        &mut self,
        tree: &Tree,
        features: &BinnedFeatures,
    ) -> Vec<[[f32; 2]; MAX_LEAF_COUNT]> {
        for (block, leaves) in self.leaves.chunks_mut(BLOCK_SIZE).enumerate() {
            let block_leaves = with_simd(
                #[inline(always)]
                || tree.find_leaves(features, self.first_row + block * BLOCK_SIZE),
            );
            leaves.copy_from_slice(&block_leaves[..leaves.len()]);
        }
        let sum_column = |column: &[[f32; 2]]| {
            let mut sums = [[0.0; 2]; MAX_LEAF_COUNT];
            for (&leaf, [gradient, hessian]) in self.leaves.iter().zip(column) {
                let sum = &mut sums[usize::from(leaf) % MAX_LEAF_COUNT];
                *sum = [sum[0] + gradient, sum[1] + hessian];
            }
            sums
        };
        self.derivatives.chunks(self.leaves.len()).map(sum_column).collect()
    }

    fn add_leaf_values(&mut self, values: &[[f32; MAX_LEAF_COUNT]]) {
        for (scores, values) in self.scores.chunks_mut(self.leaves.len()).zip(values) {
            for (score, &leaf) in scores.iter_mut().zip(&self.leaves) {
                *score += values[usize::from(leaf) % MAX_LEAF_COUNT];
            }
        }
    }
}

/// Interleaves groups of [`LANE_COUNT`] outputs, so that a leaf's values load as one vector.
fn interleave_outputs(values: &[[f32; MAX_LEAF_COUNT]]) -> Vec<f32> {
    let lane_count = if values.len() == 1 { 1 } else { LANE_COUNT };
    let mut interleaved = Vec::new();
    for group in values.chunks(lane_count) {
        for leaf in 0..MAX_LEAF_COUNT {
            interleaved.extend(
                (0..lane_count).map(|lane| group.get(lane).map_or(0.0, |values| values[leaf])),
            );
        }
    }
    interleaved
}
