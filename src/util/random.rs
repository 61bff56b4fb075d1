//! Counter-based random numbers (SplitMix64, xoshiro256++), independent of the thread count.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) type Generator = Xoshiro256PlusPlus;

/// 64 well-mixed bits for `key` under `seed`: SplitMix64's output function.
#[inline]
pub(crate) fn mix(seed: u64, key: u64) -> u64 {
    let mut bits = seed ^ key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// An independent generator for the work item `key`.
pub(crate) fn create_generator(seed: u64, key: u64) -> Generator {
    Generator::seed_from_u64(mix(seed, key))
}

/// Stratified sampling: one index from each of at most `size` equal strata of `0..count`, sorted.
pub(crate) fn sample_indices(count: usize, size: usize, seed: u64) -> impl Iterator<Item = usize> {
    let size = size.min(count);
    let get_start = move |stratum: usize| (stratum as u64 * count as u64 / size as u64) as usize;
    (0..size).map(move |stratum| {
        let length = (get_start(stratum + 1) - get_start(stratum)) as u64;
        get_start(stratum) + (mix(seed, stratum as u64) % length) as usize
    })
}
