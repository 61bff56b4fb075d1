//! Sorted top-k lists of candidates by sketch distance, packed into one integer per entry.

use std::sync::{Mutex, PoisonError};

use super::lists::EMPTY_SLOT;
use crate::util::cpu::prefetch;
use crate::util::error::Result;
use crate::util::memory::Buffer;

/// `key bits << 32 | row`. Keys are not negative, so entries sort by key and then by row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Candidate(i64);

impl Candidate {
    pub const EMPTY: Self = Self::new(EMPTY_SLOT, f32::INFINITY);

    #[inline(always)]
    pub const fn new(row: u32, key: f32) -> Self {
        let key = if key > 0.0 { key } else { 0.0 };
        Self((key.to_bits() as i64) << 32 | row as i64)
    }

    #[inline(always)]
    pub fn row(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn key(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    /// Inserts this into a sorted `list`, unless it is there already or sorts after all entries.
    #[inline(always)]
    pub fn insert_into(self, list: &mut [Self]) {
        // Counting compiles to SIMD, and has none of a binary search's dependent loads.
        let index: usize = list.iter().map(|&entry| usize::from(entry < self)).sum();
        if list.get(index).is_some_and(|&entry| entry != self) {
            list.copy_within(index..list.len() - 1, index + 1);
            list[index] = self;
        }
    }
}

/// One list of `length` entries per query. The result does not depend on the order of insertion.
pub(super) struct CandidateLists {
    pub length: usize,
    pub entries: Buffer<Candidate>,
}

impl CandidateLists {
    pub fn new(query_count: usize, length: usize) -> Result<Self> {
        let mut entries = Buffer::zeros(query_count * length)?;
        entries.fill(Candidate::EMPTY);
        Ok(Self { length, entries })
    }

    #[inline(always)]
    pub fn get(&self, query: usize) -> &[Candidate] {
        &self.entries[query * self.length..][..self.length]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, query: usize) -> &mut [Candidate] {
        &mut self.entries[query * self.length..][..self.length]
    }

    /// The filled entries of a query's list.
    #[inline(always)]
    pub fn get_filled(&self, query: usize) -> &[Candidate] {
        let list = self.get(query);
        &list[..list.partition_point(|&entry| entry != Candidate::EMPTY)]
    }

    /// A view with striped locks, through which many threads can update the lists.
    pub fn shared(&mut self) -> SharedCandidates<'_> {
        let (start, entries) = self.entries.split_at_mut(0);
        let stripes = entries.chunks_mut(LISTS_PER_LOCK * self.length).map(Mutex::new).collect();
        SharedCandidates { start, stripes, length: self.length }
    }
}

const LISTS_PER_LOCK: usize = 16;

pub(super) struct SharedCandidates<'a> {
    /// An empty slice at the address of the first list, for prefetching without a lock.
    start: &'a [Candidate],
    stripes: Vec<Mutex<&'a mut [Candidate]>>,
    length: usize,
}

impl SharedCandidates<'_> {
    #[inline(always)]
    pub fn prefetch(&self, query: u32) {
        prefetch(&self.stripes, query as usize / LISTS_PER_LOCK);
        for offset in (0..self.length).step_by(64 / size_of::<Candidate>()) {
            prefetch(self.start, query as usize * self.length + offset);
        }
    }

    #[inline(always)]
    pub fn with_list<R>(&self, query: u32, update: impl FnOnce(&mut [Candidate]) -> R) -> R {
        let (stripe, index) = (query as usize / LISTS_PER_LOCK, query as usize % LISTS_PER_LOCK);
        let mut lists = self.stripes[stripe].lock().unwrap_or_else(PoisonError::into_inner);
        update(&mut lists[index * self.length..][..self.length])
    }
}
