//! Neighbour search against brute force, on tables that select each search algorithm.

mod common;

use common::{assert_error_contains, seed_rng};
use ndarray::{Array2, ArrayView1, Axis, array, s};
use propagraph::knn::{Knn, Metric, Neighbours, Points, Search};
use propagraph::{Error, Progress, with_threads};
use rand::RngExt;

fn generate_uniform(row_count: usize, column_count: usize, seed: u64) -> Array2<f64> {
    let mut rng = seed_rng(seed);
    Array2::from_shape_simple_fn((row_count, column_count), || rng.random_range(-1.0..1.0))
}

/// Integer points in a subspace of dimension `rank`. A small `size` gives ties and duplicates.
fn generate_lattice(
    row_count: usize,
    column_count: usize,
    rank: usize,
    size: f64,
    seed: u64,
) -> Array2<f64> {
    let scale_and_round =
        |table: Array2<f64>, size: f64| table.mapv(|value| (value * size).round());
    scale_and_round(generate_uniform(row_count, rank, seed), size)
        .dot(&scale_and_round(generate_uniform(rank, column_count, seed + 1), 2.0))
}

/// Clustered integer points with a decaying variance spectrum, like embeddings.
fn generate_clustered(row_count: usize, column_count: usize, seed: u64) -> Array2<f64> {
    let (centres, mut latent) =
        (generate_uniform(40, 24, seed), generate_uniform(row_count, 24, seed + 1));
    for (row, mut point) in latent.outer_iter_mut().enumerate() {
        point.scaled_add(1.5, &centres.row(row % 40));
    }
    let table = latent.dot(&generate_uniform(24, column_count, seed + 2))
        + generate_uniform(row_count, column_count, seed + 3) * 0.5;
    table.mapv(|value| (value * 10.0).round())
}

