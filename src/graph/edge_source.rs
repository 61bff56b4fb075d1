//! Single-pass edge streams in bounded memory.

use std::fmt;

use super::build::GraphBuilder;
use super::csr::{Cleaning, Graph};
use super::validate::{MAX_NODES, convert_weight, hash_signed_entry};
use crate::util::error::{Error, Result, require_node};

/// The smaller node, the larger node and a positive weight.
pub type Edge = (u32, u32, f32);

/// The number of edges per batch read from an iterator.
const BATCH_SIZE: usize = 1 << 14;

/// How an iterator lists an undirected edge. A single pass could detect it only at the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// In either one direction. The weights of items with the same two nodes are summed.
    Once,
    /// In both directions with the same weight, anywhere in the stream.
    BothDirections,
}

type Reader<'a> = dyn FnMut(&mut StreamStats) -> Result<Option<Vec<Edge>>> + Send + 'a;

/// The statistics of the stream so far.
#[derive(Debug, Default)]
struct StreamStats {
    node_count: usize,
    cleaning: Cleaning,
}

/// The edges of a graph that need not fit in memory, in any order.
///
/// Self-loops and zero weights are dropped and counted. A stream that contradicts its [`Listing`]
/// ends in an error, since its edges would be lost or counted twice.
///
/// ```
/// use propagraph::graph::{EdgeSource, Listing};
///
/// let edges = [(0, 1, 2.0), (1, 2, 1.0), (1, 0, 2.0), (2, 1, 1.0)];
/// let graph = EdgeSource::new(edges, Listing::BothDirections).into_graph()?;
/// assert_eq!(graph.weight(0, 1), Some(2.0));
/// assert!(EdgeSource::new(edges, Listing::Once).into_graph().is_err());
/// # Ok::<(), propagraph::Error>(())
/// ```
pub struct EdgeSource<'a> {
    read: Box<Reader<'a>>,
    stats: StreamStats,
    expected_edges: Option<usize>,
}

impl<'a> EdgeSource<'a> {
    /// The stream of `(from, to, weight)` items.
    pub fn new<I>(edges: I, listing: Listing) -> Self
    where
        I: IntoIterator<Item = (usize, usize, f64), IntoIter: Send + 'a>,
    {
        Self::fallible(edges.into_iter().map(Ok), listing)
    }

    /// Like [`EdgeSource::new`], for an iterator that can fail. Reading stops at its first error.
    pub fn fallible<I>(edges: I, listing: Listing) -> Self
    where
        I: IntoIterator<Item = Result<(usize, usize, f64)>, IntoIter: Send + 'a>,
    {
        let mut edges = edges.into_iter().fuse().peekable();
        let mut validator = EdgeValidator { listing, has_edges: false, symmetry_hash: 0 };
        Self::from_reader(Box::new(move |stats| {
            if edges.peek().is_none() {
                return validator.check_listing().map(|()| None);
            }
            let mut batch = Vec::with_capacity(BATCH_SIZE);
            for edge in edges.by_ref().take(BATCH_SIZE) {
                batch.extend(validator.validate_edge(edge?, stats)?);
            }
            Ok(Some(batch))
        }))
    }

    /// A stream of `batches` of any size that satisfy the invariants of [`Edge`], with nodes below
    /// [`MAX_NODES`]. `cleaning` counts the edges that their producer dropped or merged.
    pub(crate) fn from_batches(
        batches: impl Iterator<Item = Result<Vec<Edge>>> + Send + 'a,
        cleaning: Cleaning,
    ) -> Self {
        let mut batches = batches.fuse();
        let mut source = Self::from_reader(Box::new(move |stats| {
            let batch = batches.next().transpose()?;
            let largest = batch.as_ref().and_then(|batch| batch.iter().map(|edge| edge.1).max());
            stats.node_count = stats.node_count.max(largest.map_or(0, |node| node as usize + 1));
            Ok(batch)
        }));
        source.stats.cleaning = cleaning;
        source
    }

