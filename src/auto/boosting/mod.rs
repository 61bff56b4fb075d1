//! Tree ensembles on binned features: gradient boosting, designed for fast prediction on every node
//! of a graph, and a random forest.

mod bins;
mod booster;
mod forest;
#[cfg(test)]
mod tests;
mod tree;

pub(crate) use bins::{BinnedFeatures, Binner};
pub(crate) use booster::{Booster, Objective};
pub(crate) use forest::Forest;
