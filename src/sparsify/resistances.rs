//! Ridge effective resistances: sketched for all edges, or exact for given node pairs.

use super::sketch::LeverageSketch;
use super::system::LANES;
use crate::graph::Graph;
use crate::linalg::PaddedMatrix;
use crate::solvers::Solver;
use crate::util::error::{Result, require, require_node, require_non_negative};
use crate::util::progress::Progress;

/// The residual tolerance of an exact solve. A resistance's error is about its square.
const EXACT_TOLERANCE: f64 = 1e-9;
const MAX_PROBES: usize = 1 << 12;

/// The resistance R(u, v) = (χᵤ − χᵥ)ᵀ(L + γI)⁺(χᵤ − χᵥ) between nodes.
///
/// An edge's *leverage* is its weight times its resistance: how much the graph depends on it, from
/// 0 to 1. The leverages add up to the effective dimension d_eff(γ).
///
/// ```
/// use propagraph::{Graph, sparsify::Resistances};
///
/// let graph = Graph::from_edges(5, [(0, 1, 1.0), (1, 2, 1.0), (3, 4, 1.0)])?;
/// let exact = Resistances::new().between(&graph, &[(0, 2), (0, 3)])?;
/// assert!((exact[0] - 2.0).abs() < 1e-9 && exact[1].is_infinite());
///
/// let clique = propagraph::graph::generate::bridged_cliques(1, 50, 1.0)?;
/// let estimate = Resistances::new().of_edges(&clique)?;
/// assert!((estimate.effective_dimension() - 49.0).abs() < 1.0);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Resistances {
    gamma: f64,
    probes: usize,
    seed: u64,
    progress: Progress,
}

impl Default for Resistances {
    fn default() -> Self {
        Self { gamma: 0.0, probes: 32, seed: 0, progress: Progress::new() }
    }
}

impl Resistances {
    /// Resistances with no ridge.
    pub fn new() -> Self {
        Self::default()
    }

    /// The ridge γ, equivalent to an edge of that weight from every node to ground.
    pub fn gamma(self, gamma: f64) -> Self {
        Self { gamma, ..self }
    }

    /// The number of random right-hand sides, rounded up to a multiple of 8. The default is 32.
    ///
    /// An estimate's relative error is at most about √(2 / probes), on a bridge, and far less on an
    /// edge between well-connected nodes.
    pub fn probes(self, probes: usize) -> Self {
        Self { probes, ..self }
    }

    /// The seed of the probes. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Reports to `progress`, and stops if it is cancelled.
    pub fn progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    /// An estimate for every edge, at the cost of one solve for each probe.
    pub fn of_edges(&self, graph: &Graph<'_>) -> Result<EdgeResistances> {
        require_non_negative("gamma", self.gamma)?;
        let in_range = (1..=MAX_PROBES).contains(&self.probes);
        require(in_range, "probes", self.probes, format_args!("from 1 to {MAX_PROBES}"))?;
        let round_count = self.probes.div_ceil(LANES);
        let sketch = LeverageSketch {
            ridge: self.gamma,
            round_count,
            non_local_factor: 1.0,
            presparsify: false,
        };
        let estimates =
            sketch.estimate_leverages(graph, &graph.degrees(), self.seed, &self.progress)?;
        let rows = graph.csr();
        let entries = || (0..rows.node_count()).flat_map(|node| rows.upper_entry_range(node));
        let leverage = |entry: usize| f64::from(estimates[entry]);
        // Clamping to 1 improves each estimate, but would bias their sum.
        let sum: f64 = entries().map(leverage).sum();
        Ok(EdgeResistances {
            effective_dimension: sum.min(graph.node_count() as f64),
            leverages: entries().map(|entry| leverage(entry).min(1.0)).collect(),
            resistances: entries()
                .map(|entry| leverage(entry).min(1.0) / f64::from(rows.weight_at(entry)))
                .collect(),
        })
    }

    /// The exact resistance of each pair, adjacent or not, at one solve per pair.
    ///
    /// With no ridge, it is infinite between components.
    pub fn between(&self, graph: &Graph<'_>, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        require_non_negative("gamma", self.gamma)?;
        let node_count = graph.node_count();
        pairs.iter().try_for_each(|&(from, to)| require_node(from.max(to), node_count))?;
        let components = graph.components();
        let is_disconnected = |from: usize, to: usize| {
            self.gamma == 0.0 && components.labels()[from] != components.labels()[to]
        };
        let solver = Solver::new(graph).ridge(self.gamma).tolerance(EXACT_TOLERANCE);
        let mut solver = solver.progress(&self.progress.without_callback());
        let mut resistances = Vec::with_capacity(pairs.len());
        for group in pairs.chunks(LANES) {
            self.progress.report("resistances", resistances.len(), Some(pairs.len()))?;
            let mut currents = PaddedMatrix::zeros(node_count, group.len())?;
            for (column, &(from, to)) in group.iter().enumerate() {
                if !is_disconnected(from, to) {
                    currents.row_mut(from)[column] += 1.0;
                    currents.row_mut(to)[column] -= 1.0;
                }
            }
            let mut voltages = PaddedMatrix::zeros(node_count, group.len())?;
            solver.solve_block(&currents, &mut voltages)?;
            resistances.extend(group.iter().enumerate().map(|(column, &(from, to))| {
                let difference = voltages.row(from)[column] - voltages.row(to)[column];
                if is_disconnected(from, to) { f64::INFINITY } else { difference }
            }));
        }
        Ok(resistances)
    }
}

/// Estimates for all edges, in the order of [`Graph::edges`].
#[derive(Debug, Clone, PartialEq)]
pub struct EdgeResistances {
    resistances: Vec<f64>,
    leverages: Vec<f64>,
    effective_dimension: f64,
}

impl EdgeResistances {
    /// The resistance between the endpoints of each edge.
    pub fn resistances(&self) -> &[f64] {
        &self.resistances
    }

    /// Each edge's weight times its resistance.
    pub fn leverages(&self) -> &[f64] {
        &self.leverages
    }

    /// d_eff(γ) = Σ λ / (λ + γ) over the Laplacian's non-zero eigenvalues.
    pub fn effective_dimension(&self) -> f64 {
        self.effective_dimension
    }
}
