//! Chunked storage of unsorted edges (COO format), before the graph is built.

use std::mem;

use crate::graph::Array;
use crate::util::error::Result;

/// The number of edges in a full chunk, whose pairs fill one huge page.
const CHUNK_SIZE: usize = 1 << 18;

/// A list of edges, at 8 bytes each until one has a weight other than one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Edges {
    pub pairs: Vec<[u32; 2]>,
    /// One for each pair, or none when all are one.
    pub weights: Vec<f32>,
}

impl Edges {
    #[inline(always)]
    pub fn push(&mut self, pair: [u32; 2], weight: f32) {
        if weight != 1.0 || !self.weights.is_empty() {
            self.weights.resize(self.pairs.len(), 1.0);
            self.weights.push(weight);
        }
        self.pairs.push(pair);
    }

    pub fn extend(&mut self, pairs: &[[u32; 2]], weights: &[f32]) {
        if !weights.is_empty() || !self.weights.is_empty() {
            self.weights.resize(self.pairs.len(), 1.0);
            self.weights.extend_from_slice(weights);
            self.weights.resize(self.pairs.len() + pairs.len(), 1.0);
        }
        self.pairs.extend_from_slice(pairs);
    }

    #[inline(always)]
    pub fn weight(&self, index: usize) -> f32 {
        self.weights.get(index).copied().unwrap_or(1.0)
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
        self.weights.clear();
    }
}

/// Immutable [`Edges`], in memory that is returned to the operating system on drop.
#[derive(Clone)]
pub(crate) struct Chunk {
    pairs: Array<'static, [u32; 2]>,
    weights: Array<'static, f32>,
}

impl Chunk {
    pub fn pairs(&self) -> &[[u32; 2]] {
        self.pairs.as_slice()
    }

    /// One for each pair, or none when all are one.
    pub fn weights(&self) -> &[f32] {
        self.weights.as_slice()
    }
}

/// Any number of edges, in order. It grows by chunks, so it never holds two copies.
#[derive(Clone, Default)]
pub(crate) struct EdgeStore {
    chunks: Vec<Chunk>,
    tail: Edges,
}

impl EdgeStore {
    #[inline(always)]
    pub fn push(&mut self, pair: [u32; 2], weight: f32) -> Result<()> {
        self.tail.push(pair, weight);
        if self.tail.pairs.len() == CHUNK_SIZE { self.flush_tail() } else { Ok(()) }
    }

    #[cfg(feature = "io")]
    pub fn extend(&mut self, edges: &Edges) -> Result<()> {
        let mut start = 0;
        while start < edges.pairs.len() {
            let end = edges.pairs.len().min(start + CHUNK_SIZE - self.tail.pairs.len());
            let weights = edges.weights.get(start..end).unwrap_or_default();
            self.tail.extend(&edges.pairs[start..end], weights);
            if self.tail.pairs.len() == CHUNK_SIZE {
                self.flush_tail()?;
            }
            start = end;
        }
        Ok(())
    }

    /// Moves in the edges of `other`, in unspecified order.
    pub fn append(&mut self, mut other: Self) {
        if self.tail.pairs.len() + other.tail.pairs.len() < CHUNK_SIZE {
            let tail = mem::take(&mut other.tail);
            self.tail.extend(&tail.pairs, &tail.weights);
        }
        self.chunks.extend(other.into_chunks());
    }

    pub fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.pairs().len()).sum::<usize>() + self.tail.pairs.len()
    }

    pub fn into_chunks(mut self) -> Vec<Chunk> {
        let Edges { pairs, weights } = self.tail;
        if !pairs.is_empty() {
            let (pairs, weights) = (Array::from_owner(pairs), Array::from_owner(weights));
            self.chunks.push(Chunk { pairs, weights });
        }
        self.chunks
    }

    #[cold]
    fn flush_tail(&mut self) -> Result<()> {
        let pairs = Array::copy_from(&self.tail.pairs, |&pair| pair)?;
        let weights = Array::copy_from(&self.tail.weights, |&weight| weight)?;
        self.chunks.push(Chunk { pairs, weights });
        self.tail.clear();
        Ok(())
    }
}

impl std::fmt::Debug for EdgeStore {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} edges", self.len())
    }
}
