//! One-vs-rest logistic regression, a block of classes at a time. It serves label sets, and one
//! class a node when there are too many classes for the softmax head's memory.

use crate::auto::base_models::membership::Membership;
use crate::auto::cross_validation::Folds;
use crate::auto::fold_scores::FoldScores;
use crate::auto::graph_stats::GraphOrigin;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::logistic_regression::{Link, LogisticRegression};
use crate::auto::problem::Problem;
use crate::auto::stack::{Batch, MetaFeatures, Stack};
use crate::dataset::Task;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::{LANES, Lanes, sigmoid};
use crate::linalg::tiles::fill_by_tiles;
use crate::propagator::{
    BLOCK_COLUMNS, Propagation, Reach, Run, ScoreKind, Solution, solve_with_scope,
};
use crate::util::error::Result;

#[derive(Debug, Clone)]
pub struct OneVsRestHead {
    regression: LogisticRegression,
    /// The decision threshold on the probability, and its micro F1 on the held-out seeds.
    threshold: Option<(f64, f64)>,
}

impl OneVsRestHead {
    pub fn fit(problem: &Problem<'_>) -> Result<Self> {
        let Problem { stats, seeds, progress, .. } = problem;
        let class_count = seeds.column_count();
        let folds = Folds::split_stratified(stats, seeds, class_count.min(BLOCK_COLUMNS))
            .restrict_to_held_out(stats);
        let block_step = class_count.div_ceil(BLOCK_COLUMNS).div_ceil(PARAMS.max_training_blocks);
        let (mut membership, mut batches) = (Membership::new(problem)?, Vec::new());
        let prior_weights = match stats.origin {
            _ if !stats.has_features => PARAMS.one_vs_rest_weights,
            GraphOrigin::Given => PARAMS.feature_one_vs_rest_weights,
            _ => PARAMS.table_one_vs_rest_weights,
        };
        let mut layout = None;
        for (fold, held_out) in folds.held_out.iter().enumerate() {
            progress.report("fitting", fold, Some(folds.count()))?;
            membership.diffuse_total(&folds, fold)?;
            for start in (0..class_count).step_by(block_step * BLOCK_COLUMNS) {
                let columns = start..class_count.min(start + BLOCK_COLUMNS);
                membership.diffuse_members(&folds, fold, columns.clone())?;
                let fold_scores = problem.score_folds(&folds, fold..fold + 1, columns.clone())?;
                let stack = build_stack(problem, &membership, &fold_scores, columns.len());
                layout =
                    Some((stack.resolve_weights(prior_weights), stack.input_penalties.clone()));
                let build_batch =
                    |indices| stack.build_batch(stats, seeds, indices, columns.clone());
                batches.extend(held_out.chunks(LANES).map(build_batch));
            }
        }
        // Classes in several blocks share all parameters, so they have no biases.
        let biases = vec![0.0; if class_count <= BLOCK_COLUMNS { class_count } else { 0 }];
        let (weights, input_penalties) = layout.expect("there is a fold and a class");
        let prior = LogisticRegression::new(Link::Sigmoid, &weights, &biases, &input_penalties);
        let (regression, _) = prior.fit(&batches, progress)?;
        let threshold = match seeds.task() {
            Task::LabelSets => {
                select_threshold(&batches, &prior.cross_validate(&regression, &batches, progress)?)
            }
            _ => None,
        };
        Ok(Self { regression, threshold })
    }

