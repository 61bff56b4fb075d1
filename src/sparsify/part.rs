//! A node of the merge tree.

use std::fmt;
use std::sync::Arc;

use super::method::Method;
use crate::graph::sampling::CsrBuffers;
use crate::graph::{Array, CsrView, Graph};
use crate::util::error::Result;
use crate::util::random::mix;

/// A sparsifier of a subset of a graph's edges, with the state needed to merge it with others.
///
/// [`Disre::leaf`](super::Disre::leaf) makes one, [`Disre::merge`](super::Disre::merge) merges two,
/// and [`Part::to_bytes`] serializes one for another process. Clones share their arrays.
#[derive(Clone)]
pub struct Part<'a> {
    pub(super) graph: Graph<'a>,
    /// For each entry, its copy count under [`Method::Paper`], and otherwise its cumulative
    /// inclusion probability. `None` until edges have been sampled.
    pub(super) history: Option<Array<'static, f32>>,
    /// The exact degrees of the input edges, before any sampling.
    pub(super) degrees: Arc<Vec<f64>>,
    pub(super) origin: Provenance,
}

/// The options and inputs that produced a part.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Provenance {
    pub method: Method,
    pub ridge: f64,
    /// The minimum over all steps so far, and infinite before the first.
    pub oversampling: f64,
    pub input_edges: usize,
    /// A hash of the leaves and the tree above them. It gives each step its own random stream.
    pub key: u64,
}

impl<'a> Part<'a> {
    /// The part that holds all of `graph`'s edges.
    pub(super) fn from_graph(graph: Graph<'a>, method: Method, ridge: f64) -> Self {
        let (degrees, input_edges) = (graph.degrees(), graph.edge_count());
        let non_isolated = degrees.iter().enumerate().filter(|(_, degree)| **degree > 0.0);
        // The key excludes the weights, so that rescaling them changes no random draw.
        let hashes = non_isolated
            .map(|(node, _)| mix(node as u64, graph.csr().entry_range(node).len() as u64));
        let key = hashes.fold(0, u64::wrapping_add);
        let origin = Provenance { method, ridge, oversampling: f64::INFINITY, input_edges, key };
        Self { graph, history: None, degrees: Arc::new(degrees), origin }
    }

    /// The part's edges at their current weights.
    pub fn graph(&self) -> &Graph<'a> {
        &self.graph
    }

    /// The total number of input edges of its leaves.
    pub fn input_edges(&self) -> usize {
        self.origin.input_edges
    }

    /// A part that no longer borrows from the graph of its leaf.
    pub fn into_owned(self) -> Part<'static> {
        let Self { graph, history, degrees, origin } = self;
        Part { graph: graph.into_owned(), history, degrees, origin }
    }

    /// The number of nodes that have an input edge.
    pub(super) fn count_non_isolated(&self) -> usize {
        self.degrees.iter().filter(|&&degree| degree > 0.0).count()
    }

    pub(super) fn history(&self) -> Option<&[f32]> {
        self.history.as_ref().map(Array::as_slice)
    }

    /// The edges of both parts. Two edges on one pair become one, with the sum of their weights.
    pub(super) fn union(self, other: Part<'_>) -> Result<Part<'static>> {
        let origin = Provenance {
            oversampling: self.origin.oversampling.min(other.origin.oversampling),
            input_edges: self.input_edges().saturating_add(other.input_edges()),
            key: mix(self.origin.key.wrapping_add(other.origin.key), 0),
            ..self.origin
        };
        let node_count = self.graph.node_count().max(other.graph.node_count());
        let (left, right) = (PartView::new(&self, origin), PartView::new(&other, origin));
        let merge_history = |(a, a_history): (f32, f32), (b, b_history): (f32, f32)| {
            if origin.method == Method::Paper {
                return a_history + b_history;
            }
            let [a, b, a_history, b_history] = [a, b, a_history, b_history].map(f64::from);
            ((a * a_history + b * b_history) / (a + b)) as f32
        };
        let size = |node| count_union(left.targets(node), right.targets(node));
        let with_history = self.history.is_some() || other.history.is_some();
        let rows = CsrBuffers::build(node_count, with_history, size, |node, writer| {
            let (mut left_span, mut right_span) = (left.span(node), right.span(node));
            while !left_span.is_empty() && !right_span.is_empty() {
                let (a, b) = (left.entry(left_span.start), right.entry(right_span.start));
                match a.0.cmp(&b.0) {
                    std::cmp::Ordering::Less => writer.push(a.0, a.1, a.2),
                    std::cmp::Ordering::Greater => writer.push(b.0, b.1, b.2),
                    std::cmp::Ordering::Equal => {
                        writer.push(a.0, a.1 + b.1, merge_history((a.1, a.2), (b.1, b.2)));
                    }
                }
                left_span.start += usize::from(a.0 <= b.0);
                right_span.start += usize::from(b.0 <= a.0);
            }
            for (side, rest) in [(&left, left_span), (&right, right_span)] {
                rest.map(|entry| side.entry(entry)).for_each(|(t, w, h)| writer.push(t, w, h));
            }
        })?;
        let (graph, history) = rows.into_graph()?;
        let degree = |part: &Part<'_>, node: usize| part.degrees.get(node).copied().unwrap_or(0.0);
        let degrees =
            (0..node_count).map(|node| degree(&self, node) + degree(&other, node)).collect();
        Ok(Part { graph, history, degrees: Arc::new(degrees), origin })
    }
}

