//! Directed, typed and bipartite graph files.

use std::collections::BTreeMap;
use std::fs;

use propagraph::Progress;
use propagraph::io::{NamedGraph, Output, ReadOptions, convert, read_graph, read_graphs};
use propagraph::io::{stream_edges, write_graph};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};
use crate::{TestDirectory, encode_i64_npy, encode_npy, encode_npz, parse_graph, parse_graph_with};

const VERSION_2: &[u8] = include_bytes!("version-2.pgraph");
const VERSION_2_SOURCE: &str = "user,item,weight,kind\n7,7,2,buys\n8,7,1,views\n7,é,1,views\n";

/// Options from flags such as `directed type=kind`.
pub fn parse_flags(flags: &str) -> ReadOptions {
    let has_flag = |flag| flags.split(' ').any(|word| word == flag);
    ReadOptions {
        directed: has_flag("directed"),
        bipartite: has_flag("bipartite"),
        no_relations: has_flag("no-relations"),
        type_column: flags.split(' ').find_map(|word| Some(word.strip_prefix("type=")?.into())),
        ..ReadOptions::default()
    }
}

/// The weights keyed like `pays a>b` or `knows a-b`, so independent of the node order.
fn collect_typed_edges(named: &NamedGraph) -> BTreeMap<String, f32> {
    let mut edges = BTreeMap::new();
    for relation in named.graph.relations() {
        for (from, to, weight) in relation.edges() {
            let mut ends = [from, to].map(|node| named.names.get_qualified(node).unwrap());
            ends[..if relation.is_directed() { 0 } else { 2 }].sort();
            let ends = ends.join(if relation.is_directed() { ">" } else { "-" });
            edges.insert(format!("{} {ends}", relation.name()), weight);
        }
    }
    edges
}

#[test]
fn each_format_gives_its_relations() {
    let general = "%%MatrixMarket matrix coordinate real general\n";
    for (name, flags, content, expected) in [
        ("e", "directed", "1 2\n2 1\n1 2\n3 1\n", "edges 1>2=2, edges 2>1=1, edges 3>1=1"),
        ("e", "directed", "to,from\na,b\n", "edges b>a=1"),
        ("e", "type=kind", "kind,src,dst\nx,b,a\ny,a,b\nx,a,b\n", "x a-b=1, y a-b=1"),
        ("e", "directed type=3", "1 2 7\n2 3 8\n", "7 1>2=1, 8 2>3=1"),
        ("e", "type=2", "1 pp 2 0.5\n3 pd 2 4\n", "pd 2-3=4, pp 1-2=0.5"),
        ("e.sif", "", "b pp a\nb pd c\n", "pd b-c=1, pp a-b=1"),
        ("e.sif", "directed", "b pp a\n", "pp b>a=1"),
        ("e.sif", "no-relations", "b pp a\n", ""),
        ("e", "", "object,predicate,subject\na,likes,b\n", "likes b>a=1"),
        ("e", "", "head\trelation\ttail\nb\tlikes\ta\n", "likes b>a=1"),
        ("e", "", "source,relation,target\nb,likes,a\n", ""),
        (
            "e",
            "directed",
            "Source,Target,Type\nb,a,Directed\nc,b,Undirected\n",
            "edges (undirected) b-c=1, edges b>a=1",
        ),
        ("e", "bipartite", "7 7\n7 8\n", "edges source:7>target:7=1, edges source:7>target:8=1"),
        ("e", "bipartite", "% bip\n1 1 3 99\n", "edges source:1>target:1=3"),
        (
            "e",
            "bipartite",
            "userId,movieId,rating,timestamp\n1,5,4.5,99\n2,1,3.0,99\n",
            "edges userId:1>movieId:5=1, edges userId:2>movieId:1=1",
        ),
        ("e", "bipartite", "user,tag\nann,ann\n", "edges user:ann>tag:ann=1"),
        ("e", "directed", &format!("{general}2 2 1\n2 1 3\n"), "edges 2>1=3"),
        ("e", "bipartite", &format!("{general}2 3 1\n2 3 5\n"), "edges row:2>column:3=5"),
        (
            "e",
            "bipartite",
            "%%MatrixMarket matrix array real general\n1 2\n4\n5\n",
            "edges row:1>column:1=4, edges row:1>column:2=5",
        ),
        ("e.graph", "directed", "3 2\n2\n\n1\n", "edges 1>2=1, edges 3>1=1"),
    ] {
        let named = parse_graph_with(name, content, &parse_flags(flags)).expect(content);
        let edges = collect_typed_edges(&named).into_iter().map(|(key, w)| format!("{key}={w}"));
        assert_eq!(edges.collect::<Vec<_>>().join(", "), expected, "{flags}: {content}");
    }
    let arrays =
        [("shape", &[3, 2][..]), ("indptr", &[0, 0, 1]), ("indices", &[2]), ("data", &[4])];
    let mut arrays = arrays.map(|(name, items)| (name, encode_i64_npy(items))).to_vec();
    arrays.push(("format", encode_npy("|S3", "", b"csc")));
    let named = parse_graph_with("a.npz", encode_npz(&arrays), &parse_flags("bipartite")).unwrap();
    assert_eq!(collect_typed_edges(&named), [("edges row:2>column:1".into(), 4.0)].into());
}

