//! Refinement on the full graph, from memory, a stream and row shards.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nalgebra::DMatrix;
use propagraph::graph::{EdgeSource, Listing, generate};
use propagraph::laplacian::{Aggregation, EdgeStream, GraphOperator};
use propagraph::method::{Method, Options, build_smoother};
use propagraph::metrics::spectral_error;
use propagraph::ndarray::{Array2, ArrayView2};
use propagraph::sparsify::{Refined, RowShard, ShardedGraph};
use propagraph::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::common::*;

/// A dense component of 600 nodes, an unseeded one of 50, and an isolated node.
fn generate_dense_graph() -> Graph<'static> {
    let (main, other) = (
        generate_connected_graph(600, 40_000, true, 1),
        generate_connected_graph(50, 900, true, 2),
    );
    let edges = main.edges().chain(other.edges().map(|(u, v, w)| (u + 600, v + 600, w)));
    Graph::from_edges(651, edges.map(|(u, v, w)| (u, v, w.into()))).unwrap()
}

fn build_class_seeds() -> Seeds {
    Seeds::from_classes(sample_labels(600, 12, 3, 0)).unwrap()
}

fn build_exact_learners(tolerance: Option<f64>) -> Vec<Box<dyn Propagator>> {
    let options = Options { tolerance, ..Options::default() };
    let mut learners = Method::build_all(&Method::ALL[3..], &options).unwrap();
    learners.push(build_smoother(&options).unwrap());
    learners
}

fn build_sharded(graph: &Graph<'_>, shard_count: usize) -> ShardedGraph<'static> {
    let shards: Vec<_> =
        (0..shard_count).map(|i| RowShard::build(graph, i, shard_count).unwrap()).collect();
    let broadcast = move |request: Vec<u8>| {
        shards.iter().map(|shard| RowShard::respond(shard, &request)).collect()
    };
    ShardedGraph::new(graph.node_count(), broadcast).unwrap()
}

fn count_changes(first: &Propagation, second: &Propagation) -> usize {
    (0..first.node_count()).filter(|&n| !first.classes_of(n).eq(second.classes_of(n))).count()
}

fn compute_relative_error(expected: &Propagation, actual: &Propagation) -> f64 {
    ((&expected.scores() - &actual.scores()).pow2().sum() / expected.scores().pow2().sum()).sqrt()
}

#[test]
fn every_operator_matches_the_dense_product() {
    let (graph, progress) = (generate_dense_graph(), Progress::new());
    let (degrees, sharded) = (graph.degrees(), build_sharded(&graph, 50));
    let stream = EdgeStream::new(|| Ok((&graph).into()), &degrees);
    let input = Array2::from_shape_fn((651, 5), |(row, column)| ((row * 7 + column) % 11) as f64);
    let dense_input = DMatrix::from_fn(651, 5, |row, column| input[[row, column]]);
    let sums = to_dense_adjacency(&graph) * &dense_input;
    let means = DMatrix::from_fn(651, 5, |row, c| sums[(row, c)] / degrees[row].max(1e-300));
    let limits = Vec::from_iter((0..651).map(|node| node * 37 % 700));
    let prefixes = to_dense_adjacency(&graph).map_with_location(|row, column, weight| {
        if column < limits[row] as usize { weight / degrees[row].max(1e-300) } else { 0.0 }
    });
    let prefix_means = prefixes * &dense_input;
    let differences = to_dense_laplacian(&graph) * dense_input;
    for operator in [&graph as &dyn GraphOperator, &stream, &sharded] {
        for (kind, expected) in
            [(Aggregation::Mean, &means), (Aggregation::Difference, &differences)]
        {
            let double = operator.multiply_f64(kind, input.view(), &progress).unwrap();
            let single = operator.multiply_f32(kind, input.mapv(|x| x as f32).view(), &progress);
            for (index, &value) in single.unwrap().indexed_iter() {
                assert!((double[index] - expected[index]).abs() < 1e-9);
                assert!((f64::from(value) - expected[index]).abs() < 1e-2);
            }
        }
        let single = input.mapv(|x| x as f32);
        let product = operator.multiply_prefixes(&limits, single.view(), &progress).unwrap();
        for (index, &value) in product.unwrap().indexed_iter() {
            assert!((f64::from(value) - prefix_means[index]).abs() < 1e-4);
        }
        let product = operator.multiply_prefixes(&limits[1..], single.view(), &progress);
        assert_error_contains(product, &["limits", "651"]);
        let short = Array2::zeros((3, 1));
        let product = operator.multiply_f64(Aggregation::Mean, short.view(), &progress);
        assert_error_contains(product, &["row count", "651"]);
    }
}

#[test]
fn a_stream_of_several_tiles_matches_the_graph_at_every_width() {
    let (grid, progress) = (generate::grid(50, 50).unwrap(), Progress::new());
    let graph = grid.closure(30).unwrap();
    assert!(graph.edge_count() > 1 << 20);
    let degrees = graph.degrees();
    let stream = EdgeStream::new(|| grid.closure_edges(30), &degrees);
    for width in [1, 2, 3, 19] {
        // Sums of small integers are exact in any order.
        let input = Array2::from_shape_fn((2500, width), |(row, c)| ((row * 7 + c) % 11) as f64);
        let [expected, actual] = [&graph as &dyn GraphOperator, &stream].map(|operator| {
            operator.multiply_f64(Aggregation::Difference, input.view(), &progress).unwrap()
        });
        assert!(expected == actual, "width {width}");
    }
}

/// An operator with only the required method.
struct MinimalOperator<'a>(&'a Graph<'a>);

impl GraphOperator for MinimalOperator<'_> {
    fn multiply_f64(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f64>,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        self.0.multiply_f64(aggregation, input, progress)
    }
}

