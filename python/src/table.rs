//! Tables from data frames and matrices, their k-NN graph, and the model that labels new rows.

use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1};
use propagraph::io::{self, PointColumns, ReadOptions, RequiredColumns, TableReader};
use propagraph::table::{self, ClassNames, ColumnRoles, Encoder, TableOptions};
use propagraph::{Error, Progress, Result, Table};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::dataset::{AlignedMatrix, Loader, OwnedMatrix};
use crate::edges::{NumpyMatrix, NumpyVector};
use crate::errors::format_option;
use crate::graph::Graph;
use crate::keywords::Keywords;
use crate::knn::build_knn;
use crate::labelling::Propagation;
use crate::run::RunContext;

/// The capsule from `__arrow_c_stream__`, or a matrix and its column names.
#[derive(FromPyObject)]
pub enum TableArgument<'py> {
    Stream(Bound<'py, PyCapsule>),
    Matrix(AlignedMatrix<'py>, Option<Vec<String>>),
}

/// A [`TableArgument`] that can be sent to the thread pool.
enum TableSource<'a> {
    Stream(RecordBatchStreamReader),
    Matrix(Loader<'a>, Option<Vec<String>>),
}

impl TableArgument<'_> {
    fn open(&self) -> PyResult<TableSource<'_>> {
        Ok(match self {
            Self::Stream(capsule) => TableSource::Stream(import_stream(capsule)?),
            Self::Matrix(matrix, names) => TableSource::Matrix(matrix.borrow("X")?, names.clone()),
        })
    }
}

#[allow(unsafe_code)]
pub fn import_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<RecordBatchStreamReader> {
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by the Arrow PyCapsule interface, a capsule of this name points to a valid, aligned
    // `ArrowArrayStream`, and the GIL excludes other access. `from_raw` moves the stream out and
    // leaves a released one, which the capsule's destructor skips and a second import rejects.
    let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.cast().as_ptr()) };
    reader.map_err(|cause| PyValueError::new_err(format!("cannot read the data frame: {cause}")))
}

fn build_read_options(progress: &Progress) -> ReadOptions {
    // A label column is only left out, so its cells are not checked.
    ReadOptions {
        missing_labels: vec![String::new()],
        progress: progress.clone(),
        ..Default::default()
    }
}

impl<'a> TableSource<'a> {
    /// Every column is a feature, whatever its name, since the labels are given separately.
    fn read(self, progress: &Progress) -> Result<Table<'a>> {
        match self {
            Self::Matrix(load, names) => Table::from(load()?).with_column_names(names),
            Self::Stream(stream) => {
                let positions = 1..=stream.schema().fields().len();
                let only = positions.map(|position| position.to_string()).collect();
                let columns = PointColumns { only, ignore: Vec::new() };
                let named =
                    io::read_table_from_batches(stream, &build_read_options(progress), &columns);
                Ok(named.map_err(spell_classifier_options)?.table)
            }
        }
    }
}

/// `GraphClassifier` calls the option `ignore_columns` of the readers `ignore`.
fn spell_classifier_options(error: Error) -> Error {
    let spell = |name: &str, value: Option<&str>| match (name, value) {
        ("ignore-column", Some(value)) => format!("ignore=[{value:?}]"),
        ("ignore-column", None) => "ignore".into(),
        _ => format_option(name, value),
    };
    match error {
        Error::File { .. } => Error::Unsupported(error.render(&spell).into()),
        _ => error,
    }
}

/// Encodes a data frame as node features, without its id and label columns. Also returns notes.
#[pyfunction]
pub fn encode_features(
    capsule: Bound<'_, PyCapsule>,
    run: RunContext<'_>,
) -> PyResult<(OwnedMatrix, Vec<String>)> {
    let stream = import_stream(&capsule)?;
    run.execute(|progress| {
        let (schema, options) = (stream.schema(), build_read_options(progress));
        let table = io::read_table_from_batches(stream, &options, &PointColumns::default())?.table;
        let (_, features, mut notes) = Encoder::fit(&table, &ColumnRoles::default())?;
        let is_unused = |name: &&String| !table.column_names().unwrap_or_default().contains(name);
        let unused = schema.fields().iter().map(|field| field.name()).filter(is_unused);
        notes.extend(unused.map(|name| format!("left out: {name} (an id, a label or empty)")));
        Ok((OwnedMatrix(features), notes))
    })
}

#[pyclass(frozen, module = "propagraph._native")]
pub struct TableDataset(table::TableDataset);

