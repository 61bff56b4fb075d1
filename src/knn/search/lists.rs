//! Search requests, and the sorted top-k lists that collect their results.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::knn::space::MetricSpace;
use crate::util::cpu::prefetch;
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// The row index of an empty slot in a list.
pub(in crate::knn) const EMPTY_SLOT: u32 = u32::MAX;

/// The targets that a query may not have as neighbours.
#[derive(Clone, Copy)]
pub(in crate::knn) enum Exclude<'a> {
    Nothing,
    Itself,
    /// Targets in the query's own group. The slice holds the group of every row.
    Group(&'a [u32]),
}

/// A request for the `k` nearest targets of some queries. Queries are numbered from 0.
#[derive(Clone, Copy)]
pub(in crate::knn) struct SearchRequest<'a> {
    pub queries: &'a MetricSpace<'a>,
    /// The row of each query, or `None` if every row is a query.
    pub rows: Option<&'a [u32]>,
    pub targets: &'a MetricSpace<'a>,
    pub exclude: Exclude<'a>,
    pub k: usize,
    /// A k-d tree skips boxes beyond this fraction of the kth squared distance. One is exact.
    pub pruning_factor: f32,
    pub progress: &'a Progress,
}

impl<'a> SearchRequest<'a> {
    /// The nearest other rows of every row.
    pub fn self_join(space: &'a MetricSpace<'a>, k: usize, progress: &'a Progress) -> Self {
        Self {
            queries: space,
            rows: None,
            targets: space,
            exclude: Exclude::Itself,
            k,
            pruning_factor: 1.0,
            progress,
        }
    }

    /// Whether this is a self-join, in which one distance serves both rows of a pair.
    pub fn is_self_join(&self) -> bool {
        self.rows.is_none() && matches!(self.exclude, Exclude::Itself)
    }

    pub fn query_count(&self) -> usize {
        self.rows.map_or(self.queries.row_count(), <[u32]>::len)
    }

    #[inline(always)]
    pub fn row(&self, query: u32) -> u32 {
        self.rows.map_or(query, |rows| rows[query as usize])
    }

    #[inline(always)]
    pub fn allows(&self, query: u32, target: u32) -> bool {
        match self.exclude {
            Exclude::Nothing => true,
            Exclude::Itself => self.row(query) != target,
            Exclude::Group(groups) => groups[self.row(query) as usize] != groups[target as usize],
        }
    }

    #[inline(always)]
    pub fn squared_distance(&self, query: u32, target: u32) -> f64 {
        self.queries.squared_distance(self.row(query), self.targets, target)
    }

    /// A thread-safe function that reports an increment of progress towards `total`.
    pub fn build_progress_counter(&self, total: usize) -> impl Fn(usize) -> Result<()> + Sync {
        let (done, progress) = (AtomicUsize::new(0), self.progress);
        move |increment| {
            let done_count = done.fetch_add(increment, Ordering::Relaxed) + increment;
            progress.report("neighbours", done_count, Some(total))
        }
    }
}

/// The best `k` rows so far for each query, by key and then by row. That order is total, so the
/// result does not depend on the order of insertion.
pub(in crate::knn) struct NeighbourLists {
    pub k: usize,
    pub rows: Vec<u32>,
    pub keys: Vec<f64>,
}

impl NeighbourLists {
    pub fn new(query_count: usize, k: usize) -> Result<Self> {
        let (mut rows, mut keys, slot_count) =
            (Vec::new(), Vec::new(), query_count.saturating_mul(k));
        keys.try_reserve_exact(slot_count).and(rows.try_reserve_exact(slot_count)).map_err(
            |_| {
                Error::TooLarge(format!(
                    "no memory for {k} neighbours of {query_count} points: lower k"
                ))
            },
        )?;
        rayon::join(
            || rows.resize(slot_count, EMPTY_SLOT),
            || keys.resize(slot_count, f64::INFINITY),
        );
        Ok(Self { k, rows, keys })
    }

    pub fn clear(&mut self) {
        self.rows.fill(EMPTY_SLOT);
        self.keys.fill(f64::INFINITY);
    }

