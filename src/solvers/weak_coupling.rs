//! Detects weakly coupled regions, by a widest-path (maximum bottleneck) search from ground.
//!
//! A node's bottleneck is the smallest weight on its widest path to ground. A weakly coupled region
//! is a set of nodes joined by edges much heavier than their bottleneck. Its solution can be off by
//! any constant while the residual is tiny, because only the weak edges contribute to the residual.
//! The region's amplification is the ratio of that error to the residual.

use crate::graph::{CsrView, UnionFind};
use crate::util::cpu::prefetch;
use crate::util::parallel::par_tabulate;

/// An edge is heavy if its binary exponent exceeds that of the bottleneck by more than this.
const HEAVY_EXPONENT_GAP: u16 = 3;

/// The biased binary exponent, which is precise enough for bottlenecks.
fn get_exponent(weight: f64) -> u16 {
    (weight.to_bits() >> 52) as u16
}

/// The amplification at every node, or `None` if it is 1 everywhere.
///
/// Unknowns are the nodes with a positive `inverse_diagonal`. Each of `anchors` carries the total
/// ground of its component, because many small conductances to ground act as one large one.
pub(super) fn compute_amplifications(
    csr: CsrView<'_>,
    inverse_diagonal: &[f64],
    ground: &[f64],
    anchors: Vec<(u32, f64)>,
) -> Option<Vec<f64>> {
    let [min_exponent, max_exponent] =
        csr.weight_range().unwrap_or([1.0; 2]).map(|w| get_exponent(w.into()));
    let min_bottleneck =
        anchors.iter().map(|anchor| get_exponent(anchor.1)).fold(min_exponent, u16::min);
    if max_exponent <= min_bottleneck + HEAVY_EXPONENT_GAP {
        return None;
    }
    let get_initial_bottleneck = |(&ground, &inverse_diagonal): (&f64, &f64)| {
        if inverse_diagonal > 0.0 { get_exponent(ground).min(max_exponent) } else { u16::MAX }
    };
    let mut bottlenecks: Vec<u16> =
        ground.iter().zip(inverse_diagonal).map(get_initial_bottleneck).collect();
    anchors.iter().for_each(|&(node, ground)| {
        bottlenecks[node as usize] = get_exponent(ground).min(max_exponent)
    });
    let (regions, is_entry) = find_widest_paths(csr, &mut bottlenecks, max_exponent);
    let regions = regions.into_components();
    if regions.count() == bottlenecks.len() {
        return None;
    }

    // A unit error leaves a residual of the entry nodes' bottlenecks, distributed by degree.
    let is_weak_region = |region: usize| regions.sizes()[region] > 1;
    let mut sums = vec![(0.0, 0.0); regions.count()];
    for (node, &region) in
        regions.labels().iter().enumerate().filter(|(_, region)| is_weak_region(**region as usize))
    {
        let (volume, cut) = &mut sums[region as usize];
        *volume += inverse_diagonal[node].recip();
        if is_entry[node] {
            *cut +=
                f64::from_bits(u64::from(bottlenecks[node].max(1) + HEAVY_EXPONENT_GAP + 1) << 52);
        }
    }
    let get_amplification = |region: u32| {
        let ((volume, cut), size) =
            (sums[region as usize], regions.sizes()[region as usize] as f64);
        if is_weak_region(region as usize) {
            (volume / cut / size.sqrt()).clamp(1.0, 1e60)
        } else {
            1.0
        }
    };
    Some(par_tabulate(bottlenecks.len(), |node| get_amplification(regions.labels()[node])))
}

/// Dijkstra's algorithm for the widest path, with a bucket for each exponent up to `max_exponent`.
/// Returns the regions, and whether each node was reached from outside its region.
fn find_widest_paths(
    csr: CsrView<'_>,
    bottlenecks: &mut [u16],
    max_exponent: u16,
) -> (UnionFind, Vec<bool>) {
    let (mut regions, mut is_entry) =
        (UnionFind::new(bottlenecks.len()), vec![true; bottlenecks.len()]);
    let mut buckets = vec![Vec::new(); usize::from(max_exponent) + 1];
    for (node, &bottleneck) in (0u32..)
        .zip(&*bottlenecks)
        .filter(|(_, bottleneck)| (1..=max_exponent).contains(bottleneck))
    {
        buckets[usize::from(bottleneck)].push(node);
    }
    for bottleneck in (0..=max_exponent).rev() {
        while !buckets[usize::from(bottleneck)].is_empty() {
            let frontier = std::mem::take(&mut buckets[usize::from(bottleneck)]);
            for (index, &node) in frontier.iter().enumerate() {
                prefetch_rows(csr, &frontier[index..]);
                if bottlenecks[node as usize] != bottleneck {
                    continue;
                }
                for (other, weight) in csr.neighbours(node as usize) {
                    let exponent = get_exponent(weight.into());
                    let is_heavy = exponent > bottleneck + HEAVY_EXPONENT_GAP;
                    if is_heavy {
                        regions.union(node as usize, other);
                    }
                    if bottleneck.min(exponent) > bottlenecks[other] {
                        bottlenecks[other] = bottleneck.min(exponent);
                        buckets[usize::from(bottlenecks[other])].push(other as u32);
                        is_entry[other] = !is_heavy;
                    }
                }
            }
        }
    }
    (regions, is_entry)
}

#[inline(always)]
fn prefetch_rows(csr: CsrView<'_>, queue: &[u32]) {
    if let (Some(&near_node), Some(&far_node)) = (queue.get(6), queue.get(16)) {
        let first = csr.offsets()[near_node as usize];
        prefetch(csr.targets(), first);
        prefetch(csr.weights().unwrap_or_default(), first);
        prefetch(csr.offsets(), far_node as usize);
    }
}
