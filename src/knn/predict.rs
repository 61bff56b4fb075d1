//! Out-of-sample k-NN prediction: a weighted mean over a new point's nearest indexed rows.

use ndarray::{Array2, ArrayView1, ArrayView2};

use super::index::Index;
use super::neighbours::Neighbours;
use super::points::Points;
use crate::dataset::Task;
use crate::propagator::{Propagation, argmax_with_tolerance};
use crate::util::error::{Error, Result, require, require_size};
use crate::util::numeric::quantile;
use crate::util::parallel::Chunks;
use crate::util::random::sample_indices;

/// The number of indexed rows whose nearest-neighbour distances set the outlier threshold.
const THRESHOLD_SAMPLE_SIZE: usize = 2000;
const OUTLIER_QUANTILE: f64 = 0.99;
/// The row count at which the threshold is doubled, because few rows underestimate the quantile.
const SMALL_SAMPLE_SIZE: f64 = 20.0;

/// The predictions of an [`Index`] or a [`TableModel`](crate::table::TableModel) for new points, one row each.
///
/// ```
/// use propagraph::knn::{Knn, Points};
/// use propagraph::{Propagator, Seeds, solvers::Harmonic};
///
/// let index = Knn::new().index(&Points::from_vec(vec![0.0, 0.1, 1.0], 1)?)?;
/// let seeds = Seeds::from_classes([(0, 4), (2, 7)])?;
/// let result = Harmonic::new().propagate(&index.graph()?.graph, &seeds)?;
/// let prediction = index.predict(&Points::from_vec(vec![0.9, 50.0], 1)?, &result)?;
/// assert_eq!(prediction.class_of(0), Some(7));
/// assert_eq!(prediction.far(), [false, true]);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    means: Array2<f64>,
    /// The class of each column. Real values have none.
    classes: Vec<usize>,
    reached: Vec<bool>,
    far: Vec<bool>,
}

/// Writes an indexed row's probabilities or value, and returns whether the row was reached.
type ReadRow<'a> = dyn Fn(usize, &mut [f64]) -> bool + Sync + 'a;

impl Index<'_> {
    /// Labels new points from the `result` of a run on the indexed ones.
    ///
    /// A new point takes the mean of its k nearest distinct rows' probabilities, or values, under
    /// the [`Weights`](super::Weights) of the graph. As in the graph, the first of several equal
    /// rows represents them all. A point that equals an indexed row takes that row's alone.
    pub fn predict(&self, points: &Points<'_>, result: &Propagation) -> Result<Prediction> {
        let node_count = result.node_count();
        require_size("the nodes of the result, one per point", self.space.row_count(), node_count)?;
        let has_values = result.seeds().task() == Task::Values;
        let column_count = if has_values { 1 } else { result.classes().len() };
        self.predict_with_rows(
            points,
            column_count,
            result.classes().to_vec(),
            &|row, row_values| {
                match result.value_of(row) {
                    Some(value) => row_values[0] = value,
                    None if has_values => {}
                    None => result.write_probabilities(row, row_values),
                }
                result.is_reached(row)
            },
        )
    }

    /// Like [`Index::predict`], from a stored [`Propagation::probabilities`]. The classes are the
    /// column indices, and a row of zeros is unreached.
    pub fn predict_from(
        &self,
        points: &Points<'_>,
        probabilities: ArrayView2<'_, f64>,
    ) -> Result<Prediction> {
        let (row_count, column_count) = probabilities.dim();
        require_size(
            "the rows of the probabilities, one per point",
            self.space.row_count(),
            row_count,
        )?;
        require(column_count > 0, "the number of classes", column_count, "at least 1")?;
        let prediction = self.predict_with_rows(
            points,
            column_count,
            (0..column_count).collect(),
            &|row, row_values| {
                row_values
                    .iter_mut()
                    .zip(probabilities.row(row))
                    .for_each(|(row_values, &value)| *row_values = value);
                row_values.iter().any(|&value| value != 0.0)
            },
        )?;
        // Scan for non-finite input only if the output has some, so one prediction reads k rows.
        if prediction.means.iter().any(|mean| !mean.is_finite())
            && let Some(((node, _), &value)) =
                probabilities.indexed_iter().find(|(_, p)| !p.is_finite())
        {
            return Err(Error::NonFiniteValue { node, value });
        }
        Ok(prediction)
    }

    /// Like [`Index::predict`], from each indexed row's stored [`Propagation::value_of`], with NaN
    /// for an unreached row.
    pub fn predict_from_values(&self, points: &Points<'_>, values: &[f64]) -> Result<Prediction> {
        require_size("the values, one per point", self.space.row_count(), values.len())?;
        if let Some(node) = values.iter().position(|value| value.is_infinite()) {
            return Err(Error::NonFiniteValue { node, value: values[node] });
        }
        self.predict_with_rows(points, 1, Vec::new(), &|row, row_values| {
            row_values[0] = values[row];
            !values[row].is_nan()
        })
    }

    fn predict_with_rows(
        &self,
        points: &Points<'_>,
        column_count: usize,
        classes: Vec<usize>,
        read_row: &ReadRow<'_>,
    ) -> Result<Prediction> {
        let found = self.find_nearest_to(self.get_distinct_searcher()?, points)?;
        let (kernel, threshold) = (self.options.weight_kernel(), self.get_outlier_threshold()?);
        let far = found
            .distances
            .column(0)
            .map(|&distance| kernel.to_euclidean(distance) > threshold)
            .to_vec();
        Ok(Prediction { classes, far, ..self.average_neighbours(&found, column_count, read_row) })
    }

    /// The weighted means of the `found` rows, without classes and `far` flags.
    pub(crate) fn average_neighbours(
        &self,
        found: &Neighbours,
        column_count: usize,
        read_row: &ReadRow<'_>,
    ) -> Prediction {
        let (kernel, point_count) = (self.options.weight_kernel(), found.indices.nrows());
        let mut means = vec![0.0; point_count * column_count];
        let predict_point = |point: usize, sums: &mut [f64], row_values: &mut [f64]| {
            let ((rows, distances), radius) = (found.get_row(point), found.radius(point));
            let mut total = 0.0;
            for (&row, &distance) in rows.iter().zip(distances) {
                let weight = kernel.compute_vote_weight(distance, distances[0], radius);
                if read_row(row as usize, row_values) {
                    sums.iter_mut()
                        .zip(&*row_values)
                        .for_each(|(sum, value)| *sum += weight * value);
                    total += weight;
                }
            }
            if total > 0.0 {
                sums.iter_mut().for_each(|sum| *sum /= total);
            }
            total > 0.0
        };
        let flags =
            Chunks::uniform(point_count, 256).map_mut(&mut means, column_count, |points, means| {
                let (rows, mut row_values) =
                    (points.zip(means.chunks_exact_mut(column_count)), vec![0.0; column_count]);
                Vec::from_iter(
                    rows.map(|(point, sums)| predict_point(point, sums, &mut row_values)),
                )
            });
        let means = Array2::from_shape_vec((point_count, column_count), means).expect("whole rows");
        Prediction { means, classes: Vec::new(), reached: flags.concat(), far: Vec::new() }
    }

    /// A high quantile of the Euclidean distance from a distinct row to its nearest other row.
    pub(crate) fn get_outlier_threshold(&self) -> Result<f64> {
        if let Some(&threshold) = self.outlier_threshold.get() {
            return Ok(threshold);
        }
        let searcher = self.get_distinct_searcher()?;
        let kept = &searcher.deduplication.kept;
        let rows: Vec<u32> =
            sample_indices(kept.len(), THRESHOLD_SAMPLE_SIZE, 0).map(|index| kept[index]).collect();
        let found = self.find_nearest_others(searcher, Some(&rows))?;
        let distances =
            found.distances.outer_iter().filter_map(|row| row.first().copied()).collect();
        let distance = quantile(distances, OUTLIER_QUANTILE).unwrap_or(0.0);
        let margin = 1.0 + SMALL_SAMPLE_SIZE / kept.len() as f64;
        let threshold = margin * self.options.weight_kernel().to_euclidean(distance);
        Ok(*self.outlier_threshold.get_or_init(|| threshold))
    }
}

