//! Format detection, and loading of files of any format into one edge log.

#[cfg(feature = "parquet")]
use super::batches::EdgeBatches;
use super::collector::{CollectedEdges, Collector, Numbering};
use super::edge_types::EdgeTypes;
use super::entries::MatrixInfo;
use super::log::EdgeLog;
use super::relations::{
    build_relations, find_unmet_option, split_id_spaces, split_rows_and_columns,
};
use super::schema::Schema;
use super::spill::UnsortedEdges;
use super::{binary, edge_list, matrix_market, metis, scipy};
use crate::graph::build::{Edges, build};
use crate::graph::{Cleaning, Graph, format_union_note};
use crate::io::input::{Input, InputOrigin};
use crate::io::names::Names;
use crate::io::options::{Format, ReadOptions};
use crate::io::table::{Layout, Table};
use crate::io::text::TextReader;
use crate::io::{npy, npz};
use crate::util::error::{Error, Result, format_count};
use crate::util::message::{Message, message};

/// A graph with the names of its nodes.
#[derive(Debug, Clone)]
pub struct NamedGraph {
    /// The graph, on nodes `0..names.len()`.
    pub graph: Graph<'static>,
    /// The name of each node.
    pub names: Names,
    /// Which columns were used and what was skipped or merged, in sentences for people.
    pub notes: Vec<String>,
}

/// The content of the input files, before the graph is built.
pub(super) struct LoadedInput {
    pub content: LoadedContent,
    /// The types of the edges of `content`, if they are to become relations.
    pub relations: Option<EdgeTypes>,
    pub report: ReadReport,
}

