//! Dense row-major matrices whose rows are padded to the SIMD width.

use std::iter::Sum;
use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use num_traits::{Float, NumAssign, NumCast};

use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::Chunks;

/// `f32` or `f64`.
pub(crate) trait Scalar: Float + NumAssign + Sum + bytemuck::Pod + Send + Sync {
    #[inline(always)]
    fn cast_from(value: f64) -> Self {
        <Self as NumCast>::from(value).expect("a cast between floats cannot fail")
    }

    #[inline(always)]
    fn as_f64(self) -> f64 {
        self.to_f64().expect("a cast between floats cannot fail")
    }
}

impl Scalar for f32 {}
impl Scalar for f64 {}

/// The most columns that are summed or solved together: one cache line of `f32`.
pub(crate) const PANEL_WIDTH: usize = 16;

/// The row stride: 1, 2, 4, 8 or a multiple of 16 items, so rows span the fewest cache lines.
pub(crate) fn compute_stride(column_count: usize) -> usize {
    if column_count < PANEL_WIDTH {
        column_count.next_power_of_two()
    } else {
        column_count.next_multiple_of(PANEL_WIDTH)
    }
}

/// A row-major matrix whose rows are padded to [`compute_stride`] items.
pub(crate) struct PaddedMatrix<T> {
    data: Buffer<T>,
    row_count: usize,
    column_count: usize,
    stride: usize,
}

impl<T: Scalar> PaddedMatrix<T> {
    pub fn zeros(row_count: usize, column_count: usize) -> Result<Self> {
        let stride = compute_stride(column_count);
        Ok(Self {
            data: Buffer::zeros(row_count.saturating_mul(stride))?,
            row_count,
            column_count,
            stride,
        })
    }

    pub fn from_view(array: ArrayView2<'_, T>) -> Result<Self> {
        let mut matrix = Self::zeros(array.nrows(), array.ncols())?;
        matrix.for_each_row(|node, row| {
            row.iter_mut().zip(array.row(node)).for_each(|(new, &old)| *new = old);
        });
        Ok(matrix)
    }

    /// Builds a matrix in parallel. `write_rows` gets consecutive rows, and its results are kept.
    pub fn from_chunks<R: Send>(
        row_count: usize,
        column_count: usize,
        write_rows: impl Fn(Range<usize>, ArrayViewMut2<'_, T>) -> R + Sync,
    ) -> Result<(Self, Vec<R>)> {
        let mut matrix = Self::zeros(row_count, column_count)?;
        let stride = matrix.stride();
        let results =
            Chunks::uniform(row_count, 256).map_mut(matrix.data_mut(), stride, |rows, output| {
                let output =
                    ArrayViewMut2::from_shape((rows.len(), stride), output).expect("whole rows");
                write_rows(rows, output.slice_move(s![.., ..column_count]))
            });
        Ok((matrix, results))
    }

    #[inline]
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    #[inline]
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// The length of a row with its padding.
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// All rows with their padding.
    #[inline]
    pub fn data(&self) -> &[T] {
        &self.data
    }

    #[inline]
    pub fn data_mut(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// A row without its padding. In a hot loop, iterate over [`PaddedMatrix::data`] instead.
    #[inline]
    pub fn row(&self, node: usize) -> &[T] {
        &self.data[node * self.stride..][..self.column_count]
    }

    #[inline]
    pub fn row_mut(&mut self, node: usize) -> &mut [T] {
        &mut self.data[node * self.stride..][..self.column_count]
    }

    /// Consecutive rows with their padding.
    #[inline]
    pub fn padded_rows(&self, nodes: Range<usize>) -> &[T] {
        &self.data[nodes.start * self.stride..nodes.end * self.stride]
    }

    /// Calls `update` on each node and its row, in parallel.
    pub fn for_each_row(&mut self, update: impl Fn(usize, &mut [T]) + Sync) {
        let Self { column_count, stride, .. } = *self;
        Chunks::uniform(self.row_count, 1 << 11).map_mut(self.data_mut(), stride, |nodes, rows| {
            let rows = nodes.zip(rows.chunks_exact_mut(stride));
            rows.for_each(|(node, row)| update(node, &mut row[..column_count]));
        });
    }

    /// Copies columns `source_start..` of `source` to columns `start..`, as many as both have.
    pub fn copy_columns<S: Scalar>(
        &mut self,
        start: usize,
        source: &PaddedMatrix<S>,
        source_start: usize,
    ) {
        let (data, stride, column_count) = (source.data(), source.stride, source.column_count);
        self.for_each_row(|node, row| {
            let pairs =
                row[start..].iter_mut().zip(&data[node * stride..][source_start..column_count]);
            pairs.for_each(|(new, old)| *new = T::cast_from(old.as_f64()));
        });
    }

    pub fn view(&self) -> ArrayView2<'_, T> {
        let padded = ArrayView2::from_shape((self.row_count, self.stride), self.data());
        padded.expect("data has row_count × stride items").slice_move(s![.., ..self.column_count])
    }

    pub fn to_array(&self) -> Array2<f64> {
        self.view().mapv(T::as_f64)
    }
}
