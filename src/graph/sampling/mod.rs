//! Random subgraphs by independent (Bernoulli) edge sampling.

mod entries;
mod selection;
mod subsample;

pub(crate) use entries::{
    CsrBuffers, for_each_row, hash_node_pair, map_entries, sample_edge_uniform,
};
pub(crate) use selection::EdgeSelection;
pub(crate) use subsample::{subsample_by_degrees, subsample_edges};
