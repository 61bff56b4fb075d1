//! Scores for nodes that are far from every seed: a long diffusion, or the harmonic solution.

use crate::auto::cross_validation::Folds;
use crate::auto::diffusion::{Diffusion, MANY_HOPS, scale_step_count};
use crate::auto::graph_stats::{GraphOrigin, GraphStats, MIN_DENSITY};
use crate::auto::hyperparameters::PARAMS;
use crate::auto::problem::Problem;
use crate::dataset::Dataset;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::{LANES, Lanes, dot, subtract_mean};
use crate::linalg::tiles::{fill_by_tiles, load_tile};
use crate::propagator::{Propagation, Propagator, Reach};
use crate::solvers::Harmonic;
use crate::util::error::Result;
use crate::util::numeric::median;
use crate::util::parallel::par_map;

/// Standardises the long-range `field`, so that each node's class scores have a spread of about one.
pub fn compute_long_range_scores(
    stats: &GraphStats<'_>,
    field: &PaddedMatrix<f32>,
    class_count: usize,
) -> Result<PaddedMatrix<f32>> {
    let centred = CentredField::new(stats, field);
    let allocate_tile = || vec![Lanes::ZERO; class_count];
    let smoothing = par_map(0..field.column_count() / class_count, |fold| {
        let (mut means, mut scores) = (allocate_tile(), allocate_tile());
        let spreads = stats.node_sample().chunks(LANES).flat_map(|nodes| {
            centred.write_tile(nodes, fold, &mut means, &mut scores).0.into_iter().take(nodes.len())
        });
        let spreads = spreads.filter(|&spread| spread > 0.0).collect();
        PARAMS.long_range_smoothing * median(spreads).unwrap_or(1.0)
    });
    let mut matrix = PaddedMatrix::zeros(field.row_count(), field.column_count())?;
    fill_by_tiles(
        &mut matrix,
        class_count,
        allocate_tile,
        #[inline(always)]
        |nodes, fold, means, scores| {
            let spread = centred.write_tile(nodes, fold, means, scores);
            let scale = Lanes::from(1.0) / (spread + smoothing[fold]);
            let select = |score, mean| if mean == 0.0 { PARAMS.absent_class_score } else { score };
            for (score, &mean) in scores.iter_mut().zip(&*means) {
                *score = (*score * scale).zip_with(mean, select);
            }
        },
    );
    Ok(matrix)
}

/// A field minus its stationary value in each component.
struct CentredField<'a> {
    stats: &'a GraphStats<'a>,
    field: &'a PaddedMatrix<f32>,
    /// The degree-weighted means, component by column.
    means: Vec<f32>,
}

impl<'a> CentredField<'a> {
    fn new(stats: &'a GraphStats<'a>, field: &'a PaddedMatrix<f32>) -> Self {
        let width = field.column_count();
        let mut sums = vec![0.0; stats.volumes.len() * width];
        for (node, row) in field.data().chunks_exact(field.stride()).enumerate() {
            let Some(component) = stats.active_component(node) else { continue };
            let weight = f64::from(stats.degrees[node]) / stats.volumes[component];
            let sums = sums[component * width..][..width].iter_mut();
            sums.zip(row).for_each(|(sum, &value)| *sum += weight * f64::from(value));
        }
        Self { stats, field, means: sums.into_iter().map(|mean| mean as f32).collect() }
    }

    /// Writes the component `means` and the centred `scores`, and returns their root mean square.
    #[inline(always)]
    fn write_tile(
        &self,
        nodes: &[u32],
        fold: usize,
        means: &mut [Lanes],
        scores: &mut [Lanes],
    ) -> Lanes {
        let first_column = fold * scores.len();
        load_tile(self.field, nodes, first_column, scores);
        means.fill(Lanes::ZERO);
        for (lane, &node) in (0..LANES).zip(nodes) {
            let Some(component) = self.stats.active_component(node as usize) else { continue };
            let row = &self.means[component * self.field.column_count() + first_column..];
            means.iter_mut().zip(row).for_each(|(mean, &value)| mean.0[lane] = value);
        }
        for (score, &mean) in scores.iter_mut().zip(&*means) {
            *score = *score - mean;
        }
        subtract_mean(scores);
        (dot(scores, scores) / scores.len() as f32).map(f32::sqrt)
    }
}

