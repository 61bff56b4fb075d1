//! The solver against dense linear algebra, and on ill-conditioned systems.

mod common;

use common::{
    assert_error_contains, generate_connected_graph, generate_random_graph, scale_weights,
    seed_rng, to_dense_laplacian,
};
use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, array};
use propagraph::graph::generate::{self, Planted};
use propagraph::laplacian::Laplacian;
use propagraph::solvers::{Preconditioner, Solver};
use propagraph::{Error, Graph, Poisson, Progress, Propagator, Seeds, with_threads};
use rand::RngExt;

const PRECONDITIONERS: [Preconditioner; 3] =
    [Preconditioner::Automatic, Preconditioner::Jacobi, Preconditioner::Cholesky];

fn generate_rhs(node_count: usize, column_count: usize, seed: u64) -> Array2<f64> {
    let mut rng = seed_rng(seed);
    Array2::from_shape_simple_fn((node_count, column_count), || rng.random_range(-1.0..1.0))
}

fn to_dmatrix(array: &Array2<f64>) -> DMatrix<f64> {
    assert!(array.iter().all(|value| value.is_finite()));
    DMatrix::from_fn(array.nrows(), array.ncols(), |row, column| array[[row, column]])
}

fn compute_max_abs(array: &Array2<f64>) -> f64 {
    assert!(array.iter().all(|value| value.is_finite()));
    array.fold(0.0, |max, value| value.abs().max(max))
}

#[test]
fn equals_the_pseudo_inverse_on_singular_and_disconnected_systems() {
    for seed in 0..60 {
        let node_count = 1 + seed as usize;
        let graph = generate_random_graph(
            node_count,
            node_count * (1 + node_count % 3),
            seed % 2 == 0,
            seed,
        );
        let entry = |node| if seed % 3 > 0 && node % 7 == 3 { 0.5 } else { 0.0 };
        let diagonal: Vec<f64> = (0..node_count).map(entry).collect();
        let rhs = generate_rhs(node_count, [1, 2, 3, 7, 16, 35][seed as usize % 6], seed);
        let matrix =
            to_dense_laplacian(&graph) + DMatrix::from_diagonal(&DVector::from(diagonal.clone()));
        let mut eigen = matrix.symmetric_eigen();
        eigen.eigenvalues.apply(|value| *value = if *value > 1e-9 { value.recip() } else { 0.0 });
        let expected = eigen.recompose() * to_dmatrix(&rhs);
        for preconditioner in PRECONDITIONERS {
            let solver = Solver::new(&graph).diagonal(diagonal.clone()).tolerance(1e-11);
            let (solution, _) = solver.preconditioner(preconditioner).solve(rhs.view()).unwrap();
            assert!((to_dmatrix(&solution) - &expected).amax() < 1e-7, "{seed} {preconditioner:?}");
        }
    }
}

#[test]
fn reports_the_true_residual() {
    let graph = generate_connected_graph(500, 900, false, 1);
    let rhs = generate_rhs(500, 1, 2);
    let diagonal = Array2::from_shape_vec((500, 1), graph.degrees()).unwrap() + 0.01;
    let norm = |values: Array2<f64>| values.pow2().sum().sqrt();
    for (preconditioner, tolerance) in PRECONDITIONERS.into_iter().zip([1e-3, 1e-6, 1e-10]) {
        let solver = Solver::new(&graph).ridge(0.01).preconditioner(preconditioner);
        let (x, convergence) = solver.tolerance(tolerance).solve(rhs.view()).unwrap();
        let product = Laplacian::new(&graph).apply(x.view()).unwrap() + 0.01 * &x;
        let residual_vector = &rhs - product;
        let scaled = norm(&residual_vector / &diagonal) / norm(&rhs / &diagonal);
        let residual = scaled.max(norm(residual_vector) / norm(rhs.clone()));
        assert!(residual <= tolerance && convergence.iterations > 0);
        assert!((convergence.residual / residual - 1.0).abs() < 1e-3);
    }
}

