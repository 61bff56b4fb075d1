//! String interning: a hash table that assigns ids to names in order of first appearance.
//!
//! With millions of names every lookup misses the cache. The table is custom so that a batch of
//! lookups can be prefetched together, and so that a short name, stored inline, costs one miss.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

use super::spelling::{MAX_NAME_BYTES, normalize_name, quote_text};
use super::string_arena::StringArena;
use crate::graph::MAX_NODES;
use crate::util::cpu::prefetch;
use crate::util::error::{Error, Result};
use crate::util::memory::Buffer;
use crate::util::parallel::par_map;

/// The longest name that is stored inline in a [`Key`].
const MAX_INLINE_LENGTH: usize = 11;
/// Probing starts at the first slot of a cache line.
const SLOTS_PER_CACHE_LINE: usize = 4;
/// How many lookups ahead the slots are prefetched.
const PREFETCH_DISTANCE: usize = 32;

/// A short name stored inline, or the offset and length of a long one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Key {
    /// The first eight bytes, or `start << 16 | length`.
    word: u64,
    /// Three more bytes below the length, or 24 bits of hash below 0xff. An empty slot has zero.
    tail: u32,
    /// The name's id in the table, or its output index in a [`LookupBatch`].
    value: u32,
}

impl Key {
    #[inline(always)]
    fn is_long(self) -> bool {
        self.tail >> 24 == 0xff
    }

    #[inline(always)]
    fn to_u128(self) -> u128 {
        u128::from(self.tail) << 64 | u128::from(self.word)
    }

    #[inline(always)]
    fn get_long_name(self, bytes: &[u8]) -> &[u8] {
        &bytes[(self.word >> 16) as usize..][..self.word as u16 as usize]
    }
}

/// Names queued for a batched lookup, each with the index at which its id is written.
#[derive(Default)]
pub(crate) struct LookupBatch {
    keys: Vec<(Key, u64)>,
    /// How many of the first keys have been looked up and not found.
    miss_count: usize,
    bytes: Vec<u8>,
}

impl LookupBatch {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Whether to call [`Interner::find_all`] now, before the prefetched slots are evicted.
    #[inline(always)]
    pub fn is_batch_full(&self) -> bool {
        self.keys.len() >= self.miss_count + 256
    }

    pub fn clear(&mut self) {
        self.miss_count = 0;
        self.keys.clear();
        self.bytes.clear();
    }

    /// Sorts the names by output index.
    pub fn sort(&mut self) {
        self.keys.sort_unstable_by_key(|(key, _)| key.value);
    }
}

pub(crate) struct Interner {
    /// Open addressing with linear probing, at most half full.
    slots: Buffer<Key>,
    hasher: RandomState,
    pub(super) names: StringArena,
    /// The ids by Unicode-normalized form, for names whose first spelling was not normalized.
    folded: HashMap<String, u32>,
}

impl Interner {
    pub fn new() -> Self {
        Self {
            slots: Buffer::zeros(16).expect("a small buffer is on the heap"),
            hasher: RandomState::default(),
            names: StringArena::default(),
            folded: HashMap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, id: usize) -> &str {
        self.names.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|id| self.name(id))
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.find_exact(name.as_bytes())
            .or_else(|| self.find_equivalent(name, &normalize_name(name)))
    }

    /// The id of a UTF-8 name. A new name gets the next id.
    #[inline]
    pub fn intern(&mut self, name: impl AsRef<[u8]>) -> Result<u32> {
        let name = check_name_length(name.as_ref())?;
        self.find_exact(name).map_or_else(|| self.insert_name(name), Ok)
    }

