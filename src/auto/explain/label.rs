//! Explains the labels of [`Auto`].

use std::collections::BTreeMap;

use super::attribution::{Attribution, Influence, Term};
use super::explanation::Explanation;
use crate::auto::estimator::Auto;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::model::Model;
use crate::auto::problem::Problem;
use crate::auto::relation_views::{RelationScore, find_relation_score};
use crate::auto::score_groups::{FEATURES, LONG_RANGE, NEIGHBOURS, find_group};
use crate::auto::trace::{LogitTerm, Trace};
use crate::dataset::{Dataset, Seeds, Task};
use crate::propagator::{Propagation, exceeds_dense_limit};
use crate::util::error::{Error, Result, require_node};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

impl Auto {
    /// Explains the label and confidence that this method gives `node`, with the five seeds that
    /// contribute most. If all seeds have one class, it explains the score of [`Auto::rank`].
    ///
    /// It needs one class a node. `dataset` is a `&Graph` or a `&Dataset`.
    ///
    /// ```
    /// use propagraph::{Auto, Graph, Seeds};
    ///
    /// let path = Graph::from_edges(8, (0..7).map(|node| (node, node + 1, 1.0)))?;
    /// let explanation = Auto::new().explain(&path, &Seeds::from_classes([(0, 7), (7, 9)])?, 2)?;
    /// assert_eq!((explanation.class, explanation.seeds[0].node), (Some(7), 0));
    /// assert!(explanation.seeds[0].path.iter().map(|step| step.node).eq([1, 0]));
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn explain<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
        node: usize,
    ) -> Result<Explanation> {
        Ok(self.explain_with(dataset, seeds, &[node], None, &Progress::new())?.remove(0))
    }

    /// [`Auto::explain`] for several `nodes` from one fit, with up to `max_seed_count` seeds each,
    /// reporting to `progress` and stopping if it is cancelled.
    pub fn explain_with<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: &Seeds,
        nodes: &[usize],
        max_seed_count: Option<usize>,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        let (dataset, max_seed_count) =
            (dataset.into(), max_seed_count.unwrap_or(PARAMS.explain_seed_count));
        let node_count = dataset.graph().node_count();
        nodes.iter().try_for_each(|&node| require_node(node, node_count))?;
        if seeds.task() != Task::Classes || exceeds_dense_limit(node_count, seeds.column_count()) {
            let problem = "explain needs one class a node, and at most 256 classes or 2^26 scores";
            return Err(Error::Unsupported(problem.into()));
        }
        run_in_pool(dataset.graph().edge_count(), || {
            if seeds.column_count() == 1 {
                return self.explain_ranking(
                    &dataset,
                    seeds.nodes(),
                    nodes,
                    max_seed_count,
                    progress,
                );
            }
            let mut trace = Trace::new(nodes);
            Model::fit(&dataset, seeds, self.random_seed, progress, |model, problem| {
                model.trace_prediction(
                    &dataset,
                    problem,
                    &mut trace,
                    progress,
                    |problem, trace, result| explain_traced(problem, trace, result, max_seed_count),
                )
            })
        })
    }
}

fn explain_traced(
    problem: &Problem<'_>,
    trace: &Trace,
    result: &Propagation,
    max_seed_count: usize,
) -> Result<Vec<Explanation>> {
    let Problem { stats, seeds, progress, .. } = problem;
    let classes = seeds.labels().map(|(_, class)| class).collect();
    let mut attribution = Attribution::new(stats, seeds.nodes(), classes, max_seed_count);
    let explain_node = |index: usize| {
        let node = trace.nodes[index] as usize;
        let terms = match result.column_of(node) {
            None => Vec::new(),
            Some(_) if trace.is_distant[index] => {
                vec![Term {
                    group: LONG_RANGE,
                    contribution: 1.0,
                    weight: 1.0,
                    influence: Influence::Diffusion,
                }]
            }
            Some(column) => {
                let contrast = compute_contrast(result.probabilities_of(node), column);
                merge_terms(problem, node, &trace.terms[index], &contrast)
            }
        };
        let outcome = (result.status(node), result.class_of(node), result.confidence(node));
        attribution.explain_node(node, outcome, terms, progress)
    };
    (0..trace.nodes.len()).map(explain_node).collect()
}

/// The gradient of the log odds of `column` in the logits: one there, and minus each other class's
/// share of the remaining probability.
fn compute_contrast(mut probabilities: Vec<f64>, column: usize) -> Vec<f64> {
    probabilities.iter_mut().for_each(|probability| *probability += 1e-30);
    probabilities[column] = 0.0;
    let remainder: f64 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|probability| *probability /= -remainder);
    probabilities[column] = 1.0;
    probabilities
}

/// The ways in which a score of the stack depends on the seeds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    None,
    Hops(usize),
    Diffusion,
    Features(&'static str),
    /// Through the steps of the relation score of this name.
    Relation(&'static str),
}

/// Projects the terms on `contrast`, and sums those of the same group, channel and sign of weight.
fn merge_terms<'a>(
    problem: &Problem<'a>,
    node: usize,
    terms: &[LogitTerm],
    contrast: &[f64],
) -> Vec<Term<'a>> {
    let mut sums = BTreeMap::new();
    for LogitTerm { name, round, weight, logits } in terms {
        let relation_score = find_relation_score(&problem.stats.relation_views, name);
        let group = relation_score.map_or(find_group(name), |(view, _)| view.relation.name());
        let channel = match group {
            _ if relation_score.is_some() => match relation_score.map(|score| score.1) {
                Some(RelationScore::Features) => Channel::Features("smoothed"),
                Some(RelationScore::Degree) => Channel::None,
                _ if *round == 0 => Channel::Relation(name),
                _ => Channel::Diffusion,
            },
            FEATURES if ["own", "trees", "forest"].contains(name) => Channel::Features("own"),
            FEATURES => Channel::Features("smoothed"),
            NEIGHBOURS if *round == 0 => {
                Channel::Hops(if name.ends_with("one hop") { 1 } else { 2 })
            }
            // Later rounds diffuse pseudo-labels, which came from seeds at any distance.
            NEIGHBOURS | LONG_RANGE => Channel::Diffusion,
            _ => Channel::None,
        };
        let sum: &mut [f64; 2] = sums.entry((group, channel, *weight < 0.0)).or_default();
        sum[0] += logits.iter().zip(contrast).map(|(&logit, c)| f64::from(logit) * c).sum::<f64>();
        sum[1] += f64::from(*weight);
    }
    let has_edges = problem.stats.graph.neighbours(node).len() > 0;
    sums.retain(|(_, channel, _), _| {
        has_edges || !matches!(channel, Channel::Hops(_) | Channel::Diffusion)
    });
    let build_term = |((group, channel, _), [contribution, weight]): (_, [f64; 2])| {
        let influence = match (channel, &problem.feature_models) {
            (Channel::Hops(count), _) => Influence::Hops(count),
            (Channel::Relation(name), _) => {
                match find_relation_score(&problem.stats.relation_views, name) {
                    Some((view, RelationScore::OneHop)) => Influence::Steps(vec![view.forward]),
                    Some((view, _)) => Influence::Steps(vec![view.forward, view.backward]),
                    None => Influence::None,
                }
            }
            (Channel::Diffusion, _) => Influence::Diffusion,
            (Channel::Features(view), Some(models)) => Influence::Similarity(
                models.compute_similarities(view, node, problem.seeds.nodes()),
            ),
            _ => Influence::None,
        };
        Term { group, contribution, weight, influence }
    };
    sums.into_iter().map(build_term).collect()
}
