//! Files of node features and base predictions.

use propagraph::io::{
    FeatureFile, NamedGraph, PointColumns, ReadOptions, read_features, read_labels,
    read_predictions,
};
use propagraph::{Auto, Dataset, NodeFeatures, Propagator, Result, Seeds};

use crate::{TestDirectory, encode_i64_npy, encode_npy, encode_npz, parse_graph, parse_graph_with};

const PATH_EDGES: &str = "0 1\n1 2\n2 3\n";

fn parse_features(content: impl AsRef<[u8]>) -> Result<FeatureFile> {
    let directory = TestDirectory::new();
    let path = directory.write_file("features", content);
    read_features(path, &ReadOptions::default(), &PointColumns::default())
}

fn match_features(
    edges: &str,
    content: impl AsRef<[u8]>,
) -> Result<(NamedGraph, NodeFeatures<'static>)> {
    let mut named = parse_graph(edges)?;
    let features = parse_features(content)?.match_to(&mut named)?;
    Ok((named, features))
}

#[track_caller]
fn assert_error<T>(result: Result<T>, substrings: &[&str]) {
    let message = result.err().expect("the input is invalid").to_string();
    assert!(substrings.iter().all(|substring| message.contains(substring)), "{message}");
}

fn encode_f64_npy(shape: &str, items: &[f64]) -> Vec<u8> {
    encode_npy("<f8", shape, &items.iter().flat_map(|item| item.to_le_bytes()).collect::<Vec<_>>())
}

#[test]
fn every_format_gives_the_same_matrix() {
    let compute_scores = |content: &[u8]| {
        let (named, features) = match_features(PATH_EDGES, content).unwrap();
        let dataset = Dataset::new(&named.graph).with_features(features).unwrap();
        let seeds = Seeds::from_classes([(0, 0), (3, 1)]).unwrap();
        let result = Auto::new().propagate_dataset(&dataset, &seeds).unwrap();
        (0..4).map(|node| result.confidence(node)).collect::<Vec<_>>()
    };
    let dense = encode_f64_npy("4, 2", &[1.0, 0.0, 0.0, 2.0, 3.0, 0.5, 0.0, 4.0]);
    let mut fortran = encode_f64_npy("4, 2", &[1.0, 0.0, 3.0, 0.0, 0.0, 2.0, 0.5, 4.0]);
    let flag = fortran.windows(5).position(|word| word == b"False").unwrap();
    fortran[flag..flag + 5].copy_from_slice(b"True ");
    let encode_sparse =
        |format: &str, names: [&str; 4], major: &[i64], minor: &[i64], values: &[f64]| {
            encode_npz(&[
                ("format", encode_npy("|S3", "", format.as_bytes())),
                (names[0], encode_i64_npy(&[4, 2])),
                (names[1], encode_i64_npy(major)),
                (names[2], encode_i64_npy(minor)),
                (names[3], encode_f64_npy(&format!("{},", values.len()), values)),
            ])
        };
    let (scipy, coo) = (["shape", "indptr", "indices", "data"], ["shape", "row", "col", "data"]);
    let shchur = ["attr_shape", "attr_indptr", "attr_indices", "attr_data"];
    let files = [
        fortran,
        encode_npz(&[("y", encode_f64_npy("1, 1", &[0.0])), ("arr_0", dense.clone())]),
        encode_sparse("csr", scipy, &[0, 1, 2, 4, 5], &[0, 1, 0, 1, 1], &[1.0, 2.0, 3.0, 0.5, 4.0]),
        encode_sparse(
            "csr",
            shchur,
            &[0, 1, 2, 4, 5],
            &[0, 1, 1, 0, 1],
            &[1.0, 2.0, 0.5, 3.0, 4.0],
        ),
        encode_sparse("csc", scipy, &[0, 2, 5], &[0, 2, 1, 2, 3], &[1.0, 3.0, 2.0, 0.5, 4.0]),
        encode_sparse(
            "coo",
            coo,
            &[3, 0, 1, 2, 2, 3],
            &[1, 0, 1, 0, 1, 1],
            &[1.0, 1.0, 2.0, 3.0, 0.5, 3.0],
        ),
        "7 1:1\n8 2:2\n7 1:3 2:0.5\n9 2:4\n".into(),
        "4 2\n3 0 4\n2 3 0.5\n1 0 2\n0 1 0\n".into(),
        "a,node,b,label,y\n0,3,4,x,1\n1,0,0,z,2\n3,2,0.5,,3\n0,1,2,,4\n".into(),
        "node,0,1\n3,0,4\n2,3,0.5\n1,0,2\n0,1,0\n".into(),
        "a;b\n1;0\n0;2\n3;0,5\n0;4\n".into(),
    ];
    let expected = compute_scores(&dense);
    for (index, file) in files.iter().enumerate() {
        assert_eq!(compute_scores(file), expected, "file {index}");
    }
    assert_ne!(compute_scores(b"a,b\n1,0\n3,0.5\n0,2\n0,4\n"), expected);
    let damaged = encode_sparse("csr", scipy, &[0, 1, 1, 1, 1], &[2], &[1.0]);
    assert_error(parse_features(damaged), &["damaged"]);
    let ambiguous = encode_npz(&[("a", dense.clone()), ("b", dense)]);
    assert_error(parse_features(ambiguous), &["one 2-D", "a.npy", "b.npy"]);
}

