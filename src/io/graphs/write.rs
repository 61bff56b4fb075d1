//! Graph writers. The extension of the output selects the format.

use std::io::Cursor;
use std::ops::Range;
use std::path::Path;

use super::binary::is_plain;
use super::columns::{EdgeColumns, WeightSource};
use super::matrix_market::{NODE_NAME_PREFIX, ZERO_BASED_COMMENT, escape_name};
#[cfg(feature = "parquet")]
use super::parquet_writer::write_parquet_edge_list;
use super::typed_writer::write_typed_edge_list;
use super::{binary, scipy};
use crate::graph::{CsrView, Graph};
use crate::io::input::Input;
use crate::io::names::{NameStorage, Names, format_examples};
use crate::io::options::ReadOptions;
use crate::io::output::Output;
use crate::io::table::Table;
use crate::io::writer::{write_chunks, write_number};
use crate::util::error::{Error, Result, format_count, require_size};
use crate::util::message::message;
use crate::util::progress::Progress;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum OutputFormat {
    EdgeList(u8),
    #[cfg(feature = "parquet")]
    Parquet,
    MatrixMarket,
    Scipy,
    Binary,
}

impl OutputFormat {
    pub fn check_stores_relations(self) -> Result<()> {
        if !matches!(self, Self::MatrixMarket | Self::Scipy) {
            return Ok(());
        }
        Err(Error::Unsupported(message!(
            "a .mtx or .npz file cannot store relations or sides: end the name with .pgraph, .tsv, \
             .csv or .parquet, or read the undirected union with --no-relations"
        )))
    }

    pub fn from_output(output: &Output) -> Result<Self> {
        match output.get_extension().as_str() {
            "" | "tsv" | "txt" | "tab" | "edges" | "edgelist" | "el" => Ok(Self::EdgeList(b'\t')),
            "csv" => Ok(Self::EdgeList(b',')),
            #[cfg(feature = "parquet")]
            "parquet" | "parq" | "pq" => output.check_table_format().map(|()| Self::Parquet),
            "mtx" => Ok(Self::MatrixMarket),
            "npz" => Ok(Self::Scipy),
            "pgraph" | "pg" | "pgr" | "pgb" | "bin" => Ok(Self::Binary),
            other => Err(Error::Unsupported(
                format!(
                    "a graph cannot be written as .{other}: end the name with .pgraph (binary), \
                 .tsv, .csv, .parquet, .mtx or .npz"
                )
                .into(),
            )),
        }
    }
}

impl Output {
    /// Fails unless [`write_graph`] supports this extension. Call it before any long computation.
    pub fn check_graph_format(&self) -> Result<()> {
        OutputFormat::from_output(self).map(drop)
    }
}

/// Writes a graph with its names, and returns notes on what the format could not hold.
///
/// The output's name gives the format: `.tsv` (also for standard output), `.csv`, `.parquet`,
/// `.mtx`, `.npz`, or `.pgraph` for the binary file. A graph with relations or sides cannot be
/// `.mtx` or `.npz`.
///
/// ```
/// use propagraph::io::{Names, Output, write_graph};
/// use propagraph::{Graph, Progress};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("graph.tsv");
/// let graph = Graph::from_edges(3, [(0, 1, 1.0), (2, 1, 0.5)])?;
/// let mut output = Output::file(&path)?;
/// write_graph(&mut output, &graph, &Names::new(["a", "b", "c"])?, &Progress::new())?;
/// output.finish()?;
/// assert_eq!(std::fs::read_to_string(path)?, "a\tb\t1\nb\tc\t0.5\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_graph(
    output: &mut Output,
    graph: &Graph<'_>,
    names: &Names,
    progress: &Progress,
) -> Result<Vec<String>> {
    require_size("the number of node names", graph.node_count(), names.len())?;
    let format = OutputFormat::from_output(output)?;
    if !is_plain(graph, names) {
        format.check_stores_relations()?;
    }
    match format {
        OutputFormat::EdgeList(separator) => {
            write_edge_list(output, graph, names, separator, progress)?;
            return Ok(list_edge_list_notes(graph, names));
        }
        #[cfg(feature = "parquet")]
        OutputFormat::Parquet => {
            write_parquet_edge_list(output, graph, names, progress)?;
            return Ok(list_edge_list_notes(graph, names));
        }
        OutputFormat::MatrixMarket => write_matrix_market(output, graph, names, progress)?,
        OutputFormat::Scipy => scipy::write_npz(output, graph, names)
            .map_err(|cause| output.convert_io_error(cause))?,
        OutputFormat::Binary => binary::write_binary(output, graph, names, progress)?,
    }
    Ok(Vec::new())
}

/// Formats each edge as a line of two names and, in a weighted graph, the weight.
struct EdgeFormatter<'a> {
    csr: CsrView<'a>,
    names: &'a Names,
    separator: u8,
    /// Whether to write the lower triangle, in which the larger node comes first.
    is_lower_triangle: bool,
}

