//! Definition 1, the theorems, and the cuts that must be preserved.

use super::*;

#[test]
fn requested_epsilon_is_achieved() {
    for weighted in [false, true] {
        let graph = generate_communities(weighted, 1);
        for gamma in [0.0, compute_mean_degree(&graph)] {
            for tree in TREES {
                let disre = Disre::new().epsilon(0.45).gamma(gamma).tree(tree);
                let sparsifier = disre.sparsify(&graph).unwrap();
                let truth = compute_exact_epsilon(&graph, sparsifier.graph(), gamma);
                let Accuracy::Measured(measured) = sparsifier.accuracy() else {
                    panic!("{sparsifier}")
                };
                assert!(
                    truth <= 0.45 && truth <= 1.03 * measured,
                    "{disre:?}: {truth}, {measured}"
                );
                assert!(sparsifier.graph().edge_count() < graph.edge_count() * 2 / 3);
            }
        }
    }
}

#[test]
fn every_method_keeps_more_edges_until_epsilon_is_met() {
    let graph = generate_communities(true, 2);
    for method in Method::ALL {
        let sparsifier = Disre::new().method(method).epsilon(0.5).sparsify(&graph).unwrap();
        assert!(compute_exact_epsilon(&graph, sparsifier.graph(), 0.0) <= 0.5, "{method}");
    }
}

/// Theorem 1's q̄ is in the thousands, so a small graph loses edges only if its weights vary widely
/// or the ridge is huge.
#[test]
fn theorem_1_holds_for_every_part_of_the_tree() {
    let (node_count, epsilon, delta, progress) = (80, 0.5, 0.1, Progress::new());
    let copy_count = 26.0 * 5.0 * (3.0 * node_count as f64 / delta).ln() / (epsilon * epsilon);
    let clique = bridged_cliques(1, node_count, 1.0).unwrap();
    let mut rng = seed_rng(3);
    let uneven =
        clique.edges().map(|(u, v, _)| (u, v, rng.random_range(0.0..1.0_f64).powi(60) + 1e-7));
    let uneven = Graph::from_edges(node_count, uneven).unwrap();
    for (graph, gamma) in [(&uneven, 0.0), (&uneven, 1.0), (&clique, 2e4)] {
        let disre = Disre::new().method(Method::Paper).epsilon(epsilon).delta(delta);
        let disre = disre.gamma(gamma).reconnect(false);
        let check_part = |part: Part<'static>, edges: Vec<_>| {
            let covered = Graph::from_edges(node_count, edges.clone()).unwrap();
            assert!(compute_exact_epsilon(&covered, part.graph(), gamma) <= epsilon);
            let bound = 3.0 * copy_count * compute_exact_dimension(&covered, gamma);
            assert!(part.graph().edge_count() as f64 <= bound);
            (part, edges)
        };
        // A queue merges as a balanced tree, and a stack as a sequential one.
        for balanced in [true, false] {
            let leaf =
                |shard| check_part(disre.leaf(&shard, &progress).unwrap(), collect_edges(&shard));
            let mut parts: Vec<_> = split_into_shards(graph, 6).into_iter().map(leaf).collect();
            while parts.len() > 1 {
                let (left, right) = (parts.remove(0), parts.remove(0));
                let merged = disre.merge(left.0, right.0, &progress).unwrap();
                let index = if balanced { parts.len() } else { 0 };
                parts.insert(index, check_part(merged, [left.1, right.1].concat()));
            }
            let sparsifier = disre.finish(parts.remove(0).0).unwrap();
            assert_eq!(sparsifier.oversampling(), Some(copy_count.ceil()));
            assert!(sparsifier.graph().edge_count() < graph.edge_count() / 2, "{sparsifier}");
        }
    }
}

#[test]
fn theorem_3_bounds_the_error_of_smoothing() {
    for seed in 0..12 {
        let mut rng = seed_rng(seed);
        let graph = generate_communities(seed % 2 == 0, seed);
        let lambda = rng.random_range(-3.0..3.0_f64).exp() / compute_mean_degree(&graph);
        let gamma = [0.0, 0.1, 1.0][seed as usize % 3] / lambda;
        let disre = Disre::new().oversampling(12.0).gamma(gamma).seed(seed);
        let sparse = disre.sparsify(&graph).unwrap().into_graph();
        let epsilon = compute_exact_epsilon(&graph, &sparse, gamma);
        assert!(sparse.edge_count() < graph.edge_count() && epsilon < 1.0, "seed {seed}");
        let signal =
            DVector::from_fn(140, |node, _| (node / 70) as f64 + rng.random_range(-1.0..1.0));
        let system = to_dense_laplacian(&graph) * lambda + DMatrix::identity(140, 140);
        let exact = system.cholesky().unwrap().solve(&signal);
        let seeds = Seeds::from_values(signal.iter().copied().enumerate()).unwrap();
        let smooth = |method: &dyn Propagator| {
            let result = method.propagate(&graph, &seeds).unwrap();
            DVector::from_fn(140, |node, _| result.value_of(node).unwrap())
        };
        let smoother = LapSmo::new().lambda(lambda).tolerance(1e-11);
        assert!((smooth(&smoother) - &exact).norm() < 1e-7, "seed {seed}");
        let approximate = smooth(&Sparsified::new(smoother, disre).passes(0));
        let energy =
            exact.dot(&(to_dense_laplacian(&graph) * &exact)) + gamma * exact.norm_squared();
        let bound = epsilon.powi(2) / (1.0 - epsilon) * (0.25 + lambda * gamma) * lambda * energy;
        let error = (approximate - exact).norm_squared();
        assert!(1e-12 < error && error <= bound, "seed {seed}: {error} against {bound}");
    }
}

