//! LOBPCG: the locally optimal block preconditioned conjugate gradient method (Knyazev 2001).
//!
//! Each iteration replaces X by the Ritz vectors in the span of X, the previous steps P and the
//! preconditioned residuals W.

use ndarray::{ArrayViewMut2, s};
use rand::RngExt;

use super::basis::Basis;
use super::dense;
use super::null_space::NullSpace;
use crate::graph::{Components, Graph};
use crate::linalg::{PaddedMatrix, Scalar, compute_stride};
use crate::solvers::operator::Operator;
use crate::solvers::settings::{Preconditioner, Settings};
use crate::solvers::strategy::Strategy;
use crate::solvers::system::System;
use crate::util::error::{Error, Result};
use crate::util::parallel::Chunks;
use crate::util::random;

/// With very weakly coupled regions, the factor is of L plus this multiple of D. Otherwise it would
/// amplify rounding error along their eigenvectors until that dominated W.
const DIAGONAL_SHIFT: f64 = 1e-13;

/// A Cholesky factor is skipped if Jacobi reaches a residual of 1e-4 within this many iterations.
const PROBE_ITERATIONS: usize = 30;

/// The cached inner products are recomputed at this interval of iterations.
const RECOMPUTE_INTERVAL: usize = 6;

/// Fills `vectors` with the first solutions of (L + `ridge`·I) x = λ B x outside the null space.
/// Returns their eigenvalues, and the iteration count.
pub(super) fn find_eigenpairs(
    graph: &Graph<'_>,
    ridge: f64,
    components: Components,
    null_space: &NullSpace,
    settings: &Settings,
    seed: u64,
    mut vectors: ArrayViewMut2<'_, f64>,
) -> Result<(Vec<f64>, usize)> {
    let (node_count, pair_count) = vectors.dim();
    if node_count - null_space.dimension() <= 4 * compute_block_width(pair_count) {
        let (values, all) = dense::compute_full_spectrum(graph, ridge, null_space)?;
        vectors.assign(&all.slice(s![.., ..pair_count]));
        return Ok((values.iter().take(pair_count).map(|value| value.max(0.0)).collect(), 0));
    }
    let progress = &settings.progress;
    let system = System::new(graph, components, vec![ridge; node_count], &[]);
    let operator = if ridge > 0.0 {
        // A ridge of the mean degree leaves the matrix well conditioned.
        Operator::jacobi(&system)
    } else if system.has_severe_weak_coupling() {
        let shifts = graph.degrees().iter().map(|degree| DIAGONAL_SHIFT * degree).collect();
        let shifted = System::new(graph, system.components, shifts, &[]);
        Operator::<f64>::cholesky(&shifted, false, progress)?
    } else {
        match probe_jacobi(system, settings)? {
            (true, system) => Operator::jacobi(&system),
            (false, system) if system.supports_f32() => {
                let operator = Operator::<f32>::cholesky(&system, false, progress)?;
                return run_iterations(&operator, ridge, null_space, settings, seed, vectors);
            }
            (false, system) => Operator::cholesky(&system, false, progress)?,
        }
    };
    run_iterations(&operator, ridge, null_space, settings, seed, vectors)
}

/// The block width. Guard vectors speed up the last requested pairs, and fill the row padding.
fn compute_block_width(pair_count: usize) -> usize {
    compute_stride(pair_count + 2 + pair_count / 4)
}

/// Whether Jacobi converges on a random right-hand side within [`PROBE_ITERATIONS`].
fn probe_jacobi<'a>(system: System<'a>, settings: &Settings) -> Result<(bool, System<'a>)> {
    let node_count = system.graph.node_count();
    let (preconditioner, progress) = (Preconditioner::Jacobi, settings.progress.without_callback());
    let settings =
        Settings { tolerance: 1e-4, max_iterations: PROBE_ITERATIONS, preconditioner, progress };
    let mut strategy = Strategy::new(system, preconditioner);
    match strategy.solve(
        &settings,
        &sample_random_matrix(node_count, 1, 0)?,
        &mut PaddedMatrix::zeros(node_count, 1)?,
    ) {
        Ok(_) => Ok((true, strategy.system)),
        Err(Error::NotConverged { .. }) => Ok((false, strategy.system)),
        Err(other) => Err(other),
    }
}

fn sample_random_matrix(nodes: usize, column_count: usize, seed: u64) -> Result<PaddedMatrix<f64>> {
    let mut block = PaddedMatrix::zeros(nodes, column_count)?;
    let stride = block.stride();
    Chunks::uniform(nodes, 1 << 12).map_mut(block.data_mut(), stride, |nodes, rows| {
        let mut generator = random::create_generator(seed, nodes.start as u64);
        rows.fill_with(|| generator.random::<f64>() - 0.5);
    });
    Ok(block)
}

fn run_iterations<T: Scalar>(
    operator: &Operator<'_, T>,
    ridge: f64,
    null_space: &NullSpace,
    settings: &Settings,
    seed: u64,
    mut vectors: ArrayViewMut2<'_, f64>,
) -> Result<(Vec<f64>, usize)> {
    let reordered = operator.ordering().map(|ordering| null_space.permute(&ordering.nodes));
    let null_space = reordered.as_ref().unwrap_or(null_space);
    let (node_count, pair_count) = vectors.dim();
    let start = sample_random_matrix(node_count, compute_block_width(pair_count), seed)?;
    let mut basis = Basis::new(operator.graph.csr(), ridge, null_space.masses(), start)?;
    let (mut workspace, mut residual) = (Vec::new(), f64::INFINITY);
    for iteration in 1..=settings.max_iterations {
        settings.progress.report("eigenvectors", iteration, None)?;
        // Deflate twice: W can lie almost entirely in the null space, and is normalized next.
        null_space.deflate(&mut basis.residuals);
        basis.orthogonalize_residuals();
        null_space.deflate(&mut basis.residuals);
        basis.run_rayleigh_ritz(iteration % RECOMPUTE_INTERVAL == 0)?;
        let (values, residuals) = basis.update_residuals();
        residual = residuals[..pair_count].iter().copied().fold(0.0, f64::max);
        if residual <= settings.tolerance {
            let mut order: Vec<usize> = (0..pair_count).collect();
            order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
            for (node, mut row) in vectors.outer_iter_mut().enumerate() {
                let position =
                    operator.ordering().map_or(node, |order| order.positions[node] as usize);
                let solved = basis.vectors.row(position);
                row.iter_mut().zip(&order).for_each(|(entry, &column)| *entry = solved[column]);
            }
            return Ok((order.iter().map(|&column| values[column]).collect(), iteration));
        }
        operator.precondition(&mut basis.residuals, &mut workspace)?;
    }
    let Settings { max_iterations: iterations, tolerance, .. } = *settings;
    Err(Error::NotConverged { iterations, residual, tolerance })
}
