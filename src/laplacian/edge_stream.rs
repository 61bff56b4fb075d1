//! Products with a graph whose edges are streamed again for each pass.
//!
//! An edge updates the rows of both its endpoints, which in stream order would miss the cache. So
//! edges are read in tiles, and each tile is bucketed by the larger endpoint (cache blocking).

use ndarray::{Array2, ArrayView2};

use super::graph_operator::GraphOperator;
use super::kernel::Aggregation;
use crate::graph::{Edge, EdgeSource};
use crate::linalg::Scalar;
use crate::linalg::lanes::{as_rows_mut, map_lanes};
use crate::util::cpu::{prefetch_row, prevent_unrolling, with_simd};
use crate::util::error::{Error, Result, require_size};
use crate::util::memory::Buffer;
use crate::util::progress::Progress;

/// How many edges ahead a row is prefetched.
const PREFETCH_DISTANCE: usize = 16;
/// A tile has at least this many edges, unless it is the last.
const TILE_SIZE: usize = 1 << 20;
/// With more buckets, their write positions exceed the L1 cache.
const MAX_BUCKET_COUNT: usize = 512;
/// The relative difference allowed in a degree, since a sparsifier sums repeated edges in `f32`.
const DEGREE_TOLERANCE: f64 = 1e-3;

/// A [`GraphOperator`] that opens an [`EdgeSource`] for each pass, and stores no edge.
///
/// See [`Refined`](crate::sparsify::Refined) for an example.
pub struct EdgeStream<'a> {
    open: Box<dyn Fn() -> Result<EdgeSource<'a>> + Send + Sync + 'a>,
    degrees: &'a [f64],
}

impl<'a> EdgeStream<'a> {
    /// Each call of `open` must give the same edges. A pass fails unless it finds these `degrees`,
    /// which are usually [`Sparsifier::input_degrees`](crate::sparsify::Sparsifier::input_degrees).
    pub fn new(
        open: impl Fn() -> Result<EdgeSource<'a>> + Send + Sync + 'a,
        degrees: &'a [f64],
    ) -> Self {
        Self { open: Box::new(open), degrees }
    }

    fn multiply<T: Scalar>(
        &self,
        terms: Terms<'_>,
        input: ArrayView2<'_, T>,
        progress: &Progress,
    ) -> Result<Array2<T>> {
        let (node_count, width) = input.dim();
        require_size("the operand's row count", self.degrees.len(), node_count)?;
        let mut accumulator = Accumulator::new(input)?;
        let (mut edges, mut tile, mut next_tile) = ((self.open)()?, Vec::new(), Vec::new());
        let mut has_edges = read_tile(&mut edges, node_count, &mut tile)?;
        while has_edges {
            progress.check()?;
            // One thread adds the edges in a fixed order, while the others produce the next tile.
            let add = || tile.iter().for_each(|bucket| accumulator.add_edges(bucket, terms));
            has_edges = rayon::join(add, || read_tile(&mut edges, node_count, &mut next_tile)).1?;
            std::mem::swap(&mut tile, &mut next_tile);
        }
        let Accumulator { rows, stride, degrees } = accumulator;
        for (node, (&degree, &expected)) in degrees.iter().zip(self.degrees).enumerate() {
            if (degree - expected).abs() > DEGREE_TOLERANCE * expected {
                let change = format_args!("node {node} has degree {degree} instead of {expected}");
                return Err(build_change_error(change));
            }
        }
        let is_sum = matches!(terms, Terms::All(Aggregation::Difference));
        Ok(Array2::from_shape_fn((node_count, width), |(node, column)| {
            let sum = rows[(2 * node + 1) * stride + column];
            T::cast_from(if is_sum || degrees[node] == 0.0 { sum } else { sum / degrees[node] })
        }))
    }
}

impl GraphOperator for EdgeStream<'_> {
    fn multiply_f64(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f64>,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        self.multiply(Terms::All(aggregation), input, progress)
    }

    fn multiply_f32(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f32>,
        progress: &Progress,
    ) -> Result<Array2<f32>> {
        self.multiply(Terms::All(aggregation), input, progress)
    }

    fn multiply_prefixes(
        &self,
        limits: &[u32],
        input: ArrayView2<'_, f32>,
        progress: &Progress,
    ) -> Result<Option<Array2<f32>>> {
        require_size("the length of limits", self.degrees.len(), limits.len())?;
        self.multiply(Terms::Below(limits), input, progress).map(Some)
    }
}

impl std::fmt::Debug for EdgeStream<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("EdgeStream").finish_non_exhaustive()
    }
}