#[test]
fn calibration_halves_the_spectral_error_at_equal_edge_count() {
    let graph = generate_connected_graph(1500, 3000, false, 4).closure(3).unwrap();
    let [calibrated, paper] = [Method::Calibrated, Method::Paper].map(|method| {
        let sparse = Disre::new().method(method).edges(28_000).sparsify(&graph).unwrap();
        spectral_error(&graph, sparse.graph(), 0.0, &Progress::new()).unwrap()
    });
    assert!(calibrated <= 0.55 * paper, "{calibrated} against {paper}");
}

#[test]
fn sampling_is_unbiased_and_calibration_restores_degrees() {
    let graph = generate_communities(true, 5);
    let degrees = DVector::from(graph.degrees());
    for method in Method::ALL {
        let disre = Disre::new().method(method).oversampling(10.0).tree(MergeTree::Sequential(3));
        let run = |seed| disre.clone().seed(seed).sparsify(&graph).unwrap().graph().degrees();
        let run_count = if matches!(method, Method::Calibrated | Method::Degree) { 1 } else { 40 };
        let mean = (0..run_count).map(|seed| DVector::from(run(seed))).sum::<DVector<f64>>()
            / run_count as f64;
        assert!((&mean - &degrees).norm() < 0.08 * degrees.norm(), "{method}");
        assert!((mean.sum() / degrees.sum() - 1.0).abs() < 0.02, "{method}");
    }
}

#[test]
fn bridges_are_kept_with_their_weight() {
    for (size, weight, seed_count) in
        [(500, 1.0, 20), (300, 1e-10, 5), (300, 1e-16, 5), (60, 1.0, 300)]
    {
        let graph = bridged_cliques(2, size, weight).unwrap();
        for seed in 0..seed_count {
            let disre = Disre::new().reconnect(false).tree(TREES[seed % 3]).seed(seed as u64);
            let sparse = disre.sparsify(&graph).unwrap().into_graph();
            assert_eq!(sparse.weight(size - 1, size), Some(weight as f32), "seed {seed}");
            assert!(sparse.edge_count() < graph.edge_count());
        }
    }
}

#[test]
fn a_weak_cut_of_many_edges_keeps_its_weight() {
    for (count, weight) in [(3, 1.0), (3, 1e-16), (2000, 1e-9), (2000, 1e-16)] {
        let cliques = bridged_cliques(2, 200, weight).unwrap();
        let across = (1..count).map(|edge| (edge % 199, 200 + edge / 199 + edge % 7 * 20, weight));
        let graph =
            Graph::from_edges(400, collect_edges(&cliques).into_iter().chain(across)).unwrap();
        let compute_cut_weight = |graph: &Graph<'_>| {
            collect_edges(graph)
                .iter()
                .filter(|e| e.0 < 200 && e.1 >= 200)
                .map(|e| e.2)
                .sum::<f64>()
        };
        for seed in 0..8 {
            let sparse = Disre::new().seed(seed).sparsify(&graph).unwrap().into_graph();
            let ratio = compute_cut_weight(&sparse) / compute_cut_weight(&graph);
            assert!((0.6..1.4).contains(&ratio), "{count} edges of {weight}: {ratio}");
        }
    }
}

#[test]
fn dense_kernel_graph_of_clusters_is_sparsified() {
    let mut rng = seed_rng(15);
    for gap in [3.0, 3.5, 4.0, 5.5] {
        let mut point = |node: usize| gap * (node % 3) as f64 + rng.random_range(0.0..0.3);
        let points: Vec<f64> = (0..900).map(&mut point).collect();
        let pairs = (0..900).flat_map(|v| (0..v).map(move |u| (u, v)));
        let weight = |u: usize, v: usize| (-(points[u] - points[v]).powi(2)).exp().max(1e-30);
        let graph = Graph::from_edges(900, pairs.map(|(u, v)| (u, v, weight(u, v)))).unwrap();
        let sparse = Disre::new().sparsify(&graph).unwrap().into_graph();
        assert!(sparse.edge_count() < 26 * 900, "gap {gap}: {sparse:?}");
        assert!(spectral_error(&graph, &sparse, 0.0, &Progress::new()).unwrap() < 0.39);
    }
}
