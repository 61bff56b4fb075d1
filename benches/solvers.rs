//! `Harmonic` and `Eigen` against SciPy and two approximate Cholesky solvers. Then two checks on real
//! graphs: that the learners agree with scikit-learn and GraphLearning, and that all converge.

mod common;

use std::path::Path;

use common::baseline::time_gather_baseline;
use common::{
    BenchmarkRow, BoxResult, Workload, export_arrays, find_dataset, is_selected,
    measure_peak_memory, run_peer, time_best_of, write_raw,
};
use ndarray::ArrayView2;
use propagraph::io::{NamedGraph, PointColumns, ReadOptions, read_graph, read_labels, read_points};
use propagraph::knn::Knn;
use propagraph::metrics::{LabelRate, Trials};
use propagraph::solvers::{Eigen, Harmonic, Hfs, LapSmo, Ltr, Poisson, Spreading, Stable};
use propagraph::{Graph, Propagator, Seeds};

/// The peers' score error at a relative residual of 1e-6 is about this large.
const SCORE_TOLERANCE: f64 = 1e-3;
const SMALL_GRAPH_PEERS: &[&str] = &["Jacobi CG", "apxchol"];

/// A dataset, its label rate, and the peers, of which the fastest is reported.
const BENCHMARKS: [(&str, f64, &[&str]); 9] = [
    ("mnist-10nn", 1e-3, &["apxchol"]),
    ("covertype", 1e-3, &["approx-chol"]),
    ("road-fla", 1e-4, &["apxchol"]),
    ("email-eu-core", 0.05, SMALL_GRAPH_PEERS),
    ("cora", 0.01, SMALL_GRAPH_PEERS),
    ("pubmed", 0.01, SMALL_GRAPH_PEERS),
    ("facebook-pages", 0.01, SMALL_GRAPH_PEERS),
    ("wikipedia-crocodile", 0.01, SMALL_GRAPH_PEERS),
    ("tolokers", 0.01, SMALL_GRAPH_PEERS),
];

fn main() -> BoxResult {
    let name = "Harmonic, 1M, 10 classes";
    if is_selected(name) {
        let Workload { graph, seeds, .. } = Workload::one_million()?;
        benchmark_harmonic(name, &graph, &seeds, &["Jacobi CG"], [10.0, 16.0])?;
    }
    for (dataset, label_rate, peers) in BENCHMARKS {
        let name = format!("Harmonic, {dataset}");
        if let Some((graph, seeds)) = load_dataset(&name, dataset, label_rate)? {
            // Runs of a few milliseconds vary twofold.
            let speedups = if peers == SMALL_GRAPH_PEERS { [2.0, 4.0] } else { [4.0, 10.0] };
            benchmark_harmonic(&name, &graph, &seeds, peers, speedups)?;
        }
    }
    let name = "Ten eigenvectors, mnist-10nn";
    if let Some((graph, seeds)) = load_dataset(name, "mnist-10nn", 1e-3)? {
        benchmark_eigen(name, &graph, &seeds)?;
    }
    if let Some((graph, seeds)) = load_dataset("Agreement", "pubmed", 0.01)? {
        check_agreement(&graph, &seeds)?;
    }
    if let Some(directory) =
        is_selected("Convergence").then(|| find_dataset("Convergence", "graphs")).flatten()
    {
        check_convergence(&directory)?;
    }
    Ok(())
}

fn benchmark_harmonic(
    name: &str,
    graph: &Graph<'_>,
    seeds: &Seeds,
    peers: &[&str],
    [required_speedup, target_speedup]: [f64; 2],
) -> BoxResult {
    let run_harmonic = || Harmonic::new().propagate(graph, seeds);
    let peak = measure_peak_memory(run_harmonic)
        .0
        .map_or_else(String::new, |peak| format!(", peak {} MB", peak / 1_000_000));
    let (our_seconds, result) = time_best_of(3, run_harmonic);
    let (result, directory) = (result?, export_arrays(graph, seeds)?);
    write_array(directory.path(), "scores", result.scores())?;
    let mut best = ("", f64::INFINITY, f64::NAN);
    for &peer_id in peers {
        let measurements = run_peer("solvers", &[peer_id, &directory.path().to_string_lossy()])?;
        if measurements["seconds"] < best.1 {
            best = (peer_id, measurements["seconds"], measurements["difference"]);
        }
    }
    let ((peer, peer_seconds, difference), iterations) = (best, result.run().iterations);
    let quality =
        format!("scores differ by at most {difference:.0e}, {iterations} iterations{peak}");
    let quality = (difference <= SCORE_TOLERANCE, quality);
    let baseline_seconds = time_gather_baseline(graph, seeds.classes().len())?;
    BenchmarkRow {
        name,
        peer,
        our_seconds,
        peer_seconds,
        required_speedup,
        target_speedup,
        baseline_seconds,
        quality,
    }
    .print();
    Ok(())
}

