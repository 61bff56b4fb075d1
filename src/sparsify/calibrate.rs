//! Degree calibration: damped Newton matrix scaling of the sampled weights to the exact degrees.
//!
//! Each node has a shift, the logarithm of its scale factor. An edge's weight is multiplied by
//! exp((1 − p) × the sum of its endpoints' shifts). p is its inclusion probability, so a bridge
//! (p = 1) keeps its weight.

use std::ops::Range;

use crate::graph::sampling::CsrBuffers;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::numeric::exp;
use crate::util::parallel::{Chunks, par_map};
use crate::util::progress::Progress;

const ITERATION_COUNT: usize = 8;
/// Both endpoints of an edge are updated at once, so each takes this fraction of its Newton step.
const DAMPING: f64 = 0.6;
/// This fraction of the degree is added to the derivative, so that a node's lightest edges do not
/// absorb the sampling error of its heavy ones.
const REGULARIZATION: f64 = 0.1;
const MAX_STEP: f64 = 0.5;
const MAX_SHIFT: f32 = 3.0;

/// Rescales `rows.weights` so that the weighted degrees approach `degrees`. `rows.history` holds
/// each edge's inclusion probability.
pub(super) fn calibrate_degrees(
    rows: &mut CsrBuffers,
    degrees: &[f64],
    progress: &Progress,
) -> Result<()> {
    rows.check_weights()?;
    let Some(survival) = rows.history.as_deref() else { return Ok(()) };
    let sample = SampledEdges { offsets: &rows.offsets, targets: &rows.targets, survival };
    let chunks = Chunks::by_edges(sample.offsets);
    let (mut shifts, mut next) = (vec![0.0; degrees.len()], vec![0.0; degrees.len()]);
    for iteration in 0..ITERATION_COUNT {
        progress.report("calibrating", iteration, Some(ITERATION_COUNT))?;
        let weights = &rows.weights[..];
        chunks.map_mut(&mut next, 1, |nodes, next| {
            let factors = sample.factors(nodes.clone(), &shifts);
            let mut factors = factors.iter();
            for (node, next) in nodes.zip(next) {
                let span = sample.entries(node..node + 1);
                let (mut degree, mut derivative) = (0.0, REGULARIZATION * degrees[node]);
                let edges = weights[span.clone()].iter().zip(&survival[span]);
                for ((&weight, &survival), &factor) in edges.zip(&mut factors) {
                    let weight = f64::from(weight) * f64::from(factor);
                    degree += weight;
                    derivative += weight * f64::from(1.0 - survival);
                }
                let step = if derivative > 0.0 {
                    DAMPING * (degrees[node] - degree) / derivative
                } else {
                    0.0
                };
                let shift = shifts[node] + step.clamp(-MAX_STEP, MAX_STEP) as f32;
                *next = shift.clamp(-MAX_SHIFT, MAX_SHIFT);
            }
        });
        std::mem::swap(&mut shifts, &mut next);
    }
    let entries = chunks.to_entry_ranges(sample.offsets);
    par_map(chunks.iter().zip(entries.split_mut(&mut rows.weights, 1)), |(nodes, weights)| {
        for (weight, factor) in weights.iter_mut().zip(sample.factors(nodes, &shifts)) {
            *weight = (*weight * factor).max(weight.min(f32::MIN_POSITIVE));
        }
    });
    Ok(())
}

struct SampledEdges<'a> {
    offsets: &'a [usize],
    targets: &'a [u32],
    survival: &'a [f32],
}

impl SampledEdges<'_> {
    fn entries(&self, nodes: Range<usize>) -> Range<usize> {
        self.offsets[nodes.start]..self.offsets[nodes.end]
    }

    /// The factor on each edge weight of `nodes`, given `shifts`.
    fn factors(&self, nodes: Range<usize>, shifts: &[f32]) -> Vec<f32> {
        let mut factors = Vec::with_capacity(self.entries(nodes.clone()).len());
        for node in nodes.clone() {
            let (node_shift, targets) = (shifts[node], &self.targets[self.entries(node..node + 1)]);
            factors.extend(targets.iter().map(|&target| node_shift + shifts[target as usize]));
        }
        with_simd(
            #[inline(always)]
            || {
                for (factor, survival) in
                    factors.iter_mut().zip(&self.survival[self.entries(nodes)])
                {
                    *factor = exp((1.0 - survival) * *factor);
                }
            },
        );
        factors
    }
}
