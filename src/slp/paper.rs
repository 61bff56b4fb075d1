//! SLP exactly as in Algorithm 1 of Liang and Li (IJCAI 2018): sequential SGD in `f64`.

use std::ops::Range;
use std::str::FromStr;

use rand::RngExt;

use crate::dataset::{Seeds, Task};
use crate::graph::{CsrView, Graph};
use crate::linalg::PaddedMatrix;
use crate::propagator::{
    Propagation, Propagator, Reach, Run, ScoreKind, Solution, solve_in_blocks,
};
use crate::util::cpu::{prefetch, prefetch_row};
use crate::util::error::{Error, Result, parse_choice, require_non_negative, require_positive};
use crate::util::progress::Progress;
use crate::util::random;

/// What t counts in the step η = step / √t. The warm start uses t = 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Schedule {
    /// Nodes visited, as in the paper.
    #[default]
    PerStep,
    /// Epochs.
    PerEpoch,
}

/// Reads `per-step` or `per-epoch`.
impl FromStr for Schedule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_choice(
            "schedule",
            name,
            &[("per-step", Self::PerStep), ("per-epoch", Self::PerEpoch)],
        )
    }
}

/// The paper's own algorithm, made by [`Slp::paper`](super::Slp::paper).
///
/// Each epoch visits the nodes in order from a random start, and each visited node i pulls its
/// neighbours toward itself: fⱼ ← fⱼ − η(fⱼ − fᵢ)Wᵢⱼ. Each class is a column of ones and zeros, so
/// the paper's ±1 score is the difference of two columns, and its sign is
/// [`Decision::RawMaximum`](crate::Decision::RawMaximum).
///
/// Use it to reproduce the paper. Its results depend on the unit of the weights, since ηW > 1
/// overshoots, and it may leave far nodes unreached.
///
/// ```
/// use propagraph::{Propagator, Seeds, Slp, graph::generate, slp::Schedule};
///
/// let method = Slp::paper().schedule(Schedule::PerEpoch).mu(5.0).epsilon(0.01);
/// let seeds = Seeds::from_classes([(0, 0), (9, 1)])?;
/// let result = method.propagate(&generate::bridged_cliques(2, 5, 1.0)?, &seeds)?;
/// assert_eq!(result.class_of(8), Some(1));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct PaperSlp {
    epochs: usize,
    step: f64,
    schedule: Schedule,
    warm_start: bool,
    mu: Option<f64>,
    epsilon: f64,
    seed: u64,
}

impl PaperSlp {
    pub(super) fn new() -> Self {
        let schedule = Schedule::PerStep;
        Self { epochs: 6, step: 0.1, schedule, warm_start: true, mu: None, epsilon: 0.0, seed: 0 }
    }

    /// The number of epochs T. The default is 6.
    #[must_use]
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs, ..self }
    }

    /// The initial step size. The default is 0.1.
    #[must_use]
    pub fn step(self, step: f64) -> Self {
        Self { step, ..self }
    }

    /// The decay schedule of the step size.
    #[must_use]
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Whether each seed updates its neighbours before the first epoch. The default is `true`.
    #[must_use]
    pub fn warm_start(self, warm_start: bool) -> Self {
        Self { warm_start, ..self }
    }

    /// The weight μ of the seeds in the cost fᵀLf + μ‖f − y‖² + ε‖f‖². Without it, their scores are
    /// clamped.
    #[must_use]
    pub fn mu(self, mu: f64) -> Self {
        Self { mu: Some(mu), ..self }
    }

    /// The weight ε of ‖f‖² in that cost. The default is 0.
    #[must_use]
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// The random seed for each epoch's start node. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn solve(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        columns: Range<usize>,
        run: &mut Run,
        progress: &Progress,
    ) -> Result<Solution<f64>> {
        let node_count = graph.node_count();
        let mut scores = seeds.build_target_matrix::<f64>(node_count, columns)?;
        let seed_scores: Vec<Vec<f64>> = match self.mu {
            Some(_) => seeds.nodes().iter().map(|&node| scores.row(node).to_vec()).collect(),
            None => Vec::new(),
        };
        let mut state = State::new(graph.csr(), &mut scores, seeds, self.mu.is_none());
        if self.warm_start {
            seeds.nodes().iter().for_each(|&node| state.update_neighbours(node, self.step));
        }
        let mut generator = random::create_generator(self.seed, 0);
        let mut step_count = 0.0;
        run.reached_after_epoch.clear();
        for epoch in 0..self.epochs {
            progress.report("epochs", epoch, Some(self.epochs))?;
            let start = generator.random_range(0..node_count);
            for node in (start..node_count).chain(0..start) {
                step_count += 1.0;
                let time = if self.schedule == Schedule::PerStep {
                    step_count
                } else {
                    epoch as f64 + 1.0
                };
                let eta = self.step / f64::sqrt(time);
                state.update_neighbours(node, eta);
                if self.mu.is_some() || (self.epsilon > 0.0 && state.flags[node] & SEED == 0) {
                    let seed_term = self.mu.zip(seeds.index_of(node));
                    for (column, score) in state.row_mut(node).iter_mut().enumerate() {
                        let fidelity_gradient = seed_term
                            .map_or(0.0, |(mu, seed)| mu * (*score - seed_scores[seed][column]));
                        *score -= eta * (fidelity_gradient + self.epsilon * *score);
                    }
                }
            }
            run.reached_after_epoch.push(state.flags.iter().filter(|&&flag| flag != 0).count());
        }
        let flags = state.flags;
        if !scores.data().iter().all(|score| score.is_finite()) {
            return Err(Error::Numerical(format!(
                "the paper's SLP diverged: its step of {} is too large for these weights or \
                 penalties; lower the step, or use the default SLP, whose step is scaled by degree",
                self.step
            )));
        }
        let get_reach = |(node, &flag): (usize, &u8)| {
            let has_underflowed = || scores.row(node).iter().all(|&score| score == 0.0);
            match flag {
                0 => Reach::Unreached,
                REACHED if seeds.task() == Task::Classes && has_underflowed() => {
                    Reach::BelowTolerance
                }
                _ => Reach::Scored,
            }
        };
        let reach = flags.iter().enumerate().map(get_reach).collect();
        let has_negative_score = scores.data().iter().any(|&score| score < 0.0);
        let kind = if has_negative_score { ScoreKind::Signed } else { ScoreKind::NonNegative };
        Ok(Solution { scores, kind, reach, thresholds: None })
    }
}

