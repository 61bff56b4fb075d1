//! The graph that a method multiplies by: a graph in memory, or the full graph behind a sparsifier.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use ndarray::{Array2, ArrayView2, s};

use super::graph_operator::GraphOperator;
use super::kernel::{self, Aggregation};
use crate::graph::{CsrView, Graph};
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::error::{Result, require_size};
use crate::util::parallel::Chunks;
use crate::util::progress::Progress;

/// The graph that a sparsifier approximates, with the state of one run on it.
pub(crate) struct FullGraph<'a> {
    pub operator: &'a dyn GraphOperator,
    pub degrees: &'a [f64],
    pub edge_count: usize,
    /// The most passes of one solve, one run of epochs or one diffusion, if the user set it.
    pub pass_limit: Option<usize>,
    pub progress: &'a Progress,
    pub pass_count: AtomicUsize,
    /// Set by a solve that reached its pass limit before it converged.
    pub is_unconverged: AtomicBool,
}

impl FullGraph<'_> {
    /// Makes one pass.
    pub fn multiply<T: Scalar>(
        &self,
        aggregation: Aggregation,
        input: &PaddedMatrix<T>,
        output: &mut PaddedMatrix<T>,
    ) -> Result<()> {
        let (operator, progress) = (self.operator, &self.begin_pass()?);
        if size_of::<T>() == size_of::<f32>() {
            copy_product(&operator.multiply_f32(aggregation, cast_view(input), progress)?, output)
        } else {
            copy_product(&operator.multiply_f64(aggregation, cast_view(input), progress)?, output)
        }
    }

    /// Makes one pass for [`GraphOperator::multiply_prefixes`]. Returns `false`, and makes none, if
    /// the operator lacks that product or `T` is not `f32`.
    pub fn multiply_prefixes<T: Scalar>(
        &self,
        limits: &[u32],
        input: &PaddedMatrix<T>,
        output: &mut PaddedMatrix<T>,
    ) -> Result<bool> {
        if size_of::<T>() != size_of::<f32>() {
            return Ok(false);
        }
        let product =
            self.operator.multiply_prefixes(limits, cast_view(input), &self.begin_pass()?);
        let Some(product) = product? else {
            self.pass_count.fetch_sub(1, Relaxed);
            return Ok(false);
        };
        copy_product(&product, output).map(|()| true)
    }

    /// Counts and reports a pass, and returns the `Progress` that cancels it.
    fn begin_pass(&self) -> Result<Progress> {
        self.progress.report("passes", self.pass_count.fetch_add(1, Relaxed), None)?;
        Ok(self.progress.without_callback())
    }

    /// The graph's [`CsrView::chunks`]. Without its row offsets, they are estimated from the
    /// degrees, which is exact for an unweighted graph.
    pub fn compute_chunks(&self) -> Chunks {
        if let Some(offsets) = self.operator.row_offsets() {
            return Chunks::by_edges(offsets);
        }
        let scale = 2.0 * self.edge_count as f64 / self.degrees.iter().sum::<f64>();
        let ends = self.degrees.iter().scan(0.0, |total, degree| {
            *total += degree;
            Some((*total * scale).round() as usize)
        });
        Chunks::by_edges(&Vec::from_iter([0].into_iter().chain(ends)))
    }
}

impl fmt::Debug for FullGraph<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FullGraph").field("edges", &self.edge_count).finish_non_exhaustive()
    }
}

/// Views `matrix` as the concrete type `U`, which must be `T`.
fn cast_view<T: Scalar, U: Scalar>(matrix: &PaddedMatrix<T>) -> ArrayView2<'_, U> {
    let shape = (matrix.row_count(), matrix.stride());
    let padded = ArrayView2::from_shape(shape, bytemuck::cast_slice(matrix.data()));
    padded.expect("U has the size of T").slice_move(s![.., ..matrix.column_count()])
}

fn copy_product<T: Scalar, U: Scalar>(
    product: &Array2<U>,
    output: &mut PaddedMatrix<T>,
) -> Result<()> {
    require_size("the row count of the operator's product", output.row_count(), product.nrows())?;
    require_size("the column count of that product", output.column_count(), product.ncols())?;
    output.for_each_row(|node, row| {
        let pairs = row.iter_mut().zip(product.row(node));
        pairs.for_each(|(new, old)| *new = T::cast_from(old.as_f64()));
    });
    Ok(())
}

/// Methods take their products and degrees from this, and their structure (components, searches and
/// preconditioners) from its `graph`, which is a sparsifier if there is a `full` graph.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Adjacency<'a> {
    pub graph: &'a Graph<'a>,
    pub full: Option<&'a FullGraph<'a>>,
}

impl<'a> Adjacency<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self { graph, full: None }
    }

    pub fn node_count(self) -> usize {
        self.graph.node_count()
    }

    pub fn edge_count(self) -> usize {
        self.full.map_or(self.graph.edge_count(), |full| full.edge_count)
    }

    pub fn degrees(self) -> Vec<f64> {
        self.full.map_or_else(|| self.graph.degrees(), |full| full.degrees.to_vec())
    }

    /// The adjacency for the 0-based `step` of an iteration: the sparsifier alone past the limit.
    pub fn limit_at_step(self, step: usize) -> Self {
        let full = self.full.filter(|full| full.pass_limit.is_none_or(|limit| step < limit));
        Self { full, ..self }
    }

    /// Writes the `aggregation` of every node to `output`.
    pub fn multiply<T: Scalar>(
        self,
        aggregation: Aggregation,
        input: &PaddedMatrix<T>,
        output: &mut PaddedMatrix<T>,
    ) -> Result<()> {
        match self.full {
            Some(full) => full.multiply(aggregation, input, output)?,
            None => kernel::multiply(self.graph.csr(), aggregation, input, output),
        }
        Ok(())
    }

    /// The same product, for a loop that uses each chunk of rows while it is in cache.
    pub fn multiply_lazily<T: Scalar>(
        self,
        aggregation: Aggregation,
        input: &'a PaddedMatrix<T>,
    ) -> Result<Product<'a, T>> {
        let Some(full) = self.full else {
            return Ok(Product::Lazy(self.graph.csr(), aggregation, input));
        };
        let mut output = PaddedMatrix::zeros(input.row_count(), input.column_count())?;
        full.multiply(aggregation, input, &mut output).map(|()| Product::Stored(output))
    }
}

/// The result of [`Adjacency::multiply_lazily`].
pub(crate) enum Product<'a, T> {
    Lazy(CsrView<'a>, Aggregation, &'a PaddedMatrix<T>),
    Stored(PaddedMatrix<T>),
}

impl<T: Scalar> Product<'_, T> {
    /// Writes the padded rows of `nodes` to `output`.
    pub fn write_rows(&self, nodes: Range<usize>, output: &mut [T]) {
        match *self {
            Self::Lazy(csr, aggregation, input) => {
                kernel::aggregate_rows(csr, aggregation, input, nodes, output);
            }
            Self::Stored(ref product) => output.copy_from_slice(product.padded_rows(nodes)),
        }
    }
}
