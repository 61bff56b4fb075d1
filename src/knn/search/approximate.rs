//! Approximate nearest-neighbour (ANN) search on an IVF index, tuned to a target recall.
//!
//! A query scans the `nprobe` cells with the nearest centroids, and reranks its candidates by exact
//! distance. Both counts are tuned on validation rows, so recall does not depend on the data.

use super::batch::{QueryBatch, split_into_batches};
use super::brute_force::search_subset;
use super::candidates::Candidate;
use super::ivf::{IvfIndex, score_centroids};
use super::lists::{EMPTY_SLOT, NeighbourLists, SearchRequest, SharedLists};
use super::nn_descent::NnDescent;
use super::products::estimate_pair_cost;
use crate::util::error::Result;
use crate::util::numeric::quantile;
use crate::util::parallel::{Chunks, try_par_map};

/// The fraction of the allowed misses that the validation rows may have. Other rows get more.
const VALIDATION_MISS_FRACTION: f64 = 0.8;
/// The fraction of the allowed misses assigned to unprobed cells; the rest go to reranking.
const CELL_MISS_FRACTION: f64 = 0.7;
/// The IVF scan that initializes NN-descent may miss this much more than the result, as a
/// fraction of the neighbours.
const DESCENT_INITIAL_MISSES: f64 = 0.25;
/// NN-descent has stalled when an iteration leaves more than this fraction of the misses.
const STALL_RATIO: f64 = 0.75;
/// Brute force computes each pair once, so it is faster than scanning this fraction of the rows.
const MAX_SCAN_FRACTION: f64 = 0.3;
/// The maximum candidate count, in multiples of k.
const MAX_CANDIDATE_FACTOR: usize = 10;

/// The parameters of an IVF search.
#[derive(Debug, Clone, Copy)]
pub(super) struct SearchParams {
    /// The number of cells that a query scans.
    pub nprobe: usize,
    pub candidate_count: usize,
}

/// Rows with the squared distance to their true kth neighbour. Hits are counted by distance, so
/// that any of several equidistant rows is correct.
struct ValidationSet {
    rows: Vec<u32>,
    radii: Vec<f64>,
    k: usize,
}

impl ValidationSet {
    /// The recall at each candidate count up to `length`. `candidate_at(query, rank)` gives a row.
    fn compute_recalls(
        &self,
        request: &SearchRequest<'_>,
        length: usize,
        candidate_at: impl Fn(usize, usize) -> u32,
    ) -> impl Iterator<Item = f64> {
        let mut hits = vec![0; self.rows.len()];
        (0..length).map(move |rank| {
            for (query, hits) in hits.iter_mut().enumerate().filter(|(_, hits)| **hits < self.k) {
                let (row, space) = (candidate_at(query, rank), request.targets);
                let is_hit = row != EMPTY_SLOT
                    && space.squared_distance(self.rows[query], space, row) <= self.radii[query];
                *hits += usize::from(is_hit);
            }
            hits.iter().sum::<usize>() as f64 / (hits.len() * self.k) as f64
        })
    }
}

/// Search parameters, tuned on a validation set.
pub(super) struct TunedParams {
    /// The cheapest parameters that reach the target recall, and the fraction of rows they scan.
    params: SearchParams,
    scan_fraction: f64,
    /// The `nprobe` of the scan that initializes NN-descent.
    initial_nprobe: usize,
    validation: ValidationSet,
    /// The fraction of the validation rows' neighbours that may be missed.
    max_missed: f64,
}

