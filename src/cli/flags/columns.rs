//! The flags that select the columns of a table of points, features or predictions.

use crate::io::{PointColumns, ReadOptions};
use clap::Args;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Columns of points or features")]
pub struct ColumnOptions {
    /// The column that names the rows
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,

    /// Use only these columns as coordinates or features
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    use_column: Vec<String>,

    /// Do not use these columns as coordinates or features
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    ignore_column: Vec<String>,
}

impl ColumnOptions {
    pub fn apply(&self, options: ReadOptions) -> (ReadOptions, PointColumns) {
        let node_column = self.id_column.clone().or(options.node_column);
        let (only, ignore) = (self.use_column.clone(), self.ignore_column.clone());
        (ReadOptions { node_column, ..options }, PointColumns { only, ignore })
    }
}
