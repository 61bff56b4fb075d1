//! The experiment of the DiSRe poster (Calandriello et al., ICML 2018), on any connected graph.
//!
//!     cargo run --release --example poster -- GRAPH [STEPS] [OVERSAMPLING]
//!
//! The graph is made dense by its closure, and the target v is a smooth unit vector on it. LapSmo
//! recovers v from noise, and HFS recovers from a few labels which half of the nodes is above the
//! median of v: first on the closure, and then on sparsifiers that are streamed from it.

#[path = "../benches/common/mod.rs"]
mod common;

use common::{BoxResult, measure_cpu_seconds, measure_peak_memory};
use ndarray::{Array1, Axis};
use propagraph::io::{ReadOptions, read_graph};
use propagraph::laplacian::{Aggregation, EdgeStream, GraphOperator, Laplacian};
use propagraph::solvers::{Hfs, LapSmo};
use propagraph::sparsify::{Disre, Method, Refined};
use propagraph::{Graph, Progress, Propagation, Propagator, Seeds};
use rand::SeedableRng;
use rand_distr::{Distribution, Normal};
use rand_xoshiro::Xoshiro256PlusPlus;

const LABEL_RATES: [f64; 2] = [0.001, 0.002];
const NOISE_LEVELS: [f64; 2] = [1e-3, 1e-2];
/// The steps of power iteration with regularisation, and then without.
const STEP_COUNTS: (usize, usize) = (20, 4);
/// The budget of a stream, in bytes per node and unit of oversampling.
const BUDGET_FACTOR: f64 = 150.0;

type Learn<'a> = dyn Fn(&dyn Propagator, &Seeds) -> propagraph::Result<Propagation> + 'a;

fn main() -> BoxResult {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let path = arguments.first().ok_or("usage: poster GRAPH [STEPS] [OVERSAMPLING]")?;
    let steps = arguments.get(1).map_or(Ok(3), |steps| steps.parse())?;
    let oversampling: f64 = arguments.get(2).map_or(Ok(20.0), |value| value.parse())?;
    let graph = read_graph(path, &ReadOptions::default())?.graph;
    let (build_cost, closure) = measure_cost(|| graph.closure(steps));
    let closure = closure?;
    let experiment = Experiment::new(&closure)?;

    println!(
        "| Method | Parameters | Edges (10⁶) | HFS, 0.1% | HFS, 0.2% | LapSmo, σ = 0.001 \
         | LapSmo, σ = 0.01 | Build (s) | Build (MB) | Learn (s) | Learn (MB) |\n{}|",
        "|---".repeat(11)
    );
    experiment.print_row("exact | ", &closure, build_cost, &|p, s| p.propagate(&closure, s))?;
    drop(closure);
    let budget = BUDGET_FACTOR * oversampling.max(20.0) * graph.node_count() as f64;
    let rows = [(Method::Kn, 0.0), (Method::Calibrated, 0.0), (Method::Calibrated, 100.0)];
    for (method, gamma) in rows.into_iter().chain([(Method::Paper, 0.0)]) {
        let disre = Disre::new().method(method).oversampling(oversampling).gamma(gamma);
        // The paper's method factors the whole union, which does not fit in that budget.
        let disre =
            if method == Method::Paper { disre } else { disre.memory(budget.max(1e8) as usize) };
        let (build_cost, sparsifier) =
            measure_cost(|| disre.sparsify_stream(graph.closure_edges(steps)?));
        let (name, sparsifier) = (format!("{method} | {oversampling}, γ = {gamma}"), sparsifier?);
        let sparse = sparsifier.graph();
        experiment.print_row(&name, sparse, build_cost, &|p, s| p.propagate(sparse, s))?;
        if (method, gamma) == (Method::Calibrated, 0.0) {
            let stream = EdgeStream::new(|| graph.closure_edges(steps), sparsifier.input_degrees());
            let learn: &Learn<'_> = &|learner, seeds| {
                Refined::new(learner, &sparsifier, &stream).propagate(sparse, seeds)
            };
            experiment.print_row(&(name + ", refined"), sparse, build_cost, learn)?;
        }
    }
    Ok(())
}

/// The processor seconds, and the peak increase of resident memory in megabytes, during `work`.
fn measure_cost<R>(work: impl FnOnce() -> R) -> ((f64, usize), R) {
    let (peak, (seconds, result)) = measure_peak_memory(|| measure_cpu_seconds(work));
    ((seconds, peak.unwrap_or(0) / 1_000_000), result)
}

