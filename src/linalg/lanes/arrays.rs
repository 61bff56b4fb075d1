//! SIMD over the rows of a padded matrix: each row is an array with one lane per column.

use crate::linalg::Scalar;
use crate::util::cpu::prevent_unrolling;

/// Calls `function::<T, LANES>`, with `LANES` equal to the matrix's stride, which is at most 16.
macro_rules! with_lanes {
    ($stride:expr, $function:ident::<$scalar:ty>($($argument:expr),*)) => {
        match $stride {
            1 => $function::<$scalar, 1>($($argument),*),
            2 => $function::<$scalar, 2>($($argument),*),
            4 => $function::<$scalar, 4>($($argument),*),
            8 => $function::<$scalar, 8>($($argument),*),
            _ => $function::<$scalar, 16>($($argument),*),
        }
    };
}
pub(crate) use with_lanes;

#[inline(always)]
pub(crate) fn as_rows<T, const LANES: usize>(data: &[T]) -> &[[T; LANES]] {
    data.as_chunks().0
}

#[inline(always)]
pub(crate) fn as_rows_mut<T, const LANES: usize>(data: &mut [T]) -> &mut [[T; LANES]] {
    data.as_chunks_mut().0
}

/// Like [`std::array::from_fn`], but always inlined, so that it vectorises.
#[inline(always)]
pub(crate) fn map_lanes<T: Scalar, const LANES: usize>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut row = [T::zero(); LANES];
    for (lane, item) in row.iter_mut().enumerate() {
        *item = value(lane);
    }
    row
}

/// Call this in a loop over rows that sums nothing. Otherwise the compiler vectorises across rows,
/// with gathers, which is ten times slower than one vector a row.
#[inline(always)]
pub(crate) fn prevent_cross_row_simd<const LANES: usize>() {
    if LANES > 1 {
        prevent_unrolling();
    }
}

/// Adds up the chunks' sums in order.
pub(crate) fn sum_partials<T: Scalar, const LANES: usize>(
    sums: impl IntoIterator<Item = [T; LANES]>,
) -> [f64; LANES] {
    sums.into_iter()
        .fold([0.0; LANES], |sum, part| map_lanes(|lane| sum[lane] + part[lane].as_f64()))
}

/// The largest of the chunks' maxima.
pub(crate) fn max_partials<const LANES: usize>(
    maxima: impl IntoIterator<Item = [f64; LANES]>,
) -> [f64; LANES] {
    maxima
        .into_iter()
        .fold([0.0; LANES], |max, new| map_lanes(|lane| max_fast(max[lane], new[lane])))
}

/// The maximum in one instruction, unlike [`f64::max`], which handles NaN.
#[inline(always)]
pub(crate) fn max_fast(old: f64, new: f64) -> f64 {
    if new > old { new } else { old }
}
