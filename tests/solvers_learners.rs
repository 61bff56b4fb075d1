//! Each exact learner against a dense solve of its formula, and against its objective.

mod common;

use common::{
    assert_error_contains, generate_connected_graph, generate_random_graph, sample_labels,
    seed_rng, to_dense_adjacency, to_dense_laplacian,
};
use nalgebra::DMatrix;
use propagraph::graph::generate::{self, Planted};
use propagraph::slp::Schedule;
use propagraph::solvers::{Harmonic, Hfs, LapSmo, Ltr, Poisson, Restart, Spreading, Stable};
use propagraph::{Error, Graph, Propagation, Propagator, Seeds, Slp};
use rand::RngExt;

type Matrix = DMatrix<f64>;
const TIGHT_TOLERANCE: f64 = 1e-11;

/// A random problem with its dense matrices, in which every component has a seed.
struct TestProblem {
    graph: Graph<'static>,
    seeds: Seeds,
    laplacian: Matrix,
    /// S and y_S.
    selector: Matrix,
    targets: Matrix,
}

impl TestProblem {
    fn generate_all() -> impl Iterator<Item = Self> {
        (0..24).map(|seed| {
            let (node_count, weighted) = (20 + 2 * seed as usize, seed % 2 == 0);
            let graph = match seed % 3 {
                0 => generate_random_graph(node_count, node_count, weighted, seed),
                _ => generate_connected_graph(node_count, 2 * node_count, weighted, seed),
            };
            let mut labels =
                sample_labels(node_count, 19, [2, 3, 5, 19][seed as usize / 2 % 4], seed);
            let component_ids = graph.components().labels().to_vec();
            for node in 0..node_count {
                if labels.iter().all(|label| component_ids[label.0] != component_ids[node]) {
                    labels.push((node, 0));
                }
            }
            let seeds = match seed % 5 {
                0 => {
                    Seeds::from_values(labels.iter().map(|&(node, _)| (node, (node as f64).sin())))
                }
                _ => Seeds::from_classes(labels),
            };
            Self::new(graph, seeds.unwrap())
        })
    }

    fn new(graph: Graph<'static>, seeds: Seeds) -> Self {
        let node_count = graph.node_count();
        let mut selector = Matrix::zeros(node_count, node_count);
        let mut targets = Matrix::zeros(node_count, seeds.classes().len().max(1));
        for (index, &node) in seeds.nodes().iter().enumerate() {
            selector[(node, node)] = 1.0;
            match seeds.class_of(node) {
                Some(class) => targets[(node, class)] = 1.0,
                None => targets[(node, 0)] = seeds.values()[index],
            }
        }
        Self { laplacian: to_dense_laplacian(&graph), graph, seeds, selector, targets }
    }

    fn identity(&self) -> Matrix {
        Matrix::identity(self.graph.node_count(), self.graph.node_count())
    }

    fn seed_count(&self) -> f64 {
        self.seeds.nodes().len() as f64
    }

    /// Σ (f − y)² over the seeds.
    fn compute_squared_error(&self, scores: &Matrix) -> f64 {
        (&self.selector * scores - &self.targets).norm_squared()
    }

    /// fᵀLf, from the edges.
    fn compute_dirichlet_energy(&self, scores: &Matrix) -> f64 {
        let term = |(u, v, w)| f64::from(w) * (scores.row(u) - scores.row(v)).norm_squared();
        self.graph.edges().map(term).sum()
    }

    /// The learner's scores must be `expected`, and no small `feasible` step may lower `objective`.
    #[track_caller]
    fn assert_minimizes(
        &self,
        learner: impl Propagator,
        expected: Matrix,
        objective: impl Fn(&Matrix) -> f64,
        feasible: impl Fn(Matrix) -> Matrix,
    ) {
        let scores = to_dense_scores(&learner.propagate(&self.graph, &self.seeds).unwrap());
        assert!((&scores - expected).amax() < 1e-7, "{:?}", self.graph);
        let mut rng = seed_rng(7);
        for _ in 0..5 {
            let step = feasible(scores.map(|_| rng.random_range(-1e-4..1e-4)));
            let perturbed_objective =
                objective(&(&scores + &step)).min(objective(&(&scores - &step)));
            assert!(objective(&scores) <= perturbed_objective + 1e-13, "{:?}", self.graph);
        }
    }
}

