//! Encoding and labelling tables, and models of new rows.

#[path = "../common/mod.rs"]
mod common;
mod encoder;
mod labelling;
mod model;

use common::seed_rng;
use propagraph::table::{TableDataset, TableOptions};
use propagraph::{Auto, Column, Propagation, Propagator, Seeds, Table};
use rand::RngExt;

type Columns = Vec<(&'static str, Column)>;

/// Customers who leave if they pay much on the basic plan. Most columns are noise, in large units.
fn generate_customers(row_count: usize, random_seed: u64) -> (Columns, Vec<usize>) {
    let mut rng = seed_rng(random_seed);
    let mut draw =
        |scale: f64| (0..row_count).map(|_| scale * rng.random::<f64>()).collect::<Vec<_>>();
    let (fees, plans, mut incomes, days) = (draw(1.0), draw(3.0), draw(1e6), draw(28.0));
    let truth =
        fees.iter().zip(&plans).map(|(&fee, &plan)| usize::from(fee > 0.3 && plan < 2.0)).collect();
    incomes.iter_mut().step_by(10).for_each(|income| *income = f64::NAN);
    let columns = vec![
        ("RowNumber", Column::Numbers((0..row_count).map(|row| row as f64).collect())),
        ("fee", Column::Numbers(fees)),
        (
            "plan",
            Column::from_text(plans.iter().map(|&plan| ["basic", "basic", "pro"][plan as usize])),
        ),
        ("income", Column::Numbers(incomes)),
        (
            "joined",
            Column::from_text(days.iter().map(|&day| format!("2024-02-{:02}", day as usize + 1))),
        ),
    ];
    (columns, truth)
}

/// Labels `table` from its first `seed_count` rows.
fn label_table(
    table: &Table<'_>,
    truth: &[usize],
    seed_count: usize,
) -> (TableDataset, Propagation) {
    let rows = TableDataset::new(table, &TableOptions::default()).unwrap();
    let seeds = Seeds::from_classes(truth.iter().copied().enumerate().take(seed_count)).unwrap();
    let result = Auto::new().propagate_dataset(&rows.dataset(), &seeds).unwrap();
    (rows, result)
}

fn compute_accuracy(truth: &[usize], get_class: impl Fn(usize) -> Option<usize>) -> f64 {
    let correct = (0..truth.len()).filter(|&row| get_class(row) == Some(truth[row]));
    correct.count() as f64 / truth.len() as f64
}
