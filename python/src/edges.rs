//! Edge columns: mapping node ids to indices, and hash partitioning among merge-tree leaves.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use propagraph::graph::MAX_NODES;
use propagraph::io::Names;
use propagraph::sparsify::MergeTree;
use propagraph::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyString;
use rayon::prelude::*;

use crate::run::RunContext;

const CHUNK_SIZE: usize = 1 << 16;

pub type NumpyVector<'py, T> = Bound<'py, PyArray1<T>>;
pub type NumpyMatrix<'py, T> = Bound<'py, PyArray2<T>>;

/// Views an `(edge_count, 2)` array as `[source, target]` pairs.
pub fn as_pairs<'a>(ends: &'a PyReadonlyArray2<'_, u32>) -> PyResult<&'a [[u32; 2]]> {
    Ok(ends.as_slice()?.as_chunks().0)
}

pub fn from_pairs(py: Python<'_>, ends: Vec<[u32; 2]>) -> NumpyMatrix<'_, u32> {
    to_edge_array(py, ends.into_flattened())
}

fn to_edge_array(py: Python<'_>, ends: Vec<u32>) -> NumpyMatrix<'_, u32> {
    Array2::from_shape_vec((ends.len() / 2, 2), ends)
        .expect("each edge has two endpoints")
        .into_pyarray(py)
}

/// A NumPy object array of `str`.
pub fn to_string_array<'py>(py: Python<'py>, names: &Names) -> Bound<'py, PyAny> {
    let texts = names.iter().map(|name| PyString::new(py, &name).into_any().unbind());
    PyArray1::from_iter(py, texts).into_any()
}

/// The distinct ids in ascending order, and each edge as two indices into them.
#[pyfunction]
pub fn index_integer_ids<'py>(
    sources: PyReadonlyArray1<'py, i64>,
    targets: PyReadonlyArray1<'py, i64>,
    run: RunContext<'py>,
) -> PyResult<(NumpyVector<'py, i64>, NumpyMatrix<'py, u32>)> {
    let (sources, targets) = (sources.as_slice()?, targets.as_slice()?);
    let (ids, ends) = run.execute(|_| rank_ids(sources, targets))?;
    Ok((ids.into_pyarray(run.py()), from_pairs(run.py(), ends)))
}

fn rank_ids(sources: &[i64], targets: &[i64]) -> Result<(Vec<i64>, Vec<[u32; 2]>)> {
    let chunks = || sources.par_chunks(CHUNK_SIZE).chain(targets.par_chunks(CHUNK_SIZE));
    let edges = || sources.par_iter().zip(targets).with_min_len(CHUNK_SIZE);
    let merge_ranges = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
    let empty_range = (i64::MAX, i64::MIN);
    let ranges =
        chunks().map(|chunk| chunk.iter().map(|&id| (id, id)).fold(empty_range, merge_ranges));
    let (min_id, max_id) = ranges.reduce(|| empty_range, merge_ranges);

    let (mut ids, ends);
    if max_id.abs_diff(min_id) < 4 * sources.len() as u64 {
        // For a dense id range, a direct-address table is much faster than a hash map.
        let mut table: Vec<_> = (min_id..=max_id).map(|_| AtomicU32::new(0)).collect();
        let get_offset = |id: i64| id.abs_diff(min_id) as usize;
        chunks().for_each(|chunk| {
            // Load before storing, to avoid cache-line contention on entries that are already set.
            let entries = chunk.iter().map(|&id| &table[get_offset(id)]);
            entries
                .filter(|entry| entry.load(Relaxed) == 0)
                .for_each(|entry| entry.store(1, Relaxed));
        });
        ids = Vec::new();
        for (id, entry) in (min_id..=max_id).zip(&mut table) {
            if std::mem::replace(entry.get_mut(), ids.len() as u32) == 1 {
                ids.push(id);
            }
        }
        let index_of = |id| table[get_offset(id)].load(Relaxed);
        ends = edges().map(|(&from, &to)| [index_of(from), index_of(to)]).collect();
    } else {
        ids = [sources, targets].concat();
        ids.par_sort_unstable();
        ids.dedup();
        ids.shrink_to_fit();
        let index_of: foldhash::HashMap<_, _> = ids.iter().copied().zip(0..=u32::MAX).collect();
        ends = edges().map(|(from, to)| [index_of[from], index_of[to]]).collect();
    }
    if ids.len() > MAX_NODES {
        return Err(Error::NodeOutOfRange { node: ids.len() - 1, nodes: MAX_NODES });
    }
    Ok((ids, ends))
}

