//! Time to read an edge list, against PyArrow and SciPy, to read string ids, and to write labels.

mod common;

use std::path::{Path, PathBuf};

use common::baseline::time_read_baseline;
use common::{
    BenchmarkRow, BoxResult, Workload, is_selected, measure_peak_memory, run_peer, time_best_of,
};
use propagraph::io::{Names, Output, ReadOptions, read_graph, write_graph, write_result};
use propagraph::{Graph, Progress, Propagator, Slp};

const NAME: &str = "Text file to graph, 4M";

fn main() -> BoxResult {
    if !is_selected(NAME) {
        return Ok(());
    }
    let Workload { graph, seeds, .. } = Workload::four_million()?;
    let (directory, options) = (tempfile::tempdir()?, ReadOptions::default());
    let (node_count, edge_count) = (graph.node_count(), graph.edge_count());
    let integer_ids = Names::numbered(node_count);

    let path = write_edge_file(&graph, &integer_ids, directory.path())?;
    let (peak, _) = measure_peak_memory(|| read_graph(&path, &options));
    let (read_seconds, read) = time_best_of(3, || read_graph(&path, &options));
    let peer_result = run_peer("read", &[&path])?;
    let is_correct =
        read?.graph.edge_count() == edge_count && peer_result["edges"] == edge_count as f64;
    let peak = peak.map_or(f64::NAN, |peak| peak as f64 / (8 * (node_count + edge_count)) as f64);
    let quality = format!("{edge_count} edges, peak memory {peak:.2} times the graph");
    let time_baseline = |path: &Path| time_read_baseline(path.metadata()?.len() as usize);
    let baseline_seconds = time_baseline(&path)?;
    let (peer, peer_result) = ("PyArrow and SciPy", peer_result["seconds"]);
    BenchmarkRow {
        name: NAME,
        peer,
        our_seconds: read_seconds,
        peer_seconds: peer_result,
        required_speedup: 3.0,
        target_speedup: 5.0,
        baseline_seconds,
        quality: (is_correct, quality),
    }
    .print();

    let print_relative_to_read = |name: &str,
                                  seconds: f64,
                                  max_slowdown: f64,
                                  baseline_seconds: f64,
                                  quality: (bool, String)| {
        let required_speedup = (100.0 / max_slowdown).round() / 100.0;
        let peer = "our reading of integer ids";
        BenchmarkRow {
            name,
            peer,
            our_seconds: seconds,
            peer_seconds: read_seconds,
            required_speedup,
            target_speedup: required_speedup,
            baseline_seconds,
            quality,
        }
        .print();
    };
    let names = Names::new((0..node_count).map(|node| format!("user{node}")))?;
    let path = write_edge_file(&graph, &names, directory.path())?;
    let (seconds, read) = time_best_of(3, || read_graph(&path, &options));
    let quality = (
        read?.graph.edge_count() == edge_count,
        format!("{:.2} times as long", seconds / read_seconds),
    );
    print_relative_to_read(
        "The same with ids like user123",
        seconds,
        3.0,
        time_baseline(&path)?,
        quality,
    );

    let (result, path) =
        (Slp::new().propagate(&graph, &seeds)?, directory.path().join("labels.csv"));
    let (seconds, written) = time_best_of(3, || {
        let mut output = Output::file(&path)?;
        write_result(&mut output, &result, &integer_ids, &Names::numbered(2), false)?;
        output.finish()
    });
    written?;
    let row_count = std::fs::read_to_string(&path)?.lines().count() - 1;
    let quality = (row_count == node_count, format!("{row_count} rows"));
    print_relative_to_read("Writing its labels", seconds, 1.0, time_baseline(&path)?, quality);
    Ok(())
}

fn write_edge_file(graph: &Graph<'_>, names: &Names, directory: &Path) -> BoxResult<PathBuf> {
    let path = directory.join("edges.tsv");
    let mut output = Output::file(&path)?;
    write_graph(&mut output, graph, names, &Progress::new())?;
    output.finish()?;
    Ok(path)
}
