//! Standardisation of dense feature columns.

use ndarray::Array2;

use crate::auto::hyperparameters::PARAMS;
use crate::dataset::{FeatureKind, FeatureOrigin, NodeFeatures};
use crate::util::numeric::{median, quantile};
use crate::util::parallel::par_map;

const QUANTILE_COUNT: usize = 65;

/// Centres dense rows, and standardises each column unless all share a unit.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RowScaler {
    columns: Vec<ColumnScaler>,
    /// The median deviation of the columns, if they share a unit.
    unit: Option<f64>,
}

impl RowScaler {
    pub fn fit(features: &NodeFeatures<'_>, sample: &[u32], standardizes: Option<bool>) -> Self {
        let mut rows = Array2::zeros((sample.len(), features.column_count()));
        for (&node, row) in sample.iter().zip(rows.outer_iter_mut()) {
            features.read_dense(node as usize, row.into_slice().expect("row-major"));
        }
        let columns = par_map(rows.columns(), |column| ColumnScaler::fit(column.to_vec()));
        let varying: Vec<_> = columns.iter().filter(|column| column.range > 0.0).collect();
        let unit = median(varying.iter().map(|column| column.deviation).collect()).unwrap_or(1.0);
        let shares_unit = standardizes.map_or_else(
            || {
                features.origin() == FeatureOrigin::Matrix
                    && has_shared_unit(&varying, columns.len(), unit)
            },
            |standardizes| !standardizes,
        );
        // Columns that are kept in different units must not saturate the clamp of `read_rows`.
        let unit = varying
            .iter()
            .fold(unit, |unit, column| unit.max(column.deviation / PARAMS.max_unit_ratio));
        Self { unit: shares_unit.then_some(unit), columns }
    }

    pub fn kind(&self) -> FeatureKind {
        let is_embedding = self.unit.is_some() && self.width() > PARAMS.max_tabular_width;
        if is_embedding { FeatureKind::Embedding } else { FeatureKind::Tabular }
    }

    pub fn standardizes(&self) -> bool {
        self.unit.is_none()
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The scaled rows of `nodes`, with NaN for missing cells.
    pub fn read_rows(
        &self,
        features: &NodeFeatures<'_>,
        nodes: impl ExactSizeIterator<Item = usize>,
    ) -> Array2<f32> {
        let (shape, mut row) = ((nodes.len(), self.width()), vec![0.0; self.width()]);
        let mut scaled = Vec::with_capacity(shape.0 * shape.1);
        for node in nodes {
            features.read_dense(node, &mut row);
            let pairs = self.columns.iter().zip(&row);
            match self.unit {
                Some(unit) => scaled.extend(
                    pairs.map(|(column, &x)| ((x - column.mean) / unit).clamp(-1e3, 1e3) as f32),
                ),
                None => scaled.extend(pairs.map(|(column, &x)| column.standardize(x) as f32)),
            }
        }
        Array2::from_shape_vec(shape, scaled).expect("whole rows")
    }
}

/// Whether the `varying` columns look like an embedding, pixels or principal components.
fn has_shared_unit(varying: &[&ColumnScaler], width: usize, median_deviation: f64) -> bool {
    // Measurements in units of their own are rarely all spread around zero.
    let is_centred =
        |column: &&ColumnScaler| column.is_signed && column.mean.abs() <= column.deviation;
    let is_moderate =
        |column: &&ColumnScaler| column.deviation <= PARAMS.max_unit_ratio * median_deviation;
    if width < PARAMS.min_shared_unit_width || !varying.iter().all(is_moderate) {
        return false;
    }
    let indicator_count = varying.iter().filter(|column| column.is_indicator).count();
    if 2 * indicator_count > varying.len() && width <= PARAMS.max_feature_rank {
        return false;
    }
    let ranges: Vec<_> = varying.iter().map(|column| column.range).collect();
    let has_one_range = quantile(ranges.clone(), 1.0)
        <= quantile(ranges, 0.25).map(|range| PARAMS.max_range_ratio * range);
    width > PARAMS.max_tabular_width || has_one_range || varying.iter().all(is_centred)
}

/// Maps one column to about mean zero and variance one. NaN stays NaN.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct ColumnScaler {
    mean: f64,
    deviation: f64,
    range: f64,
    /// Whether the sample has at most two values.
    is_indicator: bool,
    /// Whether it has values of both signs. Only fitting reads this.
    #[cfg_attr(feature = "serde", serde(skip))]
    is_signed: bool,
    /// For a heavy-tailed column, ascending distinct quantiles with their standardised ranks.
    quantiles: Vec<(f64, f64)>,
}

