//! Files of known labels or values, and matching them to the nodes of a graph.

mod arrays;
#[cfg(feature = "parquet")]
mod batches;
mod collect;
mod columns;
mod combine;
mod matching;
mod missing;
mod node_list;
mod parsed;
mod read;
mod sets;
mod status;
mod tables;

#[cfg(feature = "parquet")]
pub(crate) use batches::LabelCells;
pub(crate) use collect::{LabelCollector, TargetKind};
pub(crate) use missing::find_missing_id;
pub use missing::{check_no_placeholder_value, find_missing_labels};
pub use parsed::Labels;
pub use read::{read_labels, read_values};
pub(crate) use status::{find_status_column, is_seed};
