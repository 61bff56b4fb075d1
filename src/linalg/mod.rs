//! Dense linear algebra and optimisation, with no knowledge of graphs.

mod argmax;
pub(crate) mod cholesky;
pub(crate) mod k_means;
pub(crate) mod lanes;
pub(crate) mod lbfgs;
mod orthonormalize;
mod padded_matrix;
pub(crate) mod products;
pub(crate) mod svd;
pub(crate) mod tiles;

pub(crate) use argmax::{argmax, argmax_with_margin};
pub(crate) use orthonormalize::orthonormalize_rows;
pub(crate) use padded_matrix::{PANEL_WIDTH, PaddedMatrix, Scalar, compute_stride};
