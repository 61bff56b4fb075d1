//! The linear system (L + diagonal) f = b that each exact learner defines.

use std::sync::atomic::Ordering::Relaxed;

use crate::dataset::{Seeds, Task};
use crate::laplacian::{Adjacency, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::propagator::{Propagation, Propagator, Reach, Run, ScoreKind, Solution};
use crate::solvers::refinement::{FullSystem, refine_solution};
use crate::solvers::settings::{DEFAULT_MAX_ITERATIONS, DEFAULT_TOLERANCE, Settings};
use crate::solvers::strategy::Strategy;
use crate::solvers::system::System;
use crate::util::error::{Error, Result, require_positive};
use crate::util::parallel::Chunks;
use crate::util::progress::Progress;
use crate::util::random::mix;

/// Damped scores are compared with the tolerance, so they are solved to this multiple of it. The
/// second value is a lower bound on that tighter tolerance.
const DAMPED_TOLERANCE: (f64, f64) = (1e-2, 1e-12);

/// An entry `(node, column, value)` of y_S.
pub(super) type Target = (usize, usize, f64);

/// The solver's stopping criteria.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Stopping {
    pub tolerance: f64,
    pub max_iterations: usize,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { tolerance: DEFAULT_TOLERANCE, max_iterations: DEFAULT_MAX_ITERATIONS }
    }
}

/// How a learner's solution f becomes a prediction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PredictionTransform {
    /// f is the prediction.
    Direct,
    /// f decays with distance from the seeds, so it is divided by the solution for ones.
    Damped,
    /// f is centred, so each component's mean is added to the solution for the deviations from it.
    Centred,
    /// f has an arbitrary scale, so a least-squares line maps it to the values in each component.
    Potential,
}

/// A method that solves (L + diagonal) f = b, where b is linear in y_S.
pub(super) trait Learner: Propagator + Sync {
    /// Validates the parameters, and returns the diagonal.
    fn build_diagonal(&self, graph: Adjacency<'_>, seeds: &Seeds) -> Result<Vec<f64>>;

    /// The scores for `targets`, from a `start` that is zeros or an earlier result's scores.
    fn solve(
        &self,
        problem: &mut Problem<'_>,
        targets: &[Target],
        start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        problem.solve_weighted(problem.seed_diagonal, targets, start)
    }

    /// Converts the system's `solution` to the method's scores, where those differ.
    fn convert_to_scores(&self, _problem: &Problem<'_>, _solution: &mut PaddedMatrix<f64>) {}

    fn prediction_transform(&self) -> PredictionTransform {
        PredictionTransform::Direct
    }

    fn score_kind(&self) -> ScoreKind {
        match self.prediction_transform() {
            PredictionTransform::Direct | PredictionTransform::Damped => ScoreKind::NonNegative,
            PredictionTransform::Centred | PredictionTransform::Potential => ScoreKind::Centred,
        }
    }

    /// The multiple of the identity that the method adds to L.
    fn own_ridge(&self, _graph: Adjacency<'_>) -> f64 {
        0.0
    }
}

/// A learner's system, without the components that have no seed.
pub(super) struct Problem<'a> {
    pub learner: &'a dyn Learner,
    pub adjacency: Adjacency<'a>,
    pub seeds: &'a Seeds,
    pub reach: Vec<Reach>,
    /// The diagonal's entry at the first seed.
    pub seed_diagonal: f64,
    /// The result of [`Problem::solve_ones`], cached across blocks of columns.
    ones_solution: Option<PaddedMatrix<f64>>,
    /// The learner's diagonal, which is infinite at pinned nodes. It is empty without a full graph.
    full_diagonal: Vec<f64>,
    strategy: Strategy<'a>,
    settings: Settings,
    /// The largest iteration count and residual of all solves so far.
    pub iterations: usize,
    pub residual: f64,
}

impl<'a> Problem<'a> {
    pub fn new(
        learner: &'a dyn Learner,
        stopping: Stopping,
        adjacency: Adjacency<'a>,
        seeds: &'a Seeds,
        progress: &Progress,
    ) -> Result<Self> {
        let Stopping { tolerance, max_iterations } = stopping;
        let mut settings = Settings::new(tolerance, max_iterations, progress);
        settings.validate()?;
        if learner.prediction_transform() == PredictionTransform::Damped {
            settings.tolerance =
                (tolerance * DAMPED_TOLERANCE.0).max(DAMPED_TOLERANCE.1).min(tolerance);
        }
        let graph = adjacency.graph;
        seeds.check_against(graph)?;
        let mut diagonal = learner.build_diagonal(adjacency, seeds)?;
        let components = graph.components();
        let reach = Reach::from_components(&components, seeds);
        for node in (0..reach.len()).filter(|&node| reach[node] == Reach::Unreached) {
            diagonal[node] = f64::INFINITY;
        }
        let seed_diagonal = diagonal[seeds.nodes()[0]];
        let full_diagonal = adjacency.full.map_or(Vec::new(), |_| diagonal.clone());
        let system = System::new(graph, components, diagonal, seeds.nodes());
        let strategy = Strategy::new(system.equilibrate(seeds.nodes())?, settings.preconditioner);
        let (ones_solution, iterations, residual) = (None, 0, 0.0);
        Ok(Self {
            learner,
            adjacency,
            full_diagonal,
            seeds,
            reach,
            seed_diagonal,
            ones_solution,
            strategy,
            settings,
            iterations,
            residual,
        })
    }

