//! Mutation fuzzing: no corrupt file makes a reader panic.

use propagraph::io::{Format, ReadOptions, read_labels, read_values};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use crate::common::seed_rng;
use crate::round_trips::generate_named_graph;
use crate::{TestDirectory, encode_i64_npy, encode_npy, encode_npz, parse_graph, parse_graph_with};

const MUTATION_TOKENS: [&[u8]; 22] = [
    b"\n",
    b"\r",
    b"\"",
    b",",
    b";",
    b"\t",
    b" ",
    b"#",
    b"%",
    b"{'",
    b"-",
    b".",
    b"e+",
    b"0",
    b"1",
    b"99999999999999999999",
    b"4294967296",
    b"\xff",
    b"\0",
    b"nan",
    b"node",
    b"\xc3\xa9",
];

fn mutate_file(file: &[u8], rng: &mut impl Rng) -> Vec<u8> {
    let mut file = file.to_vec();
    for _ in 0..rng.random_range(1..5) {
        let start = rng.random_range(0..=file.len());
        let end = file.len().min(start + [0, 1, 1, 3, 20, 1000][rng.random_range(0..6)]);
        match rng.random_range(0..3) {
            0 => drop(file.drain(start..end)),
            1 => {
                drop(file.splice(
                    start..end.min(start + 1),
                    MUTATION_TOKENS.choose(rng).unwrap().to_vec(),
                ))
            }
            _ => file[start..end.min(start + 2)]
                .iter_mut()
                .for_each(|byte| *byte = rng.random_range(0..4)),
        }
    }
    file
}

fn generate_options(rng: &mut impl Rng) -> ReadOptions {
    let column = Some(rng.random_range(1..4).to_string());
    crate::build_options(|options| match rng.random_range(0..16) {
        0 => options.header = Some(rng.random()),
        1 => options.separator = [' ', ',', '"', '#', 'é'].choose(rng).copied(),
        2 => options.decimal = Some(','),
        3 => (options.source_column, options.node_column) = (column.clone(), column),
        4 => (options.weight_column, options.label_column) = (column.clone(), column),
        5 => (options.unweighted, options.multi_label) = (true, true),
        6 => options.format = Some(Format::Communities),
        _ => {}
    })
}

/// Runs a reader on mutated copies of each file. It must accept some and reject some.
fn fuzz_reader(files: &[Vec<u8>], try_read: impl Fn(&[u8], &ReadOptions) -> bool) {
    for (seed, file) in (0..).zip(files) {
        let mut rng = seed_rng(seed);
        let accepted_count = (0..600)
            .filter(|_| try_read(&mutate_file(file, &mut rng), &generate_options(&mut rng)))
            .count();
        assert!(
            (1..600).contains(&accepted_count),
            "file {seed}: {accepted_count} of 600 mutations were accepted"
        );
    }
}

fn is_graph_accepted(name: &str, file: &[u8], options: &ReadOptions) -> bool {
    parse_graph_with(name, file, options)
        .inspect(|named| assert_eq!(named.names.iter().count(), named.graph.node_count()))
        .is_ok()
}

#[test]
fn mutated_text_graphs_do_not_panic() {
    let tables = [
        "Title\n\n,source,target,weight\n0,\"a,\"\"\",b,1.5\n1,7.0,é,2\n",
        "# u v w\n1 2 3\n2 3 4\n3 4 5\n4 5 6\n5 6 7\n6 7 8\n",
        "1 2 {'weight': 3}\n2 3 {}\n",
        "sep=;\r\na;b;1.234,5\r\nb;c;0,5\r\n",
        "%%MatrixMarket matrix coordinate real general\n%propagraph nodes from 0\n3 3 2\n1 2 1\n3 2 2\n",
        "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n0\n",
    ];
    fuzz_reader(&tables.map(Vec::from), |file, options| is_graph_accepted("edges", file, options));
    fuzz_reader(&["3 2 11\n1 2 5\n1 1 5 3 1\n1 2 1\n".into()], |file, options| {
        is_graph_accepted("a.graph", file, options)
    });
}

#[test]
fn mutated_binary_graphs_with_valid_checksums_do_not_panic() {
    let directory = TestDirectory::new();
    let body = |seed| {
        let mut file =
            std::fs::read(directory.write_graph_file("a.pgraph", &generate_named_graph(seed)))
                .unwrap();
        file.truncate(file.len() - 4);
        file
    };
    fuzz_reader(&[0, 6, 12].map(body), |body, options| {
        is_graph_accepted("a", &[body, &crc32fast::hash(body).to_le_bytes()].concat(), options)
    });
    let arrays = [
        ("shape", &[3, 3][..]),
        ("indptr", &[0, 1, 3, 3]),
        ("indices", &[1, 0, 2]),
        ("data", &[1, 2, 3]),
    ];
    let arrays = arrays.map(|(name, items)| (name, encode_i64_npy(items)));
    fuzz_reader(&[encode_npz(&arrays)], |file, options| is_graph_accepted("a", file, options));
    for member in 0..arrays.len() {
        fuzz_reader(&[arrays[member].1.clone()], |array, options| {
            let mut arrays = arrays.clone();
            arrays[member].1 = array.to_vec();
            is_graph_accepted("a", &encode_npz(&arrays), options)
        });
    }
}

#[test]
fn mutated_labels_and_values_do_not_panic() {
    let directory = TestDirectory::new();
    let tables =
        ["Title,\n,\nnode,label\n0,\"x;y\"\n1,\n3,NA\n", "0 1.5\n1 2\n2 3\n", "5\n\n6\n7\n"];
    let arrays = [
        encode_i64_npy(&[1, 2, 3, 4]),
        encode_npy("<U1", "4,", &[b'1', 0, 0, 0].repeat(4)),
        encode_npy("|u1", "4, 2", &[0, 1].repeat(4)),
    ];
    let graph = parse_graph("0 1\n1 3\n").unwrap();
    fuzz_reader(&[tables.map(Vec::from), arrays].concat(), |file, options| {
        let path = directory.write_file("labels", file);
        let both = [read_labels(&path, options), read_values(&path, options)].into_iter().flatten();
        both.filter(|labels| labels.match_to(&mut graph.clone()).is_ok()).count() > 0
    });
}
