//! k-NN graph weights, component joining, precomputed neighbours and out-of-sample prediction.

mod common;

use common::{assert_error_contains, seed_rng};
use ndarray::{Array2, array};
use propagraph::knn::{Knn, Metric, Neighbours, Points, Search, Weights};
use propagraph::solvers::Harmonic;
use propagraph::{Auto, Graph, Propagator, Seeds, Slp};
use rand::RngExt;

fn build_1d_points(coordinates: &[f64]) -> Points<'static> {
    Points::from_vec(coordinates.to_vec(), 1).unwrap()
}

/// Tight clusters, far apart. Row r is in cluster r modulo `cluster_count`.
fn generate_blobs(
    row_count: usize,
    column_count: usize,
    cluster_count: usize,
    seed: u64,
) -> Array2<f64> {
    let mut rng = seed_rng(seed);
    let centres = Array2::from_shape_simple_fn((cluster_count, column_count), || {
        rng.random_range(0.0..1000.0)
    });
    Array2::from_shape_fn((row_count, column_count), |(row, column)| {
        centres[[row % cluster_count, column]] + rng.random::<f64>()
    })
}

#[track_caller]
fn assert_labels(graph: &Graph<'_>, seeds: [(usize, usize); 2], expected: &[usize]) {
    let seeds = Seeds::from_classes(seeds).unwrap();
    for method in [&Harmonic::new() as &dyn Propagator, &Slp::new()] {
        let labels: Vec<_> = method.propagate(graph, &seeds).unwrap().labels().flatten().collect();
        assert_eq!(labels, expected, "{}", method.name());
    }
}

#[test]
fn weights_follow_their_formulas() {
    let table = generate_blobs(120, 4, 1, 1);
    let points = Points::new(table.view()).unwrap();
    let neighbours = Knn::new().k(5).nearest(&points).unwrap();
    for weights in [Weights::SelfTuning, Weights::Gaussian { sigma: 0.3 }, Weights::Plain] {
        let mut directed = Array2::<f64>::zeros((120, 120));
        for ((row, position), &other) in neighbours.indices().indexed_iter() {
            let (distance, radius) =
                (neighbours.distances()[[row, position]], neighbours.distances()[[row, 4]]);
            directed[[row, other as usize]] = match weights {
                Weights::SelfTuning => (-4.0 * (distance / radius).powi(2)).exp(),
                Weights::Gaussian { sigma } => (-(distance / sigma).powi(2)).exp(),
                _ => 1.0,
            };
        }
        let built = Knn::new().k(5).weights(weights).graph(&points).unwrap();
        assert_eq!((built.links, built.notes.len()), (0, 0));
        assert_eq!(Graph::try_from(&built.graph.to_csr::<f64>()).unwrap(), built.graph);
        for ((row, other), &forward) in directed.indexed_iter() {
            let backward = directed[[other, row]];
            let expected = if weights == Weights::SelfTuning {
                forward.midpoint(backward)
            } else {
                forward.max(backward)
            };
            let weight = built.graph.weight(row, other).map_or(0.0, f64::from);
            assert!((weight - expected).abs() <= 1e-6 * expected, "{weights:?} at {row}-{other}");
        }
    }
}

#[test]
fn kernel_weights_do_not_underflow_at_any_scale() {
    for scale in [1e-200, 1e-12, 1.0, 1e12, 1e200] {
        let points =
            build_1d_points(&[0.0, 10.0, 90.0, 100.0].map(|coordinate| coordinate * scale));
        for k in [1, 2, 10] {
            assert_labels(
                &Knn::new().k(k).graph(&points).unwrap().graph,
                [(0, 0), (3, 1)],
                &[0, 0, 1, 1],
            );
        }
    }
    for sigma in [1e-200, 0.1, 5.0] {
        let knn = Knn::new().k(3).weights(Weights::Gaussian { sigma });
        let built = knn.graph(&build_1d_points(&[0.0, 10.0, 90.0, 100.0])).unwrap();
        assert!(built.notes[0].contains("floored") && built.graph.edge_count() == 6);
        assert_labels(&built.graph, [(0, 0), (3, 1)], &[0, 0, 1, 1]);
    }
}

#[test]
fn labels_propagate_over_non_mutual_neighbours() {
    let built = Knn::new().k(1).graph(&build_1d_points(&[0.0, 100.0, 103.0, 104.0])).unwrap();
    assert_labels(&built.graph, [(0, 0), (1, 1)], &[0, 1, 1, 1]);
}

