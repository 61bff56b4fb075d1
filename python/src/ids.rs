//! The crate's rules for node ids, on NumPy arrays.

use numpy::{IntoPyArray, PyReadonlyArray1};
use propagraph::io;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::edges::NumpyVector;
use crate::errors::OrRaise;

#[pyfunction]
pub fn are_integer_ids(ids: PyReadonlyArray1<'_, f64>, mantissa_digits: u32) -> PyResult<bool> {
    io::are_integer_ids(ids.as_slice()?, mantissa_digits).or_raise()
}

#[pyfunction]
pub fn argsort_integer_ids(py: Python<'_>, ids: Vec<PyBackedStr>) -> Option<NumpyVector<'_, u32>> {
    let ids: Vec<&str> = ids.iter().map(|id| &**id).collect();
    py.detach(|| io::argsort_integer_ids(&ids)).map(|order| order.into_pyarray(py))
}

/// The index of each query in `sorted_ids`, or −1.
#[pyfunction]
pub fn find_integer_ids<'py>(
    sorted_ids: PyReadonlyArray1<'py, i64>,
    queries: PyReadonlyArray1<'py, i64>,
) -> PyResult<NumpyVector<'py, isize>> {
    let (py, sorted_ids, queries) = (queries.py(), sorted_ids.as_slice()?, queries.as_slice()?);
    let find_index = |&id| io::find_integer_id(sorted_ids, id).map_or(-1, |index| index as isize);
    Ok(py.detach(|| queries.iter().map(find_index).collect::<Vec<_>>()).into_pyarray(py))
}
