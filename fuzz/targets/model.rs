//! Fuzzes loading a `.pgmodel` file, and predicting with it. Seed the corpus with small models.
#![no_main]

use propagraph::table::TableModel;
use propagraph::{Column, Table};

/// The most columns of the table that is predicted.
const MAX_WIDTH: usize = 1000;

// A fuzzer cannot guess a checksum, so compute it here to reach the validation that follows it.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let body = &bytes[..bytes.len().saturating_sub(4)];
    let Ok(model) = TableModel::from_bytes(&[body, &crc32fast::hash(body).to_le_bytes()].concat()) else { return };
    let positions = (0..model.encoder().input_width().min(MAX_WIDTH)).map(|index| index.to_string());
    let names: Vec<_> = match model.encoder().required_columns() {
        Some(columns) => columns.iter().map(|column| column.0.to_owned()).collect(),
        None => positions.collect(),
    };
    // Every kind of column but a vector accepts a blank cell.
    for cells in [["", "", ""], ["1", "", "-7.5"]] {
        let table = Table::new(names.iter().map(|name| (name, Column::from_text(cells))));
        if let Ok(prediction) = table.and_then(|table| model.predict(&table)) {
            assert_eq!(prediction.probabilities().dim(), (cells.len(), model.classes().len()));
        }
    }
});
