//! k-nearest-neighbour (k-NN) graphs of points, and out-of-sample prediction for new points.
//!
//! [`Knn`] finds the nearest [`Neighbours`] of each of the [`Points`], weights and symmetrizes the
//! edges, and connects the components, so that any seed reaches every row. An [`Index`] then labels
//! new points from the result, without propagating again.
//!
//! ```
//! use ndarray::array;
//! use propagraph::knn::{Knn, Points};
//! use propagraph::{Propagator, Seeds, Slp};
//!
//! let (table, later) = (array![[0.0], [10.0], [90.0], [100.0]], array![[80.0]]);
//! let (points, knn) = (Points::new(table.view())?, Knn::new());
//! let seeds = Seeds::from_classes([(0, 0), (3, 1)])?;
//! let result = Slp::new().propagate(&knn.graph(&points)?.graph, &seeds)?;
//! assert!(result.labels().eq([0, 0, 1, 1].map(Some)));
//!
//! let prediction = knn.index(&points)?.predict(&Points::new(later.view())?, &result)?;
//! assert_eq!(prediction.class_of(0), Some(1));
//! # Ok::<(), propagraph::Error>(())
//! ```

mod duplicates;
mod graph;
mod index;
mod join;
mod neighbours;
mod options;
mod points;
mod predict;
mod search;
mod space;
mod weights;

pub use graph::KnnGraph;
pub use index::Index;
pub use neighbours::Neighbours;
pub use options::{Knn, Search};
pub use points::Points;
pub use predict::{Prediction, argmax};
pub use space::Metric;
pub use weights::Weights;
