//! A validated matrix of points, stored as `f32` or `f64`.

use std::fmt;

use ndarray::{Array2, ArrayView2, Axis};

use crate::graph::{Array, Element, MAX_NODES, convert_to_f64, downcast_slice};
use crate::util::cpu::with_simd;
use crate::util::error::{Error, Result, require, require_node};
use crate::util::parallel::{par_map, par_tabulate};

/// Differences and sums of values up to this size stay finite.
const MAX_MAGNITUDE: f64 = 1e290;

#[derive(Clone)]
enum Storage<'a> {
    Single(Array<'a, f32>),
    Double(Array<'a, f64>),
}

/// A slice of a table's values, in its storage precision.
#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// Evaluates `$body` with `$name` as a slice of `f32` or of `f64`.
macro_rules! with_values {
    ($values:expr, |$name:ident| $body:expr) => {
        match $values {
            $crate::knn::points::Values::Single($name) => $body,
            $crate::knn::points::Values::Double($name) => $body,
        }
    };
}
pub(super) use with_values;

/// A table of finite numbers with one row per point. Clones share the data.
///
/// A row-major array of `f32` or `f64` is borrowed as it is. Any other is copied, as `f32` where
/// that holds every value exactly.
///
/// ```
/// use propagraph::knn::Points;
///
/// let table = ndarray::array![[0.0, 1.5], [2.0, 3.0], [4.0, f64::NAN]];
/// let error = Points::new(table.view()).unwrap_err();
/// assert!(error.to_string().starts_with("row 2, column 1"));
/// assert_eq!(Points::from_vec(vec![0u8, 1, 2, 3, 4, 5], 2)?.rows(), 3);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Clone)]
pub struct Points<'a> {
    storage: Storage<'a>,
    rows: usize,
    columns: usize,
    max_magnitude: f64,
}

impl<'a> Points<'a> {
    /// The rows of an array of any number type and layout. Fails on NaN or an infinity.
    pub fn new<N: Element>(table: ArrayView2<'a, N>) -> Result<Self> {
        let storage = match table.to_slice().map(|all| (downcast_slice(all), downcast_slice(all))) {
            Some((Some(single), _)) => Storage::Single(Array::Borrowed(single)),
            Some((_, Some(double))) => Storage::Double(Array::Borrowed(double)),
            _ => copy_narrowest(table),
        };
        Self::from_storage(storage, table.nrows(), table.ncols())
    }

