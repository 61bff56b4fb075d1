//! The smallest eigenpairs of the Laplacian.
//!
//! The eigenvectors of eigenvalue zero come from the components. The others come from LOBPCG,
//! which unlike single-vector Lanczos finds the full multiplicity of a repeated eigenvalue.

mod basis;
mod dense;
mod eigensolver;
mod lobpcg;
mod null_space;
mod precondition;

pub use eigensolver::{Eigen, Eigenpairs};
