//! The rows of numbers that a file holds, before they become points or node features.

use super::numbers::FloatBuffer;
use crate::dataset::Column;
use crate::io::input::InputOrigin;
use crate::io::labels::Labels;
use crate::io::names::Names;
use crate::io::npy::NpyReader;
use crate::io::sides::SideHints;
use crate::util::error::Result;

/// A table with this many columns, all of numbers, is stored as a matrix.
const MIN_MATRIX_WIDTH: usize = 64;

/// What the numbers of a file are for, which decides the roles of a table's columns.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Points,
    /// Columns of any type, beside ids and labels.
    Table,
    /// Like `Table`, but never as a matrix.
    Batches,
    /// Cells may be missing. `label_column` and columns named like labels are left out.
    Features {
        label_column: Option<&'a str>,
    },
    /// A column for each of `classes`.
    Predictions {
        classes: &'a Names,
    },
}

impl Purpose<'_> {
    pub fn is_points(self) -> bool {
        matches!(self, Self::Points)
    }

    /// Whether the rows are the nodes themselves, and a label column is read with them.
    pub fn has_labels(self) -> bool {
        matches!(self, Self::Points | Self::Table | Self::Batches)
    }

    pub fn allows_text(self) -> bool {
        matches!(self, Self::Table | Self::Batches | Self::Features { .. })
    }

    /// Whether this many columns of numbers are stored as a matrix.
    pub fn prefers_matrix(self, column_count: usize) -> bool {
        match self {
            Self::Table => column_count >= MIN_MATRIX_WIDTH,
            Self::Batches => false,
            _ => true,
        }
    }

    /// What a column holds, for messages.
    pub fn get_column_noun(self) -> &'static str {
        match self {
            Self::Points => "coordinate",
            Self::Table | Self::Batches | Self::Features { .. } => "feature",
            Self::Predictions { .. } => "prediction",
        }
    }
}

/// The storage of a matrix, as its file orders it.
pub(crate) enum MatrixLayout {
    /// Row-major, with NaN for a missing cell.
    Text,
    RowMajor,
    /// Columns of any type, in place of the numbers.
    Columns(Vec<Column>),
    /// The Fortran order of an array of this shape.
    ColumnMajor(Vec<usize>),
    /// CSR, with ascending `indices` in each row.
    Sparse {
        offsets: Vec<usize>,
        indices: Vec<u32>,
    },
}

pub(crate) struct NumericRows {
    pub numbers: FloatBuffer,
    pub layout: MatrixLayout,
    pub row_count: usize,
    pub column_count: usize,
    pub ids: Option<Names>,
    /// Whether `ids` come from a column without a name, so that they may only number the rows.
    pub has_unnamed_ids: bool,
    pub side_hints: SideHints,
    /// The name of each column of `numbers`, if the file has a header.
    pub column_names: Option<Vec<String>>,
    /// The index of the first column in a LIBSVM file.
    pub first_index: Option<u32>,
    pub labels: Option<Labels>,
    pub notes: Vec<String>,
}

impl NumericRows {
    /// Rows without ids, column names, labels or notes.
    pub fn new(numbers: FloatBuffer, layout: MatrixLayout, shape: (usize, usize)) -> Self {
        Self {
            numbers,
            layout,
            row_count: shape.0,
            column_count: shape.1,
            ids: None,
            has_unnamed_ids: false,
            side_hints: SideHints::default(),
            column_names: None,
            first_index: None,
            labels: None,
            notes: Vec::new(),
        }
    }
}

/// The first axis indexes the rows, and the others are flattened: one row per image.
pub(super) fn read_array(array: NpyReader<'_>, origin: &InputOrigin) -> Result<NumericRows> {
    let Some(&row_count) = array.shape.first().filter(|_| array.remaining_count() > 0) else {
        let shape = &array.shape;
        return Err(origin.build_error(format!("an array of shape {shape:?} holds no points")));
    };
    let shape = (row_count, array.remaining_count() / row_count);
    let layout = match array.fortran_order {
        true => MatrixLayout::ColumnMajor(array.shape.clone()),
        false => MatrixLayout::RowMajor,
    };
    Ok(NumericRows::new(FloatBuffer::from_array(array)?, layout, shape))
}