    /// [`Interner::intern`] for many names, whose cache misses overlap.
    pub fn intern_each<'t>(&mut self, names: impl Iterator<Item = &'t [u8]>) -> Result<Vec<u32>> {
        let (mut ids, mut lookups) =
            (Vec::with_capacity(names.size_hint().0), LookupBatch::default());
        let mut names = names.peekable();
        while names.peek().is_some() {
            for (output_index, name) in (0..256).zip(names.by_ref()) {
                self.enqueue(check_name_length(name)?, output_index, &mut lookups);
            }
            let first = ids.len();
            ids.resize(first + lookups.keys.len(), 0);
            self.find_all(&mut lookups, &mut ids[first..]);
            self.intern_all(&mut lookups, &mut ids[first..])?;
        }
        Ok(ids)
    }

    /// Queues a name, which is UTF-8 of 1 to [`MAX_NAME_BYTES`] bytes.
    #[inline(always)]
    pub fn enqueue(&self, name: &[u8], output_index: u32, lookups: &mut LookupBatch) {
        let (key, hash) = self.build_key(name, lookups.bytes.len(), output_index);
        // The prefetch overlaps with the parsing of the next lines.
        let (slots, slot_index) = (&self.slots[..], compute_home_slot(&self.slots, hash));
        prefetch(slots, slot_index);
        prefetch(slots, slot_index + SLOTS_PER_CACHE_LINE);
        lookups.keys.push((key, hash));
        if name.len() > MAX_INLINE_LENGTH {
            lookups.bytes.extend_from_slice(name);
        }
    }

    /// Sets `ids[output_index]` for each queued name in the table, and leaves the others queued.
    pub fn find_all(&self, lookups: &mut LookupBatch, ids: &mut [u32]) {
        let (slots, keys, mut miss_count) =
            (&self.slots[..], &mut lookups.keys, lookups.miss_count);
        for index in lookups.miss_count..keys.len() {
            self.prefetch_text(slots, keys.get(index + PREFETCH_DISTANCE / 2));
            let (key, hash) = keys[index];
            match self.probe(slots, key, hash, &lookups.bytes) {
                Ok(id) => ids[key.value as usize] = id,
                Err(_) => {
                    keys[miss_count] = (key, hash);
                    miss_count += 1;
                }
            }
        }
        keys.truncate(miss_count);
        lookups.miss_count = miss_count;
    }

    /// Sets `ids[output_index]` for every queued name, inserting new ones in queue order.
    pub fn intern_all(&mut self, lookups: &mut LookupBatch, ids: &mut [u32]) -> Result<()> {
        for (index, &(key, hash)) in lookups.keys.iter().enumerate() {
            let slots = &self.slots[..];
            if let Some(&(_, hash)) = lookups.keys.get(index + PREFETCH_DISTANCE) {
                prefetch(slots, compute_home_slot(slots, hash));
            }
            self.prefetch_text(slots, lookups.keys.get(index + PREFETCH_DISTANCE / 2));
            ids[key.value as usize] = match self.probe(slots, key, hash, &lookups.bytes) {
                Ok(id) => id,
                Err(_) => {
                    let inline_bytes = key.to_u128().to_le_bytes();
                    let name = match key.is_long() {
                        true => key.get_long_name(&lookups.bytes),
                        false => &inline_bytes[..usize::from(inline_bytes[MAX_INLINE_LENGTH])],
                    };
                    self.insert_name(name)?
                }
            };
        }
        lookups.clear();
        Ok(())
    }

    /// Prefetches the stored bytes that a long name will be compared with.
    #[inline(always)]
    fn prefetch_text(&self, slots: &[Key], upcoming_entry: Option<&(Key, u64)>) {
        if let Some(&(key, hash)) = upcoming_entry
            && key.is_long()
        {
            let start = |slot: &Key| if slot.tail == key.tail { slot.word >> 16 } else { 0 };
            let start = slots[compute_home_slot(slots, hash)..][..SLOTS_PER_CACHE_LINE]
                .iter()
                .map(start)
                .fold(0, u64::max);
            prefetch(&self.names.bytes, start as usize);
        }
    }

    /// The key and hash of a name. `start` is the byte offset of a long name.
    #[inline(always)]
    fn build_key(&self, name: &[u8], start: usize, value: u32) -> (Key, u64) {
        if name.len() > MAX_INLINE_LENGTH {
            let hash = self.hasher.hash_one(name);
            let (word, tail) = ((start as u64) << 16 | name.len() as u64, (hash >> 40) as u32);
            return (Key { word, tail: 0xff << 24 | tail, value }, hash);
        }
        let packed = pack_inline_name(name) | (name.len() as u128) << (8 * MAX_INLINE_LENGTH);
        (
            Key { word: packed as u64, tail: (packed >> 64) as u32, value },
            self.hasher.hash_one(packed),
        )
    }

    /// The name's id, or the index of the empty slot that ends its probe sequence.
    #[inline(always)]
    fn probe(&self, slots: &[Key], key: Key, hash: u64, bytes: &[u8]) -> Result<u32, usize> {
        let mut slot_index = compute_home_slot(slots, hash);
        // The matching slot in the cache line is unpredictable, so compare without branches.
        let line = &slots[slot_index..slot_index + SLOTS_PER_CACHE_LINE];
        let same = |slot: &Key| u32::from(slot.to_u128() == key.to_u128());
        let matches = line.iter().rev().fold(0, |matches, slot| matches << 1 | same(slot));
        if matches != 0 && !key.is_long() {
            return Ok(line[matches.trailing_zeros() as usize % SLOTS_PER_CACHE_LINE].value);
        }
        loop {
            slot_index &= slots.len() - 1;
            let slot = slots[slot_index];
            let same = slot.tail == key.tail
                && match key.is_long() {
                    true => slot.get_long_name(&self.names.bytes) == key.get_long_name(bytes),
                    false => slot.word == key.word,
                };
            if same {
                return Ok(slot.value);
            } else if slot.tail == 0 {
                return Err(slot_index);
            }
            slot_index += 1;
        }
    }

    #[inline]
    fn find_exact(&self, name: &[u8]) -> Option<u32> {
        let (key, hash) =
            (1..=MAX_NAME_BYTES).contains(&name.len()).then(|| self.build_key(name, 0, 0))?;
        self.probe(&self.slots, key, hash, name).ok()
    }

    /// The id of a name with the same Unicode-normalized form.
    fn find_equivalent(&self, name: &str, folded: &str) -> Option<u32> {
        let normalized_match = (folded != name).then(|| self.find_exact(folded.as_bytes()));
        normalized_match.flatten().or_else(|| self.folded.get(folded).copied())
    }

    /// Returns the id of a name that has no exact match, inserting it unless an equivalent exists.
    fn insert_name(&mut self, name: &[u8]) -> Result<u32> {
        let name = str::from_utf8(name).expect("only text is interned");
        let folded = normalize_name(name);
        if let Some(id) = self.find_equivalent(name, &folded) {
            return Ok(id);
        } else if self.len() == MAX_NODES {
            return Err(Error::TooLarge(format!("there are more than {MAX_NODES} distinct names")));
        } else if 2 * self.len() == self.slots.len() {
            self.grow()?;
        }
        let id = self.len() as u32;
        if let Cow::Owned(name) = folded {
            self.folded.insert(name, id);
        }
        let (key, hash) = self.build_key(name.as_bytes(), self.names.bytes.len(), id);
        insert_key(&mut self.slots, key, hash);
        self.names.push(name.as_bytes());
        Ok(id)
    }

    /// Doubles the table. Each chunk is rehashed in parallel into two chunks of the new table, and
    /// the few keys whose probe sequence leaves their chunk are inserted afterwards.
    fn grow(&mut self) -> Result<()> {
        let (old, mut new_slots) = (&self.slots[..], Buffer::<Key>::zeros(2 * self.slots.len())?);
        let size = (old.len() / 16).max(1 << 12).min(old.len());
        let (low, high) = new_slots.split_at_mut(old.len());
        let chunks = old.chunks(size).zip(low.chunks_mut(size).zip(high.chunks_mut(size)));
        let overflow = par_map(chunks.enumerate(), |(index, (chunk, (low, high)))| {
            let (mut halves, mut overflow) = ([low, high], Vec::new());
            for &key in chunk.iter().filter(|key| key.tail != 0) {
                let hash = match key.is_long() {
                    true => self.hasher.hash_one(key.get_long_name(&self.names.bytes)),
                    false => self.hasher.hash_one(key.to_u128()),
                };
                let half = &mut halves[usize::from(hash as usize & old.len() != 0)];
                let probe_range =
                    half.get_mut(compute_home_slot(old, hash).wrapping_sub(index * size)..);
                match probe_range.and_then(|slots| slots.iter_mut().find(|slot| slot.tail == 0)) {
                    Some(slot) => *slot = key,
                    None => overflow.push((key, hash)),
                }
            }
            overflow
        });
        overflow
            .into_iter()
            .flatten()
            .for_each(|(key, hash)| insert_key(&mut new_slots, key, hash));
        self.slots = new_slots;
        Ok(())
    }
}

