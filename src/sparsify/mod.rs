//! Ridge spectral sparsifiers, by distributed sequential resparsification (DiSRe).
//!
//! An (ε, γ)-sparsifier of a graph G is a reweighted subgraph H with
//!
//! (1 − ε) L_G − εγI ⪯ L_H ⪯ (1 + ε) L_G + εγI.
//!
//! Sampling each edge with a probability proportional to its leverage score w·R, where R is its
//! effective resistance in L + γI, gives one. The union of two sparsifiers is a sparsifier of the
//! union of their graphs, and its own resistances are accurate enough to resample it. So a graph
//! can be sharded and merged along any tree, and no step holds more than two [`Part`]s.
//!
//! | The edges are | Call |
//! |---|---|
//! | in memory | [`Disre::sparsify`] |
//! | in a stream | [`Disre::sparsify_stream`] |
//! | on several machines | [`Disre::leaf`], [`Disre::merge`] and [`Disre::finish`] |
//! | on several machines, by rows | [`Disre::sparsify_shards`] |
//!
//! [`Sparsified`] and [`Refined`] label the full graph, with a sparsifier as the preconditioner.
//!
//! Calandriello, Koutis, Lazaric and Valko, "Improved large-scale graph learning through ridge
//! spectral sparsification", ICML 2018.

mod budget;
mod calibrate;
mod disre;
mod measure;
mod method;
mod part;
mod presparsify;
mod refined;
mod resistances;
mod serialize;
mod shards;
mod sketch;
mod sparsified;
mod sparsifier;
mod step;
mod stream;
mod system;
mod tree;
mod weak_cuts;

pub use disre::Disre;
pub(crate) use measure::measure_epsilon;
pub use method::Method;
pub use part::Part;
pub use refined::Refined;
pub use resistances::{EdgeResistances, Resistances};
pub use shards::{RowShard, ShardedGraph};
pub use sparsified::Sparsified;
pub use sparsifier::{Accuracy, Sparsifier};
pub use tree::MergeTree;
