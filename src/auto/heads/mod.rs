//! The models that combine the base models, one for each task.

pub mod one_vs_rest;
pub mod regression;
pub mod softmax;
mod summary;
