//! Confidence under unrepresentative seeds, selection at a precision, and the audit's cut-offs.

#[path = "../common/mod.rs"]
mod common;

mod audit;
#[cfg(feature = "cli")]
mod command_line;
mod estimates;
mod selection;

use propagraph::{Auto, Graph, Propagation, Propagator, Seeds};

/// A graph with the true class of every node.
struct Fixture {
    graph: Graph<'static>,
    truth: Vec<usize>,
}

impl Fixture {
    fn from_pair((graph, truth): (Graph<'static>, Vec<usize>)) -> Self {
        Self { graph, truth }
    }

    fn sample_nodes(&self, count: usize, seed: u64) -> Vec<usize> {
        rand::seq::index::sample(&mut common::seed_rng(seed), self.truth.len(), count).into_vec()
    }

    fn propagate_from(&self, nodes: &[usize]) -> Propagation {
        let seeds = Seeds::from_classes(nodes.iter().map(|&node| (node, self.truth[node])));
        Auto::new().propagate(&self.graph, &seeds.unwrap()).unwrap()
    }

    fn is_correct(&self, result: &Propagation, node: usize) -> bool {
        result.class_of(node) == Some(self.truth[node])
    }
}

fn list_inferred(result: &Propagation) -> Vec<usize> {
    let is_inferred = |&node: &usize| result.status(node) == propagraph::Status::Inferred;
    (0..result.node_count()).filter(is_inferred).collect()
}

fn compute_mean<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> f64 {
    let values: Vec<f64> = values.into_iter().map(Into::into).collect();
    values.iter().sum::<f64>() / values.len() as f64
}
