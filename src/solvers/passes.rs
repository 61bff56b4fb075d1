//! The vector kernels of preconditioned conjugate gradients (PCG), fused to save memory traffic.

use std::ops::Range;

use super::operator::{Inverse, Operator};
use crate::graph::CsrView;
use crate::laplacian::kernel::{Aggregation, aggregate_rows};
use crate::linalg::lanes::{
    as_rows, as_rows_mut, map_lanes, max_fast, max_partials, prevent_cross_row_simd, sum_partials,
};
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// The work vectors of PCG. The solution is stored separately, always in `f64`.
///
/// At a node that is not an unknown the direction and the residual are zero.
pub(super) struct PcgVectors<'o, T, const LANES: usize> {
    operator: &'o Operator<'o, T>,
    /// The residual and the direction are stored in this unit, so that they stay in `T`'s range.
    unit: [f64; LANES],
    residual: PaddedMatrix<T>,
    direction: PaddedMatrix<T>,
    /// Ap, later overwritten by the factor's M⁻¹r and the rows of its deeper levels.
    scratch: PaddedMatrix<T>,
    /// For Jacobi: rᵀM⁻¹r of the latest residual, and its constant coarse-space correction.
    energy: [f64; LANES],
    shift: [T; LANES],
}

/// One chunk's sums over a residual: weighted squares, plain squares, and Jacobi's rᵀD⁻¹r and sᵀr.
type Sums<T, const LANES: usize> = [[T; LANES]; 4];

/// The weighted and the plain norm of each column of a residual.
pub(super) type Norms<const LANES: usize> = [[f64; LANES]; 2];

impl<'o, T: Scalar, const LANES: usize> PcgVectors<'o, T, LANES> {
    pub fn new(operator: &'o Operator<'o, T>, unit: [f64; LANES]) -> Result<Self> {
        let node_count = operator.graph.node_count();
        let extra_row_count = match &operator.inverse {
            Inverse::Jacobi { .. } => 0,
            Inverse::Cholesky { factor, .. } => factor.count_extra_rows(),
        };
        Ok(Self {
            operator,
            unit,
            residual: PaddedMatrix::zeros(node_count, LANES)?,
            direction: PaddedMatrix::zeros(node_count, LANES)?,
            scratch: PaddedMatrix::zeros(node_count + extra_row_count, LANES)?,
            energy: [0.0; LANES],
            shift: [T::zero(); LANES],
        })
    }

    /// Sets the residual to b − Ax in `f64`, and returns its norms. x = 0 if `solution` is `None`.
    pub fn recompute_residual(
        &mut self,
        rhs: &PaddedMatrix<f64>,
        solution: Option<&PaddedMatrix<f64>>,
    ) -> Norms<LANES> {
        let (operator, scale) = (self.operator, self.unit.map(f64::recip));
        let sums = operator.chunks.map_mut(self.residual.data_mut(), LANES, |nodes, residual| {
            let mut product = vec![0.0; residual.len()];
            if let Some(solution) = solution {
                let (rows, added) = (operator.graph.csr(), operator.added_diagonal.as_deref());
                multiply_rows::<f64, LANES>(rows, added, solution, nodes.start, &mut product);
            }
            with_simd(
                #[inline(always)]
                || {
                    let residual = as_rows_mut::<T, LANES>(residual);
                    let rhs = &as_rows::<f64, LANES>(rhs.data())[nodes.clone()];
                    let product = as_rows::<f64, LANES>(&product);
                    update_and_sum(
                        operator,
                        nodes,
                        residual,
                        #[inline(always)]
                        |index, _| {
                            map_lanes(|lane| {
                                T::cast_from(
                                    (rhs[index][lane] - product[index][lane]) * scale[lane],
                                )
                            })
                        },
                    )
                },
            )
        });
        self.reduce_sums(&sums)
    }

    /// Computes Ap, and returns pᵀAp.
    pub fn multiply_direction(&mut self) -> [f64; LANES] {
        let (Operator { graph, chunks, added_diagonal: added, .. }, direction) =
            (self.operator, &self.direction);
        sum_partials(chunks.map_mut(self.scratch.data_mut(), LANES, |nodes, image| {
            multiply_rows::<T, LANES>(graph.csr(), added.as_deref(), direction, nodes.start, image)
        }))
    }

