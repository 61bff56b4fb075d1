//! Writing tables with typed columns, as CSV, TSV or Parquet.

mod columns;
#[cfg(feature = "parquet")]
mod parquet;
mod table;
mod text;

pub use columns::OutputColumn;
pub use table::{TableWriter, write_table};
pub use text::write_row;
pub(super) use text::{write_chunks, write_number};
