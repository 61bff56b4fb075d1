//! Thread pools and deterministic parallel loops on rayon.

mod chunks;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Zeroable;
use rayon::prelude::*;

pub(crate) use chunks::Chunks;

use crate::util::error::{Error, Result, require};

const MAX_THREADS: usize = 4096;

/// Runs `work` on `threads` threads. Results do not depend on the count.
///
/// Without this call, work runs on the current rayon pool, which by default uses every core.
///
/// ```
/// let grid = propagraph::with_threads(1, || propagraph::graph::generate::grid(3, 3))??;
/// assert_eq!(grid.edge_count(), 12);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn with_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> Result<R> {
    let in_range = (1..=MAX_THREADS).contains(&threads);
    require(in_range, "threads", threads, format_args!("from 1 to {MAX_THREADS}"))?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool =
        pool.map_err(|cause| Error::TooLarge(format!("cannot start {threads} threads: {cause}")))?;
    Ok(pool.install(work))
}

/// Runs `work` on every item, on all threads, and returns the results in order. An item should be
/// microseconds of work at least: a chunk, not a node.
///
/// Each use of rayon's iterators compiles its scheduler again, which doubles the crate's build time.
/// All uses of this function share one copy.
pub(crate) fn par_map<I: Send, R: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    const UNPOISONED: &str = "a panic in `work` propagates before the mutex is used again";
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    for_each_index(slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().expect(UNPOISONED);
        *result = item.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().expect(UNPOISONED).1).collect()
}

/// Like [`par_map`] for fallible `work`, which also gets scratch space from a [`ScratchPool`].
/// Returns the error of the first failing item; later items may be skipped.
pub(crate) fn try_par_map<I: Send, S: Default + Send, R: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I, &mut S) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (scratch_pool, first_failure) = (ScratchPool::default(), AtomicUsize::new(usize::MAX));
    let results = par_map(items.into_iter().enumerate(), |(index, item)| {
        let result = (index < first_failure.load(Relaxed))
            .then(|| scratch_pool.with_scratch(|scratch| work(item, scratch)))?;
        Some(result.inspect_err(|_| _ = first_failure.fetch_min(index, Relaxed)))
    });
    results.into_iter().flatten().collect()
}

/// An object pool of reusable scratch buffers, at most one per thread.
#[derive(Default)]
pub(crate) struct ScratchPool<S>(Mutex<Vec<S>>);

impl<S: Default> ScratchPool<S> {
    pub fn with_scratch<R>(&self, work: impl FnOnce(&mut S) -> R) -> R {
        let mut scratch = self.lock_idle().pop().unwrap_or_default();
        let result = work(&mut scratch);
        self.lock_idle().push(scratch);
        result
    }

    pub fn lock_idle(&self) -> MutexGuard<'_, Vec<S>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Collects `compute_value(index)` for `0..len`, in parallel.
pub(crate) fn par_tabulate<T: Zeroable + Send>(
    len: usize,
    compute_value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(len);
    Chunks::uniform(len, 1 << 13).map_mut(&mut values, 1, |indices, values| {
        indices.zip(values).for_each(|(index, item)| *item = compute_value(index));
    });
    values
}

/// Runs `work` on a pool thread if `edge_count` is large enough. A parallel loop starts there
/// without the sleep and wake-up that each loop costs a thread outside the pool.
pub(crate) fn run_in_pool<R: Send>(edge_count: usize, work: impl FnOnce() -> R + Send) -> R {
    if edge_count > 1 << 12 { rayon::scope(|_| work()) } else { work() }
}

fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    // Items are few and may be uneven, so any of them can be stolen.
    (0..count).into_par_iter().with_max_len(1).for_each(work);
}

/// Sums the chunks' `partials`, column by column, in order.
pub(crate) fn sum_columns<P: AsRef<[f64]>>(partials: &[P], column_count: usize) -> Vec<f64> {
    let mut totals = vec![0.0; column_count];
    for partial in partials {
        totals.iter_mut().zip(partial.as_ref()).for_each(|(total, part)| *total += part);
    }
    totals
}
