//! Building row shards: a distributed counting sort of the edges by row.
//!
//! Each list of edges is sorted into one *piece* per shard, at four bytes per unweighted entry. A
//! shard merges the rows of its pieces, and combines duplicates as a `GraphBuilder` does.

use std::borrow::Cow;
use std::ops::Range;

use super::message::{Reader, Writer, build_message_error};
use super::worker::RowShard;
use crate::graph::build::{Entry, RowBlock, encode_key, merge_block};
use crate::graph::{Graph, check_node_count, convert_weight};
use crate::util::cpu::prefetch;
use crate::util::error::{Result, require, require_node};
use crate::util::memory::Buffer;
use crate::util::numeric::compute_prefix_sums;
use crate::util::parallel::{Chunks, try_par_map};
use crate::util::random::mix;

/// This many consecutive rows stay together, because they tend to share neighbours.
const TILE_SIZE: usize = 16;
/// The number of edges whose cache misses overlap.
const BATCH_SIZE: usize = 128;
/// This many chunks are merged in parallel, and then appended to the shard.
const CHUNKS_PER_GROUP: usize = 128;

impl RowShard {
    /// The shard `index` of a `graph` in memory.
    pub fn build(graph: &Graph<'_>, index: usize, shard_count: usize) -> Result<Vec<u8>> {
        let edges = || graph.edges().map(|(from, to, weight)| (from, to, weight.into()));
        let pieces = Self::partition(graph.node_count(), edges, shard_count)?;
        let piece = pieces.get(index).map(Vec::as_slice);
        Self::merge(graph.node_count(), piece.as_slice(), index, shard_count, false)
    }

    /// One piece for each shard, from the `(from, to, weight)` items of `edges`, which is called twice.
    pub fn partition<I: Iterator<Item = (usize, usize, f64)>>(
        node_count: usize,
        edges: impl Fn() -> I,
        shard_count: usize,
    ) -> Result<Vec<Vec<u8>>> {
        check_node_count(node_count)?;
        require(shard_count > 0, "shard_count", shard_count, "at least 1")?;
        let (mut positions, mut is_weighted) = (vec![0_usize; node_count], false);
        for (from, to, weight) in edges() {
            require_node(from.max(to), node_count)?;
            let weight = convert_weight(from, to, weight)?;
            if from != to && weight > 0.0 {
                positions[from] += 1;
                positions[to] += 1;
                is_weighted |= weight != 1.0;
            }
        }
        let (rows, entry_count) = plan_pieces(&mut positions, shard_count)?;
        let mut keys = Buffer::<u32>::zeros(entry_count)?;
        let mut weights = Buffer::<f32>::zeros(if is_weighted { entry_count } else { 0 })?;
        let (keys, weights) = (&mut keys[..], &mut weights[..]);
        let mut kept_edges = edges().filter(|edge| edge.0 != edge.1 && edge.2 > 0.0).peekable();
        let mut batch = Vec::with_capacity(2 * BATCH_SIZE);
        while kept_edges.peek().is_some() {
            // Each stage prefetches for the next: a row's position, and then the key there.
            for (from, to, weight) in kept_edges.by_ref().take(BATCH_SIZE) {
                for (node, other) in [(from, to), (to, from)] {
                    prefetch(&positions, node);
                    batch.push((node, encode_key(other as u32, from > to), weight as f32));
                }
            }
            for entry in &mut batch {
                let position = positions[entry.0];
                prefetch(keys, position);
                positions[entry.0] += 1;
                entry.0 = position;
            }
            for (position, key, weight) in batch.drain(..) {
                keys[position] = key;
                if is_weighted {
                    weights[position] = weight;
                }
            }
        }
        let write_piece = |PieceRows { nodes, lengths, entries }| {
            let weights = weights.get(entries.clone()).unwrap_or_default();
            Writer::default().write(&nodes).write(&lengths).write(weights).write(&keys[entries]).0
        };
        Ok(rows.into_iter().map(write_piece).collect())
    }

    /// The shard `index`, from its `pieces` of every [partition](Self::partition). Repeats of an edge
    /// add up, and of two directions the larger counts. With `unweighted`, every weight is then one.
    pub fn merge(
        node_count: usize,
        pieces: &[&[u8]],
        index: usize,
        shard_count: usize,
        unweighted: bool,
    ) -> Result<Vec<u8>> {
        check_node_count(node_count)?;
        require(index < shard_count, "index", index, format_args!("below {shard_count}"))?;
        let pieces: Vec<_> =
            pieces.iter().map(|bytes| Piece::read(bytes)).collect::<Result<_>>()?;
        let is_owned = |&node: &u32| find_owner(node as usize, shard_count) == index;
        let nodes: Vec<u32> = (0..node_count as u32).filter(is_owned).collect();
        let mut row_indices = vec![u32::MAX; node_count];
        (0..).zip(&nodes).for_each(|(row, &node)| row_indices[node as usize] = row);
        let mut offsets = vec![0; nodes.len() + 1];
        for piece in &pieces {
            for (&node, ends) in piece.nodes.iter().zip(piece.offsets.windows(2)) {
                let row = row_indices.get(node as usize).filter(|&&row| row != u32::MAX);
                offsets[*row.ok_or_else(build_message_error)? as usize + 1] += ends[1] - ends[0];
            }
        }
        compute_prefix_sums(&mut offsets);
        let unmerged = UnmergedRows { pieces, nodes, row_indices, offsets };
        let is_weighted = unmerged.pieces.iter().any(|piece| !piece.weights.is_empty());
        let merge_rows = match is_weighted && !unweighted {
            true => UnmergedRows::merge_rows::<u64>,
            false => UnmergedRows::merge_rows::<u32>,
        };

        let (mut offsets, mut weights) = (vec![0], Vec::new());
        let append_targets = |targets: &mut Writer| -> Result<()> {
            for group in Chunks::by_edges(&unmerged.offsets).split_into_groups(CHUNKS_PER_GROUP) {
                let blocks =
                    try_par_map(group.iter(), |rows, scratch| merge_rows(&unmerged, rows, scratch));
                for block in blocks?.iter().flatten() {
                    let start = offsets[offsets.len() - 1];
                    if !unweighted && !block.weights.is_empty() {
                        weights.resize(start, 1.0);
                        weights.extend_from_slice(&block.weights);
                    }
                    targets.append(&block.targets);
                    for &length in &block.lengths {
                        offsets.push(offsets[offsets.len() - 1] + length as usize);
                    }
                }
            }
            Ok(())
        };
        let writer = Writer::default().write(&[node_count]).write(&unmerged.nodes);
        let capacity = 4 * unmerged.offsets[unmerged.nodes.len()] + 8 * unmerged.offsets.len();
        let (writer, result) = writer.write_with(capacity + 64, append_targets);
        result?;
        if !weights.is_empty() {
            weights.resize(offsets[offsets.len() - 1], 1.0);
        }
        Ok(writer.write(&weights).write(&offsets).0)
    }
}

