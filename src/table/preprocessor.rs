//! From a table to points: encoding, scaling and reduction, fitted once and applied to any rows.

use ndarray::Array2;

use crate::auto::{Reducer, replace_nan};
use crate::dataset::{Encoder, NodeFeatures, Table};
use crate::knn::Points;
use crate::util::error::Result;
use crate::util::parallel::Chunks;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Preprocessor {
    pub encoder: Encoder,
    pub reducer: Reducer,
}

impl Preprocessor {
    pub fn transform(&self, table: &Table<'_>) -> Result<Array2<f32>> {
        self.reduce(&self.encoder.encode(table)?)
    }

    /// The points of encoded rows. A missing cell takes the mean of its column.
    pub fn reduce(&self, encoded: &NodeFeatures<'_>) -> Result<Array2<f32>> {
        let matrix = self.reducer.transform(encoded)?.matrix;
        let shape = (matrix.row_count(), matrix.column_count());
        let mut values = vec![0.0; shape.0 * shape.1];
        Chunks::uniform(shape.0, 1 << 10).map_mut(&mut values, shape.1, |rows, values| {
            for (row, values) in rows.zip(values.chunks_exact_mut(shape.1)) {
                values
                    .iter_mut()
                    .zip(matrix.row(row))
                    .for_each(|(value, &x)| *value = replace_nan(x));
            }
        });
        Ok(Array2::from_shape_vec(shape, values).expect("whole rows"))
    }
}

/// The encoded rows without scaling, for a metric or weights that the user chose.
pub(super) fn build_raw_points(encoded: &NodeFeatures<'_>) -> Result<Points<'static>> {
    let (row_count, width) = (encoded.node_count(), encoded.column_count());
    crate::util::memory::check_memory_limit(row_count, width, 2 * size_of::<f64>())?;
    let mut values = vec![0.0; row_count * width];
    values
        .chunks_exact_mut(width)
        .enumerate()
        .for_each(|(row, values)| encoded.read_dense(row, values));
    Points::from_vec(values, width)
}
