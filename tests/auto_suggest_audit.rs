//! `Auto::suggest` and `Auto::audit`.

mod common;

use std::collections::BTreeSet;

use common::*;
use propagraph::graph::generate::{self, Planted};
use propagraph::metrics::auc;
use propagraph::{Auto, Error, Graph, Progress, Seeds, with_threads};

/// Cliques of these sizes with no edge between them, and the clique of each node.
fn build_disjoint_cliques(sizes: &[usize]) -> (Graph<'static>, Vec<usize>) {
    let clique_ids: Vec<_> =
        (0..).zip(sizes).flat_map(|(clique, &size)| vec![clique; size]).collect();
    let pairs = (0..clique_ids.len()).flat_map(|to| (0..to).map(move |from| (from, to, 1.0)));
    let edges = pairs.filter(|edge| clique_ids[edge.0] == clique_ids[edge.1]);
    (Graph::from_edges(clique_ids.len(), edges).unwrap(), clique_ids)
}

fn collect_groups(nodes: &[usize], clique_ids: &[usize]) -> BTreeSet<usize> {
    nodes.iter().map(|&node| clique_ids[node]).collect()
}

#[test]
fn suggest_without_seeds_covers_every_community() {
    for seed in 0..3 {
        let planted = Planted::new(3000, 24_000).classes(6).mixing(0.1).seed(seed);
        let (graph, truth) = planted.generate().unwrap();
        let nodes = Auto::new().suggest(&graph, None, 12).unwrap();
        assert_eq!(collect_groups(&nodes, &truth).len(), 6, "seed {seed}");
    }
}

#[test]
fn suggest_prefers_communities_without_seeds() {
    let graph = generate::bridged_cliques(4, 30, 1.0).unwrap();
    let seeds = Seeds::from_classes([(5, 0), (6, 0), (65, 1), (66, 1)]).unwrap();
    let nodes = Auto::new().suggest(&graph, Some(&seeds), 2).unwrap();
    assert_eq!(nodes.iter().map(|node| node / 30).collect::<BTreeSet<_>>(), [1, 3].into());
}

#[test]
fn components_without_seeds_are_covered_largest_first() {
    let (graph, clique_ids) = build_disjoint_cliques(&[100, 2, 1, 5]);
    let seeds = Seeds::from_classes([(0, 0), (1, 1)]).unwrap();
    let nodes = Auto::new().suggest(&graph, Some(&seeds), 3).unwrap();
    assert!(nodes.iter().map(|&node| clique_ids[node]).eq([3, 1, 2]));
}

#[test]
fn suggest_does_not_oversample_tiny_components() {
    let (graph, clique_ids) = build_disjoint_cliques(&[&[100, 100][..], &[2; 20]].concat());
    // The pairs are 20 of the 22 components, but only a sixth of the nodes.
    for seed in 0..10 {
        let nodes = Auto::new().seed(seed).suggest(&graph, None, 6).unwrap();
        assert!(collect_groups(&nodes, &clique_ids).is_superset(&[0, 1].into()));
        assert!(nodes.iter().filter(|&&node| clique_ids[node] > 1).count() <= 2);
    }
}

#[test]
fn suggest_returns_each_non_seed_once() {
    for (node_count, edge_count) in [(3, 0), (40, 20), (700, 2000)] {
        let graph = generate_random_graph(node_count, edge_count, true, 1);
        let all_seeds = [
            Seeds::from_classes([(0, 0), (2, 1)]),
            Seeds::from_values([(0, 0.5), (2, 1.0)]),
            Seeds::from_label_sets([(0, [0]), (2, [1])]),
        ];
        for seeds in all_seeds {
            let mut suggested =
                Auto::new().suggest(&graph, Some(&seeds.unwrap()), usize::MAX).unwrap();
            suggested.sort_unstable();
            assert!(
                suggested.into_iter().eq((0..node_count).filter(|node| ![0, 2].contains(node)))
            );
        }
    }
}

