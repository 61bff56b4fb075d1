//! Edge selection, with a spanning forest (Borůvka's algorithm) that preserves connectivity.

use super::entries::{CsrBuffers, hash_node_pair, map_entries};
use crate::graph::{CsrView, UnionFind};
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::{par_map, par_tabulate};

const DROPPED: u8 = 0;
/// Selected by random sampling, so it is reweighted.
const SAMPLED: u8 = 1;
/// Selected with its original weight.
const PINNED: u8 = 2;

/// The state of each entry of a graph: `DROPPED`, `SAMPLED` or `PINNED`.
pub(crate) struct EdgeSelection<'a> {
    csr: CsrView<'a>,
    states: Buffer<u8>,
}

impl<'a> EdgeSelection<'a> {
    /// Samples the edges for which `is_sampled(node, target, entry)` holds. It must be symmetric.
    pub fn new(
        csr: CsrView<'a>,
        is_sampled: impl Fn(usize, usize, usize) -> bool + Sync,
    ) -> Result<Self> {
        let states = map_entries(
            csr,
            #[inline(always)]
            |node, target, entry| if is_sampled(node, target, entry) { SAMPLED } else { DROPPED },
        )?;
        Ok(Self { csr, states })
    }

    pub fn edge_count(&self) -> usize {
        par_map(self.states.chunks(1 << 16), count_kept).into_iter().sum::<usize>() / 2
    }

    /// Restores dropped edges, heaviest first, until no component of the graph is split.
    pub fn reconnect(&mut self) {
        let mut forest = self.find_spanning_forest();
        forest.retain(|&(_, entry)| self.states[entry] == DROPPED);
        self.pin_edges(&forest);
    }

    /// Like [`EdgeSelection::reconnect`], and also pins a whole spanning forest. Pinned edges are
    /// not reweighted, so a cut gains weight only if at least two of its edges were sampled.
    pub fn pin_spanning_forest(&mut self) {
        self.pin_edges(&self.find_spanning_forest());
    }

    /// The CSR arrays of the selected edges. `reweight(node, target, entry, is_pinned)` returns the
    /// weight of each, and its sampling state for `CsrBuffers::history`.
    pub fn build_csr(
        &self,
        with_history: bool,
        reweight: impl Fn(usize, usize, usize, bool) -> (f32, f32) + Sync,
    ) -> Result<CsrBuffers> {
        let (csr, states) = (self.csr, &self.states[..]);
        let count_entries = |node| count_kept(&states[csr.entry_range(node)]);
        CsrBuffers::build(csr.node_count(), with_history, count_entries, |node, writer| {
            // Random states would mispredict branches, so compact selected entries branchlessly.
            let mut kept = [0; 64];
            let span = csr.entry_range(node);
            for (block, first) in states[span.clone()].chunks(64).zip(span.step_by(64)) {
                let mut count = 0;
                for (offset, &state) in block.iter().enumerate() {
                    kept[count % 64] = offset as u8;
                    count += usize::from(state != DROPPED);
                }
                for entry in kept[..count].iter().map(|&offset| first + usize::from(offset)) {
                    let (target, is_pinned) = (csr.targets()[entry], states[entry] == PINNED);
                    let (weight, history) = reweight(node, target as usize, entry, is_pinned);
                    writer.push(target, weight, history);
                }
            }
        })
    }

    fn pin_edges(&mut self, edges: &[(usize, usize)]) {
        let csr = self.csr;
        let find_reverse_entry = |&(node, entry): &(usize, usize)| {
            let target = csr.targets()[entry] as usize;
            csr.entry_range(target).start
                + csr.targets_of(target).partition_point(|&t| t < node as u32)
        };
        let reverse_entries = par_tabulate(edges.len(), |edge| find_reverse_entry(&edges[edge]));
        edges
            .iter()
            .map(|edge| edge.1)
            .chain(reverse_entries)
            .for_each(|entry| self.states[entry] = PINNED);
    }

    /// The `(node, entry)` of each edge of a spanning forest. It prefers selected edges, then the
    /// heaviest dropped edges.
    fn find_spanning_forest(&self) -> Vec<(usize, usize)> {
        let (csr, states, nodes) = (self.csr, &self.states[..], self.csr.node_count());
        let get_target = |entry: usize| csr.targets()[entry] as usize;
        let (mut sets, mut forest) = (UnionFind::new(nodes), Vec::new());
        // Two edges per node connect most nodes, so Borůvka's rounds scan few rows.
        for node in 0..nodes {
            let first_kept =
                csr.entry_range(node).filter(|&entry| states[entry] != DROPPED).take(2);
            let joining = first_kept.filter(|&entry| sets.union(node, get_target(entry)));
            forest.extend(joining.map(|entry| (node, entry)));
        }
        let get_priority = |&(node, entry): &(usize, usize)| {
            let tie_breaker = hash_node_pair(0, node, get_target(entry));
            (states[entry] != DROPPED, csr.weight_at(entry).to_bits(), tie_breaker)
        };
        loop {
            let components = sets.clone().into_components();
            let labels = components.labels();
            let largest = components.largest();
            let find_best_outgoing = |node: usize| {
                let outgoing = csr
                    .entry_range(node)
                    .filter(|&entry| labels[get_target(entry)] != labels[node]);
                outgoing.map(|entry| (node, entry)).max_by_key(get_priority)
            };
            let outgoing = csr.chunks().map(|nodes| {
                let searching = nodes.filter(|&node| labels[node] != largest);
                searching.filter_map(find_best_outgoing).collect::<Vec<_>>()
            });
            let mut outgoing = outgoing.concat();
            if outgoing.is_empty() {
                return forest;
            }
            outgoing.sort_by_key(|edge| labels[edge.0]);
            for candidates in outgoing.chunk_by(|a, b| labels[a.0] == labels[b.0]) {
                let best = candidates.iter().copied().max_by_key(get_priority);
                forest.extend(best.filter(|&(node, entry)| sets.union(node, get_target(entry))));
            }
        }
    }
}

fn count_kept(states: &[u8]) -> usize {
    states.iter().map(|&state| u32::from(state != DROPPED)).sum::<u32>() as usize
}
