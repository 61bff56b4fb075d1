//! Run-time SIMD dispatch (function multiversioning) and software prefetching.

/// Runs `work` compiled for the widest SIMD instruction set that this CPU supports.
///
/// Only inlined code benefits: mark the closure and its callees `#[inline(always)]`. Rust never
/// reorders or fuses arithmetic, so every processor gives the same bits.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512bw+avx512dq+avx2+fma+bmi1+bmi2+popcnt+lzcnt",
    "x86_64+avx2+fma+bmi1+bmi2+popcnt+lzcnt",
))]
pub(crate) fn with_simd<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Prefetches `data[index]` into the cache. `index` may be out of bounds.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch<T>(data: &[T], index: usize) {
    let address = data.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and faults on no address; SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Prefetches a row of `stride` items of `data`, up to its first eight cache lines.
#[inline(always)]
pub(crate) fn prefetch_row<T>(data: &[T], row: usize, stride: usize) {
    let items_per_line = 64 / size_of::<T>();
    for offset in (0..stride.min(8 * items_per_line)).step_by(items_per_line) {
        prefetch(data, row * stride + offset);
    }
}

/// Stops the compiler from unrolling or vectorizing the enclosing loop.
///
/// On short rows, the remainder loop after unrolling adds a second mispredicted branch. On rows
/// that are SIMD vectors already, vectorizing across rows emits slow gather instructions.
#[inline(always)]
pub(crate) fn prevent_unrolling() {
    std::hint::black_box(());
}
