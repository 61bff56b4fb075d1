//! Selection of the search algorithm, and dispatch to it.
//!
//! The selection depends on the shape of the table, on samples and on operation counts, never on
//! timings or the number of threads.

use ndarray::{Array2, Axis, s};

use super::approximate::{self, SearchParams, TunedParams};
use super::brute_force::{self, search_exact};
use super::deduplicate::Deduplication;
use super::ivf::{IvfIndex, score_centroids};
use super::kd_tree::KdTree;
use super::lists::{NeighbourLists, SearchRequest};
use super::pca::{PrincipalAxes, rotate_axes};
use super::products::estimate_pair_cost;
use super::projection::Projection;
use super::quantization::{Kernel, MAX_QUANTIZED_WIDTH};
use super::sketch::view_as_matrix;
use crate::knn::options::{Knn, Search};
use crate::knn::space::MetricSpace;
use crate::util::error::Result;
use crate::util::numeric::{median, quantile};
use crate::util::random::{mix, sample_indices};

/// Up to this many columns, a k-d tree on the original columns is always used.
const MAX_UNPROJECTED_COLUMNS: usize = 6;
/// The maximum number of principal axes of a k-d tree.
const MAX_TREE_AXES: usize = 32;
/// Above `MAX_TREE_AXES` columns, a k-d tree is tried only up to this intrinsic dimension.
const MAX_TREE_DIMENSION: f64 = 9.0;
/// Below this many rows, building an index costs more than it saves.
const MIN_INDEXED_ROWS: usize = 1000;
/// Brute force is used if its estimated time on one core is below this many nanoseconds.
const MAX_BRUTE_FORCE_NANOS: f64 = 4e8;
/// The number of validation rows, on whose exact neighbours the IVF search is tuned.
const VALIDATION_SIZE: usize = 256;
/// The maximum number of principal axes of a sketch for matrix products.
const MAX_SKETCH_AXES: usize = 255;
/// The fraction of the squared distance between neighbours that those axes must explain.
const MIN_EXPLAINED_FRACTION: f32 = 0.7;
/// Beyond that, axes are added while the next sixteen would explain this fraction.
const MIN_MARGINAL_FRACTION: f32 = 0.04;
/// Narrower sketches are not quantized, because their products are a small part of the time.
const MIN_QUANTIZED_WIDTH: usize = 24;
/// Sketches are quantized if that moves 90% of them by less than this fraction of the distance to
/// their kth neighbour.
const MAX_QUANTIZATION_ERROR: f64 = 0.06;
/// The number of rows on which the principal axes are fitted.
const PCA_SAMPLE_SIZE: usize = 1024;

enum Algorithm {
    BruteForce,
    KdTree(KdTree),
    /// Without tuned parameters, the IVF index only initializes the limits of a brute-force search.
    Ivf(IvfIndex, Option<TunedParams>),
}

/// A search index over the deduplicated rows, for up to `k` neighbours.
pub(in crate::knn) struct Searcher {
    pub deduplication: Deduplication,
    engine: Algorithm,
}

impl Searcher {
    pub fn new(
        space: &MetricSpace<'_>,
        deduplication: Deduplication,
        options: &Knn,
    ) -> Result<Self> {
        let Knn { seed, ref progress, .. } = *options;
        progress.report("indexing", 0, None)?;
        let k = options.k.min(deduplication.kept.len());
        let silent_progress = progress.without_callback();
        let recall = options.get_recall(deduplication.kept.len());
        let planner = Planner {
            request: SearchRequest::self_join(space, k, &silent_progress),
            rows: &deduplication.kept,
            search: if recall == 1.0 { Search::Exact } else { options.search },
            recall,
            seed,
        };
        Ok(Self { engine: planner.select_algorithm()?, deduplication })
    }

    /// Whether approximate results were tuned to the target recall.
    pub fn is_tuned(&self) -> bool {
        matches!(self.engine, Algorithm::Ivf(_, Some(_)))
    }

