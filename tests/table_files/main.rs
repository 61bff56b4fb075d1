//! Mixed tables as text, Parquet and Arrow batches.
#![cfg(feature = "parquet")]

#[path = "../common/mod.rs"]
mod common;
mod parquet_graphs;
mod parquet_input;
mod parquet_output;
mod streams;
mod text;

use std::path::PathBuf;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use propagraph::io::arrow_array::{Array, ArrayRef, RecordBatch};
use propagraph::io::{
    Labels, NamedGraph, NamedTable, Names, PointColumns, ReadOptions, read_table,
};
use propagraph::{Column, Graph, Result, Table};

struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}

fn to_array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn build_batch<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    )
    .unwrap()
}

fn encode_row_groups(batch: &RecordBatch, row_count: usize, compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    for start in (0..batch.num_rows()).step_by(row_count) {
        writer.write(&batch.slice(start, row_count.min(batch.num_rows() - start))).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

fn encode_parquet<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> Vec<u8> {
    encode_row_groups(&build_batch(columns), 1 << 20, Compression::SNAPPY)
}

fn parse_table(content: impl AsRef<[u8]>) -> Result<NamedTable> {
    let directory = TestDirectory::new();
    read_table(
        directory.write_file("table", content),
        &ReadOptions::default(),
        &PointColumns::default(),
    )
}

/// Each column as `name: cell cell…`, with text in quotes and `_` for a missing cell.
fn format_table(table: &Table<'_>) -> Vec<String> {
    let format_cell = |column: &Column, row: usize| match column {
        Column::Numbers(cells) => cells[row].to_string().replace("NaN", "_"),
        Column::Timestamps(cells) => format!("{}s", cells[row]).replace("NaNs", "_"),
        Column::Booleans(cells) => cells[row].map_or("_".into(), |cell| cell.to_string()),
        Column::Text { codes, values } => {
            values.get(codes[row] as usize).map_or("_".into(), |cell| format!("'{cell}'"))
        }
        Column::Vectors { values, width } => format!("{:?}", &values[row * width..][..*width]),
        _ => unreachable!(),
    };
    let format_column = |(index, column): (usize, &Column)| {
        let cells: Vec<_> = (0..table.row_count()).map(|row| format_cell(column, row)).collect();
        format!("{}: {}", table.column_names().map_or("", |names| &names[index]), cells.join(" "))
    };
    table.columns().unwrap().iter().enumerate().map(format_column).collect()
}

fn build_edgeless_graph(names: &Names) -> NamedGraph {
    let graph = Graph::from_edges(names.len(), [(0usize, 0usize, 1.0f64); 0]).unwrap();
    NamedGraph { graph, names: names.clone(), notes: Vec::new() }
}

/// The label of each of `names`, or `_`.
fn format_labels(labels: &Labels, names: &Names) -> String {
    let seeds = labels.match_to(&mut build_edgeless_graph(names)).unwrap();
    let get_label = |row| {
        seeds.class_of(row).and_then(|class| labels.classes().get(class)).unwrap_or("_".into())
    };
    (0..names.len()).map(get_label).collect::<Vec<_>>().join(" ")
}
