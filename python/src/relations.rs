//! Relations from arrays, and arrays from relations.

use numpy::PyReadonlyArray1;
use propagraph::graph::Direction;
use pyo3::prelude::*;

use crate::csr::{CsrArrays, Indices, Values, copy_csr_arrays, with_csr_slices};
use crate::run::RunContext;

#[pyclass(frozen, module = "propagraph._native")]
pub struct Relation(pub propagraph::graph::Relation);

#[pymethods]
impl Relation {
    #[staticmethod]
    fn from_csr(
        name: &str,
        offsets: PyReadonlyArray1<'_, i64>,
        indices: Indices<'_>,
        values: Values<'_>,
        is_directed: bool,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        use propagraph::graph::Relation;
        let offsets = offsets.as_slice()?;
        let direction = if is_directed { Direction::Directed } else { Direction::Undirected };
        with_csr_slices!(indices, values, {
            run.execute(|_| Relation::from_csr_arrays(name, offsets, indices, values, direction))
        })
        .map(Self)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn is_directed(&self) -> bool {
        self.0.is_directed()
    }

    #[getter]
    fn edge_count(&self) -> usize {
        self.0.edge_count()
    }

    fn to_csr<'py>(&self, py: Python<'py>) -> CsrArrays<'py> {
        copy_csr_arrays(py, self.0.as_csr_arrays())
    }
}
