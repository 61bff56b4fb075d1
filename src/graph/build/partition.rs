//! Radix partitioning: a counting sort of entries into buckets of rows that fit in the cache.

use std::ops::Range;

use bytemuck::Pod;

use super::store::Edges;
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::try_par_map;
use crate::util::progress::Progress;

/// A key and its weight packed in one integer, which sorts by key. A `u32` implies weight one.
pub(crate) trait Entry: Pod + Ord + Send + Sync {
    const WEIGHTED: bool;
    fn new(key: u32, weight: f32) -> Self;
    fn key(self) -> u32;
    fn weight(self) -> f32;
}

impl Entry for u32 {
    const WEIGHTED: bool = false;

    fn new(key: u32, _: f32) -> Self {
        key
    }

    fn key(self) -> u32 {
        self
    }

    fn weight(self) -> f32 {
        1.0
    }
}

impl Entry for u64 {
    const WEIGHTED: bool = true;

    fn new(key: u32, weight: f32) -> Self {
        u64::from(key) << 32 | u64::from(weight.to_bits())
    }

    fn key(self) -> u32 {
        (self >> 32) as u32
    }

    fn weight(self) -> f32 {
        f32::from_bits(self as u32)
    }
}

/// Equal ranges of rows, each a power of two and at most 2¹⁶ long.
#[derive(Clone, Copy)]
pub(super) struct Buckets {
    row_count: usize,
    shift: u32,
}

impl Buckets {
    pub fn new(row_count: usize, entry_count: usize) -> Self {
        // Over 512 buckets, the scatter's write positions exceed the L1 cache. With very few,
        // consecutive entries stall on the store to the same counter.
        let target_count = (entry_count >> 14).clamp((entry_count >> 11).clamp(1, 16), 512);
        Self {
            row_count,
            shift: row_count.div_ceil(target_count).next_power_of_two().ilog2().min(16),
        }
    }

    pub fn count(self) -> usize {
        self.row_count.div_ceil(1 << self.shift)
    }

    pub fn row_range(self, bucket: usize) -> Range<usize> {
        bucket << self.shift..self.row_count.min((bucket + 1) << self.shift)
    }
}

/// Runs of entries, each stably sorted by bucket.
pub(super) struct Partition<E> {
    buckets: Buckets,
    entries: Buffer<E>,
    /// The row of each entry, counted from the first of its bucket.
    rows: Buffer<u16>,
    /// For each run, where each of its buckets starts, and where the last one ends.
    starts: Vec<Vec<usize>>,
}

impl<E: Entry> Partition<E> {
    /// `runs` holds `(size, run)`, and `expand` turns a run into at most `size` `[row, key]` pairs.
    /// Each run is freed before its output pages are written, which bounds the peak memory.
    pub fn new<R: Send>(
        buckets: Buckets,
        runs: Vec<(usize, R)>,
        expand: impl Fn(R, &mut Edges) + Sync,
        progress: &Progress,
    ) -> Result<Self> {
        let total = runs.iter().map(|run| run.0).sum();
        let (mut entries, mut rows) = (Buffer::<E>::zeros(total)?, Buffer::<u16>::zeros(total)?);
        let (mut free_entries, mut free_rows) = (&mut entries[..], &mut rows[..]);
        let mut jobs = Vec::with_capacity(runs.len());
        for (size, run) in runs {
            let first = total - free_rows.len();
            jobs.push((
                run,
                first,
                take_prefix(&mut free_entries, size),
                take_prefix(&mut free_rows, size),
            ));
        }
        let sort_run = |(run, first, entries, rows), edges: &mut Edges| {
            progress.check()?;
            edges.clear();
            expand(run, edges);
            let ends = scatter_run(buckets, edges, entries, rows);
            Ok([0].iter().chain(&ends).map(|end| first + end).collect())
        };
        let starts = try_par_map(jobs, sort_run)?;
        Ok(Self { buckets, entries, rows, starts })
    }

    /// The number of entries in a bucket.
    pub fn len(&self, bucket: usize) -> usize {
        self.starts.iter().map(|starts| starts[bucket + 1] - starts[bucket]).sum()
    }

    /// Sets `counts` to the number of entries in each row of a bucket.
    pub fn count_rows(&self, bucket: usize, counts: &mut Vec<usize>) {
        counts.clear();
        counts.resize(self.buckets.row_range(bucket).len(), 0);
        let counts = &mut counts[..];
        for starts in &self.starts {
            let rows = &self.rows[starts[bucket]..starts[bucket + 1]];
            rows.iter().for_each(|&row| counts[usize::from(row)] += 1);
        }
    }

    /// Sets `entries` to those of a bucket, row by row, and `ends` to where each row ends.
    pub fn sort_bucket(&self, bucket: usize, ends: &mut Vec<usize>, entries: &mut Vec<E>) {
        self.count_rows(bucket, ends);
        compute_exclusive_prefix_sums(ends);
        entries.resize(self.len(bucket), E::zeroed());
        let entries = &mut entries[..];
        self.scatter_bucket(bucket, ends, |position, entry| entries[position] = entry);
    }

    /// Calls `write(position, entry)` on a bucket's entries in order, advancing `next[row]`.
    #[inline(always)]
    pub fn scatter_bucket(
        &self,
        bucket: usize,
        next: &mut [usize],
        mut write: impl FnMut(usize, E),
    ) {
        for starts in &self.starts {
            let span = starts[bucket]..starts[bucket + 1];
            for (&row, &entry) in self.rows[span.clone()].iter().zip(&self.entries[span]) {
                let position = next[usize::from(row)];
                next[usize::from(row)] = position + 1;
                write(position, entry);
            }
        }
    }
}

/// Sorts one run by bucket, and returns where each bucket ends.
fn scatter_run<E: Entry>(
    buckets: Buckets,
    edges: &Edges,
    entries: &mut [E],
    rows: &mut [u16],
) -> Vec<usize> {
    let (shift, mask) = (buckets.shift, (1 << buckets.shift) - 1);
    let mut next = vec![0; buckets.count()];
    edges.pairs.iter().for_each(|&[row, _]| next[(row >> shift) as usize] += 1);
    compute_exclusive_prefix_sums(&mut next);
    for (index, &[row, key]) in edges.pairs.iter().enumerate() {
        let position = next[(row >> shift) as usize];
        next[(row >> shift) as usize] = position + 1;
        entries[position] = E::new(key, edges.weight(index));
        rows[position] = (row & mask) as u16;
    }
    next
}

fn compute_exclusive_prefix_sums(counts: &mut [usize]) {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
}

/// Splits the first `len` items off `items`.
pub(super) fn take_prefix<'a, T>(items: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    items.split_off_mut(..len).expect("len is at most items.len()")
}
