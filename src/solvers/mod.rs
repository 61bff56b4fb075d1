//! A solver for Laplacian systems, and the exact learners that use it.
//!
//! [`Solver`] runs preconditioned conjugate gradients on all columns at once. [`Harmonic`], [`Hfs`],
//! [`Stable`], [`Ltr`], [`LapSmo`], [`Spreading`] and [`Poisson`] each solve one such system, and can
//! [`Restart`] from an earlier result. [`Eigen`] finds the smallest eigenpairs of L.

mod cholesky;
mod cost;
mod eigen;
mod learners;
mod operator;
mod panel;
mod passes;
mod pcg;
mod refinement;
mod scaling;
mod settings;
mod solver;
mod strategy;
mod system;
mod weak_coupling;

pub use eigen::{Eigen, Eigenpairs};
pub(crate) use learners::solve_clamped;
pub use learners::{Harmonic, Hfs, LapSmo, Ltr, Poisson, Restart, Spreading, Stable};
pub use settings::{Convergence, Preconditioner};
pub use solver::Solver;
