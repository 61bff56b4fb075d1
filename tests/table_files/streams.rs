use propagraph::io::arrow_array::{Float64Array, Int64Array};
use propagraph::io::{ReadOptions, RequiredColumns, RowIds, TableReader};
use propagraph::{Column, Result, Table};

use crate::common::assert_error_contains;
use crate::{TestDirectory, encode_parquet, format_table, to_array};

fn read_batches(
    content: impl AsRef<[u8]>,
    columns: RequiredColumns<'_>,
) -> Result<Vec<(Table<'static>, RowIds)>> {
    let directory = TestDirectory::new();
    let path = directory.write_file("rows", content);
    propagraph::with_threads(1, || {
        TableReader::open(path, &ReadOptions::default(), columns)?.collect()
    })?
}

#[test]
fn batches_hold_the_required_columns_of_all_rows_in_order() {
    let rows = || 0..200_000i64;
    let text: String = rows().map(|row| format!("{},{},{row}.5,1\n", row % 7, row / 2)).collect();
    let parquet = encode_parquet([
        ("zip", to_array(Int64Array::from_iter_values(rows().map(|row| row % 7)))),
        ("id", to_array(Int64Array::from_iter_values(rows().map(|row| row / 2)))),
        ("fee", to_array(Float64Array::from_iter_values(rows().map(|row| row as f64 + 0.5)))),
    ]);
    for content in [format!("zip,id,fee,extra\n{text}").into_bytes(), parquet] {
        let batches =
            read_batches(&content, RequiredColumns::Named(&[("fee", false), ("zip", true)]))
                .unwrap();
        assert!(batches.len() > 1);
        let mut expected = rows();
        for (table, ids) in &batches {
            assert_eq!(table.column_names().unwrap(), ["zip", "fee"]);
            let [Column::Text { codes, values }, Column::Numbers(fees)] = table.columns().unwrap()
            else {
                panic!()
            };
            for (index, row) in (0..table.row_count()).zip(&mut expected) {
                assert_eq!(
                    (&values[codes[index] as usize], fees[index]),
                    (&(row % 7).to_string(), row as f64 + 0.5)
                );
                assert_eq!(ids.get(index).unwrap(), (row / 2).to_string());
            }
        }
        assert_eq!(expected.next(), None);
        assert_error_contains(
            read_batches(&content, RequiredColumns::Named(&[("age", false)])),
            &["lacks the column \"age\""],
        );
    }
}

#[test]
fn a_word_makes_text_and_a_header_alone_gives_no_batch() {
    let columns = RequiredColumns::Named(&[("fee", false), ("plan", true)]);
    let batches = read_batches("plan,fee\na,1\nb,free\n", columns).unwrap();
    assert_eq!(format_table(&batches[0].0), ["plan: 'a' 'b'", "fee: '1' 'free'"]);
    assert_eq!(batches[0].1.get(1).unwrap(), "1");
    assert!(read_batches("plan,fee\n", columns).unwrap().is_empty());
}

#[test]
fn arrays_and_libsvm_are_matrices_with_row_numbers() {
    let header =
        format!("{:117}\n", "{'descr': '|u1', 'fortran_order': False, 'shape': (70000, 3), }");
    let array = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[1; 210_000]].concat();
    for content in [array, "1 1:2 9:1\n".repeat(90_000).into(), "1 2:2\n".repeat(90_000).into()] {
        let batches = read_batches(&content, RequiredColumns::Positional(3)).unwrap();
        let [(first, _), (last, ids)] = &batches[..] else { panic!("{} batches", batches.len()) };
        assert_eq!(
            first.row_count() + last.row_count(),
            if content[0] == b'1' { 90_000 } else { 70_000 }
        );
        assert_eq!(
            (last.matrix().unwrap().column_count(), ids.get(0).unwrap()),
            (3, first.row_count().to_string().into())
        );
    }
}
