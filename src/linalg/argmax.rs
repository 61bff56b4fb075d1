//! The index of the largest value.

use num_traits::Float;

/// The index and value of the first maximum, or `(0, −∞)` if there is none. Negate for the argmin.
#[inline(always)]
pub(crate) fn argmax<T: Float>(values: impl IntoIterator<Item = T>) -> (usize, T) {
    argmax_with_margin(values.into_iter().enumerate(), |_| T::zero())
}

/// [`argmax`] of `(index, value)` pairs, where a later value must lead by `get_margin(value)`.
#[inline(always)]
pub(crate) fn argmax_with_margin<I: Default, T: Float>(
    pairs: impl Iterator<Item = (I, T)>,
    get_margin: impl Fn(T) -> T,
) -> (I, T) {
    pairs.fold((I::default(), T::neg_infinity()), |best, next| {
        std::hint::select_unpredictable(next.1 - get_margin(next.1) > best.1, next, best)
    })
}