fn to_dense_scores(result: &Propagation) -> Matrix {
    let scores = result.scores();
    assert!(scores.iter().all(|score| score.is_finite()));
    Matrix::from_fn(scores.nrows(), scores.ncols(), |row, column| scores[[row, column]])
}

fn solve_dense(matrix: Matrix, rhs: &Matrix) -> Matrix {
    matrix.lu().solve(rhs).unwrap()
}

fn build_learners() -> Vec<Box<dyn Restart>> {
    vec![
        Box::new(Harmonic::new()),
        Box::new(Hfs::new()),
        Box::new(Stable::new()),
        Box::new(Ltr::new()),
        Box::new(LapSmo::new()),
        Box::new(Spreading::new()),
        Box::new(Poisson::new()),
    ]
}

#[test]
fn harmonic_minimizes_dirichlet_energy_with_clamped_seeds() {
    for case in TestProblem::generate_all() {
        let free = case.identity() - &case.selector;
        let expected = solve_dense(&free * &case.laplacian + &case.selector, &case.targets);
        case.assert_minimizes(
            Harmonic::new().tolerance(TIGHT_TOLERANCE),
            expected,
            |f| case.compute_dirichlet_energy(f),
            |m| &free * m,
        );
    }
}

#[test]
fn soft_harmonic_minimizes_the_slp_objective() {
    let (mu, epsilon) = (3.0, 0.2);
    for case in TestProblem::generate_all() {
        let matrix = &case.selector + (&case.laplacian + case.identity() * epsilon) / mu;
        let cost = |f: &Matrix| {
            mu * case.compute_squared_error(f)
                + case.compute_dirichlet_energy(f)
                + epsilon * f.norm_squared()
        };
        let learner = Harmonic::new().mu(mu).epsilon(epsilon).tolerance(TIGHT_TOLERANCE);
        case.assert_minimizes(learner, solve_dense(matrix, &case.targets), cost, |step| step);
    }
}

#[test]
fn hfs_stable_and_lapsmo_minimize_their_regularized_objectives() {
    let lambda = 0.07;
    for case in TestProblem::generate_all() {
        let weight = lambda * case.seed_count();
        let inverse = (&case.laplacian * weight + &case.selector).try_inverse().unwrap();
        let cost = |f: &Matrix| {
            case.compute_squared_error(f) / case.seed_count()
                + lambda * case.compute_dirichlet_energy(f)
        };
        let free = &inverse * &case.targets;
        case.assert_minimizes(
            Hfs::new().lambda(lambda).tolerance(TIGHT_TOLERANCE),
            free.clone(),
            cost,
            |step| step,
        );
        case.assert_minimizes(
            LapSmo::new().lambda(weight).tolerance(TIGHT_TOLERANCE),
            free.clone(),
            cost,
            |step| step,
        );

        let response = inverse.column_sum();
        let expected = &free - &response * free.row_sum() / response.sum();
        let centring = case.identity().add_scalar(-1.0 / response.len() as f64);
        case.assert_minimizes(
            Stable::new().lambda(lambda).tolerance(TIGHT_TOLERANCE),
            expected,
            cost,
            |m| &centring * m,
        );
    }
}

#[test]
fn lapsmo_smooths_a_value_at_every_node() {
    let values = Seeds::from_values((0..50).map(|node| (node, (node as f64).cos()))).unwrap();
    let case = TestProblem::new(generate_random_graph(50, 70, true, 1), values);
    let expected = solve_dense(&case.laplacian * 2.0 + case.identity(), &case.targets);
    let cost = |f: &Matrix| case.compute_squared_error(f) + 2.0 * case.compute_dirichlet_energy(f);
    case.assert_minimizes(
        LapSmo::new().lambda(2.0).tolerance(TIGHT_TOLERANCE),
        expected,
        cost,
        |step| step,
    );
    assert_eq!(LapSmo::new().lambda(2.0).safe_ridge(&case.graph), 0.05);
    assert_eq!(Hfs::new().safe_ridge(&case.graph), 0.0);
}

