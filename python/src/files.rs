//! Reading and writing files.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use propagraph::Progress;
use propagraph::io::{self, Labels, NamedGraph, Names, Output, PointColumns, ReadOptions};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyString};

use crate::dataset::OwnedMatrix;
use crate::edges::{NumpyMatrix, NumpyVector, from_pairs, to_string_array};
use crate::errors::{OrRaise, format_option};
use crate::graph::Graph;
use crate::keywords::Keywords;
use crate::run::RunContext;
use crate::sparsify::{Disre, build_sparsifier_fields};
use crate::table::import_stream;

type Notes = Vec<String>;

/// A column of a table, by its name or its position.
#[derive(FromPyObject)]
enum ColumnName {
    Name(String),
    Position(i64),
}

impl From<ColumnName> for String {
    fn from(column: ColumnName) -> Self {
        match column {
            ColumnName::Name(name) => name,
            ColumnName::Position(position) => position.to_string(),
        }
    }
}

struct ParsedReadOptions(ReadOptions);

impl ParsedReadOptions {
    fn new(mut keywords: Keywords<'_>) -> PyResult<Self> {
        let mut take_column =
            |name| PyResult::Ok(keywords.take::<ColumnName>(name)?.map(String::from));
        let options = ReadOptions {
            source_column: take_column("source_column")?,
            target_column: take_column("target_column")?,
            weight_column: take_column("weight_column")?,
            type_column: take_column("type_column")?,
            node_column: take_column("node_column")?,
            label_column: take_column("label_column")?,
            value_column: take_column("value_column")?,
            format: keywords.parse("format")?,
            header: keywords.take("header")?,
            separator: keywords.take("separator")?,
            decimal: keywords.take("decimal")?,
            unweighted: keywords.take("unweighted")?.unwrap_or_default(),
            directed: keywords.take("directed")?.unwrap_or_default(),
            bipartite: keywords.take("bipartite")?.unwrap_or_default(),
            no_relations: keywords.take("no_relations")?.unwrap_or_default(),
            side: keywords.take("side")?,
            missing_labels: keywords.take("missing_label")?.unwrap_or_default(),
            multi_label: keywords.take("multi_label")?.unwrap_or_default(),
            ..ReadOptions::default()
        };
        keywords.finish().map(|()| Self(options))
    }

    fn with_progress(self, progress: &Progress) -> ReadOptions {
        ReadOptions { progress: progress.clone(), ..self.0 }
    }
}

/// Node names as Python passes them.
#[derive(FromPyObject)]
pub enum NamesArgument<'py> {
    Integers(PyReadonlyArray1<'py, i64>),
    Count(usize),
    /// The flag is true if the user chose the order.
    Texts(Vec<String>, bool),
    /// The names of two sides, the ids of each, and whether each node is on the second.
    Sides([String; 2], Vec<NamesArgument<'py>>, PyReadonlyArray1<'py, bool>),
}

impl NamesArgument<'_> {
    fn into_names(self, run: &RunContext<'_>) -> PyResult<Names> {
        match self {
            Self::Count(count) => Ok(Names::numbered(count)),
            Self::Integers(ids) => {
                let ids = ids.as_array().to_vec();
                run.execute(|_| Names::from_integers(ids))
            }
            Self::Texts(texts, true) => run.execute(|_| Names::new(texts)),
            Self::Texts(texts, false) => run.execute(|_| Ok(Names::new(texts)?.into_unordered())),
            Self::Sides(side_names, ids, is_second_side) => {
                let ids = ids.into_iter().map(|ids| ids.into_names(run));
                let ids =
                    ids.collect::<PyResult<Vec<_>>>()?.try_into().expect("there are two sides");
                Names::from_node_sides(side_names, ids, is_second_side.as_array().iter().copied())
                    .or_raise()
            }
        }
    }
}

/// An array of `int64` if all the names are integers, and otherwise of strings.
fn to_name_array<'py>(py: Python<'py>, names: &Names) -> Bound<'py, PyAny> {
    names
        .to_integers()
        .map_or_else(|| to_string_array(py, names), |values| values.into_pyarray(py).into_any())
}