    /// Subtracts `step`·Ap from the residual, and returns its norms.
    pub fn update_residual(&mut self, step: [f64; LANES]) -> Norms<LANES> {
        if let Some(ordering) = self.operator.ordering() {
            // Rounding error accumulates at the anchors, where no step can remove it.
            let rest = ordering.unknown_count * LANES..self.residual.data().len();
            self.residual.data_mut()[rest.clone()].fill(T::zero());
            self.scratch.data_mut()[rest].fill(T::zero());
        }
        let (operator, image, step) = (self.operator, self.scratch.data(), step.map(T::cast_from));
        let sums = operator.chunks.map_mut(self.residual.data_mut(), LANES, |nodes, residual| {
            with_simd(
                #[inline(always)]
                move || {
                    let image = &as_rows::<T, LANES>(image)[nodes.clone()];
                    update_and_sum(
                        operator,
                        nodes,
                        as_rows_mut(residual),
                        #[inline(always)]
                        |index, row| map_lanes(|lane| row[lane] - step[lane] * image[index][lane]),
                    )
                },
            )
        });
        self.reduce_sums(&sums)
    }

    fn reduce_sums(&mut self, sums: &[Sums<T, LANES>]) -> Norms<LANES> {
        let [squares, plain, energy, indicator_sums] =
            [0, 1, 2, 3].map(|kind| sum_partials(sums.iter().map(|s| s[kind])));
        if let Inverse::Jacobi { resistance, .. } = self.operator.inverse {
            self.shift = indicator_sums.map(|sum| T::cast_from(sum * resistance));
            self.energy = map_lanes(|lane| {
                energy[lane] + indicator_sums[lane] * resistance * indicator_sums[lane]
            });
        }
        [squares, plain].map(|squares| squares.map(f64::sqrt))
    }

    /// Prepares z = M⁻¹r for [`PcgVectors::update_solution`], and returns rᵀz.
    pub fn precondition(&mut self) -> [f64; LANES] {
        match &self.operator.inverse {
            Inverse::Jacobi { .. } => self.energy,
            Inverse::Cholesky { factor, .. } => {
                factor.apply(self.residual.data(), self.scratch.data_mut())
            }
        }
    }

    /// The relative error estimate ‖z‖∞ / ‖x‖∞, where z is the factor's M⁻¹r.
    pub fn estimate_error(&self, solution: &PaddedMatrix<f64>) -> [f64; LANES] {
        let error =
            compute_max_norms::<T, LANES>(&self.scratch.data()[..self.residual.data().len()]);
        let size = compute_max_norms::<f64, LANES>(solution.data());
        map_lanes(|l| if error[l] == 0.0 { 0.0 } else { error[l] * self.unit[l] / size[l] })
    }

    /// Adds `step`·p to the solution, then sets the direction p to z + `beta`·p.
    pub fn update_solution(
        &mut self,
        solution: &mut PaddedMatrix<f64>,
        step: [f64; LANES],
        beta: [f64; LANES],
    ) {
        let step: [f64; LANES] = map_lanes(|lane| step[lane] * self.unit[lane]);
        let (Operator { chunks, inverse, .. }, shift, beta) =
            (self.operator, self.shift, beta.map(T::cast_from));
        let (residual, solved) =
            (as_rows::<T, LANES>(self.residual.data()), as_rows(self.scratch.data()));
        let pieces = chunks.iter().zip(chunks.split_mut(solution.data_mut(), LANES));
        let pieces = pieces.zip(chunks.split_mut(self.direction.data_mut(), LANES));
        par_map(pieces, |((nodes, solution), direction)| {
            with_simd(
                #[inline(always)]
                move || {
                    let (solution, direction) = (as_rows_mut(solution), as_rows_mut(direction));
                    if let Inverse::Jacobi { diagonal, indicator, .. } = inverse {
                        let (diagonal, indicator) = (&diagonal[..], &indicator[..]);
                        for (index, node) in nodes.enumerate() {
                            let (row, inverse, in_main_component) =
                                (residual[node], diagonal[node], indicator[node]);
                            let z = map_lanes(|lane| {
                                row[lane] * inverse + in_main_component * shift[lane]
                            });
                            let (x, p) = (&mut solution[index], &mut direction[index]);
                            update_row(x, p, z, step, beta);
                        }
                    } else {
                        for (index, &z) in solved[nodes].iter().enumerate() {
                            let (x, p) = (&mut solution[index], &mut direction[index]);
                            update_row(x, p, z, step, beta);
                        }
                    }
                },
            );
        });
    }
}

