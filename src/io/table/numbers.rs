//! Locale-aware number parsing: decimal points and commas, and thousands separators.

use crate::io::spelling::{is_missing, quote_text};
use crate::io::text::LineError;
use crate::util::message::message;

/// Parses a number. If `decimal` is `None`, either mark is accepted where it is unambiguous.
#[inline]
pub(crate) fn parse_number(cell: &[u8], decimal: Option<u8>) -> Result<f64, LineError> {
    match fast_float2::parse(cell) {
        Ok(value) if decimal != Some(b',') || !cell.contains(&b'.') => Ok(value),
        _ => parse_localized(cell, decimal),
    }
}

/// Whether a cell is a finite number under either decimal mark.
pub(crate) fn is_number(cell: &str) -> bool {
    let value = fast_float2::parse(cell).ok();
    value
        .or_else(|| parse_with_mark(cell, '.'))
        .or_else(|| parse_with_mark(cell, ','))
        .is_some_and(f64::is_finite)
}

/// The decimal mark of a number that can be read with only one of the two.
pub(super) fn detect_decimal_mark(cell: &str) -> Option<u8> {
    if !cell.contains(['.', ',']) {
        return None;
    }
    match (parse_with_mark(cell, '.'), parse_with_mark(cell, ',')) {
        (Some(_), None) => Some(b'.'),
        (None, Some(_)) => Some(b','),
        _ => None,
    }
}

fn parse_localized(cell: &[u8], decimal: Option<u8>) -> Result<f64, LineError> {
    let text = String::from_utf8_lossy(cell);
    let try_mark = |mark: u8| {
        decimal.is_none_or(|known| known == mark).then(|| parse_with_mark(&text, mark.into()))?
    };
    match (try_mark(b'.'), try_mark(b',')) {
        (Some(point), Some(comma)) if point != comma => Err(message!(
            "{} is {} with a decimal point and {} with a decimal comma: \
             pass --decimal=. or --decimal=,",
            quote_text(cell),
            point,
            comma
        )),
        (Some(value), _) | (_, Some(value)) => Ok(value),
        _ if is_number(&text) => Err(message!(
            "{} has another decimal mark than the rest of the file: make them agree, or pass \
             --decimal",
            quote_text(cell)
        )),
        _ if cell.is_empty() => Err("a blank cell is not a number".into()),
        _ => Err(message!("{} is not a number", quote_text(cell))),
    }
}

/// Parses with `mark` as the decimal mark, and the other mark or a space as thousands separator.
fn parse_with_mark(text: &str, mark: char) -> Option<f64> {
    let text = text.trim();
    let (sign, text) =
        text.strip_prefix(['-', '\u{2212}']).map_or((1.0, text), |rest| (-1.0, rest));
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == mark || first == '+') {
        return None;
    }
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(a, b)| (a, Some(b)));
    let mut groups = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']);
    let mut digits = groups.next()?.to_owned();
    let may_group = (1..=3).contains(&digits.len()) && !digits.starts_with('0');
    for group in groups {
        if !(may_group && group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())) {
            return None;
        }
        digits.push_str(group);
    }
    if let Some(fraction) = fraction {
        fraction.bytes().next().filter(u8::is_ascii_digit)?;
        digits.extend([".", fraction]);
    }
    fast_float2::parse(digits).ok().map(|value: f64| sign * value)
}

/// The columns below `width` that hold numbers in `rows`, and nothing else.
pub(super) fn find_numeric_columns(rows: &[&[impl AsRef<str>]], width: usize) -> Vec<usize> {
    let is_numeric = |&column: &usize| {
        let cells = rows.iter().filter_map(|row| Some(row.get(column)?.as_ref()));
        let filled: Vec<_> = cells.filter(|cell| !is_missing(cell.as_bytes())).collect();
        // Up to 10% of non-numeric cells leave a column numeric, and are reported when parsed.
        let number_count = filled.iter().filter(|cell| is_number(cell)).count();
        number_count > 0 && 10 * number_count >= 9 * filled.len()
    };
    (0..width).filter(is_numeric).collect()
}