#[test]
fn oversized_k_is_clamped_with_a_note() {
    let built = Knn::new().k(usize::MAX).graph(&build_1d_points(&[0.0, 1.0, 3.0])).unwrap();
    assert_eq!((built.k, built.graph.edge_count()), (2, 3));
    assert!(built.notes[0].contains("lowered") && built.notes[0].contains("to 2"));
    let single_point = Knn::new().graph(&build_1d_points(&[5.0])).unwrap();
    assert_eq!(
        (single_point.k, single_point.graph.node_count(), single_point.graph.edge_count()),
        (0, 1, 0)
    );
}

#[test]
fn duplicates_give_finite_weights_and_no_self_loops() {
    let coordinates: Vec<f64> =
        (0..90).map(|row| [0.0, 1.0, 50.0][row % 3]).chain([0.4, 49.0]).collect();
    for weights in [Weights::SelfTuning, Weights::Gaussian { sigma: 1.0 }, Weights::Plain] {
        let graph =
            Knn::new().weights(weights).graph(&build_1d_points(&coordinates)).unwrap().graph;
        assert_eq!(graph.components().count(), 1);
        for node in 0..coordinates.len() {
            assert_eq!(graph.neighbours(node).len() == 1, (3..90).contains(&node));
            assert!(graph.neighbours(node).all(|(other, w)| other != node && w.is_normal()));
        }
    }
    let graph = Knn::new().graph(&build_1d_points(&coordinates)).unwrap().graph;
    let expected: Vec<usize> =
        coordinates.iter().map(|&coordinate| usize::from(coordinate > 25.0)).collect();
    assert_labels(&graph, [(87, 0), (89, 1)], &expected);
}

/// Rows of integers from 1 to 5.
fn generate_ratings(row_count: usize, column_count: usize) -> Array2<f64> {
    let mut rng = seed_rng(5);
    Array2::from_shape_simple_fn((row_count, column_count), || rng.random_range(1..=5).into())
}

/// The index of the first equal row, for each row of integers.
fn find_representatives(table: &Array2<f64>) -> Vec<usize> {
    let mut first_rows = std::collections::HashMap::new();
    let rows = table.outer_iter().enumerate();
    rows.map(|(index, row)| *first_rows.entry(row.mapv(|x| x as i64)).or_insert(index)).collect()
}

#[test]
fn a_table_of_duplicates_is_labelled_like_its_distinct_rows() {
    let table = generate_ratings(20_000, 4);
    let truth: Vec<_> = table.outer_iter().map(|row| usize::from(row.sum() > 12.0)).collect();
    let graph = Knn::new().graph(&Points::new(table.view()).unwrap()).unwrap().graph;
    let representatives = find_representatives(&table);
    let seeds = Seeds::from_classes((0..50).map(|i| (400 * i, truth[400 * i]))).unwrap();
    for method in [&Auto::new() as &dyn Propagator, &Harmonic::new()] {
        let labels: Vec<_> = method.propagate(&graph, &seeds).unwrap().labels().flatten().collect();
        let correct_count = labels.iter().zip(&truth).filter(|(a, b)| a == b).count();
        assert!(correct_count > 17_200, "{}: {correct_count}", method.name());
        if method.name() == "harmonic" {
            assert!((0..20_000).all(|row| labels[row] == labels[representatives[row]]));
        }
    }
}

#[test]
fn duplicates_are_leaves_on_the_graph_of_the_distinct_rows() {
    let mut wide_table = generate_ratings(2400, 12);
    for row in (0..2400).filter(|row| row % 2 == 1) {
        let source = wide_table.row(row / 40 * 2).to_owned();
        wide_table.row_mut(row).assign(&source);
    }
    for table in [generate_ratings(2000, 3), wide_table] {
        let representatives = find_representatives(&table);
        let first_rows: Vec<_> = (0..table.nrows()).filter(|&r| representatives[r] == r).collect();
        let points = Points::new(table.view()).unwrap();
        for knn in [
            Knn::new(),
            Knn::new().k(1),
            Knn::new().weights(Weights::Plain).search(Search::Exact),
            Knn::new().weights(Weights::Gaussian { sigma: 2.0 }).search(Search::Approximate),
        ] {
            let graph = knn.graph(&points).unwrap().graph;
            assert_eq!(knn.index(&points).unwrap().graph().unwrap().graph, graph);
            assert_eq!(graph.components().count(), 1);
            let distinct = knn.join_components(false).graph(&points.select(&first_rows).unwrap());
            for (u, v, weight) in distinct.unwrap().graph.edges() {
                assert_eq!(graph.weight(first_rows[u], first_rows[v]), Some(weight));
            }
            for (row, &first) in representatives.iter().enumerate().filter(|(row, r)| row != *r) {
                assert!(graph.neighbours(row).map(|edge| edge.0).eq([first]));
            }
        }
    }
}

