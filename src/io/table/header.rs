//! Header sniffing: finds the title rows, the header and the first data row.

use super::cells::{SPACES, split_line};
use super::comments::COMMENT_MARKS;
use super::numbers::{find_numeric_columns, is_number};
use super::roles::{
    NameMatch, count_known_names, is_cost_name, is_placeholder, is_schema_name, match_known_name,
};
use crate::io::spelling::is_missing;

/// The maximum number of title and header rows.
const MAX_PREAMBLE_ROWS: usize = 12;

/// How many cells of a row are compared with those of other rows.
const COMPARED_CELL_COUNT: usize = 8;

/// One of the first rows of a table.
pub(super) struct SampledRow {
    pub cells: Vec<String>,
    /// The number of cells, including trailing blank ones.
    pub field_count: usize,
    /// The number of bytes after the row in the buffer, and the number of its last line.
    pub end: (usize, usize),
    /// Whether the next line is blank.
    pub is_above_blank: bool,
}

/// The rows above the data.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Preamble {
    pub header: Option<usize>,
    pub row_count: usize,
    /// The first title that could also be a data row.
    pub possible_data_row: Option<usize>,
}

/// Column statistics of a sample, against which its first rows are compared.
struct HeaderSniffer<'a> {
    rows: &'a [SampledRow],
    /// The typical number of cells in the lower half of the rows, which is assumed to be data.
    width: usize,
    /// The columns that are numeric in those rows.
    numeric_columns: Vec<usize>,
}

pub(super) fn find_preamble(rows: &[SampledRow], stated: Option<bool>) -> Preamble {
    let sniffer = HeaderSniffer::new(rows);
    let title_count = sniffer.titles();
    let header = match stated {
        Some(false) => {
            let rows =
                sniffer.find_possible_data_row(title_count, title_count).unwrap_or(title_count);
            return Preamble { row_count: rows, ..Preamble::default() };
        }
        Some(true) => {
            sniffer.header(title_count).or((title_count < rows.len()).then_some(title_count))
        }
        None => sniffer.header(title_count),
    };
    let start = header.map_or(title_count, |header| header + 1);
    // Skip a row of units below a header or, without a header, titles of several words.
    let is_skipped = |&row: &usize| match header {
        Some(_) => row == start && sniffer.is_units(row),
        None => sniffer.has_text_above_numbers(row),
    };
    let rows = start + (start..rows.len().min(MAX_PREAMBLE_ROWS)).take_while(is_skipped).count();
    let possible_data_row = sniffer.find_possible_data_row(header.unwrap_or(rows), rows);
    Preamble { header, row_count: rows, possible_data_row }
}

/// The column names in the comment above `rows`, such as `# FromNodeId ToNodeId`.
pub(super) fn parse_comment_header(
    comment: &str,
    separator: u8,
    rows: &[SampledRow],
    stated: Option<bool>,
) -> Option<Vec<String>> {
    if stated == Some(false) || rows.is_empty() {
        return None;
    }
    let sniffer = HeaderSniffer::new(rows);
    let has_preamble = find_preamble(rows, None).row_count > 0;
    // `write_graph` puts this comment above rows that look like a header.
    let is_written = comment.starts_with("# source\ttarget");
    if has_preamble && (stated == Some(true) || (sniffer.has_text_above_numbers(0) && !is_written))
    {
        return None;
    }
    let max_cell_count = rows.iter().map(|row| row.cells.len()).max()?;
    let field_count = rows.iter().map(|row| row.field_count).max()?;
    let unmarked = comment.trim_start().trim_start_matches(COMMENT_MARKS);
    let split_by = |(text, by): (&str, u8)| {
        let names = split_line(text.as_bytes(), by);
        // Prose such as `# edges from Twitter` can contain a known column name by chance.
        let is_prose = names.iter().any(|name| name.ends_with(':') || is_number(name));
        let has_known_names =
            count_known_names(&names) >= 2 || names.iter().skip(2).any(|name| is_cost_name(name));
        let is_delimited_like_rows = match separator {
            SPACES if stated.is_some() => rows[0].cells.iter().any(|cell| is_number(cell)),
            SPACES => names.iter().all(|name| match_known_name(name).is_some()),
            _ => stated.is_some() || !(text.contains(", ") && by == b',' || text.contains(": ")),
        };
        let is_data = |name: &String| {
            !name.is_empty()
                && rows.iter().any(|row| row.cells.iter().take(2).any(|cell| cell == name))
        };
        let is_header = has_known_names
            || (by == separator
                && names.len() > 1
                && is_delimited_like_rows
                && !has_preamble
                && !names.iter().take(2).any(is_data));
        ((max_cell_count..=field_count).contains(&names.len()) && !is_prose && is_header)
            .then_some(names)
    };
    // In `#<TAB>from<TAB>to`, the mark is the name of an index column.
    let text = unmarked.trim_start();
    [(text, separator), (unmarked, separator), (text, b','), (text, SPACES)]
        .into_iter()
        .find_map(split_by)
}