#[test]
fn wide_libsvm_stays_sparse() {
    let content: String = (0..5000).map(|row| format!("1 {}:1 100000:2\n", row + 1)).collect();
    let file = parse_features(content).unwrap();
    assert_eq!((file.matrix().node_count(), file.matrix().column_count()), (5000, 100_000));
}

#[test]
fn only_tables_have_missing_cells() {
    let file = parse_features("node,a,b\nu,,2\nv,NA,\nw,1,NaN\nx,3,4\n").unwrap();
    assert_eq!((file.matrix().node_count(), file.matrix().column_count()), (4, 2));
    let array = encode_f64_npy("2, 2", &[0.0, 1.0, f64::NAN, 3.0]);
    assert_error(parse_features(array), &["row 1, column 0", "NaN"]);
    assert_error(parse_features("node,a,b\nu,1,2\nv,3,4\nw,5\n"), &["line 4", "\"b\" is missing"]);
    assert_error(parse_features("node,a\nu,1\nv,inf\n"), &["line 3", "\"a\""]);
}

#[test]
fn files_and_seeds_add_isolated_nodes() {
    let (directory, mut named) = (TestDirectory::new(), parse_graph("a b\nb c\n").unwrap());
    let file = parse_features("node,size\nd,1\nb,2\ne,3\na,4\n").unwrap();
    file.add_nodes_to(&mut named).unwrap();
    let labels = directory.write_file("labels", "node,label\nd,red\nf,blue\n");
    let seeds = read_labels(labels, &ReadOptions::default()).unwrap().match_to(&mut named).unwrap();
    let features = file.match_to(&mut named).unwrap();
    assert_eq!(named.names.iter().collect::<String>(), "abcdef");
    assert_eq!(seeds.nodes(), [3, 5]);
    let has_rows: Vec<_> = (0..6).map(|node| features.has_row(node)).collect();
    assert_eq!(has_rows, [true, true, false, true, true, false]);
    let notes = named.notes.join("\n");
    assert!(notes.contains("2 nodes not in the graph") && notes.contains("2 nodes without a row"));
}

#[test]
fn mismatched_ids_are_errors() {
    let match_table = |content: &str| match_features(PATH_EDGES, content);
    assert_error(match_table("node,a\n0,1\n1,2\n0,3\n"), &["line 4", "\"0\" is on line 2"]);
    assert_error(match_table("node,a\nu,1\nv,2\n"), &["none of its ids", "\"u\""]);
    assert_error(match_table("node,a\n1,5\n2,6\n3,7\n4,8\n"), &["from 1 to 4", "from 0 to 3"]);
    let pandas_index = ",a\n0,1.5\n1,2.5\n2,3.5\n";
    assert_error(match_features("1 50\n50 90\n", pandas_index), &["unnamed id column"]);
    let shuffled = "paper,a\n3,1\n0,1\n7,2\n1,2\n2,1\n6,3\n5,3\n4,1\n";
    assert_error(parse_features(shuffled), &["\"paper\"", "--id-column 1"]);
}

