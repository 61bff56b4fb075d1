//! Quantiles, prefix sums, and polynomial approximations of exp and ln.

use num_traits::NumAssign;
use num_traits::float::TotalOrder;

/// The quantile at `fraction` by quickselect, or `None` if `values` is empty.
pub(crate) fn quantile<T: TotalOrder + Copy>(mut values: Vec<T>, fraction: f64) -> Option<T> {
    let index = ((values.len() as f64 * fraction) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(index, T::total_cmp).1)
}

pub(crate) fn median<T: TotalOrder + Copy>(values: Vec<T>) -> Option<T> {
    quantile(values, 0.5)
}

/// Replaces `counts` by its inclusive prefix sums.
pub(crate) fn compute_prefix_sums<T: NumAssign + Copy>(counts: &mut [T]) {
    let mut sum = T::zero();
    for count in counts {
        sum += *count;
        *count = sum;
    }
}

/// eˣ to about six digits, exact at zero and never below e⁻⁶⁰, which keeps products clear of
/// subnormals. Unlike `f32::exp`, it vectorizes and gives the same bits on every platform.
#[inline(always)]
pub(crate) fn exp(power: f32) -> f32 {
    /// Adding 1.5 × 2²³ rounds to an integer, which is left in the low mantissa bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let power = power.clamp(-60.0, 60.0);
    let exponent = power * std::f32::consts::LOG2_E + ROUNDING_OFFSET;
    let remainder = power - (exponent - ROUNDING_OFFSET) * std::f32::consts::LN_2;
    let mut series: f32 = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * remainder + coefficient;
    }
    f32::from_bits(series.to_bits().wrapping_add(exponent.to_bits() << 23))
}

/// The natural logarithm of a positive, normal `value`. Vectorizable and portable like [`exp`].
#[inline(always)]
pub(crate) fn ln(value: f32) -> f32 {
    const MIN_MANTISSA_BITS: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let bits = value.to_bits().wrapping_sub(MIN_MANTISSA_BITS);
    let (exponent, mantissa) =
        ((bits as i32 >> 23) as f32, f32::from_bits((bits & 0x7f_ffff) + MIN_MANTISSA_BITS));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = ((square * (2.0 / 7.0) + 0.4) * square + 2.0 / 3.0) * square + 2.0;
    exponent * std::f32::consts::LN_2 + ratio * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_agree_with_the_standard_library() {
        for step in -590..590 {
            let value = step as f32 / 10.0 + 0.013;
            assert!((exp(value) / value.exp() - 1.0).abs() < 1e-5, "{value}");
            assert!((ln(value.exp()) - value).abs() < 1e-5, "{value}");
        }
        assert_eq!(exp(0.0), 1.0);
    }
}
