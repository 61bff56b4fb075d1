//! Edge lists in the dialects that spreadsheets and libraries write.

use std::io::{Read, Write};

use propagraph::io::{MAX_LINE, ReadOptions, read_graph_from};
use propagraph::{Error, Progress};

use crate::common::assert_error_contains;
use crate::{assert_all_read_as, build_options, format_edges, parse_graph, parse_graph_with};

#[test]
fn integer_ids_parse_identically_in_every_dialect() {
    assert_all_read_as(
        "1-2:0.5 1-3 2-3:12",
        &[
            "1 2 0.5\n2 3 12\n3 1 1\n",
            "1\t2\t0.5\r\n2\t3\t12\r\n3\t1\t1",
            "1,2,.5\r2,3,1.2e1\r3,1,1.0\r",
            "\u{feff}source,target,weight\n1,2,0.5\n\n2,3,12\n  \n3,1,1\n,,\n,,\n",
            "  1   2\t0.5\n  2\t3  12 # heavy\n  3 1\n",
            "1;2;0,5\n2;3;12\n3;1;1\n",
            "1 2 0,5\n2 3 12,0\n3 1 1,0\n",
            "1|2|0.5\n2|3|12\n3|1|1\n",
            "1, 2, 0.5,\n2, 3, 12,\n3, 1, 1,\n",
            "sep=;\nVon;Nach;Weight\n1;2;0,5\n2;3;12\n3;1;1\n",
            "from,to,weight\n1,2,\"0,5\"\n2,3,12\n3,1,1\n",
            "1.000000000000000000e+00 2.000000000000000000e+00 5.0e-01\n2.0 3.0 12\n3e+00 1 1\n",
            "# source target weight\n1 2 0.5\n#1 3 9\n2 3 12\n3 1 1\n",
            "% sym posweighted\n% 3 3 3\n1 2 0.5 1100000000\n2 3 12 1100000001\n3 1 1 1100000002\n",
            "1 2 {'weight': 0.5, 'kind': 'a, b'}\n2 3 {'weight': np.float64(12.0)}\n3 1 {}\n",
            "1,2,{'kind': 'a', 'weight': 0.5}\n2,3,{'weight': 12}\n3,1,{}\n",
            ",source,target,weight\n0,1,2,0.5\n1,2,3,12\n2,3,1,1\n",
            ",0,1,2\n0,1,2,0.5\n1,2,3,12\n2,3,1,1\n",
            "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,2,0.5\n\"2\",2,3,12\n\"3\",3,1,1\n",
            "\"from\" \"to\" \"weight\"\n\"1\" 1 2 0.5\n\"2\" 2 3 12\n\"3\" 3 1 1\n",
            "Source,Target,Type,Id,Label,timeset,Weight\n1,2,Directed,0,,,0.5\n2,3,Directed,1,,,12\n3,1,Directed,2,,,1\n",
            ":START_ID,weight:float,:END_ID,:TYPE\n1,0.5,2,KNOWS\n2,12,3,KNOWS\n3,1,1,KNOWS\n",
            "WEIGHT ,TARGET ,SOURCE \n0.5,2,1\n12,3,2\n1,1,3\n",
            "Calls in March,,\n,,\nsource,target,weight\n1,2,0.5\n2,3,12\n3,1,1\n",
            "Calls, March 2024\n\nsource;target;weight\n1;2;0,5\n2;3;12\n3;1;1\n",
            "The calls that were made\n1 2 0.5\n2 3 12\n3 1 1\n",
            "Details,,Values\nsource,target,weight\n,,-\n1,2,0.5\n2,3,12\n3,1,1\n",
            "source,target,weight\n1,2,0.5\nsource,target,weight\n2,3,12\n3,1,1\n",
            "```csv\nsource,target,weight\n1,2,0.5\n2,3,12\n3,1,1\n```\n",
            "1,2,0.5,checked\n2,3,12,checked\n3,1,1,checked\n",
            "protein1 protein2 textmining combined_score\n1 2 7 0.5\n2 3 7 12\n3 1 7 1\n",
            "1\t2\t0.5;\n2\t3\t12;\n3\t1\t1;\n",
        ],
    );
}

