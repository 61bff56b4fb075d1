//! Groups of flags that several commands share.

mod columns;
mod decision;
mod files;
mod method;
mod points;
mod positives;
mod source;

pub use columns::ColumnOptions;
pub use decision::DecisionOptions;
pub use files::{Destination, FileScope, GraphFiles, TextFormat, parse_byte_size};
pub use method::{MethodOptions, build_method_parser};
pub use points::{PointOptions, TableFlags, accept_any_labels};
pub use positives::PositiveClasses;
pub use source::{LabelledInput, LoadedSeeds, NodeInput, PredictedInput};
