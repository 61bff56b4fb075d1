//! The default method, and advice on what to label.
//!
//! [`Auto`] is stacked generalisation. *Base models* score the nodes from the training seeds of each
//! cross-validation fold, mostly by diffusion over several ranges. A *head*, trained on the held-out
//! seeds, combines the scores: softmax for classes, one-vs-rest for label sets, and ridge regression
//! for real values. [`Auto::suggest`] selects nodes to label (active learning), and [`Auto::audit`]
//! finds label errors. [`Auto::rank`] scores nodes from positives alone, and [`Auto::explain`]
//! attributes one node's result to seeds, features and relations.

mod absent_classes;
mod audit;
mod base_models;
mod boosting;
mod calibration;
mod confidence;
mod cross_validation;
mod diffusion;
mod distillation;
mod estimator;
mod explain;
mod feature_models;
mod features;
mod fold_scores;
mod graph_stats;
mod heads;
mod hyperparameters;
mod hypotheses;
mod label_set_audit;
mod logistic_regression;
mod model;
mod problem;
mod pseudo_labels;
mod rank;
mod relation_views;
mod round;
mod score_groups;
mod seed_shift;
mod self_training;
mod stack;
mod suggest;
mod trace;
mod value_audit;
mod value_range;

pub use audit::{Audit, Verdict};
pub(crate) use distillation::Student;
pub use estimator::Auto;
pub use explain::explanation::{
    DisplayNames, Explanation, PathStep, SeedContribution, StepDirection,
};
#[cfg(feature = "plot")]
pub use explain::plot::plot_explanations;
pub(crate) use features::reduction::{Reducer, ReductionOptions, replace_nan};
pub use label_set_audit::MembershipVerdict;
pub use model::Model;
pub use rank::ranking::Ranking;
pub use value_audit::ValueVerdict;
