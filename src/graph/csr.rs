//! The graph type, stored in compressed sparse row (CSR) format.

use std::fmt;
use std::sync::Arc;

use super::array::Array;
use super::csr_view::CsrView;
use super::relations::{MAX_RELATIONS, Relation, SquareMatrix, format_union_note};
use super::validate::{check_bounds, check_node_count};
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// Counts of the edges that were dropped or merged during construction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cleaning {
    /// Edges from a node to itself, dropped.
    pub self_loops: usize,
    /// Edges of weight zero, dropped.
    pub zero_weights: usize,
    /// Edges that repeated an earlier one in the same direction, added to it.
    pub repeats: usize,
    /// Pairs given in both directions, kept once with the larger weight.
    pub both_directions: usize,
    /// Edge types beyond [`MAX_RELATIONS`], pooled into the last relation.
    pub pooled_types: usize,
}

impl Cleaning {
    /// A note for the user on [`Cleaning::pooled_types`], if there are any.
    pub fn format_pooling_note(&self) -> Option<String> {
        (self.pooled_types > 0).then(|| {
            format!(
                "the {} edge types with the most edges are kept, and the other {} are pooled into \
                 one relation",
                MAX_RELATIONS - 1,
                self.pooled_types
            )
        })
    }
}

impl std::ops::AddAssign for Cleaning {
    fn add_assign(&mut self, other: Self) {
        self.self_loops += other.self_loops;
        self.zero_weights += other.zero_weights;
        self.repeats += other.repeats;
        self.both_directions += other.both_directions;
        self.pooled_types += other.pooled_types;
    }
}

/// An undirected graph with positive weights and no self-loops, on nodes `0..node_count()`.
///
/// It takes 8 bytes per edge (16 if weighted) and 8 per node. Clones share arrays. The lifetime
/// is that of a borrowed matrix, and `'static` for a graph that owns its arrays.
///
/// ```
/// use propagraph::Graph;
///
/// let graph = Graph::from_edges(3, [(0, 1, 1.0), (1, 2, 3.0)])?;
/// assert_eq!(graph.neighbours(1).collect::<Vec<_>>(), [(0, 1.0), (2, 3.0)]);
/// let adjacency: sprs::CsMat<f64> = graph.to_csr();
/// assert_eq!(Graph::try_from(&adjacency)?, graph);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph<'a> {
    offsets: Array<'a, usize>,
    targets: Array<'a, u32>,
    weights: Option<Array<'a, f32>>,
    cleaning: Cleaning,
    relations: Arc<[Relation]>,
}

impl<'a> Graph<'a> {
    /// Wraps arrays that are symmetric, with sorted rows, positive weights and no self-loops.
    ///
    /// Only the bounds are checked here, because the kernel's unchecked reads depend on them.
    pub(crate) fn from_canonical_arrays(
        offsets: Array<'a, usize>,
        targets: Array<'a, u32>,
        weights: Option<Array<'a, f32>>,
        cleaning: Cleaning,
    ) -> Result<Self> {
        let weight_slice = weights.as_ref().map(Array::as_slice);
        check_bounds(offsets.as_slice(), targets.as_slice(), weight_slice)?;
        let differs_from_one = |chunk: &[f32]| chunk.iter().fold(false, |any, &w| any | (w != 1.0));
        let weights = weights.filter(|all| {
            par_map(all.as_slice().chunks(1 << 16), differs_from_one).contains(&true)
        });
        Ok(Self { offsets, targets, weights, cleaning, relations: Arc::default() })
    }

    /// Attaches `relations`, which are on the same nodes and have this graph as their union.
    pub(crate) fn attach_relations(self, relations: Vec<Relation>, cleaning: Cleaning) -> Self {
        Self { relations: relations.into(), cleaning, ..self }
    }

    pub(super) fn into_matrix(self) -> SquareMatrix {
        let Graph { offsets, targets, weights, .. } = self.into_owned();
        SquareMatrix { offsets, targets, weights }
    }

