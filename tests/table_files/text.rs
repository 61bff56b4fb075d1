use propagraph::Column;
use propagraph::io::{PointColumns, ReadOptions, read_features};

use crate::common::assert_error_contains;
use crate::{TestDirectory, format_labels, format_table, parse_table};

#[test]
fn dialects_give_the_same_mixed_columns() {
    for text in [
        "id,age,zip,category,label\np,1.5,01234,\"a, b\",x\nq,?,98765,,\nr,NA,,c,y\n",
        "Report\r\n\r\nid;age;zip;category;label\r\np;1,5;01234;a, b;x\r\nq;;98765;;\r\nr;NaN;;c;y\r\n",
    ] {
        let named = parse_table(text).unwrap();
        assert_eq!(
            format_table(&named.table),
            ["age: 1.5 _ _", "zip: '01234' '98765' _", "category: 'a, b' _ 'c'"]
        );
        assert_eq!(format_labels(&named.labels.unwrap(), &named.names), "x _ y");
    }
}

#[test]
fn a_header_is_detected_above_text_and_a_data_row_is_not() {
    let rows = "convex,brown\nflat,white\nconvex,white\nflat,brown\nflat,brown\n";
    let table = parse_table(format!("shape,colour\n{rows}")).unwrap().table;
    assert_eq!(
        (table.row_count(), table.column_names().unwrap().join(",")),
        (5, "shape,colour".into())
    );
    let table = parse_table(rows).unwrap().table;
    assert_eq!((table.row_count(), table.column_names()), (5, None));
}

#[test]
fn a_late_word_makes_its_column_text_in_narrow_and_wide_tables() {
    for (width, word) in [(2, "many"), (70, "007"), (2, "9007199254740993")] {
        let header: Vec<_> = (0..width).map(|column| format!("m{column}x")).collect();
        let row = "2.5,".repeat(width - 1);
        let text = format!("{}\n{}", header.join(","), format!("{row}3\n").repeat(40_000 / width));
        assert_eq!(parse_table(&text).unwrap().table.matrix().is_some(), width == 70);
        let table = parse_table(format!("{text}{row}{word}\n{row}4\n")).unwrap().table;
        let columns = table.columns().unwrap();
        assert_eq!(columns[0], Column::Numbers(vec![2.5; 40_000 / width + 2]));
        assert_eq!(
            columns[width - 1],
            Column::from_text([vec!["3"; 40_000 / width], vec![word, "4"]].concat())
        );
    }
}

#[test]
fn unicode_forms_of_a_category_are_one_value() {
    let named =
        parse_table("fee,town\n1,T\u{f6}lz\n2,To\u{308}lz\n3,\u{ff34}\u{f6}lz\0\n").unwrap();
    assert_eq!(named.table.columns().unwrap()[1], Column::from_text(["T\u{f6}lz"; 3]));
}

#[test]
fn a_first_column_of_dates_is_kept_beside_an_id_column() {
    let named = parse_table("day,fee,id\n2024-01-15,1,p\n2024-02-20,2,q\n").unwrap();
    assert_eq!(named.table.column_names().unwrap(), ["day", "fee"]);
}

#[test]
fn a_totals_row_is_skipped_beside_text() {
    let named = parse_table("name,plan,fee\nada,pro,2\nbob,pro,3\nTotal,,5\n").unwrap();
    assert_eq!(format_table(&named.table), ["plan: 'pro' 'pro'", "fee: 2 3"]);
}

#[test]
fn malformed_rows_are_errors() {
    assert_error_contains(parse_table("a,b\n1,x\n2\n3,x\n"), &["line 3", "\"b\" is missing"]);
    assert_error_contains(parse_table("a,b\n1,x\ninf,x\n2,y\n"), &["line 3", "finite"]);
    assert_error_contains(parse_table(b"a,b\n1,x\n2,\xe9\n"), &["line 3", "UTF-8"]);
    assert_error_contains(parse_table("a,a\n1,x\n2,x\n"), &["two columns", "--ignore-column"]);
}

#[test]
fn feature_tables_with_text_are_encoded() {
    let directory = TestDirectory::new();
    let path =
        directory.write_file("features", "node,a,city\nu,1.5,Ulm\nv,2.5,Ulm\nw,0,Kiel\nx,1,Kiel\n");
    let file = read_features(path, &ReadOptions::default(), &PointColumns::default()).unwrap();
    let mut named = crate::build_edgeless_graph(file.ids().unwrap());
    assert_eq!(file.match_to(&mut named).unwrap().column_count(), 3);
    assert!(named.notes.iter().any(|note| note.contains("city (2)")), "{:?}", named.notes);
}
