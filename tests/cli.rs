//! End-to-end tests of the command line.
#![cfg(feature = "cli")]

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

const BINARY: &str = env!("CARGO_BIN_EXE_propagraph");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A temporary directory that starts with the manual's example files.
struct TestDirectory(tempfile::TempDir);

struct CommandOutput {
    exit_code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl TestDirectory {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        for file in fs::read_dir(Path::new(ROOT).join("examples/data")).unwrap().flatten() {
            fs::copy(file.path(), directory.path().join(file.file_name())).unwrap();
        }
        Self(directory)
    }

    fn with_file(self, name: &str, content: &str) -> Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn count_files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    fn build_command(&self, arguments: &str) -> Command {
        let mut process = Command::new(BINARY);
        process.args(arguments.split_whitespace()).current_dir(self.0.path());
        process.stdout(Stdio::piped()).stderr(Stdio::piped());
        process
    }

    fn run(&self, arguments: &str) -> CommandOutput {
        let output = self.build_command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CommandOutput { exit_code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn assert_success(&self, arguments: &str) -> CommandOutput {
        let output = self.run(arguments);
        assert_eq!(output.exit_code, Some(0), "{arguments}: {}", output.stderr);
        output
    }

    #[track_caller]
    fn assert_failure(&self, arguments: &str, exit_code: i32, substrings: &[&str]) {
        let output = self.run(arguments);
        assert_eq!(
            (output.exit_code, output.stdout.as_str()),
            (Some(exit_code), ""),
            "{arguments}: {}",
            output.stderr
        );
        assert!(
            substrings.iter().all(|substring| output.stderr.contains(substring)),
            "{substrings:?} in {}",
            output.stderr
        );
    }

    /// The fraction of `node,label` rows that match truth.csv.
    fn compute_accuracy(&self, table: &str) -> f64 {
        let truth = self.read_file("truth.csv");
        let get_node_and_label =
            |row: &str| row[1..].split(',').take(2).collect::<Vec<_>>().join(",");
        let correct = table
            .lines()
            .skip(1)
            .filter(|row| truth.lines().any(|t| get_node_and_label(t) == get_node_and_label(row)));
        correct.count() as f64 / 120.0
    }
}

/// One column of a CSV table, without its header.
fn get_column(table: &str, index: usize) -> Vec<&str> {
    table.lines().skip(1).map(|row| row.split(',').nth(index).unwrap()).collect()
}

#[test]
fn every_method_is_accurate_and_thread_count_invariant() {
    let directory = TestDirectory::new();
    for method in propagraph::method::Method::ALL {
        let arguments = format!("label edges.tsv --labels seeds.csv --method {method} --scores");
        let output = directory.assert_success(&arguments);
        assert!(directory.compute_accuracy(&output.stdout) > 0.75, "{method}");
        let quiet = directory.assert_success(&format!("{arguments} --threads 3 --quiet"));
        assert_eq!((quiet.stdout, quiet.stderr), (output.stdout, String::new()));
    }
}

#[test]
fn unreached_nodes_and_isolated_seeds_are_reported() {
    let directory = TestDirectory::new()
        .with_file("g", "0 1 1\n1 2 3\n3 4 1\n")
        .with_file("s", "0 A\n2 B\n9 B\n");
    let output = directory.assert_success("label g --labels s --method slp --scores");
    assert!(output.stdout.starts_with("node,label,confidence,status,score_A,score_B\n"));
    assert_eq!(get_column(&output.stdout, 0), ["0", "1", "2", "3", "4", "9"]);
    assert_eq!(get_column(&output.stdout, 1), ["A", "B", "B", "", "", "B"]);
    assert_eq!(
        get_column(&output.stdout, 3),
        ["seed", "inferred", "seed", "unreached", "unreached", "seed"]
    );
    assert_eq!(get_column(&output.stdout, 5)[1], "0.75");
    assert!(
        output.stderr.contains("2 unreached") && output.stderr.contains("1 isolated seed"),
        "{}",
        output.stderr
    );
}

#[test]
fn label_text_is_preserved() {
    let directory =
        TestDirectory::new().with_file("g", "a b\nc d\ne f\n").with_file("s", "a 007\nc 7\ne -1\n");
    let output = directory.assert_success("label g --labels s");
    assert_eq!(get_column(&output.stdout, 1), ["007", "007", "7", "7", "-1", "-1"]);
}

#[test]
fn invalid_input_exits_with_1_and_invalid_flags_with_2() {
    let directory = TestDirectory::new()
        .with_file("negative", "0 1 2\n1 2 -1\n")
        .with_file("twice", "n0 A\nn1 A\nn0 B\n");
    let directory = directory.with_file("strangers", "x A\ny B\n").with_file("empty", "");
    directory.assert_failure("label negative -l seeds.csv", 1, &["line 2", "-1"]);
    directory.assert_failure("label edges.tsv -l twice", 1, &["line 3", "line 1", "--multi-label"]);
    directory.assert_failure("label edges.tsv -l strangers", 1, &["x", "n0"]);
    directory.assert_failure("label empty -l seeds.csv", 1, &["empty"]);
    directory.assert_failure("label edges.tsv -l empty", 1, &["empty"]);
    directory.assert_failure("label absent -l seeds.csv", 1, &["absent"]);
    directory.assert_failure("label edges.tsv", 2, &["--labels"]);
    directory.assert_failure("label edges.tsv -l seeds.csv -k 5", 2, &["--neighbours"]);
    directory.assert_failure(
        "label edges.tsv -l seeds.csv --alpha 0.5",
        2,
        &["alpha", "spreading"],
    );
    directory.assert_failure(
        "label edges.tsv -l seeds.csv -m spreading --alpha 2",
        2,
        &["alpha is 2"],
    );
    directory.assert_failure(
        "label edges.tsv -l seeds.csv --priors red=1",
        2,
        &["blue, green, red"],
    );
    directory.assert_failure("label edges.tsv -l seeds.csv --threads 0", 2, &["threads is 0"]);
    directory.assert_failure(
        "label edges.tsv -l seeds.csv -m hfs --lambda -1",
        2,
        &["lambda is -1"],
    );
    directory.assert_failure("label - -l -", 2, &["standard input"]);
    directory.assert_failure("sparsify edges.tsv --epsilon 1.5", 2, &["1.5"]);
}

#[test]
fn header_flag_can_apply_to_one_file() {
    let directory =
        TestDirectory::new().with_file("g", "a b\nc d\n").with_file("s", "who team\na x\nd y\n");
    let output = directory.assert_success("label g -l s --header=labels");
    assert_eq!(get_column(&output.stdout, 1), ["x", "x", "y", "y"]);
}

#[test]
fn priors_and_multi_label_flags_are_applied() {
    let directory = TestDirectory::new().with_file("sets", "n0 A\nn0 B\nn1 A\n");
    let output = directory
        .assert_success("label edges.tsv -l seeds.csv -m slp --priors red=3,green=1,blue=1");
    let red_count = get_column(&output.stdout, 1).iter().filter(|&&label| label == "red").count();
    assert!((69..=75).contains(&red_count), "{red_count}");
    let output = directory.assert_success("label edges.tsv -l sets --multi-label");
    assert!(output.stdout.lines().any(|row| row.starts_with("n0,") && row.contains('B')));
}

#[test]
fn points_are_labelled_directly_or_through_their_graph() {
    let directory = TestDirectory::new();
    let direct = directory.assert_success("label --points table.csv --label-column label -k 7");
    assert!(directory.compute_accuracy(&direct.stdout) > 0.9);
    let direct =
        directory.assert_success("label --points table.csv -k 7 --metric euclidean -m harmonic");
    directory.assert_success("knn table.csv -k 7 -o graph.pgraph");
    let via_graph = directory
        .assert_success("label graph.pgraph -l table.csv --label-column label -m harmonic");
    assert_eq!(get_column(&direct.stdout, 1), get_column(&via_graph.stdout, 1));
}

#[test]
fn a_converted_graph_gives_the_same_labels() {
    let directory = TestDirectory::new();
    directory.assert_success("convert edges.tsv -o graph.pgraph --memory 2M");
    let [text, binary] = ["edges.tsv", "graph.pgraph"]
        .map(|graph| directory.assert_success(&format!("label {graph} -l seeds.csv")).stdout);
    assert_eq!(text, binary);
}

#[test]
fn smooth_solves_its_system_and_imputes_missing_values() {
    let directory = TestDirectory::new().with_file("g", "0 1\n1 2\n").with_file("v", "0 0\n2 4\n");
    let output = directory.assert_success("smooth g --values v --lambda 1");
    let values =
        get_column(&output.stdout, 1).into_iter().map(|value| value.parse::<f64>().unwrap());
    assert!(values.zip([1.0, 2.0, 3.0]).all(|(actual, exact)| (actual - exact).abs() < 1e-5));
}

#[test]
fn sparsify_reduces_edges_and_verifies_in_memory_or_streaming() {
    let clique: String = (0..200).flat_map(|u| (0..u).map(move |v| format!("{u} {v}\n"))).collect();
    let directory = TestDirectory::new().with_file("clique", &clique);
    for memory in ["", "--memory 64M"] {
        let output = directory
            .assert_success(&format!("sparsify clique --epsilon 0.5 --verify -q {memory}"));
        assert!((1000..10_000).contains(&output.stdout.lines().count()));
        let epsilon: f64 = output.stderr.trim().rsplit(' ').next().unwrap().parse().unwrap();
        assert!(epsilon > 0.1 && epsilon <= 0.5, "{epsilon}");
    }
}

#[test]
fn label_refines_a_sparsifier_of_a_streamed_file() {
    let pairs = (0..500).flat_map(|u| (0..u).map(move |v| (u, v)));
    let edges: String = pairs.map(|(u, v)| format!("{u} {v} {}\n", 1 + u * v % 101)).collect();
    let directory = TestDirectory::new().with_file("g", &edges).with_file("s", "1 x\n2 y\n");
    let count_changes = |flags: &str| {
        let [exact, output] = ["", flags]
            .map(|flags| directory.assert_success(&format!("label g -l s -m hfs {flags}")));
        let pairs = get_column(&exact.stdout, 1).into_iter().zip(get_column(&output.stdout, 1));
        (pairs.filter(|(expected, actual)| expected != actual).count(), output.stderr.clone())
    };
    let (change_count, summary) = count_changes("--sparsify 0.45 --memory 6M");
    assert!(change_count <= 2 && summary.contains("refined by"), "{change_count}: {summary}");
    assert!(count_changes("--sparsify 0.45 --passes 0").0 > 50);
    directory.assert_failure("label g -l s --passes 2", 2, &["--passes", "--sparsify"]);
}

#[test]
fn analysis_commands_recover_the_planted_structure() {
    let directory = TestDirectory::new();
    let flipped = directory.read_file("truth.csv").replace("n0,red", "n0,blue");
    let directory = directory.with_file("flipped.csv", &flipped);
    assert!(
        directory
            .assert_success("audit edges.tsv -l flipped.csv")
            .stdout
            .contains("\nn0,blue,red,")
    );

    let suggested = directory.assert_success("suggest edges.tsv -l seeds.csv -n 7").stdout;
    let numbers: Vec<usize> =
        get_column(&suggested, 0).iter().map(|n| n[1..].parse().unwrap()).collect();
    assert!(numbers.len() == 7 && numbers.iter().all(|&number| number >= 12));

    let clusters = directory.assert_success("cluster edges.tsv -k 3").stdout;
    assert!((30..50).contains(&get_column(&clusters, 1).iter().filter(|&&c| c == "0").count()));
    let info = directory.assert_success("info edges.tsv -l truth.csv").stdout;
    assert!(info.contains("edges       434") && info.contains("agreement   85.9%"), "{info}");

    directory.assert_success(
        "evaluate edges.tsv -l truth.csv --rate 10% -m slp,hfs -o t.csv --plot p.svg",
    );
    assert_eq!(get_column(&directory.read_file("t.csv"), 0), ["slp", "hfs"]);
    assert!(directory.read_file("p.svg").contains("hfs"));
}

#[test]
fn output_is_atomic_and_never_overwrites_an_input() {
    let directory = TestDirectory::new().with_file("old.csv", "kept");
    let (seeds, file_count) = (directory.read_file("seeds.csv"), directory.count_files());
    assert_ne!(directory.run("label edges.tsv -l seeds.csv -o ./seeds.csv").exit_code, Some(0));
    assert_ne!(
        directory.run("evaluate edges.tsv -l truth.csv -o both --plot both").exit_code,
        Some(0)
    );
    directory.assert_failure("label absent -l seeds.csv -o old.csv", 1, &["absent"]);
    assert_eq!(
        (directory.read_file("seeds.csv"), directory.read_file("old.csv")),
        (seeds, "kept".into())
    );
    assert_eq!(directory.count_files(), file_count);
}

#[test]
fn broken_pipe_exits_successfully_without_a_message() {
    let path: String = (0..50_000).map(|node| format!("{node} {}\n", node + 1)).collect();
    let directory =
        TestDirectory::new().with_file("path", &path).with_file("ends", "0 A\n50000 B\n");
    let mut child = directory.build_command("label path -l ends -m slp -q").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(unix)]
#[test]
fn a_terminating_signal_leaves_no_output_file() {
    let directory = TestDirectory::new();
    let file_count = directory.count_files();
    let mut command = directory.build_command("label - -l seeds.csv -o out.csv");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // This exceeds the pipe buffer, so the command has opened its output and is reading.
    let mut input = child.stdin.take().unwrap();
    input.write_all("n0 n1\n".repeat(100_000).as_bytes()).unwrap();
    // Not SIGINT, which a background test run inherits as ignored.
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(directory.count_files(), file_count);
}

#[cfg(unix)]
fn build_shell_command(directory: &TestDirectory, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, BINARY]).current_dir(directory.0.path());
    shell
}

