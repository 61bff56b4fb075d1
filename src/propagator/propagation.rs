//! The result of a run.

use std::fmt;
use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView2, s};

use super::decision::DecisionRule;
use super::label_sets::LabelSets;
use super::score_storage::ScoreStorage;
use super::solution::Reach;
use crate::dataset::{Seeds, Task};
use crate::util::error::format_count;
use crate::util::parallel::Chunks;

/// Where a node's label came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Status {
    /// It was given.
    Seed,
    /// The method inferred it.
    Inferred,
    /// No seed reached the node, so it has none.
    Unreached,
}

/// The prediction for a seed by a fit that did not see it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct HeldOutPrediction {
    /// The probability of the predicted class.
    pub confidence: f64,
    /// Whether that is the seed's class.
    pub is_correct: bool,
}

/// Statistics and notes of a run.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Run {
    /// The name of the method.
    pub method: &'static str,
    /// The epochs, or the solver's iterations.
    pub iterations: usize,
    /// The passes over the full graph that refined a result on its [sparsifier](crate::Sparsified).
    pub passes: usize,
    /// The true relative residual, for a method that solves a linear system.
    pub residual: Option<f64>,
    /// The number of nodes reached after each epoch, for a method that works in epochs.
    pub reached_after_epoch: Vec<usize>,
    /// The accuracy on the other nodes as held-out seeds estimate it, if they can support an estimate.
    pub held_out_accuracy: Option<f64>,
    /// A 95% confidence interval of that accuracy.
    pub held_out_interval: Option<[f64; 2]>,
    /// The out-of-fold predictions, for a method that holds seeds out.
    pub held_out_predictions: Option<Vec<HeldOutPrediction>>,
    /// Whether the seeds were found to be unlike the other nodes: clustered, or of other degrees.
    pub has_seed_shift: bool,
    /// Human-readable notes on what the method chose or learned.
    pub notes: Vec<String>,
}

impl Run {
    pub(crate) fn new(method: &'static str) -> Self {
        Self { method, ..Self::default() }
    }
}

/// Scores, labels and probabilities for every node of a graph.
///
/// Methods treat a node index that is out of range as an unreached node.
///
/// ```
/// use propagraph::{Propagator, Seeds, Slp, Status, graph::generate};
///
/// let seeds = Seeds::from_classes([(0, 3), (9, 8)])?;
/// let result = Slp::new().propagate(&generate::bridged_cliques(2, 5, 1.0)?, &seeds)?;
/// assert_eq!((result.class_of(1), result.status(1)), (Some(3), Status::Inferred));
/// assert_eq!(result.classes(), [3, 8]);
/// assert!(result.scores()[[1, 0]] > result.scores()[[1, 1]]);
/// assert!(result.confidence(1) > Some(0.5));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Clone)]
pub struct Propagation {
    pub(super) seeds: Seeds,
    pub(super) storage: Arc<ScoreStorage>,
    /// `f32` scores converted to `f64`, on the first call of [`Propagation::scores`].
    pub(super) f64_scores: OnceLock<Array2<f64>>,
    pub(super) rule: DecisionRule,
    pub(super) reach: Vec<Reach>,
    /// `(node, nearest scored node)` for each [`Reach::BelowTolerance`] node, in ascending order.
    pub(super) nearest_scored_nodes: Vec<(u32, u32)>,
    /// The argmax column of each node. Empty for real values.
    pub(super) best_columns: Vec<u32>,
    pub(super) sets: Option<LabelSets>,
    pub(super) run: Run,
}