/// [`to_name_array`] for the nodes from `first` on, or `(side, id)` pairs if they have sides.
fn to_node_array<'py>(py: Python<'py>, names: &Names, first: usize) -> PyResult<Bound<'py, PyAny>> {
    let (Some(side_names), Some(ids)) = (names.side_names(), names.side_ids()) else {
        let added = (first > 0)
            .then(|| Names::new((first..names.len()).filter_map(|node| names.get(node))));
        return Ok(to_name_array(py, added.transpose().or_raise()?.as_ref().unwrap_or(names)));
    };
    let side_names = side_names.map(|name| PyString::new(py, name));
    let [first_ids, second_ids] =
        ids.each_ref().map(|ids| to_name_array(py, ids).call_method0("tolist")?.try_iter());
    let (mut ids, mut pairs) = ([first_ids?, second_ids?], Vec::new());
    for (node, side) in (0..names.len()).filter_map(|node| names.side_index(node)).enumerate() {
        let id = ids[side].next().transpose()?;
        if node >= first {
            pairs.push((&side_names[side], id).into_pyobject(py)?.into_any().unbind());
        }
    }
    Ok(PyArray1::from_vec(py, pairs).into_any())
}

#[pyfunction]
pub fn read_graph<'py>(
    paths: Vec<PathBuf>,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<(Graph, Bound<'py, PyAny>, Notes)> {
    let read_options = ParsedReadOptions::new(options)?;
    let named =
        run.execute(|progress| io::read_graphs(&paths, &read_options.with_progress(progress)))?;
    Ok((Graph(named.graph), to_node_array(run.py(), &named.names, 0)?, named.notes))
}

/// Reads files within `memory` bytes, mapping a larger graph from disk.
#[pyfunction]
pub fn map_graph<'py>(
    paths: Vec<PathBuf>,
    memory: usize,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<(Graph, Bound<'py, PyAny>, Notes)> {
    let options = ParsedReadOptions::new(options)?;
    let named =
        run.execute(|progress| io::map_graphs(&paths, &options.with_progress(progress), memory))?;
    Ok((Graph(named.graph), to_name_array(run.py(), &named.names), named.notes))
}

type EdgeList<'py> = (
    Bound<'py, PyAny>,
    NumpyMatrix<'py, u32>,
    Option<NumpyVector<'py, f32>>,
    Notes,
    Option<String>,
    Option<String>,
);

#[pyfunction]
pub fn find_shard_contexts(
    paths: Vec<PathBuf>,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<Vec<Vec<PathBuf>>> {
    let read_options = ParsedReadOptions::new(options)?;
    run.execute(|progress| io::find_shard_contexts(&paths, &read_options.with_progress(progress)))
}

#[pyfunction]
pub fn read_edges<'py>(
    path: PathBuf,
    context: Vec<PathBuf>,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<EdgeList<'py>> {
    let (py, read_options) = (run.py(), ParsedReadOptions::new(options)?);
    let list = run.execute(|progress| {
        io::read_shard(&path, &context, &read_options.with_progress(progress))
    })?;
    let weights = list.weights.map(|weights| weights.into_pyarray(py));
    let schema = list.parquet_columns.map(|names| format!("the columns {names:?}"));
    let id_spaces = list.id_spaces.map(|message| message.render(&format_option));
    Ok((
        to_name_array(py, &list.names),
        from_pairs(py, list.ends),
        weights,
        list.notes,
        id_spaces,
        schema,
    ))
}

#[pyclass(frozen, module = "propagraph._native")]
pub struct TableSample(io::TableSample);

/// The fields of [`io::TableColumns`].
type TableColumns =
    ([usize; 2], Vec<usize>, [Option<usize>; 3], [bool; 2], Option<[String; 2]>, Option<String>);

#[pymethods]
impl TableSample {
    #[new]
    fn new(header: Vec<String>, rows: Vec<Vec<String>>) -> Self {
        Self(io::TableSample::new(&header, rows))
    }

