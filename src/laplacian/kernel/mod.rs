//! SpMM: each node aggregates its neighbours' rows of a dense [`PaddedMatrix`].
//!
//! The kernel is pull-based: it only reads its input, so threads need no locks, and a row is one
//! SIMD vector. Cache misses on those rows dominate, so they are prefetched a fixed number of edges
//! ahead, across row boundaries. The summation order depends only on the graph.
#![allow(unsafe_code)]

mod block;
mod masked;

use std::ops::Range;

pub(crate) use block::RowBlock;
pub(crate) use masked::MaskedCsr;

use crate::graph::CsrView;
use crate::linalg::{PANEL_WIDTH, PaddedMatrix, Scalar};
use crate::util::cpu::{prefetch, prevent_unrolling, with_simd};
use crate::util::parallel::{par_map, sum_columns};

/// What a node i computes from its neighbours j.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregation {
    /// Σ w·xⱼ / Σ w: the product with D⁻¹W, and zero at an isolated node. No scale of the weights
    /// overflows or underflows.
    Mean,
    /// Σ w·(xᵢ − xⱼ): the product with L, in the form that does not cancel weak edges.
    Difference,
}

/// The range of degrees in which weights can multiply scores without rescaling.
const SAFE_DEGREES: Range<f64> = 1e-4..1e12;
/// How many edges ahead a row is prefetched.
const PREFETCH_DISTANCE: usize = 64;
/// A node with more edges than this is a hub. Its edges are split among threads and summed in
/// short blocks, since the rounding error of one long `f32` sum would stall a solver.
const HUB_DEGREE: usize = 1 << 12;
const HUB_TASK_SIZE: usize = 1 << 15;
const HUB_BLOCK_SIZE: usize = 1 << 7;

/// Writes the `aggregation` of every node to `out`, in parallel.
pub(crate) fn multiply<T: Scalar>(
    csr: CsrView<'_>,
    aggregation: Aggregation,
    x: &PaddedMatrix<T>,
    out: &mut PaddedMatrix<T>,
) {
    let stride = x.stride();
    csr.chunks().map_mut(out.data_mut(), stride, |nodes, out| {
        aggregate_rows(csr, aggregation, x, nodes, out)
    });
}

/// Writes the `aggregation` of each of `nodes` to its padded row of `out`.
///
/// Call it on each of [`CsrView::chunks`] and use the rows immediately, while they are in cache.
pub(crate) fn aggregate_rows<T: Scalar>(
    csr: CsrView<'_>,
    aggregation: Aggregation,
    x: &PaddedMatrix<T>,
    nodes: Range<usize>,
    out: &mut [T],
) {
    dispatch(csr.into(), aggregation, x, nodes, out);
}

/// CSR arrays whose offsets ascend within the targets, whose weights cover the targets, and whose
/// targets and row nodes are below `node_count`. [`CsrView`] and [`RowBlock`] guarantee this, and
/// [`MaskedCsr`] copies from the first.
#[derive(Clone, Copy)]
struct RawCsr<'a> {
    offsets: &'a [usize],
    targets: &'a [u32],
    weights: Option<&'a [f32]>,
    node_count: usize,
    /// The node of each row, unless row i is node i.
    row_nodes: Option<&'a [u32]>,
}

impl<'a> From<CsrView<'a>> for RawCsr<'a> {
    fn from(csr: CsrView<'a>) -> Self {
        let (offsets, targets, weights) = (csr.offsets(), csr.targets(), csr.weights());
        Self { offsets, targets, weights, node_count: csr.node_count(), row_nodes: None }
    }
}

fn dispatch<T: Scalar>(
    csr: RawCsr<'_>,
    aggregation: Aggregation,
    x: &PaddedMatrix<T>,
    nodes: Range<usize>,
    out: &mut [T],
) {
    assert!(x.row_count() == csr.node_count && nodes.end <= csr.node_count);
    assert!(out.len() == nodes.len() * x.stride());
    match x.stride() {
        1 => dispatch_lanes::<T, 1>(csr, aggregation, x, nodes, out),
        2 => dispatch_lanes::<T, 2>(csr, aggregation, x, nodes, out),
        4 => dispatch_lanes::<T, 4>(csr, aggregation, x, nodes, out),
        8 => dispatch_lanes::<T, 8>(csr, aggregation, x, nodes, out),
        PANEL_WIDTH => dispatch_lanes::<T, PANEL_WIDTH>(csr, aggregation, x, nodes, out),
        _ => dispatch_lanes::<T, DYNAMIC_LANES>(csr, aggregation, x, nodes, out),
    }
}

