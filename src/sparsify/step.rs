//! One step of DiSRe: importance sampling of a part's edges by leverage score, with reweighting.

use std::borrow::Cow;

use rand_distr::{Binomial, Distribution};

use super::calibrate::calibrate_degrees;
use super::method::Method;
use super::part::{Part, PartView, Provenance};
use super::sketch::LeverageSketch;
use super::system::local_leverage;
use crate::graph::Graph;
use crate::graph::sampling::{
    CsrBuffers, EdgeSelection, hash_node_pair, map_entries, sample_edge_uniform,
};
use crate::util::error::{Result, require};
use crate::util::memory::Buffer;
use crate::util::progress::Progress;
use crate::util::random::{self, mix};

/// The factor on the non-local term of a resistance, under the calibrated method.
pub(super) const NON_LOCAL_FACTOR: f64 = 4.0;
/// A step that would keep at least this fraction of the edges is skipped, to avoid its error.
const SKIP_THRESHOLD: f64 = 0.8;
/// The same threshold for a part that has already been sampled, and so is not exact.
const RESAMPLE_SKIP_THRESHOLD: f64 = 0.92;
/// The search for an oversampling stops once this fraction of the edge budget is used.
const MIN_BUDGET_USE: f64 = 0.995;

/// How many edges a step keeps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Size {
    Oversampling(f64),
    Edges(usize),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub method: Method,
    pub ridge: f64,
    pub size: Size,
    /// The ε of the input part, for which the paper's resistance estimate corrects.
    pub input_epsilon: f64,
    pub reconnect: bool,
    pub seed: u64,
}

impl Step {
    pub fn reduce_graph<'a>(&self, graph: Graph<'a>, progress: &Progress) -> Result<Part<'a>> {
        let graph = graph.without_relations();
        self.reduce(Part::from_graph(graph, self.method, self.ridge), progress)
    }

    pub fn reduce<'a>(&self, part: Part<'a>, progress: &Progress) -> Result<Part<'a>> {
        progress.check()?;
        let degrees = match part.history {
            Some(_) => Cow::Owned(part.graph.degrees()),
            None => Cow::Borrowed(&part.degrees[..]),
        };
        let scorer = EdgeScorer::new(&part, &degrees);
        let skip_threshold =
            if part.history.is_some() { RESAMPLE_SKIP_THRESHOLD } else { SKIP_THRESHOLD };
        let should_skip = match self.size {
            Size::Oversampling(oversampling) => {
                scorer.estimate_kept_fraction(oversampling) >= skip_threshold
            }
            Size::Edges(budget) => part.graph.edge_count() <= budget,
        };
        if should_skip {
            return Ok(part);
        }
        self.check_budget(&part.graph)?;

        let key = mix(self.seed, part.origin.key);
        let scores = scorer.compute_scores(self.input_epsilon, mix(key, 0), progress)?;
        self.sample_part(&part, &scores, key, progress)
    }

    /// Samples the edges of `part` by their `scores`, with the draws of `mix(key, 1)`.
    pub fn sample_part(
        &self,
        part: &Part<'_>,
        scores: &[f32],
        key: u64,
        progress: &Progress,
    ) -> Result<Part<'static>> {
        let sampler = |oversampling| EdgeSampler::new(part, scores, oversampling, mix(key, 1));
        let select = |oversampling| {
            progress.report("sampling", 0, None)?;
            let mut selection = sampler(oversampling).select()?;
            if self.reconnect {
                selection.reconnect();
            }
            Ok(selection)
        };
        let (oversampling, selection) = match self.size {
            Size::Oversampling(oversampling) => (oversampling, select(oversampling)?),
            Size::Edges(budget) => search_oversampling(budget, part.count_non_isolated(), &select)?,
        };
        let sampler = sampler(oversampling);
        let mut kept = sampler.reweight(&selection)?;
        if matches!(part.origin.method, Method::Calibrated | Method::Degree) {
            calibrate_degrees(&mut kept, &part.degrees, progress)?;
        }
        let (graph, history) = kept.into_graph()?;
        Ok(Part { graph, history, degrees: part.degrees.clone(), origin: sampler.origin })
    }

    /// Fails if the edge budget cannot hold a spanning forest of `graph`.
    pub fn check_budget(&self, graph: &Graph<'_>) -> Result<()> {
        let node_count = graph.node_count();
        match self.size {
            Size::Edges(budget) if self.reconnect && budget < node_count - 1 => {
                let forest_size = node_count - graph.components().count();
                let requirement = format_args!(
                    "enough to keep the graph connected, which takes at least {forest_size}: {} would \
                     do for any graph on these {node_count} nodes, and about {} gives an ε near 0.3",
                    node_count - 1,
                    20 * node_count
                );
                require(budget >= forest_size, "edges", budget, requirement)
            }
            _ => Ok(()),
        }
    }
}

