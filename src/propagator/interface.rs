//! The trait that every method implements.

use sprs::{CsMatViewI, SpIndex};

use super::propagation::Propagation;
use crate::dataset::{Dataset, Seeds};
use crate::graph::{Element, Graph};
use crate::util::error::{Error, Result};
use crate::util::message::message;
use crate::util::progress::Progress;

/// A method that labels a whole graph from a few seeds.
///
/// Every method keeps the seeds' classes, returns no NaN, marks nodes with no path to a seed as
/// unreached, and gives the same bits on any number of threads. With default parameters, scaling
/// all weights changes no label, except for [`Slp::paper`](crate::Slp::paper), whose step size is
/// absolute. Rounding can still decide a near tie in [`Auto`](crate::Auto).
///
/// ```
/// use propagraph::{Graph, Propagator, Seeds, Slp};
///
/// let graph = Graph::from_edges(5, [(0, 1, 3.0), (1, 2, 1.0), (3, 4, 1.0)])?;
/// let method: Box<dyn Propagator> = Box::new(Slp::new());
/// let result = method.propagate(&graph, &Seeds::from_classes([(0, 7), (2, 9)])?)?;
/// assert_eq!(result.class_of(1), Some(7));
/// assert_eq!(result.class_of(4), None);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub trait Propagator: Send + Sync {
    /// The method's name, as the command line spells it.
    fn name(&self) -> &'static str;

    /// Labels the graph, reporting to `progress` and stopping if it is cancelled.
    ///
    /// A method of your own can end with [`Propagation::from_scores`] or
    /// [`Propagation::from_probabilities`].
    fn propagate_with(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation>;

    /// Labels the graph.
    fn propagate(&self, graph: &Graph<'_>, seeds: &Seeds) -> Result<Propagation> {
        self.propagate_with(graph, seeds, &Progress::new())
    }

    /// Labels the nodes of a [`Dataset`].
    fn propagate_dataset(&self, dataset: &Dataset<'_>, seeds: &Seeds) -> Result<Propagation> {
        self.propagate_dataset_with(dataset, seeds, &Progress::new())
    }

    /// [`Propagator::propagate_dataset`], reporting to `progress` and stopping if it is cancelled.
    ///
    /// Unless a method overrides this, features and base predictions are errors, never ignored.
    fn propagate_dataset_with(
        &self,
        dataset: &Dataset<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        check_graph_only(self.name(), dataset)?;
        self.propagate_with(dataset.graph(), seeds, progress)
    }

    /// Whether the method overrides [`Propagator::propagate_dataset_with`] to use node features.
    /// An evaluation gives other methods the graph alone.
    fn uses_features(&self) -> bool {
        false
    }

    /// Labels the graph of a symmetric sprs matrix. For several runs, make a [`Graph`] once.
    fn propagate_csr<N: Element, I: Element + SpIndex, P: Element + SpIndex>(
        &self,
        adjacency: CsMatViewI<'_, N, I, P>,
        seeds: &Seeds,
    ) -> Result<Propagation>
    where
        Self: Sized,
    {
        self.propagate(&Graph::try_from(adjacency)?, seeds)
    }

    /// The largest ridge γ that a sparsifier of `graph` may use without degrading this method.
    ///
    /// It is zero unless the method adds a multiple of the identity to the Laplacian.
    fn safe_ridge(&self, graph: &Graph<'_>) -> f64 {
        let _ = graph;
        0.0
    }
}

/// Fails if `dataset` has inputs that `method` would ignore, because it uses only the graph.
pub(crate) fn check_graph_only(method: &str, dataset: &Dataset<'_>) -> Result<()> {
    if dataset.features().or(dataset.base_predictions()).is_some() {
        return Err(Error::Unsupported(message!(
            "the method {} cannot use features or base predictions: leave them out, or pass --method=auto",
            method
        )));
    }
    Ok(())
}

macro_rules! forward_propagator {
    ($($pointer:ty),*) => {$(
        impl<P: Propagator + ?Sized> Propagator for $pointer {
            fn name(&self) -> &'static str {
                (**self).name()
            }

            fn propagate_with(
                &self,
                graph: &Graph<'_>,
                seeds: &Seeds,
                progress: &Progress,
            ) -> Result<Propagation> {
                (**self).propagate_with(graph, seeds, progress)
            }

            fn propagate_dataset_with(
                &self,
                dataset: &Dataset<'_>,
                seeds: &Seeds,
                progress: &Progress,
            ) -> Result<Propagation> {
                (**self).propagate_dataset_with(dataset, seeds, progress)
            }

            fn uses_features(&self) -> bool {
                (**self).uses_features()
            }

            fn safe_ridge(&self, graph: &Graph<'_>) -> f64 {
                (**self).safe_ridge(graph)
            }
        }
    )*};
}

forward_propagator!(&P, Box<P>);
