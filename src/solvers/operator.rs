//! The matrix and its Jacobi or Cholesky preconditioner, laid out for PCG in one precision.

use super::cholesky::{Factor, Ordering};
use super::cost::is_dense;
use super::system::System;
use crate::graph::Graph;
use crate::graph::sampling::subsample_by_degrees;
use crate::linalg::Scalar;
use crate::util::error::Result;
use crate::util::parallel::{Chunks, par_tabulate};
use crate::util::progress::Progress;

/// Jacobi needs a coarse-space correction if ground is under this fraction of the diagonal.
const COARSE_CORRECTION_THRESHOLD: f64 = 0.05;

/// Edges per node in a sparsified graph. With half as many, some nodes keep too few to converge.
const SAMPLED_EDGES_PER_NODE: f64 = 14.0;

/// A pass over fewer CSR entries than this, counting eight per row, runs on one thread.
const MIN_PARALLEL_WORK: usize = 1 << 16;

/// The matrix A and its preconditioner M. With a factor, all of it is in the factor's node order.
pub(super) struct Operator<'a, T> {
    pub graph: Graph<'a>,
    pub chunks: Chunks,
    /// The added diagonal, unless it is all zeros.
    pub added_diagonal: Option<Vec<f64>>,
    /// What each row of a residual is multiplied by before its norm is taken. It is zero exactly at
    /// the nodes that are not unknowns.
    pub residual_weights: Vec<T>,
    pub plain_weight: T,
    pub inverse: Inverse<T>,
}

/// M⁻¹.
pub(super) enum Inverse<T> {
    /// D⁻¹ + `resistance`·ssᵀ, where s is the `indicator` of the main component if it has little
    /// ground. This coarse-space term removes the constant error, which few seeds reduce slowly.
    Jacobi {
        diagonal: Vec<T>,
        indicator: Vec<T>,
        resistance: f64,
    },
    Cholesky {
        factor: Factor<T>,
        ordering: Ordering,
        is_sparsified: bool,
    },
}

impl<'a, T: Scalar> Operator<'a, T> {
    pub fn jacobi(system: &System<'a>) -> Self {
        let (labels, inverse, main) =
            (system.components.labels(), &system.inverse_diagonal, system.main_component);
        let needs_correction =
            main.ground > 0.0 && main.ground < COARSE_CORRECTION_THRESHOLD * main.diagonal;
        let component =
            main.anchor.filter(|_| needs_correction).map(|anchor| labels[anchor as usize]);
        let resistance = if needs_correction { main.ground.recip() } else { 0.0 };
        let needs_correction = |node: usize| Some(labels[node]) == component && inverse[node] > 0.0;
        let indicator =
            par_tabulate(
                labels.len(),
                |node| if needs_correction(node) { T::one() } else { T::zero() },
            );
        let diagonal = par_tabulate(labels.len(), |node| T::cast_from(inverse[node]));
        let inverse = Inverse::Jacobi { diagonal, indicator, resistance };
        Self::new(system, system.graph.clone(), inverse)
    }

    /// The factor of a dense graph would take 100 bytes per edge, so a sample of its edges is
    /// factored, unless `needs_full_graph`.
    pub fn cholesky(
        system: &System<'a>,
        needs_full_graph: bool,
        progress: &Progress,
    ) -> Result<Self> {
        progress.report("factoring", 0, None)?;
        let ordering = Ordering::new(system);
        let graph = ordering.permute_graph(system.graph.csr())?;
        let is_sparsified = !needs_full_graph && is_dense(graph.csr());
        let factored = if is_sparsified {
            let inverses: Vec<_> = system.graph.degrees().into_iter().map(f64::recip).collect();
            let sample = subsample_by_degrees(
                system.graph.csr(),
                &inverses,
                SAMPLED_EDGES_PER_NODE,
                f64::INFINITY,
                0,
            )?;
            ordering.permute_graph(sample.csr())?
        } else {
            graph.clone()
        };
        let factor = Factor::new(system, &ordering, factored.csr(), progress)?;
        Ok(Self::new(system, graph, Inverse::Cholesky { factor, ordering, is_sparsified }))
    }

    fn new(system: &System<'a>, graph: Graph<'a>, inverse: Inverse<T>) -> Self {
        let get_permuted = |values: &[f64], row: usize| match &inverse {
            Inverse::Jacobi { .. } => values[row],
            Inverse::Cholesky { ordering, .. } => values[ordering.nodes[row] as usize],
        };
        let (row_count, has_added_diagonal) =
            (graph.node_count(), system.added_diagonal.iter().any(|&entry| entry > 0.0));
        let is_small = graph.csr().targets().len() + 8 * row_count < MIN_PARALLEL_WORK;
        Self {
            chunks: if is_small {
                Chunks::uniform(row_count, row_count)
            } else {
                graph.csr().chunks()
            },
            added_diagonal: has_added_diagonal
                .then(|| par_tabulate(row_count, |row| get_permuted(&system.added_diagonal, row))),
            residual_weights: par_tabulate(row_count, |row| {
                T::cast_from(get_permuted(system.residual_weights(), row))
            }),
            plain_weight: T::cast_from(system.plain_weight),
            graph,
            inverse,
        }
    }

    /// How the nodes were reordered, if they were.
    pub fn ordering(&self) -> Option<&Ordering> {
        match &self.inverse {
            Inverse::Jacobi { .. } => None,
            Inverse::Cholesky { ordering, .. } => Some(ordering),
        }
    }
}
