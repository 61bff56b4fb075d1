//! Parsing coordinates, and buffering them in the narrowest lossless float type.

use ndarray::{ArrayViewD, ShapeBuilder};

use crate::graph::Element;
use crate::io::column_builder::MIN_LONG_INTEGER;
use crate::io::npy::NpyReader;
use crate::io::spelling::quote_text;
use crate::io::table::{is_missing, is_number, parse_number};
use crate::io::text::LineError;
use crate::knn::Points;
use crate::util::error::Result;
use crate::util::message::message;

/// Stores `f32` until a value needs `f64`, then widens everything. One vector is always empty.
#[derive(Default)]
pub(crate) struct FloatBuffer {
    single: Vec<f32>,
    double: Vec<f64>,
}

impl FloatBuffer {
    pub fn from_array(mut array: NpyReader<'_>) -> Result<Self> {
        let (mut numbers, mut chunk) = (Self::default(), Vec::new());
        while array.read_numbers(&mut chunk)? {
            numbers.extend(&chunk);
        }
        Ok(numbers)
    }

    pub fn len(&self) -> usize {
        self.single.len() + self.double.len()
    }

    pub fn extend(&mut self, numbers: &[f64]) {
        let is_lossless = |number: f64| (f64::from(number as f32) == number) | number.is_nan();
        let fits_f32 = || numbers.iter().fold(true, |all, &number| all & is_lossless(number));
        if self.double.is_empty() && fits_f32() {
            self.single.extend(numbers.iter().map(|&number| number as f32));
        } else {
            self.double.extend(std::mem::take(&mut self.single).into_iter().map(f64::from));
            self.double.extend_from_slice(numbers);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = f64> + '_ {
        self.single.iter().map(|&number| number.into()).chain(self.double.iter().copied())
    }

    /// In row-major storage, moves column `sources[i]` to column `i`.
    pub fn permute_columns(&mut self, sources: &[usize]) {
        fn permute<T: Copy>(numbers: &mut [T], sources: &[usize]) {
            let mut permuted = Vec::new();
            for row in numbers.chunks_exact_mut(sources.len()) {
                permuted.clear();
                permuted.extend(sources.iter().map(|&source| row[source]));
                row.copy_from_slice(&permuted);
            }
        }
        permute(&mut self.single, sources);
        permute(&mut self.double, sources);
    }

    /// The numbers as `f32` if that is lossless, or else as `f64`.
    pub fn into_single_or_double(self) -> Result<Vec<f32>, Vec<f64>> {
        if self.double.is_empty() { Ok(self.single) } else { Err(self.double) }
    }

    pub fn into_row_major_points(self, column_count: usize) -> Result<Points<'static>> {
        if self.double.is_empty() {
            Points::from_vec(self.single, column_count)
        } else {
            Points::from_vec(self.double, column_count)
        }
    }

    /// The points of an array of this `shape` in column-major (Fortran) order.
    pub fn into_column_major_points(self, shape: &[usize]) -> Result<Points<'static>> {
        fn reorder<T: Element>(numbers: &[T], shape: &[usize]) -> Result<Points<'static>> {
            let array = ArrayViewD::from_shape(shape.f(), numbers).expect("all items were read");
            let table = array
                .to_shape((shape[0], numbers.len() / shape[0]))
                .expect("the item count is equal");
            Points::new(table.view()).map(Points::into_owned)
        }
        if self.double.is_empty() {
            reorder(&self.single, shape)
        } else {
            reorder(&self.double, shape)
        }
    }
}

/// Whether a number is written as a float, which an id is not.
pub(super) fn is_float_literal(number: &[u8]) -> bool {
    number.iter().any(|byte| b".,eE".contains(byte))
}

/// Parses a finite number, or a Boolean as pandas and R write their indicator columns.
#[inline]
pub(super) fn parse_coordinate(cell: &[u8], decimal: Option<u8>) -> Result<f64, LineError> {
    match parse_number(cell, decimal) {
        Ok(value) if value.is_finite() => Ok(value),
        _ if cell.eq_ignore_ascii_case(b"true") => Ok(1.0),
        _ if cell.eq_ignore_ascii_case(b"false") => Ok(0.0),
        _ if cell.is_empty() => Err("the cell is blank: fill it in or drop the row".into()),
        _ if is_missing(cell) => {
            Err(message!("{} is not a number: fill it in or drop the row", quote_text(cell)))
        }
        Ok(_) => Err(message!("{} is not a finite number", quote_text(cell))),
        Err(problem) => Err(problem),
    }
}

/// Parses a cell of a table that may hold text: NaN if it is missing, and `None` for a word.
/// A zero-padded code and a long integer are words.
pub(super) fn parse_number_or_word(
    cell: &[u8],
    decimal: Option<u8>,
) -> Result<Option<f64>, LineError> {
    if is_missing(cell) || cell == b"?" {
        return Ok(Some(f64::NAN));
    }
    let is_whole = || cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit);
    match parse_number(cell, decimal) {
        Ok(value)
            if (matches!(cell, [b'0', _, ..]) || value.abs() >= MIN_LONG_INTEGER) && is_whole() =>
        {
            Ok(None)
        }
        Ok(value) if value.is_infinite() => {
            Err(message!("{} is not a finite number", quote_text(cell)))
        }
        Ok(value) => Ok(Some(value)),
        Err(problem) if is_number(&String::from_utf8_lossy(cell)) => Err(problem),
        Err(_) => Ok(None),
    }
}
