//! The binary graph file, and conversion within a memory budget.

use std::fs;

use propagraph::io::{Output, ReadOptions, convert, read_graph, stream_edges};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};
use crate::{TestDirectory, build_options, format_edges, parse_graph};

const VERSION_1: &[u8] = include_bytes!("version-1.pgraph");
const SMALL_BUDGET: usize = 1 << 20;

#[test]
fn format_version_1_fixture_is_read_and_written_identically() {
    let directory = TestDirectory::new();
    let named =
        read_graph(directory.write_file("old", VERSION_1), &ReadOptions::default()).unwrap();
    assert_eq!(format_edges(&named), "Zoë-bo:0.5 ada-bo:2");
    assert_eq!(named.names.iter().collect::<Vec<_>>(), ["ada", "bo", "Zoë", "alone"]);
    let text = parse_graph("ada bo 2\nbo Zoë 0.5\nalone alone 1\n").unwrap();
    assert_eq!(fs::read(directory.write_graph_file("new.pgraph", &text)).unwrap(), VERSION_1);
}

#[test]
fn every_truncation_and_corrupt_byte_is_rejected() {
    for offset in 8..VERSION_1.len() {
        assert_error_contains(parse_graph(&VERSION_1[..offset]), &["cut short or damaged"]);
        let mut changed = VERSION_1.to_vec();
        changed[offset] ^= 4;
        assert_error_contains(
            parse_graph(changed),
            &[if offset < 16 { "format version" } else { "damaged" }],
        );
    }
}

#[test]
fn output_is_independent_of_the_memory_budget() {
    let directory = TestDirectory::new();
    type Row = fn(usize, u32, u32) -> String;
    let kinds: [(Row, ReadOptions); 4] = [
        (|_, from, to| format!("{}\t{}\n", 3 * from, 3 * to), ReadOptions::default()),
        (
            |row, from, to| format!("{from} {to} {}\n", if row < 50_000 { 1 } else { row % 4 }),
            ReadOptions::default(),
        ),
        (
            |row, from, to| format!("{from},{}{to}\n", if row < 50_000 { "" } else { "n" }),
            ReadOptions::default(),
        ),
        (
            |_, from, to| format!("{} {}\n", from % 300, to % 300),
            build_options(|options| options.unweighted = true),
        ),
    ];
    for (seed, (row, options)) in (0..).zip(kinds) {
        let mut rng = seed_rng(seed);
        let rows = (0..80_000)
            .map(|index| row(index, rng.random_range(0..2000), rng.random_range(0..9000)));
        let text = [directory.write_file("edges", rows.collect::<String>())];
        let run_convert = |name: &str, memory| {
            let mut output = Output::file(directory.get_path(name)).unwrap();
            let summary = convert(&text, &mut output, &options, memory).unwrap();
            output.finish().unwrap();
            (
                fs::read(directory.get_path(name)).unwrap(),
                summary.node_count,
                summary.edge_count,
                summary.notes,
            )
        };
        for name in ["a.pgraph", "a.tsv"] {
            assert!(
                run_convert(name, SMALL_BUDGET) == run_convert(name, usize::MAX),
                "{seed}, {name}"
            );
        }
        let in_memory = read_graph(&text[0], &options).unwrap();
        let mapped = read_graph(directory.get_path("a.pgraph"), &options).unwrap();
        assert_eq!((&mapped.graph, &mapped.names), (&in_memory.graph, &in_memory.names));

        for memory in [SMALL_BUDGET, usize::MAX] {
            let (mut named, mut edges) =
                (stream_edges(&text, &options, memory).unwrap(), Vec::new());
            while let Some(batch) = named.edges.next_batch().unwrap() {
                edges.extend(
                    batch
                        .into_iter()
                        .map(|(from, to, weight)| (from as usize, to as usize, weight)),
                );
            }
            assert!(in_memory.graph.edges().eq(edges) && named.names == in_memory.names);
        }
        assert_error_contains(stream_edges(&text, &options, 1000), &["memory", "1 MiB"]);
    }
}
