//! Sparsifiers against dense eigenvalues, and the paper's theorems.

mod accuracy;
#[path = "../common/mod.rs"]
mod common;
mod estimates;
mod refinement;
mod settings;
mod streams;

use common::{
    assert_error_contains, generate_connected_graph, generate_random_graph, scale_weights,
    seed_rng, to_dense_laplacian,
};
use nalgebra::{DMatrix, DVector};
use propagraph::graph::generate::{bridged_cliques, grid};
use propagraph::graph::{EdgeSource, Listing};
use propagraph::metrics::spectral_error;
use propagraph::solvers::{Hfs, LapSmo};
use propagraph::sparsify::{Accuracy, Disre, MergeTree, Method, Part, Resistances, Sparsified};
use propagraph::{Error, Graph, Progress, Propagator, Seeds, with_threads};
use rand::RngExt;
use rand::seq::SliceRandom;

const TREES: [MergeTree; 4] = [
    MergeTree::Balanced(1),
    MergeTree::Balanced(4),
    MergeTree::Sequential(3),
    MergeTree::Sequential(8),
];

/// (L + γI)^-½, on the space where it exists.
fn compute_whitener(graph: &Graph<'_>, gamma: f64) -> DMatrix<f64> {
    let eigen = to_dense_laplacian(graph).symmetric_eigen();
    let zero_threshold = 1e-13 * eigen.eigenvalues.max();
    let root = |value: f64| {
        if value + gamma > zero_threshold { (value + gamma).sqrt().recip() } else { 0.0 }
    };
    eigen.eigenvectors * DMatrix::from_diagonal(&eigen.eigenvalues.map(root))
}

/// The smallest ε of Definition 1.
fn compute_exact_epsilon(graph: &Graph<'_>, sparse: &Graph<'_>, gamma: f64) -> f64 {
    assert!(sparse.edges().all(|(u, v, _)| graph.weight(u, v).is_some()), "not a subgraph");
    let (whitener, change) =
        (compute_whitener(graph, gamma), to_dense_laplacian(sparse) - to_dense_laplacian(graph));
    (whitener.transpose() * change * whitener).symmetric_eigenvalues().amax()
}

fn compute_exact_dimension(graph: &Graph<'_>, gamma: f64) -> f64 {
    let values = to_dense_laplacian(graph).symmetric_eigenvalues();
    let zero_threshold = 1e-13 * values.max();
    values
        .iter()
        .filter(|&&value| value > zero_threshold)
        .map(|value| value / (value + gamma))
        .sum()
}

/// Two dense communities of 70 nodes, with few edges between them.
fn generate_communities(weighted: bool, seed: u64) -> Graph<'static> {
    let mut rng = seed_rng(seed);
    let mut edges = Vec::new();
    for (u, v) in (0..140).flat_map(|v| (0..v).map(move |u| (u, v))) {
        if rng.random_bool(if u / 70 == v / 70 { 0.95 } else { 0.002 }) {
            edges.push((u, v, if weighted { rng.random_range(-3.0..3.0_f64).exp() } else { 1.0 }));
        }
    }
    Graph::from_edges(140, edges).unwrap()
}

fn compute_mean_degree(graph: &Graph<'_>) -> f64 {
    graph.degrees().iter().sum::<f64>() / graph.node_count() as f64
}

fn collect_edges(graph: &Graph<'_>) -> Vec<(usize, usize, f64)> {
    graph.edges().map(|(u, v, weight)| (u, v, weight.into())).collect()
}

fn split_into_shards(graph: &Graph<'_>, count: usize) -> Vec<Graph<'static>> {
    let edges = collect_edges(graph);
    let shard = |chunk: &[_]| Graph::from_edges(graph.node_count(), chunk.to_vec()).unwrap();
    edges.chunks(edges.len().div_ceil(count)).map(shard).collect()
}
