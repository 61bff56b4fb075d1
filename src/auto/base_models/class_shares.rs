//! Each class's share of the diffused density in each hop range, standardised across graphs.

use std::ops::Range;

use super::degree::DegreeFeatures;
use crate::auto::diffusion::{Diffusion, HOP_RANGE_COUNT};
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::stack::BaseModel;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::{LANES, Lanes, dot, subtract_mean};
use crate::linalg::tiles::load_tile;
use crate::util::cpu::with_simd;

#[rustfmt::skip]
const SCORE_NAMES: [&str; 2 * HOP_RANGE_COUNT + 1] = [
    "one hop", "log one hop", "two hops", "log two hops", "many hops", "log many hops",
    "even hops", "log even hops", "one hop by degree",
];
/// The leading hop ranges whose shares are also inputs, to learn class compatibility matrices.
const COMPATIBILITY_RANGE_COUNT: usize = 3;

/// The standardisation of one hop range in one fold.
#[derive(Clone)]
pub struct ShareScaler {
    columns: Range<usize>,
    /// The density that is spread evenly over the classes before shares are taken.
    smoothing: f32,
    /// The factors of the shares and of their logarithms.
    scales: [f32; 2],
    /// The root mean square distance of the shares from uniform.
    pub contrast: f32,
}

impl ShareScaler {
    /// Scales to a root mean square of about one on the nodes where `density` is nonzero.
    pub fn fit(
        stats: &GraphStats<'_>,
        density: &PaddedMatrix<f32>,
        columns: Range<usize>,
        is_from_seeds: bool,
    ) -> Self {
        let (smoothing, half_contrast) = match is_from_seeds {
            true => (PARAMS.share_smoothing, PARAMS.half_contrast),
            false => (PARAMS.pseudo_label_share_smoothing, PARAMS.pseudo_label_half_contrast),
        };
        let class_count = columns.len();
        let (support, median_density) = stats.sample_support(density, columns.clone());
        let smoothing = smoothing * median_density;
        let unscaled = Self { columns, smoothing, scales: [1.0; 2], contrast: 0.0 };
        let (mut scores, mut squares) = (vec![Lanes::ZERO; 2 * class_count], [0.0; 2]);
        with_simd(
            #[inline(always)]
            || {
                for nodes in support.chunks(LANES) {
                    unscaled.write_shares(density, nodes, &mut scores);
                    for (square, score) in squares.iter_mut().zip(scores.chunks(class_count)) {
                        *square += dot(score, score).sum();
                    }
                }
            },
        );
        let entry_count = (support.len().max(1) * class_count) as f64;
        let deviations = squares.map(|square| (square / entry_count).sqrt() as f32);
        let contrast = deviations[0] * (class_count as f32).sqrt();
        let shrinkage = contrast / (contrast + half_contrast);
        Self {
            scales: deviations.map(|deviation| shrinkage / (deviation + 1e-5)),
            contrast,
            ..unscaled
        }
    }

    /// Writes the centred share of each class, and then the centred logarithms of the shares.
    #[inline(always)]
    fn write_shares(&self, density: &PaddedMatrix<f32>, nodes: &[u32], scores: &mut [Lanes]) {
        let (shares, logarithms) = scores.split_at_mut(self.columns.len());
        load_tile(density, nodes, self.columns.start, shares);
        let uniform = 1.0 / shares.len() as f32;
        let inverse_total = Lanes::from(1.0) / (Lanes::sum_all(shares) + self.smoothing);
        for (share, logarithm) in shares.iter_mut().zip(&mut *logarithms) {
            let smoothed = (*share + self.smoothing * uniform) * inverse_total;
            *share = (smoothed - uniform) * self.scales[0];
            *logarithm = smoothed.ln() * self.scales[1];
        }
        subtract_mean(logarithms);
    }
}

/// The diffusion scores of the softmax head.
pub struct ClassShares<'a> {
    pub diffusion: &'a Diffusion,
    pub scalers: &'a [ShareScaler; HOP_RANGE_COUNT],
    pub degree_features: &'a DegreeFeatures,
    pub learns_compatibility: bool,
}

impl BaseModel for ClassShares<'_> {
    fn score_names(&self) -> &[&'static str] {
        &SCORE_NAMES
    }

    fn input_layout(&self) -> (usize, f64) {
        let class_count = self.scalers[0].columns.len();
        let is_learned =
            self.learns_compatibility && class_count <= PARAMS.max_compatibility_classes;
        let input_count = if is_learned { COMPATIBILITY_RANGE_COUNT * class_count } else { 0 };
        (input_count, PARAMS.compatibility_l2_penalty)
    }

    fn input_name(&self, index: usize) -> &'static str {
        SCORE_NAMES[2 * (index / self.scalers[0].columns.len())]
    }

    fn write_tile(&self, nodes: &[u32], scores: &mut [Lanes], inputs: &mut [Lanes]) {
        let class_count = self.scalers[0].columns.len();
        let (ranges, by_degree) = scores.split_at_mut(2 * HOP_RANGE_COUNT * class_count);
        with_simd(
            #[inline(always)]
            || {
                for (range, scores) in ranges.chunks_exact_mut(2 * class_count).enumerate() {
                    self.scalers[range].write_shares(
                        &self.diffusion.hop_ranges[range],
                        nodes,
                        scores,
                    );
                }
                for (inputs, scores) in
                    inputs.chunks_exact_mut(class_count).zip(ranges.chunks(2 * class_count))
                {
                    inputs.copy_from_slice(&scores[..class_count]);
                }
                let log_degree = self.degree_features.load_log_degree(nodes);
                for (score, &one_hop) in by_degree.iter_mut().zip(&*ranges) {
                    *score = one_hop * log_degree;
                }
            },
        );
    }
}
