//! Graphs with edge-case shapes, and their seeds.

use std::path::Path;

use propagraph::graph::generate::{self, Planted};
use propagraph::io::{Names, Output, write_graph, write_row};
use propagraph::{Graph, Progress, Result, Seeds};

use crate::common::{BoxResult, export_arrays};

pub struct Input {
    pub graph: Graph<'static>,
    pub seeds: Seeds,
    /// Holds the raw arrays, `edges.tsv` and `seeds.csv`.
    pub directory: tempfile::TempDir,
}

pub type Shape = fn(usize) -> BoxResult<Input>;

pub const SHAPES: [(&str, Shape); 10] = [
    ("2 classes", |node_count| write_input(build_planted(node_count, 2, node_count / 100)?, "")),
    ("200 classes, a tenth the size", |node_count| {
        write_input(build_planted(node_count / 10 + 200, 200, node_count / 100)?, "")
    }),
    ("one seed a class", |node_count| write_input(build_planted(node_count, 10, 0)?, "")),
    ("half labelled", |node_count| write_input(build_planted(node_count, 10, node_count / 2)?, "")),
    ("string ids", |node_count| {
        write_input(build_planted(node_count, 4, node_count / 100)?, "user")
    }),
    ("weighted", |node_count| {
        let (graph, seeds) = build_planted(node_count, 10, node_count / 100)?;
        let get_weight = |u: usize, v: usize| 0.1 + ((u * 31 + v * 17) % 100) as f64;
        let edges = graph.edges().map(|(u, v, _)| (u, v, get_weight(u, v)));
        write_input((Graph::from_edges(node_count, edges)?, seeds), "")
    }),
    ("one huge hub", |node_count| {
        let (graph, seeds) = build_planted(node_count, 10, node_count / 100)?;
        write_input(
            (add_edges(&graph, (0..node_count).map(|node| (node_count - 1, node)))?, seeds),
            "",
        )
    }),
    ("chain", |node_count| {
        write_input(
            (generate::grid(1, node_count)?, build_striped_seeds(node_count, node_count / 10)?),
            "",
        )
    }),
    ("grid", |node_count| {
        let side = node_count.isqrt();
        write_input((generate::grid(side, side)?, build_striped_seeds(side * side, 97)?), "")
    }),
    ("components of 20", |node_count| {
        let get_ring_edge =
            |node: usize, step: usize| (node, node - node % 20 + (node + step) % 20, 1.0);
        let edges = (0..node_count / 20 * 20)
            .flat_map(|node| [get_ring_edge(node, 1), get_ring_edge(node, 3)]);
        write_input(
            (Graph::from_edges(node_count, edges)?, build_striped_seeds(node_count, 13)?),
            "",
        )
    }),
];

/// A connected graph. The seeds are the first `seed_count` nodes and the first node of each class.
fn build_planted(
    node_count: usize,
    class_count: usize,
    seed_count: usize,
) -> Result<(Graph<'static>, Seeds)> {
    let (graph, truth) =
        Planted::new(node_count, 8 * node_count).classes(class_count).seed(9).generate()?;
    let class_representatives =
        (0..class_count).filter_map(|class| truth.iter().position(|&other| other == class));
    let seeds = Seeds::from_classes(
        (0..seed_count).chain(class_representatives).map(|node| (node, truth[node])),
    )?;
    let labels = graph.components().labels().to_vec();
    let links = (1..node_count).filter(|&node| labels[node] != labels[node - 1]);
    Ok((add_edges(&graph, links.map(|node| (node - 1, node)))?, seeds))
}

fn add_edges(
    graph: &Graph<'_>,
    extra_edges: impl Iterator<Item = (usize, usize)>,
) -> Result<Graph<'static>> {
    let edges = graph.edges().map(|(u, v, _)| (u, v)).chain(extra_edges).map(|(u, v)| (u, v, 1.0));
    Ok(Graph::from_edges(graph.node_count(), edges)?.unweighted())
}

fn build_striped_seeds(node_count: usize, step: usize) -> Result<Seeds> {
    Seeds::from_classes((0..node_count).step_by(step).map(|node| (node, 4 * node / node_count)))
}

/// Writes the input files. Each node's id is `prefix` followed by its index.
fn write_input((graph, seeds): (Graph<'static>, Seeds), prefix: &str) -> BoxResult<Input> {
    let directory = export_arrays(&graph, &seeds)?;
    let format_id = |node: usize| format!("{prefix}{node}");
    let mut edges = Output::file(directory.path().join("edges.tsv"))?;
    write_graph(
        &mut edges,
        &graph,
        &Names::new((0..graph.node_count()).map(format_id))?,
        &Progress::new(),
    )?;
    edges.finish()?;
    let rows = seeds.labels().map(|(node, class)| [format_id(node), class.to_string()]);
    write_table(&directory.path().join("seeds.csv"), rows)?;
    std::fs::write(directory.path().join("prefix"), prefix)?;
    Ok(Input { graph, seeds, directory })
}

fn write_table(path: &Path, rows: impl Iterator<Item = [String; 2]>) -> Result<()> {
    let mut output = Output::file(path)?;
    write_row(&mut output, ["node", "label"])?;
    for row in rows {
        write_row(&mut output, row)?;
    }
    output.finish()
}
