//! Contract tests: the invariants of every `Propagator`.

mod common;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use common::*;
use propagraph::graph::generate::{self, Planted};
use propagraph::*;

/// The same seed nodes as classes, as label sets and as real values.
fn build_task_seeds(labels: &[(usize, usize)]) -> [Seeds; 3] {
    let sets = labels.iter().map(|&(node, class)| (node, [class, 50].into_iter().take(node % 3)));
    let values = labels.iter().map(|&(node, class)| (node, class as f64 - 1.5));
    [
        Seeds::from_classes(labels.iter().map(|&(node, class)| (node, 10 * class + 7))).unwrap(),
        Seeds::from_label_sets(sets.chain([(labels[0].0, [0, 50].into_iter().take(1))])).unwrap(),
        Seeds::from_values(values).unwrap(),
    ]
}

/// Small graphs from mostly isolated nodes to dense, with 1 to 70 classes.
fn generate_small_inputs() -> impl Iterator<Item = (Graph<'static>, Seeds)> {
    let shapes = [
        (1, 0, 1, 1),
        (9, 0, 3, 2),
        (30, 60, 1, 1),
        (30, 60, 2, 2),
        (60, 40, 8, 2),
        (80, 90, 12, 3),
    ];
    let more = [(120, 3000, 15, 5), (40, 80, 40, 4), (300, 700, 140, 70)];
    (0..).zip(shapes.into_iter().chain(more)).flat_map(
        |(seed, (node_count, edge_count, seed_count, class_count))| {
            let graph = generate_random_graph(node_count, edge_count, seed % 2 == 1, seed);
            build_task_seeds(&sample_labels(node_count, seed_count, class_count, seed))
                .map(|seeds| (graph.clone(), seeds))
        },
    )
}

/// Whether each node has a path to a seed, by depth-first search.
fn find_seed_connected(graph: &Graph<'_>, seeds: &Seeds) -> Vec<bool> {
    let (mut is_connected, mut stack) = (vec![false; graph.node_count()], seeds.nodes().to_vec());
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut is_connected[node], true) {
            stack.extend(graph.neighbours(node).map(|(other, _)| other));
        }
    }
    is_connected
}

/// `Auto` rejects seeds that all have the same label.
fn accepts_seeds(method: &dyn Propagator, seeds: &Seeds) -> bool {
    method.name() != "auto" || seeds.task() == Task::Values || seeds.nodes().len() > 1
}

fn collect_label_sets(result: &Propagation) -> Vec<Vec<usize>> {
    (0..result.node_count()).map(|node| result.classes_of(node).collect()).collect()
}

fn sparsified_removes_edges(graph: &Graph<'_>) -> bool {
    let sparsifier = build_sparsified().sparsifier(graph, &Progress::new()).unwrap();
    sparsifier.graph().edge_count() < graph.edge_count()
}

#[test]
fn small_inputs_include_a_graph_that_sparsified_reduces() {
    assert!(generate_small_inputs().any(|(graph, _)| sparsified_removes_edges(&graph)));
}

