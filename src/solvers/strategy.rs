//! Adaptive choice of preconditioner and precision: Jacobi in `f32`, then Cholesky or `f64`.
//!
//! Every choice depends on the graph and on iteration counts, never on elapsed time.

use super::cost::FactorCost;
use super::operator::{Inverse, Operator};
use super::panel::Panel;
use super::pcg::{self, Outcome, StoppingCriteria};
use super::scaling::SolutionScales;
use super::settings::{Convergence, Preconditioner, Settings};
use super::system::System;
use crate::linalg::{PANEL_WIDTH, PaddedMatrix, Scalar};
use crate::util::error::{Error, Result};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// A system, with the preconditioner and precision that earlier solves selected.
pub(super) struct Strategy<'a> {
    pub system: System<'a>,
    cost: FactorCost,
    uses_cholesky: bool,
    uses_f64: bool,
    uses_error_estimate: bool,
    operators: (Option<Operator<'a, f32>>, Option<Operator<'a, f64>>),
    /// The Jacobi iterations so far that a Cholesky factor would have saved.
    excess_iterations: f64,
}

impl<'a> Strategy<'a> {
    pub fn new(system: System<'a>, choice: Preconditioner) -> Self {
        let cost = FactorCost::estimate(&system);
        let uses_error_estimate =
            system.has_severe_weak_coupling() && choice != Preconditioner::Jacobi;
        let uses_cholesky = match choice {
            Preconditioner::Automatic => uses_error_estimate || cost.should_skip_jacobi,
            choice => choice == Preconditioner::Cholesky,
        };
        let uses_f64 = !system.supports_f32();
        Self {
            system,
            cost,
            uses_cholesky,
            uses_f64,
            uses_error_estimate,
            operators: (None, None),
            excess_iterations: 0.0,
        }
    }

