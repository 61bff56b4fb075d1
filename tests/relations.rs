//! Relations against dense matrices.

use propagraph::graph::{Direction, MAX_RELATIONS, Relation};
use propagraph::{Disre, Graph, Harmonic, Propagator, Seeds};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

type TypedEdge = (usize, usize, String, f64);

fn generate_edges(seed: u64, node_count: usize, type_count: usize) -> Vec<TypedEdge> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let max_weight = if seed.is_multiple_of(2) { 1 } else { 4 };
    (0..rng.random_range(1..40 * node_count))
        .map(|_| {
            let [from, to] = [0; 2].map(|_| rng.random_range(0..node_count));
            let name = format!("t{}", rng.random_range(0..type_count));
            (from, to, name, f64::from(rng.random_range(1..=max_weight)))
        })
        .collect()
}

fn build_graph(node_count: usize, edges: &[TypedEdge], direction: Direction) -> Graph<'static> {
    let edges = edges.iter().map(|(from, to, name, weight)| (*from, *to, name.as_str(), *weight));
    Graph::from_typed_edges(node_count, edges, direction).unwrap()
}

fn build_matrix(node_count: usize, edges: &[TypedEdge], name: &str) -> sprs::CsMat<f64> {
    let mut triplets = sprs::TriMat::new((node_count, node_count));
    for edge in edges.iter().filter(|edge| edge.2 == name && edge.0 != edge.1) {
        triplets.add_triplet(edge.0, edge.1, edge.3);
    }
    triplets.to_csr()
}

#[test]
fn typed_edges_match_one_matrix_per_type_and_the_plain_union() {
    for seed in 0..40 {
        let node_count = 2 + 7 * seed as usize;
        let edges = generate_edges(seed, node_count, 1 + seed as usize % 5);
        let plain = Graph::from_edges(node_count, edges.iter().map(|e| (e.0, e.1, e.3))).unwrap();
        let directed = build_graph(node_count, &edges, Direction::Directed);
        let undirected = build_graph(node_count, &edges, Direction::Undirected);
        assert_eq!(directed.without_relations(), plain);
        assert_eq!(undirected.without_relations(), plain);
        let mut rebuilt = Vec::new();
        for (relation, symmetric) in directed.relations().iter().zip(undirected.relations()) {
            let (name, matrix) =
                (relation.name(), build_matrix(node_count, &edges, relation.name()));
            let expected: Vec<_> = matrix.iter().map(|(&w, (u, v))| (u, v, w as f32)).collect();
            assert_eq!(relation.edges().collect::<Vec<_>>(), expected);
            let expected =
                Graph::from_edges(node_count, matrix.iter().map(|(&w, (u, v))| (u, v, w)));
            assert!(symmetric.edges().eq(expected.unwrap().edges()));
            let matrix = if seed % 3 == 0 { matrix.to_csc() } else { matrix };
            rebuilt.push(Relation::from_matrix(name, matrix.view(), Direction::Directed).unwrap());
        }
        assert_eq!(Graph::from_relations(rebuilt).unwrap(), directed);
        let padded = build_graph(node_count + 3, &edges, Direction::Directed);
        assert_eq!(directed.with_isolated_nodes(3).unwrap(), padded);
        assert!(!directed.unweighted().relations().iter().any(Relation::is_weighted));
    }
}

#[test]
fn rare_types_are_pooled() {
    let mut edges: Vec<_> =
        (0..70_000).map(|i| (i % 300, 300 + i / 300, format!("t{i}"), 1.0)).collect();
    edges.extend((1..9).map(|to| (0, to, "common".to_owned(), 1.0)));
    let graph = build_graph(600, &edges, Direction::Directed);
    let relations = graph.relations();
    assert_eq!((relations.len(), graph.cleaning().pooled_types), (MAX_RELATIONS, 69_970));
    assert_eq!((relations[30].name(), relations[30].edge_count()), ("common", 8));
    assert_eq!((relations[31].name(), relations[31].edge_count()), ("69970 other types", 69_970));

    let build_relation = |index: usize| {
        let graph = Graph::from_edges(41, (0..=index).map(|to| (40, to, 1.0))).unwrap();
        Relation::from_graph(&format!("t{index}"), graph)
    };
    let graph = Graph::from_relations((0..40).map(build_relation)).unwrap();
    assert_eq!(graph.relations()[0].name(), "t9");
    assert_eq!(graph.relations()[31].edges().next(), Some((0, 40, 9.0)));
    assert_eq!(graph.weight(0, 40), Some(40.0));
}

#[test]
fn invalid_relations_are_refused() {
    let build_relation = |name, node_count, weight| {
        Relation::from_graph(name, Graph::from_edges(node_count, [(0, 1, weight)]).unwrap())
    };
    for (relations, expected) in [
        (vec![], "at least 1"),
        (vec![build_relation("a", 2, 1.0), build_relation("a", 2, 1.0)], "named \"a\""),
        (vec![build_relation("a", 2, 1.0), build_relation("b", 3, 1.0)], "\"b\" has 3 nodes"),
        (vec![build_relation("a", 2, 3e38), build_relation("b", 2, 3e38)], "rescale"),
    ] {
        let error = Graph::from_relations(relations).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_and_validates_relations() {
    let graph = build_graph(9, &generate_edges(1, 9, 3), Direction::Directed);
    let json = serde_json::to_string(&graph).unwrap();
    assert_eq!(serde_json::from_str::<Graph<'_>>(&json).unwrap(), graph);
    assert!(!serde_json::to_string(&graph.without_relations()).unwrap().contains("relations"));
    let edgeless = Graph::from_edges(9, []).unwrap();
    let error = edgeless.with_relations(graph.relations().to_vec()).unwrap_err();
    assert!(error.to_string().contains("not the union"), "{error}");
}

#[test]
fn methods_other_than_auto_use_the_union_and_say_so() {
    let graph = build_graph(30, &generate_edges(1, 30, 3), Direction::Directed);
    let seeds = Seeds::from_classes([(0, 0), (1, 1)]).unwrap();
    let [typed, plain] = [&graph, &graph.without_relations()]
        .map(|graph| Harmonic::new().propagate(graph, &seeds).unwrap());
    assert_eq!(typed.scores(), plain.scores());
    assert!(typed.run().notes.concat().contains("undirected union"));
    assert!(!plain.run().notes.concat().contains("undirected union"));
    assert!(Disre::new().sparsify(&graph).unwrap().graph().relations().is_empty());
}
