//! LOBPCG's search subspace [X P W], and its Rayleigh–Ritz step.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, concatenate, s};

use super::dense;
use crate::graph::CsrView;
use crate::laplacian::kernel::{Aggregation, aggregate_rows};
use crate::linalg::{PaddedMatrix, orthonormalize_rows};
use crate::util::error::Result;
use crate::util::parallel::{Chunks, par_map, par_tabulate, sum_columns};

/// A residual under this fraction of the terms that it sums is rounding error.
const ROUNDING_TOLERANCE: f64 = 1e-13;
/// A direction that keeps less than this fraction of its norm is dropped as linearly dependent.
const RANK_TOLERANCE: f64 = 3e-6;
/// The rows that are multiplied at once, which stay in cache.
const TILE_ROWS: usize = 256;
/// Each chunk holds partial sums of the dense products, so chunk count × block width is limited
/// to this.
const MAX_CHUNKED_COLUMNS: usize = 1024;

/// The blocks have no padding. Inner products are weighted by the masses B.
pub(super) struct Basis<'a> {
    graph: CsrView<'a>,
    /// The multiple of the identity that is added to L.
    ridge: f64,
    masses: &'a [f64],
    degrees: Vec<f64>,
    chunks: Chunks,
    /// X, orthonormal.
    pub vectors: PaddedMatrix<f64>,
    /// P, orthonormal and orthogonal to X.
    steps: PaddedMatrix<f64>,
    /// W.
    pub residuals: PaddedMatrix<f64>,
    /// The inner products among X and P, cached from the last Rayleigh–Ritz step.
    cached_products: Option<[Array2<f64>; 2]>,
}

impl<'a> Basis<'a> {
    pub fn new(
        graph: CsrView<'a>,
        ridge: f64,
        masses: &'a [f64],
        start: PaddedMatrix<f64>,
    ) -> Result<Self> {
        let allocate_zeros = || PaddedMatrix::zeros(start.row_count(), start.column_count());
        let chunk_count = (MAX_CHUNKED_COLUMNS / start.column_count()).max(4);
        let chunks = Chunks::uniform(
            start.row_count(),
            start.row_count().div_ceil(chunk_count).max(2 * TILE_ROWS),
        );
        Ok(Self {
            graph,
            ridge,
            masses,
            degrees: par_tabulate(masses.len(), |node| graph.degree(node)),
            chunks,
            vectors: allocate_zeros()?,
            steps: allocate_zeros()?,
            residuals: start,
            cached_products: None,
        })
    }

    /// Orthogonalizes W against X, which the preconditioner amplifies enough to mask the rest.
    pub fn orthogonalize_residuals(&mut self) {
        let width = self.vectors.column_count();
        let overlaps = self.sum_over_tiles((width, width), |tile, sum| {
            let mut weighted = self.multiply_masses(&self.residuals, &tile);
            let weighted = view_as_matrix(&mut weighted, width);
            general_mat_mul(1.0, &view_rows(&self.vectors, &tile).t(), &weighted, 1.0, sum);
        });
        self.chunks.map_mut(self.residuals.data_mut(), width, |nodes, residuals| {
            let mut residuals = view_as_matrix(residuals, width);
            general_mat_mul(
                -1.0,
                &view_rows(&self.vectors, &nodes),
                &overlaps,
                1.0,
                &mut residuals,
            );
        });
    }

