//! Leaf-wise growth of one decision tree from gradient histograms, and branchless evaluation.

use std::array::from_fn;

use super::bins::{BIN_COUNT, BLOCK_SIZE, BinnedFeatures};
use crate::util::cpu::with_simd;
use crate::util::parallel::par_map;

pub(super) const MAX_LEAF_COUNT: usize = 32;
/// The number of histograms that one pass over a leaf's rows fills.
pub(super) const GROUP_SIZE: usize = 4;
const MIN_PARALLEL_CELL_COUNT: usize = 1 << 16;

/// One row's two gradient components, its Hessian and a count of 1: one 128-bit addition.
pub(super) type RowStatistics = [f32; 4];
/// Cumulative sums over the bins of one column, for each component of [`RowStatistics`].
type Histogram = [[f32; BIN_COUNT]; 4];

/// Moves the rows of `leaf` whose bin in `column` exceeds `threshold` to a new leaf.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Split {
    column: usize,
    leaf: u8,
    threshold: u8,
}

/// Splits in order of creation. Split `i` creates leaf `i + 1`.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Tree(Vec<Split>);

impl Tree {
    #[cfg(feature = "io")]
    pub fn has_width(&self, width: usize) -> bool {
        self.0.len() < MAX_LEAF_COUNT && self.0.iter().all(|split| split.column < width)
    }

    /// The leaf indices of a block of rows. Applying every split to every row takes four vector
    /// instructions per split, which is faster than traversing the tree for each row.
    #[inline(always)]
    pub fn find_leaves(&self, features: &BinnedFeatures, first_row: usize) -> [u8; BLOCK_SIZE] {
        let mut leaves = [0; BLOCK_SIZE];
        for (split, new_leaf) in self.0.iter().zip(1..) {
            let bins = &features.column(split.column)[first_row..][..BLOCK_SIZE];
            for row in 0..BLOCK_SIZE {
                // x86 has only a signed byte comparison.
                let moves = (leaves[row] == split.leaf) & (bins[row] as i8 > split.threshold as i8);
                leaves[row] = leaves[row].max(u8::from(moves).wrapping_neg() & new_leaf);
            }
        }
        leaves
    }
}

struct Leaf {
    rows: Vec<u32>,
    histograms: Vec<Histogram>,
    /// The best split's gain, index into `TreeBuilder::columns` and bin.
    best_split: Option<(f32, usize, usize)>,
}

pub(super) struct TreeBuilder<'a> {
    pub features: &'a BinnedFeatures,
    /// The columns that the tree may split on.
    pub columns: &'a [usize],
    pub statistics: &'a [RowStatistics],
    pub min_leaf_size: usize,
    pub l2_penalty: f32,
}

