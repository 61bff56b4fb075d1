//! The inferred schema of a table, and queries on the columns of its sample.

use std::collections::HashSet;
use std::path::Path;

use super::cells::{LineType, Row};
use super::comments::COMMENT_MARKS;
use super::dialect::Dialect;
use super::numbers::is_number;
use super::roles::{NameMatch, Role, is_placeholder};
use crate::io::input::InputOrigin;
use crate::io::spelling::{is_missing, quote_text};
use crate::io::text::{LineError, Lines};
use crate::util::error::{Result, format_count};
use crate::util::message::{Message, message};
use crate::util::progress::Progress;

#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub origin: InputOrigin,
    pub dialect: Dialect,
    /// One name for each column, which may be blank.
    pub header: Option<Vec<String>>,
    /// Whether to skip repeats of the header, as in concatenated files.
    pub(super) header_may_recur: bool,
    /// The first data rows, each without its trailing blank cells.
    pub sample: Vec<Vec<String>>,
    /// The maximum number of cells in the header or in a sampled row.
    pub width: usize,
    /// The maximum number of cells in a sampled row, including trailing blank ones.
    pub field_count: usize,
    /// The comment lines above the table.
    pub comments: Vec<String>,
    /// What was skipped or assumed, for the summary.
    pub notes: Vec<String>,
}