/// The offsets and bytes of an Arrow array of text.
type TextColumn<'py> = (PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, u8>);

/// The distinct ids in order of first appearance, and each edge as two indices into them.
///
/// Returns `None` if an id is empty or too long, which the crate rejects, or is not ASCII, since
/// the crate's Unicode normalization would merge strings that differ in Python.
#[pyfunction]
pub fn index_text_ids<'py>(
    sources: TextColumn<'py>,
    targets: TextColumn<'py>,
    run: RunContext<'py>,
) -> PyResult<Option<(Bound<'py, PyAny>, NumpyMatrix<'py, u32>)>> {
    let (Some(sources), Some(targets)) =
        (iterate_ascii_cells(&sources)?, iterate_ascii_cells(&targets)?)
    else {
        return Ok(None);
    };
    let ends = sources.zip(targets).flat_map(<[_; 2]>::from);
    let Some((names, ends)) = run.execute(|_| Ok(Names::distinct(ends).ok()))? else {
        return Ok(None);
    };
    Ok(Some((to_string_array(run.py(), &names), to_edge_array(run.py(), ends))))
}

fn iterate_ascii_cells<'a>(
    column: &'a TextColumn<'_>,
) -> PyResult<Option<impl Iterator<Item = &'a str> + Send>> {
    let (offsets, bytes) = (column.0.as_slice()?, column.1.as_slice()?);
    let text = str::from_utf8(bytes).ok().filter(|text| text.is_ascii());
    let get_cell = |text: &'a str, ends: &[i64]| text.get(ends[0] as usize..ends[1] as usize);
    Ok(text
        .map(|text| offsets.windows(2).map(move |ends| get_cell(text, ends).unwrap_or_default())))
}

/// The nodes in order of first appearance in `ends`, followed by the isolated nodes.
#[pyfunction]
pub fn order_by_appearance<'py>(
    ends: PyReadonlyArray2<'py, u32>,
    node_count: u32,
    run: RunContext<'py>,
) -> PyResult<NumpyVector<'py, u32>> {
    let ends = ends.as_slice()?;
    let order: Vec<_> = run.execute(|_| {
        let mut seen = vec![false; node_count as usize];
        let candidates = ends.iter().copied().chain(0..node_count);
        Ok(candidates.filter(|&node| !std::mem::replace(&mut seen[node as usize], true)).collect())
    })?;
    Ok(order.into_pyarray(run.py()))
}

/// Each leaf's edges in input order, mapped through `node_indices`, and the leaf of every edge.
#[pyfunction]
pub fn partition_edges<'py>(
    ends: PyReadonlyArray2<'py, u32>,
    node_indices: PyReadonlyArray1<'py, u32>,
    leaf_count: usize,
    run: RunContext<'py>,
) -> PyResult<(Vec<NumpyMatrix<'py, u32>>, NumpyVector<'py, u16>)> {
    let (ends, node_indices) = (as_pairs(&ends)?, node_indices.as_slice()?);
    let (partitions, leaf_indices) = run.execute(|_| {
        let map_ends = |pair: &[u32; 2]| pair.map(|end| node_indices[end as usize]);
        let tree = MergeTree::Balanced(leaf_count);
        let find_leaf = |[from, to]: [u32; 2]| tree.leaf_of(from as usize, to as usize) as u16;
        let leaf_indices: Vec<_> =
            ends.par_iter().with_min_len(CHUNK_SIZE).map(map_ends).map(find_leaf).collect();
        let mut sizes = vec![0; leaf_count];
        leaf_indices.iter().for_each(|&leaf| sizes[usize::from(leaf)] += 1);
        let mut partitions: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
        for (pair, &leaf) in ends.iter().zip(&leaf_indices) {
            partitions[usize::from(leaf)].push(map_ends(pair));
        }
        Ok((partitions, leaf_indices))
    })?;
    let partitions =
        partitions.into_iter().map(|partition| from_pairs(run.py(), partition)).collect();
    Ok((partitions, leaf_indices.into_pyarray(run.py())))
}
