//! The binary graph format: the CSR arrays and node names, opened by memory map.
//!
//! docs/files.md gives the layout. Version 1 holds a plain graph, and its counts come last, so
//! that it can be written as a stream. Version 2 adds relations and sides.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned};
use crc32fast::Hasher;

use crate::graph::{Array, Cleaning, CsrView, Graph, MAX_RELATIONS, Relation};
use crate::io::input::Input;
use crate::io::names::{NameStorage, Names};
use crate::io::output::Output;
use crate::io::spelling::MAX_NAME_BYTES;
use crate::util::error::{Error, Result};
use crate::util::parallel::par_map;
use crate::util::progress::Progress;

pub(super) const MAGIC: &[u8; 8] = b"\x89PGRAPH\n";
const PLAIN_VERSION: u64 = 1;
const RELATIONS_VERSION: u64 = 2;
const HEADER_BYTES: usize = 16;
/// The number of bytes that are checksummed or written between two progress reports.
const CHUNK_BYTES: usize = 4 << 20;

const NUMBERED_FROM_0: u64 = 0;
const NUMBERED_FROM_1: u64 = 1;
const INTEGERS: u64 = 2;
const TEXT: u64 = 3;
const LISTED_TEXT: u64 = 4;

/// The footer, which precedes the final checksum.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Footer {
    node_count: u64,
    target_count: u64,
    weight_count: u64,
    name_kind: u64,
    name_bytes: u64,
}

fn check_platform() -> Result<()> {
    if cfg!(all(target_endian = "little", target_pointer_width = "64")) {
        return Ok(());
    }
    Err(Error::Unsupported("binary graph files need a little-endian, 64-bit machine".into()))
}

/// Writes the sections in their order: all targets, then any weights, then the rest.
pub(super) struct Writer<'a> {
    output: &'a mut Output,
    progress: &'a Progress,
    checksum: Hasher,
    target_count: u64,
    weight_count: u64,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut Output, progress: &'a Progress) -> Result<Self> {
        Self::with_version(output, PLAIN_VERSION, progress)
    }

    fn with_version(output: &'a mut Output, version: u64, progress: &'a Progress) -> Result<Self> {
        check_platform()?;
        let mut writer =
            Self { output, progress, checksum: Hasher::new(), target_count: 0, weight_count: 0 };
        writer.write_bytes(MAGIC)?;
        writer.write_bytes(bytes_of(&version))?;
        Ok(writer)
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        bytes.chunks(CHUNK_BYTES).try_for_each(|chunk| {
            self.progress.check()?;
            self.checksum.update(chunk);
            self.output.write_bytes(chunk)
        })
    }

    pub fn write_targets(&mut self, targets: &[u32]) -> Result<()> {
        self.target_count += targets.len() as u64;
        self.write_bytes(cast_slice(targets))
    }

    pub fn write_weights(&mut self, weights: &[f32]) -> Result<()> {
        self.weight_count += weights.len() as u64;
        self.write_bytes(cast_slice(weights))
    }

    pub fn finish(mut self, offsets: &[usize], names: &Names) -> Result<()> {
        self.write_bytes(cast_slice(offsets))?;
        let storage = names.to_storage();
        let (name_kind, [fixed, text]) = encode_names(&storage);
        self.write_bytes(fixed)?;
        self.write_bytes(text)?;
        let name_bytes = text.len() as u64;
        let (node_count, target_count, weight_count) =
            (names.len() as u64, self.target_count, self.weight_count);
        self.write_bytes(bytes_of(&Footer {
            node_count,
            target_count,
            weight_count,
            name_kind,
            name_bytes,
        }))?;
        self.write_checksum()
    }

    fn write_checksum(self) -> Result<()> {
        self.output.write_bytes(&self.checksum.finalize().to_le_bytes())
    }

    fn write_integer(&mut self, value: usize) -> Result<()> {
        self.write_bytes(bytes_of(&value))
    }

    /// Writes the number of items, the items, and zeros up to a multiple of 8 bytes.
    fn write_array<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        self.write_integer(items.len())?;
        self.write_bytes(cast_slice(items))?;
        self.write_bytes(&[0; 8][..size_of_val(items).wrapping_neg() % 8])
    }

    fn write_matrix(&mut self, csr: CsrView<'_>) -> Result<()> {
        self.write_array(csr.offsets())?;
        self.write_array(csr.targets())?;
        self.write_array(csr.weights().unwrap_or_default())
    }

    fn write_names(&mut self, names: &Names) -> Result<()> {
        let storage = names.to_storage();
        let (kind, [fixed, text]) = encode_names(&storage);
        self.write_bytes(cast_slice(&[kind, names.len() as u64, text.len() as u64]))?;
        self.write_bytes(fixed)?;
        self.write_bytes(text)?;
        self.write_bytes(&[0; 8][..text.len().wrapping_neg() % 8])
    }

    fn write_version_2(mut self, graph: &Graph<'_>, names: &Names) -> Result<()> {
        self.write_matrix(graph.csr())?;
        self.write_integer(graph.relations().len())?;
        for relation in graph.relations() {
            self.write_array(relation.name().as_bytes())?;
            self.write_integer(relation.is_directed().into())?;
            self.write_matrix(relation.forward())?;
            if relation.is_directed() {
                self.write_matrix(relation.backward())?;
            }
        }
        let sides = (0..names.len()).map_while(|node| Some(names.side_index(node)? as u8));
        self.write_array(&sides.collect::<Vec<_>>())?;
        match names.side_names().zip(names.side_ids()) {
            None => self.write_names(names)?,
            Some((side_names, ids)) => {
                for (name, ids) in side_names.iter().zip(ids) {
                    self.write_array(name.as_bytes())?;
                    self.write_names(ids)?;
                }
            }
        }
        self.write_checksum()
    }
}

