//! A randomized approximate Cholesky preconditioner, built and applied in parallel.
//!
//! The graph is partitioned into parts that fit the cache. Each part eliminates its interior nodes,
//! and the Schur complement on the boundary nodes is the next level's graph. The last level is one
//! part. The partition depends on the graph alone, so results do not depend on the thread count.

mod apply;
mod eliminate;
mod factor;
mod network;
mod ordering;

pub(super) use factor::Factor;
pub(super) use ordering::{Ordering, gather_rows};
