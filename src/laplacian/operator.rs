//! The Laplacian as a public, matrix-free linear operator.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use sprs::CsMat;

use super::kernel::{self, Aggregation};
use crate::graph::Graph;
use crate::linalg::PaddedMatrix;
use crate::util::error::{Result, require_size};
use crate::util::parallel::par_map;

/// A graph's Laplacian, applied without being formed.
///
/// ```
/// use propagraph::{Graph, laplacian::Laplacian};
///
/// let graph = Graph::from_edges(2, [(0, 1, 2.0)])?;
/// let laplacian = Laplacian::new(&graph);
/// assert_eq!(laplacian.quadratic_form(ndarray::aview1(&[0.0, 3.0]))?, 18.0);
/// assert_eq!(laplacian.to_csr().data(), [2.0, -2.0, -2.0, 2.0]);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Laplacian<'a> {
    graph: Graph<'a>,
    /// D^-½, if the Laplacian is normalised.
    scales: Option<Vec<f64>>,
}

impl<'a> Laplacian<'a> {
    /// L = D − W.
    pub fn new(graph: &Graph<'a>) -> Self {
        Self { graph: graph.clone(), scales: None }
    }

    /// D^-½ L D^-½. The row and column of an isolated node are zero.
    pub fn normalised(graph: &Graph<'a>) -> Self {
        let compute_scale = |degree: f64| if degree > 0.0 { degree.sqrt().recip() } else { 0.0 };
        let scales = Some(graph.degrees().into_iter().map(compute_scale).collect());
        Self { graph: graph.clone(), scales }
    }

    /// The product with a node-by-column array.
    pub fn apply(&self, columns: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        require_size("the operand's row count", self.graph.node_count(), columns.nrows())?;
        let mut input = PaddedMatrix::from_view(columns)?;
        let mut product = PaddedMatrix::zeros(columns.nrows(), columns.ncols())?;
        self.scale_rows(&mut input);
        kernel::multiply(self.graph.csr(), Aggregation::Difference, &input, &mut product);
        self.scale_rows(&mut product);
        Ok(product.to_array())
    }

    /// xᵀLx, which for the plain Laplacian is Σ w·(xᵢ − xⱼ)² over the edges, each counted once.
    pub fn quadratic_form(&self, values: ArrayView1<'_, f64>) -> Result<f64> {
        Ok(self.apply(values.insert_axis(Axis(1)))?.column(0).dot(&values))
    }

    /// The matrix itself, with every diagonal entry stored.
    pub fn to_csr(&self) -> CsMat<f64> {
        let (csr, nodes) = (self.graph.csr(), self.graph.node_count());
        let get_scale = |node: usize| self.scales.as_ref().map_or(1.0, |scales| scales[node]);
        let offsets: Vec<_> =
            (0..).zip(csr.offsets()).map(|(node, offset)| offset + node).collect();
        let (mut indices, mut values) = (vec![0; offsets[nodes]], vec![0.0; offsets[nodes]]);
        let chunks = csr.chunks();
        let entries = chunks.to_entry_ranges(&offsets);
        let slices = entries.split_mut(&mut indices, 1).zip(entries.split_mut(&mut values, 1));
        par_map(chunks.iter().zip(slices), |(nodes, (indices, values))| {
            let first = offsets[nodes.start];
            for node in nodes {
                let (start, mut diagonal) = (offsets[node] - first, offsets[node] - first);
                for (position, (to, weight)) in (start..).zip(csr.neighbours(node)) {
                    let position = position + usize::from(to > node);
                    (indices[position], values[position]) =
                        (to, get_scale(node) * get_scale(to) * -f64::from(weight));
                    diagonal += usize::from(to < node);
                }
                (indices[diagonal], values[diagonal]) =
                    (node, get_scale(node) * get_scale(node) * csr.degree(node));
            }
        });
        CsMat::new((nodes, nodes), offsets, indices, values)
    }

    fn scale_rows(&self, matrix: &mut PaddedMatrix<f64>) {
        if let Some(scales) = &self.scales {
            matrix
                .for_each_row(|node, row| row.iter_mut().for_each(|value| *value *= scales[node]));
        }
    }
}
