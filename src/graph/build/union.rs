//! The undirected union of relations, by merging their sorted rows.

use std::hint::select_unpredictable;

use super::merge::RowBlock;
use super::repair::concatenate_blocks;
use crate::graph::{Cleaning, CsrView, Graph, Relation};
use crate::util::error::{Error, Result};
use crate::util::parallel::{Chunks, try_par_map};

/// A neighbour, with the total weights of the edges to it and from it.
type MergedEntry = (u32, [f32; 2]);

/// max(A, Aᵀ), where A is the sum of `relations`: at least one, all on the same nodes.
pub(in crate::graph) fn merge_relations(relations: &[Relation]) -> Result<Graph<'static>> {
    // Smallest first, since each merge copies the entries before it. Both rows of a pair add
    // their terms in this order, so the result is exactly symmetric.
    let mut relations: Vec<_> = relations.iter().collect();
    relations.sort_by_key(|relation| relation.forward().targets().len());
    let terms: Vec<_> = (relations.iter())
        .flat_map(|relation| match relation.is_directed() {
            true => vec![(relation.forward(), [1.0, 0.0]), (relation.backward(), [0.0, 1.0])],
            false => vec![(relation.forward(), [1.0, 1.0])],
        })
        .collect();
    let mut offsets = vec![0; terms[0].0.node_count() + 1];
    for (csr, _) in &terms {
        offsets.iter_mut().zip(csr.offsets()).for_each(|(total, offset)| *total += offset);
    }
    let chunks = Chunks::by_edges(&offsets);
    let blocks = try_par_map(chunks.iter(), |nodes, [row, merged]: &mut [Vec<MergedEntry>; 2]| {
        let mut block = RowBlock { first: nodes.start, ..RowBlock::default() };
        block.targets.reserve_exact(offsets[nodes.end] - offsets[nodes.start]);
        block.weights.reserve_exact(offsets[nodes.end] - offsets[nodes.start]);
        for from in nodes {
            let (mut length, capacity) = (0, offsets[from + 1] - offsets[from]);
            row.resize(row.len().max(capacity), MergedEntry::default());
            merged.resize(row.len(), MergedEntry::default());
            for &(csr, factors) in terms.iter().filter(|term| !term.0.entry_range(from).is_empty())
            {
                length = merge_row(&row[..length], csr, from, factors, merged);
                std::mem::swap(row, merged);
            }
            let row = &row[..length];
            if let Some(&(to, _)) = row.iter().find(|entry| entry.1.contains(&f32::INFINITY)) {
                let weights = terms.iter().filter_map(|term| term.0.find_weight(from, to as usize));
                let weight = weights.map(f64::from).sum();
                return Err(Error::WeightRange { from, to: to as usize, weight });
            }
            block.lengths.push(length as u32);
            block.targets.extend(row.iter().map(|entry| entry.0));
            block.weights.extend(row.iter().map(|&(_, [to, from])| to.max(from)));
        }
        if block.weights.iter().all(|&weight| weight == 1.0) {
            block.weights = Vec::new();
        }
        Ok(block)
    })?;
    concatenate_blocks(blocks, Cleaning::default())
}

/// Writes the sum of `row` and `factors` times the row of `node` to `merged`. Returns its length.
#[inline(always)]
fn merge_row(
    row: &[MergedEntry],
    csr: CsrView<'_>,
    node: usize,
    factors: [f32; 2],
    merged: &mut [MergedEntry],
) -> usize {
    let (mut entries, mut next, mut length) = (csr.entry_range(node), 0, 0);
    while next < row.len() && !entries.is_empty() {
        let ((old, sums), new) = (row[next], csr.targets()[entries.start]);
        let sums = select_unpredictable(old <= new, sums, [0.0; 2]);
        let weight = select_unpredictable(new <= old, csr.weight_at(entries.start), 0.0);
        merged[length] = (old.min(new), [0, 1].map(|side| sums[side] + factors[side] * weight));
        length += 1;
        next += usize::from(old <= new);
        entries.start += usize::from(new <= old);
    }
    let rest = csr.entries(entries).map(|(to, w)| (to as u32, factors.map(|factor| factor * w)));
    for entry in row[next..].iter().copied().chain(rest) {
        merged[length] = entry;
        length += 1;
    }
    length
}
