//! Constructors of [`Propagation`] for methods outside this crate.

use ndarray::ArrayView2;

use super::propagation::{Propagation, Run};
use super::solution::{Reach, ScoreKind, Solution};
use crate::dataset::Seeds;
use crate::graph::Graph;
use crate::linalg::PaddedMatrix;
use crate::util::error::{Error, Result, require, require_size};

impl Propagation {
    /// Applies the decision rule to the node-by-class `scores` of your own
    /// [`Propagator`](crate::Propagator). Nodes with no path to a seed are unreached, and their
    /// scores become zeros. Add notes with [`Propagation::run_mut`].
    pub fn from_scores(
        method: &'static str,
        graph: &Graph<'_>,
        seeds: &Seeds,
        scores: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        let is_signed = scores.iter().any(|&score| score < 0.0);
        let kind = if is_signed { ScoreKind::Signed } else { ScoreKind::NonNegative };
        Self::from_view(method, graph, seeds, scores, kind)
    }

    /// Like [`Propagation::from_scores`] for calibrated `probabilities`, which the default decision
    /// rule does not rebalance. With label sets, a node has each class of probability 0.5 or more.
    pub fn from_probabilities(
        method: &'static str,
        graph: &Graph<'_>,
        seeds: &Seeds,
        probabilities: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        for &probability in probabilities {
            let is_valid = (0.0..=1.0).contains(&probability);
            require(is_valid, "a probability", probability, "from 0 to 1")?;
        }
        Self::from_view(method, graph, seeds, probabilities, ScoreKind::Probabilities)
    }

    fn from_view(
        method: &'static str,
        graph: &Graph<'_>,
        seeds: &Seeds,
        scores: ArrayView2<'_, f64>,
        kind: ScoreKind,
    ) -> Result<Self> {
        seeds.check_against(graph)?;
        require_size("the row count of the scores", graph.node_count(), scores.nrows())?;
        let column_count = seeds.column_count();
        require_size("the column count of the scores", column_count, scores.ncols())?;
        if let Some(((node, _), &value)) = scores.indexed_iter().find(|(_, s)| !s.is_finite()) {
            return Err(Error::NonFiniteValue { node, value });
        }
        let (mut scores, reach) =
            (PaddedMatrix::from_view(scores)?, Reach::from_components(&graph.components(), seeds));
        for node in (0..reach.len()).filter(|&node| reach[node] == Reach::Unreached) {
            scores.row_mut(node).fill(0.0);
        }
        let thresholds = (kind == ScoreKind::Probabilities).then(|| vec![0.5; column_count]);
        let solution = Solution { scores, kind, reach, thresholds };
        Ok(Self::from_solution(graph, seeds, solution, Run::new(method)))
    }
}
