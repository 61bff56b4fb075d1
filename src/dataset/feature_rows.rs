//! Row access to feature matrices of any layout, element type and index type.

use std::ops::Deref;

use ndarray::{ArrayBase, Data, Ix2};
use sprs::{CsMatBase, SpIndex};

use crate::graph::{Element, convert_to_f64};

/// The nonzero entries of one row. A missing cell is a NaN entry.
#[derive(Default)]
pub(crate) struct SparseRow {
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

pub(crate) trait FeatureRows: Send + Sync {
    /// Appends the nonzero entries of `row` to `output`.
    fn read_sparse(&self, row: usize, output: &mut SparseRow);

    /// Overwrites `output`, which has one item a column.
    fn read_dense(&self, row: usize, output: &mut [f64]);
}

impl<N: Element, S: Data<Elem = N> + Send + Sync> FeatureRows for ArrayBase<S, Ix2> {
    fn read_sparse(&self, row: usize, output: &mut SparseRow) {
        for (column, value) in (0..).zip(self.row(row).into_iter().map(convert_to_f64)) {
            if value != 0.0 {
                output.columns.push(column);
                output.values.push(value);
            }
        }
    }

    fn read_dense(&self, row: usize, output: &mut [f64]) {
        ndarray::aview_mut1(output)
            .zip_mut_with(&self.row(row), |out, value| *out = convert_to_f64(value));
    }
}

/// The matrix must be in CSR order.
impl<N, I, P, Offsets, Indices, Values> FeatureRows for CsMatBase<N, I, Offsets, Indices, Values, P>
where
    N: Element,
    I: SpIndex,
    P: SpIndex,
    Offsets: Deref<Target = [P]> + Send + Sync,
    Indices: Deref<Target = [I]> + Send + Sync,
    Values: Deref<Target = [N]> + Send + Sync,
{
    fn read_sparse(&self, row: usize, output: &mut SparseRow) {
        let range = self.indptr().outer_inds_sz(row);
        let (indices, values) = (&self.indices()[range.clone()], &self.data()[range]);
        if values.iter().all(|value| convert_to_f64(value) != 0.0) {
            output.columns.extend(indices.iter().map(|index| index.index() as u32));
            output.values.extend(values.iter().map(convert_to_f64));
            return;
        }
        for (index, value) in
            indices.iter().zip(values).filter(|entry| convert_to_f64(entry.1) != 0.0)
        {
            output.columns.push(index.index() as u32);
            output.values.push(convert_to_f64(value));
        }
    }

    fn read_dense(&self, row: usize, output: &mut [f64]) {
        output.fill(0.0);
        for entry in self.indptr().outer_inds_sz(row) {
            output[self.indices()[entry].index()] = convert_to_f64(&self.data()[entry]);
        }
    }
}
