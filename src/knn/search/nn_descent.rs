//! NN-descent: refines candidate lists with neighbours of neighbours (Dong, Charikar and Li 2011).
//!
//! Where clusters are much smaller than IVF cells, a few neighbours lie in low-ranked cells.
//! Reaching them through other neighbours is many times cheaper than probing that many cells. Each
//! local join is one small matrix product. It reads a snapshot of the neighbourhoods, so any thread
//! count gives the same result.

use std::ops::Range;

use super::batch::{assign_probes, split_into_batches};
use super::candidates::{Candidate, CandidateLists};
use super::ivf::{IvfIndex, TILE_SIZE};
use super::lists::{EMPTY_SLOT, SearchRequest};
use super::local_join::LocalJoin;
use super::sketch::SketchBuffer;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::{Chunks, try_par_map};

/// The number of forward neighbours, and of reverse neighbours, in a neighbourhood.
const FAN_OUT: usize = 32;
const ROWS_PER_TASK: usize = 512;
const PREFETCH_DISTANCE: usize = 6;

type Neighbourhood = [u32; 2 * FAN_OUT];

/// NN-descent on lists of positions in an IVF index.
pub(super) struct NnDescent<'a> {
    ivf: &'a IvfIndex,
    request: &'a SearchRequest<'a>,
    pub lists: CandidateLists,
    reverse: CandidateLists,
    /// The neighbourhoods of the previous iteration, padded with [`EMPTY_SLOT`].
    neighbourhoods: Buffer<Neighbourhood>,
}

impl<'a> NnDescent<'a> {
    /// Starts lists of at least `length` entries from each row's own cell.
    pub fn new(ivf: &'a IvfIndex, request: &'a SearchRequest<'a>, length: usize) -> Result<Self> {
        let count = ivf.rows.len();
        let mut lists = CandidateLists::new(count, length.max(FAN_OUT))?;
        let join = LocalJoin::new(&mut lists);
        try_par_map(0..ivf.centroids.count(), |cell, scratch| {
            let tiles = Vec::from_iter(
                ivf.iter_tiles(cell)
                    .map(|tile| (collect_positions(&tile), ivf.sketches.span(tile))),
            );
            for (index, (queries, sketches)) in tiles.iter().enumerate() {
                for (offset, targets) in tiles[index..].iter().enumerate() {
                    join.compare(
                        (queries, *sketches),
                        (&targets.0, targets.1),
                        offset > 0,
                        scratch,
                    );
                }
                request.progress.check()?;
            }
            Ok(())
        })?;
        drop(join);
        let mut neighbourhoods = Buffer::zeros(count)?;
        neighbourhoods.fill([EMPTY_SLOT; 2 * FAN_OUT]);
        Ok(Self {
            ivf,
            request,
            lists,
            reverse: CandidateLists::new(count, FAN_OUT)?,
            neighbourhoods,
        })
    }

    /// Joins each row with the cells whose rank by distance from it is in `ranks`.
    pub fn scan_cells(&mut self, ranks: Range<usize>) -> Result<()> {
        let (ivf, join) = (self.ivf, LocalJoin::new(&mut self.lists));
        let report_progress = self.request.build_progress_counter(ivf.rows.len());
        try_par_map(
            split_into_batches(ivf.rows.len()).iter(),
            |batch, (buffer, scratch): &mut (SketchBuffer, _)| {
                let [_, queries_by_cell] =
                    assign_probes(ivf, ivf.sketches.span(batch.clone()), ranks.clone(), scratch);
                for (cell, mut queries) in queries_by_cell.into_iter().enumerate() {
                    self.request.progress.check()?;
                    queries.iter_mut().for_each(|index| *index += batch.start as u32);
                    for queries in queries.chunks(TILE_SIZE) {
                        let sketches = buffer.gather(ivf.sketches.all(), queries);
                        for tile in ivf.iter_tiles(cell) {
                            let targets = (&collect_positions(&tile)[..], ivf.sketches.span(tile));
                            join.compare((queries, sketches), targets, true, scratch);
                        }
                    }
                }
                report_progress(batch.len())
            },
        )
        .map(drop)
    }

