//! Batched IVF search: queries scan their nearest cells together, one matrix product per cell.

use std::ops::Range;

use super::candidates::{Candidate, CandidateLists};
use super::filter::{for_each_at_most, select_threshold};
use super::ivf::{IvfIndex, TILE_SIZE, score_centroids};
use super::lists::{Exclude, SearchRequest};
use super::products::Scratch;
use super::sketch::{SketchBuffer, SketchSpan};
use crate::util::error::Result;
use crate::util::parallel::Chunks;

/// For each cell, the indices of the `sketches` whose nearest cell it is, and of those for which
/// its rank by distance is in `ranks`, which must not hold rank 0.
pub(super) fn assign_probes(
    ivf: &IvfIndex,
    sketches: SketchSpan<'_>,
    ranks: Range<usize>,
    scratch: &mut Scratch,
) -> [Vec<Vec<u32>>; 2] {
    let [mut nearest, mut others] = [(); 2].map(|()| vec![Vec::new(); ivf.centroids.count()]);
    score_centroids(
        sketches,
        ivf.centroids.all(),
        scratch,
        #[inline(always)]
        |index, scores| {
            let min_score = select_threshold(scores, 1);
            let floor =
                if ranks.start > 1 { select_threshold(scores, ranks.start) } else { min_score };
            let limit = select_threshold(scores, ranks.end);
            for_each_at_most(scores, limit, |cell| {
                if scores[cell] > floor {
                    others[cell].push(index as u32);
                } else if scores[cell] == min_score {
                    nearest[cell].push(index as u32);
                }
                limit
            });
        },
    );
    [nearest, others]
}

/// Splits queries into enough batches for many threads. Larger ones make larger matrix products.
pub(super) fn split_into_batches(query_count: usize) -> Chunks {
    Chunks::uniform(query_count, query_count.div_ceil(24).clamp(1024, 16_384))
}

/// A batch of queries, and their candidates by squared distance between sketches.
pub(super) struct QueryBatch<'a> {
    ivf: &'a IvfIndex,
    request: &'a SearchRequest<'a>,
    queries: &'a [u32],
    sketches: SketchSpan<'a>,
    pub candidates: CandidateLists,
    scratch: Scratch,
}

impl<'a> QueryBatch<'a> {
    pub fn new(
        ivf: &'a IvfIndex,
        request: &'a SearchRequest<'a>,
        queries: &'a [u32],
        sketches: SketchSpan<'a>,
        candidate_count: usize,
    ) -> Result<Self> {
        let candidates = CandidateLists::new(queries.len(), candidate_count)?;
        Ok(Self { ivf, request, queries, sketches, candidates, scratch: Scratch::default() })
    }

    /// Scans each query's `nprobe` nearest cells, and returns the number of pairs compared.
    pub fn scan_nearest(&mut self, nprobe: usize) -> Result<usize> {
        let (cell_count, k) = (self.ivf.centroids.count(), self.request.k);
        // The nearest cell is scanned first, to tighten the limits.
        let [nearest, others] =
            assign_probes(self.ivf, self.sketches, 1..nprobe, &mut self.scratch);
        let pair_count = self.scan_cells(&Vec::from_iter(nearest.iter().map(Vec::as_slice)))?
            + self.scan_cells(&Vec::from_iter(others.iter().map(Vec::as_slice)))?;
        // A query that still has fewer than k candidates starts again, and scans every cell.
        let is_unfilled =
            |&index: &u32| self.candidates.get(index as usize)[k - 1] == Candidate::EMPTY;
        let unfilled = Vec::from_iter((0..self.queries.len() as u32).filter(is_unfilled));
        for &index in &unfilled {
            self.candidates.get_mut(index as usize).fill(Candidate::EMPTY);
        }
        Ok(pair_count + self.scan_cells(&vec![&unfilled[..]; cell_count])?)
    }

    /// Compares the rows of each cell with the queries that probe it.
    fn scan_cells(&mut self, queries_by_cell: &[&[u32]]) -> Result<usize> {
        let Self { ivf, request, queries, sketches, .. } = *self;
        let (mut buffer, mut pair_count) = (SketchBuffer::default(), 0);
        // The most probed cells are the nearest, and tighten the limits for the rest.
        let mut order: Vec<usize> = (0..queries_by_cell.len()).collect();
        order.sort_by_key(|&cell| std::cmp::Reverse(queries_by_cell[cell].len()));
        for (cell, indices) in
            order.iter().flat_map(|&c| queries_by_cell[c].chunks(TILE_SIZE).map(move |p| (c, p)))
        {
            request.progress.check()?;
            let probing = buffer.gather(sketches, indices);
            for members in ivf.iter_tiles(cell) {
                let (rows, targets) = (&ivf.rows[members.clone()], ivf.sketches.span(members));
                pair_count += indices.len() * rows.len();
                probing.for_each_product_row(
                    targets,
                    &mut self.scratch,
                    #[inline(always)]
                    |tile_index, scores| {
                        let index = indices[tile_index] as usize;
                        let (list, query_norm) =
                            (self.candidates.get_mut(index), probing.norms[tile_index]);
                        for (score, norm) in scores.iter_mut().zip(targets.norms) {
                            *score += query_norm + norm;
                        }
                        let mut limit = list[list.len() - 1].key();
                        if limit == f32::INFINITY && !matches!(request.exclude, Exclude::Group(_)) {
                            limit = select_threshold(scores, list.len() + 1);
                        }
                        for_each_at_most(
                            scores,
                            limit,
                            #[inline(always)]
                            |member| {
                                if request.allows(queries[index], rows[member]) {
                                    Candidate::new(rows[member], scores[member]).insert_into(list);
                                }
                                limit.min(list[list.len() - 1].key())
                            },
                        );
                    },
                );
            }
        }
        Ok(pair_count)
    }
}