#[test]
fn seeds_keep_their_classes_and_only_seed_components_are_reached() {
    for (method, (graph, seeds)) in build_propagators().iter().flat_map(|m| {
        generate_small_inputs().filter(|i| accepts_seeds(m.as_ref(), &i.1)).map(move |i| (m, i))
    }) {
        let name = format!("{} on {graph:?}, {:?}", method.name(), seeds.task());
        let result =
            method.propagate(&graph, &seeds).unwrap_or_else(|error| panic!("{name}: {error}"));
        let (scores, probabilities) = (result.scores(), result.probabilities());
        assert!(scores.iter().all(|score| score.is_finite()), "{name}");
        assert!(
            probabilities.iter().all(|probability| (0.0..=1.0).contains(probability)),
            "{name}"
        );
        for &seed in seeds.nodes() {
            assert_eq!(result.status(seed), Status::Seed, "{name}");
            assert!(result.classes_of(seed).eq(seeds.classes_of(seed)), "{name}");
        }
        for (node, is_connected) in find_seed_connected(&graph, &seeds).into_iter().enumerate() {
            let may_be_unreached = method.name() == "slp-paper" && is_connected;
            assert!(
                result.is_reached(node) == is_connected || may_be_unreached,
                "{name}, node {node}"
            );
            if !result.is_reached(node) {
                assert_eq!((result.class_of(node), result.value_of(node)), (None, None), "{name}");
                assert!(scores.row(node).iter().all(|&score| score == 0.0), "{name}");
            } else if seeds.task() == Task::Classes {
                let node_probabilities = probabilities.row(node);
                assert!((node_probabilities.sum() - 1.0).abs() < 1e-4, "{name}");
                let confidence = result.confidence(node).unwrap();
                assert!(
                    node_probabilities.iter().all(|&probability| probability < confidence + 1e-3),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn results_are_bit_identical_across_thread_counts() {
    let (planted, truth) = Planted::new(12_000, 60_000).classes(3).generate().unwrap();
    let labels: Vec<_> = truth.into_iter().enumerate().step_by(40).collect();
    let [classes, sets, values] = build_task_seeds(&labels);
    let (weighted, grid) =
        (generate_random_graph(12_000, 40_000, true, 1), generate::grid(100, 120).unwrap());
    assert!(sparsified_removes_edges(&planted));
    for method in build_propagators() {
        for (graph, seeds) in [(&planted, &classes), (&weighted, &sets), (&grid, &values)] {
            let [one, two, five] = [1, 2, 5].map(|threads| {
                let result = with_threads(threads, || method.propagate(graph, seeds));
                let result = result.unwrap().unwrap();
                let bits =
                    [result.scores(), result.probabilities().view()].map(|a| a.mapv(f64::to_bits));
                (bits, collect_label_sets(&result))
            });
            assert!(one == two && one == five, "{}, {:?}", method.name(), seeds.task());
        }
    }
}

#[test]
fn labels_are_invariant_to_weight_scale() {
    let corners = Seeds::from_classes([(0, 0), (8, 1), (72, 2), (80, 3)]).unwrap();
    let tied_input = (generate::grid(9, 9).unwrap(), corners);
    for method in build_propagators().iter().filter(|method| method.name() != "slp-paper") {
        for (graph, seeds) in generate_small_inputs()
            .filter(|input| accepts_seeds(method, &input.1))
            .chain([tied_input.clone()])
        {
            let unscaled = method.propagate(&graph, &seeds).unwrap();
            for factor in [1e-12, 1e12] {
                let name =
                    format!("{} on {graph:?} × {factor:e}, {:?}", method.name(), seeds.task());
                let scaled = method.propagate(&scale_weights(&graph, factor), &seeds).unwrap();
                let (expected, actual) =
                    (collect_label_sets(&unscaled), collect_label_sets(&scaled));
                for node in (0..graph.node_count()).filter(|&node| expected[node] != actual[node]) {
                    // Rounding moves the point where `Auto`'s optimizer stops, which can decide a
                    // near tie. Exact ties and other methods never change.
                    assert!(method.name() == "auto", "{name}");
                    let rival = unscaled.probabilities_of(node)[scaled.column_of(node).unwrap()];
                    let ratio = rival / unscaled.confidence(node).unwrap();
                    assert!((0.999..1.0).contains(&ratio), "{name}, node {node}: {ratio}");
                }
                for node in 0..graph.node_count() {
                    let [a, b] =
                        [&unscaled, &scaled].map(|result| result.value_of(node).unwrap_or(0.0));
                    assert!((a - b).abs() < 1e-3 * (1.0 + a.abs()), "{name}: {a} and {b}");
                }
            }
        }
    }
}

#[test]
fn progress_callback_is_called_and_can_cancel() {
    let graph = generate::grid(30, 30).unwrap();
    let seeds = Seeds::from_classes([(0, 0), (899, 1)]).unwrap();
    for method in build_propagators() {
        let (handle, step_count) = (Progress::new(), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&step_count);
        let progress = handle.clone().watch(move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            handle.cancel();
        });
        let result = method.propagate_with(&graph, &seeds, &progress);
        assert!(matches!(result, Err(Error::Cancelled)), "{}", method.name());
        assert!(step_count.load(Ordering::Relaxed) > 0);
    }
}

#[test]
fn out_of_range_seed_error_names_the_node() {
    let graph = generate::grid(2, 2).unwrap();
    for method in build_propagators() {
        for seeds in build_task_seeds(&[(0, 0), (17, 1)]) {
            assert_error_contains(method.propagate(&graph, &seeds), &["node 17", "4"]);
        }
    }
}

#[test]
fn priors_set_the_predicted_class_proportions() {
    let (graph, truth) = Planted::new(3000, 15_000).classes(3).mixing(0.7).generate().unwrap();
    let priors = vec![(0, 0.2), (1, 0.3), (2, 0.5)];
    let seeds = Seeds::from_classes(truth.into_iter().enumerate().step_by(30)).unwrap();
    let seeds = seeds.decided_by(Decision::Priors(priors.clone())).unwrap();
    for method in build_propagators() {
        let result = method.propagate(&graph, &seeds).unwrap();
        let reached_count = result.labels().flatten().count() as f64;
        for &(class, prior) in &priors {
            let share = result.labels().filter(|&label| label == Some(class)).count() as f64
                / reached_count;
            assert!((share - prior).abs() < 0.02, "{}: {share} for {prior}", method.name());
        }
    }
}

#[track_caller]
fn assert_results_equal(actual: &Propagation, expected: &Propagation) {
    assert_eq!(actual.run(), expected.run());
    assert_eq!(actual.scores(), expected.scores(), "{expected:?}");
    assert_eq!(actual.probabilities(), expected.probabilities(), "{expected:?}");
    assert_eq!(collect_label_sets(actual), collect_label_sets(expected), "{expected:?}");
}

#[test]
fn propagate_dataset_and_clone_equal_propagate() {
    let graph = generate_random_graph(80, 120, true, 1);
    for method in build_propagators() {
        for seeds in build_task_seeds(&sample_labels(80, 12, 3, 1)) {
            let expected = method.propagate(&graph, &seeds).unwrap();
            let result = method.propagate_dataset(&Dataset::new(&graph), &seeds).unwrap();
            assert_results_equal(&result, &expected);
            assert_results_equal(&Propagation::clone(&result), &expected);
        }
    }
}

#[test]
fn auto_fit_then_predict_equals_propagate() {
    let (graph, truth) = Planted::new(300, 1500).classes(3).generate().unwrap();
    let labels: Vec<_> = truth.into_iter().enumerate().step_by(4).collect();
    let (auto, dataset) = (Auto::new().seed(3), Dataset::new(&graph));
    for seeds in build_task_seeds(&labels) {
        let result = auto.fit(&dataset, &seeds).unwrap().predict(&dataset).unwrap();
        assert_results_equal(&result, &auto.propagate(&graph, &seeds).unwrap());
    }
}

/// A user-defined method that returns fixed calibrated probabilities and a note.
struct FixedProbabilities(ndarray::Array2<f64>);

impl Propagator for FixedProbabilities {
    fn name(&self) -> &'static str {
        "fixed"
    }

    fn propagate_with(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        _: &Progress,
    ) -> Result<Propagation> {
        let mut result = Propagation::from_probabilities(self.name(), graph, seeds, self.0.view())?;
        result.run_mut().notes.push("calibrated offline".into());
        Ok(result)
    }
}

#[test]
fn custom_propagator_returns_notes_and_probabilities_unchanged() {
    let graph = generate::grid(1, 5).unwrap();
    let seeds = Seeds::from_classes([(0, 0), (4, 1)]).unwrap();
    // Class mass normalization would assign node 3 to class 1.
    let expected =
        ndarray::array![[1., 0.], [0.875, 0.125], [0.75, 0.25], [0.625, 0.375], [0., 1.]];
    let method = FixedProbabilities(expected.clone());
    let result = method.propagate_dataset(&Dataset::new(&graph), &seeds).unwrap();
    assert_eq!(result.run().method, "fixed");
    assert_eq!(result.run().notes, ["calibrated offline"]);
    assert_eq!(result.probabilities(), expected);
    assert_eq!((result.class_of(3), result.confidence(3)), (Some(0), Some(0.625)));
    assert_error_contains(
        FixedProbabilities(expected * 2.0).propagate(&graph, &seeds),
        &["probability"],
    );
}
