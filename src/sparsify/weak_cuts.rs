//! Cuts too weak for the leverage sketch to resolve, found by single-linkage clustering.
//!
//! A cut can only be that weak where weights differ by orders of magnitude, so the candidate sets
//! are the clusters that Kruskal's algorithm forms, heaviest edges first.

use super::system::DIAGONAL_SHIFT;
use crate::graph::sampling::for_each_row;
use crate::graph::{Components, CsrView, UnionFind};
use crate::util::error::Result;
use crate::util::parallel::par_tabulate;
use crate::util::progress::Progress;

/// The clustering after each bucket of edges, heaviest first. A bucket spans a factor of four.
pub(super) fn generate_clusterings(rows: CsrView<'_>) -> impl Iterator<Item = Components> {
    let bucket_of = |weight: f32| (weight.to_bits() >> 24) as usize;
    let mut buckets = vec![Vec::new(); bucket_of(f32::MAX) + 1];
    for node in 0..rows.node_count() {
        for (target, weight) in rows.entries(rows.upper_entry_range(node)) {
            buckets[bucket_of(weight)].push((node as u32, target as u32));
        }
    }
    let mut sets = UnionFind::new(rows.node_count());
    buckets.into_iter().rev().filter_map(move |edges| {
        let joins = edges.iter().filter(|edge| sets.union(edge.0 as usize, edge.1 as usize));
        (joins.count() > 0).then(|| sets.clone().into_components())
    })
}

/// cut(S) + γ|S| for each cluster S, summed directly to avoid catastrophic cancellation.
pub(super) fn compute_cuts(rows: CsrView<'_>, clusters: &Components, ridge: f64) -> Vec<f64> {
    let labels = clusters.labels();
    sum_by_cluster(clusters, |node| {
        let cut_edges = rows.neighbours(node).filter(|edge| labels[edge.0] != labels[node]);
        cut_edges.fold(ridge, |sum, (_, weight)| sum + f64::from(weight))
    })
}

fn sum_by_cluster(clusters: &Components, node_value: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
    let values = par_tabulate(clusters.labels().len(), node_value);
    let mut totals = vec![0.0; clusters.count()];
    for (&label, value) in clusters.labels().iter().zip(values) {
        totals[label as usize] += value;
    }
    totals
}

/// An edge that leaves a cluster has a leverage of at least w / (cut(S) + γ|S|). This raises each
/// estimate to `non_local_factor` times that.
pub(super) fn floor_at_weak_cuts(
    rows: CsrView<'_>,
    ridge: f64,
    non_local_factor: f64,
    leverages: &mut [f32],
    progress: &Progress,
) -> Result<()> {
    for clusters in generate_clusterings(rows) {
        progress.check()?;
        let volumes = sum_by_cluster(&clusters, |node| rows.degree(node));
        // The sketch already resolves any cut that is far stronger than the diagonal shift.
        let keep_if_masked =
            |(cut, volume)| if cut < 1e3 * DIAGONAL_SHIFT * volume { cut } else { f64::INFINITY };
        let cuts = compute_cuts(rows, &clusters, ridge);
        let cuts: Vec<f64> = cuts.into_iter().zip(volumes).map(keep_if_masked).collect();
        let cluster = |node: usize| clusters.labels()[node] as usize;
        for_each_row(rows, leverages, |node, span, leverages| {
            for ((target, weight), leverage) in rows.entries(span).zip(leverages) {
                if cluster(target) != cluster(node) {
                    let cut = cuts[cluster(node)].min(cuts[cluster(target)]);
                    *leverage = leverage.max((non_local_factor * f64::from(weight) / cut) as f32);
                }
            }
        });
    }
    Ok(())
}
