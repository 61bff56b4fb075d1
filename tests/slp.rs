//! Both SLP variants, against reference implementations.

mod common;

use common::*;
use nalgebra::DMatrix;
use propagraph::graph::generate::{self, Planted};
use propagraph::slp::Schedule;
use propagraph::*;

#[derive(Debug, Clone, Copy)]
struct Parameters {
    /// μ and ε, or none for the clamped case at the end of the paper's Section 3.
    penalties: Option<(f64, f64)>,
    schedule: Schedule,
    warm_start: bool,
}

/// Algorithm 1, given each epoch's random start r. Trailing comments are the paper's line numbers.
fn run_algorithm_1(
    w: &DMatrix<f64>,
    y: &[Option<f64>],
    parameters: Parameters,
    starts: &[usize],
) -> Vec<f64> {
    let n = y.len();
    let is_clamped = |ind: usize| parameters.penalties.is_none() && y[ind].is_some();
    let mut f: Vec<f64> = y.iter().map(|label| label.unwrap_or(0.0)).collect(); // 1
    let neighbourhood = |i: usize| (0..n).filter(move |&j| w[(i, j)] > 0.0); // 2
    let (mut t, mut eta) = (1.0, 0.1);
    for i in (0..n).filter(|&i| y[i].is_some() && parameters.warm_start) {
        for ind in neighbourhood(i).filter(|&ind| !is_clamped(ind)) {
            f[ind] = f[ind] - eta * (f[ind] - f[i]) * w[(i, ind)]; // 5
        }
    }
    for &r in starts {
        for i in (r..n).chain(0..r) {
            for ind in neighbourhood(i).filter(|&ind| !is_clamped(ind)) {
                f[ind] = f[ind] - eta * (f[ind] - f[i]) * w[(i, ind)]; // 12
            }
            if let Some((mu, epsilon)) = parameters.penalties {
                f[i] = f[i] - eta * (y[i].map_or(0.0, |y| mu * (f[i] - y)) + epsilon * f[i]); // 14
            }
            if parameters.schedule == Schedule::PerStep || (i + 1) % n == r {
                t += 1.0;
                eta = 0.1 / f64::sqrt(t); // 15
            }
        }
    }
    f
}

#[test]
fn paper_variant_is_bit_identical_to_algorithm_1() {
    let mut all_starts = Vec::new();
    for seed in 0..24 {
        let parameters = Parameters {
            penalties: (seed & 1 == 1).then_some((3.0, 0.2)),
            schedule: if seed & 2 == 0 { Schedule::PerStep } else { Schedule::PerEpoch },
            warm_start: seed & 4 == 0,
        };
        let (graph, labels) =
            (generate_random_graph(25, 70, seed >= 8, seed), sample_labels(25, 6, 2, seed));
        let mut method =
            Slp::paper().seed(seed).schedule(parameters.schedule).warm_start(parameters.warm_start);
        if let Some((mu, epsilon)) = parameters.penalties {
            method = method.mu(mu).epsilon(epsilon);
        }
        let signs = labels.iter().map(|&(node, class)| (node, 2.0 * class as f64 - 1.0));
        let (w, mut y) = (to_dense_adjacency(&graph), vec![None; 25]);
        signs.clone().for_each(|(node, sign)| y[node] = Some(sign));
        let seeds = Seeds::from_values(signs).unwrap();

        // The random starts are not public, so search for the one that gives identical scores.
        let mut starts = Vec::new();
        for epochs in 1..=6 {
            let actual = method.clone().epochs(epochs).propagate(&graph, &seeds).unwrap();
            let actual = actual.scores().column(0).to_vec();
            let matches_start = |&r: &usize| {
                run_algorithm_1(&w, &y, parameters, &[&starts[..], &[r]].concat()) == actual
            };
            starts.push(
                (0..25)
                    .find(matches_start)
                    .unwrap_or_else(|| panic!("{parameters:?}, epoch {epochs}")),
            );
        }
        // With classes, the ±1 score is the difference of the two columns.
        let classes = method.propagate(&graph, &Seeds::from_classes(labels).unwrap()).unwrap();
        for (row, f) in
            classes.scores().outer_iter().zip(run_algorithm_1(&w, &y, parameters, &starts))
        {
            assert!((row[1] - row[0] - f).abs() < 1e-14);
        }
        all_starts.extend(starts);
    }
    assert!((0..25).filter(|r| all_starts.contains(r)).count() > 20, "the starts are random");
}