impl Propagation {
    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.reach.len()
    }

    /// The seeds that the run started from.
    pub fn seeds(&self) -> &Seeds {
        &self.seeds
    }

    /// The class of each score column, in ascending order.
    pub fn classes(&self) -> &[usize] {
        self.seeds.classes()
    }

    /// Statistics and notes of the run.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Lets a [`Propagator`](crate::Propagator) of your own add notes and statistics to its result.
    pub fn run_mut(&mut self) -> &mut Run {
        &mut self.run
    }

    /// Whether any seed reached the node.
    pub fn is_reached(&self, node: usize) -> bool {
        self.reach.get(node).is_some_and(|&reach| reach != Reach::Unreached)
    }

    /// The nodes that no seed reached, in ascending order.
    pub fn unreached(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.node_count()).filter(|&node| !self.is_reached(node))
    }

    /// Where a node's label came from.
    pub fn status(&self, node: usize) -> Status {
        match self.seeds.index_of(node) {
            Some(_) => Status::Seed,
            None if self.is_reached(node) => Status::Inferred,
            None => Status::Unreached,
        }
    }

    /// A node's class; with label sets, its most probable one. `None` for an unreached node, or for
    /// real values.
    pub fn class_of(&self, node: usize) -> Option<usize> {
        self.column_of(node).map(|column| self.classes()[column])
    }

    /// The score column of [`Propagation::class_of`].
    pub fn column_of(&self, node: usize) -> Option<usize> {
        self.best_columns.get(node).filter(|_| self.is_reached(node)).map(|&column| column as usize)
    }

    /// [`Propagation::class_of`] for every node in turn.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = Option<usize>> + '_ {
        (0..self.node_count()).map(|node| self.class_of(node))
    }

    /// All of a node's classes, in ascending order.
    pub fn classes_of(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let columns = match &self.sets {
            _ if !self.is_reached(node) => &[],
            Some(sets) => sets.columns_of(self.find_scored_node(node)),
            None => self.best_columns.get(node..=node).unwrap_or_default(),
        };
        columns.iter().map(|&column| self.classes()[column as usize])
    }

    /// A node's real value. There is none for an unreached node, or for classes.
    pub fn value_of(&self, node: usize) -> Option<f64> {
        // A method whose own solution is not the prediction puts that in a second column.
        let column = usize::from(
            matches!(&*self.storage, ScoreStorage::DenseF64(all) if all.column_count() > 1),
        );
        let has_value = self.seeds.task() == Task::Values && self.is_reached(node);
        has_value.then(|| self.storage.score(self.find_scored_node(node), column))?
    }

    /// The method's own solution, node by class, before the decision rule. Real values are one
    /// column, and an unreached node's scores are zeros.
    ///
    /// With more than 256 classes and 2²⁶ scores, only each node's best eight are kept, for
    /// [`Propagation::score`], and this view has no columns. [`Seeds::keep_all_scores`] keeps all.
    pub fn scores(&self) -> ArrayView2<'_, f64> {
        match &*self.storage {
            ScoreStorage::DenseF64(all) => {
                all.view().slice_move(s![.., ..self.seeds.column_count()])
            }
            ScoreStorage::DenseF32(all) => self.f64_scores.get_or_init(|| all.to_array()).view(),
            ScoreStorage::TopK(_) => {
                self.f64_scores.get_or_init(|| Array2::zeros((self.node_count(), 0))).view()
            }
        }
    }

    /// One entry of [`Propagation::scores`], if it is in range and was kept.
    pub fn score(&self, node: usize, column: usize) -> Option<f64> {
        let in_range = node < self.node_count() && column < self.seeds.column_count();
        in_range.then(|| self.storage.score(node, column))?
    }

    /// A node's probability of each class: 1 for a seed's classes, and zeros if it is unreached.
    ///
    /// With one class per node they sum to one, and the largest is the label's. They are
    /// calibrated only where the method says so; otherwise they are its scores after the decision
    /// rule, normalised.
    pub fn probabilities_of(&self, node: usize) -> Vec<f64> {
        let mut row = vec![0.0; self.classes().len()];
        self.write_probabilities(node, &mut row);
        row
    }

    /// Writes [`Propagation::probabilities_of`] to `row`, which has one item per class.
    pub(crate) fn write_probabilities(&self, node: usize, row: &mut [f64]) {
        let node = self.find_scored_node(node);
        if let Some(index) = self.seeds.index_of(node) {
            row.fill(0.0);
            self.seeds.columns_at(index).iter().for_each(|&column| row[column as usize] = 1.0);
        } else if self.is_reached(node) {
            self.storage.write_adjusted_scores(node, &self.rule, row);
            self.rule.convert_to_probabilities(row);
            if let (Task::Classes, Some(label)) = (self.seeds.task(), self.column_of(node)) {
                // A class tied with the label within tolerance must not have a higher probability.
                for column in 0..row.len() {
                    if row[column] > row[label] {
                        row.swap(column, label);
                    }
                }
            }
        } else {
            row.fill(0.0);
        }
    }

    /// [`Propagation::probabilities_of`] for all nodes, in the shape of [`Propagation::scores`].
    /// Real values have no columns.
    pub fn probabilities(&self) -> Array2<f64> {
        let column_count =
            if matches!(*self.storage, ScoreStorage::TopK(_)) { 0 } else { self.classes().len() };
        let mut all = vec![0.0; self.node_count() * column_count];
        Chunks::uniform(self.node_count(), 1 << 11).map_mut(
            &mut all,
            column_count,
            |nodes, rows| {
                let rows = nodes.zip(rows.chunks_exact_mut(column_count.max(1)));
                rows.for_each(|(node, row)| self.write_probabilities(node, row));
            },
        );
        Array2::from_shape_vec((self.node_count(), column_count), all).expect("one row per node")
    }

    /// The probability of [`Propagation::class_of`].
    pub fn confidence(&self, node: usize) -> Option<f64> {
        self.column_of(node).map(|column| self.probabilities_of(node)[column])
    }

    /// The node whose scores decide this node's label.
    fn find_scored_node(&self, node: usize) -> usize {
        let found = self.nearest_scored_nodes.binary_search_by_key(&node, |pair| pair.0 as usize);
        found.map_or(node, |index| self.nearest_scored_nodes[index].1 as usize)
    }
}

/// Displays a one-line summary of the run.
impl fmt::Display for Propagation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seed_count, unreached_count) =
            (self.seeds.nodes().len(), Reach::Unreached.count_in(&self.reach));
        write!(formatter, "{}: {}", self.run.method, format_count(seed_count, "seed"))?;
        if self.seeds.task() != Task::Values {
            write!(formatter, " in {}", format_count(self.classes().len(), "class"))?;
        }
        let inferred = format_count(self.node_count() - seed_count - unreached_count, "node");
        write!(formatter, ", {inferred} inferred, {unreached_count} unreached")?;
        if let Some(residual) = self.run.residual {
            let iterations = self.run.iterations;
            write!(formatter, "; residual {residual:.0e} after {iterations} iterations")?;
        }
        if let Some(accuracy) = self.run.held_out_accuracy {
            write!(formatter, "; {:.1}% accuracy on held-out seeds", 100.0 * accuracy)?;
        }
        if let Some([low, high]) = self.run.held_out_interval {
            write!(formatter, " (95% interval {:.1}% to {:.1}%)", 100.0 * low, 100.0 * high)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Propagation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Propagation")
            .field("nodes", &self.node_count())
            .field("classes", &self.classes().len())
            .field("run", &self.run)
            .finish_non_exhaustive()
    }
}
