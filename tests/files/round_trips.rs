//! Seeded random graphs and labels, written and read again.

use std::collections::{BTreeMap, BTreeSet};

use propagraph::io::{NamedGraph, Names, Output, ReadOptions, read_graph, read_labels, write_row};
use propagraph::with_threads;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, RngExt};

use crate::common::{generate_random_graph, seed_rng};
use crate::{TestDirectory, collect_named_edges, parse_graph, parse_graph_with};

const NAME_TOKENS: [&str; 28] = [
    "a",
    "Bo",
    "7",
    "007",
    "-1",
    "+1",
    "@",
    "=",
    "#",
    "%",
    "'",
    "\"",
    ",",
    ";",
    "|",
    "x y",
    "x\ty",
    "x\ny",
    "é",
    "北",
    "{}",
    "source",
    "target",
    "id",
    "NA",
    "a long name of many bytes",
    "%0A",
    "`",
];

fn generate_special_names(count: usize, rng: &mut impl Rng) -> Vec<String> {
    let mut names = BTreeSet::new();
    while names.len() < count {
        let length = rng.random_range(1..4);
        names.insert((0..length).map(|_| *NAME_TOKENS.choose(rng).unwrap()).collect::<String>());
    }
    let mut names = Vec::from_iter(names);
    names.shuffle(rng);
    names
}

pub fn generate_named_graph(seed: u64) -> NamedGraph {
    let mut rng = seed_rng(seed);
    let node_count = rng.random_range(2..if seed.is_multiple_of(3) { 5 } else { 60 });
    let names = match seed % 5 {
        0 => Ok(Names::numbered(node_count)),
        1 => Names::from_integers(
            (0..node_count as i64).map(|node| (node - 3) << (seed % 50)).collect(),
        ),
        _ => Names::new(generate_special_names(node_count, &mut rng)),
    };
    let graph = generate_random_graph(node_count, 3 * node_count + 9, seed.is_multiple_of(2), seed);
    NamedGraph { graph, names: names.unwrap(), notes: Vec::new() }
}

#[test]
fn every_graph_format_round_trips() {
    let directory = TestDirectory::new();
    for seed in 0..200 {
        let named = generate_named_graph(seed);
        let others =
            ["a.csv", "a.mtx", "a.npz", "a.pgraph", "a.csv.gz", "a.pgraph.zst", "a.mtx.zst"];
        for name in ["a.tsv", others[seed as usize % others.len()]] {
            let path = directory.write_graph_file(name, &named);
            let context = format!(
                "seed {seed}, {name}:\n{}",
                String::from_utf8_lossy(&std::fs::read(&path).unwrap())
            );
            let read_back = read_graph(path, &ReadOptions::default()).expect(&context);
            assert_eq!(collect_named_edges(&read_back), collect_named_edges(&named), "{context}");
            if !name.contains("sv") {
                assert_eq!(
                    (&read_back.graph, &read_back.names),
                    (&named.graph, &named.names),
                    "{context}"
                );
            }
        }
    }
}

#[test]
fn metis_files_round_trip() {
    for seed in 0..20 {
        let node_count = if seed == 0 { 20_000 } else { 30 };
        let graph = generate_random_graph(node_count, 2 * node_count, seed % 2 == 0, seed);
        let mut file = format!("{node_count} {} 1\n", graph.edge_count());
        for node in 0..node_count {
            file.extend(graph.neighbours(node).map(|(to, weight)| format!("{} {weight} ", to + 1)));
            file.push('\n');
        }
        assert_eq!(
            parse_graph_with("a.metis", file, &ReadOptions::default()).unwrap().graph,
            graph
        );
    }
}

/// The csv crate is the oracle. Quoted line breaks fall on block boundaries.
#[test]
fn csv_crate_output_parses_identically_across_thread_counts() {
    for (seed, separator) in (0..).zip(*b",;\t") {
        let mut rng = seed_rng(seed);
        let mut names = generate_special_names(3000, &mut rng);
        names.retain(|name| !name.starts_with(['\'', '#', '%', '`']) && name != "NA");
        let end = if seed == 1 { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut table =
            csv::WriterBuilder::new().delimiter(separator).terminator(end).from_writer(Vec::new());
        table.write_record(["remarks", "source", "target"]).unwrap();
        let (mut expected, mut order) = (BTreeSet::new(), Vec::new());
        for row in 0..40_000 {
            // Integers come first, so that the first string id occurs late in the file.
            let mut node = || match row < 15_000 {
                true => rng.random_range(10..9000).to_string(),
                false => names.choose(&mut rng).unwrap().clone(),
            };
            let mut endpoints = [node(), node()];
            table.write_record(["1,2\n3,4\n\"", &endpoints[0], &endpoints[1]]).unwrap();
            order.extend(endpoints.clone());
            endpoints.sort();
            expected.extend((endpoints[0] != endpoints[1]).then_some(endpoints));
        }
        let mut seen = BTreeSet::new();
        order.retain(|name| seen.insert(name.clone()));
        let file = table.into_inner().unwrap();
        let named = with_threads(1 + seed as usize, || parse_graph(file)).unwrap().unwrap();
        assert!(named.names.iter().eq(order.iter().map(String::as_str)));
        assert!(collect_named_edges(&named).into_keys().eq(expected));
    }
}

#[test]
fn integer_ids_of_every_length_round_trip() {
    let mut rng = seed_rng(5);
    for max_digits in [3, 8, 9, 18] {
        let mut id = || {
            let digits = rng.random_range(1..=max_digits);
            rng.random_range(0..10i64.pow(digits))
        };
        let pairs: Vec<_> = (0..20_000).map(|_| [id(), id()]).collect();
        let named = parse_graph(
            pairs.iter().map(|[from, to]| format!("{from}\t{to}\n")).collect::<String>(),
        )
        .unwrap();
        let ids = named.names.to_integers().unwrap();
        assert!(ids.iter().eq(BTreeSet::from_iter(pairs.as_flattened())));
        let ordered =
            pairs.iter().filter(|[from, to]| from != to).map(|&[a, b]| (a.min(b), a.max(b)));
        assert!(
            named
                .graph
                .edges()
                .map(|(from, to, _)| (ids[from], ids[to]))
                .eq(BTreeSet::from_iter(ordered))
        );
    }
}

#[test]
fn labels_round_trip() {
    let directory = TestDirectory::new();
    for seed in 0..100 {
        let mut rng = seed_rng(seed);
        let (nodes, mut classes) =
            (generate_special_names(20, &mut rng), generate_special_names(3, &mut rng));
        classes.push("plain".into());
        let given: BTreeMap<_, _> = nodes.into_iter().zip(classes.into_iter().cycle()).collect();
        let path = directory.get_path(if seed % 2 == 0 { "a.csv" } else { "a.tsv" });
        let mut output = Output::file(&path).unwrap();
        write_row(&mut output, ["node", "label"]).unwrap();
        given.iter().for_each(|(node, label)| write_row(&mut output, [node, label]).unwrap());
        output.finish().unwrap();

        // Some of the classes, such as -1, could be markers for "unlabelled".
        let options = ReadOptions { missing_labels: vec![String::new()], ..ReadOptions::default() };
        let labels = read_labels(&path, &options).unwrap();
        let (names, seeds) = labels.without_graph().unwrap();
        let get_label =
            |node| labels.classes().get(seeds.class_of(node).unwrap()).unwrap().into_owned();
        let actual =
            names.iter().enumerate().map(|(node, name)| (name.into_owned(), get_label(node)));
        assert_eq!(actual.collect::<BTreeMap<_, _>>(), given, "seed {seed}");
    }
}
