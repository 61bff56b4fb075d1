//! Class-balanced logistic regression on the base scores, with an L2 penalty around their priors.

use ndarray::{Array1, Array2, s};

use super::base_scores::BaseScore;
use crate::linalg::lbfgs::minimize_lbfgs;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The weight of each score. The first `positive_count` examples are the positives.
pub fn fit_weights(
    scores: &[BaseScore<'_>],
    positive_count: usize,
    progress: &Progress,
) -> Result<Vec<f64>> {
    // The last parameter is the intercept.
    let priors: Array1<f64> = scores.iter().map(|score| score.prior).chain([0.0]).collect();
    let penalties: Array1<f64> = scores.iter().map(|score| score.penalty).chain([1e-3]).collect();
    let example_count = if positive_count == 0 { 0 } else { scores[0].example_values.len() };
    let design = Array2::from_shape_fn((example_count, priors.len()), |(row, column)| {
        scores.get(column).map_or(1.0, |score| score.example_values[row].into())
    });
    let negative_weight = positive_count as f64 / (example_count - positive_count).max(1) as f64;
    let evaluate = |weights: &Array1<f64>| {
        let offset = weights - &priors;
        let mut gradient = &offset * &penalties;
        let mut loss = gradient.dot(&offset);
        gradient *= 2.0;
        for (index, row) in design.rows().into_iter().enumerate() {
            let (sign, weight) =
                if index < positive_count { (1.0, 1.0) } else { (-1.0, negative_weight) };
            let margin: f64 = sign * row.dot(weights);
            loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
            gradient.scaled_add(-sign * weight / (1.0 + margin.exp()), &row);
        }
        (loss, gradient)
    };
    let curvature = &penalties * 2.0 + 0.5 * positive_count as f64;
    let (weights, _) = minimize_lbfgs(priors.clone(), &curvature, &evaluate, progress)?;
    Ok(weights.slice(s![..scores.len()]).to_vec())
}