    /// Replaces X by the Ritz vectors in the span of all three blocks, and P by the step to them.
    ///
    /// Products among X and P are cached from the last call. `should_recompute` discards them,
    /// along with their accumulated rounding error.
    pub fn run_rayleigh_ritz(&mut self, should_recompute: bool) -> Result<()> {
        let width = self.vectors.column_count();
        let cached_products = self.cached_products.take().filter(|_| !should_recompute);
        let mut products =
            self.compute_inner_products(if cached_products.is_some() { 2 } else { 0 });
        for (all, cached) in products.iter_mut().zip(cached_products.iter().flatten()) {
            all.slice_mut(s![..2 * width, ..2 * width]).assign(cached);
        }
        let [gram, stiffness] = products;
        // Until `mixing`, each row holds the coefficients of one vector in [X P W].
        let orthonormalize = |rows, skipped_count: usize| {
            let rows = orthonormalize_rows(rows, Some(&gram), RANK_TOLERANCE);
            let is_nonzero = |&row: &usize| rows.row(row).iter().any(|&value| value != 0.0);
            rows.select(Axis(0), &Vec::from_iter((skipped_count..rows.nrows()).filter(is_nonzero)))
        };
        let axes = orthonormalize(Array2::eye(3 * width), 0);
        let (_, ritz) = dense::decompose_symmetric(axes.dot(&stiffness.dot(&axes.t())))?;
        let ritz_vectors = ritz.slice(s![.., ..width.min(ritz.ncols())]).t().dot(&axes);
        let mut steps = ritz_vectors.clone();
        steps.slice_mut(s![.., ..width]).fill(0.0);
        let steps =
            orthonormalize(concatenate![Axis(0), ritz_vectors, steps], ritz_vectors.nrows());
        let mut mixing = Array2::zeros((3 * width, 2 * width));
        mixing.slice_mut(s![.., ..ritz_vectors.nrows()]).assign(&ritz_vectors.t());
        mixing.slice_mut(s![.., width..width + steps.nrows()]).assign(&steps.t());
        self.update_blocks(&mixing);
        self.cached_products =
            Some([gram, stiffness].map(|products| mixing.t().dot(&products.dot(&mixing))));
        Ok(())
    }

    /// SᵀBS and SᵀLS for S = [X P W], without the products among the blocks before `first`.
    fn compute_inner_products(&self, first: usize) -> [Array2<f64>; 2] {
        let blocks = [&self.vectors, &self.steps, &self.residuals];
        let width = self.vectors.column_count();
        // Column block j holds Sᵀ[BSⱼ LSⱼ] down to the diagonal. The rest follows by symmetry.
        let sums = self.sum_over_tiles((3 * width, 6 * width), |tile, sums| {
            let mut all =
                concatenate_tiles(&blocks.map(|block| block.padded_rows(tile.clone())), width);
            let all = view_as_matrix(&mut all, 3 * width);
            let mut image = vec![0.0; tile.len() * width];
            for (index, block) in blocks.iter().enumerate().skip(first) {
                multiply_rows(self.graph, self.ridge, block, tile.clone(), &mut image);
                let mut images =
                    concatenate_tiles(&[&self.multiply_masses(block, &tile), &image], width);
                let (start, end) = (index * width, (index + 1) * width);
                let mut sums = sums.slice_mut(s![..end, 2 * start..2 * end]);
                let images = view_as_matrix(&mut images, 2 * width);
                general_mat_mul(1.0, &all.slice(s![.., ..end]).t(), &images, 1.0, &mut sums);
            }
        });
        [0, width].map(|offset| {
            Array2::from_shape_fn((3 * width, 3 * width), |(row, column)| {
                let (low, high) = (row.min(column), row.max(column));
                sums[[low, high + high / width * width + offset]]
            })
        })
    }

    /// Sets [X P] to [X P W] times `mixing`.
    fn update_blocks(&mut self, mixing: &Array2<f64>) {
        let width = self.vectors.column_count();
        let pieces = self.vectors.data_mut().chunks_mut(TILE_ROWS * width);
        let pieces = pieces.zip(self.steps.data_mut().chunks_mut(TILE_ROWS * width));
        let pieces = pieces.zip(self.residuals.data().chunks(TILE_ROWS * width));
        par_map(pieces, |((vectors, steps), residuals)| {
            let mut old = concatenate_tiles(&[vectors, steps, residuals], width);
            let new = view_as_matrix(&mut old, 3 * width).dot(mixing);
            let new = new.as_slice().expect("a new array is contiguous").chunks_exact(2 * width);
            let rows = vectors.chunks_exact_mut(width).zip(steps.chunks_exact_mut(width));
            for (new, (x, p)) in new.zip(rows) {
                x.copy_from_slice(&new[..width]);
                p.copy_from_slice(&new[width..]);
            }
        });
    }

