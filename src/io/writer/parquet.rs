//! Writing typed columns as Parquet, one row group at a time.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch, StringArray,
};
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::columns::{Cells, OutputColumn};
use crate::io::output::Output;
use crate::util::error::Result;
use crate::util::parallel::par_map;

const BATCH_CELL_COUNT: usize = 1 << 16;
const MAX_ROW_GROUP_BYTES: usize = 64 << 20;
/// A column of distinct ids overflows this dictionary early, and is then stored plain.
const MAX_DICTIONARY_BYTES: usize = 128 << 10;

/// Encodes into a buffer that is drained to the output after each batch.
#[derive(Debug, Default)]
pub(super) struct ParquetWriter {
    encoder: Option<ArrowWriter<Vec<u8>>>,
    /// For each column, whether it holds names that are all integers.
    has_integer_names: Vec<bool>,
    pub is_non_nullable: bool,
}

impl ParquetWriter {
    pub fn write_batch(
        &mut self,
        output: &mut Output,
        row_count: usize,
        columns: &[OutputColumn<'_>],
    ) -> Result<()> {
        let has_integer_names = |column: &OutputColumn<'_>| match column.cells {
            Cells::Names(names, _) | Cells::NameLists(names, _) => {
                (0..names.len()).all(|index| names.get_integer(index).is_some())
            }
            _ => false,
        };
        self.has_integer_names = columns.iter().map(has_integer_names).collect();
        let batch_size = BATCH_CELL_COUNT / columns.len().max(1) + 1;
        for start in (0..row_count.max(1)).step_by(batch_size) {
            let encoded = self.encode(start..row_count.min(start + batch_size), columns);
            let bytes =
                encoded.map_err(|cause| output.convert_io_error(io::Error::other(cause)))?;
            output.write_bytes(&bytes)?;
        }
        Ok(())
    }

    /// Returns the bytes of any row group that these rows complete.
    fn encode(
        &mut self,
        rows: Range<usize>,
        columns: &[OutputColumn<'_>],
    ) -> Result<Vec<u8>, ParquetError> {
        let is_nullable = !self.is_non_nullable;
        let jobs = columns.iter().zip(&self.has_integer_names);
        let batch = RecordBatch::try_from_iter_with_nullable(par_map(jobs, |(column, &flag)| {
            (&column.name, build_array(&column.cells, flag, rows.clone()), is_nullable)
        }))?;
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            None => self.encoder.insert(create_encoder(&batch)?),
        };
        encoder.write(&batch)?;
        if encoder.memory_size() > MAX_ROW_GROUP_BYTES {
            encoder.flush()?;
        }
        Ok(std::mem::take(encoder.inner_mut()))
    }

    pub fn finish(self, output: &mut Output) -> Result<()> {
        let missing = || ParquetError::General("no batch was written".into());
        let bytes = self.encoder.ok_or_else(missing).and_then(ArrowWriter::into_inner);
        output
            .write_bytes(&bytes.map_err(|cause| output.convert_io_error(io::Error::other(cause)))?)
    }
}

fn create_encoder(batch: &RecordBatch) -> Result<ArrowWriter<Vec<u8>>, ParquetError> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES);
    for field in batch.schema_ref().fields() {
        if *field.data_type() == DataType::Float64 {
            properties =
                properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
        }
    }
    ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))
}

fn build_array(cells: &Cells<'_>, has_integer_names: bool, rows: Range<usize>) -> ArrayRef {
    match cells {
        Cells::Names(names, get) if has_integer_names => {
            Arc::new(Int64Array::from_iter(rows.map(|row| names.get_integer(get(row)?))))
        }
        Cells::Names(names, get) => {
            Arc::new(StringArray::from_iter(rows.map(|row| names.get(get(row)?))))
        }
        Cells::NameLists(names, get) if has_integer_names => {
            let get_list = |row| Some(get(row)?.into_iter().map(|index| names.get_integer(index)));
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(rows.map(get_list)))
        }
        Cells::NameLists(names, get) => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(rows.map(|row| Some(get(row)?.into_iter().map(|index| names.get(index)))));
            Arc::new(lists.finish())
        }
        Cells::Text(get) => Arc::new(StringArray::from_iter(rows.map(get))),
        Cells::Integers(get) => Arc::new(Int64Array::from_iter(rows.map(get))),
        Cells::Floats(_, get) => Arc::new(Float64Array::from_iter(rows.map(get))),
        Cells::Booleans(get) => Arc::new(BooleanArray::from_iter(rows.map(get))),
    }
}
