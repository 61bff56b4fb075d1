//! Opens a table: samples its first rows, and infers its dialect and header from them.

use super::cells::{LineType, Row, SPACES};
use super::comments::CommentKind;
use super::dialect::{self, Dialect};
use super::header::{self, Preamble, SampledRow};
use super::layout::Layout;
use super::numbers::is_number;
use crate::io::input::Input;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::text::TextReader;
use crate::util::error::{Result, format_count};
use crate::util::message::message;

const SAMPLE_ROWS: usize = 200;
const SAMPLE_CELLS: usize = 50_000;

/// A table whose data rows are still to be read.
pub(crate) struct Table {
    /// The text from the first data row on.
    pub text: TextReader,
    pub layout: Layout,
}

impl Table {
    pub fn open(input: Input, options: &ReadOptions) -> Result<Self> {
        Self::from_text(TextReader::open(input)?, options)
    }

    pub fn from_text(mut text: TextReader, options: &ReadOptions) -> Result<Self> {
        let hint = text.peek().next().and_then(dialect::parse_excel_hint);
        if hint.is_some() {
            text.next_line()?;
        }
        let is_row = |line: &&[u8]| {
            !line.trim_ascii().is_empty() && CommentKind::from_line(line) != CommentKind::Certain
        };
        let mut block_count = 0;
        while text.peek().filter(is_row).nth(3).is_none() && block_count < 64 && text.read_more()? {
            block_count += 1;
        }
        let dialect = dialect::detect_dialect(text.peek(), hint, options)?;
        let (rows, comments) = sample_rows(&text, &dialect)?;
        // A header that starts with the name of a side, unlike rows that each start with theirs.
        let starts_with_side = |row: &SampledRow| {
            options.side_names.iter().flatten().any(|side| row.cells.first() == Some(side))
        };
        let is_side_header = matches!(&rows[..], [first, second, ..] if starts_with_side(first) && !starts_with_side(second));
        let header = options.header.or(is_side_header.then_some(true));
        let options = &ReadOptions { header, ..options.clone() };
        let comment_header = comments.last().and_then(|comment| {
            header::parse_comment_header(comment, dialect.separator, &rows, options.header)
        });
        let preamble = match comment_header {
            Some(_) => Preamble::default(),
            None => header::find_preamble(&rows, options.header),
        };
        if options.header.is_none() && comment_header.is_none() {
            let is_marked = preamble.row_count == 0 && dialect.comments.is_first_row_ambiguous();
            let (row, alternative) = match is_marked {
                true => (Some(0), "a comment or the header"),
                false => (preamble.possible_data_row, "a title"),
            };
            if let Some(row) = row {
                let problem = message!(
                    "{} may be a data row, or {}: pass --no-header if every row is data, or \
                     --header to skip this one",
                    quote_text(rows[row].cells.join(" ")),
                    alternative
                );
                return Err(text.origin.build_line_error(rows[row].end.1, problem));
            }
        }
        if let Some(last) = preamble.row_count.checked_sub(1) {
            text.advance(rows[last].end.0, rows[last].end.1);
        }

        let origin = text.origin.clone();
        let mut notes = Vec::new();
        if let Some(first) = (0..preamble.row_count).find(|&row| Some(row) != preamble.header) {
            let skipped =
                format_count(preamble.row_count - usize::from(preamble.header.is_some()), "line");
            let first = quote_text(rows[first].cells.join(" ").trim());
            notes.push(
                origin.format_note(format!("skipped {skipped} above the data, from {first}")),
            );
        }
        let header = preamble.header.map(|row| rows[row].cells.clone());
        let header_may_recur = header
            .as_ref()
            .is_some_and(|names| names.len() > 1 && !names.iter().any(|name| is_number(name)));
        let header = header.or(comment_header);
        let field_count =
            rows[preamble.row_count..].iter().map(|row| row.field_count).max().unwrap_or(0);
        let sample: Vec<_> =
            rows.into_iter().skip(preamble.row_count).map(|row| row.cells).collect();
        let width = sample.iter().chain(&header).map(Vec::len).max().unwrap_or(0);
        let mut layout = Layout {
            origin,
            dialect,
            header,
            header_may_recur,
            sample,
            width,
            field_count,
            comments,
            notes,
        };
        layout.align_header();
        Ok(Self { text, layout })
    }
}

/// The first rows, and the comments above them.
fn sample_rows(text: &TextReader, dialect: &Dialect) -> Result<(Vec<SampledRow>, Vec<String>)> {
    let (mut rows, mut comments) = (Vec::<SampledRow>::new(), Vec::new());
    let (mut lines, mut row, mut cell_count) = (text.peek(), Row::default(), 0);
    while rows.len() < SAMPLE_ROWS && (cell_count < SAMPLE_CELLS || rows.len() < 4) {
        let mut before = lines;
        let line = dialect.split(&mut lines, &mut row);
        let line = line.map_err(|problem| text.origin.build_line_error(lines.line, problem))?;
        match (line, rows.last_mut()) {
            (None, _) => break,
            (Some(LineType::Cells), _) => {
                cell_count += row.cells.len();
                let cells = row.cells.iter().map(|cell| cell.to_lossy_text().into()).collect();
                let field_count =
                    if dialect.separator == SPACES { row.cells.len() } else { row.field_count };
                let end = (lines.rest.len(), lines.line);
                rows.push(SampledRow { cells, field_count, end, is_above_blank: false });
            }
            (Some(LineType::Blank), Some(last)) => last.is_above_blank = true,
            (Some(LineType::Comment), None) => {
                comments.extend(before.next().map(|line| String::from_utf8_lossy(line).into()));
            }
            _ => {}
        }
    }
    Ok((rows, comments))
}
