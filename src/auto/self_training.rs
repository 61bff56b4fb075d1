//! The rounds of self-training. The first runs the base models on the seeds, and each later one on
//! the pseudo-labels of the round before. All folds run side by side in the columns of one matrix.

use std::ops::Range;

use super::absent_classes::AbsentClasses;
use super::base_models::class_shares::{ClassShares, ShareScaler};
use super::base_models::long_range::{DistantNodes, compute_long_range_scores};
use super::base_models::score_matrix::ScoreMatrix;
use super::cross_validation::Folds;
use super::diffusion::{Diffusion, HOP_RANGE_COUNT, MANY_HOPS};
use super::fold_scores::FoldScores;
use super::graph_stats::GraphOrigin;
use super::hyperparameters::PARAMS;
use super::problem::Problem;
use super::pseudo_labels::PseudoLabels;
use super::round::Round;
use super::stack::{MetaFeatures, Stack};
use super::trace::Trace;
use crate::dataset::{Decision, Task};
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::Lanes;
use crate::linalg::tiles::fill_by_tiles;
use crate::util::error::Result;
use crate::util::memory::check_memory_limit;
use crate::util::parallel::par_map;

/// The six matrices of the diffusion, and the logits.
const BYTES_PER_SCORE: usize = 7 * size_of::<f32>();
/// Each class leads the next by this logit, so that rounding never decides a tie.
const TIE_BREAK: f32 = 1e-4;

/// The state of the base models between rounds.
pub(super) struct SelfTraining<'a> {
    problem: &'a Problem<'a>,
    folds: &'a Folds<'a>,
    log_priors: Vec<f32>,
    is_first_round: bool,
    diffusion: Diffusion,
    scalers: Vec<[ShareScaler; HOP_RANGE_COUNT]>,
    fold_scores: FoldScores,
    /// The long-range scores at first, and then the latest logits minus `log_priors`.
    logits: PaddedMatrix<f32>,
    /// The out-of-fold logits of the training batches, if the current round was just fitted.
    held_out_logits: Vec<Vec<Lanes>>,
    absent_classes: AbsentClasses<'a>,
    pub distant_nodes: Vec<DistantNodes>,
    /// Whether the diffusion from the seeds converged, which shows that the graph has no weak cut.
    pub is_well_mixed: bool,
    /// If set, the only nodes whose logits `apply_round` must compute, ascending.
    required_nodes: Option<Vec<u32>>,
}

impl<'a> SelfTraining<'a> {
    /// Runs the base models on the training seeds of each fold.
    pub fn new(problem: &'a Problem<'a>, folds: &'a Folds<'a>) -> Result<Self> {
        let Problem { stats, seeds, progress, .. } = problem;
        let class_count = seeds.column_count();
        check_memory_limit(stats.graph.node_count(), class_count, BYTES_PER_SCORE)?;
        let priors: Vec<f64> = match seeds.decision() {
            Decision::Priors(priors) => priors.iter().map(|prior| prior.1).collect(),
            _ => seeds.count_per_class().into_iter().map(|count| count as f64 + 1.0).collect(),
        };
        let total: f64 = priors.iter().sum();
        let log_priors: Vec<_> =
            priors.iter().map(|prior| (prior / total).max(1e-9).ln() as f32).collect();

        // Each class has one unit of mass, shared equally by its seeds.
        let mut diffusion = Diffusion::new(stats, folds.count() * class_count)?;
        for fold in 0..folds.count() {
            let mut counts = vec![0_u32; class_count];
            list_sources(problem, folds, fold).for_each(|(_, class)| counts[class] += 1);
            for (node, class) in list_sources(problem, folds, fold) {
                let density = (counts[class] as f32 * stats.degrees[node]).recip();
                diffusion.field.row_mut(node)[fold * class_count + class] = density;
            }
        }
        diffusion.run(stats, PARAMS.seed_step_count, progress)?;
        diffusion.run_long_range(stats, progress)?;
        let mut logits = compute_long_range_scores(stats, &diffusion.field, class_count)?;
        let find_distant = |fold| DistantNodes::find(problem, folds, fold, &diffusion, &mut logits);
        let mut state = Self {
            distant_nodes: (0..folds.count()).map(find_distant).collect::<Result<_>>()?,
            absent_classes: AbsentClasses::new(problem, folds, log_priors.clone()),
            fold_scores: problem.score_folds(folds, 0..folds.count(), 0..class_count)?,
            is_well_mixed: diffusion.has_converged,
            is_first_round: true,
            required_nodes: None,
            scalers: Vec::new(),
            held_out_logits: Vec::new(),
            problem,
            folds,
            log_priors,
            diffusion,
            logits,
        };
        state.fit_scalers();
        Ok(state)
    }

