//! Block Gauss-Seidel epochs: each non-seed node takes the weighted mean of its neighbours.
//!
//! Within a batch of nodes the update is Jacobi, so node order and thread count do not matter, and
//! labels do not drift toward higher indices. Later batches read the new scores, which converges
//! faster than a full Jacobi step and needs no second score matrix.
//!
//! A pass over a full graph G that is not in memory cannot read the new scores. So the epoch runs
//! on its sparsifier H, and adds the defect (G − H)x of the old scores x. Only the effect of the
//! changes Δ within that epoch is then approximate. Those reach later batches, so the epoch is
//! repeated with the defect of Δ in that lower triangle too (defect correction).

use std::iter::repeat_n;

use crate::graph::CsrView;
use crate::laplacian::kernel::{self, Aggregation, RowBlock};
use crate::laplacian::{Adjacency, FullGraph};
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::cpu::with_simd;
use crate::util::error::{Result, require};
use crate::util::memory::Buffer;
use crate::util::parallel::{Chunks, par_map};
use crate::util::progress::Progress;

/// Large enough to occupy many threads, and small enough for a batch's scores to stay in cache.
pub(super) const CHUNKS_PER_BATCH: usize = 64;

/// The corrections of each epoch, at one pass each. Errors of early epochs persist, so all get them.
const CORRECTION_COUNT: usize = 2;

/// `spare_pass_count` is what the pass limit leaves for corrections.
pub(super) fn run_epochs<T: Scalar>(
    adjacency: Adjacency<'_>,
    seeds: &[usize],
    scores: &mut PaddedMatrix<T>,
    (epochs, spare_pass_count): (usize, usize),
    progress: &Progress,
) -> Result<()> {
    let csr = adjacency.graph.csr();
    let chunks = adjacency.full.map_or_else(|| csr.chunks(), |full| full.compute_chunks());
    let batches = chunks.split_into_groups(CHUNKS_PER_BATCH);
    let max_batch_size = batches.iter().map(|batch| batch.span().len()).max().unwrap_or(0);
    let means = Buffer::zeros(max_batch_size * scores.stride())?;
    let mut sweep = Sweep { csr, seeds, batches, means, progress };
    let is_correctable = sweep.batches.len() > 1;
    for epoch in 0..epochs {
        progress.report("epochs", epoch, Some(epochs))?;
        // Under a pass limit, the last epochs matter most.
        let later_count = epochs - 1 - epoch;
        let defect = compute_defect(adjacency.limit_at_step(later_count), scores)?;
        let correction_count =
            spare_pass_count.saturating_sub(CORRECTION_COUNT * later_count).min(CORRECTION_COUNT);
        match (adjacency.full, defect) {
            (Some(full), Some(defect)) if is_correctable && correction_count > 0 => {
                sweep.run_corrected(full, &defect, correction_count, scores)?;
            }
            (_, defect) => sweep.run(defect.as_ref(), scores)?,
        }
    }
    Ok(())
}

/// One epoch over the graph in memory.
struct Sweep<'a, T> {
    csr: CsrView<'a>,
    seeds: &'a [usize],
    batches: Vec<Chunks>,
    /// The new scores of one batch.
    means: Buffer<T>,
    progress: &'a Progress,
}

