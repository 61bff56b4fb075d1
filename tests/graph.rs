//! Graphs from matrices, their components and Laplacians, and the generators.

mod common;

use common::*;
use nalgebra::DMatrix;
use ndarray::Array2;
use propagraph::graph::Symmetry;
use propagraph::graph::generate::{self, Planted};
use propagraph::laplacian::Laplacian;
use propagraph::*;
use rand::RngExt;
use sprs::{CsMat, CsMatI, TriMat};

fn build_matrix(size: usize, entries: &[(usize, usize, f64)]) -> CsMat<f64> {
    let mut triplets = TriMat::new((size, size));
    entries.iter().for_each(|&(row, column, value)| triplets.add_triplet(row, column, value));
    triplets.to_csr()
}

#[test]
fn matrices_of_any_type_round_trip() {
    for seed in 0..20 {
        let graph = generate_random_graph(40, 5 * seed as usize, seed % 2 == 0, seed);
        let wide: CsMat<f64> = graph.to_csr();
        assert_eq!(Graph::try_from(&wide).unwrap(), graph);
        assert_eq!(Graph::try_from(&wide.to_csc()).unwrap(), graph);
        let narrow: CsMatI<f32, i32, u32> = graph.to_csr::<f32>().to_other_types();
        assert_eq!(Graph::try_from(narrow.view()).unwrap(), graph);
    }
}

#[test]
fn canonical_matrix_of_the_storage_types_is_borrowed() {
    let stored: CsMatI<f32, u32, usize> =
        generate_random_graph(30, 60, true, 0).to_csr::<f32>().to_other_types();
    let graph = Graph::try_from(&stored).unwrap();
    let (offsets, targets, weights) = graph.as_csr_arrays();
    assert!(std::ptr::eq(offsets, stored.indptr().into_raw_storage()));
    assert!(
        std::ptr::eq(targets, stored.indices()) && std::ptr::eq(weights.unwrap(), stored.data())
    );
}

#[test]
fn a_sliced_view_is_read_from_its_own_offsets() {
    let tall = CsMat::new((3, 2), vec![0, 2, 3, 4], vec![0, 1, 1, 0], vec![9.0, 9.0, 2.0, 2.0]);
    assert_error_contains(Graph::try_from(&tall), &["3 by 2"]);
    let graph = Graph::try_from(tall.slice_outer(1..3)).unwrap();
    assert_eq!(graph.edges().collect::<Vec<_>>(), [(0, 1, 2.0)]);
}

#[test]
fn random_csr_arrays_are_canonicalized_or_rejected() {
    let unsorted = Graph::from_csr_arrays(
        &[0, 3, 4, 5],
        &[2, 1, 2, 0, 0],
        &[1, 5, 1, 5, 2],
        Symmetry::Require,
    );
    assert_eq!(unsorted.unwrap().edges().collect::<Vec<_>>(), [(0, 1, 5.0), (0, 2, 2.0)]);
    let (mut rng, mut accepted_edge_count) = (seed_rng(0), 0);
    for _ in 0..5000 {
        let entry_count = rng.random_range(0..5);
        let mut offsets: Vec<i64> = (0..2).map(|_| rng.random_range(-1..=entry_count)).collect();
        offsets.insert(0, 0);
        offsets.push(entry_count);
        let indices: Vec<i32> = (0..entry_count).map(|_| rng.random_range(-1..4)).collect();
        let values: Vec<f32> = (0..entry_count).map(|_| rng.random_range(-1..4) as f32).collect();
        if let Ok(graph) = Graph::from_csr_arrays(&offsets, &indices, &values, Symmetry::Symmetrise)
        {
            assert!(
                graph.edges().all(|(u, v, w)| w > 0.0 && u < v && graph.weight(v, u) == Some(w))
            );
            accepted_edge_count += graph.edge_count();
        }
    }
    assert!(accepted_edge_count > 50);
}

#[test]
fn unsorted_duplicate_and_directed_entries_match_dense_reference() {
    for seed in 0..40 {
        let mut rng = seed_rng(seed);
        let (node_count, max_row_length) = [(5, 9), (90, 150), (900, 60)][seed as usize % 3];
        let max_weight = if seed % 2 == 0 { 1 } else { 5 };
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut sums = DMatrix::zeros(node_count, node_count);
        for row in 0..node_count {
            for _ in 0..rng.random_range(0..max_row_length) {
                let column = rng.random_range(0..node_count);
                let value = f64::from(rng.random_range(i32::from(max_weight == 1)..=max_weight));
                if seed % 4 == 0 && sums[(row, column)] > 0.0 {
                    continue;
                }
                sums[(row, column)] += value;
                indices.push(column);
                values.push(value);
            }
            offsets.push(indices.len());
        }
        let build = |symmetry| Graph::from_csr_arrays(&offsets, &indices, &values, symmetry);
        sums.fill_diagonal(0.0);
        let graph = build(Symmetry::Symmetrise).unwrap();
        assert_eq!(to_dense_adjacency(&graph), sums.sup(&sums.transpose()));
        assert_eq!(Graph::try_from(&graph.to_csr::<f32>()).unwrap().cleaning(), Default::default());
        assert_eq!(build(Symmetry::Require).is_ok(), sums == sums.transpose());
    }
}

#[test]
fn entries_that_differ_by_rounding_are_symmetric() {
    let graph =
        Graph::try_from(&build_matrix(2, &[(0, 1, 1.0000001), (1, 0, 1.0)])).map(Graph::into_owned);
    assert_eq!(graph.unwrap().weight(1, 0), Some(1.0000001));
}

