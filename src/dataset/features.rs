//! Dense or sparse features of the nodes.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ndarray::{ArrayBase, CowArray, Data, Ix2};
use sprs::{CsMatBase, SpIndex};

use super::feature_rows::{FeatureRows, SparseRow};
use crate::graph::Element;
use crate::util::error::{Error, Result, require};
use crate::util::parallel::Chunks;

pub(super) const MAX_FEATURE_COLUMNS: usize = 1 << 26;
const NO_ROW: u32 = u32::MAX;

/// How features are preprocessed. It depends on their values, not on their storage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum FeatureKind {
    /// Columns in different units: each is standardised.
    Tabular,
    /// Dense columns in one unit: they are only centred.
    Embedding,
    /// Many columns that are mostly zero: they are weighted by TF-IDF.
    Counts,
}

/// Where features came from, which decides how they are preprocessed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FeatureOrigin {
    /// Numbers, whose kind is inferred from their values.
    Matrix,
    /// Encoded categories or dates beside other columns, which never share a unit.
    MixedColumns,
    /// The scaled and reduced rows of a table, whose k-NN graph is the dataset's graph.
    TableRows(FeatureKind),
}

/// A matrix with a row of features for each node.
///
/// An ndarray or CSR matrix of any number type is borrowed without a copy. Columns need no scaling
/// or reduction, and dense and sparse storage of the same values give the same result. The limit
/// is 2²⁶ columns.
///
/// ```
/// use propagraph::{Auto, Dataset, Graph, NodeFeatures, Propagator, Seeds, ndarray::array};
///
/// let graph = Graph::from_edges(5, [(0, 1, 1.0), (2, 3, 1.0)])?;
/// let matrix = array![[0.1], [0.2], [5.0], [5.1], [4.9]];
/// let dataset = Dataset::new(&graph).with_features(NodeFeatures::try_from(&matrix)?)?;
/// let result = Auto::new().propagate_dataset(&dataset, &Seeds::from_classes([(0, 7), (2, 9)])?)?;
/// assert_eq!(result.class_of(4), Some(9)); // it has features and no edge
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Clone)]
pub struct NodeFeatures<'a> {
    rows: Arc<dyn FeatureRows + 'a>,
    shape: (usize, usize),
    /// The row of each node, unless row `i` belongs to node `i`.
    node_rows: Option<Arc<[u32]>>,
    origin: FeatureOrigin,
}

impl<'a> NodeFeatures<'a> {
    /// Takes an array or a view. NaN and infinite values are errors.
    pub fn from_dense<N: Element>(matrix: impl Into<CowArray<'a, N, Ix2>>) -> Result<Self> {
        let matrix = matrix.into();
        Self::new(matrix.dim(), Arc::new(matrix), false)
    }

    /// Takes an array or a view in which NaN is a missing cell, to be imputed from the graph.
    pub fn from_dense_with_missing<N: Element>(
        matrix: impl Into<CowArray<'a, N, Ix2>>,
    ) -> Result<Self> {
        let matrix = matrix.into();
        Self::new(matrix.dim(), Arc::new(matrix), true)
    }

    /// Takes a sprs matrix or a view. A CSC matrix is converted to CSR, which copies it.
    pub fn from_sparse<N, I, P, Offsets, Indices, Values>(
        matrix: CsMatBase<N, I, Offsets, Indices, Values, P>,
    ) -> Result<Self>
    where
        N: Element + Default,
        I: SpIndex + 'a,
        P: SpIndex + 'a,
        Offsets: Deref<Target = [P]> + Send + Sync + 'a,
        Indices: Deref<Target = [I]> + Send + Sync + 'a,
        Values: Deref<Target = [N]> + Send + Sync + 'a,
    {
        let shape = matrix.shape();
        Self::new(
            shape,
            if matrix.is_csr() { Arc::new(matrix) } else { Arc::new(matrix.to_csr()) },
            false,
        )
    }

