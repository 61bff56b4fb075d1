//! [`Auto::rank`] and its result.

use super::base_scores::{BaseScore, ScoreBuilder};
use super::examples::Examples;
use super::weights::fit_weights;
use crate::auto::estimator::Auto;
use crate::auto::graph_stats::GraphStats;
use crate::auto::score_groups::compute_group_shares;
use crate::dataset::Dataset;
use crate::metrics::{Comparison, Evaluation, RankingTruth, auc};
use crate::util::error::{Error, Result, format_count, require, require_node};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// The result of [`Auto::rank`].
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    scores: Vec<f64>,
    positives: Vec<usize>,
    notes: Vec<String>,
}

impl Ranking {
    /// Each node's score: 1 for a known positive, 0 for a node without edges or features, about 0.5
    /// for an average node, and higher the more a node resembles the positives. It is not a
    /// probability, which positives alone cannot determine.
    pub fn scores(&self) -> &[f64] {
        &self.scores
    }

    /// The known positives, ascending.
    pub fn positives(&self) -> &[usize] {
        &self.positives
    }

    /// Up to `count` nodes other than the known positives, best first. Ties go to the lower node.
    pub fn select_top(&self, count: usize) -> Vec<usize> {
        let candidates = self.scores.iter().enumerate().filter(|(_, score)| **score < 1.0);
        // The bits of non-negative floats sort as their values do.
        let mut keys: Vec<_> = candidates.map(|(node, score)| (!score.to_bits(), node)).collect();
        if count < keys.len() {
            keys.select_nth_unstable(count);
            keys.truncate(count);
        }
        keys.sort_unstable();
        keys.into_iter().map(|(_, node)| node).collect()
    }

    /// Human-readable notes on what was learned.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Auto {
    /// Scores every node by how much it resembles the `positives`, of which one is enough.
    ///
    /// `dataset` is a `&Graph` or a `&Dataset`. Its features and relations are used.
    ///
    /// ```
    /// use propagraph::{Auto, graph::generate};
    ///
    /// let graph = generate::bridged_cliques(3, 10, 1.0)?;
    /// let ranking = Auto::new().rank(&graph, &[12])?;
    /// assert!(ranking.select_top(9).iter().all(|node| (10..20).contains(node)));
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    #[doc(alias("positive-unlabelled learning", "personalised PageRank", "seed set expansion"))]
    pub fn rank<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        positives: &[usize],
    ) -> Result<Ranking> {
        self.rank_with(dataset, positives, &Progress::new())
    }

    /// [`Auto::rank`], reporting to `progress` and stopping if it is cancelled.
    pub fn rank_with<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        positives: &[usize],
        progress: &Progress,
    ) -> Result<Ranking> {
        let dataset = dataset.into();
        run_in_pool(dataset.graph().edge_count(), || {
            let ranker = Ranker::fit(&dataset, positives, self.random_seed, progress)?;
            let mut scores = vec![0.0; dataset.graph().node_count()];
            ranker.stats.chunks.map_mut(&mut scores, 1, |nodes, scores| {
                nodes.zip(scores).for_each(|(node, score)| *score = ranker.score_unlabelled(node));
            });
            ranker.positives.iter().for_each(|&node| scores[node] = 1.0);
            Ok(Ranking { scores, notes: ranker.describe_fit(), positives: ranker.positives })
        })
    }

    /// Measures [`Auto::rank`] by [`Evaluation::run_ranking`].
    pub fn evaluate_rank<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        truth: RankingTruth<'_>,
        evaluation: &Evaluation,
        progress: &Progress,
    ) -> Result<Comparison> {
        let (dataset, inner_progress) = (dataset.into(), progress.without_callback());
        let rank =
            |positives: &[usize]| Ok(self.rank_with(&dataset, positives, &inner_progress)?.scores);
        evaluation.run_ranking(rank, truth, progress)
    }
}

/// The base scores and their fitted weights.
pub struct Ranker<'a> {
    pub stats: GraphStats<'a>,
    /// Ascending and distinct.
    pub positives: Vec<usize>,
    pub scores: Vec<BaseScore<'a>>,
    pub weights: Vec<f64>,
    held_out_count: usize,
}

impl<'a> Ranker<'a> {
    pub fn fit(
        dataset: &Dataset<'a>,
        positives: &[usize],
        random_seed: u64,
        progress: &Progress,
    ) -> Result<Self> {
        dataset.check_no_base_predictions("a ranking")?;
        let node_count = dataset.graph().node_count();
        require(!positives.is_empty(), "the number of positives", 0, "at least 1")?;
        positives.iter().try_for_each(|&node| require_node(node, node_count))?;
        let mut positives = positives.to_vec();
        positives.sort_unstable();
        positives.dedup();
        // Components without a positive are active too, because they supply negatives.
        let stats = GraphStats::new(dataset, 0..node_count, random_seed);
        let examples = Examples::new(&stats, &positives);
        if examples.positives.is_empty() {
            let problem = "no positive has an edge or features, so there is nothing to rank by";
            return Err(Error::Unsupported(problem.into()));
        }
        let scores = ScoreBuilder::build_all(&stats, dataset.features(), &examples, progress)?;
        let held_out_count = examples.held_out().len();
        let weights = fit_weights(&scores, held_out_count, progress)?;
        Ok(Self { stats, positives, scores, weights, held_out_count })
    }

    /// The score of a node that is not a known positive.
    pub fn score_unlabelled(&self, node: usize) -> f64 {
        if self.stats.active_component(node).is_none() {
            return 0.0;
        }
        let logit = self.compute_logit(|score| score.values[node]);
        // Softsign: the logistic function would round the best nodes to 1, and tie them.
        0.5 + 0.5 * logit / (2.0 + logit.abs())
    }

    fn compute_logit(&self, get_value: impl Fn(&BaseScore<'_>) -> f32) -> f64 {
        let terms = self.scores.iter().zip(&self.weights);
        terms.map(|(score, weight)| weight * f64::from(get_value(score))).sum()
    }

    fn describe_fit(&self) -> Vec<String> {
        let indices = 0..self.scores[0].example_values.len();
        let is_positive: Vec<_> =
            indices.clone().map(|index| index < self.held_out_count).collect();
        let logits: Vec<_> =
            indices.map(|index| self.compute_logit(|score| score.example_values[index])).collect();
        let Ok(training_auc) = auc(&is_positive, &logits) else {
            return vec!["No positive could be held out, so the prior weights are used.".into()];
        };
        let weights =
            self.scores.iter().zip(&self.weights).map(|(s, weight)| (s.group, weight.abs()));
        let describe = |(group, share): (&str, f64)| format!("{group} {:.0}%", 100.0 * share);
        let shares: Vec<_> = compute_group_shares(weights).into_iter().map(describe).collect();
        vec![format!(
            "Fitted to {} against random nodes (training AUC {training_auc:.2}). Contributions: {}.",
            format_count(self.held_out_count, "held-out positive"),
            shares.join(", ")
        )]
    }
}
