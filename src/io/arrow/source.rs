//! The interface that Parquet files and a caller's record batches share.

use arrow_array::ArrayRef;

use super::schema::SourceColumn;
use crate::util::error::Result;

/// The number of values at which a batch of wide rows is cut.
pub(crate) const BATCH_CELL_COUNT: usize = 1 << 22;

/// Consecutive rows that any thread can decode.
pub(crate) struct RowChunk {
    pub row_count: usize,
    pub batches: Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>,
}

impl RowChunk {
    pub fn from_batch(arrays: Vec<ArrayRef>) -> Self {
        Self { row_count: arrays[0].len(), batches: Box::new(std::iter::once(Ok(arrays))) }
    }
}

pub(crate) trait BatchSource: Send {
    fn columns(&self) -> &[SourceColumn];

    /// Starts at the first row, with these columns, of which there is at least one. It is called
    /// once for the sample and once for all rows.
    fn start(&mut self, columns: Vec<usize>, max_row_count: usize);

    /// One array for each selected column, with 1 to `max_row_count` rows.
    fn read_batch(&mut self) -> Result<Option<Vec<ArrayRef>>>;

    /// The next batch, or up to the given number of rows that are not yet decoded.
    fn read_chunk(&mut self, _max_row_count: usize) -> Result<Option<RowChunk>> {
        Ok(self.read_batch()?.map(RowChunk::from_batch))
    }
}