    /// The input of the decision rule, from the scores of classes or label sets.
    pub fn build_solution(&self, mut scores: PaddedMatrix<f64>) -> Solution<f64> {
        let kind = self.learner.score_kind();
        if kind == ScoreKind::NonNegative {
            scores.for_each_row(|_, row| row.iter_mut().for_each(|score| *score = score.max(0.0)));
        }
        let reach = match self.learner.prediction_transform() {
            PredictionTransform::Direct => self.reach.clone(),
            PredictionTransform::Damped => self.compute_reach(&scores, 0, 1.0),
            PredictionTransform::Centred | PredictionTransform::Potential => {
                self.compute_reach(&scores, 0, 0.0)
            }
        };
        Solution { scores, kind, reach, thresholds: None }
    }

    /// Marks a node `BelowTolerance` if no score from column `first` on exceeds `margin` times the
    /// solver's error, which is relative to the largest score of a seed in its component.
    pub fn compute_reach(
        &self,
        scores: &PaddedMatrix<f64>,
        first: usize,
        margin: f64,
    ) -> Vec<Reach> {
        let relative_threshold = margin * self.settings.tolerance / DAMPED_TOLERANCE.0;
        let mut thresholds = vec![0.0; self.system().components.count()];
        for &seed in self.seeds.nodes() {
            let threshold = &mut thresholds[self.get_component(seed)];
            let seed_scores = scores.row(seed)[first..].iter();
            *threshold = seed_scores
                .fold(*threshold, |threshold, score| (score * relative_threshold).max(threshold));
        }
        let mut reach = self.reach.clone();
        Chunks::uniform(reach.len(), 1 << 12).map_mut(&mut reach, 1, |nodes, reach| {
            for (node, reach) in nodes.zip(reach) {
                let threshold = thresholds[self.get_component(node)];
                if scores.row(node)[first..].iter().all(|score| score.abs() <= threshold) {
                    *reach = Reach::BelowTolerance.min(*reach);
                }
            }
        });
        self.seeds.nodes().iter().for_each(|&node| reach[node] = Reach::Scored);
        reach
    }

    pub fn system(&self) -> &System<'a> {
        &self.strategy.system
    }

    pub fn get_component(&self, node: usize) -> usize {
        self.system().components.labels()[node] as usize
    }

    pub fn group_seeds_by_component(&self) -> Vec<Vec<usize>> {
        let (mut nodes, labels) = (self.seeds.nodes().to_vec(), self.system().components.labels());
        nodes.sort_by_key(|&node| labels[node]);
        nodes.chunk_by(|&a, &b| labels[a] == labels[b]).map(<[_]>::to_vec).collect()
    }

    pub fn allocate_zeros(&self, column_count: usize) -> Result<PaddedMatrix<f64>> {
        PaddedMatrix::zeros(self.adjacency.node_count(), column_count)
    }

