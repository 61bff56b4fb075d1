//! Seeded inputs and dense matrices for the tests.
#![allow(dead_code, reason = "each test file uses only some of this")]

use nalgebra::DMatrix;
use propagraph::method::{Method, Options};
use propagraph::{Disre, Graph, Hfs, Propagator, Sparsified};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub fn seed_rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// About `edge_count` random edges, with weights from 0.1 to 2 or all 1. Often disconnected.
pub fn generate_random_graph(
    node_count: usize,
    edge_count: usize,
    weighted: bool,
    seed: u64,
) -> Graph<'static> {
    let mut rng = seed_rng(seed);
    let pairs: Vec<_> = (0..edge_count)
        .map(|_| (rng.random_range(0..node_count), rng.random_range(0..node_count)))
        .collect();
    build_weighted_graph(node_count, pairs, weighted, seed)
}

/// A random tree, plus about `extra_edge_count` random edges.
pub fn generate_connected_graph(
    node_count: usize,
    extra_edge_count: usize,
    weighted: bool,
    seed: u64,
) -> Graph<'static> {
    let mut rng = seed_rng(seed ^ 1 << 32);
    let mut pairs: Vec<_> = (1..node_count).map(|node| (rng.random_range(0..node), node)).collect();
    pairs.extend(
        generate_random_graph(node_count, extra_edge_count, false, seed)
            .edges()
            .map(|(u, v, _)| (u, v)),
    );
    build_weighted_graph(node_count, pairs, weighted, seed)
}

fn build_weighted_graph(
    node_count: usize,
    pairs: Vec<(usize, usize)>,
    weighted: bool,
    seed: u64,
) -> Graph<'static> {
    let mut rng = seed_rng(seed ^ 2 << 32);
    let edges = pairs.into_iter().map(|(u, v)| (u, v, rng.random_range(0.1..2.0)));
    let graph = Graph::from_edges(node_count, edges).unwrap();
    if weighted { graph } else { graph.unweighted() }
}

/// `count` distinct random nodes, with the classes `0..class_count` assigned round-robin.
pub fn sample_labels(
    node_count: usize,
    count: usize,
    class_count: usize,
    seed: u64,
) -> Vec<(usize, usize)> {
    let chosen = rand::seq::index::sample(&mut seed_rng(seed ^ 3 << 32), node_count, count);
    chosen.into_iter().zip((0..class_count).cycle()).collect()
}

/// The same graph with every weight multiplied by `factor`.
pub fn scale_weights(graph: &Graph<'_>, factor: f64) -> Graph<'static> {
    let edges = graph.edges().map(|(u, v, weight)| (u, v, f64::from(weight) * factor));
    Graph::from_edges(graph.node_count(), edges).unwrap()
}

pub fn to_dense_adjacency(graph: &Graph<'_>) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(graph.node_count(), graph.node_count());
    for (u, v, weight) in graph.edges() {
        matrix[(u, v)] = weight.into();
        matrix[(v, u)] = weight.into();
    }
    matrix
}

pub fn to_dense_laplacian(graph: &Graph<'_>) -> DMatrix<f64> {
    let adjacency = to_dense_adjacency(graph);
    DMatrix::from_diagonal(&adjacency.column_sum()) - adjacency
}

/// Asserts that a call failed with a message that contains all of `substrings`.
#[track_caller]
pub fn assert_error_contains<T>(result: propagraph::Result<T>, substrings: &[&str]) {
    let message = result.err().expect("the call should fail").to_string();
    for substring in substrings {
        assert!(message.contains(substring), "{message:?} should contain {substring:?}");
    }
}

/// HFS on a sparsifier whose oversampling is low enough to remove edges from small test graphs.
pub fn build_sparsified() -> Sparsified<Hfs> {
    Sparsified::new(Hfs::new(), Disre::new().oversampling(4.0))
}

/// Every propagator of the crate.
pub fn build_propagators() -> Vec<Box<dyn Propagator>> {
    let options = Options::default();
    let mut all = Method::build_all(Method::ALL, &options).unwrap();
    all.push(propagraph::method::build_smoother(&options).unwrap());
    all.push(Box::new(build_sparsified()));
    all
}
