//! `Auto` on directed and typed edges.

mod common;

use common::seed_rng;
use propagraph::graph::Direction;
use propagraph::graph::generate::Planted;
use propagraph::ndarray::Array2;
use propagraph::{
    Auto, Dataset, Graph, NodeFeatures, Propagation, Propagator, Seeds, with_threads,
};
use rand::RngExt;

const NODE_COUNT: usize = 1500;
const SEED_COUNT: usize = 150;

/// Uniformly random pairs, so that the union says nothing about the class, which is `node % 3`.
/// `assign` gives a pair its direction and type.
fn generate_graph(
    direction: Direction,
    assign: impl Fn(usize, usize) -> (usize, usize, &'static str),
) -> Graph<'static> {
    let mut rng = seed_rng(0);
    let edges = (0..10 * NODE_COUNT).map(|_| {
        let (from, to, name) =
            assign(rng.random_range(0..NODE_COUNT), rng.random_range(0..NODE_COUNT));
        (from, to, name, 1.0)
    });
    Graph::from_typed_edges(NODE_COUNT, edges, direction).unwrap()
}

fn label(dataset: &Dataset<'_>) -> (Propagation, f64) {
    let seeds = Seeds::from_classes((0..SEED_COUNT).map(|node| (node, node % 3))).unwrap();
    let result = Auto::new().propagate_dataset(dataset, &seeds).unwrap();
    let correct = (SEED_COUNT..NODE_COUNT).filter(|&node| result.class_of(node) == Some(node % 3));
    let accuracy = correct.count() as f64 / (NODE_COUNT - SEED_COUNT) as f64;
    (result, accuracy)
}

fn assert_only_relations_predict(graph: &Graph<'static>) {
    let (accuracy, merged) =
        (label(&graph.into()).1, label(&(&graph.clone().without_relations()).into()).1);
    assert!(accuracy > 0.9 && merged < 0.4, "{accuracy} with relations, {merged} merged");
}

#[test]
fn finds_classes_that_show_only_in_the_direction() {
    // Edges between classes follow a cycle, so every class has the same in- and out-degree.
    let orient =
        |a: usize, b: usize| if (b + 1) % 3 == a % 3 { (b, a, "pays") } else { (a, b, "pays") };
    assert_only_relations_predict(&generate_graph(Direction::Directed, orient));
}

fn generate_typed_graph() -> Graph<'static> {
    generate_graph(Direction::Undirected, |a, b| {
        (a, b, if a % 3 == b % 3 { "likes" } else { "blocks" })
    })
}

#[test]
fn finds_classes_that_show_only_in_the_type() {
    assert_only_relations_predict(&generate_typed_graph());
}

#[test]
fn random_types_change_few_labels_with_few_seeds() {
    let (graph, truth) = Planted::new(NODE_COUNT, 3 * NODE_COUNT).classes(3).generate().unwrap();
    let mut rng = seed_rng(1);
    let edges = graph.edges().map(|(a, b, _)| (a, b, ["x", "y", "z"][rng.random_range(0..3)], 1.0));
    let typed = Graph::from_typed_edges(NODE_COUNT, edges, Direction::Undirected).unwrap();
    let seeds = Seeds::from_classes(truth.into_iter().enumerate().take(20)).unwrap();
    let [typed, merged] =
        [typed, graph].map(|graph| Auto::new().propagate(&graph, &seeds).unwrap());
    let changed = (0..NODE_COUNT).filter(|&node| typed.class_of(node) != merged.class_of(node));
    assert!(changed.count() < NODE_COUNT / 200);
}

#[test]
fn reports_the_informative_relation_first() {
    let assign = |a: usize, b: usize| {
        (a, b, if a % 3 == b % 3 && (a + b).is_multiple_of(2) { "likes" } else { "sees" })
    };
    let (result, _) = label(&(&generate_graph(Direction::Undirected, assign)).into());
    assert!(
        result.run().notes.iter().any(|note| note.contains("largest first: likes")),
        "{:?}",
        result.run().notes
    );
}

#[test]
fn predicts_values_from_the_features_of_one_relation() {
    let graph = generate_graph(Direction::Directed, |a, b| (a, b, ["pays", "sees"][(a + b) % 2]));
    let mut rng = seed_rng(1);
    let matrix = Array2::from_shape_simple_fn((NODE_COUNT, 2), || rng.random_range(-1.0..1.0));
    let pays = graph.relations().iter().find(|relation| relation.name() == "pays").unwrap();
    let mut sums = vec![(0.0, 1e-9); NODE_COUNT];
    for (from, to, weight) in pays.edges() {
        sums[from] =
            (sums[from].0 + f64::from(weight) * matrix[(to, 0)], sums[from].1 + f64::from(weight));
    }
    let values: Vec<f64> = sums.iter().map(|(sum, total)| sum / total).collect();
    let dataset =
        Dataset::new(&graph).with_features(NodeFeatures::try_from(&matrix).unwrap()).unwrap();
    let seeds = Seeds::from_values(values.iter().copied().enumerate().take(SEED_COUNT)).unwrap();
    let result = Auto::new().propagate_dataset(&dataset, &seeds).unwrap();
    let error: f64 =
        (0..NODE_COUNT).map(|node| (result.value_of(node).unwrap() - values[node]).powi(2)).sum();
    assert!(error < 0.1 * values.iter().map(|value| value * value).sum::<f64>());
}

#[test]
fn label_sets_use_relations_and_threads_change_no_bit() {
    let graph = generate_typed_graph();
    let seeds = Seeds::from_label_sets((0..500).map(|node| (node, [node % 3, 3]))).unwrap();
    let [first, second] = [1, 3].map(|count| {
        with_threads(count, || Auto::new().propagate(&graph, &seeds).unwrap()).unwrap()
    });
    assert_eq!(first.scores(), second.scores());
    let correct = (500..NODE_COUNT).filter(|&node| first.classes_of(node).eq([node % 3, 3]));
    assert!(correct.count() > 850);
}
