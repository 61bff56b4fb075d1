//! Labels and values, and matching their ids to the nodes of a graph.

use propagraph::io::{Format, ReadOptions, read_labels, read_values};
use propagraph::{Result, Task};

use crate::common::assert_error_contains;
use crate::{TestDirectory, build_options, encode_i64_npy, encode_npy, encode_npz, parse_graph};

const NUMBERED: &str = "0 1\n1 2\n2 3\n";
const NAMED: &str = "a b\nb c\nc d\n";

/// The seeds as `node=label`, and the notes.
fn parse_seeds_with(
    graph: &str,
    name: &str,
    file: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<(String, String)> {
    let (directory, mut named) = (TestDirectory::new(), parse_graph(graph)?);
    let path = directory.write_file(name, file);
    let labels =
        if name == "values" { read_values(path, options)? } else { read_labels(path, options)? };
    let seeds = labels.match_to(&mut named)?;
    assert_eq!(named.names.len(), named.graph.node_count());
    let seed = |(index, &node): (usize, &usize)| {
        let given: Vec<_> = match seeds.task() {
            Task::Values => vec![seeds.values()[index].to_string()],
            _ => seeds
                .classes_of(node)
                .map(|class| labels.classes().get(class).unwrap().into())
                .collect(),
        };
        format!("{}={}", named.names.get(node).unwrap(), given.join("+"))
    };
    Ok((
        seeds.nodes().iter().enumerate().map(seed).collect::<Vec<_>>().join(" "),
        named.notes.join("\n"),
    ))
}

fn parse_seeds(graph: &str, file: impl AsRef<[u8]>) -> Result<String> {
    Ok(parse_seeds_with(graph, "labels", file, &ReadOptions::default())?.0)
}

#[track_caller]
fn assert_all_parse_as(
    graph: &str,
    name: &str,
    options: &ReadOptions,
    expected: &str,
    files: &[&str],
) {
    let parse_and_format = |file| {
        parse_seeds_with(graph, name, file, options)
            .map_or_else(|error| error.to_string(), |seeds| seeds.0)
    };
    let mismatches: Vec<_> = files
        .iter()
        .map(|file| (file, parse_and_format(file)))
        .filter(|(_, actual)| actual != expected)
        .collect();
    assert!(mismatches.is_empty(), "expected {expected}: {mismatches:#?}");
}

#[test]
fn labels_parse_identically_in_every_dialect() {
    let default = &ReadOptions::default();
    assert_all_parse_as(
        NUMBERED,
        "labels",
        default,
        "0=big cat 3=dog",
        &[
            "0\tbig cat\n3\tdog\n",
            "3,dog\r\n0,big cat\r\n0,big cat",
            "1,\n2,\n0,big cat\n3.0, dog \n",
            "node;label\n0;big cat\n1;\n2\n3;dog\n;\n",
            "Tier,Art\n0,big cat\n3,dog\n",
            "LABEL,NODE\nbig cat,0\ndog,3\n",
            ",node,label,remarks\n0,0,big cat,checked\n1,3,dog,checked\n",
            ",label\n0,big cat\n1,\n2,\n3,dog\n",
            ",0\n0,big cat\n3,dog\n",
            "0,1\n0,big cat\n3,dog\n",
            "\"\",\"id\",\"class\"\n\"1\",0,\"big cat\"\n\"2\",1,NA\n\"3\",3,\"dog\"\n",
            "id,facebook_id,page_name,page_type\n0,145,\"Cats, Inc.\",big cat\n3,191,Dogs,dog\n",
            "Animals,\n,\nnode,label\n0,big cat\n3,dog\n",
            "node,label,confidence,status\n0,big cat,1.0,seed\n1,,,unreached\n2,dog,0.7,inferred\n3,dog,1.0,seed\n",
            "big cat\n\n\ndog\n",
            "label\nbig cat\n\"\"\n\"\"\ndog\n\n\n",
        ],
    );
    assert_all_parse_as(
        NAMED,
        "labels",
        default,
        "a=1 d=2",
        &[
            "a 1\nd 2\n",
            "b,\na,1.0\nc,NaN\nd,2.0\n",
            "who,what\na,1\nd,2\n",
            "Id,Label,modularity_class\na,Ann,1\nd,Di,2\nd,Diana,2\n",
        ],
    );
    assert_all_parse_as(
        NAMED,
        "labels",
        default,
        "a=x d=y",
        &["a\tx\nd\ty\n", "name,team\na,x\nd,y\n", "b,\n\na,x\nd,y\n"],
    );
}

#[test]
fn label_text_is_preserved() {
    assert_eq!(parse_seeds(NAMED, "a,007\nb,7\nc,-1\nd,0\n").unwrap(), "a=007 b=7 c=-1 d=0");
    assert_eq!(parse_seeds(NAMED, "a,EU\nb,NA\nc,none\nd,eu\n").unwrap(), "a=EU b=NA c=none d=eu");
    assert_eq!(parse_seeds("a b,c\nc,7\n", "a\u{a0}b,x\n７,ｘ\n").unwrap(), "a b=x 7=x");
    assert_eq!(parse_seeds(NUMBERED, "１,x\n").unwrap(), "1=x");
    let (_, notes) =
        parse_seeds_with(NAMED, "labels", "a,red\nb,RED.\n", &ReadOptions::default()).unwrap();
    assert!(notes.contains("\"RED.\" and \"red\" are two classes"), "{notes}");
    let directory = TestDirectory::new();
    for (file, order) in [("a,10\nb,9\nc,-1\n", "-1 9 10"), ("a,dog\nb,cat\nc,10\n", "10 cat dog")]
    {
        let labels =
            read_labels(directory.write_file("labels", file), &ReadOptions::default()).unwrap();
        assert_eq!(labels.classes().iter().collect::<Vec<_>>().join(" "), order);
    }
}

#[test]
fn unknown_seed_ids_become_isolated_nodes_unless_none_match() {
    let (actual, notes) =
        parse_seeds_with("0 1\n", "labels", "0,A\n9,B\n8,\n", &ReadOptions::default()).unwrap();
    assert_eq!(actual, "0=A 9=B");
    assert!(notes.contains("1 isolated seed") && notes.contains("\"9\""), "{notes}");
    assert_error_contains(
        parse_seeds(NAMED, "A,x\nB,y\n"),
        &["none of its nodes", "\"A\", \"B\"", "\"a\", \"b\""],
    );
    let from_one = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n";
    assert_error_contains(parse_seeds(from_one, "0,x\n2,y\n"), &["node 0", "from 1 to 3"]);
}

#[test]
fn single_column_labels_are_matched_by_row_index() {
    assert_eq!(parse_seeds("1 2\n2 3\n", "x\ny\nz\n").unwrap(), "1=x 2=y 3=z");
    assert_eq!(parse_seeds("0 1\n1 3\n", "x\ny\nz\nx\n").unwrap(), "0=x 1=y 3=x 2=z");
    assert_eq!(parse_seeds("0 1\n", "x\ny\nx\n").unwrap(), "0=x 1=y 2=x");
    assert_eq!(parse_seeds("0 1\n1 2\n", "x\n\ny\nz\n").unwrap(), "0=x 1=y 2=z");
    assert_eq!(parse_seeds(NUMBERED, "x\ny\n\n\n").unwrap(), "0=x 1=y");
    let (towns, commas) =
        ("New York\nLos Angeles\n", build_options(|options| options.separator = Some(',')));
    assert_error_contains(parse_seeds("0 1\n", towns), &["\"New\"", "--separator"]);
    assert_eq!(
        parse_seeds_with("0 1\n", "labels", towns, &commas).unwrap().0,
        "0=New York 1=Los Angeles"
    );
    assert_error_contains(parse_seeds(NUMBERED, "x\ny\n"), &["2 rows", "4 nodes"]);
    assert_error_contains(parse_seeds("0 1\n1 2\n", "Tier\nx\ny\nx\n"), &["4 rows", "--header"]);
    assert_error_contains(parse_seeds(NAMED, "x\ny\nx\ny\n"), &["column of nodes"]);
}

#[test]
fn multiple_labels_require_the_multi_label_option() {
    assert_error_contains(
        parse_seeds(NAMED, "a,x\nb,x\na,y\n"),
        &["line 3", "line 1", "\"a\"", "--multi-label"],
    );
    assert_error_contains(
        parse_seeds(NUMBERED, "0 1 2\n2 3\n"),
        &["--multi-label", "--format communities"],
    );
    let multi_label = &build_options(|options| options.multi_label = true);
    assert_all_parse_as(
        NUMBERED,
        "labels",
        multi_label,
        "1=0 2=0+1",
        &[
            "1,0\n2,0\n2,1\n",
            "1 0\n2 1 0\n",
            "node,labels\n1,0\n2,0;1\n",
            "node\tlabels\n1\t0\n2\t1,0\n",
            "node,labels\n1,[0]\n2,\"[0, 1]\"\n",
            "node,labels\n1,['0']\n2,\"['0', '1']\"\n3,[]\n",
        ],
    );
    assert_all_parse_as(
        NUMBERED,
        "top.cmty.txt",
        &ReadOptions::default(),
        "1=0 2=0+1",
        &["1\t2\n2\n"],
    );
    let stated = &build_options(|options| options.format = Some(Format::Communities));
    assert_all_parse_as(NUMBERED, "labels", stated, "1=0 2=0+1", &["# two\n1 2\n2\n"]);
}

#[test]
fn ambiguous_label_column_must_be_selected() {
    let file = "id,town,colour\na,Ulm,red\nb,Bonn,red\n";
    assert_error_contains(parse_seeds(NAMED, file), &["--label-column", "\"town\", \"colour\""]);
    for column in ["Town", "2"] {
        let chosen = build_options(|options| options.label_column = Some(column.into()));
        let (actual, notes) = parse_seeds_with(NAMED, "labels", file, &chosen).unwrap();
        assert_eq!(actual, "a=Ulm b=Bonn");
        assert!(notes.contains("nodes from column \"id\", labels from column \"town\""));
    }
    assert_error_contains(parse_seeds(NUMBERED, "\tx\n1\tx\n2\ty\n"), &["line 1", "no node"]);
    assert_error_contains(parse_seeds(NAMED, "node,label\n"), &["no label"]);
    assert_error_contains(parse_seeds(NAMED, "node,label\na,x\n,y\n"), &["line 3", "no node"]);
}

#[test]
fn values_parse_identically_in_every_dialect() {
    let default = &ReadOptions::default();
    assert_all_parse_as(
        NAMED,
        "values",
        default,
        "a=-0.5 d=1234.5",
        &[
            "a -.5\nd 1.2345e3\n",
            "town;price\na;\u{2212}0,5\nb;\nc;n/a\nd;1.234,5\n",
            "a\t-0,5\nd\t1\u{a0}234,5\n",
            "node,value,remarks\na,-0.5,ok\nd,\"1,234.5\",ok\nTotal,1234,\n",
            "remarks,price,name\nok,-0.5,a\nok,1234.5,d\n",
        ],
    );
    assert_all_parse_as(
        NUMBERED,
        "values",
        default,
        "0=0.5 3=2",
        &["0.5\nnan\n\n2\n", "0,0.5\n3,2\n"],
    );
    let values = |file| parse_seeds_with(NAMED, "values", file, default);
    assert_error_contains(values("a,1\nb,inf\n"), &["line 2", "not finite"]);
    assert_error_contains(values("a,1\nb,2\nc,#DIV/0!\n"), &["line 3", "not a number"]);
    assert_error_contains(values("a,1\na,2\n"), &["line 2", "line 1"]);
}

#[test]
fn npy_labels_of_every_dtype_are_parsed() {
    let floats: Vec<_> =
        [7.0, f64::NAN, -1.0, 0.5].iter().flat_map(|item| item.to_be_bytes()).collect();
    let words: Vec<_> =
        "é\0no\0\0é\0".chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
    for (file, expected) in [
        (encode_i64_npy(&[5, -1, 5, i64::MAX]), "0=5 1=-1 2=5 3=9223372036854775807"),
        (encode_npy("|i1", "4, 1", &[1, 255, 1, 1]), "0=1 1=-1 2=1 3=1"),
        (encode_npy(">f8", "4,", &floats), "0=7 2=-1 3=0.5"),
        (encode_npy("<f2", "4,", &[0, 0x3c, 0, 0xc0, 0, 0x7e, 0, 0x38]), "0=1 1=-2 3=0.5"),
        (encode_npy("|b1", "4,", &[1, 0, 0, 1]), "0=True 1=False 2=False 3=True"),
        (encode_npy("<U2", "4,", &words), "0=é 1=no 3=é"),
        (encode_npy("|u1", "2, 2", &[3, 7, 0, 9]), "0=9 3=7"),
        (encode_npy("|u1", "4, 3", &[0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0]), "0=2 2=0 3=1"),
    ] {
        assert_eq!(parse_seeds(NUMBERED, file).unwrap(), expected);
    }
    let archive = encode_npz(&[("labels", encode_i64_npy(&[1, 1, 2, 2]))]);
    assert_eq!(
        parse_seeds_with(NUMBERED, "a.npz", archive, &ReadOptions::default()).unwrap().0,
        "0=1 1=1 2=2 3=2"
    );
    assert_error_contains(parse_seeds(NUMBERED, encode_npy("|O", "4,", &[])), &["pickled"]);
    assert_error_contains(
        parse_seeds(NUMBERED, encode_npy("<i8", "99999999999999,", &[0; 8])),
        &["cut short"],
    );
    assert_error_contains(parse_seeds(NUMBERED, encode_npy("|u1", "2, 3", &[5; 6])), &["[2, 3]"]);
}

#[test]
fn a_long_file_keeps_its_rows_and_line_numbers_across_blocks() {
    let (count, options) = (60_000, ReadOptions::default());
    let graph: String = (1..count).map(|node| format!("{} {node}\n", node - 1)).collect();
    let label = |node: usize| format!("c{}", node / 7000);
    let expected: Vec<_> =
        (0..count).filter(|node| node % 5 != 2).map(|n| format!("{n}={}", label(n))).collect();
    let cell = |node: usize| if node % 5 == 2 { String::new() } else { label(node) };
    let by_row: String = (0..count).map(|node| cell(node) + "\n").collect();
    let shuffled = (0..count).map(|row| row * 7 % count);
    let by_name: String = shuffled.map(|node| format!("{node},{}\n", cell(node))).collect();
    for file in [&by_row, &by_name] {
        assert_eq!(
            parse_seeds_with(&graph, "labels", file, &options).unwrap().0,
            expected.join(" ")
        );
    }
    let conflict = parse_seeds_with(&graph, "labels", by_name + "56000,other\n", &options);
    assert_error_contains(conflict, &["line 60001", "56000", "line 8001"]);
}

fn declare_missing(labels: &[&str]) -> ReadOptions {
    build_options(|options| {
        options.missing_labels = labels.iter().map(|&label| label.into()).collect()
    })
}

#[test]
fn ambiguous_missing_marker_must_be_declared() {
    let words = [
        "unknown",
        "Unknown.",
        "<unk>",
        "not_labeled",
        "?",
        "unlabeled",
        "UNLABELLED",
        "-",
        "-1",
        "-999",
    ];
    let among_numbers = words.map(|marker| (marker, "0", "1"));
    let among_words = ["unknown", "?", "NA", "null", "None", "-1"].map(|word| (word, "cat", "dog"));
    for (marker, first, second) in among_numbers.into_iter().chain(among_words) {
        for header in ["txId,class\n", ""] {
            let file = format!("{header}a,{first}\nb,{marker}\nc,{second}\nd,{marker}\n");
            assert_error_contains(parse_seeds(NAMED, &file), &[marker, "--missing-label"]);
            let expected = format!("a={first} c={second}");
            assert_all_parse_as(NAMED, "labels", &declare_missing(&[marker]), &expected, &[&file]);
            let expected = format!("a={first} b={marker} c={second} d={marker}");
            assert_all_parse_as(NAMED, "labels", &declare_missing(&[""]), &expected, &[&file]);
        }
    }
    let array = encode_i64_npy(&[0, -1, -1, 1]);
    assert_error_contains(parse_seeds(NUMBERED, &array), &["--missing-label -1"]);
    let declared = parse_seeds_with(NUMBERED, "labels", array, &declare_missing(&["-1.0"]));
    assert_eq!(declared.unwrap().0, "0=0 3=1");
    let sets = &ReadOptions { multi_label: true, ..declare_missing(&["?"]) };
    assert_all_parse_as(NAMED, "labels", sets, "a=x+y c=y", &["id,tags\na,x;y\nb,?\nc,y;?\n"]);
}

#[test]
fn a_declared_marker_in_the_first_row_is_not_a_header() {
    let declared = &declare_missing(&["unknown"]);
    assert_all_parse_as(NUMBERED, "labels", declared, "1=1 3=2", &["unknown\n1\nunknown\n2\n"]);
    assert_all_parse_as(NUMBERED, "labels", declared, "2=1 3=2", &["unknown\nunknown\n1\n2\n"]);
    assert_all_parse_as(NAMED, "labels", declared, "b=1 d=2", &["a,unknown\nb,1\nd,2\n"]);
}

#[test]
fn error_hint_lists_every_missing_marker() {
    let file = "a,x\nb,unknown\nc,NULL\nd,?\n";
    let advice = ["--missing-label unknown and --missing-label '?'", "NULL and --missing-label ''"];
    assert_error_contains(parse_seeds(NAMED, file), &advice);
    assert_error_contains(
        parse_seeds_with(NAMED, "labels", file, &declare_missing(&["?"])),
        &["\"unknown\""],
    );
    assert_all_parse_as(NAMED, "labels", &declare_missing(&["?", "unknown"]), "a=x", &[file]);
    assert_all_parse_as(
        NAMED,
        "labels",
        &declare_missing(&["?", "NULL", ""]),
        "a=x b=unknown",
        &[file],
    );
}

#[test]
fn null_tokens_are_missing_and_ordinary_classes_are_not() {
    for null in ["NaN", "nan", "NULL", "N/A", "#N/A", "<NA>", "\\N"] {
        assert_eq!(parse_seeds(NAMED, format!("a,cat\nb,{null}\nc,dog\n")).unwrap(), "a=cat c=dog");
    }
    for [a, b, c] in [
        ["-1", "1", "1"],
        ["-1", "+1", "-1"],
        ["-2", "-1", "0"],
        ["+", "-", "+"],
        ["mild", "none", "severe"],
        ["US", "NA", "DE"],
        ["EMEA", "NA", "APAC"],
    ] {
        let file = format!("node,label\na,{a}\nb,{b}\nc,{c}\n");
        assert_eq!(parse_seeds(NAMED, file).unwrap(), format!("a={a} b={b} c={c}"));
    }
}

#[test]
fn missing_markers_apply_to_values() {
    let default = &ReadOptions::default();
    for marker in ["?", "unknown", "-999", "-9999.0"] {
        let file = format!("node,value\na,1.5\nb,{marker}\nc,2\nd,3\n");
        assert_error_contains(
            parse_seeds_with(NAMED, "values", &file, default),
            &["--missing-label"],
        );
        assert_all_parse_as(
            NAMED,
            "values",
            &declare_missing(&[marker]),
            "a=1.5 c=2 d=3",
            &[&file],
        );
    }
    assert_all_parse_as(NAMED, "values", &declare_missing(&[""]), "a=1 b=-999", &["a,1\nb,-999\n"]);
    assert_all_parse_as(NAMED, "values", default, "a=-5 b=-999", &["a,-5\nb,-999\n"]);
}

#[test]
fn only_seed_rows_of_a_result_file_are_read_as_labels() {
    let default = &ReadOptions::default();
    let labels = [
        "node,label,confidence,status\na,x,1.0,seed\nb,z,0.7,inferred\nc,,,unreached\nd,y,1.0,seed\n",
        "node\tlabel\tconfidence\tstatus\tscore_x\nb\tx\t0.7\tinferred\t0\na\tx\t1\tseed\t1\nd\ty\n",
        ",node,label,confidence,status\n0,a,x,1.0,seed\n1,b,x,0.7,inferred\n2,d,y,1.0,seed\n",
        "Node;Label;Status\na;x;Seed\nb;x;Inferred\nd;y;Seed\n",
        // These status columns are user data, not those of a result file.
        "id,label,status\na,x,active\nd,y,closed\n",
        "id,label,status\na,x,seed\nd,y,series A\n",
    ];
    assert_all_parse_as(NAMED, "labels", default, "a=x d=y", &labels);
    let joined = "node,label,confidence,status,truth\na,x,1.0,seed,x\nd,x,0.7,inferred,y\n";
    let truth = &build_options(|options| options.label_column = Some("truth".into()));
    assert_all_parse_as(NAMED, "labels", truth, "a=x d=y", &[joined]);
    let sets = [
        "node,label,confidence,status\na,\"x;y\",1.0,seed\nb,x,0.7,inferred\n",
        "node,label,confidence,status\na,\"['x', 'y']\",1.0,seed\nb,['x'],0.7,inferred\n",
    ];
    assert_all_parse_as(
        NAMED,
        "labels",
        &build_options(|options| options.multi_label = true),
        "a=x+y",
        &sets,
    );
    let values = "node,value,status\na,1.5,seed\nb,2,inferred\nc,,unreached\n";
    assert_all_parse_as(NAMED, "values", default, "a=1.5", &[values]);
    let edited = "node,label,confidence,status\na,x,1.0,seed\nb,y,0.7,checked\n";
    assert_error_contains(parse_seeds(NAMED, edited), &["line 3", "\"checked\""]);
}

#[test]
fn a_missing_value_is_not_a_node_and_no_cell_is_dropped() {
    for null in ["NA", "NaN", "null"] {
        let file = format!("node,label\n0,x\n{null},y\n");
        assert_error_contains(parse_seeds(NUMBERED, &file), &["line 3", "no node", null]);
        let labels =
            read_labels(TestDirectory::new().write_file("labels", file), &ReadOptions::default());
        assert_error_contains(labels.unwrap().without_graph(), &["line 3", "no node"]);
    }
    assert_eq!(parse_seeds("US DE\nNA US\nFR NA\n", "US,x\nNA,y\n").unwrap(), "US=x NA=y");
    let values = parse_seeds_with(NAMED, "values", "a,b,1.5\nc,d,2.5\n", &ReadOptions::default());
    assert_error_contains(values, &["--value-column"]);
}

#[test]
fn quotes_separate_the_class_na_from_a_missing_value() {
    let file = "\"id\",\"label\"\n\"a\",\"NA\"\n\"b\",NA\n\"c\",\"cat\"\n\"d\",\"None\"\n";
    for options in [ReadOptions::default(), declare_missing(&[""])] {
        assert_all_parse_as(NAMED, "labels", &options, "a=NA c=cat d=None", &[file]);
    }
    assert_eq!(parse_seeds(NAMED, "a,TRUE\nb,NA\nc,FALSE\n").unwrap(), "a=TRUE c=FALSE");
}

#[test]
fn dashes_and_spreadsheet_errors_are_possible_markers() {
    for marker in ["--", "—", "(blank)", "#REF!"] {
        let file = format!("node,label\na,x\nb,{marker}\nc,y\n");
        assert_error_contains(parse_seeds(NAMED, &file), &["--missing-label"]);
        assert_all_parse_as(NAMED, "labels", &declare_missing(&[marker]), "a=x c=y", &[&file]);
    }
    assert_eq!(parse_seeds(NAMED, "id,label\na,++\nb,--\nc,blank\n").unwrap(), "a=++ b=-- c=blank");
}

#[test]
fn a_declared_value_matches_every_spelling_of_the_number() {
    let files = ["a,1\nb,-99.90\nc,2\n", "a,1\nb,-9.99e1\nc,2\n", "a;1,0\nb;-99,9\nc;2,0\n"];
    assert_all_parse_as(NAMED, "values", &declare_missing(&["-99.9"]), "a=1 c=2", &files);
}

#[test]
fn a_label_set_is_not_read_as_one_class() {
    for file in [
        "node,label,confidence,status\na,\"x;y\",1.0,seed\nb,x,1.0,seed\n",
        "node,tags\na,x|y\nb,y\n",
        "node,tags\na,\"['x', 'y']\"\nb,['x']\n",
    ] {
        assert_error_contains(parse_seeds(NAMED, file), &["--multi-label", "--missing-label ''"]);
        assert!(parse_seeds_with(NAMED, "labels", file, &declare_missing(&[""])).is_ok());
    }
    let taxonomy = "node,label\na,Bacteria;Bacillota\nb,Bacteria\nc,\"Ulm, Germany\"\n";
    assert_eq!(
        parse_seeds(NAMED, taxonomy).unwrap(),
        "a=Bacteria;Bacillota b=Bacteria c=Ulm, Germany"
    );
}

#[test]
fn a_result_without_its_header_keeps_its_status() {
    let file = "a,x,1.0,seed\nb,x,0.7,inferred\nd,y,1.0,seed\n";
    let columns = build_options(|options| {
        (options.node_column, options.label_column) = (Some("1".into()), Some("2".into()))
    });
    assert_all_parse_as(NAMED, "labels", &columns, "a=x d=y", &[file]);
}

#[test]
fn the_confidence_of_a_joined_result_is_not_a_coordinate() {
    let file = "node,x,label,confidence,status,score_u\na,1,u,1,seed,1\nb,2,u,0.6,inferred,0.6\n";
    let directory = TestDirectory::new();
    let path = directory.write_file("points.csv", file);
    let table = propagraph::io::read_points(path, &Default::default(), &Default::default());
    assert!(table.unwrap().notes[0].contains("coordinates from column \"x\","));
}
