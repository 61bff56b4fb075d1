//! Reads and writes the `.npz` sparse matrix format of SciPy's `save_npz`.

use std::io::{self, Write};

use bytemuck::cast_slice;
use ndarray_npy::npy::header::{Header, Layout};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::entries::{EntryBatch, MatrixInfo, check_shape};
use super::log::EdgeLog;
use crate::graph::Graph;
use crate::io::input::{Input, InputOrigin};
use crate::io::interner::Interner;
use crate::io::names::Names;
use crate::io::npz::Archive;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::text::LineError;
use crate::util::error::Result;
use crate::util::message::message;

/// The array in which this crate stores the node names. SciPy ignores it.
const NAMES_ARRAY: &str = "propagraph_nodes";

pub(super) fn read(input: Input, options: &ReadOptions, log: &mut EdgeLog) -> Result<MatrixInfo> {
    let origin = input.origin.clone();
    let bytes = input.into_bytes()?;
    let mut archive = Archive::open(bytes.as_slice(), &origin)?;
    let format = read_format(&mut archive, &origin)?;
    let [rows, columns] = archive.open_array(&["shape", "adj_shape"])?.into_numbers()?[..] else {
        return Err(
            origin.build_error("this is not a graph: the array does not have two dimensions")
        );
    };
    let shape = check_shape([rows as usize, columns as usize], options.bipartite)
        .map_err(|problem| origin.build_error(problem))?;
    let is_csc = format == "csc";
    let major_count = shape[usize::from(is_csc)];
    let make_damage_error =
        |problem: &str| origin.build_error(format!("the matrix is damaged: {problem}"));

    let (mut value_archive, mut index_archive) = (archive.clone(), archive.clone());
    let mut values = value_archive.open_array(&["data", "adj_data"])?;
    let mut minor_indices = index_archive.open_array(&["col", "indices", "adj_indices"])?;
    let mut major_indices = archive.open_array(&["row", "indptr", "adj_indptr"])?;
    let entry_count = values.remaining_count();
    if minor_indices.remaining_count() != entry_count
        || major_indices.remaining_count()
            != if format == "coo" { entry_count } else { major_count + 1 }
    {
        return Err(make_damage_error("the lengths of its arrays do not agree"));
    }
    let (mut offsets, mut numbers) = (Vec::new(), Vec::new());
    while format != "coo" && major_indices.read_numbers(&mut numbers)? {
        offsets.extend(numbers.iter().map(|&offset| offset as usize));
    }
    if format != "coo"
        && !(offsets[0] == 0 && offsets[major_count] == entry_count && offsets.is_sorted())
    {
        return Err(make_damage_error(
            "its offsets do not increase from 0 to the number of entries",
        ));
    }
    let spans = offsets.windows(2).enumerate();
    let mut expanded =
        spans.flat_map(|(row, span)| std::iter::repeat_n(row as f64, span[1] - span[0]));

    let (mut chunk, mut next_chunk, mut entries) =
        (EntryChunk::default(), EntryChunk::default(), EntryBatch::default());
    while values.remaining_count() + chunk.values.len() > 0 {
        let mut append_chunk = || {
            chunk.rows.extend(expanded.by_ref().take(chunk.values.len()));
            chunk
                .read(&mut entries, is_csc, shape, options)
                .map_err(|problem| make_damage_error(&problem.to_string()))?;
            entries.first_error(0).map_or_else(
                || log.extend(&entries.edges),
                |fault| Err(origin.build_error(fault.1)),
            )
        };
        // Decompression dominates, and each array is a separate stream, so they run in parallel.
        let (columns, others) = rayon::join(
            || minor_indices.read_numbers(&mut next_chunk.columns),
            || {
                append_chunk()
                    .and(values.read_numbers(&mut next_chunk.values))
                    .and(major_indices.read_numbers(&mut next_chunk.rows))
            },
        );
        others.and(columns)?;
        std::mem::swap(&mut chunk, &mut next_chunk);
    }
    drop(major_indices);

    let mut names = Interner::new();
    if archive.contains(NAMES_ARRAY) {
        archive
            .open_array(&[NAMES_ARRAY])?
            .for_each_text(&mut |name| names.intern(name).map(drop))?;
    }
    MatrixInfo::new(0, shape, entry_count.max(offsets.len()), names, true)
        .map_err(|problem| origin.build_error(problem))
}