#[test]
fn ltr_minimizes_its_ridge_regularized_objective() {
    let (lambda, fidelity) = (0.3, 5.0);
    for case in TestProblem::generate_all() {
        let matrix = &case.laplacian + case.identity() * lambda + &case.selector * fidelity;
        let cost = |f: &Matrix| {
            fidelity * case.compute_squared_error(f)
                + case.compute_dirichlet_energy(f)
                + lambda * f.norm_squared()
        };
        let learner = Ltr::new().lambda(lambda).fidelity(fidelity).tolerance(TIGHT_TOLERANCE);
        case.assert_minimizes(
            learner,
            solve_dense(matrix, &(&case.targets * fidelity)),
            cost,
            |step| step,
        );
    }
}

#[test]
fn spreading_matches_the_closed_form_of_zhou() {
    for (case, alpha) in TestProblem::generate_all().zip([0.2, 0.9, 0.99].into_iter().cycle()) {
        let adjacency = to_dense_adjacency(&case.graph);
        let roots = adjacency.column_sum().map(|d| if d > 0.0 { d.sqrt().recip() } else { 0.0 });
        let walk = Matrix::from_diagonal(&roots) * adjacency * Matrix::from_diagonal(&roots);
        let expected =
            solve_dense(case.identity() - &walk * alpha, &(&case.targets * (1.0 - alpha)));
        let cost = |f: &Matrix| {
            alpha * (f.norm_squared() - f.dot(&(&walk * f)))
                + (1.0 - alpha) * (f - &case.targets).norm_squared()
        };
        case.assert_minimizes(
            Spreading::new().alpha(alpha).tolerance(TIGHT_TOLERANCE),
            expected,
            cost,
            |step| step,
        );
    }
}

#[test]
fn poisson_is_centred_within_each_component() {
    for case in TestProblem::generate_all() {
        let (component_ids, degrees) =
            (case.graph.components().labels().to_vec(), case.graph.degrees());
        let means = |mass: &dyn Fn(usize) -> f64| {
            let total = |u: usize| {
                (0..component_ids.len())
                    .filter(|&v| component_ids[u] == component_ids[v])
                    .map(mass)
                    .sum::<f64>()
            };
            let share = |u: usize, v: usize| {
                if component_ids[u] == component_ids[v] { mass(v) / total(u) } else { 0.0 }
            };
            Matrix::from_fn(component_ids.len(), component_ids.len(), share)
        };
        let sources =
            &case.targets - &case.selector * means(&|v| case.selector[(v, v)]) * &case.targets;
        let expected = solve_dense(&case.laplacian + means(&|v| degrees[v].max(1e-9)), &sources);
        let energy = |f: &Matrix| case.compute_dirichlet_energy(f) / 2.0 - f.dot(&sources);
        case.assert_minimizes(
            Poisson::new().tolerance(TIGHT_TOLERANCE),
            expected,
            energy,
            |step| step,
        );
    }
}

#[test]
fn poisson_labels_a_component_whose_seeds_all_agree() {
    let graph =
        Graph::from_edges(7, [(0, 1), (1, 2), (3, 4), (4, 5), (5, 6)].map(|(u, v)| (u, v, 1.0)));
    let seeds = Seeds::from_classes([(0, 2), (3, 0), (6, 1)]).unwrap();
    let result = Poisson::new().propagate(&graph.unwrap(), &seeds).unwrap();
    assert_eq!(result.labels().flatten().collect::<Vec<_>>(), [2, 2, 2, 0, 0, 1, 1]);
}

#[test]
fn multiple_column_blocks_match_the_dense_solution() {
    let seeds = Seeds::from_classes(sample_labels(120, 90, 70, 5)).unwrap();
    let case = TestProblem::new(generate_connected_graph(120, 300, true, 5), seeds);
    let inverse = (&case.laplacian * 0.9 + &case.selector).try_inverse().unwrap();
    let (free, response) = (&inverse * &case.targets, inverse.column_sum());
    let expected = &free - &response * free.row_sum() / response.sum();
    let result = Stable::new().lambda(0.01).propagate(&case.graph, &case.seeds).unwrap();
    assert!((to_dense_scores(&result) - expected).amax() < 1e-5);
}

