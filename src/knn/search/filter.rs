//! SIMD threshold filtering and selection on a slice of `f32`.

use std::cmp::Ordering;

pub(super) const LANES: usize = 32;

/// One bit for each lane that passes `test`.
#[inline(always)]
pub(super) fn compute_lane_mask(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// The indices of the set bits.
#[inline(always)]
pub(super) fn iter_set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Calls `visit` at each index whose value is at most `limit`. `visit` returns the new limit.
#[inline(always)]
pub(super) fn for_each_at_most(
    values: &[f32],
    mut limit: f32,
    mut visit: impl FnMut(usize) -> f32,
) {
    let mut padded = [f32::NAN; LANES];
    if values.len() < LANES {
        padded[..values.len()].copy_from_slice(values);
    }
    let values = if values.len() < LANES { &padded } else { values };
    for next in (0..values.len()).step_by(LANES) {
        // The last chunk overlaps the previous one, whose lanes are masked out.
        let start = next.min(values.len() - LANES);
        let chunk = values[start..].first_chunk::<LANES>().expect("a whole chunk remains");
        let mask = compute_lane_mask(|lane| chunk[lane] <= limit) & (u32::MAX << (next - start));
        for lane in iter_set_bits(mask) {
            if chunk[lane] <= limit {
                limit = visit(start + lane);
            }
        }
    }
}

/// A threshold that admits the `count` smallest values, and others only if tied with one of them.
///
/// Counting takes a few SIMD instructions, so bisection is faster than quickselect.
#[inline(always)]
pub(super) fn select_threshold(values: &[f32], count: usize) -> f32 {
    if count >= values.len() {
        return f32::INFINITY;
    }
    // An order-preserving map from float bits to integers, which is its own inverse.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let float = |key: i32| f32::from_bits(ordered(key) as u32);
    let keys = values.iter().map(|value| ordered(value.to_bits() as i32));
    let (mut low, mut high) =
        keys.fold((i32::MAX, i32::MIN), |(low, high), key| (low.min(key), high.max(key)));
    while low < high && count > 1 {
        let middle = low.wrapping_add((low.abs_diff(high) / 2) as i32);
        let limit = float(middle);
        let below_count: u32 = values.iter().map(|&value| u32::from(value <= limit)).sum();
        match below_count.cmp(&(count as u32)) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return limit,
            Ordering::Greater => high = middle,
        }
    }
    float(low)
}
