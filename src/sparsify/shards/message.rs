//! The encoding of shards, requests and responses: arrays in native byte order, each after its byte
//! count and padded to eight bytes. It is not a storage format, so all processes need the same build.

use std::borrow::Cow;

use bytemuck::Pod;
use ndarray::ArrayView2;

use crate::util::error::{Error, Result};

const ALIGNMENT: usize = 8;

/// The first array of a request is `[kind, parameter, parameter]`.
pub(super) const DESCRIBE: u64 = 0;
pub(super) const MULTIPLY_F32: u64 = 1;
pub(super) const MULTIPLY_F64: u64 = 2;
pub(super) const SELECT_EDGES: u64 = 3;
pub(super) const SUM_LEVERAGES: u64 = 4;
pub(super) const CONNECT_COMPONENTS: u64 = 5;
pub(super) const MULTIPLY_PREFIXES: u64 = 6;

#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn write<T: Pod>(self, items: &[T]) -> Self {
        self.write_with(size_of_val(items), |array| array.append(items)).0
    }

    /// Writes `matrix` as one array, in row-major order.
    pub fn write_rows<T: Pod>(self, matrix: ArrayView2<'_, T>) -> Self {
        let append_rows = |array: &mut Self| {
            for row in matrix.rows() {
                array
                    .append(row.as_standard_layout().as_slice().expect("the layout is contiguous"));
            }
        };
        self.write_with(matrix.len() * size_of::<T>(), append_rows).0
    }

    /// Writes what `fill` appends as one array, after reserving `capacity` bytes.
    pub fn write_with<R>(
        mut self,
        capacity: usize,
        fill: impl FnOnce(&mut Self) -> R,
    ) -> (Self, R) {
        let header = self.0.len()..self.0.len() + ALIGNMENT;
        self.0.reserve_exact(capacity + 3 * ALIGNMENT);
        self.0.resize(header.end, 0);
        let result = fill(&mut self);
        let size = (self.0.len() - header.end) as u64;
        self.0[header].copy_from_slice(&size.to_ne_bytes());
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        (self, result)
    }

    /// Adds `items` to the array that [`Writer::write_with`] is writing.
    pub fn append<T: Pod>(&mut self, items: &[T]) {
        self.0.extend_from_slice(bytemuck::cast_slice(items));
    }
}

pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The next array, which is copied only if it is misaligned.
    pub fn read<T: Pod>(&mut self) -> Result<Cow<'a, [T]>> {
        let (header, rest) = self.0.split_first_chunk().ok_or_else(build_message_error)?;
        let size = u64::from_ne_bytes(*header) as usize;
        let bytes = rest.get(..size).filter(|_| size.is_multiple_of(size_of::<T>()));
        let bytes = bytes.ok_or_else(build_message_error)?;
        self.0 = rest.get(size.next_multiple_of(ALIGNMENT)..).ok_or_else(build_message_error)?;
        let borrowed = bytemuck::try_cast_slice(bytes).map(Cow::Borrowed);
        Ok(borrowed.unwrap_or_else(|_| Cow::Owned(bytemuck::pod_collect_to_vec(bytes))))
    }

    /// The next array, whose length must be one of `lengths`.
    pub fn read_sized<T: Pod>(&mut self, lengths: &[usize]) -> Result<Cow<'a, [T]>> {
        let items = self.read()?;
        if lengths.contains(&items.len()) { Ok(items) } else { Err(build_message_error()) }
    }
}

pub(super) fn build_message_error() -> Error {
    let problem = "an array is truncated or out of range: every process needs the same build of \
                   propagraph, and every shard the same node count";
    Error::Malformed { what: "a row shard or its message", problem: problem.into() }
}
