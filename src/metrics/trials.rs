//! Repeated holdout validation: sample seeds from the known labels, and score the held-out nodes.

use std::fmt;
use std::str::FromStr;
use std::time::Instant;

use rand::seq::SliceRandom;

use super::classification::{accuracy, auc, balanced_accuracy, f1, f1_of_sets};
use super::coverage::{COVERAGE_STEP_COUNT, precision_by_coverage};
use crate::dataset::{Dataset, Seeds, Task};
use crate::propagator::{Propagation, Propagator};
use crate::util::error::{Error, Result, require};
use crate::util::progress::Progress;
use crate::util::random;

/// The held-out nodes beyond which a precision–coverage curve is computed from a sample.
const MAX_CURVE_NODES: usize = 20_000;

/// How many of the known labels a trial uses as seeds.
///
/// It parses from `0.01`, `1%` or `5/class`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum LabelRate {
    /// This fraction of the labels, between 0 and 1, sampled uniformly. At least one is used.
    Share(f64),
    /// This many labels per class, or all labels of a smaller class.
    PerClass(usize),
}

impl FromStr for LabelRate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rate = match (text.strip_suffix("/class"), text.strip_suffix('%')) {
            (Some(count), _) => count.parse().ok().map(Self::PerClass),
            (_, Some(percent)) => percent.parse().ok().map(|p: f64| Self::Share(p / 100.0)),
            _ => text.parse().ok().map(Self::Share),
        };
        rate.ok_or_else(|| Error::Parameter {
            name: "the label rate",
            value: format!("{text:?}"),
            requirement: "like 0.01, 1% or 5/class".into(),
        })
    }
}

impl fmt::Display for LabelRate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Share(share) => write!(formatter, "{}%", (share * 100.0) as f32),
            Self::PerClass(count) => write!(formatter, "{count}/class"),
        }
    }
}

/// The mean and standard deviation of a metric over trials.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation; zero for a single trial.
    pub deviation: f64,
}

impl Spread {
    /// The mean and standard deviation of `values`, or `None` if there are none.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squared_sum: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let degrees_of_freedom = values.len().checked_sub(1)?.max(1) as f64;
        Some(Self { mean, deviation: (squared_sum / degrees_of_freedom).sqrt() })
    }
}

/// Formats as `0.731 ± 0.011`, with three decimals unless the format gives a precision.
impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = formatter.precision().unwrap_or(3);
        write!(formatter, "{:.decimals$} ± {:.decimals$}", self.mean, self.deviation)
    }
}

/// A method's metrics on the held-out nodes. An unreached node counts as an error.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct TrialReport {
    /// The name of the method.
    pub method: &'static str,
    /// The label rate.
    pub rate: LabelRate,
    /// The mean number of seeds per trial.
    pub mean_seed_count: f64,
    /// The accuracy, with one class per node.
    pub accuracy: Option<Spread>,
    /// The balanced accuracy, with one class per node.
    pub balanced_accuracy: Option<Spread>,
    /// The ROC AUC, for a ranking, or with two classes, of which the larger id is positive.
    pub auc: Option<Spread>,
    /// The precision at N, for a ranking from positives.
    pub precision_at_n: Option<Spread>,
    /// The mean [`precision_by_coverage`], with one class per node.
    pub precision_by_coverage: Option<Vec<f64>>,
    /// Micro F1, with classes or label sets.
    pub micro_f1: Option<Spread>,
    /// Macro F1, with classes or label sets.
    pub macro_f1: Option<Spread>,
    /// The root mean square error, with real values. An unreached node gets the seeds' mean.
    pub root_mean_square_error: Option<Spread>,
    /// The wall-clock time of one propagation, in seconds.
    pub seconds: Spread,
}

impl TrialReport {
    /// The metrics that apply to the task, by name. The primary metric is first.
    pub fn metrics(&self) -> impl Iterator<Item = (&'static str, Spread)> {
        let all = [
            ("accuracy", self.accuracy),
            ("balanced_accuracy", self.balanced_accuracy),
            ("micro_f1", self.micro_f1),
            ("macro_f1", self.macro_f1),
            ("auc", self.auc),
            ("precision_at_n", self.precision_at_n),
            ("rmse", self.root_mean_square_error),
        ];
        all.into_iter().filter_map(|(name, spread)| Some((name, spread?)))
    }
}

