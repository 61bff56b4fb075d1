//! Conversion between [`Graph`] and petgraph's graphs.

use petgraph::graph::UnGraph;
use petgraph::visit::{EdgeRef, IntoEdgeReferences, NodeIndexable};

use super::Graph;
use crate::util::error::{Result, require};

impl Graph<'_> {
    /// Converts any petgraph graph, directed or not, by the [rules for edge lists](crate::graph).
    /// Nodes keep their indices, so a vacant index of a `StableGraph` is an isolated node.
    ///
    /// ```
    /// let input = petgraph::graph::UnGraph::<(), f64>::from_edges([(0, 1, 2.0), (1, 2, 0.5)]);
    /// let graph = propagraph::Graph::from_petgraph(&input, |edge| *edge.weight())?;
    /// assert_eq!(graph.weight(2, 1), Some(0.5));
    /// assert_eq!(graph.to_petgraph()?.edge_count(), 2);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn from_petgraph<G: IntoEdgeReferences + NodeIndexable>(
        graph: G,
        mut get_weight: impl FnMut(G::EdgeRef) -> f64,
    ) -> Result<Self> {
        let edges = graph.edge_references().map(|edge| {
            (graph.to_index(edge.source()), graph.to_index(edge.target()), get_weight(edge))
        });
        Graph::from_edges(graph.node_bound(), edges)
    }

    /// The same nodes and weighted edges. Fails if the edge count exceeds petgraph's `u32` indices.
    pub fn to_petgraph(&self) -> Result<UnGraph<(), f32>> {
        let edge_count = self.edge_count();
        require(edge_count < u32::MAX as usize, "the edge count", edge_count, "below 2^32 - 1")?;
        let mut graph = UnGraph::with_capacity(self.node_count(), edge_count);
        (0..self.node_count()).for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(self.edges().map(|(from, to, w)| (from as u32, to as u32, w)));
        Ok(graph)
    }
}
