//! Poisson learning.

use super::driver::exact_learner;
use super::problem::{Learner, PredictionTransform, Problem, Stopping, Target};
use super::values::compute_mean;
use crate::dataset::Seeds;
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;

/// Poisson learning (Calder et al. 2020), which suits very few seeds: they are sources and sinks,
/// L f = y_S minus the seeds' mean, and the degree-weighted mean of f is zero.
///
/// Each component is centred by itself. Where all its seeds agree, its scores are zeros and its
/// nodes take their label. Real values are predicted by a line from f, fitted to the seeds.
///
/// ```
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::Poisson};
///
/// let seeds = Seeds::from_classes([(0, 0), (9, 1)])?;
/// let result = Poisson::new().propagate(&generate::bridged_cliques(2, 5, 1.0)?, &seeds)?;
/// assert_eq!((result.class_of(4), result.class_of(5)), (Some(0), Some(1)));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Poisson {
    stopping: Stopping,
}

exact_learner!(Poisson, "poisson");

impl Learner for Poisson {
    fn build_diagonal(&self, graph: Adjacency<'_>, _: &Seeds) -> Result<Vec<f64>> {
        Ok(vec![0.0; graph.node_count()])
    }

    fn solve(
        &self,
        problem: &mut Problem<'_>,
        targets: &[Target],
        mut start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        let mut rhs = problem.scale_targets(targets, start.column_count(), |_| 1.0)?;
        let components = &problem.system().components;
        let get_component = |node: usize| components.labels()[node] as usize;
        let mut has_sources = vec![false; components.count()];
        for group in problem.group_seeds_by_component() {
            for column in 0..rhs.column_count() {
                let mean = compute_mean(group.iter().map(|&seed| rhs.row(seed)[column]));
                for &seed in &group {
                    rhs.row_mut(seed)[column] -= mean;
                    has_sources[get_component(seed)] |= rhs.row(seed)[column] != 0.0;
                }
            }
        }
        // An earlier result would leave noise where the scores must be exactly zero.
        for node in (0..start.row_count()).filter(|&node| !has_sources[get_component(node)]) {
            start.row_mut(node).fill(0.0);
        }
        problem.solve(&rhs, start)
    }

    fn convert_to_scores(&self, problem: &Problem<'_>, solution: &mut PaddedMatrix<f64>) {
        let system = problem.system();
        system.subtract_means(solution, |node| match problem.adjacency.full {
            Some(full) => full.degrees[node],
            None => system.inverse_diagonal[node].recip(),
        });
    }

    fn prediction_transform(&self) -> PredictionTransform {
        PredictionTransform::Potential
    }
}
