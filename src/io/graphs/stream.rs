//! Reads graph files as a sorted edge stream, within a memory budget.

use std::path::Path;

use super::load::{BuiltGraph, NamedGraph, add_node_names};
use super::read::{as_paths, clamp_memory_budget, load_within_budget};
use super::spill::Triangle;
use crate::graph::{Edge, EdgeSource, Graph};
use crate::io::names::Names;
use crate::io::options::ReadOptions;
use crate::util::error::Result;

/// A stream of edges with the names of its nodes.
#[derive(Debug)]
#[non_exhaustive]
pub struct NamedEdges {
    /// Each edge of the graph once, in ascending order whatever the budget.
    pub edges: EdgeSource<'static>,
    /// The name of each node.
    pub names: Names,
    /// Which columns were used and what was skipped.
    pub notes: Vec<String>,
}

/// The edges of the graph that [`read_graphs`](super::read_graphs) would give, in about `memory` bytes.
///
/// Edges beyond the budget are sorted in the system's temporary directory. The node names always
/// stay in memory.
///
/// ```
/// use propagraph::io::{DEFAULT_MEMORY, ReadOptions, stream_edges};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("edges.tsv");
/// std::fs::write(&path, "b\ta\na\tb\n")?;
/// let named = stream_edges(&[path], &ReadOptions::default(), DEFAULT_MEMORY)?;
/// assert_eq!(named.edges.into_graph()?.edge_count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn stream_edges(
    paths: &[impl AsRef<Path>],
    options: &ReadOptions,
    memory: usize,
) -> Result<NamedEdges> {
    let memory = clamp_memory_budget(memory);
    let mut loaded = load_within_budget(&as_paths(paths), options, memory)?;
    loaded.drop_relations("the stream of edges");
    build_stream(loaded.build(options)?, options, memory)
}

fn build_stream(built: BuiltGraph, options: &ReadOptions, memory: usize) -> Result<NamedEdges> {
    let (unsorted, names, mut report) = match built {
        BuiltGraph::InMemory(NamedGraph { graph, names, notes }) => {
            let (cleaning, edge_count) = (graph.cleaning(), graph.edge_count());
            let edges = EdgeSource::from_batches(split_into_batches(graph).map(Ok), cleaning);
            let edges = edges.with_nodes(names.len()).expecting_edges(edge_count);
            return Ok(NamedEdges { edges, names, notes });
        }
        BuiltGraph::OnDisk(unsorted, names, report) => (unsorted, names, report),
    };
    let spilled = unsorted.partition(Triangle::Upper, memory, &options.progress)?;
    let (cleaning, entry_count, batch_names) =
        (spilled.cleaning, spilled.entry_count, names.clone());
    report.add_cleaning_notes(cleaning, None, options);
    let batches = spilled.into_batches(options.unweighted);
    let batches =
        batches.map(move |batch| batch.map_err(|error| add_node_names(error, &batch_names)));
    let edges = EdgeSource::from_batches(batches, cleaning)
        .with_nodes(names.len())
        .expecting_edges(entry_count);
    Ok(NamedEdges { edges, names, notes: report.notes })
}

fn split_into_batches(graph: Graph<'static>) -> impl Iterator<Item = Vec<Edge>> + Send {
    Vec::from_iter(graph.csr().chunks().iter()).into_iter().map(move |nodes| {
        let csr = graph.csr();
        let get_upper_edges = |from: usize| {
            csr.entries(csr.upper_entry_range(from))
                .map(move |(to, weight)| (from as u32, to as u32, weight))
        };
        nodes.flat_map(get_upper_edges).collect()
    })
}
