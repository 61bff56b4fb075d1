//! Scaling benchmark: every feature on graphs with edge-case shapes, through each interface.
//!
//! A cell is the milliseconds at `SHAPES_NODES` nodes. In brackets is the ratio to the time at a
//! tenth of that size and, for the crate, the same ratio of peak memory. Command-line arguments
//! select features, and `SHAPES_THROUGH` selects any of `crate`, `command` and `python`.

#[path = "../common/mod.rs"]
mod common;
mod features;
mod inputs;

use common::baseline::time_gather_baseline;
use common::{BoxResult, is_selected, measure_peak_memory, run_peer, time_best_of};
use inputs::{Input, SHAPES};

/// A feature's seconds and, if measured, its peak memory in bytes.
type Cost = (f64, Option<usize>);
type Interface = fn(&[&str], &Input) -> BoxResult<Vec<Cost>>;

const INTERFACES: [(&str, Interface); 3] = [
    ("crate", |names, input| {
        let measure_cost = |name: &&str| {
            let (bytes, seconds) =
                measure_peak_memory(|| time_feature(|| features::run_in_crate(name, input)));
            Ok((seconds?, bytes))
        };
        names.iter().map(measure_cost).collect()
    }),
    ("command", |names, input| {
        names
            .iter()
            .map(|name| Ok((time_feature(|| features::run_in_cli(name, input))?, None)))
            .collect()
    }),
    ("python", |names, input| {
        let seconds =
            run_peer("shapes", &[&[&*input.directory.path().to_string_lossy()], names].concat())?;
        Ok(names.iter().map(|&name| (seconds[name], None)).collect())
    }),
];

/// Times `work`. A run under 50 ms is repeated, to reduce timing noise.
fn time_feature(work: impl Fn() -> BoxResult) -> BoxResult<f64> {
    let (seconds, result) = time_best_of(1, &work);
    result.map(|()| if seconds < 0.05 { time_best_of(3, work).0 } else { seconds })
}

fn format_cell((small, large): (&Cost, &Cost)) -> String {
    // A smaller peak is indistinguishable from reuse of the allocator's free pages.
    const MIN_MEASURABLE_BYTES: usize = 8 << 20;
    let sizes = small.1.zip(large.1).filter(|sizes| sizes.0 > MIN_MEASURABLE_BYTES);
    let memory = sizes.map(|(small, large)| format!(", {:.0}", large as f64 / small as f64));
    let (milliseconds, memory) = (1e3 * large.0, memory.unwrap_or_default());
    let decimals = usize::from(milliseconds < 10.0);
    format!("{milliseconds:.decimals$} ({:.0}{memory})", large.0 / small.0)
}

fn main() -> BoxResult {
    let node_count =
        std::env::var("SHAPES_NODES").map_or(Ok(200_000), |node_count| node_count.parse())?;
    let interfaces = std::env::var("SHAPES_THROUGH").unwrap_or_else(|_| "crate command".into());
    let names: Vec<_> = features::list_features().filter(|name| is_selected(name)).collect();
    println!(
        "| Shape | Baseline | Interface | {} |\n|---|--:|---|{}",
        names.join(" | "),
        "--:|".repeat(names.len())
    );
    for (shape, build_input) in SHAPES {
        let (small, large) = (build_input(node_count / 10)?, build_input(node_count)?);
        let time_baseline =
            |input: &Input| time_gather_baseline(&input.graph, input.seeds.classes().len());
        let baseline =
            format_cell((&(time_baseline(&small)?, None), &(time_baseline(&large)?, None)));
        for (interface, measure_costs) in
            INTERFACES.iter().filter(|pair| interfaces.contains(pair.0))
        {
            let (small, large) = (measure_costs(&names, &small)?, measure_costs(&names, &large)?);
            let cells: Vec<_> = small.iter().zip(&large).map(format_cell).collect();
            println!("| {shape} | {baseline} | {interface} | {} |", cells.join(" | "));
        }
    }
    Ok(())
}
