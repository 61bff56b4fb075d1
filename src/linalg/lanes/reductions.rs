//! SIMD dot products and squared norms of slices, with 16 partial sums.

#[inline(always)]
pub(crate) fn squared_norm(values: &[f32]) -> f32 {
    let Some(end) = values.last_chunk::<16>() else {
        return values.iter().map(|value| value * value).sum();
    };
    // The last sixteen values stand in for the remainder, less those that whole chunks cover.
    let (mut sums, covered) = ([0.0; 16], 16 - values.len() as u32 % 16);
    for lane in 0..16 {
        let term = end[lane] * end[lane];
        sums[lane] = if lane as u32 >= covered { term } else { 0.0 };
    }
    for chunk in values.as_chunks::<16>().0 {
        for lane in 0..16 {
            sums[lane] += chunk[lane] * chunk[lane];
        }
    }
    sums.iter().sum()
}

#[inline(always)]
pub(crate) fn dot_f64(first: &[f64], second: &[f64]) -> f64 {
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<16>(), second.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in first.iter().zip(second) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + first_rest.iter().zip(second_rest).map(|(a, b)| a * b).sum::<f64>()
}
