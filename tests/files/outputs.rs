//! Result tables, and atomic file output.

use std::fs;

use propagraph::io::{Names, Output, ReadOptions, read_labels, write_result, write_row};
use propagraph::{Graph, Propagation, Seeds};

use crate::common::assert_error_contains;
use crate::{TestDirectory, parse_graph};

fn write_and_read_back(
    name: &str,
    write: impl FnOnce(&mut Output) -> propagraph::Result<()>,
) -> String {
    let directory = TestDirectory::new();
    let mut output = Output::file(directory.get_path(name)).unwrap();
    write(&mut output).unwrap();
    output.finish().unwrap();
    fs::read_to_string(directory.get_path(name)).unwrap()
}

#[test]
fn result_tables_are_formatted_for_every_task() {
    let graph = Graph::from_edges(4, [(0, 1, 1.0), (1, 2, 1.0)]).unwrap();
    let nodes = Names::new(["a", "b, c", "=d", "-1"]).unwrap();
    let classes = Names::new(["cat", "unused", "dog"]).unwrap();
    let table = |name, seeds: Seeds, scores: ndarray::Array2<f64>, with_scores| {
        let result = Propagation::from_scores("test", &graph, &seeds, scores.view()).unwrap();
        write_and_read_back(name, |output| {
            write_result(output, &result, &nodes, &classes, with_scores)
        })
    };
    let scores = ndarray::array![[1.0, 0.0], [0.25, 0.75], [0.0, 1.0], [0.0, 0.0]];
    let seeds = Seeds::from_classes([(0, 0), (2, 2)]).unwrap();
    let seeds = seeds.decided_by(propagraph::Decision::RawMaximum).unwrap();
    assert_eq!(
        table("a.csv", seeds, scores.clone(), true),
        "node,label,confidence,status,score_cat,score_dog\na,cat,1.000000,seed,1,0\n\
         \"b, c\",dog,0.750000,inferred,0.25,0.75\n'=d,dog,1.000000,seed,0,1\n-1,,,unreached,0,0\n"
    );
    let sets = Seeds::from_label_sets([(0, vec![0, 2]), (2, vec![2])]).unwrap();
    assert!(table("a.tsv", sets, scores, false).contains("\na\t\"cat;dog\"\t1.000000\tseed\n"));
    let values = ndarray::array![[0.1], [-1e-9], [3.0], [0.0]];
    assert_eq!(
        table("a.csv", Seeds::from_values([(0, 0.1), (2, 3.0)]).unwrap(), values, false),
        "node,value,status\na,0.1,seed\n\"b, c\",-1e-9,inferred\n'=d,3,seed\n-1,,unreached\n"
    );
}

#[test]
fn isolated_seed_is_written_in_id_order() {
    let (directory, mut named) = (TestDirectory::new(), parse_graph("1 9\n").unwrap());
    let labels =
        read_labels(directory.write_file("labels", "9,x\n5,y\n"), &ReadOptions::default()).unwrap();
    let seeds = labels.match_to(&mut named).unwrap();
    let scores = ndarray::array![[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    let result = Propagation::from_scores("test", &named.graph, &seeds, scores.view()).unwrap();
    let table = write_and_read_back("a.csv", |output| {
        write_result(output, &result, &named.names, labels.classes(), false)
    });
    assert_eq!(
        table.lines().skip(1).map(|line| &line[..3]).collect::<Vec<_>>(),
        ["1,x", "5,y", "9,x"]
    );
}

#[test]
fn spreadsheet_formulas_are_escaped_and_ids_are_not() {
    let row = |cell: &str| write_and_read_back("a.csv", |output| write_row(output, [cell]));
    for id in ["@alice", "@zoë_1", "-1", "+1", "-0.5", "-", "'tis", "a=b"] {
        assert_eq!(row(id), format!("{id}\n"));
    }
    for formula in ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=1", " =1"] {
        assert_eq!(row(formula), format!("'{formula}\n"));
    }
}

#[test]
fn unfinished_output_leaves_the_destination_unchanged() {
    let directory = TestDirectory::new();
    let path = directory.write_file("old.csv", "old");
    let mut output = Output::file(&path).unwrap();
    write_row(&mut output, ["x".repeat(100_000)]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    drop(output);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(directory.get_path("")).unwrap().count(), 1);
    assert_error_contains(Output::file(directory.get_path("absent/new.csv")), &["absent/new.csv"]);
    assert_error_contains(
        Output::file(directory.get_path("a.gexf")).unwrap().check_graph_format(),
        &[".gexf", ".pgraph"],
    );
}

#[cfg(unix)]
#[test]
fn input_is_not_overwritten_through_any_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = TestDirectory::new();
    let input = directory.write_file("edges.csv", "a,b\n");
    symlink(&input, directory.get_path("soft.csv")).unwrap();
    fs::hard_link(&input, directory.get_path("hard.csv")).unwrap();
    for name in ["edges.csv", "./edges.csv", "soft.csv", "hard.csv"] {
        assert_error_contains(
            Output::create(Some(&directory.get_path(name)), &[&input]),
            &["is an input"],
        );
    }

    fs::set_permissions(&input, fs::Permissions::from_mode(0o600)).unwrap();
    Output::file(directory.get_path("soft.csv")).unwrap().finish().unwrap();
    let replaced = fs::metadata(&input).unwrap();
    assert_eq!((replaced.len(), replaced.permissions().mode() & 0o777), (0, 0o600));
    assert!(directory.get_path("soft.csv").is_symlink());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let mut output = Output::file("/dev/full").unwrap();
    write_row(&mut output, ["x"]).unwrap();
    assert_error_contains(output.finish(), &["/dev/full", "space"]);
}

