//! Spurious and missing classes in label sets, by out-of-fold one-vs-rest probabilities.

use super::audit::{Audit, check_input, compute_error_probability};
use super::estimator::Auto;
use super::heads::one_vs_rest::OneVsRestHead;
use super::hyperparameters::PARAMS;
use super::problem::Problem;
use crate::dataset::{Dataset, Seeds, Task};
use crate::util::error::Result;
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// The lift (probability over prevalence) below which a prediction contradicts a given class.
const MAX_SUSPECT_LIFT: f64 = 0.5;
/// The least assumed noise rate. The estimates come from the cleanest classes, and others may have more.
const MIN_NOISE_RATE: f64 = 0.03;
const BIN_COUNT: usize = 256;

/// The out-of-fold prediction for one class of one seed.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct MembershipVerdict {
    /// The seed.
    pub node: usize,
    /// The class.
    pub class: usize,
    /// Whether the seed was given the class. If not, the class may be missing.
    pub is_given: bool,
    /// The probability that the seed has the class when it is held out.
    pub probability: f64,
    /// The estimated probability that `is_given` is wrong, at the error rates of these seeds.
    pub error_probability: f64,
}

impl Auto {
    /// [`Auto::audit`] for label sets. It has a verdict on each given class of a seed, and on each
    /// other class that the seed more likely has than not, by descending error probability.
    pub fn audit_label_sets<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
    ) -> Result<Audit<MembershipVerdict>> {
        self.audit_label_sets_with(dataset, seeds, &Progress::new())
    }

    /// [`Auto::audit_label_sets`], reporting to `progress` and stopping if it is cancelled.
    pub fn audit_label_sets_with<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Audit<MembershipVerdict>> {
        let dataset = dataset.into();
        check_input(&dataset, seeds, Task::LabelSets)?;
        let counts = seeds.count_per_class();
        let get_prevalence = |column: usize| counts[column] as f64 / seeds.nodes().len() as f64;
        // A histogram over the lift replaces the seeds × classes pairs, which may not fit in memory.
        let (mut verdicts, mut histogram) = (Vec::new(), [[0.0; 2]; BIN_COUNT]);
        let add_verdict = |index: usize, column: usize, probability: f64| {
            let is_given = seeds.columns_at(index).contains(&(column as u32));
            let (prevalence, node) = (get_prevalence(column), seeds.nodes()[index]);
            let bin = ((probability / prevalence).sqrt() * BIN_COUNT as f64) as usize;
            if let Some([given_count, expected_count]) = histogram.get_mut(bin) {
                *given_count += f64::from(is_given);
                *expected_count += prevalence;
            }
            if is_given || probability > 0.5 {
                let class = seeds.classes()[column];
                verdicts.push(MembershipVerdict {
                    node,
                    class,
                    is_given,
                    probability,
                    error_probability: 0.0,
                });
            }
        };
        let problem = Problem::new(&dataset, seeds, true, self.random_seed, progress)?;
        run_in_pool(dataset.graph().edge_count(), || {
            OneVsRestHead::fit(&problem)?.predict_out_of_fold(&problem, add_verdict)
        })?;

        let find_prevalence =
            |class| get_prevalence(seeds.classes().partition_point(|&other| other < class));
        let (spurious_rate, missing_rate) =
            (estimate_spurious_rate(&histogram), estimate_missing_rate(&mut verdicts));
        for verdict in &mut verdicts {
            let (flip_probability, given_probability) = match verdict.is_given {
                true => (spurious_rate * find_prevalence(verdict.class), verdict.probability),
                false => (missing_rate, 1.0 - verdict.probability),
            };
            verdict.error_probability =
                compute_error_probability(flip_probability, given_probability);
        }
        let get_given_probability = |verdict: &MembershipVerdict| {
            if verdict.is_given { verdict.probability } else { 1.0 - verdict.probability }
        };
        verdicts.sort_by(|a, b| {
            (b.error_probability.total_cmp(&a.error_probability))
                .then(get_given_probability(a).total_cmp(&get_given_probability(b)))
                .then((a.node, a.class).cmp(&(b.node, b.class)))
        });
        Ok(Audit::new(verdicts, |verdict| {
            verdict.error_probability >= PARAMS.min_error_probability
                && (!verdict.is_given
                    || verdict.probability < MAX_SUSPECT_LIFT * find_prevalence(verdict.class))
        }))
    }
}

/// The rate at which a class is given, over its prevalence, in the most confident third of the pairs
/// with a lift below one. Each bin has its given count and the count that the prevalences predict.
fn estimate_spurious_rate(histogram: &[[f64; 2]]) -> f64 {
    let total: f64 = histogram.iter().map(|bin| bin[1]).sum();
    let (mut given_count, mut expected_count) = (0.0, 0.0);
    for bin in histogram {
        if expected_count < total / 3.0 {
            (given_count, expected_count) = (given_count + bin[0], expected_count + bin[1]);
        }
    }
    MIN_NOISE_RATE.max((given_count + 1.0) / (expected_count + 2.0))
}

/// The rate at which a class is not given, in the most confident third of the predicted classes.
fn estimate_missing_rate(verdicts: &mut [MembershipVerdict]) -> f64 {
    verdicts.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let confident =
        &verdicts[..verdicts.partition_point(|verdict| verdict.probability > 0.5).div_ceil(3)];
    let missing_count = confident.iter().filter(|verdict| !verdict.is_given).count();
    MIN_NOISE_RATE.max((missing_count + 1) as f64 / (confident.len() + 2) as f64)
}
