//! From the rows of a file to a feature matrix or a [`Table`].

use ndarray::{Array2, ArrayD, ShapeBuilder};
use sprs::CsMatI;

use super::rows::{MatrixLayout, NumericRows};
use crate::dataset::{NodeFeatures, Table};
use crate::graph::Element;
use crate::io::input::InputOrigin;
use crate::util::error::{Error, Result};
use crate::util::message::message;

impl NumericRows {
    /// Moves the cells and the column names out, without a copy. `allows_nan` says whether NaN in
    /// an array is a missing cell, as it always is in a table.
    pub fn take_table(&mut self, allows_nan: bool, origin: &InputOrigin) -> Result<Table<'static>> {
        let shape = (self.row_count, self.column_count);
        let table = match std::mem::replace(&mut self.layout, MatrixLayout::Text) {
            MatrixLayout::Columns(columns) => {
                Table::new((1usize..).map(|position| position.to_string()).zip(columns))
            }
            layout => match std::mem::take(&mut self.numbers).into_single_or_double() {
                Ok(single) => build_matrix(single, layout, shape, allows_nan),
                Err(double) => build_matrix(double, layout, shape, allows_nan),
            }
            .map(Table::from),
        };
        let mut table = table.map_err(|error| origin.build_error(error))?;
        table.first_index = self.first_index;
        table.with_column_names(self.column_names.take()).map_err(|error| {
            origin.build_error(message!(
                "{}: rename one, or pass its position as --ignore-column",
                error
            ))
        })
    }
}

fn build_matrix<N: Element + Default>(
    numbers: Vec<N>,
    layout: MatrixLayout,
    shape: (usize, usize),
    allows_nan: bool,
) -> Result<NodeFeatures<'static>> {
    const COMPLETE: &str = "all items were read";
    let allows_nan = allows_nan || matches!(layout, MatrixLayout::Text);
    let array = match layout {
        MatrixLayout::Sparse { offsets, indices } => {
            let matrix = CsMatI::try_new(shape, offsets, indices, numbers);
            let convert_error = |(_, _, _, cause)| {
                Error::Unsupported(format!("the sparse matrix is invalid: {cause}").into())
            };
            return NodeFeatures::from_sparse(matrix.map_err(convert_error)?);
        }
        // The later axes are flattened in C order, whatever the order of the file.
        MatrixLayout::ColumnMajor(axes) if axes.len() > 2 => {
            let array = ArrayD::from_shape_vec(axes.f(), numbers).expect(COMPLETE);
            array.to_shape(shape).expect(COMPLETE).into_owned()
        }
        MatrixLayout::ColumnMajor(_) => Array2::from_shape_vec(shape.f(), numbers).expect(COMPLETE),
        _ => Array2::from_shape_vec(shape, numbers).expect(COMPLETE),
    };
    if allows_nan {
        NodeFeatures::from_dense_with_missing(array)
    } else {
        NodeFeatures::from_dense(array)
    }
}
