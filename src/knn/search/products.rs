//! All pairwise dot products of two spans of sketches, as one matrix product (GEMM).

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, s};

use super::quantization::{KERNEL_ROWS, Kernel, Operands, SCALE_WORD, offset_codes};
use super::sketch::{SketchSpan, view_as_matrix};
use crate::util::cpu::{prefetch, prevent_unrolling, with_simd};

impl SketchSpan<'_> {
    /// Calls `visit` with the index of each of these sketches, a, and −2a·b for every target b.
    #[inline(always)]
    pub fn for_each_product_row(
        self,
        targets: SketchSpan<'_>,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, &mut [f32]),
    ) {
        let (row_count, column_count) = (self.norms.len(), targets.norms.len());
        if row_count == 0 || column_count == 0 {
            return;
        }
        // Integer products are so fast that they must stay in the cache until they are visited.
        let block_size = if self.is_quantized { 4 * KERNEL_ROWS } else { row_count };
        transpose(targets.values, self.width, &mut scratch.right);
        for first in (0..row_count).step_by(block_size) {
            let block = self.span(first..row_count.min(first + block_size));
            let products = match Kernel::detect().next().filter(|_| self.is_quantized) {
                Some(kernel) => block.multiply_codes(kernel, column_count, scratch),
                None => block.multiply_floats(column_count, scratch),
            };
            with_simd(
                #[inline(always)]
                || {
                    let rows = products.chunks_exact_mut(compute_stride(column_count));
                    for (index, row) in (first..).zip(rows) {
                        visit(index, &mut row[..column_count]);
                    }
                },
            );
        }
    }

    /// The products with the transposed sketches in `scratch.right`, in rows of the same stride.
    fn multiply_floats(self, column_count: usize, scratch: &mut Scratch) -> &mut [f32] {
        let (row_count, stride) = (self.norms.len(), compute_stride(column_count));
        let output = grow_buffer(&mut scratch.products, row_count * stride);
        let table =
            ArrayViewMut2::from_shape((row_count, stride), &mut *output).expect("same size");
        let left = transpose(self.values, self.width, &mut scratch.left);
        let right = view_as_matrix(grow_buffer(&mut scratch.right, self.width * stride), stride);
        let columns = s![.., ..column_count];
        general_mat_mul(
            -2.0,
            &left.t(),
            &right.slice(columns),
            0.0,
            &mut table.slice_move(columns),
        );
        output
    }

    /// Like [`SketchSpan::multiply_floats`], for quantized sketches.
    fn multiply_codes(
        self,
        kernel: Kernel,
        column_count: usize,
        scratch: &mut Scratch,
    ) -> &mut [f32] {
        let (row_count, width, stride) =
            (self.norms.len(), self.width, compute_stride(column_count));
        let padded_count = row_count.next_multiple_of(KERNEL_ROWS);
        let left = grow_buffer(&mut scratch.left, padded_count * width);
        let right = &*grow_buffer(&mut scratch.right, width * stride);
        let output = grow_buffer(&mut scratch.products, padded_count * stride);
        with_simd(
            #[inline(always)]
            || {
                offset_codes(self.values, left);
                kernel.multiply(Operands {
                    left,
                    row_count,
                    width,
                    right,
                    column_count,
                    stride,
                    output,
                });
                let scales = &right[(width - SCALE_WORD) * stride..][..stride];
                for (row, words) in
                    output.chunks_exact_mut(stride).zip(self.values.chunks_exact(width))
                {
                    let factor = -2.0 * words[width - SCALE_WORD];
                    let blocks = row.as_chunks_mut::<BLOCK_SIZE>().0.iter_mut();
                    for (products, scales) in blocks.zip(scales.as_chunks::<BLOCK_SIZE>().0) {
                        *products = std::array::from_fn(|lane| {
                            products[lane].to_bits() as i32 as f32 * (factor * scales[lane])
                        });
                        prevent_unrolling();
                    }
                }
            },
        );
        &mut output[..row_count * stride]
    }
}

