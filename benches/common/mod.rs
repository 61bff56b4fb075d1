//! Shared benchmark code: inputs, timing, Python peers (competing libraries) and the result table.
//!
//! `PROPAGRAPH_PYTHON` is a Python with the peers installed, and `PROPAGRAPH_DATA` the directory of
//! real datasets. Arguments after `--` select the benchmarks whose names contain one of them.
#![allow(dead_code, reason = "each benchmark uses only some of this")]

pub mod baseline;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use propagraph::graph::generate::Planted;
use propagraph::{Graph, Seeds};

pub type BoxResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Whether the command-line filters select `benchmark`.
pub fn is_selected(benchmark: &str) -> bool {
    let filters: Vec<_> =
        std::env::args().skip(1).filter(|filter| !filter.starts_with('-')).collect();
    filters.is_empty() || filters.iter().any(|filter| benchmark.contains(filter))
}

/// The path `relative` under `PROPAGRAPH_DATA`. If it is missing, reports `benchmark` as skipped.
pub fn find_dataset(benchmark: &str, relative: &str) -> Option<PathBuf> {
    let path =
        std::env::var_os("PROPAGRAPH_DATA").map(|directory| Path::new(&directory).join(relative));
    let path = path.filter(|path| path.exists());
    if path.is_none() {
        print_skipped(benchmark, &format!("it needs {relative} in the data directory"));
    }
    path
}

pub fn print_skipped(benchmark: &str, reason: &str) {
    println!("| {benchmark} | | | | | | | | skipped: {reason} |");
}

/// A planted graph, its true classes and 1% of them as seeds.
pub struct Workload {
    pub graph: Graph<'static>,
    pub truth: Vec<usize>,
    pub seeds: Seeds,
}

impl Workload {
    /// 1,000,000 nodes, 10,000,000 edges and 10 classes.
    pub fn one_million() -> BoxResult<Self> {
        Self::planted(1_000_000, 10_000_000, 10)
    }

    /// LiveJournal's size, with 2 classes.
    pub fn four_million() -> BoxResult<Self> {
        Self::planted(3_997_962, 34_700_000, 2)
    }

    pub fn planted(node_count: usize, edge_count: usize, class_count: usize) -> BoxResult<Self> {
        let (graph, truth) =
            Planted::new(node_count, edge_count).classes(class_count).generate()?;
        // The nodes are in random order, so every hundredth node is a uniform sample.
        let seeds = Seeds::from_classes(truth.iter().copied().enumerate().step_by(100))?;
        Ok(Self { graph, truth, seeds })
    }

    /// The accuracy on the nodes that are not seeds.
    pub fn compute_accuracy(&self, labels: impl Iterator<Item = Option<usize>>) -> f64 {
        let non_seeds = labels.zip(&self.truth).enumerate().filter(|(node, _)| node % 100 != 0);
        let correct_count = non_seeds.filter(|(_, (label, truth))| *label == Some(**truth)).count();
        correct_count as f64 / (self.truth.len() - self.seeds.nodes().len()) as f64
    }

    /// [`export_arrays`], plus the true classes.
    pub fn export_arrays(&self) -> BoxResult<tempfile::TempDir> {
        let directory = export_arrays(&self.graph, &self.seeds)?;
        write_raw(directory.path(), "truth", &self.truth)?;
        Ok(directory)
    }
}

/// Writes the raw arrays that `load_arrays` in peers/common.py reads to a temporary directory.
pub fn export_arrays(graph: &Graph<'_>, seeds: &Seeds) -> BoxResult<tempfile::TempDir> {
    let directory = tempfile::tempdir()?;
    let (offsets, targets, weights) = graph.as_csr_arrays();
    let classes: Vec<_> = seeds.nodes().iter().filter_map(|&node| seeds.class_of(node)).collect();
    write_raw(directory.path(), "offsets", offsets)?;
    write_raw(directory.path(), "targets", targets)?;
    write_raw(directory.path(), "weights", weights.unwrap_or_default())?;
    write_raw(directory.path(), "seeds", seeds.nodes())?;
    write_raw(directory.path(), "classes", &classes)?;
    Ok(directory)
}