/// The index of the shard that has the row of `node`.
fn find_owner(node: usize, shard_count: usize) -> usize {
    ((u128::from(mix(0, (node / TILE_SIZE) as u64)) * shard_count as u128) >> 64) as usize
}

/// The rows of one piece that are not empty, and their range among the entries of all pieces.
#[derive(Clone, Default)]
struct PieceRows {
    nodes: Vec<u32>,
    lengths: Vec<u32>,
    entries: Range<usize>,
}

/// Replaces each node's entry count by its first position, in the order of the pieces. Returns the
/// rows of each piece, and the total entry count.
fn plan_pieces(counts: &mut [usize], shard_count: usize) -> Result<(Vec<PieceRows>, usize)> {
    let (mut pieces, mut position) = (vec![PieceRows::default(); shard_count], 0);
    for (node, &count) in counts.iter().enumerate().filter(|pair| *pair.1 > 0) {
        require(count <= u32::MAX as usize, "a node's edge count in one list", count, "below 2³²")?;
        let piece = &mut pieces[find_owner(node, shard_count)];
        piece.nodes.push(node as u32);
        piece.lengths.push(count as u32);
    }
    for piece in &mut pieces {
        let start = position;
        for &node in &piece.nodes {
            position += std::mem::replace(&mut counts[node as usize], position);
        }
        piece.entries = start..position;
    }
    Ok((pieces, position))
}

/// The unsorted rows of ascending `nodes`. `weights` is empty if all are one.
struct Piece<'a> {
    nodes: Cow<'a, [u32]>,
    offsets: Vec<usize>,
    keys: Cow<'a, [u32]>,
    weights: Cow<'a, [f32]>,
}

impl<'a> Piece<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let nodes = reader.read::<u32>()?;
        let lengths = reader.read_sized::<u32>(&[nodes.len()])?;
        let mut offsets =
            Vec::from_iter([0].iter().chain(&*lengths).map(|&length| length as usize));
        compute_prefix_sums(&mut offsets);
        let weights = reader.read_sized(&[0, offsets[nodes.len()]])?;
        let keys = reader.read_sized(&[offsets[nodes.len()]])?;
        nodes
            .is_sorted()
            .then_some(Self { nodes, offsets, keys, weights })
            .ok_or_else(build_message_error)
    }
}

/// The rows of one shard, as the concatenation of those of its pieces.
struct UnmergedRows<'a> {
    pieces: Vec<Piece<'a>>,
    /// The node of each row.
    nodes: Vec<u32>,
    /// The row of each node of the shard.
    row_indices: Vec<u32>,
    offsets: Vec<usize>,
}

impl UnmergedRows<'_> {
    /// One block for each run of consecutive nodes in `rows`, which is not empty.
    fn merge_rows<E: Entry>(
        &self,
        rows: Range<usize>,
        scratch: &mut Vec<u64>,
    ) -> Result<Vec<RowBlock>> {
        let (nodes, first_entry) = (&self.nodes[rows.clone()], self.offsets[rows.start]);
        scratch.resize(scratch.len().max(self.offsets[rows.end] - first_entry), 0);
        let entries = bytemuck::cast_slice_mut::<u64, E>(scratch);
        let mut ends =
            Vec::from_iter(self.offsets[rows.clone()].iter().map(|start| start - first_entry));
        for piece in &self.pieces {
            let start = piece.nodes.partition_point(|&node| node < nodes[0]);
            let piece_rows = piece.nodes[start..].iter().zip(piece.offsets[start..].windows(2));
            for (&node, span) in piece_rows.take_while(|pair| *pair.0 <= nodes[nodes.len() - 1]) {
                let end = &mut ends[self.row_indices[node as usize] as usize - rows.start];
                for (entry, index) in entries[*end..].iter_mut().zip(span[0]..span[1]) {
                    *entry =
                        E::new(piece.keys[index], piece.weights.get(index).map_or(1.0, |&w| w));
                }
                *end += span[1] - span[0];
            }
        }
        let (mut remaining_ends, mut start) = (&mut ends[..], 0);
        let merge_run = |run: &[u32]| {
            let ends = remaining_ends.split_off_mut(..run.len()).expect("each row has an end");
            let span = start..ends[run.len() - 1];
            ends.iter_mut().for_each(|end| *end -= start);
            start = span.end;
            merge_block(run[0] as usize, ends, &mut entries[span])
        };
        nodes.chunk_by(|first, second| first + 1 == *second).map(merge_run).collect()
    }
}
