//! The labelled rows that a model keeps, to vote on new rows and to tell which are far from all.

use std::collections::HashMap;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use rand::seq::SliceRandom;

use crate::knn::{Index, Knn, Points, Prediction};
use crate::propagator::{Propagation, Status};
use crate::util::error::{Result, require};
use crate::util::random;

/// The most values, coordinates and probabilities together, that are kept.
const MAX_STORED_VALUES: usize = 1 << 24;
/// The leading rows that are searched first. Most new rows are near one of them.
const COARSE_ROW_COUNT: usize = 512;

/// Distinct rows, the seeds first and then the others, each in random order.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ReferenceRows {
    pub points: Array2<f32>,
    /// The mean over the table's rows at each point.
    pub probabilities: Array2<f32>,
    /// The distance to the nearest row beyond which a new row is far.
    pub far_distance: f64,
    #[cfg_attr(feature = "serde", serde(skip))]
    cache: Cache,
}

/// What is rebuilt on first use.
#[derive(Debug, Default)]
struct Cache {
    index: OnceLock<Index<'static>>,
    coarse_index: OnceLock<Index<'static>>,
    rows_by_hash: OnceLock<HashMap<u64, usize>>,
}

impl ReferenceRows {
    /// Also returns the number of leading rows that are seeds.
    pub fn new(points: ArrayView2<'_, f32>, result: &Propagation) -> Result<(Self, usize)> {
        let class_count = result.classes().len();
        let mut rows: Vec<_> = (0..points.nrows()).filter(|&row| result.is_reached(row)).collect();
        require(!rows.is_empty(), "the number of labelled rows", 0, "at least 1")?;
        rows.shuffle(&mut random::create_generator(0, 0));
        rows.sort_by_cached_key(|&row| result.status(row) != Status::Seed);
        let max_count = (MAX_STORED_VALUES / (points.ncols() + class_count)).max(COARSE_ROW_COUNT);
        let (mut indices, mut kept, mut sums) = (HashMap::new(), Vec::new(), Vec::new());
        let (mut counts, mut probabilities) = (Vec::new(), vec![0.0; class_count]);
        for row in rows {
            let index = *indices.entry(hash_row(points.row(row))).or_insert(kept.len());
            if index == max_count {
                continue;
            } else if index == kept.len() {
                kept.push(row);
                counts.push(0.0);
                sums.resize(kept.len() * class_count, 0.0);
            }
            result.write_probabilities(row, &mut probabilities);
            sums[index * class_count..]
                .iter_mut()
                .zip(&probabilities)
                .for_each(|(sum, p)| *sum += p);
            counts[index] += 1.0;
        }
        let compute_mean = |(row, class)| (sums[row * class_count + class] / counts[row]) as f32;
        let mut reference = Self {
            points: points.select(Axis(0), &kept),
            probabilities: Array2::from_shape_fn((kept.len(), class_count), compute_mean),
            far_distance: 0.0,
            cache: Cache::default(),
        };
        reference.far_distance = reference.get_index()?.get_outlier_threshold()?;
        Ok((reference, kept.partition_point(|&row| result.status(row) == Status::Seed)))
    }

    /// The weighted mean of the probabilities of each point's nearest rows, and whether it is far.
    pub fn vote(&self, points: ArrayView2<'_, f32>) -> Result<(Array2<f32>, Vec<bool>)> {
        let index = self.get_index()?;
        let neighbours = index.nearest_to(&Points::new(points)?)?;
        let far =
            neighbours.distances().column(0).map(|&distance| distance > self.far_distance).to_vec();
        Ok((self.average(index, &neighbours), far))
    }

    /// The leave-one-out votes for the reference `rows`.
    pub fn vote_left_out(&self, rows: &[u32]) -> Result<Array2<f32>> {
        let index = self.get_index()?;
        Ok(self.average(index, &index.nearest_others_of(rows)?))
    }

    fn average(&self, index: &Index<'_>, neighbours: &crate::knn::Neighbours) -> Array2<f32> {
        let read_row = |row: usize, output: &mut [f64]| {
            output
                .iter_mut()
                .zip(self.probabilities.row(row))
                .for_each(|(out, &p)| *out = p.into());
            true
        };
        let votes: Prediction =
            index.average_neighbours(neighbours, self.probabilities.ncols(), &read_row);
        votes.probabilities().mapv(|vote| vote as f32)
    }

    /// Whether each point is far, without finding its nearest rows unless it may be.
    pub fn find_far(&self, points: ArrayView2<'_, f32>) -> Result<Vec<bool>> {
        let coarse_points = self.points.slice(s![..self.points.nrows().min(COARSE_ROW_COUNT), ..]);
        let coarse = get_or_build(&self.cache.coarse_index, coarse_points, Knn::new().k(1))?;
        let neighbours = coarse.nearest_to(&Points::new(points)?)?;
        let is_unresolved = |&row: &usize| neighbours.distances()[[row, 0]] > self.far_distance;
        let unresolved: Vec<_> = (0..points.nrows()).filter(is_unresolved).collect();
        let mut far = vec![false; points.nrows()];
        if !unresolved.is_empty() {
            let (_, flags) = self.vote(points.select(Axis(0), &unresolved).view())?;
            unresolved.into_iter().zip(flags).for_each(|(row, is_far)| far[row] = is_far);
        }
        Ok(far)
    }

    /// Returns a function from a point to the reference row that equals it.
    pub fn build_matcher(&self) -> impl Fn(ArrayView1<'_, f32>) -> Option<usize> + Sync {
        let hash_rows = || self.points.outer_iter().map(hash_row).zip(0..).collect();
        let rows_by_hash = self.cache.rows_by_hash.get_or_init(hash_rows);
        |point| {
            rows_by_hash.get(&hash_row(point)).copied().filter(|&row| self.points.row(row) == point)
        }
    }

    fn get_index(&self) -> Result<&Index<'static>> {
        get_or_build(&self.cache.index, self.points.view(), Knn::new().relax_for_labelling())
    }
}

/// `OnceLock::get_or_init` could deadlock if the thread pool ran another caller inside it.
fn get_or_build<'a>(
    cell: &'a OnceLock<Index<'static>>,
    points: ArrayView2<'_, f32>,
    knn: Knn,
) -> Result<&'a Index<'static>> {
    if let Some(index) = cell.get() {
        return Ok(index);
    }
    let index = knn.index(&Points::new(points)?.into_owned())?;
    Ok(cell.get_or_init(|| index))
}

fn hash_row(point: ArrayView1<'_, f32>) -> u64 {
    // The terms are independent, so that the loop pipelines. Adding zero turns −0 into 0.
    let hash_cell =
        |(column, value): (u64, &f32)| random::mix(column, (value + 0.0).to_bits().into());
    (0..).zip(point).map(hash_cell).fold(0, u64::wrapping_add)
}
