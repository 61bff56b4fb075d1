//! The sparsify benchmark and, when named after `--`, two longer measurements: `methods` compares
//! ε at equal edge counts, and `stream` sparsifies com-dblp's 3-step closure in a memory budget.

mod common;

use common::baseline::time_gather_baseline;
use common::{
    BenchmarkRow, BoxResult, export_arrays, find_dataset, is_selected, measure_peak_memory,
    print_skipped, run_peer, time_best_of,
};
use ndarray::Array1;
use propagraph::io::{ReadOptions, read_graph};
use propagraph::metrics::spectral_error;
use propagraph::solvers::LapSmo;
use propagraph::sparsify::{Disre, Method};
use propagraph::{Graph, Progress, Propagator, Seeds};
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

const NAME: &str = "Sparsify, oversampling 20, com-dblp 2-step closure";
/// The column count of the random projection that estimates effective resistances.
const PROBE_COUNT: usize = 8;

fn main() -> BoxResult {
    let has_argument = |word: &str| std::env::args().any(|argument| argument == word);
    if is_selected(NAME) {
        run_benchmark()?;
    }
    if has_argument("methods") {
        compare_methods()?;
    }
    if has_argument("stream") {
        measure_stream()?;
    }
    Ok(())
}

fn load_graph(benchmark: &str, name: &str) -> BoxResult<Option<Graph<'static>>> {
    let path = find_dataset(benchmark, &format!("graphs/{name}/edges.tsv.gz"));
    let read = |path| read_graph(path, &ReadOptions::default()).map(|named| named.graph);
    Ok(path.map(read).transpose()?)
}

fn run_benchmark() -> BoxResult {
    let Some(reference) = std::env::var_os("PROPAGRAPH_REFERENCE") else {
        print_skipped(NAME, "it needs --reference-sparsifier");
        return Ok(());
    };
    let Some(graph) = load_graph(NAME, "com-dblp")? else { return Ok(()) };
    let graph = graph.closure(2)?;
    let (our_seconds, sparsifier) =
        time_best_of(3, || Disre::new().oversampling(20.0).sparsify(&graph));
    let sparse = sparsifier?.into_graph();
    let epsilon = spectral_error(&graph, &sparse, 0.0, &Progress::new())?;

    let directory = export_arrays(&graph, &Seeds::from_classes([(0, 0)])?)?;
    let peer_result =
        run_peer("sparsify", &[directory.path().as_os_str(), "20".as_ref(), &reference])?;
    let edge_ratio = sparse.edge_count() as f64 / peer_result["edges"];
    let quality = (
        edge_ratio <= 1.2 && epsilon <= 0.4,
        format!("{edge_ratio:.2} of its edges, ε {epsilon:.3}"),
    );
    let (peer, peer_result) = ("the reference step in SciPy", peer_result["seconds"]);
    let baseline_seconds = time_gather_baseline(&graph, PROBE_COUNT)?;
    BenchmarkRow {
        name: NAME,
        peer,
        our_seconds,
        peer_seconds: peer_result,
        required_speedup: 40.0,
        target_speedup: 100.0,
        baseline_seconds,
        quality,
    }
    .print();
    Ok(())
}

fn compare_methods() -> BoxResult {
    println!("| Closure | Edges | Kept | {} |", Method::ALL.map(Method::name).join(" | "));
    for (name, steps) in [("pubmed", 3), ("facebook-pages", 2), ("com-dblp", 2)] {
        let Some(graph) = load_graph(name, name)? else { continue };
        let graph = graph.closure(steps)?;
        let budget = Disre::new().sparsify(&graph)?.graph().edge_count();
        print!("| {name}, {steps} steps | {} | {budget} |", graph.edge_count());
        for method in Method::ALL {
            let sparsifier = Disre::new().method(method).edges(budget).sparsify(&graph)?;
            print!(" {:.2} |", spectral_error(&graph, sparsifier.graph(), 0.0, &Progress::new())?);
        }
        println!();
    }
    Ok(())
}

fn measure_stream() -> BoxResult {
    let Some(graph) = load_graph("stream", "com-dblp")? else { return Ok(()) };
    let disre = Disre::new().oversampling(20.0).memory(1_500_000_000);
    let sparsify_closure = |steps| -> BoxResult<Graph<'static>> {
        let work = || disre.sparsify_stream(graph.closure_edges(steps)?);
        let (peak, (seconds, sparsifier)) = measure_peak_memory(|| time_best_of(1, work));
        let sparsifier = sparsifier?;
        let nanoseconds_per_edge = 1e9 * seconds / sparsifier.input_edges() as f64;
        let peak = peak.map_or("unknown".into(), |bytes| format!("{} MB", bytes / 1_000_000));
        println!(
            "{steps} steps: {seconds:.1} s, {nanoseconds_per_edge:.0} ns an edge, peak {peak}; {sparsifier}"
        );
        Ok(sparsifier.into_graph())
    };
    sparsify_closure(2)?;
    let sparse = sparsify_closure(3)?;
    let error = compute_smoothing_error(&graph, &graph.closure(3)?, &sparse)?;
    println!("LapSmo on the result is {:.2}% from the exact one", 100.0 * error);
    Ok(())
}

/// The relative error of LapSmo on `sparse` against `closure`, for a smooth signal plus 10% noise.
fn compute_smoothing_error(
    graph: &Graph<'_>,
    closure: &Graph<'_>,
    sparse: &Graph<'_>,
) -> BoxResult<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut sample_noise = || -> Array1<f64> {
        StandardNormal.sample_iter(&mut rng).take(graph.node_count()).collect()
    };
    let smooth = |graph: &Graph<'_>, lambda, values: &Array1<f64>| -> BoxResult<Array1<f64>> {
        let seeds = Seeds::from_values(values.iter().copied().enumerate())?;
        let result = LapSmo::new().lambda(lambda).propagate(graph, &seeds)?;
        Ok(result.scores().column(0).to_owned())
    };
    let mut degrees = closure.degrees();
    degrees.sort_by(f64::total_cmp);
    let lambda = degrees[degrees.len() / 2].recip();

    // Low-pass filter the noise twice. Remove the mean, which would understate the error.
    let mut signal = smooth(graph, 100.0, &smooth(graph, 100.0, &sample_noise())?)?;
    signal -= signal.mean().unwrap_or(0.0);
    let noisy = &signal / signal.std(0.0) + 0.1 * sample_noise();
    let exact = smooth(closure, lambda, &noisy)?;
    let error = smooth(sparse, lambda, &noisy)? - &exact;
    Ok((error.dot(&error) / exact.dot(&exact)).sqrt())
}
