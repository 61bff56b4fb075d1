//! A graph whose rows are partitioned among workers, which exchange only byte strings.

mod build;
mod client;
mod edges;
mod message;
mod sparsify;
mod worker;

pub use client::ShardedGraph;
pub use worker::RowShard;
