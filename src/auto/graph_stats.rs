//! Statistics of the graph that do not depend on the labels.

use std::ops::Range;

use ndarray::Array2;
use rand::seq::SliceRandom;

use super::hyperparameters::PARAMS;
use super::relation_views::RelationView;
use crate::dataset::Dataset;
use crate::graph::{Components, CsrView, Graph};
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::util::numeric::median;
use crate::util::parallel::Chunks;
use crate::util::random;

/// The component index of an inactive node.
const INACTIVE: u32 = u32::MAX;
/// A density at or below this counts as zero.
pub(super) const MIN_DENSITY: f32 = 1e-25;

/// Where the graph came from, which decides how far it is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GraphOrigin {
    /// It is evidence of its own.
    Given,
    /// It is the k-NN graph of the features, which form clusters.
    ClusteredTable,
    /// It is the k-NN graph of features that do not.
    UnclusteredTable,
}

/// Degrees, components and a node sample. They cover only the *active* nodes, which have an edge
/// and a path to a seed, so that isolated nodes change no result. A path to a node with
/// features also makes a node active.
pub(super) struct GraphStats<'a> {
    pub graph: &'a Graph<'a>,
    /// The edges in memory, which under `Sparsified` are the sparsifier's.
    pub adjacency: CsrView<'a>,
    /// Use this for products, which under `Sparsified` are with the full graph.
    pub operator: Adjacency<'a>,
    pub origin: GraphOrigin,
    pub relation_views: Vec<RelationView<'a>>,
    pub random_seed: u64,
    /// Whether features or base predictions are used, which need no path to a seed.
    pub has_features: bool,
    /// Whether there are `many_seed_count` seeds per class, and labels need not travel far: there
    /// are features, or most nodes are near a seed.
    pub has_many_seeds: bool,
    /// The components of the whole graph.
    pub components: Components,
    pub chunks: Chunks,
    /// Each node's degree divided by the mean, which removes the unit of the weights.
    pub degrees: Vec<f32>,
    /// The active nodes in random order.
    pub active_nodes: Vec<u32>,
    /// The nodes without edges or features, ascending.
    isolated_nodes: Vec<u32>,
    /// Each node's index into `volumes`.
    active_components: Vec<u32>,
    /// The total degree of each active component.
    pub volumes: Vec<f64>,
}

impl<'a> GraphStats<'a> {
    pub fn new(
        dataset: &Dataset<'a>,
        seed_nodes: impl Iterator<Item = usize>,
        random_seed: u64,
    ) -> Self {
        let graph = dataset.graph();
        let inputs = || dataset.features().into_iter().chain(dataset.base_predictions());
        let has_features = inputs().count() > 0;
        let described =
            inputs().flat_map(|input| (0..graph.node_count()).filter(|&node| input.has_row(node)));
        let (adjacency, components) = (graph.csr(), graph.components());
        let (mut indices, mut volumes) = (vec![INACTIVE; components.count()], Vec::new());
        for component in seed_nodes.chain(described).map(|node| components.labels()[node] as usize)
        {
            if indices[component] == INACTIVE && (has_features || components.sizes()[component] > 1)
            {
                indices[component] = volumes.len() as u32;
                volumes.push(0.0);
            }
        }
        let active_components: Vec<_> =
            components.labels().iter().map(|&label| indices[label as usize]).collect();
        let is_active = |&node: &u32| active_components[node as usize] != INACTIVE;
        let mut active_nodes: Vec<u32> = (0..graph.node_count() as u32).filter(is_active).collect();

        let (raw_degrees, mut degrees) =
            (dataset.adjacency().degrees(), vec![1.0; graph.node_count()]);
        let total: f64 = active_nodes.iter().map(|&node| raw_degrees[node as usize]).sum();
        for node in active_nodes.iter().map(|&node| node as usize) {
            degrees[node] =
                (raw_degrees[node] / total * active_nodes.len() as f64).max(1e-9) as f32;
            volumes[active_components[node] as usize] += f64::from(degrees[node]);
        }
        let is_isolated = |&node: &u32| {
            !has_features && components.sizes()[components.labels()[node as usize] as usize] == 1
        };
        let isolated_nodes = (0..graph.node_count() as u32).filter(is_isolated).collect();
        active_nodes.shuffle(&mut random::create_generator(random_seed, 0));
        let chunks = adjacency.chunks();
        Self {
            graph,
            adjacency,
            operator: dataset.adjacency(),
            origin: GraphOrigin::Given,
            relation_views: RelationView::list_all(graph),
            random_seed,
            has_features,
            has_many_seeds: false,
            components,
            chunks,
            degrees,
            active_nodes,
            isolated_nodes,
            active_components,
            volumes,
        }
    }

    /// Whether labels reach most nodes through the graph, and not through features.
    pub fn relies_on_graph(&self) -> bool {
        !self.has_features || (self.origin == GraphOrigin::ClusteredTable && !self.has_many_seeds)
    }

    /// The fraction of the sampled nodes that are within two hops of one of `nodes`.
    pub fn measure_coverage(&self, nodes: &[usize]) -> f64 {
        let list_neighbours = |node: usize| {
            let targets = &self.adjacency.targets()[self.adjacency.entry_range(node)];
            targets.iter().map(|&target| target as usize).chain([node])
        };
        let mut is_adjacent = vec![false; self.graph.node_count()];
        nodes
            .iter()
            .flat_map(|&node| list_neighbours(node))
            .for_each(|node| is_adjacent[node] = true);
        let is_covered =
            |&&node: &&u32| list_neighbours(node as usize).any(|other| is_adjacent[other]);
        self.node_sample().iter().filter(is_covered).count() as f64
            / self.node_sample().len() as f64
    }

    /// The node's index into `volumes`, if it is active.
    #[inline]
    pub fn active_component(&self, node: usize) -> Option<usize> {
        let index = self.active_components[node];
        (index != INACTIVE).then_some(index as usize)
    }

    /// A hash that depends neither on the seeds nor on isolated nodes. `stream` selects one of many.
    pub fn hash_node(&self, node: usize, stream: u64) -> u64 {
        let rank = node - self.isolated_nodes.partition_point(|&other| (other as usize) < node);
        random::mix(random::mix(self.random_seed, stream), rank as u64)
    }

    /// A random sample of the active nodes.
    pub fn node_sample(&self) -> &[u32] {
        &self.active_nodes[..self.active_nodes.len().min(PARAMS.sample_size)]
    }

    /// The rows of `matrix` at the node sample.
    pub fn sample_rows(&self, matrix: &PaddedMatrix<f32>) -> Array2<f32> {
        let rows: Vec<_> =
            self.node_sample().iter().map(|&node| matrix.row(node as usize)).collect();
        Array2::from_shape_vec((rows.len(), matrix.column_count()), rows.concat())
            .expect("whole rows")
    }

    /// Samples nodes where the sum of `columns` of `density` is nonzero. Also returns its median.
    pub fn sample_support(
        &self,
        density: &PaddedMatrix<f32>,
        columns: Range<usize>,
    ) -> (Vec<u32>, f32) {
        let (data, stride) = (density.data(), density.stride());
        let sum_row =
            |node: u32| data[node as usize * stride..][columns.clone()].iter().sum::<f32>();
        let sums = self.active_nodes.iter().map(|&node| (node, sum_row(node)));
        let support = sums.filter(|&(_, sum)| sum > MIN_DENSITY);
        let (nodes, sums) = support.take(PARAMS.support_sample_size).unzip();
        (nodes, median(sums).unwrap_or(1.0))
    }
}