/// The estimated nanoseconds to compare two sketches of `word_count` words. It is the same on every
/// processor, so that they all select the same algorithm.
pub(super) fn estimate_pair_cost(word_count: usize) -> f64 {
    (word_count + 16) as f64 / 64.0
}

/// Per-thread buffers that are reused between products.
#[derive(Default)]
pub(super) struct Scratch {
    pub left: Vec<f32>,
    right: Vec<f32>,
    pub products: Vec<f32>,
}

/// `length` values of `buffer` from its first cache line boundary. They keep their contents
/// unless the buffer grows.
pub(super) fn grow_buffer(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize((length + BLOCK_SIZE).max(buffer.len()), 0.0);
    let start = buffer.as_ptr().addr().wrapping_neg() / size_of::<f32>() % BLOCK_SIZE;
    &mut buffer[start..][..length]
}

/// A stride of an odd number of cache lines avoids cache set conflicts within a column.
#[inline(always)]
fn compute_stride(column_count: usize) -> usize {
    (column_count.div_ceil(BLOCK_SIZE) | 1) * BLOCK_SIZE
}

/// The transpose of rows of `width` values. GEMM packs this layout with plain copies, but
/// row-major input with gather instructions, which take several times as long as this transpose.
#[inline(never)]
pub(super) fn transpose<'b>(
    values: &[f32],
    width: usize,
    buffer: &'b mut Vec<f32>,
) -> ArrayView2<'b, f32> {
    let row_count = values.len() / width;
    let stride = compute_stride(row_count);
    let buffer = grow_buffer(buffer, width.next_multiple_of(BLOCK_SIZE) * stride);
    with_simd(
        #[inline(always)]
        || {
            for first in (0..row_count).step_by(BLOCK_SIZE) {
                for column in (0..width).step_by(BLOCK_SIZE) {
                    // The hardware does not prefetch strided reads, so fetch the next rows in order.
                    for line in column..column + BLOCK_SIZE {
                        prefetch(values, (first + BLOCK_SIZE) * width + line * BLOCK_SIZE);
                    }
                    // A block may overrun into other rows; those values fall outside the result.
                    let (source, mut block) =
                        (&values[first * width + column..], [[0.0; BLOCK_SIZE]; BLOCK_SIZE]);
                    if source.len() >= (BLOCK_SIZE - 1) * width + BLOCK_SIZE {
                        for (row, destination) in block.iter_mut().enumerate() {
                            destination.copy_from_slice(&source[row * width..][..BLOCK_SIZE]);
                        }
                    } else {
                        for (destination, start) in
                            block.iter_mut().zip((0..source.len()).step_by(width))
                        {
                            match source[start..].first_chunk() {
                                Some(row) => *destination = *row,
                                None => destination[..source.len() - start]
                                    .copy_from_slice(&source[start..]),
                            }
                        }
                    }
                    let block = interleave_halves(&interleave_halves(&interleave_halves(
                        &interleave_halves(&block),
                    )));
                    for (row, destination) in (column..).zip(block) {
                        buffer[row * stride + first..][..BLOCK_SIZE].copy_from_slice(&destination);
                    }
                }
            }
        },
    );
    view_as_matrix(buffer, stride).slice_move(s![..width, ..row_count])
}

const BLOCK_SIZE: usize = 16;

/// A perfect shuffle of the two halves, which compiles to SIMD. Four of them transpose a block.
#[inline(always)]
fn interleave_halves(block: &[[f32; BLOCK_SIZE]; BLOCK_SIZE]) -> [[f32; BLOCK_SIZE]; BLOCK_SIZE] {
    let mut result = [[0.0; BLOCK_SIZE]; BLOCK_SIZE];
    let ((first, second), pairs) = (
        block.as_flattened().split_at(BLOCK_SIZE * BLOCK_SIZE / 2),
        result.as_flattened_mut().as_chunks_mut::<2>().0,
    );
    for ((pair, &a), &b) in pairs.iter_mut().zip(first).zip(second) {
        *pair = [a, b];
    }
    result
}