    fn from_reader(read: Box<Reader<'a>>) -> Self {
        Self { read, stats: StreamStats::default(), expected_edges: None }
    }

    /// Sets a minimum node count. Otherwise the count is the largest node index plus one.
    #[must_use]
    pub fn with_nodes(mut self, node_count: usize) -> Self {
        self.stats.node_count = self.stats.node_count.max(node_count);
        self
    }

    /// Sets an approximate upper bound on the edge count. It affects messages, never a result.
    #[must_use]
    pub fn expecting_edges(self, edge_count: usize) -> Self {
        Self { expected_edges: Some(edge_count), ..self }
    }

    /// The number of edges to expect, if it was given.
    pub fn expected_edges(&self) -> Option<usize> {
        self.expected_edges
    }

    /// The number of nodes known so far.
    pub fn node_count(&self) -> usize {
        self.stats.node_count
    }

    /// What has been dropped or merged so far.
    pub fn cleaning(&self) -> Cleaning {
        self.stats.cleaning
    }

    /// The next batch of edges, each in one direction only, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Edge>>> {
        (self.read)(&mut self.stats)
    }

    /// Reads the whole stream into memory.
    pub fn into_graph(mut self) -> Result<Graph<'static>> {
        let mut builder = GraphBuilder::new();
        while let Some(batch) = self.next_batch()? {
            for (from, to, weight) in batch {
                builder.add_edge(from as usize, to as usize, weight.into())?;
            }
        }
        builder.append(GraphBuilder::with_nodes(self.node_count()));
        builder.build()
    }
}

impl<'a> From<&'a Graph<'_>> for EdgeSource<'a> {
    fn from(graph: &'a Graph<'_>) -> Self {
        let edges = graph.edges().map(|(from, to, weight)| (from, to, weight.into()));
        let source = Self::new(edges, Listing::Once);
        source.with_nodes(graph.node_count()).expecting_edges(graph.edge_count())
    }
}

impl fmt::Debug for EdgeSource<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("EdgeSource").field("stats", &self.stats).finish_non_exhaustive()
    }
}

/// Validates an iterator's items and converts them to [`Edge`]s.
struct EdgeValidator {
    listing: Listing,
    has_edges: bool,
    /// The sum of [`hash_signed_entry`] over the items: zero if each has a reverse edge.
    symmetry_hash: u64,
}

impl EdgeValidator {
    #[inline]
    fn validate_edge(
        &mut self,
        item: (usize, usize, f64),
        stats: &mut StreamStats,
    ) -> Result<Option<Edge>> {
        let (from, to, weight) = item;
        let (low, high) = (from.min(to), from.max(to));
        require_node(high, MAX_NODES)?;
        let weight = convert_weight(from, to, weight)?;
        stats.node_count = stats.node_count.max(high + 1);
        if from == to {
            stats.cleaning.self_loops += 1;
            return Ok(None);
        }
        if weight == 0.0 {
            stats.cleaning.zero_weights += 1;
            return Ok(None);
        }
        let hash = hash_signed_entry(from as u32, to as u32, weight);
        (self.has_edges, self.symmetry_hash) = (true, self.symmetry_hash.wrapping_add(hash));
        let is_reverse = self.listing == Listing::BothDirections && from > to;
        stats.cleaning.both_directions += usize::from(is_reverse);
        Ok((!is_reverse).then_some((low as u32, high as u32, weight)))
    }

    fn check_listing(&self) -> Result<()> {
        let problem = match self.listing {
            Listing::Once if self.has_edges && self.symmetry_hash == 0 => {
                "it was declared to list each edge once, but it lists every edge in both directions"
            }
            Listing::BothDirections if self.symmetry_hash != 0 => {
                "it was declared to list both directions, but an edge has no reverse of its weight"
            }
            _ => return Ok(()),
        };
        Err(Error::Malformed { what: "the stream of edges", problem: problem.into() })
    }
}