impl<'a> HeaderSniffer<'a> {
    fn new(rows: &'a [SampledRow]) -> Self {
        let body = &rows[(rows.len() / 2).min(MAX_PREAMBLE_ROWS)..];
        let mut widths: Vec<usize> = body.iter().map(|row| row.cells.len()).collect();
        widths.sort_unstable();
        let width = widths.get(widths.len() * 3 / 4).copied().unwrap_or(0);
        let body: Vec<_> = body.iter().map(|row| &row.cells[..]).collect();
        Self { rows, width, numeric_columns: find_numeric_columns(&body, width) }
    }

    /// The first of `title_count` rows that shares an id with the rows from `data_start` on, or has
    /// their shape and no blank line below it.
    fn find_possible_data_row(&self, title_count: usize, data_start: usize) -> Option<usize> {
        let ids = || self.rows[data_start..].iter().flat_map(|row| row.cells.iter().take(2));
        let is_id =
            |cell: &String| !cell.is_empty() && !is_number(cell) && ids().any(|id| id == cell);
        (0..title_count).find(|&row| {
            let cells = &self.rows[row].cells;
            let has_row_shape = cells.len() == self.width
                && cells.iter().all(|cell| !cell.is_empty())
                && self.numeric_columns.iter().all(|&column| is_number(&cells[column]))
                && !self.rows[row..title_count].iter().any(|row| row.is_above_blank);
            cells.len() > 1 && (has_row_shape || cells.iter().take(2).any(is_id))
        })
    }

    /// Whether a row has as many cells as a header of the rows below it. Their last columns may be
    /// blank, and R leaves out the name of its column of row names.
    fn has_header_length(&self, row: usize) -> bool {
        let length = self.rows[row].cells.len();
        let field_count = self.rows[row + 1..].iter().map(|row| row.field_count).max();
        (self.width..=field_count.unwrap_or(0).max(self.width)).contains(&length)
            || (length + 1 == self.width && length > 1)
    }

    /// Whether a row has words, and no number, above the columns of numbers.
    fn has_text_above_numbers(&self, row: usize) -> bool {
        let above =
            || self.numeric_columns.iter().filter_map(|&column| self.rows[row].cells.get(column));
        let is_word = |cell: &String| !is_missing(cell.as_bytes()) && !starts_like_a_number(cell);
        // A row whose id recurs below is a data row with a malformed number.
        let cells = &self.rows[row].cells;
        let has_recurring_id = || {
            self.get_cells_below(row)
                .any(|other| !other.is_empty() && cells.iter().take(2).any(|cell| cell == other))
        };
        above().any(is_word) && !above().any(|cell| is_number(cell)) && !has_recurring_id()
    }

    /// Whether a row is like `,,kg` or `-,-,(m)`.
    fn is_units(&self, row: usize) -> bool {
        let is_filler = |cell: &String| cell.is_empty() || cell.starts_with(['-', '(', '[']);
        let mut cells = self.rows[row].cells.iter().enumerate();
        self.has_text_above_numbers(row)
            && self.rows[row].cells.iter().any(is_filler)
            && cells.all(|(column, cell)| self.numeric_columns.contains(&column) || is_filler(cell))
    }