impl TunedParams {
    /// Tunes on `request`, whose exact result is `truth`. `None` if no candidate count suffices.
    pub fn new(
        ivf: &IvfIndex,
        request: &SearchRequest<'_>,
        truth: &NeighbourLists,
        recall: f64,
    ) -> Result<Option<Self>> {
        let max_missed = VALIDATION_MISS_FRACTION * (1.0 - recall);
        let queries: Vec<u32> = (0..request.query_count() as u32).collect();
        let rows: Vec<u32> = queries.iter().map(|&query| request.row(query)).collect();
        let sketches = ivf.projection.sketch_rows(request.queries, &rows)?;
        let max_candidates = MAX_CANDIDATE_FACTOR * request.k;
        let mut batch = QueryBatch::new(ivf, request, &queries, sketches.all(), max_candidates)?;
        let (positions, mut ranks) = (ivf.compute_positions(request), Vec::new());
        score_centroids(
            sketches.all(),
            ivf.centroids.all(),
            &mut Default::default(),
            |query, scores| {
                for (row, _) in truth.entries(query) {
                    let position = positions[row as usize] as usize;
                    let cell = ivf.offsets.partition_point(|&start| start <= position) - 1;
                    ranks
                        .push(scores.iter().filter(|&&score| score <= scores[cell]).count() as f64);
                }
            },
        );
        let nprobe_for =
            |scan_fraction| quantile(ranks.clone(), scan_fraction).unwrap_or(1.0) as usize;
        let nprobe = nprobe_for(1.0 - CELL_MISS_FRACTION * max_missed);
        let initial_nprobe = nprobe_for((1.0 - max_missed - DESCENT_INITIAL_MISSES).max(0.5));
        let scan_fraction =
            batch.scan_nearest(nprobe)? as f64 / (queries.len() * ivf.rows.len()) as f64;
        let validation = ValidationSet { rows, radii: truth.max_key().collect(), k: request.k };
        let candidate_at = |query: usize, rank: usize| batch.candidates.get(query)[rank].row();
        let last = validation
            .compute_recalls(request, max_candidates, candidate_at)
            .position(|recall| recall >= 1.0 - max_missed);
        let params =
            last.map(|last| SearchParams { nprobe, candidate_count: (last + 2).max(request.k) });
        Ok(params.map(|params| Self {
            params,
            scan_fraction,
            initial_nprobe,
            validation,
            max_missed,
        }))
    }

    /// The parameters that reach the target recall, unless brute force is as cheap.
    pub fn params(&self) -> Option<SearchParams> {
        (self.scan_fraction < MAX_SCAN_FRACTION).then_some(self.params)
    }

    /// Whether NN-descent is likely to cost less than an IVF scan or brute force.
    pub fn should_use_descent(&self, ivf: &IvfIndex) -> bool {
        // Nanoseconds for each row.
        let pair_count = self.scan_fraction.min(MAX_SCAN_FRACTION) * ivf.rows.len() as f64;
        pair_count * estimate_pair_cost(ivf.sketches.width)
            > 14_000.0 + 240.0 * ivf.sketches.width as f64
    }

    /// Runs a self-join by NN-descent from a small `nprobe`, which grows if the descent stalls.
    /// Returns `None` before the scans cost a third of a full IVF scan.
    pub fn run_nn_descent(
        &self,
        ivf: &IvfIndex,
        request: &SearchRequest<'_>,
    ) -> Result<Option<NeighbourLists>> {
        let (mut nprobe, max_nprobe) = (self.initial_nprobe, self.params.nprobe / 3);
        if nprobe > max_nprobe {
            return Ok(None);
        }
        let (positions, candidate_count) =
            (ivf.compute_positions(request), self.params.candidate_count * 5 / 4);
        let row_at =
            |entry: &Candidate| ivf.rows.get(entry.row() as usize).copied().unwrap_or(EMPTY_SLOT);
        let mut descent = NnDescent::new(ivf, request, candidate_count)?;
        descent.scan_cells(1..nprobe)?;
        let mut missed_before = f64::INFINITY;
        loop {
            descent.run_iteration()?;
            let candidate_at = |query: usize, rank: usize| {
                let position = positions[self.validation.rows[query] as usize];
                row_at(&descent.lists.get(position as usize)[rank])
            };
            let recalls = self.validation.compute_recalls(request, candidate_count, candidate_at);
            let missed = 1.0 - recalls.last().unwrap_or(0.0);
            if missed <= self.max_missed {
                break;
            }
            // Slow progress is enough if one more such iteration reaches the target.
            let ratio = missed / std::mem::replace(&mut missed_before, missed);
            if ratio > STALL_RATIO && ratio * missed > self.max_missed {
                if nprobe == max_nprobe {
                    return Ok(None);
                }
                // The misses are about inversely proportional to `nprobe`.
                let growth = (missed / self.max_missed).clamp(1.5, 2.5);
                let ranks = nprobe..max_nprobe.min((nprobe as f64 * growth).ceil() as usize);
                (nprobe, missed_before) = (ranks.end, f64::INFINITY);
                descent.scan_cells(ranks)?;
            }
        }
        let candidates = { descent }.lists;
        let mut lists = NeighbourLists::new(request.query_count(), request.k)?;
        let shared = lists.shared();
        try_par_map(Chunks::uniform(ivf.rows.len(), 256).iter(), |positions, ()| {
            for position in positions {
                let entries = candidates.get_filled(position).iter().take(candidate_count);
                rerank(request, ivf.rows[position], entries.map(row_at), &shared);
            }
            request.progress.check()
        })?;
        drop(shared);
        // An isolated row may have met fewer than k others.
        let is_unfilled = |&row: &u32| lists.rows[(row as usize + 1) * request.k - 1] == EMPTY_SLOT;
        let unfilled = Vec::from_iter(ivf.rows.iter().copied().filter(is_unfilled));
        search_subset(request, &unfilled, &ivf.rows, &mut lists)?;
        Ok(Some(lists))
    }
}

