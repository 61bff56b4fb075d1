//! What all methods share: the trait, its result, and the decision rule from scores to labels.

mod assemble;
mod component_classes;
mod custom;
mod decision;
mod interface;
mod label_sets;
mod propagation;
mod rule_fitting;
mod score_storage;
mod selection;
mod solution;

pub(crate) use assemble::{BLOCK_COLUMNS, solve_in_blocks, solve_with_scope};
pub(crate) use component_classes::ComponentClasses;
pub use interface::Propagator;
pub(crate) use interface::check_graph_only;
pub use propagation::{HeldOutPrediction, Propagation, Run, Status};
pub(crate) use score_storage::{argmax_with_tolerance, exceeds_dense_limit};
pub use selection::Selection;
pub(crate) use solution::{Reach, ScoreKind, Solution};
