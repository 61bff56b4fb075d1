use std::collections::HashMap;
use std::sync::Arc;

use ndarray::array;
use parquet::arrow::add_encoded_arrow_schema_to_metadata;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use propagraph::Task;
use propagraph::io::arrow_array::builder::{ListBuilder, StringBuilder};
use propagraph::io::arrow_array::types::{Float32Type, Int8Type};
use propagraph::io::arrow_array::*;
use propagraph::io::{
    Names, PointColumns, ReadOptions, read_labels, read_points, read_predictions, read_table,
    read_table_from_batches, read_values,
};
use rand::RngExt;

use crate::common::{assert_error_contains, seed_rng};
use crate::*;

fn build_strings(cells: &[&str]) -> ArrayRef {
    to_array(StringArray::from(cells.to_vec()))
}

fn build_floats(cells: &[f64]) -> ArrayRef {
    to_array(Float64Array::from(cells.to_vec()))
}

fn build_lists(lists: &[Option<&[f32]>]) -> ArrayRef {
    let lists = lists.iter().map(|list| list.map(|items| items.iter().copied().map(Some)));
    to_array(ListArray::from_iter_primitive::<Float32Type, _, _>(lists))
}

fn build_typed_batch() -> RecordBatch {
    let integer_dictionary = DictionaryArray::new(
        Int8Array::from(vec![None, Some(0)]),
        to_array(Int64Array::from(vec![7])),
    );
    build_batch([
        ("id", to_array(UInt64Array::from(vec![u64::MAX, u64::MAX - 1]))),
        ("small", to_array(Int8Array::from(vec![None, Some(-3)]))),
        ("hash", to_array(Int64Array::from(vec![1, (1 << 53) + 1]))),
        ("half", to_array(Float16Array::from(vec![half::f16::from_f32(0.5), half::f16::NAN]))),
        (
            "price",
            to_array(Decimal128Array::from(vec![150, -1]).with_precision_and_scale(9, 2).unwrap()),
        ),
        ("paid", to_array(BooleanArray::from(vec![None, Some(true)]))),
        ("day", to_array(Date32Array::from(vec![None, Some(2)]))),
        (
            "at",
            to_array(TimestampMillisecondArray::from(vec![1500, -1000]).with_timezone("+00:00")),
        ),
        ("clock", to_array(Time64MicrosecondArray::from(vec![0, 2_000_000]))),
        ("wait", to_array(DurationNanosecondArray::from(vec![0, 500_000_000]))),
        ("view", to_array(StringViewArray::from(vec![None, Some("a")]))),
        ("code", to_array(integer_dictionary)),
        ("nothing", to_array(NullArray::new(2))),
        ("embedding", build_lists(&[None, Some(&[1.0, 2.0])])),
    ])
}

#[test]
fn every_supported_type_is_converted_from_files_and_batches() {
    let batch = build_typed_batch();
    let batches =
        RecordBatchIterator::new([0, 1].map(|row| Ok(batch.slice(row, 1))), batch.schema());
    for named in [
        parse_table(encode_row_groups(&batch, 2, Compression::SNAPPY)),
        parse_table(encode_row_groups(&batch, 1, Compression::UNCOMPRESSED)),
        read_table_from_batches(batches, &ReadOptions::default(), &PointColumns::default()),
    ] {
        let named = named.unwrap();
        assert_eq!(
            named.names,
            Names::new(["18446744073709551615", "18446744073709551614"]).unwrap()
        );
        assert_eq!(
            format_table(&named.table).join("; "),
            "small: _ -3; hash: '1' '9007199254740993'; half: 0.5 _; price: 1.5 -0.01; paid: _ true; \
             day: _ 172800s; at: 1.5s -1s; clock: 0 2; wait: 0 0.5; view: _ 'a'; code: _ '7'; \
             nothing: _ _; embedding: [NaN, NaN] [1.0, 2.0]"
        );
    }
}

#[test]
fn csv_and_parquet_of_random_tables_agree() {
    for seed in 0..24 {
        let mut rng = seed_rng(seed);
        let row_count = rng.random_range(5..600);
        let mut sample_words = |words: &[&'static str]| -> Vec<_> {
            (0..row_count).map(|_| words[rng.random_range(0..words.len())]).collect()
        };
        let (plans, labels) =
            (sample_words(&["", "pro", "a, \"b\"", "é\nx", "007"]), sample_words(&["", "x", "y"]));
        let fees: Vec<_> = (0..row_count)
            .map(|_| rng.random_bool(0.9).then(|| rng.random::<f64>() - 0.5))
            .collect();
        let ids: Vec<_> = (0..row_count as i64).map(|row| i64::MAX - 3 * row).collect();
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(["fee", "plan", "id", "label"]).unwrap();
        for row in 0..row_count {
            let fee = fees[row].map_or(String::new(), |fee| fee.to_string());
            csv.write_record([&fee, plans[row], &ids[row].to_string(), labels[row]]).unwrap();
        }
        let batch = build_batch([
            ("fee", to_array(Float64Array::from(fees))),
            ("plan", build_strings(&plans)),
            ("id", to_array(Int64Array::from(ids))),
            ("label", build_strings(&labels)),
        ]);
        let parquet = encode_row_groups(&batch, rng.random_range(1..400), Compression::SNAPPY);
        let [from_csv, from_parquet] = [csv.into_inner().unwrap(), parquet].map(|bytes| {
            let named = parse_table(bytes).unwrap();
            (
                format!("{:?}", named.table),
                format_labels(&named.labels.unwrap(), &named.names),
                named.names,
            )
        });
        assert_eq!(from_csv, from_parquet, "seed {seed}");
        assert_eq!(from_csv.1.replace('_', ""), labels.join(" "));
    }
}

