//! Classifies a line that starts with a comment mark, `#` or `%`, as a comment or a data row.
//!
//! Such a line is compared with the unmarked rows of the sample. One that could be either is an
//! error, so no row is dropped silently.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::cells::{NO_SEPARATOR, SPACES, SPREADSHEET_ERRORS, get_separator_bytes, split_line};
use super::numbers::{find_numeric_columns, is_number};
use super::roles::count_known_names;
use crate::io::spelling::{is_missing, quote_text};
use crate::io::text::{LineError, Lines};
use crate::util::message::message;

pub(super) const COMMENT_MARKS: [char; 2] = ['#', '%'];

/// The number of lines that are searched for marked data rows.
const SAMPLE_LINES: usize = 400;

/// Whether a line is a comment, judged by its first two bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CommentKind {
    Certain,
    /// A mark and a word with no space between them, as in a hashtag.
    Possible,
    NotComment,
}

impl CommentKind {
    pub fn from_line(line: &[u8]) -> Self {
        match line.trim_ascii_start() {
            line if SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)) => {
                Self::NotComment
            }
            [b'#' | b'%', next, ..] if next.is_ascii_alphanumeric() || *next >= 0x80 => {
                Self::Possible
            }
            [b'#' | b'%', ..] | [b'`', b'`', b'`', ..] => Self::Certain,
            _ => Self::NotComment,
        }
    }
}

/// Which of the lines that start with a comment mark are comments.
#[derive(Debug, Clone)]
pub(crate) enum CommentRule {
    Always,
    /// A line that starts like `#rust` is a row.
    UnlessHashtag,
    Classified(Arc<CommentClassifier>),
}

impl CommentRule {
    /// Whether the next line is a comment. On an error, `lines` counts that line.
    #[cold]
    pub(super) fn is_comment(
        &self,
        lines: &mut Lines<'_>,
        separator: u8,
    ) -> Result<bool, LineError> {
        let line = { *lines }.next().unwrap_or_default().trim_ascii();
        match (self, CommentKind::from_line(line)) {
            (_, CommentKind::NotComment) => Ok(false),
            (Self::Classified(classifier), _) => {
                classifier.is_comment(line).inspect_err(|_| lines.line += 1)
            }
            (Self::UnlessHashtag, CommentKind::Possible) => {
                Ok(!matches!(separator, NO_SEPARATOR | SPACES) && !line.contains(&separator))
            }
            _ => Ok(true),
        }
    }

    pub(super) fn is_first_row_ambiguous(&self) -> bool {
        matches!(self, Self::Classified(classifier) if classifier.is_first_row_ambiguous)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Comment,
    Row,
    /// Text right after the mark, as in a hashtag or a commented-out row.
    AmbiguousTag,
    /// A space after the mark, as in `% change,5`.
    AmbiguousText,
}

#[derive(Debug)]
pub(crate) struct CommentClassifier {
    separator: u8,
    cell_counts: RangeInclusive<usize>,
    numeric_columns: Vec<usize>,
    /// The first two cells of each unmarked row, other than numbers.
    ids: HashSet<String>,
    /// The comments above the first row. Concatenated files repeat them.
    leading_comments: Vec<Vec<u8>>,
    /// Whether the sample shows that ids can start with a mark.
    has_marked_ids: bool,
    no_header: bool,
    /// Whether the first row starts with a mark, and only its cell count and types suggest data.
    is_first_row_ambiguous: bool,
}

impl CommentClassifier {
    /// `rows` are the first unmarked rows of `lines`, and not empty.
    pub(super) fn new(
        lines: Lines<'_>,
        rows: &[Vec<Cow<str>>],
        separator: u8,
        no_header: bool,
    ) -> Self {
        let body: Vec<_> = rows[rows.len() / 2..].iter().map(Vec::as_slice).collect();
        let min_cell_count = body.iter().map(|row| row.len()).min().unwrap_or(0);
        let max_cell_count = rows.iter().map(Vec::len).max().unwrap_or(0);
        let ids = rows.iter().flat_map(|row| row.iter().take(2)).filter(|cell| !is_number(cell));
        let mut classifier = Self {
            separator,
            cell_counts: min_cell_count..=max_cell_count,
            numeric_columns: find_numeric_columns(&body, max_cell_count),
            ids: ids.map(|cell| cell.to_string()).collect(),
            leading_comments: Vec::new(),
            has_marked_ids: rows.iter().any(|row| row.get(1).is_some_and(|cell| is_tag(cell))),
            no_header,
            is_first_row_ambiguous: false,
        };
        let mut lines = lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).peekable();
        let is_marked = |line: &[u8]| CommentKind::from_line(line) != CommentKind::NotComment;
        while let Some(line) = lines
            .next_if(|line| is_marked(line) && classifier.classify(line, true) == LineKind::Comment)
        {
            classifier.leading_comments.push(line.to_vec());
        }
        let first_row = lines.next().filter(|line| is_marked(line));
        let is_row = |line| is_marked(line) && classifier.classify(line, false) == LineKind::Row;
        let has_marked_rows = lines.take(SAMPLE_LINES).any(is_row);
        classifier.has_marked_ids |= has_marked_rows;
        if let Some(line) =
            first_row.filter(|_| separator != NO_SEPARATOR && !classifier.has_marked_ids)
        {
            let is_data = |cell: &String| {
                classifier.ids.contains(cell) || (separator != SPACES && is_number(cell))
            };
            classifier.is_first_row_ambiguous = !split_line(line, separator).iter().any(is_data);
        }
        // The parser classifies the first row again without `is_leading`, so record its id.
        if first_row.is_some_and(|line| classifier.classify(line, true) == LineKind::Row) {
            let cells = first_row.into_iter().flat_map(|line| split_line(line, separator));
            classifier.ids.extend(cells.take(1));
        }
        classifier
    }

