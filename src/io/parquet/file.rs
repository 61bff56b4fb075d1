//! One Parquet file, with guards around the decoder: a damaged file must give an error, and neither
//! a panic nor an allocation of the size that a page header claims.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, Once, PoisonError};

use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::io::arrow::BATCH_CELL_COUNT;
use crate::io::input::{Input, InputOrigin};
use crate::util::error::Result;

/// A page may decompress to this size, or to [`MAX_COMPRESSION_RATIO`] times its stored size.
const BASE_PAGE_BYTES: u64 = 64 << 20;
const MAX_COMPRESSION_RATIO: u64 = 1 << 10;
/// The decoder allocates the declared width of a fixed-size type for each null too.
const MAX_FIXED_WIDTH: i32 = 1 << 16;

#[derive(Clone)]
pub(super) struct ParquetFile {
    pub origin: InputOrigin,
    /// The declared types, which may differ from the decoded ones in `metadata`.
    pub schema: SchemaRef,
    pub metadata: ArrowReaderMetadata,
    file: SharedFile,
}

impl ParquetFile {
    pub fn open(input: Input) -> Result<Self> {
        let origin = input.origin.clone().with_row_numbers();
        let file = input.into_file()?;
        let length = file.metadata().map_err(|cause| origin.convert_io_error(cause))?.len();
        let file = SharedFile { file: Arc::new(Mutex::new(file)), length };
        let load = || {
            let metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
            Ok::<_, ParquetError>((metadata.schema().clone(), choose_decoded_types(metadata)))
        };
        let (schema, metadata) = run_decoder(&origin, load)?;
        Ok(Self { origin, schema, metadata, file })
    }

    pub fn row_count(&self) -> usize {
        let groups = self.metadata.metadata().row_groups().iter();
        groups.fold(0, |count, group| count.saturating_add(group.num_rows() as usize))
    }

    /// Readers of one row group, each of some of the ascending `fields`, in batches of equal length.
    pub fn open_readers(
        &self,
        row_group: usize,
        fields: &[usize],
        max_row_count: usize,
    ) -> Result<Vec<ParquetRecordBatchReader>> {
        const MAX_READER_COUNT: usize = 32;
        run_decoder(&self.origin, || {
            let (schema, group) =
                (self.metadata.parquet_schema(), self.metadata.metadata().row_group(row_group));
            let mut value_count = 0usize;
            for (leaf, chunk) in group.columns().iter().enumerate() {
                if let Ok(position) = fields.binary_search(&schema.get_column_root_idx(leaf)) {
                    let field = self.metadata.schema().field(fields[position]);
                    let list_width = match *field.data_type() {
                        DataType::FixedSizeList(_, width) => width,
                        _ => 1,
                    };
                    if chunk.column_descr().type_length().max(list_width) > MAX_FIXED_WIDTH {
                        let problem = format!(
                            "the width of column {:?} exceeds {MAX_FIXED_WIDTH}",
                            field.name()
                        );
                        return Err(ParquetError::General(problem));
                    }
                    let width =
                        (chunk.num_values() / group.num_rows().max(1)).max(list_width.into());
                    value_count = value_count.saturating_add(width as usize);
                }
            }
            let batch_size = max_row_count.min(BATCH_CELL_COUNT / value_count.max(1) + 1);
            let open_reader = |fields: &[usize]| {
                ParquetRecordBatchReaderBuilder::new_with_metadata(
                    self.file.clone(),
                    self.metadata.clone(),
                )
                .with_row_groups(vec![row_group])
                .with_projection(ProjectionMask::roots(schema, fields.iter().copied()))
                .with_batch_size(batch_size)
                .build()
            };
            fields.chunks(fields.len().div_ceil(MAX_READER_COUNT)).map(open_reader).collect()
        })
    }
}