/// The value of `LANES` for rows of several panels, whose stride is known only at run time.
const DYNAMIC_LANES: usize = 0;

fn dispatch_lanes<T: Scalar, const LANES: usize>(
    csr: RawCsr<'_>,
    aggregation: Aggregation,
    x: &PaddedMatrix<T>,
    nodes: Range<usize>,
    out: &mut [T],
) {
    match (csr.weights.is_some(), aggregation == Aggregation::Difference) {
        (false, false) => Kernel::<T, LANES, false, false>::new(csr, x).run(nodes, out),
        (false, true) => Kernel::<T, LANES, false, true>::new(csr, x).run(nodes, out),
        (true, false) => Kernel::<T, LANES, true, false>::new(csr, x).run(nodes, out),
        (true, true) => Kernel::<T, LANES, true, true>::new(csr, x).run(nodes, out),
    }
}

#[derive(Clone, Copy)]
struct Kernel<'a, T, const LANES: usize, const WEIGHTED: bool, const DIFFERENCE: bool> {
    csr: RawCsr<'a>,
    weights: &'a [f32],
    x: &'a [T],
    stride: usize,
}

impl<'a, T: Scalar, const LANES: usize, const WEIGHTED: bool, const DIFFERENCE: bool>
    Kernel<'a, T, LANES, WEIGHTED, DIFFERENCE>
{
    fn new(csr: RawCsr<'a>, x: &'a PaddedMatrix<T>) -> Self {
        let weights = csr.weights.unwrap_or_default();
        Self { csr, weights, x: x.data(), stride: x.stride() }
    }

    #[inline(always)]
    fn stride(self) -> usize {
        if LANES == DYNAMIC_LANES { self.stride } else { LANES }
    }

    fn run(self, nodes: Range<usize>, out: &mut [T]) {
        with_simd(
            #[inline(always)]
            move || {
                for (row, out) in nodes.zip(out.chunks_exact_mut(self.stride())) {
                    let span = self.csr.offsets[row]..self.csr.offsets[row + 1];
                    let row_nodes = self.csr.row_nodes.filter(|_| DIFFERENCE);
                    let node = row_nodes.map_or(row, |nodes| nodes[row] as usize);
                    if span.len() > HUB_DEGREE {
                        self.aggregate_hub(node, span, out);
                        continue;
                    }
                    let mut scale = None;
                    let degree = loop {
                        let degree =
                            self.sum_row(node, span.clone(), scale.unwrap_or(T::one()), out);
                        let is_safe = (T::cast_from(SAFE_DEGREES.start)
                            ..T::cast_from(SAFE_DEGREES.end))
                            .contains(&degree);
                        if DIFFERENCE || !WEIGHTED || is_safe || scale.is_some() {
                            break degree;
                        }
                        scale = Some(self.compute_weight_scale(span.clone()));
                    };
                    if !DIFFERENCE {
                        let inverse_degree = degree.max(T::min_positive_value()).recip();
                        out.iter_mut().for_each(|sum| *sum *= inverse_degree);
                    }
                }
            },
        );
    }

    /// The factor that scales a row's weights to sum to about one, to avoid overflow and underflow.
    #[cold]
    fn compute_weight_scale(self, span: Range<usize>) -> T {
        let degree: f64 = self.weights[span].iter().map(|&weight| f64::from(weight)).sum();
        T::cast_from(degree.recip().clamp(f32::MIN_POSITIVE.into(), f32::MAX.into()))
    }

    #[cold]
    #[inline(never)]
    fn aggregate_hub(self, node: usize, span: Range<usize>, out: &mut [T]) {
        let scale = if WEIGHTED && !DIFFERENCE {
            self.compute_weight_scale(span.clone())
        } else {
            T::one()
        };
        let partials = par_map(split_range(span, HUB_TASK_SIZE), |task| {
            // The last item holds the degree.
            let (mut sums, mut totals) = (vec![T::zero(); out.len() + 1], vec![0.0; out.len() + 1]);
            with_simd(
                #[inline(always)]
                || {
                    for block in split_range(task, HUB_BLOCK_SIZE) {
                        sums[out.len()] = self.sum_row(node, block, scale, &mut sums[..out.len()]);
                        totals
                            .iter_mut()
                            .zip(&sums)
                            .for_each(|(total, sum)| *total += sum.as_f64());
                    }
                },
            );
            totals
        });
        let totals = sum_columns(&partials, out.len() + 1);
        let divisor = if DIFFERENCE { 1.0 } else { totals[out.len()] };
        out.iter_mut().zip(totals).for_each(|(out, total)| *out = T::cast_from(total / divisor));
    }

    /// Writes the sums over the entries `span` of a node's row. For a mean, it multiplies the
    /// weights by `scale`, and returns their sum.
    #[inline(always)]
    fn sum_row(self, node: usize, span: Range<usize>, scale: T, out: &mut [T]) -> T {
        if LANES != DYNAMIC_LANES {
            return self.sum_panel::<LANES>(node, span, scale, 0, out);
        }
        // Each pass over the row ends in a mispredicted branch, so passes are few and wide.
        let (mut first, mut degree) = (0, T::zero());
        while first < out.len() {
            let (span, rest) = (span.clone(), &mut out[first..]);
            (degree, first) = if rest.len() >= 4 * PANEL_WIDTH && size_of::<T>() == 4 {
                (
                    self.sum_panel::<{ 4 * PANEL_WIDTH }>(node, span, scale, first, rest),
                    first + 4 * PANEL_WIDTH,
                )
            } else if rest.len() >= 2 * PANEL_WIDTH {
                (
                    self.sum_panel::<{ 2 * PANEL_WIDTH }>(node, span, scale, first, rest),
                    first + 2 * PANEL_WIDTH,
                )
            } else {
                (self.sum_panel::<PANEL_WIDTH>(node, span, scale, first, rest), first + PANEL_WIDTH)
            };
        }
        degree
    }

    /// [`Kernel::sum_row`] for the columns `first..first + WIDTH`.
    #[inline(always)]
    fn sum_panel<const WIDTH: usize>(
        self,
        node: usize,
        span: Range<usize>,
        scale: T,
        first: usize,
        out: &mut [T],
    ) -> T {
        let targets = self.csr.targets;
        let load_row = |node: usize| {
            // SAFETY: `dispatch` checked that `x` has a row for every node, `RawCsr` keeps every
            // target below the node count, and `sum_row` keeps the panel within the stride.
            unsafe { *self.x.as_ptr().add(node * self.stride() + first).cast::<[T; WIDTH]>() }
        };
        let own_row = load_row(node);
        let distance = PREFETCH_DISTANCE.min(targets.len() - span.end);
        let (mut sums, mut degree, count) = ([T::zero(); WIDTH], T::zero(), span.len() as u32);
        for entry in span {
            prevent_unrolling();
            // SAFETY: `RawCsr` keeps every span within `targets` and `weights`, and `distance` is
            // clamped to the end of `targets`.
            let (target, prefetch_target, weight) = unsafe {
                (
                    *targets.get_unchecked(entry),
                    *targets.get_unchecked(entry + distance),
                    if WEIGHTED { *self.weights.get_unchecked(entry) } else { 1.0 },
                )
            };
            for line in (0..WIDTH).step_by(64 / size_of::<T>()) {
                prefetch(self.x, prefetch_target as usize * self.stride() + first + line);
            }
            let weight = T::cast_from(weight.into()) * if DIFFERENCE { T::one() } else { scale };
            degree += weight;
            let neighbour_row = load_row(target as usize);
            for lane in 0..WIDTH {
                let term = if DIFFERENCE {
                    own_row[lane] - neighbour_row[lane]
                } else {
                    neighbour_row[lane]
                };
                sums[lane] += if WEIGHTED { weight * term } else { term };
            }
        }
        out[..WIDTH].copy_from_slice(&sums);
        if WEIGHTED { degree } else { T::cast_from(count.into()) }
    }
}

fn split_range(span: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    span.clone().step_by(size).map(move |start| start..span.end.min(start + size))
}
