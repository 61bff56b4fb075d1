//! Forward and backward substitution with the approximate Cholesky factor.
//!
//! A part's entries are one flat list, so the loops have no branch to mispredict, and its rows stay
//! in cache. All columns of a row are one SIMD vector.

use super::factor::{Factor, Level, Part};
use crate::linalg::Scalar;
use crate::linalg::lanes::{as_rows, as_rows_mut, map_lanes, prevent_cross_row_simd, sum_partials};
use crate::util::cpu::with_simd;
use crate::util::parallel::par_map;

impl<T: Scalar> Factor<T> {
    /// The number of workspace rows that [`Factor::apply`] needs, beyond one per node.
    pub fn count_extra_rows(&self) -> usize {
        self.levels[1..].iter().map(|level| level.row_count).sum()
    }

    /// Leaves M⁻¹r at the start of the workspace, and returns rᵀM⁻¹r.
    pub fn apply<const LANES: usize>(&self, rhs: &[T], workspace: &mut [T]) -> [f64; LANES] {
        let (rows, deeper) = workspace.split_at_mut(rhs.len());
        rows[self.levels[0].row_count * LANES..].fill(T::zero());
        apply(&self.levels, as_rows(rhs), as_rows_mut(rows), as_rows_mut(deeper))
    }
}

/// Solves the first of `levels` in `rows`, and the others in `deeper`.
fn apply<T: Scalar, const LANES: usize>(
    levels: &[Level<T>],
    rhs: &[[T; LANES]],
    rows: &mut [[T; LANES]],
    deeper: &mut [[T; LANES]],
) -> [f64; LANES] {
    let (level, rows) = (&levels[0], &mut rows[..levels[0].row_count]);
    let parts = rows.chunks_mut(level.part_size).zip(&level.parts).enumerate();
    let mut energies = par_map(parts, |(index, (rows, part))| {
        let span = index * level.part_size..index * level.part_size + rows.len();
        if let Some(sources) = level.sources.get(span.clone()) {
            rows.iter_mut().zip(sources).for_each(|(row, &source)| *row = rhs[source as usize]);
        } else {
            rows.copy_from_slice(&rhs[span]);
        }
        part.substitute_forward(rows)
    });
    if let Some(next) = levels.get(1) {
        let (next_rows, rest) = deeper.split_at_mut(next.row_count);
        energies.push(apply(&levels[1..], rows, next_rows, rest));
    }
    let parts = rows.chunks_mut(level.part_size).zip(&level.parts);
    par_map(parts, |(rows, part)| part.substitute_backward(deeper, rows));
    sum_partials(energies)
}

impl<T: Scalar> Part<T> {
    fn substitute_forward<const LANES: usize>(&self, rows: &mut [[T; LANES]]) -> [f64; LANES] {
        with_simd(
            #[inline(always)]
            || {
                for entry in &self.entries {
                    let (from, to) = (rows[entry.from as usize], &mut rows[entry.to as usize]);
                    *to = map_lanes(|lane| to[lane] + entry.multiplier * from[lane]);
                }
                let mut energy = [0.0; LANES];
                for (row, &inverse) in rows.iter().zip(&self.inverse_pivots) {
                    energy = map_lanes(|l| energy[l] + (row[l] * inverse * row[l]).as_f64());
                }
                energy
            },
        )
    }

    fn substitute_backward<const LANES: usize>(
        &self,
        deeper: &[[T; LANES]],
        rows: &mut [[T; LANES]],
    ) {
        with_simd(
            #[inline(always)]
            || {
                for (row, &inverse) in rows.iter_mut().zip(&self.inverse_pivots) {
                    prevent_cross_row_simd::<LANES>();
                    *row = map_lanes(|lane| row[lane] * inverse);
                }
                for &(row, deeper_row) in &self.boundary {
                    rows[row as usize] = deeper[deeper_row as usize];
                }
                for entry in self.entries.iter().rev() {
                    let (to, from) = (rows[entry.to as usize], &mut rows[entry.from as usize]);
                    *from = map_lanes(|lane| from[lane] + entry.multiplier * to[lane]);
                }
            },
        );
    }
}