/// Decodes strings that are stored as dictionary codes to codes, which saves hashing each cell.
/// Other dictionaries are decoded to their values, since the decoder panics on some, such as Booleans.
fn choose_decoded_types(metadata: ArrowReaderMetadata) -> ArrowReaderMetadata {
    let mut fields: Vec<FieldRef> = metadata.schema().fields().to_vec();
    let groups = metadata.metadata().row_groups();
    for leaf in 0..metadata.parquet_schema().num_columns() {
        let field = &mut fields[metadata.parquet_schema().get_column_root_idx(leaf)];
        // A plain string takes at least four bytes.
        let has_codes = groups
            .iter()
            .all(|group| group.column(leaf).uncompressed_size() / 3 < group.num_rows());
        let data_type = match field.data_type() {
            string if string.is_string() && has_codes => {
                DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
            }
            DataType::Dictionary(_, values) if !values.is_string() && !values.is_integer() => {
                *values.clone()
            }
            _ => continue,
        };
        *field = Arc::new(field.as_ref().clone().with_data_type(data_type));
    }
    let schema = Schema::new_with_metadata(fields, metadata.schema().metadata().clone());
    let options = ArrowReaderOptions::new().with_schema(schema.into());
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).unwrap_or(metadata)
}

/// Converts an error or a panic of `decode` to an error about the file. The panic is not printed.
pub(super) fn run_decoder<T, E: Display>(
    origin: &InputOrigin,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });
    static INSTALL_HOOK: Once = Once::new();
    INSTALL_HOOK.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                previous_hook(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "its data contradicts its metadata".into(),
    };
    Err(origin
        .build_error(format!("the Parquet file is cut short, damaged or unsupported: {cause}")))
}

/// A file that several threads read, each at its own offset. Unlike a memory map, it leaves the
/// resident memory independent of the file's size.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<File>>,
    length: u64,
}

impl SharedFile {
    fn read_range(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        let length = self.length.saturating_sub(start).min(length as u64);
        let mut bytes = Vec::with_capacity(length as usize);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        (&mut *file).take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<HeaderReader>;

    /// The decoder reads only page headers and the last eight bytes in this way.
    fn get_read(&self, offset: u64) -> Result<Self::T, ParquetError> {
        let needs_check = offset.saturating_add(8) != self.length;
        Ok(BufReader::with_capacity(512, HeaderReader { file: self.clone(), offset, needs_check }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.length.saturating_sub(start) {
            return Err(ParquetError::EOF(format!(
                "{length} bytes at offset {start} pass the end of the file"
            )));
        }
        Ok(self.read_range(start, length)?.into())
    }
}

struct HeaderReader {
    file: SharedFile,
    offset: u64,
    needs_check: bool,
}

impl Read for HeaderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.needs_check)
            && check_page_header(&self.file.read_range(self.offset, 64)?).is_none()
        {
            return Err(io::Error::other(format!(
                "the page header at offset {} is invalid",
                self.offset
            )));
        }
        let bytes = self.file.read_range(self.offset, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

/// Checks the sizes at the start of a page header, which is in Thrift's compact protocol.
fn check_page_header(mut header: &[u8]) -> Option<()> {
    const DICTIONARY_PAGE: u64 = 2;
    /// Consumes the next field if it is an `i32`, and returns its zigzag code.
    fn read_field(bytes: &mut &[u8]) -> Option<u64> {
        let rest = bytes.strip_prefix(b"\x15")?;
        let (digits, rest) = rest.split_at(rest.iter().take(5).position(|&byte| byte < 0x80)? + 1);
        *bytes = rest;
        Some(digits.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
    }
    let read_size =
        |bytes: &mut &[u8]| read_field(bytes).filter(|code| code % 2 == 0).map(|code| code / 2);
    let (page_type, size, stored_size) =
        (read_size(&mut header)?, read_size(&mut header)?, read_size(&mut header)?);
    if page_type == DICTIONARY_PAGE {
        let _checksum = read_field(&mut header);
        let value_count = read_size(&mut header.get(1..)?)?;
        (value_count <= size.max(2)).then_some(())?;
    }
    (size <= BASE_PAGE_BYTES.max(MAX_COMPRESSION_RATIO * stored_size)).then_some(())
}
