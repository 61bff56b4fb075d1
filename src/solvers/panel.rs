//! A panel: the right-hand sides that PCG solves together, with their norms.

use super::system::System;
use crate::linalg::lanes::{map_lanes, max_fast, max_partials};
use crate::linalg::{PANEL_WIDTH, PaddedMatrix};
use crate::util::error::{Error, Result};
use crate::util::parallel::{Chunks, par_map, sum_columns};

pub(super) const SOLUTION_OVERFLOW: &str =
    "the solution overflows the range of f64: rescale the values";

/// The scales and the convergence state of at most [`PANEL_WIDTH`] columns.
pub(super) struct Panel {
    /// The largest entry of each column of D⁻¹b.
    pub units: [f64; PANEL_WIDTH],
    /// The norms of the columns of D⁻¹b and of b, in those units.
    pub norms: [[f64; PANEL_WIDTH]; 2],
    /// Whether the solution is still all zeros.
    pub is_zero: bool,
    pub iterations: usize,
    pub residual: f64,
}

impl Panel {
    /// Measures the right-hand side, and zeroes the solution wherever it is known to be zero.
    pub fn new(
        system: &System<'_>,
        rhs: &PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Result<Self> {
        let (inverse, column_count, stride) =
            (&system.inverse_diagonal, rhs.column_count(), rhs.stride());
        let chunks = Chunks::uniform(rhs.row_count(), 1 << 12);
        let partials = chunks.map(|nodes| {
            let is_source = |&node: &usize| inverse[node] > 0.0 && has_nonzero(rhs.row(node));
            let sources: Vec<usize> = nodes.filter(is_source).collect();
            let mut maxima = [0.0; PANEL_WIDTH];
            for &node in &sources {
                let pairs = maxima.iter_mut().zip(rhs.row(node));
                pairs.for_each(|(max, value)| *max = max_fast(*max, value.abs() * inverse[node]));
            }
            (sources, maxima)
        });
        let maxima = max_partials(partials.iter().map(|partial| partial.1));
        let zero_columns: Vec<usize> =
            (0..column_count).filter(|&column| maxima[column] < f64::MIN_POSITIVE).collect();
        let units = maxima.map(|max| if max < f64::MIN_POSITIVE { 1.0 } else { max });
        let scales = units.map(f64::recip);
        let squares = par_map(&partials, |(sources, _)| {
            let mut squares = [0.0; 2 * PANEL_WIDTH];
            for &node in sources {
                for (column, (value, scale)) in rhs.row(node).iter().zip(scales).enumerate() {
                    squares[column] += (value * scale * inverse[node]).powi(2);
                    squares[PANEL_WIDTH + column] += (value * scale * system.plain_weight).powi(2);
                }
            }
            squares
        });
        let squares = sum_columns(&squares, 2 * PANEL_WIDTH);
        if squares.iter().any(|square| !square.is_finite()) {
            return Err(Error::Numerical(SOLUTION_OVERFLOW.into()));
        }
        let compute_norm = |square: f64| if square > 0.0 { square.sqrt() } else { 1.0 };
        let norms =
            [0, PANEL_WIDTH].map(|first| map_lanes(|lane| compute_norm(squares[first + lane])));
        let has_guess = chunks.map_mut(solution.data_mut(), stride, |nodes, rows| {
            // Write before reading, so that a newly mapped page faults once rather than twice.
            rows[0] = std::hint::black_box(rows[0]);
            let has_guess = has_nonzero(rows);
            for (node, row) in nodes.zip(rows.chunks_exact_mut(stride)).filter(|_| has_guess) {
                zero_columns.iter().for_each(|&column| row[column] = 0.0);
                if inverse[node] == 0.0 {
                    row.fill(0.0);
                }
            }
            has_guess
        });
        let is_zero = !has_guess.contains(&true);
        Ok(Self { units, norms, is_zero, iterations: 0, residual: 1.0 })
    }
}

fn has_nonzero(values: &[f64]) -> bool {
    values.iter().fold(0, |bits, value| bits | value.to_bits()) != 0
}
