//! A label-free test of whether a table's k-NN graph is likely to follow its classes.

use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;
use crate::util::random;

const PROBE_COUNT: usize = 8;

/// Whether the rows lie on clusters or manifolds. Beside numeric columns, every category forms a
/// cluster whatever the classes are, so a table that mixes the two does not count.
pub fn is_clustered(stats: &GraphStats<'_>, rows: &PaddedMatrix<f32>) -> Result<bool> {
    let share = compute_indicator_share(stats, rows);
    // With many seeds, trees use any categories better than the graph does.
    let mixed_share = if stats.has_many_seeds { share } else { share.min(1.0 - share) };
    Ok(mixed_share <= PARAMS.max_indicator_share
        && count_slow_modes(stats)? >= PARAMS.min_slow_mode_count)
}

/// Whether indicators carry a substantial share of the variance.
pub fn has_indicators(stats: &GraphStats<'_>, rows: &PaddedMatrix<f32>) -> bool {
    compute_indicator_share(stats, rows) > PARAMS.max_indicator_share
}

/// The share of the variance in columns with at most two values.
fn compute_indicator_share(stats: &GraphStats<'_>, rows: &PaddedMatrix<f32>) -> f32 {
    let (mut indicator_variance, mut total_variance) = (0.0, f32::MIN_POSITIVE);
    for column in stats.sample_rows(rows).columns() {
        let mut others = column.iter().filter(|&&value| value != column[0]);
        let is_indicator = others.next().is_none_or(|second| others.all(|value| value == second));
        let variance = column.var(0.0);
        indicator_variance += if is_indicator { variance } else { 0.0 };
        total_variance += variance;
    }
    indicator_variance / total_variance
}

/// Hutchinson's estimate of Σλ²ᵗ over the random walk's eigenvalues λ, without the constant mode.
/// It is near zero for an expander, such as the graph of noise in many dimensions.
fn count_slow_modes(stats: &GraphStats<'_>) -> Result<f32> {
    let node_count = stats.graph.node_count();
    let (mut field, mut next) = (
        PaddedMatrix::zeros(node_count, PROBE_COUNT)?,
        PaddedMatrix::zeros(node_count, PROBE_COUNT)?,
    );
    field.for_each_row(|node, row| {
        let (bits, scale) = (random::mix(0, node as u64), stats.degrees[node].sqrt().recip());
        (0..).zip(row).for_each(|(probe, value)| {
            *value = if bits >> probe & 1 == 0 { scale } else { -scale }
        });
    });
    for _ in 0..PARAMS.slow_mode_step_count {
        kernel::multiply(stats.adjacency, Aggregation::Mean, &field, &mut next);
        std::mem::swap(&mut field, &mut next);
    }
    let degrees = ndarray::aview1(&stats.degrees);
    let means = degrees.dot(&field.view()) / degrees.sum();
    Ok(degrees.dot(&(&field.view() - &means).pow2()).sum() / PROBE_COUNT as f32)
}