    /// Starts the next round: runs the base models on the pseudo-labels of the latest logits.
    pub fn diffuse_pseudo_labels(&mut self) -> Result<()> {
        let Problem { stats, seeds, progress, .. } = self.problem;
        let matches_priors = matches!(seeds.decision(), Decision::Priors(_));
        let by_fold = par_map(0..self.folds.count(), |fold| {
            PseudoLabels::balanced(stats, &self.logits, fold, &self.log_priors, matches_priors)
        });
        PseudoLabels::write_all(&by_fold, stats, &mut self.diffusion.field);
        for (fold, pseudo_labels) in by_fold.iter().enumerate() {
            let columns = self.columns(fold);
            for (node, class) in list_sources(self.problem, self.folds, fold) {
                let row = &mut self.diffusion.field.row_mut(node)[columns.clone()];
                row.fill(0.0);
                row[class] = pseudo_labels.class_weights[class];
            }
        }
        self.fold_scores.scores.clear();
        self.fold_scores = self.problem.score_pseudo_labels(&self.diffusion.field)?;
        self.diffusion.run(stats, PARAMS.pseudo_label_step_count, progress)?;
        self.is_first_round = false;
        self.fit_scalers();
        Ok(())
    }

    /// Fits the current round to the held-out seeds. The `first` round selects the hypothesis.
    pub fn fit_round(&mut self, first: Option<&Round>) -> Result<Round> {
        let stacks = self.build_stacks();
        let (mut round, held_out_logits) =
            Round::fit(self.problem, self.folds, &stacks, &self.log_priors, first)?;
        drop(stacks);
        self.held_out_logits = held_out_logits;
        round.caps_absent_classes = !round.hypothesis.is_heterophilous
            && !self.problem.stats.has_features
            && self.absent_classes.compute_loss_increase(&self.held_out_logits)
                < PARAMS.absent_class_loss_margin;
        Ok(round)
    }

    /// Computes the logits of every node in the current round.
    pub fn apply_round(&mut self, round: &Round) -> Result<()> {
        // The diffusion's field is free until the next round, and saves an eighth matrix.
        let mut output = std::mem::replace(&mut self.diffusion.field, PaddedMatrix::zeros(0, 0)?);
        let stacks = self.build_stacks();
        fill_by_tiles(
            &mut output,
            self.log_priors.len(),
            MetaFeatures::default,
            #[inline(always)]
            |nodes, fold, features, logits| {
                if let Some(required) = &self.required_nodes {
                    let next = required.get(required.partition_point(|&node| node < nodes[0]));
                    if !next.is_some_and(|node| nodes.contains(node)) {
                        return;
                    }
                }
                stacks[fold].write_tile(nodes, features);
                round.regression.write_logits(features, logits);
                for (logit, &log_prior) in logits.iter_mut().zip(&self.log_priors) {
                    *logit = *logit - log_prior;
                }
            },
        );
        drop(stacks);
        // Held-out seeds get out-of-fold logits. Otherwise their labels would leak into the next
        // round through the fitted weights.
        let held_out_logits = std::mem::take(&mut self.held_out_logits);
        for ((fold, indices), logits) in self.folds.training_batches().zip(held_out_logits) {
            for (lane, &index) in indices.iter().enumerate() {
                let row =
                    &mut output.row_mut(self.problem.seeds.nodes()[index])[self.columns(fold)];
                for (class, value) in row.iter_mut().enumerate() {
                    *value = logits[class].0[lane] - self.log_priors[class];
                }
            }
        }
        if round.caps_absent_classes {
            self.absent_classes.cap_logits(&mut output);
        }
        self.diffusion.field = std::mem::replace(&mut self.logits, output);
        Ok(())
    }

