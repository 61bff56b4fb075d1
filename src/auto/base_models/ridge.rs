//! Ridge regression from a design matrix to the seeds' targets, or to pseudo-labels.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};

use crate::auto::features::view::{FeatureView, scatter_rows};
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::linalg::PaddedMatrix;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::{multiply, multiply_transposed};
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// The most seeds whose leave-one-out errors select the penalty.
const MAX_VALIDATION_ROWS: usize = 384;

/// The normal equations of the seeds, which every fold downdates.
pub struct Ridge {
    view: Box<dyn FeatureView + Send>,
    design: Array2<f32>,
    gram: Array2<f64>,
    penalty: f64,
}

impl Ridge {
    /// Lowers the penalty while the leave-one-out error of the centred `targets` falls.
    pub fn new(
        view: Box<dyn FeatureView + Send>,
        nodes: &[u32],
        targets: ArrayView2<'_, f32>,
    ) -> Self {
        let design = build_design(&*view, nodes);
        let gram = multiply_transposed(design.view(), design.view());
        let moments = multiply_transposed(design.view(), targets);
        let validation = s![..;nodes.len().div_ceil(MAX_VALIDATION_ROWS), ..];
        let rows = design.slice(validation).t().mapv(f64::from);
        let compute_cost = |penalty: f64| {
            let factor = Cholesky::new(gram.view(), penalty);
            let whitened = factor.solve_lower(rows.view());
            let leverages = whitened.pow2().sum_axis(Axis(0)).insert_axis(Axis(1));
            let fitted = whitened.t().dot(&factor.solve_lower(moments.view()));
            let errors = (fitted - targets.slice(validation).mapv(f64::from)) / (1.0 - leverages);
            let log_offset = (penalty / PARAMS.ridge_penalty).ln();
            nodes.len() as f64 * errors.pow2().sum().ln()
                + PARAMS.ridge_penalty_precision * log_offset.powi(2)
        };
        let (mut penalty, mut cost) = (PARAMS.ridge_penalty, compute_cost(PARAMS.ridge_penalty));
        while penalty > PARAMS.min_ridge_penalty
            && let next_cost = compute_cost(penalty / PARAMS.ridge_penalty_step)
            && next_cost < cost
        {
            (penalty, cost) = (penalty / PARAMS.ridge_penalty_step, next_cost);
        }
        Self { view, design, gram, penalty }
    }

    /// Scores the `required` nodes, or else all. `targets` has a group of columns for each fold, which is zero in the
    /// fold's `excluded_rows`.
    pub fn score_folds(
        &self,
        node_count: usize,
        required: Option<&[u32]>,
        targets: ArrayView2<'_, f32>,
        excluded_rows: &[Vec<usize>],
    ) -> Result<PaddedMatrix<f32>> {
        let moments = multiply_transposed(self.design.view(), targets);
        let groups = moments.axis_chunks_iter(Axis(1), moments.ncols() / excluded_rows.len());
        let weights = par_map(groups.zip(excluded_rows), |(moments, rows)| {
            let excluded = self.design.select(Axis(0), rows);
            let gram = &self.gram - multiply_transposed(excluded.view(), excluded.view());
            Cholesky::new(gram.view(), self.penalty).solve(moments).mapv(|weight| weight as f32)
        });
        let weights =
            concatenate(Axis(1), &weights.iter().map(|part| part.view()).collect::<Vec<_>>());
        let weights = weights.expect("equal heights");
        match required {
            Some(nodes) => scatter_rows(
                multiply(build_design(&*self.view, nodes).view(), weights.view()).view(),
                nodes,
                node_count,
            ),
            None => self.view.multiply_all(node_count, weights.view()),
        }
    }
}

/// The normal equations of a node sample, for regression on the pseudo-labels of all nodes.
pub struct PseudoLabelRidge {
    view: Box<dyn FeatureView + Send>,
    nodes: Vec<u32>,
    factor: Cholesky,
}

impl PseudoLabelRidge {
    pub fn new(stats: &GraphStats<'_>, view: impl FeatureView + Send + 'static) -> Self {
        let mut nodes: Vec<_> =
            stats.active_nodes.iter().copied().take(PARAMS.max_pseudo_label_rows).collect();
        nodes.sort_unstable();
        let design = build_design(&view, &nodes);
        let gram = multiply_transposed(design.view(), design.view());
        let mean_eigenvalue = nodes.len() as f64 / design.ncols() as f64;
        let factor =
            Cholesky::new(gram.view(), PARAMS.pseudo_label_ridge_penalty * mean_eigenvalue);
        Self { view: Box::new(view), nodes, factor }
    }

    pub fn score_all(&self, pseudo_labels: &PaddedMatrix<f32>) -> Result<PaddedMatrix<f32>> {
        let indices: Vec<_> = self.nodes.iter().map(|&node| node as usize).collect();
        let mut targets = pseudo_labels.view().select(Axis(0), &indices);
        targets -= &targets.mean_axis(Axis(0)).expect("the sample is not empty");
        let moments =
            multiply_transposed(build_design(&*self.view, &self.nodes).view(), targets.view());
        let weights = self.factor.solve(moments.view()).mapv(|weight| weight as f32);
        self.view.multiply_all(pseudo_labels.row_count(), weights.view())
    }
}

fn build_design(view: &dyn FeatureView, nodes: &[u32]) -> Array2<f32> {
    let chunks = par_map(nodes.chunks(256), |nodes| view.build_rows(nodes));
    concatenate(Axis(0), &chunks.iter().map(|part| part.view()).collect::<Vec<_>>())
        .expect("equal widths")
}
