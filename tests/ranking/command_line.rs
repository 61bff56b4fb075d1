use std::fs;
use std::path::Path;
use std::process::Command;

use propagraph::io::{Output, OutputColumn, write_table};

/// The accounts of the generated ring in `transactions.csv` that are not in `blocklist.csv`.
const HIDDEN_ACCOUNTS: [&str; 6] =
    ["acct007", "acct015", "acct021", "acct032", "acct048", "acct061"];

/// Runs in examples/data, where `$` is a temporary directory with `files`. Returns the standard
/// output and the file `$/out.svg` or `$/out.csv`, or the standard error of a failure.
fn run_command(arguments: &str, files: &[(&str, &str)]) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    let output = Command::new(env!("CARGO_BIN_EXE_propagraph"))
        .args(
            arguments.split(' ').map(|word| word.replace('$', directory.path().to_str().unwrap())),
        )
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data"))
        .output()
        .unwrap();
    let read_file = |name| fs::read_to_string(directory.path().join(name)).unwrap_or_default();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()
            + &read_file("out.svg")
            + &read_file("out.csv")),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

fn split_rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split(',').collect()).collect()
}

#[test]
fn the_worked_example_finds_the_hidden_accounts() {
    let output = run_command(
        "rank transactions.csv --directed --type-column kind -l blocklist.csv -n 8",
        &[],
    )
    .unwrap();
    let rows = split_rows(&output);
    assert_eq!((rows.len(), &rows[0][..], rows[8][2]), (9, &["node", "score", "rank"][..], "8"));
    assert!(HIDDEN_ACCOUNTS.iter().all(|account| output.contains(account)), "{output}");
    let all = run_command(
        "rank transactions.csv --directed --type-column kind -l blocklist.csv --with-positives",
        &[],
    )
    .unwrap();
    assert_eq!(
        (all.lines().count(), &split_rows(&all)[6][1..], &split_rows(&all)[7]),
        (89, &["1", "0"][..], &rows[1])
    );
    let explained = run_command(
        "explain transactions.csv --directed --type-column kind -l blocklist.csv --top 1",
        &[],
    )
    .unwrap();
    assert!(explained.starts_with(&format!(
        "{}: score {:.3}",
        rows[1][0],
        rows[1][1].parse::<f64>().unwrap()
    )));
}

#[test]
fn every_form_of_the_positives_gives_the_same_ranking() {
    let files = [("g.csv", "source,target\n0,1\n1,2\n2,3\n3,4\n4,5\n")];
    let rank = |text, flags| {
        run_command(&format!("rank $/g.csv -l $/p.csv{flags}"), &[files[0], ("p.csv", text)])
    };
    let expected = rank("0\n1\n", "").unwrap();
    assert_eq!(expected.lines().count(), 5);
    for text in
        ["\u{feff}account\r\n1\r\n\r\n0\r\n1\r\n", ",id\n0,1\n1,0\n", "node,label\n0,x\n1,x\n2,\n"]
    {
        assert_eq!(rank(text, "").unwrap(), expected, "{text:?}");
    }
    // One label a row is not a list of the nodes 0 and 1.
    for text in ["1\n1\n0\n0\n0\n0\n", "node,label\n0,1\n1,1\n5,0\n"] {
        assert!(rank(text, "").unwrap_err().contains("--positive"));
        assert_eq!(rank(text, " --positive 1").unwrap(), expected);
        assert!(rank(text, " --positive 2").unwrap_err().contains(r#"the labels are "0", "1""#));
    }
}

#[test]
fn explain_writes_the_label_and_confidence_of_label() {
    let inputs = "edges.tsv -l seeds.csv --features features.csv";
    let labels = run_command(&format!("label {inputs}"), &[]).unwrap();
    let expected = split_rows(&labels).into_iter().find(|row| row[3] == "inferred").unwrap();
    let output = run_command(
        &format!("explain {inputs} --node {} --max-seeds 2 -o $/out.csv", expected[0]),
        &[],
    )
    .unwrap();
    let rows = split_rows(&output);
    assert!(rows[1..].iter().all(|row| row[..3] == expected[..3]));
    assert_eq!(rows[1..].iter().filter(|row| !row[4].is_empty()).count(), 2);
    assert!(
        run_command(&format!("explain {inputs} --node absent"), &[])
            .unwrap_err()
            .contains("\"absent\"")
    );
}

#[test]
fn the_plot_escapes_and_shortens_ids() {
    let long_id = "x".repeat(200);
    let edges = format!("source,target\na,<script>&\n<script>&,{long_id}\n");
    let files = [("g.csv", &*edges), ("p.csv", &*long_id)];
    let output =
        run_command("explain $/g.csv -l $/p.csv --node a --plot $/out.svg", &files).unwrap();
    let svg = &output[output.find("<svg").unwrap()..];
    assert!(svg.contains(">&lt;script&gt;&amp;</text>") && !svg.contains("<script"));
    assert!(svg.contains(&format!("<title>{long_id}</title>")) && svg.contains("x…x"));
}

#[test]
fn evaluate_reports_auc_and_precision_for_positives() {
    for inputs in [
        "transactions.csv --directed --type-column kind -l blocklist.csv",
        "edges.tsv -l truth.csv -m rank --positive red -n 5",
    ] {
        let output =
            run_command(&format!("evaluate {inputs} --rate 50% --trials 2 -o $/out.csv"), &[])
                .unwrap();
        let rows = split_rows(&output);
        assert_eq!((rows[0][3], rows[0][5], rows[1][0]), ("auc", "precision_at_n", "rank"));
        assert!(rows[1][3].parse::<f64>().unwrap() > 0.85);
    }
    for (flags, expected) in [
        ("-m rank", "--positive"),
        ("-m rank slp", "slp cannot"),
        ("--positive red --raw-maximum", "do not apply"),
    ] {
        assert!(
            run_command(&format!("evaluate edges.tsv -l truth.csv {flags}"), &[])
                .unwrap_err()
                .contains(expected)
        );
    }
}

#[test]
fn a_parquet_column_is_a_list_of_positives() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("ids.parquet");
    let mut output = Output::create(Some(&path), &[] as &[&Path]).unwrap();
    let column = OutputColumn::text("account", |row| Some(HIDDEN_ACCOUNTS[row]));
    write_table(&mut output, 6, &[column]).and_then(|()| output.finish()).unwrap();
    let expected =
        run_command("rank transactions.csv -l $/p.csv", &[("p.csv", &HIDDEN_ACCOUNTS.join("\n"))]);
    assert_eq!(
        run_command(&format!("rank transactions.csv -l {}", path.display()), &[]).unwrap(),
        expected.unwrap()
    );
}
