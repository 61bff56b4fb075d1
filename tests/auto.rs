//! `Auto` on planted graphs with known classes, and on inputs where fixed diffusion fails.

mod common;

use common::*;
use propagraph::graph::generate::{self, Planted};
use propagraph::metrics::{calibration_error, f1_of_sets};
use propagraph::solvers::Harmonic;
use propagraph::{Auto, Decision, Graph, Propagation, Propagator, Seeds, Status};
use rand::RngExt;

fn select_every_nth(step: usize, truth: &[usize]) -> Seeds {
    Seeds::from_classes(truth.iter().copied().enumerate().step_by(step)).unwrap()
}

fn select_first_per_class(count: usize, truth: &[usize]) -> Seeds {
    let is_early = |&(node, class): &(usize, usize)| {
        truth[..node].iter().filter(|&&other| other == class).count() < count
    };
    Seeds::from_classes(truth.iter().copied().enumerate().take(500).filter(is_early)).unwrap()
}

fn iter_inferred(result: &Propagation) -> impl Iterator<Item = usize> + '_ {
    (0..result.node_count()).filter(|&node| result.status(node) == Status::Inferred)
}

fn compute_accuracy(result: &Propagation, truth: &[usize]) -> f64 {
    let correct = iter_inferred(result).filter(|&node| result.class_of(node) == Some(truth[node]));
    correct.count() as f64 / iter_inferred(result).count() as f64
}

fn run_auto(graph: &Graph<'_>, seeds: &Seeds) -> Propagation {
    Auto::new().propagate(graph, seeds).unwrap()
}

/// Node `i` has class `i % class_count`, and five edges to random nodes of `partner(class)`.
fn generate_heterophilous(
    node_count: usize,
    class_count: usize,
    partner: impl Fn(usize) -> usize,
) -> (Graph<'static>, Vec<usize>) {
    let mut rng = seed_rng(1);
    let edges = (0..5 * node_count).map(|edge| {
        let from = edge % node_count;
        (
            from,
            rng.random_range(0..node_count / class_count) * class_count
                + partner(from % class_count),
            1.0,
        )
    });
    (
        Graph::from_edges(node_count, edges).unwrap(),
        (0..node_count).map(|node| node % class_count).collect(),
    )
}

#[test]
fn accuracy_is_high_at_every_label_rate() {
    let (graph, truth) = Planted::new(2000, 16_000).classes(3).mixing(0.15).generate().unwrap();
    let nearly_all = truth.iter().copied().enumerate().filter(|(node, _)| node % 20 != 0);
    let nearly_all = Seeds::from_classes(nearly_all).unwrap();
    for seeds in [
        select_first_per_class(1, &truth),
        select_first_per_class(3, &truth),
        select_every_nth(20, &truth),
        nearly_all,
    ] {
        let actual = compute_accuracy(&run_auto(&graph, &seeds), &truth);
        assert!(actual > 0.95, "{actual} from {} seeds", seeds.nodes().len());
    }
}

#[test]
fn accuracy_exceeds_harmonic_on_a_noisy_graph() {
    let (graph, truth) = Planted::new(5000, 25_000).classes(5).mixing(0.45).generate().unwrap();
    let seeds = select_every_nth(25, &truth);
    let harmonic = compute_accuracy(&Harmonic::new().propagate(&graph, &seeds).unwrap(), &truth);
    let auto_score = compute_accuracy(&run_auto(&graph, &seeds), &truth);
    assert!(auto_score > harmonic + 0.05, "{auto_score} against {harmonic}");
}

#[test]
fn probabilities_are_calibrated_and_held_out_accuracy_is_unbiased() {
    let (graph, truth) = Planted::new(8000, 32_000).classes(4).mixing(0.6).generate().unwrap();
    let result = run_auto(&graph, &select_every_nth(8, &truth));
    let get_outcome =
        |node| (result.class_of(node) == Some(truth[node]), result.confidence(node).unwrap());
    let (is_correct, confidences): (Vec<_>, Vec<_>) =
        iter_inferred(&result).map(get_outcome).unzip();
    let (error, actual) =
        (calibration_error(&is_correct, &confidences).unwrap(), compute_accuracy(&result, &truth));
    assert!(
        (0.5..0.9).contains(&actual),
        "the graph should give an accuracy from 0.5 to 0.9: {actual}"
    );
    assert!(error < 0.04, "{error}");
    let estimated = result.run().held_out_accuracy.unwrap();
    assert!((estimated - actual).abs() < 0.06, "{estimated} against {actual}");
    assert!(result.run().notes[0].contains("neighbours tend to agree"));
}

