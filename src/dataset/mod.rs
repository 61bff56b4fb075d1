//! The inputs of a method: the [`Dataset`], and the [`Seeds`] with their [`Decision`].

mod decision;
mod encoder;
mod feature_rows;
mod features;
mod inputs;
mod joined_features;
mod seeds;
#[cfg(feature = "serde")]
mod serialization;
mod table;

pub use decision::Decision;
#[cfg(feature = "cli")]
pub(crate) use encoder::find_label_copies;
pub use encoder::{ColumnRoles, Encoder};
pub(crate) use feature_rows::SparseRow;
pub use features::NodeFeatures;
pub(crate) use features::{FeatureKind, FeatureOrigin};
pub use inputs::Dataset;
pub use seeds::{Seeds, Task};
pub use table::{Column, Table};
