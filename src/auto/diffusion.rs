//! Random-walk diffusion by D⁻¹W, summed over ranges of hops.

use super::graph_stats::{GraphOrigin, GraphStats};
use super::hyperparameters::PARAMS;
use crate::laplacian::Aggregation;
use crate::linalg::PaddedMatrix;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::{Chunks, par_map};
use crate::util::progress::Progress;

/// One hop, two hops, all further hops, and the even ones among those. The last separates classes
/// under heterophily, where two hops lead back to the same class.
pub(super) const HOP_RANGE_COUNT: usize = 4;
/// The index of the hop range that sums hops 3 and up.
pub(super) const MANY_HOPS: usize = 2;
const CONVERGENCE_SAMPLE_SIZE: usize = 256;
const ENTRIES_PER_TASK: usize = 1 << 16;

/// The buffers of a diffusion, which later diffusions reuse.
pub(super) struct Diffusion {
    /// The density in each hop range: the walk's mass at a node divided by its degree.
    pub hop_ranges: [PaddedMatrix<f32>; HOP_RANGE_COUNT],
    /// The sources before a run, and the output of [`Diffusion::run_long_range`].
    pub field: PaddedMatrix<f32>,
    scratch: PaddedMatrix<f32>,
    /// Whether a run stops once it converges. Runs that are divided by each other must not.
    pub stops_early: bool,
    pub has_converged: bool,
}

impl Diffusion {
    pub fn new(stats: &GraphStats<'_>, column_count: usize) -> Result<Self> {
        let allocate = || PaddedMatrix::zeros(stats.graph.node_count(), column_count);
        let hop_ranges = [allocate()?, allocate()?, allocate()?, allocate()?];
        let (field, scratch) = (allocate()?, allocate()?);
        Ok(Self { hop_ranges, field, scratch, stops_early: true, has_converged: false })
    }

    pub fn clear_sources(&mut self) {
        fill_zeros(&mut self.field);
    }

    /// Fills the hop ranges from the sources. `step_count` is even and at least four.
    pub fn run(
        &mut self,
        stats: &GraphStats<'_>,
        step_count: usize,
        progress: &Progress,
    ) -> Result<()> {
        for hop in 0..HOP_RANGE_COUNT {
            progress.check()?;
            let (before, after) = self.hop_ranges.split_at_mut(hop);
            let input = before.last().unwrap_or(&self.field);
            stats.operator.limit_at_step(hop).multiply(Aggregation::Mean, input, &mut after[0])?;
        }
        let ([_, _, odd, even], mut previous_sample) = (&mut self.hop_ranges, Vec::new());
        self.has_converged = false;
        for step in HOP_RANGE_COUNT..scale_step_count(stats, step_count) {
            progress.check()?;
            let (input, sums) = match step {
                HOP_RANGE_COUNT => (&*even, &mut *odd),
                _ => (&self.field, if step % 2 == 0 { &mut *odd } else { &mut *even }),
            };
            let (chunks, stride) = (&stats.chunks, input.stride());
            let product =
                stats.operator.limit_at_step(step).multiply_lazily(Aggregation::Mean, input)?;
            let outputs = chunks.iter().zip(chunks.split_mut(self.scratch.data_mut(), stride));
            par_map(
                outputs.zip(chunks.split_mut(sums.data_mut(), stride)),
                |((nodes, output), sums)| {
                    product.write_rows(nodes, output);
                    add_slice(sums, output);
                },
            );
            std::mem::swap(&mut self.field, &mut self.scratch);
            if self.stops_early
                && step % 2 == 1
                && has_converged(stats, &self.field, &mut previous_sample)
            {
                self.has_converged = true;
                break;
            }
        }
        add_matrix(odd, even);
        Ok(())
    }

