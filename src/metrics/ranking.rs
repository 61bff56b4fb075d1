//! Precision at N, and repeated holdout validation of a ranking from positives.

use std::time::Instant;

use super::classification::auc;
use super::evaluation::{Comparison, Evaluation};
use super::trials::{LabelRate, Spread, TrialReport};
use crate::dataset::Seeds;
use crate::util::error::{Error, Result, require, require_node, require_size};
use crate::util::progress::Progress;

const DEFAULT_RATES: [LabelRate; 3] =
    [LabelRate::Share(0.1), LabelRate::Share(0.3), LabelRate::Share(0.5)];

/// The fraction of positives among the `count` highest scores, averaged over the orders of ties.
///
/// ```
/// let (positive, scores) = ([true, false, true, false], [0.9, 0.5, 0.5, 0.1]);
/// assert_eq!(propagraph::metrics::precision_at(2, &positive, &scores)?, 0.75);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn precision_at(count: usize, positive: &[bool], scores: &[f64]) -> Result<f64> {
    require_size("the number of scores", positive.len(), scores.len())?;
    let is_valid = (1..=scores.len()).contains(&count);
    require(is_valid, "the N of precision at N", count, "from 1 to the number of scored nodes")?;
    if let Some(node) = scores.iter().position(|score| score.is_nan()) {
        return Err(Error::NonFiniteValue { node, value: f64::NAN });
    }
    let threshold = *scores.to_vec().select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1;
    let count_nodes = |is_selected: &dyn Fn(f64) -> bool| {
        let selected = positive.iter().zip(scores).filter(|(_, score)| is_selected(**score));
        selected.fold((0.0, 0.0), |(all, hits), (&is_hit, _)| (all + 1.0, hits + f64::from(is_hit)))
    };
    let (above, hits_above) = count_nodes(&|score| score > threshold);
    let (tied, hits_tied) = count_nodes(&|score| score == threshold);
    Ok((hits_above + hits_tied * (count as f64 - above) / tied) / count as f64)
}

/// The known labels of a ranking.
#[derive(Debug, Clone, Copy)]
pub struct RankingTruth<'a> {
    /// Every known positive.
    pub positives: &'a [usize],
    /// The known negatives. If there are none, every other node counts as one.
    pub negatives: &'a [usize],
    /// The N of precision at N. The default is the number of hidden positives.
    pub top_count: Option<usize>,
}

impl Evaluation {
    /// Gives `rank` a sample of the positives, and scores how it ranks the others above the
    /// negatives, by AUC and precision at N. `rank` returns a score for every node.
    ///
    /// A rate is a fraction or a number of the positives. The default is 10%, 30% and 50%.
    pub fn run_ranking(
        &self,
        rank: impl Fn(&[usize]) -> Result<Vec<f64>>,
        truth: RankingTruth<'_>,
        progress: &Progress,
    ) -> Result<Comparison> {
        let positives = Seeds::from_classes(truth.positives.iter().map(|&node| (node, 0)))?;
        let positive_count = positives.nodes().len();
        require(
            positive_count > 1,
            "the number of positives",
            positive_count,
            "at least 2, to hide one",
        )?;
        let trial_count = self.get_trial_count();
        require(trial_count > 0, "trials", trial_count, "at least 1")?;
        let rates = if self.rates.is_empty() { &DEFAULT_RATES[..] } else { &self.rates };
        let mut reports = Vec::new();
        for &rate in rates {
            let (mut aucs, mut precisions, mut seconds) = (Vec::new(), Vec::new(), Vec::new());
            let mut seed_count = 0;
            for trial in 0..trial_count {
                let done_count = reports.len() * trial_count + trial;
                progress.report("evaluating", done_count, Some(rates.len() * trial_count))?;
                let (seeds, start) =
                    (self.build_trials(rate).draw(&positives, trial)?, Instant::now());
                let scores = rank(seeds.nodes())?;
                seconds.push(start.elapsed().as_secs_f64());
                seed_count = seeds.nodes().len();
                // `None` for a node that is not scored.
                let mut labels = vec![truth.negatives.is_empty().then_some(false); scores.len()];
                for (nodes, label) in [(truth.negatives, false), (truth.positives, true)] {
                    nodes.iter().try_for_each(|&node| require_node(node, scores.len()))?;
                    nodes.iter().for_each(|&node| labels[node] = Some(label));
                }
                seeds.nodes().iter().for_each(|&node| labels[node] = None);
                let (labels, scores): (Vec<_>, Vec<_>) = labels
                    .into_iter()
                    .zip(scores)
                    .filter_map(|(label, score)| Some((label?, score)))
                    .unzip();
                aucs.push(auc(&labels, &scores)?);
                let top_count = truth.top_count.unwrap_or(positive_count - seed_count);
                precisions.push(precision_at(top_count, &labels, &scores)?);
            }
            reports.push(TrialReport {
                method: "rank",
                rate,
                mean_seed_count: seed_count as f64,
                accuracy: None,
                balanced_accuracy: None,
                auc: Spread::of(&aucs),
                precision_at_n: Spread::of(&precisions),
                precision_by_coverage: None,
                micro_f1: None,
                macro_f1: None,
                root_mean_square_error: None,
                seconds: Spread::of(&seconds).expect("there was a trial"),
            });
        }
        Ok(Comparison { reports, method_count: 1 })
    }
}
