//! The entry points of the default method.

use super::model::Model;
use crate::dataset::{Dataset, Seeds};
use crate::graph::Graph;
use crate::propagator::{Propagation, Propagator};
use crate::util::error::Result;
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// Learns from the seeds how labels spread on this graph. It has no parameter to tune.
///
/// It takes classes, label sets and real values. For classes its scores are calibrated
/// probabilities, and the [`Run`](crate::Run) reports the stacking weights and the accuracy on
/// held-out seeds. Seeds that all have the same label are an error.
///
/// ```
/// use propagraph::{Propagator, Seeds, auto::Auto, graph::generate::Planted};
///
/// let (graph, classes) = Planted::new(2000, 20_000).classes(3).generate()?;
/// let seeds = Seeds::from_classes(classes.iter().copied().enumerate().take(100))?;
/// let result = Auto::new().propagate(&graph, &seeds)?;
/// assert_eq!(result.class_of(1000), Some(classes[1000]));
/// assert!(result.run().held_out_accuracy.is_some_and(|accuracy| accuracy > 0.9));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[doc(alias("stacked generalisation", "stacking"))]
pub struct Auto {
    pub(super) random_seed: u64,
}

impl Auto {
    /// The method with random seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the random seed of the cross-validation folds and the node samples.
    #[must_use]
    pub fn seed(self, random_seed: u64) -> Self {
        Self { random_seed }
    }

    /// Learns the stacking weights by cross-validation on `seeds`, without labelling any node.
    pub fn fit(&self, dataset: &Dataset<'_>, seeds: &Seeds) -> Result<Model> {
        self.fit_with(dataset, seeds, &Progress::new())
    }

    /// [`Auto::fit`], reporting to `progress` and stopping if it is cancelled.
    pub fn fit_with(
        &self,
        dataset: &Dataset<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Model> {
        run_in_pool(dataset.graph().edge_count(), || {
            Model::fit(dataset, seeds, self.random_seed, progress, |model, _| Ok(model))
        })
    }
}

impl Propagator for Auto {
    fn name(&self) -> &'static str {
        "auto"
    }

    fn propagate_with(
        &self,
        graph: &Graph<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        self.propagate_dataset_with(&Dataset::new(graph), seeds, progress)
    }

    fn uses_features(&self) -> bool {
        true
    }

    fn propagate_dataset_with(
        &self,
        dataset: &Dataset<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        run_in_pool(dataset.graph().edge_count(), || {
            Model::fit(dataset, seeds, self.random_seed, progress, |model, problem| match problem {
                Some(problem) => model.predict_problem(problem),
                None => model.predict_with(dataset, progress),
            })
        })
    }
}
