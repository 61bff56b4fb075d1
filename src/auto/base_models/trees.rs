//! Tree ensembles on own and aggregated features, which find thresholds and interactions.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};

use crate::auto::boosting::{BinnedFeatures, Booster, Forest, Objective};
use crate::auto::features::view::{fill_by_chunks, scatter_rows};
use crate::auto::fold_scores::{FoldTargets, NamedScores};
use crate::auto::graph_stats::{GraphOrigin, GraphStats};
use crate::auto::hyperparameters::PARAMS;
use crate::dataset::{FeatureKind, Seeds, Task};
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;
use crate::util::parallel::par_map;
use crate::util::progress::Progress;

pub struct Trees {
    features: BinnedFeatures,
    /// The node of each row of the targets.
    nodes: Vec<u32>,
    task: Task,
    is_tabular: bool,
}

impl Trees {
    /// Bins the `own` features and `others`, unless trees do not suit the features or the seeds.
    pub fn new(
        kind: FeatureKind,
        own: &PaddedMatrix<f32>,
        others: Vec<&Arc<PaddedMatrix<f32>>>,
        nodes: Vec<u32>,
        seeds: &Seeds,
    ) -> Option<Self> {
        let (seed_count, class_count) = (nodes.len(), seeds.column_count());
        let suits_wide_features = seed_count >= PARAMS.min_wide_tree_seeds * class_count
            && seed_count * class_count <= PARAMS.max_wide_tree_targets;
        let (own_width, width) = match kind {
            FeatureKind::Tabular => (usize::MAX, PARAMS.max_tabular_width),
            _ if suits_wide_features => (PARAMS.tree_input_width, PARAMS.tree_input_width),
            _ => return None,
        };
        if seed_count < PARAMS.min_tree_seeds || class_count > PARAMS.max_tree_classes {
            return None;
        }
        let inputs = std::iter::once((own, own_width))
            .chain(others.into_iter().map(|matrix| (&**matrix, width)));
        let views: Vec<_> = inputs
            .map(|(matrix, width)| {
                matrix.view().slice_move(s![.., ..width.min(matrix.column_count())])
            })
            .collect();
        Some(Self {
            features: BinnedFeatures::new(&views),
            nodes,
            task: seeds.task(),
            is_tabular: kind == FeatureKind::Tabular,
        })
    }

    /// Fits each ensemble to each fold, and scores the `required` nodes, or else all.
    pub fn score_folds(
        &self,
        stats: &GraphStats<'_>,
        targets: &FoldTargets,
        required: Option<&[u32]>,
        progress: &Progress,
    ) -> Result<Vec<NamedScores>> {
        let objective = match self.task {
            Task::Classes => Objective::Softmax,
            Task::LabelSets => Objective::Sigmoid,
            Task::Values => Objective::SquaredError,
        };
        let node_count = stats.graph.node_count();
        let uses_forest = stats.origin != GraphOrigin::Given
            && self.is_tabular
            && node_count <= PARAMS.max_forest_nodes
            && self.nodes.len() <= PARAMS.max_forest_seeds;
        let tree_count = (PARAMS.forest_tree_count / targets.training_rows.len())
            .max(PARAMS.min_forest_tree_count);
        let ensembles = par_map(&targets.training_rows, |rows| {
            let nodes: Vec<_> = rows.iter().map(|&row| self.nodes[row]).collect();
            let (features, targets) = (&self.features, targets.raw.select(Axis(0), rows));
            let (booster, forest) = rayon::join(
                || {
                    Booster::fit(
                        features,
                        &nodes,
                        targets.view(),
                        objective,
                        stats.random_seed,
                        progress,
                    )
                },
                || {
                    uses_forest.then(|| {
                        Forest::fit(features, &nodes, targets.view(), tree_count, stats.random_seed)
                    })
                },
            );
            Ok((booster?, forest))
        });
        let (boosters, forests): (Vec<_>, Vec<_>) = ensembles.into_iter().collect::<Result<_>>()?;

        let selected = required.map(|nodes| self.features.select_rows(nodes));
        let (features, row_count) =
            (selected.as_ref().unwrap_or(&self.features), required.map_or(node_count, <[_]>::len));
        let mut matrices = vec![("trees", Booster::score_all(&boosters, features, row_count)?)];
        if let Some(forests) = forests.into_iter().collect::<Option<Vec<_>>>() {
            matrices.push((
                "forest",
                score_forests(&forests, features, row_count, targets.raw.ncols())?,
            ));
        }
        let finish = |(name, scores): (_, PaddedMatrix<f32>)| {
            let mut scores = match required {
                Some(nodes) => scatter_rows(scores.view(), nodes, node_count)?,
                None => scores,
            };
            // The head has its own biases.
            let means =
                stats.sample_rows(&scores).mean_axis(Axis(0)).expect("the sample is not empty");
            scores.for_each_row(|_, row| {
                row.iter_mut().zip(&means).for_each(|(score, mean)| *score -= mean)
            });
            Ok(NamedScores::new(name, scores))
        };
        matrices.into_iter().map(finish).collect()
    }
}

/// The predictions of the first `row_count` rows, with `width` columns for each forest.
fn score_forests(
    forests: &[Forest],
    features: &BinnedFeatures,
    row_count: usize,
    width: usize,
) -> Result<PaddedMatrix<f32>> {
    fill_by_chunks(row_count, forests.len() * width, |rows, mut output| {
        for (forest, mut output) in forests.iter().zip(output.axis_chunks_iter_mut(Axis(1), width))
        {
            let mut means = Array2::zeros((rows.len(), width));
            forest.add_predictions(features, rows, means.as_slice_mut().expect("row-major"), width);
            output.assign(&means);
        }
    })
}