fn benchmark_eigen(name: &str, graph: &Graph<'_>, seeds: &Seeds) -> BoxResult {
    let (our_seconds, pairs) = time_best_of(3, || Eigen::new(10).compute(graph));
    let (pairs, directory) = (pairs?, export_arrays(graph, seeds)?);
    write_raw(directory.path(), "values", pairs.values())?;
    let measurements = run_peer("solvers", &["eigenvectors", &directory.path().to_string_lossy()])?;
    let peer = if measurements["eigsh"] < measurements["lobpcg"] { "eigsh" } else { "lobpcg" };
    let difference = measurements["difference"];
    let quality = (
        difference <= 1e-6,
        format!("eigenvalues differ by at most {difference:.0e} of the largest"),
    );
    let baseline_seconds = time_gather_baseline(graph, 10)?;
    BenchmarkRow {
        name,
        peer,
        our_seconds,
        peer_seconds: measurements[peer],
        required_speedup: 4.0,
        target_speedup: 6.0,
        baseline_seconds,
        quality,
    }
    .print();
    Ok(())
}

fn check_agreement(graph: &Graph<'_>, seeds: &Seeds) -> BoxResult {
    let directory = export_arrays(graph, seeds)?;
    let (spreading, poisson) = (Spreading::new().tolerance(1e-10), Poisson::new().tolerance(1e-10));
    let learners: [&dyn Propagator; 3] = [&spreading, &poisson, &Harmonic::new().tolerance(1e-10)];
    for learner in learners {
        write_array(directory.path(), learner.name(), learner.propagate(graph, seeds)?.scores())?;
    }
    let differences = run_peer("solvers", &["agreement", &directory.path().to_string_lossy()])?;
    for name in learners.map(Propagator::name) {
        let difference = differences[name];
        eprintln!("{name} on pubmed: scores differ from the peer's by at most {difference:.0e}");
        if difference.is_nan() || difference > 1e-6 {
            return Err(format!("{name} disagrees with its peer").into());
        }
    }
    Ok(())
}

fn check_convergence(directory: &Path) -> BoxResult {
    let learners: [&dyn Propagator; 7] = [
        &Harmonic::new(),
        &Hfs::new(),
        &Stable::new(),
        &Ltr::new(),
        &LapSmo::new(),
        &Spreading::new(),
        &Poisson::new(),
    ];
    let mut names = std::fs::read_dir(directory)?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<BoxResult<Vec<_>>>()?;
    names.sort();
    for name in names {
        let (graph, truth) = read_labelled_graph(&directory.join(&name))?;
        let seeds = Trials::new(LabelRate::Share(0.01)).draw(&truth, 0)?;
        let format_iterations = |learner: &&dyn Propagator| {
            Ok(format!(
                "{} {}",
                learner.name(),
                learner.propagate(&graph, &seeds)?.run().iterations
            ))
        };
        let counts = learners.iter().map(format_iterations).collect::<BoxResult<Vec<_>>>()?;
        eprintln!("{}, iterations: {}", name.display(), counts.join(", "));
    }
    Ok(())
}

/// A real graph with seeds at `label_rate`, if `benchmark` is selected and the dataset exists.
fn load_dataset(
    benchmark: &str,
    dataset: &str,
    label_rate: f64,
) -> BoxResult<Option<(Graph<'static>, Seeds)>> {
    let is_points = dataset == "covertype";
    let relative = format!("{}/{dataset}", if is_points { "points" } else { "graphs" });
    let Some(directory) =
        is_selected(benchmark).then(|| find_dataset(benchmark, &relative)).flatten()
    else {
        return Ok(None);
    };
    let (graph, truth) = if is_points {
        read_labelled_points(&directory)?
    } else {
        read_labelled_graph(&directory)?
    };
    Ok(Some((graph, Trials::new(LabelRate::Share(label_rate)).draw(&truth, 0)?)))
}

fn read_labelled_points(directory: &Path) -> BoxResult<(Graph<'static>, Seeds)> {
    let options = ReadOptions::default();
    let points =
        read_points(directory.join("x.npy.gz"), &options, &PointColumns::default())?.points;
    let graph = Knn::new().graph(&points)?.graph;
    let mut named = NamedGraph {
        names: propagraph::io::Names::numbered(graph.node_count()),
        graph,
        notes: Vec::new(),
    };
    let truth = read_labels(directory.join("labels.tsv.gz"), &options)?.match_to(&mut named)?;
    Ok((named.graph, truth))
}

/// A graph without one label per node gets four classes, assigned round-robin.
fn read_labelled_graph(directory: &Path) -> BoxResult<(Graph<'static>, Seeds)> {
    let options = ReadOptions::default();
    let mut named = read_graph(directory.join("edges.tsv.gz"), &options)?;
    let truth = read_labels(directory.join("labels.tsv.gz"), &options)
        .and_then(|labels| labels.match_to(&mut named));
    let round_robin = (0..named.graph.node_count()).map(|node| (node, node % 4));
    Ok((named.graph, truth.or_else(|_| Seeds::from_classes(round_robin))?))
}

fn write_array(directory: &Path, name: &str, array: ArrayView2<'_, f64>) -> std::io::Result<()> {
    write_raw(directory, name, &array.iter().copied().collect::<Vec<_>>())
}
