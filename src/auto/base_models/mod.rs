//! The implementations of [`BaseModel`](super::stack::BaseModel), one a file.

pub mod base_predictions;
pub mod class_shares;
pub mod degree;
pub mod kernel_ridge;
pub mod long_range;
pub mod membership;
pub mod relations;
pub mod ridge;
pub mod score_matrix;
pub mod trees;
pub mod value_means;
