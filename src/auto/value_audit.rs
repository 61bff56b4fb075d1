//! Outliers among real values, by robust z-scores of their out-of-fold residuals.

use super::audit::{Audit, check_input};
use super::estimator::Auto;
use super::heads::regression::RegressionHead;
use super::problem::Problem;
use crate::dataset::{Dataset, Seeds, Task};
use crate::util::error::Result;
use crate::util::numeric::{median, quantile};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// The absolute z-score from which a value is a suspect.
const MIN_SUSPECT_Z_SCORE: f64 = 3.5;
/// The most cross-validations, each with the previous one's outliers imputed.
const MAX_PASS_COUNT: usize = 4;
/// The precision of a prediction, relative to the range of the training values.
const RELATIVE_PRECISION: f64 = 1e-4;

/// The out-of-fold prediction for one seed with a real value.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ValueVerdict {
    /// The seed.
    pub node: usize,
    /// The value that it was given.
    pub given: f64,
    /// The value that is predicted when the seed is held out.
    pub suggested: f64,
    /// `given − suggested`, in robust standard deviations of all such residuals.
    pub z_score: f64,
}

impl ValueVerdict {
    fn is_suspect(&self) -> bool {
        self.z_score.abs() >= MIN_SUSPECT_Z_SCORE
    }
}

impl Auto {
    /// [`Auto::audit`] for real values, by descending absolute z-score. Suspects have at least 3.5.
    pub fn audit_values<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
    ) -> Result<Audit<ValueVerdict>> {
        self.audit_values_with(dataset, seeds, &Progress::new())
    }

    /// [`Auto::audit_values`], reporting to `progress` and stopping if it is cancelled.
    pub fn audit_values_with<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Audit<ValueVerdict>> {
        let dataset = dataset.into();
        check_input(&dataset, seeds, Task::Values)?;
        let centre = median(seeds.values().to_vec()).unwrap_or(0.0);
        let (mut training_values, mut verdicts) = (seeds.values().to_vec(), Vec::new());
        for _ in 0..MAX_PASS_COUNT {
            let training =
                Seeds::from_values(seeds.nodes().iter().copied().zip(training_values.clone()))?;
            let problem = Problem::new(&dataset, &training, true, self.random_seed, progress)?;
            let predictions = run_in_pool(dataset.graph().edge_count(), || {
                RegressionHead::fit(&problem)?.predict_out_of_fold(&problem)
            })?;
            let residuals = predictions.iter().map(|&(index, value)| seeds.values()[index] - value);
            let scale = estimate_scale(residuals.map(f64::abs).collect(), &training_values);
            let mut has_converged = true;
            verdicts.clear();
            for (index, suggested) in predictions {
                let (node, given) = (seeds.nodes()[index], seeds.values()[index]);
                let verdict =
                    ValueVerdict { node, given, suggested, z_score: (given - suggested) / scale };
                // An outlier also gives its neighbours large residuals (swamping), but there the
                // prediction is extreme and the given value is not.
                let is_outlier =
                    verdict.is_suspect() && (given - centre).abs() > (suggested - centre).abs();
                let value = if is_outlier { suggested } else { given };
                has_converged &= (value - training_values[index]).abs() <= scale;
                training_values[index] = value;
                verdicts.push(verdict);
            }
            if has_converged {
                break;
            }
        }
        verdicts
            .sort_by(|a, b| b.z_score.abs().total_cmp(&a.z_score.abs()).then(a.node.cmp(&b.node)));
        Ok(Audit::new(verdicts, ValueVerdict::is_suspect))
    }
}

/// The standard deviation of normal residuals, from their median and 90th percentile. The larger
/// estimate is used, since the median alone is near zero where most values are predicted exactly.
fn estimate_scale(absolute_residuals: Vec<f64>, values: &[f64]) -> f64 {
    let get_quantile =
        |values: &[f64], fraction| quantile(values.to_vec(), fraction).unwrap_or(0.0);
    let [half, most, all] =
        [0.5, 0.9, 1.0].map(|fraction| get_quantile(&absolute_residuals, fraction));
    let resolution = RELATIVE_PRECISION * (get_quantile(values, 1.0) - get_quantile(values, 0.0));
    // The last two bounds keep the z-scores finite.
    [half / 0.6745, most / 1.645, resolution, all * f64::EPSILON]
        .into_iter()
        .fold(f64::MIN_POSITIVE, f64::max)
}
