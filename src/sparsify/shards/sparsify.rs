//! One calibrated step on a sharded graph. The client solves on a pilot sample, as for a graph in
//! memory, and the workers score and sample their own rows, so only kept edges are sent.

use std::sync::Arc;

use super::client::ShardedGraph;
use super::edges::{LeverageModel, PackedEdge, find_forest};
use super::message::{self, Reader, Writer, build_message_error};
use crate::graph::sampling::{map_entries, subsample_edges};
use crate::graph::{Graph, GraphBuilder};
use crate::laplacian::{Aggregation, GraphOperator};
use crate::linalg::PaddedMatrix;
use crate::sparsify::disre::Disre;
use crate::sparsify::method::Method;
use crate::sparsify::part::Part;
use crate::sparsify::presparsify::{MAX_REWEIGHTING, OVERSAMPLING, RESAMPLE_THRESHOLD};
use crate::sparsify::sparsifier::Sparsifier;
use crate::sparsify::step::{NON_LOCAL_FACTOR, Size};
use crate::sparsify::system::{GroundedSystem, LANES};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;
use crate::util::random::mix;

/// The entries of each row from which the total of the non-local terms is estimated.
const ROW_SAMPLE_SIZE: u64 = 32;

impl Disre {
    /// Sparsifies a [`ShardedGraph`] in five requests, or nine if it has cuts of many light edges.
    ///
    /// It needs the calibrated method, with an oversampling or an ε, which is then an estimate.
    pub fn sparsify_shards(
        &self,
        graph: &ShardedGraph<'_>,
        progress: &Progress,
    ) -> Result<Sparsifier<'static>> {
        let degrees = &graph.degrees;
        let step = self.build_unmeasured_step(degrees.len())?;
        let (Method::Calibrated, Size::Oversampling(oversampling)) = (step.method, step.size)
        else {
            let problem = "row shards need the calibrated method, with an oversampling or an ε";
            return Err(Error::Unsupported(problem.into()));
        };
        let invert = |&degree: &f64| if degree > 0.0 { (degree + step.ridge).recip() } else { 0.0 };
        let inverse_degrees = degrees.iter().map(invert).collect();
        let mut model = LeverageModel { inverse_degrees, ..LeverageModel::default() };
        let edge_count = graph.offsets[degrees.len()] / 2;
        let (key, pilot_key) = (mix(step.seed, 0), mix(step.seed, 1));

        progress.report("resistances", 0, None)?;
        let mut pilot = graph.select_edges(&model, pilot_key, OVERSAMPLING, None)?;
        pilot = graph.connect_components(&pilot)?;
        if edge_count > 0 {
            graph.fit_potentials(&mut model, &pilot, pilot_key, step.ridge, progress)?;
            let sum_leverages = |sample_size: u64| {
                let request = Writer::default().write(&[message::SUM_LEVERAGES, sample_size, 0]);
                graph.gather_rows::<f64>(model.write(request), 1)
            };
            // The local terms, counted at both endpoints, sum to at most twice this.
            let dimension: f64 = degrees.iter().map(|degree| degree * invert(degree)).sum();
            let non_local_total: f64 = sum_leverages(ROW_SAMPLE_SIZE)?.iter().sum();
            if non_local_total > RESAMPLE_THRESHOLD * 2.0 * dimension {
                model.bridge_counts = sum_leverages(u64::MAX)?.into();
                let pilot_key = mix(step.seed, 2);
                pilot = graph.select_edges(&model, pilot_key, OVERSAMPLING, Some(&pilot))?;
                graph.fit_potentials(&mut model, &pilot, pilot_key, step.ridge, progress)?;
            }
        }

