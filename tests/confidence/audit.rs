//! The audit's cut-offs for classes, label sets and real values.

use std::collections::BTreeSet;

use propagraph::graph::generate::{self, Planted};
use propagraph::{Auto, Seeds, with_threads};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};

fn compute_f1<T: Ord>(listed: impl Iterator<Item = T>, errors: &BTreeSet<T>) -> f64 {
    let listed: BTreeSet<_> = listed.collect();
    2.0 * listed.intersection(errors).count() as f64 / (listed.len() + errors.len()) as f64
}

#[test]
fn the_cut_off_beats_listing_every_disagreement() {
    let (graph, truth) = Planted::new(3000, 9000).classes(4).mixing(0.35).generate().unwrap();
    let flipped: BTreeSet<_> = (0..3000).step_by(20).collect();
    let get_label = |node: usize| (node, (truth[node] + usize::from(flipped.contains(&node))) % 4);
    let audit =
        Auto::new().audit(&graph, &Seeds::from_classes((0..3000).map(get_label)).unwrap()).unwrap();
    let disagreements =
        audit.verdicts().iter().filter(|verdict| verdict.suggested != verdict.given);
    let baseline = compute_f1(disagreements.map(|verdict| verdict.node), &flipped);
    let f1 = compute_f1(audit.suspects().map(|verdict| verdict.node), &flipped);
    assert!(f1 > baseline + 0.1, "{f1} against {baseline}");
    assert!(audit.verdicts().is_sorted_by(|a, b| a.error_probability >= b.error_probability));
}

#[test]
fn label_sets_list_spurious_and_missing_classes() {
    // 70 communities need two blocks of classes.
    for community_count in [5, 70] {
        let planted = Planted::new(2000, 24_000).classes(community_count).mixing(0.05);
        let (graph, truth) = planted.generate().unwrap();
        let (mut sets, mut errors) = (Vec::new(), [BTreeSet::new(), BTreeSet::new()]);
        for (node, &community) in truth.iter().enumerate() {
            let mut set = vec![10 * community, 1000 + community / 2];
            if node % 50 == 0 {
                errors[0].insert((node, set.swap_remove(0)));
            } else if node % 50 == 1 {
                set.push(10 * ((community + 1 + node / 50 % 4) % community_count));
                errors[1].insert((node, set[2]));
            }
            sets.push((node, set));
        }
        let audit =
            Auto::new().audit_label_sets(&graph, &Seeds::from_label_sets(sets).unwrap()).unwrap();
        for (errors, is_given) in errors.iter().zip([false, true]) {
            let suspects = audit.suspects().filter(|verdict| verdict.is_given == is_given);
            let f1 = compute_f1(suspects.map(|verdict| (verdict.node, verdict.class)), errors);
            assert!(f1 > 0.7, "{community_count} communities, is_given {is_given}: {f1}");
        }
    }
}

#[test]
fn label_sets_skip_the_only_seed_of_a_class() {
    let graph = generate::bridged_cliques(2, 30, 1.0).unwrap();
    let sets = (0..60).map(|node| (node, if node == 3 { vec![0, 7] } else { vec![node / 30] }));
    let audit =
        Auto::new().audit_label_sets(&graph, &Seeds::from_label_sets(sets).unwrap()).unwrap();
    assert_eq!((audit.verdicts().len(), audit.suspects().count()), (60, 0));
}

#[test]
fn values_list_outliers_but_not_their_neighbours() {
    let (graph, mut rng) = (generate::grid(30, 30).unwrap(), seed_rng(0));
    let mut values: Vec<f64> =
        (0..900).map(|node| f64::from(node / 30).sqrt() + rng.random_range(-0.5..0.5)).collect();
    let audit_values = |values: &[f64], thread_count| {
        let seeds = Seeds::from_values(values.iter().copied().enumerate()).unwrap();
        with_threads(thread_count, || Auto::new().audit_values(&graph, &seeds).unwrap()).unwrap()
    };
    assert!(audit_values(&values, 1).suspects().count() <= 1);
    let clean = values.clone();
    let errors = [(400, 1e6), (700, -300.0), (200, 6.0), (555, -3.0)];
    errors.iter().for_each(|&(node, error)| values[node] += error);
    let audit = audit_values(&values, 1);
    assert_eq!(
        audit.suspects().map(|verdict| verdict.node).collect::<Vec<_>>(),
        errors.map(|pair| pair.0)
    );
    for (verdict, (node, error)) in audit.suspects().zip(errors) {
        assert!(verdict.given == values[node] && verdict.z_score * error > 0.0);
        assert!((verdict.suggested - clean[node]).abs() < 1.0, "{verdict:?}");
    }
    assert_eq!(audit, audit_values(&values, 3));
}

#[test]
fn degenerate_values_have_finite_z_scores() {
    let graph = generate::grid(10, 10).unwrap();
    for (count, first_value, expected) in
        [(1, 5.0, &[][..]), (2, 9.0, &[]), (100, 5.0, &[]), (100, 9.0, &[0])]
    {
        let values = (0..count).map(|node| (node, if node == 0 { first_value } else { 5.0 }));
        let audit = Auto::new().audit_values(&graph, &Seeds::from_values(values).unwrap()).unwrap();
        assert!(audit.verdicts().iter().all(|verdict| verdict.z_score.is_finite()));
        assert_eq!(audit.suspects().map(|verdict| verdict.node).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_wrong_task_names_the_right_method() {
    let (graph, values) = (generate::grid(2, 2).unwrap(), Seeds::from_values([(0, 1.0)]).unwrap());
    assert_error_contains(Auto::new().audit_label_sets(&graph, &values), &["use audit_values"]);
    let sets = Seeds::from_label_sets([(0, [0]), (1, [1])]).unwrap();
    assert_error_contains(Auto::new().audit_values(&graph, &sets), &["use audit_label_sets"]);
}