/// Flips 20 of 400 labels, checks their ranks, and returns how many get their true class back.
fn count_corrected_labels(random_seed: u64) -> usize {
    let (graph, truth) =
        Planted::new(4000, 28_000).classes(4).seed(random_seed).generate().unwrap();
    let is_flipped = |node: usize| node.is_multiple_of(200);
    let given = |node: usize| (node, 10 * ((truth[node] + usize::from(is_flipped(node))) % 4));
    let seeds = Seeds::from_classes((0..4000).step_by(10).map(given)).unwrap();
    let audit = Auto::new().audit(&graph, &seeds).unwrap();

    let verdicts = audit.verdicts();
    assert!(verdicts.len() > 390 && verdicts.is_sorted_by_key(|seed| seed.given_probability));
    let ranked = verdicts.iter().map(|seed| (is_flipped(seed.node), -seed.given_probability));
    let (flipped, scores): (Vec<_>, Vec<_>) = ranked.unzip();
    assert!(auc(&flipped, &scores).unwrap() > 0.97);
    let corrected = audit
        .suspects()
        .filter(|seed| is_flipped(seed.node) && seed.suggested == 10 * truth[seed.node]);
    assert!(audit.suspects().count() < 30);
    corrected.count()
}

#[test]
fn audit_ranks_flipped_labels_first_and_suggests_the_true_class() {
    let corrected_count: usize = (0..6).map(count_corrected_labels).sum();
    assert!(corrected_count >= 102, "{corrected_count} of 120");
}

#[test]
fn audit_omits_seeds_without_cross_validated_predictions() {
    let (graph, _) = build_disjoint_cliques(&[6, 3, 1]);
    let seeds = Seeds::from_classes([(0, 0), (1, 0), (2, 0), (3, 1), (6, 0), (9, 0)]).unwrap();
    let audit = Auto::new().audit(&graph, &seeds).unwrap();
    let checked: BTreeSet<_> = audit.verdicts().iter().map(|seed| seed.node).collect();
    assert_eq!(checked, [0, 1, 2].into());
    let alone = Seeds::from_classes([(0, 0), (6, 1)]).unwrap();
    assert_eq!(Auto::new().audit(&graph, &alone).unwrap().verdicts(), []);
}

#[test]
fn suggest_and_audit_are_identical_across_thread_counts() {
    let (graph, truth) = Planted::new(6000, 30_000).classes(3).generate().unwrap();
    let seeds = Seeds::from_classes(truth.into_iter().enumerate().step_by(30)).unwrap();
    let suggest_and_audit = || {
        (
            Auto::new().suggest(&graph, Some(&seeds), 20).unwrap(),
            Auto::new().audit(&graph, &seeds).unwrap(),
        )
    };
    assert_eq!(
        with_threads(1, suggest_and_audit).unwrap(),
        with_threads(3, suggest_and_audit).unwrap()
    );
}

#[test]
fn invalid_arguments_and_cancellation_return_errors() {
    let (graph, auto) = (generate::grid(3, 3).unwrap(), Auto::new());
    let outside = Seeds::from_classes([(9, 0)]).unwrap();
    assert_error_contains(auto.suggest(&graph, None, 0), &["suggest", "at least 1"]);
    assert_error_contains(auto.suggest(&graph, Some(&outside), 1), &["node 9"]);
    assert_error_contains(auto.audit(&graph, &outside), &["node 9"]);
    assert_error_contains(
        auto.audit(&graph, &Seeds::from_values([(0, 1.0)]).unwrap()),
        &["one class a node"],
    );

    let (progress, seeds) =
        (Progress::new(), Seeds::from_classes([(0, 0), (1, 0), (8, 1)]).unwrap());
    progress.cancel();
    assert!(matches!(auto.suggest_with(&graph, None, 1, &progress), Err(Error::Cancelled)));
    assert!(matches!(auto.audit_with(&graph, &seeds, &progress), Err(Error::Cancelled)));
}
