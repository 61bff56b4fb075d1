//! Files with a row for each point or node: text tables, Parquet, NumPy, word2vec text and LIBSVM.

mod archive;
#[cfg(feature = "parquet")]
mod batches;
mod collect;
mod columns;
mod embeddings;
mod libsvm;
mod matrix;
mod named;
mod numbers;
mod parser;
mod read;
mod row_ids;
mod rows;
mod stream;
mod tables;

pub use named::{NamedPoints, NamedTable, PointColumns};
pub(crate) use read::read_rows;
#[cfg(feature = "parquet")]
pub use read::read_table_from_batches;
pub use read::{read_points, read_table};
pub use row_ids::RowIds;
pub(crate) use rows::{MatrixLayout, NumericRows, Purpose};
pub use stream::{RequiredColumns, TableReader};
