//! The DiSRe builder: its options, and spectral sparsification of a graph in memory or in shards.

use super::measure::measure_epsilon;
use super::method::Method;
use super::part::Part;
use super::sparsifier::{Accuracy, Sparsifier};
use super::step::{Size, Step};
use super::tree::MergeTree;
use crate::graph::Graph;
use crate::util::error::{Error, Result, require, require_non_negative, require_positive};
use crate::util::progress::Progress;

/// The calibrated method has ε ≈ `EPSILON_COEFFICIENT` / √oversampling, for oversampling ≥ 16.
const EPSILON_COEFFICIENT: f64 = 1.4;
/// A measured ε is a lower bound, so the true ε may be 5% larger. A failed attempt is retried.
const MEASURED_MARGIN: Margin = Margin { factor: 1.05, min_oversampling: 10.0 };
/// An ε that cannot be measured is estimated from `EPSILON_COEFFICIENT` alone.
const ESTIMATED_MARGIN: Margin = Margin { factor: 1.25, min_oversampling: 16.0 };

/// The safety margin below the requested ε.
#[derive(Clone, Copy)]
struct Margin {
    factor: f64,
    min_oversampling: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Target {
    Epsilon(f64),
    Size(Size),
}

/// Distributed sequential resparsification: builds an (ε, γ)-sparsifier.
///
/// The size is set by the last of [`epsilon`](Self::epsilon), [`edges`](Self::edges) and
/// [`oversampling`](Self::oversampling). The default is an oversampling of 20, for an ε near 0.3.
///
/// ```
/// use propagraph::{graph::generate, sparsify::Disre};
///
/// let graph = generate::bridged_cliques(2, 200, 1.0)?;
/// let sparsifier = Disre::new().epsilon(0.4).sparsify(&graph)?;
/// assert!(sparsifier.graph().edge_count() < graph.edge_count() / 4);
/// assert_eq!(sparsifier.graph().weight(199, 200), Some(1.0)); // the bridge
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Disre {
    method: Method,
    target: Target,
    pub(super) gamma: Option<f64>,
    delta: f64,
    reconnect: bool,
    tree: MergeTree,
    pub(super) memory: Option<usize>,
    seed: u64,
}

impl Default for Disre {
    fn default() -> Self {
        Self {
            method: Method::default(),
            target: Target::Size(Size::Oversampling(20.0)),
            gamma: None,
            delta: 0.1,
            reconnect: true,
            tree: MergeTree::default(),
            memory: None,
            seed: 0,
        }
    }
}

impl Disre {
    /// The calibrated method at an oversampling of 20, with no ridge.
    pub fn new() -> Self {
        Self::default()
    }

    /// How edges are scored and sampled.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets the target ε, between 0 and 1.
    ///
    /// For a graph in memory, ε is measured, and more edges are kept until it is met with a 5%
    /// margin. For a stream or a tree of parts it cannot be measured, and the margin is 25%.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { target: Target::Epsilon(epsilon), ..self }
    }

    /// Keeps at most this many edges, and nearly that many.
    pub fn edges(self, edges: usize) -> Self {
        Self { target: Target::Size(Size::Edges(edges)), ..self }
    }

    /// Keeps each edge with probability `oversampling` times its leverage, which leaves about that
    /// many edges per node.
    pub fn oversampling(self, oversampling: f64) -> Self {
        Self { target: Target::Size(Size::Oversampling(oversampling)), ..self }
    }

    /// The ridge γ, in the unit of the weights. It saves edges once it nears the typical degree.
    ///
    /// The default is zero, or in [`Sparsified`](super::Sparsified) what is safe for the learner.
    pub fn gamma(self, gamma: f64) -> Self {
        Self { gamma: Some(gamma), ..self }
    }

    /// Theorem 1's failure probability δ, for [`Method::Paper`] with an ε. The default is 0.1.
    pub fn delta(self, delta: f64) -> Self {
        Self { delta, ..self }
    }

