//! Covariate shift between the seeds and the other nodes, and its correction by post-stratification.
//!
//! Held-out seeds estimate the accuracy on nodes like themselves. If they were labelled in clusters,
//! or are all hubs, most nodes are not like them. So nodes are stratified by degree and by closeness
//! to other seeds, and each stratum's confidence is limited by its own held-out seeds.

use super::calibration::HeldOutExample;
use super::graph_stats::GraphStats;
use super::hyperparameters::PARAMS;
use super::relation_views::RelationView;
use crate::dataset::Seeds;
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;
use crate::util::numeric::{exp, ln, quantile};

const STRATUM_COUNT: usize = 16;

pub(super) struct SeedShift<'a> {
    stats: &'a GraphStats<'a>,
    /// The diffused density of each half of the seeds.
    densities: PaddedMatrix<f32>,
    /// The three bounds between strata, for closeness and for degree.
    bounds: [[f32; 3]; 2],
    /// Sampled nodes that are not seeds, by stratum.
    samples: [Vec<usize>; STRATUM_COUNT],
}

impl<'a> SeedShift<'a> {
    /// Returns the strata if the seeds are distributed over them unlike the other nodes.
    pub fn detect(stats: &'a GraphStats<'a>, seeds: &Seeds) -> Result<Option<Self>> {
        let is_active = |node: &usize| stats.active_component(*node).is_some();
        let seed_nodes: Vec<_> = seeds.nodes().iter().copied().filter(is_active).collect();
        let sample = sample_comparable_nodes(stats, seeds);
        if seed_nodes.len().min(sample.len()) < PARAMS.min_shift_sample_size {
            return Ok(None);
        }
        let densities = diffuse_halves(stats, &seed_nodes)?;
        let mut shift =
            Self { stats, densities, bounds: Default::default(), samples: Default::default() };
        shift.bounds = [0, 1].map(|axis| {
            let compute_quantile = |nodes: &[usize], fraction| {
                quantile(
                    nodes.iter().map(|&node| shift.get_covariates(node)[axis]).collect(),
                    fraction,
                )
                .unwrap_or(0.0)
            };
            [
                compute_quantile(&seed_nodes, 0.1),
                compute_quantile(&seed_nodes, 0.5),
                compute_quantile(&sample, 0.5),
            ]
        });
        for &node in &sample {
            let stratum = shift.find_stratum(node);
            shift.samples[stratum].push(node);
        }
        let mut seed_counts = [0.0; STRATUM_COUNT];
        seed_nodes.iter().for_each(|&node| seed_counts[shift.find_stratum(node)] += 1.0);

        // The total variation distance, and the two-sample chi-squared statistic.
        let totals = [seed_nodes.len() as f64, sample.len() as f64];
        let (mut distance, mut statistic) = (0.0, 0.0);
        for (seed_count, nodes) in seed_counts.iter().zip(&shift.samples) {
            let difference = seed_count / totals[0] - nodes.len() as f64 / totals[1];
            distance += difference.abs() / 2.0;
            statistic += totals[0] * totals[1] * difference.powi(2)
                / (seed_count + nodes.len() as f64 + 1.0);
        }
        Ok((distance > PARAMS.min_shift_distance && statistic > PARAMS.min_shift_statistic)
            .then_some(shift))
    }

    /// The density of the half that the node is not in, so that a seed does not count itself.
    fn get_covariates(&self, node: usize) -> [f32; 2] {
        [self.densities.row(node)[1 - find_half(self.stats, node)], self.stats.degrees[node]]
    }

    fn find_stratum(&self, node: usize) -> usize {
        let covariates = self.get_covariates(node).into_iter().zip(&self.bounds);
        // The margin puts values that are equal up to rounding on one side.
        covariates.fold(0, |stratum, (value, bounds)| {
            4 * stratum + bounds.iter().filter(|&&bound| value > 1.001 * bound).count()
        })
    }

    /// The numbers of correct and of all `examples` in each stratum.
    fn count_examples(&self, examples: &[HeldOutExample]) -> [[f64; 2]; STRATUM_COUNT] {
        let mut counts = [[0.0; 2]; STRATUM_COUNT];
        for example in examples {
            let count = &mut counts[self.find_stratum(example.node)];
            *count = [count[0] + f64::from(u8::from(example.is_correct)), count[1] + 1.0];
        }
        counts
    }

