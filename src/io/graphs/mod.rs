//! Readers and writers for every graph file format.

mod adjacency;
#[cfg(feature = "parquet")]
mod batch_parser;
#[cfg(feature = "parquet")]
mod batches;
mod binary;
mod collector;
mod columns;
mod convert;
mod edge_list;
mod edge_types;
mod ends;
mod entries;
mod fast_parser;
mod format_check;
mod id_spaces;
mod load;
mod log;
mod matrix_market;
mod memory_table;
mod metis;
mod missing_ids;
#[cfg(feature = "parquet")]
mod parquet_writer;
mod read;
mod relations;
mod schema;
mod scipy;
mod shard;
mod spill;
mod stream;
mod typed_writer;
mod weights;
mod write;

#[cfg(feature = "cli")]
pub(crate) use binary::is_binary_graph;
pub use convert::{Converted, convert, map_graphs};
pub use edge_types::DEFAULT_RELATION;
pub use load::NamedGraph;
pub use memory_table::{TableColumns, TableSample};
pub use read::{DEFAULT_MEMORY, read_graph, read_graph_from, read_graphs};
pub use shard::{EdgeList, find_shard_contexts, read_edges, read_shard};
pub use stream::{NamedEdges, stream_edges};
pub use write::write_graph;
