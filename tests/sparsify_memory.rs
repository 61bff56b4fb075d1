//! A stream's memory budget against the process's peak RSS. No other test shares this process.
#![cfg(target_os = "linux")]

#[path = "../benches/common/mod.rs"]
mod common;

use propagraph::graph::{EdgeSource, Listing};
use propagraph::sparsify::Disre;

#[test]
fn streaming_peak_memory_is_within_the_budget() {
    const BUDGET: usize = 64_000_000;
    let (node_count, max_offset) = (10_000, 400);
    let build_edge = move |from: usize, offset: usize| {
        (from, (from + offset) % node_count, 1.0 + (offset % 7) as f64)
    };
    let edges = (0..node_count)
        .flat_map(|from| (1..=max_offset).map(move |offset| build_edge(from, offset)));
    let work =
        || Disre::new().memory(BUDGET).sparsify_stream(EdgeSource::new(edges, Listing::Once));
    let (peak, sparsifier) =
        propagraph::with_threads(2, || common::measure_peak_memory(work)).unwrap();
    assert_eq!(sparsifier.unwrap().input_edges(), node_count * max_offset);
    assert!(peak.unwrap() <= BUDGET - Disre::memory_for_source(BUDGET), "{peak:?}");
}