/// A well-connected core, and a chain of cliques attached to its nodes 5 and 6.
fn build_weakly_coupled(weight: f64, clique_count: usize) -> Graph<'static> {
    let core = Planted::new(2000, 16_000).generate().unwrap().0;
    let region = generate::bridged_cliques(clique_count, 30, weight).unwrap();
    let edges = core.edges().chain(region.edges().map(|(u, v, w)| (u + 2000, v + 2000, w)));
    let links = [(5, 2000, weight), (6, 2001, 3.0 * weight)];
    let edges = edges.map(|(u, v, w)| (u, v, w.into())).chain(links);
    Graph::from_edges(2000 + region.node_count(), edges).unwrap()
}

#[test]
fn weakly_coupled_region_gets_accurate_scores_or_an_error() {
    let seeds = Seeds::from_classes((0..40).map(|node| (6 + node, node % 3))).unwrap();
    for (exponent, clique_count) in (2..=36).flat_map(|exponent| [(exponent, 1), (exponent, 3)]) {
        let graph = build_weakly_coupled(10f64.powi(-exponent), clique_count);
        for learner in [&Harmonic::new() as &dyn Propagator, &Hfs::new(), &Poisson::new()] {
            let result = learner.propagate(&graph, &seeds);
            assert!(result.is_ok() || exponent > 16, "1e-{exponent}: {result:?}");
            let Ok(result) = result else { continue };
            let scores = to_dense_scores(&result);
            let expected = scores.row(5) * 0.25 + scores.row(6) * 0.75;
            let error = (scores.row(scores.nrows() - 1) - expected).amax() / scores.amax();
            assert!(error < 1e-3, "{} at 1e-{exponent}: {error}", learner.name());
        }
    }
}

#[test]
fn large_region_behind_a_weak_bridge_converges() {
    let half = Planted::new(20_000, 200_000).generate().unwrap().0;
    let seeds = Seeds::from_classes((0..2000).map(|node| (node, node % 2))).unwrap();
    for bridge in [1.0, 0.05, 1e-2, 1e-4] {
        let twice = half.edges().flat_map(|(u, v, _)| [(u, v, 1.0), (u + 20_000, v + 20_000, 1.0)]);
        let graph = Graph::from_edges(40_000, twice.chain([(5000, 20_000, bridge)])).unwrap();
        let scores = to_dense_scores(&Harmonic::new().propagate(&graph, &seeds).unwrap());
        let error = (scores.row(39_999) - scores.row(5000)).amax();
        assert!(error < 1e-3, "{bridge}: {error}");
    }
}

#[test]
fn weakly_coupled_seed_does_not_degrade_other_scores() {
    let core = generate_connected_graph(300, 600, false, 0);
    let seeds = Seeds::from_classes([(1, 0), (2, 1), (300, 0)]).unwrap();
    for (learner, is_paired) in [
        (&Poisson::new() as &dyn Propagator, true),
        (&Poisson::new(), false),
        (&Spreading::new(), true),
        (&Spreading::new(), false),
    ] {
        let core_scores = |weight: f64| {
            let outlier =
                [(0, 300, weight), (300, 301, if is_paired { 1e6 * weight } else { 0.0 })];
            let edges = core.edges().map(|(u, v, _)| (u, v, 1.0)).chain(outlier);
            let scores = to_dense_scores(
                &learner.propagate(&Graph::from_edges(302, edges).unwrap(), &seeds).unwrap(),
            );
            scores.rows(1, 299) - scores.rows(0, 299)
        };
        let limit = core_scores(1e-30);
        assert!(limit.amax() > 0.01);
        for weight in [1e-8, 1e-14, 1e-20] {
            assert!((core_scores(weight) - &limit).amax() < 1e-4, "{} {weight}", learner.name());
        }
    }
}

