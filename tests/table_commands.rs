//! End-to-end tests of `--points` on mixed tables, `--save-model` and `predict`.
#![cfg(feature = "cli")]

use std::fs;
use std::process::Command;

const ROW_COUNT: usize = 90;
const SPECIES: [&str; 2] = ["cat", "dog"];

struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    /// `pets.csv` labels every third row. Only `sound` and `weight` tell the classes apart, and
    /// `income` is noise in larger units. `full.csv` has every label, in a column `species`.
    fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        let format_table = |label_column: &str, step: usize| {
            let format_row = |row: usize| {
                let (class, income) = (row % 2, row * 7919 % 1009 * 100);
                let weight =
                    if row == 5 { "?".into() } else { format!("{}.{}", 3 + 9 * class, row % 7) };
                let label = if row.is_multiple_of(step) { SPECIES[class] } else { "" };
                let (sound, zip) = (["meow", "bark"][class], 7001 + row % 3);
                format!("p{row},{weight},{sound},{income},{zip},remark {row},{label}\n")
            };
            let rows: String = (0..ROW_COUNT).map(format_row).collect();
            format!("id,weight,sound,income,zip,remark,{label_column}\n{rows}")
        };
        directory.write_file("pets.csv", &format_table("label", 3));
        directory.write_file("full.csv", &format_table("species", 1));
        directory
    }

    fn write_file(&self, name: &str, content: &str) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    /// Returns standard output and standard error.
    #[track_caller]
    fn run(&self, arguments: &str, exit_code: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_propagraph"));
        let output =
            command.args(arguments.split(' ')).current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(exit_code), "{arguments}: {stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn assert_stderr_contains(&self, arguments: &str, exit_code: i32, expected: &str) {
        let (_, stderr) = self.run(arguments, exit_code);
        assert!(stderr.contains(expected), "{expected:?} in {stderr}");
    }
}

fn get_column(table: &str, column: usize) -> Vec<&str> {
    table.lines().skip(1).map(|row| row.split(',').nth(column).unwrap()).collect()
}

fn count_correct(table: &str) -> usize {
    let labels = get_column(table, 1).into_iter().take(ROW_COUNT).enumerate();
    labels.filter(|&(row, label)| label == SPECIES[row % 2]).count()
}

#[test]
fn a_mixed_table_is_labelled_and_each_column_is_reported() {
    let directory = TestDirectory::new();
    let (labels, summary) = directory.run("label --points pets.csv", 0);
    assert_eq!(count_correct(&labels), ROW_COUNT);
    for note in ["numbers: weight, income, zip", "categories: sound (2)", "left out: remark"] {
        assert!(summary.contains(note), "{summary}");
    }
    directory.assert_stderr_contains("info --points pets.csv --categorical zip", 0, "zip (3)");
    directory.assert_stderr_contains("info --points pets.csv --numeric sound", 2, "not numeric");
    directory.assert_stderr_contains(
        "info --points pets.csv --numeric age",
        2,
        "no column \"age\"",
    );
    directory.assert_stderr_contains("info pets.csv --categorical zip", 2, "need --points");
}

#[test]
fn an_explicit_euclidean_metric_keeps_raw_units() {
    let directory = TestDirectory::new();
    let run = |flags| directory.run(&format!("label --points pets.csv -m harmonic {flags}"), 0).0;
    assert!(count_correct(&run("--metric euclidean")) < 75);
    assert_eq!(run("--metric euclidean"), run("--no-standardise"));
    assert!(count_correct(&run("--metric euclidean --standardise")) > 85);
}

#[test]
fn every_command_takes_a_mixed_table() {
    let directory = TestDirectory::new();
    for command in [
        "suggest",
        "audit",
        "evaluate --trials 1 --rate 30% -m slp",
        "evaluate --trials 1 --rate 30% -m auto slp",
        "smooth --value-column income",
        "smooth --value-column income -m auto",
    ] {
        directory.assert_stderr_contains(&format!("{command} --points pets.csv"), 0, "sound (2)");
    }
    let (clusters, _) = directory.run("cluster --points pets.csv -k 2 --neighbours 5", 0);
    let clusters = get_column(&clusters, 1);
    assert!((0..ROW_COUNT).all(|row| (clusters[row] == clusters[0]) == (row % 2 == 0)));
}

#[test]
fn labels_from_another_file_are_not_features() {
    let directory = TestDirectory::new();
    directory.write_file("named.csv", "id,species\np0,a\np1,b\np2,b\n");
    directory.write_file("copied.csv", "id,label\np0,cat\np1,dog\n");
    for flags in ["named.csv", "copied.csv"] {
        let arguments = format!("info --points full.csv --labels {flags}");
        directory.assert_stderr_contains(&arguments, 0, "species (ignored)");
    }
    let arguments = "info --points full.csv --labels copied.csv --categorical species";
    directory.assert_stderr_contains(arguments, 0, "species (2)");
    let (_, summary) = directory.run("info --points pets.csv --labels named.csv", 0);
    assert!(summary.contains("categories: sound (2)\n"), "{summary}");
}

