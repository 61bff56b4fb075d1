//! Parsing, normalization and CSV escaping of node names and labels.

use std::borrow::Cow;
use std::cmp::Ordering;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::text::LineError;
use crate::util::message::message;

/// The longest name of a node or a class, in bytes.
pub const MAX_NAME_BYTES: usize = 65_535;

/// Parses a cell as a name: its trimmed text, but `7` for `7.0`, and without the apostrophe
/// that [`write_cell`] puts before a formula.
#[inline]
pub(crate) fn parse_name(cell: &[u8]) -> Result<Cow<'_, str>, LineError> {
    let Ok(text) = str::from_utf8(cell) else {
        return Err(message!("{} is not UTF-8 text: save the file as UTF-8", quote_text(cell)));
    };
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}');
    match text.as_bytes() {
        long if long.len() > MAX_NAME_BYTES => Err(message!(
            "the name {} exceeds the limit of {} bytes",
            quote_text(cell),
            MAX_NAME_BYTES
        )),
        [b'\'', ..] if is_formula(text) => Ok(text[1..].into()),
        [b'0'..=b'9' | b'-', ..] if text.contains(['.', ',', '+']) => {
            Ok(parse_float_id(text)?.map_or(text.into(), Cow::Owned))
        }
        _ => Ok(text.into()),
    }
}

/// Whether [`parse_name`] would return this ASCII text unchanged. It may give false negatives.
#[inline(always)]
pub(crate) fn is_verbatim(text: &[u8]) -> bool {
    let (Some(first), Some(last)) = (text.first(), text.last()) else { return false };
    let starts_like_word =
        first.is_ascii_alphabetic() || matches!(first, b'_' | b'@' | b'<' | b'/');
    let has_safe_start = starts_like_word || text.iter().all(u8::is_ascii_alphanumeric);
    has_safe_start && last.is_ascii_graphic() && text.len() <= MAX_NAME_BYTES
}

/// Whether a cell is how NumPy, pandas, R, SQL or a spreadsheet writes "no value".
pub(crate) fn is_missing(cell: &[u8]) -> bool {
    const WORDS: [&[u8]; 9] =
        [b"", b"na", b"nan", b"n/a", b"#n/a", b"<na>", b"null", b"none", b"\\n"];
    WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether `name` could label a spreadsheet's totals row.
pub(crate) fn is_total(name: &str) -> bool {
    ["total", "grand total", "sum"].iter().any(|word| name.eq_ignore_ascii_case(word))
}

/// The digits of an integer that was saved as a float. It shifts digits, so nothing is rounded.
fn parse_float_id(text: &str) -> Result<Option<String>, LineError> {
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    // An exponent without its sign is more likely a code, such as the gene 2310009E13.
    let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
        None => (unsigned, Some(0)),
        Some((mantissa, exponent)) => {
            (mantissa, exponent.strip_prefix('+').and_then(|digits| digits.parse::<u8>().ok()))
        }
    };
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let Some(exponent) = exponent.map(usize::from) else { return Ok(None) };
    let (shifted_digits, remaining_digits) =
        fraction.as_bytes().split_at(exponent.min(fraction.len()));
    // `1,000` is a thousand more often than it is one, and `7.` is an ordinal.
    let is_ambiguous =
        mantissa.ends_with(['.', ',']) || (text.contains(',') && remaining_digits.len() == 3);
    if is_ambiguous
        || !is_integer(whole)
        || whole.starts_with('-')
        || (whole == "0" && shifted_digits.iter().any(|&digit| digit != b'0'))
        || !shifted_digits.iter().all(u8::is_ascii_digit)
        || remaining_digits.iter().any(|&digit| digit != b'0')
    {
        return Ok(None);
    }
    if whole == "0" {
        return Ok(Some("0".into()));
    }
    if exponent >= 11 && (1..exponent).contains(&fraction.len()) && !fraction.ends_with('0') {
        return Err(message!(
            "the id {} has lost its last digits, as long numbers do in a spreadsheet: \
             export the column again as text",
            quote_text(text.as_bytes())
        ));
    }
    Ok(Some(format!("{sign}{whole}{:0<exponent$}", &fraction[..shifted_digits.len()])))
}

