//! `GraphBuilder` against a reference implementation on a `BTreeMap`.

use std::collections::BTreeMap;

use propagraph::graph::GraphBuilder;
use propagraph::{Graph, with_threads};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};

#[test]
fn builder_matches_the_reference_for_random_edges() {
    let sizes = [(1, 3), (5, 40), (300, 2000), (200_000, 50), (900, 300_000), (150_000, 300_000)];
    for (seed, (node_count, edge_count)) in (0..).zip(sizes.into_iter().cycle().take(12)) {
        let mut rng = seed_rng(seed);
        // Only the last edges have weights, so weighted and unweighted chunks are merged.
        let weighted_from = if seed < 6 { edge_count } else { edge_count * 9 / 10 };
        let mut edge = |index| {
            let weight =
                if index < weighted_from { 1.0 } else { f64::from(rng.random_range(0..8)) / 4.0 };
            (rng.random_range(0..node_count), rng.random_range(0..node_count), weight)
        };
        let edges: Vec<_> = (0..edge_count).map(&mut edge).collect();

        let mut sums = BTreeMap::<_, [f64; 2]>::new();
        let kept = edges.iter().filter(|edge| edge.0 != edge.1 && edge.2 > 0.0);
        for &(from, to, weight) in kept.clone() {
            sums.entry((from.min(to), from.max(to))).or_default()[usize::from(from > to)] += weight;
        }
        let mut halves = [GraphBuilder::with_nodes(node_count), GraphBuilder::new()];
        for (index, &(from, to, weight)) in edges.iter().enumerate() {
            halves[usize::from(index % 16 == 0)].add_edge(from, to, weight).unwrap();
        }
        let [mut builder, other] = halves;
        builder.append(other);
        let graph = with_threads(1 + seed as usize % 3, || builder.build()).unwrap().unwrap();

        let expected =
            sums.iter().map(|(&(from, to), sums)| (from, to, sums[0].max(sums[1]) as f32));
        assert!(graph.edges().eq(expected), "seed {seed}");
        assert_eq!(Graph::try_from(&graph.to_csr::<f32>()).unwrap(), graph);
        let bidirectional_count =
            sums.values().filter(|sums| sums[0] > 0.0 && sums[1] > 0.0).count();
        let cleaning = graph.cleaning();
        assert_eq!(cleaning.self_loops, edges.iter().filter(|edge| edge.0 == edge.1).count());
        assert_eq!(cleaning.self_loops + cleaning.zero_weights, edge_count - kept.clone().count());
        assert_eq!(
            (cleaning.both_directions, cleaning.repeats),
            (bidirectional_count, kept.count() - sums.len() - bidirectional_count)
        );
    }
}

#[test]
fn weight_overflow_from_duplicate_edges_is_an_error() {
    assert_error_contains(Graph::from_edges(2, [(0, 1, 3e38), (0, 1, 3e38)]), &["0-1", "rescale"]);
    assert_error_contains(crate::parse_graph("a b 3e38\na b 3e38\n"), &["a-b", "rescale"]);
}
