//! The trait for multiplying by a graph, wherever its edges are stored.

use ndarray::{Array2, ArrayView2};

use super::kernel::{self, Aggregation, RowBlock};
use crate::graph::Graph;
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::error::{Result, require_size};
use crate::util::progress::Progress;

/// Multiplies a graph by a node-by-column matrix. Each call is one *pass* over the edges.
///
/// | The edges are | Implementation |
/// |---|---|
/// | in memory, or in a mapped file | [`Graph`] |
/// | in a stream that can be reopened | [`EdgeStream`](super::EdgeStream) |
/// | on other machines | [`ShardedGraph`](crate::sparsify::ShardedGraph) |
///
/// ```
/// use propagraph::laplacian::{Aggregation, GraphOperator};
/// use propagraph::{Graph, Progress, ndarray::array};
///
/// let graph = Graph::from_edges(3, [(0, 1, 1.0), (1, 2, 3.0)])?;
/// let input = array![[0.0], [9.0], [4.0]];
/// let means = graph.multiply_f64(Aggregation::Mean, input.view(), &Progress::new())?;
/// assert_eq!(means[[1, 0]], 3.0);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub trait GraphOperator: Send + Sync {
    /// The `aggregation` of the rows of `input` at every node, in the shape of `input`.
    fn multiply_f64(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f64>,
        progress: &Progress,
    ) -> Result<Array2<f64>>;

    /// [`GraphOperator::multiply_f64`] in single precision, which by default converts the input.
    fn multiply_f32(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f32>,
        progress: &Progress,
    ) -> Result<Array2<f32>> {
        let product = self.multiply_f64(aggregation, input.mapv(f64::from).view(), progress)?;
        Ok(product.mapv(|value| value as f32))
    }

    /// The terms of [`Aggregation::Mean`] at each node i from its neighbours below `limits[i]`: the
    /// product with a prefix of each row of D⁻¹W.
    ///
    /// With the default, `None`, [`Slp`](crate::Slp) approximates those terms on the sparsifier.
    fn multiply_prefixes(
        &self,
        _limits: &[u32],
        _input: ArrayView2<'_, f32>,
        _progress: &Progress,
    ) -> Result<Option<Array2<f32>>> {
        Ok(None)
    }

    /// The graph's CSR row offsets, if they are known. With them, [`Slp`](crate::Slp) updates the
    /// nodes of a weighted graph in the same batches as it does in memory.
    fn row_offsets(&self) -> Option<&[usize]> {
        None
    }
}

impl GraphOperator for Graph<'_> {
    fn multiply_f64(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f64>,
        _: &Progress,
    ) -> Result<Array2<f64>> {
        multiply_in_memory(self, aggregation, input)
    }

    fn multiply_f32(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f32>,
        _: &Progress,
    ) -> Result<Array2<f32>> {
        multiply_in_memory(self, aggregation, input)
    }

    fn multiply_prefixes(
        &self,
        limits: &[u32],
        input: ArrayView2<'_, f32>,
        _: &Progress,
    ) -> Result<Option<Array2<f32>>> {
        require_size("the operand's row count", self.node_count(), input.nrows())?;
        let block = RowBlock::from_csr(self.csr());
        Ok(Some(
            block.multiply_prefixes(limits, &PaddedMatrix::from_view(input)?)?.view().to_owned(),
        ))
    }

    fn row_offsets(&self) -> Option<&[usize]> {
        Some(self.csr().offsets())
    }
}

fn multiply_in_memory<T: Scalar>(
    graph: &Graph<'_>,
    aggregation: Aggregation,
    input: ArrayView2<'_, T>,
) -> Result<Array2<T>> {
    require_size("the operand's row count", graph.node_count(), input.nrows())?;
    let mut product = PaddedMatrix::zeros(input.nrows(), input.ncols())?;
    kernel::multiply(graph.csr(), aggregation, &PaddedMatrix::from_view(input)?, &mut product);
    Ok(product.view().to_owned())
}
