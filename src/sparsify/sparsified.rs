//! A `Propagator` adapter that sparsifies a graph, runs a learner on it, and refines the result.

use super::disre::Disre;
use super::refined::Refined;
use super::sparsifier::Sparsifier;
use crate::dataset::{Dataset, Seeds};
use crate::graph::{EdgeSource, Graph};
use crate::laplacian::{EdgeStream, GraphOperator};
use crate::propagator::{Propagation, Propagator};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// A learner that runs on a sparsifier of the graph, and is refined by passes over the full graph.
///
/// The exact learners, [`Slp::new`](crate::Slp::new) and [`Auto`](crate::Auto) then give the full
/// graph's labels, and [`Run::passes`](crate::Run::passes) counts the passes. Any other method runs
/// on the sparsifier alone, and its result has a note that says so.
///
/// Unless the [`Disre`] has a γ of its own, it gets the learner's
/// [`safe_ridge`](Propagator::safe_ridge), or zero to refine a graph with unlabelled nodes.
/// Sparsifying costs more than one solve, so for several
/// sets of seeds make the [`sparsifier`](Self::sparsifier) once, and use [`Refined`].
///
/// ```
/// use propagraph::sparsify::{Disre, Sparsified};
/// use propagraph::{Propagator, Seeds, graph::generate, solvers::Hfs};
///
/// let graph = generate::bridged_cliques(2, 100, 1.0)?;
/// let method = Sparsified::new(Hfs::new(), Disre::new().epsilon(0.5));
/// let result = method.propagate(&graph, &Seeds::from_classes([(0, 0), (199, 1)])?)?;
/// assert_eq!(result.class_of(150), Some(1));
/// assert!((1..=8).contains(&result.run().passes));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Sparsified<P> {
    learner: P,
    disre: Disre,
    pass_limit: Option<usize>,
}

impl<P: Propagator> Sparsified<P> {
    /// Runs `learner` on the sparsifier that `disre` builds from each graph.
    pub fn new(learner: P, disre: Disre) -> Self {
        Self { learner, disre, pass_limit: None }
    }

    /// Limits each solve, run of epochs or diffusion to this many passes over the full graph.
    ///
    /// Zero gives the paper's estimator: the learner on the sparsifier alone. Without a limit, an
    /// exact learner stops when a pass changes at most 0.1% of the labels, and the other methods
    /// take every step on the full graph. With one, it continues up to the limit or its tolerance.
    #[must_use]
    pub fn passes(self, passes: usize) -> Self {
        Self { pass_limit: Some(passes), ..self }
    }

    /// The wrapped learner.
    pub fn learner(&self) -> &P {
        &self.learner
    }

    /// The sparsifier for the learner's `safe_ridge`. It does not depend on the seeds.
    ///
    /// Under a [memory budget](Disre::memory) the graph is streamed, which suits a mapped file.
    pub fn sparsifier<'a>(&self, graph: &Graph<'a>, progress: &Progress) -> Result<Sparsifier<'a>> {
        self.sparsify_graph(graph, self.learner.safe_ridge(graph), progress)
    }

    fn sparsify_graph<'a>(
        &self,
        graph: &Graph<'a>,
        default_gamma: f64,
        progress: &Progress,
    ) -> Result<Sparsifier<'a>> {
        let disre = self.build_disre().gamma(self.disre.gamma.unwrap_or(default_gamma));
        match disre.memory {
            Some(_) => disre.sparsify_stream_with(graph.into(), progress),
            None => disre.sparsify_with(graph, progress),
        }
    }

    /// Labels a graph that is never stored. `open` is called to sparsify it, and again for each pass.
    ///
    /// With zero [`passes`](Self::passes) it is called once. γ is zero unless the [`Disre`] has one.
    pub fn propagate_stream<'a>(
        &self,
        open: impl Fn() -> Result<EdgeSource<'a>> + Send + Sync,
        seeds: &Seeds,
    ) -> Result<Propagation> {
        self.propagate_stream_with(open, seeds, &Progress::new())
    }

    /// [`Sparsified::propagate_stream`], reporting to `progress` and stopping if it is cancelled.
    pub fn propagate_stream_with<'a>(
        &self,
        open: impl Fn() -> Result<EdgeSource<'a>> + Send + Sync,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        let sparsifier = self.build_disre().sparsify_stream_with(open()?, progress)?;
        #[allow(clippy::redundant_closure, reason = "it shortens the lifetime of the edges")]
        let stream = EdgeStream::new(|| open(), sparsifier.input_degrees());
        self.build_refined(&sparsifier, &stream).propagate_with(sparsifier.graph(), seeds, progress)
    }

    /// Refinement needs a sparsifier with the full graph's components.
    fn build_disre(&self) -> Disre {
        let disre = self.disre.clone();
        if self.pass_limit == Some(0) { disre } else { disre.reconnect(true) }
    }

    fn build_refined<'a>(
        &self,
        sparsifier: &'a Sparsifier<'a>,
        operator: &'a dyn GraphOperator,
    ) -> Refined<'a, &P> {
        let refined = Refined::new(&self.learner, sparsifier, operator);
        self.pass_limit.into_iter().fold(refined, Refined::passes)
    }
}

impl<P: Propagator> Propagator for Sparsified<P> {
    fn name(&self) -> &'static str {
        self.learner.name()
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
        self.learner.uses_features()
    }

    fn propagate_dataset_with(
        &self,
        dataset: &Dataset<'_>,
        seeds: &Seeds,
        progress: &Progress,
    ) -> Result<Propagation> {
        let graph = dataset.graph();
        seeds.check_against(graph)?;
        // LapSmo has its ridge only at nodes with a value. Elsewhere γ weakens the preconditioner.
        let uses_ridge = self.pass_limit == Some(0) || seeds.nodes().len() == graph.node_count();
        let gamma = if uses_ridge { self.learner.safe_ridge(graph) } else { 0.0 };
        let sparsifier = self.sparsify_graph(graph, gamma, progress)?;
        let dataset = dataset.replace_graph(sparsifier.graph());
        let mut result = self
            .build_refined(&sparsifier, graph)
            .propagate_dataset_with(&dataset, seeds, progress)?;
        result.run_mut().notes.extend(graph.format_union_note("the sparsifier"));
        Ok(result)
    }
}
