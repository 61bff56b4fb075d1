//! Masked SpMM: the weighted mean over a subset of each node's neighbours.

use std::ops::Range;

use super::{Aggregation, PREFETCH_DISTANCE, RawCsr, dispatch};
use crate::graph::CsrView;
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::cpu::prefetch;

/// A subset of the edges, compacted so that prefetching continues across row boundaries.
#[derive(Default)]
pub(crate) struct MaskedCsr {
    nodes: Vec<u32>,
    offsets: Vec<usize>,
    targets: Vec<u32>,
    weights: Option<Vec<f32>>,
    node_count: usize,
}

impl MaskedCsr {
    /// Selects the edges from the non-members among `nodes` to members of a set.
    #[inline]
    pub fn select_edges(
        &mut self,
        csr: CsrView<'_>,
        nodes: Range<usize>,
        is_member: impl Fn(u32) -> bool,
    ) {
        let capacity = csr.offsets()[nodes.end] - csr.offsets()[nodes.start];
        self.node_count = csr.node_count();
        self.targets.resize(capacity.max(self.targets.len()), 0);
        let weight_buffer = self.weights.take();
        self.weights = csr.weights().map(|_| weight_buffer.unwrap_or_default());
        self.weights.iter_mut().for_each(|weights| weights.resize(self.targets.len(), 0.0));

        // Branchless compaction: write every item, and advance the cursor only if it is kept.
        self.nodes.resize(nodes.len(), 0);
        let mut non_member_count = 0;
        for node in nodes {
            self.nodes[non_member_count] = node as u32;
            non_member_count += usize::from(!is_member(node as u32));
        }
        self.offsets.resize(non_member_count + 1, 0);
        let (mut kept_count, mut end) = (0, 0);
        let kept_targets = &mut self.targets[..];
        for index in 0..non_member_count {
            let (node, start) = (self.nodes[index], end);
            let span = csr.entry_range(node as usize);
            prefetch(csr.targets(), span.start + 8 * PREFETCH_DISTANCE);
            let targets = &csr.targets()[span.clone()];
            if let (Some(kept_weights), Some(weights)) = (&mut self.weights, csr.weights()) {
                for (&target, &weight) in targets.iter().zip(&weights[span]) {
                    (kept_targets[end], kept_weights[end]) = (target, weight);
                    end += usize::from(is_member(target));
                }
            } else {
                for &target in targets {
                    kept_targets[end] = target;
                    end += usize::from(is_member(target));
                }
            }
            (self.nodes[kept_count], self.offsets[kept_count + 1]) = (node, end);
            kept_count += usize::from(end > start);
        }
        self.nodes.truncate(kept_count);
    }

    /// The nodes that have a selected edge.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// Writes [`Aggregation::Mean`] over the selected edges of each of [`MaskedCsr::nodes`].
    pub fn compute_means<T: Scalar>(&self, x: &PaddedMatrix<T>, out: &mut [T]) {
        let targets = &self.targets[..self.offsets[self.nodes.len()]];
        let weights = self.weights.as_deref();
        let csr = RawCsr {
            offsets: &self.offsets,
            targets,
            weights,
            node_count: self.node_count,
            row_nodes: None,
        };
        dispatch(csr, Aggregation::Mean, x, 0..self.nodes.len(), out);
    }
}
