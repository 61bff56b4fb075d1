//! Low-dimensional sketches of points, whose distances are lower bounds on the exact ones.
//!
//! A sketch is a point's coordinates on some orthonormal axes followed by the norm of the
//! residual. Exact searches use sketches only to prune targets, with a margin for rounding error.
//! Sketches are `f32` or [quantized](super::quantization).

use std::ops::Range;

use ndarray::ArrayView2;

use super::quantization::{ERROR_WORD, count_words, quantize};
use crate::util::cpu::{prefetch_row, with_simd};
use crate::util::error::Result;
use crate::util::memory::Buffer;

/// An absolute margin for squares that underflow in `f32`.
pub(super) const UNDERFLOW_MARGIN: f32 = 1e-30;

pub(super) fn view_as_matrix(values: &[f32], width: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / width, width), values).expect("whole rows")
}

/// The sketches of some points, row-major.
pub(super) struct Sketches {
    pub values: Buffer<f32>,
    /// The squared norm of each sketch.
    pub norms: Vec<f32>,
    /// The number of 32-bit words per sketch.
    pub width: usize,
    pub is_quantized: bool,
}

impl Sketches {
    pub fn count(&self) -> usize {
        self.norms.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    pub fn span(&self, range: Range<usize>) -> SketchSpan<'_> {
        self.all().span(range)
    }

    pub fn all(&self) -> SketchSpan<'_> {
        let Self { width, is_quantized, .. } = *self;
        SketchSpan { values: &self.values, norms: &self.norms, width, is_quantized }
    }

    pub fn into_quantized(mut self) -> Result<Self> {
        let width = count_words(self.width);
        let mut values = Buffer::zeros(self.count() * width)?;
        quantize_rows(&mut self.values, self.width, &mut values, &mut self.norms);
        Ok(Self { values, norms: self.norms, width, is_quantized: true })
    }

    /// Moves the sketch at `order[index]` to `index`, in place, by following permutation cycles.
    pub fn reorder(&mut self, order: &[u32]) {
        self.norms = order.iter().map(|&source| self.norms[source as usize]).collect();
        let (values, width) = (&mut *self.values, self.width);
        let (mut is_moved, mut saved) = (vec![false; order.len()], vec![0.0; width]);
        for start in 0..order.len() {
            let mut index = start;
            if !is_moved[start] {
                saved.copy_from_slice(&values[start * width..][..width]);
            }
            while !std::mem::replace(&mut is_moved[index], true) {
                let source = order[index] as usize;
                if source == start {
                    values[index * width..][..width].copy_from_slice(&saved);
                } else {
                    values.copy_within(source * width..(source + 1) * width, index * width);
                }
                index = source;
            }
        }
    }
}

/// Consecutive sketches.
#[derive(Clone, Copy)]
pub(super) struct SketchSpan<'a> {
    pub values: &'a [f32],
    pub norms: &'a [f32],
    pub width: usize,
    pub is_quantized: bool,
}

impl SketchSpan<'_> {
    #[inline(always)]
    pub fn span(self, range: Range<usize>) -> Self {
        let values = &self.values[range.start * self.width..range.end * self.width];
        Self { values, norms: &self.norms[range], ..self }
    }

    /// An upper bound on the distance by which quantization moved a sketch.
    #[inline(always)]
    pub fn get_error(self, index: usize) -> f32 {
        if self.is_quantized { self.values[(index + 1) * self.width - ERROR_WORD] } else { 0.0 }
    }
}

/// A reusable buffer that makes scattered sketches consecutive.
#[derive(Default)]
pub(super) struct SketchBuffer {
    values: Vec<f32>,
    norms: Vec<f32>,
}

impl SketchBuffer {
    pub fn gather(&mut self, source: SketchSpan<'_>, indices: &[u32]) -> SketchSpan<'_> {
        const PREFETCH_DISTANCE: usize = 4;
        let SketchSpan { width, is_quantized, .. } = source;
        self.values.clear();
        self.norms.clear();
        self.norms.extend(indices.iter().map(|&index| source.norms[index as usize]));
        for (position, &index) in indices.iter().enumerate() {
            if let Some(&later) = indices.get(position + PREFETCH_DISTANCE) {
                prefetch_row(source.values, later as usize, width);
            }
            self.values.extend_from_slice(&source.values[index as usize * width..][..width]);
        }
        SketchSpan { values: &self.values, norms: &self.norms, width, is_quantized }
    }
}

/// Quantizes rows of `width` values, which are overwritten, into the zeroed `words`.
pub(super) fn quantize_rows(
    values: &mut [f32],
    width: usize,
    words: &mut [f32],
    norms: &mut [f32],
) {
    let rows = values.chunks_exact_mut(width).zip(words.chunks_exact_mut(count_words(width)));
    with_simd(
        #[inline(always)]
        || {
            for ((sketch, words), norm) in rows.zip(norms) {
                *norm = quantize(sketch, words);
            }
        },
    );
}
