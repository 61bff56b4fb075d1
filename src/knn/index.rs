//! The nearest-neighbour index of a set of points.

use std::fmt;
use std::sync::OnceLock;

use super::neighbours::Neighbours;
use super::options::Knn;
use super::points::Points;
use super::search::{Deduplication, Exclude, NeighbourLists, SearchRequest, Searcher};
use super::space::{Metric, MetricSpace};
use super::weights::WeightKernel;
use crate::util::error::{Result, require};
use crate::util::progress::Progress;

/// The pruning factor of a k-d tree search that is relaxed for labelling.
const RELAXED_PRUNING_FACTOR: f32 = 0.125;

/// Points, prepared once for any number of searches. Make one with [`Knn::index`].
///
/// It depends only on the points and the [`Knn`], so to store a fitted model, store those and the
/// result's probabilities.
///
/// ```
/// use propagraph::knn::{Knn, Points};
///
/// let index = Knn::new().k(2).index(&Points::from_vec(vec![0.0, 1.0, 5.0], 1)?)?;
/// let found = index.nearest_to(&Points::from_vec(vec![4.0], 1)?)?;
/// assert_eq!(found.indices().row(0).to_vec(), [2, 1]);
/// assert_eq!(found.distances().row(0).to_vec(), [1.0, 3.0]);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub struct Index<'a> {
    pub(super) options: Knn,
    pub(super) space: MetricSpace<'a>,
    pub(super) searcher: Searcher,
    /// The searcher over the distinct rows, built on first use. `None` if all rows are distinct.
    distinct_searcher: OnceLock<Option<Searcher>>,
    /// The Euclidean distance above which a new point is an outlier, computed on first use.
    pub(super) outlier_threshold: OnceLock<f64>,
}

impl Knn {
    /// Builds a search index, which shares the points' data.
    pub fn index<'a>(&self, points: &Points<'a>) -> Result<Index<'a>> {
        let space = self.build_space(points)?;
        self.build_index(space, Deduplication::find(points, self.k.saturating_add(1)))
    }

    pub(super) fn build_space<'a>(&self, points: &Points<'a>) -> Result<MetricSpace<'a>> {
        require(self.k > 0, "k", self.k, "at least 1")?;
        if let Some(recall) = self.recall {
            require(recall > 0.0 && recall <= 1.0, "recall", recall, "above 0 and at most 1")?;
        }
        self.weights.check()?;
        MetricSpace::new(points, self.metric, self.standardise)
    }

    /// An index that searches among the rows that `deduplication` keeps.
    pub(super) fn build_index<'a>(
        &self,
        space: MetricSpace<'a>,
        deduplication: Deduplication,
    ) -> Result<Index<'a>> {
        let (options, searcher) = (self.clone(), self.build_searcher(&space, deduplication)?);
        let (distinct_searcher, outlier_threshold) = (OnceLock::new(), OnceLock::new());
        Ok(Index { options, space, searcher, distinct_searcher, outlier_threshold })
    }

    fn build_searcher(
        &self,
        space: &MetricSpace<'_>,
        deduplication: Deduplication,
    ) -> Result<Searcher> {
        Searcher::new(space, deduplication, self)
    }

    /// The nearest other rows of every row.
    pub fn nearest(&self, points: &Points<'_>) -> Result<Neighbours> {
        self.index(points)?.nearest()
    }

    pub(super) fn weight_kernel(&self) -> WeightKernel {
        WeightKernel { weights: self.weights, metric: self.metric }
    }
}

impl Index<'_> {
    /// The nearest other rows of every indexed row.
    pub fn nearest(&self) -> Result<Neighbours> {
        self.find_nearest_others(&self.searcher, None)
    }

    /// The nearest indexed rows of each of the `queries`.
    pub fn nearest_to(&self, queries: &Points<'_>) -> Result<Neighbours> {
        self.find_nearest_to(&self.searcher, queries)
    }

    /// The nearest other rows of each of the indexed `rows`.
    pub(crate) fn nearest_others_of(&self, rows: &[u32]) -> Result<Neighbours> {
        self.find_nearest_others(&self.searcher, Some(rows))
    }

    /// Reports later work to `progress`, in place of the handle that the [`Knn`] had.
    pub fn set_progress(&mut self, progress: &Progress) {
        self.options.progress = progress.clone();
    }

    /// The searcher that keeps only the first row of each group of equal rows.
    pub(super) fn get_distinct_searcher(&self) -> Result<&Searcher> {
        // Under cosine, rows with different values are equal if one is a multiple of the other.
        let may_have_duplicates =
            self.searcher.deduplication.has_duplicates || self.options.metric == Metric::Cosine;
        if may_have_duplicates && self.distinct_searcher.get().is_none() {
            let deduplication =
                Some(Deduplication::find_distinct(&self.space)).filter(|c| c.has_duplicates);
            let build = |deduplication| self.options.build_searcher(&self.space, deduplication);
            let searcher = deduplication.map(build).transpose()?;
            self.distinct_searcher.get_or_init(|| searcher);
        }
        Ok(self.distinct_searcher.get().and_then(Option::as_ref).unwrap_or(&self.searcher))
    }

    pub(super) fn find_nearest_to(
        &self,
        searcher: &Searcher,
        queries: &Points<'_>,
    ) -> Result<Neighbours> {
        let k = self.options.k.min(searcher.deduplication.kept.len());
        let (queries, request) = (
            &self.space.transform(queries)?,
            SearchRequest::self_join(&self.space, k, &self.options.progress),
        );
        self.run_search(searcher, &SearchRequest { queries, exclude: Exclude::Nothing, ..request })
    }

    /// The nearest other rows of each of `rows`, or of every row.
    pub(super) fn find_nearest_others(
        &self,
        searcher: &Searcher,
        rows: Option<&[u32]>,
    ) -> Result<Neighbours> {
        let k = self.options.k.min(searcher.deduplication.kept.len() - 1);
        self.run_search(
            searcher,
            &SearchRequest {
                rows,
                ..SearchRequest::self_join(&self.space, k, &self.options.progress)
            },
        )
    }

    /// Runs the search, and notes a lowered k or an approximate result.
    pub(super) fn run_search(
        &self,
        searcher: &Searcher,
        request: &SearchRequest<'_>,
    ) -> Result<Neighbours> {
        let (requested_k, k, row_count) =
            (self.options.k, request.k, searcher.deduplication.kept.len());
        let is_relaxed = self.options.is_relaxed(row_count);
        let request = &SearchRequest {
            pruning_factor: if is_relaxed { RELAXED_PRUNING_FACTOR } else { 1.0 },
            ..*request
        };
        let (lists, is_exact) = match k {
            0 => (NeighbourLists::new(0, 0)?, true),
            _ => searcher.search(request)?,
        };
        let mut found = Neighbours::from_lists(lists, request, is_exact);
        if k < requested_k {
            let points =
                if row_count < self.space.row_count() { "distinct points" } else { "points" };
            let reason = format!("the number of {points} is {row_count}");
            found.notes.push(format!("k was lowered from {requested_k} to {k}: {reason}"));
        }
        if !is_exact {
            let mut note = "the neighbours are approximate".to_string();
            if searcher.is_tuned() {
                let percentage = (100.0 * self.options.get_recall(row_count)) as f32;
                note += &format!(": {percentage}% recall on a sample");
            }
            found.notes.push(note);
        }
        Ok(found)
    }
}

impl fmt::Debug for Index<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Index");
        fields.field("points", self.space.points()).field("options", &self.options).finish()
    }
}
