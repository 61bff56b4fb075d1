//! The base scores of a ranking: standardised measures of similarity to the positives.

use std::sync::Arc;

use ndarray::{Array2, aview1};

use super::examples::{Examples, FOLD_COUNT};
use crate::auto::base_models::degree::DegreeFeatures;
use crate::auto::diffusion::has_converged;
use crate::auto::features::aggregation::AggregatedFeatures;
use crate::auto::features::view::{Concatenation, FeatureView};
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::score_groups::{DEGREE, find_group};
use crate::dataset::NodeFeatures;
use crate::graph::{CsrView, Relation};
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::multiply_transposed;
use crate::util::error::Result;
use crate::util::parallel::Chunks;
use crate::util::progress::Progress;

const ENTRIES_PER_TASK: usize = 1 << 16;

/// How a score depends on each positive.
pub enum Dependence<'a> {
    None,
    /// Through walks of exactly this many hops in the graph.
    Hops(usize),
    /// Through walks of any length.
    Diffusion,
    /// The same, with the fraction of each node's density that arrived within two hops.
    PageRank(Vec<f32>),
    /// Through a walk that takes one step in each of these matrices.
    Steps(Vec<CsrView<'a>>),
    /// Through the inner product of feature rows, whitened by the factored Gram matrix.
    Features(Arc<PaddedMatrix<f32>>, Cholesky),
}

pub struct BaseScore<'a> {
    pub group: &'a str,
    pub dependence: Dependence<'a>,
    /// The prior mean of its weight, and the L2 penalty on the distance from it.
    pub prior: f64,
    pub penalty: f64,
    /// Each node's z-score.
    pub values: Vec<f32>,
    /// The out-of-fold z-scores of the held-out positives, and then of the negatives.
    pub example_values: Vec<f32>,
}

/// Collects the base scores of one set of positives.
pub struct ScoreBuilder<'a, 'b> {
    stats: &'b GraphStats<'a>,
    examples: &'b Examples,
    progress: &'b Progress,
    scores: Vec<BaseScore<'a>>,
}

