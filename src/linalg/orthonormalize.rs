//! Orthonormalization by modified Gram–Schmidt, with one pass of reorthogonalization.

use ndarray::{Array2, aview1};

use super::lanes::dot_f64;
use crate::util::cpu::with_simd;

/// Orthonormalizes `rows` in order, under the inner product uᵀ·`gram`·v, or uᵀv without `gram`.
///
/// A row is linearly dependent, and becomes zero, if the norm that remains is at most `tolerance`
/// times the norm of the terms that cancelled in it.
pub(crate) fn orthonormalize_rows(
    mut rows: Array2<f64>,
    gram: Option<&Array2<f64>>,
    tolerance: f64,
) -> Array2<f64> {
    let width = rows.ncols();
    let (mut basis, mut images) = (Vec::with_capacity(rows.len()), Vec::new());
    for mut output in rows.outer_iter_mut() {
        let mut row = output.to_vec();
        with_simd(
            #[inline(always)]
            || {
                let initial_norm = compute_diagonal_norm(&row, gram);
                let duals = if gram.is_some() { &images } else { &basis };
                for _ in 0..2 {
                    for (axis, dual) in basis.chunks_exact(width).zip(duals.chunks_exact(width)) {
                        let overlap = dot_f64(dual, &row);
                        row.iter_mut().zip(axis).for_each(|(value, axis)| *value -= overlap * axis);
                    }
                }
                let image = gram.map(|gram| gram.dot(&aview1(&row)).to_vec());
                let norm = dot_f64(image.as_ref().unwrap_or(&row), &row).sqrt();
                let min_norm = tolerance * initial_norm.max(compute_diagonal_norm(&row, gram));
                let scale = if norm > min_norm { norm.recip() } else { 0.0 };
                basis.extend(row.iter().map(|value| value * scale));
                images.extend(image.iter().flatten().map(|value| value * scale));
            },
        );
        output.assign(&aview1(&basis[basis.len() - width..]));
    }
    rows
}

/// The norm of `row` under the diagonal of `gram`, in which no terms cancel.
#[inline(always)]
fn compute_diagonal_norm(row: &[f64], gram: Option<&Array2<f64>>) -> f64 {
    let Some(gram) = gram else { return dot_f64(row, row).sqrt() };
    row.iter().zip(gram.diag()).map(|(value, weight)| value * weight * value).sum::<f64>().sqrt()
}
