//! Labelling the rows of a [`Table`](crate::Table), and new rows later.
//!
//! A [`TableDataset`] encodes and scales the columns and links each row to its nearest rows.
//! [`Auto`](crate::Auto) then combines that graph with linear, kernel and boosted-tree models of the
//! rows. A [`TableModel`] learns to reproduce the result on rows that were not in the table.
//!
//! ```
//! use propagraph::table::{TableDataset, TableModel, TableOptions};
//! use propagraph::{Auto, Column, Propagator, Seeds, Table};
//!
//! let table = Table::new([
//!     ("weight", Column::Numbers(vec![4.0, 3.5, f64::NAN, 30.0, 26.0, 28.0])),
//!     ("sound", Column::from_text(["meow", "meow", "meow", "bark", "bark", "bark"])),
//! ])?;
//! let rows = TableDataset::new(&table, &TableOptions::default())?;
//! let result = Auto::new().propagate_dataset(&rows.dataset(), &Seeds::from_classes([(0, 0), (3, 1)])?)?;
//! assert!(result.labels().eq([0, 0, 0, 1, 1, 1].map(Some)));
//!
//! let later = Table::new([("sound", Column::from_text(["bark"])), ("weight", Column::Numbers(vec![25.0]))])?;
//! assert_eq!(TableModel::fit(&rows, &result)?.predict(&later)?.class_of(0), Some(1));
//! # Ok::<(), propagraph::Error>(())
//! ```

mod dataset;
mod model;
mod preprocessor;
mod reference_rows;

pub use dataset::{TableDataset, TableOptions};
#[cfg(feature = "io")]
pub(crate) use model::ModelParameters;
pub use model::{ClassNames, TableModel};

pub use crate::dataset::{ColumnRoles, Encoder};