/// Replaces the edges in `buckets` by the next tile. Returns `false` at the end of the stream.
fn read_tile(
    edges: &mut EdgeSource<'_>,
    node_count: usize,
    buckets: &mut Vec<Vec<Edge>>,
) -> Result<bool> {
    let shift = node_count.div_ceil(MAX_BUCKET_COUNT).next_power_of_two().ilog2();
    buckets.resize((node_count >> shift) + 1, Vec::new());
    for bucket in &mut *buckets {
        // A sorted stream fills each bucket in turn, and must not keep all of that capacity.
        bucket.shrink_to(4 * bucket.len());
        bucket.clear();
    }
    let mut edge_count = 0;
    while edge_count < TILE_SIZE
        && let Some(batch) = edges.next_batch()?
    {
        edge_count += batch.len();
        for edge in batch {
            if edge.1 as usize >= node_count {
                return Err(build_change_error(format_args!("node {} is new", edge.1)));
            }
            buckets[edge.1 as usize >> shift].push(edge);
        }
    }
    Ok(edge_count > 0)
}

#[derive(Clone, Copy)]
enum Terms<'a> {
    All(Aggregation),
    /// Those of [`GraphOperator::multiply_prefixes`] with these limits.
    Below(&'a [u32]),
}

/// The state of one pass.
struct Accumulator {
    /// For each node, its row of the input and then its row of sums, each of `stride` items.
    rows: Buffer<f64>,
    /// 1, 2, 4 or a multiple of 8.
    stride: usize,
    degrees: Vec<f64>,
}

impl Accumulator {
    fn new<T: Scalar>(input: ArrayView2<'_, T>) -> Result<Self> {
        let (node_count, width) = input.dim();
        let stride = if width < 8 { width.next_power_of_two() } else { width.next_multiple_of(8) };
        let mut rows = Buffer::zeros(node_count.saturating_mul(2 * stride))?;
        for (row, input) in rows.chunks_exact_mut(2 * stride).zip(input.rows()) {
            row.iter_mut().zip(input).for_each(|(new, old)| *new = old.as_f64());
        }
        Ok(Self { rows, stride, degrees: vec![0.0; node_count] })
    }

    /// Adds each edge's `terms` to the sums of its endpoints.
    fn add_edges(&mut self, edges: &[Edge], terms: Terms<'_>) {
        match self.stride {
            1 => self.add_by_lanes::<1>(edges, terms),
            2 => self.add_by_lanes::<2>(edges, terms),
            4 => self.add_by_lanes::<4>(edges, terms),
            _ => self.add_by_lanes::<8>(edges, terms),
        }
    }

    fn add_by_lanes<const LANES: usize>(&mut self, edges: &[Edge], terms: Terms<'_>) {
        let (degrees, vector_count) = (&mut self.degrees[..], self.stride / LANES);
        let vectors = as_rows_mut::<f64, LANES>(&mut self.rows);
        with_simd(
            #[inline(always)]
            move || {
                for (index, &(from, to, weight)) in edges.iter().enumerate() {
                    if let Some(upcoming) = edges.get(index + PREFETCH_DISTANCE) {
                        prefetch_row(vectors, upcoming.0 as usize, 2 * vector_count);
                        prefetch_row(vectors, upcoming.1 as usize, 2 * vector_count);
                    }
                    let (from, to, weight) = (from as usize, to as usize, f64::from(weight));
                    degrees[from] += weight;
                    degrees[to] += weight;
                    let (has_from_term, has_to_term) = match terms {
                        Terms::All(_) => (true, true),
                        Terms::Below(limits) => {
                            (to < limits[from] as usize, from < limits[to] as usize)
                        }
                    };
                    for offset in 0..vector_count {
                        prevent_unrolling();
                        let [from, to] = [from, to].map(|node| 2 * node * vector_count + offset);
                        let (mut from_term, mut to_term) = (vectors[to], vectors[from]);
                        if let Terms::All(Aggregation::Difference) = terms {
                            from_term = map_lanes(|lane| to_term[lane] - from_term[lane]);
                            to_term = map_lanes(|lane| -from_term[lane]);
                        }
                        if has_to_term {
                            let sums = &mut vectors[to + vector_count];
                            *sums = map_lanes(|lane| sums[lane] + weight * to_term[lane]);
                        }
                        if has_from_term {
                            let sums = &mut vectors[from + vector_count];
                            *sums = map_lanes(|lane| sums[lane] + weight * from_term[lane]);
                        }
                    }
                }
            },
        );
    }
}

fn build_change_error(change: std::fmt::Arguments<'_>) -> Error {
    let problem = format!(
        "it changed between two passes: {change}; set passes to 0 for a stream that can be read \
         only once"
    );
    Error::Malformed { what: "the stream of edges", problem }
}