/// The nodes that have a path to a fold's training seeds, but lie beyond its diffusion.
pub struct DistantNodes {
    nodes: Vec<usize>,
    /// The harmonic solution, whose range is unlimited, if they exceed `max_distant_fraction`.
    harmonic: Option<Propagation>,
}

impl DistantNodes {
    /// If they are many, the harmonic solution also overwrites the fold's `long_range_scores`.
    pub fn find(
        problem: &Problem<'_>,
        folds: &Folds<'_>,
        fold: usize,
        diffusion: &Diffusion,
        long_range_scores: &mut PaddedMatrix<f32>,
    ) -> Result<Self> {
        let (stats, class_count) = (&problem.stats, problem.seeds.column_count());
        let is_seeded = folds.find_seeded_components(stats, fold);
        let columns = fold * class_count..(fold + 1) * class_count;
        let is_distant = |&node: &usize| {
            let densities = &diffusion.hop_ranges[MANY_HOPS].row(node)[columns.clone()];
            densities.iter().all(|&density| density <= MIN_DENSITY)
                && stats.active_component(node).is_some_and(|component| is_seeded[component])
        };
        let nodes = stats.chunks.map(|nodes| nodes.filter(is_distant).collect::<Vec<_>>()).concat();
        let max_fraction = if stats.origin == GraphOrigin::UnclusteredTable {
            1.0
        } else if !stats.relies_on_graph() {
            PARAMS.feature_max_distant_fraction
        } else {
            PARAMS.max_distant_fraction
        };
        if nodes.len() as f64 <= max_fraction * stats.active_nodes.len() as f64 {
            return Ok(Self { nodes, harmonic: None });
        }

        let indices: Vec<_> = folds.training_seeds(fold).map(|(index, _)| index).collect();
        let (seeds, progress) =
            (problem.seeds.select(&indices)?, problem.progress.without_callback());
        let dataset = Dataset::from_adjacency(stats.operator);
        let harmonic = Harmonic::new().propagate_dataset_with(&dataset, &seeds, &progress)?;
        let stride = long_range_scores.stride();
        stats.chunks.map_mut(long_range_scores.data_mut(), stride, |nodes, rows| {
            let mut centred = vec![0.0; class_count];
            for (node, row) in nodes.zip(rows.chunks_exact_mut(stride)) {
                harmonic.write_probabilities(node, &mut centred);
                centred.iter_mut().for_each(|value| *value -= 1.0 / class_count as f64);
                let variance = centred.iter().map(|x| x * x).sum::<f64>() / class_count as f64;
                for (score, value) in row[columns.clone()].iter_mut().zip(&centred) {
                    *score = (value / (variance.sqrt() + PARAMS.harmonic_smoothing)) as f32;
                }
            }
        });
        Ok(Self { nodes, harmonic: Some(harmonic) })
    }

    pub fn contains(&self, node: usize) -> bool {
        self.nodes.binary_search(&node).is_ok()
    }

    /// Gives them the harmonic probabilities and returns a note, or else defers each of them to the
    /// nearest scored node.
    pub fn apply_fallback(
        &self,
        stats: &GraphStats<'_>,
        scores: &mut PaddedMatrix<f32>,
        reach: &mut [Reach],
    ) -> Option<String> {
        let Some(harmonic) = &self.harmonic else {
            self.nodes.iter().for_each(|&node| reach[node] = Reach::BelowTolerance);
            return None;
        };
        for &node in &self.nodes {
            let row = scores.row_mut(node).iter_mut().zip(harmonic.probabilities_of(node));
            row.for_each(|(score, probability)| *score = probability as f32);
        }
        Some(format!(
            "{} nodes are more than {} hops from every seed. They have the labels of the harmonic \
             solution, whose probabilities are not calibrated.",
            self.nodes.len(),
            scale_step_count(stats, PARAMS.seed_step_count)
        ))
    }
}