#[test]
fn slp_corrects_the_changes_that_later_batches_read() {
    // A batch of `Slp` has about a million edges.
    let planted = generate::Planted::new(8000, 3_000_000).classes(4).mixing(0.5);
    let (graph, classes) = planted.generate().unwrap();
    let graph = graph.unweighted();
    let seeds = Seeds::from_classes(classes.into_iter().enumerate().take(40)).unwrap();
    let exact = Slp::new().propagate(&graph, &seeds).unwrap();
    let sparsifier = Disre::new().sparsify(&graph).unwrap();
    let [minimal, corrected] =
        [&MinimalOperator(&graph) as &dyn GraphOperator, &graph].map(|full| {
            Refined::new(Slp::new(), &sparsifier, full)
                .propagate(sparsifier.graph(), &seeds)
                .unwrap()
        });
    let errors = [&minimal, &corrected].map(|result| compute_relative_error(&exact, result));
    assert!(errors[1] < 0.1 * errors[0] && errors[0] < 0.1, "{errors:?}");
    assert!(minimal.run().passes < corrected.run().passes);
}

#[test]
fn merged_pieces_equal_the_rows_of_the_built_graph() {
    // Few nodes give repeats, both directions and self-loops. Some weights are zero.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let (progress, input) = (Progress::new(), Array2::eye(130));
    for (max_weight, unweighted) in [(1, false), (3, false), (3, true)] {
        let mut draw = |end: usize| rng.random_range(0..end);
        let mut edges = Vec::from_iter((0..9000).map(|_| (draw(128), draw(128), 1.0)));
        edges[6000..].iter_mut().for_each(|edge| edge.2 = draw(max_weight + 1) as f64);
        let partition = |list: &[_]| RowShard::partition(130, || list.iter().copied(), 3).unwrap();
        let partitions = Vec::from_iter(edges.chunks(3000).map(partition));
        let shards = [0, 1, 2].map(|index| {
            let pieces = Vec::from_iter(partitions.iter().map(|pieces| &pieces[index][..]));
            assert!(RowShard::merge(130, &pieces, (index + 1) % 3, 3, false).is_err());
            RowShard::merge(130, &pieces, index, 3, unweighted).unwrap()
        });
        let sharded = ShardedGraph::new(130, |request| {
            shards.iter().map(|shard| RowShard::respond(shard, &request)).collect()
        });
        let graph = Graph::from_edges(130, edges).unwrap();
        let graph = if unweighted { graph.unweighted() } else { graph };
        let [expected, actual] =
            [&graph as &dyn GraphOperator, &sharded.unwrap()].map(|operator| {
                operator.multiply_f64(Aggregation::Difference, input.view(), &progress).unwrap()
            });
        assert!(expected == actual, "weights up to {max_weight}, unweighted {unweighted}");
    }
    let negative = RowShard::partition(3, || [(0, 2, -1.0)].into_iter(), 2);
    assert_error_contains(negative, &["-1"]);
}

