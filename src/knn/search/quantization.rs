//! Scalar quantization of sketches to 8-bit codes, and the integer GEMM kernels for them.
//!
//! A quantized sketch is a row of 32-bit words, like an `f32` sketch, so both share their storage
//! and their transpose: four codes per word, then the scale, the error and the bias. Every kernel
//! computes the same integers.

use bytemuck::{cast, cast_slice, cast_slice_mut};

use crate::linalg::lanes::squared_norm;

/// The largest code for which AVX2's 16-bit sum of two products cannot saturate: 2 · 180 · 90 < 2¹⁵.
const MAX_CODE: u8 = 90;
/// The most coordinates for which a 32-bit sum of products cannot overflow.
pub(super) const MAX_QUANTIZED_WIDTH: usize = 1 << 16;
/// The positions of the last three words of a row, counted from its end.
pub(super) const SCALE_WORD: usize = 3;
pub(super) const ERROR_WORD: usize = 2;
const BIAS_WORD: usize = 1;
/// Every kernel's row count divides this.
pub(super) const KERNEL_ROWS: usize = 12;

/// The number of words that hold `width` coordinates.
pub(super) fn count_words(width: usize) -> usize {
    width.div_ceil(4) + SCALE_WORD
}

/// Quantizes `sketch` into the zeroed `words`, and returns the squared norm of the rounded sketch.
/// The error word bounds the distance between the two. `sketch` is overwritten.
#[inline(always)]
pub(super) fn quantize(sketch: &mut [f32], words: &mut [f32]) -> f32 {
    /// Adding 1.5 × 2²³ rounds to an integer, which is left in the low mantissa bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let max_bits = sketch.iter().fold(0, |bits, value| value.abs().to_bits().max(bits));
    let scale = f32::from_bits(max_bits).max(1e-15) / f32::from(MAX_CODE);
    let (inverse_scale, word_count) = (scale.recip(), words.len());
    let (mut sum, mut square_sum) = (0, 0);
    for (code, value) in cast_slice_mut::<_, i8>(words).iter_mut().zip(&mut *sketch) {
        let rounded = *value * inverse_scale + ROUNDING_OFFSET;
        *code = rounded.to_bits() as i8;
        *value -= (rounded - ROUNDING_OFFSET) * scale;
        sum += i32::from(*code);
        square_sum += i32::from(*code) * i32::from(*code);
    }
    words[word_count - SCALE_WORD] = scale;
    // The margins cover the rounding of the sum and of each difference.
    words[word_count - ERROR_WORD] =
        1.001 * squared_norm(sketch).sqrt() + 1e-5 * scale * (sketch.len() as f32).sqrt();
    words[word_count - BIAS_WORD] = cast(-i32::from(MAX_CODE) * sum);
    square_sum as f32 * (scale * scale)
}

/// Copies rows with unsigned codes, as a kernel's left operand. The bias word cancels the offset.
#[inline(always)]
pub(super) fn offset_codes(rows: &[f32], unsigned: &mut [f32]) {
    for (output, code) in
        cast_slice_mut::<_, u8>(unsigned).iter_mut().zip(cast_slice::<_, u8>(rows))
    {
        *output = code.wrapping_add(MAX_CODE);
    }
}

/// The operands of a kernel, which writes the `i32` dot product of every row with every column.
pub(super) struct Operands<'a> {
    /// Rows of `width` words from [`offset_codes`], padded to a multiple of [`KERNEL_ROWS`].
    pub left: &'a [f32],
    pub row_count: usize,
    pub width: usize,
    /// The transposed sketches. `right` and `output` have rows of `stride`, a multiple of 16.
    pub right: &'a [f32],
    pub column_count: usize,
    pub stride: usize,
    pub output: &'a mut [f32],
}

