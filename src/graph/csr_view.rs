//! A borrowed view of a graph's CSR arrays, for hot loops.

use std::ops::Range;

use crate::util::parallel::{Chunks, par_map};

/// Offsets ascend from zero to the number of targets, every target is below the node count, and
/// there is a weight for every target or none at all. An "entry" is an index into the targets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CsrView<'a> {
    pub(super) offsets: &'a [usize],
    pub(super) targets: &'a [u32],
    pub(super) weights: Option<&'a [f32]>,
}

impl<'a> CsrView<'a> {
    #[inline]
    pub fn offsets(self) -> &'a [usize] {
        self.offsets
    }

    #[inline]
    pub fn targets(self) -> &'a [u32] {
        self.targets
    }

    #[inline]
    pub fn weights(self) -> Option<&'a [f32]> {
        self.weights
    }

    #[inline]
    pub fn node_count(self) -> usize {
        self.offsets.len() - 1
    }

    /// The entries of a node's row.
    #[inline]
    pub fn entry_range(self, node: usize) -> Range<usize> {
        self.offsets[node]..self.offsets[node + 1]
    }

    /// The entries of a node's row that are in the upper triangle.
    #[inline]
    pub fn upper_entry_range(self, node: usize) -> Range<usize> {
        let smaller = self.targets_of(node).partition_point(|&target| (target as usize) < node);
        self.offsets[node] + smaller..self.offsets[node + 1]
    }

    #[inline]
    pub fn targets_of(self, node: usize) -> &'a [u32] {
        &self.targets[self.entry_range(node)]
    }

    #[inline]
    pub fn weight_at(self, entry: usize) -> f32 {
        self.weights.map_or(1.0, |weights| weights[entry])
    }

    #[inline]
    pub fn entries(self, span: Range<usize>) -> impl ExactSizeIterator<Item = (usize, f32)> + 'a {
        span.map(move |entry| (self.targets[entry] as usize, self.weight_at(entry)))
    }

    #[inline]
    pub fn neighbours(self, node: usize) -> impl ExactSizeIterator<Item = (usize, f32)> + 'a {
        self.entries(self.entry_range(node))
    }

    #[inline]
    pub fn degree(self, node: usize) -> f64 {
        match self.weights {
            Some(weights) => {
                weights[self.entry_range(node)].iter().fold(0.0, |sum, &w| sum + f64::from(w))
            }
            None => self.entry_range(node).len() as f64,
        }
    }

    pub fn find_weight(self, from: usize, to: usize) -> Option<f32> {
        let position = self.targets_of(from).binary_search(&(to as u32)).ok()?;
        Some(self.weight_at(self.offsets[from] + position))
    }

    /// The row index of each entry of `nodes` (COO format), so loops need no branch at row ends.
    #[inline(always)]
    pub fn expand_row_indices(self, nodes: Range<usize>, scratch: &mut Vec<u32>) -> &[u32] {
        // Fixed-size blocks are written, and the next row overwrites the excess.
        const BLOCK_SIZE: usize = 32;
        let first = self.offsets[nodes.start];
        let count = self.offsets[nodes.end] - first;
        scratch.resize(scratch.len().max(count + BLOCK_SIZE), 0);
        for node in nodes {
            let (start, end) = (self.offsets[node] - first, self.offsets[node + 1] - first);
            scratch[start..start + BLOCK_SIZE].fill(node as u32);
            if end > start + BLOCK_SIZE {
                scratch[start..end].fill(node as u32);
            }
        }
        &scratch[..count]
    }

    /// The minimum and maximum weight, or `None` if the graph is unweighted.
    pub fn weight_range(self) -> Option<[f32; 2]> {
        // Positive floats have the order of their bit patterns, and integer comparisons vectorize.
        let (empty_range, merge_ranges) =
            ([u32::MAX, 0], |a: [u32; 2], b: [u32; 2]| [a[0].min(b[0]), a[1].max(b[1])]);
        let compute_range =
            |chunk: &[f32]| chunk.iter().map(|w| [w.to_bits(); 2]).fold(empty_range, merge_ranges);
        let ranges = par_map(self.weights?.chunks(1 << 16), compute_range);
        Some(ranges.into_iter().fold(empty_range, merge_ranges).map(f32::from_bits))
    }

    /// Ranges of nodes with about equal numbers of edges.
    pub fn chunks(self) -> Chunks {
        Chunks::by_edges(self.offsets)
    }
}