#[test]
fn contradictions_and_discarded_relations_name_the_flag() {
    let symmetric = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n";
    for (flags, content, expected) in [
        ("", "userId,movieId\n1,2\n2,3\n", "--bipartite"),
        ("", "% bip\n1 1\n", "--bipartite"),
        ("", "%%MatrixMarket matrix coordinate pattern general\n2 3 0\n", "--bipartite"),
        ("directed", "% sym\n1 2\n", "leave out --directed"),
        ("directed", symmetric, "leave out --directed"),
        ("type=kind", symmetric, "no --type-column"),
        ("type=kind", "src,dst,kind\na,b,x\nb,c,\n", "line 3: an edge needs a type"),
        ("type=sort", "src,dst,kind\na,b,x\n", "--type-column \"sort\" is not a column"),
        ("directed no-relations", "a b\n", "contradicts"),
    ] {
        assert_error_contains(parse_graph_with("e", content, &parse_flags(flags)), &[expected]);
    }
    let version_1 = include_bytes!("version-1.pgraph");
    let result = parse_graph_with("e", version_1, &parse_flags("directed"));
    assert_error_contains(result, &["converted without --directed"]);
    let notes = parse_graph("from,to,edge_type\na,b,x\n").unwrap().notes.concat();
    assert!(notes.contains("--directed") && notes.contains("--type-column"), "{notes}");
}