fn euclidean_distance(a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

fn cosine_distance(a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> f64 {
    1.0 - a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()
}

type Distance = fn(ArrayView1<'_, f64>, ArrayView1<'_, f64>) -> f64;

/// Every row but `skip`, by distance from `query` and then by index.
fn sort_by_distance(
    table: &Array2<f64>,
    query: ArrayView1<'_, f64>,
    skip: Option<usize>,
    distance: Distance,
) -> Vec<(f64, u32)> {
    let others = table.outer_iter().enumerate().filter(|&(row, _)| Some(row) != skip);
    let mut all: Vec<_> = others.map(|(row, other)| (distance(query, other), row as u32)).collect();
    all.sort_by(|a, b| a.partial_cmp(b).unwrap());
    all
}

/// Checks about 150 rows, of the `queries` or else of the table itself.
#[track_caller]
fn assert_exact(
    actual: &Neighbours,
    table: &Array2<f64>,
    queries: Option<&Array2<f64>>,
    distance: Distance,
) {
    assert!(actual.is_exact());
    let query_rows = queries.unwrap_or(table);
    for row in (0..query_rows.nrows()).rev().step_by(query_rows.nrows().div_ceil(150)) {
        let truth = sort_by_distance(
            table,
            query_rows.row(row),
            queries.is_none().then_some(row),
            distance,
        );
        for (position, &(expected, index)) in truth[..actual.k()].iter().enumerate() {
            assert_eq!(actual.indices()[[row, position]], index, "row {row} of {:?}", table.dim());
            assert!(
                (actual.distances()[[row, position]] - expected).abs() <= 1e-12 * (1.0 + expected)
            );
        }
    }
}

fn to_points(table: &Array2<f64>) -> Points<'_> {
    Points::new(table.view()).unwrap()
}

fn build_exact_knn() -> Knn {
    Knn::new().search(Search::Exact)
}

#[test]
fn exact_search_equals_brute_force_with_ties_and_duplicates() {
    for seed in 0..60 {
        let mut rng = seed_rng(seed);
        let row_count =
            [2, 5, 33, 64, 300, 700, 1500, 3000][seed as usize % 8] + rng.random_range(0..3);
        let column_count = [1, 2, 3, 6, 7, 20, 33, 70][rng.random_range(0..8)];
        let rank = rng.random_range(1..=column_count);
        let size = [1.0, 3.0, 50.0][rng.random_range(0..3)];
        let both = generate_lattice(row_count + 40, column_count, rank, size, seed);
        let (table, queries) = (
            both.slice(s![..row_count, ..]).to_owned(),
            both.slice(s![row_count.., ..]).to_owned(),
        );
        let k = rng.random_range(1..40);
        let single = table.mapv(|value| value as f32);
        let given =
            if seed % 3 == 0 { to_points(&table) } else { Points::new(single.view()).unwrap() };
        let index = build_exact_knn().k(k).seed(seed).index(&given).unwrap();
        let actual = index.nearest().unwrap();
        assert_eq!(actual.k(), k.min(row_count - 1));
        assert_exact(&actual, &table, None, euclidean_distance);
        assert_exact(
            &index.nearest_to(&to_points(&queries)).unwrap(),
            &table,
            Some(&queries),
            euclidean_distance,
        );
    }
}

#[test]
fn large_k_equals_brute_force_with_ties_and_duplicates() {
    for (seed, (column_count, rank, size)) in
        (0..).zip([(2, 2, 3.0), (3, 3, 50.0), (40, 40, 1.0), (70, 9, 1.0)])
    {
        let (table, queries) = (
            generate_lattice(2500, column_count, rank, size, seed),
            generate_lattice(500, column_count, rank, size, seed + 9),
        );
        let index = build_exact_knn().k(150).index(&to_points(&table)).unwrap();
        assert_exact(&index.nearest().unwrap(), &table, None, euclidean_distance);
        assert_exact(
            &index.nearest_to(&to_points(&queries)).unwrap(),
            &table,
            Some(&queries),
            euclidean_distance,
        );
    }
}

#[test]
fn exact_search_of_a_large_wide_table_equals_brute_force() {
    let mut table = generate_clustered(13_000, 320, 1);
    let copied = table.row(0).to_owned();
    table.slice_mut(s![..;200, ..]).assign(&copied);
    table[[7, 3]] = 1e30;
    let queries = generate_clustered(50, 320, 1) + 1.0;
    let index = build_exact_knn().index(&to_points(&table)).unwrap();
    assert_exact(&index.nearest().unwrap(), &table, None, euclidean_distance);
    assert_exact(
        &index.nearest_to(&to_points(&queries)).unwrap(),
        &table,
        Some(&queries),
        euclidean_distance,
    );
}

#[test]
fn cosine_and_standardised_searches_equal_brute_force() {
    for (row_count, column_count, rank) in [(400, 3, 3), (2500, 40, 4), (1200, 40, 40)] {
        let table =
            generate_uniform(row_count, rank, 1).dot(&generate_uniform(rank, column_count, 2))
                + 0.3;
        let cosine_knn = build_exact_knn().metric(Metric::Cosine);
        assert_exact(
            &cosine_knn.nearest(&to_points(&table)).unwrap(),
            &table,
            None,
            cosine_distance,
        );
        let lengths = generate_uniform(row_count, 1, 3).mapv(|power| 10f64.powf(200.0 * power));
        assert_exact(
            &cosine_knn.nearest(&to_points(&(&table * &lengths))).unwrap(),
            &table,
            None,
            cosine_distance,
        );

        let standard = (&table - table.mean_axis(Axis(0)).unwrap()) / table.std_axis(Axis(0), 0.0);
        let mut skewed =
            &table * generate_uniform(1, column_count, 4).mapv(|power| 10f64.powf(200.0 * power));
        skewed.push_column(Array2::from_elem((1, row_count), 0.1).row(0)).unwrap();
        let actual = build_exact_knn().standardise(true).nearest(&to_points(&skewed)).unwrap();
        assert_exact(&actual, &standard, None, euclidean_distance);
        let actual = cosine_knn.standardise(true).nearest(&to_points(&skewed)).unwrap();
        assert_exact(&actual, &standard, None, cosine_distance);
    }
}

#[test]
fn exact_search_is_robust_to_offsets_outliers_and_scale() {
    for (column_count, rank) in [(2, 2), (24, 3), (24, 24)] {
        let plain = generate_lattice(1500, column_count, rank, 40.0, 5);
        let expected = build_exact_knn().nearest(&to_points(&plain)).unwrap();
        for transformed in [&plain + 1.7e12, &plain * 2f64.powi(-900), &plain * 2f64.powi(900)] {
            assert_eq!(
                build_exact_knn().nearest(&to_points(&transformed)).unwrap().indices(),
                expected.indices()
            );
        }
        // With the halves 1e9 apart, `f32` cannot resolve distances within a half.
        let mut halves = plain.clone();
        halves.slice_mut(s![..700, ..]).mapv_inplace(|value| value + 1e9);
        halves[[1499, 0]] = 2f64.powi(120);
        assert_exact(
            &build_exact_knn().nearest(&to_points(&halves)).unwrap(),
            &halves,
            None,
            euclidean_distance,
        );
    }
}

#[test]
fn queries_outside_the_data_subspace_are_exact() {
    let table = generate_lattice(4000, 20, 2, 100.0, 1);
    let mut queries = generate_lattice(60, 20, 2, 100.0, 1);
    queries.slice_mut(s![..;2, ..]).scaled_add(1.0, &generate_lattice(30, 20, 20, 500.0, 9));
    let actual = build_exact_knn()
        .index(&to_points(&table))
        .unwrap()
        .nearest_to(&to_points(&queries))
        .unwrap();
    assert_exact(&actual, &table, Some(&queries), euclidean_distance);
}

#[test]
fn large_table_of_duplicates_returns_lowest_indices() {
    let table = Array2::from_shape_fn((200_000, 8), |(row, _)| (row % 2) as f64);
    let actual = Knn::new().k(3).nearest(&to_points(&table)).unwrap();
    assert_eq!(actual.indices().row(2), array![0, 4, 6]);
    assert_eq!(actual.indices().row(199_999), array![1, 3, 5]);
    assert_eq!(actual.distances().sum(), 0.0);
}

#[test]
fn approximate_search_has_high_recall_and_is_thread_count_invariant() {
    let both = generate_clustered(8500, 96, 2);
    let (table, queries) =
        (both.slice(s![..8000, ..]).to_owned(), both.slice(s![8000.., ..]).to_owned());
    for metric in [Metric::Euclidean, Metric::Cosine] {
        let run = |search| {
            let index = Knn::new().metric(metric).search(search).index(&to_points(&table)).unwrap();
            (
                [index.nearest().unwrap(), index.nearest_to(&to_points(&queries)).unwrap()],
                index.graph().unwrap(),
            )
        };
        let (actual, built) = with_threads(1, || run(Search::Approximate)).unwrap();
        let (repeated, rebuilt) = with_threads(5, || run(Search::Approximate)).unwrap();
        assert_eq!((&actual, &built.graph), (&repeated, &rebuilt.graph));
        assert!(built.links > 0 && built.graph.components().count() == 1);
        for (actual, truth) in actual.iter().zip(run(Search::Exact).0) {
            assert!(!actual.is_exact() && actual.notes()[0].contains("approximate"));
            let distances = actual.distances();
            let hits =
                distances.indexed_iter().filter(|&((row, _), &d)| d <= truth.distances()[[row, 9]]);
            assert!(hits.count() as f64 >= 0.98 * distances.len() as f64);
        }
    }
}

#[test]
fn recall_sets_the_target_of_an_approximate_search() {
    let table = generate_uniform(8000, 24, 4);
    let queries = generate_uniform(500, 24, 5);
    let run = |recall| {
        let knn = Knn::new().search(Search::Approximate).recall(recall);
        let index = knn.index(&to_points(&table)).unwrap();
        [index.nearest().unwrap(), index.nearest_to(&to_points(&queries)).unwrap()]
    };
    let truth = run(1.0);
    assert_exact(&truth[0], &table, None, euclidean_distance);
    assert_exact(&truth[1], &table, Some(&queries), euclidean_distance);
    for (recall, note) in [(0.5, "50% recall"), (0.8, "80% recall")] {
        for (actual, truth) in run(recall).iter().zip(&truth) {
            let distances = actual.distances();
            let hits =
                distances.indexed_iter().filter(|&((row, _), &d)| d <= truth.distances()[[row, 9]]);
            let measured = hits.count() as f64 / distances.len() as f64;
            let max_recall = 1.0 - 0.3 * (1.0 - recall);
            assert!((recall..max_recall).contains(&measured), "{measured} for {recall}");
            assert!(actual.notes()[0].contains(note));
        }
    }
    for recall in [0.0, -0.5, 90.0, f64::NAN] {
        let result = Knn::new().recall(recall).nearest(&to_points(&queries));
        assert_error_contains(result, &["recall", "at most 1"]);
    }
}

#[test]
fn search_resolves_clusters_smaller_than_the_quantization_step() {
    // With a period of 30, too few rows are in such a cluster to turn quantization off.
    for period in [1, 30] {
        let (mut table, centres) = (generate_uniform(13_000, 320, 6), generate_uniform(7, 320, 7));
        for (row, mut point) in table.outer_iter_mut().enumerate().step_by(period) {
            point *= 1e-3;
            point += &centres.row(row % 7);
        }
        let actual = build_exact_knn().nearest(&to_points(&table)).unwrap();
        assert_exact(&actual, &table, None, euclidean_distance);
    }
}

#[test]
fn approximate_search_falls_back_to_exact_on_uniform_data() {
    let table = generate_uniform(2000, 100, 3);
    let actual = Knn::new().search(Search::Approximate).nearest(&to_points(&table)).unwrap();
    assert_exact(&actual, &table, None, euclidean_distance);
}

#[test]
fn any_number_type_and_layout_gives_the_same_neighbours() {
    let table = generate_lattice(200, 5, 5, 9.0, 1);
    let expected = Knn::new().nearest(&to_points(&table)).unwrap();
    let by_column = table.t().mapv(|value| value as i16).as_standard_layout().into_owned();
    let large = table.mapv(|value| value as i64 + (1 << 40));
    for given in [Points::new(by_column.t()), Points::new(large.view())] {
        assert_eq!(Knn::new().nearest(&given.unwrap()).unwrap(), expected);
    }
    assert_eq!(
        to_points(&table).select(&[7, 2]).unwrap().to_array(),
        table.select(Axis(0), &[7, 2])
    );
}

#[test]
fn invalid_point_errors_name_the_row_and_column() {
    assert_error_contains(
        Points::new(array![[1.0, 2.0], [f32::NAN, 3.0]].view()),
        &["row 1, column 0", "NaN"],
    );
    assert_error_contains(
        Points::new(array![[1.0, f64::NEG_INFINITY]].view()),
        &["row 0, column 1", "inf"],
    );
    assert_error_contains(
        Points::new(array![[1.0, f64::MAX]].view()),
        &["row 0, column 1", "too large"],
    );
    assert_error_contains(Points::new(Array2::<f32>::zeros((0, 3)).view()), &["number of points"]);
    assert_error_contains(Points::from_vec(vec![1.0; 5], 2), &["columns", "5 values"]);
    let table = array![[1.0, 2.0], [0.0, 0.0], [3.0, 1.0]];
    assert_error_contains(
        Knn::new().metric(Metric::Cosine).nearest(&to_points(&table)),
        &["row 1", "columns 0 to 1", "zero"],
    );
    assert_error_contains(Knn::new().k(0).nearest(&to_points(&table)), &["k is 0"]);
    let index = Knn::new().index(&to_points(&table)).unwrap();
    assert_error_contains(
        index.nearest_to(&to_points(&array![[1.0]])),
        &["columns", "expected 2, found 1"],
    );
    assert_error_contains(
        index.nearest_to(&to_points(&array![[1.0, 1e200]])),
        &["row 0, column 1", "too far"],
    );
}

#[test]
fn search_reports_progress_and_can_be_cancelled() {
    for table in [generate_uniform(3000, 2, 1), generate_uniform(1500, 50, 1)] {
        let progress = Progress::new();
        let handle = progress.clone();
        let progress = progress.watch(move |step| {
            if step.stage == "neighbours" {
                handle.cancel();
            }
        });
        let result = Knn::new().progress(&progress).graph(&to_points(&table));
        assert!(matches!(result, Err(Error::Cancelled)));
    }
}