/// Repeated holdout trials at one label rate. Every method gets the same seed samples.
///
/// ```
/// use propagraph::metrics::{LabelRate, Trials};
/// use propagraph::{Progress, Seeds, Slp, graph::generate::Planted};
///
/// let (graph, classes) = Planted::new(2000, 20_000).classes(3).generate()?;
/// let truth = Seeds::from_classes(classes.into_iter().enumerate())?;
/// let trials = Trials::new(LabelRate::Share(0.05)).count(3);
/// let report = trials.run(&Slp::new(), &graph, &truth, &Progress::new())?;
/// assert!(report.accuracy.is_some_and(|accuracy| accuracy.mean > 0.8));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Trials {
    rate: LabelRate,
    trial_count: usize,
    seed: u64,
}

impl Trials {
    /// Ten trials at this rate.
    pub fn new(rate: LabelRate) -> Self {
        Self { rate, trial_count: 10, seed: 0 }
    }

    /// The number of trials.
    #[must_use]
    pub fn count(self, count: usize) -> Self {
        Self { trial_count: count, ..self }
    }

    /// The random seed of the seed samples. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Samples the seeds of trial number `trial` from `truth`. They keep its decision rule.
    pub fn draw(&self, truth: &Seeds, trial: usize) -> Result<Seeds> {
        let mut order: Vec<usize> = (0..truth.nodes().len()).collect();
        order.shuffle(&mut random::create_generator(self.seed, trial as u64));
        match self.rate {
            LabelRate::Share(share) => {
                require(share > 0.0 && share < 1.0, "the label rate", share, "between 0 and 1")?;
                let mut count = ((share * order.len() as f64).round() as usize).max(1);
                // A classifier needs two distinct labels, so add a second to a sample with one.
                let first_label = truth.columns_at(order[0]);
                let distinct =
                    order.iter().position(|&index| truth.columns_at(index) != first_label);
                if let Some(position) = distinct.filter(|&position| position >= count) {
                    count = count.max(2);
                    order.swap(count - 1, position);
                }
                order.truncate(count);
            }
            LabelRate::PerClass(count) => {
                require(count > 0, "the label rate", self.rate, "at least 1/class")?;
                let has_classes = truth.task() != Task::Values;
                require(has_classes, "the label rate", self.rate, "a share, for real values")?;
                let mut seed_counts = vec![0; truth.classes().len()];
                order.retain(|&index| {
                    let columns = truth.columns_at(index).iter().map(|&column| column as usize);
                    let is_needed = columns.clone().any(|column| seed_counts[column] < count);
                    columns.for_each(|column| seed_counts[column] += usize::from(is_needed));
                    is_needed
                });
            }
        }
        let has_held_out = order.len() < truth.nodes().len();
        require(has_held_out, "the label rate", self.rate, "low enough to hide some known labels")?;
        truth.select(&order)
    }

    /// Runs the trials. `truth` holds every known label, which need not be one for every node.
    ///
    /// `dataset` is a `&Graph` or a `&Dataset`. A method that cannot use features gets the graph.
    pub fn run<'a>(
        &self,
        method: &dyn Propagator,
        dataset: impl Into<Dataset<'a>>,
        truth: &Seeds,
        progress: &Progress,
    ) -> Result<TrialReport> {
        require(self.trial_count > 0, "trials", self.trial_count, "at least 1")?;
        let dataset = dataset.into();
        dataset.check_no_base_predictions("an evaluation")?;
        let dataset = if method.uses_features() { dataset } else { dataset.graph().into() };
        truth.check_against(dataset.graph())?;
        let mut metrics = TrialMetrics::default();
        let (mut seconds, mut total_seed_count) = (Vec::new(), 0);
        for trial in 0..self.trial_count {
            progress.report("trials", trial, Some(self.trial_count))?;
            let seeds = self.draw(truth, trial)?;
            let start = Instant::now();
            let result =
                method.propagate_dataset_with(&dataset, &seeds, &progress.without_callback())?;
            seconds.push(start.elapsed().as_secs_f64());
            total_seed_count += seeds.nodes().len();
            metrics.score_trial(truth, &result)?;
        }
        Ok(TrialReport {
            method: method.name(),
            rate: self.rate,
            mean_seed_count: total_seed_count as f64 / self.trial_count as f64,
            accuracy: Spread::of(&metrics.accuracy),
            balanced_accuracy: Spread::of(&metrics.balanced_accuracy),
            auc: Spread::of(&metrics.auc),
            precision_at_n: None,
            precision_by_coverage: (0..COVERAGE_STEP_COUNT)
                .map(|step| {
                    let precisions: Vec<_> =
                        metrics.curves.iter().map(|curve| curve[step]).collect();
                    Some(Spread::of(&precisions)?.mean)
                })
                .collect(),
            micro_f1: Spread::of(&metrics.micro_f1),
            macro_f1: Spread::of(&metrics.macro_f1),
            root_mean_square_error: Spread::of(&metrics.error),
            seconds: Spread::of(&seconds).expect("there was a trial"),
        })
    }
}