/// The kind of names, their array of 8-byte items, and their text.
fn encode_names(storage: &NameStorage) -> (u64, [&[u8]; 2]) {
    match storage {
        NameStorage::Numbered { first: 0, .. } => (NUMBERED_FROM_0, [&[]; 2]),
        NameStorage::Numbered { .. } => (NUMBERED_FROM_1, [&[]; 2]),
        NameStorage::Integers(values) => (INTEGERS, [cast_slice(values.as_slice()), &[]]),
        NameStorage::Text { ends, bytes, is_ordered } => {
            let kind = if *is_ordered { LISTED_TEXT } else { TEXT };
            (kind, [cast_slice(ends.as_slice()), bytes.as_slice()])
        }
        NameStorage::Bipartite(_) => unreachable!("each side's ids are written separately"),
    }
}

/// Whether a graph has neither relations nor sides.
pub(super) fn is_plain(graph: &Graph<'_>, names: &Names) -> bool {
    graph.relations().is_empty() && names.side_names().is_none()
}

pub(super) fn write_binary(
    output: &mut Output,
    graph: &Graph<'_>,
    names: &Names,
    progress: &Progress,
) -> Result<()> {
    if !is_plain(graph, names) {
        let writer = Writer::with_version(output, RELATIONS_VERSION, progress)?;
        return writer.write_version_2(graph, names);
    }
    let (offsets, targets, weights) = graph.as_csr_arrays();
    let mut writer = Writer::new(output, progress)?;
    writer.write_targets(targets)?;
    writer.write_weights(weights.unwrap_or_default())?;
    writer.finish(offsets, names)
}

