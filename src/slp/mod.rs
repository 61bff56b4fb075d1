//! Stochastic label propagation (Liang and Li, "Lightweight Label Propagation for Large-Scale
//! Network Data", IJCAI 2018).
//!
//! SLP descends the cost fᵀLf one node at a time for a few epochs, after a warm start from the
//! seeds. [`Slp::paper`] is the paper's Algorithm 1 as printed. [`Slp::new`] departs from it in
//! three ways, at the same cost of one pass over the edges per epoch:
//!
//! - The step is scaled by the receiving node's degree, so a node moves to the weighted mean of
//!   its neighbours. Scores never overshoot or decay with distance, at any scale of the weights.
//! - The warm start is a breadth-first search that scores every node connected to a seed.
//! - Nodes read their neighbours' scores in fixed batches, in parallel.

mod epochs;
mod paper;
mod warm_start;

use std::ops::Range;

pub use paper::{PaperSlp, Schedule};

use crate::dataset::{Dataset, Seeds, Task};
use crate::graph::Graph;
use crate::laplacian::Adjacency;
use crate::linalg::{PaddedMatrix, Scalar};
use crate::propagator::{
    Propagation, Propagator, Reach, Run, ScoreKind, Solution, check_graph_only, solve_in_blocks,
};
use crate::util::error::{Error, Result};
use crate::util::parallel::{Chunks, run_in_pool};
use crate::util::progress::Progress;

/// The fastest method: a warm start and a few epochs, in O(epochs × edges × classes) time and one
/// node-by-class array of `f32`.
///
/// With many epochs its scores approach the harmonic solution.
///
/// ```
/// use propagraph::{Propagator, Seeds, Slp, graph::generate};
///
/// let path = generate::grid(1, 200)?;
/// let result = Slp::new().propagate(&path, &Seeds::from_classes([(0, 0), (199, 1)])?)?;
/// assert_eq!((result.class_of(99), result.class_of(100)), (Some(0), Some(1)));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Slp {
    epochs: usize,
}

impl Default for Slp {
    fn default() -> Self {
        Self::new()
    }
}

impl Slp {
    /// The degree-scaled, parallel form.
    pub fn new() -> Self {
        Self { epochs: 4 }
    }

    /// The paper's Algorithm 1, with its defaults.
    pub fn paper() -> PaperSlp {
        PaperSlp::new()
    }

    /// The number of epochs after the warm start. The default is 4, because the warm start is
    /// itself a pass over the whole graph.
    #[must_use]
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs }
    }

    fn solve<T: Scalar>(
        &self,
        adjacency: Adjacency<'_>,
        seeds: &Seeds,
        columns: Range<usize>,
        run: &mut Run,
        progress: &Progress,
    ) -> Result<Solution<T>> {
        // A node's class scores sum to one, so the last is implied. With row padding, omitting it
        // halves the memory traffic for two, three, five or nine classes.
        let has_all_classes =
            seeds.task() == Task::Classes && columns.len() == seeds.column_count();
        let is_last_implied = has_all_classes && (columns.len() - 1).is_power_of_two();
        let stored_columns = columns.start..columns.end - usize::from(is_last_implied);

        let graph = adjacency.graph;
        let mut scores = seeds.build_target_matrix::<T>(graph.node_count(), stored_columns)?;
        let reach = run_in_pool(graph.edge_count(), || {
            // Under a pass limit the epochs come first, then the warm start, then corrections.
            let pass_limit = adjacency.full.and_then(|full| full.pass_limit);
            let mut spare_pass_count = pass_limit.unwrap_or(usize::MAX).saturating_sub(self.epochs);
            let sources = warm_start::search_full_graph(
                adjacency,
                seeds,
                &mut scores,
                &mut spare_pass_count,
            )?;
            let reach = warm_start::run_warm_start(graph.csr(), &sources, &mut scores, progress)?;
            let counts = (self.epochs, spare_pass_count);
            epochs::run_epochs(adjacency, seeds.nodes(), &mut scores, counts, progress)
                .map(|()| reach)
        })?;
        if adjacency.full.is_some() && seeds.task() != Task::Values {
            // The defect correction can take a score that is nearly zero below it.
            scores.for_each_row(|_, row| row.iter_mut().for_each(|x| *x = x.max(T::zero())));
        }
        let reached_count = Reach::Scored.count_in(&reach);
        run.reached_after_epoch = vec![reached_count; self.epochs];

        let scores = if is_last_implied { append_last_class(&scores, &reach)? } else { scores };
        if seeds.task() == Task::Values && !scores.data().iter().all(|value| value.is_finite()) {
            return Err(Error::Numerical(
                "a weighted sum of the seed values overflowed f64: rescale them".into(),
            ));
        }
        Ok(Solution { scores, kind: ScoreKind::NonNegative, reach, thresholds: None })
    }
}

impl Propagator for Slp {
    fn name(&self) -> &'static str {
        "slp"
    }

    fn propagate_with(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        self.propagate_dataset_with(&graph.into(), seeds, progress)
    }

    fn propagate_dataset_with(
        &self,
        dataset: &Dataset<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        check_graph_only(self.name(), dataset)?;
        epochs::check_epochs(self.epochs)?;
        let (graph, adjacency) = (dataset.graph(), dataset.adjacency());
        let run = Run { iterations: self.epochs, ..Run::new(self.name()) };
        if seeds.task() == Task::Values {
            solve_in_blocks(graph, seeds, run, |columns, run| {
                self.solve::<f64>(adjacency, seeds, columns, run, progress)
            })
        } else {
            solve_in_blocks(graph, seeds, run, |columns, run| {
                self.solve::<f32>(adjacency, seeds, columns, run, progress)
            })
        }
    }
}

fn append_last_class<T: Scalar>(
    others: &PaddedMatrix<T>,
    reach: &[Reach],
) -> Result<PaddedMatrix<T>> {
    let last = others.column_count();
    let mut all = PaddedMatrix::zeros(others.row_count(), last + 1)?;
    let stride = all.stride();
    Chunks::uniform(reach.len(), 1 << 13).map_mut(all.data_mut(), stride, |nodes, rows| {
        let others = others.data()[nodes.start * last..].chunks_exact(last);
        for ((row, others), &reach) in rows.chunks_exact_mut(stride).zip(others).zip(&reach[nodes])
        {
            let mut remainder = if reach == Reach::Scored { T::one() } else { T::zero() };
            for (new, &old) in row.iter_mut().zip(others) {
                *new = old;
                remainder -= old;
            }
            row[last] = remainder.max(T::zero());
        }
    });
    Ok(all)
}
