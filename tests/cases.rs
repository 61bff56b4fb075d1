//! Edge cases that label propagation often gets wrong, run through every method.

mod common;

use common::*;
use propagraph::graph::generate;
use propagraph::method::{Method, Options};
use propagraph::*;

const A: usize = 0;
const B: usize = 1;

fn predict_labels(
    method: &dyn Propagator,
    graph: &Graph<'_>,
    seeds: &[(usize, usize)],
) -> Vec<Option<usize>> {
    let seeds = Seeds::from_classes(seeds.iter().copied()).unwrap();
    method.propagate(graph, &seeds).unwrap().labels().collect()
}

#[test]
fn a_component_without_a_seed_is_unreached() {
    let graph = Graph::from_edges(5, [(0, 1, 1.0), (1, 2, 3.0), (3, 4, 1.0)]).unwrap();
    for method in build_propagators() {
        let expected = [Some(A), Some(B), Some(B), None, None];
        assert_eq!(
            predict_labels(&method, &graph, &[(0, A), (2, B)]),
            expected,
            "{}",
            method.name()
        );
    }
    let seeds = Seeds::from_classes([(0, A), (2, B)]).unwrap();
    for method in [&Slp::new() as &dyn Propagator, &Harmonic::new()] {
        let result = method.propagate(&graph, &seeds).unwrap();
        assert!(
            (result.scores()[[1, A]] - 0.25).abs() + (result.scores()[[1, B]] - 0.75).abs() < 1e-6
        );
        assert_eq!(result.unreached().collect::<Vec<_>>(), [3, 4]);
    }
}

#[test]
fn path_nodes_get_the_class_of_the_nearer_seed() {
    let path = generate::grid(1, 200).unwrap();
    let expected: Vec<_> = (0..200).map(|node| Some(node / 100)).collect();
    for method in build_propagators().iter().filter(|method| method.name() != "slp-paper") {
        assert_eq!(
            predict_labels(method, &path, &[(0, A), (199, B)]),
            expected,
            "{}",
            method.name()
        );
    }
}

#[test]
fn grid_quadrants_get_the_class_of_their_corner_seed() {
    let grid = generate::grid(300, 300).unwrap();
    let corners = [(0, 0), (299, 1), (89_700, 2), (89_999, 3)];
    let quadrant = |node: usize| Some(2 * (node / 300 / 150) + node % 300 / 150);
    for method in [Method::default(), Method::Slp, Method::Harmonic] {
        let actual = predict_labels(&method.build(&Options::default()).unwrap(), &grid, &corners);
        let wrong = actual.iter().enumerate().filter(|&(node, &label)| label != quadrant(node));
        assert_eq!(wrong.count(), 0, "{method}");
    }
}

#[test]
fn default_decision_corrects_seed_imbalance() {
    let inside = (0..12).flat_map(|to| (to - to % 6..to).map(move |from| (from, to)));
    let others = [(1, 7), (2, 8), (3, 9), (12, 0), (13, 11), (14, 10), (15, 9)];
    let graph = Graph::from_edges(16, inside.chain(others).map(|(u, v)| (u, v, 1.0))).unwrap();
    let seeds = [(12, A), (13, B), (14, B), (15, B)];
    let expected: Vec<_> = (0..12).map(|node| Some(node / 6)).collect();
    for method in [Method::default(), Method::Slp, Method::Harmonic] {
        let actual = predict_labels(&method.build(&Options::default()).unwrap(), &graph, &seeds);
        assert_eq!(actual[..12], expected, "{method}");
    }
    let raw = Seeds::from_classes(seeds).unwrap().decided_by(Decision::RawMaximum).unwrap();
    let result = Harmonic::new().propagate(&graph, &raw).unwrap();
    assert!(result.labels().take(12).all(|label| label == Some(B)));
}

#[test]
fn seed_keeps_its_class_when_all_neighbours_differ() {
    let star = Graph::from_edges(5, (1..5).map(|leaf| (0, leaf, 1.0))).unwrap();
    for method in build_propagators() {
        let actual = predict_labels(&method, &star, &[(0, A), (1, B), (2, B), (3, B), (4, B)]);
        assert_eq!(actual[0], Some(A), "{}", method.name());
    }
}

