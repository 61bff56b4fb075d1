//! The symmetric diagonally dominant (SDD) matrix L + diagonal, with its components and null space.

use super::weak_coupling;
use crate::graph::{Components, Graph};
use crate::linalg::{PaddedMatrix, argmax_with_margin};
use crate::util::parallel::par_tabulate;

/// From this amplification on, only the factor's estimate detects the error of a weak region.
const SEVERE_AMPLIFICATION: f64 = 1e5;
/// `f32` is used if the amplification is below this, and the diagonal is within the next range.
const F32_MAX_AMPLIFICATION: f64 = 1e2;
const F32_DIAGONAL_RANGE: std::ops::Range<f64> = 1e-9..1e9;

/// L plus a non-negative diagonal, seen as a network of conductances: a diagonal entry joins its
/// node to ground, and an infinite one pins the node there.
pub(super) struct System<'a> {
    pub graph: Graph<'a>,
    pub components: Components,
    /// The added diagonal, with zeros at pinned nodes.
    pub added_diagonal: Vec<f64>,
    /// The reciprocal of the full diagonal. It is zero exactly at the nodes that are not unknowns.
    pub inverse_diagonal: Vec<f64>,
    /// The added diagonal and the weights to pinned neighbours.
    pub ground: Vec<f64>,
    /// The anchor of each floating component: one with no ground, where the matrix is singular.
    pub floating_anchors: Vec<Option<u32>>,
    pub totals: Vec<ComponentTotals>,
    /// What [`System::equilibrate`] multiplied each component's matrix by.
    pub matrix_scales: Vec<f64>,
    /// The component with the largest diagonal sum, which dominates the convergence rate.
    pub main_component: ComponentTotals,
    /// What a plain residual is multiplied by, so that a huge diagonal cannot overflow its square.
    pub plain_weight: f64,
    /// `inverse_diagonal` times the amplification, if there are weakly coupled regions.
    amplified_weights: Option<Vec<f64>>,
    max_amplification: f64,
    is_in_f32_range: bool,
}

/// Sums over the unknowns of one component.
#[derive(Clone, Copy, Default)]
pub(super) struct ComponentTotals {
    pub ground: f64,
    pub diagonal: f64,
    pub unknown_count: usize,
    /// The node with the largest `anchor_key`, which is its (ground, diagonal).
    pub anchor: Option<u32>,
    anchor_key: (f64, f64),
}

impl<'a> System<'a> {
    /// Rounding error accumulates at the anchor of a floating component, and must not cross a weak
    /// cut. So the anchor is the highest-degree node of `sources`, the right-hand side's support.
    pub fn new(
        graph: &Graph<'a>,
        components: Components,
        mut added_diagonal: Vec<f64>,
        sources: &[usize],
    ) -> Self {
        let rows = graph.csr();
        let inverse_diagonal = par_tabulate(added_diagonal.len(), |node| {
            let diagonal = rows.degree(node) + added_diagonal[node];
            if diagonal > 0.0 { diagonal.recip() } else { 0.0 }
        });
        let mut ground = added_diagonal.clone();
        for (node, added_diagonal) in added_diagonal
            .iter_mut()
            .enumerate()
            .filter(|(_, added_diagonal)| added_diagonal.is_infinite())
        {
            *added_diagonal = 0.0;
            rows.neighbours(node).for_each(|(other, weight)| ground[other] += f64::from(weight));
        }

        let mut totals = vec![ComponentTotals::default(); components.count()];
        let mut is_in_f32_range = true;
        for node in (0..inverse_diagonal.len()).filter(|&node| inverse_diagonal[node] > 0.0) {
            let total = &mut totals[components.labels()[node] as usize];
            let key = (ground[node], inverse_diagonal[node].recip());
            total.ground += key.0;
            total.diagonal += key.1;
            total.unknown_count += 1;
            if key > total.anchor_key {
                (total.anchor, total.anchor_key) = (Some(node as u32), key);
            }
            is_in_f32_range &= F32_DIAGONAL_RANGE.contains(&key.1);
        }
        for &node in sources.iter().filter(|&&node| inverse_diagonal[node] > 0.0) {
            let total = &mut totals[components.labels()[node] as usize];
            let key = (f64::INFINITY, inverse_diagonal[node].recip());
            if total.ground == 0.0 && key > total.anchor_key {
                (total.anchor, total.anchor_key) = (Some(node as u32), key);
            }
        }
        let floating_anchors =
            totals.iter().map(|total| total.anchor.filter(|_| total.ground == 0.0));
        let diagonals = totals.iter().rev().map(|&total| (total, total.diagonal));
        let (main_component, _) = argmax_with_margin(diagonals, |_| 0.0);

        let anchors = totals.iter().filter_map(|total| {
            Some((total.anchor?, if total.ground > 0.0 { total.ground } else { f64::INFINITY }))
        });
        let mut amplified_weights = weak_coupling::compute_amplifications(
            rows,
            &inverse_diagonal,
            &ground,
            anchors.collect(),
        );
        let max_amplification = amplified_weights.iter().flatten().copied().fold(1.0, f64::max);
        amplified_weights
            .iter_mut()
            .flatten()
            .zip(&inverse_diagonal)
            .for_each(|(amplification, inverse_diagonal)| *amplification *= inverse_diagonal);
        Self {
            graph: graph.clone(),
            floating_anchors: floating_anchors.collect(),
            matrix_scales: vec![1.0; totals.len()],
            totals,
            components,
            added_diagonal,
            inverse_diagonal,
            ground,
            main_component,
            plain_weight: (1e100 / main_component.diagonal).clamp(1e-208, 1.0),
            amplified_weights,
            max_amplification,
            is_in_f32_range,
        }
    }

