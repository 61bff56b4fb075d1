//! The fast path for lines of two ids and an optional weight, with SWAR integer parsing.
//!
//! A line that it rejects goes to the general parser. Both give the same result where both apply.

use super::missing_ids::may_be_missing;
use crate::io::spelling::is_verbatim;
use crate::io::table::get_separator_bytes;
use crate::io::text::{ONE_PER_BYTE, find_cell_end};

/// The line format that the fast path accepts in one file.
#[derive(Clone, Copy)]
pub(super) struct FastEdgeParser {
    separators: [u8; 2],
    /// Whether a line may end after its nodes.
    allows_no_weight: bool,
    /// Whether a weight with a decimal point may follow them.
    allows_weight: bool,
}

/// The nodes and weight of a line, and the text after it.
type Parsed<'t, T> = Option<(T, f32, &'t [u8])>;

impl FastEdgeParser {
    pub fn new(separator: u8, allows_no_weight: bool, allows_weight: bool) -> Self {
        Self { separators: get_separator_bytes(separator), allows_no_weight, allows_weight }
    }

    /// A line whose nodes are integers of up to eight digits.
    #[inline(always)]
    pub fn parse_integer_edge(self, text: &[u8]) -> Parsed<'_, [u32; 2]> {
        let window: &[u8; 24] = text.first_chunk()?;
        let (source, length) = parse_leading_integer(window)?;
        let (target, target_length) = parse_leading_integer(&window[length + 1..])?;
        let (weight, rest) = self.parse_line_end(&text[length + 1 + target_length..])?;
        self.is_separator(window[length]).then_some(([source, target], weight, rest))
    }

    /// Parses the target and weight that follow the source name in a line of ASCII text.
    #[inline(always)]
    pub fn parse_target(self, text: &[u8]) -> Parsed<'_, &[u8]> {
        let (target, rest) = self.name(text.get(1..).filter(|_| self.is_separator(text[0]))?)?;
        let (weight, rest) = self.parse_line_end(rest)?;
        Some((target, weight, rest))
    }

    /// Splits off an ASCII name that needs no trimming, unquoting or normalization.
    #[inline(always)]
    pub fn name(self, text: &[u8]) -> Option<(&[u8], &[u8])> {
        let (name, rest) = text.split_at(find_cell_end(text, self.separators)?);
        (is_verbatim(name) && !may_be_missing(name)).then_some((name, rest))
    }

    #[inline(always)]
    fn parse_line_end(self, text: &[u8]) -> Option<(f32, &[u8])> {
        let (&next, rest) = text.split_first()?;
        if next == b'\n' {
            return self.allows_no_weight.then_some((1.0, rest));
        } else if !(self.allows_weight && self.is_separator(next)) {
            return None;
        }
        let (weight, length) = fast_float2::parse_partial::<f64, _>(rest).ok()?;
        let weight = Some(weight as f32).filter(|weight| *weight > 0.0 && weight.is_normal())?;
        Some((weight, rest[length..].strip_prefix(b"\n")?))
    }

    #[inline(always)]
    fn is_separator(self, byte: u8) -> bool {
        (byte == self.separators[0]) | (byte == self.separators[1])
    }
}

/// The value and length of up to eight digits at the start of `text`, if there is no leading zero.
/// It loads eight bytes at once, so it returns `None` for a shorter `text`.
#[inline(always)]
fn parse_leading_integer(text: &[u8]) -> Option<(u32, usize)> {
    let digits = u64::from_le_bytes(*text.first_chunk()?) ^ (ONE_PER_BYTE * 0x30);
    let non_digits = (digits.wrapping_add(ONE_PER_BYTE * 0x76) | digits) & (ONE_PER_BYTE * 0x80);
    let length = non_digits.trailing_zeros() as usize / 8;
    if length == 0 || (length > 1 && digits as u8 == 0) {
        return None;
    }
    // Combine adjacent digits into 2-digit, then 4-digit, then 8-digit values.
    let digits = digits << (64 - 8 * length);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((quads.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length))
}
