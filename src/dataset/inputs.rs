//! What is known about all nodes, labelled or not.

use super::features::NodeFeatures;
use crate::graph::Graph;
use crate::laplacian::{Adjacency, FullGraph};
use crate::util::error::{Error, Result, require, require_size};

/// A graph with optional node features and base predictions: the input of
/// [`Propagator::propagate_dataset`](crate::Propagator::propagate_dataset). Clones share the data.
///
/// ```
/// use propagraph::{Auto, Dataset, Propagator, Seeds, graph::generate};
///
/// let graph = generate::bridged_cliques(2, 5, 1.0)?;
/// let seeds = Seeds::from_classes([(0, 3), (9, 8)])?;
/// let result = Auto::new().propagate_dataset(&Dataset::new(&graph), &seeds)?;
/// assert_eq!(result.class_of(1), Some(3));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    graph: &'a Graph<'a>,
    /// The graph that `graph` is a sparsifier of, if the result is to be refined on it.
    full_graph: Option<&'a FullGraph<'a>>,
    features: Option<NodeFeatures<'a>>,
    base_predictions: Option<NodeFeatures<'a>>,
}

impl<'a> Dataset<'a> {
    /// The dataset of a graph alone.
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self { graph, full_graph: None, features: None, base_predictions: None }
    }

    /// Adds features, which must cover the same nodes as the graph.
    pub fn with_features(self, features: NodeFeatures<'a>) -> Result<Self> {
        self.check_rows("the rows of the features, one a node", &features)?;
        Ok(Self { features: Some(features), ..self })
    }

    /// Adds another model's class probabilities, with a column for each class in ascending order.
    ///
    /// The model may have been trained on the seeds: its predictions for them are not used.
    #[doc(alias = "Correct and Smooth")]
    pub fn with_base_predictions(self, probabilities: NodeFeatures<'a>) -> Result<Self> {
        self.check_rows("the rows of the base predictions, one a node", &probabilities)?;
        Ok(Self { base_predictions: Some(probabilities), ..self })
    }

    /// The graph.
    pub fn graph(&self) -> &'a Graph<'a> {
        self.graph
    }

    /// The node features, if there are any.
    pub fn features(&self) -> Option<&NodeFeatures<'a>> {
        self.features.as_ref()
    }

    /// The base predictions, if there are any.
    pub fn base_predictions(&self) -> Option<&NodeFeatures<'a>> {
        self.base_predictions.as_ref()
    }

    /// The same features and base predictions on another graph of the same nodes.
    pub(crate) fn replace_graph(&self, graph: &'a Graph<'a>) -> Self {
        Self { graph, full_graph: None, ..self.clone() }
    }

    pub(crate) fn replace_full_graph(&self, full_graph: Option<&'a FullGraph<'a>>) -> Self {
        Self { full_graph, ..self.clone() }
    }

    /// The graph that a method multiplies by.
    pub(crate) fn adjacency(&self) -> Adjacency<'a> {
        Adjacency { graph: self.graph, full: self.full_graph }
    }

    /// The dataset of `adjacency` alone.
    pub(crate) fn from_adjacency(adjacency: Adjacency<'a>) -> Self {
        Self::new(adjacency.graph).replace_full_graph(adjacency.full)
    }

    /// Fails if there are base predictions, which `operation` cannot separate from their labels.
    pub(crate) fn check_no_base_predictions(&self, operation: &str) -> Result<()> {
        let problem = format!(
            "{operation} cannot use base predictions, because their model may have been trained on \
             the labels that are held out: give the model's inputs as features instead"
        );
        self.base_predictions.as_ref().map_or(Ok(()), |_| Err(Error::Unsupported(problem.into())))
    }

    fn check_rows(&self, what: &'static str, matrix: &NodeFeatures<'_>) -> Result<()> {
        require_size(what, self.graph.node_count(), matrix.node_count())?;
        let has_rows = (0..matrix.node_count()).any(|node| matrix.has_row(node));
        require(has_rows, "the number of nodes that have a row", 0, "at least 1")
    }
}

impl<'a> From<&'a Graph<'_>> for Dataset<'a> {
    fn from(graph: &'a Graph<'_>) -> Self {
        Self::new(graph)
    }
}

impl<'a> From<&Dataset<'a>> for Dataset<'a> {
    fn from(dataset: &Dataset<'a>) -> Self {
        dataset.clone()
    }
}