/// A smooth unit vector with mean zero.
///
/// The poster's is the Fiedler vector, which on many graphs is concentrated on one small community.
/// Adding the mean degree to every degree avoids that.
fn compute_target(closure: &Graph<'_>) -> BoxResult<Array1<f64>> {
    let degrees = Array1::from(closure.degrees());
    let masses = &degrees + degrees.mean().unwrap_or(0.0);
    let noise = Normal::new(0.0, 1.0)?.sample_iter(Xoshiro256PlusPlus::seed_from_u64(1));
    let mut target: Array1<f64> = noise.take(degrees.len()).collect();
    for step in 0..STEP_COUNTS.0 + STEP_COUNTS.1 {
        target -= target.dot(&degrees) / degrees.sum();
        let input = target.view().insert_axis(Axis(1));
        target =
            closure.multiply_f64(Aggregation::Mean, input, &Progress::new())?.remove_axis(Axis(1));
        if step < STEP_COUNTS.0 {
            target = target * &degrees / &masses;
        }
    }
    target -= target.mean().unwrap_or(0.0);
    Ok(&target / target.dot(&target).sqrt())
}

struct Experiment {
    target: Array1<f64>,
    median: f64,
    /// LapSmo's λ for each level of noise, the same for every row.
    lambdas: [f64; 2],
}

impl Experiment {
    fn new(closure: &Graph<'_>) -> BoxResult<Self> {
        if closure.components().count() > 1 {
            return Err(
                "the graph is not connected, so the target would only mark components".into()
            );
        }
        let target = compute_target(closure)?;
        let (value, degrees) =
            (Laplacian::new(closure).quadratic_form(target.view())?, closure.degrees());
        // Smoothing shrinks v and the noise. The degrees approximate the Laplacian's eigenvalues.
        let lambdas = NOISE_LEVELS.map(|noise| {
            let estimate_error = |lambda: &f64| {
                let residual_noise: f64 =
                    degrees.iter().map(|d| (noise / (1.0 + lambda * d)).powi(2)).sum();
                residual_noise + (lambda * value / (1.0 + lambda * value)).powi(2)
            };
            let grid = (-30..30).map(|step| 2.0_f64.powi(step));
            grid.min_by(|a, b| estimate_error(a).total_cmp(&estimate_error(b)))
                .expect("the grid is not empty")
        });
        println!("vᵀLv = {value:.1}; λ = {lambdas:?}\n");
        let mut sorted = target.to_vec();
        sorted.sort_by(f64::total_cmp);
        Ok(Self { median: sorted[sorted.len() / 2], target, lambdas })
    }

    /// Prints the errors of `learn` and its cost. Its memory includes the stored `graph`.
    fn print_row(
        &self,
        name: &str,
        graph: &Graph<'_>,
        (build_seconds, build_megabytes): (f64, usize),
        learn: &Learn<'_>,
    ) -> BoxResult {
        let ((seconds, megabytes), errors) = measure_cost(|| self.compute_errors(learn));
        let errors = Vec::from_iter(errors?.iter().map(|error| format!("{error:.4}"))).join(" | ");
        let edge_bytes = graph.edge_count() * if graph.is_weighted() { 16 } else { 8 };
        println!(
            "| {name} | {:.1} | {errors} | {build_seconds:.0} | {build_megabytes} | {seconds:.0} | {} |",
            graph.edge_count() as f64 / 1e6,
            megabytes + (edge_bytes + 8 * graph.node_count()) / 1_000_000
        );
        Ok(())
    }

    /// The four errors. Every row gets the same labels and the same noise.
    fn compute_errors(&self, learn: &Learn<'_>) -> BoxResult<Vec<f64>> {
        let (node_count, mut errors) = (self.target.len(), Vec::new());
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let get_class = |node: usize| usize::from(self.target[node] > self.median);
        for rate in LABEL_RATES {
            let count = (rate * node_count as f64).ceil() as usize;
            let labelled = rand::seq::index::sample(&mut rng, node_count, count);
            let seeds = Seeds::from_classes(labelled.iter().map(|node| (node, get_class(node))))?;
            let result = learn(&Hfs::new(), &seeds)?;
            let wrong = (0..node_count).filter(|&n| result.class_of(n) != Some(get_class(n)));
            errors.push(wrong.count() as f64 / node_count as f64);
        }
        for (noise, lambda) in NOISE_LEVELS.into_iter().zip(self.lambdas) {
            let noise = Normal::new(0.0, noise)?.sample_iter(&mut rng);
            let noisy = self.target.iter().zip(noise).map(|(value, noise)| value + noise);
            let result =
                learn(&LapSmo::new().lambda(lambda), &Seeds::from_values(noisy.enumerate())?)?;
            errors.push((result.scores().column(0).to_owned() - &self.target).pow2().sum());
        }
        Ok(errors)
    }
}
