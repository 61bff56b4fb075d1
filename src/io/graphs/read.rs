//! Reads graph files, in memory or within a memory budget.

use std::io::Read;
use std::path::Path;

use super::load::{LoadedInput, NamedGraph, load_inputs};
use super::schema::Schema;
use crate::io::input::Input;
use crate::io::options::ReadOptions;
use crate::util::error::{Result, require};

/// The default memory budget of [`convert`](super::convert()) and
/// [`stream_edges`](super::stream_edges): 1 GiB.
pub const DEFAULT_MEMORY: usize = 1 << 30;
const MIN_MEMORY: usize = 1 << 20;
/// The memory per edge for building a weighted graph, with a margin.
const BYTES_PER_EDGE: usize = 48;

/// Reads a graph file of any format, or standard input for `-`.
///
/// Nodes are in order of value if all their names are integers, and otherwise as they first appear.
/// A binary file is memory-mapped, so it must not be modified while the graph exists.
/// See the [module](crate::io) for an example.
pub fn read_graph(path: impl AsRef<Path>, options: &ReadOptions) -> Result<NamedGraph> {
    read_graphs(&[path], options)
}

/// Reads several files as one graph, in which equal names are the same node.
///
/// Edge lists must agree on their columns. One without a header takes that of the file before it.
pub fn read_graphs(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<NamedGraph> {
    load_files(&as_paths(paths), options, usize::MAX)?.build_in_memory(options)
}

/// Reads a graph from any stream. `name` is the file name for messages and format detection.
///
/// ```
/// use propagraph::io::{ReadOptions, read_graph_from};
///
/// let text = "Von;Nach;Weight\r\nUlm;Bonn;0,5\r\n".as_bytes();
/// let named = read_graph_from(text, "roads.csv", &ReadOptions::default())?;
/// assert_eq!(named.names.position("Bonn"), Some(1));
/// assert_eq!(named.graph.weight(0, 1), Some(0.5));
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn read_graph_from(
    reader: impl Read + Send + 'static,
    name: &str,
    options: &ReadOptions,
) -> Result<NamedGraph> {
    let input = Input::new(Path::new(name), Box::new(reader), None, &options.progress);
    load_inputs(&mut [input].into_iter(), Schema::default(), options, usize::MAX)?
        .build_in_memory(options)
}

pub(super) fn as_paths(paths: &[impl AsRef<Path>]) -> Vec<&Path> {
    paths.iter().map(AsRef::as_ref).collect()
}

fn load_files(paths: &[&Path], options: &ReadOptions, capacity: usize) -> Result<LoadedInput> {
    let mut inputs = paths.iter().map(|path| Input::open(path, &options.progress));
    load_inputs(&mut inputs, Schema::default(), options, capacity)
}

pub(super) fn load_within_budget(
    paths: &[&Path],
    options: &ReadOptions,
    memory: usize,
) -> Result<LoadedInput> {
    require(memory >= MIN_MEMORY, "memory", format_args!("{memory} bytes"), "at least 1 MiB")?;
    load_files(paths, options, memory / BYTES_PER_EDGE)
}

/// Limits `memory` to a third of the process's limit on Linux (`ulimit -d` or the cgroup). No
/// result depends on the budget.
pub(super) fn clamp_memory_budget(memory: usize) -> usize {
    crate::util::memory::read_memory_limit().map_or(memory, |limit| memory.min(limit / 3))
}
