//! Rank sort (enumeration sort) of the entries of a short row.

use super::partition::Entry;
use crate::util::cpu::prevent_unrolling;

#[inline(always)]
pub(super) fn sort_row<E: Entry>(row: &mut [E]) {
    let is_sorted = match row.len() {
        ..=16 => sort_by_rank::<E, 16>(row),
        17..=64 => sort_by_rank::<E, 64>(row),
        _ => false,
    };
    if !is_sorted {
        row.sort_unstable();
    }
}

/// Sorts up to `MAX_LEN` distinct keys by counting the smaller ones, which is branchless and
/// vectorizes. Returns `false` and leaves `row` unchanged if it has equal keys.
#[inline(always)]
fn sort_by_rank<E: Entry, const MAX_LEN: usize>(row: &mut [E]) -> bool {
    let (mut keys, mut ranks, mut sorted) = ([0; MAX_LEN], [0u32; MAX_LEN], [E::zeroed(); MAX_LEN]);
    keys.iter_mut().zip(&*row).for_each(|(key, entry)| *key = entry.key());
    for entry in &*row {
        prevent_unrolling();
        ranks.iter_mut().zip(&keys).for_each(|(rank, &key)| *rank += u32::from(entry.key() < key));
    }
    // Equal keys share a rank, which lowers the sum.
    if 2 * ranks.iter().sum::<u32>() as usize + row.len() != row.len() * row.len() {
        return false;
    }
    row.iter().zip(ranks).for_each(|(&entry, rank)| sorted[rank as usize] = entry);
    row.copy_from_slice(&sorted[..row.len()]);
    true
}