    /// `line` starts with a mark and has no padding.
    fn is_comment(&self, line: &[u8]) -> Result<bool, LineError> {
        let advice = match self.classify(line, false) {
            LineKind::Comment => return Ok(true),
            LineKind::Row => return Ok(false),
            LineKind::AmbiguousTag if self.no_header => return Ok(false),
            LineKind::AmbiguousTag => " (or pass --no-header, if the file has no header)",
            LineKind::AmbiguousText => "",
        };
        Err(message!(
            "{} may be a comment or a data row: delete it if it is a comment, and otherwise put \
             its first cell in quotes{}",
            quote_text(line),
            message!(advice)
        ))
    }

    /// `is_leading` is true if no row precedes `line`.
    fn classify(&self, line: &[u8], is_leading: bool) -> LineKind {
        let has_tag = CommentKind::from_line(line) == CommentKind::Possible;
        let has_numeric_ids = self.numeric_columns.first() == Some(&0);
        let is_split = get_separator_bytes(self.separator).iter().any(|byte| line.contains(byte));
        if line[0] == b'`' || self.leading_comments.iter().any(|comment| comment == line) {
            return LineKind::Comment;
        } else if self.separator == NO_SEPARATOR && has_tag && !has_numeric_ids {
            return LineKind::Row;
        }
        if self.has_marked_ids && has_tag && is_split && !is_leading {
            return LineKind::Row;
        }
        let cells = split_line(line, self.separator);
        let [first, second, ..] = &cells[..] else { return LineKind::Comment };
        let is_numeric = |&column: &usize| {
            let cell = cells.get(column).filter(|_| column > 0);
            cell.is_none_or(|cell| {
                is_number(cell.trim_start_matches(COMMENT_MARKS)) || is_missing(cell.as_bytes())
            })
        };
        let has_row_shape =
            self.cell_counts.contains(&cells.len()) && self.numeric_columns.iter().all(is_numeric);
        let unmarked = first.trim_start_matches(COMMENT_MARKS);
        let is_commented_out =
            self.ids.contains(unmarked.trim()) || (has_numeric_ids && is_number(unmarked));
        let is_spaced = self.separator == SPACES;

        if self.ids.contains(first) {
            LineKind::Row
        } else if is_leading && count_known_names(&cells) >= 2 {
            LineKind::Comment
        } else if !has_row_shape {
            // A malformed row is passed on, so that its reader reports the error.
            let is_malformed_row = has_tag && !(is_leading || is_spaced || has_numeric_ids);
            if is_malformed_row { LineKind::Row } else { LineKind::Comment }
        } else if unmarked.starts_with(' ') || !unmarked.contains(char::is_alphanumeric) {
            let is_prose = is_spaced
                || line.windows(2).any(|pair| pair == [self.separator, b' '])
                || (is_leading && !self.ids.contains(second));
            let is_comment = is_prose || is_commented_out || has_numeric_ids;
            if is_comment { LineKind::Comment } else { LineKind::AmbiguousText }
        } else if self.has_marked_ids || is_tag(second) {
            LineKind::Row
        } else if has_numeric_ids {
            let is_comment = is_commented_out || is_leading || is_spaced;
            if is_comment { LineKind::Comment } else { LineKind::AmbiguousTag }
        } else {
            // Any two words have the shape of a space-separated edge.
            let has_evidence =
                !is_spaced || self.ids.contains(second) || !self.numeric_columns.is_empty();
            let is_row = !is_commented_out && (has_evidence || is_leading);
            if is_row { LineKind::Row } else { LineKind::AmbiguousTag }
        }
    }
}

fn is_tag(cell: &str) -> bool {
    CommentKind::from_line(cell.as_bytes()) == CommentKind::Possible
}