    /// y_S, with each seed's row multiplied by `scale(node)`.
    pub fn scale_targets(
        &self,
        targets: &[Target],
        column_count: usize,
        scale: impl Fn(usize) -> f64,
    ) -> Result<PaddedMatrix<f64>> {
        let mut matrix = self.allocate_zeros(column_count)?;
        for &(node, column, value) in targets {
            matrix.row_mut(node)[column] = value * scale(node);
        }
        Ok(matrix)
    }

    /// The scores for `rhs`.
    pub fn solve(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        self.solve_with_boundary(rhs, None, start)
    }

    /// With `boundary` values at pinned nodes, `rhs` is their flow along the edges in memory.
    pub fn solve_with_boundary(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        boundary: Option<&[Target]>,
        mut solution: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        // Refinement corrects any error of the start, except a violation of `Stable`'s constraint.
        if self.adjacency.full.is_some() && self.ones_solution.is_none() {
            self.solve_approximately(rhs, &mut solution)?;
        } else {
            self.solve_in_memory(rhs, &mut solution)?;
        }
        for &(node, column, value) in boundary.unwrap_or_default() {
            solution.row_mut(node)[column] = value;
        }
        self.refine(rhs, boundary.is_some(), &mut solution)?;
        self.learner.convert_to_scores(self, &mut solution);
        Ok(solution)
    }

