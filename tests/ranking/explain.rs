use propagraph::auto::{DisplayNames, Explanation};
use propagraph::{
    Auto, Dataset, Decision, Graph, NodeFeatures, Progress, Propagator, Seeds, Status,
};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{build_relation, generate_directed, generate_features, generate_planted};

const NAMES: DisplayNames<'_> =
    DisplayNames { node: &|node| format!("n{node}"), class: &|class| format!("c{class}") };

fn explain_nodes(
    dataset: &Dataset<'_>,
    seeds: &Seeds,
    nodes: &[usize],
    seed_count: usize,
) -> Vec<Explanation> {
    Auto::new().explain_with(dataset, seeds, nodes, Some(seed_count), &Progress::new()).unwrap()
}

/// The label and the score of each node, by `label` or, with one class, by `rank`.
fn compute_results(dataset: &Dataset<'_>, seeds: &Seeds) -> Vec<(Option<usize>, Option<f64>)> {
    if seeds.classes().len() == 1 {
        let ranking = Auto::new().rank(dataset, seeds.nodes()).unwrap();
        return ranking.scores().iter().map(|&score| (None, Some(score))).collect();
    }
    let result = Auto::new().propagate_dataset(dataset, seeds).unwrap();
    (0..result.node_count()).map(|node| (result.class_of(node), result.confidence(node))).collect()
}

/// Twelve arcs of three classes. Unlike in a planted partition, where self-training recovers a class
/// from any of its seeds, a label here depends on particular seeds.
fn generate_ring_lattice() -> (Graph<'static>, Vec<usize>) {
    let edges =
        (0..300).flat_map(|node| [1, 2, 5].map(|offset| (node, (node + offset) % 300, 1.0)));
    (Graph::from_edges(300, edges).unwrap(), (0..300).map(|node| node / 25 % 3).collect())
}