#[test]
fn parts_are_matched_by_name_and_partitions_become_columns() {
    let directory = TestDirectory::new();
    let dictionary = to_array(DictionaryArray::<Int8Type>::from_iter(["pro"]));
    let large_strings = to_array(LargeStringArray::from(vec!["basic"]));
    directory.write_file(
        "t/town=New%20York/part.10",
        encode_parquet([("plan", large_strings), ("fee", build_floats(&[2.5]))]),
    );
    directory.write_file(
        "t/town=New%20York/part.2",
        encode_parquet([("fee", to_array(Int16Array::from(vec![1]))), ("plan", dictionary)]),
    );
    directory.write_file(
        "t/town=__HIVE_DEFAULT_PARTITION__/part",
        encode_parquet([("fee", build_floats(&[3.0])), ("plan", to_array(NullArray::new(1)))]),
    );
    directory.write_file("t/.part.crc", "x");
    let root = directory.write_file("t/_SUCCESS", "").with_file_name("");
    let read = || read_table(&root, &ReadOptions::default(), &PointColumns::default());
    assert_eq!(
        format_table(&read().unwrap().table),
        ["fee: 1 2.5 3", "plan: 'pro' 'basic' _", "town: 'New York' 'New York' _"]
    );

    let write_part = |content: Vec<u8>| directory.write_file("t/town=z/last", content);
    write_part(encode_parquet([
        ("fee", to_array(Date32Array::from(vec![1]))),
        ("plan", build_strings(&["pro"])),
    ]));
    assert_error_contains(read(), &["row 4", "\"fee\" holds timestamps, but numbers"]);
    write_part(encode_parquet([("fee", build_floats(&[1.0]))]));
    assert_error_contains(read(), &["last", "lacks the column \"plan\""]);
    let part = write_part(b"fee,plan\n".into());
    assert_error_contains(read(), &["last", "not a Parquet file"]);
    assert_error_contains(propagraph::io::Output::create(Some(&part), &[&root]), &["is an input"]);
}

