//! `propagraph._native`: the crate on plain NumPy arrays.
//!
//! Nodes and classes are indices here. The Python code converts users' objects to these arrays,
//! and indices back to names and labels. `propagraph/_native.pyi` has this module's types.

mod command;
mod csr;
mod dataset;
mod edges;
mod errors;
mod files;
mod graph;
mod ids;
mod keywords;
mod knn;
mod labelling;
mod metrics;
mod ranking;
mod relations;
mod run;
mod shards;
mod sparsify;
mod spectral;
mod table;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        command::run_command_line,
        dataset::OwnedMatrix,
        edges::{index_integer_ids, index_text_ids, order_by_appearance, partition_edges},
        files::map_graph,
        files::{TableSample, convert, find_missing_labels, find_names, find_shard_contexts},
        files::{
            check_no_placeholder_value, read_edges, read_features, read_graph, read_labels,
            read_points, sparsify_files, write_graph,
        },
        graph::{Graph, generate_planted},
        ids::{are_integer_ids, argsort_integer_ids, find_integer_ids},
        knn::{Index, argmax_rows, build_graph_from_neighbours, build_knn_graph, find_nearest},
        labelling::{
            Propagation, Seeds, audit, list_methods, propagate, select_confident, suggest,
            uses_features,
        },
        metrics::{describe, evaluate},
        ranking::{Ranking, evaluate_rank, explain, rank},
        relations::Relation,
        shards::{ShardedMethod, build_row_shard, partition_rows, respond_from_shard},
        sparsify::{Disre, compute_resistances, compute_spectral_error, estimate_resistances},
        spectral::{cluster, compute_eigenpairs},
        table::{TableDataset, TableModel, encode_features},
    };

    #[pymodule_export]
    const DEFAULT_RELATION: &str = propagraph::io::DEFAULT_RELATION;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