    /// Points from row-major `values`, with `columns` values per row.
    pub fn from_vec<N: Element>(values: Vec<N>, columns: usize) -> Result<Points<'static>> {
        let has_whole_rows = columns > 0 && values.len().is_multiple_of(columns);
        let count = values.len();
        let requirement = format_args!("a positive divisor of the {count} values");
        require(has_whole_rows, "the number of columns", columns, requirement)?;
        let rows = values.len() / columns;
        let storage = if downcast_slice::<N, f32>(&values).is_some() {
            Storage::Single(Array::from_owner(bytemuck::cast_vec::<N, f32>(values)))
        } else if downcast_slice::<N, f64>(&values).is_some() {
            Storage::Double(Array::from_owner(bytemuck::cast_vec::<N, f64>(values)))
        } else {
            copy_narrowest(ArrayView2::from_shape((rows, columns), &values).expect("whole rows"))
        };
        Points::from_storage(storage, rows, columns)
    }

    fn from_storage(storage: Storage<'a>, rows: usize, columns: usize) -> Result<Self> {
        require(rows > 0, "the number of points", rows, "at least 1")?;
        require(rows <= MAX_NODES, "the number of points", rows, "below 2^31")?;
        require(columns > 0, "the number of columns of the points", columns, "at least 1")?;
        let mut points = Self { storage, rows, columns, max_magnitude: 0.0 };
        points.max_magnitude =
            with_values!(points.values(), |values| compute_max_magnitude(values));
        if points.max_magnitude <= MAX_MAGNITUDE {
            return Ok(points);
        }
        let is_invalid = |_, value: f64| !value.is_finite() || value.abs() > MAX_MAGNITUDE;
        let describe = |value: f64| match value.is_finite() {
            true => format!("{value:e} is too large to measure distances with: rescale the points"),
            false => format!("{value} is not a finite number: impute it or drop the row"),
        };
        Err(points
            .find_invalid_cell(is_invalid, describe)
            .expect("the maximum magnitude is out of range"))
    }

    /// The number of points.
    #[doc(alias = "row_count")]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of values in a point.
    #[doc(alias = "column_count")]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// A copy of the given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Result<Points<'static>> {
        rows.iter().try_for_each(|&row| require_node(row, self.rows))?;
        with_values!(self.values(), |values| {
            let picked = rows.iter().flat_map(|row| &values[row * self.columns..][..self.columns]);
            Points::from_vec(picked.copied().collect(), self.columns)
        })
    }

    /// A copy of the table.
    pub fn to_array(&self) -> Array2<f64> {
        let values =
            with_values!(self.values(), |all| par_tabulate(all.len(), |cell| to_f64(all[cell])));
        Array2::from_shape_vec((self.rows, self.columns), values).expect("whole rows")
    }

    /// Points that no longer borrow, copied only if they did.
    pub fn into_owned(self) -> Points<'static> {
        let storage = match self.storage {
            Storage::Single(array) => Storage::Single(array.into_owned()),
            Storage::Double(array) => Storage::Double(array.into_owned()),
        };
        Points {
            storage,
            rows: self.rows,
            columns: self.columns,
            max_magnitude: self.max_magnitude,
        }
    }

    /// The largest magnitude of any value.
    pub(super) fn max_magnitude(&self) -> f64 {
        self.max_magnitude
    }

    #[inline(always)]
    pub(super) fn values(&self) -> Values<'_> {
        match &self.storage {
            Storage::Single(array) => Values::Single(array.as_slice()),
            Storage::Double(array) => Values::Double(array.as_slice()),
        }
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> Values<'_> {
        let span = row * self.columns..(row + 1) * self.columns;
        match self.values() {
            Values::Single(values) => Values::Single(&values[span]),
            Values::Double(values) => Values::Double(&values[span]),
        }
    }

    /// The error for the first cell for which `is_invalid(column, value)` holds.
    pub(super) fn find_invalid_cell(
        &self,
        is_invalid: impl Fn(usize, f64) -> bool,
        problem: impl Fn(f64) -> String,
    ) -> Option<Error> {
        let (cell, value) = with_values!(self.values(), |values| {
            let mut cells = values.iter().map(|&value| to_f64(value)).enumerate();
            cells.find(|&(cell, value)| is_invalid(cell % self.columns, value))?
        });
        let (row, column) = (cell / self.columns, Some(cell % self.columns));
        Some(Error::Point { row, column, problem: problem(value) })
    }
}

impl fmt::Debug for Points<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Points");
        fields.field("rows", &self.rows).field("columns", &self.columns).finish()
    }
}

#[inline(always)]
pub(super) fn to_f64(value: impl Into<f64>) -> f64 {
    value.into()
}

fn copy_narrowest<N: Element>(table: ArrayView2<'_, N>) -> Storage<'static> {
    let fits = |value: &N| f64::from(convert_to_f64(value) as f32) == convert_to_f64(value);
    if size_of::<N>() <= 2 || table.fold(true, |all, value| all & fits(value)) {
        Storage::Single(copy_row_major(table, |value| convert_to_f64(value) as f32))
    } else {
        Storage::Double(copy_row_major(table, convert_to_f64))
    }
}

fn copy_row_major<N: Element, T: Element>(
    table: ArrayView2<'_, N>,
    convert: impl Fn(&N) -> T + Sync,
) -> Array<'static, T> {
    const ROWS_PER_TASK: usize = 256;
    let mut values = vec![T::zeroed(); table.len()];
    let chunks = values.chunks_mut(ROWS_PER_TASK * table.ncols().max(1));
    par_map(chunks.zip(table.axis_chunks_iter(Axis(0), ROWS_PER_TASK)), |(values, rows)| {
        let mut copy = ndarray::ArrayViewMut2::from_shape(rows.dim(), values).expect("same size");
        copy.zip_mut_with(&rows, |new, old| *new = convert(old));
    });
    Array::from_owner(values)
}

/// NaN if any value is NaN, whose bit pattern compares above that of every number.
fn compute_max_magnitude<T: Element + Into<f64>>(values: &[T]) -> f64 {
    let chunks = par_map(values.chunks(1 << 16), |chunk| {
        with_simd(
            #[inline(always)]
            || chunk.iter().fold(0, |max, &value| max.max(to_f64(value).abs().to_bits())),
        )
    });
    f64::from_bits(chunks.into_iter().max().unwrap_or(0))
}
