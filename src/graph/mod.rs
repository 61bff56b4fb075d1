//! Undirected, weighted graphs in compressed sparse row (CSR) format.
//!
//! A [`Graph`] is validated once, on construction from a sprs matrix ([`Graph::try_from`]), from
//! edges ([`GraphBuilder`]) or by a [generator](generate).
//!
//! All edge lists follow the same rules: self-loops and zero weights are dropped and counted,
//! duplicates in one direction are summed, and the weight is the maximum of the two directions.
//!
//! Edge types and directions are kept as [`Relation`]s beside the graph, which is their undirected
//! union: see [`Graph::from_relations`] and [`Graph::from_typed_edges`].

mod array;
pub(crate) mod build;
mod closure;
mod components;
mod csr;
mod csr_view;
mod edge_source;
pub mod generate;
mod matrix;
mod node_set;
#[cfg(feature = "petgraph")]
mod petgraph_conversion;
mod relations;
pub(crate) mod sampling;
#[cfg(feature = "serde")]
mod serialization;
pub(crate) mod typed;
mod validate;

pub use array::Element;
pub(crate) use array::{Array, convert_to_f64, downcast_slice};
pub use build::{GraphBuilder, Symmetry};
pub use components::Components;
pub(crate) use components::UnionFind;
pub use csr::{Cleaning, Graph};
pub(crate) use csr_view::CsrView;
pub use edge_source::{Edge, EdgeSource, Listing};
pub(crate) use node_set::NodeSet;
#[cfg(feature = "io")]
pub(crate) use relations::format_union_note;
pub use relations::{Direction, MAX_RELATIONS, Relation};
pub use typed::EdgeType;
pub use validate::MAX_NODES;
pub(crate) use validate::{check_node_count, convert_weight};
