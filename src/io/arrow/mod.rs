//! Arrow record batches, from Parquet or from a caller, as tables with a [`Layout`](super::table::Layout).

mod cells;
mod columns;
mod schema;
mod source;
mod stream;
mod table;

pub(crate) use cells::{
    CellError, format_cells, format_ids, list_keys, split_lists, to_integers, to_numbers,
};
pub(crate) use columns::{to_column, to_text_column};
pub(crate) use schema::{ColumnSource, SourceColumn, list_columns};
pub(crate) use source::{BATCH_CELL_COUNT, BatchSource, RowChunk};
pub(crate) use stream::open_stream;
pub(crate) use table::ArrowTable;
