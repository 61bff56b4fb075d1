//! Importance sampling of a dense graph's edges, to give solvers a sparse approximation.
//!
//! A sample that underestimates a cut's weight only costs extra edges, but one that overestimates
//! it hides the cut. So each sample contains a spanning forest at its original weights, bridges
//! included, and a cut gains weight only if a second edge across it is sampled.

use super::entries::sample_edge_uniform;
use super::selection::EdgeSelection;
use crate::graph::{CsrView, Graph};
use crate::util::error::Result;

/// Samples about `edges_per_node` edges per node. `inverse_degrees` is 1 / (degree + ridge).
pub(crate) fn subsample_by_degrees(
    csr: CsrView<'_>,
    inverse_degrees: &[f64],
    edges_per_node: f64,
    max_scale: f64,
    key: u64,
) -> Result<Graph<'static>> {
    subsample_edges(
        csr,
        max_scale,
        key,
        #[inline(always)]
        |node, target, entry| {
            edges_per_node
                * f64::from(csr.weight_at(entry))
                * (inverse_degrees[node] + inverse_degrees[target])
        },
    )
}

/// Keeps each edge with probability `get_probability(node, target, entry)`, and multiplies its
/// weight by the inverse probability, capped at `max_scale`.
pub(crate) fn subsample_edges(
    csr: CsrView<'_>,
    max_scale: f64,
    key: u64,
    get_probability: impl Fn(usize, usize, usize) -> f64 + Sync,
) -> Result<Graph<'static>> {
    let mut selection = EdgeSelection::new(
        csr,
        #[inline(always)]
        |node, target, entry| {
            sample_edge_uniform(key, node, target) < get_probability(node, target, entry)
        },
    )?;
    selection.pin_spanning_forest();
    let sample = selection.build_csr(false, |node, target, entry, is_pinned| {
        let scale = get_probability(node, target, entry).recip().clamp(1.0, max_scale);
        let weight = f64::from(csr.weight_at(entry)) * if is_pinned { 1.0 } else { scale };
        ((weight as f32).min(f32::MAX), 0.0)
    })?;
    Ok(sample.into_graph()?.0)
}
