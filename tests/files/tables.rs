//! Comments, titles, headers and compression, which all text tables share.

use std::io::Write;

use propagraph::io::{PointColumns, ReadOptions, read_points};

use crate::common::assert_error_contains;
use crate::{
    TestDirectory, assert_all_read_as, assert_all_rejected, build_options, format_edges,
    parse_graph, parse_graph_with, parse_with_columns,
};

fn read_with_header(file: &str, header: bool) -> String {
    format_edges(
        &parse_graph_with("edges", file, &build_options(|options| options.header = Some(header)))
            .unwrap(),
    )
}

#[test]
fn a_data_row_may_start_with_a_comment_mark() {
    for id in ["#rust", "%20x", "##ing", "#_x"] {
        assert_all_read_as(
            &format!("{id}-b b-c"),
            &[
                &format!("{id} b\nb c\n"),
                &format!("# a comment\nb c\n{id} b\n# another one here\n"),
                &format!("from,to\n{id},b\nb,c\n"),
                &format!("b\tc\t1\n{id}\tb\t1\n"),
            ],
        );
    }
    assert_all_read_as("#1-#2 3-4 4-5", &["3,4\n#1,#2\n4,5\n"]);
    assert_all_read_as("%-a %-b a-b", &["a %\n% b\na b\n", "a,%\n%,b\na,b\n"]);
    assert_all_read_as("# a-b b-c", &["\"# a\",b\nb,c\n"]);
}

#[test]
fn ambiguous_comment_or_data_line_is_rejected() {
    let tagged = ["a b\n#x y\nb c\n", "a,b\n#b,d\nb,c\n", "1,2\n#rust,5\n2,3\n"];
    assert_all_rejected(&["line 2", "quotes", "--no-header"], &tagged);
    assert_eq!(read_with_header(tagged[0], false), "#x-y a-b b-c");
    assert_all_rejected(&["line 2", "quotes"], &["a,b\n% change,b\nb,c\n", "a,b\n#,b\nb,c\n"]);
    assert_all_rejected(&["line 1", "quotes"], &["% change,b\na,b\nb,c\n"]);
}

#[test]
fn comments_are_skipped() {
    assert_all_read_as(
        "a-b b-c",
        &[
            "# edges\na b\n# more\nb c\n#end\n",
            "#made by hand\na b\n#the second part\nb c\n",
            "# Friends, by name\na,b\n# added later, by hand\nb,c\n",
            "a,b\n# a,c\nb,c\n",
            "#---\t---\na\tb\nb\tc\n",
            "#source target\na b\n#source target\nb c\n",
        ],
    );
    assert_all_read_as("1-2 2-3", &["#nodes 3\n1 2\n#1 3\n#part 2\n2 3\n", "1,2\n#1,3\n2,3\n"]);
    assert_all_read_as(
        "1-2:5",
        &["# calls, undirected, weighted\n1,2,5\n", "#some weighted graph\n1 2 5\n"],
    );
}

#[test]
fn a_header_may_start_with_a_comment_mark() {
    let biogrid = "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t\
                   BioGRID ID Interactor A\tOfficial Symbol Interactor A\t\
                   Official Symbol Interactor B\tScore\tSource Database\n\
                   103\t1\t2\t50\tMAP\tFLN\t-\tBIOGRID\n117\t2\t3\t60\tFLN\tACT\t-\tBIOGRID\n";
    assert_all_read_as(
        "1-2 2-3",
        &[
            biogrid,
            "#edge,from,to\n8,1,2\n9,2,3\n",
            "# Gene A\tGene B\tPubMed\n1\t2\t9006895\n2\t3\t11309420\n",
            "#\tfirst\tsecond\n1\t1\t2\n2\t2\t3\n",
            "# source,target\nsource,target\n1,2\n2,3\n",
        ],
    );
    let symbols = ["A", "B"].map(|side| format!("Official Symbol Interactor {side}"));
    assert_eq!(parse_with_columns(biogrid, &symbols[0], &symbols[1]).unwrap(), "ACT-FLN FLN-MAP");
    for file in [biogrid, "# source target\n1 2\n2 3\n", "#left right\n1 2\n2 3\n"] {
        assert_eq!(read_with_header(file, true), "1-2 2-3");
    }
    let all_text = "#Drug\tGene\na\tb\nc\td\n";
    assert_error_contains(parse_graph(all_text), &["line 1", "--header", "--no-header"]);
    assert_eq!(read_with_header(all_text, true), "a-b c-d");
    assert_eq!(read_with_header(all_text, false), "#Drug-Gene a-b c-d");
}

#[test]
fn ambiguous_title_or_data_line_is_rejected() {
    let files = ["a,b\nfrom,to\nc,d\n", "a,b\n\nfrom,to\nb,c\n", "a,b,2\nfrom,to,weight\nc,d,3\n"];
    assert_all_rejected(&["line 1", "--header", "--no-header"], &files);
    assert_eq!(read_with_header(files[0], false), "a-b c-d from-to");
    assert_eq!(read_with_header(files[0], true), "c-d");
    assert_all_read_as("c-d", &["Author,Ann\n\nfrom,to\nc,d\n", "Friends,\nfrom,to\nc,d\n"]);
}

#[test]
fn a_header_is_found_above_a_mostly_blank_last_column() {
    let directory = TestDirectory::new();
    for (column_count, label_name) in
        [(3, "species"), (64, "species"), (70, "label"), (300, "kind")]
    {
        for (prefix, blank_cell) in [("size", ","), ("f", ","), ("size", ""), ("", ",")] {
            if prefix.is_empty() && column_count == 3 {
                continue;
            }
            let names: String =
                (0..column_count).map(|column| format!("{prefix}{column},")).collect();
            let mut file = format!("{names}{label_name}\n");
            for row in 0..9 {
                let cells: Vec<_> =
                    (0..column_count).map(|column| format!("{}.5", row + column)).collect();
                let label = [",cat", ",dog"].get(row).unwrap_or(&blank_cell);
                file += &format!("{}{label}\n", cells.join(","));
            }
            let options = build_options(|options| options.label_column = Some(label_name.into()));
            let named = read_points(
                directory.write_file("points.csv", &file),
                &options,
                &PointColumns::default(),
            );
            let named = named.unwrap_or_else(|error| panic!("{error}\n{file}"));
            assert_eq!((named.points.rows(), named.points.columns()), (9, column_count));
            assert!(named.labels.unwrap().classes().iter().eq(["cat", "dog"]));
        }
    }
}

#[test]
fn padded_gzip_and_long_window_zstd_are_read() {
    let compress_gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let (first, second, padding) =
        (compress_gzip("a,b\n"), compress_gzip("b,c\n"), vec![0; 100_000]);
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.write_all(b"a,b\nb,c\n").unwrap();
    let mut long_window = encoder.finish().unwrap();
    // The window descriptor that `zstd --long=31` writes for a stream.
    long_window[5] = (31 - 10) << 3;
    for file in [
        [&first[..], &second, &[0]].concat(),
        [&first[..], &padding, &second, &padding].concat(),
        [b"\x5a\x2a\x4d\x18\0\0\0\0", &long_window[..]].concat(),
        long_window,
    ] {
        assert_eq!(
            format_edges(&parse_graph_with("edges", file, &ReadOptions::default()).unwrap()),
            "a-b b-c"
        );
    }
    assert_error_contains(
        parse_graph([&first[..], &padding, b"b,c\nc,d\nd,e\n"].concat()),
        &["gzip"],
    );
}