#[test]
fn exact_learners_recover_their_labels_in_eight_passes() {
    let (graph, seeds) = (generate_dense_graph(), build_class_seeds());
    for learner in build_exact_learners(None) {
        let (name, exact) = (learner.name(), learner.propagate(&graph, &seeds).unwrap());
        let method = Sparsified::new(learner, Disre::new());
        let refined = method.propagate_stream(|| Ok((&graph).into()), &seeds).unwrap();
        assert!(count_changes(&exact, &refined) <= 2, "{name}");
        assert!((1..=8).contains(&refined.run().passes), "{name}: {:?}", refined.run());
        let unrefined = method.passes(0).propagate(&graph, &seeds).unwrap();
        assert!(count_changes(&exact, &unrefined) > 100 && unrefined.run().passes == 0, "{name}");
    }
}

#[test]
fn more_passes_converge_to_the_exact_scores_for_every_task() {
    let graph = generate_dense_graph();
    let pairs = || sample_labels(600, 140, 70, 0).into_iter().chain([(620, 1), (650, 2)]);
    let all_seeds = [
        build_class_seeds(),
        Seeds::from_classes(pairs()).unwrap(),
        Seeds::from_label_sets(pairs().map(|(node, c)| (node, [c % 2, c % 5]))).unwrap(),
        Seeds::from_values(pairs().map(|(node, class)| (node, 1e200 * class as f64))).unwrap(),
    ];
    for learner in build_exact_learners(Some(1e-9)) {
        let method = Sparsified::new(&learner, Disre::new()).passes(40);
        for seeds in &all_seeds {
            let [exact, refined] = [learner.as_ref(), &method as &dyn Propagator]
                .map(|method| method.propagate(&graph, seeds).unwrap());
            let max = exact.scores().fold(0.0_f64, |max, score| max.max(score.abs()));
            let errors = (&exact.scores() - &refined.scores()).abs();
            let name = format!("{} on {:?}: {:?}", learner.name(), seeds.task(), refined.run());
            assert!(errors.iter().all(|&error| error < 1e-6 * max), "{name}");
            assert!(
                exact.unreached().eq(refined.unreached()) && refined.run().passes < 40,
                "{name}"
            );
        }
    }
}

#[test]
fn slp_and_auto_take_their_steps_on_the_full_graph() {
    let planted = generate::Planted::new(600, 40_000).classes(3).mixing(0.6);
    let (graph, classes) = planted.generate().unwrap();
    let seeds = Seeds::from_classes(classes.into_iter().enumerate().take(30)).unwrap();
    for learner in Method::build_all(&[Method::Slp, Method::Auto], &Options::default()).unwrap() {
        let exact = learner.propagate(&graph, &seeds).unwrap();
        let run = |method: Sparsified<_>| method.propagate_stream(|| Ok((&graph).into()), &seeds);
        let build = || Sparsified::new(&learner, Disre::new());
        let [refined, limited, unrefined] =
            [build(), build().passes(2), build().passes(0)].map(|method| run(method).unwrap());
        let errors = [&refined, &unrefined].map(|result| compute_relative_error(&exact, result));
        assert!(errors[0] < 1e-3 && errors[1] > 1e-2, "{}: {errors:?}", learner.name());
        assert!(count_changes(&exact, &refined) <= 2, "{}", learner.name());
        assert!((2..refined.run().passes).contains(&limited.run().passes));
    }
}

#[test]
fn notes_report_the_passes_and_unrefined_methods() {
    let (graph, seeds) = (generate_dense_graph(), build_class_seeds());
    let get_note = |method: &dyn Propagator| {
        method.propagate(&graph, &seeds).unwrap().run().notes.last().unwrap().clone()
    };
    assert!(get_note(&Sparsified::new(Slp::paper(), Disre::new())).starts_with("not refined"));
    let note = get_note(&Sparsified::new(Hfs::new(), Disre::new()).passes(1));
    assert!(note.starts_with("refined by 1 pass over") && note.contains("not settled"), "{note}");
    let options = Options { passes: Some(3), ..Options::default() };
    assert_error_contains(Method::Hfs.build(&options), &["passes", "sparsify"]);
    let options = Options { sparsify: Some(0.5), memory: Some(20_000_000), ..options };
    assert!(get_note(&Method::Hfs.build(&options).unwrap()).starts_with("refined by 3 passes"));
}