    fn choose_columns(&self, options: Keywords<'_>) -> PyResult<TableColumns> {
        let columns = self.0.choose_columns(&ParsedReadOptions::new(options)?.0).or_raise()?;
        let id_spaces = columns.id_spaces.map(|message| message.render(&format_option));
        let optional = [columns.weight, columns.edge_type, columns.direction];
        Ok((
            columns.ends,
            columns.used,
            optional,
            [columns.is_undirected, columns.is_directed],
            columns.side_names,
            id_spaces,
        ))
    }

    /// `stream` is an Arrow stream of the used columns.
    fn read_graph<'py>(
        &self,
        stream: Bound<'py, PyCapsule>,
        options: Keywords<'py>,
        run: RunContext<'py>,
    ) -> PyResult<(Graph, Bound<'py, PyAny>, Notes)> {
        let (stream, read_options) = (import_stream(&stream)?, ParsedReadOptions::new(options)?);
        let named = run
            .execute(|progress| self.0.read_graph(stream, &read_options.with_progress(progress)))?;
        Ok((Graph(named.graph), to_node_array(run.py(), &named.names, 0)?, named.notes))
    }

    fn find_id_column(&self) -> Option<usize> {
        self.0.find_id_column()
    }

    fn has_two_id_spaces(&self) -> bool {
        self.0.has_two_id_spaces([0, 1])
    }

    fn find_missing_ids(&self, ids: Vec<String>) -> Vec<[bool; 2]> {
        self.0.find_missing_ids([0, 1], &ids)
    }
}

#[pyfunction]
pub fn find_missing_labels(labels: Vec<String>, markers: Vec<String>) -> PyResult<Vec<bool>> {
    io::find_missing_labels(&labels, &markers).or_raise()
}

#[pyfunction]
pub fn check_no_placeholder_value(
    values: PyReadonlyArray1<'_, f64>,
    markers: Vec<String>,
) -> PyResult<()> {
    io::check_no_placeholder_value(values.as_slice()?, &markers).or_raise()
}

/// The index of each query in `names`, or −1.
#[pyfunction]
pub fn find_names(
    names: NamesArgument<'_>,
    queries: Vec<String>,
    run: RunContext<'_>,
) -> PyResult<Vec<isize>> {
    let names = names.into_names(&run)?;
    let found = run.execute(|_| Ok(names.positions(&queries)))?;
    Ok(found.into_iter().map(|position| position.map_or(-1, |index| index as isize)).collect())
}

#[pyfunction]
pub fn read_labels<'py>(
    path: PathBuf,
    graph: &Graph,
    names: NamesArgument<'py>,
    is_regression: bool,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (names, read_options) = (names.into_names(&run)?, ParsedReadOptions::new(options)?);
    let labels = run.execute(|progress| {
        let read = if is_regression { io::read_values } else { io::read_labels };
        read(&path, &read_options.with_progress(progress).with_sides_of(&names))
    })?;
    match_labels(&labels, NamedGraph { graph: graph.0.clone(), names, notes: Vec::new() }, &run)
}

/// The seeds' node indices and labels or values, and the labelled nodes that the graph lacks.
fn match_labels<'py>(
    labels: &Labels,
    mut named: NamedGraph,
    run: &RunContext<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, original_count) = (run.py(), named.names.len());
    let seeds = run.execute(|_| labels.match_to(&mut named))?;
    let (mut positions, codes): (Vec<_>, Vec<_>) = seeds.labels().unzip();
    if codes.is_empty() {
        positions = seeds.nodes().to_vec();
    }
    let fields = PyDict::new(py);
    fields.set_item("positions", positions.into_pyarray(py))?;
    fields.set_item("added", to_node_array(py, &named.names, original_count)?)?;
    fields.set_item("values", PyArray1::from_slice(py, seeds.values()))?;
    fields.set_item("classes", to_name_array(py, labels.classes()))?;
    fields.set_item("codes", codes.into_pyarray(py))?;
    fields.set_item("notes", named.notes)?;
    Ok(fields)
}

