//! Collects edges between ids of any type, and maps those ids to node indices.
//!
//! While every id is a small integer, ids are stored by value and nothing is hashed. The first
//! other id switches all ids, including those already stored, to string interning.

use std::hint::select_unpredictable;

use super::edge_types::EdgeTypes;
use super::log::EdgeLog;
use crate::graph::build::Edges;
use crate::graph::{Array, MAX_NODES};
use crate::io::interner::{Interner, LookupBatch};
use crate::io::names::{NameStorage, Names, sort_numerically};
use crate::io::spelling::parse_integer;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::ScratchPool;

/// Sentinel for an id that is queued in `Batch::lookups` and not yet resolved.
const PENDING: u32 = u32::MAX;

/// Sentinel for the source of the previous edge, since many files are grouped by source.
const SAME_SOURCE: u32 = u32::MAX - 1;

/// Edges that one thread has parsed.
#[derive(Default)]
pub(super) struct Batch {
    pub edges: Edges,
    /// Empty unless the file has edge types.
    pub types: EdgeTypes,
    lookups: LookupBatch,
    /// The index of a pending id, and that of an earlier occurrence of its name.
    repeats: Vec<[u32; 2]>,
    /// Whether the resolved ids are interner indices rather than integer values.
    is_interned: bool,
    max_id: u32,
}

pub(super) struct Collector {
    log: EdgeLog,
    pub types: EdgeTypes,
    names: Interner,
    is_interned: bool,
    /// Whether nodes are in order of first appearance, even if all ids spell integers.
    has_text_ids: bool,
    max_id: u32,
}

impl Collector {
    /// Keeps up to `capacity` edges in memory.
    pub fn new(capacity: usize) -> Self {
        Self {
            log: EdgeLog::with_capacity(capacity),
            types: EdgeTypes::default(),
            names: Interner::new(),
            is_interned: false,
            has_text_ids: false,
            max_id: 0,
        }
    }

    /// Whether an integer id below [`MAX_NODES`] may be pushed onto `Batch::edges` directly.
    pub fn accepts_integers(&self) -> bool {
        !self.is_interned
    }

    /// Declares that ids are text, even those that spell integers.
    #[cfg(feature = "parquet")]
    pub fn keep_text_ids(&mut self) -> Result<()> {
        self.has_text_ids = true;
        self.switch_to_interning()
    }

    pub fn reset_batch(&self, batch: &mut Batch) {
        batch.edges.clear();
        batch.types.clear();
        batch.lookups.clear();
        batch.repeats.clear();
        batch.is_interned = self.is_interned;
    }

    /// Adds an edge between two names, which must be UTF-8 and within the interner's length limit.
    #[inline(always)]
    pub fn push(&self, batch: &mut Batch, [source, target]: [&[u8]; 2], weight: f32) {
        let pair = [self.resolve_id(batch, source, 0), self.resolve_id(batch, target, 1)];
        self.push_pair(batch, pair, weight);
    }

    /// [`Collector::push`] with the weight one. A name is not looked up again if `earlier` has the
    /// index of its occurrence in a previous edge of `batch`.
    #[cfg(feature = "parquet")]
    #[inline(always)]
    pub fn push_repeated(&self, batch: &mut Batch, names: [&[u8]; 2], earlier: [Option<u32>; 2]) {
        let pair = [0, 1].map(|side| {
            let Some(index) = earlier[side] else {
                return self.resolve_id(batch, names[side], side);
            };
            let id = batch.edges.pairs.as_flattened()[index as usize];
            if id == PENDING {
                batch.repeats.push([(2 * batch.edges.pairs.len() + side) as u32, index]);
            }
            id
        });
        self.push_pair(batch, pair, 1.0);
    }

    /// Adds an edge with the source of the previous one. Valid only once ids are interned.
    #[inline(always)]
    pub fn push_same_source(&self, batch: &mut Batch, target: &[u8], weight: f32) {
        let pair = [SAME_SOURCE, self.resolve_id(batch, target, 1)];
        self.push_pair(batch, pair, weight);
    }

    #[inline(always)]
    fn push_pair(&self, batch: &mut Batch, pair: [u32; 2], weight: f32) {
        batch.edges.push(pair, weight);
        if self.is_interned && batch.lookups.is_batch_full() {
            self.prepare_batch(batch);
        }
    }

    #[inline(always)]
    fn resolve_id(&self, batch: &mut Batch, name: &[u8], side: usize) -> u32 {
        if !self.is_interned
            && let Some(value) = parse_small_integer(name)
        {
            return value;
        }
        self.names.enqueue(name, (2 * batch.edges.pairs.len() + side) as u32, &mut batch.lookups);
        PENDING
    }

    /// Does the work on `batch` that needs no exclusive access to the collector.
    pub fn prepare_batch(&self, batch: &mut Batch) {
        let ids = batch.edges.pairs.as_flattened_mut();
        if batch.is_interned {
            self.names.find_all(&mut batch.lookups, ids);
        } else {
            batch.max_id = ids.iter().copied().fold(0, u32::max);
        }
    }

    /// Appends a prepared batch. Batches must arrive in file order.
    pub fn append_batch(&mut self, batch: &mut Batch) -> Result<()> {
        if !batch.lookups.is_empty() {
            self.switch_to_interning()?;
        }
        let ids = batch.edges.pairs.as_flattened_mut();
        if !self.is_interned {
            self.max_id = self.max_id.max(batch.max_id);
        } else if !batch.is_interned {
            queue_integers(&self.names, ids, &mut batch.lookups);
            batch.lookups.sort();
        }
        self.names.intern_all(&mut batch.lookups, ids)?;
        for &[index, earlier] in &batch.repeats {
            ids[index as usize] = ids[earlier as usize];
        }
        if batch.is_interned {
            let mut last = 0;
            for [source, _] in &mut batch.edges.pairs {
                last = select_unpredictable(*source == SAME_SOURCE, last, *source);
                *source = last;
            }
        }
        self.types.append(&batch.types);
        self.log.extend(&batch.edges)
    }

