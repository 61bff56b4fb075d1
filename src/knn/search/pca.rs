//! Principal component analysis (PCA) of a sample, by randomized subspace iteration.
//!
//! Any orthonormal axes give valid lower bounds, so approximate principal axes suffice.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, concatenate};

use super::projection::Projection;
use super::sketch::view_as_matrix;
use crate::knn::space::MetricSpace;
use crate::linalg::orthonormalize_rows;
use crate::util::error::Result;
use crate::util::numeric::quantile;
use crate::util::parallel::par_map;
use crate::util::random;

const ITERATIONS: usize = 2;
/// An axis that keeps less than this fraction of its norm is rounding error.
const RANK_TOLERANCE: f64 = 1e-12;
const AXES_PER_TASK: usize = 32;

pub(super) struct PrincipalAxes {
    /// One axis per row, by descending variance. Those beyond the rank of the sample are zero.
    pub directions: Array2<f32>,
    /// The mean square of the sample along each axis.
    pub variances: Vec<f32>,
}

impl PrincipalAxes {
    pub fn fit(space: &MetricSpace<'_>, sample: &[u32], axis_count: usize) -> Result<Self> {
        let column_count = space.column_count();
        let mut positions = Projection::identity(column_count).sketch_rows(space, sample)?;
        // Clip norms at the 95th percentile, or each outlier would dominate one axis.
        let max_norm = quantile(positions.norms.clone(), 0.95).unwrap_or(0.0);
        for (row, &norm) in positions.values.chunks_exact_mut(column_count).zip(&positions.norms) {
            if norm > max_norm {
                row.iter_mut().for_each(|value| *value *= (max_norm / norm).sqrt());
            }
        }
        let sample = view_as_matrix(&positions.values, column_count);
        let mut loadings = generate_noise((axis_count, sample.nrows()));
        let mut directions = Array2::zeros((axis_count, column_count));
        for _ in 0..=ITERATIONS {
            directions = orthonormalize_product(loadings.view(), sample);
            loadings = multiply_parallel(directions.view(), sample.t());
        }
        let variance = |row: ArrayView1<'_, f32>| row.dot(&row) / row.len() as f32;
        Ok(Self { directions, variances: loadings.outer_iter().map(variance).collect() })
    }
}

/// A random orthonormal basis of the span of `axes`. Coordinates on it have about equal variances,
/// which minimizes their quantization error.
pub(super) fn rotate_axes(axes: ArrayView2<'_, f32>) -> Array2<f32> {
    orthonormalize_product(generate_noise((axes.nrows(), axes.nrows())).view(), axes)
}

fn generate_noise(shape: (usize, usize)) -> Array2<f32> {
    Array2::from_shape_fn(shape, |(row, column)| {
        random::mix(row as u64, column as u64) as i32 as f32 / 2e9
    })
}

fn orthonormalize_product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) -> Array2<f32> {
    let rows = multiply_parallel(left, right).mapv(f64::from);
    orthonormalize_rows(rows, None, RANK_TOLERANCE).mapv(|value| value as f32)
}

fn multiply_parallel(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) -> Array2<f32> {
    let products =
        par_map(left.axis_chunks_iter(Axis(0), AXES_PER_TASK), |chunk| chunk.dot(&right));
    concatenate(Axis(0), &products.iter().map(|chunk| chunk.view()).collect::<Vec<_>>())
        .expect("same width")
}