    /// Lists of squared distances in the unit of the space, and whether they are exact.
    pub fn search(&self, request: &SearchRequest<'_>) -> Result<(NeighbourLists, bool)> {
        let (mut lists, is_exact) = match &self.engine {
            Algorithm::BruteForce => (search_exact(request, &self.deduplication.kept)?, true),
            Algorithm::KdTree(tree) => {
                (self.search_tree(tree, request)?, request.pruning_factor == 1.0)
            }
            Algorithm::Ivf(ivf, tuned) => search_ivf(ivf, tuned.as_ref(), request)?,
        };
        if request.is_self_join() {
            self.deduplication.fill_dropped_lists(&mut lists);
        }
        Ok((lists, is_exact))
    }

    fn search_tree(&self, tree: &KdTree, request: &SearchRequest<'_>) -> Result<NeighbourLists> {
        let mut lists = NeighbourLists::new(request.query_count(), request.k)?;
        let abandoned = tree.search(request, &lists.shared())?;
        brute_force::search_subset(request, &abandoned, &self.deduplication.kept, &mut lists)?;
        Ok(lists)
    }
}

fn search_ivf(
    ivf: &IvfIndex,
    tuned: Option<&TunedParams>,
    request: &SearchRequest<'_>,
) -> Result<(NeighbourLists, bool)> {
    if let Some(tuned) =
        tuned.filter(|tuned| request.is_self_join() && tuned.should_use_descent(ivf))
        && let Some(lists) = tuned.run_nn_descent(ivf, request)?
    {
        return Ok((lists, false));
    }
    let mut lists = NeighbourLists::new(request.query_count(), request.k)?;
    if let Some(params) = tuned.and_then(TunedParams::params) {
        approximate::search(ivf, request, params, &lists.shared())?;
        return Ok((lists, false));
    }
    // An approximate result gives the brute-force search tight initial limits.
    let initial_params = SearchParams { nprobe: 8, candidate_count: request.k + 2 };
    approximate::search(ivf, request, initial_params, &lists.shared())?;
    brute_force::search(request, ivf.targets(), &mut lists)?;
    Ok((lists, true))
}

struct Planner<'a> {
    request: SearchRequest<'a>,
    rows: &'a [u32],
    search: Search,
    recall: f64,
    seed: u64,
}