#[test]
fn confidence_is_low_for_random_labels() {
    let graph = generate_connected_graph(3000, 12_000, false, 3);
    let result = run_auto(&graph, &Seeds::from_classes(sample_labels(3000, 600, 10, 4)).unwrap());
    let confidence: f64 = iter_inferred(&result).map(|node| result.confidence(node).unwrap()).sum();
    assert!(confidence / 2400.0 < 0.2, "{}", confidence / 2400.0);
    assert!(result.run().held_out_accuracy.unwrap() < 0.16, "{:?}", result.run());
}

#[test]
fn three_seeds_per_class_recover_a_bipartition() {
    let (graph, truth) = generate_heterophilous(4000, 2, |class| 1 - class);
    let result = run_auto(&graph, &select_first_per_class(3, &truth));
    assert_eq!(compute_accuracy(&result, &truth), 1.0);
    assert!(result.run().notes[0].contains("neighbours tend to differ"));
}

#[test]
fn bipartite_communities_are_not_split_by_partition() {
    // Classes 0 and 1 are the two partitions of one bipartite community, and 2 and 3 of another.
    let (sides, _) = generate_heterophilous(2000, 4, |class| class ^ 1);
    let links = (0..100).map(|link| (20 * link, 20 * link + 3, 1.0));
    let edges = sides.edges().map(|(u, v, w)| (u, v, w.into())).chain(links);
    let graph = Graph::from_edges(2000, edges).unwrap();
    let truth: Vec<_> = (0..2000).map(|node| node % 4 / 2).collect();
    let result = run_auto(&graph, &Seeds::from_classes([(4, 0), (7, 1)]).unwrap());
    assert!(compute_accuracy(&result, &truth) > 0.99, "{}", compute_accuracy(&result, &truth));
}

#[test]
fn learns_class_compatibility_under_heterophily() {
    let (graph, truth) = generate_heterophilous(3000, 5, |class| (class + 1) % 5);
    let actual = compute_accuracy(&run_auto(&graph, &select_every_nth(13, &truth)), &truth);
    assert!(actual > 0.97, "{actual}");
}

#[test]
fn paths_of_any_length_split_at_the_midpoint() {
    for length in [4, 6, 10, 24, 40, 44, 60, 2000] {
        let seeds = Seeds::from_classes([(0, 0), (length - 1, 1)]).unwrap();
        let result = run_auto(&generate::grid(1, length).unwrap(), &seeds);
        assert!(result.labels().eq((0..length).map(|node| Some(2 * node / length))), "{length}");
    }
}

#[test]
fn pendant_path_gets_the_label_of_its_attachment_node() {
    let (body, truth) = Planted::new(20_000, 100_000).classes(2).mixing(0.05).generate().unwrap();
    let tail =
        (20_000..20_060).map(|node| (if node == 20_000 { 100 } else { node - 1 }, node, 1.0));
    let edges = body.edges().map(|(u, v, w)| (u, v, w.into())).chain(tail);
    let result =
        run_auto(&Graph::from_edges(20_060, edges).unwrap(), &select_every_nth(100, &truth));
    assert!(result.labels().skip(20_000).all(|label| label == Some(truth[100])));
}

#[test]
fn many_seeds_shorten_the_diffusion_but_reach_a_long_tail() {
    let (graph, truth) = Planted::new(2000, 20_000).classes(2).generate().unwrap();
    let tail = (2000..2100).map(|node| (node, if node == 2000 { 0 } else { node - 1 }, 1.0));
    let edges = graph.edges().map(|(from, to, _)| (from, to, 1.0));
    let graph = Graph::from_edges(2100, edges.chain(tail)).unwrap();
    let result = run_auto(&graph, &select_every_nth(5, &truth));
    assert!(result.run().notes.iter().any(|note| note.contains("more than 8 hops")));
    assert!((2000..2100).all(|node| result.class_of(node) == Some(truth[0])));
}

