//! The precision–coverage curve of selective classification.

use crate::util::error::{Result, require, require_size};

/// The number of points on a curve.
pub(super) const COVERAGE_STEP_COUNT: usize = 100;

/// The precision of the most confident 1%, 2%, …, 100% of the predictions.
///
/// Predictions of equal confidence count at their mean precision, so their order has no effect.
///
/// ```
/// let curve = propagraph::metrics::precision_by_coverage(&[false, true], &[0.6, 0.9])?;
/// assert_eq!((curve[49], curve[99]), (1.0, 0.5));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[doc(alias = "risk-coverage curve")]
pub fn precision_by_coverage(is_correct: &[bool], confidences: &[f64]) -> Result<Vec<f64>> {
    require_size("the number of confidences", is_correct.len(), confidences.len())?;
    require(!is_correct.is_empty(), "the number of predictions", 0, "at least 1")?;
    require(!confidences.iter().any(|value| value.is_nan()), "a confidence", "NaN", "a number")?;
    let mut sorted: Vec<_> = confidences.iter().zip(is_correct).collect();
    sorted.sort_unstable_by(|a, b| b.0.total_cmp(a.0));
    let mut correct_counts = vec![0.0];
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        let previous = correct_counts[correct_counts.len() - 1];
        let correct_count = ties.iter().filter(|pair| *pair.1).count();
        let interpolate = |count| previous + (count * correct_count) as f64 / ties.len() as f64;
        correct_counts.extend((1..=ties.len()).map(interpolate));
    }
    let counts =
        (1..=COVERAGE_STEP_COUNT).map(|step| (step * sorted.len()).div_ceil(COVERAGE_STEP_COUNT));
    Ok(counts.map(|count| correct_counts[count] / count as f64).collect())
}