/// Replaces each of the residual's `rows` by `update(index, row)`, and returns their [`Sums`].
#[inline(always)]
fn update_and_sum<T: Scalar, const LANES: usize>(
    operator: &Operator<'_, T>,
    nodes: Range<usize>,
    rows: &mut [[T; LANES]],
    update: impl Fn(usize, [T; LANES]) -> [T; LANES],
) -> Sums<T, LANES> {
    let [mut squares, mut plain, mut energy, mut sum] = [[T::zero(); LANES]; 4];
    let (weights, plain_weight) =
        (&operator.residual_weights[nodes.clone()], operator.plain_weight);
    let jacobi = match &operator.inverse {
        Inverse::Jacobi { diagonal, indicator, .. } => {
            Some((&diagonal[nodes.clone()], &indicator[nodes]))
        }
        Inverse::Cholesky { .. } => None,
    };
    for (index, stored) in rows.iter_mut().enumerate() {
        let (row, weight) = (update(index, *stored), weights[index]);
        let row = if weight > T::zero() { row } else { [T::zero(); LANES] };
        *stored = row;
        plain =
            map_lanes(|lane| plain[lane] + (row[lane] * plain_weight) * (row[lane] * plain_weight));
        squares = map_lanes(|lane| squares[lane] + (row[lane] * weight) * (row[lane] * weight));
        if let Some((diagonal, indicator)) = jacobi {
            let (inverse, in_main_component) = (diagonal[index], indicator[index]);
            energy = map_lanes(|lane| energy[lane] + row[lane] * inverse * row[lane]);
            sum = map_lanes(|lane| sum[lane] + row[lane] * in_main_component);
        }
    }
    [squares, plain, energy, sum]
}

#[inline(always)]
fn update_row<T: Scalar, const LANES: usize>(
    solution: &mut [f64; LANES],
    direction: &mut [T; LANES],
    preconditioned: [T; LANES],
    step: [f64; LANES],
    beta: [T; LANES],
) {
    prevent_cross_row_simd::<LANES>();
    let old = *direction;
    *solution = map_lanes(|lane| solution[lane] + step[lane] * old[lane].as_f64());
    *direction = map_lanes(|lane| preconditioned[lane] + beta[lane] * old[lane]);
}

/// Writes the rows of Ax from `first` on, and returns their contribution to xᵀAx.
fn multiply_rows<T: Scalar, const LANES: usize>(
    graph: CsrView<'_>,
    added: Option<&[f64]>,
    x: &PaddedMatrix<T>,
    first: usize,
    out: &mut [T],
) -> [T; LANES] {
    let nodes = first..first + out.len() / LANES;
    aggregate_rows(graph, Aggregation::Difference, x, nodes.clone(), out);
    with_simd(
        #[inline(always)]
        move || {
            let (x_rows, out) =
                (&as_rows::<T, LANES>(x.data())[nodes], as_rows_mut::<T, LANES>(out));
            if let Some(added) = added {
                for (index, row) in out.iter_mut().enumerate() {
                    let (x_rows, added) = (x_rows[index], added[first + index]);
                    prevent_cross_row_simd::<LANES>();
                    *row = map_lanes(|lane| row[lane] + T::cast_from(added) * x_rows[lane]);
                }
            }
            let mut sum = [T::zero(); LANES];
            for (row, x_rows) in out.iter().zip(x_rows) {
                sum = map_lanes(|lane| sum[lane] + row[lane] * x_rows[lane]);
            }
            sum
        },
    )
}

/// The largest magnitude in each column.
fn compute_max_norms<T: Scalar, const LANES: usize>(data: &[T]) -> [f64; LANES] {
    let pieces = as_rows::<T, LANES>(data).chunks(1 << 12);
    let reduce_chunk = |rows: &[[T; LANES]]| {
        let update_max = |max: [f64; LANES], row: &[T; LANES]| {
            map_lanes(|l| max_fast(max[l], row[l].as_f64().abs()))
        };
        rows.iter().fold([0.0; LANES], update_max)
    };
    max_partials(par_map(pieces, reduce_chunk))
}
