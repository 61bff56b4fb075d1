//! Quantile binning of dense features into one byte per cell.

use std::array::from_fn;

use ndarray::{ArrayView1, ArrayView2, s};

use crate::util::cpu::with_simd;
use crate::util::parallel::{Chunks, par_map};
use crate::util::random;

pub(super) const BIN_COUNT: usize = 64;
/// The number of rows that a vectorised kernel processes at once.
pub(super) const BLOCK_SIZE: usize = 128;
const THRESHOLD_SAMPLE_SIZE: usize = 1 << 13;

/// Column-major bin indices. Each column is padded so that a block can start at any row.
pub(crate) struct BinnedFeatures {
    bins: Vec<u8>,
    stride: usize,
}

/// The bin thresholds of each column.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Binner(Vec<Vec<f32>>);

impl Binner {
    /// Fits the horizontal concatenation of `matrices`, which are finite and have equal row counts.
    pub fn fit(matrices: &[ArrayView2<f32>]) -> Self {
        let row_count = matrices.first().map_or(0, |matrix| matrix.nrows());
        let columns = matrices.iter().flat_map(|matrix| matrix.columns());
        let sample: Vec<_> = random::sample_indices(row_count, THRESHOLD_SAMPLE_SIZE, 0).collect();
        Self(par_map(columns, |column| {
            compute_thresholds(sample.iter().map(|&row| column[row]).collect())
        }))
    }

    #[cfg(feature = "io")]
    pub fn has_width(&self, width: usize) -> bool {
        self.0.len() == width && self.0.iter().all(|thresholds| thresholds.len() < BIN_COUNT)
    }

    pub fn apply(&self, matrices: &[ArrayView2<f32>]) -> BinnedFeatures {
        let row_count = matrices.first().map_or(0, |matrix| matrix.nrows());
        let columns: Vec<_> = matrices.iter().flat_map(|matrix| matrix.columns()).collect();
        // Tasks are row ranges, so that the row-major input is read from memory only once.
        let mut binned = BinnedFeatures::allocate(row_count, columns.len());
        let chunks = Chunks::uniform(row_count, 16 * BLOCK_SIZE);
        let mut tasks: Vec<_> = chunks.iter().map(|rows| (rows, Vec::new())).collect();
        for column in binned.bins.chunks_mut(binned.stride) {
            tasks
                .iter_mut()
                .zip(chunks.split_mut(column, 1))
                .for_each(|(task, bins)| task.1.push(bins));
        }
        par_map(tasks, |(rows, mut outputs)| {
            for offset in (0..rows.len()).step_by(64) {
                let end = rows.len().min(offset + 64);
                for ((column, thresholds), bins) in columns.iter().zip(&self.0).zip(&mut outputs) {
                    let values = column.slice(s![rows.start + offset..rows.start + end]);
                    write_bins(values, thresholds, &mut bins[offset..end]);
                }
            }
        });
        binned
    }
}

impl BinnedFeatures {
    /// Fits a [`Binner`] to `matrices` and applies it.
    pub fn new(matrices: &[ArrayView2<f32>]) -> Self {
        Binner::fit(matrices).apply(matrices)
    }

    fn allocate(row_count: usize, column_count: usize) -> Self {
        // An odd number of cache lines per column avoids cache set conflicts between columns.
        let stride = ((row_count + BLOCK_SIZE).div_ceil(64) | 1) * 64;
        Self { bins: vec![0; stride * column_count], stride }
    }

    pub fn select_rows(&self, rows: &[u32]) -> Self {
        let mut selected = Self::allocate(rows.len(), self.column_count());
        par_map(selected.bins.chunks_mut(selected.stride).enumerate(), |(index, bins)| {
            let column = self.column(index);
            bins.iter_mut().zip(rows).for_each(|(bin, &row)| *bin = column[row as usize]);
        });
        selected
    }

    pub(super) fn column_count(&self) -> usize {
        self.bins.len() / self.stride
    }

    #[inline(always)]
    pub(super) fn column(&self, index: usize) -> &[u8] {
        &self.bins[index * self.stride..][..self.stride]
    }
}

/// Inclusive upper bounds of bins with about equal counts. A frequent value gets its own bin.
fn compute_thresholds(mut sample: Vec<f32>) -> Vec<f32> {
    sample.sort_unstable_by(f32::total_cmp);
    let runs: Vec<_> = sample.chunk_by(|left, right| left == right).collect();
    let (mut thresholds, mut remaining_count, mut bin_size) = (Vec::new(), sample.len(), 0);
    for (index, run) in runs.iter().enumerate() {
        let free_bins = BIN_COUNT - thresholds.len();
        let next_size = runs.get(index + 1).map_or(0, |next| next.len());
        bin_size += run.len();
        let is_full = bin_size.max(next_size) * free_bins >= remaining_count;
        if free_bins > 1 && (is_full || runs.len() - index <= free_bins) {
            thresholds.push(run[0]);
            (remaining_count, bin_size) = (remaining_count - bin_size, 0);
        }
    }
    thresholds
}

/// Bins up to 64 values by a linear scan of `thresholds`, which vectorises across the values.
fn write_bins(values: ArrayView1<f32>, thresholds: &[f32], bins: &mut [u8]) {
    let values: [f32; 64] = from_fn(|row| values.get(row).copied().unwrap_or(0.0));
    with_simd(
        #[inline(always)]
        || {
            let mut counts = [0_u32; 64];
            for &threshold in thresholds {
                for row in 0..64 {
                    counts[row] += u32::from(values[row] > threshold);
                }
            }
            bins.iter_mut().zip(&counts).for_each(|(bin, &count)| *bin = count as u8);
        },
    );
}