#[test]
fn a_table_is_not_written_under_the_extension_of_another_format() {
    let directory = TestDirectory::new();
    for name in ["a.feather", "a.XLSX", "a.json.gz", "a.npy", "a.csv.bz2", "a.pgraph"] {
        let mut output = Output::file(directory.get_path(name)).unwrap();
        assert_error_contains(write_row(&mut output, ["x"]), &[name, ".csv"]);
    }
    for (name, expected) in
        [("a", "x,y\n"), ("a.txt", "x,y\n"), ("a.0.5", "x,y\n"), ("a.tab", "x\ty\n")]
    {
        assert_eq!(write_and_read_back(name, |output| write_row(output, ["x", "y"])), expected);
    }
}

#[cfg(unix)]
fn write_cell_to(path: impl AsRef<std::path::Path>, cell: &str) {
    let mut output = Output::file(path).unwrap();
    write_row(&mut output, [cell]).unwrap();
    output.finish().unwrap();
}

#[cfg(unix)]
#[test]
fn symbolic_and_hard_links_are_preserved() {
    use std::os::unix::fs::symlink;
    let directory = TestDirectory::new();
    let read = |name| fs::read_to_string(directory.get_path(name)).unwrap();
    fs::create_dir(directory.get_path("sub")).unwrap();
    symlink("sub/link", directory.get_path("dangling")).unwrap();
    symlink("../target", directory.get_path("sub/link")).unwrap();
    write_cell_to(directory.get_path("dangling"), "a long first row");
    assert!(
        directory.get_path("dangling").is_symlink() && directory.get_path("sub/link").is_symlink()
    );

    fs::hard_link(directory.get_path("target"), directory.get_path("hard")).unwrap();
    drop(Output::file(directory.get_path("hard")).unwrap());
    assert_eq!(read("target"), "a long first row\n");
    write_cell_to(directory.get_path("hard"), "short");
    assert_eq!([read("target"), read("hard")], ["short\n"; 2]);

    symlink("loop", directory.get_path("loop")).unwrap();
    assert_error_contains(Output::file(directory.get_path("loop")), &["loop"]);
    assert_eq!(fs::read_dir(directory.get_path("")).unwrap().count(), 5);

    let graph = directory.write_graph_file("a.pgraph", &crate::parse_graph("0 1\n").unwrap());
    fs::hard_link(&graph, directory.get_path("b.pgraph")).unwrap();
    assert_error_contains(Output::file(graph), &["memory-mapped"]);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_owner_and_mode() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let directory = TestDirectory::new();
    let path = directory.write_file("old.csv", "old");
    // Only root can change the owner. The mode is checked for any user.
    let _ = chown(&path, Some(1234), Some(5678));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let get_attributes = || fs::metadata(&path).map(|m| (m.uid(), m.gid(), m.mode())).unwrap();
    let expected = get_attributes();
    write_cell_to(&path, "new");
    assert_eq!((get_attributes(), fs::read_to_string(&path).unwrap()), (expected, "new\n".into()));
}

#[cfg(unix)]
#[test]
fn a_fifo_is_written_directly() {
    use std::os::unix::fs::FileTypeExt;
    let directory = TestDirectory::new();
    let path = directory.get_path("fifo");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let reader = std::thread::spawn(move || fs::read_to_string(path).unwrap());
    write_cell_to(directory.get_path("fifo"), "x");
    assert!(fs::metadata(directory.get_path("fifo")).unwrap().file_type().is_fifo());
    assert_eq!(reader.join().unwrap(), "x\n");
}