/// The largest oversampling found whose selection fits in `budget`, with that selection.
fn search_oversampling<'a>(
    budget: usize,
    node_count: usize,
    select: &dyn Fn(f64) -> Result<EdgeSelection<'a>>,
) -> Result<(f64, EdgeSelection<'a>)> {
    const MAX_ITERATIONS: usize = 40;
    let (mut lower, mut upper, mut best) = (0.0, f64::INFINITY, None);
    let mut guess = budget as f64 / node_count as f64;
    for _ in 0..MAX_ITERATIONS {
        let selection = select(guess)?;
        let used = selection.edge_count() as f64 / budget as f64;
        if used <= 1.0 {
            (lower, best) = (guess, Some(selection));
        } else {
            upper = guess;
        }
        if (MIN_BUDGET_USE..=1.0).contains(&used) || upper < 1.001 * lower {
            break;
        }
        // The edge count is sublinear in the oversampling, since probabilities saturate at 1.
        let shortfall = (MIN_BUDGET_USE.midpoint(1.0) / used).clamp(0.1, 10.0);
        guess *= shortfall * shortfall.sqrt();
        if guess <= lower || guess >= upper {
            guess = (lower * upper).sqrt();
        }
    }
    Ok((lower, best.map_or_else(|| select(0.0), Ok)?))
}

/// Scores edges. An edge's score times the oversampling is its inclusion probability.
struct EdgeScorer<'a> {
    part: &'a Part<'a>,
    view: PartView<'a>,
    /// The degrees at the current weights.
    degrees: &'a [f64],
    inverse_degrees: Vec<f64>,
    /// The number of nodes that have an edge.
    non_isolated_count: usize,
}

impl<'a> EdgeScorer<'a> {
    fn new(part: &'a Part<'a>, degrees: &'a [f64]) -> Self {
        let inverse_degrees =
            degrees.iter().map(|degree| (degree + part.origin.ridge).recip()).collect();
        let non_isolated_count = part.count_non_isolated();
        Self {
            part,
            view: PartView::new(part, part.origin),
            degrees,
            inverse_degrees,
            non_isolated_count,
        }
    }

    /// The score under a method that needs no linear solve, and a lower bound under the others.
    fn score_locally(&self, node: usize, target: usize, entry: usize) -> f64 {
        let weight = self.view.rows.weight_at(entry);
        let (first, second) = (self.inverse_degrees[node], self.inverse_degrees[target]);
        match self.part.origin.method {
            Method::Calibrated | Method::Paper => local_leverage(weight, first, second),
            Method::Degree => f64::from(weight) * (first + second),
            Method::Kn => f64::from(weight) * first.max(second),
            Method::Uniform => {
                let survival = f64::from(self.view.history(entry));
                self.non_isolated_count as f64 / self.part.input_edges() as f64 / survival
            }
        }
    }

    /// A lower bound on the fraction of edges that would be kept, from a fixed sample.
    fn estimate_kept_fraction(&self, oversampling: f64) -> f64 {
        const SAMPLE_SIZE: usize = 1 << 12;
        let rows = self.view.rows;
        let entry_count = rows.targets().len();
        if entry_count == 0 {
            return 1.0;
        }
        let probability = |draw: usize| {
            let entry = (mix(0, draw as u64) % entry_count as u64) as usize;
            let node = rows.offsets().partition_point(|&offset| offset <= entry) - 1;
            let target = rows.targets()[entry] as usize;
            (oversampling * self.score_locally(node, target, entry)).min(1.0)
        };
        (0..SAMPLE_SIZE).map(probability).sum::<f64>() / SAMPLE_SIZE as f64
    }

