//! Files of node features and base predictions, and matching their rows to the nodes of a graph.

mod classes;
mod matching;
mod read;

pub use matching::FeatureFile;
#[cfg(feature = "cli")]
pub(crate) use read::read_features_with_roles;
pub use read::{read_features, read_predictions};