pub(super) fn read_binary(input: Input, progress: &Progress) -> Result<(Graph<'static>, Names)> {
    check_platform()?;
    let origin = input.origin.clone();
    let file = input.into_bytes()?;
    let make_damage_error = |cause: &str| {
        origin.build_error(format!(
            "the graph file is cut short or damaged ({cause}): convert it again"
        ))
    };
    let bytes = file.as_slice();
    let Some(end) =
        bytes.len().checked_sub(size_of::<Footer>() + 4).filter(|&end| end >= HEADER_BYTES)
    else {
        return Err(make_damage_error("the footer is missing"));
    };
    let version: u64 = pod_read_unaligned(&bytes[MAGIC.len()..HEADER_BYTES]);
    if !(PLAIN_VERSION..=RELATIONS_VERSION).contains(&version) {
        return Err(origin.build_error(format!(
            "the graph file has format version {version}, and this build reads up to \
             {RELATIONS_VERSION}: use a newer propagraph, or convert the graph again"
        )));
    }
    let (covered, stored_checksum) = bytes.split_at(bytes.len() - 4);
    if checksum(covered, progress)?.to_le_bytes() != stored_checksum {
        return Err(make_damage_error("its checksum is wrong"));
    }
    let open_sections = |end| Sections { file: file.clone(), rest: HEADER_BYTES..end };
    match version {
        PLAIN_VERSION => open_sections(end).assemble(pod_read_unaligned(&covered[end..])),
        _ => open_sections(covered.len()).assemble_version_2(),
    }
    .ok_or_else(|| make_damage_error("its arrays are not a valid CSR graph"))
}

fn checksum(bytes: &[u8], progress: &Progress) -> Result<u32> {
    let (mut total, batch_size) = (Hasher::new(), 16 * CHUNK_BYTES);
    for (index, batch_bytes) in bytes.chunks(batch_size).enumerate() {
        progress.report("checking", index * batch_size, Some(bytes.len()))?;
        let parts = par_map(batch_bytes.chunks(CHUNK_BYTES), |chunk| {
            let mut part = Hasher::new();
            part.update(chunk);
            part
        });
        parts.iter().for_each(|part| total.combine(part));
    }
    Ok(total.finalize())
}

/// The part of a file that has not been assigned to an array yet.
struct Sections {
    file: Array<'static, u8>,
    rest: Range<usize>,
}

struct Section<T> {
    file: Array<'static, u8>,
    bytes: Range<usize>,
    item: PhantomData<T>,
}

impl<T: Pod> AsRef<[T]> for Section<T> {
    #[inline]
    fn as_ref(&self) -> &[T] {
        cast_slice(&self.file.as_slice()[self.bytes.clone()])
    }
}

