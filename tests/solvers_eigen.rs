//! Eigenpairs against dense ones and closed forms.

mod common;

use std::f64::consts::PI;

use common::{
    assert_error_contains, generate_connected_graph, generate_random_graph, to_dense_laplacian,
};
use nalgebra::DMatrix;
use ndarray::{Array2, aview1};
use propagraph::cluster::Spectral;
use propagraph::graph::generate::{self, Planted};
use propagraph::laplacian::Laplacian;
use propagraph::solvers::{Eigen, Eigenpairs};
use propagraph::{Graph, Harmonic, Progress, Propagator, Seeds, with_threads};

/// The pairs must have the `expected` eigenvalues, small residuals and orthonormal vectors.
#[track_caller]
fn assert_eigenpairs(laplacian: &Laplacian<'_>, pairs: &Eigenpairs, mut expected: Vec<f64>) {
    expected.sort_by(f64::total_cmp);
    let (vectors, unit) = (pairs.vectors(), expected[expected.len() - 1]);
    let residuals = laplacian.apply(vectors).unwrap() - &vectors * &aview1(pairs.values());
    for ((&value, expected), residual) in
        pairs.values().iter().zip(expected).zip(residuals.columns())
    {
        assert!((value - expected).abs() <= 1e-9 * unit, "{value} should be {expected}");
        assert!(residual.dot(&residual).sqrt() <= 1e-6 * value + 1e-12 * unit);
    }
    let overlaps = vectors.t().dot(&vectors) - Array2::<f64>::eye(vectors.ncols());
    assert!(overlaps.iter().all(|overlap| overlap.abs() < 1e-9));
}

fn build_unweighted(
    node_count: usize,
    edges: impl IntoIterator<Item = (usize, usize)>,
) -> Graph<'static> {
    Graph::from_edges(node_count, edges.into_iter().map(|(u, v)| (u, v, 1.0))).unwrap()
}

