//! COO to CSR conversion by a cache-aware radix sort.
//!
//! Writing each edge straight into its two rows would miss the cache twice an edge. Instead the
//! edges are [partitioned](partition) into buckets of rows, each bucket is sorted and
//! [merged](merge) within the cache to give the upper triangle, and a second partition
//! [transposes](mirror) it. An unweighted graph peaks at 18 bytes per edge.

mod merge;
mod mirror;
mod partition;
mod repair;
mod sort;
mod store;
mod union;

use std::sync::Mutex;

pub(crate) use merge::{RowBlock, encode_key, merge_block, merge_rows};
pub(crate) use partition::Entry;
pub use repair::Symmetry;
pub(super) use repair::{canonicalize, concatenate_blocks, symmetrize, transpose};
pub(crate) use store::{Chunk, EdgeStore, Edges};
pub(super) use union::merge_relations;

use super::csr::{Cleaning, Graph};
use super::validate::{MAX_NODES, check_node_count, convert_weight};
use crate::util::error::{Result, require_node};
use crate::util::progress::Progress;

/// Collects edges, in any order and either direction, and builds their [`Graph`].
///
/// ```
/// use propagraph::graph::GraphBuilder;
///
/// let mut builder = GraphBuilder::new();
/// builder.add_edge(0, 1, 2.0)?;
/// builder.add_edge(0, 1, 2.0)?; // repeats add up
/// builder.add_edge(1, 0, 3.0)?; // of two directions, the larger counts
/// assert_eq!(builder.build()?.weight(0, 1), Some(4.0));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct GraphBuilder {
    pub(super) node_count: usize,
    pub(crate) edges: EdgeStore,
}

impl GraphBuilder {
    /// A builder whose node count is the largest node index of its edges plus one.
    pub fn new() -> Self {
        Self::default()
    }

    /// A builder whose graph has at least `node_count` nodes.
    pub fn with_nodes(node_count: usize) -> Self {
        Self { node_count, ..Self::default() }
    }

    /// Adds an edge. Fails on a weight that is negative, not finite or outside the range of `f32`.
    #[inline]
    pub fn add_edge(&mut self, from: usize, to: usize, weight: f64) -> Result<()> {
        require_node(from.max(to), MAX_NODES)?;
        let weight = convert_weight(from, to, weight)?;
        self.node_count = self.node_count.max(from.max(to) + 1);
        self.edges.push([from as u32, to as u32], weight)
    }

    /// Moves in the edges of `other`, such as a builder that another thread filled.
    pub fn append(&mut self, other: Self) {
        self.node_count = self.node_count.max(other.node_count);
        self.edges.append(other.edges);
    }

    /// Builds the graph. Fails if it has no nodes, or if a sum of duplicates overflows `f32`.
    pub fn build(self) -> Result<Graph<'static>> {
        build(self.node_count, self.edges.into_chunks(), &|_| (), &Progress::new())
    }
}

/// Builds a graph. Weights must be valid, and endpoints below `node_count` after `renumber`.
pub(crate) fn build(
    node_count: usize,
    chunks: Vec<Chunk>,
    renumber: &(dyn Fn(&mut [[u32; 2]]) + Sync),
    progress: &Progress,
) -> Result<Graph<'static>> {
    check_node_count(node_count)?;
    let dropped = Mutex::new(Cleaning::default());
    let map_to_upper_triangle = |edges: &mut Edges| {
        renumber(&mut edges.pairs);
        let cleaning = drop_loops_and_zeros(edges);
        *dropped.lock().expect("no panic occurs under this lock") += cleaning;
        for pair in &mut edges.pairs {
            let [from, to] = *pair;
            *pair = [from.min(to), encode_key(from.max(to), from > to)];
        }
    };
    let buckets = merge::plan_buckets(node_count, &chunks);
    let blocks = merge_rows(0, node_count, chunks, &map_to_upper_triangle, progress)?;
    let mut cleaning = dropped.into_inner().expect("no panic occurs under this lock");
    blocks.iter().for_each(|block| cleaning += block.cleaning);
    let is_weighted = blocks.iter().any(|block| !block.weights.is_empty());
    let symmetrize = if is_weighted {
        mirror::symmetrize_upper_triangle::<u64>
    } else {
        mirror::symmetrize_upper_triangle::<u32>
    };
    symmetrize(buckets, blocks, cleaning, progress)
}

/// Drops and counts self-loops and zero weights.
pub(crate) fn drop_loops_and_zeros(edges: &mut Edges) -> Cleaning {
    let mut cleaning = Cleaning::default();
    let has_loops = edges.pairs.iter().fold(false, |any, [from, to]| any | (from == to));
    if has_loops || edges.weights.contains(&0.0) {
        let mut kept_count = 0;
        for index in 0..edges.pairs.len() {
            let (pair, weight) = (edges.pairs[index], edges.weight(index));
            if pair[0] == pair[1] {
                cleaning.self_loops += 1;
            } else if weight == 0.0 {
                cleaning.zero_weights += 1;
            } else {
                edges.pairs[kept_count] = pair;
                if let Some(slot) = edges.weights.get_mut(kept_count) {
                    *slot = weight;
                }
                kept_count += 1;
            }
        }
        edges.pairs.truncate(kept_count);
        edges.weights.truncate(kept_count);
    }
    cleaning
}

impl Graph<'static> {
    /// The graph of `(from, to, weight)` edges on nodes `0..node_count`. See [`GraphBuilder`].
    pub fn from_edges(
        node_count: usize,
        edges: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        check_node_count(node_count)?;
        let mut builder = GraphBuilder::with_nodes(node_count);
        for (from, to, weight) in edges {
            require_node(from.max(to), node_count)?;
            builder.add_edge(from, to, weight)?;
        }
        builder.build()
    }
}
