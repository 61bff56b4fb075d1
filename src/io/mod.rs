//! Reading and writing files, and node names.
//!
//! The readers detect a file's format, compression, separator, header and columns from its content,
//! report these choices in their notes, and fail with the cause where the content is ambiguous.
//! [`ReadOptions`] overrides the detection.
//!
//! ```
//! use propagraph::io::{Output, ReadOptions, read_graph, read_labels, write_result};
//! use propagraph::{Propagator, Slp};
//! # let directory = tempfile::tempdir()?;
//! # let [edges, known, answer] = ["a.csv", "b.csv", "c.csv"].map(|name| directory.path().join(name));
//! std::fs::write(&edges, "source,target\nada,bob\ncy,di\n")?;
//! std::fs::write(&known, "node,label\nada,red\ndi,blue\n")?;
//!
//! let options = ReadOptions::default();
//! let mut output = Output::create(Some(&answer), &[&edges, &known])?;
//! let labels = read_labels(&known, &options)?;
//! let mut named = read_graph(&edges, &options)?;
//! let seeds = labels.match_to(&mut named)?;
//! let result = Slp::new().propagate(&named.graph, &seeds)?;
//! write_result(&mut output, &result, &named.names, labels.classes(), false)?;
//! output.finish()?;
//! assert!(std::fs::read_to_string(answer)?.contains("bob,red,1.000000,inferred"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "parquet")]
mod arrow;
mod column_builder;
mod features;
mod graphs;
mod gzip;
mod ids;
mod input;
mod interner;
mod labels;
mod model_file;
mod names;
mod npy;
mod npz;
mod options;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod points;
mod results;
mod sides;
mod spelling;
mod string_arena;
mod table;
mod text;
mod writer;

#[cfg(feature = "cli")]
pub(crate) use features::read_features_with_roles;
pub use features::{FeatureFile, read_features, read_predictions};
#[cfg(feature = "cli")]
pub(crate) use graphs::is_binary_graph;
pub use graphs::{
    Converted, DEFAULT_MEMORY, DEFAULT_RELATION, EdgeList, NamedEdges, NamedGraph, TableColumns,
    TableSample, convert, find_shard_contexts, map_graphs, read_edges, read_graph, read_graph_from,
    read_graphs, read_shard, stream_edges, write_graph,
};
pub use ids::{are_integer_ids, argsort_integer_ids, find_integer_id};
pub use labels::{
    Labels, check_no_placeholder_value, find_missing_labels, read_labels, read_values,
};
pub use names::Names;
pub use options::{Format, ReadOptions};
pub use output::{Output, remove_unfinished_outputs};
#[cfg(feature = "parquet")]
pub use points::read_table_from_batches;
pub use points::{
    NamedPoints, NamedTable, PointColumns, RequiredColumns, RowIds, TableReader, read_points,
    read_table,
};
pub use results::{write_result, write_selected_result};
pub use spelling::MAX_NAME_BYTES;
pub use text::MAX_LINE;
pub use writer::{OutputColumn, TableWriter, write_row, write_table};
#[cfg(feature = "parquet")]
pub use {arrow_array, arrow_schema};
