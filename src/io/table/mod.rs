//! Delimited text tables (CSV, TSV, space-separated), with dialect and header detection.
//!
//! A sample of the first lines determines the dialect and the first data row. The readers of
//! graphs, labels and points assign the column roles.

mod cells;
mod comments;
mod dialect;
mod header;
mod layout;
mod numbers;
mod roles;
mod sampling;
mod side_columns;

pub(crate) use super::spelling::is_missing;
pub(crate) use cells::{
    Cell, LineType, NO_SEPARATOR, Row, SPACES, SPREADSHEET_ERRORS, get_separator_bytes,
    is_attribute_dictionary,
};
pub(crate) use dialect::Dialect;
pub(crate) use layout::Layout;
pub(crate) use numbers::{is_number, parse_number};
pub(crate) use roles::{NameMatch, Role, is_cost_name, is_placeholder, split_words};
pub(crate) use sampling::Table;
pub(crate) use side_columns::is_side_name;
