//! Graphs to and from sparse matrices.

use std::ops::Deref;

use num_traits::Float;
use sprs::{CsMat, CsMatBase, CsMatViewI, SpIndex};

use super::build::{Symmetry, canonicalize, symmetrize};
use super::validate::{Violation, check_offsets, convert_weight, convert_weight_or_nan};
use super::{Array, Cleaning, Element, Graph, convert_to_f64, downcast_slice};
use crate::util::error::{Error, Result, require_node, require_size};
use crate::util::parallel::{par_map, run_in_pool};

const CHUNK_SIZE: usize = 1 << 16;

impl<'a> Graph<'a> {
    /// The graph of a sprs adjacency matrix, CSR or CSC, of any number and index types.
    ///
    /// A canonical matrix's arrays are borrowed if they have the stored types, so one that is
    /// `CsMatViewI<f32, u32, usize>` is not copied at all. [`Graph::try_from`] is this call with
    /// [`Symmetry::Require`].
    ///
    /// ```
    /// use propagraph::graph::{Graph, Symmetry};
    ///
    /// let directed = sprs::CsMat::new((2, 2), vec![0, 1, 1], vec![1], vec![2.5]);
    /// assert!(Graph::try_from(&directed).is_err());
    /// let graph = Graph::from_matrix(directed.view(), Symmetry::Symmetrise)?;
    /// assert_eq!(graph.weight(1, 0), Some(2.5));
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn from_matrix<N: Element, I: Element + SpIndex, P: Element + SpIndex>(
        matrix: CsMatViewI<'a, N, I, P>,
        symmetry: Symmetry,
    ) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        let is_transposed = matrix.is_csc();
        let (offsets, indices, values) = matrix.into_raw_storage();
        Self::from_csr_arrays(offsets, indices, values, symmetry).map_err(|error| match error {
            Error::NotSymmetric { from, to, forward, backward } if is_transposed => {
                Error::NotSymmetric { from: to, to: from, forward, backward }
            }
            other => other,
        })
    }

    /// The graph of the three arrays of a square CSR matrix, such as SciPy's.
    ///
    /// Rows may be unsorted, and duplicate entries are summed. Offsets are relative to the first.
    pub fn from_csr_arrays<N: Element, I: Element, P: Element>(
        offsets: &'a [P],
        indices: &'a [I],
        values: &'a [N],
        symmetry: Symmetry,
    ) -> Result<Self> {
        load_csr_arrays(offsets, indices, values, Some(symmetry))
    }

    /// The symmetric adjacency matrix, as `CsMat<f64>` or `CsMat<f32>`.
    pub fn to_csr<N: Float + From<f32>>(&self) -> CsMat<N> {
        let (csr, node_count) = (self.csr(), self.node_count());
        let entries = csr.entries(0..csr.targets().len());
        let (indices, values) = entries.map(|(to, weight)| (to, Into::<N>::into(weight))).unzip();
        CsMat::new((node_count, node_count), csr.offsets().to_vec(), indices, values)
    }

    /// The row offsets, column indices and weights as stored; no weights when all are one.
    pub fn as_csr_arrays(&self) -> (&[usize], &[u32], Option<&[f32]>) {
        let csr = self.csr();
        (csr.offsets(), csr.targets(), csr.weights())
    }
}

impl<'a, N, I, P, Offsets, Indices, Values>
    TryFrom<&'a CsMatBase<N, I, Offsets, Indices, Values, P>> for Graph<'a>
where
    N: Element,
    I: Element + SpIndex,
    P: Element + SpIndex,
    Offsets: Deref<Target = [P]>,
    Indices: Deref<Target = [I]>,
    Values: Deref<Target = [N]>,
{
    type Error = Error;

    fn try_from(matrix: &'a CsMatBase<N, I, Offsets, Indices, Values, P>) -> Result<Self> {
        Self::from_matrix(matrix.view(), Symmetry::Require)
    }
}

impl<'a, N: Element, I: Element + SpIndex, P: Element + SpIndex> TryFrom<CsMatViewI<'a, N, I, P>>
    for Graph<'a>
{
    type Error = Error;

    fn try_from(matrix: CsMatViewI<'a, N, I, P>) -> Result<Self> {
        Self::from_matrix(matrix, Symmetry::Require)
    }
}