/// Consecutive entries of the row, column and value arrays.
#[derive(Default)]
struct EntryChunk {
    rows: Vec<f64>,
    columns: Vec<f64>,
    values: Vec<f64>,
}

impl EntryChunk {
    fn read(
        &self,
        entries: &mut EntryBatch,
        is_csc: bool,
        shape: [usize; 2],
        options: &ReadOptions,
    ) -> Result<(), LineError> {
        entries.clear();
        for ((&row, &column), &value) in self.rows.iter().zip(&self.columns).zip(&self.values) {
            let pair = if is_csc { [column, row] } else { [row, column] };
            if !pair.iter().zip(shape).all(|(index, count)| (0.0..count as f64).contains(index)) {
                return Err(message!("the entry ({}, {}) is out of bounds", pair[0], pair[1]));
            }
            entries.push(pair.map(|index| index as u32), value, options.unweighted, 0);
        }
        Ok(())
    }
}

fn read_format(archive: &mut Archive<'_>, origin: &InputOrigin) -> Result<String> {
    let mut format = archive.read_text("format")?.unwrap_or_default();
    if format.is_empty() && (archive.contains("indptr") || archive.contains("adj_indptr")) {
        // The layout of the GNN benchmark data sets, and of a direct call to `numpy.savez`.
        format = "csr".into();
    }
    match format.as_str() {
        "csr" | "csc" | "coo" => Ok(format),
        "" => Err(origin.build_error(format!(
            "this is not a graph from SciPy's save_npz but an archive of {}: unpack it, or if it \
             is a workbook, save the sheet as CSV",
            archive.format_member_names()
        ))),
        other => Err(origin.build_error(format!(
            "the matrix has the format {}: save matrix.tocsr()",
            quote_text(other)
        ))),
    }
}

/// Writes the symmetric adjacency matrix in CSR format.
pub(super) fn write_npz(
    output: &mut dyn Write,
    graph: &Graph<'_>,
    names: &Names,
) -> io::Result<()> {
    let mut zip = ZipWriter::new_stream(output);
    let mut write_array = |name: &str,
                           dtype: &str,
                           shape: &[usize],
                           chunks: &mut dyn Iterator<Item = &[u8]>| {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        zip.start_file(format!("{name}.npy"), options.compression_level(Some(1)).large_file(true))?;
        let order = if cfg!(target_endian = "little") { '<' } else { '>' };
        let type_descriptor = format!("'{order}{dtype}'").parse().map_err(io::Error::other)?;
        let header = Header { type_descriptor, layout: Layout::Standard, shape: shape.to_vec() };
        zip.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
        for chunk in chunks {
            zip.write_all(chunk)?;
        }
        io::Result::Ok(())
    };
    let (offsets, targets, weights) = graph.as_csr_arrays();
    let (node_count, index_dtype) = (graph.node_count(), format!("i{}", size_of::<usize>()));
    let one = |bytes| std::iter::once(bytes);
    let shape = [node_count; 2];
    write_array("format", "S3", &[], &mut one(&b"csr"[..]))?;
    write_array("shape", &index_dtype, &[2], &mut one(cast_slice(&shape)))?;
    write_array("indptr", &index_dtype, &[node_count + 1], &mut one(cast_slice(offsets)))?;
    write_array("indices", "i4", &[targets.len()], &mut one(cast_slice(targets)))?;
    let ones = [1f32; 1 << 12];
    match weights {
        Some(weights) => {
            write_array("data", "f4", &[targets.len()], &mut one(cast_slice(weights)))?
        }
        None => {
            let mut chunks =
                targets.chunks(ones.len()).map(|chunk| cast_slice(&ones[..chunk.len()]));
            write_array("data", "f4", &[targets.len()], &mut chunks)?;
        }
    }
    if !names.is_range_from(0) {
        let width = names.iter().map(|name| name.len()).max().unwrap_or(1);
        let (texts, zeros) = (names.iter().collect::<Vec<_>>(), vec![0; width]);
        let mut padded = texts.iter().flat_map(|name| [name.as_bytes(), &zeros[name.len()..]]);
        write_array(NAMES_ARRAY, &format!("S{width}"), &[node_count], &mut padded)?;
    }
    zip.finish()?;
    Ok(())
}