impl Prediction {
    /// A prediction in which every point is reached.
    pub(crate) fn new(probabilities: Array2<f64>, classes: Vec<usize>, far: Vec<bool>) -> Self {
        Self { means: probabilities, classes, reached: vec![true; far.len()], far }
    }

    /// Each point's probability of each class, in ascending class order, or its one real value.
    /// The row is zeros if none of the point's neighbours was reached.
    pub fn probabilities(&self) -> ArrayView2<'_, f64> {
        self.means.view()
    }

    /// A point's most probable class. `None` for real values, or if no neighbour was reached.
    pub fn class_of(&self, point: usize) -> Option<usize> {
        self.classes.get(self.column_of(point)?).copied()
    }

    /// The probability of [`Prediction::class_of`].
    pub fn confidence(&self, point: usize) -> Option<f64> {
        self.class_of(point).and(self.column_of(point)).map(|column| self.means[[point, column]])
    }

    /// A point's real value. There is none for classes, or if no neighbour was reached.
    pub fn value_of(&self, point: usize) -> Option<f64> {
        (self.classes.is_empty() && *self.reached.get(point)?).then(|| self.means[[point, 0]])
    }

    /// Whether each point is an outlier, so that its label is unreliable: its nearest row is farther
    /// than that of 99% of the distinct rows, by a margin that vanishes as their number grows.
    #[doc(alias = "outliers")]
    pub fn far(&self) -> &[bool] {
        &self.far
    }

    /// The column of [`Prediction::class_of`] among the probabilities.
    pub fn column_of(&self, point: usize) -> Option<usize> {
        self.reached.get(point)?.then(|| argmax(self.means.row(point)))?
    }
}

/// The most probable column of a row, or none for a row of zeros. Ties are broken as in a
/// [`Propagation`]: among probabilities that differ only by rounding, the first is chosen.
pub fn argmax(probabilities: ArrayView1<'_, f64>) -> Option<usize> {
    let columns = (0..).zip(probabilities.iter().copied());
    probabilities.iter().any(|&p| p != 0.0).then(|| argmax_with_tolerance(columns, 0.0) as usize)
}