#[test]
fn invalid_matrices_return_descriptive_errors() {
    let assert_rejected = |size, entries: &[_], substrings| {
        assert_error_contains(Graph::try_from(&build_matrix(size, entries)), substrings)
    };
    assert_rejected(0, &[], &["empty"]);
    assert_rejected(3, &[(0, 1, 2.0), (1, 0, 2.0), (1, 2, -1.0), (2, 1, -1.0)], &["1-2", "-1"]);
    assert_rejected(2, &[(0, 1, f64::NAN), (1, 0, f64::NAN)], &["0-1", "NaN"]);
    assert_rejected(2, &[(0, 1, 1e-60), (1, 0, 1e-60)], &["0-1", "1e-60"]);
    assert_rejected(2, &[(0, 1, 1e60), (1, 0, 1e60)], &["0-1", "1e60"]);
    assert_rejected(2, &[(0, 0, 1.0), (0, 1, -1.0), (1, 0, -1.0), (1, 1, 1.0)], &["Laplacian"]);
    assert_rejected(3, &[(0, 1, 1.0), (1, 0, 1.0), (1, 2, 4.0)], &["(2, 1) is 0", "(1, 2) is 4"]);
    assert_rejected(3, &[(0, 1, 1.0), (1, 2, 1.0), (2, 0, 1.0)], &["not symmetric"]);
    assert_error_contains(Graph::from_edges(2, [(0, 2, 1.0)]), &["node 2"]);
}

#[test]
fn self_loops_and_zeros_are_dropped_and_counted() {
    let given = build_matrix(3, &[(0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.0), (1, 2, 0.0)]);
    let graph = Graph::try_from(&given).unwrap();
    assert_eq!((graph.cleaning().self_loops, graph.cleaning().zero_weights), (1, 1));
    assert_eq!(Laplacian::new(&graph).to_csr().data(), [1.0, -1.0, -1.0, 1.0, 0.0]);
}

#[test]
fn components_agree_with_the_closure_of_the_adjacency() {
    for seed in 0..40 {
        let graph = generate_random_graph(50, 2 * seed as usize, false, seed);
        let walk_counts = (to_dense_adjacency(&graph) + DMatrix::identity(50, 50)).pow(50);
        let components = graph.components();
        let labels = components.labels();
        for u in 0..50 {
            assert!((0..50).all(|v| (labels[u] == labels[v]) == (walk_counts[(u, v)] > 0.0)));
            let size = walk_counts.row(u).iter().filter(|&&walks| walks > 0.0).count();
            assert_eq!(components.sizes()[labels[u] as usize], size);
        }
    }
}

#[test]
fn laplacian_product_matches_dense_for_every_column_count() {
    for (seed, width) in (0..).zip([0, 1, 2, 3, 4, 7, 8, 11, 16, 17, 40, 100].repeat(2)) {
        let graph = generate_random_graph(60, 100, seed % 2 == 0, seed);
        let mut rng = seed_rng(seed);
        let x = Array2::from_shape_fn((60, width), |_| rng.random_range(-1.0..1.0));
        let unnormalized = to_dense_laplacian(&graph);
        let roots = unnormalized
            .diagonal()
            .map(|degree| if degree > 0.0 { degree.powf(-0.5) } else { 0.0 });
        let normalised =
            DMatrix::from_diagonal(&roots) * &unnormalized * DMatrix::from_diagonal(&roots);
        for (laplacian, dense) in
            [(Laplacian::new(&graph), unnormalized), (Laplacian::normalised(&graph), normalised)]
        {
            let expected = &dense * DMatrix::from_fn(60, width, |i, j| x[[i, j]]);
            let product = laplacian.apply(x.view()).unwrap();
            assert!(
                product
                    .indexed_iter()
                    .all(|(index, value)| (value - expected[index]).abs() < 1e-12)
            );
            let entries = laplacian.to_csr().to_dense();
            assert!(
                entries.indexed_iter().all(|(index, value)| (value - dense[index]).abs() < 1e-12)
            );
        }
    }
}

#[test]
fn chunked_sum_over_a_hub_row_is_exact() {
    let leaf_count = 200_000;
    let star =
        Graph::from_edges(leaf_count + 1, (1..=leaf_count).map(|leaf| (0, leaf, 2.0))).unwrap();
    let x =
        Array2::from_shape_fn((leaf_count + 1, 2), |(node, column)| (node * (column + 1)) as f64);
    let total = (leaf_count * (leaf_count + 1)) as f64;
    assert_eq!(
        Laplacian::new(&star).apply(x.view()).unwrap().row(0).to_vec(),
        [-total, -2.0 * total]
    );
}

#[test]
fn generators_have_the_documented_structure() {
    assert_eq!(generate::grid(3, 4).unwrap().edge_count(), 17);
    let cliques = generate::bridged_cliques(3, 4, 0.5).unwrap();
    assert_eq!((cliques.edge_count(), cliques.weight(3, 4)), (20, Some(0.5)));

    let model = Planted::new(20_000, 300_000).classes(2).mixing(0.2);
    let (graph, truth) = model.generate().unwrap();
    assert_eq!(graph, with_threads(5, || model.generate()).unwrap().unwrap().0);
    assert_ne!(graph, model.clone().seed(1).generate().unwrap().0);
    let inter_class_count = graph.edges().filter(|&(u, v, _)| truth[u] != truth[v]).count();
    assert!((0.08..0.11).contains(&(inter_class_count as f64 / graph.edge_count() as f64)));
    assert!(
        graph.degrees().into_iter().fold(0.0, f64::max) > 20.0 * 30.0,
        "the degree distribution should be heavy-tailed"
    );

    assert_error_contains(generate::grid(0, 5), &["empty"]);
    assert_error_contains(generate::grid(usize::MAX, 2), &["limit"]);
    assert_error_contains(model.mixing(2.0).generate(), &["mixing is 2"]);
}