#[test]
fn predictions_from_duplicates_equal_those_from_the_distinct_rows() {
    let table = generate_ratings(20_000, 4);
    let representatives = find_representatives(&table);
    let first_rows: Vec<_> = (0..20_000).filter(|&row| representatives[row] == row).collect();
    let points = Points::new(table.view()).unwrap();
    let values: Vec<_> = table.outer_iter().map(|row| row.sum()).collect();
    let distinct_values: Vec<_> = first_rows.iter().map(|&row| values[row]).collect();
    let queries = array![[2.5, 3.0, 3.0, 3.0], [1.0, 2.0, 3.0, 4.0], [50.0, 3.0, 3.0, 3.0]];
    let queries = Points::new(queries.view()).unwrap();

    let index = Knn::new().index(&points).unwrap();
    let prediction = index.predict_from_values(&queries, &values).unwrap();
    let distinct_index = Knn::new().index(&points.select(&first_rows).unwrap()).unwrap();
    assert_eq!(prediction, distinct_index.predict_from_values(&queries, &distinct_values).unwrap());
    assert_eq!(prediction.far(), [false, false, true]);
    // The first query is halfway between rows whose values are 11 and 12.
    assert!((prediction.value_of(0).unwrap() - 11.5).abs() < 0.1);
    assert_eq!(prediction.value_of(1), Some(10.0));
    assert!(index.nearest_to(&queries).unwrap().distances().row(1).iter().all(|&d| d == 0.0));
}

#[test]
fn predictions_count_small_groups_and_cosine_multiples_once() {
    let predict = |knn: Knn, rows: Vec<f64>, values: &[f64]| {
        let points = Points::from_vec(rows, 2).unwrap();
        let index = knn.k(2).weights(Weights::Plain).index(&points).unwrap();
        let query = Points::from_vec(vec![1.0, 0.1], 2).unwrap();
        index.predict_from_values(&query, values).unwrap().value_of(0)
    };
    let (values, cosine) = ([0.0, 0.0, 6.0], Knn::new().metric(Metric::Cosine));
    assert_eq!(predict(Knn::new(), vec![1.0, 0.0, 1.0, 0.0, 0.0, 1.0], &values), Some(3.0));
    assert_eq!(predict(cosine, vec![1.0, 0.0, 2.0, 0.0, 0.0, 1.0], &values), Some(3.0));
    assert_eq!(predict(Knn::new(), vec![7.0; 6], &[4.0; 3]), Some(4.0));
}

#[test]
fn signed_zeros_and_multiples_under_cosine_are_duplicates() {
    let get_leaves = |metric, values: Vec<f64>| {
        let points = Points::from_vec(values, 2).unwrap();
        let graph = Knn::new().metric(metric).graph(&points).unwrap().graph;
        Vec::from_iter((0..points.rows()).filter(|&row| graph.neighbours(row).len() == 1))
    };
    let values = vec![0.0, 1.0, 1.0, 3.0, 5.0, 1.0, -0.0, 1.0, 0.1, 0.3, 7.0, 21.0, -1.0, -3.0];
    assert_eq!(get_leaves(Metric::Euclidean, values.clone()), [3]);
    assert_eq!(get_leaves(Metric::Cosine, values), [3, 4, 5]);
    let all_equal = Knn::new().graph(&build_1d_points(&[7.0; 30])).unwrap();
    assert_eq!((all_equal.graph.edge_count(), all_equal.links), (29, 0));
    assert!(all_equal.notes[0].contains("distinct points is 1"));
}

#[test]
fn large_duplicate_groups_get_the_labels_of_their_seeds() {
    for group_count in [2, 3, 5, 8] {
        let values: Vec<_> = (0..2400).map(|row| (row % group_count) as f64).collect();
        let graph = Knn::new().graph(&build_1d_points(&values)).unwrap().graph;
        let get_class = |row: usize| row % group_count % 2;
        // One seed is a representative, and the others are copies.
        let rows = (0..group_count).map(|group| group * (group_count + 1));
        let seeds = Seeds::from_classes(rows.map(|row| (row, get_class(row)))).unwrap();
        for method in [&Auto::new() as &dyn Propagator, &Harmonic::new(), &Slp::new()] {
            let result = method.propagate(&graph, &seeds).unwrap();
            let expected = (0..2400).map(|row| Some(get_class(row)));
            assert!(result.labels().eq(expected), "{} on {group_count} groups", method.name());
        }
    }
}

