//! Edge budgets, ridges, random seeds and invalid settings.

use super::*;

#[test]
fn sparse_graph_is_returned_unchanged() {
    for graph in [bridged_cliques(1, 3, 1.0), grid(30, 30), Graph::from_edges(4, [])] {
        let graph = graph.unwrap();
        for disre in [Disre::new(), Disre::new().epsilon(0.5), Disre::new().edges(5000)] {
            let streamed = disre.sparsify_stream(EdgeSource::from(&graph));
            for sparsifier in [disre.sparsify(&graph).unwrap(), streamed.unwrap()] {
                assert_eq!((sparsifier.graph(), sparsifier.accuracy()), (&graph, Accuracy::Exact));
                assert!(sparsifier.to_string().contains("unchanged"));
            }
        }
    }
}

#[test]
fn edge_count_is_within_three_percent_below_the_budget() {
    let graph = generate_communities(true, 6);
    for method in Method::ALL {
        for (budget, tree) in [139, 400, 1500, 3000].into_iter().zip(TREES) {
            let sparsifier = Disre::new().method(method).edges(budget).tree(tree).sparsify(&graph);
            let sparse = sparsifier.unwrap().into_graph();
            assert!(
                (budget * 97 / 100..=budget).contains(&sparse.edge_count()),
                "{method} {sparse:?}"
            );
            assert_eq!(sparse.components(), graph.components());
        }
    }
    assert_error_contains(
        Disre::new().edges(138).sparsify(&graph),
        &["edges is 138", "139 would do"],
    );
}

#[test]
fn ridge_reduces_edges_and_preserves_components() {
    let graph = generate_communities(false, 7);
    let disre = Disre::new().gamma(30.0 * compute_mean_degree(&graph));
    let connected = disre.sparsify(&graph).unwrap().into_graph();
    let split = disre.reconnect(false).sparsify(&graph).unwrap().into_graph();
    assert!(connected.edge_count() < 200 && split.components().count() > 10);
    assert_eq!(connected.components(), graph.components());
    assert_eq!(connected.edge_count() - split.edge_count(), split.components().count() - 1);
}

#[test]
fn kept_edges_are_invariant_to_weight_scale() {
    let graph = generate_communities(true, 8);
    let list_kept_edges = |factor: f64| {
        let sparse = Disre::new().sparsify(&scale_weights(&graph, factor)).unwrap().into_graph();
        sparse.edges().map(|(u, v, _)| (u, v)).collect::<Vec<_>>()
    };
    for factor in [1e-34, 1e-12, 1e12, 1e34] {
        assert_eq!(list_kept_edges(factor), list_kept_edges(1.0), "{factor}");
    }
    let heavy = scale_weights(&generate_communities(false, 8), 3e38);
    assert_error_contains(Disre::new().sparsify(&heavy), &["scale the weights down"]);
}

#[test]
fn result_depends_on_the_random_seed_but_not_the_thread_count() {
    let graph = generate_random_graph(3000, 150_000, true, 9);
    for method in [Method::Calibrated, Method::Paper] {
        let disre = Disre::new().method(method).oversampling(8.0).tree(MergeTree::Balanced(2));
        let run = |threads| with_threads(threads, || disre.sparsify(&graph).unwrap()).unwrap();
        assert_eq!(run(1), run(3));
        assert_ne!(run(1).graph(), disre.clone().seed(1).sparsify(&graph).unwrap().graph());
    }
}

#[test]
fn invalid_settings_are_rejected_before_reading_edges() {
    let cases = [
        (Disre::new().epsilon(0.0), "such as 0.3"),
        (Disre::new().epsilon(1.0), "such as 0.3"),
        (Disre::new().epsilon(f64::NAN), "epsilon"),
        (Disre::new().oversampling(-1.0), "oversampling"),
        (Disre::new().edges(0), "edges"),
        (Disre::new().gamma(-1.0), "gamma"),
        (Disre::new().delta(2.0), "delta"),
        (Disre::new().tree(MergeTree::Balanced(0)), "leaves"),
        (Disre::new().method(Method::Kn).epsilon(0.3), "give an oversampling"),
    ];
    for (disre, substring) in cases {
        let unread = std::iter::from_fn(|| panic!("an edge was read"));
        assert_error_contains(
            disre.sparsify_stream(EdgeSource::new(unread, Listing::Once)),
            &[substring],
        );
    }
    assert_error_contains(
        Disre::new().sparsify_stream(EdgeSource::new([], Listing::Once)),
        &["empty"],
    );
    assert_error_contains("random".parse::<Method>(), &["random", "calibrated"]);
}

#[test]
fn extreme_settings_preserve_components() {
    let graph = generate_communities(true, 12);
    for method in Method::ALL {
        let disre = || Disre::new().method(method).tree(MergeTree::Sequential(2));
        let sizes =
            [disre().epsilon(1e-300), disre().oversampling(1e-300), disre().oversampling(1e300)];
        for disre in sizes.into_iter().chain([disre().gamma(1e-300), disre().gamma(1e300)]) {
            let sparse =
                disre.sparsify(&graph).unwrap_or_else(|error| panic!("{disre:?}: {error}"));
            assert_eq!(sparse.graph().components(), graph.components(), "{disre:?}");
        }
    }
}

#[test]
fn cancelling_stops_a_run() {
    let graph = generate_communities(false, 13);
    for stage in ["resistances", "sampling", "calibrating", "measuring epsilon", "streaming"] {
        let handle = Progress::new();
        let progress = handle.clone().watch(move |step| {
            if step.stage == stage {
                handle.cancel();
            }
        });
        let disre = Disre::new().epsilon(0.5);
        let streamed = || disre.sparsify_stream_with(EdgeSource::from(&graph), &progress);
        let both = disre.sparsify_with(&graph, &progress).and_then(|_| streamed());
        assert!(matches!(both, Err(Error::Cancelled)), "{stage}");
    }
}

#[test]
fn sparsified_uses_the_safe_ridge_and_exposes_a_reusable_sparsifier() {
    let (graph, progress) = (bridged_cliques(2, 100, 1.0).unwrap(), Progress::new());
    let smoother = Sparsified::new(LapSmo::new().lambda(0.01), Disre::new());
    assert!((smoother.sparsifier(&graph, &progress).unwrap().gamma() - 10.0).abs() < 1e-9);
    let given = Sparsified::new(LapSmo::new().lambda(0.01), Disre::new().gamma(1.0));
    assert_eq!(given.sparsifier(&graph, &progress).unwrap().gamma(), 1.0);

    let method = Sparsified::new(Hfs::new(), Disre::new()).passes(0);
    let sparsifier = method.sparsifier(&graph, &progress).unwrap();
    assert!(sparsifier.gamma() == 0.0 && sparsifier.graph().edge_count() < graph.edge_count() / 2);
    for first in [0, 50] {
        let seeds = Seeds::from_classes([(first, 0), (199, 1)]).unwrap();
        let result = method.propagate(&graph, &seeds).unwrap();
        assert!(result.run().notes.iter().any(|note| note.ends_with(&sparsifier.to_string())));
        assert!((0..200).all(|node| result.class_of(node) == Some(node / 100)));
        assert_eq!(
            result.scores(),
            Hfs::new().propagate(sparsifier.graph(), &seeds).unwrap().scores()
        );
    }
}