impl<'a, 'b> ScoreBuilder<'a, 'b> {
    pub fn build_all(
        stats: &'b GraphStats<'a>,
        features: Option<&NodeFeatures<'_>>,
        examples: &'b Examples,
        progress: &'b Progress,
    ) -> Result<Vec<BaseScore<'a>>> {
        let mut builder = Self { stats, examples, progress, scores: Vec::new() };
        if stats.graph.edge_count() > 0 {
            builder.add_diffusions()?;
            let degrees = DegreeFeatures::new(stats)?;
            for column in 0..PARAMS.rank_degree_feature_count {
                builder.add_degree(DEGREE, |node| degrees.matrix().row(node)[column]);
            }
        }
        for relation in stats.graph.relations() {
            builder.add_relation(relation)?;
        }
        if let Some(features) = features {
            let views = AggregatedFeatures::new(stats, features, progress)?;
            let one_hop = views.average_neighbours(stats)?;
            builder.add_discriminant("own", views.own)?;
            builder.add_discriminant("smoothed", views.smoothed)?;
            builder.add_discriminant("aggregates", one_hop)?;
        }
        Ok(builder.scores)
    }

    /// A node-by-fold matrix with `get_value(node)` at each positive.
    fn build_sources(&self, get_value: impl Fn(usize) -> f32) -> Result<PaddedMatrix<f32>> {
        let mut sources = self.allocate()?;
        for (index, &node) in self.examples.positives.iter().enumerate() {
            sources.row_mut(node)[index % FOLD_COUNT] = get_value(node);
        }
        Ok(sources)
    }

    fn allocate(&self) -> Result<PaddedMatrix<f32>> {
        PaddedMatrix::zeros(self.stats.graph.node_count(), FOLD_COUNT)
    }

    /// One hop, two hops, degree-normalised personalised PageRank, and the later half of its hops.
    fn add_diffusions(&mut self) -> Result<()> {
        let (stats, step_count) = (self.stats, PARAMS.rank_step_count);
        let mut field = self.build_sources(|node| stats.degrees[node].recip())?;
        let (mut previous, mut pagerank, mut distant) =
            (self.allocate()?, self.allocate()?, self.allocate()?);
        let (mut sample, mut near_fractions) = (Vec::new(), vec![0.0; stats.graph.node_count()]);
        for hop in 1..=step_count {
            self.progress.report("ranking", hop - 1, Some(step_count))?;
            kernel::multiply(stats.adjacency, Aggregation::Mean, &field, &mut previous);
            std::mem::swap(&mut field, &mut previous);
            if let Some(name) = ["one hop", "two hops"].get(hop - 1) {
                self.add_density(name, Dependence::Hops(hop), &field);
                let discount = PARAMS.rank_damping.powi(hop as i32);
                self.update_by_row_sums(&mut near_fractions, &field, |near, sum| {
                    near + discount * sum
                });
            }
            let mut add_hops =
                |field: &PaddedMatrix<f32>, hops: &mut dyn Iterator<Item = usize>| {
                    let (mut discount, mut distant_count) = (0.0, 0.0);
                    for hop in hops {
                        discount += PARAMS.rank_damping.powi(hop as i32);
                        distant_count += f32::from(2 * hop > step_count);
                    }
                    add_scaled(&mut pagerank, discount, field);
                    add_scaled(&mut distant, distant_count, field);
                };
            if hop % 2 == 0 && has_converged(stats, &field, &mut sample) {
                // Every further pair of hops would equal the last pair.
                add_hops(&field, &mut (hop..=step_count).step_by(2));
                add_hops(&previous, &mut (hop + 1..=step_count).step_by(2));
                break;
            }
            add_hops(&field, &mut (hop..=hop));
        }
        self.update_by_row_sums(&mut near_fractions, &pagerank, |near, sum| {
            (near / sum.max(f32::MIN_POSITIVE)).min(1.0)
        });
        self.add_density("PageRank", Dependence::PageRank(near_fractions), &pagerank);
        self.add_density("long range", Dependence::Diffusion, &distant);
        Ok(())
    }

    fn update_by_row_sums(
        &self,
        values: &mut [f32],
        matrix: &PaddedMatrix<f32>,
        update: impl Fn(f32, f32) -> f32 + Sync,
    ) {
        self.stats.chunks.map_mut(values, 1, |nodes, values| {
            nodes
                .zip(values)
                .for_each(|(node, value)| *value = update(*value, matrix.row(node).iter().sum()));
        });
    }

    /// For each direction: the degree, the fraction of positives one hop away, and the same one hop
    /// there and back, as among the accounts that pay the same merchant.
    fn add_relation(&mut self, relation: &'a Relation) -> Result<()> {
        let (sources, first_index) = (self.build_sources(|_| 1.0)?, self.scores.len());
        let (mut one_hop, mut two_hops) = (self.allocate()?, self.allocate()?);
        let (forward, backward, group) = (relation.forward(), relation.backward(), relation.name());
        let directions = [(forward, backward), (backward, forward)];
        for &(step, reverse) in &directions[..1 + usize::from(relation.is_directed())] {
            self.progress.check()?;
            kernel::multiply(step, Aggregation::Mean, &sources, &mut one_hop);
            self.add_density("relation", Dependence::Steps(vec![step]), &one_hop);
            kernel::multiply(reverse, Aggregation::Mean, &one_hop, &mut two_hops);
            self.add_density("relation", Dependence::Steps(vec![reverse, step]), &two_hops);
            self.add_degree(group, |node| (step.entry_range(node).len() as f32).ln_1p());
        }
        // Keep the total prior variance of the relations' weights bounded.
        let factor = (self.stats.graph.relations().len() as f64 / 4.0).max(1.0);
        for score in &mut self.scores[first_index..] {
            (score.group, score.penalty) = (group, factor * PARAMS.rank_relation_l2_penalty);
        }
        Ok(())
    }

    /// Regularised linear discriminant analysis of the positives against all nodes.
    fn add_discriminant(&mut self, name: &'a str, rows: Arc<PaddedMatrix<f32>>) -> Result<()> {
        self.progress.check()?;
        let (sample, width) = (self.stats.sample_rows(&rows), rows.column_count());
        let ridge = PARAMS.rank_ridge_penalty * sample.nrows() as f64 / width as f64;
        let factor = Cholesky::new(multiply_transposed(sample.view(), sample.view()).view(), ridge);
        let mut sums = Array2::zeros((width, FOLD_COUNT));
        for (index, &node) in self.examples.positives.iter().enumerate() {
            let row = aview1(rows.row(node)).mapv(f64::from);
            sums.column_mut(index % FOLD_COUNT).scaled_add(ridge, &row);
        }
        let weights = factor.solve(sums.view()).mapv(|weight| weight as f32);
        let view = Concatenation(vec![(rows.clone(), width, 1.0)]);
        let by_fold = view.multiply_all(rows.row_count(), weights.view())?;
        let nodes = self.stats.node_sample().iter();
        let (_, variance) = compute_moments(nodes.map(|&n| by_fold.row(n as usize).iter().sum()));
        let mut score = self.standardise_folds(name, &by_fold, variance, |value| value);
        score.dependence = Dependence::Features(rows, factor);
        score.penalty = PARAMS.rank_feature_l2_penalty;
        self.scores.push(score);
        Ok(())
    }

    /// Adds the logarithm of a non-negative `density`, smoothed relative to its median.
    fn add_density(
        &mut self,
        name: &'a str,
        dependence: Dependence<'a>,
        density: &PaddedMatrix<f32>,
    ) {
        let (support, median) = self.stats.sample_support(density, 0..FOLD_COUNT);
        let scale = (PARAMS.rank_smoothing * median).recip();
        let transform = |value: f32| if value > 0.0 { (value * scale).ln_1p() } else { 0.0 };
        let get_value = |&node: &u32| transform(density.row(node as usize).iter().sum());
        let (mean, variance) = compute_moments(support.iter().map(get_value));
        // On a large graph the node sample can miss the support, so its fraction has a floor.
        let sample = self.stats.node_sample().iter();
        let (fraction, _) = compute_moments(sample.map(|node| (get_value(node) > 0.0).into()));
        let fraction = fraction.max(PARAMS.rank_min_support_fraction);
        let variance = fraction * (variance + (1.0 - fraction) * mean * mean);
        let score = self.standardise_folds(name, density, variance, transform);
        self.scores.push(BaseScore { dependence, ..score });
    }

    /// Turns a node-by-fold matrix into z-scores. Each fold is centred on its own mean.
    fn standardise_folds(
        &self,
        name: &'a str,
        by_fold: &PaddedMatrix<f32>,
        variance: f32,
        transform: impl Fn(f32) -> f32 + Sync,
    ) -> BaseScore<'a> {
        let examples = self.examples;
        let get_value = |node: usize, fold: Option<usize>| match fold {
            Some(fold) => transform(examples.sum_other_folds(by_fold.row(node), fold)),
            None => transform(by_fold.row(node).iter().sum()),
        };
        let priors =
            if self.stats.has_features { PARAMS.rank_feature_weights } else { PARAMS.rank_weights };
        let prior = priors.iter().find(|entry| entry.0 == name).map_or(0.0, |entry| entry.1);
        BaseScore {
            prior: prior.into(),
            ..self.standardise(find_group(name), variance + 1e-8, get_value)
        }
    }

    /// Adds a structural feature, which does not depend on the positives.
    fn add_degree(&mut self, group: &'a str, get_value: impl Fn(usize) -> f32 + Sync) {
        let (_, variance) = compute_moments(self.examples.negatives.iter().map(|&n| get_value(n)));
        let score = self.standardise(group, variance + 0.01, |node, _| get_value(node));
        self.scores.push(BaseScore { penalty: PARAMS.rank_degree_l2_penalty, ..score });
    }

    /// `get_value` takes a node, and the fold to hold out, if any.
    fn standardise(
        &self,
        group: &'a str,
        variance: f32,
        get_value: impl Fn(usize, Option<usize>) -> f32 + Sync,
    ) -> BaseScore<'a> {
        let (negatives, scale) = (&self.examples.negatives, variance.sqrt().recip());
        let compute_mean = |fold| compute_moments(negatives.iter().map(|&n| get_value(n, fold))).0;
        let fold_means: Vec<_> = (0..FOLD_COUNT).map(|fold| compute_mean(Some(fold))).collect();
        let score_example = |(index, &node): (usize, &usize)| {
            let fold = index % FOLD_COUNT;
            let value = (get_value(node, Some(fold)) - fold_means[fold]) * scale;
            value.clamp(-PARAMS.rank_max_z_score, PARAMS.rank_max_z_score)
        };
        let held_out = self.examples.held_out().iter().enumerate();
        let example_values =
            held_out.chain(negatives.iter().enumerate()).map(score_example).collect();
        let (mut values, mean) = (vec![0.0; self.stats.graph.node_count()], compute_mean(None));
        self.stats.chunks.map_mut(&mut values, 1, |nodes, values| {
            nodes
                .zip(values)
                .for_each(|(node, value)| *value = (get_value(node, None) - mean) * scale);
        });
        let (dependence, penalty) = (Dependence::None, PARAMS.weight_l2_penalty);
        BaseScore { group, dependence, prior: 0.0, penalty, values, example_values }
    }
}

/// The mean and the variance, which are zero without values.
fn compute_moments(values: impl Iterator<Item = f32>) -> (f32, f32) {
    let values: Vec<f64> = values.map(f64::from).collect();
    let count = values.len().max(1) as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean as f32, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count) as f32)
}

fn add_scaled(sums: &mut PaddedMatrix<f32>, factor: f32, terms: &PaddedMatrix<f32>) {
    if factor != 0.0 {
        let chunks = Chunks::uniform(terms.data().len(), ENTRIES_PER_TASK);
        chunks.map_mut(sums.data_mut(), 1, |range, sums| {
            sums.iter_mut().zip(&terms.data()[range]).for_each(|(sum, term)| *sum += factor * term);
        });
    }
}
