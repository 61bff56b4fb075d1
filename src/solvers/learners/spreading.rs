//! Label spreading.

use super::driver::exact_learner;
use super::problem::{Learner, PredictionTransform, Problem, Stopping, Target};
use crate::dataset::Seeds;
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::util::error::{Result, require};

/// Local and global consistency (Zhou et al. 2004): (I − α D^-½ W D^-½) f = (1 − α) y_S.
///
/// This is the limit of scikit-learn's `LabelSpreading`, before it normalises rows. Scores decay
/// with distance from the seeds, so a real value is predicted as its score over the score for ones.
///
/// ```
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::Spreading};
///
/// let seeds = Seeds::from_classes([(0, 0), (199, 1)])?;
/// let result = Spreading::new().propagate(&generate::grid(1, 200)?, &seeds)?;
/// assert_eq!((result.class_of(90), result.class_of(110)), (Some(0), Some(1)));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Spreading {
    alpha: f64,
    stopping: Stopping,
}

exact_learner!(Spreading, "spreading");

impl Default for Spreading {
    fn default() -> Self {
        Self { alpha: 0.9, stopping: Stopping::default() }
    }
}

impl Spreading {
    /// The fraction α of its score that a node takes from its neighbours. The default is 0.9.
    #[must_use]
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }
}

/// With f = D^½ g, the system is (L + ρD) g = ρ D^½ y_S, where ρ = (1 − α)/α.
impl Learner for Spreading {
    fn build_diagonal(&self, graph: Adjacency<'_>, _: &Seeds) -> Result<Vec<f64>> {
        let alpha = self.alpha;
        require((1e-100..1.0).contains(&alpha), "alpha", alpha, "between 0 and 1")?;
        let compute_entry =
            |degree: f64| if degree > 0.0 { degree * (1.0 - alpha) / alpha } else { f64::INFINITY };
        Ok(graph.degrees().into_iter().map(compute_entry).collect())
    }

    fn solve(
        &self,
        problem: &mut Problem<'_>,
        targets: &[Target],
        mut start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        let sqrt_degrees: Vec<f64> =
            problem.adjacency.degrees().into_iter().map(f64::sqrt).collect();
        let ratio = (1.0 - self.alpha) / self.alpha;
        let rhs = problem
            .scale_targets(targets, start.column_count(), |node| ratio * sqrt_degrees[node])?;
        start.for_each_row(|node, row| {
            let scale = if sqrt_degrees[node] > 0.0 { sqrt_degrees[node].recip() } else { 0.0 };
            row.iter_mut().for_each(|score| *score *= scale);
        });
        let mut scores = problem.solve(&rhs, start)?;
        for &(node, column, value) in targets.iter().filter(|seed| sqrt_degrees[seed.0] == 0.0) {
            scores.row_mut(node)[column] = (1.0 - self.alpha) * value;
        }
        Ok(scores)
    }

    fn convert_to_scores(&self, problem: &Problem<'_>, solution: &mut PaddedMatrix<f64>) {
        let degrees = problem.adjacency.degrees();
        solution.for_each_row(|node, row| {
            let scale = degrees[node].sqrt();
            row.iter_mut().for_each(|score| *score *= scale);
        });
    }

    fn prediction_transform(&self) -> PredictionTransform {
        PredictionTransform::Damped
    }
}
