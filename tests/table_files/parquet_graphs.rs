//! Parquet edge lists, with the same rows as CSV as the oracle.

use std::path::Path;

use propagraph::Progress;
use propagraph::io::arrow_array::types::Int32Type;
use propagraph::io::arrow_array::*;
use propagraph::io::{
    Output, convert, find_shard_contexts, read_edges, read_graph, read_graphs, stream_edges,
    write_graph,
};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};
use crate::*;

fn build_integers(cells: &[i64]) -> ArrayRef {
    to_array(Int64Array::from(cells.to_vec()))
}

fn build_strings(cells: &[&str]) -> ArrayRef {
    to_array(StringArray::from(cells.to_vec()))
}

/// One of several Arrow types that can hold `cells`.
fn encode_column(cells: &[String], encoding: usize) -> ArrayRef {
    let texts = || cells.iter().map(String::as_str);
    match (texts().map(str::parse).collect::<Result<Vec<i64>, _>>(), encoding) {
        (Ok(values), 0 | 1) => build_integers(&values),
        (_, 0 | 2) => to_array(DictionaryArray::<Int32Type>::from_iter(texts())),
        (_, 1) => to_array(StringViewArray::from_iter_values(texts())),
        _ => to_array(LargeStringArray::from_iter_values(texts())),
    }
}

fn assert_same_graph(actual: &NamedGraph, expected: &NamedGraph) {
    assert_eq!(Vec::from_iter(actual.names.iter()), Vec::from_iter(expected.names.iter()));
    assert_eq!(actual.names.side_names(), expected.names.side_names());
    assert_eq!(actual.graph, expected.graph);
}

fn write_named_graph(named: &NamedGraph, path: &Path) -> Vec<String> {
    let mut output = Output::file(path).unwrap();
    let notes = write_graph(&mut output, &named.graph, &named.names, &Progress::new()).unwrap();
    output.finish().map(|()| notes).unwrap()
}

#[test]
fn random_parts_match_csv_when_read_and_written() {
    let mut rng = seed_rng(16);
    for case in 0..80 {
        let (directory, mut paths) = (TestDirectory::new(), Vec::new());
        let header = ["source", "target", "weight", if case % 4 == 3 { "Type" } else { "kind" }];
        let mut csv = header.join(",");
        for part in 0..3 {
            let mut draw_id = |_| match (case % 5, rng.random_range(0..30i64)) {
                (1, id) => ((id - 5) << 40).to_string(),
                (2, id) => format!("node number {id}"),
                (3, id @ 25..) if part > 0 => format!("n{id}"),
                (_, id) => id.to_string(),
            };
            let mut columns: Vec<Vec<_>> =
                (0..2).map(|_| (0..400).map(&mut draw_id).collect()).collect();
            columns.push((0..400).map(|_| rng.random_range(0..4).to_string()).collect());
            let kinds = if case % 4 == 3 { ["Undirected"; 2] } else { ["pays", "calls"] };
            columns.push((0..400).map(|_| kinds[rng.random_range(0..2)].into()).collect());
            for row in 0..400 {
                csv += &format!("\n{}", Vec::from_iter(columns.iter().map(|c| &*c[row])).join(","));
            }
            let mut arrays: Vec<_> = (header.into_iter().zip(&columns))
                .map(|(name, cells)| (name, encode_column(cells, rng.random_range(0..4))))
                .collect();
            arrays.rotate_left(part);
            let row_count = rng.random_range(50..500);
            let bytes = encode_row_groups(&build_batch(arrays), row_count, Compression::SNAPPY);
            paths.push(directory.write_file(&format!("parts/{part}"), bytes));
        }
        let options = ReadOptions {
            directed: case % 4 == 1,
            type_column: (case % 4 == 1).then(|| "kind".into()),
            bipartite: case % 4 == 2,
            ..ReadOptions::default()
        };
        let expected = read_graph(directory.write_file("edges.csv", csv), &options).unwrap();
        assert_same_graph(&read_graphs(&paths, &options).unwrap(), &expected);
        assert_same_graph(&read_graph(paths[0].parent().unwrap(), &options).unwrap(), &expected);

        let options = ReadOptions { bipartite: options.bipartite, ..ReadOptions::default() };
        let [text_copy, parquet_copy] = ["copy.csv", "copy.parquet"].map(|name| {
            write_named_graph(&expected, &directory.0.path().join(name));
            read_graph(directory.0.path().join(name), &options).unwrap()
        });
        assert_same_graph(&parquet_copy, &text_copy);
    }
}