pub fn write_raw<T: bytemuck::Pod>(
    directory: &Path,
    name: &str,
    items: &[T],
) -> std::io::Result<()> {
    std::fs::write(directory.join(name), bytemuck::cast_slice(items))
}

/// Runs `peers/SCRIPT.py` and returns the `name value` lines that it printed.
pub fn run_peer<A: AsRef<OsStr>>(script: &str, arguments: &[A]) -> BoxResult<HashMap<String, f64>> {
    let python = std::env::var_os("PROPAGRAPH_PYTHON").unwrap_or_else(|| "python3".into());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/peers/{script}.py"));
    let output = Command::new(python)
        .arg(&script)
        .args(arguments)
        // These variables would force OpenBLAS to use an older, slower kernel.
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE")
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("{} failed: {}", script.display(), output.status).into());
    }
    let parse_measurement = |line: &str| {
        let (name, value) = line.rsplit_once(' ')?;
        Some((name.to_owned(), value.parse().ok()?))
    };
    Ok(String::from_utf8(output.stdout)?.lines().filter_map(parse_measurement).collect())
}

/// The minimum seconds over `repeat_count` runs, and the last run's result.
pub fn time_best_of<R>(repeat_count: usize, mut work: impl FnMut() -> R) -> (f64, R) {
    let mut best = f64::INFINITY;
    for run in 1.. {
        let start = Instant::now();
        let result = work();
        best = best.min(start.elapsed().as_secs_f64());
        if run >= repeat_count {
            return (best, result);
        }
    }
    unreachable!("the loop exits only by returning")
}

/// The processor seconds of all threads so far. NaN except on Linux.
pub fn read_cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let Some((_, fields)) = stat.rsplit_once(") ") else { return f64::NAN };
    // utime and stime, in ticks of 10 ms.
    let ticks = fields.split(' ').skip(11).take(2);
    ticks.map(|ticks| ticks.parse().unwrap_or(f64::NAN) / 100.0).sum()
}

/// The processor seconds of all threads during `work`.
pub fn measure_cpu_seconds<R>(work: impl FnOnce() -> R) -> (f64, R) {
    let (before, result) = (read_cpu_seconds(), work());
    (read_cpu_seconds() - before, result)
}

/// The peak increase of resident memory during `work`, in bytes. `None` except on Linux.
pub fn measure_peak_memory<R>(work: impl FnOnce() -> R) -> (Option<usize>, R) {
    let read_status_bytes = |field: &str| {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
    };
    let before = std::fs::write("/proc/self/clear_refs", "5")
        .ok()
        .and_then(|()| read_status_bytes("VmRSS:"));
    let result = work();
    (before.and_then(|before| Some(read_status_bytes("VmHWM:")?.saturating_sub(before))), result)
}

/// One row of the result table: our time against a peer's.
pub struct BenchmarkRow<'a> {
    pub name: &'a str,
    pub peer: &'a str,
    pub our_seconds: f64,
    pub peer_seconds: f64,
    pub required_speedup: f64,
    pub target_speedup: f64,
    /// The seconds of one memory-bound [`baseline`] pass over the same input.
    pub baseline_seconds: f64,
    /// Whether the result passed its quality check, and a description of the measured quality.
    pub quality: (bool, String),
}

impl BenchmarkRow<'_> {
    pub fn print(&self) {
        let Self {
            name,
            peer,
            our_seconds,
            peer_seconds,
            required_speedup,
            target_speedup,
            baseline_seconds,
            quality: (is_acceptable, quality),
        } = self;
        let (ratio, baseline_multiple) =
            (peer_seconds / our_seconds, our_seconds / baseline_seconds);
        let status = if *is_acceptable && ratio >= *required_speedup { "met" } else { "MISSED" };
        println!(
            "| {name} | {peer} | {peer_seconds:.3} | {our_seconds:.3} | {ratio:.1} | {required_speedup} | {target_speedup} \
             | {baseline_multiple:.0} of {:.3} ms | {status}; {quality} |",
            1e3 * baseline_seconds
        );
    }
}