fn take_point_columns(options: &mut Keywords<'_>) -> PyResult<PointColumns> {
    let mut take_columns = |name| {
        let columns: Vec<ColumnName> = options.take(name)?.unwrap_or_default();
        PyResult::Ok(columns.into_iter().map(String::from).collect())
    };
    Ok(PointColumns { only: take_columns("use_columns")?, ignore: take_columns("ignore_columns")? })
}

/// A file's matrix with one row a node, the nodes that it adds to the graph, and notes.
/// Given `classes`, the file holds base predictions.
#[pyfunction]
pub fn read_features<'py>(
    path: PathBuf,
    graph: &Graph,
    names: NamesArgument<'py>,
    classes: Option<Vec<String>>,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<(OwnedMatrix, Bound<'py, PyAny>, Notes)> {
    let (names, columns) = (names.into_names(&run)?, take_point_columns(&mut options)?);
    let read_options = ParsedReadOptions::new(options)?;
    let mut named = NamedGraph { graph: graph.0.clone(), names, notes: Vec::new() };
    let matrix = run.execute(|progress| {
        let options = read_options.with_progress(progress).with_sides_of(&named.names);
        let file = match classes {
            Some(classes) => io::read_predictions(&path, &options, &columns, &Names::new(classes)?),
            None => io::read_features(&path, &options, &columns),
        }?;
        file.match_to(&mut named)
    })?;
    Ok((
        OwnedMatrix(matrix),
        to_node_array(run.py(), &named.names, graph.0.node_count())?,
        named.notes,
    ))
}

#[pyfunction]
pub fn read_points<'py>(
    path: PathBuf,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let columns = take_point_columns(&mut options)?;
    let (py, read_options) = (run.py(), ParsedReadOptions::new(options)?);
    let (points, table, rows) = run.execute(|progress| {
        let table = io::read_points(&path, &read_options.with_progress(progress), &columns)?;
        let rows = propagraph::Graph::from_edges(table.points.rows(), [])?;
        Ok((table.points.to_array(), table, rows))
    })?;
    let fields = PyDict::new(py);
    fields.set_item("points", points.into_pyarray(py))?;
    fields.set_item("names", to_name_array(py, &table.names))?;
    fields.set_item("notes", table.notes)?;
    let rows = NamedGraph { graph: rows, names: table.names, notes: Vec::new() };
    fields.set_item(
        "labels",
        table.labels.map(|labels| match_labels(&labels, rows, &run)).transpose()?,
    )?;
    Ok(fields)
}

#[pyfunction]
pub fn write_graph(
    graph: &Graph,
    names: NamesArgument<'_>,
    path: PathBuf,
    run: RunContext<'_>,
) -> PyResult<Notes> {
    let names = names.into_names(&run)?;
    run.execute(|progress| {
        let mut output = Output::file(&path)?;
        let notes = io::write_graph(&mut output, &graph.0, &names, progress)?;
        output.finish().map(|()| notes)
    })
}

#[pyfunction]
pub fn convert(
    paths: Vec<PathBuf>,
    output: PathBuf,
    memory: Option<usize>,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<Notes> {
    let (read_options, memory) =
        (ParsedReadOptions::new(options)?, memory.unwrap_or(io::DEFAULT_MEMORY));
    run.execute(|progress| {
        let mut output = Output::create(Some(&output), &paths)?;
        let converted =
            io::convert(&paths, &mut output, &read_options.with_progress(progress), memory)?;
        output.finish().map(|()| converted.notes)
    })
}

#[pyfunction]
pub fn sparsify_files<'py>(
    disre: &Disre,
    paths: Vec<PathBuf>,
    memory: usize,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyAny>, Notes)> {
    let read_options = ParsedReadOptions::new(options)?;
    let (sparsifier, names, notes) = run.execute(|progress| {
        let reader_memory = propagraph::Disre::memory_for_source(memory);
        let named = io::stream_edges(&paths, &read_options.with_progress(progress), reader_memory)?;
        let disre = disre.0.clone().memory(memory);
        Ok((disre.sparsify_stream_with(named.edges, progress)?, named.names, named.notes))
    })?;
    Ok((build_sparsifier_fields(run.py(), sparsifier)?, to_node_array(run.py(), &names, 0)?, notes))
}
