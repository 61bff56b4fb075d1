//! The options of k-NN search and graph construction.

use super::space::Metric;
use super::weights::Weights;
use crate::util::progress::Progress;

const DEFAULT_RECALL: f64 = 0.99;
/// The default recall for labelling, and the fewest rows to which it applies.
const LABELLING_RECALL: f64 = 0.95;
const MIN_RELAXED_ROWS: usize = 20_000;

/// Whether the neighbours must be the true nearest ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Search {
    /// Exact, unless the table is so large and its dimension so high that this is slow.
    #[default]
    Automatic,
    /// The true nearest rows. Ties go to the lower row index.
    Exact,
    /// About the target [`Knn::recall`], or exact search where that is as fast.
    Approximate,
}

/// Finds nearest neighbours and builds their graph.
///
/// ```
/// use propagraph::knn::{Knn, Metric, Points};
///
/// let points = Points::from_vec(vec![1.0, 0.0, 9.0, 1.0, 0.0, 1.0, 1.0, 9.0], 2)?;
/// let knn = Knn::new().k(1).metric(Metric::Cosine);
/// assert_eq!(knn.nearest(&points)?.indices().column(0).to_vec(), [1, 0, 3, 2]);
/// let built = knn.graph(&points)?;
/// assert_eq!((built.graph.edge_count(), built.links), (3, 1));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Knn {
    pub(super) k: usize,
    pub(super) metric: Metric,
    pub(super) search: Search,
    pub(super) recall: Option<f64>,
    pub(super) weights: Weights,
    pub(super) standardise: bool,
    pub(super) should_join: bool,
    pub(super) is_for_labelling: bool,
    pub(super) seed: u64,
    pub(super) progress: Progress,
}

impl Default for Knn {
    fn default() -> Self {
        Self::new()
    }
}

impl Knn {
    /// Ten Euclidean neighbours, self-tuning weights, and one connected graph.
    pub fn new() -> Self {
        Self {
            k: 10,
            metric: Metric::default(),
            search: Search::default(),
            recall: None,
            weights: Weights::default(),
            standardise: false,
            should_join: true,
            is_for_labelling: false,
            seed: 0,
            progress: Progress::new(),
        }
    }

    /// The number of neighbours of each point. A k above the row count is lowered, with a note.
    pub fn k(self, k: usize) -> Self {
        Self { k, ..self }
    }

    /// How distances are measured.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Whether the neighbours must be exact.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// The fraction of the true neighbours that an approximate search must find, on a sample of
    /// the rows: above 0 and at most 1, which is exact. A lower target is faster.
    ///
    /// The default is 0.99, and 0.95 in a [`TableDataset`](crate::table::TableDataset) of 20,000 rows
    /// or more. [`Search::Exact`] meets any target.
    pub fn recall(self, recall: f64) -> Self {
        Self { recall: Some(recall), ..self }
    }

    /// How distances become weights.
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights, ..self }
    }

    /// Whether to scale every column to mean zero and variance one (z-scores). Off by default.
    pub fn standardise(self, standardise: bool) -> Self {
        Self { standardise, ..self }
    }

    /// Whether to connect the graph's components by short edges. On by default.
    pub fn join_components(self, should_join: bool) -> Self {
        Self { should_join, ..self }
    }

    /// The random seed of the samples that tune an approximate search.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Reports the work to `progress`, and stops if that is cancelled.
    pub fn progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    /// Lets a search of many rows miss some of the farther neighbours, which labelling does not need.
    pub(crate) fn relax_for_labelling(self) -> Self {
        Self { is_for_labelling: self.search != Search::Exact, ..self }
    }

    /// Whether a search among `row_count` rows is relaxed. An explicit recall takes precedence.
    pub(super) fn is_relaxed(&self, row_count: usize) -> bool {
        self.is_for_labelling && self.recall.is_none() && row_count >= MIN_RELAXED_ROWS
    }

    pub(super) fn get_recall(&self, row_count: usize) -> f64 {
        let default = if self.is_relaxed(row_count) { LABELLING_RECALL } else { DEFAULT_RECALL };
        self.recall.unwrap_or(default)
    }

    pub(crate) fn get_progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn is_standardised(&self) -> bool {
        self.standardise
    }

    pub(crate) fn is_cosine(&self) -> bool {
        self.metric == Metric::Cosine
    }

    pub(crate) fn has_gaussian_weights(&self) -> bool {
        matches!(self.weights, Weights::Gaussian { .. })
    }
}
