//! Time of 10-NN search against SciPy, FAISS and PyNNDescent, its growth with the row count, and
//! the peak memory of k-NN graph construction.

mod common;

use common::baseline::time_read_baseline;
use common::{
    BenchmarkRow, BoxResult, find_dataset, is_selected, measure_cpu_seconds, measure_peak_memory,
    run_peer, time_best_of, write_raw,
};
use ndarray::{Array2, Axis, s};
use propagraph::io::{PointColumns, ReadOptions, read_points};
use propagraph::knn::{Knn, Neighbours, Points, Search};

const K: usize = 10;
/// The number of rows on which recall and distances are checked.
const SAMPLE_SIZE: usize = 2000;
/// FAISS ranks by products in `f32`, which can swap nearly equidistant rows.
const DISTANCE_TOLERANCE: f64 = 1e-3;
/// The most that a million rows may take, in multiples of the time for 200,000.
const MAX_GROWTH: f64 = 7.0;

#[derive(Clone, Copy)]
enum Input {
    Points(&'static str),
    /// 21,026 sentence embeddings, or this many random blends of them.
    Embeddings(Option<usize>),
}

/// The name, the input, the peer, and the required and target speedups.
type Benchmark = (&'static str, Input, &'static str, f64, f64);

const BENCHMARKS: [Benchmark; 5] = [
    ("Exact 10-NN, Covertype", Input::Points("covertype"), "cKDTree", 5.0, 10.0),
    ("Exact 10-NN, MNIST", Input::Points("mnist"), "FAISS Flat", 8.0, 16.0),
    ("Exact 10-NN, sentence embeddings", Input::Embeddings(None), "FAISS Flat", 4.0, 8.0),
    ("Approximate 10-NN, MNIST", Input::Points("mnist"), "PyNNDescent", 2.0, 4.0),
    (
        "Approximate 10-NN, 200,000 blends",
        Input::Embeddings(Some(200_000)),
        "FAISS HNSW32",
        2.0,
        5.0,
    ),
];

fn main() -> BoxResult {
    for benchmark in BENCHMARKS.into_iter().filter(|benchmark| is_selected(benchmark.0)) {
        if let Some(table) = load_input(benchmark.0, benchmark.1)? {
            compare_with_peer(benchmark, &table)?;
        }
    }
    for recall in [0.85, 0.99] {
        let name = format!("10-NN at recall {recall}, 1,000,000 blends");
        if is_selected(&name) {
            measure_growth(&name, recall)?;
        }
    }
    Ok(())
}

fn load_input(name: &str, input: Input) -> BoxResult<Option<Array2<f32>>> {
    let directory = tempfile::tempdir()?;
    let path = match input {
        Input::Points(dataset) => find_dataset(name, &format!("points/{dataset}/x.npy.gz")),
        Input::Embeddings(blended_count) => {
            let Some(tables) = find_dataset(name, "tables") else { return Ok(None) };
            let mut arguments =
                vec!["export".into(), directory.path().into(), tables.into_os_string()];
            arguments.extend(blended_count.map(|count| count.to_string().into()));
            run_peer("knn", &arguments)?;
            Some(directory.path().join("points.npy"))
        }
    };
    let Some(path) = path else { return Ok(None) };
    let points = read_points(path, &ReadOptions::default(), &PointColumns::default())?.points;
    Ok(Some(points.to_array().mapv(|value| value as f32)))
}

/// Some rows, and the exact distances to their nearest other rows.
struct Truth {
    rows: Vec<usize>,
    distances: Array2<f64>,
}

impl Truth {
    fn compute(table: &Array2<f32>) -> BoxResult<Self> {
        let rows = Vec::from_iter((0..table.nrows()).step_by(table.nrows() / SAMPLE_SIZE));
        let index = Knn::new().k(K + 1).search(Search::Exact).index(&Points::new(table.view())?)?;
        let found = index.nearest_to(&Points::new(table.select(Axis(0), &rows).view())?)?;
        Ok(Self { rows, distances: found.distances().slice(s![.., 1..]).to_owned() })
    }

