//! Exact brute-force search by blocked matrix products (GEMM).
//!
//! Products of sketches give a lower bound on every distance. The exact distance is computed only
//! for the few pairs whose bound could still enter a list.

use super::filter::{for_each_at_most, select_threshold};
use super::lists::{NeighbourLists, SearchRequest, SharedLimits, SharedLists};
use super::products::Scratch;
use super::projection::Projection;
use super::sketch::{SketchSpan, Sketches, UNDERFLOW_MARGIN};
use super::top_k::{MAX_SORTED_LIST_LEN, TopKBuffer};
use crate::util::error::Result;
use crate::util::parallel::{Chunks, try_par_map};

const TILE_SIZE: usize = 480;

/// The rows to search among, with their sketches if those are cached.
#[derive(Clone, Copy)]
pub(super) struct Targets<'a> {
    pub rows: &'a [u32],
    pub projection: &'a Projection,
    pub sketches: Option<&'a Sketches>,
}

/// Makes `lists` exact. They may already hold exact distances, which prune more pairs.
pub(super) fn search(
    request: &SearchRequest<'_>,
    targets: Targets<'_>,
    lists: &mut NeighbourLists,
) -> Result<()> {
    let limits = SharedLimits::new(lists.max_key().map(to_limit));
    let distance_error = targets.projection.distance_error();
    let scan = Scan { request, lists: lists.shared(), limits, distance_error };
    let is_buffered = !targets.projection.is_quantized()
        && is_insertion_bound(request.k, targets.rows.len(), targets.projection.width());
    if !request.is_self_join() && (!is_buffered || request.query_count() < TILE_SIZE) {
        return scan.compare_all(targets);
    }
    let mut computed = None;
    let sketches = match targets.sketches {
        Some(cached) => cached,
        None => computed.insert(targets.projection.sketch_rows(request.targets, targets.rows)?),
    };
    if is_buffered {
        scan.compare_all_buffered(targets, sketches)
    } else {
        scan.compare_self_join(targets.rows, sketches)
    }
}

/// Exact search among `rows` without an index, for few queries or few rows.
pub(super) fn search_exact(request: &SearchRequest<'_>, rows: &[u32]) -> Result<NeighbourLists> {
    let mut lists = NeighbourLists::new(request.query_count(), request.k)?;
    let projection = &Projection::identity(request.targets.column_count());
    search(request, Targets { rows, projection, sketches: None }, &mut lists)?;
    Ok(lists)
}

/// Replaces the lists of some of the request's `queries` by their exact neighbours among `rows`.
pub(super) fn search_subset(
    request: &SearchRequest<'_>,
    queries: &[u32],
    rows: &[u32],
    lists: &mut NeighbourLists,
) -> Result<()> {
    let query_rows: Vec<u32> = queries.iter().map(|&query| request.row(query)).collect();
    let mut found = search_exact(&SearchRequest { rows: Some(&query_rows), ..*request }, rows)?;
    for (index, &query) in queries.iter().enumerate() {
        lists.list(query as usize).copy_from(&found.list(index));
    }
    Ok(())
}

/// Whether sorted insertion into lists of `k` would cost more than a query's products.
pub(super) fn is_insertion_bound(k: usize, target_count: usize, width: usize) -> bool {
    k > MAX_SORTED_LIST_LEN && target_count * (width + 16) < 200 * k * k
}

fn to_limit(squared: f64) -> f32 {
    (squared as f32).next_up() + UNDERFLOW_MARGIN
}

/// An upper bound on the root of `limit`. It is finite, and no two sketches are farther apart.
#[inline(always)]
fn to_radius(limit: f32) -> f32 {
    (limit.sqrt() * (1.0 + 4.0 * f32::EPSILON)).min(1e18)
}

