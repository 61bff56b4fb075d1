//! Transposes between the rows of a matrix and tiles, which have one [`Lanes`] per column.

use super::lanes::{LANES, Lanes};
use crate::linalg::PaddedMatrix;
use crate::util::cpu::{prevent_unrolling, with_simd};
use crate::util::parallel::Chunks;

/// Loads the rows of up to 16 `nodes`, from `first_column` on. Unused lanes are zero.
#[inline(always)]
pub(crate) fn load_tile(
    matrix: &PaddedMatrix<f32>,
    nodes: &[u32],
    first_column: usize,
    columns: &mut [Lanes],
) {
    let (data, stride) = (matrix.data(), matrix.stride());
    if nodes.len() < LANES {
        columns.fill(Lanes::ZERO);
    }
    for (lane, &node) in (0..LANES).zip(nodes) {
        for (column, &value) in
            columns.iter_mut().zip(&data[node as usize * stride + first_column..])
        {
            column.0[lane] = value;
            prevent_unrolling();
        }
    }
}

/// Fills `matrix` in parallel, one tile of 16 nodes by one group of `width` columns at a time.
///
/// `write_tile` gets the nodes, the group's index, a `scratch` value and the output. Mark it
/// `#[inline(always)]`, so that it is vectorised.
pub(crate) fn fill_by_tiles<S>(
    matrix: &mut PaddedMatrix<f32>,
    width: usize,
    scratch: impl Fn() -> S + Sync,
    write_tile: impl Fn(&[u32], usize, &mut S, &mut [Lanes]) + Sync,
) {
    let (stride, group_count) = (matrix.stride(), matrix.column_count() / width);
    Chunks::uniform(matrix.row_count(), 64 * LANES).map_mut(
        matrix.data_mut(),
        stride,
        |nodes, rows| {
            let nodes: Vec<u32> = nodes.map(|node| node as u32).collect();
            let (mut scratch, mut columns) = (scratch(), vec![Lanes::ZERO; width]);
            with_simd(
                #[inline(always)]
                || {
                    for (nodes, rows) in nodes.chunks(LANES).zip(rows.chunks_mut(LANES * stride)) {
                        for group in 0..group_count {
                            write_tile(nodes, group, &mut scratch, &mut columns);
                            for (lane, row) in (0..LANES).zip(rows.chunks_exact_mut(stride)) {
                                for (value, column) in row[group * width..].iter_mut().zip(&columns)
                                {
                                    *value = column.0[lane];
                                    prevent_unrolling();
                                }
                            }
                        }
                    }
                },
            );
        },
    );
}
