//! Orthogonal projection of points to sketches, with bounds on its rounding error.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use super::lists::SearchRequest;
use super::products::{Scratch, grow_buffer, transpose};
use super::quantization::count_words;
use super::sketch::{Sketches, quantize_rows};
use crate::knn::space::MetricSpace;
use crate::linalg::lanes::squared_norm;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::try_par_map;

#[derive(Clone)]
pub(super) struct Projection {
    /// One axis per row. Without axes, a sketch is the whole position.
    axes: Option<Array2<f32>>,
    column_count: usize,
    is_quantized: bool,
}

impl Projection {
    pub fn identity(column_count: usize) -> Self {
        Self { axes: None, column_count, is_quantized: false }
    }

    /// The axes are stored column-major, the layout that a matrix product packs fastest.
    pub fn onto(axes: ArrayView2<'_, f32>) -> Self {
        let column_major = axes.t().as_standard_layout().into_owned().reversed_axes();
        Self { column_count: axes.ncols(), axes: Some(column_major), is_quantized: false }
    }

    pub fn with_quantization(self, is_quantized: bool) -> Self {
        Self { is_quantized, ..self }
    }

    pub fn is_quantized(&self) -> bool {
        self.is_quantized
    }

    /// The number of coordinates, excluding the residual norm.
    pub fn coordinate_count(&self) -> usize {
        self.axes.as_ref().map_or(self.column_count, Array2::nrows)
    }

    pub fn width(&self) -> usize {
        self.coordinate_count() + usize::from(self.axes.is_some())
    }

    /// The number of 32-bit words that store a sketch.
    pub fn word_count(&self) -> usize {
        if self.is_quantized { count_words(self.width()) } else { self.width() }
    }

    /// An upper bound on the rounding error of a point's coordinates, relative to its norm.
    pub fn coordinate_error(&self) -> f32 {
        let sum_error = |axes: &Array2<f32>| {
            (self.column_count + 8) as f32 * (axes.nrows() as f32).sqrt() / 2.0
        };
        (self.axes.as_ref().map_or(0.0, sum_error) + 1.0) * f32::EPSILON
    }

    /// An upper bound on the rounding error of |a|² + |b|² − 2a·b, relative to |a|² + |b|².
    pub fn distance_error(&self) -> f32 {
        8.0 * self.coordinate_error() + (self.width() + 8) as f32 * f32::EPSILON
    }

    /// The indices and the sketches of the queries in `span`.
    pub fn sketch_queries(
        &self,
        request: &SearchRequest<'_>,
        span: Range<usize>,
    ) -> Result<(Vec<u32>, Sketches)> {
        let queries: Vec<u32> = span.map(|query| query as u32).collect();
        let rows: Vec<u32> = queries.iter().map(|&query| request.row(query)).collect();
        Ok((queries, self.sketch_rows(request.queries, &rows)?))
    }

    pub fn sketch_rows(&self, space: &MetricSpace<'_>, rows: &[u32]) -> Result<Sketches> {
        const ROWS_PER_TASK: usize = 256;
        let (width, is_quantized) = (self.width(), self.is_quantized);
        let word_count = self.word_count();
        let (mut values, mut norms) =
            (Buffer::zeros(rows.len() * word_count)?, vec![0.0; rows.len()]);
        let chunks =
            values.chunks_mut(ROWS_PER_TASK * word_count).zip(norms.chunks_mut(ROWS_PER_TASK));
        try_par_map(
            chunks.zip(rows.chunks(ROWS_PER_TASK)),
            |((words, norms), rows), (scratch, buffer): &mut (Scratch, _)| {
                let mut write_sketches = |values: &mut [f32]| match &self.axes {
                    Some(axes) => self.project(axes, space, rows, (values, norms), scratch),
                    None => write_positions(space, rows, values, norms),
                };
                if is_quantized {
                    let values = grow_buffer(buffer, rows.len() * width);
                    write_sketches(values);
                    quantize_rows(values, width, words, norms);
                } else {
                    write_sketches(words);
                }
                Ok(())
            },
        )?;
        Ok(Sketches { values, norms, width: word_count, is_quantized })
    }

    fn project(
        &self,
        axes: &Array2<f32>,
        space: &MetricSpace<'_>,
        rows: &[u32],
        (sketches, norms): (&mut [f32], &mut [f32]),
        scratch: &mut Scratch,
    ) {
        let (width, positions) =
            (self.width(), grow_buffer(&mut scratch.products, rows.len() * self.column_count));
        write_positions(space, rows, positions, norms);
        let positions = transpose(positions, self.column_count, &mut scratch.left);
        let table =
            ArrayViewMut2::from_shape((rows.len(), width), &mut *sketches).expect("whole rows");
        let mut coordinates = table.slice_move(s![.., ..width - 1]);
        general_mat_mul(1.0, &positions.t(), &axes.t(), 0.0, &mut coordinates);
        // Overestimating the norm, and so the residual, keeps the lower bounds valid.
        let inflation = 1.0 + 4.0 * self.coordinate_error();
        for (sketch, norm) in sketches.chunks_exact_mut(width).zip(norms) {
            *norm *= inflation;
            sketch[width - 1] = (*norm - squared_norm(&sketch[..width - 1])).max(0.0).sqrt();
        }
    }
}

fn write_positions(
    space: &MetricSpace<'_>,
    rows: &[u32],
    positions: &mut [f32],
    norms: &mut [f32],
) {
    with_simd(
        #[inline(always)]
        || {
            let outputs = positions.chunks_exact_mut(space.column_count()).zip(norms);
            for (index, (position, norm)) in outputs.enumerate() {
                space.prefetch(rows[(index + 2).min(rows.len() - 1)]);
                space.write_f32_position(rows[index], position);
                *norm = squared_norm(position);
            }
        },
    );
}