pub(super) enum LoadedContent {
    /// The graph of a binary file, which is already in CSR form.
    Graph(Graph<'static>, Names),
    Edges(CollectedEdges),
}

pub(super) enum BuiltGraph {
    InMemory(NamedGraph),
    OnDisk(UnsortedEdges, Names, ReadReport),
}

/// Notes on the input files, for the summary.
#[derive(Default)]
pub(super) struct ReadReport {
    pub notes: Vec<String>,
    /// The error for an id in both ends, if those are named as different id spaces.
    pub id_spaces: Option<Message>,
    /// The names of the columns that were read from Parquet.
    pub parquet_columns: Option<Vec<String>>,
    /// The file, if there is only one.
    origin: Option<InputOrigin>,
    /// Whether the file is a matrix that is expected to list each edge in both directions.
    expects_both_directions: bool,
}

/// Reads every input, keeping up to `capacity` edges in memory.
pub(super) fn load_inputs(
    inputs: &mut dyn ExactSizeIterator<Item = Result<Input>>,
    mut schema: Schema,
    options: &ReadOptions,
    capacity: usize,
) -> Result<LoadedInput> {
    options.check_relation_options()?;
    let is_single_input = inputs.len() == 1;
    let capacity = if is_single_input { capacity } else { capacity / 2 };
    let (mut collector, mut report) = (Collector::new(capacity), ReadReport::default());
    for input in inputs {
        let input = input?;
        let origin = input.origin.clone();
        report.origin = is_single_input.then(|| origin.clone());
        #[cfg(feature = "parquet")]
        if input.is_parquet() {
            let mut batches = EdgeBatches::open_parquet(input, &schema)?;
            let Some(columns) = schema.add_shard(&mut batches.layout, options)? else {
                report.notes.push(origin.format_note("there are no edges"));
                continue;
            };
            let read_columns = columns.ends.into_iter().chain(columns.weight.column());
            report.parquet_columns =
                Some(read_columns.map(|column| batches.layout.name(column).into()).collect());
            report.notes.append(&mut batches.layout.notes);
            batches.read(&columns, &mut collector, capacity)?;
            continue;
        }
        let mut log = EdgeLog::with_capacity(capacity);
        let matrix = if input.starts_with(binary::MAGIC) {
            let (graph, names) = binary::read_binary(input, &options.progress)?;
            let graph = if options.no_relations { graph.without_relations() } else { graph };
            if let Some(problem) = find_unmet_option(&graph, &names, options) {
                return Err(origin.build_error(problem));
            } else if is_single_input {
                let content = LoadedContent::Graph(graph, names);
                return Ok(LoadedInput { content, relations: None, report });
            } else if !graph.relations().is_empty() || names.side_names().is_some() {
                let problem =
                    "it has relations or sides, so it cannot be combined with other files";
                return Err(origin.build_error(problem));
            }
            log_edges(&graph, &mut log)?;
            MatrixInfo { ids: [names.clone(), names], expects_both_directions: false }
        } else if input.starts_with(npz::MAGIC) {
            scipy::read(input, options, &mut log)?
        } else if input.starts_with(npy::MAGIC) {
            return Err(input.origin.build_error(message!(
                "this is not a graph but a NumPy array: give points with --points, and save an \
                 adjacency matrix with scipy.sparse.save_npz",
            )));
        } else {
            let text = TextReader::open(input)?;
            match detect_format(&text, options) {
                Format::MatrixMarket => matrix_market::read_matrix_market(text, options, &mut log)?,
                Format::Metis => metis::read_metis(text, options, &mut log)?,
                _ => {
                    let table = Table::from_text(text, options)?;
                    let notes =
                        edge_list::read_edge_list(table, options, &mut schema, &mut collector)?;
                    report.notes.extend(notes);
                    continue;
                }
            }
        };
        if options.type_column.is_some() {
            return Err(origin.build_error(message!("it is a matrix, which has no --type-column")));
        } else if options.bipartite && !is_single_input {
            return Err(
                origin.build_error(message!("with --bipartite, a matrix must be the only file"))
            );
        }
        let collected = if options.bipartite {
            split_rows_and_columns(log, matrix.ids)?
        } else {
            let [names, _] = matrix.ids;
            CollectedEdges { log, numbering: Numbering::Identity, names }
        };
        if is_single_input {
            let relations = options.requests_relations().then(EdgeTypes::default);
            report.expects_both_directions = matrix.expects_both_directions && relations.is_none();
            return Ok(LoadedInput { content: LoadedContent::Edges(collected), relations, report });
        }
        collector.append_collected(collected)?;
    }
    finish_edge_lists(collector, schema, report, options)
}

/// Numbers the nodes, once `collector` has the edges of all shards of `schema`.
pub(super) fn finish_edge_lists(
    mut collector: Collector,
    schema: Schema,
    mut report: ReadReport,
    options: &ReadOptions,
) -> Result<LoadedInput> {
    let types = std::mem::take(&mut collector.types);
    let is_typed = !types.indices.is_empty() && !options.no_relations;
    let mut collected = collector.finish()?;
    if is_typed && types.indices.len() != collected.log.len() {
        return Err(Error::Unsupported(message!(
            "only some of the files have edge types: give all a --type-column, or pass --no-relations"
        )));
    }
    if let Some(side_names) = schema.get_side_names().filter(|_| options.bipartite) {
        collected = split_id_spaces(collected, side_names)?;
    }
    report.id_spaces = schema.check_id_spaces(&mut collected)?;
    let relations = (is_typed || options.requests_relations()).then_some(types);
    Ok(LoadedInput { content: LoadedContent::Edges(collected), relations, report })
}

/// The layout of a file, if it is an edge list.
#[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
pub(super) fn detect_layout(
    input: Input,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Option<Layout>> {
    #[cfg(feature = "parquet")]
    if input.is_parquet() {
        return Ok(Some(EdgeBatches::open_parquet(input, schema)?.layout));
    }
    if [binary::MAGIC, npz::MAGIC, npy::MAGIC].iter().any(|magic| input.starts_with(magic)) {
        return Ok(None);
    }
    let text = TextReader::open(input)?;
    let is_table = detect_format(&text, options) == Format::Table;
    is_table.then(|| Ok(Table::from_text(text, options)?.layout)).transpose()
}

fn detect_format(text: &TextReader, options: &ReadOptions) -> Format {
    let name = text.origin.get_base_name();
    let first = text.peek().find(|line| !line.trim_ascii().is_empty());
    match options.format {
        Some(format) if format != Format::Communities => format,
        _ if name.ends_with(".mtx") || first.is_some_and(matrix_market::is_banner) => {
            Format::MatrixMarket
        }
        _ if [".graph", ".mgraph", ".metis"].iter().any(|end| name.ends_with(end)) => Format::Metis,
        _ => Format::Table,
    }
}

pub(super) fn log_edges(graph: &Graph<'_>, log: &mut EdgeLog) -> Result<()> {
    let (mut edges, mut batch) = (graph.edges().peekable(), Edges::default());
    while edges.peek().is_some() {
        batch.clear();
        for (from, to, weight) in edges.by_ref().take(1 << 16) {
            batch.push([from as u32, to as u32], weight);
        }
        log.extend(&batch)?;
    }
    Ok(())
}

impl LoadedInput {
    /// Keeps only the undirected union, with a note that `operation` uses it.
    pub fn drop_relations(&mut self, operation: &str) {
        let mut has_relations = self.relations.take().is_some();
        if let LoadedContent::Graph(graph, _) = &mut self.content {
            has_relations = !graph.relations().is_empty();
            *graph = graph.without_relations();
        }
        self.report.notes.extend(has_relations.then(|| format_union_note(operation)));
    }

    /// Builds the graph of edges that were loaded with unlimited `capacity`.
    pub fn build_in_memory(self, options: &ReadOptions) -> Result<NamedGraph> {
        match self.build(options)? {
            BuiltGraph::InMemory(named) => Ok(named),
            BuiltGraph::OnDisk(..) => unreachable!("only a budget sends edges to disk"),
        }
    }

    pub fn build(self, options: &ReadOptions) -> Result<BuiltGraph> {
        let Self { content, relations, mut report } = self;
        let (graph, names) = match content {
            LoadedContent::Graph(graph, names) => (graph, names),
            LoadedContent::Edges(CollectedEdges { names, .. }) if names.is_empty() => {
                return Err(report.origin.map_or(Error::EmptyGraph, |origin| {
                    origin.build_error("the graph is empty: the file has no edges")
                }));
            }
            LoadedContent::Edges(CollectedEdges { log, numbering, names })
                if relations.is_some() =>
            {
                if matches!(log, EdgeLog::Disk { .. }) {
                    report.notes.push("relations are built in memory, beyond the budget".into());
                }
                let types = relations.unwrap_or_default();
                let graph = build_relations(log, &numbering, names.len(), types, options);
                let graph = graph.map_err(|error| add_node_names(error, &names))?;
                report.add_cleaning_notes(graph.cleaning(), None, options);
                report.notes.extend(graph.cleaning().format_pooling_note());
                (graph, names)
            }
            LoadedContent::Edges(CollectedEdges {
                log: EdgeLog::Disk { file, runs },
                numbering,
                names,
            }) => {
                let unsorted = UnsortedEdges { file, runs, numbering, node_count: names.len() };
                return Ok(BuiltGraph::OnDisk(unsorted, names, report));
            }
            LoadedContent::Edges(CollectedEdges {
                log: EdgeLog::Memory { store, .. },
                numbering,
                names,
            }) => {
                let renumber = |pairs: &mut [[u32; 2]]| numbering.apply(pairs);
                let graph = build(names.len(), store.into_chunks(), &renumber, &options.progress);
                let graph = graph.map_err(|error| add_node_names(error, &names))?;
                report.add_cleaning_notes(graph.cleaning(), Some(graph.edge_count()), options);
                (graph, names)
            }
        };
        let graph = if options.unweighted { graph.unweighted() } else { graph };
        Ok(BuiltGraph::InMemory(NamedGraph { graph, names, notes: report.notes }))
    }
}

/// Replaces node indices by names in `WeightRange`, the only build error for valid edges.
pub(super) fn add_node_names(error: Error, names: &Names) -> Error {
    let Error::WeightRange { from, to, weight } = error else { return error };
    let [from, to] = [from, to].map(|node| names.get(node).unwrap_or_default());
    Error::TooLarge(format!(
        "the repeats of the edge {}-{} add up to {weight:e}, outside the range that a graph \
         stores: rescale the weights",
        from.escape_debug(),
        to.escape_debug()
    ))
}

impl ReadReport {
    /// Adds notes on the dropped and merged edges. `edge_count` is that of the graph, if known.
    pub fn add_cleaning_notes(
        &mut self,
        cleaning: Cleaning,
        edge_count: Option<usize>,
        options: &ReadOptions,
    ) {
        let Cleaning { self_loops, zero_weights, repeats, both_directions, .. } = cleaning;
        let one_way_count = edge_count
            .filter(|_| self.expects_both_directions)
            .map_or(0, |edge_count| edge_count - both_directions);
        let merged = if options.unweighted { "merged" } else { "added up" };
        let parts = [
            (self_loops, "self-loop", "dropped"),
            (zero_weights, "zero weight", "dropped"),
            (repeats, "repeated edge", merged),
            (both_directions, "pair", "given in both directions, kept with the larger weight"),
            (
                one_way_count,
                "edge",
                "given in one direction only, so the matrix was symmetrised (--directed keeps the direction)",
            ),
        ];
        for (count, noun, action) in parts.into_iter().filter(|part| part.0 > 0) {
            let note = format!("{} {action}", format_count(count, noun));
            self.notes
                .push(self.origin.as_ref().map_or(note.clone(), |origin| origin.format_note(note)));
        }
    }
}