#[pymethods]
impl TableDataset {
    #[new]
    fn new(
        table: TableArgument<'_>,
        roles: (Vec<String>, Vec<String>, Vec<String>),
        standardise: Option<bool>,
        knn_options: Keywords<'_>,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        let (knn, source) = (build_knn(knn_options)?, table.open()?);
        let roles = ColumnRoles { categorical: roles.0, numeric: roles.1, ignored: roles.2 };
        run.execute(|progress| {
            let options = TableOptions { roles, standardise, knn: knn.progress(progress) };
            table::TableDataset::new(&source.read(progress)?, &options).map(Self)
        })
    }

    #[getter]
    fn graph(&self) -> Graph {
        Graph(self.0.graph().clone())
    }

    #[getter]
    fn features(&self) -> OwnedMatrix {
        OwnedMatrix(self.0.features())
    }

    #[getter]
    fn notes(&self) -> &[String] {
        self.0.notes()
    }
}

/// The variants are tried in order, since a `bool` is also an `int`, and an `int` a `float`.
#[derive(FromPyObject)]
enum ClassNamesArgument {
    Booleans(Vec<bool>),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Text(Vec<String>),
}

#[pyclass(frozen, module = "propagraph._native")]
pub struct TableModel(table::TableModel);

#[pymethods]
impl TableModel {
    #[staticmethod]
    fn fit(
        rows: &TableDataset,
        result: &Propagation,
        class_names: Option<ClassNamesArgument>,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        let names = class_names.map(|names| match names {
            ClassNamesArgument::Booleans(labels) => ClassNames::Booleans(labels),
            ClassNamesArgument::Integers(labels) => ClassNames::Integers(labels),
            ClassNamesArgument::Floats(labels) => ClassNames::Floats(labels),
            ClassNamesArgument::Text(labels) => ClassNames::Text(labels),
        });
        run.execute(|progress| {
            let model = table::TableModel::fit_with(&rows.0, &result.0, progress)?;
            names.into_iter().try_fold(model, table::TableModel::with_class_names).map(Self)
        })
    }

    #[staticmethod]
    fn load(path: PathBuf, run: RunContext<'_>) -> PyResult<Self> {
        run.execute(|_| table::TableModel::load(path).map(Self))
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], run: RunContext<'_>) -> PyResult<Self> {
        run.execute(|_| table::TableModel::from_bytes(bytes).map(Self))
    }

    fn save(&self, path: PathBuf, run: RunContext<'_>) -> PyResult<()> {
        run.execute(|_| self.0.save(path))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    #[getter]
    fn class_names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.0.class_names() {
            ClassNames::Booleans(labels) => labels.into_bound_py_any(py),
            ClassNames::Integers(labels) => labels.into_bound_py_any(py),
            ClassNames::Floats(labels) => labels.into_bound_py_any(py),
            ClassNames::Text(labels) => labels.into_bound_py_any(py),
        }
    }

    /// The columns that `predict` reads, unless it matches them by position.
    #[getter]
    fn column_names(&self) -> Option<Vec<&str>> {
        Some(self.0.encoder().required_columns()?.into_iter().map(|column| column.0).collect())
    }

    /// The probabilities, and whether each row is far.
    fn predict<'py>(
        &self,
        table: TableArgument<'py>,
        run: RunContext<'py>,
    ) -> PyResult<(NumpyMatrix<'py, f64>, NumpyVector<'py, bool>)> {
        let (source, mut probabilities, mut far) = (table.open()?, Vec::new(), Vec::new());
        run.execute(|progress| {
            let mut append = |table: &Table<'_>| {
                let prediction = self.0.predict(table)?;
                probabilities.extend(prediction.probabilities());
                far.extend_from_slice(prediction.far());
                progress.check()
            };
            match (source, self.0.encoder().required_columns()) {
                (TableSource::Stream(stream), Some(names)) => {
                    let (options, columns) =
                        (build_read_options(progress), RequiredColumns::Named(&names));
                    let mut batches = TableReader::from_batches(stream, &options, columns)?;
                    batches.try_for_each(|batch| append(&batch?.0))
                }
                (source, _) => append(&source.read(progress)?),
            }
        })?;
        let shape = (far.len(), self.0.classes().len());
        let probabilities = Array2::from_shape_vec(shape, probabilities).expect("whole rows");
        Ok((probabilities.into_pyarray(run.py()), PyArray1::from_vec(run.py(), far)))
    }
}