impl EdgeFormatter<'_> {
    fn format_rows(&self, nodes: Range<usize>, text: &mut Vec<u8>) {
        let mut prefix = Vec::new();
        for node in nodes {
            prefix.clear();
            self.names.write_name(node, self.separator, &mut prefix);
            prefix.push(self.separator);
            let upper = self.csr.upper_entry_range(node);
            let span = if self.is_lower_triangle {
                self.csr.entry_range(node).start..upper.start
            } else {
                upper
            };
            for (target, weight) in self.csr.entries(span) {
                text.extend_from_slice(&prefix);
                self.names.write_name(target, self.separator, text);
                if self.csr.weights().is_some() {
                    text.push(self.separator);
                    write_number(weight.into(), text);
                }
                text.push(b'\n');
            }
        }
    }

    fn write(&self, output: &mut Output, progress: &Progress) -> Result<()> {
        let chunks = Vec::from_iter(self.csr.chunks().iter());
        write_chunks(output, &chunks, &|nodes, text| {
            progress.report("writing", nodes.start, Some(self.csr.node_count()))?;
            self.format_rows(nodes, text);
            Ok(())
        })
    }

    /// Whether schema inference reads the first lines correctly without a header.
    fn is_header_optional(&self) -> bool {
        let mut text = Vec::new();
        for node in 0..self.csr.node_count() {
            self.format_rows(node..node + 1, &mut text);
            if text.len() > 1 << 15 {
                break;
            }
        }
        let (length, options) = (text.len(), ReadOptions::default());
        let check_inference = || {
            let input =
                Input::new(Path::new(""), Box::new(Cursor::new(text)), None, &options.progress);
            let Table { mut layout, .. } = Table::open(input.ok()?, &options).ok()?;
            let is_headerless = layout.header.is_none()
                && layout.notes.is_empty()
                && layout.dialect.separator == self.separator;
            let columns = EdgeColumns::choose(&mut layout, &options).ok()?;
            let is_weighted = columns.weight == WeightSource::Column(2);
            Some(
                is_headerless
                    && columns.ends == [0, 1]
                    && is_weighted == self.csr.weights().is_some(),
            )
        };
        length == 0 || check_inference() == Some(true)
    }
}

fn write_edge_list(
    output: &mut Output,
    graph: &Graph<'_>,
    names: &Names,
    separator: u8,
    progress: &Progress,
) -> Result<()> {
    let formatter = EdgeFormatter { csr: graph.csr(), names, separator, is_lower_triangle: false };
    let header = ["source", "target", "weight"][..2 + usize::from(graph.is_weighted())]
        .join(&char::from(separator).to_string());
    if is_plain(graph, names) {
        if separator == b',' {
            output.write_bytes(format!("{header}\n").as_bytes())?;
        } else if !formatter.is_header_optional() {
            output.write_bytes(format!("# {header}\n").as_bytes())?;
        }
        formatter.write(output, progress)
    } else {
        write_typed_edge_list(output, graph, names, separator, progress)
    }
}

/// How to read a written edge list, and which nodes it lacks.
fn list_edge_list_notes(graph: &Graph<'_>, names: &Names) -> Vec<String> {
    let side_note = "each end has its own ids: read the file with --bipartite";
    let mut notes = Vec::from_iter(names.side_names().map(|_| side_note.to_owned()));
    let csr = graph.csr();
    let isolated = (0..graph.node_count()).filter(|&node| csr.entry_range(node).is_empty());
    let note = format!(
        "an edge list cannot store the {} without edges ({}); .pgraph, .mtx and .npz files can",
        format_count(isolated.clone().count(), "node"),
        format_examples(isolated.clone().filter_map(|node| names.get_qualified(node)))
    );
    notes.extend(isolated.clone().next().map(|_| note));
    notes
}

fn write_matrix_market(
    output: &mut Output,
    graph: &Graph<'_>,
    names: &Names,
    progress: &Progress,
) -> Result<()> {
    let (node_count, edge_count) = (graph.node_count(), graph.edge_count());
    let field = if graph.is_weighted() { "real" } else { "pattern" };
    output
        .write_bytes(format!("%%MatrixMarket matrix coordinate {field} symmetric\n").as_bytes())?;
    if names.is_range_from(0) {
        output.write_bytes(format!("{ZERO_BASED_COMMENT}\n").as_bytes())?;
    } else if !names.is_range_from(1) {
        names.iter().try_for_each(|name| {
            output.write_bytes(format!("{NODE_NAME_PREFIX}{}\n", escape_name(&name)).as_bytes())
        })?;
    }
    output.write_bytes(format!("{node_count} {node_count} {edge_count}\n").as_bytes())?;
    let names = &NameStorage::Numbered { first: 1, count: node_count }.into();
    EdgeFormatter { csr: graph.csr(), names, separator: b' ', is_lower_triangle: true }
        .write(output, progress)
}
