//! Canonicalization and symmetrization of CSR matrices.

use std::hint::select_unpredictable;

use super::merge::{RowBlock, encode_key, merge_block};
use super::partition::{Buckets, Entry, Partition, take_prefix};
use super::store::Edges;
use crate::graph::{Array, Cleaning, CsrView, Graph};
use crate::util::error::{Error, Result};
use crate::util::memory::Buffer;
use crate::util::numeric::compute_prefix_sums;
use crate::util::parallel::{par_map, try_par_map};
use crate::util::progress::Progress;

/// What to do with a matrix that differs from its transpose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Symmetry {
    /// Fail, naming one asymmetric pair. Entries that differ only by rounding count as equal.
    #[default]
    Require,
    /// Give each pair the larger of its two entries.
    Symmetrise,
}

/// The relative difference up to which two `f32` entries count as equal.
const RELATIVE_TOLERANCE: f32 = 4.0 * f32::EPSILON;

/// Sorts each row, sums duplicate entries, and drops self-loops and zeros.
pub(in crate::graph) fn canonicalize(csr: CsrView<'_>) -> Result<Graph<'static>> {
    let blocks = if csr.weights().is_some() {
        canonicalize_rows::<u64>(csr)
    } else {
        canonicalize_rows::<u32>(csr)
    };
    concatenate_blocks(blocks?, Cleaning::default())
}

fn canonicalize_rows<E: Entry>(csr: CsrView<'_>) -> Result<Vec<RowBlock>> {
    try_par_map(csr.chunks().iter(), |nodes, (ends, entries): &mut (Vec<usize>, Vec<E>)| {
        let (mut kept_count, mut self_loops, mut zero_weights) = (0, 0, 0);
        ends.clear();
        entries.resize(csr.offsets()[nodes.end] - csr.offsets()[nodes.start], E::zeroed());
        for node in nodes.clone() {
            for (target, weight) in csr.neighbours(node) {
                entries[kept_count] = E::new(encode_key(target as u32, false), weight);
                kept_count += usize::from((target != node) & (weight != 0.0));
                self_loops += usize::from(target == node);
                zero_weights += usize::from((target != node) & (weight == 0.0));
            }
            ends.push(kept_count);
        }
        let block = merge_block(nodes.start, ends, entries)?;
        Ok(RowBlock { cleaning: Cleaning { self_loops, zero_weights, ..block.cleaning }, ..block })
    })
}

/// max(A, Aᵀ) of a canonical `matrix`. Fails if they differ under [`Symmetry::Require`].
pub(in crate::graph) fn symmetrize(
    matrix: &Graph<'_>,
    symmetry: Symmetry,
) -> Result<Graph<'static>> {
    let merge_with_transpose = if matrix.is_weighted() {
        merge_with_transpose::<u64>
    } else {
        merge_with_transpose::<u32>
    };
    concatenate_blocks(merge_with_transpose(matrix.csr(), symmetry)?, matrix.cleaning())
}

