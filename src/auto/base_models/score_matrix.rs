//! Class scores that were computed in advance for every node.

use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::stack::BaseModel;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::{LANES, Lanes, dot, subtract_mean};
use crate::linalg::tiles::load_tile;
use crate::util::cpu::with_simd;

/// One fold's columns of a node-by-(fold × class) matrix.
pub struct ScoreMatrix<'a> {
    pub name: &'static str,
    pub matrix: &'a PaddedMatrix<f32>,
    pub fold: usize,
    pub scale: f32,
    /// Whether each node's mean over the classes is subtracted, as softmax ignores it.
    pub is_centred: bool,
    /// The class count if the scores are also inputs, for a compatibility matrix, and else zero.
    pub input_count: usize,
}

impl<'a> ScoreMatrix<'a> {
    /// Centred, unscaled scores.
    pub fn new(name: &'static str, matrix: &'a PaddedMatrix<f32>, fold: usize) -> Self {
        Self { name, matrix, fold, scale: 1.0, is_centred: true, input_count: 0 }
    }

    /// Sets `scale` so that the scores of the node sample have a root mean square of one.
    pub fn fit_scale(self, stats: &GraphStats<'_>, class_count: usize) -> Self {
        let (mut scores, mut square_sum) = (vec![Lanes::ZERO; class_count], 0.0);
        let sample =
            &stats.node_sample()[..stats.node_sample().len().min(PARAMS.support_sample_size)];
        for nodes in sample.chunks(LANES) {
            self.write_tile(nodes, &mut scores, &mut []);
            square_sum += dot(&scores, &scores).sum();
        }
        let mean_square = square_sum / (sample.len() * class_count) as f64;
        Self { scale: self.scale / (mean_square + 1e-12).sqrt() as f32, ..self }
    }
}

impl BaseModel for ScoreMatrix<'_> {
    fn score_names(&self) -> &[&'static str] {
        std::slice::from_ref(&self.name)
    }

    fn input_layout(&self) -> (usize, f64) {
        (self.input_count, PARAMS.compatibility_l2_penalty)
    }

    fn input_name(&self, _: usize) -> &'static str {
        self.name
    }

    fn write_tile(&self, nodes: &[u32], scores: &mut [Lanes], inputs: &mut [Lanes]) {
        with_simd(
            #[inline(always)]
            || {
                load_tile(self.matrix, nodes, self.fold * scores.len(), scores);
                if self.is_centred {
                    subtract_mean(scores);
                }
                scores.iter_mut().for_each(|score| *score = *score * self.scale);
                inputs.copy_from_slice(&scores[..inputs.len()]);
            },
        );
    }
}
