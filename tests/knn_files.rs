//! Points from NumPy arrays, text tables and LIBSVM files.
#![cfg(feature = "io")]

mod common;

use std::io::Write;

use common::assert_error_contains;
use ndarray::{Array2, array};
use propagraph::Result;
use propagraph::io::{NamedPoints, PointColumns, ReadOptions, read_points};
use propagraph::knn::Knn;

fn read_with(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
    columns: &PointColumns,
) -> Result<NamedPoints> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    read_points(file.path(), options, columns)
}

fn read_default(bytes: impl AsRef<[u8]>) -> Result<NamedPoints> {
    read_with(bytes, &ReadOptions::default(), &PointColumns::default())
}

fn encode_npy(descriptor: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{descriptor}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}"
    );
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

/// Each row's id and label.
fn format_rows(table: &NamedPoints) -> Vec<String> {
    let (mut named, labels) = (table.graph(&Knn::new()).unwrap(), table.labels.as_ref().unwrap());
    let seeds = labels.match_to(&mut named).unwrap();
    let get_label =
        |row| seeds.class_of(row).and_then(|class| labels.classes().get(class)).unwrap_or_default();
    named.names.iter().enumerate().map(|(row, id)| format!("{id}={}", get_label(row))).collect()
}

#[test]
fn npy_dtype_order_and_compression_do_not_change_points() {
    let by_rows = encode_npy("|u1", "False", "(2, 4)", &[1, 2, 3, 4, 5, 6, 7, 8]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&by_rows).unwrap();
    for file in [
        gzip.finish().unwrap(),
        by_rows,
        encode_npy(
            ">i2",
            "True",
            "(2, 4)",
            &[1, 5, 2, 6, 3, 7, 4, 8].map(i16::to_be_bytes).concat(),
        ),
        encode_npy(
            "<f8",
            "False",
            "(2, 2, 2)",
            &[1., 2., 3., 4., 5., 6., 7., 8.].map(f64::to_le_bytes).concat(),
        ),
        encode_npy(
            "<f4",
            "True",
            "(2, 2, 2)",
            &[1., 5., 3., 7., 2., 6., 4., 8.].map(f32::to_le_bytes).concat(),
        ),
    ] {
        assert_eq!(
            read_default(file).unwrap().points.to_array(),
            array![[1., 2., 3., 4.], [5., 6., 7., 8.]]
        );
    }
}

#[test]
fn coordinates_keep_f64_precision() {
    let times = [1.0, 1_700_000_000.25, 1e-300];
    let expected = Array2::from_shape_vec((3, 1), times.to_vec()).unwrap();
    let array = encode_npy("<f8", "False", "(3,)", &times.map(f64::to_le_bytes).concat());
    assert_eq!(read_default(array).unwrap().points.to_array(), expected);
    assert_eq!(read_default("1\n1700000000.25\n1e-300\n").unwrap().points.to_array(), expected);
}

#[test]
fn table_dialects_give_the_same_points_ids_and_labels() {
    for text in [
        "id,a,b,label\np,1.5,1,cat\nq,2,0,\nr,-3,1,dog\n",
        "\u{feff}Class;a;b;Name\r\ncat;1,5;TRUE;p\r\n;2;FALSE;q\r\ndog;-3;TRUE;r\r\n;;;\r\n",
        ",sample_id,a,b,target\n0,p,1.5,1,cat\n1,q,2,0,\n2,r,-3,1,dog\n",
        "\"a\" \"b\" \"label\"\n\"p\" 1.5 1 \"cat\"\n\"q\" 2 0 NA\n\"r\" -3 1 \"dog\"\n",
        "Measurements\n\npet\ta\tb\tlabel\np\t1.5\t1\tcat\nq\t2\t0\nr\t-3\t1\tdog\nTotal\t0.5\t2\n",
    ] {
        let table = read_default(text).unwrap();
        assert_eq!(table.points.to_array(), array![[1.5, 1.0], [2.0, 0.0], [-3.0, 1.0]], "{text}");
        assert_eq!(format_rows(&table), ["p=cat", "q=", "r=dog"], "{text}");
    }
}

#[test]
fn pandas_numeric_header_is_not_a_point() {
    for text in ["0,1\n0.5,2.0\n3.0,1.5\n", ",0,1\n0,0.5,2\n1,3,1.5\n", "0.5,2\n3,1.5\n"] {
        assert_eq!(
            read_default(text).unwrap().points.to_array(),
            array![[0.5, 2.0], [3.0, 1.5]],
            "{text}"
        );
    }
    assert_eq!(read_default("0,1\n0.5,2\n3,1.5\n").unwrap().points.rows(), 3);
    assert_error_contains(
        read_default(",7.5,2\n1.5,2,3\n4.5,5,6\n"),
        &["column 1", "first row", "blank"],
    );
}

