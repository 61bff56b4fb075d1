//! The grounded Laplacian L + γI whose inverse defines resistances, and random right-hand sides.

use crate::graph::sampling::hash_node_pair;
use crate::graph::{CsrView, Graph};
use crate::linalg::PaddedMatrix;
use crate::solvers::Solver;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The number of right-hand sides solved at once: one for each byte of a random `u64`.
pub(super) const LANES: usize = 8;

/// The solver cannot resolve a cut whose weight, relative to the graph's volume, is below this.
const MIN_SOLVABLE_CUT: f64 = 1e-12;
/// The diagonal shift that regularizes such a graph, as a fraction of each node's degree.
pub(super) const DIAGONAL_SHIFT: f64 = 1e-8;

/// The diagonal that is added to a graph's Laplacian, and the solver tolerance for the sum.
pub(super) struct GroundedSystem {
    /// The ridge, plus the diagonal shift if there is one, at each node.
    pub diagonal: Vec<f64>,
    /// Whether there is a diagonal shift, which masks the weakest cuts.
    pub is_shifted: bool,
    /// A residual tolerance small enough to resolve the weakest cut. At 1e-2, the estimate for a
    /// bridge between two cliques is 1% of its resistance.
    pub tolerance: f64,
}

impl GroundedSystem {
    pub fn new(rows: CsrView<'_>, degrees: &[f64], ridge: f64) -> Self {
        let min_weight = rows.weight_range().map_or(1.0, |[min, _]| min);
        let max_degree = degrees.iter().copied().fold(0.0, f64::max);
        let volume: f64 = degrees.iter().sum();
        // No eigenvalue of D⁻¹(L + γI) that a single cut causes is much below this.
        let weakest = (ridge / (max_degree + ridge)).max(f64::from(min_weight) / volume);
        let is_shifted = weakest < MIN_SOLVABLE_CUT;
        let (shift, weakest) =
            if is_shifted { (DIAGONAL_SHIFT, DIAGONAL_SHIFT) } else { (0.0, weakest) };
        // Such a ridge changes no resistance, and adds a large constant that costs precision.
        let is_negligible =
            !is_shifted && ridge * (degrees.len() as f64) < MIN_SOLVABLE_CUT * volume;
        let ridge = if is_negligible { 0.0 } else { ridge };
        Self {
            diagonal: degrees.iter().map(|degree| ridge + shift * degree).collect(),
            is_shifted,
            tolerance: (0.3 * (weakest / degrees.len() as f64).sqrt()).clamp(1e-10, 1e-2),
        }
    }

    pub fn build_solver<'a>(&self, graph: &Graph<'a>, progress: &Progress) -> Solver<'a> {
        let solver = Solver::new(graph).diagonal(self.diagonal.clone());
        solver.tolerance(self.tolerance).progress(progress)
    }

    /// 1 / (degree + diagonal) at each node, and zero where there is neither.
    pub fn invert_degrees(&self, degrees: &[f64]) -> Vec<f64> {
        let totals = degrees.iter().zip(&self.diagonal).map(|(degree, extra)| degree + extra);
        totals.map(|total| if total > 0.0 { total.recip() } else { 0.0 }).collect()
    }

    /// Random right-hand sides whose covariance is the system matrix: a random flow along each
    /// edge, and one from each node to ground.
    pub fn generate_probes(&self, rows: CsrView<'_>, key: u64) -> Result<PaddedMatrix<f64>> {
        let mut probes = PaddedMatrix::zeros(rows.node_count(), LANES)?;
        rows.chunks().map_mut(probes.data_mut(), LANES, |nodes, out| {
            with_simd(
                #[inline(always)]
                || {
                    for (node, out) in nodes.zip(out.chunks_exact_mut(LANES)) {
                        let to_ground = self.diagonal[node].sqrt();
                        let mut net = generate_uniforms(hash_node_pair(key, node, node))
                            .map(|u| u * to_ground);
                        for (target, weight) in rows.neighbours(node) {
                            let root = f64::from(weight.sqrt());
                            let signed = if node < target { root } else { -root };
                            let flows = generate_uniforms(hash_node_pair(key, node, target));
                            (0..LANES).for_each(|lane| net[lane] += signed * flows[lane]);
                        }
                        out.copy_from_slice(&net);
                    }
                },
            );
        });
        Ok(probes)
    }
}

/// A lower bound on an edge's leverage, from 1 / (degree + γ) at its endpoints.
#[inline(always)]
pub(super) fn local_leverage(weight: f32, first_inverse: f64, second_inverse: f64) -> f64 {
    let (first, second) = (f64::from(weight) * first_inverse, f64::from(weight) * second_inverse);
    first + second - 2.0 * (first * second)
}

/// Uniform variates with mean 0 and variance 1. Rademacher signs could cancel on small cuts.
#[inline(always)]
fn generate_uniforms(bits: u64) -> [f64; LANES] {
    const BYTE_STANDARD_DEVIATION: f64 = 73.900_270_635_499_03;
    bits.to_le_bytes().map(|byte| (f64::from(byte) - 127.5) * (1.0 / BYTE_STANDARD_DEVIATION))
}
