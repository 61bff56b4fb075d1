//! L-BFGS (Nocedal 1980) with a backtracking line search, for small smooth log losses.

use std::collections::VecDeque;

use ndarray::Array1;

use crate::util::error::Result;
use crate::util::progress::Progress;

const MAX_ITERATIONS: usize = 100;
const HISTORY_SIZE: usize = 8;
/// The predicted decrease at which to stop. It is negligible for a log-likelihood.
const TOLERANCE: f64 = 1e-4;
/// The relative error of a loss that is summed in `f32`.
const ROUNDING_ERROR: f64 = 1e-6;

/// Maps a point to the loss and its gradient.
type Objective<'a> = dyn Fn(&Array1<f64>) -> (f64, Array1<f64>) + 'a;
/// The changes of the point and of the gradient in recent iterations, newest first.
type History = VecDeque<(Array1<f64>, Array1<f64>)>;

/// Returns a local minimiser and its loss. `curvature` approximates the Hessian's diagonal.
pub(crate) fn minimize_lbfgs(
    start: Array1<f64>,
    curvature: &Array1<f64>,
    objective: &Objective<'_>,
    progress: &Progress,
) -> Result<(Array1<f64>, f64)> {
    let (mut point, mut history) = (start, History::new());
    let (mut loss, mut gradient) = objective(&point);
    for _ in 0..MAX_ITERATIONS {
        progress.check()?;
        let direction = apply_inverse_hessian(&gradient, curvature, &history);
        let predicted_decrease = direction.dot(&gradient);
        if predicted_decrease < TOLERANCE {
            break;
        }
        let accepted = (0..12).map(|trial| 0.3_f64.powi(trial)).find_map(|step_size| {
            let next = &point - &direction * step_size;
            let (next_loss, next_gradient) = objective(&next);
            let armijo_bound =
                loss + ROUNDING_ERROR * loss.abs() - 1e-4 * step_size * predicted_decrease;
            (next_loss <= armijo_bound).then_some((next, next_loss, next_gradient))
        });
        let Some((next, next_loss, next_gradient)) = accepted else { break };
        let (step, gradient_change) = (&next - &point, &next_gradient - &gradient);
        if step.dot(&gradient_change) > 0.0 {
            history.push_front((step, gradient_change));
            history.truncate(HISTORY_SIZE);
        }
        (point, loss, gradient) = (next, next_loss, next_gradient);
    }
    Ok((point, loss))
}

/// The two-loop recursion.
fn apply_inverse_hessian(
    gradient: &Array1<f64>,
    curvature: &Array1<f64>,
    history: &History,
) -> Array1<f64> {
    let (mut direction, mut alphas) = (gradient.clone(), Vec::new());
    for (step, gradient_change) in history {
        let alpha = step.dot(&direction) / step.dot(gradient_change);
        direction.scaled_add(-alpha, gradient_change);
        alphas.push(alpha);
    }
    direction /= curvature;
    if let Some((step, change)) = history.front() {
        direction *= step.dot(change) / change.dot(&(change / curvature));
    }
    for ((step, gradient_change), alpha) in history.iter().zip(alphas).rev() {
        let beta = gradient_change.dot(&direction) / step.dot(gradient_change);
        direction.scaled_add(alpha - beta, step);
    }
    direction
}
