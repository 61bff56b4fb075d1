//! Streams, closures, and serialized parts.

use super::*;

#[test]
fn streaming_meets_epsilon_in_any_edge_order() {
    let graph = bridged_cliques(2, 150, 1.0).unwrap();
    let sorted = collect_edges(&graph);
    let mut shuffled = sorted.clone();
    shuffled.shuffle(&mut seed_rng(10));
    let mirrored = sorted.iter().flat_map(|&(u, v, w)| [(u, v, w), (v, u, w)]).collect();
    let in_thirds =
        (0..3).flat_map(|_| shuffled.iter().map(|&(u, v, w)| (u, v, w / 3.0))).collect();
    let streams: [(Vec<_>, _); 4] = [
        (sorted, Listing::Once),
        (mirrored, Listing::BothDirections),
        (shuffled, Listing::Once),
        (in_thirds, Listing::Once),
    ];
    let disre = Disre::new().epsilon(0.44).memory(2_520_000);
    let results = streams.map(|(edges, listing)| {
        let sparsifier = disre.sparsify_stream(EdgeSource::new(edges, listing)).unwrap();
        assert!(compute_exact_epsilon(&graph, sparsifier.graph(), 0.0) <= 0.44);
        assert!(sparsifier.graph().edge_count() < 6500, "{sparsifier}");
        assert!(sparsifier.to_string().contains("an estimate"));
        sparsifier
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn small_memory_budget_error_suggests_a_sufficient_budget() {
    let graph = generate_random_graph(2000, 200_000, false, 11);
    for disre in [Disre::new(), Disre::new().edges(30_000), Disre::new().method(Method::Paper)] {
        for budget in [1000, 3_000_000] {
            let run = |bytes| disre.clone().memory(bytes).sparsify_stream(EdgeSource::from(&graph));
            let message = run(budget).unwrap_err().to_string();
            let megabytes = message.split(' ').take_while(|&word| word != "MB").last().unwrap();
            assert!(run(megabytes.parse::<usize>().unwrap() * 1_000_000).is_ok(), "{message}");
        }
    }
    let endless = (0..).map(|node| (node, node + 1, 1.0));
    let result =
        Disre::new().memory(4 << 20).sparsify_stream(EdgeSource::new(endless, Listing::Once));
    assert_error_contains(result, &["memory budget", "would do"]);
}

#[test]
fn serialized_parts_merge_bit_identically() {
    let (graph, progress) = (generate_communities(true, 14), Progress::new());
    for method in Method::ALL {
        let disre = Disre::new().method(method).oversampling(8.0).gamma(0.5);
        let round_trip = |part: Part<'_>| Part::from_bytes(&part.to_bytes()).unwrap();
        let mut shard_graphs = split_into_shards(&graph, 3);
        shard_graphs.push(grid(2, 3).unwrap()); // fewer nodes, and too sparse to be sampled
        let leaves = || shard_graphs.iter().map(|shard| disre.leaf(shard, &progress).unwrap());
        let in_memory = leaves().reduce(|a, b| disre.merge(a, b, &progress).unwrap());
        let serialized =
            leaves().reduce(|a, b| disre.merge(round_trip(b), round_trip(a), &progress).unwrap());
        assert_eq!(in_memory, serialized, "{method}");
    }
    let leaf = |disre: Disre| disre.leaf(&graph, &progress).unwrap();
    let mixed = Disre::new().merge(leaf(Disre::new()), leaf(Disre::new().gamma(2.0)), &progress);
    assert_error_contains(mixed, &["gamma 2"]);
}

#[test]
fn manual_merge_tree_equals_the_built_in_tree() {
    let (graph, tree, progress) =
        (generate_communities(true, 16), MergeTree::Balanced(3), Progress::new());
    for disre in [Disre::new().oversampling(5.0), Disre::new().edges(700)] {
        let [first, second, third] = [0, 1, 2].map(|leaf| {
            let edges =
                collect_edges(&graph).into_iter().filter(|e| tree.leaf_of(e.1, e.0) == leaf);
            disre.leaf(&Graph::from_edges(140, edges).unwrap(), &progress).unwrap()
        });
        let right = disre.merge(second, third, &progress).unwrap();
        let manual = disre.finish(disre.merge(first, right, &progress).unwrap()).unwrap();
        assert_eq!(manual, disre.tree(tree).sparsify(&graph).unwrap());
    }
}

#[test]
fn corrupt_part_bytes_are_rejected() {
    let clique = bridged_cliques(1, 12, 1.0).unwrap();
    let bytes = Disre::new().oversampling(2.0).leaf(&clique, &Progress::new()).unwrap().to_bytes();
    for position in 0..bytes.len() {
        assert!(Part::from_bytes(&bytes[..position]).is_err());
        let mut changed = bytes.clone();
        changed[position] ^= 1 << (position % 8);
        let problem = ["magic number", "version"].get(position / 8).unwrap_or(&"damaged");
        assert_error_contains(Part::from_bytes(&changed), &[problem]);
    }
}

#[test]
fn closures_match_powers_of_the_matrix() {
    for (seed, steps) in [(0, 1), (1, 2), (2, 3), (3, 5)] {
        let graph = generate_random_graph(300, 350, true, seed);
        let walk_counts =
            (common::to_dense_adjacency(&graph) + DMatrix::identity(300, 300)).pow(steps as u32);
        let pairs = (0..300).flat_map(|v| (0..v).map(move |u| (u, v, 1.0)));
        let expected =
            Graph::from_edges(300, pairs.filter(|e| walk_counts[(e.0, e.1)] > 0.0)).unwrap();
        assert_eq!(graph.closure(steps).unwrap(), expected);
        assert_eq!(graph.closure_edges(steps).unwrap().into_graph().unwrap(), expected);
    }
    assert_eq!(grid(1, 5).unwrap().closure(usize::MAX).unwrap().edge_count(), 10);
    assert_error_contains(grid(2, 2).unwrap().closure(0), &["steps"]);
}

#[test]
fn edge_source_drops_self_loops_and_validates_edges() {
    let dirty = [(1, 0, 2.0), (0, 1, 1.0), (5, 5, 1.0), (1, 2, 0.0)];
    let mut source = EdgeSource::new(dirty, Listing::Once);
    assert_eq!(source.next_batch().unwrap(), Some(vec![(0, 1, 2.0), (0, 1, 1.0)]));
    assert_eq!((source.cleaning().self_loops, source.cleaning().zero_weights), (1, 1));
    let expected = Graph::from_edges(6, [(0, 1, 3.0)]).unwrap();
    let streamed = Disre::new().sparsify_stream(EdgeSource::new(dirty, Listing::Once)).unwrap();
    assert_eq!(streamed.graph(), &expected);

    let read = |edges: &[_], listing| EdgeSource::new(edges.to_vec(), listing).into_graph();
    assert_error_contains(read(&[(0, 1, 1.0), (1, 0, 1.0)], Listing::Once), &["both directions"]);
    assert_error_contains(read(&[(1, 0, 1.0)], Listing::BothDirections), &["no reverse"]);
    assert_error_contains(read(&[(0, 1, -1.0)], Listing::Once), &["0-1", "-1"]);
    assert_error_contains(read(&[(0, usize::MAX, 1.0)], Listing::Once), &["out of range"]);
    let failing = EdgeSource::fallible([Ok((0, 1, 1.0)), Err(Error::NoSeeds)], Listing::Once);
    assert!(matches!(Disre::new().sparsify_stream(failing), Err(Error::NoSeeds)));
}

/// The fixtures are leaves of a 24-clique, written by release 0.1.0. Never regenerate them.
#[test]
fn parts_of_format_version_1_load() {
    let fixtures: [(&[u8], _, _, _); 2] = [
        (include_bytes!("part-version-1-calibrated.bin"), Method::Calibrated, 0.0, (62, 272.2706)),
        (include_bytes!("part-version-1-paper.bin"), Method::Paper, 0.5, (52, 232.7756)),
    ];
    for (bytes, method, gamma, (edge_count, total_weight)) in fixtures {
        let disre = Disre::new().method(method).oversampling(3.0).gamma(gamma);
        let sparsifier = disre.finish(Part::from_bytes(bytes).unwrap()).unwrap();
        let graph = sparsifier.graph();
        assert_eq!((graph.node_count(), graph.edge_count()), (24, edge_count));
        assert_eq!((sparsifier.input_edges(), sparsifier.gamma()), (276, gamma));
        assert!((graph.degrees().iter().sum::<f64>() / 2.0 - total_weight).abs() < 1e-3);
    }
}
