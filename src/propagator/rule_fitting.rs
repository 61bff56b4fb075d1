//! Fits the decision rule: class mass normalisation, or biases that match known class priors.

use super::decision::{DecisionRule, find_top_two};
use super::score_storage::ScoreStorage;
use super::solution::{Reach, ScoreKind, Solution};
use crate::dataset::{Decision, Seeds};
use crate::linalg::Scalar;
use crate::util::cpu::with_simd;
use crate::util::numeric::median;
use crate::util::parallel::{Chunks, sum_columns};
use crate::util::random;

/// Approximate sample sizes for the median top-two margin, and for fitting the priors.
const MARGIN_SAMPLE_SIZE: usize = 4096;
const PRIOR_SAMPLE_SIZE: usize = 32_768;

impl DecisionRule {
    /// Appends the next block of columns, each normalized by its own total or mean.
    pub(super) fn normalize_columns<T: Scalar>(
        &mut self,
        solution: &Solution<T>,
        decision: &Decision,
    ) {
        let scores = &solution.scores;
        let partials = Chunks::uniform(scores.row_count(), 1 << 13)
            .map(|nodes| compute_column_sums(scores.padded_rows(nodes), scores.stride()));
        let reached_count = solution.reach.len() - Reach::Unreached.count_in(&solution.reach);
        for total in sum_columns(&partials, scores.column_count()) {
            match self.kind {
                _ if *decision == Decision::RawMaximum => self.push_column(0.0, 1.0),
                ScoreKind::NonNegative => self.push_column(0.0, total.recip()),
                ScoreKind::Signed => self.push_column(total / reached_count as f64, 1.0),
                ScoreKind::Centred | ScoreKind::Probabilities => self.push_column(0.0, 1.0),
            }
        }
    }

    /// Fits the adjustments that depend on all columns, after the last block.
    pub(super) fn fit(&mut self, storage: &ScoreStorage, reach: &[Reach], seeds: &Seeds) {
        if self.is_signed() {
            // A common scale changes no label, and makes the probabilities scale-invariant.
            let sample = self.sample_adjusted_scores(storage, reach, MARGIN_SAMPLE_SIZE, |_| true);
            let margins =
                sample.iter().map(|row| find_top_two(row)).map(|(first, second)| first - second);
            let median_margin =
                median(margins.filter(|margin| margin.is_normal()).collect()).unwrap_or(1.0);
            self.scales.fill(median_margin.recip());
        }
        match seeds.decision() {
            Decision::Balanced if self.kind == ScoreKind::NonNegative => {
                let sample =
                    self.sample_adjusted_scores(storage, reach, MARGIN_SAMPLE_SIZE, |_| true);
                let top_pairs =
                    sample.iter().map(|row| find_top_two(row)).filter(|top| top.0 > 0.0);
                let margins = top_pairs.map(|(first, second)| 1.0 - second.max(0.0) / first);
                let margin = median(margins.collect()).unwrap_or(0.0);
                for (scale, count) in self.scales.iter_mut().zip(seeds.count_per_class()) {
                    *scale *= (count as f64 + 1.0).powf(margin / 2.0);
                }
            }
            Decision::Priors(priors) => self.match_priors(storage, reach, seeds, priors),
            _ => {}
        }
    }

    /// The adjusted scores of a fixed sample of about `size` scored nodes.
    fn sample_adjusted_scores(
        &self,
        storage: &ScoreStorage,
        reach: &[Reach],
        size: usize,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Vec<Vec<f64>> {
        let scored_count = Reach::Scored.count_in(reach);
        let step = scored_count.div_ceil(size).max(1);
        let nodes = random::sample_indices(reach.len(), reach.len().div_ceil(step), 0);
        let nodes = nodes.filter(|&node| reach[node] == Reach::Scored && is_eligible(node));
        let compute_adjusted_row = |node: usize| {
            let mut row = vec![0.0; self.column_count()];
            storage.write_adjusted_scores(node, self, &mut row);
            row
        };
        nodes.map(compute_adjusted_row).collect()
    }

    /// Fits a bias per class so that the predicted class frequencies match `priors`.
    fn match_priors(
        &mut self,
        storage: &ScoreStorage,
        reach: &[Reach],
        seeds: &Seeds,
        priors: &[(usize, f64)],
    ) {
        const ROUND_COUNT: usize = 40;
        /// Replaces ln 0, and is large enough that `exp` does not underflow.
        const MIN_LOG_SCORE: f64 = -200.0;
        let mut sample = self.sample_adjusted_scores(storage, reach, PRIOR_SAMPLE_SIZE, |node| {
            seeds.index_of(node).is_none()
        });
        if sample.len() < 2 || priors.len() < 2 {
            return;
        }
        for row in &mut sample {
            let top = find_top_two(row).0.max(f64::MIN_POSITIVE);
            for score in row {
                *score =
                    if self.is_signed() { *score } else { (*score / top).ln() }.max(MIN_LOG_SCORE);
            }
        }
        let reached_count = (reach.len() - Reach::Unreached.count_in(reach)) as f64;
        let compute_quota =
            |(prior, count): (&(usize, f64), usize)| prior.1 * reached_count - count as f64;
        let quotas: Vec<f64> =
            priors.iter().zip(seeds.count_per_class()).map(compute_quota).collect();
        let sample_fraction =
            sample.len() as f64 / quotas.iter().map(|quota| quota.max(0.0)).sum::<f64>();

        let mut biases = vec![0.0; priors.len()];
        for _ in 0..ROUND_COUNT {
            let top_pairs: Vec<_> = sample.iter().map(|row| find_top_two(row)).collect();
            for (column, bias) in biases.iter_mut().enumerate() {
                let compute_deficit = |(row, &(first, second)): (&Vec<f64>, &(f64, f64))| {
                    (if row[column] == first { second } else { first }) - row[column]
                };
                let mut deficits: Vec<f64> =
                    sample.iter().zip(&top_pairs).map(compute_deficit).collect();
                let sample_quota = (quotas[column] * sample_fraction).round() as usize;
                let sample_quota = sample_quota.clamp(1, sample.len() - 1);
                let (below, next, _) =
                    deficits.select_nth_unstable_by(sample_quota, f64::total_cmp);
                // Damp the step by half, because all classes' biases are updated in each round.
                let step = below.iter().copied().fold(f64::MIN, f64::max).midpoint(*next) / 2.0;
                sample.iter_mut().for_each(|row| row[column] += step);
                *bias += step;
            }
        }
        let largest = find_top_two(&biases).0;
        for (column, bias) in biases.into_iter().enumerate() {
            if self.is_signed() {
                self.shifts[column] -= bias / self.scales[column];
            } else {
                self.scales[column] *= (bias - largest).max(MIN_LOG_SCORE).exp();
            }
        }
    }
}

fn compute_column_sums<T: Scalar>(rows: &[T], stride: usize) -> Vec<f64> {
    // Narrow rows are summed several at a time, to fill the SIMD lanes.
    let mut sums = vec![0.0; stride * (64 / stride).max(1)];
    with_simd(
        #[inline(always)]
        || {
            for chunk in rows.chunks(sums.len()) {
                sums.iter_mut().zip(chunk).for_each(|(sum, score)| *sum += score.as_f64());
            }
        },
    );
    sum_columns(&sums.chunks(stride).collect::<Vec<_>>(), stride)
}
