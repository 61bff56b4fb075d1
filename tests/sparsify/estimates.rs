//! Estimates of effective resistances and of the spectral error ε.

use super::*;

#[test]
fn spectral_error_is_a_tight_lower_bound() {
    let measure = |graph: &Graph<'_>, sparse: &Graph<'_>, gamma| {
        spectral_error(graph, sparse, gamma, &Progress::new()).unwrap()
    };
    for (seed, method) in (0..10).zip(Method::ALL.into_iter().cycle()) {
        let graph = generate_communities(seed % 2 == 0, seed);
        let gamma = if seed < 5 { 0.0 } else { 20.0 };
        let sparse = Disre::new().method(method).gamma(gamma).edges(1500).sparsify(&graph).unwrap();
        let ratio = measure(&graph, sparse.graph(), gamma)
            / compute_exact_epsilon(&graph, sparse.graph(), gamma);
        assert!((0.97..=1.0 + 1e-9).contains(&ratio), "{method}: {ratio}");
        assert!(measure(&graph, &graph, gamma) < 1e-9);
    }
    // The only large error is on a weak cut, among the small ones of a good sparsifier.
    for weight in [1.0, 1e-4, 1e-16] {
        let graph = bridged_cliques(2, 300, weight).unwrap();
        let mut edges = collect_edges(Disre::new().sparsify(&graph).unwrap().graph());
        edges.push((299, 300, 0.5 * weight));
        let measured = measure(&graph, &Graph::from_edges(600, edges).unwrap(), 0.0);
        assert!((measured - 0.5).abs() < 0.015, "{weight}: {measured}");
    }
    let (path, cut) = (grid(1, 3).unwrap(), Graph::from_edges(3, [(0, 1, 1.0)]).unwrap());
    assert_eq!((measure(&path, &cut, 0.0), measure(&cut, &path, 0.0)), (1.0, f64::INFINITY));
    assert_error_contains(
        spectral_error(&path, &grid(2, 2).unwrap(), 0.0, &Progress::new()),
        &["node count"],
    );
}

#[test]
fn resistances_match_the_dense_inverse() {
    for (seed, gamma) in [(0, 0.0), (1, 0.0), (2, 3.0), (3, 100.0)] {
        let graph = generate_communities(seed % 2 == 1, seed);
        let whitener = compute_whitener(&graph, gamma);
        let compute_exact =
            |&(u, v): &(usize, usize)| (whitener.row(u) - whitener.row(v)).norm_squared();
        let resistances = Resistances::new().gamma(gamma).seed(seed);

        let pairs: Vec<_> = (0..20).map(|node| (node, 7 * node)).collect();
        for (pair, exact) in pairs.iter().zip(resistances.between(&graph, &pairs).unwrap()) {
            assert!((exact - compute_exact(pair)).abs() <= 1e-7 * exact, "{pair:?}");
        }
        let estimate = resistances.of_edges(&graph).unwrap();
        let edges = graph.edges().zip(estimate.resistances());
        let errors: Vec<_> =
            edges.map(|((u, v, _), r)| (r / compute_exact(&(u, v)) - 1.0).abs()).collect();
        assert!(errors.iter().sum::<f64>() < 0.02 * errors.len() as f64);
        assert!(errors.iter().all(|&error| error < 0.6));
        assert!(
            (estimate.effective_dimension() / compute_exact_dimension(&graph, gamma) - 1.0).abs()
                < 0.01
        );
    }
}

#[test]
fn resistances_match_closed_forms() {
    let disconnected = Graph::from_edges(4, [(0, 1, 1.0), (2, 3, 1.0)]).unwrap();
    let exact = Resistances::new().between(&disconnected, &[(0, 1), (0, 2)]).unwrap();
    assert!((exact[0] - 1.0).abs() < 1e-9 && exact[1] == f64::INFINITY);
    assert_error_contains(Resistances::new().between(&disconnected, &[(0, 4)]), &["node 4"]);
    let no_edges = Graph::from_edges(2, []).unwrap();
    assert_eq!(Resistances::new().of_edges(&no_edges).unwrap().effective_dimension(), 0.0);

    let triangle = Graph::from_edges(3, [(0, 1, 1.0), (0, 2, 1.0), (1, 2, 4.0)]).unwrap();
    let exact = Resistances::new().between(&triangle, &[(0, 1), (0, 2), (1, 2)]).unwrap();
    let estimate = Resistances::new().probes(1024).of_edges(&triangle).unwrap();
    for (edge, (weight, leverage)) in [(1.0, 5.0), (1.0, 5.0), (4.0, 8.0)].into_iter().enumerate() {
        assert!((weight * exact[edge] - leverage / 9.0).abs() < 1e-9);
        assert!((estimate.leverages()[edge] - leverage / 9.0).abs() < 0.03);
    }

    let weak = bridged_cliques(2, 50, 1e-16).unwrap();
    let exact = Resistances::new().between(&weak, &[(49, 50), (0, 1)]).unwrap();
    assert!((exact[0] / 1e16 - 1.0).abs() < 1e-6 && (exact[1] - 0.04).abs() < 1e-8, "{exact:?}");
}