    /// Compares the members of each neighbourhood with each other, unless both were in it before.
    pub fn run_iteration(&mut self) -> Result<()> {
        self.update_reverse_lists();
        let new_counts = self.update_neighbourhoods();
        let join = LocalJoin::new(&mut self.lists);
        let report_progress = self.request.build_progress_counter(new_counts.len());
        try_par_map(
            Chunks::uniform(new_counts.len(), ROWS_PER_TASK).iter(),
            |indices, (buffer, scratch): &mut (SketchBuffer, _)| {
                for index in indices.clone().filter(|&index| new_counts[index] > 0) {
                    let (members, new_count) = (&self.neighbourhoods[index], new_counts[index]);
                    let members = &members[..members.partition_point(|&row| row != EMPTY_SLOT)];
                    let sketches = buffer.gather(self.ivf.sketches.all(), members);
                    let [new, old] = [0..new_count, new_count..members.len()]
                        .map(|range| (&members[range.clone()], sketches.span(range)));
                    join.compare(new, new, false, scratch);
                    join.compare(old, new, true, scratch);
                }
                report_progress(indices.len())
            },
        )
        .map(drop)
    }

    /// Finds each row's nearest reverse neighbours that are not its forward neighbours too.
    fn update_reverse_lists(&mut self) {
        let (count, lists) = (self.ivf.rows.len(), &self.lists);
        let last_forward = Vec::from_iter((0..count).map(|index| lists.get(index)[FAN_OUT - 1]));
        self.reverse.entries.fill(Candidate::EMPTY);
        let reverse = self.reverse.shared();
        Chunks::uniform(count, ROWS_PER_TASK).map(|indices| {
            let edges = indices.flat_map(|index| {
                let forward = lists.get_filled(index).iter().take(FAN_OUT);
                forward.map(move |entry| (entry.row(), Candidate::new(index as u32, entry.key())))
            });
            let edges =
                Vec::from_iter(edges.filter(|&(row, entry)| entry > last_forward[row as usize]));
            with_simd(
                #[inline(always)]
                || {
                    for (position, &(row, entry)) in edges.iter().enumerate() {
                        if let Some(later) = edges.get(position + PREFETCH_DISTANCE) {
                            reverse.prefetch(later.0);
                        }
                        reverse.with_list(
                            row,
                            #[inline(always)]
                            |list| entry.insert_into(list),
                        );
                    }
                },
            );
        });
    }

    /// Sets each neighbourhood to the forward and reverse neighbours, with the new ones first, and
    /// returns the number of those.
    fn update_neighbourhoods(&mut self) -> Vec<usize> {
        let chunks = Chunks::uniform(self.ivf.rows.len(), ROWS_PER_TASK);
        let new_counts = chunks.map_mut(&mut self.neighbourhoods, 1, |indices, neighbourhoods| {
            let (mut new, mut old, mut new_counts) = (Vec::new(), Vec::new(), Vec::new());
            with_simd(
                #[inline(always)]
                || {
                    for (index, previous) in indices.zip(neighbourhoods) {
                        let forward = &self.lists.get(index)[..FAN_OUT];
                        for entries in [forward, self.reverse.get(index)] {
                            for row in entries.iter().map(|entry| entry.row()) {
                                if row == EMPTY_SLOT {
                                    break;
                                }
                                let matches = previous.iter().map(|&other| u32::from(other == row));
                                if matches.sum::<u32>() > 0 { &mut old } else { &mut new }
                                    .push(row);
                            }
                        }
                        new_counts.push(new.len());
                        new.append(&mut old);
                        new.resize(2 * FAN_OUT, EMPTY_SLOT);
                        previous.copy_from_slice(&new);
                        new.clear();
                    }
                },
            );
            new_counts
        });
        new_counts.concat()
    }
}

fn collect_positions(tile: &Range<usize>) -> Vec<u32> {
    tile.clone().map(|position| position as u32).collect()
}