/// Runs `check` with classes and with positives, each without features and with them.
fn for_each_problem(
    (graph, mut classes): (Graph<'static>, Vec<usize>),
    check: impl Fn(&Dataset<'_>, &Seeds, &[usize]),
) {
    let graph = graph.with_isolated_nodes(1).unwrap();
    classes.push(0);
    let features = generate_features(&classes, 0.5);
    let with_features =
        Dataset::new(&graph).with_features(NodeFeatures::try_from(&features).unwrap());
    for dataset in [Dataset::new(&graph), with_features.unwrap()] {
        for class_count in [3, 1] {
            let labels = classes.iter().copied().enumerate().take(300).step_by(7);
            check(
                &dataset,
                &Seeds::from_classes(labels.filter(|label| label.1 < class_count)).unwrap(),
                &classes,
            );
        }
    }
}

#[test]
fn explains_the_result_of_label_and_rank() {
    for_each_problem(generate_planted(), |dataset, seeds, _| {
        let (expected, graph) = (compute_results(dataset, seeds), dataset.graph());
        let nodes: Vec<_> = (0..=300).rev().step_by(20).collect();
        for (item, node) in explain_nodes(dataset, seeds, &nodes, usize::MAX).iter().zip(nodes) {
            assert_eq!((item.node, (item.class, item.score)), (node, expected[node]));
            let is_unreached = graph.neighbours(node).len() == 0 && dataset.features().is_none();
            assert_eq!(item.status == Status::Seed, seeds.class_of(node).is_some());
            if is_unreached || item.status == Status::Seed {
                assert!(item.status != Status::Inferred && item.seeds.is_empty());
                continue;
            }
            assert!(
                (item.sources.iter().map(|source| source.1.abs()).sum::<f64>() - 1.0).abs() < 1e-9
            );
            assert!((item.seeds.iter().map(|seed| seed.share).sum::<f64>() - 1.0).abs() < 1e-9);
            assert!(item.seeds.is_sorted_by(|a, b| a.share >= b.share));
            for seed in &item.seeds {
                let walk: Vec<_> =
                    [node].into_iter().chain(seed.path.iter().map(|step| step.node)).collect();
                assert!(walk.windows(2).all(|edge| graph.weight(edge[0], edge[1]).is_some()));
                assert!(walk.last() == Some(&seed.node) || seed.feature_share == seed.share);
            }
        }
    });
}

/// The log odds of `class` at `node`, over the L2 norm of those of all unlabelled nodes. A refit
/// without some seeds changes the temperature, which scales the log odds of every node.
fn compute_relative_log_odds(
    dataset: &Dataset<'_>,
    seeds: &Seeds,
    node: usize,
    class: usize,
) -> f64 {
    let result = Auto::new().propagate_dataset(dataset, seeds).unwrap();
    let compute_log_odds = |node| {
        let mut probabilities = result.probabilities_of(node);
        let probability = probabilities.remove(class);
        ((probability + 1e-30) / (probabilities.iter().sum::<f64>() + 1e-30)).ln()
    };
    let inferred = (0..result.node_count()).filter(|&node| result.status(node) == Status::Inferred);
    compute_log_odds(node) / inferred.map(|node| compute_log_odds(node).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn removing_the_top_seeds_lowers_the_score_more_than_removing_random_ones() {
    for_each_problem(generate_ring_lattice(), |dataset, seeds, classes| {
        // With features every seed of a class trains its models, so this control is too strict.
        if dataset.features().is_some() && seeds.classes().len() > 1 {
            return;
        }
        let nodes: Vec<_> =
            (0..300).filter(|&node| classes[node] == 0 && node % 7 == 3).step_by(2).collect();
        let mut generator = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut win_count = 0;
        for item in explain_nodes(dataset, seeds, &nodes, 3) {
            let score_without = |removed: &[usize]| {
                let kept =
                    Seeds::from_classes(seeds.labels().filter(|label| !removed.contains(&label.0)))
                        .unwrap();
                match item.class {
                    None => Auto::new().rank(dataset, kept.nodes()).unwrap().scores()[item.node],
                    Some(class) => compute_relative_log_odds(dataset, &kept, item.node, class),
                }
            };
            // Random seeds of the same class are a stricter control than those of any class.
            let same_class = seeds.labels().filter(|label| label.1 == item.class.unwrap_or(0));
            let mut random: Vec<_> = same_class.map(|label| label.0).collect();
            random.shuffle(&mut generator);
            let top: Vec<_> = item.seeds.iter().map(|seed| seed.node).collect();
            win_count += usize::from(score_without(&top) < score_without(&random[..top.len()]));
        }
        // A refit changes the folds, so a single comparison is noisy.
        assert!(
            4 * win_count >= 3 * nodes.len(),
            "{win_count} of {}, {:?}",
            nodes.len(),
            seeds.classes()
        );
    });
}

#[test]
fn removing_the_top_seeds_lowers_the_reported_confidence_more_in_the_mean() {
    for_each_problem(generate_planted(), |dataset, seeds, classes| {
        let nodes: Vec<_> = (0..300)
            .filter(|&node| classes[node] == 0 && seeds.class_of(node).is_none())
            .take(12)
            .collect();
        let (mut generator, mut totals) = (Xoshiro256PlusPlus::seed_from_u64(0), [0.0; 2]);
        for item in explain_nodes(dataset, seeds, &nodes, 3) {
            let (top, mut random) =
                (Vec::from_iter(item.seeds.iter().map(|seed| seed.node)), seeds.nodes().to_vec());
            random.shuffle(&mut generator);
            for (total, removed) in totals.iter_mut().zip([&top[..], &random[..top.len()]]) {
                let kept =
                    Seeds::from_classes(seeds.labels().filter(|label| !removed.contains(&label.0)))
                        .unwrap();
                *total += match item.class {
                    None => Auto::new().rank(dataset, kept.nodes()).unwrap().scores()[item.node],
                    Some(class) => Auto::new()
                        .propagate_dataset(dataset, &kept)
                        .unwrap()
                        .probabilities_of(item.node)[class],
                };
            }
        }
        assert!(totals[0] < totals[1], "{totals:?} for {:?}", seeds.classes());
    });
}

#[test]
fn features_explain_a_node_without_edges() {
    for_each_problem(generate_planted(), |dataset, seeds, classes| {
        let item = Auto::new().explain(dataset, seeds, 300).unwrap();
        if dataset.features().is_some() {
            assert!(item.sources.iter().any(|source| source.0 == "features"));
            assert_eq!(item.seeds.len(), 5);
            assert!(
                item.seeds
                    .iter()
                    .all(|seed| seed.path.is_empty()
                        && classes[seed.node] == item.class.unwrap_or(0))
            );
        } else {
            assert!(item.to_text(NAMES).starts_with("n300: unreached"));
        }
    });
}

#[test]
fn the_path_is_the_most_probable_walk() {
    // The direct edge has probability 1/21, and the path through node 1 about 1/2.
    let graph =
        Graph::from_edges(4, [(0, 3, 1.0), (0, 1, 20.0), (1, 3, 20.0), (2, 3, 1.0)]).unwrap();
    let item = Auto::new().explain(&graph, &Seeds::from_classes([(3, 0)]).unwrap(), 0).unwrap();
    assert_eq!(item.format_path(&item.seeds[0], NAMES), "n0 -- n1 -- n3");
}

#[test]
fn paths_and_sources_name_relations_and_directions() {
    let relations =
        [build_relation("pays", 4, &[(0, 1), (2, 1)]), build_relation("owns", 4, &[(2, 3)])];
    let graph = Graph::from_relations(relations).unwrap();
    let item = Auto::new().explain(&graph, &Seeds::from_classes([(3, 0)]).unwrap(), 0).unwrap();
    assert_eq!(
        item.format_path(&item.seeds[0], NAMES),
        "n0 -[pays]-> n1 <-[pays]- n2 -[owns]-> n3"
    );

    let seeds = Seeds::from_classes((0..20).map(|index| (2 * index, 0))).unwrap();
    assert_eq!(
        Auto::new().explain(&generate_directed(), &seeds, 100).unwrap().sources[0].0,
        "pays"
    );
}

#[test]
fn a_label_is_attributed_to_the_relation_that_predicts_it() {
    let (graph, seeds) =
        (generate_directed(), Seeds::from_classes((0..60).map(|node| (node, node % 2))).unwrap());
    let item = Auto::new().explain(&graph, &seeds, 100).unwrap();
    assert_eq!((item.class, item.score), compute_results(&Dataset::new(&graph), &seeds)[100]);
    assert_eq!((item.class, &*item.sources[0].0, item.seeds[0].class), (Some(0), "pays", Some(0)));
}

#[test]
fn distant_nodes_and_priors_keep_the_result_of_label() {
    let path = Graph::from_edges(200, (0..199).map(|node| (node, node + 1, 1.0))).unwrap();
    let seeds = Seeds::from_classes([(0, 0), (199, 1)]).unwrap();
    let with_priors = seeds.clone().decided_by(Decision::Priors(vec![(0, 0.7), (1, 0.3)])).unwrap();
    for (seeds, node) in [(&seeds, 3), (&seeds, 60), (&with_priors, 3)] {
        let item = Auto::new().explain(&path, seeds, node).unwrap();
        assert_eq!((item.class, item.score), compute_results(&Dataset::new(&path), seeds)[node]);
        assert_eq!((item.seeds[0].node, item.seeds[0].path.len()), (0, node));
    }
}

#[test]
fn under_heterophily_neighbours_of_another_class_are_support() {
    let edges =
        (0..100).flat_map(|node| [1, 7, 23].map(|offset| (node, (node + offset) % 100, 1.0)));
    let graph = Graph::from_edges(100, edges).unwrap();
    let seeds = Seeds::from_classes((0..100).step_by(3).map(|node| (node, node % 2))).unwrap();
    let item = explain_nodes(&Dataset::new(&graph), &seeds, &[50], 10).remove(0);
    assert_eq!(item.class, Some(0));
    assert!(item.seeds.iter().any(|seed| seed.class == Some(1) && seed.path.len() == 1));
}

#[test]
fn invalid_requests_are_errors() {
    let graph = Graph::from_edges(3, [(0, 1, 1.0)]).unwrap();
    assert!(Auto::new().explain(&graph, &Seeds::from_classes([(0, 0)]).unwrap(), 3).is_err());
    let error =
        Auto::new().explain(&graph, &Seeds::from_values([(0, 1.0)]).unwrap(), 1).unwrap_err();
    assert!(error.to_string().contains("one class a node"));
}
