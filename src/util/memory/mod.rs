//! Aligned, zeroed buffers on transparent huge pages, and the process's memory limit.

mod cgroup;

use std::ops::{Deref, DerefMut};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::util::error::{Error, Result};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The memory limit in bytes, if known: the minimum of physical memory, the cgroup limit and
/// `ulimit -d`.
pub(crate) fn read_memory_limit() -> Option<usize> {
    let limits = [
        read_number(Path::new("/proc/meminfo"), "MemTotal:")
            .map(|kibibytes| kibibytes.saturating_mul(1024)),
        cgroup::read_memory_limit(Path::new("/")),
        read_number(Path::new("/proc/self/limits"), "Max data size"),
    ];
    limits.into_iter().flatten().min()
}

/// The number after `key`, on the first line of a file that starts with it.
fn read_number(path: &Path, key: &str) -> Option<usize> {
    let text = std::fs::read_to_string(path).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(key))?;
    line.split_whitespace().next()?.parse().ok()
}

/// Fails if a score matrix exceeds the memory limit. With overcommit, its allocation would
/// succeed and the OOM killer would end the process later.
pub(crate) fn check_memory_limit(
    node_count: usize,
    column_count: usize,
    bytes_per_score: usize,
) -> Result<()> {
    const MAX_UNCHECKED_BYTES: usize = 1 << 26;
    let required_bytes = node_count.saturating_mul(column_count).saturating_mul(bytes_per_score);
    match (required_bytes > MAX_UNCHECKED_BYTES).then(read_memory_limit).flatten() {
        Some(limit) if required_bytes > limit => Err(Error::TooLarge(format!(
            "{node_count} nodes by {column_count} classes need at least {} MB, and the limit is {} MB: use \
             fewer classes, or the method slp, which uses the least memory",
            required_bytes / 1_000_000,
            limit / 1_000_000
        ))),
        _ => Ok(()),
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Storage {
    Heap(Vec<CacheLine>),
    Pages(MmapMut),
}

/// A fixed-length array aligned to a cache line. A large one requests huge pages, which avoids
/// most page faults and TLB misses.
pub(crate) struct Buffer<T> {
    storage: Storage,
    len: usize,
    item: std::marker::PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Returns an error, rather than aborting, if a large allocation fails.
    pub fn zeros(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let storage = if bytes < HUGE_PAGE_BYTES {
            Storage::Heap(bytemuck::zeroed_vec(bytes.div_ceil(size_of::<CacheLine>())))
        } else {
            let mapped_bytes = bytes.div_ceil(HUGE_PAGE_BYTES).saturating_mul(HUGE_PAGE_BYTES);
            let pages = MmapMut::map_anon(mapped_bytes).map_err(|cause| {
                let gigabytes = bytes as f64 / 1e9;
                Error::TooLarge(format!("cannot allocate an array of {gigabytes:.2} GB: {cause}"))
            })?;
            // Failure is harmless: the mapping then uses regular pages.
            #[cfg(target_os = "linux")]
            let _ = pages.advise(memmap2::Advice::HugePage);
            Storage::Pages(pages)
        };
        Ok(Self { storage, len, item: std::marker::PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = match &self.storage {
            Storage::Heap(lines) => bytemuck::cast_slice(lines),
            Storage::Pages(pages) => pages,
        };
        bytemuck::cast_slice(&bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.storage {
            Storage::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Storage::Pages(pages) => pages,
        };
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}
