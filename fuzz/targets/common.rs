//! File creation and invariant checks for the fuzz targets.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use propagraph::io::{
    Labels, NamedGraph, Names, PointColumns, ReadOptions, RequiredColumns, TableReader,
    read_features, read_points, read_table,
};

/// Writes `bytes` to a temporary file `name`. The first call limits Rayon to the fuzzer's thread.
pub fn write_file(name: &str, bytes: &[u8]) -> PathBuf {
    static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        pool.build_global().expect("no pool has started yet");
        tempfile::tempdir().expect("failed to create a temporary directory")
    });
    let path = DIRECTORY.path().join(name);
    std::fs::write(&path, bytes).expect("failed to write the input file");
    path
}

/// A graph that was accepted is symmetric and has a name for every node.
pub fn check_graph(read: propagraph::Result<NamedGraph>) {
    let Ok(NamedGraph { graph, names, .. }) = read else { return };
    assert_eq!(names.len(), graph.node_count());
    assert!(names.iter().take(1000).all(|name| !name.is_empty()));
    for (from, to, weight) in graph.edges().take(1000) {
        assert!(weight > 0.0 && weight.is_finite());
        assert_eq!(graph.weight(to, from), Some(weight));
    }
}

/// Labels that were accepted give seeds within the graph, or an error.
pub fn check_labels(read: propagraph::Result<Labels>) {
    let Ok(labels) = read else { return };
    let graph = propagraph::graph::generate::grid(2, 2).expect("a small grid");
    for names in [
        Ok(Names::numbered(4)),
        Names::from_integers(vec![0, 1, 3, 5]),
        Names::new(["a", "b", "1", "é"]),
    ] {
        let mut named = NamedGraph {
            graph: graph.clone(),
            names: names.expect("distinct names"),
            notes: Vec::new(),
        };
        if let Ok(seeds) = labels.match_to(&mut named) {
            assert_eq!(named.names.len(), named.graph.node_count());
            assert!(seeds.nodes().iter().all(|&node| node < named.names.len()));
            assert!(seeds.classes().iter().all(|&class| class < labels.classes().len()));
        }
    }
}

/// Points that were accepted have valid labels, if any.
pub fn check_points(path: &Path, options: &ReadOptions) {
    let read = read_points(path, options, &PointColumns::default());
    read.into_iter().filter_map(|points| points.labels).for_each(|labels| check_labels(Ok(labels)));
}

/// A table that was accepted has a name for every row, and its batches are not empty.
pub fn check_table(path: &Path, options: &ReadOptions) {
    if let Ok(named) = read_table(path, options, &PointColumns::default()) {
        assert_eq!(named.names.len(), named.table.row_count());
        named.labels.into_iter().for_each(|labels| check_labels(Ok(labels)));
    }
    _ = read_features(path, options, &PointColumns::default());
    for columns in
        [RequiredColumns::Positional(3), RequiredColumns::Named(&[("a", false), ("b", true)])]
    {
        for (table, ids) in
            TableReader::open(path, options, columns).into_iter().flatten().flatten()
        {
            _ = ids.get(table.row_count().checked_sub(1).expect("a batch has rows"));
        }
    }
}
