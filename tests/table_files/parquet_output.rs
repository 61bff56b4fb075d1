use std::fs::File;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use propagraph::io::arrow_array::cast::AsArray;
use propagraph::io::arrow_array::types::Int64Type;
use propagraph::io::{
    Names, Output, OutputColumn, ReadOptions, TableWriter, read_labels, write_result,
};
use propagraph::{Graph, Harmonic, Propagator, Seeds};

use crate::common::assert_error_contains;
use crate::{TestDirectory, format_labels};

#[test]
fn a_result_has_typed_columns_and_reads_back_as_its_seeds() {
    let graph = Graph::from_edges(4, [(0, 1, 1.0)]).unwrap();
    let result =
        Harmonic::new().propagate(&graph, &Seeds::from_classes([(0, 0), (2, 1)]).unwrap()).unwrap();
    for (nodes, classes, id_type) in [
        (["9007199254740993", "1", "2", "-3"], ["5", "7"], "Int64"),
        (["007", "1", "2", "3"], ["a", "7"], "Utf8"),
    ] {
        let directory = TestDirectory::new();
        let (path, nodes) = (directory.write_file("out.parquet", ""), Names::new(nodes).unwrap());
        let mut output = Output::file(&path).unwrap();
        write_result(&mut output, &result, &nodes, &Names::new(classes).unwrap(), false).unwrap();
        output.finish().unwrap();

        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(&path).unwrap()).unwrap();
        let batch = reader.build().unwrap().next().unwrap().unwrap();
        let columns: Vec<_> = batch
            .columns()
            .iter()
            .map(|array| format!("{} {}", array.data_type(), array.null_count()))
            .collect();
        assert_eq!(columns.join(", "), format!("{id_type} 0, {id_type} 1, Float64 1, Utf8 0"));
        let labels = read_labels(&path, &ReadOptions::default()).unwrap();
        assert_eq!(format_labels(&labels, &nodes), format!("{} _ 7 _", classes[0]));
    }
}

#[test]
fn batches_are_appended_across_row_groups() {
    const ROW_COUNT: usize = 600_000;
    let directory = TestDirectory::new();
    let path = directory.write_file("out.parquet", "");
    let mut output = Output::file(&path).unwrap();
    let mut writer = TableWriter::new(&mut output).unwrap();
    for (first, count) in [(0, 0), (0, ROW_COUNT), (ROW_COUNT, ROW_COUNT)] {
        writer
            .write_batch(count, &[OutputColumn::integers("row", |row| Some((first + row) as i64))])
            .unwrap();
    }
    writer.finish().unwrap();
    output.finish().unwrap();
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(&path).unwrap()).unwrap();
    assert!(reader.metadata().num_row_groups() > 1);
    let rows = reader
        .build()
        .unwrap()
        .flat_map(|batch| batch.unwrap().column(0).as_primitive::<Int64Type>().values().to_vec());
    assert!(rows.eq(0..2 * ROW_COUNT as i64));

    let mut compressed = Output::file(path.with_extension("parquet.gz")).unwrap();
    assert_error_contains(TableWriter::new(&mut compressed), &[".parquet alone"]);
}
