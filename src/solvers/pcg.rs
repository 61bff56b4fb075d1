//! Preconditioned conjugate gradients (PCG) on a panel of columns, which share each graph pass.
//!
//! Mixed-precision iterative refinement: PCG runs in `T` and adds its steps to an `f64` solution.
//! When the updated residual converges, it is recomputed in `f64`, and PCG restarts if needed.

use super::cholesky::gather_rows;
use super::operator::Operator;
use super::panel::Panel;
use super::passes::{Norms, PcgVectors};
use super::settings::Settings;
use crate::linalg::lanes::{map_lanes, with_lanes};
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::error::Result;

/// The stopping criteria of one PCG solve.
pub(super) struct StoppingCriteria<'g> {
    pub settings: &'g Settings,
    /// Whether to test the factor's error estimate, rather than the residual.
    pub uses_error_estimate: bool,
    /// Stops when more iterations than this are predicted to remain, after `warmup_iterations`.
    pub iteration_budget: f64,
    pub warmup_iterations: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Converged,
    /// The predicted remaining iterations exceed `iteration_budget`.
    OverBudget,
    /// Rounding error keeps the residual above the tolerance.
    Stalled,
    OutOfIterations,
}

pub(super) fn solve_panel<T: Scalar>(
    operator: &Operator<'_, T>,
    criteria: &StoppingCriteria<'_>,
    rhs: &PaddedMatrix<f64>,
    solution: &mut PaddedMatrix<f64>,
    panel: &mut Panel,
) -> Result<Outcome> {
    let Some(ordering) = operator.ordering() else {
        return with_lanes!(
            rhs.stride(),
            refine_solution::<T>(operator, criteria, rhs, solution, panel)
        );
    };
    let allocate_zeros = || PaddedMatrix::zeros(rhs.row_count(), rhs.column_count());
    let (mut permuted_rhs, mut permuted_solution) = (allocate_zeros()?, allocate_zeros()?);
    gather_rows(rhs, &ordering.nodes, &mut permuted_rhs);
    if !panel.is_zero {
        gather_rows(solution, &ordering.nodes, &mut permuted_solution);
    }
    let outcome = with_lanes!(
        rhs.stride(),
        refine_solution::<T>(operator, criteria, &permuted_rhs, &mut permuted_solution, panel)
    )?;
    gather_rows(&permuted_solution, &ordering.positions, solution);
    Ok(outcome)
}

fn refine_solution<T: Scalar, const LANES: usize>(
    operator: &Operator<'_, T>,
    criteria: &StoppingCriteria<'_>,
    rhs: &PaddedMatrix<f64>,
    solution: &mut PaddedMatrix<f64>,
    panel: &mut Panel,
) -> Result<Outcome> {
    let vectors = PcgVectors::<T, LANES>::new(operator, map_lanes(|lane| panel.units[lane]))?;
    let mut iteration = Iteration { vectors, criteria, solution, panel, energy: [0.0; LANES] };
    let (mut previous_residual, mut has_converged) = (f64::INFINITY, false);
    loop {
        let (errors, plain) = iteration.recompute_errors(rhs, has_converged);
        let panel = &mut *iteration.panel;
        panel.residual = max_error(&errors);
        if panel.residual <= criteria.settings.tolerance {
            return Ok(Outcome::Converged);
        } else if panel.iterations >= criteria.settings.max_iterations {
            return Ok(Outcome::OutOfIterations);
        } else if !panel.is_zero && panel.residual >= previous_residual / 2.0 {
            return Ok(Outcome::Stalled);
        }
        (previous_residual, panel.is_zero) = (panel.residual, false);
        match iteration.run_cycle(errors, plain, operator.ordering().is_some())? {
            Outcome::OverBudget => return Ok(Outcome::OverBudget),
            outcome => has_converged = outcome == Outcome::Converged,
        }
    }
}

struct Iteration<'i, T, const LANES: usize> {
    vectors: PcgVectors<'i, T, LANES>,
    criteria: &'i StoppingCriteria<'i>,
    solution: &'i mut PaddedMatrix<f64>,
    panel: &'i mut Panel,
    /// rᵀM⁻¹r.
    energy: [f64; LANES],
}