    /// The number of leading rows that are set apart from the table, or stand above its header.
    fn titles(&self) -> usize {
        let count_filled_cells =
            |row: usize| self.rows[row].cells.iter().filter(|cell| !cell.is_empty()).count();
        let mut titles = 0;
        for row in 0..self.rows.len().saturating_sub(1).min(MAX_PREAMBLE_ROWS) {
            let SampledRow { cells, is_above_blank, .. } = &self.rows[row];
            if is_number(&cells[0]) || (self.is_named(row) && self.has_known_names(row)) {
                break;
            }
            let is_single_cell = count_filled_cells(row) == 1 && self.width > 1;
            let differs_from_next =
                *is_above_blank || count_filled_cells(row) != count_filled_cells(row + 1);
            let is_above_header = self.is_named(row + 1)
                && (self.has_known_names(row + 1) || (differs_from_next && !self.is_named(row)));
            // Without a header, a node whose label is blank looks like a title of one word.
            let is_isolated_title =
                is_single_cell && *is_above_blank && cells[0].chars().nth(2).is_some();
            if is_isolated_title || is_above_header {
                titles = row + 1;
            } else if count_filled_cells(row) == self.width && !self.has_text_above_numbers(row) {
                break;
            }
        }
        titles
    }

    fn header(&self, title_count: usize) -> Option<usize> {
        let first = &self.rows.get(title_count)?.cells;
        // In one column, a value that the next row repeats is a label such as `V1`.
        if self.width == 1
            && self.rows.get(title_count + 1).is_some_and(|next| next.cells == *first)
        {
            return None;
        } else if self.is_named(title_count) || self.is_generated_header(title_count) {
            return Some(title_count);
        }
        let text_rows = (title_count..self.rows.len().min(MAX_PREAMBLE_ROWS))
            .take_while(|&row| self.has_text_above_numbers(row));
        let candidates = text_rows.filter(|&row| {
            self.has_header_length(row) && !(row > title_count && self.is_units(row))
        });
        candidates
            .last()
            .or_else(|| self.is_numbered_pair(first, title_count).then_some(title_count))
    }

    /// The first cells of the rows below a row, leaving out any repeats of the row itself.
    fn get_cells_below(&self, row: usize) -> impl Iterator<Item = &'a String> + use<'a> {
        let own = &self.rows[row].cells;
        let rows = self.rows[row + 1..].iter().filter(move |other| other.cells != *own);
        rows.flat_map(|other| other.cells.iter().take(COMPARED_CELL_COUNT))
    }

    /// Whether two cells are known column names, or one in a table of one column.
    fn has_known_names(&self, row: usize) -> bool {
        let cells = &self.rows[row].cells;
        !cells.iter().any(|cell| is_number(cell))
            && count_known_names(cells) >= self.width.clamp(1, 2)
    }