/// Clamped harmonic scores by Gaussian elimination that never subtracts (Grassmann, Taksar and
/// Heyman 1985), and so is accurate at any range of weights.
fn solve_harmonic_by_elimination(case: &TestProblem) -> Matrix {
    let mut weights = to_dense_adjacency(&case.graph);
    let free: Vec<_> =
        (0..weights.nrows()).filter(|&node| case.selector[(node, node)] == 0.0).collect();
    let mut shares = Vec::new();
    for &node in &free {
        weights[(node, node)] = 0.0;
        let star = weights.column(node).into_owned();
        shares.push(&star / star.sum());
        weights.ger(star.sum().recip(), &star, &star, 1.0);
        weights.row_mut(node).fill(0.0);
    }
    let mut scores = case.targets.clone();
    for (&node, shares) in free.iter().zip(&shares).rev() {
        scores.set_row(node, &(shares.transpose() * &scores));
    }
    scores
}

#[test]
fn extreme_weights_give_accurate_scores_or_an_error() {
    for seed in 0..144 {
        let (mut rng, magnitude_range) =
            (seed_rng(seed), [3.0, 6.0, 12.0, 20.0, 35.0, 70.0][seed as usize % 6]);
        let shape = match seed / 6 % 2 {
            0 => generate_connected_graph(150, 20 * (seed as usize % 25), false, seed),
            _ => generate::grid(10, 15).unwrap(),
        };
        // Weights are independent, or shared within blocks of nodes, with the minimum between blocks.
        let mut sample_weight = || 10f64.powf(magnitude_range * rng.random_range(-0.5..0.5));
        let levels: Vec<f64> = (0..10).map(|_| sample_weight()).collect();
        let assign_weight = |(u, v, _): (usize, usize, f32)| match seed / 12 % 2 {
            0 => (u, v, sample_weight()),
            _ => (u, v, levels[u / 15].min(levels[v / 15])),
        };
        let graph = Graph::from_edges(150, shape.edges().map(assign_weight)).unwrap();
        let case =
            TestProblem::new(graph, Seeds::from_classes(sample_labels(150, 6, 3, seed)).unwrap());
        match Harmonic::new().propagate(&case.graph, &case.seeds) {
            Ok(result) => {
                let error =
                    (to_dense_scores(&result) - solve_harmonic_by_elimination(&case)).amax();
                assert!(error < 1e-4, "seed {seed}: {error}");
            }
            Err(error) => {
                assert!(
                    magnitude_range > 30.0 && matches!(error, Error::NotConverged { .. }),
                    "{seed}"
                )
            }
        }
    }
}

#[test]
fn real_values_are_predicted_in_their_own_units() {
    let graph = generate::bridged_cliques(2, 20, 0.01).unwrap();
    let path = generate::grid(1, 400).unwrap();
    let build_seeds = |pairs: &[(usize, f64)]| {
        Seeds::from_values(pairs.iter().map(|&(node, value)| (node, 1e9 + value))).unwrap()
    };
    for learner in build_learners() {
        let predict = |graph, pairs: &[(usize, f64)], node| {
            learner.propagate(graph, &build_seeds(pairs)).unwrap().value_of(node).unwrap() - 1e9
        };
        for (node, expected) in [(5, 0.0), (30, 10.0)] {
            let value = predict(&graph, &[(0, 0.0), (1, 0.0), (38, 10.0), (39, 10.0)], node);
            assert!((value - expected).abs() < 0.1, "{}: {value}", learner.name());
        }
        assert_eq!(predict(&path, &[(0, 7.0), (3, 7.0)], 399), 7.0, "{}", learner.name());
        let value = predict(&path, &[(0, 0.0), (399, 10.0)], 150);
        assert!((-1e-3..4.0).contains(&value), "{}: {value}", learner.name());
    }
}