    /// Sets W to LX − BXΛ. Returns Λ, and the relative residuals, with zero for rounding error.
    pub fn update_residuals(&mut self) -> (Vec<f64>, Vec<f64>) {
        let (graph, vectors, masses) = (self.graph, &self.vectors, self.masses);
        let width = vectors.column_count();
        let energies = self.chunks.map_mut(self.residuals.data_mut(), width, |nodes, images| {
            multiply_rows(graph, self.ridge, vectors, nodes.clone(), images);
            let mut sums = vec![0.0; width];
            for (node, image) in nodes.zip(images.chunks_exact(width)) {
                let terms = image.iter().zip(vectors.row(node));
                sums.iter_mut().zip(terms).for_each(|(sum, (image, x))| *sum += image * x);
            }
            sums
        });
        let values: Vec<f64> =
            sum_columns(&energies, width).iter().map(|value| value.max(0.0)).collect();
        let squares = self.chunks.map_mut(self.residuals.data_mut(), width, |nodes, residuals| {
            let mut sums = vec![0.0; 3 * width];
            let (plain, rest) = sums.split_at_mut(width);
            let (scaled, terms) = rest.split_at_mut(width);
            for (node, residual) in nodes.zip(residuals.chunks_exact_mut(width)) {
                let (mass, degree, x) = (masses[node], self.degrees[node], vectors.row(node));
                let (per_mass, per_degree) =
                    (mass.recip(), if degree > 0.0 { degree.recip() } else { 0.0 });
                for column in 0..width {
                    residual[column] -= values[column] * mass * x[column];
                    plain[column] += residual[column].powi(2) * per_mass;
                    scaled[column] += residual[column].powi(2) * per_degree;
                    terms[column] += x[column].powi(2) * degree;
                }
            }
            sums
        });
        let norms = Array1::from(sum_columns(&squares, 3 * width)).sqrt();
        let compute_relative_residual = |column: usize| {
            let is_rounding =
                norms[width + column] < ROUNDING_TOLERANCE * norms[2 * width + column];
            if is_rounding { 0.0 } else { (norms[column] / values[column]).min(f64::INFINITY) }
        };
        let residuals = (0..width).map(compute_relative_residual).collect();
        (values, residuals)
    }

    /// The rows `nodes` of B·`block`.
    fn multiply_masses(&self, block: &PaddedMatrix<f64>, nodes: &Range<usize>) -> Vec<f64> {
        let mut tile = block.padded_rows(nodes.clone()).to_vec();
        for (row, mass) in
            tile.chunks_exact_mut(block.column_count()).zip(&self.masses[nodes.clone()])
        {
            row.iter_mut().for_each(|value| *value *= mass);
        }
        tile
    }

    /// The sum of the matrices that `add` accumulates per tile of nodes, in a fixed order.
    fn sum_over_tiles(
        &self,
        shape: (usize, usize),
        add: impl Fn(Range<usize>, &mut Array2<f64>) + Sync,
    ) -> Array2<f64> {
        let partials = self.chunks.map(|nodes| {
            let mut sum = Array2::zeros(shape);
            for first in nodes.clone().step_by(TILE_ROWS) {
                add(first..nodes.end.min(first + TILE_ROWS), &mut sum);
            }
            sum
        });
        partials.iter().fold(Array2::zeros(shape), |total, partial| total + partial)
    }
}

/// Writes the rows `nodes` of (L + `ridge`·I) x.
fn multiply_rows(
    graph: CsrView<'_>,
    ridge: f64,
    x: &PaddedMatrix<f64>,
    nodes: Range<usize>,
    out: &mut [f64],
) {
    aggregate_rows(graph, Aggregation::Difference, x, nodes.clone(), out);
    if ridge > 0.0 {
        out.iter_mut().zip(x.padded_rows(nodes)).for_each(|(sum, value)| *sum += ridge * value);
    }
}

fn view_rows<'b>(block: &'b PaddedMatrix<f64>, nodes: &Range<usize>) -> ArrayView2<'b, f64> {
    block.view().slice_move(s![nodes.clone(), ..])
}

/// Concatenates tiles of `width` columns horizontally, so that one matrix product covers them all.
fn concatenate_tiles(tiles: &[&[f64]], width: usize) -> Vec<f64> {
    let mut joined = Vec::with_capacity(tiles.len() * tiles[0].len());
    for first in (0..tiles[0].len()).step_by(width) {
        tiles.iter().for_each(|tile| joined.extend_from_slice(&tile[first..first + width]));
    }
    joined
}

fn view_as_matrix(data: &mut [f64], width: usize) -> ArrayViewMut2<'_, f64> {
    ArrayViewMut2::from_shape((data.len() / width, width), data)
        .expect("data.len() is a multiple of width")
}
