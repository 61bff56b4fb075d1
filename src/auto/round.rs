//! The head of one round of self-training, fitted to the held-out seeds.

use super::calibration::Calibration;
use super::cross_validation::Folds;
use super::graph_stats::GraphOrigin;
use super::hyperparameters::PARAMS;
use super::hypotheses::Hypothesis;
use super::logistic_regression::{Link, LogisticRegression};
use super::problem::Problem;
use super::relation_views::find_relation_score;
use super::stack::Stack;
use crate::linalg::argmax;
use crate::linalg::lanes::Lanes;
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// The fitted parameters of one round.
#[derive(Debug, Clone)]
pub(super) struct Round {
    pub regression: LogisticRegression,
    pub score_names: Vec<&'static str>,
    pub input_names: Vec<&'static str>,
    pub calibration: Calibration,
    pub hypothesis: Hypothesis,
    pub caps_absent_classes: bool,
}

impl Round {
    /// Also returns the out-of-fold logits of the training batches. `stacks` has one for each fold.
    /// A later round keeps the hypothesis of the `first`.
    pub fn fit(
        problem: &Problem<'_>,
        folds: &Folds<'_>,
        stacks: &[Stack<'_>],
        log_priors: &[f32],
        first: Option<&Self>,
    ) -> Result<(Self, Vec<Vec<Lanes>>)> {
        let (Problem { stats, seeds, progress, .. }, stack) = (problem, &stacks[0]);
        let batches = par_map(folds.training_batches(), |(fold, indices)| {
            stacks[fold].build_batch(stats, seeds, indices, 0..log_priors.len())
        });
        let (score_names, input_names) = (stack.score_names.clone(), stack.list_input_names());
        let build_prior = |weights: &[f32]| {
            LogisticRegression::new(Link::Softmax, weights, log_priors, &stack.input_penalties)
        };
        let (hypothesis, weights) = match first {
            Some(Self { hypothesis, .. }) => {
                (*hypothesis, resolve_later_weights(problem, stack, hypothesis))
            }
            None => average_hypotheses(list_hypotheses(problem, folds), stack, |weights| {
                Ok(build_prior(weights).fit(&batches, progress)?.1)
            })?,
        };

        // Few seeds cannot estimate the many weights of relations, so those must prove their use.
        let mut priors = vec![(build_prior(&weights), 0.0)];
        if !stats.relation_views.is_empty()
            && folds.held_out_count() <= PARAMS.max_relation_test_examples
        {
            let is_relation =
                |name: &&str| find_relation_score(&stats.relation_views, name).is_some();
            let merged = build_prior(&weights)
                .freeze(score_names.iter().map(is_relation), input_names.iter().map(is_relation));
            priors.push((merged, PARAMS.relation_loss_margin));
        }
        let fits = par_map(priors, |(prior, margin)| {
            let (regression, _) = prior.fit(&batches, progress)?;
            let logits = prior.cross_validate(&regression, &batches, progress)?;
            let indices = folds.training_batches().flat_map(|(_, indices)| indices);
            let nodes = indices.map(|&index| seeds.nodes()[index]);
            let calibration = Calibration::fit(&batches, &logits, nodes, progress)?;
            Ok((margin - calibration.log_loss, regression, calibration, logits))
        });
        let mut fits = fits.into_iter().collect::<Result<Vec<_>>>()?;
        let (best, _) = argmax(fits.iter().map(|fit| fit.0));
        let (_, regression, calibration, logits) = fits.swap_remove(best);
        let round = Self {
            regression,
            score_names,
            input_names,
            calibration,
            hypothesis,
            caps_absent_classes: false,
        };
        Ok((round, logits))
    }
}

fn list_hypotheses(problem: &Problem<'_>, folds: &Folds<'_>) -> &'static [Hypothesis] {
    let stats = &problem.stats;
    let hypotheses = match stats.origin {
        _ if !stats.has_features => return PARAMS.graph_hypotheses,
        GraphOrigin::ClusteredTable => PARAMS.clustered_table_hypotheses,
        GraphOrigin::UnclusteredTable => PARAMS.unclustered_table_hypotheses,
        // The others rest on the graph alone.
        GraphOrigin::Given if stats.graph.edge_count() == 0 => &PARAMS.feature_hypotheses[..2],
        GraphOrigin::Given => PARAMS.feature_hypotheses,
    };
    let max_count = match stats.origin {
        GraphOrigin::Given => PARAMS.max_hypothesis_examples,
        _ => PARAMS.max_table_hypothesis_examples,
    };
    if folds.held_out_count() > max_count { &hypotheses[..1] } else { hypotheses }
}

/// The most probable hypothesis, and the posterior mean of the weights of those that agree with it
/// on homophily. Opposite weights would cancel.
fn average_hypotheses(
    hypotheses: &[Hypothesis],
    stack: &Stack<'_>,
    compute_loss: impl Fn(&[f32]) -> Result<f64> + Sync,
) -> Result<(Hypothesis, Vec<f32>)> {
    let resolve = |hypothesis: &Hypothesis| stack.resolve_weights(hypothesis.first_weights);
    if let [only] = hypotheses {
        return Ok((*only, resolve(only)));
    }
    let log_posteriors =
        par_map(hypotheses, |other| Ok(-compute_loss(&resolve(other))? - other.loss_margin));
    let log_posteriors = log_posteriors.into_iter().collect::<Result<Vec<f64>>>()?;
    let (best, maximum) = argmax(log_posteriors.iter().copied());
    let (mut mean, mut total) = (vec![0.0; stack.score_names.len()], 0.0);
    for (other, log_posterior) in hypotheses.iter().zip(log_posteriors) {
        if other.is_heterophilous == hypotheses[best].is_heterophilous {
            let odds = ((log_posterior - maximum) / PARAMS.hypothesis_temperature).exp() as f32;
            total += odds;
            let pairs = mean.iter_mut().zip(resolve(other));
            pairs.for_each(|(mean, weight)| *mean += odds / total * (weight - *mean));
        }
    }
    Ok((hypotheses[best], mean))
}

/// With features, more seeds move the prior from the pseudo-labels to the previous round.
fn resolve_later_weights(
    problem: &Problem<'_>,
    stack: &Stack<'_>,
    hypothesis: &Hypothesis,
) -> Vec<f32> {
    let mut weights = stack.resolve_weights(hypothesis.later_weights);
    if problem.stats.has_features {
        let (scarcity, identity) =
            (problem.compute_scarcity(), stack.resolve_weights(&[("previous round", 1.0)]));
        let pairs = weights.iter_mut().zip(identity);
        pairs.for_each(|(weight, kept)| *weight = kept + scarcity * (*weight - kept));
    }
    weights
}
