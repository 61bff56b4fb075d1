//! Conversion between graph file formats.

use std::path::Path;

use super::binary;
use super::load::{BuiltGraph, NamedGraph, add_node_names};
use super::read::{as_paths, clamp_memory_budget, load_within_budget};
use super::spill::Triangle;
use super::write::{OutputFormat, write_graph};
use crate::io::input::Input;
use crate::io::options::ReadOptions;
use crate::io::output::Output;
use crate::util::error::Result;

/// What [`convert`] wrote.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Converted {
    /// The number of nodes.
    pub node_count: usize,
    /// The number of edges.
    pub edge_count: usize,
    /// Which columns were used and what was skipped or merged.
    pub notes: Vec<String>,
}

/// Writes the graph of some files in the format of the output's name: see [`write_graph`].
///
/// A binary file is written in about `memory` bytes besides the names of the nodes, and is the
/// same for any budget. Edges beyond it are sorted in the system's temporary directory. A graph
/// with relations is always built in memory.
///
/// ```
/// use propagraph::io::{DEFAULT_MEMORY, Output, ReadOptions, convert, read_graph};
/// # let directory = tempfile::tempdir()?;
/// # let [text, binary] = ["a.tsv", "a.pgraph"].map(|name| directory.path().join(name));
/// std::fs::write(&text, "a\tb\nb\tc\n")?;
/// let options = ReadOptions::default();
/// let mut output = Output::create(Some(&binary), &[&text])?;
/// convert(&[&text], &mut output, &options, DEFAULT_MEMORY)?;
/// output.finish()?;
/// assert_eq!(read_graph(binary, &options)?.graph, read_graph(text, &options)?.graph);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn convert(
    paths: &[impl AsRef<Path>],
    output: &mut Output,
    options: &ReadOptions,
    memory: usize,
) -> Result<Converted> {
    convert_files(&as_paths(paths), output, options, clamp_memory_budget(memory))
}

fn convert_files(
    paths: &[&Path],
    output: &mut Output,
    options: &ReadOptions,
    memory: usize,
) -> Result<Converted> {
    let progress = &options.progress;
    let format = OutputFormat::from_output(output)?;
    let is_binary = format == OutputFormat::Binary;
    if options.requests_relations() {
        format.check_stores_relations()?;
    }
    let mut loaded = load_within_budget(paths, options, memory)?;
    // These relations were not requested, but declared by a text file such as SIF.
    if loaded.relations.is_some() && format.check_stores_relations().is_err() {
        loaded.drop_relations("a matrix file");
    }
    let NamedGraph { graph, names, mut notes } = match loaded.build(options)? {
        BuiltGraph::OnDisk(unsorted, names, mut report) if is_binary => {
            let mut spilled = unsorted.partition(Triangle::Both, memory, progress)?;
            let edge_count = spilled
                .write(binary::Writer::new(output, progress)?, &names, options.unweighted)
                .map_err(|error| add_node_names(error, &names))?;
            report.add_cleaning_notes(spilled.cleaning, Some(edge_count), options);
            return Ok(Converted { node_count: names.len(), edge_count, notes: report.notes });
        }
        built => map_built_graph(built, options, memory)?,
    };
    notes.extend(write_graph(output, &graph, &names, progress)?);
    Ok(Converted { node_count: graph.node_count(), edge_count: graph.edge_count(), notes })
}

/// Like [`read_graphs`](super::read_graphs), in about `memory` bytes besides the names of the nodes.
///
/// A graph beyond the budget is converted to a temporary file, which is memory-mapped. Relations are
/// dropped, with a note.
pub fn map_graphs(
    paths: &[impl AsRef<Path>],
    options: &ReadOptions,
    memory: usize,
) -> Result<NamedGraph> {
    let memory = clamp_memory_budget(memory);
    let mut loaded = load_within_budget(&as_paths(paths), options, memory)?;
    loaded.drop_relations("the stream of edges");
    map_built_graph(loaded.build(options)?, options, memory)
}

fn map_built_graph(built: BuiltGraph, options: &ReadOptions, memory: usize) -> Result<NamedGraph> {
    let (unsorted, names, mut report) = match built {
        BuiltGraph::InMemory(named) => return Ok(named),
        BuiltGraph::OnDisk(unsorted, names, report) => (unsorted, names, report),
    };
    let progress = &options.progress;
    let mut spilled = unsorted.partition(Triangle::Both, memory, progress)?;
    let (mut scratch, file) = Output::create_temporary()?;
    let edge_count = spilled
        .write(binary::Writer::new(&mut scratch, progress)?, &names, options.unweighted)
        .map_err(|error| add_node_names(error, &names))?;
    scratch.finish()?;
    report.add_cleaning_notes(spilled.cleaning, Some(edge_count), options);
    let (graph, _) = binary::read_binary(Input::from_temporary_file(file, progress)?, progress)?;
    Ok(NamedGraph { graph, names, notes: report.notes })
}
