//! The nodes that are still to be eliminated, and their partitioning by breadth-first search.

use std::borrow::Cow;
use std::ops::Range;

use super::eliminate::Edge;
use crate::graph::CsrView;
use crate::util::cpu::prefetch;

/// The position of a node that is not an unknown.
pub(super) const ABSENT: u32 = u32::MAX;
const UNASSIGNED: u32 = u32::MAX - 1;
/// A network with fewer entries than this is one part.
const MIN_PARTITION_ENTRIES: usize = 1 << 15;

/// A graph in CSR form with unsorted rows, and each node's conductance to ground.
pub(super) struct Network<'a> {
    pub offsets: Cow<'a, [usize]>,
    pub targets: Cow<'a, [u32]>,
    pub weights: Option<Cow<'a, [f32]>>,
    pub ground: Vec<f64>,
    /// Each node's index in the order that [`Network::partition`] chose, or [`ABSENT`].
    pub positions: Vec<u32>,
}

impl<'a> Network<'a> {
    /// A graph whose unknowns are still to be partitioned.
    pub fn from_unordered(csr: CsrView<'a>, is_unknown: Vec<bool>) -> Self {
        let get_position = |is_unknown| if is_unknown { UNASSIGNED } else { ABSENT };
        Self::from_csr(csr, Vec::new(), is_unknown.into_iter().map(get_position).collect())
    }

    /// A graph that is already in order, with the ground of its first nodes, which are the unknowns.
    pub fn from_ordered(csr: CsrView<'a>, ground: Vec<f64>) -> Self {
        let mut positions: Vec<u32> = (0..ground.len() as u32).collect();
        positions.resize(csr.node_count(), ABSENT);
        Self::from_csr(csr, ground, positions)
    }

    fn from_csr(csr: CsrView<'a>, ground: Vec<f64>, positions: Vec<u32>) -> Self {
        let (offsets, targets) = (csr.offsets().into(), csr.targets().into());
        Self { offsets, targets, weights: csr.weights().map(Cow::from), ground, positions }
    }

    pub fn from_arrays(
        offsets: Vec<usize>,
        targets: Vec<u32>,
        weights: Vec<f32>,
        ground: Vec<f64>,
    ) -> Self {
        let positions = vec![UNASSIGNED; ground.len()];
        let weights = Some(weights.into());
        Self { offsets: offsets.into(), targets: targets.into(), weights, ground, positions }
    }

    /// The size that gives `part_count` parts, or one part if the network is small.
    pub fn compute_part_size(&self, unknown_count: usize, part_count: usize) -> usize {
        unknown_count
            .div_ceil(if self.targets.len() < MIN_PARTITION_ENTRIES {
                1
            } else {
                part_count.max(1)
            })
            .max(1)
    }

    #[inline]
    pub fn span(&self, node: u32) -> Range<usize> {
        self.offsets[node as usize]..self.offsets[node as usize + 1]
    }

    /// A node's edges to unknowns, with positions as targets.
    #[inline]
    pub fn permuted_edges(&self, node: u32) -> impl Iterator<Item = Edge> + '_ {
        let (targets, weights) = (&*self.targets, self.weights.as_deref());
        let edges = self.span(node).map(move |entry| Edge {
            to: self.positions[targets[entry] as usize],
            weight: weights.map_or(1.0, |weights| weights[entry]),
        });
        edges.filter(|edge| edge.to != ABSENT)
    }

    /// Orders the unknowns so that each consecutive `size` of them form a breadth-first region with
    /// a small edge cut. Returns the node at each position.
    pub fn partition(&mut self, size: usize) -> Vec<u32> {
        let (offsets, targets) = (&*self.offsets, &*self.targets);
        let mut order: Vec<u32> = Vec::with_capacity(self.positions.len());
        for first in 0..self.positions.len() {
            if self.positions[first] != UNASSIGNED {
                continue;
            }
            let mut next = order.len();
            let end = (next / size + 1) * size;
            self.positions[first] = next as u32;
            order.push(first as u32);
            while next < order.len() && order.len() < end {
                if let Some(&upcoming) = order.get(next + 4) {
                    prefetch(targets, offsets[upcoming as usize]);
                }
                let node = order[next] as usize;
                for &to in &targets[offsets[node]..offsets[node + 1]] {
                    if self.positions[to as usize] == UNASSIGNED && order.len() < end {
                        self.positions[to as usize] = order.len() as u32;
                        prefetch(offsets, to as usize);
                        order.push(to);
                    }
                }
                next += 1;
            }
        }
        order
    }
}