    /// Calls `visit` with the index of each held-out seed, each column that has a training seed in
    /// its fold, and the out-of-fold probability.
    pub fn predict_out_of_fold(
        &self,
        problem: &Problem<'_>,
        mut visit: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let Problem { stats, seeds, progress, .. } = problem;
        let (class_count, mut membership) = (seeds.column_count(), Membership::new(problem)?);
        let (mut features, mut done_count) = (MetaFeatures::default(), 0);
        for folds in Folds::split_in_batches(stats, seeds) {
            for (fold, held_out) in folds.held_out.iter().enumerate() {
                progress.report("labelling", done_count, Some(PARAMS.fold_count))?;
                done_count += 1;
                let mut is_trained = vec![false; class_count];
                let trained =
                    folds.training_seeds(fold).flat_map(|(index, _)| seeds.columns_at(index));
                trained.for_each(|&column| is_trained[column as usize] = true);
                membership.diffuse_total(&folds, fold)?;
                for start in (0..class_count).step_by(BLOCK_COLUMNS) {
                    let columns = start..class_count.min(start + BLOCK_COLUMNS);
                    membership.diffuse_members(&folds, fold, columns.clone())?;
                    let fold_scores =
                        problem.score_folds(&folds, fold..fold + 1, columns.clone())?;
                    let stack = build_stack(problem, &membership, &fold_scores, columns.len());
                    let mut logits = vec![Lanes::ZERO; columns.len()];
                    for indices in held_out.chunks(LANES) {
                        let nodes: Vec<_> =
                            indices.iter().map(|&index| seeds.nodes()[index] as u32).collect();
                        stack.write_tile(&nodes, &mut features);
                        self.regression.write_logits(&features, &mut logits);
                        for (column, &logit) in
                            columns.clone().zip(&logits).filter(|pair| is_trained[pair.0])
                        {
                            for (&index, probability) in indices.iter().zip(sigmoid(logit).0) {
                                visit(index, column, probability.into());
                            }
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn predict(&self, problem: &Problem<'_>) -> Result<Propagation> {
        let Problem { stats, seeds, progress, .. } = problem;
        let (class_count, mut run) = (seeds.column_count(), Run::new("auto"));
        run.notes.push(format!("The {class_count} classes were fitted one-vs-rest."));
        run.notes.extend(self.threshold.map(|(threshold, f1)| {
            format!("A threshold of {threshold:.2} gave a micro F1 of {f1:.3} on held-out seeds.")
        }));
        let (folds, mut membership) = (Folds::unsplit(seeds), Membership::new(problem)?);
        membership.diffuse_total(&folds, 0)?;
        let mut reach = problem.compute_reach();
        for (node, reach) in reach.iter_mut().enumerate() {
            if !stats.has_features
                && *reach == Reach::Scored
                && membership.is_out_of_range(node)
                && seeds.index_of(node).is_none()
            {
                *reach = Reach::BelowTolerance;
            }
        }
        solve_with_scope(stats.graph, seeds, run, stats.has_features, |columns, _| {
            progress.report("classes", columns.start, Some(class_count))?;
            membership.diffuse_members(&folds, 0, columns.clone())?;
            let fold_scores = problem.score_folds(&folds, 0..1, columns.clone())?;
            let stack = build_stack(problem, &membership, &fold_scores, columns.len());
            let mut scores = PaddedMatrix::zeros(reach.len(), columns.len())?;
            fill_by_tiles(
                &mut scores,
                columns.len(),
                MetaFeatures::default,
                #[inline(always)]
                |nodes, _, features, scores| {
                    stack.write_tile(nodes, features);
                    self.regression.write_logits(features, scores);
                    let is_reached =
                        |&node: &u32| (reach[node as usize] != Reach::Unreached).into();
                    let mask = Lanes::from_items(nodes, is_reached);
                    for score in scores {
                        *score = sigmoid(*score) * mask;
                    }
                },
            );
            let thresholds = self.threshold.map(|(threshold, _)| vec![threshold; columns.len()]);
            seeds.targets(columns).for_each(|(node, column, _)| scores.row_mut(node)[column] = 1.0);
            Ok(Solution {
                scores,
                kind: ScoreKind::Probabilities,
                reach: reach.clone(),
                thresholds,
            })
        })
    }
}

fn build_stack<'a>(
    problem: &'a Problem<'_>,
    membership: &'a Membership<'_>,
    fold_scores: &'a FoldScores,
    class_count: usize,
) -> Stack<'a> {
    let stack = Stack::new(class_count).with(&problem.degree_features).with(membership);
    fold_scores.extend_stack(stack, &problem.stats, 0, Task::LabelSets)
}

/// Returns the decision threshold and the best micro F1, if there are enough positives.
fn select_threshold(batches: &[Batch], logits: &[Vec<Lanes>]) -> Option<(f64, f64)> {
    let mut examples = Vec::new();
    for (batch, logits) in batches.iter().zip(logits) {
        for (logit, target) in logits.iter().zip(&batch.targets) {
            examples.extend((0..batch.len).map(|lane| (logit.0[lane], target.0[lane] > 0.0)));
        }
    }
    let positive_count = examples.iter().filter(|&&(_, is_positive)| is_positive).count();
    if positive_count < PARAMS.min_threshold_positives {
        return None;
    }
    examples.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (mut true_positives, mut f1) = (0, 0.0_f64);
    for (rank, &(_, is_positive)) in examples.iter().enumerate() {
        true_positives += usize::from(is_positive);
        f1 = f1.max(2.0 * true_positives as f64 / (rank + 1 + positive_count) as f64);
    }
    // For calibrated probabilities the optimal threshold is half the best F1 (Lipton, Elkan and
    // Naryanaswamy 2014), which has less variance than the threshold that attained it.
    Some((f1 / 2.0, f1))
}