/// An integer GEMM kernel that this CPU supports.
#[derive(Clone, Copy)]
pub(super) struct Kernel(unsafe fn(Operands<'_>));

impl Kernel {
    /// The supported kernels, fastest first. Without any, `f32` products are faster than codes.
    pub fn detect() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let kernels = [
            is_x86_feature_detected!("avx512vnni").then_some(Self(x86::multiply_avx512_vnni)),
            is_x86_feature_detected!("avxvnni").then_some(Self(x86::multiply_avx_vnni)),
            is_x86_feature_detected!("avx2").then_some(Self(x86::multiply_avx2)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let kernels: [Option<Self>; 0] = [];
        kernels.into_iter().flatten()
    }

    #[allow(unsafe_code)]
    pub fn multiply(self, operands: Operands<'_>) {
        let Operands { left, row_count, width, right, column_count, stride, .. } = operands;
        let padded_count = row_count.next_multiple_of(KERNEL_ROWS);
        assert!(width >= SCALE_WORD && column_count.next_multiple_of(16) <= stride);
        assert!(left.len() >= padded_count * width && right.len() >= width * stride);
        assert!(operands.output.len() >= padded_count * stride);
        // SAFETY: `detect` found the kernel's instruction set, and the sizes are checked above.
        unsafe { self.0(operands) }
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86 {
    use std::arch::x86_64::*;

    use super::{BIAS_WORD, Operands, SCALE_WORD};

    /// Defines a kernel that keeps `$rows` × `$vectors` sums in registers, for each of `$vectors`
    /// while that many columns remain. It requires the sizes that `Kernel::multiply` checks.
    macro_rules! define_kernel {
        ($name:ident, $feature:literal, $vector:ty, $rows:literal, [$($vectors:literal),+],
         $broadcast:ident, $accumulate:ident) => {
            #[target_feature(enable = $feature)]
            pub(super) unsafe fn $name(operands: Operands<'_>) {
                const LANES: usize = size_of::<$vector>() / 4;
                let Operands { left, row_count, width, right, column_count, stride, output } =
                    operands;
                let (left, right, output) = (left.as_ptr(), right.as_ptr(), output.as_mut_ptr());
                let mut column = 0;
                $(while column + $vectors * LANES <= column_count.next_multiple_of(LANES) {
                    for first in (0..row_count).step_by($rows) {
                        // SAFETY: the rows and columns are within the padded sizes.
                        unsafe {
                            let load = |word: usize| {
                                let address = right.add(word * stride + column);
                                address.cast::<[$vector; $vectors]>().read_unaligned()
                            };
                            let mut sums = [load(width - BIAS_WORD); $rows];
                            for word in 0..width - SCALE_WORD {
                                let signed = load(word);
                                for (row, sums) in sums.iter_mut().enumerate() {
                                    let address = left.add((first + row) * width + word);
                                    let unsigned = $broadcast(address.cast::<i32>().read());
                                    for (sum, signed) in sums.iter_mut().zip(signed) {
                                        *sum = $accumulate(*sum, unsigned, signed);
                                    }
                                }
                            }
                            for (row, sums) in sums.into_iter().enumerate() {
                                let address = output.add((first + row) * stride + column);
                                address.cast::<[$vector; $vectors]>().write_unaligned(sums);
                            }
                        }
                    }
                    column += $vectors * LANES;
                })+
            }
        };
    }

    define_kernel! {
        multiply_avx512_vnni, "avx512vnni", __m512i, 6, [4, 2, 1], _mm512_set1_epi32, _mm512_dpbusd_epi32
    }
    define_kernel! {
        multiply_avx_vnni, "avxvnni", __m256i, 6, [2, 1], _mm256_set1_epi32, _mm256_dpbusd_avx_epi32
    }
    define_kernel! {
        multiply_avx2, "avx2", __m256i, 4, [2, 1], _mm256_set1_epi32, accumulate_avx2
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn accumulate_avx2(sum: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i {
        let pairs = _mm256_maddubs_epi16(unsigned, signed);
        _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random::mix;

    /// A sketch and its words. Every third sketch has only the extreme codes.
    fn generate_sketch(width: usize, index: u64) -> (Vec<f32>, Vec<f32>) {
        let draw = |column| mix(index, column) as i32 as f32 * 10f32.powi(index as i32 % 30 - 28);
        let sign = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        let draw = |column| if index.is_multiple_of(3) { sign } else { draw(column) };
        let (sketch, mut words) =
            (Vec::from_iter((0..width as u64).map(draw)), vec![0.0; count_words(width)]);
        quantize(&mut sketch.clone(), &mut words);
        (sketch, words)
    }

    #[test]
    fn error_word_bounds_the_distance_to_the_rounded_sketch() {
        for index in 0..300 {
            let (sketch, words) = generate_sketch(1 + index as usize, index);
            let [scale, bound] =
                [SCALE_WORD, ERROR_WORD].map(|word| f64::from(words[words.len() - word]));
            let pairs = sketch.iter().zip(cast_slice::<_, i8>(&words));
            let squares =
                pairs.map(|(&value, &code)| (f64::from(value) - f64::from(code) * scale).powi(2));
            assert!(squares.sum::<f64>().sqrt() <= bound, "sketch {index}");
            assert!(bound <= 0.51 * scale * (sketch.len() as f64).sqrt(), "sketch {index}");
        }
    }

    #[test]
    fn every_kernel_equals_scalar_dot_products() {
        for (code_count, row_count, column_count) in [(1, 1, 1), (37, 13, 115), (384, 24, 64)] {
            let (width, stride) = (count_words(code_count), 128);
            let rows = Vec::from_iter((0..128).map(|index| generate_sketch(code_count, index).1));
            let mut left = vec![0.0; 24 * width];
            offset_codes(&rows.concat(), &mut left);
            let right =
                Vec::from_iter((0..width * stride).map(|cell| rows[cell % stride][cell / stride]));
            let get_codes = |row: usize| &cast_slice::<_, i8>(&rows[row])[..code_count];
            for kernel in Kernel::detect() {
                let (left, right, output) =
                    (&left[..], &right[..], &mut vec![0.0; 24 * stride][..]);
                kernel.multiply(Operands {
                    left,
                    row_count,
                    width,
                    right,
                    column_count,
                    stride,
                    output,
                });
                for (row, column) in ndarray::indices((row_count, column_count)) {
                    let pairs = get_codes(row).iter().zip(get_codes(column));
                    let expected: i32 = pairs.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
                    assert_eq!(cast::<_, i32>(output[row * stride + column]), expected);
                }
            }
        }
    }
}
