//! Nearest-neighbour search and kNN graphs.

use std::sync::{Mutex, PoisonError};

use numpy::ndarray::ArrayView2;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use propagraph::Progress;
use propagraph::knn::{self, Knn, KnnGraph, Neighbours, Points, Search, Weights};
use pyo3::prelude::*;

use crate::edges::{NumpyMatrix, NumpyVector};
use crate::errors::OrRaise;
use crate::graph::Graph;
use crate::keywords::{Keywords, configure};
use crate::run::RunContext;

#[derive(FromPyObject)]
pub enum PointArray<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
}

/// A view of the points that can be sent to other threads.
enum PointView<'a> {
    F64(ArrayView2<'a, f64>),
    F32(ArrayView2<'a, f32>),
}

impl PointArray<'_> {
    fn view(&self) -> PointView<'_> {
        match self {
            Self::F64(rows) => PointView::F64(rows.as_array()),
            Self::F32(rows) => PointView::F32(rows.as_array()),
        }
    }
}

impl<'a> PointView<'a> {
    fn points(self) -> propagraph::Result<Points<'a>> {
        match self {
            Self::F64(rows) => Points::new(rows),
            Self::F32(rows) => Points::new(rows),
        }
    }
}

pub fn build_knn(mut options: Keywords<'_>) -> PyResult<Knn> {
    let knn = configure!(Knn::new(), options; k, recall, standardise, join_components, seed);
    let search = match options.take("exact")? {
        None => Search::Automatic,
        Some(true) => Search::Exact,
        Some(false) => Search::Approximate,
    };
    let weights: Option<String> = options.take("weights")?;
    let weights = Weights::named(weights.as_deref(), options.take("sigma")?).or_raise()?;
    let metric = options.parse("metric")?.unwrap_or_default();
    options.finish().map(|()| knn.search(search).weights(weights).metric(metric))
}

type GraphWithNotes = (Graph, Vec<String>);

fn unpack_graph(knn_graph: KnnGraph) -> GraphWithNotes {
    (Graph(knn_graph.graph), knn_graph.notes)
}

type NeighbourArrays<'py> = (NumpyMatrix<'py, u32>, NumpyMatrix<'py, f64>, Vec<String>);

fn unpack_neighbours(py: Python<'_>, neighbours: Neighbours) -> NeighbourArrays<'_> {
    let notes = neighbours.notes().to_vec();
    let (indices, distances) = neighbours.into_arrays();
    (indices.into_pyarray(py), distances.into_pyarray(py), notes)
}

#[pyfunction]
pub fn find_nearest<'py>(
    rows: PointArray<'py>,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<NeighbourArrays<'py>> {
    let (knn, rows) = (build_knn(options)?, rows.view());
    Ok(unpack_neighbours(
        run.py(),
        run.execute(|progress| knn.progress(progress).nearest(&rows.points()?))?,
    ))
}

#[pyfunction]
pub fn build_knn_graph(
    rows: PointArray<'_>,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<GraphWithNotes> {
    let (knn, rows) = (build_knn(options)?, rows.view());
    run.execute(|progress| knn.progress(progress).graph(&rows.points()?).map(unpack_graph))
}

#[pyfunction]
pub fn build_graph_from_neighbours(
    indices: PyReadonlyArray2<'_, i64>,
    distances: PyReadonlyArray2<'_, f64>,
    squared: bool,
    rows: Option<PointArray<'_>>,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<GraphWithNotes> {
    let (knn, rows) = (build_knn(options)?, rows.as_ref().map(PointArray::view));
    let (indices, distances) = (indices.as_array(), distances.as_array());
    run.execute(|progress| {
        let build_neighbours = if squared { Neighbours::from_squared } else { Neighbours::new };
        let points = rows.map(PointView::points).transpose()?;
        knn.progress(progress)
            .graph_from(build_neighbours(indices, distances)?, points.as_ref())
            .map(unpack_graph)
    })
}

/// The mutex serializes calls, because each sets its own progress handle on the index.
#[pyclass(frozen, module = "propagraph._native")]
pub struct Index(Mutex<knn::Index<'static>>);

impl Index {
    fn with_locked<R>(&self, progress: &Progress, work: impl FnOnce(&knn::Index<'_>) -> R) -> R {
        let mut index = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        index.set_progress(progress);
        work(&index)
    }
}

#[pymethods]
impl Index {
    #[new]
    fn new(rows: PointArray<'_>, options: Keywords<'_>, run: RunContext<'_>) -> PyResult<Self> {
        let (knn, rows) = (build_knn(options)?, rows.view());
        let index =
            run.execute(|progress| knn.progress(progress).index(&rows.points()?.into_owned()))?;
        Ok(Self(Mutex::new(index)))
    }

    fn build_graph(&self, run: RunContext<'_>) -> PyResult<GraphWithNotes> {
        run.execute(|progress| self.with_locked(progress, |index| index.graph()).map(unpack_graph))
    }

    fn find_nearest<'py>(
        &self,
        queries: PointArray<'py>,
        run: RunContext<'py>,
    ) -> PyResult<NeighbourArrays<'py>> {
        let queries = queries.view();
        let search = |index: &knn::Index<'_>| index.nearest_to(&queries.points()?);
        Ok(unpack_neighbours(run.py(), run.execute(|progress| self.with_locked(progress, search))?))
    }

    /// The neighbours' mean probabilities, and whether each point is far from all of them.
    fn predict<'py>(
        &self,
        rows: PointArray<'py>,
        probabilities: PyReadonlyArray2<'py, f64>,
        run: RunContext<'py>,
    ) -> PyResult<(NumpyMatrix<'py, f64>, NumpyVector<'py, bool>)> {
        let (rows, probabilities) = (rows.view(), probabilities.as_array());
        let predict = |index: &knn::Index<'_>| index.predict_from(&rows.points()?, probabilities);
        let prediction = run.execute(|progress| self.with_locked(progress, predict))?;
        let py = run.py();
        Ok((prediction.probabilities().to_pyarray(py), PyArray1::from_slice(py, prediction.far())))
    }

    /// Like `predict`, for real values. NaN is an unreached row or point.
    fn predict_values<'py>(
        &self,
        rows: PointArray<'py>,
        values: PyReadonlyArray1<'py, f64>,
        run: RunContext<'py>,
    ) -> PyResult<(NumpyVector<'py, f64>, NumpyVector<'py, bool>)> {
        let (rows, values) = (rows.view(), values.as_slice()?);
        let predict = |index: &knn::Index<'_>| index.predict_from_values(&rows.points()?, values);
        let prediction = run.execute(|progress| self.with_locked(progress, predict))?;
        let (py, far) = (run.py(), prediction.far());
        let values = (0..far.len()).map(|point| prediction.value_of(point).unwrap_or(f64::NAN));
        Ok((PyArray1::from_iter(py, values), PyArray1::from_slice(py, far)))
    }
}

/// The most probable column of each row, and −1 for a row of zeros.
#[pyfunction]
pub fn argmax_rows<'py>(probabilities: PyReadonlyArray2<'py, f64>) -> NumpyVector<'py, isize> {
    let table = probabilities.as_array();
    let columns = table.outer_iter().map(|row| knn::argmax(row).map_or(-1, |index| index as isize));
    PyArray1::from_iter(probabilities.py(), columns)
}
