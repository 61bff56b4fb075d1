//! Fuzzes every text parser. The input length modulo 16 selects the read options.
#![no_main]

mod common;

use common::{check_graph, check_labels, check_points, check_table, write_file};
use propagraph::io::{Format, ReadOptions, read_graph, read_labels, read_values};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = ReadOptions::default();
    match bytes.len() % 16 {
        0 => options.header = Some(true),
        1 => options.header = Some(false),
        2 => options.decimal = Some(','),
        3 => options.separator = Some(' '),
        4 => options.unweighted = true,
        5 | 6 => options.multi_label = true,
        7 => (options.source_column, options.label_column) = (Some("2".into()), Some("1".into())),
        8 => (options.weight_column, options.node_column) = (Some("3".into()), Some("2".into())),
        _ => {}
    }
    let path = write_file("input", bytes);
    let with_format = |format| ReadOptions { format: Some(format), ..options.clone() };
    for format in [Format::Table, Format::MatrixMarket, Format::Metis] {
        check_graph(read_graph(&path, &with_format(format)));
    }
    check_labels(read_labels(&path, &options));
    check_labels(read_labels(&path, &with_format(Format::Communities)));
    check_labels(read_values(&path, &options));
    check_points(&path, &options);
    check_table(&path, &options);
});
