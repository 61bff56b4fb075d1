//! The parser of a text table's rows: numbers, text cells, ids and labels.

use std::borrow::Cow;
use std::ops::Range;

use super::collect::CellCollector;
use super::columns::PointSchema;
use super::numbers::{parse_coordinate, parse_number_or_word};
use super::rows::Purpose;
use crate::dataset::Column;
use crate::io::column_builder::{MIN_LONG_INTEGER, TextBuilder};
use crate::io::labels::is_seed;
use crate::io::sides::encode_sided_id;
use crate::io::spelling::{is_verbatim, quote_text};
use crate::io::string_arena::StringArena;
use crate::io::table::{
    Cell, Dialect, Layout, Row, SPACES, get_separator_bytes, is_missing, parse_number,
};
use crate::io::text::{LineError, Lines, find_cell_end};
use crate::util::error::format_count;
use crate::util::message::message;

pub(super) struct RowParser<'a> {
    pub layout: Layout,
    pub schema: PointSchema,
    purpose: Purpose<'a>,
    /// Whether each of the schema's coordinates is text.
    is_text: Vec<bool>,
    number_columns: Vec<usize>,
    text_columns: Vec<usize>,
    /// Whether each column of the file holds numbers, if rows may take the fast path.
    fast_path_mask: Option<Vec<bool>>,
}

/// The rows that one thread has parsed.
#[derive(Default)]
pub(super) struct ParsedBlock {
    /// The number columns in row-major order.
    numbers: Vec<f64>,
    /// The cells of those columns that are not numbers, by ascending index into `numbers`.
    words: Vec<(usize, String)>,
    texts: Vec<TextBuilder>,
    pub ids: StringArena,
    /// The raw label cells, and whether each was quoted.
    pub labels: StringArena,
    pub quoted: Vec<bool>,
    pub lines: Vec<usize>,
}

impl<'a> RowParser<'a> {
    /// Without `is_text`, a coordinate is text if the sample has a word in it.
    pub fn new(
        layout: Layout,
        schema: PointSchema,
        purpose: Purpose<'a>,
        is_text: Option<Vec<bool>>,
    ) -> Self {
        let Dialect { separator, decimal, has_trailing_semicolon, .. } = layout.dialect;
        let is_word =
            |cell: &str| matches!(parse_number_or_word(cell.as_bytes(), decimal), Ok(None));
        let has_word = |&column: &usize| purpose.allows_text() && layout.cells(column).any(is_word);
        let is_text = is_text.unwrap_or_else(|| schema.coordinates.iter().map(has_word).collect());
        let [number_columns, text_columns] = [false, true].map(|expected| {
            let columns = schema.coordinates.iter().zip(&is_text);
            columns.filter(|pair| *pair.1 == expected).map(|pair| *pair.0).collect::<Vec<_>>()
        });
        let mut is_number = vec![false; schema.width];
        number_columns.iter().for_each(|&column| is_number[column] = true);
        // A number column also keeps a repeat of the header off the fast path.
        let supports_fast_path = !number_columns.is_empty()
            && number_columns.is_sorted()
            && schema.blank.is_empty()
            && b",;|\t ".contains(&separator)
            && decimal != Some(b',')
            && !has_trailing_semicolon;
        let fast_path_mask = supports_fast_path.then_some(is_number);
        Self { layout, schema, purpose, is_text, number_columns, text_columns, fast_path_mask }
    }