impl Propagator for PaperSlp {
    fn name(&self) -> &'static str {
        "slp-paper"
    }

    fn propagate_with(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        super::epochs::check_epochs(self.epochs)?;
        require_positive("step", self.step)?;
        self.mu.map_or(Ok(()), |mu| require_positive("mu", mu))?;
        require_non_negative("epsilon", self.epsilon)?;
        let mut run = Run { iterations: self.epochs, ..Run::new(self.name()) };
        let max_weight = graph.csr().weight_range().map_or(1.0, |[_, max]| max);
        if self.step * f64::from(max_weight) > 1.0 {
            run.notes.push(format!(
                "the step {} overshoots on weights up to {max_weight:e}; the default SLP does not",
                self.step
            ));
        }
        solve_in_blocks(graph, seeds, run, |columns, run| {
            self.solve(graph, seeds, columns, run, progress)
        })
    }
}

const REACHED: u8 = 1;
const SEED: u8 = 2;

struct State<'a> {
    csr: CsrView<'a>,
    scores: &'a mut [f64],
    column_count: usize,
    stride: usize,
    flags: Vec<u8>,
    is_clamped: bool,
}

impl<'a> State<'a> {
    fn new(
        csr: CsrView<'a>,
        scores: &'a mut PaddedMatrix<f64>,
        seeds: &Seeds,
        is_clamped: bool,
    ) -> Self {
        let mut flags = vec![0; csr.node_count()];
        seeds.nodes().iter().for_each(|&node| flags[node] = SEED | REACHED);
        let (column_count, stride) = (scores.column_count(), scores.stride());
        Self { csr, scores: scores.data_mut(), column_count, stride, flags, is_clamped }
    }

    fn row_mut(&mut self, node: usize) -> &mut [f64] {
        &mut self.scores[node * self.stride..][..self.column_count]
    }

    /// Lines 4 to 6, and 11 to 13, of Algorithm 1.
    fn update_neighbours(&mut self, node: usize, eta: f64) {
        const PREFETCH_DISTANCE: usize = 32;
        let (targets, reached) = (self.csr.targets(), self.flags[node] & REACHED);
        for entry in self.csr.entry_range(node) {
            let prefetch_target =
                targets[(entry + PREFETCH_DISTANCE).min(targets.len() - 1)] as usize;
            prefetch_row(self.scores, prefetch_target, self.stride);
            prefetch(&self.flags, prefetch_target);
            let (other, weight) = (targets[entry] as usize, f64::from(self.csr.weight_at(entry)));
            if self.is_clamped && self.flags[other] & SEED != 0 {
                continue;
            }
            self.flags[other] |= reached;
            let ranges = [node, other]
                .map(|index| index * self.stride..index * self.stride + self.column_count);
            let [own, neighbour] =
                self.scores.get_disjoint_mut(ranges).expect("there are no self-loops");
            for (neighbour, own) in neighbour.iter_mut().zip(own) {
                *neighbour -= eta * (*neighbour - *own) * weight;
            }
        }
    }
}