    fn compute_recall(&self, neighbours: &Neighbours) -> f64 {
        let found = neighbours.distances().select(Axis(0), &self.rows);
        let hits = found.indexed_iter().filter(|&((row, _), &d)| d <= self.distances[[row, K - 1]]);
        hits.count() as f64 / found.len() as f64
    }
}

/// The best wall time, the mean processor time, and the result. Both sides start from the same
/// `f32` array, so our time includes its validation.
fn time_search(knn: &Knn, table: &Array2<f32>) -> BoxResult<(f64, f64, Neighbours)> {
    let repeat_count = if table.len() < 60_000_000 { 3 } else { 1 };
    let (cpu_seconds, (seconds, neighbours)) = measure_cpu_seconds(|| {
        time_best_of(repeat_count, || knn.nearest(&Points::new(table.view())?))
    });
    Ok((seconds, cpu_seconds / repeat_count as f64, neighbours?))
}

fn compare_with_peer(benchmark: Benchmark, table: &Array2<f32>) -> BoxResult {
    let (name, _, peer, required_speedup, target_speedup) = benchmark;
    let (truth, directory) = (Truth::compute(table)?, tempfile::tempdir()?);
    write_raw(directory.path(), "points", table.as_slice().ok_or("the table is not row-major")?)?;
    write_raw(directory.path(), "rows", &truth.rows)?;
    write_raw(directory.path(), "distances", &Vec::from_iter(truth.distances.iter().copied()))?;
    let measurements =
        run_peer("knn", &[peer, &directory.path().to_string_lossy(), &table.ncols().to_string()])?;

    let (is_exact, peer_recall) = (name.starts_with("Exact"), measurements["recall"]);
    let knn = Knn::new().k(K).recall(if is_exact { 1.0 } else { peer_recall });
    let memory = describe_peak_memory(&knn, &Points::new(table.view())?)?;
    let (our_seconds, cpu_seconds, neighbours) = time_search(&knn, table)?;
    let (recall, difference) = (truth.compute_recall(&neighbours), measurements["difference"]);
    let (is_acceptable, quality) = if is_exact {
        let is_equal = recall == 1.0 && difference <= DISTANCE_TOLERANCE;
        (is_equal, format!("distances differ by at most {difference:.0e}"))
    } else {
        (recall >= peer_recall, format!("recall {recall:.3} against {peer_recall:.3}"))
    };
    let cpu =
        format!("processor time {cpu_seconds:.2} s against {:.2}", measurements["cpu_seconds"]);
    BenchmarkRow {
        name,
        peer,
        our_seconds,
        peer_seconds: measurements["seconds"],
        required_speedup,
        target_speedup,
        baseline_seconds: time_read_baseline(table.len() * size_of::<f32>())?,
        quality: (is_acceptable, format!("{quality}, {cpu}{memory}")),
    }
    .print();
    Ok(())
}

/// Compares the time for a million rows with [`MAX_GROWTH`] times that for 200,000.
fn measure_growth(name: &str, recall: f64) -> BoxResult {
    let (knn, mut results) = (Knn::new().k(K).recall(recall), Vec::new());
    let (mut is_acceptable, mut notes, mut byte_count) = (true, Vec::new(), 0);
    for row_count in [200_000, 1_000_000] {
        let Some(table) = load_input(name, Input::Embeddings(Some(row_count)))? else {
            return Ok(());
        };
        let (peak, result) = measure_peak_memory(|| time_search(&knn, &table));
        let (seconds, cpu_seconds, neighbours) = result?;
        let found_recall = Truth::compute(&table)?.compute_recall(&neighbours);
        (is_acceptable, byte_count) =
            (is_acceptable && found_recall >= recall, table.len() * size_of::<f32>());
        notes.push(format!(
            "{row_count} rows: recall {found_recall:.3}, processor time {cpu_seconds:.1} s, {} MB above the input",
            peak.unwrap_or(0) / 1_000_000
        ));
        results.push(seconds);
    }
    BenchmarkRow {
        name,
        peer: &format!("{MAX_GROWTH} times 200,000 rows"),
        our_seconds: results[1],
        peer_seconds: MAX_GROWTH * results[0],
        required_speedup: 1.0,
        target_speedup: MAX_GROWTH / 5.0,
        baseline_seconds: time_read_baseline(byte_count)?,
        quality: (is_acceptable, notes.join("; ")),
    }
    .print();
    Ok(())
}

/// The peak memory of graph construction, including the points, and its budget: twice the points
/// as `f32`, plus the graph.
fn describe_peak_memory(knn: &Knn, points: &Points<'_>) -> BoxResult<String> {
    let (peak, built) = measure_peak_memory(|| knn.graph(points));
    let (graph, table) = (built?.graph, points.rows() * points.columns() * size_of::<f32>());
    let budget = 2 * table + 16 * graph.edge_count() + 8 * graph.node_count();
    let format_peak = |peak| {
        format!(", peak {} MB of {} allowed", (table + peak) / 1_000_000, budget / 1_000_000)
    };
    Ok(peak.map_or_else(String::new, format_peak))
}
