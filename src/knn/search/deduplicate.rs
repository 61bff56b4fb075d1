//! Deduplication of rows by hashing. A search needs only the first few copies of a row.
//!
//! Ties go to the lower row, so only the first k + 1 copies of a point can be neighbours. Dropping
//! the others avoids comparing every copy with every other. Graph construction and prediction
//! keep only the first copy.

use rayon::prelude::*;

use super::lists::NeighbourLists;
use crate::knn::points::{Points, to_f64, with_values};
use crate::knn::space::{Metric, MetricSpace};
use crate::util::cpu::with_simd;
use crate::util::parallel::par_tabulate;
use crate::util::random;

pub(in crate::knn) struct Deduplication {
    /// The rows to search among, ascending.
    pub kept: Vec<u32>,
    /// Each dropped row, with the last copy of it that is kept.
    pub dropped: Vec<(u32, u32)>,
    /// Whether any two rows are equal, kept or not.
    pub has_duplicates: bool,
}

impl Deduplication {
    /// Keeps the first `kept_count` rows of each group with equal values.
    pub fn find(points: &Points<'_>, kept_count: usize) -> Self {
        let words = |row: u32| -> &[u32] {
            with_values!(points.row(row as usize), |values| bytemuck::cast_slice(values))
        };
        let salts = generate_salts(words(0).len());
        let are_equal = |first: u32, second: u32| {
            with_values!(points.row(first as usize), |first| {
                with_values!(points.row(second as usize), |second| {
                    first.iter().zip(second).all(|(&a, &b)| to_f64(a) == to_f64(b))
                })
            })
        };
        Self::group_rows(
            points.rows(),
            kept_count,
            &|row| hash_words(words(row), &salts),
            &are_equal,
        )
    }

    /// Keeps the first row at each position. Under cosine, a row's positive multiples are copies.
    pub fn find_distinct(space: &MetricSpace<'_>) -> Self {
        if space.metric() == Metric::Euclidean {
            return Self::find(space.points(), 1);
        }
        let salts = generate_salts(2 * space.column_count());
        let hash_row =
            |row| hash_words(bytemuck::cast_slice(&space.quantize_position(row)), &salts);
        let are_equal = |a, b| space.quantize_position(a) == space.quantize_position(b);
        Self::group_rows(space.row_count(), 1, &hash_row, &are_equal)
    }

    fn group_rows(
        row_count: usize,
        kept_count: usize,
        hash_row: &(dyn Fn(u32) -> u32 + Sync),
        are_equal: &dyn Fn(u32, u32) -> bool,
    ) -> Self {
        let mut keys =
            par_tabulate(row_count, |row| u64::from(hash_row(row as u32)) << 32 | row as u64);
        keys.par_sort_unstable();
        let (mut dropped, mut has_duplicates) = (Vec::new(), false);
        for run in keys.chunk_by(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1) {
            let mut rows: Vec<u32> = run.iter().map(|&key| key as u32).collect();
            while let Some(&first) = rows.first() {
                let equal: Vec<u32>;
                (equal, rows) = rows.iter().partition(|&&row| are_equal(first, row));
                has_duplicates |= equal.len() > 1;
                dropped
                    .extend(equal.iter().skip(kept_count).map(|&row| (row, equal[kept_count - 1])));
            }
        }
        let mut is_kept = vec![true; row_count];
        dropped.iter().for_each(|&(row, _)| is_kept[row as usize] = false);
        let kept = (0..row_count as u32).filter(|&row| is_kept[row as usize]).collect();
        Self { kept, dropped, has_duplicates }
    }

    /// Gives each dropped row the neighbour list of its kept copy.
    pub fn fill_dropped_lists(&self, lists: &mut NeighbourLists) {
        let k = lists.k;
        for &(row, copy) in &self.dropped {
            let (from, to) = (copy as usize * k..(copy as usize + 1) * k, row as usize * k);
            lists.rows.copy_within(from.clone(), to);
            lists.keys.copy_within(from, to);
        }
    }
}

fn generate_salts(count: usize) -> Vec<u32> {
    (0..count as u64).map(|index| random::mix(0, index) as u32).collect()
}

fn hash_words(words: &[u32], salts: &[u32]) -> u32 {
    with_simd(
        #[inline(always)]
        || {
            words.iter().zip(salts).fold(0, |sum: u32, (&word, salt)| {
                // −0 must hash as 0 does.
                let word = if word == 1 << 31 { 0 } else { word };
                let mixed = (word ^ (word >> 16) ^ salt).wrapping_mul(0x9e37_79b1);
                sum.wrapping_add(mixed ^ (mixed >> 15))
            })
        },
    )
}
