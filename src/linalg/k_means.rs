//! k-means: greedy k-means++ initialization (Arthur and Vassilvitskii 2007), and Lloyd's iteration.

use std::ops::Range;

use ndarray::ArrayView2;
use rand::RngExt;

use super::{Scalar, argmax};
use crate::util::error::Result;
use crate::util::parallel::{Chunks, sum_columns};
use crate::util::progress::Progress;
use crate::util::random::{self, Generator};

const MAX_ITERATIONS: usize = 100;
/// A run stops when an iteration lowers the cost by less than this fraction.
const COST_TOLERANCE: f64 = 1e-4;
/// Multiplications per iteration, summed over the runs. It gives large inputs fewer runs.
const WORK_BUDGET: usize = 1 << 28;

/// The cluster of each row in the lowest-cost of 2 to 10 runs. A cluster is empty only if there are
/// fewer distinct rows than `cluster_count`.
pub(crate) fn cluster_rows(
    points: ArrayView2<'_, f64>,
    cluster_count: usize,
    seed: u64,
    progress: &Progress,
) -> Result<Vec<u32>> {
    let (row_count, width) = points.dim();
    let data = points.as_standard_layout();
    let data = data.as_slice().expect("the standard layout is contiguous");
    let k_means = KMeans::new(data, width, 1 << 11);
    let run_count = (WORK_BUDGET / data.len().saturating_mul(cluster_count)).clamp(2, 10);
    let assign_labels = |centroids: &[f64], rows: Range<usize>, labels: &mut [u32]| {
        let mut cost = 0.0;
        for (row, label) in rows.map(|row| k_means.row(row)).zip(labels) {
            let centroids = centroids.chunks_exact(width);
            let (cluster, score) = argmax(centroids.map(|mean| -squared_distance(row, mean)));
            (*label, cost) = (cluster as u32, cost - score);
        }
        Ok(cost)
    };
    let mut best = (f64::INFINITY, Vec::new());
    for run in 0..run_count {
        progress.report("k-means", run, Some(run_count))?;
        let generator = random::create_generator(seed, run as u64);
        let mut centroids = k_means.initialize_centroids(cluster_count, generator, progress)?;
        let (mut cost, mut labels) = (f64::INFINITY, vec![0; row_count]);
        for _ in 0..MAX_ITERATIONS {
            progress.check()?;
            let costs = k_means.run_lloyd_iteration(&mut centroids, &mut labels, assign_labels)?;
            let previous_cost = std::mem::replace(&mut cost, costs.iter().sum());
            if previous_cost - cost <= COST_TOLERANCE * cost {
                break;
            }
        }
        if cost < best.0 {
            best = (cost, labels);
        }
    }
    Ok(best.1)
}

/// The row-major points to cluster, in chunks that are processed in parallel.
pub(crate) struct KMeans<'a, T> {
    data: &'a [T],
    width: usize,
    chunks: Chunks,
}

impl<'a, T: Scalar> KMeans<'a, T> {
    pub fn new(data: &'a [T], width: usize, chunk_size: usize) -> Self {
        Self { data, width, chunks: Chunks::uniform(data.len() / width, chunk_size) }
    }

    fn row(&self, row: usize) -> &[T] {
        &self.data[row * self.width..][..self.width]
    }

    /// Calls `assign_labels(centroids, rows, labels)` on each chunk and returns its results. Then
    /// moves the centroid of each non-empty cluster to the mean of its rows.
    pub fn run_lloyd_iteration<R: Send>(
        &self,
        centroids: &mut [T],
        labels: &mut [u32],
        assign_labels: impl Fn(&[T], Range<usize>, &mut [u32]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        // Each cluster has `width` coordinate sums, followed by its row count.
        let (width, stride) = (self.width, self.width + 1);
        let mut totals = vec![T::zero(); centroids.len() / width * stride];
        let partials = self.chunks.map_mut(labels, 1, |rows, labels| {
            let (result, mut sums) =
                (assign_labels(centroids, rows.clone(), labels), totals.clone());
            for (row, &label) in rows.zip(&*labels) {
                let sums = &mut sums[label as usize * stride..][..stride];
                sums.iter_mut().zip(self.row(row)).for_each(|(sum, &value)| *sum += value);
                sums[width] += T::one();
            }
            (result, sums)
        });
        for (_, sums) in &partials {
            totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum);
        }
        for (centroid, sums) in centroids.chunks_exact_mut(width).zip(totals.chunks_exact(stride)) {
            if sums[width] > T::zero() {
                centroid.iter_mut().zip(sums).for_each(|(mean, &sum)| *mean = sum / sums[width]);
            }
        }
        partials.into_iter().map(|(result, _)| result).collect()
    }
}

impl KMeans<'_, f64> {
    /// Greedy k-means++: each centroid is the lowest-cost of a few rows, which are sampled in
    /// proportion to their squared distance from the nearest centroid so far.
    fn initialize_centroids(
        &self,
        cluster_count: usize,
        mut generator: Generator,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let row_count = self.data.len() / self.width;
        let mut centroids = Vec::with_capacity(cluster_count * self.width);
        let (mut nearest, mut chosen) =
            (vec![f64::INFINITY; row_count], generator.random_range(0..row_count));
        loop {
            progress.check()?;
            centroids.extend_from_slice(self.row(chosen));
            if centroids.len() == cluster_count * self.width {
                return Ok(centroids);
            }
            self.chunks.map_mut(&mut nearest, 1, |rows, nearest| {
                for (row, nearest) in rows.zip(nearest) {
                    *nearest = nearest.min(squared_distance(self.row(row), self.row(chosen)));
                }
            });
            let prefix_sums = nearest.iter().scan(0.0, |sum, square| {
                *sum += square;
                Some(*sum)
            });
            let prefix_sums: Vec<f64> = prefix_sums.collect();
            let sample_row = |_| {
                let threshold = generator.random::<f64>() * prefix_sums[row_count - 1];
                prefix_sums.partition_point(|&sum| sum <= threshold).min(row_count - 1)
            };
            let candidates: Vec<usize> = (0..2 + cluster_count.ilog2()).map(sample_row).collect();
            let costs = self.chunks.map(|rows| {
                let compute_cost = |&candidate: &usize| {
                    let to_candidate = |row| squared_distance(self.row(row), self.row(candidate));
                    rows.clone().map(|row| nearest[row].min(to_candidate(row))).sum::<f64>()
                };
                candidates.iter().map(compute_cost).collect::<Vec<_>>()
            });
            chosen = candidates
                [argmax(sum_columns(&costs, candidates.len()).iter().map(|cost| -cost)).0];
        }
    }
}

/// A scalar loop, because a spectral embedding has too few columns for 16 partial sums.
fn squared_distance(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| (a - b) * (a - b)).sum()
}
