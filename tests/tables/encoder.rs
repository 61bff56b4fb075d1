//! Type inference.

use propagraph::table::{ColumnRoles, Encoder};
use propagraph::{Column, Result, Table};

use crate::common::assert_error_contains;

const ROW_COUNT: usize = 60;

/// The notes on a column called `name`, beside an ordinary one.
fn describe(name: &str, roles: &ColumnRoles, get_cell: impl Fn(usize) -> String) -> Result<String> {
    let other = Column::Numbers((0..ROW_COUNT).map(|row| (row as f64).sin()).collect());
    let table =
        Table::new([("x", other), (name, Column::from_text((0..ROW_COUNT).map(get_cell)))])?;
    Ok(Encoder::fit(&table, roles)?.2.join("; "))
}

#[test]
fn infers_the_type_of_text_columns() {
    type GetCell = fn(usize) -> String;
    let cases: [(&str, GetCell, &str); 14] = [
        ("age", |row| ["31", "NA", "?", "", "4.5"][row % 5].into(), "numbers: x, age"),
        ("paid", |row| ["True", "false"][row % 2].into(), "numbers: x, paid"),
        (
            "age",
            |row| if row == 7 { "Unknown".into() } else { (row % 20).to_string() },
            r#"age (["unknown"] read as missing)"#,
        ),
        ("rooms", |row| ["1", "2", "many"][row % 3].into(), "categories: rooms (3)"),
        ("colour", |row| ["red", "RED ", "blue"][row % 3].into(), "categories: colour (2)"),
        ("zip", |row| ["01234", "98765"][row % 2].into(), "categories: zip (2)"),
        ("store_id", |row| (row % 4).to_string(), "categories: store_id (4)"),
        ("valid", |row| (row % 4).to_string(), "numbers: x, valid"),
        ("CustomerId", |row| (row * row * 977).to_string(), "left out: CustomerId (an id)"),
        ("n", |row| (row * 7 % ROW_COUNT).to_string(), "left out: n (an id)"),
        (
            "comment",
            |row| format!("call back {}", row / 10 * 10 + row % 7),
            "left out: comment (an id or free text)",
        ),
        ("blank", |_| "NA".into(), "left out: blank (empty)"),
        ("day", |row| format!("2024-03-{:02}T10:00:00Z", row % 28 + 1), "dates: day"),
        ("day", |row| format!("{}/3/2024", row % 28 + 1), "dates: day"),
    ];
    for (name, get_cell, expected) in cases {
        let notes = describe(name, &ColumnRoles::default(), get_cell).unwrap();
        assert!(notes.contains(expected), "{notes} lacks {expected}");
    }
}

#[test]
fn roles_override_the_inference() {
    let categorical = ColumnRoles { categorical: vec!["n".into()], ..Default::default() };
    assert!(
        describe("n", &categorical, |row| (row % 3).to_string())
            .unwrap()
            .contains("categories: n (3)")
    );
    let numeric = ColumnRoles { numeric: vec!["n".into()], ..Default::default() };
    assert_eq!(describe("n", &numeric, |row| row.to_string()).unwrap(), "numbers: x, n");
    assert_error_contains(describe("n", &numeric, |_| "many".into()), &["\"n\"", "\"many\""]);
    assert_error_contains(describe("m", &numeric, |_| "1".into()), &["no column \"n\""]);
}

#[test]
fn rejects_ambiguous_dates_and_unusable_tables() {
    let result = describe("day", &ColumnRoles::default(), |row| format!("{}/3/2024", row % 12 + 1));
    assert_error_contains(result, &["\"day\"", "month or with the day"]);
    let table = Table::new([("name", Column::from_text(["Ada", "Bob"]))]).unwrap();
    assert_error_contains(
        Encoder::fit(&table, &ColumnRoles::default()),
        &["no column is usable", "name"],
    );
}

#[test]
fn rejects_invalid_tables() {
    let numbers = |cells: &[f64]| Column::Numbers(cells.to_vec());
    assert_error_contains(Table::new([("a", numbers(&[1.0, f64::INFINITY]))]), &["row 1", "\"a\""]);
    assert_error_contains(Table::new([("a", numbers(&[1.0])), ("b", numbers(&[]))]), &["rows"]);
    assert_error_contains(
        Table::new([("a", numbers(&[1.0])), ("a", numbers(&[2.0]))]),
        &["named \"a\""],
    );
    assert_error_contains(
        Table::new([("a", Column::Text { codes: vec![0], values: vec![] })]),
        &["dictionary"],
    );
}
