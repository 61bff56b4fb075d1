//! Tikhonov regularization on a graph: (L + `seed_weight`·S + `ridge`·I) f = `seed_weight`·y_S.

use super::driver::exact_learner;
use super::problem::{
    Learner, PredictionTransform, Problem, Stopping, Target, build_seed_diagonal,
    compute_mean_degree, compute_seed_weight,
};
use crate::dataset::Seeds;
use crate::laplacian::Adjacency;
use crate::linalg::PaddedMatrix;
use crate::util::error::{Result, require_non_negative, require_positive};

// Defaults, in mean degrees.
const HFS_SEED_WEIGHT: f64 = 1.0;
const LTR_SEED_WEIGHT: f64 = 1.0;
const LTR_RIDGE: f64 = 0.001;
const LAPSMO_SEED_WEIGHT: f64 = 1.0;

/// The soft harmonic function solution, with unclamped seeds: (λlL + S) f = y_S, for l seeds.
///
/// It minimises (1/l) Σ (fᵢ − yᵢ)² over the seeds + λ fᵀLf.
///
/// ```
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::Hfs};
///
/// let seeds = Seeds::from_values([(0, 0.0), (1, 3.0)])?;
/// let result = Hfs::new().lambda(0.5).propagate(&generate::grid(1, 2)?, &seeds)?;
/// assert!((result.scores()[[0, 0]] - 1.0).abs() < 1e-5);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hfs {
    lambda: Option<f64>,
    stopping: Stopping,
}

exact_learner!(Hfs, "hfs");

impl Hfs {
    /// The weight λ of smoothness. By default λl is one over the mean degree.
    #[must_use]
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }
}

impl Learner for Hfs {
    fn build_diagonal(&self, graph: Adjacency<'_>, seeds: &Seeds) -> Result<Vec<f64>> {
        let seed_weight =
            compute_seed_weight(self.lambda, HFS_SEED_WEIGHT, graph, seeds.nodes().len())?;
        build_seed_diagonal(graph, seeds, seed_weight, 0.0)
    }
}

/// Local transductive regression: (L + λI + C) f = C y_S, where C is `fidelity` at the seeds.
///
/// It minimises (f − y_S)ᵀC(f − y_S) + fᵀ(L + λI)f, so scores decay with distance from the seeds.
///
/// ```
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::Ltr};
///
/// let seeds = Seeds::from_classes([(0, 0), (9, 1)])?;
/// let result = Ltr::new().lambda(0.1).propagate(&generate::grid(1, 10)?, &seeds)?;
/// assert_eq!((result.class_of(4), result.class_of(5)), (Some(0), Some(1)));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ltr {
    lambda: Option<f64>,
    fidelity: Option<f64>,
    stopping: Stopping,
}

exact_learner!(Ltr, "ltr");

impl Ltr {
    /// The weight λ of the ridge penalty ‖f‖². The default is 0.001 mean degrees.
    #[must_use]
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// The weight of the fit to the seeds. The default is the mean degree.
    #[must_use]
    pub fn fidelity(self, fidelity: f64) -> Self {
        Self { fidelity: Some(fidelity), ..self }
    }

    fn seed_weight(&self, graph: Adjacency<'_>) -> f64 {
        self.fidelity.unwrap_or_else(|| LTR_SEED_WEIGHT * compute_mean_degree(graph))
    }
}

impl Learner for Ltr {
    fn build_diagonal(&self, graph: Adjacency<'_>, seeds: &Seeds) -> Result<Vec<f64>> {
        let (seed_weight, ridge) = (self.seed_weight(graph), self.own_ridge(graph));
        require_positive("fidelity", seed_weight)?;
        require_non_negative("lambda", ridge)?;
        build_seed_diagonal(graph, seeds, seed_weight, ridge)
    }

    fn solve(
        &self,
        problem: &mut Problem<'_>,
        targets: &[Target],
        start: PaddedMatrix<f64>,
    ) -> Result<PaddedMatrix<f64>> {
        problem.solve_weighted(self.seed_weight(problem.adjacency), targets, start)
    }

    fn prediction_transform(&self) -> PredictionTransform {
        if self.lambda == Some(0.0) {
            PredictionTransform::Direct
        } else {
            PredictionTransform::Damped
        }
    }

    fn own_ridge(&self, graph: Adjacency<'_>) -> f64 {
        self.lambda.unwrap_or_else(|| LTR_RIDGE * compute_mean_degree(graph))
    }
}

/// Laplacian smoothing of noisy values: (λL + I) f = y.
///
/// It minimises ‖f − y‖² + λ fᵀLf. Nodes without a value are interpolated, by (λL + S) f = y_S.
///
/// ```
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::LapSmo};
///
/// let values = Seeds::from_values([(0, 0.0), (2, 4.0)])?;
/// let smooth = LapSmo::new().lambda(1.0).propagate(&generate::grid(1, 3)?, &values)?;
/// assert!((smooth.scores()[[0, 0]] - 1.0).abs() < 1e-5);
/// assert!((smooth.scores()[[1, 0]] - 2.0).abs() < 1e-5);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LapSmo {
    lambda: Option<f64>,
    stopping: Stopping,
}

exact_learner!(LapSmo, "lapsmo");

impl LapSmo {
    /// The weight λ of smoothness. The default is one over the mean degree, with which a typical
    /// node's own value has the same weight as all its neighbours together.
    #[must_use]
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }
}

impl Learner for LapSmo {
    fn build_diagonal(&self, graph: Adjacency<'_>, seeds: &Seeds) -> Result<Vec<f64>> {
        build_seed_diagonal(
            graph,
            seeds,
            compute_seed_weight(self.lambda, LAPSMO_SEED_WEIGHT, graph, 1)?,
            0.0,
        )
    }

    fn own_ridge(&self, graph: Adjacency<'_>) -> f64 {
        compute_seed_weight(self.lambda, LAPSMO_SEED_WEIGHT, graph, 1).unwrap_or(0.0)
    }
}
