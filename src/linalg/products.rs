//! Parallel matrix products whose bits do not depend on the thread count.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};

use crate::linalg::PaddedMatrix;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::numeric::compute_prefix_sums;
use crate::util::parallel::par_map;

const ROWS_PER_TASK: usize = 256;
/// The most partial sums of [`multiply_transposed`].
const MAX_PARTIAL_SUMS: usize = 16;

/// `left` × `right`, for a tall `left`.
pub(crate) fn multiply(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) -> Array2<f32> {
    let mut product = Array2::zeros((left.nrows(), right.ncols()));
    let outputs = product.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK);
    par_map(left.axis_chunks_iter(Axis(0), ROWS_PER_TASK).zip(outputs), |(rows, mut output)| {
        general_mat_mul(1.0, &rows, &right, 0.0, &mut output);
    });
    product
}

/// `left`ᵀ × `right`, for two tall matrices. It is the Gram matrix if they are the same.
pub(crate) fn multiply_transposed(
    left: ArrayView2<'_, f32>,
    right: ArrayView2<'_, f32>,
) -> Array2<f64> {
    let row_count = left.nrows();
    let chunk_size = row_count
        .div_ceil(MAX_PARTIAL_SUMS)
        .max(2048.min(row_count.div_ceil(2)))
        .max(ROWS_PER_TASK);
    let partials = par_map((0..row_count).step_by(chunk_size), |first| {
        let rows = s![first..row_count.min(first + chunk_size), ..];
        left.slice(rows).t().dot(&right.slice(rows))
    });
    let mut sum = Array2::zeros((left.ncols(), right.ncols()));
    partials.iter().for_each(|partial| sum.zip_mut_with(partial, |sum, &x| *sum += f64::from(x)));
    sum
}

/// Writes a sparse row times `dense` to `output`, a padded row of the same width.
pub(crate) fn multiply_sparse_row(
    indices: &[u32],
    values: &[f32],
    dense: &PaddedMatrix<f32>,
    output: &mut [f32],
) {
    /// The widest panel whose sums stay in vector registers.
    const WIDTH: usize = 64;
    let (data, stride) = (dense.data(), dense.stride());
    assert!(stride.is_multiple_of(WIDTH) && output.len() == stride);
    with_simd(
        #[inline(always)]
        || {
            for (panel, output) in output.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                let mut sums = [0.0; WIDTH];
                for (&index, &value) in indices.iter().zip(values) {
                    let row = &data[index as usize * stride + panel * WIDTH..][..WIDTH];
                    for lane in 0..WIDTH {
                        sums[lane] += value * row[lane];
                    }
                }
                *output = sums;
            }
        },
    );
}

/// A CSR matrix whose rows may be unsorted, which sprs does not allow.
#[derive(Default)]
pub(crate) struct SparseRows {
    pub offsets: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f32>,
}

impl SparseRows {
    pub fn transpose(&self, column_count: usize) -> Self {
        let mut offsets = vec![0; column_count + 1];
        self.indices.iter().for_each(|&column| offsets[column as usize + 1] += 1);
        compute_prefix_sums(&mut offsets);
        let (mut next, mut indices, mut values) =
            (offsets.clone(), self.indices.clone(), self.values.clone());
        for (row, range) in (0..).zip(self.offsets.windows(2)) {
            for entry in range[0]..range[1] {
                let position = &mut next[self.indices[entry] as usize];
                (indices[*position], values[*position]) = (row, self.values[entry]);
                *position += 1;
            }
        }
        Self { offsets, indices, values }
    }

    pub fn multiply(&self, dense: ArrayView2<'_, f32>) -> Result<Array2<f32>> {
        let dense = PaddedMatrix::from_view(dense)?;
        let mut product = Array2::zeros((self.offsets.len() - 1, dense.column_count()));
        let chunks = product.axis_chunks_iter_mut(Axis(0), 64).zip((0..).step_by(64));
        par_map(chunks, |(mut outputs, first)| {
            for (output, range) in outputs.outer_iter_mut().zip(self.offsets[first..].windows(2)) {
                let (entries, output) =
                    (range[0]..range[1], output.into_slice().expect("row-major"));
                multiply_sparse_row(
                    &self.indices[entries.clone()],
                    &self.values[entries],
                    &dense,
                    output,
                );
            }
        });
        Ok(product)
    }
}
