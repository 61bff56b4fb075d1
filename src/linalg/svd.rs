//! Truncated SVD by randomised subspace iteration (Halko, Martinsson and Tropp 2011).

use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::{Array2, ArrayView2};

use super::cholesky::Cholesky;
use super::products::{multiply, multiply_transposed};
use crate::util::error::{Error, Result};
use crate::util::random;

/// A matrix A, given by its product with a block of column vectors.
pub(crate) type Product<'a> = dyn Fn(ArrayView2<'_, f32>) -> Result<Array2<f32>> + 'a;

/// About the leading `rank` right singular vectors of A as columns, largest singular value first.
pub(crate) fn compute_right_singular_vectors(
    apply: &Product<'_>,
    apply_transpose: &Product<'_>,
    row_count: usize,
    rank: usize,
    power_iteration_count: usize,
) -> Result<Array2<f32>> {
    let noise = |(row, column)| random::mix(column as u64, row as u64) as i32 as f32 / 2e9;
    let start = Array2::from_shape_fn((row_count, rank), noise);
    let mut range = apply_transpose(start.view())?;
    for _ in 0..power_iteration_count {
        range = apply_transpose(apply(apply_cholesky_qr(range.view()).view())?.view())?;
    }
    // The left singular vectors of the sampled range, which saves one more product with A.
    let gram = multiply_transposed(range.view(), range.view());
    let to_error = |cause| {
        Error::Numerical(format!(
            "eigendecomposition of a {rank}x{rank} Gram matrix failed: {cause}"
        ))
    };
    let (values, vectors) = gram.eigh_into().map_err(to_error)?.sort_eig_desc();
    let floor = 1e-7 * values[0].abs() + 1e-30;
    let rotation = vectors / values.mapv(|value| value.max(floor).sqrt());
    Ok(multiply(range.view(), rotation.mapv(|entry| entry as f32).view()))
}

/// The Q factor of a tall matrix. Unlike Gram–Schmidt it runs at the speed of matrix products, and
/// is orthonormal only to a few digits.
fn apply_cholesky_qr(vectors: ArrayView2<'_, f32>) -> Array2<f32> {
    let mut gram = multiply_transposed(vectors, vectors);
    // The shift keeps the rounding errors of an `f32` Gram matrix from being amplified.
    gram.diag_mut().mapv_inplace(|entry| entry * (1.0 + 1e-5));
    let inverse = Cholesky::new(gram.view(), 0.0).solve_lower(Array2::eye(gram.nrows()).view());
    multiply(vectors, inverse.t().mapv(|entry| entry as f32).view())
}
