//! External bucket sort: edges go to disk in buckets of rows, and each is merged separately.

use super::binary::Writer;
use super::collector::Numbering;
use super::log::{Run, SpillFile};
use crate::graph::build::{
    EdgeStore, Edges, RowBlock, drop_loops_and_zeros, encode_key, merge_rows,
};
use crate::graph::{Cleaning, Edge};
use crate::io::names::Names;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The maximum memory per entry for merging a bucket.
const BYTES_PER_ENTRY: usize = 32;
/// The memory per node for its id, offset and row length.
const BYTES_PER_NODE: usize = 24;

/// The part of the adjacency matrix that is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Triangle {
    Upper,
    Both,
}

impl Triangle {
    /// Calls `consume` with the row and sort key of each matrix entry of an edge.
    #[inline(always)]
    fn for_each_entry(self, [from, to]: [u32; 2], mut consume: impl FnMut(usize, u32)) {
        let (low, high, reversed) = (from.min(to), from.max(to), from > to);
        consume(low as usize, encode_key(high, reversed));
        if self == Self::Both {
            consume(high as usize, encode_key(low, reversed));
        }
    }
}

pub(super) struct BucketedEdges {
    file: SpillFile,
    /// The first row of each bucket, and the number of nodes.
    bounds: Vec<usize>,
    runs: Vec<Vec<Run>>,
    /// The number of entries before any are merged.
    pub entry_count: usize,
    /// What was dropped, and what has been merged so far.
    pub cleaning: Cleaning,
    progress: Progress,
}

/// An edge log on disk, before it is partitioned into buckets.
pub(super) struct UnsortedEdges {
    pub file: SpillFile,
    pub runs: Vec<Run>,
    pub numbering: Numbering,
    pub node_count: usize,
}

impl UnsortedEdges {
    /// One pass over the renumbered edges, without self-loops and zero weights, which it counts.
    fn scan_edges(
        &mut self,
        stage: &'static str,
        progress: &Progress,
        consume: &mut dyn FnMut(&Edges) -> Result<()>,
    ) -> Result<Cleaning> {
        let (mut dropped, mut completed_count) = (Cleaning::default(), 0);
        self.file.for_each(&self.runs, &mut |edges| {
            completed_count += 1;
            progress.report(stage, completed_count, Some(self.runs.len()))?;
            self.numbering.apply(&mut edges.pairs);
            dropped += drop_loops_and_zeros(edges);
            consume(edges)
        })?;
        Ok(dropped)
    }

    pub fn partition(
        mut self,
        triangle: Triangle,
        memory: usize,
        progress: &Progress,
    ) -> Result<BucketedEdges> {
        let memory = memory.saturating_sub(BYTES_PER_NODE * self.node_count).max(memory / 4);
        let (mut lengths, mut entry_count) = (vec![0u32; self.node_count], 0);
        let cleaning = self.scan_edges("counting", progress, &mut |edges| {
            for &pair in &edges.pairs {
                triangle.for_each_entry(pair, |row, _| {
                    lengths[row] = lengths[row].saturating_add(1);
                    entry_count += 1;
                });
            }
            Ok(())
        })?;
        let (bounds, row_buckets) = assign_buckets(lengths, memory / BYTES_PER_ENTRY);

        let bucket_count = bounds.len() - 1;
        let flush_threshold =
            (memory / BYTES_PER_ENTRY / bucket_count).next_power_of_two().clamp(1 << 9, 1 << 16)
                / 2;
        let (mut file, mut runs) = (SpillFile::new()?, vec![Vec::new(); bucket_count]);
        let mut buffers = vec![Edges::default(); bucket_count];
        let mut flush = |buffers: &mut [Edges], min_length: usize| {
            for (edges, runs) in buffers.iter_mut().zip(&mut runs) {
                if edges.pairs.len() >= min_length {
                    runs.push(file.write(&edges.pairs, &edges.weights)?);
                    edges.clear();
                    edges.pairs.shrink_to(2 * flush_threshold);
                    edges.weights.shrink_to(2 * flush_threshold);
                }
            }
            Ok(())
        };
        self.scan_edges("sorting", progress, &mut |edges| {
            for (index, &pair) in edges.pairs.iter().enumerate() {
                triangle.for_each_entry(pair, |row, key| {
                    let bucket = row_buckets[row] as usize;
                    buffers[bucket].push([(row - bounds[bucket]) as u32, key], edges.weight(index));
                });
            }
            flush(&mut buffers, flush_threshold)
        })?;
        flush(&mut buffers, 1)?;
        Ok(BucketedEdges { file, bounds, runs, entry_count, cleaning, progress: progress.clone() })
    }
}

