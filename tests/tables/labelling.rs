//! `Auto` on tables.

use propagraph::knn::{Knn, Metric, Points};
use propagraph::ndarray::Array2;
use propagraph::sprs::TriMat;
use propagraph::{NodeFeatures, with_threads};

use super::*;

#[test]
fn finds_a_rule_among_noise_columns_in_any_unit() {
    let (mut columns, truth) = generate_customers(1000, 0);
    let (rows, result) = label_table(&Table::new(columns.clone()).unwrap(), &truth, 200);
    assert!(compute_accuracy(&truth, |row| result.class_of(row)) > 0.97);
    assert!(rows.notes().contains(&"left out: RowNumber (an id)".into()));

    let Column::Numbers(fees) = &mut columns[1].1 else { panic!("fees are numbers") };
    fees.iter_mut().for_each(|fee| *fee *= 2f64.powi(-40));
    let (_, rescaled) = label_table(&Table::new(columns).unwrap(), &truth, 200);
    assert_eq!(result.probabilities(), rescaled.probabilities());
}

#[test]
fn follows_manifolds_from_one_label_each() {
    let mut rng = seed_rng(1);
    let truth: Vec<_> = (0..600).map(|row| row % 2).collect();
    let angles: Vec<f64> = truth.iter().map(|_| rng.random_range(0.0..6.3)).collect();
    let rings = Array2::from_shape_fn((600, 2), |(row, axis)| {
        (1.0 + truth[row] as f64) * [angles[row].cos(), angles[row].sin()][axis]
            + 0.1 * rng.random::<f64>()
    });
    let (_, result) = label_table(&NodeFeatures::try_from(&rings).unwrap().into(), &truth, 2);
    assert!(compute_accuracy(&truth, |row| result.class_of(row)) > 0.98);
}

#[test]
fn follows_manifolds_of_indicators() {
    // A row sets a few columns of a window, which slides over its class's half of the columns.
    let mut rng = seed_rng(3);
    let truth: Vec<_> = (0..600).map(|row| row % 2).collect();
    let mut matrix = Array2::<f64>::zeros((600, 60));
    for (row, class) in truth.iter().enumerate() {
        let start = 30 * class + rng.random_range(0..=22);
        (0..6).for_each(|_| matrix[[row, start + rng.random_range(0..8)]] = 1.0);
    }
    let (_, result) = label_table(&NodeFeatures::try_from(&matrix).unwrap().into(), &truth, 2);
    assert!(compute_accuracy(&truth, |row| result.class_of(row)) > 0.95);
}

#[test]
fn standardises_narrow_columns_unless_all_are_spread_around_zero() {
    let mut rng = seed_rng(4);
    for (offset, expected) in [(-0.4, "share a unit"), (1.0, "each column is standardised")] {
        let matrix = Array2::from_shape_fn((300, 12), |(_, column)| {
            (1.0 + column as f64 / 3.0) * (rng.random::<f64>() + offset)
        });
        let table = NodeFeatures::try_from(&matrix).unwrap().into();
        let notes = TableDataset::new(&table, &TableOptions::default()).unwrap().notes().join("; ");
        assert!(notes.contains(expected), "{notes}");
    }
}

#[test]
fn leaves_embeddings_in_their_unit() {
    let mut rng = seed_rng(2);
    let matrix = Array2::from_shape_fn((200, 100), |(_, column)| {
        (1.0 + column as f64 / 30.0) * rng.random::<f64>()
    });
    let (table, points) =
        (NodeFeatures::try_from(&matrix).unwrap().into(), Points::new(matrix.view()).unwrap());
    let list_edges = |graph: &propagraph::Graph<'_>| {
        graph.edges().map(|edge| (edge.0, edge.1)).collect::<Vec<_>>()
    };
    for (knn, standardise) in
        [(Knn::new(), None), (Knn::new().metric(Metric::Cosine), None), (Knn::new(), Some(true))]
    {
        let expected =
            knn.clone().standardise(standardise == Some(true)).graph(&points).unwrap().graph;
        let rows =
            TableDataset::new(&table, &TableOptions { knn, standardise, ..Default::default() })
                .unwrap();
        assert_eq!(list_edges(rows.graph()), list_edges(&expected));
    }
}

#[test]
fn labels_sparse_rows_that_would_not_fit_densely() {
    let (mut rng, row_count, width) = (seed_rng(3), 600, 3_000_000);
    let (mut counts, truth) =
        (TriMat::new((row_count, width)), Vec::from_iter((0..row_count).map(|row| row % 3)));
    for row in (0..row_count).flat_map(|row| [row; 8]) {
        counts.add_triplet(row, 1_000_000 * truth[row] + 1000 * rng.random_range(0..60), 1.0);
    }
    let (_, result) = label_table(
        &NodeFeatures::from_sparse(counts.to_csr::<usize>()).unwrap().into(),
        &truth,
        30,
    );
    assert!(compute_accuracy(&truth, |row| result.class_of(row)) > 0.98);
}

#[test]
fn predicts_values_better_than_the_graph_alone() {
    let (columns, _) = generate_customers(600, 4);
    let Column::Numbers(fees) = columns[1].1.clone() else { panic!("fees are numbers") };
    let rows = TableDataset::new(&Table::new(columns).unwrap(), &TableOptions::default()).unwrap();
    let seeds = Seeds::from_values(fees.iter().copied().enumerate().take(60)).unwrap();
    let [joint, graph_only] = [rows.dataset(), rows.graph().into()].map(|dataset| {
        let result = Auto::new().propagate_dataset(&dataset, &seeds).unwrap();
        (60..600).map(|row| (result.value_of(row).unwrap() - fees[row]).powi(2)).sum::<f64>()
    });
    assert!(joint < 0.2 * graph_only, "{joint} against {graph_only}");
}

#[test]
fn threads_change_no_bit() {
    let (columns, truth) = generate_customers(1500, 5);
    let table = Table::new(columns).unwrap();
    let [first, second] = [1, 3].map(|thread_count| {
        let fit = || {
            let (rows, result) = label_table(&table, &truth, 150);
            propagraph::table::TableModel::fit(&rows, &result).unwrap().to_bytes()
        };
        with_threads(thread_count, fit).unwrap()
    });
    assert!(first == second);
}