/// The transpose of a canonical matrix.
pub(in crate::graph) fn transpose(csr: CsrView<'_>) -> Result<Graph<'static>> {
    let transpose_rows =
        if csr.weights().is_some() { transpose_rows::<u64> } else { transpose_rows::<u32> };
    concatenate_blocks(transpose_rows(csr)?, Cleaning::default())
}

fn transpose_rows<E: Entry>(csr: CsrView<'_>) -> Result<Vec<RowBlock>> {
    let (buckets, transposed) = partition_by_column::<E>(csr)?;
    try_par_map(0..buckets.count(), |bucket, (ends, entries): &mut (Vec<usize>, Vec<E>)| {
        transposed.sort_bucket(bucket, ends, entries);
        let starts = [0].iter().chain(&*ends);
        Ok(RowBlock {
            first: buckets.row_range(bucket).start,
            lengths: ends.iter().zip(starts).map(|(end, start)| (end - start) as u32).collect(),
            targets: entries.iter().map(|entry| entry.key()).collect(),
            weights: entries.iter().filter(|_| E::WEIGHTED).map(|entry| entry.weight()).collect(),
            cleaning: Cleaning::default(),
        })
    })
}

/// The entries of the transpose. The partition is stable, so its rows are sorted.
fn partition_by_column<E: Entry>(csr: CsrView<'_>) -> Result<(Buckets, Partition<E>)> {
    let (offsets, buckets) =
        (csr.offsets(), Buckets::new(csr.node_count(), 2 * csr.targets().len()));
    let get_entry_range =
        |bucket| offsets[buckets.row_range(bucket).start]..offsets[buckets.row_range(bucket).end];
    let transpose = |bucket, edges: &mut Edges| {
        let mut sources = Vec::new();
        let pairs = csr.targets()[get_entry_range(bucket)]
            .iter()
            .zip(csr.expand_row_indices(buckets.row_range(bucket), &mut sources));
        edges.pairs.extend(pairs.map(|(&target, &source)| [target, source]));
        edges
            .weights
            .extend_from_slice(csr.weights().map_or(&[], |all| &all[get_entry_range(bucket)]));
    };
    let runs = (0..buckets.count()).map(|bucket| (get_entry_range(bucket).len(), bucket)).collect();
    Ok((buckets, Partition::new(buckets, runs, transpose, &Progress::new())?))
}

fn merge_with_transpose<E: Entry>(csr: CsrView<'_>, symmetry: Symmetry) -> Result<Vec<RowBlock>> {
    let (buckets, transposed) = partition_by_column::<E>(csr)?;
    try_par_map(0..buckets.count(), |bucket, (ends, entries): &mut (Vec<usize>, Vec<E>)| {
        transposed.sort_bucket(bucket, ends, entries);
        let nodes = buckets.row_range(bucket);
        let capacity = csr.offsets()[nodes.end] - csr.offsets()[nodes.start] + entries.len();
        let mut block =
            RowBlock { first: nodes.start, targets: vec![0; capacity], ..RowBlock::default() };
        block.weights = vec![0.0; if E::WEIGHTED { capacity } else { 0 }];
        let (mut start, mut written_count) = (0, 0);
        for (from, &end) in nodes.zip(&*ends) {
            let row_start = written_count;
            for_each_pair(csr, from, &entries[start..end], |to, forward, backward| {
                if symmetry == Symmetry::Require && forward < backward * (1.0 - RELATIVE_TOLERANCE)
                {
                    return Err(Error::NotSymmetric { from, to: to as usize, forward, backward });
                }
                block.targets[written_count] = to;
                if E::WEIGHTED {
                    block.weights[written_count] =
                        if forward > backward { forward } else { backward };
                }
                written_count += 1;
                Ok(())
            })?;
            block.lengths.push((written_count - row_start) as u32);
            start = end;
        }
        block.cleaning.both_directions = capacity - written_count;
        block.targets.truncate(written_count);
        block.weights.truncate(written_count);
        Ok(block)
    })
}

/// Calls `visit(target, forward, backward)` on the union of a row and its transpose; absent is 0.
#[inline(always)]
fn for_each_pair<E: Entry>(
    csr: CsrView<'_>,
    node: usize,
    transposed: &[E],
    mut visit: impl FnMut(u32, f32, f32) -> Result<()>,
) -> Result<()> {
    let (mut forward_entries, mut next) = (csr.entry_range(node), 0);
    while !forward_entries.is_empty() && next < transposed.len() {
        let (forward_target, backward_target) =
            (csr.targets()[forward_entries.start], transposed[next].key());
        let forward = select_unpredictable(
            forward_target <= backward_target,
            csr.weight_at(forward_entries.start),
            0.0,
        );
        let backward =
            select_unpredictable(backward_target <= forward_target, transposed[next].weight(), 0.0);
        visit(forward_target.min(backward_target), forward, backward)?;
        forward_entries.start += usize::from(forward_target <= backward_target);
        next += usize::from(backward_target <= forward_target);
    }
    csr.entries(forward_entries)
        .try_for_each(|(target, weight)| visit(target as u32, weight, 0.0))?;
    transposed[next..].iter().try_for_each(|entry| visit(entry.key(), 0.0, entry.weight()))
}

/// Concatenates `blocks` into one matrix.
pub(in crate::graph) fn concatenate_blocks(
    blocks: Vec<RowBlock>,
    mut cleaning: Cleaning,
) -> Result<Graph<'static>> {
    let lengths = blocks.iter().flat_map(|block| &block.lengths).map(|&length| length as usize);
    let mut offsets: Vec<usize> = [0].into_iter().chain(lengths).collect();
    compute_prefix_sums(&mut offsets);
    blocks.iter().for_each(|block| cleaning += block.cleaning);
    // Full rows count each pair twice.
    cleaning.both_directions /= 2;
    let is_weighted = blocks.iter().any(|block| !block.weights.is_empty());
    let entry_count = offsets[offsets.len() - 1];
    let mut targets = Buffer::<u32>::zeros(entry_count)?;
    let mut weights = Buffer::<f32>::zeros(if is_weighted { entry_count } else { 0 })?;
    let (mut free_targets, mut free_weights) = (&mut targets[..], &mut weights[..]);
    let jobs = blocks.into_iter().map(|block| {
        let weights =
            take_prefix(&mut free_weights, if is_weighted { block.targets.len() } else { 0 });
        (take_prefix(&mut free_targets, block.targets.len()), weights, block)
    });
    par_map(jobs, |(targets, weights, block)| {
        targets.copy_from_slice(&block.targets);
        if block.weights.is_empty() {
            weights.fill(1.0)
        } else {
            weights.copy_from_slice(&block.weights)
        }
    });
    let weights = is_weighted.then(|| Array::from_owner(weights));
    Graph::from_canonical_arrays(
        Array::from_owner(offsets),
        Array::from_owner(targets),
        weights,
        cleaning,
    )
}
