//! Leverage scores w·R of all edges, by a Johnson–Lindenstrauss sketch (Spielman and Srivastava).
//!
//! With A = L + γI and its diagonal D, A⁻¹ = D⁻¹ + D⁻¹WD⁻¹ + D⁻¹W A⁻¹ WD⁻¹. The first two terms,
//! the *local* part, are known exactly. Only the last is sketched, by solving for a few random
//! probes and smoothing once. On most edges it is small, and so is its noise.

use super::presparsify;
use super::system::{GroundedSystem, LANES, local_leverage};
use super::weak_cuts::floor_at_weak_cuts;
use crate::graph::sampling::{for_each_row, map_entries};
use crate::graph::{CsrView, Graph};
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::util::cpu::prefetch;
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::progress::Progress;
use crate::util::random::mix;

/// The prefetch distance for potentials, in edges.
const PREFETCH_DISTANCE: usize = 32;

/// How leverages are estimated.
#[derive(Debug, Clone, Copy)]
pub(super) struct LeverageSketch {
    pub ridge: f64,
    /// Each round solves for [`LANES`] probes.
    pub round_count: usize,
    /// The factor on the non-local term, which is large across a weak cut.
    pub non_local_factor: f64,
    /// Whether to solve on a sparse sample of a dense graph. That is several times faster, and
    /// tends to overestimate resistances.
    pub presparsify: bool,
}

impl LeverageSketch {
    /// The leverage of each entry. `degrees` are the graph's own.
    pub fn estimate_leverages(
        self,
        graph: &Graph<'_>,
        degrees: &[f64],
        key: u64,
        progress: &Progress,
    ) -> Result<Buffer<f32>> {
        let rows = graph.csr();
        let system = GroundedSystem::new(rows, degrees, self.ridge);
        let inverse_degrees = system.invert_degrees(degrees);
        let scale = self.non_local_factor / (self.round_count * LANES) as f64;
        // The leverages, with the Laplacian of `solved` in A⁻¹.
        let estimate = |solved: Graph<'_>| -> Result<Buffer<f32>> {
            let inverse_degrees = &inverse_degrees[..];
            let mut leverages = map_entries(
                rows,
                #[inline(always)]
                |node, target, entry| {
                    local_leverage(
                        rows.weight_at(entry),
                        inverse_degrees[node],
                        inverse_degrees[target],
                    ) as f32
                },
            )?;
            let mut solver = system.build_solver(&solved, &progress.without_callback());
            for round in 0..self.round_count {
                progress.report("resistances", round, Some(self.round_count))?;
                let probes = system.generate_probes(solved.csr(), mix(key, round as u64))?;
                let mut potentials = PaddedMatrix::zeros(rows.node_count(), LANES)?;
                solver.solve_block(&probes, &mut potentials)?;
                let smoothed = smooth_potentials(rows, degrees, inverse_degrees, &potentials)?;
                add_non_local(rows, &smoothed, scale, &mut leverages);
            }
            Ok(leverages)
        };
        let mut leverages;
        if self.presparsify && presparsify::should_presparsify(rows, degrees) {
            leverages = estimate(presparsify::sample_by_degree(
                rows,
                &inverse_degrees,
                mix(key, u64::MAX),
            )?)?;
            let refined = presparsify::resample_by_leverage(
                rows,
                &inverse_degrees,
                &leverages,
                mix(key, u64::MAX - 1),
            )?;
            if let Some(refined) = refined {
                drop(leverages);
                leverages = estimate(refined)?;
            }
        } else {
            leverages = estimate(graph.clone())?;
        }
        if system.is_shifted {
            floor_at_weak_cuts(rows, self.ridge, self.non_local_factor, &mut leverages, progress)?;
        }
        Ok(leverages)
    }
}

/// D⁻¹W times the potentials. `inverse_degrees` is the diagonal of D⁻¹.
fn smooth_potentials(
    rows: CsrView<'_>,
    degrees: &[f64],
    inverse_degrees: &[f64],
    potentials: &PaddedMatrix<f64>,
) -> Result<PaddedMatrix<f32>> {
    let mut potentials_f32 = PaddedMatrix::zeros(potentials.row_count(), LANES)?;
    potentials_f32.copy_columns(0, potentials, 0);
    let mut smooth = PaddedMatrix::zeros(potentials.row_count(), LANES)?;
    rows.chunks().map_mut(smooth.data_mut(), LANES, |nodes, out| {
        kernel::aggregate_rows(rows, Aggregation::Mean, &potentials_f32, nodes.clone(), out);
        for (node, means) in nodes.zip(out.chunks_exact_mut(LANES)) {
            let ungrounded = (degrees[node] * inverse_degrees[node]) as f32;
            means.iter_mut().for_each(|mean| *mean *= ungrounded);
        }
    });
    Ok(smooth)
}

/// Adds `scale` × weight × squared potential difference, summed over the probes, to each edge.
fn add_non_local(rows: CsrView<'_>, sketch: &PaddedMatrix<f32>, scale: f64, leverages: &mut [f32]) {
    let (potentials, targets) = (sketch.data().as_chunks::<LANES>().0, rows.targets());
    for_each_row(
        rows,
        leverages,
        #[inline(always)]
        |node, span, leverages| {
            let node_potentials = potentials[node];
            for (entry, leverage) in span.zip(leverages) {
                prefetch(
                    potentials,
                    targets.get(entry + PREFETCH_DISTANCE).map_or(0, |&next| next as usize),
                );
                let target_potentials = &potentials[targets[entry] as usize];
                let weight = rows.weight_at(entry);
                *leverage +=
                    scale as f32 * compute_energy(&node_potentials, target_potentials, weight);
            }
        },
    );
}

/// `weight` × the squared difference of two nodes' potentials, summed over the probes.
#[inline(always)]
pub(super) fn compute_energy(first: &[f32; LANES], second: &[f32; LANES], weight: f32) -> f32 {
    // Apply the weight first: the squared difference alone could overflow.
    let terms: [f32; LANES] = std::array::from_fn(|lane| {
        let difference = first[lane] - second[lane];
        difference * weight * difference
    });
    let halves: [f32; 4] = std::array::from_fn(|lane| terms[lane] + terms[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}