#[test]
fn selects_jacobi_on_a_social_graph_and_cholesky_on_a_grid() {
    let social = Planted::new(5000, 40_000).generate().unwrap().0;
    let grid = generate::grid(300, 300).unwrap();
    for (graph, expected) in [(social, Preconditioner::Jacobi), (grid, Preconditioner::Cholesky)] {
        let rhs = generate_rhs(graph.node_count(), 2, 0);
        let mut solver = Solver::new(&graph);
        let (_, first) = solver.solve(rhs.view()).unwrap();
        let (solution, second) = solver.solve(rhs.view()).unwrap();
        assert_eq!((first.preconditioner, second.preconditioner), (expected, expected));
        assert!(second.iterations <= first.iterations && first.iterations < 70, "{first:?}");
        assert_eq!(solver.solve_from(rhs.view(), solution.view()).unwrap().1.iterations, 0);
    }
}

#[test]
fn rounding_error_at_a_hub_does_not_slow_convergence() {
    let node_count = 100_000;
    let social = Planted::new(node_count, 4 * node_count).generate().unwrap().0;
    let edges = social.edges().map(|(u, v, _)| (u, v)).chain((1..node_count).map(|node| (0, node)));
    let graph =
        Graph::from_edges(node_count, edges.map(|(u, v)| (u, v, 1.0))).unwrap().unweighted();
    let labels = Seeds::from_classes((1..1000).map(|node| (node, node % 5))).unwrap();
    let run = Poisson::new().propagate(&graph, &labels).unwrap().run().clone();
    assert!(run.iterations < 25, "{run:?}");
}

#[test]
fn a_large_tree_is_factored_exactly() {
    let rhs = generate_rhs(40_000, 1, 0);
    let (_, convergence) =
        Solver::new(&generate_connected_graph(40_000, 0, false, 0)).solve(rhs.view()).unwrap();
    assert!(convergence.iterations <= 4, "{convergence:?}");
}

#[test]
fn solution_is_bit_identical_across_thread_counts() {
    let graph = generate::grid(150, 250).unwrap();
    let rhs = generate_rhs(graph.node_count(), 3, 0);
    for preconditioner in [Preconditioner::Jacobi, Preconditioner::Cholesky] {
        let solver = || Solver::new(&graph).ridge(0.01).preconditioner(preconditioner);
        let run_with_threads =
            |threads| with_threads(threads, || solver().solve(rhs.view())).unwrap().unwrap();
        assert_eq!(run_with_threads(1), run_with_threads(3));
    }
}

#[test]
fn solution_is_accurate_at_any_scale_of_weights_and_values() {
    let graph = generate_connected_graph(200, 400, true, 3);
    let rhs = generate_rhs(200, 2, 4);
    let (expected, _) = Solver::new(&graph).tolerance(1e-10).solve(rhs.view()).unwrap();
    for (weight, value) in [(1e-30, 1.0), (1e30, 1.0), (1.0, 1e-250), (1e-6, 1e250), (1e8, 1e-20)] {
        for preconditioner in PRECONDITIONERS {
            let mut solver =
                Solver::new(&scale_weights(&graph, weight)).preconditioner(preconditioner);
            let (solution, _) = solver.solve((&rhs * value).view()).unwrap();
            assert!(
                compute_max_abs(&(solution / value * weight - &expected)) < 1e-4,
                "{weight} {value}"
            );
        }
    }
}

#[test]
fn huge_ridge_gives_rhs_divided_by_ridge() {
    let rhs = generate_rhs(100, 1, 0);
    let mut solver = Solver::new(&generate::grid(10, 10).unwrap()).ridge(1e300);
    assert!(compute_max_abs(&(solver.solve(rhs.view()).unwrap().0 * 1e300 - rhs)) < 1e-6);
}

