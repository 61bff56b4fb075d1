//! Feature matrices side by side, which is block-diagonal if each covers different nodes.

use std::sync::Arc;

use super::feature_rows::{FeatureRows, SparseRow};
use super::features::{FeatureOrigin, MAX_FEATURE_COLUMNS, NodeFeatures};
use crate::util::error::{Result, require, require_size};
use crate::util::parallel::Chunks;

/// A matrix with at most this fraction of nonzero cells counts as sparse, however it is stored.
const MAX_SPARSE_DENSITY: f64 = 0.25;

struct Block<'a> {
    features: NodeFeatures<'a>,
    first_column: usize,
    /// The cells of a node that has no row in this block.
    fill_value: f64,
}

struct JoinedRows<'a>(Vec<Block<'a>>);

impl<'a> NodeFeatures<'a> {
    /// The columns of all `parts`, which are for the same nodes, without a copy.
    ///
    /// Where a node has a row in only some parts, such as that of its side of a bipartite graph,
    /// its other cells are missing. In a part that is mostly zeros they are zeros.
    ///
    /// ```
    /// use propagraph::{NodeFeatures, ndarray::array};
    ///
    /// let users = NodeFeatures::from_dense(array![[31.0]])?.select_rows([Some(0), None])?;
    /// let items = NodeFeatures::from_dense(array![[9.5, 2.0]])?.select_rows([None, Some(0)])?;
    /// assert_eq!(NodeFeatures::join_columns(vec![users, items])?.column_count(), 3);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn join_columns(mut parts: Vec<Self>) -> Result<Self> {
        require(!parts.is_empty(), "the number of feature matrices", 0, "at least 1")?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let (node_count, mut column_count, mut blocks) = (parts[0].node_count(), 0, Vec::new());
        let is_mixed = parts.iter().any(|part| part.origin() == FeatureOrigin::MixedColumns);
        let has_row = |node: usize| parts.iter().any(|part| part.has_row(node));
        let rows: Vec<_> = (0..node_count).map(|node| has_row(node).then_some(node)).collect();
        for features in parts {
            require_size("the number of nodes with features", node_count, features.node_count())?;
            let fill_value = if features.is_mostly_zeros() { 0.0 } else { f64::NAN };
            let first_column = column_count;
            column_count += features.column_count();
            blocks.push(Block { features, first_column, fill_value });
        }
        let (name, range) =
            ("the number of feature columns", format_args!("at most {MAX_FEATURE_COLUMNS}"));
        require(column_count <= MAX_FEATURE_COLUMNS, name, column_count, range)?;
        let origin = if is_mixed { FeatureOrigin::MixedColumns } else { FeatureOrigin::Matrix };
        Self::from_valid_rows((node_count, column_count), Arc::new(JoinedRows(blocks)), origin)
            .select_rows(rows)
    }

    fn is_mostly_zeros(&self) -> bool {
        let excesses = Chunks::uniform(self.node_count(), 1 << 10).map(|nodes| {
            let mut entries = SparseRow::default();
            let count_excess = |node| {
                self.read_sparse(node, &mut entries);
                entries.values.len() as f64 - MAX_SPARSE_DENSITY * self.column_count() as f64
            };
            nodes.filter(|&node| self.has_row(node)).map(count_excess).sum::<f64>()
        });
        excesses.iter().sum::<f64>() <= 0.0
    }
}

impl FeatureRows for JoinedRows<'_> {
    fn read_sparse(&self, node: usize, output: &mut SparseRow) {
        for Block { features, first_column, fill_value } in &self.0 {
            let start = output.columns.len();
            features.append_sparse(node, output);
            if fill_value.is_nan() && !features.has_row(node) {
                output.columns.extend(0..features.column_count() as u32);
                output.values.resize(output.columns.len(), f64::NAN);
            }
            output.columns[start..].iter_mut().for_each(|column| *column += *first_column as u32);
        }
    }

    fn read_dense(&self, node: usize, output: &mut [f64]) {
        for Block { features, first_column, fill_value } in &self.0 {
            let cells = &mut output[*first_column..][..features.column_count()];
            match features.has_row(node) {
                true => features.read_dense(node, cells),
                false => cells.fill(*fill_value),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn absent_cells_are_missing_in_dense_blocks_and_zero_in_sparse_ones() {
        let dense = NodeFeatures::from_dense(array![[2.0]]).unwrap();
        let sparse = NodeFeatures::from_dense(array![[0.0, 0.0, 3.0, 0.0]]).unwrap();
        let parts = [(sparse, [None, Some(0), None]), (dense, [Some(0), None, None])];
        let parts = parts.map(|(part, rows)| part.select_rows(rows).unwrap());
        let joined = NodeFeatures::join_columns(parts.to_vec()).unwrap();
        let format_row = |node| {
            let (mut cells, mut entries) = ([0.0; 5], SparseRow::default());
            joined.read_dense(node, &mut cells);
            joined.read_sparse(node, &mut entries);
            format!("{cells:?} {:?} {:?}", entries.columns, entries.values)
        };
        assert_eq!(format_row(0), "[0.0, 0.0, 0.0, 0.0, 2.0] [4] [2.0]");
        assert_eq!(format_row(1), "[0.0, 0.0, 3.0, 0.0, NaN] [2, 4] [3.0, NaN]");
        assert!(!joined.has_row(2));
    }
}
