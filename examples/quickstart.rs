//! Generates a million-node graph and labels it from 0.1% of its nodes.

use std::time::Instant;

use propagraph::graph::generate::Planted;
use propagraph::method::{Method, Options};
use propagraph::{Seeds, metrics};

fn main() -> propagraph::Result<()> {
    let (graph, truth) = Planted::new(1_000_000, 10_000_000).classes(10).generate()?;
    // The nodes are in random order, so every thousandth node is a uniform sample.
    let seeds = Seeds::from_classes(truth.iter().copied().enumerate().step_by(1000))?;
    let (node_count, edge_count, seed_count) =
        (graph.node_count(), graph.edge_count(), seeds.nodes().len());
    println!(
        "{node_count} nodes, {edge_count} edges, {} classes, {seed_count} seeds",
        seeds.classes().len()
    );

    for method in [Method::default(), Method::Slp] {
        let start = Instant::now();
        let result = method.build(&Options::default())?.propagate(&graph, &seeds)?;
        let seconds = start.elapsed().as_secs_f64();

        let non_seeds = (0..node_count).filter(|&node| seeds.class_of(node).is_none());
        let (actual, predicted): (Vec<_>, Vec<_>) =
            non_seeds.map(|node| (truth[node], result.class_of(node))).unzip();
        let accuracy = 100.0 * metrics::accuracy(&actual, &predicted)?;
        println!("{method:>4}: {accuracy:.1}% of the other nodes right, in {seconds:.2} s");
    }
    Ok(())
}