#[test]
fn a_memory_budget_does_not_change_the_graph() {
    let (directory, options, mut rng) = (TestDirectory::new(), ReadOptions::default(), seed_rng(1));
    let [sources, targets] =
        [(); 2].map(|()| Vec::from_iter((0..80_000).map(|_| rng.random_range(0..900i64))));
    let edges = sources.iter().zip(&targets).map(|(&from, &to)| (from as usize, to as usize, 1.0));
    let expected = Graph::from_edges(900, edges).unwrap();
    let batch = build_batch([("a", build_integers(&sources)), ("b", build_integers(&targets))]);
    for row_count in [700, 70_000] {
        let bytes = encode_row_groups(&batch, row_count, Compression::SNAPPY);
        let paths = [directory.write_file("edges", bytes)];
        let streamed = stream_edges(&paths, &options, 1 << 20).unwrap();
        assert_eq!(streamed.edges.into_graph().unwrap(), expected);
        let copy = directory.0.path().join("copy.parquet");
        let mut output = Output::file(&copy).unwrap();
        convert(&paths, &mut output, &options, 1 << 20).unwrap();
        output.finish().unwrap();
        assert_eq!(read_graph(copy, &options).unwrap().graph, expected);
    }
}

#[test]
fn parquet_and_text_shards_share_one_schema() {
    let (directory, options) = (TestDirectory::new(), ReadOptions::default());
    let columns = [("source", build_integers(&[2, 1])), ("target", build_integers(&[1, 7]))];
    let first = directory.write_file("first", encode_parquet(columns));
    assert_eq!(read_edges(&first, &options).unwrap().ends, [[1, 0], [0, 2]]);
    let paths = [first.clone(), directory.write_file("second", "7,x\n")];
    assert_eq!(
        Vec::from_iter(read_graphs(&paths, &options).unwrap().names.iter()),
        ["2", "1", "7", "x"]
    );
    let paths = [first, directory.write_file("third", "source,target,weight\n1,2,3\n")];
    assert_error_contains(find_shard_contexts(&paths, &options), &["the same columns"]);
}

#[test]
fn an_invalid_cell_is_reported_with_its_row() {
    let (directory, valid) = (TestDirectory::new(), || build_integers(&[1, 2, 3]));
    let null = || to_array(Int32Array::from(vec![Some(1), Some(1), None]));
    let binary = to_array(BinaryArray::from_vec(vec![b"a", b"b", b"c"]));
    for (targets, weights, expected) in [
        (null(), valid(), "row 3: an edge needs two nodes, but column \"target\" is null"),
        (build_strings(&["1", "2", "NA"]), valid(), "has the missing value \"NA\""),
        (valid(), null(), "row 3: the weight of the edge 3-3: it is null"),
        (valid(), build_integers(&[1, -2, 1]), "row 2: the weight of the edge 2-2: -2 is negative"),
        (to_array(Float32Array::from(vec![1.0, 2.0, 3e7])), valid(), "lost the last digits"),
        (binary, valid(), "column \"target\" has the unsupported type"),
    ] {
        let batch = build_batch([("source", valid()), ("target", targets), ("weight", weights)]);
        let path = directory.write_file("edges", encode_row_groups(&batch, 1, Compression::SNAPPY));
        assert_error_contains(read_graph(path, &ReadOptions::default()), &[expected]);
    }
}

#[test]
fn written_names_round_trip_and_isolated_nodes_are_noted() {
    let directory = TestDirectory::new();
    let graph = Graph::from_edges(4, [(0, 1, 0.1), (1, 2, 1.0)]).unwrap();
    let names = Names::new(["NULL", "a,b", "007", "alone"]).unwrap();
    let path = directory.0.path().join("graph.parquet");
    let notes = write_named_graph(&NamedGraph { graph, names, notes: Vec::new() }, &path);
    assert!(notes[0].contains("1 node without edges") && notes[0].contains("alone"), "{notes:?}");
    let named = read_graph(path, &ReadOptions::default()).unwrap();
    assert_eq!(Vec::from_iter(named.names.iter()), ["NULL", "a,b", "007"]);
    assert_eq!(named.graph.weight(0, 1), Some(0.1));
}