    /// Records the terms of the round at `index`, before it is applied. The last round then skips
    /// the other nodes, unless a traced node's label depends on them.
    pub fn trace_round(&mut self, rounds: &[Round], index: usize, trace: &mut Trace) {
        trace.record_round(index, &self.build_stacks()[0], &rounds[index].regression);
        let uses_fallback = !self.problem.stats.has_features;
        let is_distant =
            |&node: &u32| uses_fallback && self.distant_nodes[0].contains(node as usize);
        trace.is_distant = trace.nodes.iter().map(is_distant).collect();
        let matches_priors = matches!(self.problem.seeds.decision(), Decision::Priors(_));
        if index + 1 == rounds.len() && !matches_priors && !trace.is_distant.contains(&true) {
            self.required_nodes.insert(trace.nodes.clone()).sort_unstable();
        }
    }

    /// The calibrated probabilities of `round`, which was applied last: node by (fold × class).
    pub fn into_probabilities(self, round: &Round) -> PaddedMatrix<f32> {
        let break_tie = |(class, log_prior): (usize, &f32)| log_prior - TIE_BREAK * class as f32;
        let biases: Vec<_> = self.log_priors.iter().enumerate().map(break_tie).collect();
        let scale = round.calibration.inverse_temperature;
        let build = |fold| PseudoLabels::new(&self.logits, fold, &biases, scale);
        let by_fold: Vec<_> = (0..self.folds.count()).map(build).collect();
        let mut probabilities = self.diffusion.field;
        PseudoLabels::write_all(&by_fold, &self.problem.stats, &mut probabilities);
        probabilities
    }

    /// Lists the base models of each fold. A new base model is added here.
    fn build_stacks(&self) -> Vec<Stack<'_>> {
        let (diffusion, degree_features) = (&self.diffusion, &self.problem.degree_features);
        let mut stacks = Vec::new();
        for (fold, scalers) in self.scalers.iter().enumerate() {
            let contrast = scalers[MANY_HOPS].contrast + 1e-3;
            let (name, scale) = match self.is_first_round {
                true => ("long range", contrast / (contrast + PARAMS.long_range_half_contrast)),
                false => ("previous round", 1.0),
            };
            let (mut stack, stats) = (Stack::new(self.log_priors.len()), &self.problem.stats);
            // Degrees and class compatibilities in an unclustered k-NN graph are noise.
            let learns_structure = stats.origin != GraphOrigin::UnclusteredTable;
            if learns_structure {
                stack = stack.with(degree_features);
            }
            let stack = stack
                .with(ClassShares {
                    diffusion,
                    scalers,
                    degree_features,
                    learns_compatibility: learns_structure,
                })
                .with(ScoreMatrix { scale, ..ScoreMatrix::new(name, &self.logits, fold) });
            let stack =
                self.problem.base_scores.iter().fold(stack, |stack, (name, matrix)| {
                    stack.with(ScoreMatrix::new(name, matrix, 0))
                });
            stacks.push(self.fold_scores.extend_stack(stack, stats, fold, Task::Classes));
        }
        stacks
    }

    fn fit_scalers(&mut self) {
        let (stats, hop_ranges) = (&self.problem.stats, self.diffusion.hop_ranges.each_ref());
        self.scalers = par_map(0..self.folds.count(), |fold| {
            hop_ranges.map(|density| {
                ShareScaler::fit(stats, density, self.columns(fold), self.is_first_round)
            })
        });
    }

    fn columns(&self, fold: usize) -> Range<usize> {
        fold * self.log_priors.len()..(fold + 1) * self.log_priors.len()
    }
}

/// The node and class of each active training seed of `fold`.
fn list_sources(
    problem: &Problem<'_>,
    folds: &Folds<'_>,
    fold: usize,
) -> impl Iterator<Item = (usize, usize)> {
    let is_active = |&(_, node): &(usize, usize)| problem.stats.active_component(node).is_some();
    let seeds = folds.training_seeds(fold).filter(is_active);
    seeds.map(|(index, node)| (node, problem.seeds.columns_at(index)[0] as usize))
}
