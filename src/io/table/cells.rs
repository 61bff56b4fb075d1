//! The CSV tokenizer: splits lines into cells, with RFC 4180 quoting.

use std::borrow::Cow;

use memchr::memchr;

use crate::io::spelling::{is_verbatim, parse_name};
use crate::io::text::{LineError, Lines, find_cell_end};

/// The separator that stands for any run of spaces and tabs.
pub(crate) const SPACES: u8 = b' ';
/// The separator of a table with one column.
pub(crate) const NO_SEPARATOR: u8 = b'\n';

/// The error values that a spreadsheet writes for a failed formula.
pub(crate) const SPREADSHEET_ERRORS: [&[u8]; 6] =
    [b"#N/A", b"#REF!", b"#NAME?", b"#VALUE!", b"#DIV/0!", b"#NUM!"];

/// The bytes that a separator stands for.
#[inline]
pub(crate) fn get_separator_bytes(separator: u8) -> [u8; 2] {
    [separator, if separator == SPACES { b'\t' } else { separator }]
}

/// One cell, without its quotes and the spaces around it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cell<'t> {
    /// The text, in which an embedded quote is still doubled.
    pub raw: &'t [u8],
    pub is_quoted: bool,
}

impl<'t> Cell<'t> {
    #[inline]
    pub fn unquoted(raw: &'t [u8]) -> Self {
        Self { raw, is_quoted: false }
    }

    #[inline]
    pub fn bytes(self) -> Cow<'t, [u8]> {
        if !(self.is_quoted && self.raw.contains(&b'"')) {
            return Cow::Borrowed(self.raw);
        }
        let mut is_second = false;
        let unescaped = self.raw.iter().filter(|&&byte| {
            let keep = !is_second;
            is_second = keep && byte == b'"';
            keep
        });
        Cow::Owned(unescaped.copied().collect())
    }

    /// The cell parsed as a name, in UTF-8. Most cells take the ASCII fast path.
    #[inline(always)]
    pub fn name(self) -> Result<Cow<'t, [u8]>, LineError> {
        let is_simple = |all, &byte: &u8| all & byte.is_ascii() & (byte != b'"');
        if is_verbatim(self.raw) && self.raw.iter().fold(true, is_simple) {
            return Ok(self.raw.into());
        }
        Ok(match self.bytes() {
            Cow::Borrowed(bytes) => match parse_name(bytes)? {
                Cow::Borrowed(name) => name.as_bytes().into(),
                Cow::Owned(name) => name.into_bytes().into(),
            },
            Cow::Owned(bytes) => parse_name(&bytes)?.as_bytes().to_vec().into(),
        })
    }

    /// The text with invalid UTF-8 replaced, for messages and schema inference.
    pub fn to_lossy_text(self) -> Cow<'t, str> {
        match str::from_utf8(self.raw) {
            Ok(text) if !self.is_quoted => text.trim().into(),
            _ => String::from_utf8_lossy(&self.bytes()).trim().to_owned().into(),
        }
    }
}

/// The cells of a row, up to the last that is not blank.
#[derive(Debug, Default)]
pub(crate) struct Row<'t> {
    pub cells: Vec<Cell<'t>>,
    /// The number of cells, including trailing blank ones.
    pub field_count: usize,
}

impl<'t> Row<'t> {
    /// A column's cell, which is blank past the end of the row.
    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'t> {
        self.cells.get(column).copied().unwrap_or_default()
    }

    /// Drops trailing blank cells.
    #[inline]
    pub(super) fn trim_end(&mut self) {
        self.field_count = self.cells.len();
        while self.cells.pop_if(|cell| cell.raw.is_empty()).is_some() {}
    }
}

/// The kind of a parsed line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineType {
    Cells,
    Blank,
    Comment,
}

/// Splits rows at a separator byte, without regard to comments.
#[derive(Clone, Copy)]
pub(super) struct Tokenizer {
    pub separator: u8,
}

