//! The k-step closure (k-th graph power), by depth-limited breadth-first search.

use std::ops::Range;

use super::edge_source::{Edge, EdgeSource};
use super::{Array, Cleaning, CsrView, Graph, NodeSet};
use crate::util::cpu::prefetch;
use crate::util::error::{Result, require};
use crate::util::memory::Buffer;
use crate::util::numeric::compute_prefix_sums;
use crate::util::parallel::{Chunks, par_map};
use crate::util::progress::Progress;

/// The number of parallel chunks for a stored closure. Each has its own search state.
const CHUNK_COUNT: usize = 512;
/// The number of parallel searches per batch of a streamed closure.
const SEARCHES_PER_BATCH: usize = 16;
const NODES_PER_SEARCH: usize = 16;
/// How many nodes ahead in the queue a row is prefetched.
const PREFETCH_DISTANCE: usize = 8;
const TARGETS_PER_LINE: usize = 16;

impl Graph<'_> {
    /// The unweighted graph that joins every two nodes at most `steps` edges apart, in the undirected
    /// union. It has no relations.
    ///
    /// It grows quickly with `steps`: [`Graph::closure_edges`] gives it without storing it.
    ///
    /// ```
    /// let path = propagraph::graph::generate::grid(1, 4)?;
    /// assert_eq!(path.closure(2)?.edge_count(), 5);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn closure(&self, steps: usize) -> Result<Graph<'static>> {
        self.closure_with(steps, &Progress::new())
    }

    /// [`Graph::closure`], reporting to `progress` and stopping if it is cancelled.
    pub fn closure_with(&self, steps: usize, progress: &Progress) -> Result<Graph<'static>> {
        require(steps > 0, "steps", steps, "at least 1")?;
        let (csr, node_count) = (self.csr(), self.node_count());
        let chunks = Chunks::uniform(node_count, node_count.div_ceil(CHUNK_COUNT));

        // The first of two passes only counts entries, which avoids a second copy of the result.
        progress.report("closure", 0, Some(2))?;
        let mut offsets = vec![0; node_count + 1];
        chunks.map_mut(&mut offsets[1..], 1, |range, sizes| {
            let mut search = BreadthFirstSearch::new(csr, steps);
            for (node, size) in range.zip(sizes).take_while(|_| progress.check().is_ok()) {
                *size = search.find_neighbourhood(node, 0).len();
            }
        });
        compute_prefix_sums(&mut offsets);

        progress.report("closure", 1, Some(2))?;
        let (mut targets, entries) =
            (Buffer::zeros(offsets[node_count])?, chunks.to_entry_ranges(&offsets));
        par_map(chunks.iter().zip(entries.split_mut(&mut targets, 1)), |(range, chunk_targets)| {
            let (mut search, first) = (BreadthFirstSearch::new(csr, steps), offsets[range.start]);
            for node in range.take_while(|_| progress.check().is_ok()) {
                let row = &mut chunk_targets[offsets[node] - first..offsets[node + 1] - first];
                row.copy_from_slice(search.find_neighbourhood(node, 0));
                row.sort_unstable();
            }
        });
        progress.check()?;
        let (offsets, targets) = (Array::from_owner(offsets), Array::from_owner(targets));
        Graph::from_canonical_arrays(offsets, targets, None, Cleaning::default())
    }

    /// The edges of [`Graph::closure`], generated lazily.
    ///
    /// ```
    /// let grid = propagraph::graph::generate::grid(5, 5)?;
    /// assert_eq!(grid.closure_edges(3)?.into_graph()?, grid.closure(3)?);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn closure_edges(&self, steps: usize) -> Result<EdgeSource<'_>> {
        require(steps > 0, "steps", steps, "at least 1")?;
        let (csr, node_count) = (self.csr(), self.node_count());
        let mut searches: Vec<_> =
            (0..SEARCHES_PER_BATCH).map(|_| BreadthFirstSearch::new(csr, steps)).collect();
        let batches =
            (0..node_count).step_by(SEARCHES_PER_BATCH * NODES_PER_SEARCH).flat_map(move |first| {
                par_map(searches.iter_mut().enumerate(), |(index, search)| {
                    let start = first + index * NODES_PER_SEARCH;
                    Ok(search.collect_upper_edges(start..node_count.min(start + NODES_PER_SEARCH)))
                })
            });
        Ok(EdgeSource::from_batches(batches, Cleaning::default()).with_nodes(node_count))
    }
}

/// A breadth-first search that reuses its buffers between source nodes.
struct BreadthFirstSearch<'a> {
    csr: CsrView<'a>,
    steps: usize,
    /// Empty between searches.
    visited: NodeSet,
    queue: Vec<u32>,
}

impl<'a> BreadthFirstSearch<'a> {
    fn new(csr: CsrView<'a>, steps: usize) -> Self {
        Self { csr, steps, visited: NodeSet::new(csr.node_count()), queue: vec![0] }
    }

    /// The other nodes within `steps` of `source`, nearest first. May omit those below `min_node`.
    fn find_neighbourhood(&mut self, source: usize, min_node: u32) -> &[u32] {
        let Self { csr, steps, visited, queue } = self;
        queue[0] = source as u32;
        visited.insert(source as u32);
        let (mut expanded_count, mut found_count) = (0, 1);
        for steps_left in (0..*steps).rev() {
            let frontier = expanded_count..found_count;
            if frontier.is_empty() {
                break;
            }
            expanded_count = found_count;
            for position in frontier {
                // Prefetch two dependent loads in stages: a node's offset, and its targets.
                let get_upcoming = |stages| queue.get(position + stages * PREFETCH_DISTANCE);
                get_upcoming(2).inspect(|&&node| prefetch(csr.offsets(), node as usize));
                if let Some(&node) = get_upcoming(1) {
                    let end = csr.offsets()[node as usize + 1];
                    prefetch(csr.targets(), end.wrapping_sub(1));
                    prefetch(csr.targets(), end.wrapping_sub(1 + TARGETS_PER_LINE));
                }
                let mut targets = csr.targets_of(queue[position] as usize);
                if steps_left == 0 && min_node > 0 {
                    targets = &targets[targets.partition_point(|&target| target < min_node)..];
                }
                queue.resize(queue.len().max(found_count + targets.len()), 0);
                let queue = &mut queue[..];
                // Branchless: always write the target, and advance only if it is new.
                for &target in targets {
                    queue[found_count] = target;
                    found_count += usize::from(visited.insert(target));
                }
            }
        }
        visited.clear(&queue[..found_count]);
        &queue[1..found_count]
    }

    fn collect_upper_edges(&mut self, nodes: Range<usize>) -> Vec<Edge> {
        let mut edges = Vec::new();
        for from in nodes {
            let larger =
                self.find_neighbourhood(from, from as u32).iter().filter(|&&to| to as usize > from);
            edges.extend(larger.map(|&to| (from as u32, to, 1.0)));
        }
        edges
    }
}
