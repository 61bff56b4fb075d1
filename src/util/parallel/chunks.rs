//! Work partitioning into row ranges that do not depend on the thread count.

use std::ops::Range;

use super::par_map;

/// Consecutive ranges of rows. Results are returned in order, so reductions are deterministic.
#[derive(Debug, Clone)]
pub(crate) struct Chunks {
    bounds: Vec<usize>,
}

impl Chunks {
    /// Ranges of `size` rows, the last one shorter.
    pub fn uniform(row_count: usize, size: usize) -> Self {
        Self { bounds: (0..row_count).step_by(size).chain([row_count]).collect() }
    }

    /// Ranges of about equal work on a CSR matrix, small enough for their rows to stay in cache.
    pub fn by_edges(offsets: &[usize]) -> Self {
        const WORK_PER_ROW: usize = 8;
        let row_count = offsets.len() - 1;
        let get_work_before = |row: usize| offsets[row] + WORK_PER_ROW * row;
        // A small graph has smaller ranges, to keep the load balanced.
        let chunk_work = (get_work_before(row_count) / 4 + 1).clamp(1 << 12, 1 << 15);
        let (mut bounds, mut start) = (vec![0], 0);
        while start < row_count {
            let (mut low, mut high) = (start + 1, row_count.min(start + chunk_work / WORK_PER_ROW));
            while low < high {
                let middle = low.midpoint(high);
                if get_work_before(middle) < get_work_before(start) + chunk_work {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            start = low;
            bounds.push(start);
        }
        Self { bounds }
    }

    /// Splits the ranges into consecutive groups of `size`.
    pub fn split_into_groups(&self, size: usize) -> Vec<Self> {
        let last = self.bounds.len() - 1;
        let build_group =
            |first| Self { bounds: self.bounds[first..=last.min(first + size)].to_vec() };
        (0..last).step_by(size).map(build_group).collect()
    }

    /// The union of all ranges.
    pub fn span(&self) -> Range<usize> {
        self.bounds[0]..self.bounds[self.bounds.len() - 1]
    }

    /// Converts row ranges to CSR entry ranges, to split its arrays with [`Chunks::split_mut`].
    pub fn to_entry_ranges(&self, offsets: &[usize]) -> Self {
        Self { bounds: self.bounds.iter().map(|&row| offsets[row]).collect() }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range<usize>> + '_ {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// Splits `data`, whose rows have `stride` items, into one slice per range.
    pub fn split_mut<'d, T>(
        &self,
        mut data: &'d mut [T],
        stride: usize,
    ) -> impl Iterator<Item = &'d mut [T]> {
        self.iter().map(move |rows| {
            data.split_off_mut(..rows.len() * stride).expect("data has a row for each index")
        })
    }

    pub fn map<R: Send>(&self, work: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
        par_map(self.iter(), work)
    }

    /// Like [`Chunks::map`], also passing each range's rows of `data`.
    pub fn map_mut<T: Send, R: Send>(
        &self,
        data: &mut [T],
        stride: usize,
        work: impl Fn(Range<usize>, &mut [T]) -> R + Sync,
    ) -> Vec<R> {
        par_map(self.iter().zip(self.split_mut(data, stride)), |(range, rows)| work(range, rows))
    }
}
