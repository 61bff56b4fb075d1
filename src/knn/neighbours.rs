//! Neighbour lists: each point's nearest rows and their distances.

use ndarray::{Array2, ArrayView2};

use super::search::{EMPTY_SLOT, NeighbourLists, SearchRequest};
use crate::graph::{Element, convert_to_f64};
use crate::util::error::{Error, Result, require, require_size};
use crate::util::parallel::par_map;
use crate::util::random::sample_indices;

/// A negative distance within this fraction of the maximum is rounding error, and becomes zero.
const ROUNDING_TOLERANCE: f64 = 1e-4;

/// The number of rows that `reject_similarities` samples.
const SAMPLE_ROW_COUNT: usize = 1000;

/// For each point, its nearest rows and their distances, nearest first.
///
/// ```
/// use ndarray::array;
/// use propagraph::knn::{Knn, Neighbours};
///
/// // As FAISS gives them: each row finds itself, and distances are squared.
/// let indices = array![[0i64, 1], [1, 0], [2, 1]];
/// let squares = array![[0f32, 4.0], [0.0, 4.0], [0.0, 9.0]];
/// let neighbours = Neighbours::from_squared(indices.view(), squares.view())?;
/// assert_eq!(neighbours.distances(), array![[2.0], [2.0], [3.0]]);
/// assert_eq!(Knn::new().graph_from(neighbours, None)?.graph.edge_count(), 2);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbours {
    pub(super) indices: Array2<u32>,
    pub(super) distances: Array2<f64>,
    pub(super) is_exact: bool,
    pub(super) notes: Vec<String>,
}

impl Neighbours {
    /// The index that pads a row with fewer neighbours than others. Its distance is infinite.
    pub const MISSING: u32 = EMPTY_SLOT;

    /// Neighbours from another library, one row per point, in any order.
    ///
    /// A row's own index, duplicates and the padding index −1 are dropped. Similarities,
    /// such as inner products, are an error.
    pub fn new<I: Element, D: Element>(
        indices: ArrayView2<'_, I>,
        distances: ArrayView2<'_, D>,
    ) -> Result<Self> {
        require_size("the rows of the distances", indices.nrows(), distances.nrows())?;
        require_size("the columns of the distances", indices.ncols(), distances.ncols())?;
        Self::from_cells(indices.dim(), &|cell| {
            (convert_to_f64(&indices[cell]), convert_to_f64(&distances[cell]))
        })
    }

    /// Like [`Neighbours::new`], for the squared Euclidean distances that FAISS and hnswlib return.
    pub fn from_squared<I: Element, D: Element>(
        indices: ArrayView2<'_, I>,
        squared_distances: ArrayView2<'_, D>,
    ) -> Result<Self> {
        let mut neighbours = Self::new(indices, squared_distances)?;
        neighbours.distances.mapv_inplace(f64::sqrt);
        Ok(neighbours)
    }

    fn from_cells(
        (row_count, column_count): (usize, usize),
        cell: &dyn Fn([usize; 2]) -> (f64, f64),
    ) -> Result<Self> {
        require(
            row_count > 0 && column_count > 0,
            "the table of neighbours",
            "empty",
            "one row per point",
        )?;
        let cells =
            (0..row_count).flat_map(|row| (0..column_count).map(move |column| cell([row, column])));
        let max_distance =
            cells.filter(|&(index, _)| index >= 0.0).fold(0.0, |max, (_, d)| d.max(max));
        let (mut lists, mut k) = (NeighbourLists::new(row_count, column_count)?, 0);
        let mut entries = Vec::new();
        for row in 0..row_count {
            entries.clear();
            for column in 0..column_count {
                let (index, distance) = cell([row, column]);
                let build_error = |problem: String| Error::Malformed {
                    what: "the table of neighbours",
                    problem: format!("row {row}, column {column} has the {problem}"),
                };
                if index == -1.0 || index == f64::from(EMPTY_SLOT) || index == row as f64 {
                    continue;
                } else if !(0.0..row_count as f64).contains(&index) || index.fract() != 0.0 {
                    return Err(build_error(format!(
                        "index {index}, but rows are 0 to {}",
                        row_count - 1
                    )));
                } else if !distance.is_finite() || distance < -ROUNDING_TOLERANCE * max_distance {
                    return Err(build_error(format!(
                        "distance {distance}, but distances are finite and not negative"
                    )));
                }
                entries.push((index as u32, distance.max(0.0)));
            }
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            entries.dedup_by_key(|entry| entry.0);
            entries.iter().for_each(|&(index, distance)| lists.list(row).insert(index, distance));
            k = k.max(entries.len());
        }
        let indices = Array2::from_shape_fn((row_count, k), |(row, rank)| {
            lists.rows[row * column_count + rank]
        });
        let distances = Array2::from_shape_fn((row_count, k), |(row, rank)| {
            lists.keys[row * column_count + rank]
        });
        let neighbours = Self { indices, distances, is_exact: false, notes: Vec::new() };
        neighbours.reject_similarities(column_count, cell, ROUNDING_TOLERANCE * max_distance)?;
        Ok(neighbours)
    }

