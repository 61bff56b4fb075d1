//! Presparsification: a sparse sample of a dense graph, on which the resistances are solved.

use super::system::local_leverage;
use crate::graph::sampling::{subsample_by_degrees, subsample_edges};
use crate::graph::{CsrView, Graph};
use crate::util::error::Result;

/// The approximate edges per node of the sample. With 4, the solve takes 50% more iterations.
pub(super) const OVERSAMPLING: f64 = 6.0;
/// The maximum factor by which sampling by degree multiplies a weight, and so a cut.
pub(super) const MAX_REWEIGHTING: f64 = 16.0;
/// The ratio of non-local to local leverage above which the graph is sampled again.
pub(super) const RESAMPLE_THRESHOLD: f64 = 0.3;

/// Whether the sample would be much sparser than the graph.
pub(super) fn should_presparsify(rows: CsrView<'_>, degrees: &[f64]) -> bool {
    let non_isolated_count = degrees.iter().filter(|&&degree| degree > 0.0).count();
    (rows.targets().len() / 2) as f64 > 1.5 * OVERSAMPLING * non_isolated_count as f64
}

/// Samples edges by degree. `inverse_degrees` holds 1 / (degree + γ).
pub(super) fn sample_by_degree(
    rows: CsrView<'_>,
    inverse_degrees: &[f64],
    key: u64,
) -> Result<Graph<'static>> {
    subsample_by_degrees(rows, inverse_degrees, OVERSAMPLING, MAX_REWEIGHTING, key)
}

/// A second sample, if the `leverages` from the first would keep too many edges.
///
/// That happens where a cut is made of many light edges, as between the clusters of a kernel
/// graph: sampling by degree selects none of them, so each is estimated as a bridge.
pub(super) fn resample_by_leverage(
    rows: CsrView<'_>,
    inverse_degrees: &[f64],
    leverages: &[f32],
    key: u64,
) -> Result<Option<Graph<'static>>> {
    let split_leverage = |node: usize, target: usize, entry: usize| {
        let local =
            local_leverage(rows.weight_at(entry), inverse_degrees[node], inverse_degrees[target]);
        (local, f64::from(leverages[entry].min(1.0)) - local)
    };
    let sum_at_node = |node: usize| {
        let parts = rows
            .entry_range(node)
            .map(|entry| split_leverage(node, rows.targets()[entry] as usize, entry));
        parts.fold((0.0, 0.0), |sums, part| (sums.0 + part.0, sums.1 + part.1))
    };
    let sums = rows.chunks().map(|nodes| nodes.map(sum_at_node).collect::<Vec<_>>());
    let (local, non_local): (Vec<f64>, Vec<f64>) = sums.into_iter().flatten().unzip();
    if non_local.iter().sum::<f64>() <= RESAMPLE_THRESHOLD * local.iter().sum::<f64>() {
        return Ok(None);
    }
    let probability = |node: usize, target: usize, entry: usize| {
        let (local, non_local_term) = split_leverage(node, target, entry);
        OVERSAMPLING * (local + damp_bridges(non_local_term, non_local[node], non_local[target]))
    };
    subsample_edges(rows, f64::INFINITY, key, probability).map(Some)
}

/// Reduces an edge's `non_local` term by the sums of those terms at its endpoints. Where both have
/// many apparent bridges, a few per node are sufficient.
#[inline(always)]
pub(super) fn damp_bridges(non_local: f64, first_sum: f64, second_sum: f64) -> f64 {
    non_local / (2.0 * first_sum.min(second_sum)).max(1.0)
}