#[test]
fn a_stream_that_changes_is_an_error_unless_passes_is_zero() {
    let (graph, seeds, open_count) =
        (generate_dense_graph(), build_class_seeds(), AtomicUsize::new(0));
    let open = || match open_count.fetch_add(1, Relaxed) {
        0 => Ok(EdgeSource::from(&graph)),
        1 => Ok(EdgeSource::new([], Listing::Once)),
        _ => Ok(EdgeSource::new([(0, 651, 1.0)], Listing::Once)),
    };
    let method = Sparsified::new(Hfs::new(), Disre::new());
    assert_error_contains(
        method.propagate_stream(open, &seeds),
        &["node 0 has degree 0", "passes"],
    );
    open_count.store(0, Relaxed);
    assert!(method.passes(0).propagate_stream(open, &seeds).is_ok());
    assert_eq!(open_count.swap(2, Relaxed), 1);
    let (input, degrees) = (Array2::zeros((651, 1)), graph.degrees());
    let stream = EdgeStream::new(open, &degrees);
    let product = stream.multiply_f64(Aggregation::Mean, input.view(), &Progress::new());
    assert_error_contains(product, &["node 651 is new"]);
}

#[test]
fn shards_give_a_sparsifier_and_labels_that_do_not_depend_on_their_number() {
    let (graph, seeds, progress) = (generate_dense_graph(), build_class_seeds(), Progress::new());
    let [first, second] = [1, 7].map(|shard_count| {
        let sharded = build_sharded(&graph, shard_count);
        let sparsifier = Disre::new().sparsify_shards(&sharded, &progress).unwrap();
        let result =
            Refined::new(Hfs::new(), &sparsifier, &sharded).propagate(sparsifier.graph(), &seeds);
        (sparsifier, result.unwrap())
    });
    assert!(first.0 == second.0 && first.1.scores() == second.1.scores());
    assert!(first.0.graph().edge_count() < graph.edge_count() / 2);
    assert!(spectral_error(&graph, first.0.graph(), 0.0, &progress).unwrap() < 0.4);
    assert!(count_changes(&Hfs::new().propagate(&graph, &seeds).unwrap(), &first.1) <= 2);
}

#[test]
fn shards_keep_bridges_and_sample_cuts_of_many_light_edges() {
    let sparsify = |graph: &Graph<'_>| {
        Disre::new()
            .sparsify_shards(&build_sharded(graph, 3), &Progress::new())
            .unwrap()
            .into_graph()
    };
    let cliques = sparsify(&generate::bridged_cliques(4, 200, 1.0).unwrap());
    assert!([199, 399, 599].iter().all(|&node| cliques.weight(node, node + 1) == Some(1.0)));
    let pairs = (0..600).flat_map(|to| (0..to).map(move |from| (from, to)));
    let edges = pairs.map(|(u, v)| (u, v, if u % 2 == v % 2 { 1.0 } else { 1e-6 }));
    let kernel = Graph::from_edges(600, edges).unwrap();
    let sparse = sparsify(&kernel);
    assert!(sparse.edge_count() < 20_000, "{sparse:?}");
    assert!(spectral_error(&kernel, &sparse, 0.0, &Progress::new()).unwrap() < 0.5);
    for graph in [generate::grid(5, 5).unwrap(), Graph::from_edges(3, []).unwrap()] {
        assert_eq!(sparsify(&graph), graph);
    }
}

#[test]
fn truncated_or_missing_shards_are_errors() {
    let shard = RowShard::build(&generate::grid(9, 9).unwrap(), 0, 2).unwrap();
    let connect = |bytes: &[u8]| {
        ShardedGraph::new(81, |request| Ok(vec![RowShard::respond(bytes, &request)?])).map(drop)
    };
    assert_error_contains(connect(&shard), &["the row count of all shards"]);
    (0..shard.len()).for_each(|end| assert_error_contains(connect(&shard[..end]), &["truncated"]));
}
