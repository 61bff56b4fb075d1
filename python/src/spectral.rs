//! Spectral clustering and Laplacian eigenpairs.

use numpy::{IntoPyArray, PyArray1};
use propagraph::cluster::Spectral;
use propagraph::solvers::Eigen;
use pyo3::prelude::*;

use crate::edges::{NumpyMatrix, NumpyVector};
use crate::graph::Graph;
use crate::keywords::{Keywords, configure};
use crate::run::RunContext;

#[pyfunction]
pub fn cluster<'py>(
    graph: &Graph,
    cluster_count: usize,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<NumpyVector<'py, usize>> {
    let spectral = configure!(Spectral::new(cluster_count), options; normalised, seed);
    options.finish()?;
    let clustering = run.execute(|progress| spectral.cluster_with(&graph.0, progress))?;
    Ok(PyArray1::from_slice(run.py(), clustering.labels()))
}

#[pyfunction]
pub fn compute_eigenpairs<'py>(
    graph: &Graph,
    count: usize,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<(NumpyVector<'py, f64>, NumpyMatrix<'py, f64>)> {
    let eigen = configure!(Eigen::new(count), options; normalised, tolerance, max_iterations, seed);
    options.finish()?;
    let pairs = run.execute(|progress| eigen.compute_with(&graph.0, progress))?;
    Ok((
        PyArray1::from_slice(run.py(), pairs.values()),
        pairs.into_vectors().into_pyarray(run.py()),
    ))
}