    pub fn parse(&self, lines: &mut Lines<'_>, parsed: &mut ParsedBlock) -> Result<(), LineError> {
        let (mut numbers, mut row) = (std::mem::take(&mut parsed.numbers), Row::default());
        numbers.clear();
        let texts = self.text_columns.iter().map(|_| TextBuilder::default()).collect();
        *parsed = ParsedBlock { numbers, texts, ..ParsedBlock::default() };
        loop {
            let number_count = parsed.numbers.len();
            if let Some(rest) = self.parse_row_fast(lines.rest, &mut row, &mut parsed.numbers) {
                *lines = Lines { rest, line: lines.line + 1 };
            } else {
                parsed.numbers.truncate(number_count);
                if !self.layout.next_row(lines, &mut row)? {
                    return Ok(());
                }
                self.read_numbers(&row, parsed)?;
            }
            for (&column, text) in self.text_columns.iter().zip(&mut parsed.texts) {
                text.push(&self.read_text(row.cell(column))?);
            }
            if let Some(column) = self.schema.id {
                let id = row.cell(column).name()?;
                match self.schema.side {
                    Some(side) => parsed.ids.push(&encode_sided_id(&row.cell(side).bytes(), &id)),
                    None => parsed.ids.push(&id),
                }
            }
            if let Some(cell) = self.schema.label.map(|column| row.cell(column)) {
                let status = self.schema.status.map(|column| is_seed(row.cell(column)));
                parsed.labels.push(if status.unwrap_or(Ok(true))? { cell.raw } else { b"" });
                parsed.quoted.push(cell.is_quoted);
            }
            parsed.lines.push(lines.line);
        }
    }

