//! The solver's settings and convergence statistics.

use crate::util::error::{Result, require};
use crate::util::progress::Progress;

pub(super) const DEFAULT_TOLERANCE: f64 = 1e-6;
pub(super) const DEFAULT_MAX_ITERATIONS: usize = 10_000;

/// The preconditioner of the conjugate gradient iteration.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preconditioner {
    /// Jacobi, until the iteration counts or the weights show that Cholesky would be faster.
    #[default]
    Automatic,
    /// The diagonal. It costs nothing to set up, and suits well-connected graphs.
    Jacobi,
    /// An approximate Cholesky factor. It suits roads, meshes and weights of wide range.
    Cholesky,
}

/// The convergence statistics of a solve.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Convergence {
    /// The iterations that the slowest column took.
    pub iterations: usize,
    /// The worst column's residual, recomputed from the solution. See
    /// [`Solver::tolerance`](super::Solver::tolerance).
    pub residual: f64,
    /// The preconditioner that finished the solve: Jacobi or Cholesky.
    pub preconditioner: Preconditioner,
}

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub tolerance: f64,
    pub max_iterations: usize,
    pub preconditioner: Preconditioner,
    pub progress: Progress,
}

impl Settings {
    pub fn new(tolerance: f64, max_iterations: usize, progress: &Progress) -> Self {
        let (preconditioner, progress) = (Preconditioner::Automatic, progress.clone());
        Self { tolerance, max_iterations, preconditioner, progress }
    }

    pub fn validate(&self) -> Result<()> {
        let is_in_range = self.tolerance > 0.0 && self.tolerance < 1.0;
        require(is_in_range, "tolerance", self.tolerance, "between 0 and 1")?;
        require(self.max_iterations > 0, "max_iterations", self.max_iterations, "at least 1")?;
        self.progress.check()
    }
}
