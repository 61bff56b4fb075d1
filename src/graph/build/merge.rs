//! Sorts the entries of each row and merges duplicates.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::partition::{Buckets, Entry, Partition};
use super::sort::sort_row;
use super::store::{Chunk, Edges};
use crate::graph::{Cleaning, convert_weight};
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::try_par_map;
use crate::util::progress::Progress;

/// The sort key of an entry: its `other` endpoint, then one bit for the edge's direction.
#[inline(always)]
pub(crate) fn encode_key(other: u32, is_reversed: bool) -> u32 {
    other << 1 | u32::from(is_reversed)
}

/// Consecutive rows of a matrix.
#[derive(Debug, Default)]
pub(crate) struct RowBlock {
    /// The node of the first row.
    pub first: usize,
    pub lengths: Vec<u32>,
    pub targets: Vec<u32>,
    /// One for each target, or none when all are one.
    pub weights: Vec<f32>,
    /// Counts of the entries merged above the diagonal.
    pub cleaning: Cleaning,
}

impl RowBlock {
    /// The node of each target's row.
    pub fn sources(&self) -> impl Iterator<Item = u32> + '_ {
        let rows = (self.first as u32..).zip(&self.lengths);
        rows.flat_map(|(node, &length)| std::iter::repeat_n(node, length as usize))
    }

    /// Appends a sorted `row`, merging entries with the same target.
    fn push_merged<E: Entry>(&mut self, node: usize, row: &[E]) -> Result<()> {
        for copies in row.chunk_by(|a, b| a.key() >> 1 == b.key() >> 1) {
            let target = copies[0].key() >> 1;
            let (mut forward, mut backward) = (0.0, 0.0);
            for copy in copies {
                let sum = if copy.key() & 1 == 0 { &mut forward } else { &mut backward };
                *sum += f64::from(copy.weight());
            }
            if target as usize > node {
                let has_both_directions = usize::from(forward > 0.0 && backward > 0.0);
                self.cleaning.both_directions += has_both_directions;
                self.cleaning.repeats += copies.len() - 1 - has_both_directions;
            }
            let weight = convert_weight(node, target as usize, f64::max(forward, backward))?;
            if E::WEIGHTED || weight != 1.0 || !self.weights.is_empty() {
                self.weights.resize(self.targets.len(), 1.0);
                self.weights.push(weight);
            }
            self.targets.push(target);
        }
        Ok(())
    }

    /// Appends a `row` in which each target occurs `COPIES` times, with their maximum weight.
    #[inline(always)]
    fn push_largest<E: Entry, const COPIES: usize>(&mut self, row: &[E]) {
        let groups = row.as_chunks::<COPIES>().0;
        self.targets.extend(groups.iter().map(|copies| copies[0].key() >> 1));
        if E::WEIGHTED || !self.weights.is_empty() {
            let get_max_weight =
                |copies: &[E; COPIES]| copies[0].weight().max(copies[COPIES - 1].weight());
            self.weights.extend(groups.iter().map(get_max_weight));
        }
    }

    #[inline(always)]
    fn push_row<E: Entry>(&mut self, node: usize, row: &mut [E]) -> Result<()> {
        let row_start = self.targets.len();
        let is_canonical = are_distinct(row);
        if !is_canonical {
            sort_row(row);
        }
        if is_canonical || are_distinct(row) {
            self.push_largest::<E, 1>(row);
        } else if are_in_both_directions(row) {
            let upper_entries = row.iter().filter(|entry| (entry.key() >> 1) as usize > node);
            self.cleaning.both_directions += upper_entries.count() / 2;
            self.push_largest::<E, 2>(row);
        } else {
            self.push_merged(node, row)?;
        }
        self.lengths.push((self.targets.len() - row_start) as u32);
        Ok(())
    }
}

/// The rows `first..first + row_count`, as one [`RowBlock`] for each of their [`Buckets`].
///
/// `prepare` turns a chunk's edges into pairs of a row, relative to `first`, and [`encode_key`].
pub(crate) fn merge_rows(
    first: usize,
    row_count: usize,
    chunks: Vec<Chunk>,
    prepare: &(dyn Fn(&mut Edges) + Sync),
    progress: &Progress,
) -> Result<Vec<RowBlock>> {
    let is_weighted = chunks.iter().any(|chunk| !chunk.weights().is_empty());
    let merge_buckets =
        if is_weighted { merge_partitioned::<u64> } else { merge_partitioned::<u32> };
    merge_buckets(first, plan_buckets(row_count, &chunks), chunks, prepare, progress)
}

pub(super) fn plan_buckets(row_count: usize, chunks: &[Chunk]) -> Buckets {
    Buckets::new(row_count, chunks.iter().map(|chunk| chunk.pairs().len()).sum())
}

fn merge_partitioned<E: Entry>(
    first: usize,
    buckets: Buckets,
    chunks: Vec<Chunk>,
    prepare: &(dyn Fn(&mut Edges) + Sync),
    progress: &Progress,
) -> Result<Vec<RowBlock>> {
    let expand = |chunk: Chunk, edges: &mut Edges| {
        edges.extend(chunk.pairs(), chunk.weights());
        prepare(edges);
    };
    let runs = chunks.into_iter().map(|chunk| (chunk.pairs().len(), chunk)).collect();
    let partition = Partition::<E>::new(buckets, runs, expand, progress)?;
    let done_count = AtomicUsize::new(0);
    let build_block = |bucket, (ends, entries): &mut (Vec<usize>, Vec<E>)| {
        progress.report(
            "building",
            done_count.fetch_add(1, Ordering::Relaxed),
            Some(buckets.count()),
        )?;
        partition.sort_bucket(bucket, ends, entries);
        merge_block(first + buckets.row_range(bucket).start, ends, entries)
    };
    try_par_map(0..buckets.count(), build_block)
}

/// Sorts and merges consecutive rows from `first`, whose `entries` end at `ends`.
pub(crate) fn merge_block<E: Entry>(
    first: usize,
    ends: &[usize],
    entries: &mut [E],
) -> Result<RowBlock> {
    let mut block = RowBlock { first, ..RowBlock::default() };
    block.lengths.reserve_exact(ends.len());
    block.targets.reserve_exact(entries.len());
    block.weights.reserve_exact(if E::WEIGHTED { entries.len() } else { 0 });
    with_simd(
        #[inline(always)]
        || {
            let mut start = 0;
            for (node, &end) in (first..).zip(ends) {
                block.push_row(node, &mut entries[std::mem::replace(&mut start, end)..end])?;
            }
            Result::<()>::Ok(())
        },
    )?;
    if block.weights.iter().all(|&weight| weight == 1.0) {
        block.weights.clear();
    }
    block.targets.shrink_to_fit();
    block.weights.shrink_to_fit();
    Ok(block)
}

/// Whether a row has each node once, in ascending order.
#[inline(always)]
fn are_distinct<E: Entry>(row: &[E]) -> bool {
    row.is_sorted_by(|a, b| a.key() | 1 < b.key())
}

/// Whether a sorted row has each node once in each direction, as many files list them.
#[inline(always)]
fn are_in_both_directions<E: Entry>(row: &[E]) -> bool {
    let (pairs, remainder) = row.as_chunks::<2>();
    remainder.is_empty() && pairs.iter().fold(true, |all, [a, b]| all & (a.key() ^ b.key() == 1))
}
