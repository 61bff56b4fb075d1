//! Preconditioners for LOBPCG: approximate Cholesky, or Chebyshev-accelerated Jacobi smoothing.

use crate::laplacian::kernel::{Aggregation, aggregate_rows};
use crate::linalg::lanes::with_lanes;
use crate::linalg::{PANEL_WIDTH, PaddedMatrix, Scalar};
use crate::solvers::cholesky::Factor;
use crate::solvers::operator::{Inverse, Operator};
use crate::util::error::Result;

impl<T: Scalar> Operator<'_, T> {
    /// Replaces each column r by M⁻¹r, an approximate solution of Ax = r.
    pub(super) fn precondition(
        &self,
        block: &mut PaddedMatrix<f64>,
        workspace: &mut Vec<T>,
    ) -> Result<()> {
        let (nodes, stride) = (block.row_count(), block.stride());
        let factor = match &self.inverse {
            Inverse::Cholesky { factor, .. } => factor,
            Inverse::Jacobi { diagonal, .. } => return self.smooth_jacobi(diagonal, block),
        };
        let lane_count = stride.min(PANEL_WIDTH);
        workspace.resize((2 * nodes + factor.count_extra_rows()) * lane_count, T::zero());
        let (rhs, solved) = workspace.split_at_mut(nodes * lane_count);
        for first in (0..stride).step_by(PANEL_WIDTH) {
            self.chunks.map_mut(rhs, lane_count, |nodes, rows| {
                for (node, new) in nodes.zip(rows.chunks_exact_mut(lane_count)) {
                    let pairs = new.iter_mut().zip(&block.row(node)[first..]);
                    pairs.for_each(|(new, &old)| *new = T::cast_from(old));
                }
            });
            with_lanes!(lane_count, apply_factor::<T>(factor, rhs, solved));
            block.for_each_row(|node, row| {
                let pairs = row[first..].iter_mut().zip(&solved[node * lane_count..][..lane_count]);
                pairs.for_each(|(old, new)| *old = new.as_f64());
            });
        }
        Ok(())
    }

    /// Three weighted Jacobi steps on L, which halve the number of LOBPCG iterations.
    fn smooth_jacobi(&self, diagonal: &[T], block: &mut PaddedMatrix<f64>) -> Result<()> {
        /// The Chebyshev nodes on [0.3, 2], where most of the spectrum of D⁻¹L lies.
        const CHEBYSHEV_NODES: [f64; 3] = [1.886, 0.414, 1.15];
        let allocate_zeros = || PaddedMatrix::<f64>::zeros(block.row_count(), block.column_count());
        let (mut solution, mut next, stride) =
            (allocate_zeros()?, allocate_zeros()?, block.stride());
        for (step, root) in CHEBYSHEV_NODES.into_iter().enumerate() {
            self.chunks.map_mut(next.data_mut(), stride, |nodes, rows| {
                if step > 0 {
                    aggregate_rows(
                        self.graph.csr(),
                        Aggregation::Mean,
                        &solution,
                        nodes.clone(),
                        rows,
                    );
                }
                for (row, node) in rows.chunks_exact_mut(stride).zip(nodes) {
                    let (old, rhs) = (solution.row(node), block.row(node));
                    let inverse = diagonal[node].as_f64();
                    let degree_fraction = self
                        .added_diagonal
                        .as_ref()
                        .map_or(1.0, |added| 1.0 - added[node] * inverse);
                    for ((mean, old), rhs) in row.iter_mut().zip(old).zip(rhs) {
                        *mean =
                            old + (*mean * degree_fraction - old + rhs * inverse) * root.recip();
                    }
                }
            });
            std::mem::swap(&mut solution, &mut next);
        }
        *block = solution;
        Ok(())
    }
}

fn apply_factor<T: Scalar, const LANES: usize>(factor: &Factor<T>, rhs: &[T], solved: &mut [T]) {
    factor.apply::<LANES>(rhs, solved);
}