    /// Iterates on `solution` until it meets the tolerance, one panel of columns at a time. On a
    /// floating component, the result has an arbitrary constant offset.
    pub fn solve(
        &mut self,
        settings: &Settings,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<Convergence> {
        run_in_pool(self.system.graph.edge_count(), || self.solve_panels(settings, rhs, solution))
    }

    fn solve_panels(
        &mut self,
        settings: &Settings,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<Convergence> {
        let (node_count, column_count) = (rhs.row_count(), rhs.column_count());
        let (is_singular, is_decoupled) = (self.system.is_singular(), self.system.is_decoupled());
        let (mut iterations, mut residual) = (0, 0.0f64);
        for first in (0..column_count).step_by(PANEL_WIDTH) {
            let width = PANEL_WIDTH.min(column_count - first);
            let remaining_panels = (column_count - first) as f64 / width as f64;
            let extract_panel = |matrix: &PaddedMatrix<f64>| {
                let mut panel = PaddedMatrix::zeros(node_count, width)?;
                panel.copy_columns(0, matrix, first);
                Ok::<_, Error>(panel)
            };
            let needs_copy = column_count > PANEL_WIDTH || is_singular || is_decoupled;
            let mut rhs_copy = needs_copy.then(|| extract_panel(rhs)).transpose()?;
            let mut solution_copy =
                (column_count > PANEL_WIDTH).then(|| extract_panel(solution)).transpose()?;
            if let Some(rhs) = rhs_copy.as_mut().filter(|_| is_singular) {
                self.system.project_rhs(rhs);
            }
            let panel_solution = solution_copy.as_mut().unwrap_or(solution);
            let scales = (rhs_copy.as_mut().filter(|_| is_decoupled))
                .map(|rhs| SolutionScales::apply(&self.system, rhs, panel_solution));
            let rhs = rhs_copy.as_ref().unwrap_or(rhs);
            let panel = self.solve_panel(settings, rhs, panel_solution, remaining_panels)?;
            if let Some(scales) = scales {
                scales.revert(&self.system, panel_solution)?;
            }
            (iterations, residual) =
                (iterations.max(panel.iterations), residual.max(panel.residual));
            if let Some(solved) = solution_copy {
                solution.copy_columns(first, &solved, 0);
            }
        }

        let preconditioner =
            if self.uses_cholesky { Preconditioner::Cholesky } else { Preconditioner::Jacobi };
        Ok(Convergence { iterations, residual, preconditioner })
    }

    fn solve_panel(
        &mut self,
        settings: &Settings,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
        remaining_panels: f64,
    ) -> Result<Panel> {
        let mut panel = Panel::new(&self.system, rhs, solution)?;
        let &Settings { tolerance, ref progress, preconditioner, .. } = settings;
        let is_automatic = preconditioner == Preconditioner::Automatic;
        let cholesky_cost = self.cost.per_digit * -tolerance.log10();
        self.uses_cholesky |= is_automatic && self.excess_iterations > self.cost.setup;
        loop {
            let iteration_budget = if is_automatic && !self.uses_cholesky {
                cholesky_cost + (self.cost.setup - self.excess_iterations) / remaining_panels
            } else {
                f64::INFINITY
            };
            let warmup_iterations = self.cost.setup as usize / 4;
            let criteria = StoppingCriteria {
                settings,
                uses_error_estimate: self.uses_error_estimate,
                iteration_budget,
                warmup_iterations,
            };
            // Only a factor of the full graph gives a reliable error estimate.
            let (system, factor) = (
                &self.system,
                self.uses_cholesky.then_some(self.uses_error_estimate || !is_automatic),
            );
            let outcome = if self.uses_f64 {
                let operator = prepare_operator(&mut self.operators.1, system, factor, progress)?;
                pcg::solve_panel(operator, &criteria, rhs, solution, &mut panel)?
            } else {
                let operator = prepare_operator(&mut self.operators.0, system, factor, progress)?;
                pcg::solve_panel(operator, &criteria, rhs, solution, &mut panel)?
            };
            match outcome {
                Outcome::Converged => {
                    self.excess_iterations += (panel.iterations as f64 - cholesky_cost).max(0.0);
                    return Ok(panel);
                }
                Outcome::OverBudget => self.uses_cholesky = true,
                Outcome::Stalled if !self.uses_f64 => {
                    (self.uses_f64, self.operators.0) = (true, None)
                }
                Outcome::Stalled
                    if !self.uses_error_estimate && preconditioner != Preconditioner::Jacobi =>
                {
                    (self.uses_cholesky, self.uses_error_estimate) = (true, true);
                }
                Outcome::Stalled | Outcome::OutOfIterations => {
                    let Panel { iterations, residual, .. } = panel;
                    return Err(Error::NotConverged { iterations, residual, tolerance });
                }
            }
            if panel.residual.is_infinite() {
                solution.data_mut().fill(0.0);
                panel.is_zero = true;
            }
        }
    }
}

/// The operator in `slot`, rebuilt if its preconditioner does not match `full_factor`: `None` for
/// Jacobi, or `Some` for Cholesky, with `true` if a factor of sampled edges is not acceptable.
fn prepare_operator<'s, 'a, T: Scalar>(
    slot: &'s mut Option<Operator<'a, T>>,
    system: &System<'a>,
    full_factor: Option<bool>,
    progress: &Progress,
) -> Result<&'s Operator<'a, T>> {
    let is_reusable = |operator: &Operator<'_, T>| match operator.inverse {
        Inverse::Jacobi { .. } => full_factor.is_none(),
        Inverse::Cholesky { is_sparsified: is_thinned, .. } => {
            full_factor.is_some_and(|needs_full_graph| !(needs_full_graph && is_thinned))
        }
    };
    let operator = match (slot.take().filter(is_reusable), full_factor) {
        (Some(operator), _) => operator,
        (None, Some(needs_full_graph)) => Operator::cholesky(system, needs_full_graph, progress)?,
        (None, None) => Operator::jacobi(system),
    };
    Ok(slot.insert(operator))
}