#[test]
fn columns_can_be_chosen() {
    let text = "x,y,remark,species\n0,5,old,a\n1,6,old,\n2,7,new,b\n";
    assert_error_contains(read_default(text), &["line 2", "column \"remark\"", "--ignore-column"]);
    let options = ReadOptions { label_column: Some("species".into()), ..ReadOptions::default() };
    let ignore = PointColumns { ignore: vec!["3".into()], ..PointColumns::default() };
    let table = read_with(text, &options, &ignore).unwrap();
    assert_eq!(
        (table.points.columns(), format_rows(&table)),
        (2, ["0=a", "1=", "2=b"].map(String::from).to_vec())
    );
    let only = PointColumns { only: vec!["y".into()], ..PointColumns::default() };
    assert_eq!(
        read_with(text, &options, &only).unwrap().points.to_array(),
        array![[5.], [6.], [7.]]
    );
    assert_error_contains(read_with("x,y\n1,2\n", &options, &only), &["species", "not a column"]);
    assert_error_contains(
        read_with(encode_npy("|u1", "False", "(1, 1)", &[1]), &options, &only),
        &["NumPy"],
    );

    let options = ReadOptions { value_column: Some("y".into()), ..ReadOptions::default() };
    let table = read_with("x;y\n1;2,5\n2;\n", &options, &PointColumns::default()).unwrap();
    let mut named = table.graph(&Knn::new()).unwrap();
    assert_eq!(table.labels.unwrap().match_to(&mut named).unwrap().values(), [2.5]);
}

#[test]
fn libsvm_allows_implicit_zeros_and_missing_labels() {
    for text in
        ["# made by hand\n+1 1:0.5 3:2\n2:-1 # unknown\n\n-1\n", "+1 qid:7 2:2 0:0.5\n 1:-1\n-1\n"]
    {
        let table = read_default(text).unwrap();
        assert_eq!(table.points.to_array(), array![[0.5, 0., 2.], [0., -1., 0.], [0., 0., 0.]]);
        assert_eq!(format_rows(&table), ["0=+1", "1=", "2=-1"]);
    }
}

#[test]
fn invalid_cell_errors_name_the_row_and_column() {
    assert_error_contains(
        read_default("a,b\n1,2\n3,NaN\n5,6\n"),
        &["line 3", "column \"b\"", "NaN"],
    );
    assert_error_contains(
        read_default("a,b\n1,2\nthree,4\n5,6\n"),
        &["line 3", "column \"a\"", "three"],
    );
    assert_error_contains(read_default("1,2\n3,inf\n5,6\n"), &["line 2", "column 2", "finite"]);
    assert_error_contains(read_default("1,2,3\n4,,6\n7,8,9\n"), &["line 2", "column 2", "blank"]);
    assert_error_contains(read_default("1,2,3\n4,5\n7,8,9\n"), &["line 2", "column 3", "missing"]);
    assert_error_contains(
        read_default("1,2\n3,4,5\n6,7\n"),
        &["line 2", "column 3", "equally long"],
    );
    assert_error_contains(read_default("id,a\np,1\nq,2\np,3\n"), &["line 4", "\"p\"", "line 2"]);
    assert_error_contains(read_default("1 1:2\n1 1:x\n"), &["line 2", "column 1", "\"x\""]);
    assert_error_contains(read_default("1 1:2\n1 1:2 1:3\n"), &["line 2", "column 1", "twice"]);
    assert_error_contains(read_default("1 4000000000:2\n"), &["too sparse"]);
    assert_error_contains(read_default("1 200000000:2\n"), &["too sparse"]);
    assert_error_contains(read_default("a,b\n"), &["points"]);
    assert_error_contains(read_default(""), &["no points"]);
    let cells = [0.0, 1.0, f32::NAN, 2.0].map(f32::to_le_bytes).concat();
    assert_error_contains(
        read_default(encode_npy("<f4", "True", "(2, 2)", &cells)),
        &["row 0, column 1", "NaN"],
    );
    assert_error_contains(read_default(encode_npy("<f4", "False", "(0, 2)", &[])), &["no points"]);
    assert!(read_default(encode_npy("<f4", "False", "(9000000000, 2)", &cells)).is_err());
}

#[test]
fn a_long_table_reads_the_same_with_and_without_the_fast_path() {
    let row = |row: usize, padding: &str| {
        let label = ["", "cat", "7.0", "a b"][row % 4];
        format!("r{row},{padding}{},{label},{padding}-{row}e-2\n", row as f64 / 8.0)
    };
    let table = |padding| {
        format!(
            "id,x,label,y\n{}",
            (0..30_000).map(|index| row(index, padding)).collect::<String>()
        )
    };
    let (plain, padded) = (read_default(table("")).unwrap(), read_default(table(" ")).unwrap());
    assert_eq!(plain.points.to_array(), padded.points.to_array());
    assert_eq!(plain.points.to_array().row(29_999).to_vec(), [3749.875, -299.99]);
    assert_eq!(format_rows(&plain), format_rows(&padded));
    assert_eq!(format_rows(&plain)[29_996..], ["r29996=", "r29997=cat", "r29998=7", "r29999=a b"]);
    assert_error_contains(
        read_default(table("") + "r29000,1,cat,2\n"),
        &["line 30002", "line 29002"],
    );
    assert_error_contains(read_default(table("") + "last,1,cat,inf\n"), &["line 30002", "finite"]);
}

