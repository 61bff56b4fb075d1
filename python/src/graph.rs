//! Graphs from arrays, and arrays from graphs.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use propagraph::graph::generate::Planted;
use propagraph::graph::{EdgeType, GraphBuilder, Symmetry};
use propagraph::laplacian::Laplacian;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::csr::{CsrArrays, Indices, Values, copy_csr_arrays, with_csr_slices};
use crate::edges::{NumpyVector, as_pairs};
use crate::keywords::{Keywords, configure};
use crate::relations::Relation;
use crate::run::RunContext;

/// The number of edges in each parallel task, which fills its own `GraphBuilder`.
const BATCH_SIZE: usize = 1 << 20;

/// Edges and their weights. `None` means that every weight is one.
type EdgeChunk<'py> = (PyReadonlyArray2<'py, u32>, Option<PyReadonlyArray1<'py, f64>>);

#[pyclass(frozen, eq, module = "propagraph._native")]
#[derive(PartialEq)]
pub struct Graph(pub propagraph::Graph<'static>);

#[pymethods]
impl Graph {
    #[staticmethod]
    fn from_csr(
        offsets: PyReadonlyArray1<'_, i64>,
        indices: Indices<'_>,
        values: Values<'_>,
        symmetrise: bool,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        let symmetry = if symmetrise { Symmetry::Symmetrise } else { Symmetry::Require };
        let offsets = offsets.as_slice()?;
        with_csr_slices!(indices, values, {
            run.execute(|_| {
                let graph = propagraph::Graph::from_csr_arrays(offsets, indices, values, symmetry);
                // Copy, because Python may mutate its arrays after validation.
                Ok(Self(graph?.into_owned()))
            })
        })
    }

    #[staticmethod]
    fn from_relations(relations: Vec<PyRef<'_, Relation>>, run: RunContext<'_>) -> PyResult<Self> {
        let relations: Vec<_> = relations.iter().map(|relation| relation.0.clone()).collect();
        run.execute(|_| propagraph::Graph::from_relations(relations).map(Self))
    }

    #[staticmethod]
    fn from_edges(
        node_count: usize,
        chunks: Vec<EdgeChunk<'_>>,
        unweighted: bool,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        let mut batches = Vec::new();
        for (ends, weights) in &chunks {
            let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
            let mut weights = weights.unwrap_or_default().chunks(BATCH_SIZE);
            batches.extend(as_pairs(ends)?.chunks(BATCH_SIZE).map(|ends| (ends, weights.next())));
        }
        run.execute(|progress| {
            let build_batch = |&(ends, weights): &(&[[u32; 2]], Option<&[f64]>)| {
                progress.check()?;
                let mut builder = GraphBuilder::new();
                for (row, &[from, to]) in ends.iter().enumerate() {
                    let weight = weights.map_or(1.0, |weights| weights[row]);
                    builder.add_edge(from as usize, to as usize, weight)?;
                }
                Ok(builder)
            };
            let mut merged = GraphBuilder::with_nodes(node_count);
            for builder in
                batches.par_iter().map(build_batch).collect::<Vec<propagraph::Result<_>>>()
            {
                merged.append(builder?);
            }
            let graph = merged.build()?;
            Ok(Self(if unweighted { graph.unweighted() } else { graph }))
        })
    }

    /// `types` holds each type's name and direction cell, and `codes` each edge's index into it.
    #[staticmethod]
    fn from_typed_edges(
        node_count: usize,
        edges: EdgeChunk<'_>,
        codes: PyReadonlyArray1<'_, usize>,
        types: Vec<(String, Option<String>)>,
        unweighted: bool,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        let weights = edges.1.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let (ends, codes) = (as_pairs(&edges.0)?, codes.as_slice()?);
        run.execute(|_| {
            let create_type = |(name, direction): (String, Option<String>)| {
                let direction = direction.map(|cell| cell.parse()).transpose()?;
                Ok(EdgeType { name, direction, edges: GraphBuilder::new() })
            };
            let mut types =
                types.into_iter().map(create_type).collect::<propagraph::Result<Vec<_>>>()?;
            for (row, (&[from, to], &code)) in ends.iter().zip(codes).enumerate() {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                types[code].edges.add_edge(from as usize, to as usize, weight)?;
            }
            let graph = propagraph::Graph::from_edge_types(node_count, types)?;
            Ok(Self(if unweighted { graph.unweighted() } else { graph }))
        })
    }

    #[getter]
    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    #[getter]
    fn edge_count(&self) -> usize {
        self.0.edge_count()
    }

    #[getter]
    fn is_weighted(&self) -> bool {
        self.0.is_weighted()
    }

    #[getter]
    fn relations(&self) -> Vec<Relation> {
        self.0.relations().iter().cloned().map(Relation).collect()
    }

    fn with_relations(
        &self,
        relations: Vec<PyRef<'_, Relation>>,
        run: RunContext<'_>,
    ) -> PyResult<Self> {
        let relations = relations.iter().map(|relation| relation.0.clone()).collect();
        run.execute(|_| self.0.clone().with_relations(relations).map(Self))
    }

    fn without_relations(&self) -> Self {
        Self(self.0.without_relations())
    }

    fn format_pooling_note(&self) -> Option<String> {
        self.0.cleaning().format_pooling_note()
    }

    fn format_union_note(&self, operation: &str) -> Option<String> {
        self.0.format_union_note(operation)
    }

    fn to_csr<'py>(&self, py: Python<'py>) -> CsrArrays<'py> {
        copy_csr_arrays(py, self.0.as_csr_arrays())
    }

    fn compute_laplacian<'py>(
        &self,
        normalised: bool,
        run: RunContext<'py>,
    ) -> PyResult<(NumpyVector<'py, usize>, NumpyVector<'py, usize>, NumpyVector<'py, f64>)> {
        let build_laplacian = if normalised { Laplacian::normalised } else { Laplacian::new };
        let (offsets, indices, values) =
            run.execute(|_| Ok(build_laplacian(&self.0).to_csr().into_raw_storage()))?;
        let py = run.py();
        Ok((offsets.into_pyarray(py), indices.into_pyarray(py), values.into_pyarray(py)))
    }

    fn compute_degrees<'py>(&self, run: RunContext<'py>) -> PyResult<NumpyVector<'py, f64>> {
        Ok(run.execute(|_| Ok(self.0.degrees()))?.into_pyarray(run.py()))
    }

    fn find_components<'py>(&self, run: RunContext<'py>) -> PyResult<NumpyVector<'py, u32>> {
        Ok(PyArray1::from_slice(run.py(), run.execute(|_| Ok(self.0.components()))?.labels()))
    }

    fn compute_closure(&self, steps: usize, run: RunContext<'_>) -> PyResult<Self> {
        run.execute(|progress| self.0.closure_with(steps, progress).map(Self))
    }

    fn with_isolated_nodes(&self, added_count: usize, run: RunContext<'_>) -> PyResult<Self> {
        run.execute(|_| self.0.with_isolated_nodes(added_count).map(Self))
    }
}

#[pyfunction]
pub fn generate_planted<'py>(
    node_count: usize,
    edge_count: usize,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<(Graph, NumpyVector<'py, usize>)> {
    let model = configure!(Planted::new(node_count, edge_count), options; classes, mixing, seed);
    options.finish()?;
    let (graph, classes) = run.execute(|_| model.generate())?;
    Ok((Graph(graph), classes.into_pyarray(run.py())))
}