    /// The fast path, for a line of unquoted cells. It parses numbers in the same pass, stores the
    /// other cells in `row`, and returns the remaining text.
    #[inline]
    fn parse_row_fast<'t>(
        &self,
        mut text: &'t [u8],
        row: &mut Row<'t>,
        numbers: &mut Vec<f64>,
    ) -> Option<&'t [u8]> {
        let (separator, is_number) = (self.layout.dialect.separator, self.fast_path_mask.as_ref()?);
        let allows_text = self.purpose.allows_text();
        let limit = if allows_text { MIN_LONG_INTEGER } else { f64::INFINITY };
        row.cells.resize(is_number.len(), Cell::default());
        for (column, (cell, &is_number)) in row.cells.iter_mut().zip(is_number).enumerate() {
            let length = if is_number {
                let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
                // No branch depends on the digits, which are unpredictable.
                let is_zero_padded = allows_text & (text[0] == b'0') & text[1].is_ascii_digit();
                numbers.push(((value.abs() < limit) & !is_zero_padded).then_some(value)?);
                length
            } else {
                *cell =
                    Cell::unquoted(&text[..find_cell_end(text, get_separator_bytes(separator))?]);
                (is_verbatim(cell.raw) || cell.raw.is_empty() && separator != SPACES)
                    .then_some(cell.raw.len())?
            };
            let end = if column + 1 == self.schema.width { b'\n' } else { separator };
            text = text[length..].strip_prefix(&[end])?;
        }
        Some(text)
    }

    fn read_numbers(&self, row: &Row<'_>, parsed: &mut ParsedBlock) -> Result<(), LineError> {
        let (schema, decimal) = (&self.schema, self.layout.dialect.decimal);
        let mut unexpected_columns =
            schema.blank.iter().copied().chain(schema.width..row.cells.len());
        if let Some(column) = unexpected_columns.find(|&column| !row.cell(column).raw.is_empty()) {
            return Err(message!(
                "column {} holds {}, but other rows have nothing there: rows must be equally long \
                 (put quotes around a cell that holds the separator), unless this is a \
                 --label-column",
                column + 1,
                quote_text(row.cell(column).raw)
            ));
        }
        // A row that ends early is truncated, and has no missing cells.
        if let Some(&column) = self.text_columns.iter().find(|&&column| column >= row.field_count) {
            return Err(self.add_column_context(row, column, LineError::default()));
        }
        for &column in &self.number_columns {
            let cell = row.cell(column);
            let allows_missing = !self.purpose.is_points() && column < row.field_count;
            let value = match allows_missing {
                true if self.purpose.allows_text() => parse_number_or_word(cell.raw, decimal),
                true if is_missing(cell.raw) => Ok(Some(f64::NAN)),
                _ => parse_coordinate(cell.raw, decimal).map(Some),
            };
            let value = value.map_err(|problem| self.add_column_context(row, column, problem))?;
            if value.is_none() {
                parsed.words.push((parsed.numbers.len(), self.read_text(cell)?.into_owned()));
            }
            parsed.numbers.push(value.unwrap_or(f64::NAN));
        }
        Ok(())
    }

    /// A number with a decimal comma is rewritten, since only this parser knows the file's mark.
    #[inline]
    fn read_text<'t>(&self, cell: Cell<'t>) -> Result<Cow<'t, str>, LineError> {
        let decimal = self.layout.dialect.decimal;
        if decimal == Some(b',')
            && cell.raw.contains(&b',')
            && let Ok(number) = parse_number(cell.raw, decimal)
        {
            return Ok(number.to_string().into());
        }
        let text = match cell.bytes() {
            Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
        };
        text.ok_or_else(|| {
            message!("{} is not UTF-8 text: save the file as UTF-8", quote_text(cell.raw))
        })
    }

    fn add_column_context(&self, row: &Row<'_>, column: usize, problem: LineError) -> LineError {
        let column_name = self.layout.describe_column(column);
        let is_mostly_blank = 2 * self.layout.cells(column).count() < self.layout.sample.len();
        let is_points = self.purpose.is_points();
        if column >= row.cells.len() && !(is_mostly_blank && is_points) {
            let cells = format_count(row.cells.len(), "cell");
            message!(
                "{} is missing: this row ends after {}, and the table has {}",
                column_name,
                cells,
                self.schema.width
            )
        } else if self.purpose.allows_text() || (self.layout.is_numeric(column) && !is_mostly_blank)
        {
            message!("{}: {}", column_name, problem)
        } else if !is_points {
            let name = match self.layout.has_name(column) {
                true => self.layout.name(column).to_owned(),
                false => (column + 1).to_string(),
            };
            message!(
                "{}: {}; encode the column as numbers, or leave it out with --ignore-column={}",
                column_name,
                problem,
                name
            )
        } else {
            message!(
                "{}: {}; if it holds no coordinates, pass it as --label-column, --id-column or \
                 --ignore-column",
                column_name,
                problem
            )
        }
    }

    /// Appends these `rows` of `block` to `cells`.
    pub fn push_rows(&self, block: &ParsedBlock, rows: Range<usize>, cells: &mut CellCollector) {
        let width = self.number_columns.len();
        let span = rows.start * width..rows.end * width;
        let find_word = |index: usize| block.words.partition_point(|word| word.0 < index);
        let words = &block.words[find_word(span.start)..find_word(span.end)];
        if self.text_columns.is_empty()
            && words.is_empty()
            && cells.is_matrix()
            && self.purpose.prefers_matrix(width)
        {
            return cells.push_matrix(&block.numbers[span], width);
        }
        let mut has_word = vec![false; width];
        words.iter().for_each(|word| has_word[word.0 % width] = true);
        let mut numbers = (0..width).map(|column| {
            let indices = rows.clone().map(|row| row * width + column);
            if !has_word[column] {
                return Column::Numbers(indices.map(|index| block.numbers[index]).collect());
            }
            let mut text = TextBuilder::default();
            indices.for_each(|index| match words.binary_search_by_key(&index, |word| word.0) {
                Ok(word) => text.push(&words[word].1),
                Err(_) => text.push_number(block.numbers[index]),
            });
            text.into_column()
        });
        let mut texts = block.texts.iter().map(|text| Column::Text {
            codes: text.codes[rows.clone()].to_vec(),
            values: text.values.clone(),
        });
        let columns = self
            .is_text
            .iter()
            .filter_map(|&is_text| if is_text { texts.next() } else { numbers.next() });
        cells.push_columns(columns.collect()).expect("numbers and text can be mixed");
    }

    /// Whether the numbers in `row` of `block` are the sums of the columns of `cells`.
    pub fn is_totals_row(&self, block: &ParsedBlock, row: usize, cells: &CellCollector) -> bool {
        let columns = (0..self.is_text.len()).filter(|&column| !self.is_text[column]);
        let totals = columns.zip(&block.numbers[row * self.number_columns.len()..]);
        let mut totals = totals.filter(|total| !total.1.is_nan()).peekable();
        let matches_sum = |(column, total): (usize, &f64)| {
            let values = cells.list_numbers(column).into_iter().flatten().filter(|x| !x.is_nan());
            let (sum, absolute_sum) =
                values.fold((0.0, 0.0), |sums, x| (sums.0 + x, sums.1 + x.abs()));
            (sum - total).abs() <= 1e-3 * absolute_sum
        };
        cells.row_count > 1 && totals.peek().is_some() && totals.all(matches_sum)
    }
}