fn list_ids(table: &NamedPoints) -> String {
    table.names.iter().collect::<Vec<_>>().join(" ")
}

#[test]
fn embeddings_are_named_points_with_or_without_a_count_line() {
    for count_line in ["4 1\n", ""] {
        let table = read_default(format!("{count_line}2 0.0\n0 9.0\n3 0.1\n1 9.1\n")).unwrap();
        assert_eq!(list_ids(&table), "2 0 3 1");
        assert_eq!(table.points.to_array(), array![[0.0], [9.0], [0.1], [9.1]]);
    }
    let tokens = ["the", ",", "\"", "of", "#", "nan", "1.0", "and", "1", "</s>", "id", "to", "é"];
    let lines: String = tokens.iter().map(|token| format!("{token} 0.5 -1e-2 \r\n")).collect();
    for count_line in ["13 2\n", ""] {
        let table = read_default(format!("{count_line}{lines}")).unwrap();
        assert_eq!(list_ids(&table), tokens.join(" "));
        assert_eq!(table.points.to_array().row(12).to_vec(), [0.5, -0.01]);
    }
    let wide: String = [70, 5, 31].map(|id| format!("{id}{}\n", " 0.25".repeat(16))).concat();
    let table = read_default(wide).unwrap();
    assert_eq!((list_ids(&table), table.points.columns()), ("70 5 31".into(), 16));

    assert_error_contains(
        read_default("3 2\na 0.5 1.5\nb 1.5 2.5\n"),
        &["declares 3 rows", "2 follow"],
    );
    assert_error_contains(
        read_default("2 2\na 0.5 1.5\nb 1.5 2.5 3.5\n"),
        &["line 3", "3 coordinates"],
    );
    assert_error_contains(read_default("2 2\na 0.5 1.5\na 1.5 2.5\n"), &["line 3", "line 2"]);
}

#[test]
fn a_first_column_of_integers_is_not_guessed_to_be_ids() {
    let text = "70 0.5 1.5\n5 1.5 2.5\n31 2.5 0.5\n";
    assert_error_contains(read_default(text), &["--id-column 1", "--use-column"]);
    let options = ReadOptions { node_column: Some("1".into()), ..ReadOptions::default() };
    assert_eq!(list_ids(&read_with(text, &options, &PointColumns::default()).unwrap()), "70 5 31");
    let all = PointColumns { only: ["1", "2", "3"].map(String::from).into(), ignore: Vec::new() };
    assert_eq!(read_with(text, &ReadOptions::default(), &all).unwrap().points.columns(), 3);
    for text in [
        "2 1\n3 4\n5 6\n",
        "2 1\n0.5 2.5\n1.5 3.5\n",
        "70,0.5\n5,1.5\n31,2.5\n",
        "7 0.5\n7 1.5\n3 2.5\n",
    ] {
        assert_eq!(read_default(text).unwrap().points.to_array().dim(), (3, 2), "{text}");
    }
    assert_error_contains(read_default("id,x\n1,0.5\nNA,1.5\n3,2.5\n"), &["line 3", "no id"]);
}

#[test]
fn missing_label_markers_and_inferred_rows_are_unlabelled() {
    let options = ReadOptions { missing_labels: vec!["-1".into()], ..ReadOptions::default() };
    for text in ["x,label\n0.5,0\n1.5,-1\n2.5,1\n", "0 1:0.5\n-1 1:1.5\n1 1:2.5\n"] {
        assert_error_contains(read_default(text), &["--missing-label -1"]);
        let table = read_with(text, &options, &PointColumns::default()).unwrap();
        assert_eq!(format_rows(&table), ["0=0", "1=", "2=1"]);
    }
    let table =
        read_default("node,label,status,x\np,a,seed,1\nq,a,inferred,2\nr,b,seed,3\n").unwrap();
    assert_eq!(format_rows(&table), ["p=a", "q=", "r=b"]);
}

#[test]
fn a_mostly_blank_last_column_holds_labels() {
    for (width, header, column) in [(3, true, "species"), (70, true, "species"), (3, false, "4")] {
        let names: String = (0..width).map(|index| format!("m{index}x,")).collect();
        let mut text = if header { names + "species\n" } else { String::new() };
        for label in ["", "7", "", "", "", "", "", "8", ""] {
            text += &format!("{}{label}\n", "1.5,".repeat(width));
        }
        let options = ReadOptions { label_column: Some(column.into()), ..ReadOptions::default() };
        let table = read_with(&text, &options, &PointColumns::default()).unwrap();
        assert_eq!(table.points.to_array().dim(), (9, width));
        assert_eq!(format_rows(&table).concat(), "0=1=72=3=4=5=6=7=88=");
        assert_error_contains(read_default(text), &["--label-column"]);
    }
}