impl ColumnScaler {
    fn fit(mut sample: Vec<f64>) -> Self {
        sample.retain(|value| !value.is_nan());
        let (mean, deviation) = compute_moments(&sample);
        let (min, max) =
            sample.iter().fold((mean, mean), |(min, max), &x| (min.min(x), max.max(x)));
        let is_indicator = sample.iter().all(|&value| value == min || value == max);
        let (range, is_signed) = (max - min, min < 0.0 && max > 0.0);
        let mut scaler =
            Self { mean, deviation, is_indicator, is_signed, range, quantiles: Vec::new() };
        if is_indicator {
            // A z-score would make a rare category outweigh every other column.
            scaler.deviation = deviation.max(PARAMS.indicator_deviation * scaler.range);
        } else if sample.iter().any(|value| (value - mean).abs() > PARAMS.max_z_score * deviation) {
            sample.sort_unstable_by(f64::total_cmp);
            let find_rank = |value: f64| {
                (sample.partition_point(|&x| x < value) + sample.partition_point(|&x| x <= value))
                    as f64
            };
            let (rank_mean, rank_deviation) =
                compute_moments(&sample.iter().map(|&value| find_rank(value)).collect::<Vec<_>>());
            let values = (0..QUANTILE_COUNT)
                .map(|step| sample[step * (sample.len() - 1) / (QUANTILE_COUNT - 1)]);
            scaler.quantiles = values
                .map(|value| (value, (find_rank(value) - rank_mean) / rank_deviation))
                .collect();
            scaler.quantiles.dedup();
        }
        scaler
    }

    /// The clipped z-score. A heavy-tailed column adds its standardised rank (a quantile
    /// transform), which spreads the bulk of the values, while the z-score keeps outliers apart.
    fn standardize(&self, value: f64) -> f64 {
        // A column that is constant in the sample counts as a rare indicator.
        if self.range == 0.0 {
            return (value - self.mean).clamp(-1.0, 1.0);
        }
        let z_score = (value - self.mean) / self.deviation.max(f64::MIN_POSITIVE);
        let z_score = z_score.clamp(-PARAMS.max_z_score, PARAMS.max_z_score);
        if self.quantiles.len() < 2 {
            return z_score;
        }
        let upper = self.quantiles.partition_point(|quantile| quantile.0 < value);
        let upper = upper.clamp(1, self.quantiles.len() - 1);
        let (low, high) = (self.quantiles[upper - 1], self.quantiles[upper]);
        let rank = low.1 + (high.1 - low.1) * ((value - low.0) / (high.0 - low.0)).clamp(0.0, 1.0);
        0.6 * (z_score + rank.clamp(-PARAMS.max_z_score, PARAMS.max_z_score))
    }
}

/// The mean and the standard deviation, without overflow. A constant sample has deviation zero.
fn compute_moments(sample: &[f64]) -> (f64, f64) {
    let (first, count) = (sample.first().copied().unwrap_or(0.0), sample.len() as f64);
    let mean = first + sample.iter().map(|value| value / count - first / count).sum::<f64>();
    let unit = sample.iter().fold(f64::MIN_POSITIVE, |max, value| max.max((value - mean).abs()));
    let variance = sample.iter().map(|value| ((value - mean) / unit).powi(2) / count).sum::<f64>();
    (mean, unit * variance.sqrt())
}