    /// Whether dropped edges are restored, heaviest first, until no component is split. On by
    /// default, because a ridge would otherwise disconnect nodes.
    pub fn reconnect(self, reconnect: bool) -> Self {
        Self { reconnect, ..self }
    }

    /// The merge tree of [`Disre::sparsify`]. The default, one leaf, is fastest.
    pub fn tree(self, tree: MergeTree) -> Self {
        Self { tree, ..self }
    }

    /// The maximum bytes that [`Disre::sparsify_stream`] may hold, including its result and its
    /// [source's share](Disre::memory_for_source).
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// The random seed. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fails if an option is out of range. Every run calls this; call it before a long read.
    pub fn check(&self) -> Result<()> {
        let require_fraction = |name, value: f64, example| {
            let requirement = format_args!("between 0 and 1, such as {example}");
            require(value > 0.0 && value < 1.0, name, value, requirement)
        };
        match self.target {
            Target::Epsilon(epsilon) => require_fraction("epsilon", epsilon, 0.3)?,
            Target::Size(Size::Oversampling(value)) => require_positive("oversampling", value)?,
            Target::Size(Size::Edges(edges)) => {
                require(edges > 0, "edges", edges, "positive: 20 per node gives an ε near 0.3")?;
            }
        }
        require_fraction("delta", self.delta, 0.1)?;
        require_non_negative("gamma", self.ridge())?;
        self.tree.check()
    }

