//! The preprocessed input of fitting and prediction.

use std::ops::Range;

use super::base_models::degree::DegreeFeatures;
use super::base_models::relations::RelationModels;
use super::cross_validation::Folds;
use super::feature_models::FeatureModels;
use super::features::aggregation::AggregatedFeatures;
use super::features::cluster_evidence::is_clustered;
use super::fold_scores::{FoldScores, FoldTargets, NamedScores};
use super::graph_stats::{GraphOrigin, GraphStats};
use super::hyperparameters::PARAMS;
use crate::dataset::{Dataset, FeatureOrigin, Seeds, Task};
use crate::linalg::PaddedMatrix;
use crate::propagator::Reach;
use crate::util::error::{Error, Result, format_count};
use crate::util::progress::Progress;

/// What every fold and every head shares.
pub(super) struct Problem<'a> {
    pub stats: GraphStats<'a>,
    pub seeds: &'a Seeds,
    pub degree_features: DegreeFeatures,
    pub feature_models: Option<FeatureModels>,
    relation_models: Option<RelationModels>,
    /// The scores from base predictions, which are the same in every fold.
    pub base_scores: Vec<(&'static str, PaddedMatrix<f32>)>,
    pub progress: &'a Progress,
}

impl<'a> Problem<'a> {
    /// Without `uses_features`, features only make their nodes active.
    pub fn new(
        dataset: &Dataset<'a>,
        seeds: &'a Seeds,
        uses_features: bool,
        random_seed: u64,
        progress: &'a Progress,
    ) -> Result<Self> {
        seeds.check_against(dataset.graph())?;
        check_distinct_labels(seeds)?;
        let mut stats = GraphStats::new(dataset, seeds.nodes().iter().copied(), random_seed);
        stats.has_features &= uses_features;
        stats.has_many_seeds = seeds.nodes().len() >= PARAMS.many_seed_count * seeds.column_count()
            && (stats.has_features
                || (seeds.task() == Task::Classes
                    && stats.measure_coverage(seeds.nodes()) >= PARAMS.min_seed_coverage));
        let degree_features = DegreeFeatures::new(&stats)?;
        let relation_models = RelationModels::new(&stats, seeds)?;
        let mut feature_models = None;
        if let Some(features) = dataset.features().filter(|_| uses_features) {
            let mut aggregated = AggregatedFeatures::without_smoothing(&stats, features, progress)?;
            if let FeatureOrigin::TableRows(_) = features.origin() {
                let is_clustered = is_clustered(&stats, &aggregated.own)?;
                stats.origin = if is_clustered {
                    GraphOrigin::ClusteredTable
                } else {
                    GraphOrigin::UnclusteredTable
                };
            }
            if stats.origin == GraphOrigin::Given {
                aggregated = aggregated.smooth(&stats, progress)?;
            }
            let degrees = std::iter::once(&degree_features)
                .chain(relation_models.iter().map(|models| &models.degrees));
            let structure: Vec<_> = degrees.map(DegreeFeatures::matrix).collect();
            feature_models =
                Some(FeatureModels::new(&stats, aggregated, &structure, seeds, progress)?);
        }
        let base_scores = Vec::new();
        Ok(Self {
            stats,
            seeds,
            degree_features,
            feature_models,
            relation_models,
            base_scores,
            progress,
        })
    }

    /// The scores of the feature and relation models in the `used` folds, for the classes in `columns`.
    pub fn score_folds(
        &self,
        folds: &Folds<'_>,
        used: Range<usize>,
        columns: Range<usize>,
    ) -> Result<FoldScores> {
        let (Self { stats, seeds, progress, .. }, mut scores) = (self, Vec::new());
        if let Some(models) = &self.feature_models {
            scores =
                models.score_folds(stats, seeds, folds, used.clone(), columns.clone(), progress)?;
        }
        if let Some(models) = &self.relation_models {
            let indices: Vec<_> = (0..seeds.nodes().len()).collect();
            let targets = FoldTargets::new(seeds, &indices, folds, used, columns);
            scores.extend(models.score_folds(stats, seeds, &targets, progress)?);
        }
        Ok(self.add_relation_degrees(scores))
    }

    /// The scores of those models on the node-by-(fold × class) `pseudo_labels`.
    pub fn score_pseudo_labels(&self, pseudo_labels: &PaddedMatrix<f32>) -> Result<FoldScores> {
        let (Self { stats, seeds, progress, .. }, mut scores) = (self, Vec::new());
        if let Some(models) = &self.feature_models {
            scores = models.score_pseudo_labels(stats, pseudo_labels)?;
        }
        if let Some(models) = &self.relation_models {
            let fold_count = pseudo_labels.column_count() / seeds.column_count();
            scores.extend(models.score_pseudo_labels(
                stats,
                pseudo_labels,
                fold_count,
                progress,
            )?);
        }
        Ok(self.add_relation_degrees(scores))
    }

    fn add_relation_degrees(&self, scores: Vec<NamedScores>) -> FoldScores {
        FoldScores {
            scores,
            relation_degrees: self.relation_models.as_ref().map(|models| models.degrees.clone()),
        }
    }

    /// The weight of self-training with features: near one with few seeds a class, and zero with many.
    pub fn compute_scarcity(&self) -> f32 {
        let seeds_per_class = self.seeds.nodes().len() as f32 / self.seeds.column_count() as f32;
        (1.0 + seeds_per_class / PARAMS.self_training_seed_count).recip()
    }

    /// Whether each node gets a prediction.
    pub fn compute_reach(&self) -> Vec<Reach> {
        let mut reach = Reach::from_components(&self.stats.components, self.seeds);
        for node in (0..reach.len()).filter(|&node| self.stats.active_component(node).is_some()) {
            reach[node] = Reach::Scored;
        }
        reach
    }
}

/// Fails if all seeds have the same label, from which no classifier can be trained.
fn check_distinct_labels(seeds: &Seeds) -> Result<()> {
    let seed_count = seeds.nodes().len();
    let differs = |index| seeds.columns_at(index) != seeds.columns_at(0);
    if seeds.task() == Task::Values || (1..seed_count).any(differs) {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "only one class or label set occurs among {}, so every node would get it: label a node of \
         another class, or use `rank`, which scores the nodes by their similarity to the seeds",
        format_count(seed_count, "seed")
    ).into()))
}
