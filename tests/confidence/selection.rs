//! `select_confident`, and the precision–coverage curve.

use propagraph::graph::generate::{self, Planted};
use propagraph::metrics::{LabelRate, Trials, precision_by_coverage};
use propagraph::{Auto, HeldOutPrediction, Progress, Propagator, Run, Seeds, Selection, Slp};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};
use crate::{Fixture, compute_mean, list_inferred};

/// A selection from held-out groups of (confidence, count, error count), one node for each group.
fn select_from_groups(groups: &[(f64, usize, usize)], precision: f64) -> Selection {
    let expand = |&(confidence, count, error_count): &(f64, usize, usize)| {
        (0..count)
            .map(move |index| HeldOutPrediction { confidence, is_correct: index >= error_count })
    };
    let predictions: Vec<_> = groups.iter().flat_map(expand).collect();
    let (mut run, seed_count) = (Run::default(), predictions.len());
    run.held_out_predictions = Some(predictions);
    Selection::from_run(&run, seed_count, precision, groups.len(), |node| Some(groups[node].0))
        .unwrap()
}

/// The binomial test at the 5% level, with the distribution built by repeated convolution.
fn passes_binomial_test(count: usize, error_count: usize, precision: f64) -> bool {
    let mut masses = vec![0.0; error_count + 1];
    masses[0] = 1.0;
    for _ in 0..count {
        for index in (0..masses.len()).rev() {
            let previous = if index == 0 { 0.0 } else { masses[index - 1] };
            masses[index] = precision * masses[index] + (1.0 - precision) * previous;
        }
    }
    masses.iter().sum::<f64>() <= 0.05
}

#[test]
fn thresholds_match_a_binomial_oracle() {
    let (mut rng, mut outcome_counts) = (seed_rng(0), [0; 4]);
    for _ in 0..300 {
        let precision = rng.random_range(0.8..0.95);
        // Only the first confidence exceeds the precision, so the sequence of tests starts there.
        let groups = [0.99, 0.7, 0.6].map(|confidence| {
            let count = rng.random_range(10..200);
            (confidence, count, rng.random_range(0..=count / 6))
        });
        let passes = |&end: &usize| {
            let (count, error_count) =
                groups[..=end].iter().fold((0, 0), |sum, group| (sum.0 + group.1, sum.1 + group.2));
            passes_binomial_test(count, error_count, precision)
        };
        let accepted_count = (0..3).take_while(passes).count();
        let expected = [0, 1, 2].map(|group| group < accepted_count);
        assert_eq!(select_from_groups(&groups, precision).is_selected, expected, "{groups:?}");
        outcome_counts[accepted_count] += 1;
    }
    assert!(!outcome_counts.contains(&0), "{outcome_counts:?}");
}

#[test]
fn selections_deliver_their_precision() {
    let planted = Planted::new(3000, 9000).classes(3).mixing(0.4);
    let fixture = Fixture::from_pair(planted.generate().unwrap());
    let (mut failure_count, mut coverages) = (0, Vec::new());
    for draw in 0..20 {
        let result = fixture.propagate_from(&fixture.sample_nodes(400, draw));
        let (selection, inferred) = (result.select_confident(0.9).unwrap(), list_inferred(&result));
        assert!(
            compute_mean(inferred.iter().map(|&node| fixture.is_correct(&result, node))) < 0.89
        );
        let selected: Vec<_> = (0..3000).filter(|&node| selection.is_selected[node]).collect();
        assert!(selected.iter().all(|node| inferred.binary_search(node).is_ok()));
        failure_count += usize::from(
            compute_mean(selected.iter().map(|&node| fixture.is_correct(&result, node))) < 0.9,
        );
        coverages.push(selected.len() as f64 / inferred.len() as f64);
    }
    assert!(
        failure_count <= 1 && compute_mean(coverages.clone()) > 0.3,
        "{failure_count} {coverages:?}"
    );
}

#[test]
fn too_few_seeds_select_nothing_and_report_the_missing_count() {
    let graph = generate::bridged_cliques(2, 100, 1.0).unwrap();
    let fixture = Fixture { graph, truth: (0..200).map(|node| node / 100).collect() };
    let select = |count| {
        fixture.propagate_from(&fixture.sample_nodes(count, 0)).select_confident(0.95).unwrap()
    };
    let selection = select(20);
    assert!(selection.threshold.is_none() && !selection.is_selected.contains(&true));
    // Without errors, the test needs 59 seeds: 0.95^59 < 0.05 < 0.95^58.
    let missing_count = selection.missing_seed_count.unwrap();
    assert!((39..80).contains(&missing_count), "{missing_count}");
    assert!(selection.to_string().contains(&format!("{missing_count} more random seeds")));
    assert!(select(20 + missing_count).threshold.is_some());
    assert_eq!(select_from_groups(&[(0.99, 100, 20)], 0.95).missing_seed_count, None);
}

#[test]
fn invalid_selections_are_errors() {
    let (graph, seeds) =
        (generate::grid(3, 3).unwrap(), Seeds::from_classes([(0, 0), (8, 1)]).unwrap());
    let result = Auto::new().propagate(&graph, &seeds).unwrap();
    for precision in [0.0, 1.0, 95.0, f64::NAN] {
        assert_error_contains(result.select_confident(precision), &["precision", "below 1"]);
    }
    assert!(!result.select_confident(0.5).unwrap().is_selected.contains(&true));
    assert_error_contains(
        Slp::new().propagate(&graph, &seeds).unwrap().select_confident(0.9),
        &["auto"],
    );
}

#[test]
fn coverage_curves_average_ties_and_end_at_the_accuracy() {
    let curve = precision_by_coverage(&[false, true, true, false], &[0.1, 0.5, 0.9, 0.5]).unwrap();
    assert_eq!([0, 24, 49, 74, 99].map(|index| curve[index]), [1.0, 1.0, 0.75, 2.0 / 3.0, 0.5]);
    assert_error_contains(precision_by_coverage(&[true], &[f64::NAN]), &["NaN"]);

    let (graph, truth) = Planted::new(1000, 3000).classes(3).generate().unwrap();
    let truth = Seeds::from_classes(truth.into_iter().enumerate()).unwrap();
    let trials = Trials::new(LabelRate::Share(0.1)).count(2);
    let report = trials.run(&Auto::new(), &graph, &truth, &Progress::new()).unwrap();
    let (curve, accuracy) = (report.precision_by_coverage.unwrap(), report.accuracy.unwrap().mean);
    assert!((curve[99] - accuracy).abs() < 1e-9 && curve[29] > accuracy + 0.05, "{curve:?}");
}
