//! TF-IDF weighting of wide, mostly zero features such as word counts.

use crate::auto::hyperparameters::PARAMS;
use crate::dataset::{NodeFeatures, SparseRow};
use crate::util::numeric::median;

const UNUSED: u32 = u32::MAX;

/// Selects the most frequent columns, weights them, and scales each row to unit length.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TfIdf {
    /// The output index of each input column.
    indices: Vec<u32>,
    column_weights: Vec<f64>,
    /// Whether the values are counts, which are then replaced by 1 + ln(count).
    is_sublinear: bool,
}

impl TfIdf {
    pub fn fit(features: &NodeFeatures<'_>, sample: &[u32]) -> Self {
        let (mut frequencies, mut row) =
            (vec![0_u32; features.column_count()], SparseRow::default());
        let (mut maxima, mut is_sublinear) = (vec![0.0; features.column_count()], true);
        for &node in sample {
            features.read_sparse(node as usize, &mut row);
            for (&column, value) in row.columns.iter().zip(&row.values) {
                frequencies[column as usize] += 1;
                maxima[column as usize] = value.abs().max(maxima[column as usize]);
            }
            is_sublinear &=
                row.values.iter().fold(true, |all, &value| all & (value >= 1.0 || value.is_nan()));
        }
        let mut columns: Vec<_> =
            (0..frequencies.len()).filter(|&column| frequencies[column] > 0).collect();
        columns.sort_by_key(|&column| std::cmp::Reverse(frequencies[column]));
        columns.truncate(PARAMS.max_sparse_columns);
        let typical_max =
            median(columns.iter().map(|&column| maxima[column]).collect()).unwrap_or(1.0);
        let compute_weight = |&column: &usize| {
            // A column in a much larger unit would dominate every row's norm.
            let is_outsized = !is_sublinear && maxima[column] > PARAMS.max_unit_ratio * typical_max;
            let scale = if is_outsized { typical_max / maxima[column] } else { 1.0 };
            scale * (((sample.len() + 1) as f64 / f64::from(frequencies[column] + 1)).ln() + 1.0)
        };
        let column_weights = columns.iter().map(compute_weight).collect();
        let mut indices = frequencies;
        indices.fill(UNUSED);
        (0..).zip(columns).for_each(|(index, column)| indices[column] = index);
        Self { indices, column_weights, is_sublinear }
    }

    pub fn column_count(&self) -> usize {
        self.column_weights.len()
    }

    /// The number of input columns, if each has a valid output index or none.
    #[cfg(feature = "io")]
    pub fn find_input_width(&self) -> Option<usize> {
        let is_valid = |&index: &u32| index == UNUSED || (index as usize) < self.column_count();
        self.indices.iter().all(is_valid).then_some(self.indices.len())
    }

    /// Appends the transformed `row`, without its missing cells, to `indices` and `values`.
    pub fn append_row(&self, row: &mut SparseRow, indices: &mut Vec<u32>, values: &mut Vec<f32>) {
        let (mut count, mut max) = (0, f64::MIN_POSITIVE);
        for entry in 0..row.columns.len() {
            let (index, value) = (self.indices[row.columns[entry] as usize], row.values[entry]);
            if index != UNUSED && !value.is_nan() {
                let value = if self.is_sublinear && value > 1.0 { 1.0 + value.ln() } else { value };
                row.values[count] = value * self.column_weights[index as usize];
                max = max.max(row.values[count].abs());
                indices.push(index);
                count += 1;
            }
        }
        let (weighted, unit) = (&row.values[..count], max.recip());
        let scale = unit / weighted.iter().map(|value| (value * unit).powi(2)).sum::<f64>().sqrt();
        values.extend(weighted.iter().map(|value| (value * scale) as f32));
    }
}