    #[inline(always)]
    pub fn list(&mut self, query: usize) -> NeighbourList<'_> {
        NeighbourList::at(&mut self.rows, &mut self.keys, query, self.k)
    }

    /// The last key of every list.
    pub fn max_key(&self) -> impl Iterator<Item = f64> + '_ {
        self.keys.chunks_exact(self.k).map(|keys| keys[self.k - 1])
    }

    /// The filled entries of a query's list.
    pub fn entries(&self, query: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        let span = query * self.k..(query + 1) * self.k;
        let entries = self.rows[span.clone()].iter().zip(&self.keys[span]);
        entries.map(|(&row, &key)| (row, key)).take_while(|&(row, _)| row != EMPTY_SLOT)
    }

    /// A view with striped locks, through which many threads can update the lists.
    pub fn shared(&mut self) -> SharedLists<'_> {
        let slot_count = SharedLists::LISTS_PER_LOCK * self.k;
        let stripes = self.rows.chunks_mut(slot_count).zip(self.keys.chunks_mut(slot_count));
        SharedLists { stripes: stripes.map(Mutex::new).collect(), k: self.k }
    }
}

pub(in crate::knn) struct NeighbourList<'a> {
    pub rows: &'a mut [u32],
    pub keys: &'a mut [f64],
}

impl<'a> NeighbourList<'a> {
    #[inline(always)]
    fn at(rows: &'a mut [u32], keys: &'a mut [f64], query: usize, k: usize) -> Self {
        Self { rows: &mut rows[query * k..][..k], keys: &mut keys[query * k..][..k] }
    }

    /// No key above this can enter.
    #[inline(always)]
    pub fn max_key(&self) -> f64 {
        self.keys[self.keys.len() - 1]
    }

    /// Whether (`key`, `row`) sorts before the entry at `index`.
    #[inline(always)]
    fn precedes(&self, index: usize, row: u32, key: f64) -> bool {
        key < self.keys[index] || key == self.keys[index] && row < self.rows[index]
    }

    /// Inserts a row that is not in the list yet, if it is among the best k.
    #[inline(always)]
    pub fn insert(&mut self, row: u32, key: f64) {
        let mut index = self.keys.len() - 1;
        if !self.precedes(index, row, key) {
            return;
        }
        while index > 0 && self.precedes(index - 1, row, key) {
            (self.rows[index], self.keys[index]) = (self.rows[index - 1], self.keys[index - 1]);
            index -= 1;
        }
        (self.rows[index], self.keys[index]) = (row, key);
    }

    #[inline(always)]
    pub fn insert_if_absent(&mut self, row: u32, key: f64) {
        if key <= self.max_key() && !self.rows.contains(&row) {
            self.insert(row, key);
        }
    }

    pub fn copy_from(&mut self, other: &NeighbourList<'_>) {
        self.rows.copy_from_slice(other.rows);
        self.keys.copy_from_slice(other.keys);
    }
}

/// For each shared list, a bound above which no key can enter, readable without the list's lock.
pub(super) struct SharedLimits(Vec<AtomicU32>);

impl SharedLimits {
    pub fn new(limits: impl Iterator<Item = f32>) -> Self {
        Self(limits.map(|limit| AtomicU32::new(limit.to_bits())).collect())
    }

    #[inline(always)]
    pub fn load(&self, query: u32) -> f32 {
        f32::from_bits(self.0[query as usize].load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub fn prefetch(&self, query: u32) {
        prefetch(&self.0, query as usize);
    }

    #[inline(always)]
    pub fn store(&self, query: u32, limit: f32) {
        self.0[query as usize].store(limit.to_bits(), Ordering::Relaxed);
    }
}

pub(in crate::knn) struct SharedLists<'a> {
    stripes: Vec<Mutex<(&'a mut [u32], &'a mut [f64])>>,
    k: usize,
}

impl SharedLists<'_> {
    const LISTS_PER_LOCK: usize = 16;

    #[inline(always)]
    pub fn with_list<R>(&self, query: u32, update: impl FnOnce(&mut NeighbourList<'_>) -> R) -> R {
        let (stripe, index) =
            (query as usize / Self::LISTS_PER_LOCK, query as usize % Self::LISTS_PER_LOCK);
        let (rows, keys) =
            &mut *self.stripes[stripe].lock().unwrap_or_else(PoisonError::into_inner);
        update(&mut NeighbourList::at(rows, keys, index, self.k))
    }
}
