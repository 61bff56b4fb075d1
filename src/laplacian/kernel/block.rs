//! SpMM on a subset of a graph's rows.

use std::ops::Range;

use super::{Aggregation, RawCsr, dispatch};
use crate::graph::CsrView;
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::cpu::with_simd;
use crate::util::error::{Result, require_size};
use crate::util::parallel::{Chunks, try_par_map};

/// The CSR rows of some of a graph's nodes, with the bounds that the kernel requires.
#[derive(Clone, Copy)]
pub(crate) struct RowBlock<'a>(RawCsr<'a>);

impl<'a> RowBlock<'a> {
    /// Row i belongs to `nodes[i]`. Returns `None` if an array is out of bounds.
    pub fn new(
        node_count: usize,
        nodes: &'a [u32],
        offsets: &'a [usize],
        targets: &'a [u32],
        weights: Option<&'a [f32]>,
    ) -> Option<Self> {
        let is_in_range = |indices: &[u32]| {
            let max_index = with_simd(
                #[inline(always)]
                || indices.iter().copied().fold(0, u32::max),
            );
            (max_index as usize) < node_count
        };
        let is_valid = offsets.len() == nodes.len() + 1
            && nodes.len() <= node_count
            && offsets.is_sorted()
            && offsets[nodes.len()] == targets.len()
            && weights.is_none_or(|weights| weights.len() == targets.len())
            && is_in_range(nodes)
            && is_in_range(targets);
        let row_nodes = Some(nodes);
        is_valid.then_some(Self(RawCsr { offsets, targets, weights, node_count, row_nodes }))
    }

    /// All the rows of a graph.
    pub fn from_csr(csr: CsrView<'a>) -> Self {
        Self(csr.into())
    }

    pub fn node_count(self) -> usize {
        self.0.node_count
    }

    pub fn row_count(self) -> usize {
        self.0.offsets.len() - 1
    }

    #[inline]
    pub fn get_node(self, row: usize) -> usize {
        self.0.row_nodes.map_or(row, |nodes| nodes[row] as usize)
    }

    /// Ranges of rows with about equal numbers of edges.
    pub fn chunks(self) -> Chunks {
        Chunks::by_edges(self.0.offsets)
    }

    /// The entries of `row`, from the first target that is at least `min_target`.
    #[inline(always)]
    pub fn find_entries(self, row: usize, min_target: usize) -> Range<usize> {
        let (start, end) = (self.0.offsets[row], self.0.offsets[row + 1]);
        start + self.0.targets[start..end].partition_point(|&to| (to as usize) < min_target)..end
    }

    /// The target of `entry`, or zero past the last, so that a loop can look ahead.
    #[inline(always)]
    pub fn get_target(self, entry: usize) -> usize {
        self.0.targets.get(entry).map_or(0, |&target| target as usize)
    }

    #[inline(always)]
    pub fn get_weight(self, entry: usize) -> f32 {
        self.0.weights.map_or(1.0, |weights| weights[entry])
    }

    pub fn sum_weights(self, entries: Range<usize>) -> f64 {
        match self.0.weights {
            Some(weights) => weights[entries].iter().fold(0.0, |sum, &w| sum + f64::from(w)),
            None => entries.len() as f64,
        }
    }

    /// The `aggregation` at each row's node, with the same bits as in the whole graph.
    pub fn multiply<T: Scalar>(
        self,
        aggregation: Aggregation,
        input: &PaddedMatrix<T>,
    ) -> Result<PaddedMatrix<T>> {
        let mut output = PaddedMatrix::zeros(self.row_count(), input.column_count())?;
        self.chunks().map_mut(output.data_mut(), input.stride(), |rows, output| {
            dispatch(self.0, aggregation, input, rows, output)
        });
        Ok(output)
    }

    /// [`GraphOperator::multiply_prefixes`](crate::laplacian::GraphOperator::multiply_prefixes) at each
    /// row's node.
    pub fn multiply_prefixes<T: Scalar>(
        self,
        limits: &[u32],
        input: &PaddedMatrix<T>,
    ) -> Result<PaddedMatrix<T>> {
        require_size("the length of limits", self.node_count(), limits.len())?;
        let (RawCsr { offsets, targets, weights, .. }, stride) = (self.0, input.stride());
        let mut output = PaddedMatrix::zeros(self.row_count(), input.column_count())?;
        let chunks = self.chunks();
        let jobs = chunks.iter().zip(chunks.split_mut(output.data_mut(), stride));
        // The prefixes are compacted, so that prefetching continues across row boundaries.
        try_par_map(
            jobs,
            |(rows, output), (kept_targets, kept_weights): &mut (Vec<u32>, Vec<f32>)| {
                kept_targets.clear();
                kept_weights.clear();
                let (mut ends, mut fractions) = (vec![0], Vec::new());
                for row in rows {
                    let (span, limit) =
                        (offsets[row]..offsets[row + 1], limits[self.get_node(row)]);
                    let prefix = span.start..self.find_entries(row, limit as usize).start;
                    kept_targets.extend_from_slice(&targets[prefix.clone()]);
                    kept_weights.extend_from_slice(weights.map_or(&[], |all| &all[prefix.clone()]));
                    ends.push(kept_targets.len());
                    fractions.push(
                        self.sum_weights(prefix) / self.sum_weights(span).max(f64::MIN_POSITIVE),
                    );
                }
                let weights = weights.map(|_| &kept_weights[..]);
                let prefixes = RawCsr {
                    offsets: &ends,
                    targets: kept_targets,
                    weights,
                    row_nodes: None,
                    ..self.0
                };
                dispatch(prefixes, Aggregation::Mean, input, 0..fractions.len(), output);
                for (means, fraction) in output.chunks_exact_mut(stride).zip(fractions) {
                    means.iter_mut().for_each(|mean| *mean *= T::cast_from(fraction));
                }
                Ok(())
            },
        )?;
        Ok(output)
    }
}
