//! The result of sparsification, and its accuracy.

use std::fmt;
use std::sync::Arc;

use super::part::{Part, Provenance};
use crate::graph::Graph;

/// What is known of a sparsifier's ε.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Accuracy {
    /// The graph was already sparse enough and is unchanged, so ε is zero.
    Exact,
    /// Measured against the whole graph: a lower bound, usually within 3%.
    Measured(f64),
    /// Not measured: an expected upper bound, from the oversampling.
    Estimated(f64),
    /// Not measured, and there is no estimate for this method and size.
    Unknown,
}

impl Accuracy {
    /// The value of ε, whether measured or estimated.
    pub fn epsilon(self) -> Option<f64> {
        match self {
            Self::Exact => Some(0.0),
            Self::Measured(epsilon) | Self::Estimated(epsilon) => Some(epsilon),
            Self::Unknown => None,
        }
    }
}

/// A reweighted subgraph that approximates a graph spectrally. It prints as a one-line summary.
///
/// ```
/// let grid = propagraph::graph::generate::grid(3, 3)?;
/// let sparsifier = propagraph::sparsify::Disre::new().sparsify(&grid)?;
/// assert_eq!(sparsifier.to_string(), "12 edges, unchanged: the graph is already sparse enough");
/// let adjacency: sprs::CsMat<f64> = sparsifier.graph().to_csr();
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Sparsifier<'a> {
    graph: Graph<'a>,
    input_degrees: Arc<Vec<f64>>,
    origin: Provenance,
    accuracy: Accuracy,
}

impl<'a> Sparsifier<'a> {
    pub(super) fn new(root: Part<'a>, accuracy: Accuracy) -> Self {
        Self { graph: root.graph, input_degrees: root.degrees, origin: root.origin, accuracy }
    }

    /// The kept edges, on the same nodes as the input.
    pub fn graph(&self) -> &Graph<'a> {
        &self.graph
    }

    /// Consumes the sparsifier and returns its graph.
    pub fn into_graph(self) -> Graph<'a> {
        self.graph
    }

    /// The number of input edges. A pair that occurs in several leaves or buffers counts in each.
    pub fn input_edges(&self) -> usize {
        self.origin.input_edges
    }

    /// The exact degrees of the input graph.
    pub fn input_degrees(&self) -> &[f64] {
        &self.input_degrees
    }

    /// The ridge γ.
    pub fn gamma(&self) -> f64 {
        self.origin.ridge
    }

    /// The oversampling that was given or found, unless the graph is unchanged.
    pub fn oversampling(&self) -> Option<f64> {
        Some(self.origin.oversampling).filter(|oversampling| oversampling.is_finite())
    }

    /// What is known of ε. [`spectral_error`](crate::metrics::spectral_error) measures it.
    pub fn accuracy(&self) -> Accuracy {
        self.accuracy
    }
}

impl fmt::Display for Sparsifier<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Provenance { method, ridge, oversampling, input_edges, .. } = self.origin;
        let kept_count = self.graph.edge_count();
        let epsilon = match self.accuracy {
            Accuracy::Exact => {
                let reason = "the graph is already sparse enough";
                return write!(formatter, "{kept_count} edges, unchanged: {reason}");
            }
            Accuracy::Measured(epsilon) => format!("epsilon {epsilon:.3}, measured"),
            Accuracy::Estimated(epsilon) => format!("epsilon under {epsilon:.2}, an estimate"),
            Accuracy::Unknown => "epsilon not measured".into(),
        };
        write!(
            formatter,
            "kept {kept_count} of {input_edges} edges ({method}, oversampling {oversampling:.1}, \
             gamma {ridge}); {epsilon}"
        )
    }
}