/// The values of each metric, one per trial.
#[derive(Default)]
struct TrialMetrics {
    accuracy: Vec<f64>,
    balanced_accuracy: Vec<f64>,
    auc: Vec<f64>,
    micro_f1: Vec<f64>,
    macro_f1: Vec<f64>,
    error: Vec<f64>,
    curves: Vec<Vec<f64>>,
}

impl TrialMetrics {
    fn score_trial(&mut self, truth: &Seeds, result: &Propagation) -> Result<()> {
        let seeds = result.seeds();
        let known = truth.nodes().iter().copied().enumerate();
        let held_out: Vec<_> = known.filter(|&(_, node)| seeds.index_of(node).is_none()).collect();
        let f1 = match truth.task() {
            Task::Values => {
                let mean = seeds.values().iter().sum::<f64>() / seeds.values().len() as f64;
                let compute_squared_error = |&(index, node): &(usize, usize)| {
                    (result.value_of(node).unwrap_or(mean) - truth.values()[index]).powi(2)
                };
                let total: f64 = held_out.iter().map(compute_squared_error).sum();
                self.error.push((total / held_out.len() as f64).sqrt());
                return Ok(());
            }
            Task::LabelSets => {
                let get_label_sets = |&(index, node): &(usize, usize)| {
                    (truth.classes_at(index).collect(), result.classes_of(node).collect())
                };
                let (actual, predicted): (Vec<Vec<_>>, Vec<Vec<_>>) =
                    held_out.iter().map(get_label_sets).unzip();
                f1_of_sets(&actual, &predicted)?
            }
            Task::Classes => {
                let actual: Vec<_> =
                    held_out.iter().flat_map(|pair| truth.classes_at(pair.0)).collect();
                let predicted: Vec<_> =
                    held_out.iter().map(|pair| result.class_of(pair.1)).collect();
                self.accuracy.push(accuracy(&actual, &predicted)?);
                self.balanced_accuracy.push(balanced_accuracy(&actual, &predicted)?);
                let sample_size = held_out.len().min(MAX_CURVE_NODES);
                let mut generator = random::create_generator(0, self.curves.len() as u64);
                let sample = rand::seq::index::sample(&mut generator, held_out.len(), sample_size);
                let score_node = |index: usize| {
                    let confidence = result.confidence(held_out[index].1).unwrap_or(-1.0);
                    (predicted[index] == Some(actual[index]), confidence)
                };
                let (is_correct, confidences): (Vec<_>, Vec<_>) =
                    sample.into_iter().map(score_node).unzip();
                self.curves.push(precision_by_coverage(&is_correct, &confidences)?);
                if let &[_, larger] = truth.classes() {
                    let positive: Vec<_> = actual.iter().map(|&class| class == larger).collect();
                    let scores: Vec<_> =
                        held_out.iter().map(|pair| compute_margin(result, pair.1)).collect();
                    // AUC is undefined when all held-out nodes have the same class.
                    self.auc.extend(auc(&positive, &scores).ok());
                }
                f1(&actual, &predicted)?
            }
        };
        self.micro_f1.push(f1.micro);
        self.macro_f1.push(f1.macro_average);
        Ok(())
    }
}

/// With two classes, the probability of the larger class id minus that of the smaller.
fn compute_margin(result: &Propagation, node: usize) -> f64 {
    match result.probabilities_of(node)[..] {
        [smaller, larger] => larger - smaller,
        _ => 0.0,
    }
}
