//! The choice of decision rule.

use crate::util::error::{Result, require, require_positive};

/// How scores become labels; set by [`Seeds::decided_by`](crate::Seeds::decided_by). Seeds always
/// keep their own labels.
///
/// ```
/// use propagraph::{Decision, Propagator, Seeds, Slp, graph::generate};
///
/// let priors = Decision::Priors(vec![(0, 0.3), (1, 0.7)]);
/// let seeds = Seeds::from_classes([(0, 0), (9, 1)])?.decided_by(priors)?;
/// let result = Slp::new().epochs(200).propagate(&generate::grid(1, 10)?, &seeds)?;
/// assert_eq!(result.labels().filter(|&label| label == Some(0)).count(), 3);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Decision {
    /// Class mass normalization, which corrects the bias toward the class with most seeds.
    ///
    /// Each column of non-negative scores is divided by its total and multiplied by
    /// (the class's seeds + 1)^(g/2), where g is the median, over reached nodes, of
    /// 1 − second largest / largest. So common classes are favoured only as far as the margins are
    /// large. Signed scores have each column's mean subtracted instead.
    #[default]
    Balanced,
    /// Gives each class its known share of the reached nodes, as `(class, share)` for every class.
    /// Only the ratios of the shares matter.
    Priors(Vec<(usize, f64)>),
    /// The largest raw score.
    RawMaximum,
}

impl Decision {
    /// Validates any priors against `classes`, sorts them by class and scales them to sum to one.
    pub(super) fn normalize_priors(mut self, classes: &[usize]) -> Result<Self> {
        if let Self::Priors(priors) = &mut self {
            priors.iter().try_for_each(|prior| require_positive("a class prior", prior.1))?;
            priors.sort_by_key(|prior| prior.0);
            let prior_classes: Vec<_> = priors.iter().map(|prior| prior.0).collect();
            require(
                prior_classes == classes,
                "the list of classes with a prior",
                format_args!("{prior_classes:?}"),
                format_args!("the classes of the seeds, {classes:?}"),
            )?;
            let total: f64 = priors.iter().map(|prior| prior.1).sum();
            require_positive("the sum of the class priors", total)?;
            priors.iter_mut().for_each(|prior| prior.1 /= total);
        }
        Ok(self)
    }
}
