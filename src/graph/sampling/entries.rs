//! Parallel loops over CSR entries, per-edge random numbers, and row-by-row CSR construction.
//!
//! Each edge has two entries, one per endpoint. Both compute the same bits, from symmetric formulas
//! and a random number keyed by the node pair, so rows are independent and need no transpose.

use std::ops::Range;

use crate::graph::{Array, Cleaning, CsrView, Graph};
use crate::util::cpu::with_simd;
use crate::util::error::{Error, Result};
use crate::util::memory::Buffer;
use crate::util::numeric::compute_prefix_sums;
use crate::util::parallel::{Chunks, par_map};
use crate::util::random::mix;

/// A hash of `key` and an unordered pair of nodes.
#[inline(always)]
pub(crate) fn hash_node_pair(key: u64, from: usize, to: usize) -> u64 {
    mix(key, (from.min(to) as u64) << 32 | from.max(to) as u64)
}

/// A uniform number in (0, 1) determined by `key` and an unordered pair of nodes.
#[inline(always)]
pub(crate) fn sample_edge_uniform(key: u64, from: usize, to: usize) -> f64 {
    ((hash_node_pair(key, from, to) >> 12) as i64 as f64 + 0.5) / (1_u64 << 52) as f64
}

/// Calls `work(node, entries, &mut data[entries])` for each node, in parallel.
pub(crate) fn for_each_row<T: Send>(
    csr: CsrView<'_>,
    data: &mut [T],
    work: impl Fn(usize, Range<usize>, &mut [T]) + Sync,
) {
    let (chunks, offsets) = (csr.chunks(), csr.offsets());
    par_map(
        chunks.iter().zip(chunks.to_entry_ranges(offsets).split_mut(data, 1)),
        |(nodes, chunk)| {
            with_simd(
                #[inline(always)]
                || {
                    let first = offsets[nodes.start];
                    for node in nodes {
                        let span = csr.entry_range(node);
                        work(node, span.clone(), &mut chunk[span.start - first..span.end - first]);
                    }
                },
            );
        },
    );
}

/// Collects `compute_value(node, target, entry)` for each entry, in parallel.
pub(crate) fn map_entries<T: bytemuck::Pod + Send>(
    csr: CsrView<'_>,
    compute_value: impl Fn(usize, usize, usize) -> T + Sync,
) -> Result<Buffer<T>> {
    let mut values = Buffer::zeros(csr.targets().len())?;
    for_each_row(
        csr,
        &mut values,
        #[inline(always)]
        |node, span, values| {
            let targets = &csr.targets()[span.clone()];
            for ((slot, &target), entry) in values.iter_mut().zip(targets).zip(span) {
                *slot = compute_value(node, target as usize, entry);
            }
        },
    );
    Ok(values)
}

/// Mutable CSR arrays, with an optional `history` value per entry for the sparsifier's state.
pub(crate) struct CsrBuffers {
    pub offsets: Vec<usize>,
    pub targets: Buffer<u32>,
    pub weights: Buffer<f32>,
    pub history: Option<Buffer<f32>>,
}

/// Appends the entries of consecutive rows, in order.
pub(crate) struct RowWriter<'a> {
    targets: &'a mut [u32],
    weights: &'a mut [f32],
    history: Option<&'a mut [f32]>,
    written_count: usize,
}

impl RowWriter<'_> {
    #[inline(always)]
    pub fn push(&mut self, target: u32, weight: f32, history: f32) {
        self.targets[self.written_count] = target;
        self.weights[self.written_count] = weight;
        if let Some(all) = &mut self.history {
            all[self.written_count] = history;
        }
        self.written_count += 1;
    }
}

impl CsrBuffers {
    /// Calls `write_row` for each node, which must push exactly `count_entries(node)` entries.
    pub fn build(
        node_count: usize,
        with_history: bool,
        count_entries: impl Fn(usize) -> usize + Sync,
        write_row: impl Fn(usize, &mut RowWriter<'_>) + Sync,
    ) -> Result<Self> {
        let mut offsets = vec![0; node_count + 1];
        Chunks::uniform(node_count, 1 << 10).map_mut(&mut offsets[1..], 1, |range, sizes| {
            range.zip(sizes).for_each(|(node, slot)| *slot = count_entries(node));
        });
        compute_prefix_sums(&mut offsets);

        let mut targets = Buffer::zeros(offsets[node_count])?;
        let mut weights = Buffer::zeros(offsets[node_count])?;
        let mut history = Buffer::zeros(if with_history { offsets[node_count] } else { 0 })?;
        let chunks = Chunks::by_edges(&offsets);
        let entries = chunks.to_entry_ranges(&offsets);
        let histories = entries.split_mut(&mut history, usize::from(with_history));
        let slices = entries.split_mut(&mut targets, 1).zip(entries.split_mut(&mut weights, 1));
        par_map(
            chunks.iter().zip(slices).zip(histories),
            |((range, (targets, weights)), history)| {
                let history = with_history.then_some(history);
                let mut writer = RowWriter { targets, weights, history, written_count: 0 };
                range.for_each(|node| write_row(node, &mut writer));
            },
        );
        Ok(Self { offsets, targets, weights, history: with_history.then_some(history) })
    }

    /// Fails if a weight has overflowed `f32`.
    pub fn check_weights(&self) -> Result<()> {
        let has_overflow = |chunk: &[f32]| chunk.iter().fold(false, |any, w| any | w.is_infinite());
        if par_map(self.weights.chunks(1 << 16), has_overflow).contains(&true) {
            let problem = "a weight of the sparsifier would exceed 3.4e38, the maximum of f32: \
                           scale the weights down";
            return Err(Error::Numerical(problem.into()));
        }
        Ok(())
    }

    /// The graph and its history.
    pub fn into_graph(self) -> Result<(Graph<'static>, Option<Array<'static, f32>>)> {
        self.check_weights()?;
        let (offsets, targets) = (Array::from_owner(self.offsets), Array::from_owner(self.targets));
        let weights = Some(Array::from_owner(self.weights));
        let graph = Graph::from_canonical_arrays(offsets, targets, weights, Cleaning::default())?;
        Ok((graph, self.history.map(Array::from_owner)))
    }
}
