//! The base models that learn from node features.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::Axis;

use super::base_models::kernel_ridge::{Kernel, NystromFeatures};
use super::base_models::ridge::{PseudoLabelRidge, Ridge};
use super::base_models::trees::Trees;
use super::cross_validation::Folds;
use super::features::aggregation::{AggregatedFeatures, NeighbourMeans};
use super::features::cluster_evidence::has_indicators;
use super::features::view::{Concatenation, FeatureView};
use super::fold_scores::{FoldTargets, NamedScores, build_targets};
use super::graph_stats::{GraphOrigin, GraphStats};
use super::hyperparameters::PARAMS;
use crate::dataset::{FeatureKind, Seeds};
use crate::linalg::PaddedMatrix;
use crate::propagator::BLOCK_COLUMNS;
use crate::util::error::Result;
use crate::util::parallel::par_map;
use crate::util::progress::Progress;
use crate::util::random;

pub(super) struct FeatureModels {
    /// The seeds that the models train on: all, or a sample of `max_ridge_rows`.
    seed_indices: Vec<usize>,
    /// Whether the features of adjacent nodes are uncorrelated.
    pub is_independent: bool,
    /// Whether they include categories, as business tables do.
    pub has_indicators: bool,
    ridges: Vec<(&'static str, Ridge)>,
    trees: Option<Trees>,
    pseudo_label_views: [(&'static str, Concatenation); 2],
    pseudo_label_ridges: OnceLock<Vec<PseudoLabelRidge>>,
}

impl FeatureModels {
    /// `structure` has the degree features of the graph and of its relations.
    pub fn new(
        stats: &GraphStats<'_>,
        features: AggregatedFeatures,
        structure: &[&Arc<PaddedMatrix<f32>>],
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Self> {
        let AggregatedFeatures { kind, is_independent, own, smoothed } = &features;
        let is_table = stats.origin != GraphOrigin::Given;
        let max_rows = if is_table { PARAMS.max_table_ridge_rows } else { PARAMS.max_ridge_rows };
        let seed_indices: Vec<_> =
            random::sample_indices(seeds.nodes().len(), max_rows, stats.random_seed).collect();
        let nodes: Vec<_> = seed_indices.iter().map(|&index| seeds.nodes()[index] as u32).collect();

        // A table's neighbours are near by construction, so their means repeat the row itself.
        let means = if is_table {
            Vec::new()
        } else {
            NeighbourMeans::compute_all(stats, &features, progress)?
        };
        let structure = if is_table { &[] } else { structure };
        let others = means
            .iter()
            .flat_map(|means| [&means.one_hop, &means.two_hops])
            .chain(structure.iter().copied());
        let trees = Trees::new(*kind, own, others.collect(), nodes.clone(), seeds);
        let build_aggregates = |width: usize| {
            let scale = (means.len() as f32).sqrt().recip();
            let mut parts = vec![(own.clone(), width, 1.0)];
            parts.extend(means.iter().flat_map(|means| means.list_parts(width, scale)));
            parts.extend(
                structure.iter().map(|&matrix| (matrix.clone(), width, PARAMS.degree_scale)),
            );
            Concatenation::normalized(parts)
        };
        let [own_view, smoothed_view] =
            [own, smoothed].map(|matrix| Concatenation(vec![(matrix.clone(), usize::MAX, 1.0)]));
        let mut views: Vec<(_, Box<dyn FeatureView + Send>)> = Vec::new();
        if is_table {
            let kernel =
                if *kind == FeatureKind::Tabular { Kernel::Laplacian } else { Kernel::Gaussian };
            views.push((
                "kernel",
                Box::new(NystromFeatures::for_table(stats, own_view.clone(), kernel, &nodes)),
            ));
        } else {
            // On tabular features the trees leave little for the kernel to find.
            let has_trees = *kind == FeatureKind::Tabular && trees.is_some();
            if stats.graph.node_count()
                <= if has_trees { PARAMS.max_tabular_kernel_nodes } else { PARAMS.max_kernel_nodes }
            {
                let input = build_aggregates(PARAMS.kernel_input_width);
                views.push(("kernel", Box::new(NystromFeatures::for_graph(stats, input))));
            }
            views.push(("aggregates", Box::new(build_aggregates(usize::MAX))));
        }
        views.push(("own", Box::new(own_view.clone())));
        if !Arc::ptr_eq(own, smoothed) {
            views.push(("smoothed", Box::new(smoothed_view.clone())));
        }
        for means in means.iter() {
            let view = || {
                Box::new(Concatenation::normalized(means.list_parts(usize::MAX, 1.0).into()))
                    as Box<_>
            };
            views.extend(means.score_name.map(|name| (name, view())));
        }

        let mut targets =
            build_targets(seeds, &seed_indices, 0..seeds.column_count().min(BLOCK_COLUMNS));
        targets -= &targets.mean_axis(Axis(0)).expect("there is a seed");
        progress.report("features", 1, None)?;
        let ridges =
            par_map(views, |(name, view)| (name, Ridge::new(view, &nodes, targets.view())));
        Ok(Self {
            is_independent: *is_independent,
            trees,
            has_indicators: *kind == FeatureKind::Tabular && has_indicators(stats, own),
            seed_indices,
            ridges,
            pseudo_label_views: [("own", own_view), ("smoothed", smoothed_view)],
            pseudo_label_ridges: OnceLock::new(),
        })
    }

    /// Trains each model on the training seeds of each fold, for the classes in `columns`.
    pub fn score_folds(
        &self,
        stats: &GraphStats<'_>,
        seeds: &Seeds,
        folds: &Folds<'_>,
        used: Range<usize>,
        columns: Range<usize>,
        progress: &Progress,
    ) -> Result<Vec<NamedScores>> {
        progress.check()?;
        let targets = FoldTargets::new(seeds, &self.seed_indices, folds, used, columns);
        let required = folds.required_nodes.as_deref();
        let score_ridges = || {
            par_map(&self.ridges, |(name, ridge)| {
                let scores = ridge.score_folds(
                    stats.graph.node_count(),
                    required,
                    targets.centred.view(),
                    &targets.excluded_rows,
                )?;
                Ok(NamedScores::new(name, scores))
            })
        };
        let score_trees = |trees: &Trees| trees.score_folds(stats, &targets, required, progress);
        let (trees, ridges) = rayon::join(|| self.trees.as_ref().map(score_trees), score_ridges);
        ridges.into_iter().chain(trees.transpose()?.into_iter().flatten().map(Ok)).collect()
    }

    /// The inner product of `node` with each of `others`, in the view "own" or "smoothed".
    pub fn compute_similarities(&self, view: &str, node: usize, others: &[usize]) -> Vec<f64> {
        let (_, Concatenation(parts)) = &self.pseudo_label_views[usize::from(view != "own")];
        let get_row = |node: usize| ndarray::aview1(parts[0].0.row(node));
        others.iter().map(|&other| get_row(other).dot(&get_row(node)).into()).collect()
    }

    /// Trains the linear models on the pseudo-labels of all nodes.
    pub fn score_pseudo_labels(
        &self,
        stats: &GraphStats<'_>,
        pseudo_labels: &PaddedMatrix<f32>,
    ) -> Result<Vec<NamedScores>> {
        let views =
            &self.pseudo_label_views[..if stats.origin == GraphOrigin::Given { 2 } else { 1 }];
        if self.pseudo_label_ridges.get().is_none() {
            // `get_or_init` could deadlock if the pool ran another caller inside it.
            let ridges = par_map(views, |(_, view)| PseudoLabelRidge::new(stats, view.clone()));
            let _ = self.pseudo_label_ridges.set(ridges);
        }
        let models = views.iter().zip(self.pseudo_label_ridges.get().into_iter().flatten());
        let scores = par_map(models, |((name, _), ridge)| {
            Ok(NamedScores::new(name, ridge.score_all(pseudo_labels)?))
        });
        scores.into_iter().collect()
    }
}
