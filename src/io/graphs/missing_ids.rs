//! Cells in a column of node ids that mean "no value", such as `NA` and `NULL`.

use crate::io::spelling::parse_integer;
use crate::io::table::{Cell, Layout, SPREADSHEET_ERRORS, is_missing, is_number};

/// Null tokens of SQL, NumPy, pandas and hand-written files.
const NULL_TOKENS: [&str; 6] = ["NULL", "NaN", "N/A", "n/a", "<NA>", "\\N"];

/// Null tokens of Python and JSON, which are also ordinary words.
const NULL_WORDS: [&str; 3] = ["None", "null", "nan"];

pub(super) struct MissingIds {
    /// Whether each end has numeric ids, among which any spelling of a null is one.
    is_numeric: [bool; 2],
    /// The missing values among text ids.
    tokens: Vec<&'static str>,
}

impl MissingIds {
    pub fn new(layout: &Layout, ends: [usize; 2]) -> Self {
        let cells = || ends.into_iter().flat_map(|column| layout.cells(column));
        let ids = || cells().filter(|cell| !is_missing_id(cell.as_bytes()));
        let is_numeric = ends.map(|column| {
            let mut column_ids =
                layout.cells(column).filter(|cell| !is_missing_id(cell.as_bytes()));
            column_ids.all(is_number) && ids().any(is_number)
        });
        let mut tokens = NULL_TOKENS.to_vec();
        // Among two-letter codes, `NA` is Namibia.
        let is_code = |id: &&str| id.len() == 2 && id.bytes().all(|byte| byte.is_ascii_uppercase());
        if 2 * ids().filter(is_code).count() <= ids().count() {
            tokens.push("NA");
        }
        // Among ids that are words of the same case, these count as null only if sampled.
        let is_capitalized = |word: &str| word.starts_with(char::is_uppercase);
        tokens.extend(NULL_WORDS.into_iter().filter(|&word| {
            let is_similar = |id: &str| {
                id.chars().all(char::is_alphabetic) && is_capitalized(id) == is_capitalized(word)
            };
            cells().any(|cell| cell == word) || !ids().any(is_similar)
        }));
        Self { is_numeric, tokens }
    }

    /// Whether an unquoted `id` is a missing value at the end `side`.
    #[inline]
    pub fn is_missing(&self, id: &[u8], side: usize) -> bool {
        match id {
            [] | [b'0'..=b'9', ..] => false,
            [b'#', ..] => SPREADSHEET_ERRORS.contains(&id),
            _ if self.is_numeric[side] => is_missing_id(id),
            _ => self.tokens.iter().any(|token| token.as_bytes() == id),
        }
    }

    /// The index of the end that has a missing value. Quotes make it a name, unless the other end
    /// shows that the file quotes every cell.
    #[inline]
    pub fn find_missing_end(&self, ends: [Cell<'_>; 2]) -> Option<usize> {
        (0..2).find(|&side| {
            let (cell, other) = (ends[side], ends[1 - side]);
            self.is_missing(cell.raw, side)
                && (!cell.is_quoted || (other.is_quoted && parse_integer(other.raw).is_some()))
        })
    }
}

/// Whether a cell is a missing value among numeric ids.
fn is_missing_id(cell: &[u8]) -> bool {
    const MARKERS: [&[u8]; 8] =
        [b"-", b"?", b".", b"nat", b"nil", b"(null)", b"unknown", b"undefined"];
    is_missing(cell) || MARKERS.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// Whether a name that the fast path accepts could be a missing value.
#[inline(always)]
pub(super) fn may_be_missing(name: &[u8]) -> bool {
    let is_short_null = (name.len() <= 4) & matches!(name[0], b'n' | b'N' | b'<');
    (is_short_null || matches!(name, [b'u' | b'U', b'n' | b'N', ..])) && is_missing_id(name)
}
