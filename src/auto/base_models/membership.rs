//! One-vs-rest diffusion scores: each class's share of the density of all training seeds.

use std::ops::Range;

use crate::auto::cross_validation::Folds;
use crate::auto::diffusion::{Diffusion, HOP_RANGE_COUNT};
use crate::auto::hyperparameters::PARAMS;
use crate::auto::problem::Problem;
use crate::auto::stack::BaseModel;
use crate::linalg::lanes::Lanes;
use crate::linalg::tiles::load_tile;
use crate::propagator::BLOCK_COLUMNS;
use crate::util::cpu::with_simd;
use crate::util::error::Result;

#[rustfmt::skip]
const SCORE_NAMES: [&str; 2 * HOP_RANGE_COUNT + 3] = [
    "one hop", "log one hop", "two hops", "log two hops", "many hops", "log many hops",
    "even hops", "log even hops", "intercept", "prevalence", "degree",
];

/// The scores of one fold and one block of classes at a time.
pub struct Membership<'a> {
    problem: &'a Problem<'a>,
    /// Each class's fraction of the seeds.
    prevalences: Vec<f32>,
    step_count: usize,
    /// The diffusion from all training seeds, and the additive smoothing of each hop range.
    total: Diffusion,
    smoothing: [f32; HOP_RANGE_COUNT],
    /// The diffusion from the members of each class in `columns`.
    members: Diffusion,
    columns: Range<usize>,
}

impl<'a> Membership<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Result<Self> {
        let Problem { stats, seeds, .. } = problem;
        let class_count = seeds.column_count();
        let mut total = Diffusion::new(stats, 1)?;
        let mut members = Diffusion::new(stats, class_count.min(BLOCK_COLUMNS))?;
        (total.stops_early, members.stops_early) = (false, false);
        let to_prevalence = |count| (count as f32 + 0.5) / (seeds.nodes().len() + 1) as f32;
        let prevalences = seeds.count_per_class().into_iter().map(to_prevalence).collect();
        // Many classes are small communities, and a long walk would leave them.
        let step_count =
            if class_count <= BLOCK_COLUMNS { PARAMS.seed_step_count } else { HOP_RANGE_COUNT };
        let smoothing = [1.0; HOP_RANGE_COUNT];
        Ok(Self { problem, prevalences, step_count, total, smoothing, members, columns: 0..0 })
    }

    /// Diffuses from all training seeds of `fold`.
    pub fn diffuse_total(&mut self, folds: &Folds<'_>, fold: usize) -> Result<()> {
        let Problem { stats, progress, .. } = self.problem;
        self.total.clear_sources();
        for (_, node) in folds.training_seeds(fold) {
            self.total.field.row_mut(node)[0] = stats.degrees[node].recip();
        }
        self.total.run(stats, self.step_count, progress)?;
        for (smoothing, density) in self.smoothing.iter_mut().zip(&self.total.hop_ranges) {
            *smoothing = PARAMS.share_smoothing * stats.sample_support(density, 0..1).1;
        }
        Ok(())
    }

    /// Diffuses from the training seeds of `fold` that have each class in `columns`.
    pub fn diffuse_members(
        &mut self,
        folds: &Folds<'_>,
        fold: usize,
        columns: Range<usize>,
    ) -> Result<()> {
        let Problem { stats, seeds, progress, .. } = self.problem;
        self.members.clear_sources();
        for (index, node) in folds.training_seeds(fold) {
            let own = seeds.columns_at(index).iter().map(|&column| column as usize);
            for column in own.filter(|column| columns.contains(column)) {
                self.members.field.row_mut(node)[column - columns.start] =
                    stats.degrees[node].recip();
            }
        }
        self.columns = columns;
        self.members.run(stats, self.step_count, progress)
    }

    /// Whether smoothing dominates the node's density in every hop range.
    pub fn is_out_of_range(&self, node: usize) -> bool {
        let mut ranges = self.total.hop_ranges.iter().zip(self.smoothing);
        ranges.all(|(density, smoothing)| density.data()[node] < smoothing / 10.0)
    }

    /// Writes each class's share minus its prevalence, and then the logarithms of their ratios.
    #[inline(always)]
    fn write_shares(&self, range: usize, nodes: &[u32], scores: &mut [Lanes]) {
        let (shares, logarithms) = scores.split_at_mut(self.columns.len());
        let (smoothing, mut total) = (self.smoothing[range], [Lanes::ZERO]);
        load_tile(&self.members.hop_ranges[range], nodes, 0, shares);
        load_tile(&self.total.hop_ranges[range], nodes, 0, &mut total);
        let inverse_total = Lanes::from(1.0) / (total[0] + smoothing);
        let prevalences = &self.prevalences[self.columns.clone()];
        for ((share, logarithm), &prevalence) in shares.iter_mut().zip(logarithms).zip(prevalences)
        {
            let smoothed = (*share + smoothing * prevalence) * inverse_total;
            *share = (smoothed - prevalence) * PARAMS.membership_share_scale;
            *logarithm = (smoothed * prevalence.recip() + 0.1).ln();
        }
    }
}

impl BaseModel for Membership<'_> {
    fn score_names(&self) -> &[&'static str] {
        &SCORE_NAMES
    }

    /// The inputs are the logarithms for two hops and many hops, if all classes fit in one block.
    fn input_layout(&self) -> (usize, f64) {
        let class_count = self.prevalences.len();
        let input_count = if class_count <= BLOCK_COLUMNS { 2 * class_count } else { 0 };
        (input_count, PARAMS.compatibility_l2_penalty)
    }

    fn write_tile(&self, nodes: &[u32], scores: &mut [Lanes], inputs: &mut [Lanes]) {
        let class_count = self.columns.len();
        let (ranges, rest) = scores.split_at_mut(2 * HOP_RANGE_COUNT * class_count);
        with_simd(
            #[inline(always)]
            || {
                for (range, scores) in ranges.chunks_exact_mut(2 * class_count).enumerate() {
                    self.write_shares(range, nodes, scores);
                }
                let log_degree = self.problem.degree_features.load_log_degree(nodes);
                for (class, &prevalence) in
                    self.prevalences[self.columns.clone()].iter().enumerate()
                {
                    rest[class] = 1.0.into();
                    rest[class_count + class] = Lanes::from(prevalence / (1.0 - prevalence)).ln();
                    rest[2 * class_count + class] = log_degree;
                }
                for (inputs, range) in inputs.chunks_exact_mut(class_count).zip([1, 2]) {
                    inputs.copy_from_slice(&ranges[(2 * range + 1) * class_count..][..class_count]);
                }
            },
        );
    }
}