#[test]
fn a_single_seed_labels_only_its_component() {
    let graph = Graph::from_edges(7, [(0, 1, 1.0), (1, 2, 1.0), (3, 4, 1.0)]).unwrap();
    let result = run_auto(&graph, &Seeds::from_classes([(0, 7), (6, 9)]).unwrap());
    assert!(result.labels().eq([Some(7), Some(7), Some(7), None, None, None, Some(9)]));
    assert_eq!(result.run().held_out_accuracy, None);
}

#[test]
fn isolated_nodes_change_no_score() {
    let (graph, truth) = Planted::new(1000, 4000).classes(3).mixing(0.5).generate().unwrap();
    let spread = graph.edges().map(|(u, v, w)| (3 * u, 3 * v, w.into()));
    let seeds = truth.iter().enumerate().step_by(10).map(|(node, &class)| (3 * node, class));
    let padded =
        run_auto(&Graph::from_edges(3000, spread).unwrap(), &Seeds::from_classes(seeds).unwrap());
    let plain = run_auto(&graph, &select_every_nth(10, &truth));
    assert_eq!(padded.scores().slice(ndarray::s![..;3, ..]), plain.scores());
}

/// Runs `Auto` on 260 weakly bridged cliques of six nodes, each one class with two seeds, padded
/// with isolated nodes to `node_count`. Asserts that every clique gets its class.
fn label_260_cliques(node_count: usize) -> Propagation {
    let cliques = generate::bridged_cliques(260, 6, 0.1).unwrap();
    let edges = cliques.edges().map(|(u, v, weight)| (u, v, weight.into()));
    let seeds = Seeds::from_classes((1..1560).step_by(3).map(|node| (node, node / 6))).unwrap();
    let result = run_auto(&Graph::from_edges(node_count, edges).unwrap(), &seeds);
    for node in 0..node_count {
        assert_eq!(result.class_of(node), (node < 1560).then_some(node / 6), "node {node}");
    }
    result
}

#[test]
fn over_256_classes_keep_all_scores_on_a_small_graph() {
    assert_eq!(label_260_cliques(1600).scores().dim(), (1600, 260));
}

/// More than 2^26 scores select the one-vs-rest head and top-k score storage.
#[test]
fn over_256_classes_keep_top_scores_on_a_large_graph() {
    let node_count = (1 << 26) / 260 + 1;
    assert_eq!(label_260_cliques(node_count).scores().dim(), (node_count, 0));
}

#[test]
fn scores_sum_to_one_for_extreme_weights() {
    let mut rng = seed_rng(5);
    let shape = generate_connected_graph(400, 600, false, 6);
    let edges = shape.edges().map(|(u, v, _)| (u, v, 10_f64.powf(rng.random_range(-30.0..30.0))));
    let graph = Graph::from_edges(400, edges).unwrap();
    let result = run_auto(&graph, &Seeds::from_classes(sample_labels(400, 40, 3, 7)).unwrap());
    assert!(result.scores().outer_iter().all(|row| (row.sum() - 1.0).abs() < 1e-4));
}

#[test]
fn priors_improve_accuracy_with_imbalanced_seeds() {
    let (graph, truth) = Planted::new(4000, 20_000).classes(4).mixing(0.4).generate().unwrap();
    let share = |class| (class, truth.iter().filter(|&&other| other == class).count() as f64);
    let skewed = truth
        .iter()
        .copied()
        .enumerate()
        .filter(|&(node, class)| node < if class == 3 { 600 } else { 30 });
    let seeds = Seeds::from_classes(skewed).unwrap();
    let without = compute_accuracy(&run_auto(&graph, &seeds), &truth);
    let seeds = seeds.decided_by(Decision::Priors((0..4).map(share).collect())).unwrap();
    let with = compute_accuracy(&run_auto(&graph, &seeds), &truth);
    assert!(with > without + 0.02, "{with} against {without}");
}

