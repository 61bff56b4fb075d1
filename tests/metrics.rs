//! Scores of predictions, repeated trials and comparisons.

mod common;

use common::*;
use propagraph::graph::generate;
use propagraph::metrics::*;
use propagraph::*;
use rand::RngExt;

#[test]
fn class_metrics_match_a_known_confusion_matrix() {
    let truth = [0, 0, 0, 0, 1, 1, 2];
    let predicted = [Some(0), Some(0), Some(0), Some(1), Some(1), None, Some(9)];
    assert_eq!(accuracy(&truth, &predicted).unwrap(), 4.0 / 7.0);
    assert_eq!(balanced_accuracy(&truth, &predicted).unwrap(), (0.75 + 0.5 + 0.0) / 3.0);
    let expected = F1 { micro: 8.0 / 13.0, macro_average: (6.0 / 7.0 + 0.5) / 4.0 };
    assert_eq!(f1(&truth, &predicted).unwrap(), expected);
    assert_error_contains(accuracy(&truth, &predicted[1..]), &["expected 7, found 6"]);
    assert_error_contains(accuracy(&[], &[]), &["at least 1"]);
}

#[test]
fn auc_counts_pairs_with_ties_as_halves() {
    let mut rng = seed_rng(0);
    for _ in 0..50 {
        let scores: Vec<f64> = (0..40).map(|_| f64::from(rng.random_range(-3..4))).collect();
        let positive: Vec<bool> =
            (0..40).map(|index| index == 0 || index > 1 && rng.random()).collect();
        let select_scores =
            |is_positive| scores.iter().zip(&positive).filter(move |pair| *pair.1 == is_positive);
        let score_pair = |p: f64, n: f64| f64::from(p > n) + f64::from(p == n) / 2.0;
        let pairs: Vec<_> = select_scores(true)
            .flat_map(|p| select_scores(false).map(|n| score_pair(*p.0, *n.0)))
            .collect();
        assert_eq!(
            auc(&positive, &scores).unwrap(),
            pairs.iter().sum::<f64>() / pairs.len() as f64
        );
    }
    assert_error_contains(auc(&[true], &[0.0]), &["negative"]);
    assert_error_contains(auc(&[true, false], &[0.0, f64::NAN]), &["NaN"]);
}

#[test]
fn trials_sample_at_the_label_rate_and_score_held_out_nodes() {
    let truth = Seeds::from_classes((0..200).map(|node| (node, node / 50))).unwrap();
    let per_class = Trials::new("3/class".parse().unwrap());
    let sampled = per_class.draw(&truth, 0).unwrap();
    assert!(
        (0..4).all(|class| sampled.nodes().iter().filter(|&node| node / 50 == class).count() == 3)
    );
    assert_ne!(sampled, per_class.draw(&truth, 1).unwrap());
    assert_eq!(Trials::new("5%".parse().unwrap()).draw(&truth, 0).unwrap().nodes().len(), 10);

    let compute_accuracy = |graph: Result<Graph<'_>>| {
        let report = per_class.run(&Slp::new(), &graph.unwrap(), &truth, &Progress::new()).unwrap();
        report.accuracy.unwrap().mean
    };
    assert_eq!(compute_accuracy(generate::bridged_cliques(4, 50, 1.0)), 1.0);
    assert_eq!(compute_accuracy(Graph::from_edges(200, [])), 0.0);

    assert_error_contains(
        Trials::new(LabelRate::Share(1.5)).draw(&truth, 0),
        &["1.5", "between 0 and 1"],
    );
    assert_error_contains(Trials::new(LabelRate::PerClass(50)).draw(&truth, 0), &["hide"]);
    assert_error_contains("half".parse::<LabelRate>(), &["half", "1%"]);
}

#[test]
fn comparison_formats_as_text_csv_and_svg() {
    let graph = generate::bridged_cliques(2, 20, 1.0).unwrap();
    let truth = Seeds::from_classes((0..40).map(|node| (node, node / 20))).unwrap();
    let methods: [&dyn Propagator; 2] = [&Slp::new(), &Harmonic::new()];
    let evaluation = Evaluation::new().rates([LabelRate::PerClass(4)]);
    let comparison = evaluation.run(&methods, &graph, &truth, &Progress::new()).unwrap();
    assert!(comparison.to_string().contains("harmonic  4/class      8  1.000 ± 0.000"));
    assert!(comparison.to_csv().starts_with("method,rate,seeds,accuracy,accuracy_deviation,"));
    assert!(comparison.to_csv().contains("\nslp,4/class,8,1,0,"));
    #[cfg(feature = "plot")]
    assert!(comparison.to_svg("<b>&").contains("&lt;b&gt;&amp;"));
}

#[test]
fn every_seed_sample_has_two_classes_even_if_one_is_rare() {
    let truth = Seeds::from_classes((0..200).map(|node| (node, usize::from(node < 3)))).unwrap();
    for (share, expected_count) in [(0.001, 2), (0.05, 10)] {
        for trial in 0..20 {
            let sampled = Trials::new(LabelRate::Share(share)).draw(&truth, trial).unwrap();
            assert_eq!((sampled.classes(), sampled.nodes().len()), (&[0, 1][..], expected_count));
        }
    }
}