/// Validates and canonicalizes a CSR matrix. Without `symmetry` the result may be asymmetric.
pub(super) fn load_csr_arrays<'a, N: Element, I: Element, P: Element>(
    offsets: &'a [P],
    indices: &'a [I],
    values: &'a [N],
    symmetry: Option<Symmetry>,
) -> Result<Graph<'a>> {
    require_size("the number of values in the matrix", indices.len(), values.len())?;
    run_in_pool(indices.len() / 16, || {
        let offsets = rebase_offsets(offsets)?;
        check_offsets(offsets.as_slice(), indices.len())?;
        let targets = match downcast_slice::<I, i32>(indices) {
            // A negative index wraps to a large one, which the bounds check rejects.
            Some(signed) => Array::Borrowed(bytemuck::cast_slice(signed)),
            None => Array::borrow_or_convert(indices, |index| index.to_u32().unwrap_or(u32::MAX))?,
        };
        let (weights, cleaning) = (convert_weights(values)?, Cleaning::default());
        let find_invalid_entry = || {
            let get_entry = |i: usize| (indices[i].to_usize(), convert_to_f64(&values[i]));
            check_entries(offsets.as_slice(), &get_entry)
        };
        let unvalidated = Graph::from_canonical_arrays(offsets.clone(), targets, weights, cleaning);
        let mut graph = unvalidated.or_else(|error| find_invalid_entry().and(Err(error)))?;
        loop {
            graph = match graph.csr().find_violation() {
                None => return Ok(graph),
                Some(Violation::InvalidWeight) => {
                    return Err(find_invalid_entry().expect_err("a weight is invalid"));
                }
                Some(Violation::NonCanonical) => canonicalize(graph.csr())?,
                Some(Violation::Asymmetric) => {
                    return match symmetry {
                        Some(symmetry) => symmetrize(&graph, symmetry),
                        None => Ok(graph),
                    };
                }
            };
        }
    })
}

/// `None` if all are one. An invalid weight becomes NaN, which [`check_entries`] then reports.
fn convert_weights<N: Element>(values: &[N]) -> Result<Option<Array<'_, f32>>> {
    let are_all_one =
        |chunk: &[N]| chunk.iter().fold(true, |all, value| all & (convert_to_f64(value) == 1.0));
    let is_weighted = !values.chunks(64).take(1).all(are_all_one)
        || par_map(values.chunks(CHUNK_SIZE), are_all_one).contains(&false);
    let convert = |value: &N| convert_weight_or_nan(convert_to_f64(value));
    is_weighted.then(|| Array::borrow_or_convert(values, convert)).transpose()
}

/// A sliced sprs view has offsets that do not start at zero.
fn rebase_offsets<P: Element>(offsets: &[P]) -> Result<Array<'_, usize>> {
    let first = offsets.first().and_then(P::to_usize).unwrap_or(0);
    let subtract_first = |offset: &P| {
        offset.to_usize().and_then(|offset| offset.checked_sub(first)).unwrap_or(usize::MAX)
    };
    if first == 0 {
        Array::borrow_or_convert(offsets, subtract_first)
    } else {
        Array::copy_from(offsets, subtract_first)
    }
}

/// Fails on the first entry with an invalid column index or weight.
fn check_entries(
    offsets: &[usize],
    get_entry: &dyn Fn(usize) -> (Option<usize>, f64),
) -> Result<()> {
    let node_count = offsets.len() - 1;
    let iter_row = |from: usize| (offsets[from]..offsets[from + 1]).map(get_entry);
    for from in 0..node_count {
        for (to, weight) in iter_row(from) {
            let to = to.ok_or_else(|| Error::Malformed {
                what: "the matrix",
                problem: format!("row {from} has a negative column index"),
            })?;
            require_node(to, node_count)?;
            convert_weight(from, to, weight).map_err(|error| {
                if has_laplacian_signs(node_count, iter_row) {
                    Error::LooksLikeLaplacian
                } else {
                    error
                }
            })?;
        }
    }
    Ok(())
}

fn has_laplacian_signs<R: Iterator<Item = (Option<usize>, f64)>>(
    node_count: usize,
    iter_row: impl Fn(usize) -> R,
) -> bool {
    let entries = || {
        (0..node_count).flat_map(|from| iter_row(from).map(move |(to, w)| (to == Some(from), w)))
    };
    entries().all(|(diagonal, value)| if diagonal { value >= 0.0 } else { value <= 0.0 })
        && entries().any(|(_, value)| value > 0.0)
}