/// The form in which names are compared: Unicode NFC, with no-break spaces and full-width
/// characters mapped to ASCII. It is borrowed if `name` is already in that form.
#[inline]
pub(crate) fn normalize_name(name: &str) -> Cow<'_, str> {
    let to_ascii = |letter: char| match letter {
        '\u{a0}' | '\u{202f}' | '\u{3000}' => ' ',
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(letter) - 0xfee0) as u8),
        _ => letter,
    };
    if name.is_ascii() || (name.chars().all(|letter| to_ascii(letter) == letter) && is_nfc(name)) {
        return name.into();
    }
    Cow::Owned(name.chars().map(to_ascii).nfc().collect())
}

/// Whether a name is an integer in canonical form, unlike `007`, `+1` and `-0`.
pub(crate) fn is_integer(name: &str) -> bool {
    match name.strip_prefix('-').unwrap_or(name).as_bytes() {
        [b'1'..=b'9', rest @ ..] => rest.iter().all(u8::is_ascii_digit),
        _ => name == "0",
    }
}

/// The value of a name that [`is_integer`].
#[inline]
pub(crate) fn parse_integer(name: impl AsRef<[u8]>) -> Option<i64> {
    let name = name.as_ref();
    let (sign, digits) = name.strip_prefix(b"-").map_or((1, name), |digits| (-1, digits));
    let append = |value: i64, &byte: &u8| {
        value.checked_mul(10)?.checked_add(sign * i64::from(char::from(byte).to_digit(10)?))
    };
    (matches!(digits, [b'1'..=b'9', ..]) || name == b"0")
        .then(|| digits.iter().try_fold(0, append))?
}

/// Orders integers of any length by value.
pub(crate) fn compare_integers(a: &str, b: &str) -> Ordering {
    let by_size = (a.len(), a).cmp(&(b.len(), b));
    match (a.starts_with('-'), b.starts_with('-')) {
        (true, true) => by_size.reverse(),
        (false, false) => by_size,
        (a_is_negative, b_is_negative) => b_is_negative.cmp(&a_is_negative),
    }
}

/// Whether a spreadsheet would evaluate `text` as a formula, ignoring leading apostrophes.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'').trim_start();
    match text.as_bytes() {
        [b'=', ..] => true,
        [b'+' | b'-', _, ..] => text.parse::<f64>().is_err(),
        [b'@', ..] => !text[1..].chars().all(|c| c.is_alphanumeric() || "_.-@".contains(c)),
        _ => false,
    }
}

/// Appends `text` as one cell that is escaped against CSV formula injection and round-trips.
pub(crate) fn write_cell(text: &str, separator: u8, line: &mut Vec<u8>) {
    // Quote every common separator, so that dialect detection cannot choose the wrong one.
    let is_special = |byte: u8| matches!(byte, b'"' | b',' | b';' | b'|' | b'\t' | b'\n' | b'\r');
    let needs_quotes = text.bytes().any(|byte| is_special(byte) || byte == separator)
        || text.starts_with(['#', '%', '`', '{'])
        || (text.len() <= 4 && !text.is_empty() && is_missing(text.as_bytes()));
    line.extend(needs_quotes.then_some(b'"'));
    line.extend(is_formula(text).then_some(b'\''));
    if needs_quotes {
        line.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        line.push(b'"');
    } else {
        line.extend_from_slice(text.as_bytes());
    }
}

/// Formats user text for a message: quoted, truncated, and with control characters escaped.
pub(crate) fn quote_text(text: impl AsRef<[u8]>) -> String {
    const MAX_CHARS: usize = 60;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(4 * MAX_CHARS + 4)]);
    let prefix: String = start.chars().take(MAX_CHARS).collect();
    format!("{prefix:?}{}", if prefix.len() < start.len() { "…" } else { "" })
}
