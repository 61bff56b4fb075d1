//! A graph in row shards: the workers' tasks, and labelling through a Python callback.

use std::sync::OnceLock;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use propagraph::method::{Method, Options};
use propagraph::sparsify::{Refined, RowShard, ShardedGraph};
use propagraph::{Error, Propagator};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::edges::{NumpyVector, as_pairs};
use crate::errors::OrRaise;
use crate::keywords::Keywords;
use crate::labelling::{Propagation, Seeds, parse_method_options};
use crate::run::RunContext;

/// One piece for each row shard. `node_indices` maps the numbers in `ends` to nodes.
#[pyfunction]
pub fn partition_rows<'py>(
    ends: PyReadonlyArray2<'py, u32>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    is_undirected: bool,
    node_indices: PyReadonlyArray1<'py, u32>,
    node_count: usize,
    shard_count: usize,
    run: RunContext<'py>,
) -> PyResult<Vec<NumpyVector<'py, u8>>> {
    let (ends, node_indices) = (as_pairs(&ends)?, node_indices.as_slice()?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let edges = || {
        ends.iter().enumerate().map(|(row, pair)| {
            let [from, to] = pair.map(|end| node_indices[end as usize] as usize);
            let (from, to) = if is_undirected && from > to { (to, from) } else { (from, to) };
            (from, to, weights.map_or(1.0, |weights| weights[row]))
        })
    };
    let pieces = run.execute(|_| RowShard::partition(node_count, edges, shard_count))?;
    Ok(pieces.into_iter().map(|piece| piece.into_pyarray(run.py())).collect())
}

#[pyfunction]
pub fn build_row_shard<'py>(
    pieces: Vec<PyReadonlyArray1<'py, u8>>,
    node_count: usize,
    index: usize,
    shard_count: usize,
    unweighted: bool,
    run: RunContext<'py>,
) -> PyResult<NumpyVector<'py, u8>> {
    let pieces: Vec<_> = pieces.iter().map(|piece| piece.as_slice()).collect::<Result<_, _>>()?;
    let shard =
        run.execute(|_| RowShard::merge(node_count, &pieces, index, shard_count, unweighted));
    Ok(shard?.into_pyarray(run.py()))
}

#[pyfunction]
pub fn respond_from_shard<'py>(
    shard: PyReadonlyArray1<'py, u8>,
    request: PyReadonlyArray1<'py, u8>,
    run: RunContext<'py>,
) -> PyResult<NumpyVector<'py, u8>> {
    let (shard, request) = (shard.as_slice()?, request.as_slice()?);
    Ok(run.execute(|_| RowShard::respond(shard, request))?.into_pyarray(run.py()))
}

/// A method with its sparsifier's settings, which are checked before any shard is read.
#[pyclass(frozen, module = "propagraph._native")]
pub struct ShardedMethod {
    learner: Box<dyn Propagator>,
    disre: propagraph::Disre,
    passes: Option<usize>,
}

#[pymethods]
impl ShardedMethod {
    #[new]
    fn new(method: Option<&str>, options: Keywords<'_>) -> PyResult<Self> {
        let options = parse_method_options(options)?;
        if options.memory.is_some() {
            return Err(PyValueError::new_err("memory is for one machine: leave it out"));
        }
        let method = method.map_or(Ok(Method::default()), str::parse).or_raise()?;
        let (disre, passes) = (options.build_disre().or_raise()?, options.passes);
        let learner = method.build(&Options { sparsify: None, passes: None, ..options });
        Ok(Self { learner: learner.or_raise()?, disre, passes })
    }

    /// `broadcast(request)` returns the response of every shard. It is called on another thread.
    fn propagate(
        &self,
        node_count: usize,
        broadcast: Py<PyAny>,
        seeds: &Seeds,
        run: RunContext<'_>,
    ) -> PyResult<Propagation> {
        let call_broadcast = |py: Python<'_>, request: Vec<u8>| -> PyResult<Vec<Vec<u8>>> {
            let responses = broadcast.bind(py).call1((request.into_pyarray(py),))?;
            let responses: Vec<PyReadonlyArray1<'_, u8>> = responses.extract()?;
            responses.iter().map(|response| Ok(response.as_slice()?.to_vec())).collect()
        };
        let callback_error = OnceLock::new();
        let result = run.execute(|progress| {
            let graph = ShardedGraph::new(node_count, |request| {
                progress.check()?;
                Python::attach(|py| call_broadcast(py, request)).map_err(|error| {
                    _ = callback_error.set(error);
                    Error::Cancelled
                })
            })?;
            let sparsifier = self.disre.sparsify_shards(&graph, progress)?;
            let method = Refined::new(&self.learner, &sparsifier, &graph);
            let method = self.passes.into_iter().fold(method, Refined::passes);
            method.propagate_with(sparsifier.graph(), &seeds.0, progress).map(Propagation)
        });
        callback_error.into_inner().map_or(result, Err)
    }
}