    /// Fails if the values of the given table are larger for nearer rows.
    fn reject_similarities(
        &self,
        column_count: usize,
        cell: &dyn Fn([usize; 2]) -> (f64, f64),
        tolerance: f64,
    ) -> Result<()> {
        let (mut self_count, mut far_self_count) = (0, 0);
        let (mut distance_votes, mut similarity_votes) = (0, 0);
        let (mut any_ascending, mut any_descending) = (false, false);
        for row in sample_indices(self.indices.nrows(), SAMPLE_ROW_COUNT, 0) {
            let (indices, values) = self.get_row(row);
            let cells = || (0..column_count).map(|column| cell([row, column]));
            // A row's distance to itself is its minimum.
            let self_distance =
                cells().find(|&(index, value)| index == row as f64 && value.is_finite());
            if let (Some((_, self_distance)), Some(min_distance)) = (self_distance, values.first())
            {
                self_count += 1;
                far_self_count += usize::from(self_distance > min_distance + tolerance);
            }
            let is_other = |index| ![-1.0, f64::from(EMPTY_SLOT), row as f64].contains(&index);
            let others: Vec<_> = cells().filter(|c| is_other(c.0)).map(|c| c.1).collect();
            any_ascending |= others.windows(2).any(|pair| pair[0] < pair[1]);
            any_descending |= others.windows(2).any(|pair| pair[0] > pair[1]);
            // A neighbour that does not list the row is farther from it than from its listed rows.
            for (&other, value) in indices.iter().zip(values) {
                let (listed, other_values) = self.get_row(other as usize);
                if !listed.is_empty() && !listed.contains(&(row as u32)) {
                    similarity_votes += usize::from(*value < other_values[0]);
                    distance_votes += usize::from(*value > self.radius(other as usize));
                }
            }
        }
        let min_votes = if any_descending && !any_ascending { 1 } else { 20 };
        if 2 * far_self_count <= self_count && similarity_votes < min_votes + 10 * distance_votes {
            return Ok(());
        }
        let problem = "its values are larger for nearer rows, so they are similarities and not \
                       distances: for inner products of unit vectors, pass one minus each and \
                       choose the cosine metric";
        Err(Error::Malformed { what: "the table of neighbours", problem: problem.into() })
    }

    pub(super) fn from_lists(
        mut lists: NeighbourLists,
        job: &SearchRequest<'_>,
        is_exact: bool,
    ) -> Self {
        par_map(lists.keys.chunks_mut(1 << 14), |keys| {
            keys.iter_mut().for_each(|key| *key = job.targets.distance(*key))
        });
        let shape = (job.query_count(), job.k);
        Self {
            indices: Array2::from_shape_vec(shape, lists.rows).expect("k entries per query"),
            distances: Array2::from_shape_vec(shape, lists.keys).expect("k entries per query"),
            is_exact,
            notes: Vec::new(),
        }
    }

    /// The number of neighbours of a point.
    pub fn k(&self) -> usize {
        self.indices.ncols()
    }

    /// The indices of the nearest rows, with shape (points, k).
    pub fn indices(&self) -> ArrayView2<'_, u32> {
        self.indices.view()
    }

    /// The distances to those rows, with the same shape.
    pub fn distances(&self) -> ArrayView2<'_, f64> {
        self.distances.view()
    }

    /// The indices and the distances, without a copy.
    pub fn into_arrays(self) -> (Array2<u32>, Array2<f64>) {
        (self.indices, self.distances)
    }

    /// Whether these are known to be the true nearest rows.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Human-readable notes on what the search chose or changed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A point's neighbours and their distances, without the missing ones.
    #[inline]
    pub(super) fn get_row(&self, row: usize) -> (&[u32], &[f64]) {
        let indices = &self.indices.as_slice().expect("row-major")[row * self.k()..][..self.k()];
        let count =
            indices.iter().rposition(|&index| index != EMPTY_SLOT).map_or(0, |last| last + 1);
        let distances = self.distances.as_slice().expect("row-major");
        (&indices[..count], &distances[row * self.k()..][..count])
    }

    /// The distance to a point's last neighbour.
    #[inline]
    pub(super) fn radius(&self, row: usize) -> f64 {
        self.get_row(row).1.last().copied().unwrap_or(0.0)
    }
}