/// [`for_each_at_most`], but if `limit` is infinite the `k` smallest go first, to prune the rest.
#[inline(always)]
fn visit_smallest_first(
    values: &[f32],
    k: usize,
    mut limit: f32,
    mut visit: impl FnMut(usize) -> f32,
) {
    let first = if limit == f32::INFINITY { select_threshold(values, k + 1) } else { f32::MIN };
    for (floor, ceiling) in [(f32::NEG_INFINITY, first), (first, f32::INFINITY)] {
        if ceiling > f32::MIN {
            for_each_at_most(values, ceiling.min(limit), |index| {
                if values[index] > floor {
                    limit = visit(index);
                }
                ceiling.min(limit)
            });
        }
    }
}

struct Scan<'a> {
    request: &'a SearchRequest<'a>,
    lists: SharedLists<'a>,
    limits: SharedLimits,
    /// The rounding error of a squared distance, relative to the sum of the squared norms.
    distance_error: f32,
}

impl Scan<'_> {
    /// Compares each pair of rows once.
    fn compare_self_join(&self, rows: &[u32], sketches: &Sketches) -> Result<()> {
        let tile_count = rows.len().div_ceil(TILE_SIZE);
        let tile = |tile_index: usize| {
            let range = tile_index * TILE_SIZE..rows.len().min((tile_index + 1) * TILE_SIZE);
            (&rows[range.clone()], sketches.span(range))
        };
        let report_progress =
            self.request.build_progress_counter(tile_count * (tile_count + 1) / 2);
        // The diagonal tiles go first, and give every row a finite limit.
        try_par_map(0..tile_count, |tile_index, scratch| {
            self.compare_tiles(tile(tile_index), tile(tile_index), false, scratch);
            report_progress(1)
        })?;
        // Each tile is compared with the next half of the tiles, in cyclic order.
        try_par_map(0..tile_count, |tile_index, scratch| {
            let partner_count = (tile_count - usize::from(2 * tile_index >= tile_count)) / 2;
            (1..=partner_count).try_for_each(|step| {
                self.compare_tiles(
                    tile(tile_index),
                    tile((tile_index + step) % tile_count),
                    true,
                    scratch,
                );
                report_progress(1)
            })
        })
        .map(drop)
    }

    /// Compares every query with every target.
    fn compare_all(&self, targets: Targets<'_>) -> Result<()> {
        let (request, tiles) = (self.request, Chunks::uniform(targets.rows.len(), TILE_SIZE));
        let report_progress = request.build_progress_counter(
            request.query_count().div_ceil(2 * TILE_SIZE) * tiles.iter().len(),
        );
        try_par_map(Chunks::uniform(request.query_count(), 2 * TILE_SIZE).iter(), |span, ()| {
            let (queries, query_sketches) = targets.projection.sketch_queries(request, span)?;
            try_par_map(tiles.iter(), |range, scratch| {
                let (rows, mut computed) = (&targets.rows[range.clone()], None);
                let span = match targets.sketches {
                    Some(cached) => cached.span(range),
                    None => computed
                        .insert(targets.projection.sketch_rows(request.targets, rows)?)
                        .all(),
                };
                self.compare_tiles((&queries, query_sketches.all()), (rows, span), false, scratch);
                report_progress(1)
            })
        })
        .map(drop)
    }

    /// Like [`Scan::compare_all`], with each query's candidates in a [`TopKBuffer`].
    fn compare_all_buffered(&self, targets: Targets<'_>, sketches: &Sketches) -> Result<()> {
        let (request, report_progress) =
            (self.request, self.request.build_progress_counter(self.request.query_count()));
        try_par_map(
            Chunks::uniform(request.query_count(), TILE_SIZE / 5).iter(),
            |span, scratch| {
                let (queries, query_sketches) = targets.projection.sketch_queries(request, span)?;
                let mut buffers: Vec<_> =
                    queries.iter().map(|_| TopKBuffer::new(request.k)).collect();
                for range in Chunks::uniform(targets.rows.len(), 4 * TILE_SIZE).iter() {
                    let (rows, target_sketches) =
                        (&targets.rows[range.clone()], sketches.span(range));
                    query_sketches.all().for_each_product_row(
                        target_sketches,
                        scratch,
                        #[inline(always)]
                        |index, bounds| {
                            let (query, buffer) = (queries[index], &mut buffers[index]);
                            for (bound, norm) in bounds.iter_mut().zip(target_sketches.norms) {
                                *bound += (1.0 - self.distance_error)
                                    * (query_sketches.norms[index] + norm);
                            }
                            visit_smallest_first(
                                bounds,
                                request.k,
                                to_limit(buffer.max_key()),
                                |other| {
                                    if request.allows(query, rows[other]) {
                                        buffer.insert(
                                            rows[other],
                                            request.squared_distance(query, rows[other]),
                                        );
                                    }
                                    to_limit(buffer.max_key())
                                },
                            );
                        },
                    );
                }
                for (&query, buffer) in queries.iter().zip(&mut buffers) {
                    self.lists.with_list(query, |list| buffer.drain_into(list));
                }
                report_progress(queries.len())
            },
        )
        .map(drop)
    }

    /// A sketch's squared norm, lowered so that |a|² + |b|² − 2a·b ≤ (d + e)², where d is the
    /// exact distance and e the sum of the two quantization errors.
    #[inline(always)]
    fn compute_lower_norm(&self, sketches: SketchSpan<'_>, index: usize) -> f32 {
        let (norm, error) = (sketches.norms[index], sketches.get_error(index));
        if !sketches.is_quantized {
            return (1.0 - self.distance_error) * norm;
        }
        // With a rounding error r, (√(d² + r) + e)² ≤ (d + e)² + 2r + e².
        let length = norm.sqrt() + error;
        norm - 2.0 * (self.distance_error * length * length + error * error)
    }

    /// Inserts targets into the queries' lists and, if `is_symmetric`, the reverse.
    fn compare_tiles(
        &self,
        (queries, query_sketches): (&[u32], SketchSpan<'_>),
        (targets, target_sketches): (&[u32], SketchSpan<'_>),
        is_symmetric: bool,
        scratch: &mut Scratch,
    ) {
        let norms = Vec::from_iter(
            (0..targets.len()).map(|index| self.compute_lower_norm(target_sketches, index)),
        );
        let errors =
            Vec::from_iter((0..targets.len()).map(|index| target_sketches.get_error(index)));
        let symmetric_targets = targets.iter().filter(|_| is_symmetric);
        let mut radii =
            Vec::from_iter(symmetric_targets.map(|&row| to_radius(self.limits.load(row))));
        query_sketches.for_each_product_row(
            target_sketches,
            scratch,
            #[inline(always)]
            |index, bounds| {
                let (query, query_error) = (queries[index], query_sketches.get_error(index));
                let query_norm = self.compute_lower_norm(query_sketches, index);
                let mut limit = self.limits.load(query);
                let (radius, pairs) =
                    (to_radius(limit), bounds.iter_mut().zip(&norms).zip(&errors));
                if is_symmetric {
                    for (((bound, norm), error), &other_radius) in pairs.zip(&radii) {
                        let larger = if other_radius > radius { other_radius } else { radius };
                        let reach = larger + (query_error + error);
                        *bound = *bound + (query_norm + norm) - reach * reach;
                    }
                    return for_each_at_most(bounds, 0.0, |other| {
                        let squared = self.request.squared_distance(query, targets[other]);
                        self.insert(query, targets[other], squared);
                        radii[other] = to_radius(self.insert(targets[other], query, squared));
                        0.0
                    });
                }
                for ((bound, norm), error) in pairs {
                    let error = query_error + error;
                    *bound = *bound + (query_norm + norm) - error * (2.0 * radius + error);
                }
                visit_smallest_first(bounds, self.request.k, limit, |other| {
                    let target = targets[other];
                    if self.request.allows(query, target) {
                        limit = self.insert(
                            query,
                            target,
                            self.request.squared_distance(query, target),
                        );
                    }
                    limit
                });
            },
        );
    }

    /// Returns the query's new limit.
    #[inline]
    fn insert(&self, query: u32, target: u32, squared: f64) -> f32 {
        let old = self.limits.load(query);
        if squared > f64::from(old) {
            return old;
        }
        self.lists.with_list(query, |list| {
            list.insert_if_absent(target, squared);
            let new = to_limit(list.max_key());
            self.limits.store(query, new);
            new
        })
    }
}
