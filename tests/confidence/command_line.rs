//! `label --min-precision`, `evaluate --coverage-plot` and `audit`.

use std::fs;
use std::process::Command;

use propagraph::graph::generate::Planted;
use tempfile::TempDir;

/// A directory with edges.csv, truth.csv, and seeds.csv with the first 300 of the 1,500 nodes.
fn create_inputs() -> TempDir {
    let (graph, truth) = Planted::new(1500, 6000).classes(3).generate().unwrap();
    let directory = tempfile::tempdir().unwrap();
    let edges = graph.edges().map(|(from, to, _)| format!("{from},{to}\n"));
    write_table(&directory, "edges.csv", "source,target", edges);
    for (name, count) in [("truth.csv", 1500), ("seeds.csv", 300)] {
        write_table(
            &directory,
            name,
            "node,label",
            (0..count).map(|node| format!("{node},c{}\n", truth[node])),
        );
    }
    directory
}

fn write_table(directory: &TempDir, name: &str, header: &str, rows: impl Iterator<Item = String>) {
    fs::write(directory.path().join(name), format!("{header}\n{}", rows.collect::<String>()))
        .unwrap();
}

/// Returns standard output and standard error.
#[track_caller]
fn run_command(directory: &TempDir, arguments: &str, exit_code: i32) -> [String; 2] {
    let mut command = Command::new(env!("CARGO_BIN_EXE_propagraph"));
    let output = command.args(arguments.split(' ')).current_dir(directory).output().unwrap();
    let streams = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{arguments}: {}", streams[1]);
    streams
}

#[test]
fn min_precision_changes_only_the_status_and_reads_back() {
    let directory = create_inputs();
    let command = "label edges.csv -l seeds.csv";
    let [plain, _] = run_command(&directory, command, 0);
    let [table, summary] = run_command(&directory, &format!("{command} --min-precision 0.9"), 0);
    assert_eq!(table.replace(",uncertain", ",inferred"), plain);
    let list_confidences = |status| {
        let rows = table.lines().filter(move |row| row.ends_with(status));
        rows.map(|row| row.split(',').nth(2).unwrap().parse::<f64>().unwrap())
    };
    let accepted_count = list_confidences("inferred").count();
    assert!(
        summary.contains(&format!("\n{accepted_count} nodes accepted at a precision of 0.9")),
        "{summary}"
    );
    assert!(
        list_confidences("uncertain").reduce(f64::max).unwrap()
            <= list_confidences("inferred").reduce(f64::min).unwrap()
    );

    for name in ["result.csv", "result.parquet"] {
        let [_, summary] =
            run_command(&directory, &format!("{command} --min-precision 0.999 -o {name}"), 0);
        assert!(summary.contains("\n0 nodes accepted"), "{summary}");
        assert_eq!(run_command(&directory, &format!("label edges.csv -l {name}"), 0)[0], plain);
    }
    let result = fs::read_to_string(directory.path().join("result.csv")).unwrap();
    fs::write(
        directory.path().join("headless.csv"),
        result.lines().skip(1).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    assert!(
        run_command(
            &directory,
            "label edges.csv -l headless.csv --node-column 1 --label-column 2",
            0
        )[1]
        .contains("300 seeds")
    );
}

#[test]
fn invalid_flags_are_refused_before_reading() {
    let directory = tempfile::tempdir().unwrap();
    for (arguments, expected) in [
        ("label --min-precision 95", "below 1"),
        ("label --min-precision 0.9 -m slp", "method auto"),
        ("label --min-precision 0.9 --multi-label", "--multi-label"),
        ("label --min-precision 0.9 --base-predictions p.csv", "--base-predictions"),
        ("evaluate --coverage-plot a.svg --plot a.svg", "same file"),
        ("evaluate --coverage-plot a.svg --multi-label", "--multi-label"),
        ("audit --values v.csv", "--values"),
    ] {
        let [_, message] =
            run_command(&directory, &format!("{arguments} absent.csv -l absent.csv"), 2);
        assert!(message.contains(expected), "{arguments}: {message}");
    }
}

#[test]
fn the_coverage_plot_has_a_curve_for_each_rate_and_method() {
    let directory = create_inputs();
    let command = "evaluate edges.csv -l truth.csv --coverage-plot c.svg --trials 1";
    assert!(run_command(&directory, &format!("{command} --positive c0"), 2)[1].contains("ranking"));
    assert!(!directory.path().join("c.svg").exists());
    run_command(&directory, &format!("{command} --rate 2% 5% 10% -m slp harmonic"), 0);
    let svg = fs::read_to_string(directory.path().join("c.svg")).unwrap();
    assert_eq!(svg.lines().filter(|line| line.matches(',').count() == 100).count(), 6);
    assert!(
        ["precision", "coverage", "harmonic", "5% (75 seeds)"]
            .iter()
            .all(|text| svg.contains(text))
    );
}

#[test]
fn audit_writes_the_suspects_of_each_task() {
    let directory = create_inputs();
    let [table, summary] = run_command(&directory, "audit edges.csv -l truth.csv", 0);
    assert!(table.starts_with(
        "node,given,suggested,given_probability,suggested_probability,error_probability\n"
    ));
    assert!(summary.contains(&format!("\n{} of the ", table.lines().count() - 1)), "{summary}");

    let edges =
        (0..120).flat_map(|to| (to / 60 * 60..to).map(move |from| format!("n{from},n{to}\n")));
    write_table(&directory, "cliques.csv", "source,target", edges.chain(["n0,n60\n".into()]));
    let sets = (0..120)
        .map(|node| format!("n{node},{}\n", if node == 7 { "a" } else { ["a;b", "c"][node / 60] }));
    write_table(&directory, "sets.csv", "node,label", sets);
    let [table, _] = run_command(&directory, "audit cliques.csv -l sets.csv --multi-label", 0);
    assert!(
        table.starts_with("node,label,is_given,probability,error_probability\nn7,b,false,"),
        "{table}"
    );

    let values =
        (0..120).map(|node| format!("n{node},{}\n", if node == 9 { 500 } else { node % 7 }));
    write_table(&directory, "values.csv", "node,value", values);
    let [table, _] = run_command(&directory, "audit cliques.csv --values values.csv", 0);
    assert!(
        table.starts_with("node,given,suggested,z_score\nn9,500") && table.lines().count() == 2,
        "{table}"
    );
}
