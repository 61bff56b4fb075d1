//! Matrix Market, METIS and SciPy files.

use propagraph::Result;
use propagraph::io::{Format, NamedGraph, ReadOptions};

use crate::common::assert_error_contains;
use crate::{
    build_options, encode_i64_npy, encode_npy, encode_npz, format_edges, parse_graph,
    parse_graph_with,
};

fn parse_matrix_market(kind: &str, body: &str) -> Result<NamedGraph> {
    parse_graph(format!("%%MatrixMarket matrix {kind}\n% a comment\n{body}"))
}

fn parse_metis(file: &str) -> Result<NamedGraph> {
    parse_graph_with("mesh.graph", file, &ReadOptions::default())
}

#[test]
fn matrix_market_layouts_are_parsed() {
    for (kind, body) in [
        ("coordinate real symmetric", "4 4 3\n2 1 5.\n3 3 9\n3 2 1\n"),
        ("Coordinate  Integer General", "\n 4 4 3\r\n\r\n 1 2 5\r\n2 1 2\r\n2\t3 1"),
        ("array real symmetric", "4 4\n0\n5\n0\n0\n0\n1\n0\n0\n0\n0\n"),
        ("array integer general", "4 4\n0 5 0 0\n5 0 1 0\n0 0 0 0\n0 0 0 0\n"),
    ] {
        let named = parse_matrix_market(kind, body).unwrap();
        assert_eq!((format_edges(&named).as_str(), named.names.len()), ("1-2:5 2-3", 4), "{kind}");
        let symmetrised = named.notes.iter().any(|note| note.contains("symmetrised"));
        assert_eq!(symmetrised, kind.ends_with("eneral"));
    }
    let headerless = parse_graph_with("a.mtx", "3 3 1\n3 1\n", &ReadOptions::default());
    assert_eq!(format_edges(&headerless.unwrap()), "1-3");
}

#[test]
fn invalid_matrices_return_descriptive_errors() {
    let general = "coordinate real general";
    let cases: [(_, _, &[_]); 12] = [
        ("coordinate complex general", "1 1 0\n", &["not a graph", "complex"]),
        ("coordinate real skew-symmetric", "1 1 0\n", &["not a graph", "skew"]),
        (general, "2 3 0\n", &["not a graph", "2 by 3"]),
        (general, "2 2 2\n1 2 3\n2 1 -1\n", &["line 5", "2-1", "negative"]),
        (general, "2 2 4\n1 2 -1\n1 1 1\n2 1 -1\n2 2 1\n", &["line 4", "looks like a Laplacian"]),
        (general, "2 2 1\n0 1 1\n", &["line 4", "no node 0"]),
        (general, "2 2 1\n1 2\n", &["line 4", "not an entry"]),
        (general, "2 2 2\n1 2 1\n", &["cut short"]),
        (general, "", &["ends before"]),
        (general, "2 2 99999999999999\n1 2 1\n", &["cut short"]),
        (general, "2000000000 2000000000 1\n1 2 1\n", &["declares 2000000000 nodes"]),
        ("array real general", "3000000000 3000000000\n1\n", &["limit"]),
    ];
    for (kind, body, substrings) in cases {
        assert_error_contains(parse_matrix_market(kind, body), substrings);
    }
}

#[test]
fn metis_format_codes_are_parsed() {
    for (file, expected) in [
        ("% sizes\n4 2\n2\n1 4\n\n% last\n2\n", "1-2 2-4"),
        ("4 2 1\n2 5\n1 5 4 1\n\n2 1\n\n\n", "1-2:5 2-4"),
        ("4 2 011 2\n7 7 2 5\n7 7 1 5 4 1\n7 7\n7 7 2 1", "1-2:5 2-4"),
        ("4 1 100\n9 2\n9 1\n", "1-2"),
    ] {
        let named = parse_metis(file).unwrap();
        assert_eq!((format_edges(&named).as_str(), named.names.len()), (expected, 4));
    }
    let stated = build_options(|options| options.format = Some(Format::Metis));
    assert_eq!(format_edges(&parse_graph_with("x", "2 1\n2\n1\n", &stated).unwrap()), "1-2");
    assert_error_contains(parse_metis("3 2\n2\n1 3\n"), &["2 edges", "3 neighbours"]);
    assert_error_contains(
        parse_metis("2 1\n2\n3\n"),
        &["line 3", "no node 3", "--format edgelist"],
    );
    assert_error_contains(parse_metis("2 1\n2\n1\n1\n"), &["more lines"]);
    assert_error_contains(parse_metis("2000000000 1\n2\n1\n"), &["declares"]);
}

pub fn encode_scipy_npz(format: &str, size: i64, arrays: [(&str, &[i64]); 3]) -> Vec<u8> {
    let mut members = vec![
        ("format", encode_npy("|S3", "", format.as_bytes())),
        ("shape", encode_i64_npy(&[size; 2])),
    ];
    members.extend(arrays.map(|(name, items)| (name, encode_i64_npy(items))));
    encode_npz(&members)
}

#[test]
fn scipy_npz_formats_are_parsed() {
    let compressed = |format, offsets, indices, data| {
        parse_graph(encode_scipy_npz(
            format,
            4,
            [("indptr", offsets), ("indices", indices), ("data", data)],
        ))
    };
    for named in [
        compressed("csr", &[0, 1, 3, 3, 3], &[1, 2, 0], &[5, 1, 2]),
        compressed("csc", &[0, 0, 2, 3, 3], &[0, 0, 1], &[2, 3, 1]),
        parse_graph(encode_scipy_npz(
            "coo",
            4,
            [("row", &[2, 0]), ("col", &[1, 1]), ("data", &[1, 5])],
        )),
    ] {
        let named = named.unwrap();
        assert_eq!((format_edges(&named).as_str(), named.names.len()), ("0-1:5 1-2", 4));
    }
    assert_error_contains(compressed("csr", &[0, 2, 1, 1, 1], &[1], &[1]), &["offsets"]);
    assert_error_contains(compressed("csr", &[0, 1, 1, 1, 1], &[-1], &[1]), &["out of bounds"]);
    assert_error_contains(compressed("csr", &[0, 1], &[1], &[1]), &["lengths"]);
    assert_error_contains(compressed("csr", &[0, 2, 2, 2, 2], &[0, 1], &[1, -1]), &["Laplacian"]);
    assert_error_contains(compressed("dia", &[], &[], &[]), &["tocsr"]);
    assert_error_contains(
        parse_graph(encode_scipy_npz(
            "coo",
            2_000_000_000,
            [("row", &[0]), ("col", &[1]), ("data", &[1])],
        )),
        &["declares"],
    );
    assert_error_contains(
        parse_graph(encode_npz(&[("x", encode_i64_npy(&[1]))])),
        &["not a graph", "x.npy"],
    );
    assert_error_contains(parse_graph(encode_i64_npy(&[1])), &["not a graph", "--points"]);
}
