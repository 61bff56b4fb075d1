//! Expected calibration error (ECE).

use crate::util::error::{Result, require, require_size};

const BIN_COUNT: usize = 15;

/// The expected calibration error (Naeini, Cooper and Hauskrecht 2015): the gap between confidence
/// and accuracy in each bin, averaged with the bin sizes as weights.
///
/// Predictions are grouped in 15 bins of equal width. Zero is perfect.
///
/// ```
/// let is_correct = [true, true, true, false];
/// assert_eq!(propagraph::metrics::calibration_error(&is_correct, &[0.75; 4])?, 0.0);
/// assert_eq!(propagraph::metrics::calibration_error(&is_correct, &[1.0; 4])?, 0.25);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn calibration_error(is_correct: &[bool], confidences: &[f64]) -> Result<f64> {
    require_size("the number of confidences", is_correct.len(), confidences.len())?;
    require(!is_correct.is_empty(), "the number of predictions", 0, "at least 1")?;
    let mut bin_gaps = [0.0; BIN_COUNT];
    for (&is_correct, &confidence) in is_correct.iter().zip(confidences) {
        require((0.0..=1.0).contains(&confidence), "a confidence", confidence, "from 0 to 1")?;
        let bin = (confidence * BIN_COUNT as f64) as usize;
        bin_gaps[bin.min(BIN_COUNT - 1)] += confidence - f64::from(is_correct);
    }
    Ok(bin_gaps.iter().map(|gap| gap.abs()).sum::<f64>() / is_correct.len() as f64)
}
