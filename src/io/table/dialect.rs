//! CSV dialect sniffing: infers the separator, decimal mark and comment rule from the first lines.

use std::borrow::Cow;
use std::sync::Arc;

use super::cells::{LineType, NO_SEPARATOR, Row, SPACES, Tokenizer, is_attribute_dictionary};
use super::comments::{CommentClassifier, CommentKind, CommentRule};
use super::numbers::{detect_decimal_mark, is_number};
use crate::io::options::ReadOptions;
use crate::io::text::{LineError, Lines};
use crate::util::error::{Result, require};

/// The candidate separators. The first wins a tie.
const SEPARATORS: [u8; 4] = *b"\t;|,";

/// The syntax of a table.
#[derive(Debug, Clone)]
pub(crate) struct Dialect {
    pub separator: u8,
    /// The decimal mark, if it was stated or the first rows show it.
    pub decimal: Option<u8>,
    pub comments: CommentRule,
    /// Whether every line ends with a semicolon that is not the separator.
    pub has_trailing_semicolon: bool,
}

impl Dialect {
    pub(super) fn separated_by(separator: u8) -> Self {
        Self {
            separator,
            decimal: None,
            comments: CommentRule::Always,
            has_trailing_semicolon: false,
        }
    }

    /// Reads one line into `row`. Returns `None` at the end of `lines`, even within quotes.
    #[inline]
    pub fn split<'t>(
        &self,
        lines: &mut Lines<'t>,
        row: &mut Row<'t>,
    ) -> Result<Option<LineType>, LineError> {
        row.cells.clear();
        if lines.rest.is_empty() {
            return Ok(None);
        }
        let tokenizer = Tokenizer { separator: self.separator };
        let start = tokenizer.skip_padding(lines.rest, 0);
        let is_marked = matches!(lines.rest[start], b'#' | b'%' | b'`');
        if is_marked && self.comments.is_comment(lines, self.separator)? {
            lines.next();
            return Ok(Some(LineType::Comment));
        } else if !tokenizer.split(lines, start, row)? {
            return Ok(None);
        }
        if self.has_trailing_semicolon
            && let Some(last) = row.cells.iter_mut().rfind(|cell| !cell.raw.is_empty())
        {
            last.raw = last.raw.strip_suffix(b";").unwrap_or(last.raw).trim_ascii_end();
        }
        row.trim_end();
        Ok(Some(if row.cells.is_empty() { LineType::Blank } else { LineType::Cells }))
    }
}

/// The separator in Excel's first line `sep=;`.
pub(super) fn parse_excel_hint(line: &[u8]) -> Option<u8> {
    let hint = line.strip_prefix(b"\"").unwrap_or(line).strip_prefix(b"sep=")?;
    hint.first().copied().filter(|&byte| is_separator(byte.into()))
}

fn is_separator(separator: char) -> bool {
    matches!(separator, ' ' | '\t') || (separator.is_ascii_punctuation() && separator != '"')
}

pub(super) fn detect_dialect(
    lines: Lines<'_>,
    hint: Option<u8>,
    options: &ReadOptions,
) -> Result<Dialect> {
    if let Some(given) = options.separator {
        let expected = "a tab, a space or a punctuation mark other than the quote";
        require(is_separator(given), "separator", given.escape_debug(), expected)?;
    }
    if let Some(given) = options.decimal {
        require(matches!(given, '.' | ','), "decimal", given.escape_debug(), "a point or a comma")?;
    }
    let non_blank_lines = || lines.filter(|line| !line.trim_ascii().is_empty());
    let unmarked_lines =
        || non_blank_lines().filter(|line| CommentKind::from_line(line) == CommentKind::NotComment);
    // A header may be the only line of a table of hashtags that does not start with one.
    let has_only_hashtags = unmarked_lines().nth(1).is_none()
        && non_blank_lines()
            .last()
            .is_some_and(|line| CommentKind::from_line(line) == CommentKind::Possible);
    let comments = if has_only_hashtags { CommentRule::UnlessHashtag } else { CommentRule::Always };
    let try_separator = |separator| {
        sample_rows(
            lines,
            Dialect { comments: comments.clone(), ..Dialect::separated_by(separator) },
        )
    };
    let separator = options.separator.map(|given| given as u8).or(hint);
    let separator = separator.or_else(|| {
        let last = find_attribute_separator(unmarked_lines().take(20).last()?);
        last.filter(|_| {
            unmarked_lines().take(20).all(|line| find_attribute_separator(line) == last)
        })
    });
    let separator =
        separator.unwrap_or_else(|| choose_separator(&try_separator, options.decimal == Some(',')));

    let rows = try_separator(separator);
    let cells = || rows.iter().flatten();
    let has_mark = |mark| cells().any(|cell| detect_decimal_mark(cell) == Some(mark));
    let detected_mark = match (has_mark(b'.'), has_mark(b',')) {
        (true, false) => Some(b'.'),
        (false, true) => Some(b','),
        _ => None,
    };
    let comments = if has_only_hashtags || rows.is_empty() {
        comments
    } else {
        let no_header = options.header == Some(false);
        CommentRule::Classified(Arc::new(CommentClassifier::new(
            lines, &rows, separator, no_header,
        )))
    };
    let ends_with_semicolon = |line: &[u8]| line.trim_ascii_end().ends_with(b";");
    Ok(Dialect {
        separator,
        decimal: options.decimal.map(|given| given as u8).or(detected_mark),
        comments,
        has_trailing_semicolon: separator != b';'
            && unmarked_lines().next().is_some()
            && unmarked_lines().take(100).all(ends_with_semicolon),
    })
}