impl<T: Scalar> Sweep<'_, T> {
    /// Gives each node that is not a seed the mean of its neighbours, plus its `defect`.
    fn run(
        &mut self,
        defect: Option<&PaddedMatrix<T>>,
        scores: &mut PaddedMatrix<T>,
    ) -> Result<()> {
        let (Self { csr, seeds, batches, means, progress }, stride) = (self, scores.stride());
        for batch in &*batches {
            progress.check()?;
            batch.map_mut(means, stride, |nodes, means| {
                kernel::aggregate_rows(*csr, Aggregation::Mean, scores, nodes.clone(), means);
                if let Some(defect) = defect {
                    let pairs = means.iter_mut().zip(defect.padded_rows(nodes.clone()));
                    pairs.for_each(|(mean, &defect)| *mean += defect);
                }
                let seeds = &seeds[seeds.partition_point(|&seed| seed < nodes.start)..];
                for &seed in seeds.iter().take_while(|&&seed| seed < nodes.end) {
                    let seed_scores = scores.row(seed);
                    means[(seed - nodes.start) * stride..][..seed_scores.len()]
                        .copy_from_slice(seed_scores);
                }
            });
            let current =
                &mut scores.data_mut()[batch.span().start * stride..batch.span().end * stride];
            par_map(current.chunks_mut(1 << 14).zip(means.chunks(1 << 14)), |(current, means)| {
                with_simd(
                    #[inline(always)]
                    || {
                        current
                            .iter_mut()
                            .zip(means)
                            .for_each(|(current, &mean)| *current = flush_to_zero(mean))
                    },
                );
            });
        }
        Ok(())
    }

    /// [`Sweep::run`], repeated `correction_count` times with the defect of its own changes added.
    fn run_corrected(
        &mut self,
        full: &FullGraph<'_>,
        defect: &PaddedMatrix<T>,
        correction_count: usize,
        scores: &mut PaddedMatrix<T>,
    ) -> Result<()> {
        let spans = self.batches.iter().map(Chunks::span);
        let limits = Vec::from_iter(spans.flat_map(|span| repeat_n(span.start as u32, span.len())));
        let allocate = || PaddedMatrix::zeros(defect.row_count(), defect.column_count());
        let (mut old_scores, mut changes, mut total) = (allocate()?, allocate()?, allocate()?);
        old_scores.copy_columns(0, scores, 0);
        self.run(Some(defect), scores)?;
        for _ in 0..correction_count {
            changes.for_each_row(|node, row| {
                let terms = row.iter_mut().zip(scores.row(node)).zip(old_scores.row(node));
                terms.for_each(|((change, &new), &old)| *change = new - old);
            });
            if !full.multiply_prefixes(&limits, &changes, &mut total)? {
                break;
            }
            let sparse = RowBlock::from_csr(self.csr).multiply_prefixes(&limits, &changes)?;
            total.for_each_row(|node, row| {
                let terms = row.iter_mut().zip(sparse.row(node)).zip(defect.row(node));
                terms.for_each(|((term, &sparse), &defect)| *term = defect + (*term - sparse));
            });
            scores.copy_columns(0, &old_scores, 0);
            self.run(Some(&total), scores)?;
        }
        Ok(())
    }
}

/// The means of `scores` on the full graph minus those on the sparsifier, if there is a full graph.
fn compute_defect<T: Scalar>(
    adjacency: Adjacency<'_>,
    scores: &PaddedMatrix<T>,
) -> Result<Option<PaddedMatrix<T>>> {
    let Some(full) = adjacency.full else { return Ok(None) };
    let mut defect = PaddedMatrix::zeros(scores.row_count(), scores.column_count())?;
    full.multiply(Aggregation::Mean, scores, &mut defect)?;
    let csr = adjacency.graph.csr();
    csr.chunks().map_mut(defect.data_mut(), scores.stride(), |nodes, defect| {
        let mut means = vec![T::zero(); defect.len()];
        kernel::aggregate_rows(csr, Aggregation::Mean, scores, nodes, &mut means);
        defect.iter_mut().zip(means).for_each(|(defect, mean)| *defect -= mean);
    });
    Ok(Some(defect))
}

pub(super) fn check_epochs(epochs: usize) -> Result<()> {
    const MAX_EPOCHS: usize = 10_000_000;
    require(epochs <= MAX_EPOCHS, "epochs", epochs, format_args!("at most {MAX_EPOCHS}"))
}

/// Flushes `score` to zero if its means could become subnormal, since those are slow.
#[inline(always)]
pub(super) fn flush_to_zero<T: Scalar>(score: T) -> T {
    if score.abs() < T::min_positive_value() / T::epsilon() { T::zero() } else { score }
}
