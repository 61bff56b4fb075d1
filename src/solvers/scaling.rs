//! Equilibration of components by powers of two, which add no rounding error.
//!
//! Components are independent systems, but conjugate gradients has one step size and one residual
//! norm per column. Without scaling, a component with large values or weights dominates both.

use super::panel::SOLUTION_OVERFLOW;
use super::system::System;
use crate::graph::{Array, Graph};
use crate::linalg::PaddedMatrix;
use crate::util::error::{Error, Result};

/// The matrix is scaled if the components' mean diagonals differ by more than this ratio.
const MAX_DIAGONAL_RATIO: f64 = 4096.0;
/// Scaling moves no weight out of this range, so that it stays a normal `f32`.
const WEIGHT_RANGE: (f64, f64) = (1e-30, 1e30);

impl System<'_> {
    /// Scales each component's matrix to a mean diagonal near one, if they differ widely.
    /// `sources` are those of [`System::new`].
    pub fn equilibrate(self, sources: &[usize]) -> Result<Self> {
        let active = || self.totals.iter().filter(|total| total.unknown_count > 0);
        let means = || active().map(|total| total.diagonal / total.unknown_count as f64);
        if means().fold(0.0, f64::max) <= MAX_DIAGONAL_RATIO * means().fold(f64::MAX, f64::min) {
            return Ok(self);
        }
        let (rows, labels) = (self.graph.csr(), self.components.labels());
        let mut scales: Vec<f64> =
            self.totals.iter().map(|total| total.unknown_count as f64 / total.diagonal).collect();
        for (node, &label) in labels.iter().enumerate() {
            for weight in rows.neighbours(node).map(|(_, weight)| f64::from(weight)) {
                let (min, max) = (WEIGHT_RANGE.0 / weight, WEIGHT_RANGE.1 / weight);
                scales[label as usize] = scales[label as usize].clamp(min.min(1.0), max.max(1.0));
            }
        }
        scales.iter_mut().for_each(|scale| *scale = round_to_power_of_two(*scale));

        let get_scale = |node: usize| scales[labels[node] as usize];
        let mut weights = Vec::with_capacity(rows.targets().len());
        let mut added = Vec::with_capacity(labels.len());
        for node in 0..labels.len() {
            let scale = get_scale(node);
            weights.extend(rows.neighbours(node).map(|(_, w)| (f64::from(w) * scale) as f32));
            let is_unknown = self.inverse_diagonal[node] > 0.0;
            added.push(if is_unknown { self.added_diagonal[node] * scale } else { f64::INFINITY });
        }
        let graph = Graph::from_canonical_arrays(
            Array::from_owner(rows.offsets().to_vec()),
            Array::from_owner(rows.targets().to_vec()),
            Some(Array::from_owner(weights)),
            self.graph.cleaning(),
        )?;
        let mut system = System::new(&graph, self.components, added, sources);
        system.matrix_scales = scales;
        Ok(system)
    }

    /// Whether more than one component has unknowns.
    pub fn is_decoupled(&self) -> bool {
        self.totals.iter().filter(|total| total.unknown_count > 0).nth(1).is_some()
    }
}

/// A factor for the solution in each component and column.
pub(super) struct SolutionScales {
    /// Component by column. It is zero where the right-hand side, and so the solution, is zero.
    factors: Vec<f64>,
}

impl SolutionScales {
    /// Scales `rhs`, and the initial guess in `solution`, for the equilibrated matrix.
    ///
    /// With c components, ‖D⁻¹b‖² becomes about the component's share of the unknowns, and at least
    /// 1/c. So a large component sets the norm, and no small one is negligible in it.
    pub fn apply(
        system: &System<'_>,
        rhs: &mut PaddedMatrix<f64>,
        solution: &mut PaddedMatrix<f64>,
    ) -> Self {
        let (labels, column_count) = (system.components.labels(), rhs.column_count());
        let mut norms = vec![ScaledNorm::default(); system.totals.len() * column_count];
        for (node, &label) in labels.iter().enumerate() {
            let inverse = system.inverse_diagonal[node] * system.matrix_scales[label as usize];
            let pairs = norms[label as usize * column_count..].iter_mut().zip(rhs.row(node));
            pairs.for_each(|(norm, value)| norm.add(value.abs() * inverse));
        }
        let counts = || system.totals.iter().map(|total| total.unknown_count);
        let unknown_count = counts().sum::<usize>() as f64;
        let min_share = (counts().filter(|&count| count > 0).count() as f64).recip();
        let mut factors = Vec::with_capacity(norms.len());
        for (count, norms) in counts().zip(norms.chunks_exact(column_count)) {
            let share = (count as f64 / unknown_count).max(min_share);
            factors.extend(norms.iter().map(|norm| match norm.max {
                0.0 => 0.0,
                max => round_to_power_of_two((share / norm.sum_squares).sqrt() / max),
            }));
        }
        let scales = Self { factors };
        scales.map_entries(system, rhs, |value, factor, scale| value * scale * factor);
        scales.map_entries(system, solution, |value, factor, _| value * factor);
        scales
    }

    /// Restores the solution's own scale.
    pub fn revert(&self, system: &System<'_>, solution: &mut PaddedMatrix<f64>) -> Result<()> {
        let unscale = |value, factor, _| if factor > 0.0 { value / factor } else { 0.0 };
        self.map_entries(system, solution, unscale);
        if solution.data().iter().fold(true, |all, value| all & value.is_finite()) {
            Ok(())
        } else {
            Err(Error::Numerical(SOLUTION_OVERFLOW.into()))
        }
    }

    /// Replaces each entry by `map(entry, solution factor, matrix scale)`.
    fn map_entries(
        &self,
        system: &System<'_>,
        matrix: &mut PaddedMatrix<f64>,
        map: impl Fn(f64, f64, f64) -> f64 + Sync,
    ) {
        matrix.for_each_row(|node, row| {
            let component = system.components.labels()[node] as usize;
            let (factors, scale) =
                (&self.factors[component * row.len()..], system.matrix_scales[component]);
            row.iter_mut().zip(factors).for_each(|(x, &factor)| *x = map(*x, factor, scale));
        });
    }
}

/// A Euclidean norm as `max`·√`sum_squares`, which neither overflows nor underflows.
#[derive(Clone, Copy, Default)]
struct ScaledNorm {
    max: f64,
    sum_squares: f64,
}

impl ScaledNorm {
    fn add(&mut self, magnitude: f64) {
        if magnitude > self.max {
            self.sum_squares = 1.0 + self.sum_squares * (self.max / magnitude).powi(2);
            self.max = magnitude;
        } else if magnitude > 0.0 {
            self.sum_squares += (magnitude / self.max).powi(2);
        }
    }
}

/// The nearest power of two within 10^±300, and one for NaN.
fn round_to_power_of_two(value: f64) -> f64 {
    const EXPONENT_MASK: u64 = 0x7ff << 52;
    let value = if value.is_nan() { 1.0 } else { value.clamp(1e-300, 1e300) };
    f64::from_bits((value * std::f64::consts::SQRT_2).to_bits() & EXPONENT_MASK)
}
