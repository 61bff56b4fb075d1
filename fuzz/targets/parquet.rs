//! Fuzzes the Parquet readers. Seed the corpus with small Parquet files.
#![no_main]

mod common;

use common::{check_graph, check_labels, check_points, check_table, write_file};
use propagraph::io::{ReadOptions, read_graph, read_labels, read_values};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (path, options) = (write_file("input", bytes), ReadOptions::default());
    check_graph(read_graph(&path, &options));
    let type_column = Some("3".into());
    check_graph(read_graph(
        &path,
        &ReadOptions { type_column, bipartite: true, ..options.clone() },
    ));
    check_labels(read_labels(&path, &options));
    check_labels(read_values(&path, &options));
    check_points(&path, &options);
    check_table(&path, &options);
});
