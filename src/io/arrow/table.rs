//! Record batches with the [`Layout`] of the same table as text, so that both share one set of rules.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use super::cells::{CellError, format_cells};
use super::schema::SourceColumn;
use super::source::{BatchSource, RowChunk};
use crate::io::input::InputOrigin;
use crate::io::table::{Layout, Role};
use crate::util::error::{Error, Result};
use crate::util::message::message;

const SAMPLE_ROW_COUNT: usize = 200;
const BATCH_ROW_COUNT: usize = 1 << 16;

pub(crate) struct ArrowTable<'a> {
    pub layout: Layout,
    source: Box<dyn BatchSource + 'a>,
    /// The rows before the last batch, and with it.
    rows: std::ops::Range<usize>,
}

impl<'a> ArrowTable<'a> {
    pub fn new(source: Box<dyn BatchSource + 'a>, origin: InputOrigin) -> Result<Self> {
        let columns = source.columns();
        if columns.is_empty() {
            return Err(origin.build_error("it has no columns"));
        }
        let header = columns.iter().map(|column| column.name.clone()).collect();
        let mut layout = Layout::from_rows(header, Vec::new());
        layout.origin = origin;
        let mut table = Self { layout, source, rows: 0..0 };
        table.read_sample(needs_sample).map(|()| table)
    }

    /// Replaces the placeholders in the sample by cells. The source must be Parquet, which can restart.
    pub fn sample_all_columns(&mut self) -> Result<()> {
        let mut columns = self.source.columns().iter().enumerate();
        let is_complete = columns.all(|(index, column)| needs_sample(index, column));
        if is_complete { Ok(()) } else { self.read_sample(|_, _| true) }
    }

    fn read_sample(&mut self, is_sampled: fn(usize, &SourceColumn) -> bool) -> Result<()> {
        let source = &mut self.source;
        let columns = source.columns();
        let build_placeholder = |column: &SourceColumn| {
            let is_numeric = column.data_type.is_numeric() || column.data_type.is_nested();
            String::from(if is_numeric { "0.5" } else { "text" })
        };
        let placeholders: Vec<_> = columns.iter().map(build_placeholder).collect();
        let sampled: Vec<_> =
            (0..columns.len()).filter(|&index| is_sampled(index, &columns[index])).collect();
        source.start(sampled.clone(), SAMPLE_ROW_COUNT);
        let mut sample = Vec::new();
        while sample.len() < SAMPLE_ROW_COUNT
            && let Some(arrays) = source.read_batch()?
        {
            let first = sample.len();
            sample.resize(SAMPLE_ROW_COUNT.min(first + arrays[0].len()), placeholders.clone());
            for (&column, array) in sampled.iter().zip(&arrays) {
                // A column of an unsupported type is an error only if it is used.
                let Ok(cells) = format_cells(array) else { continue };
                for (index, row) in sample[first..].iter_mut().enumerate() {
                    row[column] = cells.get(index).trim().into();
                }
            }
        }
        self.layout.sample = sample;
        Ok(())
    }

    /// The column of pandas' index, if that is one named column of distinct values.
    pub fn find_named_index(&self) -> Option<usize> {
        let columns = self.source.columns();
        let is_single = columns.iter().filter(|column| column.is_index).count() == 1;
        (is_single && !columns[0].name.is_empty() && self.layout.is_distinct(0)).then_some(0)
    }

    pub fn get_data_type(&self, column: usize) -> &DataType {
        &self.source.columns()[column].data_type
    }

    pub fn is_nullable(&self, column: usize) -> bool {
        self.source.columns()[column].is_nullable
    }

    /// Chooses the columns that [`ArrowTable::read_batch`] returns: at least one.
    pub fn select_columns(&mut self, columns: Vec<usize>) {
        self.source.start(columns, BATCH_ROW_COUNT);
    }

    pub fn read_batch(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        let arrays = self.source.read_batch()?;
        self.rows =
            self.rows.end..self.rows.end + arrays.as_ref().map_or(0, |arrays| arrays[0].len());
        Ok(arrays)
    }

    /// About `row_count` further rows, to be decoded in parallel. Each chunk comes with the number of
    /// rows before it. There are none at the end of the table.
    pub fn read_chunks(&mut self, row_count: usize) -> Result<Vec<(usize, RowChunk)>> {
        // Each chunk can hold an open file.
        const MAX_CHUNK_COUNT: usize = 64;
        let (mut chunks, first_row) = (Vec::new(), self.rows.end);
        while self.rows.end - first_row < row_count
            && chunks.len() < MAX_CHUNK_COUNT
            && let Some(chunk) = self.source.read_chunk(row_count / 2)?
        {
            self.rows = self.rows.end..self.rows.end + chunk.row_count;
            chunks.push((self.rows.start, chunk));
        }
        Ok(chunks)
    }

    /// The position in the table, counted from 1, of `row` of the last batch.
    pub fn get_row_number(&self, row: usize) -> usize {
        self.rows.start + row + 1
    }

    /// The error for a problem in `column` of the last batch.
    pub fn build_error(&self, column: usize, (row, problem): CellError) -> Error {
        let problem = message!("{} {}", self.layout.describe_column(column), problem);
        match row {
            Some(row) => self.layout.origin.build_line_error(self.get_row_number(row), problem),
            None => self.layout.origin.build_error(problem),
        }
    }
}

/// Whether a rule may depend on the cells of a column. Other columns are not decoded for the sample.
fn needs_sample(index: usize, column: &SourceColumn) -> bool {
    let name = column.name.to_lowercase();
    let has_role = [Role::Node, Role::Label, Role::Value]
        .iter()
        .any(|role| role.match_name(&column.name).is_some());
    index < 3 || has_role || name.ends_with("id") || name == "status"
}
