//! Refines a sparsifier's solution by conjugate gradients on the full graph, with the sparsifier
//! as the preconditioner.
//!
//! An ε-sparsifier bounds the condition number by (1 + ε)/(1 − ε), so each pass over the full graph
//! multiplies the error by about ε/2. The preconditioned residual estimates the remaining error and
//! costs no pass, so each iterate is tested and returned with that correction added.

use crate::linalg::PaddedMatrix;
use crate::util::error::Result;
use crate::util::parallel::{Chunks, sum_columns};

/// The labels have settled once a pass changes at most this fraction of them.
const MAX_CHANGED_FRACTION: f64 = 1e-3;
/// The pass limit of a solve whose labels do not settle.
const DEFAULT_PASS_LIMIT: usize = 50;

type Matrix = PaddedMatrix<f64>;

/// A symmetric positive semi-definite system A x = b on the full graph.
pub(super) trait FullSystem {
    /// Writes A·`input` to `output`, with zeros at the nodes that are not unknowns. It is one pass.
    fn multiply(&self, input: &Matrix, output: &mut Matrix) -> Result<()>;

    /// Solves the sparsifier's system for `residual`, from which it may remove a constraint's term.
    fn precondition(&mut self, residual: &mut Matrix, output: &mut Matrix) -> Result<()>;

    /// A hash of each node's labels, or zero if it has none. `None` if `solution` decides no labels.
    fn hash_labels(&self, solution: Matrix) -> Option<Vec<u64>>;
}

pub(super) struct Outcome {
    pub is_converged: bool,
    /// The largest norm of a column's residual, relative to that of its right-hand side.
    pub residual: f64,
}

/// Refines `solution` until its estimated relative error is below `tolerance`, or for `pass_limit`
/// passes. Without a limit, it stops as soon as the labels settle, or at √`tolerance` if there are
/// none. With `has_boundary`, `solution` holds the boundary values that `rhs` stands for.
pub(super) fn refine_solution(
    system: &mut dyn FullSystem,
    (rhs, has_boundary): (&Matrix, bool),
    solution: &mut Matrix,
    pass_limit: Option<usize>,
    tolerance: f64,
) -> Result<Outcome> {
    let (node_count, column_count) = (solution.row_count(), solution.column_count());
    let allocate = || Matrix::zeros(node_count, column_count);
    let scales = compute_inverse_maxima(solution);
    let dot = |first: &Matrix, second: &Matrix| {
        sum_entries([first, second], &scales, |_, first, second| first * second)
    };
    let (mut residual, mut direction, mut work) = (allocate()?, allocate()?, allocate()?);
    system.multiply(solution, &mut residual)?;
    residual.for_each_row(|node, row| {
        let pairs = row.iter_mut().zip(rhs.row(node));
        pairs.for_each(|(value, rhs)| *value = if has_boundary { 0.0 } else { *rhs } - *value);
    });

    let hash_labels = |system: &dyn FullSystem, solution: &Matrix, work: &Matrix, steps: &[f64]| {
        let mut estimate = allocate()?;
        estimate.copy_columns(0, solution, 0);
        add_scaled(&mut estimate, steps, work);
        Ok::<_, crate::util::error::Error>(system.hash_labels(estimate))
    };
    let (mut steps, mut energies) = (vec![1.0; column_count], vec![0.0; column_count]);
    let mut labels = hash_labels(system, solution, &work, &steps)?;
    let mut pass_count = 1;
    loop {
        system.precondition(&mut residual, &mut work)?;
        let means = sum_entries([solution; 2], &scales, |_, value, _| value / node_count as f64);
        let spreads = sum_entries([solution; 2], &scales, |c, value, _| (value - means[c]).powi(2));
        let error = compute_max_ratio(&dot(&work, &work), &spreads).sqrt();
        let new_labels = hash_labels(system, solution, &work, &steps)?;
        let has_settled = match (&labels, &new_labels) {
            (Some(old), Some(new)) => {
                let changed_count = old.iter().zip(new).filter(|(old, new)| old != new).count();
                let labelled_count = new.iter().filter(|&&hash| hash != 0).count();
                changed_count as f64 <= MAX_CHANGED_FRACTION * labelled_count as f64
            }
            _ => error <= tolerance.sqrt(),
        };
        let is_converged = has_settled || error <= tolerance;
        let is_done = match pass_limit {
            Some(limit) => error <= tolerance || pass_count >= limit,
            None => is_converged || pass_count >= DEFAULT_PASS_LIMIT,
        };
        if is_done {
            add_scaled(solution, &steps, &work);
            let residual = compute_max_ratio(&dot(&residual, &residual), &dot(rhs, rhs)).sqrt();
            return Ok(Outcome { is_converged, residual });
        }

        let previous_energies = std::mem::replace(&mut energies, dot(&residual, &work));
        add_scaled(&mut work, &divide_columns(&energies, &previous_energies), &direction);
        std::mem::swap(&mut work, &mut direction);
        system.multiply(&direction, &mut work)?;
        // An exact line search, since the preconditioner is itself an inexact solve.
        steps = divide_columns(&dot(&direction, &residual), &dot(&direction, &work));
        add_scaled(solution, &steps, &direction);
        add_scaled(&mut residual, &Vec::from_iter(steps.iter().map(|step| -step)), &work);
        (labels, pass_count) = (new_labels, pass_count + 1);
    }
}

/// The reciprocal of each column's largest magnitude, which keeps sums of squares in range.
fn compute_inverse_maxima(matrix: &Matrix) -> Vec<f64> {
    let mut maxima = vec![0.0_f64; matrix.column_count()];
    for node in 0..matrix.row_count() {
        maxima.iter_mut().zip(matrix.row(node)).for_each(|(max, x)| *max = max.max(x.abs()));
    }
    maxima.iter().map(|max| if max.is_normal() { max.recip() } else { 1.0 }).collect()
}

/// For each column, the sum of `term(column, first, second)` over its entries times its scale.
fn sum_entries(
    [first, second]: [&Matrix; 2],
    scales: &[f64],
    term: impl Fn(usize, f64, f64) -> f64 + Sync,
) -> Vec<f64> {
    let partials = Chunks::uniform(first.row_count(), 1 << 12).map(|nodes| {
        let mut sums = vec![0.0; scales.len()];
        for node in nodes {
            let entries = first.row(node).iter().zip(second.row(node)).zip(scales).zip(&mut sums);
            for (column, (((first, second), scale), sum)) in entries.enumerate() {
                *sum += term(column, first * scale, second * scale);
            }
        }
        sums
    });
    sum_columns(&partials, scales.len())
}

/// Adds each column of `terms`, times its factor, to `sums`.
fn add_scaled(sums: &mut Matrix, factors: &[f64], terms: &Matrix) {
    sums.for_each_row(|node, row| {
        let entries = row.iter_mut().zip(factors).zip(terms.row(node));
        entries.for_each(|((sum, factor), term)| *sum += factor * term);
    });
}

/// The quotients, with zero where one is not finite, as for a column that has converged.
fn divide_columns(numerators: &[f64], denominators: &[f64]) -> Vec<f64> {
    let quotients = numerators.iter().zip(denominators).map(|(top, bottom)| top / bottom);
    quotients.map(|quotient| if quotient.is_finite() { quotient } else { 0.0 }).collect()
}

fn compute_max_ratio(numerators: &[f64], denominators: &[f64]) -> f64 {
    divide_columns(numerators, denominators).into_iter().fold(0.0, f64::max)
}