#[cfg(unix)]
#[test]
fn an_ignored_signal_stays_ignored_and_the_others_are_handled() {
    for (ignored, sent, expected) in
        [("HUP", "HUP", 0), ("INT", "INT", 0), ("TERM", "TERM", 0), ("HUP", "TERM", 130)]
    {
        let directory = TestDirectory::new();
        let file_count = directory.count_files();
        let script = format!("trap '' {ignored}; exec \"$0\" label - -l seeds.csv -q -o out.csv");
        let mut command = build_shell_command(&directory, &script);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // This exceeds the pipe buffer, so the handler is installed when this returns.
        let mut input = child.stdin.take().unwrap();
        input.write_all("n0 n99\n".repeat(100_000).as_bytes()).unwrap();
        let kill = format!("kill -{sent} {}", child.id());
        assert!(build_shell_command(&directory, &kill).status().unwrap().success());
        if expected == 0 {
            drop(input);
        }
        assert_eq!(child.wait().unwrap().code(), Some(expected), "{ignored} {sent}");
        assert_eq!(directory.count_files(), file_count + usize::from(expected == 0));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_open_descriptor_keeps_its_offset_and_append_flag() {
    let directory = TestDirectory::new().with_file("g", "a b\nb c\n").with_file("s", "a x\nc y\n");
    let table = directory.assert_success("label g -l s -m slp").stdout;
    // The test's own link replaces /dev/stdout, which a regression could overwrite.
    std::os::unix::fs::symlink("/proc/self/fd/1", directory.0.path().join("stdout")).unwrap();
    for path in ["/proc/self/fd/1", "stdout", "/dev/fd/3", "/proc/thread-self/fd/3"] {
        let label = format!("\"$0\" label g -l s -m slp -q -o {path} 3>&1");
        for script in [
            format!("echo before > log; ({label}) >> log; echo after >> log"),
            format!("(echo before; {label}; echo after) > log"),
        ] {
            assert!(build_shell_command(&directory, &script).status().unwrap().success());
            assert_eq!(directory.read_file("log"), format!("before\n{table}after\n"), "{script}");
        }
    }
    assert!(directory.0.path().join("stdout").is_symlink());
}

#[test]
fn unsupported_extension_is_rejected_before_reading_input() {
    let directory = TestDirectory::new();
    let file_count = directory.count_files();
    for command in [
        "label -l s",
        "smooth --values v",
        "suggest",
        "audit -l s",
        "evaluate -l s",
        "cluster -k 2",
        "knn",
        "sparsify",
        "info",
        "convert",
    ] {
        for extension in [".feather", ".xlsx", ".json", ".npy"] {
            directory.assert_failure(
                &format!("{command} absent -o out{extension}"),
                2,
                &[extension],
            );
        }
    }
    directory.assert_failure("evaluate absent -l s --plot out.png", 2, &[".png", ".svg"]);
    directory.assert_failure("info absent -o out.csv", 2, &[".csv", ".txt"]);
    assert_eq!(directory.count_files(), file_count);
    directory.assert_success("evaluate edges.tsv -l truth.csv --rate 10% -m slp -o out.tsv");
    assert!(directory.read_file("out.tsv").contains("\nslp\t"));
}

#[test]
fn missing_label_marker_is_not_a_class() {
    let directory = TestDirectory::new()
        .with_file("g", "1 2\n3 4\n")
        .with_file("known", "txId,class\n1,1\n2,unknown\n3,2\n4,unknown\n")
        .with_file("other", "txId,class\n1,1\n2,offen\n3,2\n4,offen\n")
        .with_file("values", "1,5\n2,-1\n3,7\n")
        .with_file("points", "x,label\n0,a\n1,?\n10,?\n11,b\n");
    for command in ["label", "suggest", "audit", "evaluate", "info"] {
        directory.assert_failure(&format!("{command} g -l known"), 1, &["--missing-label unknown"]);
    }
    directory.assert_failure(
        "label g -l other",
        1,
        &["nothing to infer", "are \"offen\" (2), \"1\" (1)"],
    );
    let output = directory
        .assert_success("label g -l other -m slp --missing-label offen --missing-label -1");
    assert_eq!(get_column(&output.stdout, 1), ["1", "1", "2", "2"]);
    let output = directory.assert_success("smooth g --values values --missing-label -1");
    assert_eq!(get_column(&output.stdout, 2), ["seed", "inferred", "seed", "inferred"]);
    let output = directory.assert_success("label --points points -k 1 -m slp --missing-label ?");
    assert_eq!(get_column(&output.stdout, 1), ["a", "a", "b", "b"]);
    directory.assert_success("knn points -k 1");
}

#[test]
fn a_result_given_as_labels_reproduces_itself() {
    let directory = TestDirectory::new();
    directory.assert_success("label edges.tsv -l seeds.csv -m slp --scores -o first.csv");
    let second = directory.assert_success("label edges.tsv -l first.csv -m slp --scores");
    assert_eq!(second.stdout, directory.read_file("first.csv"));
}

/// Runs, in order and in one directory, each of `lines` that starts with `propagraph`.
#[cfg(unix)]
fn run_examples<'a>(source: &str, lines: impl Iterator<Item = &'a str>) -> usize {
    let directory = TestDirectory::new();
    let binaries = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let run = |line: &&str| {
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", line])
            .env("PATH", &path)
            .current_dir(directory.0.path());
        let output = shell.output().unwrap();
        assert!(
            output.status.success(),
            "{source}: {line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    };
    lines.filter(|line| line.trim_start().starts_with("propagraph ")).inspect(run).count()
}

#[cfg(unix)]
#[test]
fn the_examples_of_the_help_and_the_manual_run() {
    let commands =
        "label smooth rank explain suggest audit evaluate cluster knn sparsify info convert";
    for command in commands.split(' ').chain([""]) {
        let help = TestDirectory::new().assert_success(&format!("{command} --help")).stdout;
        assert!(run_examples(command, help.lines()) > 0, "{command} has no example");
    }
    assert!(
        TestDirectory::new().assert_success("completions bash").stdout.contains("--label-column")
    );

    let pages =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().flatten().map(|page| page.path());
    let pages =
        pages.chain(["README.md", "README-crate.md"].map(|name| Path::new(ROOT).join(name)));
    let mut example_count = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", " ");
        let blocks = text.split("```").skip(1).step_by(2).filter(|block| block.starts_with("sh\n"));
        example_count += run_examples(&page.to_string_lossy(), blocks.flat_map(str::lines));
    }
    assert!(example_count > 10);
}

#[test]
fn features_reach_every_command() {
    let directory = TestDirectory::new();
    let features = directory.read_file("features.csv") + "new,35,12,5.0,10\n";
    let directory = directory.with_file("f.csv", &features);
    let output = directory.assert_success("label edges.tsv -l seeds.csv --features f.csv");
    let last_row = output.stdout.lines().last().unwrap();
    assert!(last_row.starts_with("new,red,") && last_row.ends_with("inferred"), "{last_row}");
    for (command, expected) in [
        ("smooth edges.tsv --values values.csv", "\nnew,"),
        ("suggest edges.tsv -n 121", "\nnew,"),
        ("info edges.tsv", "features    4, for 121 nodes"),
        (
            "evaluate edges.tsv -l truth.csv --rate 10% --trials 1 -m auto slp",
            "auto, and not by slp",
        ),
    ] {
        let output = directory.assert_success(&format!("{command} --features f.csv"));
        assert!((output.stdout + &output.stderr).contains(expected), "{command}");
    }
    let audit =
        |flags| directory.assert_success(&format!("audit edges.tsv -l seeds.csv --all {flags}"));
    assert_ne!(audit("--features f.csv").stdout, audit("").stdout);
}

#[test]
fn features_are_never_ignored_or_overwritten() {
    let directory = TestDirectory::new();
    for (arguments, expected) in [
        ("label edges.tsv -l seeds.csv -m slp --features features.csv", "--method auto"),
        ("evaluate edges.tsv -l truth.csv -m slp --features features.csv", "--method auto"),
        ("smooth edges.tsv --values values.csv --lambda 2 --features features.csv", "lambda"),
        ("label --points table.csv --features features.csv", "--points"),
        ("label edges.tsv -l seeds.csv --ignore-column age", "--features"),
        ("suggest edges.tsv --base-predictions predictions.csv", "--labels"),
    ] {
        directory.assert_failure(arguments, 2, &[expected]);
    }
    let original = directory.read_file("features.csv");
    directory.run("label edges.tsv -l seeds.csv --features features.csv -o features.csv");
    assert_eq!(directory.read_file("features.csv"), original);
}

#[test]
fn label_column_is_not_a_feature() {
    let directory = TestDirectory::new()
        .with_file("g", "a b\nb c\n")
        .with_file("named", "node,size,churn\na,1,0\nb,2,\nc,3,1\n")
        .with_file("seeds", "node,churn\na,0\nc,1\n")
        .with_file("unnamed", "a,1,0\nb,2,1\nc,3,1\n");
    for flags in [
        "-l named --label-column churn --features named",
        "-l seeds --features named",
        "-l unnamed --node-column 1 --label-column 3 --features unnamed",
    ] {
        let output = directory.assert_success(&format!("info g {flags}"));
        assert!(output.stdout.contains("features    1,"), "{flags}: {}", output.stdout);
    }
    directory.assert_failure(
        "info g -l seeds --features named --use-column churn",
        1,
        &["holds the labels"],
    );
}

#[test]
fn reading_flags_can_differ_between_files() {
    let directory = TestDirectory::new()
        .with_file("g", "p:q\na:b\nb:c\n")
        .with_file("f", "a~1,250~x\nb~2,500~y\nc~3,125~y\n");
    let output = directory.assert_success(
        "info g --features f --separator : --separator features=~ --decimal features=, \
         --header=graph --no-header=features --format edgelist --ignore-column 3",
    );
    assert!(output.stdout.contains("features    1, for 3 nodes"), "{}", output.stdout);
}

#[test]
fn base_predictions_label_a_node_without_edges() {
    let directory = TestDirectory::new();
    let predictions = directory.read_file("predictions.csv") + "new,0.01,0.98,0.01\n";
    let directory = directory.with_file("p.csv", &predictions);
    let output = directory.assert_success("label edges.tsv -l seeds.csv --base-predictions p.csv");
    assert!(output.stdout.contains("\nnew,green,"), "{}", output.stdout);
    let output =
        directory.assert_success("suggest edges.tsv -l seeds.csv --base-predictions p.csv -n 109");
    assert!(output.stdout.contains("\nnew,"));
}
