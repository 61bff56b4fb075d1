//! A caller's record batches, such as those of a data frame.

use std::collections::VecDeque;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};

use super::schema::{ColumnSource, SourceColumn, list_columns};
use super::source::{BATCH_CELL_COUNT, BatchSource};
use super::table::ArrowTable;
use crate::io::input::InputOrigin;
use crate::util::error::Result;
use crate::util::progress::Progress;

struct StreamSource<R> {
    origin: InputOrigin,
    reader: std::iter::Fuse<R>,
    columns: Vec<SourceColumn>,
    selected: Vec<usize>,
    max_row_count: usize,
    pending: VecDeque<RecordBatch>,
    /// The batches that the sample consumed, to be read again.
    sampled: Vec<RecordBatch>,
    start_count: usize,
    row_count: usize,
}

pub(crate) fn open_stream<'a>(
    reader: impl RecordBatchReader + Send + 'a,
    progress: &Progress,
) -> Result<ArrowTable<'a>> {
    let origin = InputOrigin::new(Path::new("the table"), None, progress).with_row_numbers();
    let mut columns = list_columns(&reader.schema());
    columns.retain(|column| !column.is_default_index());
    let reader: Box<dyn RecordBatchReader + Send + 'a> = Box::new(reader);
    let source = StreamSource {
        origin: origin.clone(),
        reader: reader.fuse(),
        columns,
        selected: Vec::new(),
        max_row_count: 0,
        pending: VecDeque::new(),
        sampled: Vec::new(),
        start_count: 0,
        row_count: 0,
    };
    ArrowTable::new(Box::new(source), origin)
}

impl<R: RecordBatchReader + Send> BatchSource for StreamSource<R> {
    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn start(&mut self, columns: Vec<usize>, max_row_count: usize) {
        self.max_row_count = max_row_count.min(BATCH_CELL_COUNT / columns.len() + 1);
        self.pending = self.sampled.drain(..).chain(self.pending.drain(..)).collect();
        (self.selected, self.row_count, self.start_count) = (columns, 0, self.start_count + 1);
    }

    fn read_batch(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        self.origin.report_rows(self.row_count, None)?;
        let mut batches = self.pending.pop_front().map(Ok).into_iter().chain(&mut self.reader);
        let batch = batches.find(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        let Some(batch) =
            batch.transpose().map_err(|cause| self.origin.build_error(cause.to_string()))?
        else {
            return match self.columns[0].source {
                ColumnSource::Range { length, .. } if length != self.row_count => Err(self.origin.build_error(format!(
                    "its pandas metadata has an index of {length} rows, but it has {}: remove the metadata",
                    self.row_count
                ))),
                _ => Ok(None),
            };
        };
        let count = batch.num_rows().min(self.max_row_count);
        if count < batch.num_rows() {
            self.pending.push_front(batch.slice(count, batch.num_rows() - count));
        }
        let (batch, rows) = (batch.slice(0, count), self.row_count..self.row_count + count);
        self.row_count = rows.end;
        self.sampled.extend((self.start_count == 1).then(|| batch.clone()));
        let get_array = |&column: &usize| {
            self.columns[column].get_array(rows.clone(), |field| batch.column(field).clone())
        };
        Ok(Some(self.selected.iter().map(get_array).collect()))
    }
}
