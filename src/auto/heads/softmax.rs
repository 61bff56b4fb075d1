//! One class a node: multinomial logistic regression, in rounds of self-training.

use super::summary::describe_rounds;
use crate::auto::calibration::count_correct;
use crate::auto::confidence::correct_confidence;
use crate::auto::cross_validation::Folds;
use crate::auto::graph_stats::GraphOrigin;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::problem::Problem;
use crate::auto::round::Round;
use crate::auto::self_training::SelfTraining;
use crate::auto::trace::Trace;
use crate::dataset::Decision;
use crate::linalg::{PaddedMatrix, argmax};
use crate::propagator::{Propagation, Reach, Run, ScoreKind, Solution};
use crate::util::error::Result;

#[derive(Debug, Clone)]
pub struct SoftmaxHead {
    rounds: Vec<Round>,
}

impl SoftmaxHead {
    /// Fits every round, and keeps those up to the best held-out log loss.
    pub fn fit(problem: &Problem<'_>) -> Result<Self> {
        let Problem { stats, seeds, .. } = problem;
        let folds = Folds::split_stratified(stats, seeds, seeds.column_count());
        let folds =
            if count_rounds(problem) == 1 { folds.restrict_to_held_out(stats) } else { folds };
        let (Self { mut rounds }, state) = Self::fit_all_rounds(problem, &folds)?;
        // Self-training moves boundaries to weak cuts. Without any, it can only erase the signal.
        if state.is_well_mixed && !stats.has_features {
            let count = |round: &Round| count_correct(&round.calibration.examples);
            let kept = rounds.iter().take_while(|round| count(round) >= count(&rounds[0])).count();
            rounds.truncate(kept);
        }
        let allowance = match stats.relies_on_graph() {
            true => PARAMS.round_loss_allowance,
            false => PARAMS.feature_round_loss_allowance,
        };
        let allowances = (0..).map(|index| allowance * f64::from(index));
        let losses = rounds.iter().map(|round| round.calibration.log_loss);
        let (best, _) = argmax(allowances.zip(losses).map(|(allowance, loss)| allowance - loss));
        rounds.truncate(best + 1);
        Ok(Self { rounds })
    }

    pub fn predict(&self, problem: &Problem<'_>) -> Result<Propagation> {
        self.predict_traced(problem, None)
    }

    /// With a `trace`, the result is valid only at the traced nodes.
    pub fn predict_traced(
        &self,
        problem: &Problem<'_>,
        trace: Option<&mut Trace>,
    ) -> Result<Propagation> {
        let Problem { stats, seeds, .. } = problem;
        let folds = Folds::unsplit(seeds);
        let mut state = self.apply_rounds(problem, &folds, trace)?;
        let (distant_nodes, last) = (state.distant_nodes.remove(0), self.last_round());
        let mut scores = state.into_probabilities(last);
        let (mut reach, mut run) = (problem.compute_reach(), Run::new("auto"));
        run.iterations = self.rounds.len();
        run.notes = describe_rounds(&self.rounds, stats);
        if !stats.has_features {
            run.notes.extend(distant_nodes.apply_fallback(stats, &mut scores, &mut reach));
        }
        correct_confidence(stats, seeds, &last.calibration.examples, &mut scores, &mut run)?;
        // The held-out seeds' base predictions are simulated, so their accuracy is no measurement.
        if !problem.base_scores.is_empty() {
            (run.held_out_accuracy, run.held_out_interval, run.held_out_predictions) =
                (None, None, None);
        }
        // Priors rescale the confidences afterwards, and say that the seeds are no random sample.
        run.held_out_predictions.take_if(|_| matches!(seeds.decision(), Decision::Priors(_)));
        for (node, column, _) in seeds.targets(0..seeds.column_count()) {
            scores.row_mut(node).fill(0.0);
            scores.row_mut(node)[column] = 1.0;
            reach[node] = Reach::Scored;
        }
        let solution = Solution { scores, kind: ScoreKind::Probabilities, reach, thresholds: None };
        Ok(Propagation::from_solution(stats.graph, seeds, solution, run))
    }