impl Tokenizer {
    /// Appends the cells of the next row, including trailing blank ones. Its first cell starts at
    /// offset `at`. Returns `false` if `lines` ends within quotes.
    #[inline(always)]
    pub fn split<'t>(
        self,
        lines: &mut Lines<'t>,
        mut offset: usize,
        row: &mut Row<'t>,
    ) -> Result<bool, LineError> {
        let text = lines.rest;
        let mut line_count = 1;
        loop {
            let (cell, end) = match text[offset] {
                b'"' => {
                    let Some((close, line_break_count)) = find_closing_quote(text, offset + 1)
                    else {
                        return Ok(false);
                    };
                    let (raw, end) = (&text[offset + 1..close], self.skip_padding(text, close + 1));
                    if self.ends_cell(text, close + 1, end) {
                        line_count += line_break_count;
                        (Cell { raw: raw.trim_ascii(), is_quoted: true }, end)
                    } else if line_break_count == 0 {
                        // As in `"Weird Al" Yankovic`, these quotes are part of the text.
                        self.parse_unquoted_cell(text, offset)
                    } else {
                        lines.line += line_count;
                        return Err("a quote is opened and not closed at the end of a cell".into());
                    }
                }
                b'{' if row.cells.len() >= 2 && is_attribute_dictionary(&text[offset..]) => {
                    take_rest_of_line(text, offset)
                }
                b'#' if self.separator == SPACES && text[offset + 1].is_ascii_whitespace() => {
                    (Cell::default(), take_rest_of_line(text, offset).1)
                }
                _ => self.parse_unquoted_cell(text, offset),
            };
            row.cells.push(cell);
            if text[end] == b'\n' {
                (lines.rest, lines.line) = (&text[end + 1..], lines.line + line_count);
                return Ok(true);
            }
            offset = self.skip_padding(text, end + usize::from(self.separator != SPACES));
        }
    }

    #[inline]
    pub fn skip_padding(self, text: &[u8], mut offset: usize) -> usize {
        while text[offset] == b' ' || (text[offset] == b'\t' && self.separator != b'\t') {
            offset += 1;
        }
        offset
    }

    /// Whether a cell may end at `end`, given that padding runs from there to `next`.
    fn ends_cell(self, text: &[u8], end: usize, next: usize) -> bool {
        text[next] == b'\n'
            || text[next] == self.separator
            || (self.separator == SPACES && next > end)
    }

    #[inline]
    fn parse_unquoted_cell(self, text: &[u8], offset: usize) -> (Cell<'_>, usize) {
        let length = find_cell_end(&text[offset..], get_separator_bytes(self.separator));
        let end = offset + length.expect("the text ends with a line end");
        (Cell { raw: text[offset..end].trim_ascii_end(), is_quoted: false }, end)
    }
}

/// The cells of one line, even a comment. Empty if a quote is not closed.
pub(super) fn split_line(line: &[u8], separator: u8) -> Vec<String> {
    let (text, mut row) = ([line, b"\n"].concat(), Row::default());
    let tokenizer = Tokenizer { separator };
    let start = tokenizer.skip_padding(&text, 0);
    if !matches!(tokenizer.split(&mut Lines { rest: &text, line: 0 }, start, &mut row), Ok(true)) {
        return Vec::new();
    }
    row.trim_end();
    row.cells.iter().map(|cell| cell.to_lossy_text().into_owned()).collect()
}

/// The offset of the closing quote, and the number of line breaks before it.
#[inline]
fn find_closing_quote(text: &[u8], mut offset: usize) -> Option<(usize, usize)> {
    let mut line_break_count = 0;
    loop {
        offset += find_cell_end(&text[offset..], [b'"'; 2])?;
        match text[offset..] {
            [b'\n', ..] => (offset, line_break_count) = (offset + 1, line_break_count + 1),
            [_, b'"', ..] => offset += 2,
            _ => return Some((offset, line_break_count)),
        }
    }
}

/// NetworkX ends a line with a Python dictionary, and does not quote it.
pub(crate) fn is_attribute_dictionary(text: &[u8]) -> bool {
    text.starts_with(b"{'") || text.starts_with(b"{}")
}

fn take_rest_of_line(text: &[u8], offset: usize) -> (Cell<'_>, usize) {
    let end = offset + memchr(b'\n', &text[offset..]).expect("the text ends with a line end");
    (Cell { raw: text[offset..end].trim_ascii_end(), is_quoted: false }, end)
}
