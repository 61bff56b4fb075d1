//! Runs an exact learner: block by block of columns, with an optional warm start.

use std::ops::Range;

use super::problem::{Learner, Problem, Stopping};
use super::values;
use crate::dataset::{Seeds, Task};
use crate::graph::Graph;
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::propagator::{Propagation, Propagator, Run, Solution, solve_in_blocks};
use crate::util::error::{Result, require_size};
use crate::util::progress::Progress;

/// A method with a warm start from an earlier result, as when a person labels in rounds.
///
/// The answer is that of a fresh run, to the tolerance. Only the iterations are fewer. Seeds and
/// classes may be added, changed or removed.
///
/// ```
/// use propagraph::solvers::{Harmonic, Restart};
/// use propagraph::{Propagator, Seeds, graph::generate};
///
/// let (graph, method) = (generate::grid(1, 9)?, Harmonic::new());
/// let first = method.propagate(&graph, &Seeds::from_classes([(0, 0), (8, 1)])?)?;
/// let more = Seeds::from_classes([(0, 0), (4, 2), (8, 1)])?;
/// assert_eq!(method.restart(&graph, &more, &first)?.class_of(3), Some(2));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[doc(alias = "warm start")]
pub trait Restart: Propagator {
    /// Like [`Restart::restart`], reporting to `progress` and stopping if it is cancelled.
    fn restart_with(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        earlier: &Propagation,
        progress: &Progress,
    ) -> Result<Propagation>;

    /// Labels the graph from all of `seeds`, starting from an earlier result on the same nodes.
    fn restart(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        earlier: &Propagation,
    ) -> Result<Propagation> {
        self.restart_with(graph, seeds, earlier, &Progress::new())
    }
}

/// Gives a [`Learner`] with a `stopping` field its shared builders and traits.
macro_rules! exact_learner {
    ($learner:ty, $name:literal) => {
        impl $learner {
            /// The method with its default parameters.
            pub fn new() -> Self {
                Self::default()
            }

            /// The solver's [tolerance](crate::solvers::Solver::tolerance). The default is 1e-6.
            #[must_use]
            pub fn tolerance(mut self, tolerance: f64) -> Self {
                self.stopping.tolerance = tolerance;
                self
            }

            /// The iteration limit, past which the solver fails. The default is 10,000.
            #[must_use]
            pub fn max_iterations(mut self, max_iterations: usize) -> Self {
                self.stopping.max_iterations = max_iterations;
                self
            }
        }

        impl $crate::Propagator for $learner {
            fn name(&self) -> &'static str {
                $name
            }

            fn propagate_with(
                &self,
                graph: &$crate::Graph<'_>,
                seeds: &$crate::Seeds,
                progress: &$crate::Progress,
            ) -> $crate::Result<$crate::Propagation> {
                self.propagate_dataset_with(&graph.into(), seeds, progress)
            }

            fn propagate_dataset_with(
                &self,
                dataset: &$crate::Dataset<'_>,
                seeds: &$crate::Seeds,
                progress: &$crate::Progress,
            ) -> $crate::Result<$crate::Propagation> {
                $crate::propagator::check_graph_only($name, dataset)?;
                let graph = dataset.adjacency();
                super::driver::propagate(self, self.stopping, graph, seeds, None, progress)
            }

            fn safe_ridge(&self, graph: &$crate::Graph<'_>) -> f64 {
                // An extra ridge of a tenth of the method's own has a negligible effect.
                0.1 * super::problem::Learner::own_ridge(self, Adjacency::new(graph))
            }
        }

        impl super::Restart for $learner {
            fn restart_with(
                &self,
                graph: &$crate::Graph<'_>,
                seeds: &$crate::Seeds,
                earlier: &$crate::Propagation,
                progress: &$crate::Progress,
            ) -> $crate::Result<$crate::Propagation> {
                let graph = Adjacency::new(graph);
                super::driver::propagate(self, self.stopping, graph, seeds, Some(earlier), progress)
            }
        }
    };
}
pub(super) use exact_learner;

pub(super) fn propagate(
    learner: &dyn Learner,
    stopping: Stopping,
    adjacency: Adjacency<'_>,
    seeds: &Seeds,
    earlier: Option<&Propagation>,
    progress: &Progress,
) -> Result<Propagation> {
    let graph = adjacency.graph;
    if let Some(earlier) = earlier {
        require_size("the earlier result's node count", graph.node_count(), earlier.node_count())?;
    }
    let mut problem = Problem::new(learner, stopping, adjacency, seeds, progress)?;
    solve_in_blocks(graph, seeds, Run::new(learner.name()), |columns, run| {
        let mut start = problem.allocate_zeros(columns.len())?;
        if let Some(earlier) = earlier {
            copy_earlier_scores(earlier, seeds, columns.clone(), &mut start);
        }
        let solution = solve_columns(&mut problem, columns, start)?;
        (run.iterations, run.residual) = (problem.iterations, Some(problem.residual));
        Ok(solution)
    })
}

/// Copies the earlier scores of the classes that both runs have.
fn copy_earlier_scores(
    earlier: &Propagation,
    seeds: &Seeds,
    columns: Range<usize>,
    start: &mut PaddedMatrix<f64>,
) {
    let find_earlier_column = |column: usize| match (seeds.task(), earlier.seeds().task()) {
        (Task::Values, task) => (task == Task::Values).then_some(0),
        _ => earlier.classes().binary_search(&seeds.classes()[column]).ok(),
    };
    let sources: Vec<_> = columns.map(find_earlier_column).collect();
    start.for_each_row(|node, row| {
        for (score, source) in row.iter_mut().zip(&sources) {
            *score = source.and_then(|column| earlier.score(node, column)).unwrap_or(0.0);
        }
    });
}

pub(super) fn solve_columns(
    problem: &mut Problem<'_>,
    columns: Range<usize>,
    start: PaddedMatrix<f64>,
) -> Result<Solution<f64>> {
    let learner = problem.learner;
    if problem.seeds.task() == Task::Values {
        return values::solve_values(learner, problem, start);
    }
    let targets: Vec<_> = problem.seeds.targets(columns).collect();
    let scores = learner.solve(problem, &targets, start)?;
    Ok(problem.build_solution(scores))
}