#[test]
fn string_ids_parse_identically_in_every_dialect() {
    assert_all_read_as(
        "Ann Lee-Bo Bo-Cy",
        &[
            "Ann Lee,Bo\nBo,Cy\n",
            "Ann Lee\tBo\nBo\tCy\n",
            "\"Ann Lee\" \"Bo\"\n\"Bo\" \"Cy\"\n",
            "from;to\n Ann Lee ; Bo\n\" Bo \";Cy\u{a0}\n",
            "person1,person2\nAnn Lee,Bo\nBo,Cy\n",
            "user,friend\nAnn Lee,Bo\nBo,Cy\n",
            "u,v\nAnn Lee,Bo\nBo,Cy\n",
            "0,1\nAnn Lee,Bo\nBo,Cy\n",
            "V1,V2\nAnn Lee,Bo\nBo,Cy\n",
            "0,Ann Lee,Bo\n1,Bo,Cy\n",
            "id,from,to,remarks\n7,Ann Lee,Bo,\"two\nlines, \"\"quoted\"\"\"\n9,Bo,Cy,5\" wide\n",
            "Friends,\n,\nAnn Lee,Bo\nBo,Cy\n",
            "Friends\nsource,target\nAnn Lee,Bo\nBo,Cy\n",
            "src,dst,relationship,cost\nAnn Lee,Bo,ROAD,46\nBo,Cy,ROAD,59\n",
            "start_time,end_time,caller_from,caller_to\n1,2,Ann Lee,Bo\n3,4,Bo,Cy\n",
        ],
    );
}

#[test]
fn a_first_row_of_nodes_is_not_a_header() {
    assert_all_read_as("a-b", &["a\tb", "a,b\n"]);
    assert_all_read_as("bank-river river-source", &["source,river\nriver,bank\n"]);
    assert_all_read_as("node1-node2 node2-node3", &["node1 node2\nnode2 node3\n"]);
    assert_all_read_as("user1-user2 user3-user4", &["user1,user2\nuser3,user4\n"]);
    assert_all_read_as("u-v v-w", &["u v\nv w\n"]);
    assert_all_read_as("v1-v2 v2-v3", &["v1 v2\nv2 v3\n"]);
    assert_all_read_as("1-2 1-root", &["root 1\n1 2\n"]);
    assert_all_read_as("0-1:2 1-2:3 2-3:4", &["0 1 2\n1 2 3\n2 3 4\n", "0,1,2\n1,2,3\n2,3,4\n"]);
    assert_all_read_as("a-b b-c c-d", &["a,b\n\nb,c\nc,d\n", "#friends of a\na b\nb c\nc d\n"]);
    assert_all_read_as(
        "#go-#rust #rust-c c-d",
        &["#rust,#go\nc,#rust\nc,d\n", "#rust #go\nc #rust\nc d\n"],
    );
    let with_header = |header| build_options(|options| options.header = Some(header));
    assert_eq!(
        format_edges(&parse_graph_with("x", "from,to\na,b\n", &with_header(false)).unwrap()),
        "a-b from-to"
    );
    assert_eq!(
        format_edges(&parse_graph_with("x", "cat,dog\na,b\n", &with_header(true)).unwrap()),
        "a-b"
    );
}

#[test]
fn cost_column_is_a_weight_only_when_selected() {
    for name in ["cost", "Distance (km)", "travel_time", "length", "time_value", "year"] {
        let file = format!("from,to,{name}\na,b,7\n");
        let named = parse_graph(&file).unwrap();
        assert_eq!(format_edges(&named), "a-b");
        assert!(named.notes[0].contains(name) && named.notes[0].contains("weight column"));
        let explicit = build_options(|options| options.weight_column = Some(name.to_uppercase()));
        assert_eq!(format_edges(&parse_graph_with("x", &file, &explicit).unwrap()), "a-b:7");
    }
    assert_all_read_as("1-2", &["# u v distance\n1 2 7\n", "1 2 {'cost': 7}\n"]);
    let unweighted = build_options(|options| options.unweighted = true);
    assert_eq!(
        format_edges(&parse_graph_with("x", "1 2 -7\n1 2 3\n", &unweighted).unwrap()),
        "1-2"
    );
}