    /// What each row of a residual is multiplied by before its norm is taken.
    pub fn residual_weights(&self) -> &[f64] {
        self.amplified_weights.as_ref().unwrap_or(&self.inverse_diagonal)
    }

    pub fn has_severe_weak_coupling(&self) -> bool {
        self.max_amplification >= SEVERE_AMPLIFICATION
    }

    pub fn supports_f32(&self) -> bool {
        self.is_in_f32_range && self.max_amplification < F32_MAX_AMPLIFICATION
    }

    pub fn is_singular(&self) -> bool {
        self.floating_anchors.iter().any(Option::is_some)
    }

    /// Makes a right-hand side consistent, by subtracting its mean on each floating component.
    pub fn project_rhs(&self, rhs: &mut PaddedMatrix<f64>) {
        let compute_l1_norms =
            |rhs: &PaddedMatrix<f64>| self.sum_floating_components(rhs, |_, value| value.abs());
        let before = compute_l1_norms(rhs);
        if self.subtract_imbalance(rhs, &before) {
            // A large mean leaves rounding error, which is all that remains of a constant column.
            self.subtract_imbalance(rhs, &compute_l1_norms(rhs));
            let (after, column_count) = (compute_l1_norms(rhs), rhs.column_count());
            for (node, component) in self.floating_nodes() {
                for (value, index) in rhs.row_mut(node).iter_mut().zip(component * column_count..) {
                    *value = if after[index] < f64::EPSILON * before[index] { 0.0 } else { *value };
                }
            }
        }
    }

    /// Makes the sums zero. Returns whether any exceeded rounding error, relative to `l1_norms`.
    fn subtract_imbalance(&self, rhs: &mut PaddedMatrix<f64>, l1_norms: &[f64]) -> bool {
        let (sums, column_count) =
            (self.sum_floating_components(rhs, |_, value| value), rhs.column_count());
        let is_significant = |index: usize| sums[index].abs() > 1e-13 * l1_norms[index];
        for (node, component) in self.floating_nodes() {
            let inverse_size = (self.components.sizes()[component] as f64).recip();
            for (value, index) in rhs.row_mut(node).iter_mut().zip(component * column_count..) {
                // Subtract rounding error from the non-zero entries only. Distributed evenly, it
                // would be a large source term in a weakly coupled region.
                if is_significant(index) {
                    *value -= sums[index] * inverse_size;
                } else if *value != 0.0 {
                    *value -= sums[index] * (value.abs() / l1_norms[index]);
                }
            }
        }
        (0..sums.len()).any(is_significant)
    }

    /// Subtracts the mean, weighted by `mass`, on each floating component.
    pub fn subtract_means(&self, matrix: &mut PaddedMatrix<f64>, mass: impl Fn(usize) -> f64) {
        let sums = self.sum_floating_components(matrix, |node, value| mass(node) * value);
        let mut masses = vec![0.0; self.floating_anchors.len()];
        self.floating_nodes().for_each(|(node, component)| masses[component] += mass(node));
        let column_count = matrix.column_count();
        for (node, component) in self.floating_nodes() {
            let (row, inverse_mass) = (matrix.row_mut(node), masses[component].recip());
            row.iter_mut()
                .zip(&sums[component * column_count..])
                .for_each(|(x, sum)| *x -= sum * inverse_mass);
        }
    }

    /// The nodes of floating components, each with its component.
    fn floating_nodes(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let components = self.components.labels().iter().map(|&component| component as usize);
        components.enumerate().filter(|&(_, component)| self.floating_anchors[component].is_some())
    }

    /// Component-by-column sums of `term(node, value)`.
    fn sum_floating_components(
        &self,
        matrix: &PaddedMatrix<f64>,
        term: impl Fn(usize, f64) -> f64,
    ) -> Vec<f64> {
        let mut sums = vec![0.0; self.floating_anchors.len() * matrix.column_count()];
        for (node, component) in self.floating_nodes() {
            let pairs = sums[component * matrix.column_count()..].iter_mut().zip(matrix.row(node));
            pairs.for_each(|(sum, &value)| *sum += term(node, value));
        }
        sums
    }
}
