//! Models of new rows, and their files.

use propagraph::NodeFeatures;
use propagraph::ndarray::{Array2, Axis};
use propagraph::table::{ClassNames, TableModel};

use super::common::assert_error_contains;
use super::*;

fn fit_customers(row_count: usize) -> (TableModel, Propagation) {
    let (columns, truth) = generate_customers(row_count, 0);
    let (rows, result) = label_table(&Table::new(columns).unwrap(), &truth, row_count / 4);
    let names = ClassNames::Text(vec!["stays".into(), "leaves".into()]);
    (TableModel::fit(&rows, &result).unwrap().with_class_names(names).unwrap(), result)
}

fn build_customer(fee: &str, plan: &str) -> Table<'static> {
    let cells = [("joined", "2024-02-10"), ("plan", plan), ("income", "500000"), ("fee", fee)];
    Table::new(cells.map(|(name, cell)| (name, Column::from_text([cell])))).unwrap()
}

#[test]
fn labels_new_rows_and_reproduces_fitted_ones() {
    let (model, result) = fit_customers(1000);
    let (mut columns, truth) = generate_customers(500, 1);
    columns.reverse();
    let prediction = model.predict(&Table::new(columns).unwrap()).unwrap();
    assert!(compute_accuracy(&truth, |row| prediction.class_of(row)) > 0.96);
    assert!(prediction.far().iter().filter(|&&is_far| is_far).count() <= 15);

    let fitted = model.predict(&Table::new(generate_customers(1000, 0).0).unwrap()).unwrap();
    assert!(
        (&fitted.probabilities() - &result.probabilities()).iter().all(|error| error.abs() < 1e-5)
    );
}

#[test]
fn checks_new_columns_and_treats_unseen_categories_as_missing() {
    let (model, _) = fit_customers(200);
    let predict = |fee, plan| model.predict(&build_customer(fee, plan));
    assert_eq!(predict("0.9", "gold").unwrap(), predict("0.9", "NA").unwrap());
    assert_ne!(predict("0.9", "gold").unwrap(), predict("0.9", "Basic").unwrap());
    assert_error_contains(predict("free", "pro"), &["\"fee\"", "\"free\""]);
    let incomplete = Table::new([("fee", Column::Numbers(vec![0.5]))]).unwrap();
    assert_error_contains(model.predict(&incomplete), &["lacks the column \"plan\""]);
}

#[test]
fn flags_other_topics_among_unit_length_embeddings() {
    let mut rng = seed_rng(1);
    let centres = Array2::from_shape_simple_fn((6, 96), || rng.random_range(-1.0..1.0));
    let mut embed = |topics: &[usize]| {
        let mut rows =
            centres.select(Axis(0), topics).mapv(|x: f64| x + rng.random_range(-1.0..1.0));
        rows.outer_iter_mut().for_each(|mut row| row /= row.dot(&row).sqrt());
        Table::from(NodeFeatures::from_dense(rows).unwrap())
    };
    let known: Vec<_> = (0..600).map(|row| row % 3).collect();
    let unknown: Vec<_> = known.iter().map(|topic| topic + 3).collect();
    let (rows, result) = label_table(&embed(&known), &known, 30);
    let model = TableModel::fit(&rows, &result).unwrap();
    let [false_alarms, detections] = [&known, &unknown].map(|topics| {
        model.predict(&embed(topics)).unwrap().far().iter().filter(|&&is_far| is_far).count()
    });
    assert!(false_alarms <= 18 && detections >= 590, "{false_alarms} and {detections} of 600");
}

#[test]
fn a_saved_model_predicts_the_same_bits() {
    let (model, directory) = (fit_customers(300).0, tempfile::tempdir().unwrap());
    let (path, table) =
        (directory.path().join("churn.pgmodel"), Table::new(generate_customers(200, 2).0).unwrap());
    model.save(&path).unwrap();
    let loaded = TableModel::load(&path).unwrap();
    assert_eq!(loaded.predict(&table).unwrap(), model.predict(&table).unwrap());
    assert_eq!(loaded.class_names(), model.class_names());
    assert_error_contains(TableModel::load("Cargo.toml"), &["Cargo.toml", ".pgmodel"]);
}

#[test]
fn version_1_opens() {
    let model = TableModel::load("tests/tables/version-1.pgmodel").unwrap();
    assert_eq!(model.class_names().to_strings(), ["stays", "leaves"]);
    for (fee, plan, class) in [("0.9", "basic", 1), ("0.9", "pro", 0), ("0.05", "basic", 0)] {
        assert_eq!(model.predict(&build_customer(fee, plan)).unwrap().class_of(0), Some(class));
    }
    assert_eq!(model.to_bytes(), std::fs::read("tests/tables/version-1.pgmodel").unwrap());
}

#[test]
fn damage_is_refused_and_a_forged_checksum_causes_no_panic() {
    let (bytes, mut rng) = (fit_customers(120).0.to_bytes(), seed_rng(3));
    let update_checksum = |bytes: &mut Vec<u8>| {
        bytes.truncate(bytes.len() - 4);
        bytes.extend(crc32fast::hash(bytes).to_le_bytes());
    };
    let mut refused_count = 0;
    for trial in 0..400 {
        assert!(TableModel::from_bytes(&bytes[..rng.random_range(0..bytes.len())]).is_err());
        // The structure is at the start, and most of the rest is floats.
        let (mut damaged, end) = (bytes.clone(), if trial % 2 == 0 { 400 } else { bytes.len() });
        damaged[rng.random_range(0..end)] ^= 1 << rng.random_range(0..8);
        assert!(TableModel::from_bytes(&damaged).is_err());
        update_checksum(&mut damaged);
        let prediction = TableModel::from_bytes(&damaged)
            .and_then(|model| model.predict(&build_customer("0.5", "pro")));
        refused_count += usize::from(prediction.is_err());
    }
    assert!(refused_count > 20);

    let mut later = bytes;
    later[8] = 2;
    update_checksum(&mut later);
    assert_error_contains(TableModel::from_bytes(&later), &["version 2", "upgrade"]);
}
