//! Explains the scores of [`Auto::rank`].

use ndarray::{Axis, aview1};

use super::attribution::{Attribution, Influence, Term};
use super::explanation::Explanation;
use crate::auto::estimator::Auto;
use crate::auto::rank::base_scores::{BaseScore, Dependence};
use crate::auto::rank::ranking::Ranker;
use crate::auto::score_groups::{LONG_RANGE, NEIGHBOURS};
use crate::dataset::Dataset;
use crate::propagator::Status;
use crate::util::error::Result;
use crate::util::progress::Progress;

impl Auto {
    /// Explains the score that [`Auto::rank`] gives each of `nodes`, with up to `max_seed_count`
    /// positives each.
    pub(super) fn explain_ranking(
        &self,
        dataset: &Dataset<'_>,
        positives: &[usize],
        nodes: &[usize],
        max_seed_count: usize,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        let ranker = Ranker::fit(dataset, positives, self.random_seed, progress)?;
        let Ranker { stats, positives, scores, weights, .. } = &ranker;
        let mut attribution = Attribution::new(stats, positives, Vec::new(), max_seed_count);
        let explain_node = |&node: &usize| {
            let (status, score) = match positives.binary_search(&node) {
                Ok(_) => (Status::Seed, 1.0),
                Err(_) if stats.active_component(node).is_none() => (Status::Unreached, 0.0),
                Err(_) => (Status::Inferred, ranker.score_unlabelled(node)),
            };
            let mut terms = Vec::new();
            for (score, &weight) in scores.iter().zip(weights) {
                let build_term = |group, fraction: f32| Term {
                    group,
                    contribution: weight * f64::from(fraction * score.values[node]),
                    weight: weight * f64::from(fraction),
                    influence: compute_influence(score, node, positives),
                };
                match &score.dependence {
                    Dependence::PageRank(near) => terms.extend([
                        build_term(NEIGHBOURS, near[node]),
                        build_term(LONG_RANGE, 1.0 - near[node]),
                    ]),
                    _ => terms.push(build_term(score.group, 1.0)),
                }
            }
            attribution.explain_node(node, (status, None, Some(score)), terms, progress)
        };
        nodes.iter().map(explain_node).collect()
    }
}

fn compute_influence<'a>(score: &BaseScore<'a>, node: usize, positives: &[usize]) -> Influence<'a> {
    match &score.dependence {
        Dependence::None => Influence::None,
        Dependence::Hops(count) => Influence::Hops(*count),
        Dependence::Diffusion | Dependence::PageRank(_) => Influence::Diffusion,
        Dependence::Steps(steps) => Influence::Steps(steps.clone()),
        Dependence::Features(rows, factor) => {
            let column = aview1(rows.row(node)).mapv(f64::from).insert_axis(Axis(1));
            let whitened = factor.solve(column.view()).column(0).mapv(|value| value as f32);
            let compute_similarity = |&seed: &usize| whitened.dot(&aview1(rows.row(seed))).into();
            Influence::Similarity(positives.iter().map(compute_similarity).collect())
        }
    }
}
