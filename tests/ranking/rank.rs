use propagraph::graph::generate;
use propagraph::metrics::{Evaluation, LabelRate, RankingTruth, auc, precision_at};
use propagraph::{Auto, Dataset, Graph, NodeFeatures, Progress, Propagator, Seeds, with_threads};

use crate::{generate_directed, generate_features, generate_planted};

fn select_positives(classes: &[usize], count: usize) -> Vec<usize> {
    (0..classes.len()).filter(|&node| classes[node] == 0).take(count).collect()
}

/// The AUC of class 0 among the nodes of `classes` that are not known positives.
fn compute_auc<'a>(
    dataset: impl Into<Dataset<'a>>,
    classes: &[usize],
    positive_count: usize,
) -> f64 {
    let positives = select_positives(classes, positive_count);
    let ranking = Auto::new().rank(dataset, &positives).unwrap();
    let nodes = (0..classes.len()).filter(|node| !positives.contains(node));
    let (truth, scores): (Vec<_>, Vec<_>) =
        nodes.map(|node| (classes[node] == 0, ranking.scores()[node])).unzip();
    auc(&truth, &scores).unwrap()
}

#[test]
fn ranks_a_planted_class_first() {
    let (graph, classes) = generate_planted();
    assert!(compute_auc(&graph, &classes, 20) > 0.9);
    assert!((3..6).all(|count| compute_auc(&graph, &classes, count) > 0.65));
}

#[test]
fn one_positive_orders_a_cycle_by_distance() {
    let edges =
        (0..60).flat_map(|node| [(node, (node + 1) % 60, 1.0), (node, (node + 2) % 60, 1.0)]);
    let ranking = Auto::new().rank(&Graph::from_edges(60, edges).unwrap(), &[0]).unwrap();
    assert!((2..28).all(|node| ranking.scores()[node] > ranking.scores()[node + 2]));
}

#[test]
fn positives_score_one_and_isolated_nodes_zero() {
    let graph = generate::bridged_cliques(2, 5, 1.0).unwrap().with_isolated_nodes(2).unwrap();
    let ranking = Auto::new().rank(&graph, &[3, 10, 1, 3]).unwrap();
    assert_eq!(ranking.positives(), [1, 3, 10]);
    assert_eq!([1, 3, 10, 11].map(|node| ranking.scores()[node]), [1.0, 1.0, 1.0, 0.0]);
    let order = ranking.select_top(usize::MAX);
    assert_eq!((order.len(), order[8], &order[..4]), (9, 11, &ranking.select_top(4)[..]));
    assert!(order.is_sorted_by(|&a, &b| ranking.scores()[a] >= ranking.scores()[b]));
    assert!(Auto::new().rank(&graph, &Vec::from_iter(0..12)).unwrap().select_top(5).is_empty());
}

#[test]
fn features_rank_nodes_without_edges() {
    let (_, classes) = generate_planted();
    let (graph, features) = (Graph::from_edges(300, []).unwrap(), generate_features(&classes, 1.0));
    let dataset =
        Dataset::new(&graph).with_features(NodeFeatures::try_from(&features).unwrap()).unwrap();
    let aucs = [1, 10].map(|count| compute_auc(&dataset, &classes, count));
    assert!(aucs[0] > 0.75 && aucs[1] > 0.95, "{aucs:?}");
}

#[test]
fn direction_is_used_where_the_union_is_at_chance() {
    let (graph, classes) = (generate_directed(), Vec::from_iter((0..200).map(|node| node % 2)));
    assert!(compute_auc(&graph, &classes, 20) > 0.95);
    assert!(
        compute_auc(
            &Graph::from_edges(240, graph.edges().map(|(u, v, _)| (u, v, 1.0))).unwrap(),
            &classes,
            20
        ) < 0.65
    );
}

#[test]
fn scores_ignore_threads_order_and_the_unit_of_weights() {
    let (graph, classes) = generate::Planted::new(4000, 40_000).classes(3).generate().unwrap();
    let mut positives = select_positives(&classes, 10);
    let expected = with_threads(1, || Auto::new().rank(&graph, &positives).unwrap()).unwrap();
    positives.reverse();
    assert_eq!(
        with_threads(3, || Auto::new().rank(&graph, &positives).unwrap()).unwrap(),
        expected
    );
    let scaled = Graph::from_edges(
        4000,
        graph.edges().map(|(u, v, weight)| (u, v, f64::from(weight) * 1e-12)),
    )
    .unwrap();
    let actual = Auto::new().rank(&scaled, &positives).unwrap();
    assert!(actual.scores().iter().zip(expected.scores()).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn invalid_positives_are_errors() {
    let graph = Graph::from_edges(3, [(0, 1, 1.0)]).unwrap();
    for (positives, expected) in
        [(&[][..], "at least 1"), (&[3], "3"), (&[2], "no positive has an edge")]
    {
        assert!(Auto::new().rank(&graph, positives).unwrap_err().to_string().contains(expected));
    }
    let error = Auto::new().propagate(&graph, &Seeds::from_classes([(0, 1)]).unwrap()).unwrap_err();
    assert!(error.to_string().contains("`rank`"));
}

#[test]
fn precision_averages_over_ties() {
    let (truth, scores) = ([true, false, true, false, false], [3.0, 2.0, 2.0, 2.0, 1.0]);
    assert_eq!(
        [1, 2, 4, 5].map(|n| precision_at(n, &truth, &scores).unwrap()),
        [1.0, 2.0 / 3.0, 0.5, 0.4]
    );
    assert!(precision_at(0, &truth, &scores).is_err() && precision_at(6, &truth, &scores).is_err());
}

#[test]
fn evaluation_scores_hidden_positives_against_negatives() {
    // Node 4 outranks every hidden positive, and the given positive outranks it.
    let rank = |given: &[usize]| {
        let mut scores = vec![1.0, 1.0, 1.0, 0.0, 2.0, 0.0, 0.0];
        given.iter().for_each(|&node| scores[node] = 9.0);
        Ok(scores)
    };
    let evaluation = Evaluation::new().rates([LabelRate::PerClass(1)]);
    for (negatives, top_count, expected) in
        [(&[][..], None, [0.75, 0.5]), (&[3, 4], Some(1), [0.5, 0.0]), (&[3], None, [1.0, 1.0])]
    {
        let truth = RankingTruth { positives: &[0, 1, 2], negatives, top_count };
        let comparison = evaluation.run_ranking(rank, truth, &Progress::new()).unwrap();
        assert!(comparison.reports()[0].metrics().map(|metric| metric.1.mean).eq(expected));
    }
}