#[inline(always)]
fn check_name_length(name: &[u8]) -> Result<&[u8]> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(name);
    }
    let problem = format!("{} is not 1 to {MAX_NAME_BYTES} bytes long", quote_text(name));
    Err(Error::Malformed { what: "a name", problem })
}

#[inline(always)]
fn compute_home_slot(slots: &[Key], hash: u64) -> usize {
    hash as usize & (slots.len() - SLOTS_PER_CACHE_LINE)
}

#[inline]
fn insert_key(slots: &mut [Key], key: Key, hash: u64) {
    let mut slot_index = compute_home_slot(slots, hash);
    while slots[slot_index].tail != 0 {
        slot_index = (slot_index + 1) & (slots.len() - 1);
    }
    slots[slot_index] = key;
}

/// A short name as a little-endian integer, from two overlapping loads instead of a loop.
#[inline(always)]
fn pack_inline_name(name: &[u8]) -> u128 {
    if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) {
        let (first, last) = (u64::from_le_bytes(first), u64::from_le_bytes(last));
        u128::from(first) | u128::from(last) << (8 * (name.len() - 8))
    } else if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) {
        let (first, last) = (u32::from_le_bytes(first), u32::from_le_bytes(last));
        u128::from(u64::from(first) | u64::from(last) << (8 * (name.len() - 4)))
    } else {
        name.iter().rev().fold(0, |packed, &byte| packed << 8 | u128::from(byte))
    }
}
