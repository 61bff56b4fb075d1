//! Relations and bipartite graphs on the command line.
#![cfg(feature = "cli")]

use std::fs;
use std::process::Command;

const FILES: [(&str, &str); 14] = [
    ("movie-ids.csv", "node\n3\n"),
    ("e.csv", "user,movie\n1,1\n1,2\n2,2\n3,3\n3,4\n"),
    ("by-header.csv", "movieId,genre\n1,a\n3,b\n"),
    ("by-column.csv", "side,node,genre\nmovie,1,a\nmovie,3,b\nuser,1,\n"),
    ("unclear.csv", "node,label\n1,a\n3,b\n"),
    ("positional.txt", "a\n\nb\nNA\n"),
    ("first.csv", "movie,genre\n1,a\n"),
    ("second.csv", "movie,genre\n3,b\n"),
    ("only-movies.csv", "node,label\n4,c\n9,d\n"),
    ("users.csv", "user,label\n1,b\n7,e\n"),
    ("blocked.csv", "side,node\nuser,1\n"),
    ("user-features.csv", "user,age\n3,50\n1,20\n2,25\n"),
    ("movie-features.csv", "movie,minutes,year\n1,90,1999\n2,95,2004\n3,150,1980\n8,160,1981\n"),
    ("both-features.csv", "node,side,size\n1,user,2.5\n1,movie,3.5\n5,user,1.5\n"),
];

/// The standard output of a command, or its standard error if it fails. `setup` runs before it.
fn run_after(setup: &[&str], arguments: &str) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    FILES.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    let run_command = |arguments: &&str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_propagraph"));
        let output = command.args(arguments.split(' ')).current_dir(&directory).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        if output.status.success() { Ok(stdout) } else { Err(stderr) }
    };
    setup.iter().chain([&arguments]).map(run_command).try_fold(String::new(), |_, output| output)
}

fn run_bipartite(command: &str, arguments: &str) -> Result<String, String> {
    run_after(&[], &format!("{command} e.csv --bipartite {arguments}"))
}

