//! The rules for node ids in files, for callers that hold ids in arrays.

use super::spelling::{compare_integers, is_integer};
use crate::util::error::{Error, Result};

/// Whether all `ids` are whole numbers, and so name the same nodes as those integers.
///
/// `mantissa_digits` is the precision in bits of the type that stored them. Fails on whole numbers
/// above 2^`mantissa_digits`, because that type may have rounded distinct ids to one value.
pub fn are_integer_ids(ids: &[f64], mantissa_digits: u32) -> Result<bool> {
    if !ids.iter().all(|id| id.fract() == 0.0) {
        return Ok(false);
    }
    let Some(id) = ids.iter().find(|id| id.abs() > f64::from(mantissa_digits).exp2()) else {
        return Ok(true);
    };
    let problem = format!(
        "floats with a {mantissa_digits}-bit mantissa have lost the last digits of {id:.0}: \
         read the ids as integers or as text"
    );
    Err(Error::Malformed { what: "the list of node ids", problem })
}

/// The indices that sort `ids` by value, if all are integers, of any length. Otherwise nodes keep
/// their order of first appearance.
pub fn argsort_integer_ids(ids: &[&str]) -> Option<Vec<u32>> {
    let mut order: Vec<u32> =
        ids.iter().all(|id| is_integer(id)).then(|| (0..ids.len() as u32).collect())?;
    order.sort_unstable_by(|&a, &b| compare_integers(ids[a as usize], ids[b as usize]));
    Some(order)
}

/// The index of `id` in the ascending `sorted_ids`: O(1) if they have no gaps, else binary search.
#[inline]
pub fn find_integer_id(sorted_ids: &[i64], id: i64) -> Option<usize> {
    let offset = id.abs_diff(*sorted_ids.first()?) as usize;
    (sorted_ids.get(offset) == Some(&id))
        .then_some(offset)
        .or_else(|| sorted_ids.binary_search(&id).ok())
}
