//! Explanations of one node's label or ranking score.
//!
//! Both are linear in named base scores, so they decompose exactly by score. `attribution` then
//! divides each score's term among the seeds, by a local `walk` or by feature similarity.

mod attribution;
pub(super) mod explanation;
mod label;
#[cfg(feature = "plot")]
pub(super) mod plot;
mod rank;
mod walk;