    fn compute_scores(
        &self,
        input_epsilon: f64,
        key: u64,
        progress: &Progress,
    ) -> Result<Buffer<f32>> {
        let (graph, ridge) = (&self.part.graph, self.part.origin.ridge);
        match self.part.origin.method {
            Method::Calibrated => {
                let sketch = LeverageSketch {
                    ridge,
                    round_count: 1,
                    non_local_factor: NON_LOCAL_FACTOR,
                    presparsify: true,
                };
                sketch.estimate_leverages(graph, self.degrees, key, progress)
            }
            Method::Paper => {
                let ridge = (1.0 + input_epsilon) * ridge;
                let sketch = LeverageSketch {
                    ridge,
                    round_count: 2,
                    non_local_factor: 1.0,
                    presparsify: false,
                };
                let mut scores = sketch.estimate_leverages(graph, self.degrees, key, progress)?;
                scores.iter_mut().for_each(|score| *score *= 1.0 - input_epsilon as f32);
                Ok(scores)
            }
            Method::Degree | Method::Kn | Method::Uniform => {
                map_entries(graph.csr(), |node, to, entry| {
                    self.score_locally(node, to, entry) as f32
                })
            }
        }
    }
}

/// The random draws of one step at one oversampling.
///
/// The paper gives an edge its original weight a, q copies and a probability p. Only q and the
/// current weight w = a·q / (q̄·p) are stored, because a copy's probability p′/p is q̄·(w/q)·R.
struct EdgeSampler<'a> {
    view: PartView<'a>,
    scores: &'a [f32],
    oversampling: f64,
    key: u64,
    /// The origin of the output part.
    origin: Provenance,
}

impl<'a> EdgeSampler<'a> {
    fn new(part: &'a Part<'_>, scores: &'a [f32], oversampling: f64, key: u64) -> Self {
        let origin =
            Provenance { oversampling: part.origin.oversampling.min(oversampling), ..part.origin };
        Self { view: PartView::new(part, origin), scores, oversampling, key, origin }
    }

    /// The edge's inclusion probability, or under the paper's method its expected surviving copies.
    #[inline(always)]
    fn expected_count(&self, entry: usize) -> f64 {
        self.oversampling * f64::from(self.scores[entry])
    }

    fn select(&self) -> Result<EdgeSelection<'a>> {
        if self.origin.method == Method::Paper {
            return EdgeSelection::new(self.view.rows, |node, target, entry| {
                self.count_copies_after_first(node, target, entry).is_some()
            });
        }
        EdgeSelection::new(
            self.view.rows,
            #[inline(always)]
            |node, target, entry| {
                sample_edge_uniform(self.key, node, target) < self.expected_count(entry)
            },
        )
    }

    fn reweight(&self, selection: &EdgeSelection<'_>) -> Result<CsrBuffers> {
        selection.build_csr(true, |node, target, entry, is_pinned| {
            let (weight, history) = (self.view.rows.weight_at(entry), self.view.history(entry));
            if is_pinned {
                (weight, history)
            } else if self.origin.method == Method::Paper {
                let copies = self.sample_copy_count(node, target, entry);
                let expected_count = self.expected_count(entry).min(history.into());
                let revised = (f64::from(weight) * copies / expected_count) as f32;
                (revised.max(weight.min(f32::MIN_POSITIVE)), copies as f32)
            } else {
                let probability = self.expected_count(entry).min(1.0) as f32;
                (weight / probability, history * probability)
            }
        })
    }

    fn copy_probability(&self, entry: usize) -> f64 {
        (self.expected_count(entry) / f64::from(self.view.history(entry))).min(1.0)
    }

    /// The number of copies after the first survivor, if there is one. The first survivor's index
    /// is geometric, so one uniform draw decides whether the edge is kept.
    fn count_copies_after_first(&self, node: usize, target: usize, entry: usize) -> Option<u64> {
        let uniform = sample_edge_uniform(self.key, node, target);
        if uniform >= self.expected_count(entry) {
            return None;
        }
        let before = ((-uniform).ln_1p() / (-self.copy_probability(entry)).ln_1p()) as u64;
        (self.view.history(entry) as u64).checked_sub(before.saturating_add(1))
    }

    /// A draw from Binomial(q, p′/p), given that it is not zero.
    fn sample_copy_count(&self, node: usize, target: usize, entry: usize) -> f64 {
        let others = self.count_copies_after_first(node, target, entry).unwrap_or(0);
        let mut random = random::create_generator(hash_node_pair(self.key, node, target), 0);
        let binomial = Binomial::new(others, self.copy_probability(entry));
        1.0 + binomial.map_or(0, |binomial| binomial.sample(&mut random)) as f64
    }
}
