//! A `Propagator` adapter that runs a learner on a sparsifier, with products by the full graph.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use super::sparsifier::{Accuracy, Sparsifier};
use crate::dataset::{Dataset, Seeds};
use crate::graph::Graph;
use crate::laplacian::{FullGraph, GraphOperator};
use crate::propagator::{Propagation, Propagator};
use crate::util::error::{Result, format_count, require_size};
use crate::util::progress::Progress;

/// A learner that gives the full graph's labels, and stores only a sparsifier of it.
///
/// Run it on [`Sparsifier::graph`]. It is [`Sparsified`](super::Sparsified) for a sparsifier that
/// already exists, which must have the full graph's components.
///
/// ```
/// use propagraph::laplacian::EdgeStream;
/// use propagraph::sparsify::{Disre, Refined};
/// use propagraph::{Harmonic, Propagator, Seeds, graph::generate};
///
/// let grid = generate::grid(20, 40)?;
/// let sparsifier = Disre::new().sparsify_stream(grid.closure_edges(10)?)?;
/// let closure = EdgeStream::new(|| grid.closure_edges(10), sparsifier.input_degrees());
/// let method = Refined::new(Harmonic::new(), &sparsifier, &closure);
/// for node in [39, 799] {
///     let result = method.propagate(sparsifier.graph(), &Seeds::from_classes([(0, 0), (node, 1)])?)?;
///     assert!(result.class_of(38) == Some(1) && result.run().passes > 0);
/// }
/// # Ok::<(), propagraph::Error>(())
/// ```
pub struct Refined<'a, P> {
    learner: P,
    sparsifier: &'a Sparsifier<'a>,
    operator: &'a dyn GraphOperator,
    pass_limit: Option<usize>,
}

impl<'a, P: Propagator> Refined<'a, P> {
    /// `operator` multiplies by the graph that `sparsifier` was built from.
    pub fn new(
        learner: P,
        sparsifier: &'a Sparsifier<'a>,
        operator: &'a dyn GraphOperator,
    ) -> Self {
        Self { learner, sparsifier, operator, pass_limit: None }
    }

    /// See [`Sparsified::passes`](super::Sparsified::passes).
    #[must_use]
    pub fn passes(self, passes: usize) -> Self {
        Self { pass_limit: Some(passes), ..self }
    }
}

impl<P: Propagator> Propagator for Refined<'_, P> {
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
        let Self { sparsifier, operator, pass_limit, .. } = *self;
        let (expected, found) = (sparsifier.graph(), dataset.graph());
        require_size("the sparsifier's node count", expected.node_count(), found.node_count())?;
        require_size("the sparsifier's edge count", expected.edge_count(), found.edge_count())?;
        let full = FullGraph {
            operator,
            degrees: sparsifier.input_degrees(),
            edge_count: sparsifier.input_edges(),
            pass_limit,
            progress,
            pass_count: 0.into(),
            is_unconverged: false.into(),
        };
        let is_exact = sparsifier.accuracy() == Accuracy::Exact;
        let is_refined = !is_exact && pass_limit != Some(0);
        let dataset = dataset.replace_full_graph(is_refined.then_some(&full));
        let mut result = self.learner.propagate_dataset_with(&dataset, seeds, progress)?;

        let run = result.run_mut();
        run.passes = full.pass_count.load(Relaxed);
        run.notes.push(format!("sparsifier: {sparsifier}"));
        let passes = format_count(run.passes, "pass");
        run.notes.extend((!is_exact).then(|| match run.passes {
            0 => format!(
                "not refined: the method {} ran on the sparsifier alone, so its labels can differ \
                 from those on the full graph",
                run.method
            ),
            _ if full.is_unconverged.load(Relaxed) => format!(
                "refined by {passes} over the full graph, but the result had not settled: raise \
                 passes, or keep more edges"
            ),
            _ => format!("refined by {passes} over the full graph"),
        }));
        Ok(result)
    }
}

impl<P: fmt::Debug> fmt::Debug for Refined<'_, P> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Refined").field("learner", &self.learner).finish_non_exhaustive()
    }
}