#[test]
fn the_index_of_pandas_names_the_rows() {
    for (index, name, expected) in [
        (r#""__index_level_0__""#, "__index_level_0__", "8 5"),
        (r#""Sch\u00fcler""#, "Schüler", "8 5"),
        (
            r#"{"kind": "range", "name": null, "start": 10, "stop": 14, "step": 2}"#,
            "other",
            "10 12",
        ),
        (r#"{"kind": "range", "name": null, "start": 0, "stop": 2, "step": 1}"#, "other", "0 1"),
    ] {
        let batch = build_batch([
            ("fee", build_floats(&[0.5, 1.5])),
            (name, to_array(Int64Array::from(vec![8, 5]))),
        ]);
        let metadata = HashMap::from([(
            "pandas".to_owned(),
            format!(r#"{{"index_columns": [{index}], "columns": []}}"#),
        )]);
        let schema = Arc::new(batch.schema().as_ref().clone().with_metadata(metadata));
        let named = parse_table(encode_row_groups(
            &batch.with_schema(schema).unwrap(),
            1,
            Compression::SNAPPY,
        ))
        .unwrap();
        assert_eq!(named.names.iter().collect::<Vec<_>>().join(" "), expected);
        assert_eq!(named.table.column_count(), 1 + usize::from(name == "other"));
    }
}

#[test]
fn errors_name_the_row_the_column_and_the_option() {
    let with_column =
        |name, array| encode_parquet([("fee", build_floats(&[1.0, 2.0])), (name, array)]);
    let binary = with_column("photo", to_array(BinaryArray::from(vec![&b"a"[..], b"b"])));
    assert_error_contains(parse_table(&binary), &["\"photo\"", "Binary", "--ignore-column photo"]);
    let (directory, ignore) = (TestDirectory::new(), vec!["photo".into()]);
    read_table(
        directory.write_file("t", binary),
        &ReadOptions::default(),
        &PointColumns { ignore, only: Vec::new() },
    )
    .unwrap();
    assert_error_contains(
        parse_table(with_column("v", build_lists(&[Some(&[1.0]), Some(&[1.0, 2.0])]))),
        &["row 2", "\"v\"", "length 2"],
    );
    assert_error_contains(
        parse_table(with_column("v", build_floats(&[0.0, f64::INFINITY]))),
        &["row 2", "infinite"],
    );
    assert_error_contains(
        parse_table(with_column("id", build_strings(&["a", "a"]))),
        &["row 2", "on row 1 too"],
    );
    assert_error_contains(
        parse_table(with_column("id", build_floats(&[1e17, 2.0]))),
        &["\"id\"", "lost"],
    );
}

#[test]
fn points_and_predictions_flatten_vectors() {
    let (directory, options, columns) =
        (TestDirectory::new(), ReadOptions::default(), PointColumns::default());
    let vectors = build_lists(&[Some(&[0.25, 0.75]), Some(&[1.0, 0.0])]);
    let with_column = |name, array| {
        directory.write_file("t", encode_parquet([("v", vectors.clone()), (name, array)]))
    };
    let points = read_points(
        with_column("paid", to_array(BooleanArray::from(vec![true, false]))),
        &options,
        &columns,
    );
    assert_eq!(points.unwrap().points.to_array(), array![[0.25, 0.75, 1.0], [1.0, 0.0, 0.0]]);
    assert_error_contains(
        read_points(with_column("x", build_floats(&[1.0, f64::NAN])), &options, &columns),
        &["row 2", "\"x\""],
    );
    assert_error_contains(
        read_points(with_column("x", build_strings(&["a", "b"])), &options, &columns),
        &["\"x\"", "--ignore-column"],
    );
    let file = read_predictions(
        with_column("node", build_strings(&["a", "b"])),
        &options,
        &columns,
        &Names::numbered(2),
    )
    .unwrap();
    assert_eq!((file.matrix().column_count(), file.ids().unwrap().len()), (2, 2));
}

#[test]
fn labels_follow_the_rules_for_text() {
    let (directory, options, names) =
        (TestDirectory::new(), ReadOptions::default(), Names::new(["a", "b", "c"]).unwrap());
    let write_labels = |labels| {
        directory.write_file(
            "labels",
            encode_parquet([("label", labels), ("node", build_strings(&["c", "b", "a"]))]),
        )
    };
    let path = write_labels(build_floats(&[7.0, f64::NAN, 2.0]));
    assert_eq!(format_labels(&read_labels(&path, &options).unwrap(), &names), "2 _ 7");
    let seeds =
        read_values(&path, &options).unwrap().match_to(&mut build_edgeless_graph(&names)).unwrap();
    assert_eq!(seeds.values(), [2.0, 7.0]);
    assert_error_contains(
        read_labels(write_labels(to_array(Int32Array::from(vec![0, -1, 1]))), &options),
        &["--missing-label -1"],
    );

    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.extend([Some(vec![Some("x, y"), Some("z")]), None, Some(vec![Some("z")])]);
    let labels = read_labels(write_labels(to_array(lists.finish())), &options).unwrap();
    let seeds = labels.match_to(&mut build_edgeless_graph(&names)).unwrap();
    assert_eq!(*labels.classes(), Names::new(["x, y", "z"]).unwrap());
    assert_eq!((seeds.task(), seeds.nodes()), (Task::LabelSets, &[0, 2][..]));
}

#[test]
fn corrupt_files_never_panic() {
    let (directory, mut rng, mut error_count) = (TestDirectory::new(), seed_rng(1), 0);
    for compression in [Compression::UNCOMPRESSED, Compression::SNAPPY] {
        let intact = encode_row_groups(&build_typed_batch(), 2, compression);
        for _ in 0..1000 {
            let mut bytes = intact.clone();
            for _ in 0..rng.random_range(1..4) {
                bytes[rng.random_range(0..intact.len())] = rng.random();
            }
            let path = directory.write_file("t", bytes);
            error_count += usize::from(
                read_table(path, &ReadOptions::default(), &PointColumns::default()).is_err(),
            );
        }
        assert_error_contains(parse_table(&intact[..intact.len() - 1]), &["cut short"]);
    }
    assert!(error_count > 500, "{error_count}");
}

#[test]
fn a_page_header_cannot_claim_gigabytes() {
    let mut bytes = encode_parquet([("fee", build_floats(&[0.5; 100]))]);
    bytes[6..14].copy_from_slice(b"\x15\xfe\xff\xff\xff\x0f\x15\x02");
    assert_error_contains(parse_table(bytes), &["page header at offset 4"]);
}

#[test]
fn a_dictionary_of_booleans_is_text() {
    // PyArrow stores plain Booleans, and declares the dictionary in the embedded schema.
    let values = to_array(BooleanArray::from(vec![true, false, true]));
    let batch = build_batch([("paid", values.clone())]);
    let declared =
        build_batch([("paid", to_array(DictionaryArray::new(Int8Array::from(vec![0]), values)))]);
    let mut properties = WriterProperties::default();
    add_encoded_arrow_schema_to_metadata(&declared.schema(), &mut properties);
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    let table = parse_table(writer.into_inner().unwrap()).unwrap().table;
    assert_eq!(format_table(&table), ["paid: 'True' 'False' 'True'"]);
}
