//! The interface of the base models that score every node in advance, for all folds at once.

use std::ops::Range;

use ndarray::{Array2, Axis, s};

use super::base_models::degree::DegreeFeatures;
use super::base_models::score_matrix::ScoreMatrix;
use super::cross_validation::Folds;
use super::graph_stats::GraphStats;
use super::stack::Stack;
use super::value_range::ValueRange;
use crate::dataset::{Seeds, Task};
use crate::linalg::PaddedMatrix;

/// The node-by-(fold × class) scores of one base model.
pub(super) struct NamedScores {
    pub name: &'static str,
    pub matrix: PaddedMatrix<f32>,
    /// Whether the model has scaled them itself.
    pub is_scaled: bool,
    /// Whether the head also learns a class compatibility matrix for them.
    pub is_input: bool,
}

impl NamedScores {
    pub fn new(name: &'static str, matrix: PaddedMatrix<f32>) -> Self {
        Self { name, matrix, is_scaled: false, is_input: false }
    }
}

#[derive(Default)]
pub(super) struct FoldScores {
    pub scores: Vec<NamedScores>,
    pub relation_degrees: Option<DegreeFeatures>,
}

impl FoldScores {
    /// Adds the scores of `fold` to `stack`. Class scores are standardised, and real values are not.
    pub fn extend_stack<'a>(
        &'a self,
        stack: Stack<'a>,
        stats: &GraphStats<'_>,
        fold: usize,
        task: Task,
    ) -> Stack<'a> {
        let class_count = stack.class_count;
        let stack = self.relation_degrees.iter().fold(stack, Stack::with);
        self.scores.iter().fold(
            stack,
            |stack, NamedScores { name, matrix, is_scaled, is_input }| {
                let scores = ScoreMatrix {
                    is_centred: task == Task::Classes,
                    input_count: if *is_input { class_count } else { 0 },
                    ..ScoreMatrix::new(name, matrix, fold)
                };
                stack.with(if *is_scaled || task == Task::Values {
                    scores
                } else {
                    scores.fit_scale(stats, class_count)
                })
            },
        )
    }
}

/// The training targets of some seeds, for one block of classes in several folds.
pub(super) struct FoldTargets {
    /// Seed by class.
    pub raw: Array2<f32>,
    /// Seed by (fold × class): centred within each fold, and zero where the seed is held out.
    pub centred: Array2<f32>,
    pub training_rows: Vec<Vec<usize>>,
    pub excluded_rows: Vec<Vec<usize>>,
}

impl FoldTargets {
    pub fn new(
        seeds: &Seeds,
        indices: &[usize],
        folds: &Folds<'_>,
        used: Range<usize>,
        columns: Range<usize>,
    ) -> Self {
        let (raw, width) = (build_targets(seeds, indices, columns.clone()), columns.len());
        let mut centred = Array2::zeros((raw.nrows(), used.len() * width));
        let (mut training_rows, mut excluded_rows) = (Vec::new(), Vec::new());
        let means = raw.mean_axis(Axis(0)).expect("there is a seed");
        for (group, fold) in used.enumerate() {
            let (training, excluded): (Vec<_>, Vec<_>) =
                (0..raw.nrows()).partition(|&row| folds.is_training(indices[row], fold));
            let fold_means =
                raw.select(Axis(0), &training).sum_axis(Axis(0)) / training.len().max(1) as f32;
            // A class that loses a seed to the fold keeps its total weight.
            let mut weights = &means / &fold_means.mapv(|mean| mean.max(1e-9));
            if seeds.task() == Task::Values {
                weights.fill(1.0);
            }
            let mut block = centred.slice_mut(s![.., group * width..(group + 1) * width]);
            block.assign(&((&raw - &fold_means) * &weights));
            excluded.iter().for_each(|&row| block.row_mut(row).fill(0.0));
            training_rows.push(training);
            excluded_rows.push(excluded);
        }
        Self { raw, centred, training_rows, excluded_rows }
    }
}

/// The class indicators of the seeds with these `indices`, or their values mapped to [−1, 1].
pub(super) fn build_targets(
    seeds: &Seeds,
    indices: &[usize],
    columns: Range<usize>,
) -> Array2<f32> {
    let range = ValueRange::from_values(seeds.values().iter().copied());
    Array2::from_shape_fn((indices.len(), columns.len()), |(row, column)| match seeds.task() {
        Task::Values => range.normalize(seeds.values()[indices[row]]) as f32,
        _ => seeds.columns_at(indices[row]).contains(&((columns.start + column) as u32)).into(),
    })
}
