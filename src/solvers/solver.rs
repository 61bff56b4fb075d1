//! The public Laplacian solver: preconditioned conjugate gradients (PCG).

use std::fmt;

use ndarray::{Array2, ArrayView2};

use super::settings::{
    Convergence, DEFAULT_MAX_ITERATIONS, DEFAULT_TOLERANCE, Preconditioner, Settings,
};
use super::strategy::Strategy;
use super::system::System;
use crate::graph::Graph;
use crate::linalg::PaddedMatrix;
use crate::util::error::{Error, Result, require, require_non_negative, require_size};
use crate::util::progress::Progress;

/// Solves (L + a non-negative diagonal) x = b, for many columns b at once.
///
/// The first solve sets the solver up, and later ones reuse that work. On a component where the
/// diagonal is all zeros the matrix is singular, and the answer is the pseudo-inverse's: the mean
/// of b is subtracted there, and x has mean zero.
///
/// ```
/// use propagraph::{graph::generate, solvers::Solver};
///
/// // One unit of current through a path of three unit resistors.
/// let mut solver = Solver::new(&generate::grid(1, 4)?);
/// let (voltages, convergence) = solver.solve(ndarray::array![[1.0], [0.0], [0.0], [-1.0]].view())?;
/// assert!((voltages[[0, 0]] - voltages[[3, 0]] - 3.0).abs() < 1e-5);
/// assert!(convergence.residual <= 1e-6);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[doc(alias = "PCG")]
pub struct Solver<'a> {
    graph: Graph<'a>,
    ridge: f64,
    diagonal: Option<Vec<f64>>,
    settings: Settings,
    strategy: Option<Strategy<'a>>,
}

impl<'a> Solver<'a> {
    /// A solver for the graph's Laplacian. It shares the graph's arrays.
    pub fn new(graph: &Graph<'a>) -> Self {
        let settings = Settings::new(DEFAULT_TOLERANCE, DEFAULT_MAX_ITERATIONS, &Progress::new());
        Self { graph: graph.clone(), ridge: 0.0, diagonal: None, settings, strategy: None }
    }

    /// Adds `ridge` times the identity to the matrix.
    #[must_use]
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, strategy: None, ..self }
    }

    /// Adds a diagonal, with an entry for each node. An infinite entry pins its node to zero.
    #[must_use]
    pub fn diagonal(self, diagonal: Vec<f64>) -> Self {
        Self { diagonal: Some(diagonal), strategy: None, ..self }
    }

    /// The residual that every column must reach. The default is 1e-6.
    ///
    /// With r = b − Ax and D the diagonal of A, the residual is the larger of ‖r‖ / ‖b‖ and
    /// ‖D⁻¹r‖ / ‖D⁻¹b‖, so that nodes of low and high degree both count. The second gives weakly
    /// coupled regions a larger weight. If the coupling is too weak for that, the residual is the
    /// error that the factor M estimates: ‖M⁻¹r‖∞ / ‖x‖∞. Each component is scaled first, so that
    /// its accuracy does not depend on the values or the weights of the others.
    #[must_use]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// The iteration limit, past which a solve fails with [`Error::NotConverged`]. Default: 10,000.
    #[must_use]
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.settings.max_iterations = max_iterations;
        self
    }

    /// Overrides the automatic choice of preconditioner.
    #[must_use]
    pub fn preconditioner(mut self, preconditioner: Preconditioner) -> Self {
        self.settings.preconditioner = preconditioner;
        Self { strategy: None, ..self }
    }

    /// Reports each iteration to `progress`, and stops if it is cancelled.
    #[must_use]
    pub fn progress(mut self, progress: &Progress) -> Self {
        self.settings.progress = progress.clone();
        self
    }

    /// The solution for each column of the node-by-column array `rhs`.
    pub fn solve(&mut self, rhs: ArrayView2<'_, f64>) -> Result<(Array2<f64>, Convergence)> {
        self.solve_into(rhs, PaddedMatrix::zeros(rhs.nrows(), rhs.ncols())?)
    }

    /// Like [`Solver::solve`], starting from a guess, such as the solution of a similar system.
    pub fn solve_from(
        &mut self,
        rhs: ArrayView2<'_, f64>,
        guess: ArrayView2<'_, f64>,
    ) -> Result<(Array2<f64>, Convergence)> {
        require_size("the row count of the guess", self.graph.node_count(), guess.nrows())?;
        require_size("the column count of the guess", rhs.ncols(), guess.ncols())?;
        self.solve_into(rhs, copy_finite_matrix(guess)?)
    }

    fn solve_into(
        &mut self,
        rhs: ArrayView2<'_, f64>,
        mut solution: PaddedMatrix<f64>,
    ) -> Result<(Array2<f64>, Convergence)> {
        require_size("the row count of the right-hand side", self.graph.node_count(), rhs.nrows())?;
        let convergence = self.solve_block(&copy_finite_matrix(rhs)?, &mut solution)?;
        Ok((solution.to_array(), convergence))
    }

    /// Solves from the guess in `solution`, which has the shape of `rhs`.
    pub(crate) fn solve_block(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<Convergence> {
        self.settings.validate()?;
        let strategy = match &mut self.strategy {
            Some(strategy) => strategy,
            None => {
                let system = System::new(
                    &self.graph,
                    self.graph.components(),
                    self.compute_added_diagonal()?,
                    &[],
                );
                let system = system.equilibrate(&[])?;
                self.strategy.insert(Strategy::new(system, self.settings.preconditioner))
            }
        };
        let convergence = strategy.solve(&self.settings, rhs, solution)?;
        if strategy.system.is_singular() {
            strategy.system.subtract_means(solution, |_| 1.0);
        }
        Ok(convergence)
    }

    /// The ridge plus the diagonal.
    fn compute_added_diagonal(&self) -> Result<Vec<f64>> {
        require_non_negative("ridge", self.ridge)?;
        let node_count = self.graph.node_count();
        let Some(diagonal) = &self.diagonal else { return Ok(vec![self.ridge; node_count]) };
        require_size("the length of the diagonal", node_count, diagonal.len())?;
        if let Some(node) = diagonal.iter().position(|entry| entry.is_nan() || *entry < 0.0) {
            let entry = format_args!("{} at node {node}", diagonal[node]);
            require(false, "the diagonal", entry, "zero or more")?;
        }
        Ok(diagonal.iter().map(|entry| entry + self.ridge).collect())
    }
}

impl fmt::Debug for Solver<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Solver")
            .field("graph", &self.graph)
            .field("ridge", &self.ridge)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

fn copy_finite_matrix(array: ArrayView2<'_, f64>) -> Result<PaddedMatrix<f64>> {
    match array.indexed_iter().find(|(_, value)| !value.is_finite()) {
        Some(((node, _), &value)) => Err(Error::NonFiniteValue { node, value }),
        None => PaddedMatrix::from_view(array),
    }
}
