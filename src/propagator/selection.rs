//! Selective classification: the predictions that can be accepted at a given precision.

use std::fmt;

use super::propagation::{HeldOutPrediction, Propagation, Run, Status};
use crate::util::error::{Error, Result, format_count, require};
use crate::util::parallel::par_tabulate;

/// The probability with which the precision of a selection may be below the requested one.
const SIGNIFICANCE_LEVEL: f64 = 0.05;
/// The most by which the seed count is extrapolated.
const MAX_GROWTH_FACTOR: f64 = 1000.0;

/// The result of [`Propagation::select_confident`]. It displays as a summary.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// The requested precision.
    pub precision: f64,
    /// Whether each node is accepted. Only inferred nodes can be, so seeds are not.
    pub is_selected: Vec<bool>,
    /// The least accepted confidence, unless the held-out seeds support none.
    pub threshold: Option<f64>,
    /// Without a threshold, about how many more random seeds would give one, if any number would.
    pub missing_seed_count: Option<usize>,
    /// Whether the seeds are unlike the other nodes, so that they cannot bound any precision.
    pub has_seed_shift: bool,
}

impl Propagation {
    /// The largest set of predictions whose precision is at least `precision`, at 95% confidence.
    ///
    /// Confidence thresholds are tested in descending order by an exact binomial test on the held-out
    /// seeds, until one fails (fixed-sequence testing; Angelopoulos et al. 2021). The bound assumes
    /// that the seeds are a random sample. It needs [`Auto`](crate::Auto) and one class a node.
    ///
    /// ```
    /// use propagraph::{Auto, Propagator, Seeds, graph::generate::Planted};
    ///
    /// let (graph, truth) = Planted::new(3000, 12_000).classes(3).generate()?;
    /// let seeds = Seeds::from_classes(truth.iter().copied().enumerate().take(300))?;
    /// let selection = Auto::new().propagate(&graph, &seeds)?.select_confident(0.9)?;
    /// assert!(selection.threshold.is_some() && !selection.is_selected[0]);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    #[doc(alias("selective classification", "risk control", "min-precision"))]
    pub fn select_confident(&self, precision: f64) -> Result<Selection> {
        let seed_count = self.seeds().nodes().len();
        Selection::from_run(self.run(), seed_count, precision, self.node_count(), |node| {
            self.confidence(node).filter(|_| self.status(node) == Status::Inferred)
        })
    }
}

impl Selection {
    /// Fails unless `precision` is in range and the run `is_supported`.
    pub(crate) fn check_request(precision: f64, is_supported: bool) -> Result<()> {
        require(precision > 0.0 && precision < 1.0, "precision", precision, "above 0 and below 1")?;
        let problem = "a precision can be bounded only for the method auto, with one class a node, \
            without base predictions or priors, and with at most 256 classes or 2^26 scores";
        if is_supported { Ok(()) } else { Err(Error::Unsupported(problem.into())) }
    }

    /// [`Propagation::select_confident`] for a stored result. It reads `held_out_predictions` and
    /// `has_seed_shift` of `run`. `get_confidence` returns `None` for a node that was not inferred.
    pub fn from_run(
        run: &Run,
        seed_count: usize,
        precision: f64,
        node_count: usize,
        get_confidence: impl Fn(usize) -> Option<f64> + Send + Sync,
    ) -> Result<Self> {
        Self::check_request(precision, run.held_out_predictions.is_some())?;
        let held_out = run.held_out_predictions.as_deref().unwrap_or_default();
        let has_seed_shift = run.has_seed_shift;
        let (threshold, growth_factor) = match find_threshold(held_out, precision) {
            _ if has_seed_shift => (None, None),
            Ok(threshold) => (Some(threshold), None),
            Err(growth_factor) => (None, growth_factor),
        };
        let is_selected = par_tabulate(node_count, |node| {
            threshold.is_some() && get_confidence(node) >= threshold
        });
        let count_missing = |factor: f64| ((factor - 1.0) * seed_count as f64).ceil() as usize;
        let missing_seed_count = growth_factor.map(count_missing);
        Ok(Self { precision, is_selected, threshold, missing_seed_count, has_seed_shift })
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.is_selected.iter().filter(|&&is_selected| is_selected).count();
        write!(
            formatter,
            "{} accepted at a precision of {}",
            format_count(count, "node"),
            self.precision
        )?;
        match (self.threshold, self.missing_seed_count) {
            (Some(threshold), _) => write!(formatter, ", from a confidence of {threshold:.3}"),
            _ if self.has_seed_shift => write!(
                formatter,
                ": the seeds are unlike the other nodes, so label a random sample"
            ),
            (_, Some(count)) => {
                write!(formatter, ": that needs about {}", format_count(count, "more random seed"))
            }
            _ => {
                write!(formatter, ": even the most confident held-out predictions are less precise")
            }
        }
    }
}

/// The lowest threshold that passes, or else the factor by which the seeds would have to grow.
fn find_threshold(held_out: &[HeldOutPrediction], precision: f64) -> Result<f64, Option<f64>> {
    let mut sorted = held_out.to_vec();
    sorted.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    // Each candidate has a threshold, a count, an error count and an expected margin.
    let (mut candidates, mut count, mut error_count, mut margin) = (Vec::new(), 0, 0, 0.0);
    for ties in sorted.chunk_by(|a, b| a.confidence == b.confidence) {
        count += ties.len();
        error_count += ties.iter().filter(|prediction| !prediction.is_correct).count();
        margin += (ties[0].confidence - precision) * ties.len() as f64;
        candidates.push((ties[0].confidence, count, error_count, margin / (count as f64).sqrt()));
    }
    let passes = |count: usize, error_count: usize| {
        compute_binomial_cdf(error_count, count, 1.0 - precision) <= SIGNIFICANCE_LEVEL
    };
    // The sequence starts where the confidences predict the most power. It cannot depend on the errors.
    let start = (0..candidates.len()).max_by(|&a, &b| candidates[a].3.total_cmp(&candidates[b].3));
    let tested = &candidates[start.unwrap_or(0)..];
    if let Some(last) =
        tested.iter().take_while(|candidate| passes(candidate.1, candidate.2)).last()
    {
        return Ok(last.0);
    }
    let (count, error_count) =
        tested.first().map_or((1.0, 0.0), |first| (first.1 as f64, first.2 as f64));
    let factors = std::iter::successors(Some(1.1), |factor| Some(factor * 1.1));
    let mut factors = factors.take_while(|&factor| {
        factor <= MAX_GROWTH_FACTOR && error_count < (1.0 - precision) * count
    });
    Err(factors
        .find(|factor| passes((count * factor) as usize, (error_count * factor).round() as usize)))
}

/// P(X ≤ `success_count`) for X ~ Binomial(`trial_count`, `probability`).
fn compute_binomial_cdf(success_count: usize, trial_count: usize, probability: f64) -> f64 {
    let log_odds = (probability / (1.0 - probability)).ln();
    let (mut log_term, mut sum) = (trial_count as f64 * (-probability).ln_1p(), 0.0);
    for index in 0..=success_count.min(trial_count) {
        sum += log_term.exp();
        log_term += log_odds + ((trial_count - index) as f64 / (index + 1) as f64).ln();
    }
    sum
}
