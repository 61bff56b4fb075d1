//! Encoded columns as rows of features. A category takes one byte a row until a row is read.

use super::cells::{DATE_FEATURE_COUNT, compute_date_features};
use crate::dataset::feature_rows::{FeatureRows, SparseRow};

/// The level of a missing, rare or unseen category.
pub const NO_LEVEL: u8 = u8::MAX;

pub enum EncodedColumn {
    Values(Vec<f64>),
    Timestamps(Vec<f64>),
    OneHot { levels: Vec<u8>, width: usize },
    Vectors { values: Vec<f32>, width: usize },
}

impl EncodedColumn {
    pub fn width(&self) -> usize {
        match self {
            Self::Values(_) => 1,
            Self::Timestamps(_) => DATE_FEATURE_COUNT,
            Self::OneHot { width, .. } | Self::Vectors { width, .. } => *width,
        }
    }
}

pub struct EncodedRows(pub Vec<EncodedColumn>);

impl EncodedRows {
    pub fn width(&self) -> usize {
        self.0.iter().map(EncodedColumn::width).sum()
    }
}

impl FeatureRows for EncodedRows {
    fn read_sparse(&self, row: usize, output: &mut SparseRow) {
        let mut values = vec![0.0; self.width()];
        self.read_dense(row, &mut values);
        ndarray::aview1(&values).insert_axis(ndarray::Axis(0)).read_sparse(0, output);
    }

    fn read_dense(&self, row: usize, mut output: &mut [f64]) {
        output.fill(0.0);
        for column in &self.0 {
            let cells = output.split_off_mut(..column.width()).expect("one item a column");
            match column {
                EncodedColumn::Values(values) => cells[0] = values[row],
                EncodedColumn::Timestamps(seconds) => {
                    cells.copy_from_slice(&compute_date_features(seconds[row]));
                }
                EncodedColumn::OneHot { levels, .. } => {
                    cells
                        .get_mut(usize::from(levels[row]))
                        .into_iter()
                        .for_each(|cell| *cell = 1.0);
                }
                EncodedColumn::Vectors { values, width } => {
                    cells
                        .iter_mut()
                        .zip(&values[row * width..])
                        .for_each(|(cell, &x)| *cell = x.into());
                }
            }
        }
    }
}