/// The default variant on a single-batch graph: breadth-first averaging, then four Jacobi sweeps.
fn run_reference_default(
    graph: &Graph<'_>,
    labels: &[(usize, usize)],
    class_count: usize,
) -> Vec<Vec<f64>> {
    let mut scores: Vec<Option<Vec<f64>>> = vec![None; graph.node_count()];
    for &(node, class) in labels {
        scores[node] = Some((0..class_count).map(|column| f64::from(column == class)).collect());
    }
    let compute_mean = |scores: &[Option<Vec<f64>>], node: usize| {
        let known =
            || graph.neighbours(node).filter_map(|(j, w)| Some((scores[j].as_ref()?, w as f64)));
        let total: f64 = known().map(|(_, weight)| weight).sum();
        let column = |c: usize| known().map(|(row, weight)| row[c] * weight / total).sum();
        (total > 0.0).then(|| (0..class_count).map(column).collect::<Vec<f64>>())
    };
    let nodes = 0..graph.node_count();
    for _ in 0..50 {
        scores =
            nodes.clone().map(|i| scores[i].clone().or_else(|| compute_mean(&scores, i))).collect();
    }
    let is_seed = |node: usize| labels.iter().any(|label| label.0 == node);
    for _ in 0..4 {
        let next = |i: usize| if is_seed(i) { scores[i].clone() } else { compute_mean(&scores, i) };
        scores = nodes.clone().map(next).collect();
    }
    scores.into_iter().map(|row| row.unwrap_or(vec![0.0; class_count])).collect()
}

#[test]
fn default_variant_matches_reference_neighbour_averaging() {
    for (seed, class_count) in (0..).zip([1, 2, 2, 3, 4, 5, 9, 10, 17, 20, 70, 130]) {
        let graph =
            generate_random_graph(2500, 3000 + 2000 * (seed as usize % 4), seed % 2 == 0, seed);
        let labels = sample_labels(2500, 2 * class_count, class_count, seed);
        let result =
            Slp::new().propagate(&graph, &Seeds::from_classes(labels.clone()).unwrap()).unwrap();
        let expected = run_reference_default(&graph, &labels, class_count).concat();
        assert_eq!(result.scores().dim(), (2500, class_count));
        assert!(
            result.scores().iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5),
            "{class_count}"
        );
        assert_eq!(result.run().reached_after_epoch, [2500 - result.unreached().count(); 4]);
    }
}

#[test]
fn multi_batch_epochs_are_accurate_and_thread_count_invariant() {
    let (graph, truth) = Planted::new(300_000, 1_500_000).classes(2).generate().unwrap();
    let seeds = Seeds::from_classes(truth.iter().copied().enumerate().step_by(100)).unwrap();
    let [one, five] = [1, 5].map(|threads| {
        with_threads(threads, || Slp::new().propagate(&graph, &seeds)).unwrap().unwrap()
    });
    assert!(one.scores() == five.scores());
    assert!(metrics::accuracy(&truth, &one.labels().collect::<Vec<_>>()).unwrap() > 0.9);
}

#[test]
fn a_very_long_path_is_split_in_the_middle() {
    let path = generate::grid(1, 600_000).unwrap();
    let seeds = Seeds::from_classes([(0, 0), (599_999, 1)]).unwrap();
    let result = Slp::new().propagate(&path, &seeds).unwrap();
    assert!(result.labels().enumerate().all(|(node, label)| label == Some(node / 300_000)));
}

#[test]
fn real_values_keep_their_precision() {
    let seeds = Seeds::from_values([(0, 1e12), (2, 1e12 + 2.0)]).unwrap();
    let result = Slp::new().propagate(&generate::grid(1, 3).unwrap(), &seeds).unwrap();
    assert_eq!(result.value_of(1), Some(1e12 + 1.0));
}

#[test]
fn invalid_parameters_and_divergence_return_descriptive_errors() {
    let graph = scale_weights(&generate::bridged_cliques(2, 8, 1.0).unwrap(), 1e30);
    let seeds = Seeds::from_classes([(0, 0), (15, 1)]).unwrap();
    assert_error_contains(Slp::paper().propagate(&graph, &seeds), &["diverged", "step"]);
    assert_error_contains(Slp::paper().step(0.0).propagate(&graph, &seeds), &["step is 0"]);
    assert_error_contains(Slp::paper().mu(f64::NAN).propagate(&graph, &seeds), &["mu is NaN"]);
    assert_error_contains(Slp::paper().epsilon(-1.0).propagate(&graph, &seeds), &["epsilon is -1"]);
    assert_error_contains(Slp::new().epochs(usize::MAX).propagate(&graph, &seeds), &["epochs"]);
}
