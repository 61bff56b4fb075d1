//! Label a huge graph, or a table of points, from a few known labels.
//!
//! Build a [`Graph`], give the known labels as [`Seeds`], and run a [`Propagator`]:
//!
//! ```
//! use propagraph::{Auto, Graph, Propagator, Seeds, graph::generate};
//!
//! # let adjacency: sprs::CsMat<f64> = generate::bridged_cliques(2, 17, 1.0)?.to_csr();
//! let graph = Graph::try_from(&adjacency)?; // any symmetric sprs matrix
//! let seeds = Seeds::from_classes([(0, 0), (33, 1)])?;
//! let result = Auto::new().propagate(&graph, &seeds)?;
//! assert_eq!(result.class_of(7), Some(0)); // None where no seed can reach
//! assert_eq!(result.scores().dim(), (34, 2));
//! # Ok::<(), propagraph::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | get the best labels without tuning | [`Auto`] |
//! | use node features, or improve your own model | [`Dataset`], [`NodeFeatures`] |
//! | label the rows of a [`Table`], and new rows later | [`table`] |
//! | get labels fastest | [`Slp`] |
//! | solve a classical objective exactly | [`Harmonic`], [`Hfs`], [`LapSmo`] and the rest of [`solvers`] |
//! | build a nearest-neighbour graph | [`knn`] |
//! | sparsify a dense graph, or a stream of edges | [`sparsify`] |
//! | choose what to label, or find wrong labels | [`Auto::suggest`], [`Auto::audit`] |
//! | rank from positives alone, or explain a node | [`Auto::rank`], [`Auto::explain`] |
//! | cluster without labels | [`cluster`] |
//! | compare methods on your data | [`metrics::Evaluation`] |
//!
//! Bad input is an [`Error`] that names its cause, never a panic. Results have the same bits on any
//! number of threads, and vector instructions are chosen at run time.
//!
//! # Cargo features
//!
//! - `io` (default): the module `io`, which reads and writes graphs, labels and points.
//! - `parquet`: Parquet files and Arrow record batches in `io`.
//! - `plot`: SVG plots of an evaluation or an explanation.
//! - `serde` (enabled by `io`): `Serialize` and `Deserialize` for [`Graph`] and [`Seeds`], which are
//!   validated when read, and for [`method::Options`] and other plain data. [`Run`] and the reports
//!   that name a method are `Serialize` only.
//! - `petgraph`: `Graph::from_petgraph` and `Graph::to_petgraph`.
//! - `cli`: the `propagraph` command. It enables `parquet` and `plot`.

mod dataset;
pub mod graph;
pub mod laplacian;
mod linalg;
mod propagator;
mod util;

pub mod auto;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod cluster;
#[cfg(feature = "io")]
pub mod io;
pub mod knn;
pub mod method;
pub mod metrics;
pub mod slp;
pub mod solvers;
pub mod sparsify;
pub mod table;

pub use auto::Auto;
pub use dataset::{Column, Dataset, Decision, NodeFeatures, Seeds, Table, Task};
pub use graph::Graph;
pub use propagator::{HeldOutPrediction, Propagation, Propagator, Run, Selection, Status};
pub use slp::Slp;
pub use solvers::{Harmonic, Hfs, LapSmo, Ltr, Poisson, Spreading, Stable};
pub use sparsify::{Disre, Sparsified};
pub use util::error::{Error, Result};
pub use util::message::Message;
pub use util::parallel::with_threads;
pub use util::progress::{Progress, Step};
pub use {ndarray, sprs};

/// Runs the manual's Rust examples as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README-crate.md")]
    struct Readme;
    #[doc = include_str!("../docs/auto.md")]
    struct Auto;
    #[doc = include_str!("../docs/confidence.md")]
    struct Confidence;
    #[doc = include_str!("../docs/files.md")]
    struct Files;
    #[doc = include_str!("../docs/graphs.md")]
    struct Graphs;
    #[doc = include_str!("../docs/points.md")]
    struct Points;
    #[doc = include_str!("../docs/ranking.md")]
    struct Ranking;
    #[doc = include_str!("../docs/relations.md")]
    struct Relations;
    #[doc = include_str!("../docs/tables.md")]
    struct Tables;
    #[doc = include_str!("../docs/solvers.md")]
    struct Solvers;
    #[doc = include_str!("../docs/sparsifying.md")]
    struct Sparsifying;
}