    /// The post-stratified accuracy and its effective sample size, if the examples cover most nodes.
    pub fn estimate_accuracy(&self, examples: &[HeldOutExample]) -> Option<(f64, f64)> {
        let (mut covered_count, mut correct_count, mut variance) = (0.0, 0.0, 0.0);
        for ([correct, count], nodes) in
            self.count_examples(examples).into_iter().zip(&self.samples)
        {
            if count >= PARAMS.stratum_prior_weight {
                let weight = nodes.len() as f64;
                (covered_count, correct_count) =
                    (covered_count + weight, correct_count + weight * correct / count);
                variance += weight * weight / count;
            }
        }
        let sample_size = self.samples.iter().map(Vec::len).sum::<usize>() as f64;
        (covered_count >= PARAMS.min_covered_fraction * sample_size)
            .then(|| (correct_count / covered_count, covered_count * covered_count / variance))
    }

    /// Raises each stratum's temperature until its mean confidence is at most its likely accuracy.
    pub fn limit_confidence(
        &self,
        examples: &[HeldOutExample],
        probabilities: &mut PaddedMatrix<f32>,
    ) {
        let chance = 1.0 / probabilities.column_count() as f64;
        let prior = chance + PARAMS.unsupported_kappa * (1.0 - chance);
        let fit_exponent = |([correct, count], nodes): ([f64; 2], &Vec<usize>)| {
            let target = (correct + PARAMS.stratum_prior_weight * prior)
                / (count + PARAMS.stratum_prior_weight);
            let is_too_confident = |exponent| {
                let compute_confidence = |&node: &usize| {
                    let mut row = probabilities.row(node).to_vec();
                    apply_exponent(&mut row, exponent);
                    f64::from(row.into_iter().fold(0.0, f32::max))
                };
                nodes.iter().map(compute_confidence).sum::<f64>() > target * nodes.len() as f64
            };
            let mut exponents =
                std::iter::successors(Some(1.0), |exponent| Some(0.85 * exponent)).take(24);
            exponents.find(|&exponent| !is_too_confident(exponent)).unwrap_or(0.02)
        };
        let exponents: Vec<f32> = self
            .count_examples(examples)
            .into_iter()
            .zip(&self.samples)
            .map(fit_exponent)
            .collect();
        probabilities.for_each_row(|node, row| {
            if self.stats.active_component(node).is_some() {
                apply_exponent(row, exponents[self.find_stratum(node)]);
            }
        });
    }
}

/// Tempers a distribution, which keeps the order of its classes.
fn apply_exponent(probabilities: &mut [f32], exponent: f32) {
    probabilities.iter_mut().for_each(|p| *p = exp(exponent * ln(p.max(1e-30))));
    let total: f32 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|p| *p /= total);
}

/// Sampled nodes that are not seeds. Those that share no relation with any seed, such as the other
/// side of a bipartite graph, are not the population that the seeds stand for.
fn sample_comparable_nodes(stats: &GraphStats<'_>, seeds: &Seeds) -> Vec<usize> {
    let has_edges =
        |view: &RelationView<'_>, node: usize| !view.forward.entry_range(node).is_empty();
    let seeded_views: Vec<_> = stats
        .relation_views
        .iter()
        .filter(|view| seeds.nodes().iter().any(|&node| has_edges(view, node)))
        .collect();
    let is_comparable = |&node: &usize| {
        seeds.index_of(node).is_none()
            && (seeded_views.is_empty() || seeded_views.iter().any(|view| has_edges(view, node)))
    };
    stats.node_sample().iter().map(|&node| node as usize).filter(is_comparable).collect()
}

fn find_half(stats: &GraphStats<'_>, node: usize) -> usize {
    (stats.hash_node(node, 2) & 1) as usize
}

/// The density of a short lazy random walk from each half of the seeds.
fn diffuse_halves(stats: &GraphStats<'_>, seed_nodes: &[usize]) -> Result<PaddedMatrix<f32>> {
    let allocate = || PaddedMatrix::<f32>::zeros(stats.graph.node_count(), 2);
    let (mut densities, mut means) = (allocate()?, allocate()?);
    seed_nodes.iter().for_each(|&node| {
        densities.row_mut(node)[find_half(stats, node)] = stats.degrees[node].recip()
    });
    for _ in 0..PARAMS.closeness_step_count {
        kernel::multiply(stats.adjacency, Aggregation::Mean, &densities, &mut means);
        densities.for_each_row(|node, row| {
            row.iter_mut().zip(means.row(node)).for_each(|(x, mean)| *x += mean)
        });
    }
    Ok(densities)
}
