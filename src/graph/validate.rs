//! Validation of CSR arrays: bounds, weights, canonical form and symmetry (by hashing).

use std::ops::Range;

use super::csr_view::CsrView;
use crate::util::cpu::with_simd;
use crate::util::error::{Error, Result, require_node, require_size};
use crate::util::parallel::{ScratchPool, par_map};
use crate::util::random::mix;

/// The most nodes that a graph can have: 2³¹ − 1.
pub const MAX_NODES: usize = i32::MAX as usize;

const CHUNK_SIZE: usize = 1 << 16;

pub(crate) fn check_node_count(node_count: usize) -> Result<()> {
    match node_count {
        0 => Err(Error::EmptyGraph),
        1..=MAX_NODES => Ok(()),
        _ => Err(Error::TooLarge(format!("{node_count} nodes exceed the limit of {MAX_NODES}"))),
    }
}

/// Converts `weight` to `f32`. Fails if it is negative, not finite, or overflows or underflows.
#[inline]
pub(crate) fn convert_weight(from: usize, to: usize, weight: f64) -> Result<f32> {
    match convert_weight_or_nan(weight) {
        stored if !stored.is_nan() => Ok(stored),
        _ if weight >= 0.0 && weight.is_finite() => Err(Error::WeightRange { from, to, weight }),
        _ => Err(Error::Weight { from, to, weight }),
    }
}

/// Branchless [`convert_weight`], which returns NaN instead of an error.
#[inline(always)]
pub(super) fn convert_weight_or_nan(weight: f64) -> f32 {
    let stored = weight as f32;
    let is_representable = (stored >= f32::MIN_POSITIVE) | (f64::from(stored) == weight);
    if (weight >= 0.0) & (stored <= f32::MAX) & is_representable { stored } else { f32::NAN }
}

pub(super) fn check_offsets(offsets: &[usize], entry_count: usize) -> Result<()> {
    check_node_count(offsets.len().saturating_sub(1))?;
    if offsets[0] == 0 && offsets[offsets.len() - 1] == entry_count && offsets.is_sorted() {
        return Ok(());
    }
    let problem = format!("its row offsets must be sorted and run from 0 to {entry_count}");
    Err(Error::Malformed { what: "the matrix", problem })
}

/// Establishes the invariants of [`CsrView`].
pub(super) fn check_bounds(
    offsets: &[usize],
    targets: &[u32],
    weights: Option<&[f32]>,
) -> Result<()> {
    check_offsets(offsets, targets.len())?;
    weights
        .map_or(Ok(()), |all| require_size("the number of weights", targets.len(), all.len()))?;
    let largest = par_map(targets.chunks(CHUNK_SIZE), |chunk| {
        with_simd(
            #[inline(always)]
            || chunk.iter().copied().fold(0, u32::max),
        )
    });
    require_node(largest.into_iter().max().unwrap_or(0) as usize, offsets.len() - 1)
}

/// A graph invariant that in-bounds CSR arrays violate, in ascending order of severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Violation {
    Asymmetric,
    /// A row is not strictly ascending, or has a self-loop or a zero.
    NonCanonical,
    /// A weight is negative or not finite.
    InvalidWeight,
}

impl CsrView<'_> {
    /// The most serious violation, in one pass in storage order, which suits a memory-mapped file.
    ///
    /// The sum of [`hash_signed_entry`] is zero for an asymmetric matrix with probability 2⁻⁶⁴.
    pub(crate) fn find_violation(self) -> Option<Violation> {
        let scratch_pool = ScratchPool::default();
        let results = self.chunks().map(|nodes| {
            scratch_pool.with_scratch(|sources| {
                with_simd(
                    #[inline(always)]
                    || scan_rows(self, nodes, sources),
                )
            })
        });
        let hash = results.iter().fold(0u64, |sum, result| sum.wrapping_add(result.0));
        let worst = results.iter().filter_map(|result| result.1).max();
        worst.or((hash != 0).then_some(Violation::Asymmetric))
    }

    /// Whether both matrices are canonical and each is the transpose of the other, by hashing.
    #[cfg(feature = "io")]
    pub(super) fn is_canonical_transpose_of(self, other: Self) -> bool {
        let hash_entries = |csr: Self, rotation: u32| {
            let hash_row = |from: usize| {
                csr.neighbours(from).fold(0u64, |sum, (to, weight)| {
                    let pair = ((from as u64) << 32 | to as u64).rotate_left(rotation);
                    sum.wrapping_add(mix(pair, weight.to_bits().into()))
                })
            };
            let sums = csr.chunks().map(|nodes| nodes.map(hash_row).fold(0, u64::wrapping_add));
            sums.into_iter().fold(0, u64::wrapping_add)
        };
        self.node_count() == other.node_count()
            && [self, other].iter().all(|csr| csr.find_violation() <= Some(Violation::Asymmetric))
            && hash_entries(self, 0) == hash_entries(other, 32)
    }
}

/// A hash of an entry's node pair and weight, negated below the diagonal so that it cancels.
#[inline(always)]
pub(super) fn hash_signed_entry(from: u32, to: u32, weight: f32) -> u64 {
    let pair = u64::from(from.min(to)) << 32 | u64::from(from.max(to));
    let hash = mix(pair, weight.to_bits().into());
    if from < to { hash } else { hash.wrapping_neg() }
}

/// The symmetry hash of the rows of `nodes`, and their most severe other violation.
#[inline(always)]
fn scan_rows(
    csr: CsrView<'_>,
    nodes: Range<usize>,
    sources: &mut Vec<u32>,
) -> (u64, Option<Violation>) {
    let span = csr.offsets[nodes.start]..csr.offsets[nodes.end];
    let (targets, sources) = (&csr.targets[span.clone()], csr.expand_row_indices(nodes, sources));
    let pairs = || sources.iter().zip(targets);
    let second = targets.len().min(1);
    let adjacent_pairs = pairs().zip(sources[second..].iter().zip(&targets[second..]));
    let is_ascending =
        adjacent_pairs.fold(true, |all, (old, new)| all & ((old.0 != new.0) | (old.1 < new.1)));
    let mut is_canonical = pairs().fold(is_ascending, |all, (from, to)| all & (from != to));
    let Some(weights) = csr.weights.map(|all| &all[span]) else {
        let hashes = pairs().map(|(&from, &to)| hash_signed_entry(from, to, 1.0));
        return (
            hashes.fold(0, u64::wrapping_add),
            (!is_canonical).then_some(Violation::NonCanonical),
        );
    };
    let hashes = pairs().zip(weights).map(|((&from, &to), &w)| hash_signed_entry(from, to, w));
    let is_valid = weights.iter().fold(true, |all, &w| all & (w >= 0.0) & w.is_finite());
    is_canonical = weights.iter().fold(is_canonical, |all, &weight| all & (weight != 0.0));
    let violation = (!is_valid)
        .then_some(Violation::InvalidWeight)
        .or((!is_canonical).then_some(Violation::NonCanonical));
    (hashes.fold(0, u64::wrapping_add), violation)
}
