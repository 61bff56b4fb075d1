//! Local joins: all pairs between two groups of indexed rows, merged into shared candidate lists.
//!
//! The key of a pair is the same in every join and in both directions, so a list recognizes a row
//! that it holds. A list does not depend on the order of insertion, or on the thread count.

use super::candidates::{Candidate, CandidateLists, SharedCandidates};
use super::filter::for_each_at_most;
use super::lists::SharedLimits;
use super::products::Scratch;
use super::sketch::SketchSpan;

const PREFETCH_DISTANCE: usize = 3;

/// The positions of some rows in the index, and their sketches.
pub(super) type Group<'a> = (&'a [u32], SketchSpan<'a>);

pub(super) struct LocalJoin<'a> {
    lists: SharedCandidates<'a>,
    limits: SharedLimits,
}

impl<'a> LocalJoin<'a> {
    pub fn new(lists: &'a mut CandidateLists) -> Self {
        let limits =
            lists.entries.chunks_exact(lists.length).map(|list| list[list.len() - 1].key());
        Self { limits: SharedLimits::new(limits), lists: lists.shared() }
    }

    /// Inserts the targets into the queries' lists and, if `is_symmetric`, the reverse.
    pub fn compare(
        &self,
        (queries, query_sketches): Group<'_>,
        (targets, target_sketches): Group<'_>,
        is_symmetric: bool,
        scratch: &mut Scratch,
    ) {
        let symmetric_targets = if is_symmetric { targets } else { &[] };
        let mut target_limits =
            Vec::from_iter(symmetric_targets.iter().map(|&row| self.limits.load(row)));
        let mut excesses = target_limits.clone();
        query_sketches.for_each_product_row(
            target_sketches,
            scratch,
            #[inline(always)]
            |index, squares| {
                if let Some(&later) = queries.get(index + PREFETCH_DISTANCE) {
                    self.lists.prefetch(later);
                    self.limits.prefetch(later);
                }
                let (query, query_norm) = (queries[index], query_sketches.norms[index]);
                let (limit, mut hit_count) = (self.limits.load(query), 0);
                for ((square, norm), &target) in
                    squares.iter_mut().zip(target_sketches.norms).zip(targets)
                {
                    *square =
                        if target == query { f32::NAN } else { *square + (query_norm + norm) };
                    hit_count += u32::from(*square <= limit);
                }
                if hit_count > 0 {
                    self.update_list(
                        query,
                        #[inline(always)]
                        |list| {
                            for_each_at_most(
                                squares,
                                limit,
                                #[inline(always)]
                                |other| {
                                    Candidate::new(targets[other], squares[other])
                                        .insert_into(list);
                                    list[list.len() - 1].key()
                                },
                            );
                        },
                    );
                }
                if !is_symmetric {
                    return;
                }
                for ((excess, square), limit) in
                    excesses.iter_mut().zip(&*squares).zip(&target_limits)
                {
                    *excess = square - limit;
                }
                for_each_at_most(
                    &excesses,
                    0.0,
                    #[inline(always)]
                    |other| {
                        target_limits[other] = self.update_list(
                            targets[other],
                            #[inline(always)]
                            |list| Candidate::new(query, squares[other]).insert_into(list),
                        );
                        0.0
                    },
                );
            },
        );
    }

    /// Returns the list's new limit.
    #[inline(always)]
    fn update_list(&self, row: u32, update: impl FnOnce(&mut [Candidate])) -> f32 {
        self.lists.with_list(
            row,
            #[inline(always)]
            |list| {
                update(list);
                let limit = list[list.len() - 1].key();
                self.limits.store(row, limit);
                limit
            },
        )
    }
}
