//! The node permutation that the Cholesky factor and PCG work in.
//!
//! It keeps neighbours close in memory, so that on the graphs that need a factor, such as roads and
//! meshes, every pass of the iteration reads memory almost sequentially.

use bytemuck::Pod;

use super::network::{ABSENT, Network};
use crate::graph::{Array, Cleaning, CsrView, Graph};
use crate::linalg::PaddedMatrix;
use crate::solvers::cost::is_tree_like;
use crate::solvers::system::System;
use crate::util::cpu::prefetch;
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::{Chunks, par_map, par_tabulate};

/// The most nodes in a part of the first level.
const MAX_PART_SIZE: usize = 1 << 15;
/// How many rows ahead a gather prefetches.
const PREFETCH_DISTANCE: usize = 16;

/// The unknowns, part by part, and then the other nodes.
pub(in crate::solvers) struct Ordering {
    /// The node at each position.
    pub nodes: Vec<u32>,
    pub positions: Vec<u32>,
    pub unknown_count: usize,
    pub(super) part_size: usize,
}

impl Ordering {
    /// The anchor of a floating component is not an unknown here. Pinning it to ground changes a
    /// solution only by a constant.
    pub fn new(system: &System<'_>) -> Self {
        let mut is_unknown: Vec<bool> =
            system.inverse_diagonal.iter().map(|&inverse| inverse > 0.0).collect();
        system
            .floating_anchors
            .iter()
            .flatten()
            .for_each(|&anchor| is_unknown[anchor as usize] = false);
        let unknown_count = is_unknown.iter().filter(|&&is_unknown| is_unknown).count();
        let rows = system.graph.csr();
        let part_count = if is_tree_like(rows) {
            1
        } else {
            unknown_count.div_ceil(MAX_PART_SIZE).next_multiple_of(2)
        };
        let mut network = Network::from_unordered(rows, is_unknown);
        let part_size = network.compute_part_size(unknown_count, part_count);
        let mut nodes = network.partition(part_size);
        let mut positions = network.positions;
        for (node, position) in (0..).zip(&mut positions).filter(|pair| *pair.1 == ABSENT) {
            *position = nodes.len() as u32;
            nodes.push(node);
        }
        Self { nodes, positions, unknown_count, part_size }
    }

    /// The permuted graph. Its rows are not sorted, so pass it only to the kernel and the factor.
    pub fn permute_graph(&self, rows: CsrView<'_>) -> Result<Graph<'static>> {
        let spans = par_tabulate(self.nodes.len(), |row| {
            let span = rows.entry_range(self.nodes[row] as usize);
            [span.start, span.end]
        });
        let mut offsets = vec![0; spans.len() + 1];
        for (row, [start, end]) in spans.iter().enumerate() {
            offsets[row + 1] = offsets[row] + end - start;
        }
        let renumber = |target: u32| self.positions[target as usize];
        let targets = copy_spans(rows.targets(), &spans, &offsets, renumber)?;
        let weights =
            rows.weights().map(|source| copy_spans(source, &spans, &offsets, |weight| weight));
        let (offsets, weights) = (Array::from_owner(offsets), weights.transpose()?);
        Graph::from_canonical_arrays(offsets, targets, weights, Cleaning::default())
    }
}

/// Concatenates the `spans` of `source` at `offsets`, and applies `map` to each item.
fn copy_spans<T: Pod + Send + Sync>(
    source: &[T],
    spans: &[[usize; 2]],
    offsets: &[usize],
    map: impl Fn(T) -> T + Sync,
) -> Result<Array<'static, T>> {
    let (mut output, chunks) = (Buffer::zeros(source.len())?, Chunks::by_edges(offsets));
    par_map(
        chunks.iter().zip(chunks.to_entry_ranges(offsets).split_mut(&mut output, 1)),
        |(rows, piece)| {
            let first = offsets[rows.start];
            for row in rows {
                prefetch(source, spans[(row + PREFETCH_DISTANCE).min(spans.len() - 1)][0]);
                let [start, end] = spans[row];
                piece[offsets[row] - first..][..end - start].copy_from_slice(&source[start..end]);
            }
            piece.iter_mut().for_each(|item| *item = map(*item));
        },
    );
    Ok(Array::from_owner(output))
}

/// Sets row `i` of `to` to row `sources[i]` of `from`.
pub(in crate::solvers) fn gather_rows(
    from: &PaddedMatrix<f64>,
    sources: &[u32],
    to: &mut PaddedMatrix<f64>,
) {
    let (stride, from) = (from.stride(), from.data());
    Chunks::uniform(sources.len(), 1 << 12).map_mut(to.data_mut(), stride, |rows, to| {
        for (row, to) in rows.zip(to.chunks_exact_mut(stride)) {
            prefetch(
                from,
                sources[(row + PREFETCH_DISTANCE).min(sources.len() - 1)] as usize * stride,
            );
            to.copy_from_slice(&from[sources[row] as usize * stride..][..stride]);
        }
    });
}