#[test]
fn nodes_are_ordered_by_value_or_else_by_appearance() {
    for (file, expected) in [
        ("30 4\n4 100\n9 9\n", "4 9 30 100"),
        ("2000000000 5\n", "5 2000000000"),
        ("5 -3\n1234567890123456789 7.0\n", "-3 5 7 1234567890123456789"),
        ("18446744073709551615 5\n-20 -3\n", "-20 -3 5 18446744073709551615"),
        ("30 4\n7 007\n+7 30\n", "30 4 7 007 +7"),
        ("1e+05 2310009E13\n1.10 1.1\n100000 x\n", "100000 2310009E13 1.10 1.1 x"),
        ("Zoe\u{308} Bo\nZo\u{eb} Cy\n", "Zoe\u{308} Bo Cy"),
    ] {
        assert_eq!(parse_graph(file).unwrap().names.iter().collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn ambiguous_and_invalid_files_return_descriptive_errors() {
    let indexed: String = (0..9).map(|row| format!("{row},{},{}\n", row / 3, row + 4)).collect();
    let cases: &[(&str, &[&str])] = &[
        ("0 1 2\n1 2 -1\n", &["line 2", "1-2", "negative"]),
        ("a,b,weight\nx,y,1\ny,z,NaN\n", &["line 3", "y-z", "not finite"]),
        ("from,to,weight\nx,y,1\ny,z,\n", &["line 3", "blank"]),
        ("x,y,about 3\ny,z,1\nz,w,2\nw,x,2\n", &["line 1", "about 3"]),
        ("0 1 1e-60\n", &["line 1", "rescale"]),
        ("0 1 1e-999\n", &["line 1", "rescale"]),
        ("a;b;1,234\n", &["line 1", "1,234", "--decimal"]),
        ("from,to\na,b\nLee, Ann,b\n", &["line 3", "3 cells"]),
        ("1,2\n3\n4,5\n", &["line 2", "two nodes"]),
        ("a,b\nb,c\n\"c,d\nd,e\n", &["line 3", "quote"]),
        ("1 2 1217567877\n2 3 1217573801\n", &["Unix times", "--unweighted"]),
        ("1 2 3 4\n2 3 4 5\n", &["--weight-column 3"]),
        (&indexed, &["index", "--source-column 2"]),
        ("id,name,town,born\n7,Ann,Ulm,1970\n9,Bo,Bonn,1980\n", &["--source-column", "\"town\""]),
        ("1.23457E+17,5\n", &["line 1", "lost its last digits"]),
        (",a,b\na,0,1\nb,1,0\n", &["adjacency matrix"]),
        ("node,label\n1,5\n2,5\n", &["not a graph", "labels"]),
        ("0.5,1.5\n2.5,0.25\n", &["not a graph", "points"]),
        ("+1 1:0.7 2:1\n-1 1:0.5 3:1\n", &["not a graph", "LIBSVM"]),
        ("% bip unweighted\n1 1\n1 2\n", &["bipartite"]),
        ("target,weight\nBo,1.5\n", &["not clear", "\"weight\""]),
        ("a\nb\n", &["two columns", "--separator"]),
        ("source,target\n", &["empty"]),
        ("", &["empty"]),
        ("<?xml version=\"1.0\"?>\n<graphml>\n", &["GraphML"]),
    ];
    for (file, substrings) in cases {
        println!("{file:?}");
        assert_error_contains(parse_graph(file), substrings);
    }
    assert_error_contains(parse_graph(b"a,b\nZo\xeb,b\n"), &["line 2", "UTF-8"]);
    let parse_with_decimal = |mark| {
        parse_graph_with("x", "a;b;1,234\n", &build_options(|options| options.decimal = Some(mark)))
    };
    assert_eq!(format_edges(&parse_with_decimal(',').unwrap()), "a-b:1.234");
    assert_eq!(format_edges(&parse_with_decimal('.').unwrap()), "a-b:1234");
    let absent = build_options(|options| options.weight_column = Some("calls".into()));
    assert_error_contains(
        parse_graph_with("x", "from,to\na,b\n", &absent),
        &["\"calls\"", "\"from\", \"to\""],
    );
}

#[test]
fn late_parse_error_reports_its_line_number() {
    for end in ["\n", "\r\n", "\r"] {
        let row = |row| {
            if row == 90_000 { format!("7 8 x{end}") } else { format!("{row} {}{end}", row / 2) }
        };
        assert_error_contains(
            parse_graph((1..100_000).map(row).collect::<String>()),
            &["line 90000:", "7-8"],
        );
    }
}

#[test]
fn encoding_and_compression_are_detected_from_content() {
    let text = "\u{feff}from\tto\r\nZoë\t北京\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&utf16).unwrap();
    let (gzip, zstd) = (gzip.finish().unwrap(), zstd::encode_all(text.as_bytes(), 1).unwrap());
    for file in [&utf16, &gzip, &zstd] {
        assert_eq!(format_edges(&parse_graph(file).unwrap()), "Zoë-北京");
    }
    for file in [gzip, zstd] {
        assert_error_contains(parse_graph(&file[..file.len() - 3]), &["cut short"]);
    }
}

#[test]
fn limits_and_cancellation_stop_an_infinite_input() {
    let read_infinite_input = |start: &'static str, byte, options| {
        read_graph_from(start.as_bytes().chain(std::io::repeat(byte)), "x", &options)
    };
    assert_error_contains(
        read_infinite_input("", b'7', ReadOptions::default()),
        &[&format!("{} MiB", MAX_LINE >> 20)],
    );
    assert_error_contains(
        read_infinite_input("a,b\nb,c\nc,d\n\"", b'\n', ReadOptions::default()),
        &["line 4", "quote"],
    );
    assert_error_contains(
        parse_graph(format!("a,{}\n", "b".repeat(70_000))),
        &["line 1", "65535 bytes"],
    );

    let handle = Progress::new();
    let progress = handle.clone().watch(move |step| {
        if step.done > 1 << 20 {
            handle.cancel();
        }
    });
    let cancelled =
        read_infinite_input("a,b\n", b'\n', build_options(|options| options.progress = progress));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}
