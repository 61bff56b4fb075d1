//! Several files as one graph.

use std::slice::from_ref;

use propagraph::Result;
use propagraph::io::{
    NamedGraph, Output, ReadOptions, convert, read_edges, read_graph, read_graphs, read_shard,
    stream_edges,
};

use crate::common::assert_error_contains;
use crate::{TestDirectory, build_options, format_edges};

/// The smallest memory budget, which holds about 20,000 edges.
const MEMORY: usize = 1 << 20;

/// The edges of `shards`, or the error, on which all three readers must agree.
fn read_shards(shards: &[&str], options: &ReadOptions) -> Result<String> {
    let directory = TestDirectory::new();
    let save = |(index, shard)| directory.write_file(&format!("part-{index}"), shard);
    let paths: Vec<_> = shards.iter().enumerate().map(save).collect();
    let streamed = stream_edges(&paths, options, MEMORY).and_then(|named| {
        Ok(NamedGraph { graph: named.edges.into_graph()?, names: named.names, notes: Vec::new() })
    });
    let mut output = Output::file(directory.get_path("all.pgraph"))?;
    let converted = convert(&paths, &mut output, options, MEMORY)
        .and_then(|_| output.finish())
        .and_then(|_| read_graph(directory.get_path("all.pgraph"), options));
    let describe =
        |named: &Result<NamedGraph>| named.as_ref().map(format_edges).map_err(ToString::to_string);
    let in_memory = read_graphs(&paths, options);
    assert_eq!(describe(&streamed), describe(&in_memory));
    assert_eq!(describe(&converted), describe(&in_memory));
    Ok(format_edges(&in_memory?))
}

#[test]
fn multiple_files_merge_into_one_graph() {
    let directory = TestDirectory::new();
    let files = [
        directory.write_file("a.tsv", "from\tto\tweight\n1\t2\t1\n9\t1\t1\n"),
        directory.write_file("empty.csv", "source,target\n"),
        directory.write_file("b.csv", "to,from,weight\n2,1,4\n9,1,3\n"),
        directory
            .write_file("c.mtx", "%%MatrixMarket matrix coordinate pattern general\n4 4 1\n3 1\n"),
    ];
    let named = read_graphs(&files, &ReadOptions::default()).unwrap();
    assert_eq!(format_edges(&named), "1-2:5 1-3 1-9:3");
    assert_eq!(named.names.to_integers().unwrap(), [1, 2, 3, 4, 9]);
    let shard = |file| read_edges(file, &ReadOptions::default()).unwrap();
    assert_eq!(shard(&files[0]).ends, [[0, 1], [2, 0]]);
    assert!(shard(&files[1]).ends.is_empty());
}

#[test]
fn headerless_shard_inherits_the_previous_header() {
    let cases: [(&[&str], _); 8] = [
        (&["source,target,distance\n1,2,500\n", "2,3,700\n"], "1-2 2-3"),
        (&["source,target,distance\n", "1,2,500\n", "", "2,3,700\n"], "1-2 2-3"),
        (&["weight,source,target\n5,1,2\n", "7,2,3\n"], "1-2:5 2-3:7"),
        (&["id,from,to\n8,1,2\n", "9,2,3\n"], "1-2 2-3"),
        (&["# u v distance\n1 2 500\n", "2 3 700\n"], "1-2 2-3"),
        (&["gene,type,partner\na,pp,b\nb,pp,c\n", "d,pd,e\n"], "a-b b-c d-e"),
        (&["1,2,5\n", "source,target,weight\n2,3,7\n"], "1-2:5 2-3:7"),
        (&["% sym positive\n1 2 1 100\n", "2 1 1 200\n"], "1-2:2"),
    ];
    for (shards, expected) in cases {
        assert_eq!(read_shards(shards, &ReadOptions::default()).unwrap(), expected, "{shards:?}");
    }
    let by_name = build_options(|options| options.weight_column = Some("distance".into()));
    assert_eq!(read_shards(cases[0].0, &by_name).unwrap(), "1-2:500 2-3:700");
}

#[test]
fn shards_with_conflicting_schemas_are_rejected() {
    let unweighted = build_options(|options| options.unweighted = true);
    for shards in [
        ["2,3,700\n", "source,target,distance\n1,2,500\n"],
        ["source,target,weight\n1,2,5\n", "source,target,distance\n2,3,700\n"],
        ["source,target,weight\n1,2,5\n", "source,target,count\n2,3,700\n"],
        ["1 2\n", "2 3 700\n"],
    ] {
        assert_error_contains(
            read_shards(&shards, &ReadOptions::default()),
            &["part-0", "part-1", "--unweighted"],
        );
        assert_eq!(read_shards(&shards, &unweighted).unwrap(), "1-2 2-3");
    }
    for shards in [
        ["source,target\n1,2\n", "2,3,700\n"],
        [",source,target,distance\n0,1,2,5\n", "2,3,700\n"],
        ["9,2,3\n", "id,from,to\n8,1,2\n"],
    ] {
        assert_error_contains(
            read_shards(&shards, &unweighted),
            &["part-0", "part-1", "same columns"],
        );
    }
    let ratings = ["userId,movieId\n1,2\n", "2,3\n"];
    assert_error_contains(read_shards(&ratings, &ReadOptions::default()), &["different kinds"]);
}

#[test]
fn a_shard_read_alone_has_the_schema_of_the_first() {
    let (directory, options) = (TestDirectory::new(), ReadOptions::default());
    let distances = directory.write_file("a.csv", "source,target,distance\n1,2,500\n");
    let weights = directory.write_file("b.csv", "source,target,weight\n1,2,5\n");
    let headerless = directory.write_file("c.csv", "2,3,700\n");
    assert_eq!(read_shard(&headerless, from_ref(&distances), &options).unwrap().weights, None);
    assert_eq!(
        read_shard(&headerless, from_ref(&weights), &options).unwrap().weights,
        Some(vec![700.0])
    );
    assert_eq!(
        read_shard(&weights, from_ref(&weights), &options).unwrap().weights,
        Some(vec![5.0])
    );
    assert_error_contains(
        read_shard(&distances, from_ref(&weights), &options),
        &["a.csv", "b.csv", "no weights"],
    );
}

#[test]
fn header_option_never_drops_the_first_edge_of_a_shard() {
    let header = build_options(|options| options.header = Some(true));
    assert_error_contains(
        read_shards(&["cat,dog\na,b\n", "b,c\nc,d\n"], &header),
        &["\"b c\"", "--header"],
    );
    assert_eq!(read_shards(&["cat,dog\na,b\n", "cat,dog\nb,c\n"], &header).unwrap(), "a-b b-c");
}

#[test]
fn undirected_duplicates_are_summed_beyond_the_memory_budget() {
    let rows = "1 2 1\n2 1 3\n".repeat(20_000);
    let matrix = format!("%%MatrixMarket matrix coordinate real symmetric\n2 2 40000\n{rows}");
    for file in [matrix, format!("% sym positive\n{rows}")] {
        assert_eq!(read_shards(&[&file], &ReadOptions::default()).unwrap(), "1-2:80000");
    }
    // A text id in the middle switches from integer ids to interned names.
    let mixed = format!("% sym positive\n{rows}a b 1\n{rows}b a 1\n");
    assert_eq!(read_shards(&[&mixed], &ReadOptions::default()).unwrap(), "1-2:160000 a-b:2");
}
