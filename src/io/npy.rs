//! A streaming reader of NumPy `.npy` arrays of numbers or strings.

use std::io::{self, Read};

use half::f16;
use ndarray_npy::npy::header::Header;

use super::input::InputOrigin;
use super::spelling::quote_text;
use crate::util::error::Result;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const CHUNK_BYTES: usize = 1 << 16;
/// The number of items converted per call, small enough to stay in cache.
const CHUNK_ITEM_COUNT: usize = 1 << 14;

/// The kind character of a NumPy dtype.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DtypeKind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Bytes,
    Unicode,
}

/// An array whose items are still to be read. `shape` is unverified until they have been.
pub(crate) struct NpyReader<'r> {
    pub shape: Vec<usize>,
    /// Whether the first index varies fastest.
    pub fortran_order: bool,
    pub kind: DtypeKind,
    /// The bytes of one item.
    pub item_size: usize,
    big_endian: bool,
    remaining_count: usize,
    origin: InputOrigin,
    reader: Box<dyn Read + Send + 'r>,
    chunk: Vec<u8>,
}

impl<'r> NpyReader<'r> {
    pub fn open(mut reader: Box<dyn Read + Send + 'r>, origin: &InputOrigin) -> Result<Self> {
        let build_error = |problem: &str| origin.build_error(format!("the NumPy array {problem}"));
        let fail = |problem: &str| Err(build_error(problem));
        let bytes =
            read_header_bytes(&mut reader).map_err(|cause| origin.convert_io_error(cause))?;
        // The parser of Python literals takes exponential time on nested brackets.
        if bytes.iter().skip(10).filter(|byte| b"([{".contains(byte)).count() > 3 {
            return fail("has named fields: save a plain array");
        }
        let header = Header::from_reader(&mut &bytes[..]);
        let header = header.map_err(|_| build_error("has a damaged header"))?;
        let descriptor = header.type_descriptor.as_string().map_or("", String::as_str);
        let (order, code) = descriptor.split_at_checked(1).unwrap_or_default();
        let (kind_code, item_size) = code.split_at_checked(1).unwrap_or_default();
        let (kind, item_size) = match (kind_code, item_size.parse::<usize>().unwrap_or(0)) {
            ("b", 1) => (DtypeKind::Bool, 1),
            ("i", item_size @ (1 | 2 | 4 | 8)) => (DtypeKind::Signed, item_size),
            ("u", item_size @ (1 | 2 | 4 | 8)) => (DtypeKind::Unsigned, item_size),
            ("f", item_size @ (2 | 4 | 8)) => (DtypeKind::Float, item_size),
            ("S", item_size @ 1..CHUNK_BYTES) => (DtypeKind::Bytes, item_size),
            ("U", item_size @ 1..CHUNK_BYTES) => (DtypeKind::Unicode, 4 * item_size),
            ("c", _) => return fail("holds complex numbers, not real ones"),
            ("O", _) => {
                return fail("holds pickled objects: save it with astype(str) or astype(float)");
            }
            _ => return fail(&format!("has the unsupported type {}", quote_text(descriptor))),
        };
        let count =
            header.shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length));
        Ok(Self {
            remaining_count: count.ok_or_else(|| build_error("has an impossible shape"))?,
            shape: header.shape,
            fortran_order: header.layout.is_fortran(),
            kind,
            item_size,
            big_endian: order == ">",
            origin: origin.clone(),
            reader,
            chunk: Vec::new(),
        })
    }

    /// The number of items that the header says are left.
    pub fn remaining_count(&self) -> usize {
        self.remaining_count
    }

    /// Reads up to `max_count` items into `self.chunk`, in little-endian order.
    fn read_chunk(&mut self, max_count: usize) -> Result<()> {
        self.origin.report_progress()?;
        let count = self.remaining_count.min(max_count);
        self.remaining_count -= count;
        self.chunk.resize(count * self.item_size, 0);
        self.reader
            .read_exact(&mut self.chunk)
            .map_err(|cause| self.origin.convert_io_error(cause))?;
        if self.remaining_count == 0 {
            // A zip member verifies its CRC only on a read at end of file.
            self.reader.read(&mut [0]).map_err(|cause| self.origin.convert_io_error(cause))?;
        }
        if self.big_endian && self.kind != DtypeKind::Bytes {
            let swap_size = if self.kind == DtypeKind::Unicode { 4 } else { self.item_size };
            self.chunk.chunks_mut(swap_size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// Replaces `numbers` with the next chunk of items. Returns false if none are left.
    pub fn read_numbers(&mut self, numbers: &mut Vec<f64>) -> Result<bool> {
        self.read_at_most(CHUNK_ITEM_COUNT, numbers)
    }

    /// [`NpyReader::read_numbers`] with a chunk of at most `max_count` items.
    pub fn read_at_most(&mut self, max_count: usize, numbers: &mut Vec<f64>) -> Result<bool> {
        fn convert<const N: usize>(
            bytes: &[u8],
            output: &mut Vec<f64>,
            decode: impl Fn([u8; N]) -> f64,
        ) {
            output.extend(bytes.as_chunks().0.iter().map(|&item| decode(item)));
        }
        if matches!(self.kind, DtypeKind::Bytes | DtypeKind::Unicode) {
            return Err(self.origin.build_error("the NumPy array holds text, not numbers"));
        }
        self.read_chunk(max_count.min(CHUNK_ITEM_COUNT))?;
        numbers.clear();
        let bytes = &self.chunk;
        match (self.kind, self.item_size) {
            (DtypeKind::Float, 8) => convert(bytes, numbers, f64::from_le_bytes),
            (DtypeKind::Float, 4) => {
                convert(bytes, numbers, |item| f32::from_le_bytes(item).into())
            }
            (DtypeKind::Float, _) => {
                convert(bytes, numbers, |item| f16::from_le_bytes(item).into())
            }
            (DtypeKind::Signed, 8) => {
                convert(bytes, numbers, |item| i64::from_le_bytes(item) as f64)
            }
            (DtypeKind::Signed, 4) => {
                convert(bytes, numbers, |item| i32::from_le_bytes(item).into())
            }
            (DtypeKind::Signed, 2) => {
                convert(bytes, numbers, |item| i16::from_le_bytes(item).into())
            }
            (DtypeKind::Signed, _) => {
                convert(bytes, numbers, |item| i8::from_le_bytes(item).into())
            }
            (_, 8) => convert(bytes, numbers, |item| u64::from_le_bytes(item) as f64),
            (_, 4) => convert(bytes, numbers, |item| u32::from_le_bytes(item).into()),
            (_, 2) => convert(bytes, numbers, |item| u16::from_le_bytes(item).into()),
            _ => convert(bytes, numbers, |[item]| item.into()),
        }
        Ok(!numbers.is_empty())
    }

    /// Every item as a number.
    pub fn into_numbers(mut self) -> Result<Vec<f64>> {
        let (mut values, mut chunk) = (Vec::new(), Vec::new());
        while self.read_numbers(&mut chunk)? {
            values.extend_from_slice(&chunk);
        }
        Ok(values)
    }

    /// Calls `visit` with every item as Python would print it, except that NaN is blank.
    pub fn for_each_text(mut self, visit: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
        let mut numbers = Vec::new();
        while self.remaining_count > 0 {
            if self.kind == DtypeKind::Float {
                self.read_numbers(&mut numbers)?;
            } else {
                self.read_chunk(CHUNK_BYTES.div_ceil(self.item_size))?;
            }
            for (index, item) in self.chunk.chunks(self.item_size).enumerate() {
                let decode_unsigned =
                    || item.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
                let text = match self.kind {
                    DtypeKind::Bool => Some(if item == [0] { "False" } else { "True" }.into()),
                    DtypeKind::Unsigned => Some(decode_unsigned().to_string()),
                    DtypeKind::Signed => {
                        let shift = 64 - 8 * self.item_size;
                        Some(((decode_unsigned() << shift) as i64 >> shift).to_string())
                    }
                    DtypeKind::Float if numbers[index].is_nan() => Some(String::new()),
                    DtypeKind::Float if self.item_size < 8 => {
                        Some((numbers[index] as f32).to_string())
                    }
                    DtypeKind::Float => Some(numbers[index].to_string()),
                    DtypeKind::Bytes => String::from_utf8(item.to_vec()).ok(),
                    DtypeKind::Unicode => item
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&code| char::from_u32(u32::from_le_bytes(code)))
                        .collect(),
                };
                let text = text.ok_or_else(|| {
                    self.origin.build_error("the NumPy array holds text that is not Unicode")
                })?;
                visit(text.trim_end_matches('\0'))?;
            }
        }
        Ok(())
    }
}

/// The header, including the magic number. One over 4 KiB is truncated, so that it fails to parse.
fn read_header_bytes(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; 12];
    reader.read_exact(&mut bytes)?;
    let end = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
    let end = match bytes[6] {
        1 => end,
        _ if bytes[10..] == [0, 0] => end + 2,
        _ => return Ok(Vec::new()),
    };
    bytes.resize(if end > 1 << 12 { 12 } else { end.max(12) }, 0);
    reader.read_exact(&mut bytes[12..])?;
    Ok(bytes)
}