impl<T: Scalar, const LANES: usize> Iteration<'_, T, LANES> {
    /// Each column's recomputed error under the stopping criteria, and its plain relative residual.
    ///
    /// In a very weakly coupled region, rounding the solution alone raises the plain residual above
    /// the tolerance, so it is ignored once the last cycle `has_converged`.
    fn recompute_errors(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        has_converged: bool,
    ) -> ([f64; LANES], [f64; LANES]) {
        let norms =
            self.vectors.recompute_residual(rhs, (!self.panel.is_zero).then_some(self.solution));
        let [weighted, plain] = self.normalize_norms(norms);
        let errors = max_per_lane(weighted, plain);
        if self.criteria.uses_error_estimate
            || max_error(&errors) > self.criteria.settings.tolerance
        {
            self.energy = self.vectors.precondition();
        }
        if !self.criteria.uses_error_estimate {
            return (errors, plain);
        }
        let estimate = self.vectors.estimate_error(self.solution);
        (if has_converged { estimate } else { max_per_lane(estimate, plain) }, plain)
    }

    /// One cycle of conjugate gradients from the recomputed residual, until an [`Outcome`] applies.
    fn run_cycle(
        &mut self,
        mut errors: [f64; LANES],
        first_plain: [f64; LANES],
        uses_cholesky: bool,
    ) -> Result<Outcome> {
        let (criteria, first_energy) = (self.criteria, self.energy);
        // Target 0.9 × `tolerance`, since the true residual drifts from the updated one, but no
        // less than one cycle can reach in the precision of `T`.
        let min_reduction = 4.0 * T::epsilon().as_f64();
        let targets = errors
            .map(|error| (0.9 * criteria.settings.tolerance).max(min_reduction * error.min(1.0)));
        let mut history = vec![max_error(&errors)];
        self.vectors.update_solution(self.solution, [0.0; LANES], [0.0; LANES]);
        loop {
            self.panel.iterations += 1;
            criteria.settings.progress.report("solving", self.panel.iterations, None)?;
            let (previous, curvature) = (self.energy, self.vectors.multiply_direction());
            // Freeze a column that is far below its target, or it would amplify rounding error.
            let is_frozen =
                |lane: usize| errors[lane] <= 0.1 * targets[lane] && !criteria.uses_error_estimate;
            let step = map_lanes(|l| {
                if is_frozen(l) { 0.0 } else { divide_or_zero(previous[l], curvature[l]) }
            });
            let meets_targets = |errors: &[f64; LANES]| {
                (0..LANES).all(|lane| errors[lane] <= targets[lane] || step[lane] == 0.0)
            };
            let norms = self.vectors.update_residual(step);
            let [weighted, plain] = self.normalize_norms(norms);
            errors = max_per_lane(weighted, plain);
            if criteria.uses_error_estimate || !meets_targets(&errors) {
                self.energy = self.vectors.precondition();
            }
            if criteria.uses_error_estimate {
                // Large values in one region can mask other errors, so the residual must fall too.
                let estimate = self.vectors.estimate_error(self.solution).map(|error| 4.0 * error);
                let compute_reduction = |l: usize| {
                    let energy_ratio = divide_or_zero(self.energy[l], first_energy[l]);
                    energy_ratio.sqrt().max(plain[l] / first_plain[l].max(1.0))
                };
                errors = max_per_lane(estimate, map_lanes(compute_reduction));
            }
            let compute_beta =
                |l| if step[l] > 0.0 { divide_or_zero(self.energy[l], previous[l]) } else { 0.0 };
            self.vectors.update_solution(self.solution, step, map_lanes(compute_beta));

            history.push(max_error(&errors).min(history[history.len() - 1]));
            if meets_targets(&errors) {
                return Ok(Outcome::Converged);
            } else if self.panel.iterations >= criteria.settings.max_iterations {
                return Ok(Outcome::OutOfIterations);
            } else if uses_cholesky && has_stagnated(&history) {
                return Ok(Outcome::Stalled);
            } else if history.len() > criteria.warmup_iterations
                && predict_remaining_iterations(&history, criteria.settings.tolerance)
                    > criteria.iteration_budget
            {
                return Ok(Outcome::OverBudget);
            }
        }
    }

    fn normalize_norms(&self, norms: Norms<LANES>) -> Norms<LANES> {
        [0, 1].map(|kind| map_lanes(|lane| norms[kind][lane] / self.panel.norms[kind][lane]))
    }
}

fn max_per_lane<const LANES: usize>(first: [f64; LANES], second: [f64; LANES]) -> [f64; LANES] {
    map_lanes(|lane| max_error(&[first[lane], second[lane]]))
}

/// The largest error, where NaN counts as infinite.
fn max_error(errors: &[f64]) -> f64 {
    errors
        .iter()
        .fold(0.0, |max, &error| if error.is_nan() { f64::INFINITY } else { max.max(error) })
}

/// The quotient, or zero if it is not positive and finite, as after convergence or breakdown.
fn divide_or_zero(numerator: f64, denominator: f64) -> f64 {
    let quotient = numerator / denominator;
    if quotient > 0.0 && quotient.is_finite() { quotient } else { 0.0 }
}

/// Extrapolates from the convergence rate over the last two thirds of `history`.
fn predict_remaining_iterations(history: &[f64], tolerance: f64) -> f64 {
    let iteration_count = history.len() - 1;
    let rate = (history[iteration_count / 3] / history[iteration_count]).ln()
        / (iteration_count - iteration_count / 3) as f64;
    (history[iteration_count] / tolerance).ln() / rate
}

/// With a Cholesky factor, the residual halves every few iterations until rounding error dominates.
fn has_stagnated(history: &[f64]) -> bool {
    const WINDOW: usize = 50;
    history.iter().nth_back(WINDOW).is_some_and(|&old| history[history.len() - 1] >= old / 2.0)
}
