//! Seed validation, and the decision rule that turns scores into labels.

mod common;

use common::*;
use ndarray::Array2;
use propagraph::graph::generate;
use propagraph::*;
use rand::RngExt;

#[test]
fn invalid_seeds_return_descriptive_errors() {
    assert_error_contains(Seeds::from_classes([]), &["no seeds"]);
    assert_error_contains(Seeds::from_values([]), &["no seeds"]);
    assert_error_contains(Seeds::from_label_sets([(0, [])]), &["no seeds"]);
    assert_error_contains(Seeds::from_classes([(3, 1), (3, 2)]), &["node 3", "1 and 2"]);
    assert_error_contains(Seeds::from_values([(3, f64::INFINITY)]), &["node 3", "inf"]);
    let seeds = Seeds::from_classes([(0, 1), (0, 1), (1, 2)]).unwrap();
    assert_error_contains(
        seeds.clone().decided_by(Decision::Priors(vec![(1, 1.0)])),
        &["[1]", "[1, 2]"],
    );
    assert_error_contains(
        seeds.decided_by(Decision::Priors(vec![(1, 1.0), (2, -1.0)])),
        &["prior is -1"],
    );
}

fn find_argmax(row: impl Iterator<Item = f64>) -> Option<usize> {
    row.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(column, _)| column)
}

#[test]
fn the_balanced_rule_follows_its_formula() {
    let graph = generate::grid(1, 501).unwrap();
    let seeds =
        Seeds::from_classes((0..12).map(|node| (node, [0, 0, 0, 0, 1, 2][node % 6]))).unwrap();
    let mut rng = seed_rng(0);
    let scores = Array2::from_shape_fn((501, 3), |(_, c)| rng.random_range(0.0..1.0 + c as f64));
    let shares = &scores / &scores.sum_axis(ndarray::Axis(0));
    let compute_margin = |row: ndarray::ArrayView1<'_, f64>| {
        let mut row = row.to_vec();
        row.sort_by(f64::total_cmp);
        1.0 - row[1] / row[2]
    };
    let mut margins: Vec<_> = shares.outer_iter().map(compute_margin).collect();
    margins.sort_by(f64::total_cmp);
    let balanced = &shares * &ndarray::arr1(&[9.0, 3.0, 3.0]).powf(margins[250] / 2.0);
    let signed = &scores - 0.7;
    let centred = &signed - &signed.mean_axis(ndarray::Axis(0)).unwrap();
    for (given, expected) in [(&scores, balanced), (&signed, centred)] {
        let result = Propagation::from_scores("own", &graph, &seeds, given.view()).unwrap();
        assert_eq!(result.scores(), given);
        assert!(
            (12..501).all(
                |node| result.class_of(node) == find_argmax(expected.row(node).iter().copied())
            )
        );
    }
}

#[test]
fn label_sets_overlap_where_their_communities_do() {
    let graph = generate::bridged_cliques(4, 10, 0.1).unwrap();
    let get_label_set = |node: usize| [&[3][..], &[3, 8], &[8], &[]][node / 10].to_vec();
    let seeds =
        Seeds::from_label_sets((2..40).step_by(5).map(|node| (node, get_label_set(node)))).unwrap();
    let result = Slp::new().propagate(&graph, &seeds).unwrap();
    for node in 0..40 {
        assert_eq!(result.classes_of(node).collect::<Vec<_>>(), get_label_set(node));
        let likely =
            result.probabilities_of(node).into_iter().map(|probability| probability >= 0.5);
        assert!(likely.eq([3, 8].map(|class| get_label_set(node).contains(&class))), "node {node}");
    }
}

#[test]
fn top_k_score_storage_gives_the_same_labels() {
    let (node_count, class_count) = (70_000, 1000);
    let path = generate::grid(1, node_count).unwrap();
    let seeds =
        Seeds::from_classes((0..class_count).map(|class| (70 * class + 35, class))).unwrap();
    let top_k = Slp::new().propagate(&path, &seeds).unwrap();
    let all = Slp::new().propagate(&path, &seeds.keep_all_scores()).unwrap();
    assert_eq!(top_k.scores().dim(), (node_count, 0));
    assert!(top_k.labels().eq(all.labels()));
    for node in (1..node_count).step_by(70) {
        assert_eq!(top_k.class_of(node), Some(node / 70));
        assert_eq!(top_k.score(node, node / 70), all.score(node, node / 70));
        assert_eq!(top_k.confidence(node), all.confidence(node));
    }
}

#[test]
fn out_of_range_node_is_reported_as_unreached() {
    let seeds = Seeds::from_classes([(0, 0)]).unwrap();
    let result = Slp::new().propagate(&generate::grid(1, 2).unwrap(), &seeds).unwrap();
    assert_eq!((result.class_of(2), result.score(2, 0), result.confidence(2)), (None, None, None));
    assert_eq!(
        (result.status(usize::MAX), result.classes_of(usize::MAX).count()),
        (Status::Unreached, 0)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn score_matrix_over_the_memory_limit_is_rejected() {
    let node_count = 2_000_000;
    let seeds =
        Seeds::from_classes((0..node_count).map(|node| (node, node))).unwrap().keep_all_scores();
    let result = Slp::new().propagate(&Graph::from_edges(node_count, []).unwrap(), &seeds);
    assert_error_contains(result, &["2000000 nodes by 2000000 classes", "MB"]);
}