#[test]
fn zero_and_usize_max_are_valid_class_ids() {
    let path = generate::grid(1, 4).unwrap();
    for method in build_propagators() {
        let actual = predict_labels(&method, &path, &[(0, usize::MAX), (3, 0)]);
        assert_eq!(actual, [usize::MAX, usize::MAX, 0, 0].map(Some), "{}", method.name());
    }
}

/// `path_count` disjoint paths of `length` nodes.
fn build_paths(path_count: usize, length: usize) -> Graph<'static> {
    let sources = (0..path_count * length).filter(|node| node % length != length - 1);
    Graph::from_edges(path_count * length, sources.map(|node| (node, node + 1, 1.0))).unwrap()
}

#[test]
fn a_class_does_not_leak_into_another_component() {
    for (path_count, length) in [(21, 8), (200, 3), (6, 40)] {
        let graph = build_paths(path_count, length);
        let get_class = |node: usize| usize::from(node / length == path_count - 1);
        let pairs = (0..path_count).map(|path| (path * length, get_class(path * length)));
        let classes = Seeds::from_classes(pairs.clone()).unwrap();
        let label_sets =
            Seeds::from_label_sets(pairs.map(|(node, class)| (node, [class]))).unwrap();
        for method in build_propagators() {
            for seeds in [&classes, &label_sets] {
                let result = method.propagate(&graph, seeds).unwrap();
                for node in (0..graph.node_count()).filter(|&node| result.is_reached(node)) {
                    let context = format!("{}, {:?}, node {node}", method.name(), seeds.task());
                    assert_eq!(result.class_of(node), Some(get_class(node)), "{context}");
                    assert!(result.classes_of(node).all(|c| c == get_class(node)), "{context}");
                }
            }
        }
    }
}

#[test]
fn auto_predicts_an_absent_class_when_held_out_seeds_show_heterophily() {
    // Classes alternate along each path. The last path has a seed of class A only.
    let graph = build_paths(41, 6);
    let seed_nodes = (0..240).filter(|node| node % 6 < 4).chain([240]);
    let seeds: Vec<_> = seed_nodes.map(|node| (node, node % 2)).collect();
    assert_eq!(predict_labels(&Auto::new(), &graph, &seeds)[241], Some(B));
}

#[test]
fn auto_rejects_seeds_of_one_class() {
    let path = generate::grid(1, 6).unwrap();
    let one_class = Seeds::from_classes([(0, A), (3, A)]).unwrap();
    let one_label_set = Seeds::from_label_sets([(0, [A, B]), (3, [A, B])]).unwrap();
    for seeds in [&one_class, &one_label_set] {
        assert_error_contains(
            Auto::new().propagate(&path, seeds),
            &["one class", "2 seeds", "rank"],
        );
    }
    assert_error_contains(Auto::new().audit(&path, &one_class), &["one class"]);
    assert_eq!(Auto::new().suggest(&path, Some(&one_class), 2).unwrap().len(), 2);
}

#[test]
fn auto_interpolates_each_component_on_its_own_scale() {
    let graph = build_paths(2, 300);
    let predict = |offset: f64, scale: f64| {
        let get_value = |node: usize| (node as f64 / 9.0).sin();
        let first = (0..300).step_by(7).map(|node| (node, get_value(node)));
        let second = (300..600).step_by(7).map(|node| (node, offset + scale * get_value(node)));
        let seeds = Seeds::from_values(first.chain(second)).unwrap();
        let result = Auto::new().propagate(&graph, &seeds).unwrap();
        let values = (0..600).map(|node| result.value_of(node).unwrap());
        let restore = |(node, value)| if node < 300 { value } else { (value - offset) / scale };
        values.enumerate().map(restore).collect::<Vec<f64>>()
    };
    let expected = predict(0.0, 1.0);
    for (offset, scale) in [(1e9, 1.0), (0.0, 1e12), (0.0, 1e-12)] {
        let actual = predict(offset, scale);
        let mut errors = actual.iter().zip(&expected).map(|(a, b)| (a - b).abs());
        assert!(errors.all(|error| error < 1e-4), "offset {offset}, scale {scale}");
    }
}
