//! Top-k selection by quickselect, for a k so large that sorted insertion would dominate the time.

use super::lists::NeighbourList;

/// For k above this, a [`TopKBuffer`] is faster than a [`NeighbourList`].
pub(super) const MAX_SORTED_LIST_LEN: usize = 32;

/// Unsorted candidates, truncated to the best k whenever there are 1.5 k.
pub(super) struct TopKBuffer {
    k: usize,
    /// Each entry is `key bits << 32 | row`. Keys are not negative, so their bits sort as they do.
    entries: Vec<u128>,
    max_key: f64,
}

impl TopKBuffer {
    pub fn new(k: usize) -> Self {
        Self { k, entries: Vec::new(), max_key: f64::INFINITY }
    }

    /// An upper bound on the kth smallest key.
    #[inline(always)]
    pub fn max_key(&self) -> f64 {
        self.max_key
    }

    #[inline(always)]
    pub fn insert(&mut self, row: u32, key: f64) {
        if key <= self.max_key {
            self.entries.push(u128::from(key.to_bits()) << 32 | u128::from(row));
            let slack = if self.max_key.is_finite() { self.k / 2 } else { 0 };
            if self.entries.len() >= self.k + slack {
                self.max_key = unpack_key(*self.entries.select_nth_unstable(self.k - 1).1);
                self.entries.truncate(self.k);
            }
        }
    }

    /// Writes the best k to `list` in ascending order, and resets the buffer.
    pub fn drain_into(&mut self, list: &mut NeighbourList<'_>) {
        self.entries.sort_unstable();
        for ((row, key), entry) in
            list.rows.iter_mut().zip(&mut *list.keys).zip(self.entries.drain(..))
        {
            (*row, *key) = (entry as u32, unpack_key(entry));
        }
        self.max_key = f64::INFINITY;
    }
}

fn unpack_key(entry: u128) -> f64 {
    f64::from_bits((entry >> 32) as u64)
}
