//! Time and peak memory of `Slp`, against MKL, GraphBLAS and scikit-learn.

mod common;

use common::baseline::time_gather_baseline;
use common::{
    BenchmarkRow, BoxResult, Workload, is_selected, measure_peak_memory, run_peer, time_best_of,
};
use propagraph::{Propagator, Slp};

const MIN_ACCURACY: f64 = 0.8;

struct Benchmark {
    name: &'static str,
    workload: fn() -> BoxResult<Workload>,
    /// Per peer: its name, its script's peer id and column count, the required and target speedups.
    peers: &'static [(&'static str, [&'static str; 2], f64, f64)],
}

const BENCHMARKS: [Benchmark; 2] = [
    Benchmark {
        name: "Slp, 1M, 10 classes",
        workload: Workload::one_million,
        peers: &[("six MKL products", ["mkl", "10"], 4.0, 6.0)],
    },
    Benchmark {
        name: "Slp, 4M, 2 classes",
        workload: Workload::four_million,
        peers: &[
            ("six one-column MKL products", ["mkl", "1"], 2.0, 3.0),
            ("six one-column GraphBLAS products", ["graphblas", "1"], 2.0, 3.0),
            ("scikit-learn LabelSpreading", ["scikit-learn", ""], 30.0, 80.0),
        ],
    },
];

fn main() -> BoxResult {
    for Benchmark { name, workload, peers } in
        BENCHMARKS.iter().filter(|benchmark| is_selected(benchmark.name))
    {
        let workload = workload()?;
        let run_slp = || Slp::new().propagate(&workload.graph, &workload.seeds);
        let (peak, _) = measure_peak_memory(run_slp);
        let (our_seconds, result) = time_best_of(5, run_slp);
        let (six_epoch_seconds, _) =
            time_best_of(5, || Slp::new().epochs(6).propagate(&workload.graph, &workload.seeds));
        let accuracy = workload.compute_accuracy(result?.labels());
        let score_bytes =
            workload.graph.node_count() * workload.seeds.classes().len() * size_of::<f32>();
        let memory = peak.map_or_else(String::new, |peak| {
            format!(
                ", peak {} MB ({:.1} score arrays)",
                peak / 1_000_000,
                peak as f64 / score_bytes as f64
            )
        });
        // Two classes share one column.
        let class_count = workload.seeds.classes().len();
        let baseline_seconds =
            time_gather_baseline(&workload.graph, if class_count == 2 { 1 } else { class_count })?;
        let directory = workload.export_arrays()?;
        for &(peer_name, [peer_id, columns], required_speedup, target_speedup) in *peers {
            let peer_seconds = run_peer(
                "slp",
                &[peer_id, &directory.path().to_string_lossy(), columns],
            )?["seconds"];
            let quality = (
                accuracy >= MIN_ACCURACY,
                format!("accuracy {accuracy:.3}{memory}, {six_epoch_seconds:.3} s with six epochs"),
            );
            BenchmarkRow {
                name,
                peer: peer_name,
                our_seconds,
                peer_seconds,
                required_speedup,
                target_speedup,
                baseline_seconds,
                quality,
            }
            .print();
        }
    }
    Ok(())
}