impl Sections {
    /// The next `count` items, if they lie within the file and are aligned.
    fn take<T: Pod + Send + Sync>(&mut self, count: u64) -> Option<Array<'static, T>> {
        let size = usize::try_from(count).ok()?.checked_mul(size_of::<T>())?;
        if size > self.rest.len() || !self.rest.start.is_multiple_of(align_of::<T>()) {
            return None;
        }
        let bytes = self.rest.start..self.rest.start + size;
        self.rest.start = bytes.end;
        Some(Array::from_owner(Section { file: self.file.clone(), bytes, item: PhantomData }))
    }

    /// Validates every CSR and name invariant, since a crafted file can have a correct checksum.
    fn assemble(mut self, footer: Footer) -> Option<(Graph<'static>, Names)> {
        let targets = self.take(footer.target_count)?;
        let weights = Some(self.take(footer.weight_count)?).filter(|_| footer.weight_count > 0);
        let offsets = self.take(footer.node_count.checked_add(1)?)?;
        let graph =
            Graph::from_canonical_arrays(offsets, targets, weights, Cleaning::default()).ok()?;
        let names = self.take_names(footer.name_kind, footer.node_count, footer.name_bytes)?;
        (self.rest.is_empty() && graph.csr().find_violation().is_none()).then_some((graph, names))
    }

    fn take_names(&mut self, kind: u64, count: u64, text_bytes: u64) -> Option<Names> {
        let storage = match kind {
            NUMBERED_FROM_0 => NameStorage::Numbered { first: 0, count: count as usize },
            NUMBERED_FROM_1 => NameStorage::Numbered { first: 1, count: count as usize },
            INTEGERS => {
                let values = self.take::<i64>(count)?;
                values
                    .as_slice()
                    .is_sorted_by(|a, b| a < b)
                    .then_some(NameStorage::Integers(values))?
            }
            TEXT | LISTED_TEXT => {
                let (ends, bytes) = (self.take(count)?, self.take(text_bytes)?);
                let is_valid = are_valid_names(ends.as_slice(), bytes.as_slice());
                is_valid.then_some(NameStorage::Text {
                    ends,
                    bytes,
                    is_ordered: kind == LISTED_TEXT,
                })?
            }
            _ => return None,
        };
        Some(storage.into())
    }

    fn take_integer(&mut self) -> Option<u64> {
        Some(self.take::<u64>(1)?.as_slice()[0])
    }

    fn skip_padding(&mut self) -> Option<()> {
        self.take::<u8>(self.rest.start.wrapping_neg() as u64 % 8).map(drop)
    }

    fn take_array<T: Pod + Send + Sync>(&mut self) -> Option<Array<'static, T>> {
        let items = self.take_integer().and_then(|count| self.take(count))?;
        self.skip_padding().map(|()| items)
    }

    fn take_text(&mut self) -> Option<String> {
        String::from_utf8(self.take_array()?.as_slice().to_vec()).ok()
    }

    /// A matrix of which only the bounds are checked.
    fn take_matrix(&mut self) -> Option<Graph<'static>> {
        let (offsets, targets) = (self.take_array()?, self.take_array()?);
        let weights = Some(self.take_array()?).filter(|weights| !weights.as_slice().is_empty());
        Graph::from_canonical_arrays(offsets, targets, weights, Cleaning::default()).ok()
    }

    fn take_relation(&mut self) -> Option<Relation> {
        let (name, direction, forward) =
            (self.take_text()?, self.take_integer()?, self.take_matrix()?);
        let backward = match direction {
            0 => None,
            1 => Some(self.take_matrix()?),
            _ => return None,
        };
        Relation::from_stored(&name, forward, backward)
    }

    fn take_name_list(&mut self, max_count: usize) -> Option<Names> {
        let (kind, count, text_bytes) =
            (self.take_integer()?, self.take_integer()?, self.take_integer()?);
        let names =
            self.take_names(kind, count, text_bytes).filter(|_| count <= max_count as u64)?;
        self.skip_padding().map(|()| names)
    }

    /// Like [`Sections::assemble`]. It also checks each transpose, and the edges of the union.
    fn assemble_version_2(mut self) -> Option<(Graph<'static>, Names)> {
        let mut graph =
            self.take_matrix().filter(|graph| graph.csr().find_violation().is_none())?;
        let count = self.take_integer().filter(|&count| count <= MAX_RELATIONS as u64)?;
        let relations = (0..count).map(|_| self.take_relation()).collect::<Option<Vec<_>>>()?;
        if !relations.is_empty() {
            graph = graph.with_relations(relations).ok()?;
        }
        let (sides, node_count) = (self.take_array::<u8>()?, graph.node_count());
        let names = match sides.as_slice() {
            [] => self.take_name_list(node_count)?,
            sides if sides.iter().any(|&side| side > 1) => return None,
            sides => {
                let mut take_side = || Some((self.take_text()?, self.take_name_list(node_count)?));
                let (first, second) = (take_side()?, take_side()?);
                let is_second_side = sides.iter().map(|&side| side == 1);
                Names::from_node_sides([first.0, second.0], [first.1, second.1], is_second_side)
                    .ok()?
            }
        };
        (self.rest.is_empty() && names.len() == node_count).then_some((graph, names))
    }
}

fn are_valid_names(ends: &[usize], bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    let next = |start: usize, &end: &usize| {
        text.get(start..end).filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len())).map(|_| end)
    };
    ends.iter().try_fold(0, next) == Some(text.len())
}

/// Whether `path` is a regular file that starts like an uncompressed binary graph.
#[cfg(feature = "cli")]
pub(crate) fn is_binary_graph(path: impl AsRef<std::path::Path>) -> bool {
    use std::io::Read;
    let mut start = [0; MAGIC.len()];
    path.as_ref().is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *MAGIC
}
