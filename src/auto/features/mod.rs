//! Preprocessing of node features, which does not depend on the labels.

pub mod aggregation;
pub mod cluster_evidence;
pub mod dependence;
mod imputation;
pub mod reduction;
mod scaling;
mod tf_idf;
pub mod view;