#[test]
fn labels_of_absent_rows_do_not_misalign_the_features() {
    let directory = TestDirectory::new();
    directory.write_file("seeds.csv", "id,label\nabsent,dog\np3,dog\np0,cat\np4,cat\np7,dog\n");
    let (labels, _) = directory.run("label --points pets.csv -l seeds.csv --save-model m", 0);
    assert_eq!(count_correct(&labels), ROW_COUNT);
    assert!(labels.ends_with("absent,dog,1.000000,seed\n"), "{labels}");
    assert_eq!(count_correct(&directory.run("predict m pets.csv", 0).0), ROW_COUNT);
}

#[test]
fn predict_matches_columns_by_name_and_flags_far_rows() {
    let directory = TestDirectory::new();
    directory.run("label --points full.csv --label-column species --save-model m.pgmodel", 0);
    let header = "zip,sound,id,extra,income,weight\n";
    let rows = "7001,bark,a,x,50000,12.2\n7002,meow,b,x,40000,\n7003,moo,c,x,30000,900\n";
    directory.write_file("new.csv", &format!("{header}{rows}"));
    let (table, summary) = directory.run("predict m.pgmodel new.csv --scores", 0);
    assert!(table.starts_with("node,label,confidence,status,far,score_cat,score_dog\n"));
    assert_eq!(get_column(&table, 0), ["a", "b", "c"]);
    assert_eq!(get_column(&table, 1), ["dog", "cat", "dog"]);
    let far = get_column(&table, 4);
    assert_eq!((far[0], far[2]), ("false", "true"));
    let far_count = far.iter().filter(|&&flag| flag == "true").count();
    assert!(summary.contains(&format!("3 rows, {far_count} of them far")), "{summary}");

    directory.write_file("empty.csv", header);
    let (table, _) = directory.run("predict m.pgmodel empty.csv", 0);
    assert_eq!(table, "node,label,confidence,status,far\n");
    directory.write_file("narrow.csv", "id,weight\na,1\n");
    directory.assert_stderr_contains("predict m.pgmodel narrow.csv", 1, "lacks the column");
    directory.write_file("word.csv", &format!("{header}7001,bark,a,x,much,12\n"));
    directory.assert_stderr_contains("predict m.pgmodel word.csv -o out.csv", 1, "\"much\"");
    assert!(!directory.0.path().join("out.csv").exists());
    directory.assert_stderr_contains("predict pets.csv new.csv", 1, ".pgmodel");
}

#[test]
fn predict_accepts_another_date_format_only_if_it_is_unambiguous() {
    let directory = TestDirectory::new();
    directory
        .write_file("days.csv", "id,day,label\nx,2021-01-05,a\ny,2021-01-06,\nz,2021-09-01,b\n");
    directory.run("label --points days.csv --save-model m -m harmonic", 0);
    directory.write_file("new.csv", "day,x\n2021/01/05,1\n01.09.2021,1\n5 Jan 2021,1\n");
    assert_eq!(get_column(&directory.run("predict m new.csv", 0).0, 1), ["a", "b", "a"]);
    directory.write_file("new.csv", "day,x\n01/09/2021,1\n");
    directory.assert_stderr_contains("predict m new.csv", 1, "must hold dates");
}

#[test]
fn a_table_of_one_column_is_labelled() {
    let (labels, _) = TestDirectory::new().run("label --points pets.csv --use-column weight", 0);
    assert!(count_correct(&labels) >= ROW_COUNT - 1);
}

#[test]
fn predict_keeps_the_order_of_its_batches_on_any_number_of_threads() {
    let directory = TestDirectory::new();
    let flags = "--use-column weight,sound -m harmonic --save-model m";
    directory.run(&format!("label --points pets.csv {flags}"), 0);
    let row_count = 200_000;
    let rows: String =
        (0..row_count).map(|row| ["3.1,meow\n", "12.1,bark\n"][row % 7 % 2]).collect();
    directory.write_file("new.csv", &format!("weight,sound\n{rows}"));
    let (table, _) = directory.run("predict m new.csv", 0);
    assert!(get_column(&table, 0).into_iter().eq((0..row_count).map(|row| row.to_string())));
    assert!(get_column(&table, 1).into_iter().eq((0..row_count).map(|row| SPECIES[row % 7 % 2])));
    assert!(table == directory.run("predict m new.csv --threads 1", 0).0);
}

#[test]
fn save_model_is_checked_before_any_input_is_read() {
    let directory = TestDirectory::new();
    for (flags, exit_code, expected) in [
        ("absent.tsv -l absent.csv --save-model m", 2, "cannot be used"),
        ("--points absent.csv --save-model m --multi-label", 2, "--multi-label"),
        ("--points absent.csv --save-model m --base-predictions p", 2, "--base-predictions"),
        ("--points absent.csv --save-model m -o m", 2, "other than"),
        ("--points absent.csv --save-model m.csv", 2, ".pgmodel"),
        ("--points absent.csv --save-model directory/m", 1, "directory/m"),
        ("--points pets.csv --save-model pets.csv", 1, "is an input"),
    ] {
        directory.assert_stderr_contains(&format!("label {flags}"), exit_code, expected);
    }
}
