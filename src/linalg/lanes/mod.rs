//! Portable SIMD helpers: fixed-size loops that the compiler vectorizes.

mod arrays;
mod reductions;
mod vector;

pub(crate) use arrays::{
    as_rows, as_rows_mut, map_lanes, max_fast, max_partials, prevent_cross_row_simd, sum_partials,
    with_lanes,
};
pub(crate) use reductions::{dot_f64, squared_norm};
pub(crate) use vector::{LANES, Lanes, apply_softmax, dot, sigmoid, subtract_mean};
