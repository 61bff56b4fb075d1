//! From features of any width and unit to a narrow dense matrix.

use ndarray::{Array2, ArrayView1, s};

use super::scaling::RowScaler;
use super::tf_idf::TfIdf;
use crate::auto::hyperparameters::PARAMS;
use crate::dataset::{FeatureKind, FeatureOrigin, NodeFeatures, SparseRow};
use crate::linalg::PaddedMatrix;
use crate::linalg::products::{SparseRows, multiply, multiply_sparse_row, multiply_transposed};
use crate::linalg::svd::compute_right_singular_vectors;
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::random;

pub struct ReducedFeatures {
    pub kind: FeatureKind,
    /// NaN where a cell is missing.
    pub matrix: PaddedMatrix<f32>,
    /// After a projection, the fraction of each node's cells that were missing and counted as zero.
    pub missing_fractions: Option<Vec<f32>>,
}

/// The limits that differ between the features of a graph and the rows of a table.
#[derive(Clone, Copy)]
pub struct ReductionOptions {
    /// The most dense columns that are used without a projection.
    pub max_unprojected_width: usize,
    /// The fraction of nonzero cells below which wide rows are weighted by TF-IDF.
    pub max_count_density: f64,
    /// Whether each column is standardised, if that is not to be inferred.
    pub standardizes: Option<bool>,
}

impl ReductionOptions {
    pub fn for_table(standardizes: Option<bool>) -> Self {
        let (max_unprojected_width, max_count_density) =
            (PARAMS.max_table_width, PARAMS.max_table_count_density);
        Self { max_unprojected_width, max_count_density, standardizes }
    }
}

/// A fitted scaling or TF-IDF weighting, followed by a truncated SVD if the rows are wide.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Reducer {
    Dense { scaler: RowScaler, axes: Option<Array2<f32>> },
    Counts { tf_idf: TfIdf, axes: Array2<f32> },
}

/// Fits a [`Reducer`] to the features of a graph and applies it.
pub fn reduce_features(
    features: &NodeFeatures<'_>,
    progress: &Progress,
) -> Result<ReducedFeatures> {
    if let FeatureOrigin::TableRows(kind) = features.origin() {
        let (matrix, _) = PaddedMatrix::from_chunks(
            features.node_count(),
            features.column_count(),
            |nodes, mut output| {
                let mut row = vec![0.0; features.column_count()];
                for (node, mut output) in nodes.zip(output.outer_iter_mut()) {
                    features.read_dense(node, &mut row);
                    output
                        .zip_mut_with(&ndarray::aview1(&row), |cell, &value| *cell = value as f32);
                }
            },
        )?;
        return Ok(ReducedFeatures { kind, matrix, missing_fractions: None });
    }
    let options = ReductionOptions {
        max_unprojected_width: PARAMS.max_feature_rank,
        max_count_density: PARAMS.max_count_density,
        standardizes: None,
    };
    Reducer::fit(features, options, progress)?.transform(features)
}

impl Reducer {
    pub fn fit(
        features: &NodeFeatures<'_>,
        options: ReductionOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let nodes: Vec<u32> = (0..features.node_count() as u32)
            .filter(|&node| features.has_row(node as usize))
            .collect();
        let draw_sample = |size: usize| -> Vec<u32> {
            random::sample_indices(nodes.len(), size, 0).map(|index| nodes[index]).collect()
        };
        let (width, mut row, probe) =
            (features.column_count(), SparseRow::default(), draw_sample(256));
        let count_entries = |&node: &u32| {
            features.read_sparse(node as usize, &mut row);
            row.columns.len()
        };
        let row_length =
            probe.iter().map(count_entries).sum::<usize>().div_ceil(probe.len()).max(1);
        let is_counts = width > PARAMS.max_tabular_width
            && (row_length as f64) < options.max_count_density * width as f64
            && features.origin() == FeatureOrigin::Matrix;
        let row_cost = if is_counts { row_length } else { width };
        let min_rows = (8 * PARAMS.svd_sample_entries / row_cost)
            .clamp(2 * PARAMS.max_feature_rank, PARAMS.scaler_sample_rows);
        let sample = draw_sample(
            (PARAMS.svd_sample_entries / row_cost).clamp(min_rows, PARAMS.max_svd_sample_rows),
        );
        if is_counts {
            let tf_idf = TfIdf::fit(features, &sample);
            let axes = fit_sparse_axes(features, &tf_idf, &sample, progress)?;
            return Ok(Self::Counts { tf_idf, axes });
        }
        let step = sample.len().div_ceil(PARAMS.scaler_sample_rows);
        let scaler_sample: Vec<_> = sample.iter().copied().step_by(step).collect();
        let scaler = RowScaler::fit(features, &scaler_sample, options.standardizes);
        let mut axes = None;
        if width > options.max_unprojected_width {
            let rows = scaler.read_rows(features, sample.iter().map(|&node| node as usize));
            let rows = rows.mapv_into(replace_nan);
            axes = Some(compute_right_singular_vectors(
                &|vectors| progress.check().map(|()| multiply(rows.view(), vectors)),
                &|vectors| Ok(multiply_transposed(rows.view(), vectors).mapv(|entry| entry as f32)),
                sample.len(),
                PARAMS.max_feature_rank,
                PARAMS.svd_iteration_count,
            )?);
        }
        Ok(Self::Dense { scaler, axes })
    }

