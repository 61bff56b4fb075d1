//! Label error detection by cross-validation.

use super::estimator::Auto;
use super::heads::softmax::SoftmaxHead;
use super::hyperparameters::PARAMS;
use super::problem::Problem;
use crate::dataset::{Dataset, Seeds, Task};
use crate::linalg::argmax_with_margin;
use crate::util::error::{Error, Result};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// The out-of-fold prediction for one seed.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The seed.
    pub node: usize,
    /// The class that it was given.
    pub given: usize,
    /// The probability of that class when the seed is held out.
    pub given_probability: f64,
    /// The most probable class when the seed is held out, which is often the given one.
    pub suggested: usize,
    /// The probability of that class.
    pub suggested_probability: f64,
    /// The estimated probability that the given class is wrong, at the error rate of these seeds.
    pub error_probability: f64,
}

/// The result of [`Auto::audit`], [`Auto::audit_label_sets`] or [`Auto::audit_values`].
#[derive(Debug, Clone, PartialEq)]
pub struct Audit<V = Verdict> {
    verdicts: Vec<V>,
    suspect_indices: Vec<usize>,
}

impl<V> Audit<V> {
    pub(super) fn new(verdicts: Vec<V>, is_suspect: impl Fn(&V) -> bool) -> Self {
        let suspect_indices =
            (0..verdicts.len()).filter(|&index| is_suspect(&verdicts[index])).collect();
        Self { verdicts, suspect_indices }
    }

    /// The verdicts that contradict the given label and pass the cut-off, worst first.
    pub fn suspects(&self) -> impl Iterator<Item = &V> {
        self.suspect_indices.iter().map(|&index| &self.verdicts[index])
    }

    /// Every label that could be checked, worst first: with one class a node, by ascending
    /// probability of the given class.
    ///
    /// The only seed of a class or of a component cannot be checked.
    pub fn verdicts(&self) -> &[V] {
        &self.verdicts
    }
}

impl Auto {
    /// Finds label errors: holds out each fold of the seeds, and predicts it from the others.
    ///
    /// It needs one class a node: see [`Auto::audit_label_sets`] and [`Auto::audit_values`].
    /// `dataset` is a `&Graph` or a `&Dataset`.
    ///
    /// ```
    /// use propagraph::{Seeds, auto::Auto, graph::generate};
    ///
    /// let graph = generate::bridged_cliques(2, 20, 1.0)?;
    /// let labels = (0..40).step_by(2).map(|node| (node, if node == 6 { 1 } else { node / 20 }));
    /// let audit = Auto::new().audit(&graph, &Seeds::from_classes(labels)?)?;
    /// let suspects: Vec<_> = audit.suspects().map(|seed| (seed.node, seed.suggested)).collect();
    /// assert_eq!(suspects, [(6, 0)]);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    #[doc(alias("label errors", "confident learning"))]
    pub fn audit<'a>(&self, dataset: impl Into<Dataset<'a>>, seeds: &Seeds) -> Result<Audit> {
        self.audit_with(dataset, seeds, &Progress::new())
    }

    /// [`Auto::audit`], reporting to `progress` and stopping if it is cancelled.
    pub fn audit_with<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Audit> {
        let dataset = dataset.into();
        check_input(&dataset, seeds, Task::Classes)?;
        let mut verdicts = Vec::new();
        let add_verdict = |index: usize, probabilities: &[f32]| {
            let given = seeds.columns_at(index)[0] as usize;
            // The given class comes first, so that it wins a tie to within rounding.
            let columns = std::iter::once(given).chain(0..probabilities.len());
            let pairs = columns.map(|column| (column, probabilities[column]));
            let (suggested, suggested_probability) = argmax_with_margin(pairs, |_| 1e-4);
            verdicts.push(Verdict {
                node: seeds.nodes()[index],
                given: seeds.classes()[given],
                given_probability: probabilities[given].into(),
                suggested: seeds.classes()[suggested],
                suggested_probability: suggested_probability.into(),
                error_probability: 0.0,
            });
        };
        let problem = Problem::new(&dataset, seeds, true, self.random_seed, progress)?;
        run_in_pool(dataset.graph().edge_count(), || {
            SoftmaxHead::predict_out_of_fold(&problem, add_verdict)
        })?;
        estimate_error_probabilities(&mut verdicts, seeds.column_count());
        verdicts.sort_by(|a, b| {
            a.given_probability.total_cmp(&b.given_probability).then(a.node.cmp(&b.node))
        });
        Ok(Audit::new(verdicts, |verdict| {
            verdict.suggested != verdict.given
                && verdict.error_probability >= PARAMS.min_error_probability
        }))
    }
}

/// Fails unless the seeds have the `expected` task and the dataset has no base predictions.
pub(super) fn check_input(dataset: &Dataset<'_>, seeds: &Seeds, expected: Task) -> Result<()> {
    dataset.check_no_base_predictions("audit")?;
    let [(method, requirement), (alternative, found)] =
        [expected, seeds.task()].map(|task| match task {
            Task::Classes => ("audit", "one class a node"),
            Task::LabelSets => ("audit_label_sets", "label sets"),
            Task::Values => ("audit_values", "real values"),
        });
    let problem =
        format!("{method} needs {requirement}, but the seeds have {found}: use {alternative}");
    if seeds.task() == expected { Ok(()) } else { Err(Error::Unsupported(problem.into())) }
}

/// The posterior probability that a label was flipped, given its out-of-fold probability.
pub(super) fn compute_error_probability(flip_probability: f64, given_probability: f64) -> f64 {
    (flip_probability * (1.0 - given_probability) / given_probability.max(1e-12)).min(1.0)
}

/// Bayes' rule under uniform label noise. Its rate is that of disagreement among the most confident
/// third of the predictions, where the model itself is rarely wrong.
fn estimate_error_probabilities(verdicts: &mut [Verdict], class_count: usize) {
    verdicts.sort_by(|a, b| b.suggested_probability.total_cmp(&a.suggested_probability));
    let confident = &verdicts[..verdicts.len().div_ceil(3)];
    let disagreement_count =
        confident.iter().filter(|verdict| verdict.suggested != verdict.given).count();
    let error_rate = (disagreement_count + 1) as f64 / (confident.len() + 2) as f64;
    let flip_probability = error_rate / (class_count - 1).min(PARAMS.max_confusion_count) as f64;
    for verdict in verdicts {
        verdict.error_probability =
            compute_error_probability(flip_probability, verdict.given_probability);
    }
}
