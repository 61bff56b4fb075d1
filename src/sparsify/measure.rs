//! The ε that a sparsifier achieves, by Lanczos steps on the pencil (L_G + γI, L_H + γI).
//!
//! Only H is solved on. The basis is fully reorthogonalized against exact products, so every Ritz
//! value is a true ratio of quadratic forms, and the result is a lower bound at any solver
//! tolerance.

use linfa_linalg::eigh::EigValsh;
use ndarray::{Array2, s};

use super::system::GroundedSystem;
use super::weak_cuts::{compute_cuts, generate_clusterings};
use crate::graph::{CsrView, Graph};
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::solvers::Preconditioner;
use crate::util::error::{Error, Result};
use crate::util::parallel::{Chunks, sum_columns};
use crate::util::progress::Progress;

const LANCZOS_STEPS: usize = 30;
/// The residual tolerance of each solve. It can be this large because a Cholesky preconditioner,
/// unlike Jacobi, resolves weak cuts from the first iteration.
const SOLVE_TOLERANCE: f64 = 0.05;
/// Lanczos breakdown: a new direction with less energy than this is rounding error.
const BREAKDOWN_THRESHOLD: f64 = 1e-14;

/// A lower bound on ε. The graphs have the same number of nodes.
pub(crate) fn measure_epsilon(
    graph: &Graph<'_>,
    sparse: &Graph<'_>,
    ridge: f64,
    progress: &Progress,
) -> Result<f64> {
    let (full_components, sparse_components) = (graph.components(), sparse.components());
    if ridge == 0.0 && full_components != sparse_components {
        // A vector that is constant on components has energy in only one of the graphs.
        let merges_components = sparse
            .edges()
            .any(|(u, v, _)| full_components.labels()[u] != full_components.labels()[v]);
        return Ok(if merges_components { f64::INFINITY } else { 1.0 });
    }
    // Lanczos cannot detect missing or very weak cuts, so those are compared directly.
    let system = GroundedSystem::new(sparse.csr(), &sparse.degrees(), ridge);
    let weak = system.is_shifted.then(|| generate_clusterings(sparse.csr())).into_iter().flatten();
    let mut epsilon: f64 = 0.0;
    for clusters in weak.chain((full_components != sparse_components).then_some(sparse_components))
    {
        progress.check()?;
        let [full, sparse_cuts] =
            [graph.csr(), sparse.csr()].map(|rows| compute_cuts(rows, &clusters, ridge));
        let errors = full
            .iter()
            .zip(sparse_cuts)
            .map(|(full, sparse_cuts)| (sparse_cuts - full).abs() / full);
        epsilon = errors.fold(epsilon, f64::max);
    }
    let projected = project_lanczos(graph.csr(), sparse, &system, progress)?;
    if projected.is_empty() {
        return Ok(epsilon);
    }
    let ratios = projected.eigvalsh().map_err(|cause| Error::Numerical(cause.to_string()))?;
    Ok(ratios.iter().map(|ratio| (ratio.recip() - 1.0).abs()).fold(epsilon, f64::max))
}

/// Projects L_G + γI onto a Krylov basis that is orthonormal under L_H + γI.
fn project_lanczos(
    full: CsrView<'_>,
    sparse: &Graph<'_>,
    system: &GroundedSystem,
    progress: &Progress,
) -> Result<Array2<f64>> {
    let node_count = full.node_count();
    let apply = |rows: CsrView<'_>, x: &PaddedMatrix<f64>| -> Result<PaddedMatrix<f64>> {
        let mut image = PaddedMatrix::zeros(node_count, 1)?;
        kernel::multiply(rows, Aggregation::Difference, x, &mut image);
        let terms = x.data().iter().zip(&system.diagonal);
        image.data_mut().iter_mut().zip(terms).for_each(|(sum, (x, extra))| *sum += x * extra);
        Ok(image)
    };
    let solver = system.build_solver(sparse, &progress.without_callback());
    let mut solver = solver.preconditioner(Preconditioner::Cholesky).tolerance(SOLVE_TOLERANCE);
    let mut rhs = PaddedMatrix::from_view(
        system.generate_probes(sparse.csr(), 0)?.view().slice(s![.., ..1]),
    )?;
    let (mut basis, mut images) = (Vec::new(), Vec::new());
    let mut projected = Array2::zeros((LANCZOS_STEPS, LANCZOS_STEPS));
    for step in 0..LANCZOS_STEPS {
        progress.report("measuring epsilon", step, Some(LANCZOS_STEPS))?;
        let mut x = PaddedMatrix::zeros(node_count, 1)?;
        solver.solve_block(&rhs, &mut x)?;
        for _ in 0..2 {
            let overlaps = compute_dot_products(&images, &x);
            subtract_combination(&mut x, &basis, &overlaps);
        }
        let mut image = apply(sparse.csr(), &x)?;
        let energy = compute_dot_products(std::slice::from_ref(&image), &x)[0];
        if energy < BREAKDOWN_THRESHOLD {
            break;
        }
        let scale = energy.sqrt().recip();
        x.data_mut().iter_mut().chain(image.data_mut()).for_each(|value| *value *= scale);
        rhs = apply(full, &x)?;
        basis.push(x);
        images.push(image);
        let column = compute_dot_products(&basis, &rhs);
        for (other, &value) in column.iter().enumerate() {
            (projected[[step, other]], projected[[other, step]]) = (value, value);
        }
        subtract_combination(&mut rhs, &images, &column);
    }
    Ok(projected.slice_move(s![..basis.len(), ..basis.len()]))
}

/// Chunks of a vector, small enough to stay in cache during a pass over all basis vectors.
fn split_chunks(vector: &PaddedMatrix<f64>) -> Chunks {
    Chunks::uniform(vector.row_count(), 1 << 11)
}

/// The dot product of each of `vectors` with `x`.
fn compute_dot_products(vectors: &[PaddedMatrix<f64>], x: &PaddedMatrix<f64>) -> Vec<f64> {
    let partials = split_chunks(x).map(|range| {
        let chunk = |vector| ndarray::aview1(&PaddedMatrix::data(vector)[range.clone()]);
        vectors.iter().map(|vector| chunk(vector).dot(&chunk(x))).collect::<Vec<f64>>()
    });
    sum_columns(&partials, vectors.len())
}

/// Subtracts from `x` each of `vectors` times its factor.
fn subtract_combination(x: &mut PaddedMatrix<f64>, vectors: &[PaddedMatrix<f64>], factors: &[f64]) {
    split_chunks(x).map_mut(x.data_mut(), 1, |range, chunk| {
        for (vector, factor) in vectors.iter().zip(factors) {
            let terms = chunk.iter_mut().zip(&vector.data()[range.clone()]);
            terms.for_each(|(x, value)| *x -= factor * value);
        }
    });
}
