//! Ranking from positives alone (positive-unlabelled learning).
//!
//! `base_scores` measures each node's similarity to the positives in several ways, `weights` fits a
//! logistic regression of held-out positives against random nodes, and `ranking` combines them.

pub(super) mod base_scores;
mod examples;
pub(super) mod ranking;
mod weights;
