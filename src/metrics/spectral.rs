//! Spectral approximation error of a sparsifier, estimated by Lanczos iteration.

use crate::graph::Graph;
use crate::sparsify::measure_epsilon;
use crate::util::error::{Result, require_non_negative, require_size};
use crate::util::progress::Progress;

/// The smallest ε for which `sparse` is an (ε, γ)-sparsifier of `graph`, by 30 Lanczos steps.
///
/// The result is a lower bound, usually within 3%. Each step solves one linear system on `sparse`.
/// With `gamma` = 0, it is 1 if `sparse` splits a component, and infinite if it joins two.
///
/// ```
/// use propagraph::{Graph, Progress, metrics::spectral_error};
///
/// let path = Graph::from_edges(3, [(0, 1, 1.0), (1, 2, 1.0)])?;
/// let uneven = Graph::from_edges(3, [(0, 1, 1.25), (1, 2, 0.9)])?;
/// assert!((spectral_error(&path, &uneven, 0.0, &Progress::new())? - 0.25).abs() < 1e-6);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn spectral_error(
    graph: &Graph<'_>,
    sparse: &Graph<'_>,
    gamma: f64,
    progress: &Progress,
) -> Result<f64> {
    require_non_negative("gamma", gamma)?;
    require_size("the sparsifier's node count", graph.node_count(), sparse.node_count())?;
    measure_epsilon(graph, sparse, gamma, progress)
}
