//! Parsing and validation of edge weights.

use memchr::{memchr, memmem};

use crate::graph::convert_weight;
use crate::io::spelling::quote_text;
use crate::io::table::{is_attribute_dictionary, parse_number};
use crate::io::text::LineError;
use crate::util::error::Error;
use crate::util::message::message;

/// Parses a weight. Fails if a non-zero value underflows to zero.
#[inline]
pub(super) fn parse_weight(cell: &[u8], decimal: Option<u8>) -> Result<f64, LineError> {
    let value = parse_number(cell, decimal)?;
    let mantissa = || cell.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    if value == 0.0 && mantissa().any(|byte| (b'1'..=b'9').contains(byte)) {
        return Err(message!("{} is too small to store: rescale the weights", quote_text(cell)));
    }
    Ok(value)
}

/// Converts a weight to the stored `f32`. Fails if it is negative or out of range.
#[inline]
pub(super) fn check_weight(weight: f64) -> Result<f32, LineError> {
    convert_weight(0, 0, weight).map_err(|error| match error {
        Error::WeightRange { .. } => format!(
            "{weight:e} is outside the range 1.2e-38 to 3.4e38 that a graph stores: rescale the \
             weights"
        )
        .into(),
        _ if weight < 0.0 => message!("{} is negative, and a graph's weights cannot be", weight),
        _ => message!("{} is not finite, and a graph's weights must be", weight),
    })
}

pub(super) fn describe_weight_error(ends: [&[u8]; 2], problem: LineError) -> LineError {
    let edge = ends.map(String::from_utf8_lossy).join("-");
    message!("the weight of the edge {}: {}", edge.escape_debug(), problem)
}

/// The value of `key` in a Python dictionary such as `{'weight': np.float64(0.5), 'kind': 'road'}`.
pub(super) fn find_attribute<'t>(
    dictionary: &'t [u8],
    key: &str,
) -> Result<Option<&'t [u8]>, LineError> {
    if !(is_attribute_dictionary(dictionary) && dictionary.ends_with(b"}")) {
        return Err(message!("{} is not a dictionary of attributes", quote_text(dictionary)));
    }
    let get_value_text = |offset: usize| {
        let rest = dictionary[offset + key.len()..].strip_prefix(b"':")?;
        dictionary[..offset].ends_with(b"'").then_some(rest)
    };
    let Some(rest) = memmem::find_iter(dictionary, key).find_map(get_value_text) else {
        return Ok(None);
    };
    let value = rest.split(|byte| b",})".contains(byte)).next().unwrap_or_default();
    let value = memchr(b'(', value).map_or(value, |open| &value[open + 1..]).trim_ascii();
    Ok(Some(value.strip_prefix(b"'").and_then(|text| text.strip_suffix(b"'")).unwrap_or(value)))
}