    fn solve_in_memory(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<()> {
        let convergence = self.strategy.solve(&self.settings, rhs, solution)?;
        self.iterations = self.iterations.max(convergence.iterations);
        self.residual = self.residual.max(convergence.residual);
        Ok(())
    }

    /// Solves on the sparsifier to √tolerance, since its own error is far larger than that.
    fn solve_approximately(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<()> {
        let Settings { tolerance, max_iterations, ref progress, .. } = self.settings;
        let settings =
            Settings::new(tolerance.sqrt(), max_iterations, &progress.without_callback());
        let convergence = self.strategy.solve(&settings, rhs, solution)?;
        self.iterations = self.iterations.max(convergence.iterations);
        Ok(())
    }

    /// Refines a sparsifier's `solution` on the full graph, if there is one.
    fn refine(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        has_boundary: bool,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<()> {
        let Some(full) = self.adjacency.full else { return Ok(()) };
        let (limit, tolerance) = (full.pass_limit, self.settings.tolerance);
        let outcome = refine_solution(self, (rhs, has_boundary), solution, limit, tolerance)?;
        self.residual = self.residual.max(outcome.residual);
        full.is_unconverged.fetch_or(!outcome.is_converged, Relaxed);
        Ok(())
    }

    /// The solution for a right-hand side of `build_seed_diagonal` at every node, which is
    /// `Stable`'s M1.
    pub fn solve_ones(&mut self) -> Result<&[f64]> {
        let solution = match self.ones_solution.take() {
            Some(solution) => solution,
            None => {
                let mut ones = self.allocate_zeros(1)?;
                ones.data_mut().fill(self.seed_diagonal);
                let mut solution = self.allocate_zeros(1)?;
                self.solve_in_memory(&ones, &mut solution)?;
                // For classes, refinement enforces the constraint itself, which saves these passes.
                if self.seeds.task() == Task::Values {
                    self.refine(&ones, false, &mut solution)?;
                }
                solution
            }
        };
        Ok(self.ones_solution.insert(solution).data())
    }

    /// `Stable`'s M1, if refinement enforces its constraint.
    fn get_constraint_solution(&self) -> Option<&[f64]> {
        let solution = self.ones_solution.as_ref().map(PaddedMatrix::data);
        solution.filter(|_| self.seeds.task() != Task::Values)
    }

    /// Solves for the right-hand side `seed_weight`·y_S.
    pub fn solve_weighted(
        &mut self,
        seed_weight: f64,
        targets: &[Target],
        start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        self.solve(&self.scale_targets(targets, start.column_count(), |_| seed_weight)?, start)
    }
}

impl FullSystem for Problem<'_> {
    fn multiply(&self, input: &PaddedMatrix<f64>, output: &mut PaddedMatrix<f64>) -> Result<()> {
        self.adjacency.multiply(Aggregation::Difference, input, output)?;
        output.for_each_row(|node, row| {
            let diagonal = self.full_diagonal[node];
            for (value, input) in row.iter_mut().zip(input.row(node)) {
                *value = if diagonal.is_finite() { *value + diagonal * input } else { 0.0 };
            }
        });
        Ok(())
    }

    /// Under `Stable`'s constraint 1ᵀf = 0 this is a projected preconditioner (Gould, Hribar and
    /// Nocedal 2001), which keeps every iterate feasible.
    fn precondition(
        &mut self,
        residual: &mut PaddedMatrix<f64>,
        output: &mut PaddedMatrix<f64>,
    ) -> Result<()> {
        self.get_constraint_solution()
            .inspect(|ones| project_columns(residual, |node| ones[node], |_| 1.0));
        residual.for_each_row(|node, row| {
            if self.full_diagonal[node].is_infinite() {
                row.fill(0.0);
            }
        });
        output.data_mut().fill(0.0);
        self.solve_approximately(residual, output)?;
        self.get_constraint_solution()
            .inspect(|ones| project_columns(output, |_| 1.0, |node| ones[node]));
        if self.system().is_singular() {
            self.system().subtract_means(output, |_| 1.0);
        }
        Ok(())
    }

    fn hash_labels(&self, mut solution: PaddedMatrix<f64>) -> Option<Vec<u64>> {
        let seeds = self.seeds;
        if seeds.task() == Task::Values || solution.column_count() != seeds.column_count() {
            return None;
        }
        self.learner.convert_to_scores(self, &mut solution);
        let (graph, solution) = (self.adjacency.graph, self.build_solution(solution));
        let result = Propagation::from_solution(graph, seeds, solution, Run::default());
        let hash = |node| result.classes_of(node).fold(0, |hash, class| mix(!hash, class as u64));
        Some((0..graph.node_count()).map(hash).collect())
    }
}

/// Subtracts a multiple of `direction` from each column, making it orthogonal to `normal`.
fn project_columns(
    matrix: &mut PaddedMatrix<f64>,
    normal: impl Fn(usize) -> f64,
    direction: impl Fn(usize) -> f64 + Sync,
) {
    let (mut sums, mut total) = (vec![0.0; matrix.column_count()], 0.0);
    for node in 0..matrix.row_count() {
        total += normal(node) * direction(node);
        sums.iter_mut().zip(matrix.row(node)).for_each(|(sum, x)| *sum += normal(node) * x);
    }
    matrix.for_each_row(|node, row| {
        let factor = direction(node) / total;
        row.iter_mut().zip(&sums).for_each(|(value, sum)| *value -= factor * sum);
    });
}

/// The mean degree of the nodes that have an edge. Default parameters are multiples of it.
pub(super) fn compute_mean_degree(graph: Adjacency<'_>) -> f64 {
    let degrees = graph.degrees();
    let connected_count = degrees.iter().filter(|&&degree| degree > 0.0).count();
    if connected_count == 0 { 1.0 } else { degrees.iter().sum::<f64>() / connected_count as f64 }
}

/// The seed weight 1/(λ·`count`), or `default` times the mean degree if `lambda` is `None`.
pub(super) fn compute_seed_weight(
    lambda: Option<f64>,
    default: f64,
    graph: Adjacency<'_>,
    count: usize,
) -> Result<f64> {
    let Some(lambda) = lambda else { return Ok(default * compute_mean_degree(graph)) };
    require_positive("lambda", lambda)?;
    Ok((lambda * count as f64).recip())
}

/// The diagonal `seed_weight`·S + `ridge`·I.
pub(super) fn build_seed_diagonal(
    graph: Adjacency<'_>,
    seeds: &Seeds,
    seed_weight: f64,
    ridge: f64,
) -> Result<Vec<f64>> {
    if !(seed_weight + ridge).is_normal() || !seed_weight.is_normal() {
        let problem =
            format!("the seed weight {seed_weight:e}, from the parameters, is out of range");
        return Err(Error::Numerical(problem));
    }
    let mut diagonal = vec![ridge; graph.node_count()];
    seeds.nodes().iter().for_each(|&node| diagonal[node] += seed_weight);
    Ok(diagonal)
}