/// Parts are equal when they have the same bits.
impl PartialEq<Part<'_>> for Part<'_> {
    fn eq(&self, other: &Part<'_>) -> bool {
        (self.origin, self.history(), &self.degrees)
            == (other.origin, other.history(), &other.degrees)
            && self.graph == other.graph
    }
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Part");
        fields.field("graph", &self.graph).field("origin", &self.origin).finish_non_exhaustive()
    }
}

/// Read access to the CSR entries of a part, with their history.
pub(super) struct PartView<'a> {
    pub rows: CsrView<'a>,
    history: Option<&'a [f32]>,
    /// The history of an edge that no step has sampled.
    unsampled: f32,
}

impl<'a> PartView<'a> {
    /// `origin` is that of the part which is being built from `part`.
    pub fn new(part: &'a Part<'_>, origin: Provenance) -> Self {
        const MAX_COPIES: f64 = (1 << f32::MANTISSA_DIGITS) as f64;
        let unsampled = match origin.method {
            Method::Paper => origin.oversampling.ceil().clamp(1.0, MAX_COPIES) as f32,
            _ => 1.0,
        };
        Self { rows: part.graph.csr(), history: part.history(), unsampled }
    }

    /// Empty beyond the last node, since the parts of a union may differ in node count.
    fn span(&self, node: usize) -> std::ops::Range<usize> {
        if node < self.rows.node_count() { self.rows.entry_range(node) } else { 0..0 }
    }

    fn targets(&self, node: usize) -> &[u32] {
        &self.rows.targets()[self.span(node)]
    }

    #[inline(always)]
    pub fn history(&self, entry: usize) -> f32 {
        self.history.map_or(self.unsampled, |history| history[entry])
    }

    /// The target, the weight and the history.
    #[inline(always)]
    fn entry(&self, entry: usize) -> (u32, f32, f32) {
        (self.rows.targets()[entry], self.rows.weight_at(entry), self.history(entry))
    }
}

fn count_union(first: &[u32], second: &[u32]) -> usize {
    let (mut first_index, mut second_index, mut shared_count) = (0, 0, 0);
    while let (Some(a), Some(b)) = (first.get(first_index), second.get(second_index)) {
        shared_count += usize::from(a == b);
        first_index += usize::from(a <= b);
        second_index += usize::from(b <= a);
    }
    first.len() + second.len() - shared_count
}