    /// Sparsifies a graph in memory. One that is already sparse enough is returned unchanged.
    pub fn sparsify<'a>(&self, graph: &Graph<'a>) -> Result<Sparsifier<'a>> {
        self.sparsify_with(graph, &Progress::new())
    }

    /// [`Disre::sparsify`], reporting to `progress` and stopping if it is cancelled.
    pub fn sparsify_with<'a>(
        &self,
        graph: &Graph<'a>,
        progress: &Progress,
    ) -> Result<Sparsifier<'a>> {
        self.check()?;
        let mut step = self.build_step(graph.node_count(), MEASURED_MARGIN);
        step.check_budget(graph)?;
        loop {
            let root = self.tree.reduce_graph(graph, &step, progress)?;
            let (Target::Epsilon(target_epsilon), Size::Oversampling(oversampling), Some(_)) =
                (self.target, step.size, root.history())
            else {
                return Ok(self.build_sparsifier(root));
            };
            let measured = measure_epsilon(graph, &root.graph, self.ridge(), progress)?;
            let excess = MEASURED_MARGIN.factor * measured / target_epsilon;
            if excess <= 1.0 {
                return Ok(Sparsifier::new(root, Accuracy::Measured(measured)));
            }
            // The loop terminates: a large enough oversampling leaves the graph unchanged.
            let growth = (1.1 * excess * excess).min(4.0);
            step.size = Size::Oversampling(oversampling * growth);
        }
    }

    /// The part for one shard of a graph's edges, sparsified unless most edges would be kept.
    ///
    /// Shards share one node numbering, and a pair that is in several has the sum of its weights.
    /// This and [`Disre::merge`] are pure: the same settings and inputs give the same bits, in any
    /// process and on any number of threads.
    ///
    /// ```
    /// use propagraph::sparsify::{Disre, Part};
    /// use propagraph::{Graph, Progress};
    ///
    /// let (disre, progress) = (Disre::new().oversampling(10.0), Progress::new());
    /// let shard = |parity| {
    ///     let pairs = (0..200).flat_map(|to| (0..to).map(move |from| (from, to, 1.0)));
    ///     Graph::from_edges(200, pairs.filter(move |edge| edge.0 % 2 == parity))
    /// };
    /// let here = disre.leaf(&shard(0)?, &progress)?;
    /// let sent = disre.leaf(&shard(1)?, &progress)?.to_bytes();
    /// let root = disre.merge(here, Part::from_bytes(&sent)?, &progress)?;
    /// assert!(disre.finish(root)?.graph().edge_count() < 3000);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn leaf<'a>(&self, shard: &Graph<'a>, progress: &Progress) -> Result<Part<'a>> {
        self.build_unmeasured_step(shard.node_count())?.reduce_graph(shard.clone(), progress)
    }

    /// Merges two parts and resparsifies their union. Their order does not matter.
    pub fn merge(
        &self,
        left: Part<'_>,
        right: Part<'_>,
        progress: &Progress,
    ) -> Result<Part<'static>> {
        let step =
            self.build_unmeasured_step(left.graph.node_count().max(right.graph.node_count()))?;
        self.check_origin(&left)?;
        self.check_origin(&right)?;
        step.reduce(left.union(right)?, progress)
    }

    /// The sparsifier that the root of a merge tree holds.
    pub fn finish<'a>(&self, root: Part<'a>) -> Result<Sparsifier<'a>> {
        self.check()?;
        self.check_origin(&root)?;
        Ok(self.build_sparsifier(root))
    }

    fn ridge(&self) -> f64 {
        self.gamma.unwrap_or(0.0)
    }

    /// The step for streams and shards, whose ε cannot be measured against the whole graph.
    pub(super) fn build_unmeasured_step(&self, node_count: usize) -> Result<Step> {
        self.check()?;
        let is_predictable = matches!(self.method, Method::Calibrated | Method::Paper);
        if matches!(self.target, Target::Epsilon(_)) && !is_predictable {
            let message = format!(
                "the ε of the {} method can only be measured, which needs the whole graph in \
                 memory: give an oversampling or an edge budget, or use the calibrated method",
                self.method
            );
            return Err(Error::Unsupported(message.into()));
        }
        Ok(self.build_step(node_count, ESTIMATED_MARGIN))
    }

    fn build_step(&self, node_count: usize, margin: Margin) -> Step {
        let (size, input_epsilon) = match self.target {
            Target::Size(size) => (size, 0.0),
            Target::Epsilon(epsilon) if self.method == Method::Paper => {
                (Size::Oversampling(self.compute_theorem_copies(epsilon, node_count)), epsilon)
            }
            Target::Epsilon(epsilon) => {
                let oversampling = (margin.factor * EPSILON_COEFFICIENT / epsilon).powi(2);
                (Size::Oversampling(oversampling.max(margin.min_oversampling)), 0.0)
            }
        };
        let Self { method, reconnect, seed, .. } = *self;
        Step { method, ridge: self.ridge(), size, input_epsilon, reconnect, seed }
    }

    /// Theorem 1's q̄.
    fn compute_theorem_copies(&self, epsilon: f64, node_count: usize) -> f64 {
        let rho = (1.0 + 3.0 * epsilon) / (1.0 - epsilon);
        (26.0 * rho * (3.0 * node_count as f64 / self.delta).ln() / (epsilon * epsilon)).ceil()
    }

    fn check_origin(&self, part: &Part<'_>) -> Result<()> {
        let (method, ridge) = (part.origin.method, part.origin.ridge);
        if (method, ridge) == (self.method, self.ridge()) {
            return Ok(());
        }
        Err(Error::Unsupported(format!(
            "the part was made by the {method} method with gamma {ridge}, and cannot be used by \
             the {} method with gamma {}",
            self.method,
            self.ridge()
        ).into()))
    }

    /// The sparsifier of `root`, with ε estimated from the oversampling where possible.
    pub(super) fn build_sparsifier<'a>(&self, root: Part<'a>) -> Sparsifier<'a> {
        let oversampling = root.origin.oversampling;
        let accuracy = match (self.method, self.target) {
            _ if root.history.is_none() => Accuracy::Exact,
            (Method::Paper, Target::Epsilon(epsilon))
                if oversampling >= self.compute_theorem_copies(epsilon, 1) =>
            {
                Accuracy::Estimated(epsilon)
            }
            (Method::Calibrated, _) if oversampling >= ESTIMATED_MARGIN.min_oversampling => {
                Accuracy::Estimated(
                    ESTIMATED_MARGIN.factor * EPSILON_COEFFICIENT / oversampling.sqrt(),
                )
            }
            _ => Accuracy::Unknown,
        };
        Sparsifier::new(root, accuracy)
    }
}
