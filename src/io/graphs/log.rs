//! The edge log: edges in input order, in memory or spilled to a temporary file beyond a budget.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::graph::build::{Chunk, EdgeStore, Edges};
use crate::util::error::{Error, Result};
use crate::util::parallel::par_map;

/// Runs of edges in a file that the system removes when it is closed, however the process ends.
pub(super) struct SpillFile {
    file: File,
    length: u64,
}

/// The location of a run of edges in a [`SpillFile`].
#[derive(Debug, Clone, Copy)]
pub(super) struct Run {
    start: u64,
    pair_count: u32,
    weight_count: u32,
}

fn make_spill_error(source: io::Error) -> Error {
    Error::Io { path: tempfile::env::temp_dir(), source }
}

impl SpillFile {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(make_spill_error)?, length: 0 })
    }

    /// Appends a run. All are written before any is read.
    pub fn write(&mut self, pairs: &[[u32; 2]], weights: &[f32]) -> Result<Run> {
        let run = Run {
            start: self.length,
            pair_count: pairs.len() as u32,
            weight_count: weights.len() as u32,
        };
        for bytes in [cast_slice::<_, u8>(pairs), cast_slice(weights)] {
            self.file.write_all(bytes).map_err(make_spill_error)?;
            self.length += bytes.len() as u64;
        }
        Ok(run)
    }

    pub fn for_each(
        &mut self,
        runs: &[Run],
        consume: &mut dyn FnMut(&mut Edges) -> Result<()>,
    ) -> Result<()> {
        let mut edges = Edges::default();
        for run in runs {
            edges.pairs.resize(run.pair_count as usize, [0; 2]);
            edges.weights.resize(run.weight_count as usize, 0.0);
            self.file.seek(SeekFrom::Start(run.start)).map_err(make_spill_error)?;
            for bytes in [cast_slice_mut(&mut edges.pairs), cast_slice_mut(&mut edges.weights)] {
                self.file.read_exact(bytes).map_err(make_spill_error)?;
            }
            consume(&mut edges)?;
        }
        Ok(())
    }
}

pub(super) enum EdgeLog {
    /// All edges move to disk once more than `capacity` further edges are added.
    Memory {
        store: EdgeStore,
        capacity: usize,
    },
    Disk {
        file: SpillFile,
        runs: Vec<Run>,
    },
}

impl EdgeLog {
    pub fn with_capacity(capacity: usize) -> Self {
        Self::Memory { store: EdgeStore::default(), capacity }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Memory { store, .. } => store.len(),
            Self::Disk { runs, .. } => runs.iter().map(|run| run.pair_count as usize).sum(),
        }
    }

    pub fn extend(&mut self, edges: &Edges) -> Result<()> {
        match self {
            Self::Memory { store, capacity } if edges.pairs.len() <= *capacity => {
                *capacity -= edges.pairs.len();
                store.extend(edges)
            }
            Self::Memory { store, .. } => {
                let (mut file, chunks) = (SpillFile::new()?, mem::take(store).into_chunks());
                let runs = chunks.iter().map(|chunk| file.write(chunk.pairs(), chunk.weights()));
                *self = Self::Disk { runs: runs.collect::<Result<_>>()?, file };
                self.extend(edges)
            }
            Self::Disk { file, runs } => {
                runs.push(file.write(&edges.pairs, &edges.weights)?);
                Ok(())
            }
        }
    }

    /// Calls `visit` on every chunk of pairs, in no particular order.
    pub fn visit_pairs(&mut self, visit: &(dyn Fn(&[[u32; 2]]) + Sync)) -> Result<()> {
        match self {
            Self::Memory { store, .. } => {
                let chunks = store.clone().into_chunks();
                par_map(chunks.iter().map(Chunk::pairs), visit);
                Ok(())
            }
            Self::Disk { file, runs } => file.for_each(runs, &mut |edges| {
                visit(&edges.pairs);
                Ok(())
            }),
        }
    }

    /// Passes every edge to `consume`, in order.
    pub fn drain(self, consume: &mut dyn FnMut(&mut Edges) -> Result<()>) -> Result<()> {
        match self {
            Self::Memory { store, .. } => {
                let mut edges = Edges::default();
                store.into_chunks().into_iter().try_for_each(|chunk| {
                    edges.clear();
                    edges.extend(chunk.pairs(), chunk.weights());
                    consume(&mut edges)
                })
            }
            Self::Disk { mut file, runs } => file.for_each(&runs, consume),
        }
    }

    /// Takes the edges, and leaves an empty log with the same budget.
    pub fn take(&mut self) -> Self {
        let capacity = match self {
            Self::Memory { store, capacity } => *capacity + store.len(),
            Self::Disk { .. } => 0,
        };
        mem::replace(self, Self::with_capacity(capacity))
    }
}
