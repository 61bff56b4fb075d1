//! Time and peak memory of `Auto`, against scikit-network's most accurate classifier.

mod common;

use common::baseline::time_gather_baseline;
use common::{
    BenchmarkRow, BoxResult, Workload, is_selected, measure_peak_memory, run_peer, time_best_of,
};
use propagraph::{Auto, Propagator};

const NAME: &str = "Auto, 1M, 10 classes";

fn main() -> BoxResult {
    if !is_selected(NAME) {
        return Ok(());
    }
    let workload = Workload::one_million()?;
    let run_auto = || Auto::new().propagate(&workload.graph, &workload.seeds);
    let (peak, _) = measure_peak_memory(run_auto);
    let (our_seconds, result) = time_best_of(2, run_auto);
    let accuracy = workload.compute_accuracy(result?.labels());
    let memory = peak.map_or_else(String::new, |peak| format!(", peak {} MB", peak / 1_000_000));

    let baseline_seconds = time_gather_baseline(&workload.graph, workload.seeds.classes().len())?;
    let measurements = run_peer("auto", &[workload.export_arrays()?.path()])?;
    let (peer_seconds, peer_accuracy) = (measurements["seconds"], measurements["accuracy"]);
    let quality = (
        accuracy >= peer_accuracy,
        format!("accuracy {accuracy:.3} against {peer_accuracy:.3}{memory}"),
    );
    let peer = "scikit-network Diffusion, 100 sweeps";
    BenchmarkRow {
        name: NAME,
        peer,
        our_seconds,
        peer_seconds,
        required_speedup: 25.0,
        target_speedup: 40.0,
        baseline_seconds,
        quality,
    }
    .print();
    Ok(())
}