    /// Whether a row has known column names that do not recur below as node ids.
    fn is_named(&self, row: usize) -> bool {
        let cells = &self.rows[row].cells;
        if cells.len() + 1 < self.width.min(3) || cells.iter().any(|cell| is_number(cell)) {
            return false;
        }
        // In a wide table, search only the first and last columns for known names.
        let (start, rest) = cells.split_at(cells.len().min(64));
        let searched = start.iter().chain(rest.iter().rev().take(COMPARED_CELL_COUNT));
        let fits: Vec<_> = searched.filter_map(|cell| match_known_name(cell)).collect();
        let whole = fits.iter().filter(|fit| matches!(fit, NameMatch::Whole(_))).count();
        let first_cells = || cells.iter().take(COMPARED_CELL_COUNT).filter(|cell| !cell.is_empty());
        let has_numeric_suffix =
            cells.iter().any(|cell| cell.ends_with(|c: char| c.is_ascii_digit()));
        if self.has_known_names(row) && !has_numeric_suffix && self.width > 1 {
            let recurs = |cell| self.get_cells_below(row).any(|other| other == cell);
            return whole == cells.len() || whole > 2 || !first_cells().any(recurs);
        }
        let is_letter_header = cells.len() > 1
            && ["uv", "uvw", "ij", "ijw", "spo", "hrt"]
                .contains(&cells.concat().to_lowercase().as_str());
        let is_triple = ["subject", "object"]
            .iter()
            .all(|name| cells.iter().any(|cell| cell.eq_ignore_ascii_case(name)));
        let are_nouns = cells.len() > 1 && cells.iter().all(|cell| is_schema_name(cell));
        let has_names = whole > 0 || fits.len() > 1 || is_letter_header || is_triple || are_nouns;
        let is_full_width = cells.len() >= self.width || self.width > 2;
        if !(is_full_width && has_names && row + 1 < self.rows.len()) {
            return false;
        }
        // `user1` above `user7` is a node.
        let stems: Vec<_> = first_cells().filter_map(|cell| stem(cell)).collect();
        !self
            .get_cells_below(row)
            .filter_map(|other| stem(other))
            .any(|other| stems.contains(&other))
    }

    /// Whether a row is like `,0,1` from pandas or `V1,V2` from R.
    fn is_generated_header(&self, row: usize) -> bool {
        let (cells, below) = (&self.rows[row].cells, &self.rows[row + 1..]);
        let has_index_column = cells[0].is_empty();
        let recurs = |(column, cell): (usize, &String)| {
            !is_number(cell)
                && below
                    .iter()
                    .any(|row| row.cells != *cells && row.cells.get(column) == Some(cell))
        };
        if below.is_empty() || cells.iter().enumerate().take(COMPARED_CELL_COUNT).any(recurs) {
            return false;
        }
        let positional_names =
            cells.iter().zip(0usize..).take_while(|(cell, column)| **cell == column.to_string());
        let added = &cells[positional_names.count()..];
        // pandas writes `0,1,label` for a matrix with one more column.
        let positional_count = cells.len() - added.len();
        let has_added_names = positional_count > 1
            && !added.is_empty()
            && !added.iter().any(|cell| is_number(cell))
            && (positional_count >= COMPARED_CELL_COUNT || count_known_names(added) > 0);
        let is_text = |column: usize| {
            below.iter().all(|row| row.cells.get(column).is_none_or(|cell| !is_number(cell)))
        };
        let is_generated = |cell: &String| is_placeholder(cell) && !is_number(cell);
        has_index_column
            || has_added_names
            || (added.is_empty()
                && cells.len() >= self.width
                && self.has_header_length(row)
                && (cells.len() > 3 || (0..cells.len()).any(is_text)))
            || (cells.iter().all(is_generated) && !self.get_cells_below(row).any(is_generated))
    }

    /// Whether a row starts like `person1,person2` or `person1,tie,person2`, above rows that do not.
    fn is_numbered_pair(&self, cells: &[String], row: usize) -> bool {
        let [first, rest @ ..] = cells else { return false };
        [("1", "2"), ("_a", "_b"), ("A", "B"), (" a", " b")].iter().any(|(one, two)| {
            let Some(stem) = first.strip_suffix(one) else { return false };
            stem.len() > 2
                && rest.iter().take(2).any(|other| other.strip_suffix(two) == Some(stem))
                && !is_number(first)
                && row + 1 < self.rows.len()
                && !self.get_cells_below(row).any(|cell| cell.starts_with(stem))
        })
    }
}

/// A cell without the number at its end.
fn stem(cell: &str) -> Option<&str> {
    Some(cell.trim_end_matches(|c: char| c.is_ascii_digit() || "_- ".contains(c)))
        .filter(|stem| !stem.is_empty())
}

/// A malformed number, such as `12kg`, is an error in a data row and not a column name.
fn starts_like_a_number(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit() || c == '#') || cell.parse::<f64>().is_ok()
}