impl Planner<'_> {
    fn select_algorithm(&self) -> Result<Algorithm> {
        let (space, rows) = (self.request.targets, self.rows);
        let identity = Projection::identity(space.column_count());
        if space.column_count() <= MAX_UNPROJECTED_COLUMNS {
            return KdTree::new(space, rows, identity).map(Algorithm::KdTree);
        }
        if rows.len() < MIN_INDEXED_ROWS.max(16 * self.request.k) {
            return Ok(Algorithm::BruteForce);
        }
        if let Some(tree) = self.try_build_tree()? {
            return Ok(Algorithm::KdTree(tree));
        }
        let is_fast = self.estimate_brute_force_cost(space.column_count()) * (rows.len() as f64)
            < MAX_BRUTE_FORCE_NANOS;
        let is_insertion_bound =
            brute_force::is_insertion_bound(self.request.k, rows.len(), space.column_count());
        if is_insertion_bound || (is_fast && self.search != Search::Approximate) {
            return Ok(Algorithm::BruteForce);
        }
        let validation_rows = self.sample_rows(VALIDATION_SIZE, 1);
        let validation_request = SearchRequest { rows: Some(&validation_rows), ..self.request };
        let truth = search_exact(&validation_request, rows)?;
        let mut projection = Projection::identity(space.column_count());
        let unprojected = self.quantize_if_accurate(projection, &validation_rows, &truth)?;
        projection = unprojected.clone();
        if let Some(fitted) = self.fit_projection(&validation_rows, &truth)? {
            let fitted = self.quantize_if_accurate(fitted, &validation_rows, &truth)?;
            if self.is_projection_faster(&fitted, &unprojected, &validation_rows, &truth)? {
                projection = fitted;
            }
        }
        loop {
            let is_identity = projection.coordinate_count() == space.column_count();
            let is_lossless = is_identity && !projection.is_quantized();
            let ivf = IvfIndex::new(&self.request, rows, projection, self.seed)?;
            if self.search == Search::Exact {
                return Ok(Algorithm::Ivf(ivf, None));
            }
            let tuned = TunedParams::new(&ivf, &validation_request, &truth, self.recall)?;
            if tuned.is_some() || is_lossless {
                return Ok(Algorithm::Ivf(ivf, tuned));
            }
            projection =
                unprojected.clone().with_quantization(!is_identity && unprojected.is_quantized());
        }
    }

    /// Whether the narrower products of `fitted` save more time than the exact distances of the
    /// pairs that it fails to prune, counted on a sample.
    fn is_projection_faster(
        &self,
        fitted: &Projection,
        unprojected: &Projection,
        validation_rows: &[u32],
        truth: &NeighbourLists,
    ) -> Result<bool> {
        let (space, row_count) = (self.request.targets, self.rows.len() as f64);
        let sampled_rows = self.sample_rows(PCA_SAMPLE_SIZE, 4);
        let (queries, targets) = (
            fitted.sketch_rows(space, validation_rows)?,
            fitted.sketch_rows(space, &sampled_rows)?,
        );
        let (radii, mut unpruned_count) = (Vec::from_iter(truth.max_key()), 0);
        score_centroids(queries.all(), targets.all(), &mut Default::default(), |query, scores| {
            let limit = radii[query] as f32 - queries.norms[query];
            unpruned_count += scores.iter().filter(|&&score| score <= limit).count();
        });
        let unpruned_fraction = unpruned_count as f64 / (queries.count() * targets.count()) as f64;
        // A row's neighbours need exact distances under any projection.
        let extra_count = unpruned_fraction * row_count - self.request.k as f64;
        let max_pair_count = if self.search == Search::Exact { f64::INFINITY } else { 5e4 };
        let saving =
            estimate_pair_cost(unprojected.word_count()) - estimate_pair_cost(fitted.word_count());
        Ok(extra_count * space.column_count() as f64 / 2.0
            < (row_count / 2.0).min(max_pair_count) * saving)
    }

    /// Quantizes `projection`, unless neighbours are too close together for 8-bit codes.
    fn quantize_if_accurate(
        &self,
        projection: Projection,
        validation_rows: &[u32],
        truth: &NeighbourLists,
    ) -> Result<Projection> {
        if Kernel::detect().next().is_none()
            || !(MIN_QUANTIZED_WIDTH..=MAX_QUANTIZED_WIDTH).contains(&projection.width())
        {
            return Ok(projection);
        }
        let projection = projection.with_quantization(true);
        let sketches = projection.sketch_rows(self.request.targets, validation_rows)?;
        let errors = truth
            .max_key()
            .enumerate()
            .map(|(index, squared)| f64::from(sketches.all().get_error(index)) / squared.sqrt());
        let error = quantile(errors.collect(), 0.9).unwrap_or(0.0);
        Ok(projection.with_quantization(error < MAX_QUANTIZATION_ERROR))
    }

    fn sample_rows(&self, size: usize, key: u64) -> Vec<u32> {
        let seed = mix(self.seed, key);
        sample_indices(self.rows.len(), size, seed).map(|index| self.rows[index]).collect()
    }

    /// The estimated nanoseconds per row of a brute-force search.
    fn estimate_brute_force_cost(&self, width: usize) -> f64 {
        self.rows.len() as f64 * estimate_pair_cost(width) / 2.0 + 200.0 * self.request.k as f64
    }

    /// A k-d tree on the principal axes, if that is the fastest algorithm.
    fn try_build_tree(&self) -> Result<Option<KdTree>> {
        let (space, column_count) = (self.request.targets, self.request.targets.column_count());
        let sampled_rows = self.sample_rows((self.rows.len() / 4).min(PCA_SAMPLE_SIZE), 2);
        let (dimension, spacing) = self.estimate_intrinsic_dimension(&sampled_rows)?;
        if column_count > MAX_TREE_AXES && dimension > MAX_TREE_DIMENSION {
            return Ok(None);
        }
        let axes = PrincipalAxes::fit(space, &sampled_rows, column_count.min(MAX_TREE_AXES))?;
        let is_significant = |&variance: &f32| f64::from(variance) > 1e-4 * spacing;
        let axis_count = axes.variances.iter().rposition(is_significant).map_or(1, |last| last + 1);
        let tree = KdTree::new(
            space,
            self.rows,
            Projection::onto(axes.directions.slice(s![..axis_count, ..])),
        )?;
        let mut budget = self.estimate_brute_force_cost(column_count.min(MAX_SKETCH_AXES));
        if self.search != Search::Exact {
            // IVF scans some tens of √rows per query. An exact result may cost a few times that.
            let scan_fraction = 100.0 / (self.rows.len() as f64).sqrt();
            budget = budget.min(budget * scan_fraction + 1000.0 * self.request.k as f64);
        }
        Ok(tree.is_within_budget(&self.request, budget)?.then_some(tree))
    }

    /// The intrinsic dimension of some rows (Levina and Bickel 2004), and their median squared
    /// nearest-neighbour distance.
    fn estimate_intrinsic_dimension(&self, rows: &[u32]) -> Result<(f64, f64)> {
        const NEIGHBOUR_COUNT: usize = 8;
        let queries: Vec<u32> = rows.iter().copied().step_by(rows.len() / 32).collect();
        let lists = search_exact(
            &SearchRequest { rows: Some(&queries), k: NEIGHBOUR_COUNT, ..self.request },
            rows,
        )?;
        let (mut logarithms, mut spacings) = (Vec::new(), Vec::new());
        for keys in lists.keys.chunks_exact(NEIGHBOUR_COUNT) {
            let nearer = keys[..NEIGHBOUR_COUNT - 1].iter().filter(|&&key| key > 0.0);
            logarithms.extend(nearer.map(|key| (keys[NEIGHBOUR_COUNT - 1] / key).ln() / 2.0));
            spacings.push(keys[0]);
        }
        let dimension = logarithms.len() as f64 / logarithms.iter().sum::<f64>();
        Ok((dimension, median(spacings).unwrap_or(0.0)))
    }

    /// The fewest principal axes that explain most of the validation rows' kth-neighbour distances.
    fn fit_projection(
        &self,
        validation_rows: &[u32],
        truth: &NeighbourLists,
    ) -> Result<Option<Projection>> {
        let (space, column_count) = (self.request.targets, self.request.targets.column_count());
        let identity = Projection::identity(column_count);
        if column_count < 64 {
            return Ok(None);
        }
        let axes = PrincipalAxes::fit(
            space,
            &self.sample_rows(PCA_SAMPLE_SIZE, 3),
            MAX_SKETCH_AXES.min(column_count / 2),
        )?
        .directions;
        let farthest: Vec<u32> =
            truth.rows.chunks_exact(truth.k).map(|rows| rows[truth.k - 1]).collect();
        let endpoints = [
            identity.sketch_rows(space, validation_rows)?,
            identity.sketch_rows(space, &farthest)?,
        ];
        let mut differences: Array2<f32> = &view_as_matrix(&endpoints[0].values, column_count)
            - &view_as_matrix(&endpoints[1].values, column_count);
        let mut nonzero_count = 0.0;
        for mut difference in differences.outer_iter_mut() {
            let norm = difference.dot(&difference).sqrt();
            if norm > 0.0 {
                difference /= norm;
                nonzero_count += 1.0;
            }
        }
        let fractions =
            (differences.dot(&axes.t()).pow2().sum_axis(Axis(0)) / nonzero_count).to_vec();
        let mut explained = 0.0;
        let last_axis = (0..fractions.len()).find(|&last| {
            explained += fractions[last];
            explained >= MIN_EXPLAINED_FRACTION
                && fractions[last + 1..].iter().take(16).sum::<f32>() < MIN_MARGINAL_FRACTION
        });
        Ok(last_axis.map(|last| Projection::onto(rotate_axes(axes.slice(s![..=last, ..])).view())))
    }
}
