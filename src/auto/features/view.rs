//! Design matrices that are assembled for a few nodes at a time, and never stored whole.

use std::sync::Arc;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use crate::linalg::PaddedMatrix;
use crate::util::error::Result;

/// A node-by-column matrix for a linear model.
pub trait FeatureView: Sync {
    fn build_rows(&self, nodes: &[u32]) -> Array2<f32>;

    /// The product of all `node_count` rows with `weights`.
    fn multiply_all(
        &self,
        node_count: usize,
        weights: ArrayView2<'_, f32>,
    ) -> Result<PaddedMatrix<f32>> {
        fill_by_chunks(node_count, weights.ncols(), |nodes, mut output| {
            general_mat_mul(1.0, &self.build_rows(nodes), &weights, 0.0, &mut output);
        })
    }
}

/// Builds a matrix in parallel. `write_rows` gets consecutive nodes and their rows.
pub fn fill_by_chunks(
    node_count: usize,
    width: usize,
    write_rows: impl Fn(&[u32], ArrayViewMut2<'_, f32>) + Sync,
) -> Result<PaddedMatrix<f32>> {
    let (matrix, _) = PaddedMatrix::from_chunks(node_count, width, |nodes, output| {
        write_rows(&nodes.map(|node| node as u32).collect::<Vec<_>>(), output);
    })?;
    Ok(matrix)
}

/// A matrix of `node_count` rows that has `rows` at `nodes`, and zeros elsewhere.
pub fn scatter_rows(
    rows: ArrayView2<'_, f32>,
    nodes: &[u32],
    node_count: usize,
) -> Result<PaddedMatrix<f32>> {
    let mut matrix = PaddedMatrix::zeros(node_count, rows.ncols())?;
    for (&node, row) in nodes.iter().zip(rows.outer_iter()) {
        ndarray::aview_mut1(matrix.row_mut(node as usize)).assign(&row);
    }
    Ok(matrix)
}

/// The leading columns of some matrices side by side, as `(matrix, column count, scale)`.
#[derive(Clone)]
pub struct Concatenation(pub Vec<(Arc<PaddedMatrix<f32>>, usize, f32)>);

impl Concatenation {
    /// Divides the scales by their norm, so that parts with rows of unit norm give such rows.
    pub fn normalized(mut parts: Vec<(Arc<PaddedMatrix<f32>>, usize, f32)>) -> Self {
        let norm = parts.iter().map(|part| part.2 * part.2).sum::<f32>().sqrt();
        parts.iter_mut().for_each(|part| part.2 /= norm);
        Self(parts)
    }
}

impl FeatureView for Concatenation {
    fn build_rows(&self, nodes: &[u32]) -> Array2<f32> {
        let width = self.0.iter().map(|(matrix, count, _)| matrix.column_count().min(*count)).sum();
        let mut rows = Vec::with_capacity(nodes.len() * width);
        for &node in nodes {
            for (matrix, count, scale) in &self.0 {
                let row = matrix.row(node as usize);
                rows.extend(row[..row.len().min(*count)].iter().map(|value| value * scale));
            }
        }
        Array2::from_shape_vec((nodes.len(), width), rows).expect("whole rows")
    }
}
