//! Node features and base predictions, borrowed from NumPy arrays.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use propagraph::graph::Element;
use propagraph::sprs::{CsMatViewI, SpIndex};
use propagraph::{Dataset, Error, NodeFeatures, Progress, Result};
use pyo3::prelude::*;

use crate::graph::Graph;
use crate::run::RunContext;

/// Validates a borrowed matrix. It is called on the thread pool, without the GIL.
pub type Loader<'a> = Box<dyn FnOnce() -> Result<NodeFeatures<'a>> + Send + 'a>;

/// The column count, offsets, indices and values of a canonical CSR matrix.
#[derive(FromPyObject)]
struct CsrArrays<'py, N: numpy::Element, I: numpy::Element>(
    usize,
    PyReadonlyArray1<'py, I>,
    PyReadonlyArray1<'py, I>,
    PyReadonlyArray1<'py, N>,
);

/// A matrix that the crate read from a file.
#[pyclass(frozen, module = "propagraph._native")]
pub struct OwnedMatrix(pub NodeFeatures<'static>);

#[pymethods]
impl OwnedMatrix {
    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.node_count(), self.0.column_count())
    }
}

/// The flag of a dense matrix is true if NaN is a missing cell.
#[derive(FromPyObject)]
enum Matrix<'py> {
    DenseF32(PyReadonlyArray2<'py, f32>, bool),
    DenseF64(PyReadonlyArray2<'py, f64>, bool),
    CsrF32I32(CsrArrays<'py, f32, i32>),
    CsrF32I64(CsrArrays<'py, f32, i64>),
    CsrF64I32(CsrArrays<'py, f64, i32>),
    CsrF64I64(CsrArrays<'py, f64, i64>),
    Owned(Bound<'py, OwnedMatrix>),
    Joined(Vec<AlignedMatrix<'py>>),
}

/// A matrix, and each node's row or −1, unless row `i` is node `i`.
#[derive(FromPyObject)]
pub struct AlignedMatrix<'py>(Matrix<'py>, Option<PyReadonlyArray1<'py, isize>>);

/// The triple `(graph, features, base_predictions)`.
#[derive(FromPyObject)]
pub struct DatasetArgument<'py>(
    Bound<'py, Graph>,
    Option<AlignedMatrix<'py>>,
    Option<AlignedMatrix<'py>>,
);

impl DatasetArgument<'_> {
    /// Validates the dataset and runs `work` on it, as [`RunContext::execute`] does.
    pub fn execute<R: Send>(
        &self,
        run: &RunContext<'_>,
        work: impl FnOnce(&Dataset<'_>, &Progress) -> Result<R> + Send,
    ) -> PyResult<R> {
        let graph = &self.0.get().0;
        let features = self.1.as_ref().map(|matrix| matrix.borrow("features")).transpose()?;
        let predictions =
            self.2.as_ref().map(|matrix| matrix.borrow("base_predictions")).transpose()?;
        run.execute(|progress| {
            let mut dataset = Dataset::new(graph);
            if let Some(load) = features {
                dataset = dataset.with_features(load()?)?;
            }
            if let Some(load) = predictions {
                dataset = dataset.with_base_predictions(load()?)?;
            }
            work(&dataset, progress)
        })
    }
}

impl AlignedMatrix<'_> {
    pub fn borrow(&self, argument_name: &'static str) -> PyResult<Loader<'_>> {
        let load = match &self.0 {
            Matrix::DenseF32(array, allows_missing) => borrow_dense(array, *allows_missing),
            Matrix::DenseF64(array, allows_missing) => borrow_dense(array, *allows_missing),
            Matrix::CsrF32I32(arrays) => borrow_csr(arrays)?,
            Matrix::CsrF32I64(arrays) => borrow_csr(arrays)?,
            Matrix::CsrF64I32(arrays) => borrow_csr(arrays)?,
            Matrix::CsrF64I64(arrays) => borrow_csr(arrays)?,
            Matrix::Owned(matrix) => {
                let features = matrix.get().0.clone();
                Box::new(move || Ok(features))
            }
            Matrix::Joined(parts) => {
                let loaders = parts.iter().map(|part| part.borrow(argument_name));
                let loaders = loaders.collect::<PyResult<Vec<_>>>()?;
                Box::new(move || {
                    let parts = loaders.into_iter().map(|load| load());
                    NodeFeatures::join_columns(parts.collect::<Result<_>>()?)
                })
            }
        };
        let node_rows = self.1.as_ref().map(|rows| rows.as_slice()).transpose()?;
        Ok(Box::new(move || {
            let features = load().map_err(|error| match error {
                Error::NonFiniteFeature { .. } => {
                    Error::Malformed { what: argument_name, problem: error.to_string() }
                }
                _ => error,
            })?;
            let Some(rows) = node_rows else { return Ok(features) };
            features.select_rows(rows.iter().map(|&row| usize::try_from(row).ok()))
        }))
    }
}

fn borrow_dense<'a, N: Element + numpy::Element>(
    array: &'a PyReadonlyArray2<'_, N>,
    allows_missing: bool,
) -> Loader<'a> {
    let view = array.as_array();
    Box::new(move || {
        if allows_missing {
            NodeFeatures::from_dense_with_missing(view)
        } else {
            NodeFeatures::from_dense(view)
        }
    })
}

fn borrow_csr<'a, N: Element + numpy::Element + Default, I: SpIndex + numpy::Element + 'a>(
    CsrArrays(column_count, offsets, indices, values): &'a CsrArrays<'_, N, I>,
) -> PyResult<Loader<'a>> {
    let (offsets, indices, values) = (offsets.as_slice()?, indices.as_slice()?, values.as_slice()?);
    let shape = (offsets.len().saturating_sub(1), *column_count);
    Ok(Box::new(move || {
        let matrix =
            CsMatViewI::try_new(shape, offsets, indices, values).map_err(|(.., cause)| {
                Error::Malformed { what: "the sparse matrix", problem: cause.to_string() }
            })?;
        NodeFeatures::from_sparse(matrix)
    }))
}