    pub fn kind(&self) -> FeatureKind {
        match self {
            Self::Dense { scaler, .. } => scaler.kind(),
            Self::Counts { .. } => FeatureKind::Counts,
        }
    }

    /// Whether it changes distances other than by scaling columns.
    pub fn is_projection(&self) -> bool {
        !matches!(self, Self::Dense { axes: None, .. })
    }

    /// A note on what it does.
    pub fn describe(&self) -> String {
        let (scaling, axes) = match self {
            Self::Dense { scaler, axes } if scaler.standardizes() => {
                ("each column is standardised", axes.as_ref())
            }
            Self::Dense { axes, .. } => {
                ("the columns are taken to share a unit, and are not standardised", axes.as_ref())
            }
            Self::Counts { axes, .. } => {
                ("the columns are mostly zero, and are weighted by TF-IDF", Some(axes))
            }
        };
        match axes.filter(|axes| axes.nrows() > axes.ncols()) {
            Some(axes) => format!("{scaling}; an SVD reduces them to {}", axes.ncols()),
            None => scaling.into(),
        }
    }

    /// The widths of the input and of the output, if the parts fit each other.
    #[cfg(feature = "io")]
    pub fn find_widths(&self) -> Option<(usize, usize)> {
        match self {
            Self::Dense { scaler, axes: None } => Some((scaler.width(), scaler.width())),
            Self::Dense { scaler, axes: Some(axes) } => {
                Some(axes.dim()).filter(|shape| shape.0 == scaler.width())
            }
            Self::Counts { tf_idf, axes } => {
                let is_valid =
                    axes.nrows() == tf_idf.column_count().max(1) && axes.ncols().is_multiple_of(64);
                tf_idf.find_input_width().filter(|_| is_valid).map(|width| (width, axes.ncols()))
            }
        }
    }

    pub fn transform(&self, features: &NodeFeatures<'_>) -> Result<ReducedFeatures> {
        let (node_count, width) = (features.node_count(), features.column_count());
        let (matrix, fractions) = match self {
            Self::Dense { scaler, axes: None } => {
                let (matrix, _) =
                    PaddedMatrix::from_chunks(node_count, width, |nodes, mut output| {
                        output.assign(&scaler.read_rows(features, nodes));
                    })?;
                return Ok(ReducedFeatures { kind: self.kind(), matrix, missing_fractions: None });
            }
            Self::Dense { scaler, axes: Some(axes) } => {
                PaddedMatrix::from_chunks(node_count, axes.ncols(), |nodes, mut output| {
                    let rows = scaler.read_rows(features, nodes);
                    let compute_fraction = |row: ArrayView1<'_, f32>| {
                        row.iter().filter(|value| value.is_nan()).count() as f32 / width as f32
                    };
                    let fractions: Vec<_> = rows.outer_iter().map(compute_fraction).collect();
                    output.assign(&rows.mapv_into(replace_nan).dot(axes));
                    fractions
                })?
            }
            Self::Counts { tf_idf, axes } => {
                let axes = PaddedMatrix::from_view(axes.view())?;
                PaddedMatrix::from_chunks(node_count, axes.column_count(), |nodes, mut output| {
                    let (mut row, mut indices, mut values) =
                        (SparseRow::default(), Vec::new(), Vec::new());
                    let mut fractions = Vec::new();
                    for (node, output) in nodes.zip(output.outer_iter_mut()) {
                        features.read_sparse(node, &mut row);
                        let missing_count =
                            row.values.iter().filter(|value| value.is_nan()).count();
                        fractions.push(if !features.has_row(node) {
                            1.0
                        } else {
                            missing_count as f32 / width as f32
                        });
                        indices.clear();
                        values.clear();
                        tf_idf.append_row(&mut row, &mut indices, &mut values);
                        multiply_sparse_row(
                            &indices,
                            &values,
                            &axes,
                            output.into_slice().expect("row-major"),
                        );
                    }
                    fractions
                })?
            }
        };
        Ok(ReducedFeatures {
            kind: self.kind(),
            matrix,
            missing_fractions: Some(fractions.concat()),
        })
    }
}

/// A missing cell becomes zero, which is the mean of a scaled column.
pub fn replace_nan(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value }
}

fn fit_sparse_axes(
    features: &NodeFeatures<'_>,
    tf_idf: &TfIdf,
    sample: &[u32],
    progress: &Progress,
) -> Result<Array2<f32>> {
    let (width, rank) = (tf_idf.column_count().max(1), PARAMS.max_feature_rank);
    if width <= rank {
        return Ok(Array2::eye(rank).slice(s![..width, ..]).to_owned());
    }
    let (mut rows, mut row) =
        (SparseRows { offsets: vec![0], ..SparseRows::default() }, SparseRow::default());
    for &node in sample {
        features.read_sparse(node as usize, &mut row);
        tf_idf.append_row(&mut row, &mut rows.indices, &mut rows.values);
        rows.offsets.push(rows.indices.len());
    }
    let columns = rows.transpose(width);
    compute_right_singular_vectors(
        &|vectors| progress.check().and_then(|()| rows.multiply(vectors)),
        &|vectors| columns.multiply(vectors),
        sample.len(),
        rank,
        PARAMS.svd_iteration_count,
    )
}
