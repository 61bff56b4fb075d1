//! DiSRe, on one machine and as the steps of a merge tree.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use propagraph::sparsify::{Accuracy, MergeTree, Part, Resistances, Sparsifier};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::edges::NumpyVector;
use crate::errors::OrRaise;
use crate::graph::Graph;
use crate::keywords::{Keywords, configure};
use crate::run::RunContext;

/// Parts are serialized as NumPy byte arrays, which Dask sends and spills without copying.
type PartBytes<'py> = PyReadonlyArray1<'py, u8>;

#[pyclass(frozen, module = "propagraph._native")]
pub struct Disre(pub propagraph::Disre);

#[pymethods]
impl Disre {
    #[new]
    fn new(mut options: Keywords<'_>) -> PyResult<Self> {
        let disre = configure!(
            propagraph::Disre::new(), options;
            epsilon, edges, oversampling, gamma, delta, reconnect, seed
        );
        let leaves = options.take("leaves")?.unwrap_or(1);
        let tree = match options.take::<String>("tree")?.as_deref() {
            None | Some("balanced") => MergeTree::Balanced(leaves),
            Some("sequential") => MergeTree::Sequential(leaves),
            Some(other) => {
                let message = format!("tree is {other:?}, but it must be balanced or sequential");
                return Err(PyValueError::new_err(message));
            }
        };
        let disre = disre.tree(tree).method(options.parse("method")?.unwrap_or_default());
        options.finish()?;
        disre.check().or_raise()?;
        Ok(Self(disre))
    }

    fn sparsify<'py>(&self, graph: &Graph, run: RunContext<'py>) -> PyResult<Bound<'py, PyDict>> {
        build_sparsifier_fields(
            run.py(),
            run.execute(|progress| self.0.sparsify_with(&graph.0, progress))?,
        )
    }

    fn sparsify_leaf<'py>(
        &self,
        shard: &Graph,
        run: RunContext<'py>,
    ) -> PyResult<NumpyVector<'py, u8>> {
        let part = run.execute(|progress| Ok(self.0.leaf(&shard.0, progress)?.to_bytes()))?;
        Ok(part.into_pyarray(run.py()))
    }

    fn merge<'py>(
        &self,
        left: PartBytes<'py>,
        right: PartBytes<'py>,
        run: RunContext<'py>,
    ) -> PyResult<NumpyVector<'py, u8>> {
        let (left, right) = (left.as_slice()?, right.as_slice()?);
        let part = run.execute(|progress| {
            let (left, right) = (Part::from_bytes(left)?, Part::from_bytes(right)?);
            Ok(self.0.merge(left, right, progress)?.to_bytes())
        })?;
        Ok(part.into_pyarray(run.py()))
    }

    fn finish<'py>(
        &self,
        root: PartBytes<'py>,
        run: RunContext<'py>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let root = root.as_slice()?;
        build_sparsifier_fields(run.py(), run.execute(|_| self.0.finish(Part::from_bytes(root)?))?)
    }
}

/// The fields of `propagraph.Sparsifier`.
pub fn build_sparsifier_fields<'py>(
    py: Python<'py>,
    sparsifier: Sparsifier<'static>,
) -> PyResult<Bound<'py, PyDict>> {
    let accuracy = match sparsifier.accuracy() {
        Accuracy::Exact => "exact",
        Accuracy::Measured(_) => "measured",
        Accuracy::Estimated(_) => "estimated",
        _ => "unknown",
    };
    let dict = PyDict::new(py);
    dict.set_item("summary", sparsifier.to_string())?;
    dict.set_item("input_edges", sparsifier.input_edges())?;
    dict.set_item("gamma", sparsifier.gamma())?;
    dict.set_item("oversampling", sparsifier.oversampling())?;
    dict.set_item("epsilon", sparsifier.accuracy().epsilon())?;
    dict.set_item("accuracy", accuracy)?;
    dict.set_item("graph", Graph(sparsifier.into_graph()))?;
    Ok(dict)
}

#[pyfunction]
pub fn compute_spectral_error(
    graph: &Graph,
    sparse: &Graph,
    gamma: f64,
    run: RunContext<'_>,
) -> PyResult<f64> {
    run.execute(|progress| {
        propagraph::metrics::spectral_error(&graph.0, &sparse.0, gamma, progress)
    })
}

fn build_estimator(mut options: Keywords<'_>) -> PyResult<Resistances> {
    let resistances = configure!(Resistances::new(), options; gamma, probes, seed);
    options.finish().map(|()| resistances)
}

#[pyfunction]
pub fn estimate_resistances<'py>(
    graph: &Graph,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<NumpyVector<'py, f64>> {
    let estimator = build_estimator(options)?;
    let of_edges = run.execute(|progress| estimator.progress(progress).of_edges(&graph.0))?;
    Ok(PyArray1::from_slice(run.py(), of_edges.resistances()))
}

#[pyfunction]
pub fn compute_resistances<'py>(
    graph: &Graph,
    pairs: Vec<(usize, usize)>,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<NumpyVector<'py, f64>> {
    let estimator = build_estimator(options)?;
    let between = run.execute(|progress| estimator.progress(progress).between(&graph.0, &pairs))?;
    Ok(between.into_pyarray(run.py()))
}
