//! Dense symmetric eigendecomposition, for Rayleigh–Ritz projections and small graphs.

use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::{Array1, Array2, Axis};

use super::null_space::NullSpace;
use crate::graph::Graph;
use crate::util::error::{Error, Result};

/// An array of zeros. A failed allocation returns an error, rather than aborting.
pub(super) fn allocate_zeros(row_count: usize, column_count: usize) -> Result<Array2<f64>> {
    let data = bytemuck::try_zeroed_vec(row_count.saturating_mul(column_count));
    let array =
        data.ok().and_then(|data| Array2::from_shape_vec((row_count, column_count), data).ok());
    array.ok_or_else(|| {
        Error::TooLarge(format!("cannot allocate a {row_count}x{column_count} matrix"))
    })
}

/// The eigenvalues of a symmetric matrix in ascending order, and its eigenvectors as columns.
pub(super) fn decompose_symmetric(matrix: Array2<f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    let size = matrix.nrows();
    let create_error = |cause: &dyn std::fmt::Display| {
        Error::Numerical(format!("eigendecomposition of a {size}x{size} matrix failed: {cause}"))
    };
    if !matrix.iter().all(|entry| entry.is_finite()) {
        return Err(create_error(&"an entry is not finite, as the weights span too wide a range"));
    }
    let symmetric = (&matrix + &matrix.t()) / 2.0;
    Ok(symmetric.eigh_into().map_err(|cause| create_error(&cause))?.sort_eig_asc())
}

/// All solutions of (L + `ridge`·I) x = λ B x, in ascending order but with the null space last.
pub(super) fn compute_full_spectrum(
    graph: &Graph<'_>,
    ridge: f64,
    null_space: &NullSpace,
) -> Result<(Array1<f64>, Array2<f64>)> {
    let scales = Array1::from(null_space.masses().to_vec()).sqrt().recip();
    let diagonal = (Array1::from(graph.degrees()) + ridge) * scales.pow2();
    // Shift the null space past all eigenvalues, which are at most twice the largest diagonal.
    let null_space_shift = 3.0 * diagonal.fold(0.0, |max, entry| entry.max(max));
    let mut matrix = allocate_zeros(scales.len(), scales.len())?;
    matrix.indexed_iter_mut().for_each(|((u, v), entry)| {
        *entry = null_space_shift * null_space.compute_projection_entry(u, v)
    });
    matrix.diag_mut().scaled_add(1.0, &diagonal);
    for (u, v, weight) in graph.edges() {
        matrix[[u, v]] -= f64::from(weight) * scales[u] * scales[v];
        matrix[[v, u]] = matrix[[u, v]];
    }
    let (values, vectors) = decompose_symmetric(matrix)?;
    Ok((values, vectors * scales.insert_axis(Axis(1))))
}