/// Each node is in one or two of the communities, and has five edges inside each.
fn generate_overlapping(
    node_count: usize,
    community_count: usize,
) -> (Graph<'static>, Vec<Vec<usize>>) {
    let (mut rng, mut members) = (seed_rng(8), vec![Vec::new(); community_count]);
    let mut sets = vec![Vec::new(); node_count];
    for (node, set) in sets.iter_mut().enumerate() {
        set.extend((0..1 + node % 2).map(|_| rng.random_range(0..community_count)));
        set.sort_unstable();
        set.dedup();
        set.iter().for_each(|&community| members[community].push(node));
    }
    let mut edges = Vec::new();
    for group in &members {
        for &node in group.iter().cycle().take(5 * group.len()) {
            edges.push((node, group[rng.random_range(0..group.len())], 1.0));
        }
    }
    (Graph::from_edges(node_count, edges).unwrap(), sets)
}

#[test]
fn recovers_overlapping_communities() {
    for community_count in [6, 150] {
        let (graph, sets) = generate_overlapping(3000, community_count);
        let seeds = Seeds::from_label_sets(sets.iter().cloned().enumerate().step_by(5)).unwrap();
        let f1 = |result: Propagation| {
            let pair = |node: usize| (sets[node].clone(), result.classes_of(node).collect());
            let (truth, actual): (Vec<Vec<_>>, Vec<Vec<_>>) =
                iter_inferred(&result).map(pair).unzip();
            f1_of_sets(&truth, &actual).unwrap().micro
        };
        let (auto_score, harmonic) =
            (f1(run_auto(&graph, &seeds)), f1(Harmonic::new().propagate(&graph, &seeds).unwrap()));
        assert!(
            auto_score > 0.8 && auto_score > harmonic,
            "{auto_score} against {harmonic} for {community_count}"
        );
    }
}

#[test]
fn path_nodes_get_the_label_set_of_the_nearer_seed() {
    for length in [4, 10, 200] {
        let seeds = Seeds::from_label_sets([(0, vec![0, 2]), (length - 1, vec![1, 2])]).unwrap();
        let result = run_auto(&generate::grid(1, length).unwrap(), &seeds);
        for node in 0..length {
            assert!(result.classes_of(node).eq([2 * node / length, 2]), "node {node} of {length}");
        }
    }
}

#[test]
fn values_are_interpolated_at_any_scale() {
    for unit in [1e-200, 1.0, 1e300] {
        let seeds = Seeds::from_values([(0, -unit), (100, unit)]).unwrap();
        let result = run_auto(&generate::grid(1, 101).unwrap(), &seeds);
        for node in 0..101 {
            assert!(
                (result.value_of(node).unwrap() / unit - (node as f64 / 50.0 - 1.0)).abs() < 1e-4
            );
        }
    }
}

#[test]
fn constant_seed_values_give_constant_predictions() {
    let seeds = Seeds::from_values((0..400).step_by(7).map(|node| (node, 2.5))).unwrap();
    let result = run_auto(&generate::grid(20, 20).unwrap(), &seeds);
    assert!((0..400).all(|node| result.value_of(node) == Some(2.5)));
}

#[test]
fn noisy_values_are_predicted_better_than_by_interpolation() {
    let (graph, truth) = Planted::new(4000, 24_000).classes(4).generate().unwrap();
    let mut rng = seed_rng(9);
    let noisy =
        (0..4000).step_by(10).map(|node| (node, truth[node] as f64 + rng.random_range(-1.0..1.0)));
    let seeds = Seeds::from_values(noisy).unwrap();
    let error = |result: Propagation| {
        iter_inferred(&result)
            .map(|node| (result.value_of(node).unwrap() - truth[node] as f64).powi(2))
            .sum::<f64>()
    };
    let (auto_score, harmonic) = (
        error(run_auto(&graph, &seeds)),
        error(Harmonic::new().propagate(&graph, &seeds).unwrap()),
    );
    assert!(auto_score < 0.6 * harmonic, "{auto_score} against {harmonic}");
}

#[test]
fn calibration_error_weights_bins_by_size() {
    let (right, confidences) = ([true, false, false, true], [0.9, 0.9, 0.9, 0.5]);
    let expected = 0.75 * (0.9 - 1.0 / 3.0) + 0.25 * 0.5;
    assert!((calibration_error(&right, &confidences).unwrap() - expected).abs() < 1e-12);
    assert_error_contains(calibration_error(&[true], &[f64::NAN]), &["confidence", "NaN"]);
    assert_error_contains(calibration_error(&[], &[]), &["at least 1"]);
}