    /// Calls `visit` with the index and the out-of-fold probabilities of every held-out seed.
    pub fn predict_out_of_fold(
        problem: &Problem<'_>,
        mut visit: impl FnMut(usize, &[f32]),
    ) -> Result<()> {
        let Problem { stats, seeds, .. } = problem;
        let mut fitted: Option<Self> = None;
        for folds in Folds::split_in_batches(stats, seeds) {
            let (state, head) = match &fitted {
                Some(head) => (head.apply_rounds(problem, &folds, None)?, head),
                None => {
                    let (head, mut state) = Self::fit_all_rounds(problem, &folds)?;
                    state.apply_round(head.last_round())?;
                    (state, &*fitted.insert(head))
                }
            };
            let probabilities: PaddedMatrix<f32> = state.into_probabilities(head.last_round());
            for (fold, indices) in folds.batches() {
                for &index in indices {
                    let row = probabilities.row(seeds.nodes()[index]);
                    visit(index, &row[fold * seeds.column_count()..][..seeds.column_count()]);
                }
            }
        }
        Ok(())
    }

    /// Also returns the state in which the last round is fitted but not applied.
    fn fit_all_rounds<'a>(
        problem: &'a Problem<'_>,
        folds: &'a Folds<'_>,
    ) -> Result<(Self, SelfTraining<'a>)> {
        let round_count = count_rounds(problem);
        let report = |index| problem.progress.report("fitting", index, Some(round_count));
        report(0)?;
        let mut state = SelfTraining::new(problem, folds)?;
        let mut rounds = vec![state.fit_round(None)?];
        for index in 1..round_count {
            report(index)?;
            state.apply_round(&rounds[index - 1])?;
            state.diffuse_pseudo_labels()?;
            rounds.push(state.fit_round(rounds.first())?);
        }
        Ok((Self { rounds }, state))
    }

    fn apply_rounds<'a>(
        &self,
        problem: &'a Problem<'_>,
        folds: &'a Folds<'_>,
        mut trace: Option<&mut Trace>,
    ) -> Result<SelfTraining<'a>> {
        let report = |index| problem.progress.report("labelling", index, Some(self.rounds.len()));
        report(0)?;
        let mut state = SelfTraining::new(problem, folds)?;
        for (index, round) in self.rounds.iter().enumerate() {
            if index > 0 {
                report(index)?;
                state.diffuse_pseudo_labels()?;
            }
            trace.iter_mut().for_each(|trace| state.trace_round(&self.rounds, index, trace));
            state.apply_round(round)?;
        }
        Ok(state)
    }

    /// The mean log loss on the held-out seeds, with the prior odds against heterophily, and their
    /// number.
    pub fn held_out_loss(&self) -> (f64, usize) {
        let Round { calibration, hypothesis, .. } = self.last_round();
        let margin = if hypothesis.is_heterophilous { hypothesis.loss_margin } else { 0.0 };
        (
            (calibration.log_loss + margin) / calibration.examples.len() as f64,
            calibration.examples.len(),
        )
    }

    fn last_round(&self) -> &Round {
        &self.rounds[self.rounds.len() - 1]
    }
}

fn count_rounds(problem: &Problem<'_>) -> usize {
    let (stats, has_few_seeds) = (&problem.stats, problem.compute_scarcity() > 0.5);
    let has_indicators =
        problem.feature_models.as_ref().is_some_and(|models| models.has_indicators);
    // Self-training drifts to the clusters that categories form, which are not the classes.
    match stats.origin {
        _ if stats.relies_on_graph() && !stats.has_many_seeds => PARAMS.max_round_count,
        GraphOrigin::UnclusteredTable => 1,
        _ if has_indicators && stats.graph.node_count() > PARAMS.max_tabular_kernel_nodes => 1,
        _ if stats.has_many_seeds => PARAMS.many_seeds_round_count,
        _ if has_few_seeds && has_indicators => 1,
        _ if has_few_seeds => PARAMS.few_seeds_round_count,
        _ => PARAMS.max_round_count,
    }
}
