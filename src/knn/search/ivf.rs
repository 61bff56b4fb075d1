//! An inverted file (IVF) index: the sketches, partitioned into cells by k-means.

use std::ops::Range;

use super::brute_force::Targets;
use super::filter::{for_each_at_most, select_threshold};
use super::kd_tree::compute_spatial_order;
use super::lists::{EMPTY_SLOT, SearchRequest};
use super::products::Scratch;
use super::projection::Projection;
use super::sketch::{SketchSpan, Sketches};
use crate::linalg::k_means::KMeans;
use crate::linalg::lanes::squared_norm;
use crate::util::error::Result;
use crate::util::parallel::{Chunks, try_par_map};
use crate::util::random::sample_indices;

/// The cell count, divided by the square root of the row count.
const CELLS_PER_SQRT_ROWS: f64 = 3.0;
const TRAINING_ROWS_PER_CELL: usize = 16;
const TRAINING_ITERATIONS: usize = 3;
pub(super) const TILE_SIZE: usize = 512;

pub(super) struct IvfIndex {
    pub projection: Projection,
    pub centroids: Sketches,
    /// The rows and their sketches, in cell order, and the offset of each cell.
    pub rows: Vec<u32>,
    pub sketches: Sketches,
    pub offsets: Vec<usize>,
}

impl IvfIndex {
    pub fn new(
        request: &SearchRequest<'_>,
        rows: &[u32],
        projection: Projection,
        seed: u64,
    ) -> Result<Self> {
        let mut sketches = projection.sketch_rows(request.targets, rows)?;
        let cell_count = (CELLS_PER_SQRT_ROWS * (rows.len() as f64).sqrt()) as usize;
        let cell_count = cell_count.min(rows.len() / (8 * request.k)).max(1);
        let unquantized = &projection.clone().with_quantization(false);
        let mut centroids = k_means(request, rows, unquantized, cell_count, seed)?;
        if sketches.is_quantized {
            centroids = centroids.into_quantized()?;
        }
        let mut assignments = vec![0; rows.len()];
        assign_to_centroids(request, &sketches, centroids.all(), &mut assignments)?;
        let mut order: Vec<u32> = (0..rows.len() as u32).collect();
        order.sort_by_key(|&index| assignments[index as usize]);
        sketches.reorder(&order);
        let start = |cell| order.partition_point(|&index| assignments[index as usize] < cell);
        let offsets = (0..=cell_count as u32).map(start).collect();
        let rows = order.iter().map(|&index| rows[index as usize]).collect();
        Ok(Self { projection, centroids, rows, sketches, offsets })
    }

    pub fn targets(&self) -> Targets<'_> {
        Targets { rows: &self.rows, projection: &self.projection, sketches: Some(&self.sketches) }
    }

    /// The positions of a cell's rows, in ranges of at most [`TILE_SIZE`].
    pub fn iter_tiles(&self, cell: usize) -> impl Iterator<Item = Range<usize>> {
        let end = self.offsets[cell + 1];
        (self.offsets[cell]..end)
            .step_by(TILE_SIZE)
            .map(move |start| start..end.min(start + TILE_SIZE))
    }

    /// The position in `rows` of each row of the space.
    pub fn compute_positions(&self, request: &SearchRequest<'_>) -> Vec<u32> {
        let mut indices = vec![EMPTY_SLOT; request.targets.row_count()];
        (0..).zip(&self.rows).for_each(|(index, &row)| indices[row as usize] = index);
        indices
    }
}

/// Calls `visit` with the index of each sketch and its scores: its squared distance to every
/// centroid, minus its own squared norm.
#[inline(always)]
pub(super) fn score_centroids(
    sketches: SketchSpan<'_>,
    centroids: SketchSpan<'_>,
    scratch: &mut Scratch,
    mut visit: impl FnMut(usize, &[f32]),
) {
    for tile in Chunks::uniform(sketches.norms.len(), TILE_SIZE).iter() {
        sketches.span(tile.clone()).for_each_product_row(
            centroids,
            scratch,
            #[inline(always)]
            |index, scores| {
                scores.iter_mut().zip(centroids.norms).for_each(|(score, norm)| *score += norm);
                visit(tile.start + index, scores);
            },
        );
    }
}

fn assign_to_centroids(
    request: &SearchRequest<'_>,
    sketches: &Sketches,
    centroids: SketchSpan<'_>,
    assignments: &mut [u32],
) -> Result<()> {
    let chunks = Chunks::uniform(sketches.count(), TILE_SIZE);
    try_par_map(
        chunks.iter().zip(assignments.chunks_mut(TILE_SIZE)),
        |(range, assignments), scratch| {
            score_centroids(
                sketches.span(range),
                centroids,
                scratch,
                #[inline(always)]
                |index, scores| {
                    let min_score = select_threshold(scores, 1);
                    for_each_at_most(scores, min_score, |centroid| {
                        assignments[index] = centroid as u32;
                        min_score
                    });
                },
            );
            request.progress.check()
        },
    )?;
    Ok(())
}

/// Runs a few Lloyd iterations on a sample, and returns the centroids in k-d tree order.
fn k_means(
    request: &SearchRequest<'_>,
    rows: &[u32],
    projection: &Projection,
    cell_count: usize,
    seed: u64,
) -> Result<Sketches> {
    let sample_sketches = |size| {
        let sampled_rows: Vec<u32> =
            sample_indices(rows.len(), size, seed).map(|index| rows[index]).collect();
        projection.sketch_rows(request.targets, &sampled_rows)
    };
    let training = sample_sketches(cell_count * TRAINING_ROWS_PER_CELL)?;
    let (mut centroids, width) = (sample_sketches(cell_count)?, projection.width());
    let mut assignments = vec![0; training.count()];
    // One chunk, because the assignment step is parallel itself.
    let k_means = KMeans::new(&training.values, width, training.count());
    for _ in 0..TRAINING_ITERATIONS {
        k_means.run_lloyd_iteration(
            &mut centroids.values,
            &mut assignments,
            |values, _, assignments| {
                let centroids = SketchSpan { values, norms: &centroids.norms, ..training.all() };
                assign_to_centroids(request, &training, centroids, assignments)
            },
        )?;
        centroids.norms = centroids.values.chunks_exact(width).map(squared_norm).collect();
    }
    centroids.reorder(&compute_spatial_order(&centroids, width, 1));
    Ok(centroids)
}