/// Theorem 1 of the SLP paper.
#[test]
fn slp_objective_converges_to_the_harmonic_optimum() {
    for seed in 0..4 {
        let seeds = Seeds::from_classes(sample_labels(80, 8, 2, seed)).unwrap();
        let case = TestProblem::new(generate_connected_graph(80, 160, seed % 2 == 0, seed), seeds);
        let paper = |epochs| Slp::paper().schedule(Schedule::PerEpoch).epochs(epochs).seed(seed);
        let assert_cost_decreases =
            |(mu, epsilon): (f64, f64),
             exact: Harmonic,
             slp: &dyn Fn(usize) -> Box<dyn Propagator>| {
                let cost = |method: &dyn Propagator| {
                    let f = to_dense_scores(&method.propagate(&case.graph, &case.seeds).unwrap());
                    mu * case.compute_squared_error(&f)
                        + case.compute_dirichlet_energy(&f)
                        + epsilon * f.norm_squared()
                };
                let optimum = cost(&exact.tolerance(TIGHT_TOLERANCE));
                let excess = [2, 20, 200, 2000].map(|epochs| cost(&slp(epochs)) / optimum - 1.0);
                assert!(excess.windows(2).all(|two| two[1] < two[0].max(1e-6)), "{excess:?}");
                assert!(excess[0] > 1e-2 && (-1e-9..1e-2).contains(&excess[3]), "{excess:?}");
            };
        assert_cost_decreases((0.0, 0.0), Harmonic::new(), &|epochs| {
            Box::new(Slp::new().epochs(epochs))
        });
        assert_cost_decreases((0.0, 0.0), Harmonic::new(), &|epochs| Box::new(paper(epochs)));
        let soft = Harmonic::new().mu(4.0).epsilon(0.1);
        assert_cost_decreases((4.0, 0.1), soft, &|epochs| {
            Box::new(paper(epochs).mu(4.0).epsilon(0.1))
        });
    }
}

#[test]
fn harmonic_scores_are_linear_along_a_path() {
    let seeds = Seeds::from_classes([(0, 0), (199, 1)]).unwrap();
    let result = Harmonic::new().propagate(&generate::grid(1, 200).unwrap(), &seeds).unwrap();
    assert!((0..200).all(|node| (result.scores()[[node, 1]] - node as f64 / 199.0).abs() < 1e-5));
}

#[test]
fn warm_start_gives_the_same_solution_in_fewer_iterations() {
    let (graph, truth) = Planted::new(3000, 15_000).classes(4).generate().unwrap();
    let first = |count| Seeds::from_classes(truth.iter().copied().enumerate().take(count)).unwrap();
    let other_classes = Seeds::from_classes([(0, 9), (1, 2), (2, 0)]).unwrap();
    let values = Seeds::from_values([(0, 9.0), (1, 2.0)]).unwrap();
    for learner in build_learners() {
        let earlier = learner.propagate(&graph, &first(300)).unwrap();
        for seeds in [&first(302), &other_classes, &values] {
            let fresh = learner.propagate(&graph, seeds).unwrap();
            let restarted = learner.restart(&graph, seeds, &earlier).unwrap();
            let (fresh_scores, name) = (to_dense_scores(&fresh), learner.name());
            assert!(
                (to_dense_scores(&restarted) - &fresh_scores).amax() < 1e-4 * fresh_scores.amax(),
                "{name}"
            );
            // Stable first solves for a vector of ones, which no earlier result holds.
            if seeds.nodes().len() > 300 && name != "stable" {
                assert!(
                    restarted.run().iterations < fresh.run().iterations,
                    "{name} {restarted:?} {fresh:?}"
                );
            }
        }
        let other_graph = generate::grid(20, 20).unwrap();
        assert_error_contains(
            learner.restart(&other_graph, &first(5), &earlier),
            &["earlier", "3000"],
        );
    }
}

#[test]
fn invalid_parameter_errors_name_the_parameter() {
    let (graph, seeds) =
        (generate::grid(9, 9).unwrap(), Seeds::from_classes([(0, 0), (80, 1)]).unwrap());
    let assert_rejected = |learner: &dyn Propagator, substring| {
        assert_error_contains(learner.propagate(&graph, &seeds), &[substring])
    };
    assert_rejected(&Harmonic::new().mu(0.0), "mu");
    assert_rejected(&Harmonic::new().epsilon(-1.0), "epsilon");
    assert_rejected(&Harmonic::new().max_iterations(1), "did not converge");
    assert_rejected(&Hfs::new().lambda(f64::NAN), "lambda");
    assert_rejected(&Stable::new().lambda(1e308), "out of range");
    assert_rejected(&Ltr::new().fidelity(0.0), "fidelity");
    assert_rejected(&LapSmo::new().lambda(-1.0), "lambda");
    assert_rejected(&Spreading::new().alpha(1.0), "alpha");
    assert_rejected(&Poisson::new().tolerance(2.0), "tolerance");
}