/// The disjoint union of `graphs`.
fn build_union(graphs: &[Graph<'_>]) -> Graph<'static> {
    let (mut node_count, mut edges) = (0, Vec::new());
    for graph in graphs {
        edges.extend(graph.edges().map(|(u, v, w)| (node_count + u, node_count + v, f64::from(w))));
        node_count += graph.node_count();
    }
    Graph::from_edges(node_count, edges).unwrap()
}

#[test]
fn equals_the_dense_spectrum_of_connected_and_disconnected_graphs() {
    for seed in 0..48 {
        let node_count = 1 + 4 * seed as usize;
        let graph = match seed % 3 {
            0 => generate_random_graph(node_count, 2 * node_count, seed % 2 == 0, seed),
            1 => generate_connected_graph(node_count, 8 * node_count, seed % 2 == 0, seed),
            _ => generate_connected_graph(node_count, seed as usize % 7, seed % 2 == 0, seed),
        };
        let count = [2, 5, 10, 20, node_count][seed as usize % 5].min(node_count);
        let dense = to_dense_laplacian(&graph);
        let scales = DMatrix::from_diagonal(&dense.diagonal().map(|d| d.max(1e-9).sqrt().recip()));
        let normalised = &scales * &dense * &scales;
        for (is_normalised, laplacian, dense) in [
            (false, Laplacian::new(&graph), dense),
            (true, Laplacian::normalised(&graph), normalised),
        ] {
            let pairs = Eigen::new(count).normalised(is_normalised).compute(&graph).unwrap();
            assert_eq!((pairs.values().len(), pairs.vectors().dim()), (count, (node_count, count)));
            assert_eigenpairs(
                &laplacian,
                &pairs,
                dense.symmetric_eigenvalues().as_slice().to_vec(),
            );
        }
    }
}

#[test]
fn finds_repeated_eigenvalues_with_full_multiplicity() {
    let path = |node_count: usize| {
        (0..node_count).map(move |k| 2.0 - 2.0 * (PI * k as f64 / node_count as f64).cos())
    };
    let grid = |side| path(side).flat_map(|a| path(side).map(move |b| a + b)).collect::<Vec<_>>();
    let cube = (0..512).flat_map(|node| (0..9).map(move |bit| (node, node ^ 1 << bit)));
    let cases = [
        (generate::grid(60, 60).unwrap(), grid(60)),
        (build_union(&vec![generate::grid(15, 15).unwrap(); 3]), grid(15).repeat(3)),
        (generate::grid(1, 5000).unwrap(), path(5000).collect()),
        (
            build_unweighted(512, cube),
            (0..512u32).map(|node| 2.0 * f64::from(node.count_ones())).collect(),
        ),
        (
            build_unweighted(300, (1..300).map(|leaf| (0, leaf))),
            [vec![0.0, 300.0], vec![1.0; 298]].concat(),
        ),
        (generate::bridged_cliques(1, 150, 1.0).unwrap(), [vec![0.0], vec![150.0; 149]].concat()),
    ];
    for (graph, spectrum) in cases {
        for count in [2, 4, 11] {
            assert_eigenpairs(
                &Laplacian::new(&graph),
                &Eigen::new(count).compute(&graph).unwrap(),
                spectrum.clone(),
            );
        }
    }
}

#[test]
fn fiedler_vector_separates_bridged_and_disconnected_cliques() {
    let clique = |size| generate::bridged_cliques(1, size, 1.0).unwrap();
    let bridged =
        [1.0, 1e-4, 1e-9, 1e-16, 1e-30].map(|w| generate::bridged_cliques(2, 40, w).unwrap());
    for graph in bridged.into_iter().chain([build_union(&[clique(40), clique(50)])]) {
        let fiedler = Eigen::fiedler(&graph).unwrap();
        assert!(fiedler.sum().abs() < 1e-9);
        assert!(fiedler.iter().enumerate().all(|(node, x)| (x * fiedler[0] > 0.0) == (node < 40)));
    }
}

/// Jacobi preconditioning stalls on this graph, and it is too dense to factor without sparsifying.
#[test]
fn dense_high_diameter_graph_converges_with_a_sparsified_preconditioner() {
    let graph = generate::bridged_cliques(110, 200, 1.0).unwrap();
    let pairs = Eigen::new(2).max_iterations(100).compute(&graph).unwrap();
    // Each clique acts as one node of mass 200, and a bridge as a resistance of 1.01.
    let path = 4.0 * (std::f64::consts::PI / 220.0).sin().powi(2);
    assert!((pairs.values()[1] * 200.0 * 1.01 / path - 1.0).abs() < 0.02, "{:?}", pairs.values());
    let ends = Seeds::from_values([(0, 0.0), (21_999, 109.0)]).unwrap();
    let result = Harmonic::new().max_iterations(100).propagate(&graph, &ends).unwrap();
    assert!((0..110).all(|clique| (result.value_of(200 * clique + 9).unwrap() - clique as f64).abs() < 0.02));
}

#[test]
fn planted_communities_are_recovered_identically_across_thread_counts() {
    let (graph, truth) = Planted::new(3000, 60_000).classes(4).generate().unwrap();
    let eigen = || Eigen::new(4).normalised(true).compute(&graph).unwrap();
    let cluster = || Spectral::new(4).normalised(true).cluster(&graph).unwrap();
    let run_with_threads = |threads| with_threads(threads, || (eigen(), cluster())).unwrap();
    let actual = run_with_threads(1);
    assert_eq!(actual, run_with_threads(3));
    let mut counts = [[0; 4]; 4];
    actual.1.labels().iter().zip(truth).for_each(|(&cluster, class)| counts[cluster][class] += 1);
    let matching_count: usize = counts.iter().flat_map(|row| row.iter().max()).sum();
    assert!(matching_count > 2970, "{counts:?}");
}

#[test]
fn invalid_argument_errors_name_the_parameter() {
    let graph = generate::grid(20, 20).unwrap();
    assert_error_contains(Eigen::new(0).compute(&graph), &["eigenpairs", "400"]);
    assert_error_contains(Eigen::fiedler(&generate::grid(1, 1).unwrap()), &["number of nodes, 1"]);
    assert_error_contains(Eigen::new(3).tolerance(-1.0).compute(&graph), &["tolerance"]);
    assert_error_contains(Eigen::new(3).max_iterations(2).compute(&graph), &["did not converge"]);
    assert_error_contains(Spectral::new(401).cluster(&graph), &["clusters", "400"]);
    let progress = Progress::new();
    progress.cancel();
    assert_error_contains(Eigen::new(3).compute_with(&graph, &progress), &["cancelled"]);
    assert_error_contains(Spectral::new(3).cluster_with(&graph, &progress), &["cancelled"]);
}