impl TreeBuilder<'_> {
    /// Splits the leaf with the highest gain until none has a gain or the tree is full.
    pub fn grow_tree(&self, rows: Vec<u32>) -> Tree {
        let mut leaves = vec![self.build_leaf(self.build_histograms(&rows), rows)];
        let mut splits = Vec::new();
        while leaves.len() < MAX_LEAF_COUNT {
            let candidates =
                leaves.iter().zip(0..).filter_map(|(leaf, index)| Some((leaf.best_split?, index)));
            let Some(((_, position, bin), index)) =
                candidates.max_by(|a, b| a.0.0.total_cmp(&b.0.0))
            else {
                break;
            };
            let parent = &mut leaves[index];
            // Centre the threshold in a run of empty bins, to maximise the margin.
            let counts = &parent.histograms[position][3];
            let threshold =
                bin.midpoint(counts.partition_point(|&count| count < counts[bin])) as u8;
            let column = self.columns[position];
            splits.push(Split { column, leaf: index as u8, threshold });

            let [left, right] =
                partition_rows(&parent.rows, self.features.column(column), threshold);
            // Only the smaller child is scanned: the larger one is the parent minus the smaller.
            let is_left_smaller = left.len() < right.len();
            let smaller = self.build_histograms(if is_left_smaller { &left } else { &right });
            let mut larger = std::mem::take(&mut parent.histograms);
            let sums = larger.as_flattened_mut().as_flattened_mut().iter_mut();
            sums.zip(smaller.as_flattened().as_flattened()).for_each(|(sum, part)| *sum -= part);
            let histograms = if is_left_smaller { (smaller, larger) } else { (larger, smaller) };
            *parent = self.build_leaf(histograms.0, left);
            leaves.push(self.build_leaf(histograms.1, right));
        }
        Tree(splits)
    }

    fn build_histograms(&self, rows: &[u32]) -> Vec<Histogram> {
        let mut histograms = vec![[[0.0; BIN_COUNT]; 4]; self.columns.len()];
        let groups = self.columns.chunks(GROUP_SIZE).zip(histograms.chunks_mut(GROUP_SIZE));
        let fill_group = |(columns, histograms)| self.fill_histograms(rows, columns, histograms);
        if rows.len() * self.columns.len() < MIN_PARALLEL_CELL_COUNT {
            groups.for_each(fill_group);
        } else {
            par_map(groups, fill_group);
        }
        histograms
    }

    fn fill_histograms(&self, rows: &[u32], columns: &[usize], histograms: &mut [Histogram]) {
        let bins: [_; GROUP_SIZE] = from_fn(|i| self.features.column(columns[i % columns.len()]));
        let mut sums = [[[0.0; 4]; BIN_COUNT]; GROUP_SIZE];
        for &row in rows {
            let statistics = self.statistics[row as usize];
            for (sums, bins) in sums.iter_mut().zip(bins) {
                let sum = &mut sums[usize::from(bins[row as usize]) % BIN_COUNT];
                *sum = from_fn(|i| sum[i] + statistics[i]);
            }
        }
        for (histogram, sums) in histograms.iter_mut().zip(&sums) {
            let mut total = [0.0; 4];
            for (bin, sum) in sums.iter().enumerate() {
                total = from_fn(|i| total[i] + sum[i]);
                (0..4).for_each(|i| histogram[i][bin] = total[i]);
            }
        }
    }

    fn build_leaf(&self, histograms: Vec<Histogram>, rows: Vec<u32>) -> Leaf {
        let mut best_split = None;
        if rows.len() >= 2 * self.min_leaf_size {
            with_simd(
                #[inline(always)]
                || {
                    for (position, histogram) in histograms.iter().enumerate() {
                        let (gain, bin) = self.find_best_bin(histogram);
                        if gain > best_split.map_or(0.0, |(best_gain, _, _)| best_gain) {
                            best_split = Some((gain, position, bin));
                        }
                    }
                },
            );
        }
        Leaf { rows, histograms, best_split }
    }

    /// The highest second-order gain, or 0 if no split is valid, and the last bin that attains it.
    #[inline(always)]
    fn find_best_bin(&self, histogram: &Histogram) -> (f32, usize) {
        let [first, second, hessians, counts] = histogram;
        let total: RowStatistics = from_fn(|i| histogram[i][BIN_COUNT - 1]);
        let compute_score =
            |a: f32, b: f32, hessian: f32| (a * a + b * b) / (hessian + self.l2_penalty);
        let parent_score = compute_score(total[0], total[1], total[2]);
        let (min_count, mut best_key) = (self.min_leaf_size as f32, 0);
        for bin in 0..BIN_COUNT {
            let left = compute_score(first[bin], second[bin], hessians[bin]);
            let right = compute_score(
                total[0] - first[bin],
                total[1] - second[bin],
                total[2] - hessians[bin],
            );
            let is_valid = (counts[bin] >= min_count) & (total[3] - counts[bin] >= min_count);
            let gain = if is_valid { left + right - parent_score } else { 0.0 };
            // With the bin in the gain's low bits, the argmax is an integer maximum and vectorises.
            best_key = best_key.max(gain.to_bits() as i32 & -(BIN_COUNT as i32) | bin as i32);
        }
        let bin = best_key as usize % BIN_COUNT;
        (f32::from_bits(best_key as u32 - bin as u32), bin)
    }
}

/// A stable, branchless partition into the rows with `bins[row] <= threshold` and the others.
fn partition_rows(rows: &[u32], bins: &[u8], threshold: u8) -> [Vec<u32>; 2] {
    let (mut left, mut right, mut left_count) = (vec![0; rows.len()], vec![0; rows.len()], 0);
    for (index, &row) in rows.iter().enumerate() {
        (left[left_count], right[index - left_count]) = (row, row);
        left_count += usize::from(bins[row as usize] <= threshold);
    }
    left.truncate(left_count);
    right.truncate(rows.len() - left_count);
    [left, right]
}
