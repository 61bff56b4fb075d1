//! Dense Cholesky factorisation, for normal equations of up to about a thousand unknowns.

use ndarray::{Array2, ArrayView2};

use crate::util::cpu::with_simd;

/// A pivot below this fraction of its diagonal entry marks a linearly dependent column.
const MIN_RELATIVE_PIVOT: f64 = 1e-7;
/// The right-hand sides that are solved together, in vector registers.
const PANEL_WIDTH: usize = 32;

/// The factor L of a positive semi-definite matrix LLᵀ. Dependent columns are dropped, so their
/// unknowns solve to zero.
pub(crate) struct Cholesky {
    size: usize,
    /// Row-major, with the reciprocals of the pivots on the diagonal.
    lower: Vec<f64>,
}

impl Cholesky {
    /// Factors `matrix + ridge × I`.
    pub fn new(matrix: ArrayView2<'_, f64>, ridge: f64) -> Self {
        let size = matrix.nrows();
        let mut lower = vec![0.0; size * size];
        // Each panel of rows is a forward substitution by the rows above it.
        for first in (0..size).step_by(PANEL_WIDTH) {
            let end = size.min(first + PANEL_WIDTH);
            let mut panel = vec![[0.0; PANEL_WIDTH]; end];
            for column in 0..end {
                let entries = (first..end).map(|row| matrix[[row, column]]);
                panel[column].iter_mut().zip(entries).for_each(|(item, entry)| *item = entry);
                if column >= first {
                    let known = panel[..column].iter().map(|solved| solved[column - first]);
                    lower[column * size..].iter_mut().zip(known).for_each(|(item, x)| *item = x);
                    let diagonal = matrix[[column, column]] + ridge;
                    let pivot = diagonal
                        - lower[column * size..][..column].iter().map(|x| x * x).sum::<f64>();
                    let is_independent = pivot > MIN_RELATIVE_PIVOT * diagonal;
                    lower[column * size + column] =
                        if is_independent { pivot.sqrt().recip() } else { 0.0 };
                }
                let row = &lower[column * size..][..=column];
                panel[column] =
                    substitute(panel[column], row.iter().zip(&panel[..column]), row[column]);
            }
        }
        Self { size, lower }
    }

    /// L⁻¹ × `right`.
    pub fn solve_lower(&self, right: ArrayView2<'_, f64>) -> Array2<f64> {
        self.solve_panels(right, false)
    }

    /// (LLᵀ)⁻¹ × `right`.
    pub fn solve(&self, right: ArrayView2<'_, f64>) -> Array2<f64> {
        self.solve_panels(right, true)
    }

    fn solve_panels(&self, right: ArrayView2<'_, f64>, solves_upper: bool) -> Array2<f64> {
        let (size, mut solution) = (self.size, right.as_standard_layout().into_owned());
        for mut columns in solution.axis_chunks_iter_mut(ndarray::Axis(1), PANEL_WIDTH) {
            let mut panel = vec![[0.0; PANEL_WIDTH]; size];
            for (index, given) in columns.outer_iter().enumerate() {
                panel[index].iter_mut().zip(given).for_each(|(item, &value)| *item = value);
                let row = &self.lower[index * size..][..=index];
                panel[index] =
                    substitute(panel[index], row.iter().zip(&panel[..index]), row[index]);
            }
            for index in (0..if solves_upper { size } else { 0 }).rev() {
                let mut column = self.lower[index * size + index..].iter().step_by(size);
                let scale = column.next().copied().unwrap_or(0.0);
                panel[index] = substitute(panel[index], column.zip(&panel[index + 1..]), scale);
            }
            for (mut output, solved) in columns.outer_iter_mut().zip(panel) {
                output.iter_mut().zip(solved).for_each(|(item, value)| *item = value);
            }
        }
        solution
    }
}

/// (`right` − Σ coefficient × solved) × `scale`.
fn substitute<'a>(
    mut right: [f64; PANEL_WIDTH],
    terms: impl Iterator<Item = (&'a f64, &'a [f64; PANEL_WIDTH])>,
    scale: f64,
) -> [f64; PANEL_WIDTH] {
    with_simd(
        #[inline(always)]
        move || {
            for (coefficient, solved) in terms {
                for lane in 0..PANEL_WIDTH {
                    right[lane] -= coefficient * solved[lane];
                }
            }
            right.map(|value| value * scale)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solve_inverts_the_matrix() {
        for size in [1, 5, 32, 70] {
            let noise =
                |(row, column)| crate::util::random::mix(row as u64, column as u64) as f64 / 2e19;
            let factor = Array2::from_shape_fn((size, size), noise);
            let (matrix, right) =
                (factor.dot(&factor.t()), Array2::from_shape_fn((size, 40), noise));
            let solution = Cholesky::new(matrix.view(), 0.5).solve(right.view());
            let residual = matrix.dot(&solution) + 0.5 * &solution - &right;
            assert!(residual.iter().all(|entry| entry.abs() < 1e-10), "size {size}");
        }
    }
}