    #[inline]
    pub(crate) fn csr(&self) -> CsrView<'_> {
        CsrView {
            offsets: self.offsets.as_slice(),
            targets: self.targets.as_slice(),
            weights: self.weights.as_ref().map(Array::as_slice),
        }
    }

    /// The number of nodes, which is at least one.
    pub fn node_count(&self) -> usize {
        self.offsets.as_slice().len() - 1
    }

    /// The number of undirected edges.
    pub fn edge_count(&self) -> usize {
        self.targets.as_slice().len() / 2
    }

    /// Whether any weight differs from one.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// Counts of the edges that were dropped or merged during construction.
    pub fn cleaning(&self) -> Cleaning {
        self.cleaning
    }

    /// The typed or directed edges whose undirected union this graph is. Empty for a plain graph.
    pub fn relations(&self) -> &[Relation] {
        &self.relations
    }

    /// The undirected union alone, sharing the edges.
    #[must_use]
    pub fn without_relations(&self) -> Self {
        Self { relations: Arc::default(), ..self.clone() }
    }

    /// A note for the user that `operation` ignores the relations, if there are any.
    pub fn format_union_note(&self, operation: &str) -> Option<String> {
        (!self.relations.is_empty()).then(|| format_union_note(operation))
    }

    /// A node's neighbours in ascending order, with their weights; none for a node out of range.
    pub fn neighbours(&self, node: usize) -> impl ExactSizeIterator<Item = (usize, f32)> + '_ {
        let csr = self.csr();
        csr.entries(if node < csr.node_count() { csr.entry_range(node) } else { 0..0 })
    }

    /// The weight of the edge between two nodes, if there is one.
    pub fn weight(&self, from: usize, to: usize) -> Option<f32> {
        let csr = self.csr();
        (from.max(to) < csr.node_count()).then(|| csr.find_weight(from, to))?
    }

    /// Each edge once, as `(smaller node, larger node, weight)`, in ascending order.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, f32)> + '_ {
        let csr = self.csr();
        (0..csr.node_count()).flat_map(move |from| {
            csr.entries(csr.upper_entry_range(from)).map(move |(to, weight)| (from, to, weight))
        })
    }

    /// The sum of the weights at each node.
    pub fn degrees(&self) -> Vec<f64> {
        let csr = self.csr();
        let mut degrees = vec![0.0; csr.node_count()];
        csr.chunks().map_mut(&mut degrees, 1, |nodes, degrees| {
            degrees.iter_mut().zip(nodes).for_each(|(degree, node)| *degree = csr.degree(node));
        });
        degrees
    }

    /// The same graph with `extra` more nodes, sharing the edges.
    pub fn with_isolated_nodes(&self, extra: usize) -> Result<Self> {
        let node_count = self.node_count().saturating_add(extra);
        check_node_count(node_count)?;
        let mut offsets = self.offsets.as_slice().to_vec();
        offsets.resize(node_count + 1, self.targets.as_slice().len());
        let relations = self.relations.iter().map(|old| old.with_node_count(node_count)).collect();
        Ok(Self { offsets: Array::from_owner(offsets), relations, ..self.clone() })
    }

    /// The same edges, each with weight one, in the union and in every relation.
    #[must_use]
    pub fn unweighted(self) -> Self {
        let relations = self.relations.iter().map(Relation::unweighted).collect();
        Self { weights: None, relations, ..self }
    }

    /// A graph that no longer borrows, copying only the arrays that were borrowed.
    pub fn into_owned(self) -> Graph<'static> {
        Graph {
            offsets: self.offsets.into_owned(),
            targets: self.targets.into_owned(),
            weights: self.weights.map(Array::into_owned),
            cleaning: self.cleaning,
            relations: self.relations,
        }
    }
}

/// Graphs are equal when their nodes, edges, weights and relations are.
impl PartialEq<Graph<'_>> for Graph<'_> {
    fn eq(&self, other: &Graph<'_>) -> bool {
        self.csr() == other.csr() && self.relations == other.relations
    }
}

impl fmt::Debug for Graph<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Graph");
        fields
            .field("nodes", &self.node_count())
            .field("edges", &self.edge_count())
            .field("weighted", &self.is_weighted());
        if !self.relations.is_empty() {
            fields.field("relations", &self.relations);
        }
        fields.finish()
    }
}