#[test]
fn components_are_joined_by_a_minimum_spanning_tree() {
    for (row_count, column_count, cluster_count) in
        [(300, 2, 12), (2400, 12, 40), (600, 40, 20), (3000, 3, 2)]
    {
        let table = generate_blobs(row_count, column_count, cluster_count, 7);
        let points = Points::new(table.view()).unwrap();
        let disconnected = Knn::new().join_components(false).graph(&points).unwrap();
        let joined = Knn::new().graph(&points).unwrap();
        assert_eq!(
            (disconnected.graph.components().count(), disconnected.links),
            (cluster_count, 0)
        );
        assert_eq!((joined.graph.components().count(), joined.links), (1, cluster_count - 1));
        assert!(joined.notes[0].contains(&format!("{cluster_count} components")));

        // Prim's minimum spanning tree over the clusters, each approximated by one row.
        let compute_distance =
            |a: usize, b: usize| (&table.row(a) - &table.row(b)).pow2().sum().sqrt();
        let mut outside: Vec<_> =
            (1..cluster_count).map(|cluster| (compute_distance(0, cluster), cluster)).collect();
        let mut tree_length = 0.0;
        while !outside.is_empty() {
            outside.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (length, added) = outside.pop().unwrap();
            tree_length += length;
            outside
                .iter_mut()
                .for_each(|entry| entry.0 = entry.0.min(compute_distance(added, entry.1)));
        }
        let links =
            joined.graph.edges().filter(|edge| disconnected.graph.weight(edge.0, edge.1).is_none());
        assert!(links.map(|edge| compute_distance(edge.0, edge.1)).sum::<f64>() <= tree_length);
    }
}

#[test]
fn precomputed_neighbours_give_the_same_graph() {
    let table = generate_blobs(200, 3, 4, 2);
    let points = Points::new(table.view()).unwrap();
    let neighbours = Knn::new().k(4).nearest(&points).unwrap();
    // Farthest first, then the row itself, a duplicate and a missing entry.
    let cell = |(row, column): (usize, usize)| match column {
        0..4 => (
            i64::from(neighbours.indices()[[row, 3 - column]]),
            neighbours.distances()[[row, 3 - column]],
        ),
        4 => (row as i64, 0.0),
        5 => (i64::from(neighbours.indices()[[row, 0]]), neighbours.distances()[[row, 0]]),
        _ => (-1, f64::INFINITY),
    };
    let cells = Array2::from_shape_fn((200, 7), cell);
    let given = Neighbours::new(cells.mapv(|c| c.0).view(), cells.mapv(|c| c.1).view()).unwrap();
    let own = Knn::new().k(4).graph(&points).unwrap();
    assert_eq!(Knn::new().graph_from(given.clone(), Some(&points)).unwrap().graph, own.graph);
    assert!(Knn::new().graph_from(given, None).unwrap().notes[0].contains("components"));
}

#[test]
fn precomputed_neighbours_may_be_ragged_and_are_validated() {
    let build_neighbours = |indices: Array2<i32>, distances: Array2<f32>| {
        Neighbours::new(indices.view(), distances.view())
    };
    let ragged =
        build_neighbours(array![[1, 2], [-1, 0], [-1, -1], [-1, 3]], Array2::ones((4, 2))).unwrap();
    assert_eq!(ragged.indices().row(1), array![0, Neighbours::MISSING]);
    let built = Knn::new().k(1).graph_from(ragged, Some(&build_1d_points(&[0.0; 4]))).unwrap();
    assert_eq!((built.graph.edge_count(), built.graph.components().count()), (3, 1));
    let points = build_1d_points(&[0.0, 1.0]);
    let with_themselves = Knn::new().index(&points).unwrap().nearest_to(&points).unwrap();
    assert_error_contains(Knn::new().graph_from(with_themselves, None), &["row 0", "other rows"]);
    assert_error_contains(
        build_neighbours(array![[1], [2]], array![[1.0], [1.0]]),
        &["row 1, column 0", "index 2"],
    );
    assert_error_contains(
        build_neighbours(array![[1], [0]], array![[1.0], [-1.0]]),
        &["row 1, column 0", "distance -1"],
    );
    assert_error_contains(
        build_neighbours(array![[1], [0]], array![[f32::NAN], [1.0]]),
        &["row 0, column 0", "NaN"],
    );
    assert_error_contains(
        build_neighbours(array![[1], [0]], array![[1.0]]),
        &["rows of the distances"],
    );
}