    /// Appends the edges of another file, and keeps its isolated nodes.
    pub fn append_collected(&mut self, other: CollectedEdges) -> Result<()> {
        self.switch_to_interning()?;
        let ids = other.names.iter().map(|name| self.names.intern(&*name));
        let ids = Numbering::Table(ids.collect::<Result<_>>()?);
        other.log.drain(&mut |edges| {
            other.numbering.apply(&mut edges.pairs);
            ids.apply(&mut edges.pairs);
            self.log.extend(edges)
        })
    }

    fn switch_to_interning(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_interned, true) {
            return Ok(());
        }
        let mut lookups = LookupBatch::default();
        self.log.take().drain(&mut |edges| {
            for ids in edges.pairs.as_flattened_mut().chunks_mut(1 << 12) {
                queue_integers(&self.names, ids, &mut lookups);
                self.names.intern_all(&mut lookups, ids)?;
            }
            self.log.extend(edges)
        })
    }

    /// Assigns node indices: by value if all ids are integers, otherwise by first appearance.
    pub fn finish(mut self) -> Result<CollectedEdges> {
        // Intern sparse ids, for which a bitset up to `max_id` would be larger than the edges.
        if self.max_id as usize / 32 > self.log.len() / 4 + (1 << 12) {
            self.switch_to_interning()?;
        }
        let (names, numbering) = if !self.is_interned {
            rank_integer_ids(&mut self.log, self.max_id)?
        } else if !self.has_text_ids
            && let Some((names, nodes)) = sort_numerically(&self.names)
        {
            (names, Numbering::Table(nodes))
        } else {
            (self.names.into_names(false), Numbering::Identity)
        };
        Ok(CollectedEdges { log: self.log, numbering, names })
    }
}

fn parse_small_integer(name: &[u8]) -> Option<u32> {
    let value = u32::try_from(parse_integer(name)?).ok()?;
    (value < MAX_NODES as u32).then_some(value)
}

fn queue_integers(names: &Interner, ids: &[u32], lookups: &mut LookupBatch) {
    for (index, &id) in (0..).zip(ids).filter(|(_, id)| **id != PENDING) {
        names.enqueue(itoa::Buffer::new().format(id).as_bytes(), index, lookups);
    }
}

/// Numbers the integer ids that occur in ascending order, with a rank bitset.
fn rank_integer_ids(log: &mut EdgeLog, max_id: u32) -> Result<(Names, Numbering)> {
    // One bitset for each thread, because a shared one would cause cache-line contention.
    let (scratch_pool, words) = (ScratchPool::<Vec<u32>>::default(), max_id as usize / 32 + 1);
    log.visit_pairs(&|pairs| {
        scratch_pool.with_scratch(|seen| {
            seen.resize(words, 0);
            pairs.as_flattened().iter().for_each(|&id| seen[id as usize / 32] |= 1 << (id % 32));
        });
    })?;
    let mut seen = vec![0; words];
    for part in scratch_pool.lock_idle().drain(..) {
        seen.iter_mut().zip(part).for_each(|(all, bits)| *all |= bits);
    }
    let mut values = Vec::with_capacity(seen.iter().map(|bits| bits.count_ones() as usize).sum());
    let mut words = Vec::with_capacity(seen.len());
    for (base, mut bits) in (0i64..).step_by(32).zip(seen) {
        words.push((bits, values.len() as u32));
        while bits != 0 {
            values.push(base + i64::from(bits.trailing_zeros()));
            bits &= bits - 1;
        }
    }
    let is_contiguous = values.len() == max_id as usize + 1;
    let numbering = if is_contiguous { Numbering::Identity } else { Numbering::Rank(words) };
    Ok((NameStorage::Integers(Array::from_owner(values)).into(), numbering))
}

/// Edges whose ids are not yet mapped to node indices.
pub(super) struct CollectedEdges {
    pub log: EdgeLog,
    pub numbering: Numbering,
    pub names: Names,
}

/// The mapping from id to node index.
pub(super) enum Numbering {
    Identity,
    /// For each 32 ids, a bitset of those that occur and the number that occur before them. It fits
    /// in the cache where a lookup table would not.
    Rank(Vec<(u32, u32)>),
    Table(Vec<u32>),
    /// A numbering, and then one table for the sources and one for the targets.
    PerEnd(Box<Numbering>, [Vec<u32>; 2]),
}

impl Numbering {
    pub fn apply(&self, pairs: &mut [[u32; 2]]) {
        let ids = pairs.as_flattened_mut().iter_mut();
        match self {
            Self::Identity => {}
            Self::Rank(words) => with_simd(
                #[inline(always)]
                || {
                    for id in ids {
                        let (bits, before) = words[*id as usize / 32];
                        *id = before + (bits & ((1 << (*id % 32)) - 1)).count_ones();
                    }
                },
            ),
            Self::Table(nodes) => ids.for_each(|id| *id = nodes[*id as usize]),
            Self::PerEnd(inner, [sources, targets]) => {
                inner.apply(pairs);
                for [from, to] in pairs {
                    (*from, *to) = (sources[*from as usize], targets[*to as usize]);
                }
            }
        }
    }
}
