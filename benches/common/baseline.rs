//! Memory-bound baselines: loops that read the memory that a job must read, and compute nothing.

use std::hint::black_box;

use propagraph::Graph;
use rayon::prelude::*;

use super::{BoxResult, time_best_of};

/// The number of `u32` values in a cache line.
const WORDS_PER_CACHE_LINE: usize = 16;
const PREFETCH_DISTANCE: usize = 64;

/// The seconds to read, for every directed edge, the target's row of `column_count` scores, up to
/// one cache line. The loop ignores row boundaries, so no branch is mispredicted and loads overlap.
pub fn time_gather_baseline(graph: &Graph<'_>, column_count: usize) -> BoxResult<f64> {
    let (_, targets, weights) = graph.as_csr_arrays();
    let stride = column_count.next_power_of_two().min(WORDS_PER_CACHE_LINE);
    let table = allocate_resident(4 * stride * graph.node_count())?;
    let table: &[u32] = bytemuck::cast_slice(&table);
    let load_score = |target: u32| table[target as usize * stride];
    let gather_plain =
        |targets: &[u32]| targets.iter().fold(0, |checksum, &target| checksum ^ load_score(target));
    let gather_prefetched = |targets: &[u32]| {
        let (head, tail) = targets.split_at(targets.len().saturating_sub(PREFETCH_DISTANCE));
        head.iter().zip(&targets[tail.len()..]).fold(
            gather_plain(tail),
            |checksum, (&target, &upcoming)| {
                prefetch(table.as_ptr().wrapping_add(upcoming as usize * stride));
                checksum ^ load_score(target)
            },
        )
    };
    let weights = bytemuck::cast_slice(weights.unwrap_or_default());
    let time_gather = |gather: &(dyn Fn(&[u32]) -> u32 + Sync)| {
        let run_pass =
            || black_box((xor_in_parallel(targets, gather), xor_in_parallel(weights, xor_words)));
        rayon::scope(|_| time_best_of(7, run_pass).0)
    };
    Ok(time_gather(&gather_plain).min(time_gather(&gather_prefetched)))
}

#[allow(unsafe_code)]
fn prefetch(address: *const u32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// The seconds to read `byte_count` bytes sequentially.
pub fn time_read_baseline(byte_count: usize) -> BoxResult<f64> {
    let memory = allocate_resident(byte_count.next_multiple_of(4))?;
    Ok(time_best_of(7, || black_box(xor_in_parallel(bytemuck::cast_slice(&memory), xor_words))).0)
}

fn xor_words(words: &[u32]) -> u32 {
    words.iter().fold(0, |checksum, word| checksum ^ word)
}

fn xor_in_parallel(words: &[u32], reduce_chunk: impl Fn(&[u32]) -> u32 + Send + Sync) -> u32 {
    words.par_chunks(1 << 14).map(reduce_chunk).reduce(|| 0, |a, b| a ^ b)
}

/// Allocates pre-faulted memory, in huge pages like the crate's own buffers.
fn allocate_resident(byte_count: usize) -> BoxResult<memmap2::MmapMut> {
    let mut memory = memmap2::MmapMut::map_anon(byte_count)?;
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    memory.fill(1);
    Ok(memory)
}