impl Layout {
    /// A table in memory. If `sample` is empty, every column is assumed to be numeric.
    pub fn from_rows(header: Vec<String>, mut sample: Vec<Vec<String>>) -> Self {
        let width = header.len();
        if sample.is_empty() {
            sample.push((0..width).map(|column| (1000 + column).to_string()).collect());
        }
        Self {
            origin: InputOrigin::new(Path::new("the table"), None, &Progress::new()),
            dialect: Dialect::separated_by(b','),
            header: Some(header),
            header_may_recur: false,
            sample,
            width,
            field_count: width,
            comments: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Reads the next data row, skipping blank lines, comments and repeats of the header.
    #[inline]
    pub fn next_row<'t>(
        &self,
        lines: &mut Lines<'t>,
        row: &mut Row<'t>,
    ) -> Result<bool, LineError> {
        while let Some(line) = self.dialect.split(lines, row)? {
            if line == LineType::Cells && !self.is_header(row) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub fn is_header(&self, row: &Row<'_>) -> bool {
        let names = self.header.iter().flatten().map(String::as_bytes);
        self.header_may_recur && names.eq(row.cells.iter().map(|cell| cell.raw))
    }

    /// Fails on a row with more cells than the table, which would shift its columns.
    #[inline]
    pub fn check_row_width(&self, row: &Row<'_>, width: usize) -> Result<(), LineError> {
        if row.cells.len() <= width {
            return Ok(());
        }
        Err(message!(
            "this row has {} cells and the table has {}: put quotes around a cell that holds the \
             separator, or pass --separator",
            row.cells.len(),
            format_count(width, "column")
        ))
    }

    /// Copies the header of another shard of the same table.
    pub fn copy_header(&mut self, other: &Self) {
        self.header.clone_from(&other.header);
        (self.header_may_recur, self.width) = (other.header_may_recur, other.width);
    }

    pub(super) fn align_header(&mut self) {
        let has_distinct_first_column = !self.sample.is_empty() && self.is_distinct(0);
        let Some(header) = &mut self.header else { return };
        // R names every column but the first, which holds its row names.
        if has_distinct_first_column
            && self.dialect.separator != b','
            && self.sample.iter().all(|row| row.len() == header.len() + 1)
        {
            header.insert(0, String::new());
        }
        self.width = header.len();
    }

    /// A column's name, which is blank without a header.
    pub fn name(&self, column: usize) -> &str {
        self.header.as_ref().and_then(|header| header.get(column)).map_or("", String::as_str)
    }

    /// The name by which flags and models refer to a column: without one, its position from 1.
    pub fn get_name_or_position(&self, column: usize) -> String {
        Some(self.name(column))
            .filter(|name| !name.is_empty())
            .map_or_else(|| (column + 1).to_string(), String::from)
    }

    /// Makes the first sampled row the header. The caller skips it in the text.
    pub fn promote_first_row(&mut self) {
        let header = self.sample.remove(0);
        (self.header_may_recur, self.header) = (header.len() > 1, Some(header));
        self.align_header();
    }

    /// Whether a column has a name that is neither blank nor generated, as `V3` is.
    pub fn has_name(&self, column: usize) -> bool {
        !self.name(column).is_empty() && !is_placeholder(self.name(column))
    }

    /// Whether two column names differ in one character, like `protein1` and `protein2`.
    pub fn are_named_alike(&self, first: usize, second: usize) -> bool {
        let (a, b) = (self.name(first), self.name(second));
        a.len() == b.len() && a.chars().zip(b.chars()).filter(|(a, b)| a != b).count() == 1
    }

    /// An error that names the file.
    pub fn reject<T>(&self, problem: impl Into<Message>) -> Result<T> {
        Err(self.origin.build_error(problem.into()))
    }

    /// `column "weight"` or `column 3`.
    pub fn describe_column(&self, column: usize) -> String {
        match self.name(column) {
            name if name.is_empty() || is_number(name) => format!("column {}", column + 1),
            name => format!("column {}", quote_text(name)),
        }
    }

    /// The columns, for a message that asks the user to choose.
    pub fn describe_columns(&self) -> String {
        let Some(header) = &self.header else {
            return format!("it has {} and no header", format_count(self.width, "column"));
        };
        let names: Vec<_> = header.iter().take(12).map(quote_text).collect();
        let ellipsis = if header.len() > 12 { ", …" } else { "" };
        format!("the columns are {}{ellipsis}", names.join(", "))
    }

    /// The column that the user asked for with `flag`: by name, or by position from 1.
    pub fn find_requested_column(
        &self,
        flag: &'static str,
        requested: Option<&str>,
    ) -> Result<Option<usize>> {
        let Some(requested) = requested.map(str::trim) else { return Ok(None) };
        let strip_comment_mark =
            |name: &str| name.trim_start_matches(COMMENT_MARKS).trim().to_lowercase();
        let find = |is_match: &dyn Fn(&str) -> bool| {
            (0..self.width).find(|&column| is_match(self.name(column)))
        };
        let position = requested.parse::<usize>().ok().filter(|at| (1..=self.width).contains(at));
        let found = find(&|name| name == requested && !is_number(name))
            .or(position.map(|position| position - 1))
            .or_else(|| find(&|name| name.to_lowercase() == requested.to_lowercase()))
            .or_else(|| {
                find(&|name| {
                    strip_comment_mark(name) == strip_comment_mark(requested)
                        && !strip_comment_mark(name).is_empty()
                })
            });
        let advice = if self.header.is_none() { " (--header says that there is one)" } else { "" };
        let (flag, advice) = (message!(flag), message!(advice));
        let (name, columns) = (quote_text(requested), self.describe_columns());
        let problem = message!("{} {} is not a column: {}{}", flag, name, columns, advice);
        found.map(Some).ok_or_else(|| self.origin.build_error(problem))
    }

    /// The best match for `role` among the names of `columns`, and its column.
    pub fn find_best_column(&self, role: Role, columns: &[usize]) -> Option<(NameMatch, usize)> {
        columns
            .iter()
            .filter_map(|&column| Some((role.match_name(self.name(column))?, column)))
            .min()
    }

    /// The cells of a column in the sample that are not blank.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = self.sample.iter().filter_map(move |row| row.get(column));
        cells.map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// The distinct cells of a column in the sample.
    pub fn collect_values(&self, column: usize) -> HashSet<&str> {
        self.cells(column).collect()
    }

    /// Whether most of a column's values in the sample are numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        let values = self.cells(column).filter(|cell| !is_missing(cell.as_bytes()));
        let number_count =
            values.clone().filter(|cell| is_number(cell) || cell.parse::<f64>().is_ok()).count();
        number_count > 0 && 2 * number_count >= values.count()
    }

    /// Whether no cell of a column repeats in the sample.
    pub fn is_distinct(&self, column: usize) -> bool {
        self.collect_values(column).len() == self.cells(column).count()
    }

    /// Whether a column holds consecutive row numbers from 0 or from 1.
    pub fn is_counter(&self, column: usize) -> bool {
        let counts_from = |first: usize| {
            let expected = (first..first + self.sample.len()).map(|count| count.to_string());
            expected.eq(self.cells(column))
        };
        counts_from(0) || counts_from(1)
    }

    /// Whether a column is the index that pandas, R or a database puts before the real ones.
    pub fn is_index(&self, column: usize) -> bool {
        let name = self.name(column).to_lowercase();
        let is_unnamed = name.is_empty() || name.starts_with("unnamed: ") || name == "...1";
        let has_index_name =
            ["index", "row", "rowid", "x", "#", "no", "no."].contains(&name.as_str());
        self.header.is_some()
            && column == 0
            && (is_unnamed || (has_index_name && self.is_counter(column)))
            || name.starts_with("unnamed: 0")
    }

    /// Whether a column has a name or a non-blank sampled cell.
    pub fn is_filled(&self, column: usize) -> bool {
        !self.name(column).is_empty() || self.cells(column).next().is_some()
    }

    pub fn filled_columns(&self) -> Vec<usize> {
        (0..self.width).filter(|&column| self.is_filled(column)).collect()
    }
}