#[test]
fn rows_without_ids_need_row_numbers_as_nodes() {
    let encode_rows = |count: usize| encode_f64_npy(&format!("{count}, 1"), &vec![1.0; count]);
    let count_nodes =
        |edges, count| match_features(edges, encode_rows(count)).map(|pair| pair.0.names.len());
    assert_eq!(count_nodes("0 1\n1 3\n", 4).unwrap(), 4);
    assert_eq!(count_nodes("0 1\n1 3\n", 5).unwrap(), 5);
    assert_error(count_nodes(PATH_EDGES, 3), &["3 rows", "from 0 to 3"]);
    assert_error(count_nodes(PATH_EDGES, 5), &["5 rows", "\"4 4\""]);
    assert_eq!(count_nodes("0 0\n0 1\n1 2\n2 3\n4 4\n", 5).unwrap(), 5);
    assert_error(count_nodes("1 2\n2 3\n", 3), &["3 rows", "from 1 to 3"]);
    assert_error(count_nodes("1 2\n2 3\n", 4), &["4 rows", "from 1 to 3"]);
    assert_error(count_nodes("a b\nb c\n", 3), &["not row numbers"]);

    let matrix = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n";
    let mut named = parse_graph_with("graph.mtx", matrix, &ReadOptions::default()).unwrap();
    let features = parse_features(encode_rows(3)).unwrap().match_to(&mut named).unwrap();
    assert!(features.node_count() == 3 && (0..3).all(|node| features.has_row(node)));
    assert_error(
        parse_features(encode_rows(4)).unwrap().match_to(&mut named),
        &["4 rows", "3 nodes"],
    );
}

#[test]
fn prediction_columns_are_matched_to_classes() {
    let predict = |classes: [&str; 2], content: &str| {
        let (directory, mut named) = (TestDirectory::new(), parse_graph("0 1\n2 3\n4 5\n")?);
        let (path, classes) =
            (directory.write_file("p", content), propagraph::io::Names::new(classes)?);
        let file =
            read_predictions(path, &ReadOptions::default(), &PointColumns::default(), &classes)?;
        let predictions = file.match_to(&mut named)?;
        let dataset = Dataset::new(&named.graph).with_base_predictions(predictions)?;
        let result =
            Auto::new().propagate_dataset(&dataset, &Seeds::from_classes([(0, 0), (2, 1)])?)?;
        Result::Ok(result.class_of(5))
    };
    let rows = "\n4,0.9,0.1\n5,0.9,0.1\n1,0.6,0.4\n3,0.4,0.6\n";
    for (classes, header, expected) in [
        (["decoy", "target"], "node,decoy,target", 0),
        (["decoy", "target"], "node,target,decoy", 1),
        (["a", "b"], "id,score_b,prob_a", 1),
        (["a", "b"], "node,p_b,p_a", 1),
        (["a", "b"], "node,0,1", 0),
        (["3", "7"], "node,7,3", 1),
        (["3", "7"], ",7,3", 1),
    ] {
        assert_eq!(
            predict(classes, &format!("{header}{rows}")).unwrap(),
            Some(expected),
            "{header}"
        );
    }
    assert_error(predict(["a", "b"], &format!("node,a,c{rows}")), &["column \"c\" is not a class"]);
    assert_error(predict(["1", "2"], &format!("node,0,1{rows}")), &["column \"0\" is not a class"]);
    assert_error(predict(["a", "b"], &format!("node,a,p_a{rows}")), &["\"a\" and \"p_a\""]);
    assert_error(predict(["a", "b"], "node,a\n4,1\n5,1\n"), &["no column for the class \"b\""]);
    assert_error(predict(["a", "b"], &"0.2,0.3,0.5\n".repeat(6)), &["3 columns", "is 2"]);
}
