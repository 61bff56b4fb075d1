//! From the columns of a [`Table`](super::Table) to numbers.

mod cells;
mod column_encoder;
mod encoded_rows;
mod inference;
#[cfg(feature = "cli")]
mod leakage;
mod table_encoder;

#[cfg(feature = "cli")]
pub use leakage::find_label_copies;
pub use table_encoder::{ColumnRoles, Encoder};