    fn new(
        shape: (usize, usize),
        rows: Arc<dyn FeatureRows + 'a>,
        allows_missing: bool,
    ) -> Result<Self> {
        let is_in_range = (1..=MAX_FEATURE_COLUMNS).contains(&shape.1);
        let range = format_args!("from 1 to {MAX_FEATURE_COLUMNS}");
        require(is_in_range, "the number of feature columns", shape.1, range)?;
        let errors = Chunks::uniform(shape.0, 1 << 10).map(|range| {
            let mut entries = SparseRow::default();
            range.into_iter().find_map(|row| {
                entries.columns.clear();
                entries.values.clear();
                rows.read_sparse(row, &mut entries);
                let is_valid =
                    |value: &f64| value.is_finite() || (allows_missing && value.is_nan());
                let entry = entries.values.iter().position(|value| !is_valid(value))?;
                let (column, value) = (entries.columns[entry] as usize, entries.values[entry]);
                Some(Error::NonFiniteFeature { row, column, value })
            })
        });
        let features = Self::from_valid_rows(shape, rows, FeatureOrigin::Matrix);
        errors.into_iter().flatten().next().map_or(Ok(features), Err)
    }

    /// Takes rows that have no infinite value.
    pub(crate) fn from_valid_rows(
        shape: (usize, usize),
        rows: Arc<dyn FeatureRows + 'a>,
        origin: FeatureOrigin,
    ) -> Self {
        Self { rows, shape, node_rows: None, origin }
    }

    pub(crate) fn origin(&self) -> FeatureOrigin {
        self.origin
    }

    /// Assigns rows to nodes: item `i` is the row of node `i`, or `None` if the node has no
    /// features, which are then imputed from the graph.
    pub fn select_rows(self, rows: impl IntoIterator<Item = Option<usize>>) -> Result<Self> {
        let count = self.node_count();
        let resolve = |row: Option<usize>| {
            let Some(row) = row else { return Ok(NO_ROW) };
            require(row < count, "a feature row index", row, format_args!("less than {count}"))?;
            Ok(self.find_row(row).map_or(NO_ROW, |row| row as u32))
        };
        let node_rows = rows.into_iter().map(resolve).collect::<Result<_>>()?;
        Ok(Self { node_rows: Some(node_rows), ..self })
    }

    /// The number of nodes, including those without a row.
    pub fn node_count(&self) -> usize {
        self.node_rows.as_ref().map_or(self.shape.0, |rows| rows.len())
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.shape.1
    }

    /// Whether `node` has a row of features.
    pub fn has_row(&self, node: usize) -> bool {
        node < self.node_count() && self.find_row(node).is_some()
    }

    /// Overwrites `output` with the node's nonzero entries, or with none if it has no row.
    pub(crate) fn read_sparse(&self, node: usize, output: &mut SparseRow) {
        output.columns.clear();
        output.values.clear();
        self.append_sparse(node, output);
    }

    pub(super) fn append_sparse(&self, node: usize, output: &mut SparseRow) {
        self.find_row(node).into_iter().for_each(|row| self.rows.read_sparse(row, output));
    }

    /// Overwrites `output` with the node's features, which are NaN where missing.
    pub(crate) fn read_dense(&self, node: usize, output: &mut [f64]) {
        match self.find_row(node) {
            Some(row) => self.rows.read_dense(row, output),
            None => output.fill(f64::NAN),
        }
    }

    /// The row of the caller's matrix that belongs to `node`.
    pub(crate) fn find_row(&self, node: usize) -> Option<usize> {
        let Some(rows) = &self.node_rows else { return Some(node) };
        (rows[node] != NO_ROW).then_some(rows[node] as usize)
    }
}

impl<'a, N: Element, S: Data<Elem = N>> TryFrom<&'a ArrayBase<S, Ix2>> for NodeFeatures<'a> {
    type Error = Error;

    fn try_from(matrix: &'a ArrayBase<S, Ix2>) -> Result<Self> {
        Self::from_dense(matrix.view())
    }
}

impl<'a, N, I, P, Offsets, Indices, Values>
    TryFrom<&'a CsMatBase<N, I, Offsets, Indices, Values, P>> for NodeFeatures<'a>
where
    N: Element + Default,
    I: SpIndex,
    P: SpIndex,
    Offsets: Deref<Target = [P]>,
    Indices: Deref<Target = [I]>,
    Values: Deref<Target = [N]>,
{
    type Error = Error;

    fn try_from(matrix: &'a CsMatBase<N, I, Offsets, Indices, Values, P>) -> Result<Self> {
        Self::from_sparse(matrix.view())
    }
}

impl fmt::Debug for NodeFeatures<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "NodeFeatures({} nodes by {} columns)", self.node_count(), self.shape.1)
    }
}
