//! The stable harmonic function solution (Stable-HFS).

use super::driver::exact_learner;
use super::problem::{
    Learner, PredictionTransform, Problem, Stopping, Target, build_seed_diagonal,
    compute_seed_weight,
};
use crate::dataset::Seeds;
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;

/// The default seed weight 1/(λl), in mean degrees.
const DEFAULT_SEED_WEIGHT: f64 = 0.3;

/// [`Hfs`](super::Hfs) under the constraint that each column adds up to zero (Belkin, Matveeva and
/// Niyogi 2004): f = M(y_S − μ1), with M = (λlL + S)⁺ and μ = y_SᵀM1 / 1ᵀM1.
///
/// A real value is predicted in each component separately: the mean of its given values plus the
/// solution for their deviations.
///
/// ```
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::Stable};
///
/// let seeds = Seeds::from_classes([(0, 0), (9, 1)])?;
/// let result = Stable::new().propagate(&generate::grid(1, 10)?, &seeds)?;
/// assert_eq!(result.class_of(3), Some(0));
/// assert!(result.scores().column(0).sum().abs() < 1e-4);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stable {
    lambda: Option<f64>,
    stopping: Stopping,
}

exact_learner!(Stable, "stable");

impl Stable {
    /// The weight λ of smoothness. By default 1/(λl) is 0.3 mean degrees, for l seeds.
    #[must_use]
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }
}

impl Learner for Stable {
    fn build_diagonal(&self, graph: Adjacency<'_>, seeds: &Seeds) -> Result<Vec<f64>> {
        build_seed_diagonal(
            graph,
            seeds,
            compute_seed_weight(self.lambda, DEFAULT_SEED_WEIGHT, graph, seeds.nodes().len())?,
            0.0,
        )
    }

    fn solve(
        &self,
        problem: &mut Problem<'_>,
        targets: &[Target],
        start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        let seed_weight = problem.seed_diagonal;
        let ones_solution = problem.solve_ones()?;
        // M is symmetric, so M1 gives every column's μ.
        let total: f64 = ones_solution.iter().sum();
        let mut multipliers = vec![0.0; start.column_count()];
        for &(node, column, value) in targets {
            multipliers[column] += value * (ones_solution[node] / total);
        }
        let mut rhs = problem.scale_targets(targets, start.column_count(), |_| seed_weight)?;
        rhs.for_each_row(|_, row| {
            row.iter_mut().zip(&multipliers).for_each(|(value, mu)| *value -= seed_weight * mu);
        });
        problem.solve(&rhs, start)
    }

    fn prediction_transform(&self) -> PredictionTransform {
        PredictionTransform::Centred
    }
}