/// Splits the rows into buckets of at most `max_entries` entries, and replaces each row's length by
/// its bucket index. A longer row is a bucket by itself.
fn assign_buckets(mut rows: Vec<u32>, max_entries: usize) -> (Vec<usize>, Vec<u32>) {
    let (mut bounds, mut bucket_size) = (vec![0], 0);
    for (row, length) in rows.iter_mut().enumerate() {
        if bucket_size > 0 && bucket_size + *length as usize > max_entries {
            bounds.push(row);
            bucket_size = 0;
        }
        bucket_size += *length as usize;
        *length = bounds.len() as u32 - 1;
    }
    bounds.push(rows.len());
    (bounds, rows)
}

impl BucketedEdges {
    fn merge_bucket(&mut self, bucket: usize) -> Result<Vec<RowBlock>> {
        self.progress.report("merging", bucket, Some(self.runs.len()))?;
        let mut store = EdgeStore::default();
        self.file.for_each(&self.runs[bucket], &mut |edges| store.extend(edges))?;
        let (first, row_count) =
            (self.bounds[bucket], self.bounds[bucket + 1] - self.bounds[bucket]);
        let bands = merge_rows(
            first,
            row_count,
            store.into_chunks(),
            &|_| (),
            &self.progress.without_callback(),
        )?;
        bands.iter().for_each(|band| self.cleaning += band.cleaning);
        Ok(bands)
    }

    /// Each edge of [`Triangle::Upper`] once, in ascending order.
    pub fn into_batches(
        mut self,
        unweighted: bool,
    ) -> impl Iterator<Item = Result<Vec<Edge>>> + Send {
        let collect_edges = move |band: RowBlock| {
            let stored_weights = if unweighted { &[] } else { &band.weights[..] };
            let weights = stored_weights.iter().copied().chain(std::iter::repeat(1.0));
            let edges = band.sources().zip(&band.targets).zip(weights);
            Ok(edges.map(|((from, &to), weight)| (from, to, weight)).collect())
        };
        (0..self.runs.len()).flat_map(move |bucket| {
            let (bands, error) = self
                .merge_bucket(bucket)
                .map_or_else(|error| (Vec::new(), Some(error)), |bands| (bands, None));
            bands.into_iter().map(collect_edges).chain(error.map(Err))
        })
    }

    /// Writes [`Triangle::Both`] as a binary graph, and returns its number of edges.
    pub fn write(
        &mut self,
        mut writer: Writer<'_>,
        names: &Names,
        unweighted: bool,
    ) -> Result<usize> {
        let mut offsets = Vec::with_capacity(names.len() + 1);
        offsets.push(0);
        // Weights follow all targets and are omitted if all are one, so buffer them on disk.
        let (mut file, mut runs, mut entry_count) = (SpillFile::new()?, Vec::new(), 0);
        let mut is_weighted = false;
        for bucket in 0..self.runs.len() {
            for band in self.merge_bucket(bucket)? {
                for &length in &band.lengths {
                    entry_count += length as usize;
                    offsets.push(entry_count);
                }
                writer.write_targets(&band.targets)?;
                is_weighted |= !band.weights.is_empty();
                runs.push((file.write(&[], &band.weights)?, band.targets.len()));
            }
        }
        for (run, length) in runs.into_iter().filter(|_| is_weighted && !unweighted) {
            file.for_each(&[run], &mut |edges| {
                edges.weights.resize(length, 1.0);
                writer.write_weights(&edges.weights)
            })?;
        }
        writer.finish(&offsets, names)?;
        Ok(entry_count / 2)
    }
}
