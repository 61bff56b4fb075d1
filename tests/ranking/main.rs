//! Ranking from positives, and explanations.

#[cfg(feature = "cli")]
mod command_line;
mod explain;
mod rank;

use ndarray::Array2;
use propagraph::graph::generate::Planted;
use propagraph::graph::{Direction, Graph, Relation};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn generate_planted() -> (Graph<'static>, Vec<usize>) {
    Planted::new(300, 1200).classes(3).generate().unwrap()
}

/// Uniform noise, plus `signal` in the column of each node's class.
fn generate_features(classes: &[usize], signal: f32) -> Array2<f32> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    Array2::from_shape_fn((classes.len(), 6), |(node, column)| {
        generator.random::<f32>() + signal * f32::from(column == classes[node])
    })
}

fn build_relation(name: &str, node_count: usize, edges: &[(usize, usize)]) -> Relation {
    let mut matrix = sprs::TriMat::new((node_count, node_count));
    edges.iter().for_each(|&(source, target)| matrix.add_triplet(source, target, 1.0));
    Relation::from_matrix(name, matrix.to_csr::<usize>().view(), Direction::Directed).unwrap()
}

/// Nodes below 200 have random edges to nodes from 200. The even ones are the sources of their
/// edges and the odd ones the targets, so the union does not tell them apart.
fn generate_directed() -> Graph<'static> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(2);
    let orient = |node: usize| {
        let other = generator.random_range(200..240);
        if node.is_multiple_of(2) { (node, other) } else { (other, node) }
    };
    let edges: Vec<_> = (0..800).map(|index| index / 4).map(orient).collect();
    Graph::from_relations([build_relation("pays", 240, &edges)]).unwrap()
}
