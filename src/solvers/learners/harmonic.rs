//! The harmonic function solution: label propagation with clamped seeds.

use super::driver::{exact_learner, solve_columns};
use super::problem::{
    Learner, PredictionTransform, Problem, Stopping, Target, build_seed_diagonal,
};
use crate::dataset::Seeds;
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::util::error::{Result, require_non_negative, require_positive};
use crate::util::progress::Progress;

/// Gives each node the weighted mean of its neighbours, with the seeds clamped (Zhu, Ghahramani and
/// Lafferty 2003): L_uu f_u = W_ul y_l.
///
/// With [`mu`](Harmonic::mu) and [`epsilon`](Harmonic::epsilon) it solves
/// (S + L/μ + εI/μ) f = y_S, the minimum of stochastic label propagation's objective.
///
/// ```
/// use propagraph::{Graph, Propagator, Seeds, solvers::Harmonic};
///
/// let graph = Graph::from_edges(3, [(0, 1, 1.0), (1, 2, 3.0)])?;
/// let result = Harmonic::new().propagate(&graph, &Seeds::from_classes([(0, 0), (2, 1)])?)?;
/// assert!((result.scores()[[1, 1]] - 0.75).abs() < 1e-6);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Harmonic {
    mu: Option<f64>,
    epsilon: f64,
    stopping: Stopping,
}

exact_learner!(Harmonic, "harmonic");

impl Harmonic {
    /// The weight μ of the fit to the seeds. The default is infinite, which clamps them.
    #[must_use]
    pub fn mu(self, mu: f64) -> Self {
        Self { mu: (mu != f64::INFINITY).then_some(mu), ..self }
    }

    /// The weight ε of the ridge penalty ‖f‖². The default is 0.
    #[must_use]
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }
}

impl Learner for Harmonic {
    fn build_diagonal(&self, graph: Adjacency<'_>, seeds: &Seeds) -> Result<Vec<f64>> {
        require_non_negative("epsilon", self.epsilon)?;
        if let Some(mu) = self.mu {
            require_positive("mu", mu)?;
            return build_seed_diagonal(graph, seeds, mu, self.epsilon);
        }
        let mut diagonal = vec![self.epsilon; graph.node_count()];
        seeds.nodes().iter().for_each(|&node| diagonal[node] = f64::INFINITY);
        Ok(diagonal)
    }

    fn solve(
        &self,
        problem: &mut Problem<'_>,
        targets: &[Target],
        start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        if let Some(mu) = self.mu {
            return problem.solve_weighted(mu, targets, start);
        }
        let mut rhs = problem.allocate_zeros(start.column_count())?;
        for &(seed, column, value) in targets {
            for (node, weight) in problem.adjacency.graph.csr().neighbours(seed) {
                rhs.row_mut(node)[column] += f64::from(weight) * value;
            }
        }
        problem.solve_with_boundary(&rhs, Some(targets), start)
    }

    fn prediction_transform(&self) -> PredictionTransform {
        if self.epsilon > 0.0 { PredictionTransform::Damped } else { PredictionTransform::Direct }
    }

    fn own_ridge(&self, _: Adjacency<'_>) -> f64 {
        self.epsilon
    }
}

/// The clamped harmonic scores of all columns, before the decision rule.
pub(crate) fn solve_clamped(
    graph: Adjacency<'_>,
    seeds: &Seeds,
    tolerance: f64,
    progress: &Progress,
) -> Result<PaddedMatrix<f64>> {
    let learner = Harmonic::new().tolerance(tolerance);
    let mut problem = Problem::new(&learner, learner.stopping, graph, seeds, progress)?;
    let start = problem.allocate_zeros(seeds.column_count())?;
    Ok(solve_columns(&mut problem, 0..seeds.column_count(), start)?.scores)
}