#[test]
fn options_parse_from_their_names() {
    assert_eq!("cosine".parse::<Metric>().unwrap(), Metric::Cosine);
    assert_error_contains("manhattan".parse::<Metric>(), &["manhattan", "euclidean, cosine"]);
    assert_eq!(Weights::named(None, Some(2.0)).unwrap(), Weights::Gaussian { sigma: 2.0 });
    assert_eq!(Weights::named(Some("plain"), None).unwrap(), Weights::Plain);
    assert_error_contains(Weights::named(Some("gaussian"), None), &["sigma"]);
    assert_error_contains(Weights::named(Some("plain"), Some(1.0)), &["plain", "sigma"]);
    assert_error_contains(
        Knn::new().weights(Weights::Gaussian { sigma: 0.0 }).graph(&build_1d_points(&[1.0])),
        &["sigma"],
    );
}

#[test]
fn a_far_query_gets_finite_probabilities_and_a_flag() {
    let seeds = Seeds::from_classes([(0, 0), (2, 1)]).unwrap();
    for weights in [Weights::SelfTuning, Weights::Gaussian { sigma: 0.5 }, Weights::Plain] {
        let index = Knn::new().weights(weights).index(&build_1d_points(&[0.0, 0.1, 1.0])).unwrap();
        let result = Harmonic::new().propagate(&index.graph().unwrap().graph, &seeds).unwrap();
        let prediction = index.predict(&build_1d_points(&[50.0, 0.05, 1e100]), &result).unwrap();
        assert_eq!(prediction.far(), [true, false, true]);
        assert!(prediction.probabilities().outer_iter().all(|row| (row.sum() - 1.0).abs() < 1e-12));
    }
}

#[test]
fn new_points_get_the_labels_and_values_of_their_neighbours() {
    let all = Points::new(generate_blobs(900, 10, 3, 4).view()).unwrap().into_owned();
    let part = |rows: std::ops::Range<usize>| all.select(&rows.collect::<Vec<_>>()).unwrap();
    let (old, new) = (part(0..600), part(600..900));
    let index = Knn::new().index(&old).unwrap();
    let graph = index.graph().unwrap().graph;
    let seeds = Seeds::from_classes([(0, 10), (1, 11), (2, 12)]).unwrap();
    let result = Harmonic::new().propagate(&graph, &seeds).unwrap();
    let prediction = index.predict(&new, &result).unwrap();
    assert!((0..300).all(|point| prediction.class_of(point) == Some(10 + point % 3)));
    // The threshold is a 99% quantile, so about three of the 300 are far.
    assert!(prediction.far().iter().filter(|&&is_far| is_far).count() <= 9);
    assert!(prediction.confidence(0) > Some(0.9));
    assert_eq!((prediction.class_of(300), prediction.value_of(0)), (None, None));
    let stored = index.predict_from(&new, result.probabilities().view()).unwrap();
    assert_eq!(stored.probabilities(), prediction.probabilities());
    assert_eq!(index.predict(&old, &result).unwrap().probabilities(), result.probabilities());

    let seeds = Seeds::from_values([(0, -5.0), (1, 0.0), (2, 5.0)]).unwrap();
    let prediction =
        index.predict(&new, &Harmonic::new().propagate(&graph, &seeds).unwrap()).unwrap();
    assert!(
        (prediction.value_of(2).unwrap() - 5.0).abs() < 0.01 && prediction.class_of(2).is_none()
    );
}

#[test]
fn a_new_point_among_unreached_rows_has_no_label() {
    let index = Knn::new()
        .k(1)
        .join_components(false)
        .index(&build_1d_points(&[0.0, 1.0, 10.0, 11.0]))
        .unwrap();
    let seeds = Seeds::from_classes([(0, 3)]).unwrap();
    let result = Slp::new().propagate(&index.graph().unwrap().graph, &seeds).unwrap();
    let prediction = index.predict(&build_1d_points(&[2.0, 9.0]), &result).unwrap();
    assert_eq!([prediction.class_of(0), prediction.class_of(1)], [Some(3), None]);
}