        // The pilot's edges are candidates too, from which a split component is reconnected.
        progress.report("sampling", 0, None)?;
        let candidates = graph.select_edges(&model, mix(key, 1), oversampling, Some(&pilot))?;
        drop(pilot);
        let mut part = Part::from_graph(candidates.clone(), step.method, step.ridge);
        if candidates.edge_count() < edge_count {
            (part.degrees, part.origin.input_edges) = (Arc::new(degrees.clone()), edge_count);
            let csr = candidates.csr();
            let scores = map_entries(csr, |node, target, entry| {
                model.compute_score(node, target, csr.weight_at(entry))
            })?;
            part = step.sample_part(&part, &scores, key, progress)?;
        }
        Ok(self.build_sparsifier(part))
    }
}

impl ShardedGraph<'_> {
    /// The edges that pass their draw under `key`, and those of `base`, at their original weights.
    fn select_edges(
        &self,
        model: &LeverageModel<'_>,
        key: u64,
        oversampling: f64,
        base: Option<&Graph<'_>>,
    ) -> Result<Graph<'static>> {
        let header = [message::SELECT_EDGES, key, oversampling.to_bits()];
        self.build_union(self.gather_edges(model.write(Writer::default().write(&header)))?, base)
    }

    /// Adds the heaviest edges that give `sample` the components of the whole graph.
    fn connect_components(&self, sample: &Graph<'_>) -> Result<Graph<'static>> {
        let components = sample.components();
        let request = Writer::default().write(&[message::CONNECT_COMPONENTS, 0, 0]);
        let edges = self.gather_edges(request.write(components.labels()))?;
        self.build_union(find_forest(edges, components.labels()), Some(sample))
    }

    /// Replaces the sketch in `model` by one that is solved on the edges that it selected under `key`.
    fn fit_potentials(
        &self,
        model: &mut LeverageModel<'_>,
        selected: &Graph<'_>,
        key: u64,
        ridge: f64,
        progress: &Progress,
    ) -> Result<()> {
        let csr = selected.csr();
        let max_scale = if model.potentials.is_empty() { MAX_REWEIGHTING } else { f64::INFINITY };
        let pilot = subsample_edges(csr, max_scale, key, |node, target, entry| {
            OVERSAMPLING * f64::from(model.compute_score(node, target, csr.weight_at(entry)))
        })?;
        let system = GroundedSystem::new(csr, &self.degrees, ridge);
        let mut potentials = PaddedMatrix::zeros(self.degrees.len(), LANES)?;
        let probes = system.generate_probes(pilot.csr(), mix(key, 0))?;
        let mut solver = system.build_solver(&pilot, &progress.without_callback());
        solver.solve_block(&probes, &mut potentials)?;
        let means = self.multiply_f64(Aggregation::Mean, potentials.view(), progress)?;
        let scale_row = |node: usize| {
            let ungrounded = self.degrees[node] * model.inverse_degrees[node];
            let scale = ungrounded * (NON_LOCAL_FACTOR / LANES as f64).sqrt();
            std::array::from_fn(|lane| (scale * means[[node, lane]]) as f32)
        };
        model.potentials = (0..self.degrees.len()).map(scale_row).collect();
        model.bridge_counts = Default::default();
        Ok(())
    }

    fn gather_edges(&self, request: Writer) -> Result<Vec<PackedEdge>> {
        let mut edges = Vec::<PackedEdge>::new();
        for response in (self.broadcast)(request.0)? {
            edges.extend_from_slice(&Reader(&response).read()?);
        }
        let is_valid =
            |&[from, to, _]: &PackedEdge| from < to && (to as usize) < self.degrees.len();
        if edges.iter().all(is_valid) { Ok(edges) } else { Err(build_message_error()) }
    }

    fn build_union(
        &self,
        edges: Vec<PackedEdge>,
        base: Option<&Graph<'_>>,
    ) -> Result<Graph<'static>> {
        let mut builder = GraphBuilder::with_nodes(self.degrees.len());
        for [from, to, weight] in edges {
            builder.add_edge(from as usize, to as usize, f32::from_bits(weight).into())?;
        }
        // In the reverse direction, so that an edge of both keeps its weight instead of doubling it.
        for (from, to, weight) in base.iter().flat_map(|base| base.edges()) {
            builder.add_edge(to, from, weight.into())?;
        }
        builder.build()
    }
}
