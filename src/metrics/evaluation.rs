//! Comparison of several methods at several label rates, by repeated holdout validation.

use std::fmt;

use super::trials::{LabelRate, Spread, TrialReport, Trials};
use crate::dataset::{Dataset, Seeds};
use crate::propagator::Propagator;
use crate::util::error::{Result, require};
use crate::util::progress::Progress;

const DEFAULT_SHARES: [f64; 6] = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3];

/// Repeated [`Trials`] of several methods at several label rates, on the same seed samples.
///
/// ```
/// use propagraph::metrics::{Evaluation, LabelRate};
/// use propagraph::{Progress, Propagator, Seeds, Slp, graph::generate::Planted, solvers::Poisson};
///
/// let (graph, classes) = Planted::new(1000, 8000).classes(3).generate()?;
/// let truth = Seeds::from_classes(classes.into_iter().enumerate())?;
/// let methods: [&dyn Propagator; 2] = [&Slp::new(), &Poisson::new()];
/// let evaluation = Evaluation::new().rates([LabelRate::PerClass(3), LabelRate::Share(0.1)]);
/// let comparison = evaluation.run(&methods, &graph, &truth, &Progress::new())?;
/// println!("{comparison}");
/// assert_eq!(comparison.reports().len(), 4);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Evaluation {
    pub(super) rates: Vec<LabelRate>,
    trial_count: Option<usize>,
    seed: u64,
}

impl Evaluation {
    /// Five trials at each of up to four rates: the lowest of 0.1, 0.3, 1, 3, 10 and 30% of the
    /// known labels that give at least two seeds per class on average.
    pub fn new() -> Self {
        Self::default()
    }

    /// The label rates. An empty list selects the default rates.
    #[must_use]
    pub fn rates(self, rates: impl IntoIterator<Item = LabelRate>) -> Self {
        Self { rates: rates.into_iter().collect(), ..self }
    }

    /// The number of trials at each rate.
    #[must_use]
    pub fn trials(self, trials: usize) -> Self {
        Self { trial_count: Some(trials), ..self }
    }

    /// The random seed of the seed samples. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(super) fn get_trial_count(&self) -> usize {
        self.trial_count.unwrap_or(5)
    }

    pub(super) fn build_trials(&self, rate: LabelRate) -> Trials {
        Trials::new(rate).count(self.get_trial_count()).seed(self.seed)
    }

    /// Runs every method at every rate. `truth` holds all the labels that are known.
    pub fn run<'a, P: Propagator>(
        &self,
        methods: &[P],
        dataset: impl Into<Dataset<'a>>,
        truth: &Seeds,
        progress: &Progress,
    ) -> Result<Comparison> {
        let dataset = &dataset.into();
        require(!methods.is_empty(), "the number of methods", 0, "at least 1")?;
        let min_share = 2.0 * truth.column_count() as f64 / truth.nodes().len() as f64;
        let default_rates = DEFAULT_SHARES.into_iter().filter(|&share| share >= min_share.min(0.3));
        let default_rates: Vec<_> = default_rates.take(4).map(LabelRate::Share).collect();
        let rates = if self.rates.is_empty() { &default_rates[..] } else { &self.rates };
        let build_trials = |&rate| self.build_trials(rate);
        // Validate every rate before running any trial.
        rates.iter().try_for_each(|rate| build_trials(rate).draw(truth, 0).map(drop))?;
        let mut reports = Vec::new();
        for rate in rates {
            for method in methods {
                progress.report("evaluating", reports.len(), Some(rates.len() * methods.len()))?;
                reports.push(build_trials(rate).run(
                    method,
                    dataset,
                    truth,
                    &progress.without_callback(),
                )?);
            }
        }
        Ok(Comparison { reports, method_count: methods.len() })
    }
}

/// The result of an [`Evaluation`]. `Display` prints a table of means ± standard deviations.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Comparison {
    pub(super) reports: Vec<TrialReport>,
    pub(super) method_count: usize,
}

impl Comparison {
    /// One report per rate and method, ordered by rate and then by method.
    pub fn reports(&self) -> &[TrialReport] {
        &self.reports
    }

    /// A header row and one row per report. Each metric takes the cells that the closures return.
    fn build_table(
        &self,
        format_header: impl Fn(&str) -> Vec<String>,
        format_spread: impl Fn(Spread) -> Vec<String>,
    ) -> Vec<Vec<String>> {
        let widest_report = self.reports.iter().max_by_key(|report| report.metrics().count());
        let mut names: Vec<_> =
            widest_report.iter().flat_map(|r| r.metrics()).map(|f| f.0).collect();
        names.push("seconds");
        let header = ["method", "rate", "seeds"].map(String::from).into_iter();
        let mut rows =
            vec![header.chain(names.iter().flat_map(|name| format_header(name))).collect()];
        for report in &self.reports {
            let seeds = format!("{:.0}", report.mean_seed_count);
            let mut row = vec![report.method.to_owned(), report.rate.to_string(), seeds];
            for name in &names {
                let mut metrics = report.metrics().chain([("seconds", report.seconds)]);
                let metric = metrics.find(|metric| metric.0 == *name);
                let build_blank = || vec![String::new(); format_header(name).len()];
                row.extend(metric.map_or_else(build_blank, |(_, spread)| format_spread(spread)));
            }
            rows.push(row);
        }
        rows
    }

    /// The table as CSV, with a column for each mean and each standard deviation.
    pub fn to_csv(&self) -> String {
        let rows = self.build_table(
            |name| vec![name.to_owned(), format!("{name}_deviation")],
            |spread| [spread.mean, spread.deviation].map(|value| (value as f32).to_string()).into(),
        );
        rows.iter().map(|row| row.join(",") + "\n").collect()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows =
            self.build_table(|name| vec![name.to_owned()], |spread| vec![spread.to_string()]);
        let get_width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        for row in &rows {
            write!(formatter, "{:<1$}", row[0], get_width(0).unwrap_or(0))?;
            for (column, cell) in row.iter().enumerate().skip(1) {
                write!(formatter, "  {cell:>0$}", get_width(column).unwrap_or(0))?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}
