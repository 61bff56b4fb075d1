//! Spectral clustering on known clusters, with small components, pendant paths and meshes.

mod common;

use common::{scale_weights, seed_rng};
use propagraph::cluster::Spectral;
use propagraph::graph::generate::{self, Planted};
use propagraph::knn::{Knn, Points};
use propagraph::{Graph, with_threads};
use rand::RngExt;

fn build_union(graphs: &[Graph<'_>]) -> Graph<'static> {
    let (mut node_count, mut edges) = (0, Vec::new());
    for graph in graphs {
        edges.extend(graph.edges().map(|(u, v, w)| (node_count + u, node_count + v, f64::from(w))));
        node_count += graph.node_count();
    }
    Graph::from_edges(node_count, edges).unwrap()
}

fn build_cliques(count: usize, size: usize) -> Graph<'static> {
    generate::bridged_cliques(count, size, 1.0).unwrap()
}

fn list_variants(k: usize) -> [Spectral; 3] {
    [Spectral::new(k), Spectral::new(k).normalised(true), Spectral::new(k).normalised(false)]
}

#[track_caller]
fn assert_sizes(graph: &Graph<'_>, expected: &[usize]) {
    for spectral in list_variants(expected.len()) {
        assert_eq!(spectral.cluster(graph).unwrap().sizes(), expected, "{spectral:?}");
    }
}

/// The fraction of the nodes in `truth` that have their cluster's majority class.
fn compute_purity(labels: &[usize], truth: &[usize]) -> f64 {
    let mut counts = [[0; 4]; 4];
    labels.iter().zip(truth).for_each(|(&cluster, &class)| counts[cluster][class] += 1);
    counts.iter().flat_map(|row| row.iter().max()).sum::<usize>() as f64 / truth.len() as f64
}

#[test]
fn clusters_are_the_cliques_at_any_scale() {
    for (count, size, bridge) in [(2, 3, 1.0), (3, 50, 1e-14), (6, 20, 1.0), (25, 12, 0.5)] {
        let graph = generate::bridged_cliques(count, size, bridge).unwrap();
        let expected: Vec<_> = (0..count * size).map(|node| node / size).collect();
        for scale in [1.0, 1e12, 1e-20] {
            for spectral in list_variants(count) {
                let clustering = spectral.cluster(&scale_weights(&graph, scale)).unwrap();
                assert_eq!(clustering.labels(), expected, "{spectral:?} at {scale}");
            }
        }
    }
}

#[test]
fn small_components_join_the_largest_cluster() {
    for (stray_count, stray_size) in [(1, 1), (1, 2), (1, 3), (40, 1), (15, 2)] {
        let mut parts = vec![build_cliques(1, stray_size); stray_count];
        parts.insert(0, build_cliques(2, 10));
        let graph = build_union(&parts);
        for spectral in list_variants(2) {
            let labels = spectral.cluster(&graph).unwrap().labels().to_vec();
            assert_eq!(labels[..20], [[0; 10], [1; 10]].concat(), "{spectral:?}");
            assert!(labels[20..].iter().all(|&label| label == labels[20]));
        }
    }
    assert_sizes(&build_union(&[20, 30, 2].map(|size| build_cliques(1, size))), &[20, 32]);
}

#[test]
fn large_components_get_their_own_clusters() {
    let graph =
        build_union(&[(1, 1), (2, 30), (1, 20), (1, 15)].map(|(n, size)| build_cliques(n, size)));
    assert_sizes(&graph, &[96]);
    assert_sizes(&graph, &[61, 35]);
    assert_sizes(&graph, &[61, 20, 15]);
    assert_sizes(&graph, &[31, 30, 20, 15]);
    assert_sizes(&graph, &[1; 96]);
    assert_sizes(&Graph::from_edges(3, []).unwrap(), &[1, 1, 1]);
    let graph = build_union(&[build_cliques(2, 20), scale_weights(&build_cliques(3, 10), 1e-6)]);
    assert_eq!(Spectral::new(5).cluster(&graph).unwrap().sizes(), [20, 20, 10, 10, 10]);
}

#[test]
fn regularization_prevents_pendant_paths_from_becoming_clusters() {
    let (core, truth) = Planted::new(1200, 9000).classes(4).generate().unwrap();
    let mut edges: Vec<_> = core.edges().map(|(u, v, _)| (u, v, 1.0)).collect();
    // Six paths of ten nodes, each attached by one edge, and five isolated nodes.
    let get_parent = |node: usize| if node.is_multiple_of(10) { node - 1200 } else { node - 1 };
    edges.extend((1200..1260).map(|node| (get_parent(node), node, 1.0)));
    let graph = Graph::from_edges(1265, edges).unwrap();
    let run =
        |spectral: Spectral| compute_purity(spectral.cluster(&graph).unwrap().labels(), &truth);
    for seed in 0..3 {
        assert!(run(Spectral::new(4).seed(seed)) > 0.9);
    }
    assert!(run(Spectral::new(4).normalised(true)) < 0.5);
    let run_with_threads =
        |threads| with_threads(threads, || Spectral::new(4).cluster(&graph).unwrap()).unwrap();
    assert_eq!(run_with_threads(1), run_with_threads(3));
}

#[test]
fn paths_and_curves_are_cut_at_their_bottlenecks() {
    let sizes = Spectral::new(2).cluster(&generate::grid(1, 4000).unwrap()).unwrap();
    assert!(sizes.labels().is_sorted() && sizes.sizes()[0].abs_diff(2000) < 100);

    // Two concentric circles, with a half or a fifth of the points on the inner one.
    for period in [2, 5] {
        let expected: Vec<_> = (0..2000).map(|row| usize::from(row % period > 0)).collect();
        let mut rng = seed_rng(1);
        let coordinates = expected.iter().flat_map(|&circle| {
            let radius = (1 + circle) as f64 + rng.random_range(0.0..0.3);
            let (sine, cosine) = rng.random_range(0.0..std::f64::consts::TAU).sin_cos();
            [radius * sine, radius * cosine]
        });
        let points = Points::from_vec(coordinates.collect(), 2).unwrap();
        let clustering =
            Spectral::new(2).cluster(&Knn::new().graph(&points).unwrap().graph).unwrap();
        assert!(clustering.labels() == expected, "{:?} for period {period}", clustering.sizes());
    }
}