#[test]
fn infinite_diagonal_entry_fixes_its_node_at_zero() {
    let mut solver =
        Solver::new(&generate::grid(1, 3).unwrap()).diagonal(vec![f64::INFINITY, 0.0, 0.0]);
    let (rhs, guess) = (array![[5.0], [0.0], [1.0]], array![[9.0], [9.0], [9.0]]);
    let (solution, _) = solver.solve_from(rhs.view(), guess.view()).unwrap();
    assert!(compute_max_abs(&(solution - array![[0.0], [1.0], [2.0]])) < 1e-5);
}

#[test]
fn finds_the_resistance_of_a_weak_bridge() {
    for bridge in [1.0, 1e-3, 1e-6, 1e-10, 1e-16] {
        let graph = generate::bridged_cliques(2, 40, bridge).unwrap();
        let mut rhs = Array2::zeros((80, 1));
        (rhs[[39, 0]], rhs[[40, 0]]) = (1.0, -1.0);
        let (x, _) = Solver::new(&graph).solve(rhs.view()).unwrap();
        assert!(((x[[39, 0]] - x[[40, 0]]) * bridge - 1.0).abs() < 1e-4, "{bridge}");
    }
}

#[test]
fn right_hand_sides_in_the_null_space_give_zeros() {
    let mut solver = Solver::new(&Graph::from_edges(3, []).unwrap());
    assert_eq!(compute_max_abs(&solver.solve(Array2::ones((3, 2)).view()).unwrap().0), 0.0);
    assert_eq!(solver.solve(Array2::ones((3, 0)).view()).unwrap().0.dim(), (3, 0));
    let mut solver = Solver::new(&generate::grid(4, 4).unwrap());
    let constant = Array2::from_elem((21, 1), 0.1);
    let (solution, _) = Solver::new(&generate::grid(3, 7).unwrap()).solve(constant.view()).unwrap();
    assert_eq!(compute_max_abs(&solution), 0.0);
    let (zeros, guess) = (Array2::zeros((16, 2)), generate_rhs(16, 2, 0));
    assert_eq!(compute_max_abs(&solver.solve_from(zeros.view(), guess.view()).unwrap().0), 0.0);
}

#[test]
fn non_convergence_is_an_error() {
    let graph = generate::grid(40, 40).unwrap();
    let rhs = generate_rhs(1600, 1, 0);
    let capped = Solver::new(&graph).max_iterations(3).solve(rhs.view());
    assert!(matches!(capped, Err(Error::NotConverged { iterations: 3, .. })), "{capped:?}");
    for preconditioner in PRECONDITIONERS {
        let mut solver = Solver::new(&graph).tolerance(1e-25).preconditioner(preconditioner);
        assert_error_contains(solver.solve(rhs.view()), &["did not converge"]);
    }
}

#[test]
fn invalid_input_errors_name_the_parameter() {
    let graph = generate::grid(1, 3).unwrap();
    let (solver, rhs) = (|| Solver::new(&graph), Array2::ones((3, 1)));
    assert_error_contains(solver().ridge(-1.0).solve(rhs.view()), &["ridge", "-1"]);
    assert_error_contains(solver().tolerance(0.0).solve(rhs.view()), &["tolerance"]);
    assert_error_contains(solver().diagonal(vec![1.0]).solve(rhs.view()), &["diagonal", "3"]);
    assert_error_contains(
        solver().diagonal(vec![1.0, f64::NAN, 0.0]).solve(rhs.view()),
        &["node 1"],
    );
    assert_error_contains(solver().solve(Array2::ones((2, 1)).view()), &["right-hand side"]);
    assert_error_contains(solver().solve(array![[0.0], [0.0], [f64::NAN]].view()), &["node 2"]);
    assert_error_contains(solver().solve_from(rhs.view(), Array2::ones((3, 2)).view()), &["guess"]);
    let progress = Progress::new();
    progress.cancel();
    assert_error_contains(solver().progress(&progress).solve(rhs.view()), &["cancelled"]);
}