type SampledRows<'t> = Vec<Vec<Cow<'t, str>>>;

/// The first rows that are not blank, as far as they can be split.
fn sample_rows(mut lines: Lines<'_>, dialect: Dialect) -> SampledRows<'_> {
    let (mut rows, mut row, mut cells) = (Vec::new(), Row::default(), 0);
    while let (Ok(Some(line)), 0..100, 0..20_000) =
        (dialect.split(&mut lines, &mut row), rows.len(), cells)
    {
        if line == LineType::Cells {
            rows.push(row.cells.iter().take(1000).map(|cell| cell.to_lossy_text()).collect());
            cells += row.cells.len().min(1000);
        }
    }
    rows
}

fn choose_separator<'t>(try_separator: &dyn Fn(u8) -> SampledRows<'t>, decimal_comma: bool) -> u8 {
    let count_split_rows = |rows: &SampledRows| rows.iter().filter(|row| row.len() > 1).count();
    let candidates = SEPARATORS.map(|separator| (separator, try_separator(separator)));
    let ([(_, tab_rows), (_, semicolon_rows), ..], space_rows) =
        (&candidates, &try_separator(SPACES));
    let is_comma_decimal = decimal_comma
        || [(tab_rows, 2), (semicolon_rows, 2), (space_rows, 3)]
            .into_iter()
            .any(commas_are_decimal);
    let allowed =
        candidates.iter().filter(|(separator, _)| !(is_comma_decimal && *separator == b','));
    let &(best, ref rows) =
        allowed.rev().max_by_key(|(_, rows)| count_split_rows(rows)).expect("there are several");

    let is_space_aligned = || {
        let has_several_numbers =
            |cell: &Cow<str>| cell.contains(' ') && cell.split_whitespace().all(is_number);
        best == b'\t'
            && rows.iter().flatten().any(has_several_numbers)
            && get_lower_half(space_rows).iter().all(|row| are_numbers(row))
    };
    // A blank last cell is not counted, so a file of mostly blank labels has few split rows.
    let separated_count =
        try_separator(NO_SEPARATOR).iter().filter(|row| row[0].as_bytes().contains(&best)).count();
    let is_in_most_rows = 2 * separated_count.max(count_split_rows(rows)) > rows.len();
    let is_best_split = || {
        count_split_rows(rows) >= count_split_rows(space_rows)
            && (best == b'\t' || rows[0].len() > 1)
    };
    if count_split_rows(rows) > 0 && (is_in_most_rows || is_best_split()) && !is_space_aligned() {
        best
    } else if 4 * count_split_rows(space_rows) >= 3 * space_rows.len()
        || space_rows.iter().any(|row| are_numbers(row))
    {
        SPACES
    } else {
        NO_SEPARATOR
    }
}

/// The lower half of `rows`, which contains no title or header.
fn get_lower_half<T>(rows: &[T]) -> &[T] {
    &rows[rows.len() / 2..]
}

fn are_numbers(row: &[Cow<str>]) -> bool {
    row.len() > 1 && row.iter().all(|cell| is_number(cell))
}

/// Whether rows of at least `min_cells` cells have commas only within numbers, as in `1;2;0,5`.
fn commas_are_decimal((rows, min_cells): (&SampledRows, usize)) -> bool {
    let is_match = |row: &Vec<Cow<str>>| {
        (row.len() >= min_cells || are_numbers(row))
            && row.iter().all(|cell| !cell.contains(',') || is_number(cell))
    };
    !rows.is_empty() && get_lower_half(rows).iter().all(is_match)
}

/// The separator before the dictionary that ends a line from NetworkX.
fn find_attribute_separator(line: &[u8]) -> Option<u8> {
    let start = line.iter().position(|&byte| byte == b'{')?;
    let before = *line[..start].last()?;
    let is_match = is_attribute_dictionary(&line[start..]) && line.trim_ascii_end().ends_with(b"}");
    (is_match && (before == SPACES || SEPARATORS.contains(&before))).then_some(before)
}