/// Scans the index, and inserts each query's candidates into `lists` by exact distance. A self-join
/// orders its queries by cell, so that those of a batch probe the same few cells.
pub(super) fn search(
    ivf: &IvfIndex,
    request: &SearchRequest<'_>,
    params: SearchParams,
    lists: &SharedLists<'_>,
) -> Result<()> {
    let count = if request.is_self_join() { ivf.rows.len() } else { request.query_count() };
    let report_progress = request.build_progress_counter(count);
    try_par_map(split_into_batches(count).iter(), |span, ()| {
        let computed;
        let (queries, sketches) = if request.is_self_join() {
            (&ivf.rows[span.clone()], ivf.sketches.span(span))
        } else {
            computed = ivf.projection.sketch_queries(request, span)?;
            (&computed.0[..], computed.1.all())
        };
        let mut batch = QueryBatch::new(ivf, request, queries, sketches, params.candidate_count)?;
        batch.scan_nearest(params.nprobe)?;
        for (index, &query) in queries.iter().enumerate() {
            let entries = batch.candidates.get_filled(index).iter();
            rerank(request, query, entries.map(|entry| entry.row()), lists);
        }
        report_progress(queries.len())
    })
    .map(drop)
}

fn rerank(
    request: &SearchRequest<'_>,
    query: u32,
    candidate_rows: impl Iterator<Item = u32> + Clone,
    results: &SharedLists<'_>,
) {
    candidate_rows.clone().for_each(|row| request.targets.prefetch(row));
    results.with_list(query, |list| {
        candidate_rows
            .for_each(|row| list.insert_if_absent(row, request.squared_distance(query, row)))
    });
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::super::brute_force::search_exact;
    use super::super::projection::Projection;
    use super::super::quantization::Kernel;
    use super::*;
    use crate::knn::space::MetricSpace;
    use crate::knn::{Metric, Points};
    use crate::util::random;
    use crate::{Progress, with_threads};

    /// No table small enough for a test selects NN-descent, so this test calls it directly.
    #[test]
    fn nn_descent_reaches_target_recall_on_any_thread_count() -> Result<()> {
        let mut random = random::create_generator(1, 0);
        let points = Points::from_vec((0..60_000).map(|_| random.random::<f32>()).collect(), 10)?;
        let (space, progress) =
            (MetricSpace::new(&points, Metric::Euclidean, false)?, Progress::new());
        let (request, rows) =
            (SearchRequest::self_join(&space, 10, &progress), Vec::from_iter(0..6000));
        let validation_request = SearchRequest { rows: Some(&rows[..256]), ..request };
        let (sample_truth, truth) =
            (search_exact(&validation_request, &rows)?, search_exact(&request, &rows)?);
        for (recall, is_quantized) in [(0.99, false), (0.9, Kernel::detect().next().is_some())] {
            let projection = Projection::identity(10).with_quantization(is_quantized);
            let ivf = IvfIndex::new(&request, &rows, projection, 0)?;
            let tuned =
                TunedParams::new(&ivf, &validation_request, &sample_truth, recall)?.unwrap();
            // With one probe, no neighbourhood spans two cells until `nprobe` grows.
            let tuned = TunedParams { initial_nprobe: 1, ..tuned };
            let run = |threads| with_threads(threads, || tuned.run_nn_descent(&ivf, &request));
            let found = run(1)??.unwrap();
            assert_eq!(found.rows, run(4)??.unwrap().rows);
            let hits = truth.max_key().enumerate().flat_map(|(row, radius)| {
                found.entries(row).filter(move |&(_, key)| key <= radius)
            });
            assert!(hits.count() as f64 >= (recall - 0.01) * 60_000.0);
            assert!(!found.rows.contains(&EMPTY_SLOT));
        }
        Ok(())
    }
}
