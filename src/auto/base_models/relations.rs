//! The labels one hop away along each relation and direction, and one hop there and back.

use ndarray::{Axis, s};

use super::degree::DegreeFeatures;
use crate::auto::fold_scores::{FoldTargets, NamedScores};
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::relation_views::RelationScore;
use crate::dataset::{Seeds, Task};
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;
use crate::util::progress::Progress;

pub struct RelationModels {
    pub degrees: DegreeFeatures,
    /// The leading views, whose scores fit the memory budget.
    view_count: usize,
    task: Task,
    learns_compatibility: bool,
}

impl RelationModels {
    pub fn new(stats: &GraphStats<'_>, seeds: &Seeds) -> Result<Option<Self>> {
        if stats.relation_views.is_empty() {
            return Ok(None);
        }
        let entries_per_view = 2 * stats.graph.node_count() * seeds.column_count();
        let view_count =
            (PARAMS.max_relation_entries / entries_per_view).max(2).min(stats.relation_views.len());
        let learns_compatibility = seeds.task() == Task::Classes
            && view_count * seeds.column_count() <= PARAMS.max_relation_inputs;
        let degrees = DegreeFeatures::from_relations(stats)?;
        Ok(Some(Self { degrees, view_count, task: seeds.task(), learns_compatibility }))
    }

    /// Scores from the training seeds of each fold. `targets` has a row for every seed.
    pub fn score_folds(
        &self,
        stats: &GraphStats<'_>,
        seeds: &Seeds,
        targets: &FoldTargets,
        progress: &Progress,
    ) -> Result<Vec<NamedScores>> {
        let (width, fold_count) = (targets.centred.ncols(), targets.training_rows.len());
        let mut sources = PaddedMatrix::zeros(stats.graph.node_count(), width + fold_count)?;
        for (fold, rows) in targets.training_rows.iter().enumerate() {
            rows.iter().for_each(|&row| sources.row_mut(seeds.nodes()[row])[width + fold] = 1.0);
        }
        for (&node, row) in seeds.nodes().iter().zip(targets.centred.outer_iter()) {
            ndarray::aview_mut1(&mut sources.row_mut(node)[..width]).assign(&row);
        }
        self.score_labels(stats, &sources, fold_count, progress)
    }

    /// Scores from the node-by-(fold × class) pseudo-labels.
    pub fn score_pseudo_labels(
        &self,
        stats: &GraphStats<'_>,
        pseudo_labels: &PaddedMatrix<f32>,
        fold_count: usize,
        progress: &Progress,
    ) -> Result<Vec<NamedScores>> {
        let width = pseudo_labels.column_count();
        let means =
            stats.sample_rows(pseudo_labels).mean_axis(Axis(0)).expect("the sample is not empty");
        let mut sources = PaddedMatrix::zeros(pseudo_labels.row_count(), width + fold_count)?;
        sources.for_each_row(|node, row| {
            row.fill(1.0);
            row.iter_mut()
                .zip(pseudo_labels.row(node).iter().zip(&means))
                .for_each(|(x, (p, mean))| *x = p - mean);
        });
        self.score_labels(stats, &sources, fold_count, progress)
    }

    /// `sources` has the centred labels of each fold, and then a column of label mass for each fold.
    fn score_labels(
        &self,
        stats: &GraphStats<'_>,
        sources: &PaddedMatrix<f32>,
        fold_count: usize,
        progress: &Progress,
    ) -> Result<Vec<NamedScores>> {
        let allocate = || PaddedMatrix::zeros(sources.row_count(), sources.column_count());
        let (mut means, mut reverse_means, mut scores) = (allocate()?, allocate()?, Vec::new());
        for view in &stats.relation_views[..self.view_count] {
            progress.check()?;
            let mut add_scores = |means: &PaddedMatrix<f32>, kind| {
                let is_input = self.learns_compatibility && kind == RelationScore::OneHop;
                let matrix = self.divide_by_mass(stats, means, fold_count)?;
                scores.push(NamedScores {
                    name: view.get_score_name(kind),
                    matrix,
                    is_scaled: true,
                    is_input,
                });
                Result::<()>::Ok(())
            };
            kernel::multiply(view.forward, Aggregation::Mean, sources, &mut means);
            add_scores(&means, RelationScore::OneHop)?;
            if view.relation.is_directed() {
                kernel::multiply(view.backward, Aggregation::Mean, sources, &mut reverse_means);
            } else {
                std::mem::swap(&mut means, &mut reverse_means);
            }
            kernel::multiply(view.forward, Aggregation::Mean, &reverse_means, &mut means);
            add_scores(&means, RelationScore::RoundTrip)?;
        }
        Ok(scores)
    }

    /// The smoothed mean label. Class scores get a root mean square of one where there is any mass.
    fn divide_by_mass(
        &self,
        stats: &GraphStats<'_>,
        means: &PaddedMatrix<f32>,
        fold_count: usize,
    ) -> Result<PaddedMatrix<f32>> {
        let width = means.column_count() - fold_count;
        let class_count = width / fold_count;
        let fit_fold = |fold: usize| {
            let (support, median_mass) =
                stats.sample_support(means, width + fold..width + fold + 1);
            let smoothing = PARAMS.relation_smoothing * median_mass;
            let compute_square = |&node: &u32| {
                let row = ndarray::aview1(means.row(node as usize));
                let labels = row.slice(s![fold * class_count..(fold + 1) * class_count]);
                labels.dot(&labels) / (row[width + fold] + smoothing).powi(2)
            };
            let mean_square = support.iter().map(compute_square).sum::<f32>()
                / (support.len().max(1) * class_count) as f32;
            (
                smoothing,
                if self.task == Task::Values { 1.0 } else { (mean_square + 1e-4).sqrt().recip() },
            )
        };
        let scalers: Vec<_> = (0..fold_count).map(fit_fold).collect();
        let mut scores = PaddedMatrix::zeros(means.row_count(), width)?;
        scores.for_each_row(|node, row| {
            let (labels, masses) = means.row(node).split_at(width);
            let folds = row.chunks_exact_mut(class_count).zip(labels.chunks_exact(class_count));
            for ((row, labels), (mass, (smoothing, scale))) in
                folds.zip(masses.iter().zip(&scalers))
            {
                let factor = scale / (mass + smoothing);
                row.iter_mut().zip(labels).for_each(|(score, label)| *score = label * factor);
            }
        });
        Ok(scores)
    }
}