    /// Continues the [`MANY_HOPS`] range for hundreds of hops, and leaves their sum in `field`.
    ///
    /// Gegenbauer acceleration (Berthier, Bach and Gaillard 2020) needs about the square root of
    /// that many products and, unlike conjugate gradients, no more buffers.
    pub fn run_long_range(&mut self, stats: &GraphStats<'_>, progress: &Progress) -> Result<()> {
        let is_dense =
            stats.graph.edge_count() >= PARAMS.min_dense_edges_per_node * stats.active_nodes.len();
        if self.has_converged || (stats.has_many_seeds && (is_dense || !stats.has_features)) {
            // Every further pair of steps would equal the last pair, or no node is far from a seed.
            add_matrix(&mut self.field, &self.scratch);
            return Ok(());
        }
        fill_zeros(&mut self.field);
        fill_zeros(&mut self.scratch);
        let (stride, order) = (self.field.stride(), PARAMS.gegenbauer_order);
        for step in 0..scale_step_count(stats, PARAMS.long_range_step_count) {
            progress.check()?;
            let momentum = 2.0 * (step as f32 + order) / (step as f32 + 2.0 * order);
            let operator = stats.operator.limit_at_step(PARAMS.seed_step_count + step);
            let product = operator.multiply_lazily(Aggregation::Mean, &self.field)?;
            stats.chunks.map_mut(self.scratch.data_mut(), stride, |nodes, previous| {
                let sources =
                    &self.hop_ranges[MANY_HOPS].data()[nodes.start * stride..][..previous.len()];
                let mut means = vec![0.0; previous.len()];
                product.write_rows(nodes, &mut means);
                with_simd(
                    #[inline(always)]
                    move || {
                        for (index, value) in previous.iter_mut().enumerate() {
                            *value += momentum * (means[index] + sources[index] - *value);
                        }
                    },
                );
            });
            std::mem::swap(&mut self.field, &mut self.scratch);
        }
        Ok(())
    }
}

pub(super) fn scale_step_count(stats: &GraphStats<'_>, step_count: usize) -> usize {
    let fraction = match !stats.relies_on_graph() {
        false if stats.has_many_seeds => PARAMS.covered_step_fraction,
        true if stats.has_many_seeds || stats.origin == GraphOrigin::UnclusteredTable => {
            PARAMS.many_seeds_step_fraction
        }
        true => PARAMS.feature_step_fraction,
        false => 1.0,
    };
    ((fraction * step_count as f32) as usize).next_multiple_of(2)
}

/// Compares sampled rows of `density` with `previous_sample`, which it then overwrites.
pub(super) fn has_converged(
    stats: &GraphStats<'_>,
    density: &PaddedMatrix<f32>,
    previous_sample: &mut Vec<f32>,
) -> bool {
    let nodes = stats.node_sample().iter().take(CONVERGENCE_SAMPLE_SIZE);
    let sample = nodes.map(|&node| density.row(node as usize)).collect::<Vec<_>>().concat();
    let is_close = |(row, previous): (&[f32], &[f32])| {
        let change: f32 = row.iter().zip(previous).map(|(new, old)| (new - old).abs()).sum();
        change < PARAMS.convergence_tolerance * row.iter().sum::<f32>()
    };
    let mut rows =
        sample.chunks(density.column_count()).zip(previous_sample.chunks(density.column_count()));
    let has_converged = !previous_sample.is_empty() && rows.all(is_close);
    *previous_sample = sample;
    has_converged
}

fn fill_zeros(matrix: &mut PaddedMatrix<f32>) {
    par_map(matrix.data_mut().chunks_mut(ENTRIES_PER_TASK), |chunk| chunk.fill(0.0));
}

fn add_matrix(sums: &mut PaddedMatrix<f32>, terms: &PaddedMatrix<f32>) {
    let chunks = Chunks::uniform(terms.data().len(), ENTRIES_PER_TASK);
    chunks.map_mut(sums.data_mut(), 1, |range, sums| add_slice(sums, &terms.data()[range]));
}

fn add_slice(sums: &mut [f32], terms: &[f32]) {
    with_simd(
        #[inline(always)]
        || sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
    );
}
