//! A table with named columns of mixed types, before it is encoded as numbers.

use std::collections::{HashMap, HashSet};

use super::features::NodeFeatures;
use crate::util::error::{Error, Result, require, require_size};

/// The cells of one column of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// NaN is a missing cell.
    Numbers(Vec<f64>),
    /// `None` is a missing cell.
    Booleans(Vec<Option<bool>>),
    /// Seconds since 1970-01-01 00:00. NaN is a missing cell.
    Timestamps(Vec<f64>),
    /// Dictionary-encoded text. The encoder finds the missing markers, numbers, Booleans and dates
    /// in it, so a reader need not.
    Text {
        /// Each row's index into `values`, or [`Column::MISSING`].
        codes: Vec<u32>,
        /// The dictionary, in any order. It may have unused and repeated entries.
        values: Vec<String>,
    },
    /// A vector in each cell, such as an embedding.
    Vectors {
        /// The vectors in row order. A missing one is filled with NaN.
        values: Vec<f32>,
        /// The length of each vector.
        width: usize,
    },
}

impl Column {
    /// The code of a missing cell of text.
    pub const MISSING: u32 = u32::MAX;

    /// Dictionary-encodes text. An empty string is a missing cell.
    pub fn from_text<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> Self {
        let (mut indices, mut values) = (HashMap::<String, u32>::new(), Vec::new());
        let encode = |cell: S| {
            indices.get(cell.as_ref()).copied().unwrap_or_else(|| {
                values.push(cell.as_ref().to_owned());
                *indices.entry(cell.as_ref().into()).or_insert(values.len() as u32 - 1)
            })
        };
        Self::Text { codes: cells.into_iter().map(encode).collect(), values }
    }

    /// The number of cells.
    pub fn row_count(&self) -> usize {
        match self {
            Self::Numbers(cells) | Self::Timestamps(cells) => cells.len(),
            Self::Booleans(cells) => cells.len(),
            Self::Text { codes, .. } => codes.len(),
            Self::Vectors { values, width } => values.len() / (*width).max(1),
        }
    }

    fn check(&self, name: &str) -> Result<()> {
        let (row, problem) = match self {
            Self::Numbers(cells) | Self::Timestamps(cells) => {
                (cells.iter().position(|cell| cell.is_infinite()), "is infinite")
            }
            Self::Booleans(_) => (None, ""),
            Self::Text { codes, values } => {
                let is_invalid =
                    |&code: &u32| code != Self::MISSING && code as usize >= values.len();
                (codes.iter().position(is_invalid), "has a code that is not in the dictionary")
            }
            Self::Vectors { values, width } => {
                let is_whole = *width > 0 && values.len() % width == 0;
                require(is_whole, "the vector width", width, "a divisor of the number of values")?;
                (
                    values.iter().position(|x| x.is_infinite()).map(|index| index / width),
                    "is infinite",
                )
            }
        };
        let describe = |row| format!("row {row} (counted from 0) of column {name:?} {problem}");
        row.map_or(Ok(()), |row| Err(Error::Unsupported(describe(row).into())))
    }
}

#[derive(Debug, Clone)]
enum TableStorage<'a> {
    Columns(Vec<Column>),
    Matrix(NodeFeatures<'a>),
}

/// Rows to be labelled: named [`Column`]s of any type, or a dense or sparse matrix of numbers.
///
/// ```
/// use propagraph::{Column, Table};
///
/// let table = Table::new([
///     ("age", Column::Numbers(vec![31.0, f64::NAN, 58.0])),
///     ("plan", Column::from_text(["basic", "pro", "basic"])),
/// ])?;
/// assert_eq!((table.row_count(), table.column_count()), (3, 2));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Table<'a> {
    names: Option<Vec<String>>,
    storage: TableStorage<'a>,
    /// The index that a LIBSVM file gave to the first column.
    pub(crate) first_index: Option<u32>,
}

impl<'a> Table<'a> {
    /// Takes at least one column. The names must differ and the lengths must be equal.
    pub fn new<S: Into<String>>(columns: impl IntoIterator<Item = (S, Column)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        require(!columns.is_empty(), "the number of columns", 0, "at least 1")?;
        for (name, column) in names.iter().zip(&columns) {
            column.check(name)?;
            require_size("the rows of every column", columns[0].row_count(), column.row_count())?;
        }
        Self { names: None, storage: TableStorage::Columns(columns), first_index: None }
            .with_column_names(Some(names))
    }

    /// Sets the names by which a model finds its columns. Without names it goes by position.
    pub fn with_column_names(self, names: Option<Vec<String>>) -> Result<Self> {
        if let Some(names) = &names {
            require_size("the column names", self.column_count(), names.len())?;
            let mut seen = HashSet::new();
            if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
                return Err(Error::Unsupported(format!("two columns are named {name:?}").into()));
            }
        }
        Ok(Self { names, ..self })
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        match &self.storage {
            TableStorage::Columns(columns) => columns[0].row_count(),
            TableStorage::Matrix(matrix) => matrix.node_count(),
        }
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        match &self.storage {
            TableStorage::Columns(columns) => columns.len(),
            TableStorage::Matrix(matrix) => matrix.column_count(),
        }
    }

    /// The names of the columns, if they have any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The columns, unless the table is a matrix.
    pub fn columns(&self) -> Option<&[Column]> {
        match &self.storage {
            TableStorage::Columns(columns) => Some(columns),
            TableStorage::Matrix(_) => None,
        }
    }

    /// The matrix, if the table is one.
    pub fn matrix(&self) -> Option<&NodeFeatures<'a>> {
        match &self.storage {
            TableStorage::Columns(_) => None,
            TableStorage::Matrix(matrix) => Some(matrix),
        }
    }
}

/// The table of a matrix, without column names and without a copy.
impl<'a> From<NodeFeatures<'a>> for Table<'a> {
    fn from(matrix: NodeFeatures<'a>) -> Self {
        Self { names: None, storage: TableStorage::Matrix(matrix), first_index: None }
    }
}
