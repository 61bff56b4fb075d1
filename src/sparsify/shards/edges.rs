//! The edge computations that the workers and the client share, so that both get the same bits.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::message::{Reader, Writer};
use crate::graph::UnionFind;
use crate::graph::sampling::hash_node_pair;
use crate::sparsify::presparsify::damp_bridges;
use crate::sparsify::sketch::compute_energy;
use crate::sparsify::system::{LANES, local_leverage};
use crate::util::cpu::prefetch;
use crate::util::error::Result;

/// The smaller node, the larger node and the bits of the weight.
pub(super) type PackedEdge = [u32; 3];

/// The per-node data from which any process can estimate the leverage of any edge.
#[derive(Default)]
pub(super) struct LeverageModel<'a> {
    /// 1 / (degree + γ).
    pub inverse_degrees: Cow<'a, [f64]>,
    /// The scaled sketch of the non-local term, or empty to omit that term.
    pub potentials: Cow<'a, [[f32; LANES]]>,
    /// Each node's sum of non-local terms, to damp them by, or empty.
    pub bridge_counts: Cow<'a, [f64]>,
}

impl<'a> LeverageModel<'a> {
    pub fn read(reader: &mut Reader<'a>, node_count: usize) -> Result<Self> {
        Ok(Self {
            inverse_degrees: reader.read_sized(&[node_count])?,
            potentials: reader.read_sized(&[0, node_count])?,
            bridge_counts: reader.read_sized(&[0, node_count])?,
        })
    }

    pub fn write(&self, writer: Writer) -> Writer {
        writer.write(&self.inverse_degrees).write(&self.potentials).write(&self.bridge_counts)
    }

    #[inline(always)]
    pub fn prefetch_node(&self, node: usize) {
        prefetch(&self.inverse_degrees, node);
        if !self.potentials.is_empty() {
            prefetch(&self.potentials, node);
        }
    }

    /// The local and the non-local term of an edge's leverage.
    #[inline(always)]
    pub fn split_leverage(&self, node: usize, target: usize, weight: f32) -> (f64, f64) {
        let local =
            local_leverage(weight, self.inverse_degrees[node], self.inverse_degrees[target]);
        match self.potentials.get(node) {
            Some(own) => (local, compute_energy(own, &self.potentials[target], weight).into()),
            None => (local, 0.0),
        }
    }

    #[inline(always)]
    pub fn compute_score(&self, node: usize, target: usize, weight: f32) -> f32 {
        let (local, non_local) = self.split_leverage(node, target, weight);
        let non_local = match self.bridge_counts.get(node) {
            Some(&own) => damp_bridges(non_local.min(1.0), own, self.bridge_counts[target]),
            None => non_local,
        };
        (local + non_local) as f32
    }
}

/// The maximum spanning forest of `edges` between the components in `labels` (Kruskal).
///
/// Edges are totally ordered, so the forest of the shards' forests does not depend on the shards.
pub(super) fn find_forest(mut edges: Vec<PackedEdge>, labels: &[u32]) -> Vec<PackedEdge> {
    edges.sort_unstable_by_key(|&[from, to, weight]| {
        (Reverse(weight), hash_node_pair(0, from as usize, to as usize), from, to)
    });
    let mut sets = UnionFind::new(labels.len());
    let get_label = |node: u32| labels[node as usize] as usize;
    edges.retain(|&[from, to, _]| sets.union(get_label(from), get_label(to)));
    edges
}
