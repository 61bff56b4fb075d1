//! Reading a Parquet file, or a directory of them, as Arrow record batches.

mod file;
mod parts;
mod reader;

pub(crate) use reader::open_parquet;