/// The first three cells of each row.
fn select_labels(output: &str) -> String {
    let rows = output.lines().map(|line| line.split(',').take(3).collect::<Vec<_>>().join(","));
    rows.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_way_to_name_the_side_gives_the_same_labels() {
    let expected =
        "node,side,label 1,user,a 2,user,a 3,user,b 1,movie,a 2,movie,a 3,movie,b 4,movie,b";
    for labels in [
        "by-header.csv",
        "by-column.csv",
        "unclear.csv --labels-side movie",
        "positional.txt --missing-label NA",
        "second.csv -l first.csv",
    ] {
        let output = run_bipartite("label", &format!("-m harmonic -l {labels}")).unwrap();
        assert_eq!(select_labels(&output), expected, "{labels}");
    }
    let setup =
        ["convert e.csv --bipartite -o e.pgraph", "label e.pgraph -l by-column.csv -o r.csv"];
    let output = run_after(&setup, "label e.pgraph -m harmonic -l r.csv").unwrap();
    assert_eq!(select_labels(&output), expected);
}

#[test]
fn absent_nodes_are_added_to_their_side() {
    let output = run_bipartite("label", "-m harmonic -l only-movies.csv -l users.csv").unwrap();
    assert!(select_labels(&output).ends_with("2,movie,b 3,movie,c 4,movie,c 9,movie,d 7,user,e"));
    let features = "--features user-features.csv --features movie-features.csv";
    let output = run_bipartite("info", features).unwrap();
    for line in ["user: 3 nodes", "movie: 5 nodes", "edges: 5 directed", "3, for 7 nodes"] {
        assert!(output.contains(line), "{output}");
    }
    let output = run_bipartite("info", "--features both-features.csv").unwrap();
    assert!(output.contains("user: 4 nodes") && output.contains("1, for 3 nodes"), "{output}");
    let output = run_bipartite("label", &format!("-l by-header.csv {features}")).unwrap();
    assert!(output.lines().last().unwrap().starts_with("8,movie,"), "{output}");
}

#[test]
fn unclear_or_conflicting_sides_are_errors() {
    for (arguments, expected) in [
        ("-l unclear.csv", "both have the id \"1\""),
        ("-l unclear.csv --labels-side film", "\"film\" is not \"user\" or \"movie\""),
        ("-l first.csv --labels-side movie --labels-side user", "once, or once for each"),
        ("-l unclear.csv -l users.csv --labels-side user", "\"user:1\" is given \"a\" in unclear"),
    ] {
        let error = run_bipartite("label", arguments).unwrap_err();
        assert!(error.contains(expected), "{arguments}: {error}");
    }
    let error = run_bipartite("explain", "-l by-header.csv --node 2").unwrap_err();
    assert!(error.contains("\"user:2\" or \"movie:2\""), "{error}");
}

#[test]
fn every_table_of_nodes_names_the_side() {
    for (command, arguments) in [
        ("suggest", "-n 2"),
        ("cluster", "-k 2"),
        ("rank", "-l blocked.csv"),
        ("smooth", "--values user-features.csv"),
    ] {
        let output = run_bipartite(command, arguments).unwrap();
        assert!(output.starts_with("node,side"), "{command}: {output}");
    }
    let output = run_bipartite("explain", "-l by-header.csv --node user:2").unwrap();
    assert!(output.contains("movie:1"), "{output}");
}

#[test]
fn rank_and_explain_name_the_sides() {
    let ranking = run_bipartite("rank", "--labels blocked.csv -n 1").unwrap();
    assert!(
        ranking.starts_with("node,side,score,rank\n") && ranking.contains(",movie,"),
        "{ranking}"
    );
    let text = run_bipartite("explain", "--labels blocked.csv --node user:2").unwrap();
    assert!(text.starts_with("user:2: score") && text.contains("movie:2"), "{text}");
    let text = run_bipartite("explain", "--labels by-header.csv --node movie:4").unwrap();
    assert!(text.starts_with("movie:4: ") && text.contains("movie:3"), "{text}");
    assert!(run_bipartite("explain", "--labels blocked.csv --node 2").is_err());
}

#[test]
fn rank_and_explain_take_points() {
    let input = "--points movie-features.csv --id-column movie --labels movie-ids.csv -k 1";
    let ranking = run_after(&[], &format!("rank {input} -n 1")).unwrap();
    assert!(ranking.starts_with("node,score,rank\n8,"), "{ranking}");
    let text = run_after(&[], &format!("explain {input} --top 1")).unwrap();
    assert!(text.starts_with("8: score"), "{text}");
}

#[test]
fn parquet_results_keep_the_side_column() {
    let setup = [
        "convert e.csv --bipartite -o e.parquet",
        "label e.parquet --bipartite --labels by-header.csv -o result.parquet",
    ];
    let actual = run_after(&setup, "label e.csv --bipartite --labels result.parquet").unwrap();
    let expected = run_bipartite("label", "--labels by-header.csv").unwrap();
    assert_eq!(select_labels(&actual), select_labels(&expected));
}

#[test]
fn column_type_flags_apply_to_the_feature_file_that_has_the_column() {
    let files = "--labels by-header.csv --features user-features.csv --features movie-features.csv";
    let run = |flags: &str| run_bipartite("label", &format!("{files} --scores{flags}"));
    assert!(run(" --categorical year --numeric age").is_ok());
    assert!(run(" --categorical year --numeric year").unwrap_err().contains("movie-features.csv"));
    assert!(run(" --numeric absent").unwrap_err().contains("\"absent\""));
    assert!(run_bipartite("info", "--numeric age").unwrap_err().contains("--features"));
    assert!(run_after(&[], "cluster e.csv -k 2 --numeric age").unwrap_err().contains("--numeric"));
}