#[test]
fn random_shards_match_a_map_and_round_trip() {
    let directory = TestDirectory::new();
    for seed in 0..12 {
        let flags = ["directed type=kind", "bipartite type=kind", "bipartite"][seed as usize % 3];
        let (mut rng, options) = (seed_rng(seed), parse_flags(flags));
        let (mut expected, mut shards) = (BTreeMap::new(), [(); 2].map(|()| String::new()));
        let row_count = if seed < 2 { 60_000 } else { 50 };
        for row in 0..row_count {
            // Text ids that appear late switch the collector from integers to interning.
            let prefix = if seed % 2 == 0 && row > row_count / 3 { "n" } else { "" };
            let [from, to] = [""; 2].map(|_| rng.random_range(0..40).to_string());
            let (to, weight) = (format!("{prefix}{to}"), rng.random_range(1..4));
            let kind = format!("k, {}", rng.random_range(0..12));
            shards[2 * row / row_count] += &format!("{from},{to},{weight},\"{kind}\"\n");
            let name = if options.type_column.is_some() { &kind } else { "edges" };
            let key = match options.bipartite {
                true => format!("{name} from:{from}>to:{to}"),
                false if from == to => continue,
                false => format!("{name} {from}>{to}"),
            };
            *expected.entry(key).or_insert(0.0) += weight as f32;
        }
        let paths = [0, 1].map(|index| {
            directory
                .write_file(&index.to_string(), format!("from,to,weight,kind\n{}", shards[index]))
        });
        let named = read_graphs(&paths, &options).unwrap();
        assert_eq!(collect_typed_edges(&named), expected, "{seed}");
        let read_options = parse_flags(if options.bipartite { "bipartite" } else { "" });
        for name in ["a.csv", "a.tsv", "a.pgraph"] {
            let mut output = Output::file(directory.get_path(name)).unwrap();
            convert(&paths, &mut output, &options, 1 << 20).unwrap();
            output.finish().unwrap();
            let copy = read_graph(directory.get_path(name), &read_options).unwrap();
            assert_eq!(collect_typed_edges(&copy), expected, "{seed}, {name}");
            assert!(name != "a.pgraph" || (copy.graph == named.graph && copy.names == named.names));
        }
        let union = stream_edges(&paths, &options, 1 << 20).unwrap().edges.into_graph().unwrap();
        assert_eq!(union, named.graph.without_relations());
    }
}

#[test]
fn mixed_directions_round_trip_and_matrix_formats_refuse_them() {
    let directory = TestDirectory::new();
    let text = "source,target,relation,direction\na,b,knows,undirected\nb,a,pays,directed\n";
    let named = parse_graph(text).unwrap();
    assert_eq!(named.graph.weight(0, 1), Some(2.0));
    assert_eq!(fs::read_to_string(directory.write_graph_file("a.csv", &named)).unwrap(), text);
    let mut output = Output::file(directory.get_path("a.mtx")).unwrap();
    let result = write_graph(&mut output, &named.graph, &named.names, &Progress::new());
    assert_error_contains(result, &["cannot store relations", "--no-relations"]);
    let converted = convert(&[directory.get_path("a.csv")], &mut output, &parse_flags(""), 1 << 20);
    assert!(converted.unwrap().notes.concat().contains("undirected union"));
}

#[test]
fn format_version_2_fixture_is_read_and_written_identically() {
    let expected = parse_graph_with("e", VERSION_2_SOURCE, &parse_flags("bipartite type=kind"));
    let (expected, directory) = (expected.unwrap(), TestDirectory::new());
    assert_eq!(fs::read(directory.write_graph_file("a.pgraph", &expected)).unwrap(), VERSION_2);
    let named = parse_graph(VERSION_2).unwrap();
    assert_eq!((&named.graph, &named.names), (&expected.graph, &expected.names));
}

#[test]
fn corrupt_version_2_files_are_rejected() {
    let (original, body_length) = (parse_graph(VERSION_2).unwrap(), VERSION_2.len() - 4);
    let list_pairs = |named: &NamedGraph| -> Vec<Vec<_>> {
        let relations = named.graph.relations().iter().map(|item| item.edges().collect());
        relations
            .chain([named.graph.edges().map(|(from, to, _)| (from, to, 1.0)).collect()])
            .collect()
    };
    for offset in 16..VERSION_2.len() {
        assert_error_contains(parse_graph(&VERSION_2[..offset]), &["cut short or damaged"]);
        for mask in [1, 2, 0x80] {
            let mut changed = VERSION_2.to_vec();
            changed[offset] ^= mask;
            assert_error_contains(parse_graph(&changed), &["damaged"]);
            // With a valid checksum, only names and padding can change.
            let checksum = crc32fast::hash(&changed[..body_length]);
            changed[body_length..].copy_from_slice(&checksum.to_le_bytes());
            if let Ok(named) = parse_graph(changed) {
                assert_eq!(list_pairs(&named), list_pairs(&original), "byte {offset}");
                assert_eq!(named.names.iter().count(), 4);
            }
        }
    }
}
