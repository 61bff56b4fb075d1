//! Relations: the edges of one type, directed or not, stored beside a graph's undirected union.

use std::fmt;
use std::str::FromStr;

use super::array::Array;
use super::csr_view::CsrView;
use crate::util::error::{Error, Result, parse_choice};

/// The most relations that a graph stores. Of more types, the 31 with the most edges are kept and
/// the others are pooled into one relation, so memory is O(edges + 32 × nodes).
pub const MAX_RELATIONS: usize = 32;

/// Whether an edge from `u` to `v` differs from an edge from `v` to `u`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The two are the same edge.
    Undirected,
    /// The two are different edges.
    Directed,
}

/// Parses `directed` or `undirected`, in any case.
impl FromStr for Direction {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = [("directed", Self::Directed), ("undirected", Self::Undirected)];
        let found = names.iter().find(|choice| choice.0.eq_ignore_ascii_case(name));
        parse_choice("a direction", found.map_or(name, |choice| choice.0), &names)
    }
}

/// A square CSR matrix with the bounds of [`CsrView`], sorted rows and no self-loops.
#[derive(Clone)]
pub(crate) struct SquareMatrix {
    pub(super) offsets: Array<'static, usize>,
    pub(super) targets: Array<'static, u32>,
    pub(super) weights: Option<Array<'static, f32>>,
}

impl SquareMatrix {
    fn csr(&self) -> CsrView<'_> {
        CsrView {
            offsets: self.offsets.as_slice(),
            targets: self.targets.as_slice(),
            weights: self.weights.as_ref().map(Array::as_slice),
        }
    }
}

/// The edges of one type, with positive weights and no self-loops. Clones share arrays.
///
/// See [`Graph::from_relations`](super::Graph::from_relations).
#[derive(Clone)]
pub struct Relation {
    pub(super) name: String,
    pub(super) forward: SquareMatrix,
    /// The transpose of `forward`, if the relation is directed.
    pub(super) backward: Option<SquareMatrix>,
}

impl Relation {
    /// The edge type, which is unique within a graph.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the edges have a direction.
    pub fn is_directed(&self) -> bool {
        self.backward.is_some()
    }

    /// Whether any weight differs from one.
    pub fn is_weighted(&self) -> bool {
        self.forward.weights.is_some()
    }

    /// The number of nodes, including those that this relation does not touch.
    pub fn node_count(&self) -> usize {
        self.forward().node_count()
    }

    /// The number of edges. An undirected edge counts once.
    pub fn edge_count(&self) -> usize {
        self.forward().targets.len() / if self.is_directed() { 1 } else { 2 }
    }

    /// Each edge once, as `(source, target, weight)`, in ascending order. The source of an
    /// undirected edge is its smaller node.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, f32)> + '_ {
        let (csr, is_directed) = (self.forward(), self.is_directed());
        (0..csr.node_count()).flat_map(move |from| {
            let span =
                if is_directed { csr.entry_range(from) } else { csr.upper_entry_range(from) };
            csr.entries(span).map(move |(to, weight)| (from, to, weight))
        })
    }

    /// The row offsets, column indices and weights of the adjacency matrix, whose rows are sources.
    /// There are no weights when all are one.
    pub fn as_csr_arrays(&self) -> (&[usize], &[u32], Option<&[f32]>) {
        let csr = self.forward();
        (csr.offsets, csr.targets, csr.weights)
    }

    /// Row `u` lists the targets of `u`.
    pub(crate) fn forward(&self) -> CsrView<'_> {
        self.forward.csr()
    }

    /// Row `v` lists the sources of `v`. For an undirected relation this is [`Relation::forward`].
    pub(crate) fn backward(&self) -> CsrView<'_> {
        self.backward.as_ref().unwrap_or(&self.forward).csr()
    }

    /// The same relation on `node_count` nodes, which is at least the current count.
    pub(super) fn with_node_count(&self, node_count: usize) -> Self {
        self.map_matrices(|matrix| {
            let mut offsets = matrix.offsets.as_slice().to_vec();
            offsets.resize(node_count + 1, matrix.targets.as_slice().len());
            SquareMatrix { offsets: Array::from_owner(offsets), ..matrix.clone() }
        })
    }

    pub(super) fn unweighted(&self) -> Self {
        self.map_matrices(|matrix| SquareMatrix { weights: None, ..matrix.clone() })
    }

    fn map_matrices(&self, convert: impl Fn(&SquareMatrix) -> SquareMatrix) -> Self {
        let (forward, backward) = (convert(&self.forward), self.backward.as_ref().map(&convert));
        Self { name: self.name.clone(), forward, backward }
    }
}

impl PartialEq for Relation {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.is_directed(), self.forward())
            == (other.name(), other.is_directed(), other.forward())
    }
}

impl fmt::Debug for Relation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Relation")
            .field("name", &self.name)
            .field("directed", &self.is_directed())
            .field("edges", &self.edge_count())
            .finish()
    }
}

/// The note for an `operation` that ignores relations.
pub(crate) fn format_union_note(operation: &str) -> String {
    format!("{operation} uses the undirected union of the relations, without types or directions")
}
