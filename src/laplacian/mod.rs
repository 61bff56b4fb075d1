//! The graph Laplacian, and the sparse-times-dense matrix product (SpMM) that all methods use.
//!
//! With weights W and degrees D, the Laplacian is L = D − W, and the normalised Laplacian is
//! D^-½ L D^-½. A [`GraphOperator`] gives the same products for a graph that is not in memory.

mod adjacency;
mod edge_stream;
mod graph_operator;
pub(crate) mod kernel;
mod operator;

pub(crate) use adjacency::{Adjacency, FullGraph};
pub use edge_stream::EdgeStream;
pub use graph_operator::GraphOperator;
pub use kernel::Aggregation;
pub use operator::Laplacian;
