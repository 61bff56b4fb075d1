//! Score storage: the dense matrix, or each node's top-k scores.

use super::decision::DecisionRule;
use crate::dataset::Seeds;
use crate::linalg::{PaddedMatrix, Scalar, argmax_with_margin};
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::Chunks;

/// All scores are stored if either the class count or the score count is within its limit.
const MAX_DENSE_CLASSES: usize = 256;
const MAX_DENSE_SCORES: usize = 1 << 26;
const TOP_K: usize = 8;
const NODES_PER_TASK: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    column: u32,
    score: f64,
    adjusted: f64,
}

const EMPTY_CANDIDATE: Candidate =
    Candidate { column: u32::MAX, score: 0.0, adjusted: f64::NEG_INFINITY };

pub(crate) enum ScoreStorage {
    DenseF32(PaddedMatrix<f32>),
    DenseF64(PaddedMatrix<f64>),
    /// In descending order of adjusted score.
    TopK(Vec<[Candidate; TOP_K]>),
}

impl From<PaddedMatrix<f32>> for ScoreStorage {
    fn from(scores: PaddedMatrix<f32>) -> Self {
        Self::DenseF32(scores)
    }
}

impl From<PaddedMatrix<f64>> for ScoreStorage {
    fn from(scores: PaddedMatrix<f64>) -> Self {
        Self::DenseF64(scores)
    }
}

/// Whether a result of this size stores only the top-k scores by default.
pub(crate) fn exceeds_dense_limit(node_count: usize, class_count: usize) -> bool {
    class_count > MAX_DENSE_CLASSES && class_count > MAX_DENSE_SCORES / node_count
}

impl ScoreStorage {
    pub(super) fn is_dense(node_count: usize, seeds: &Seeds) -> bool {
        seeds.keeps_all_scores() || !exceeds_dense_limit(node_count, seeds.column_count())
    }

    /// Empty storage for [`ScoreStorage::insert_block`] to fill.
    pub(super) fn allocate<T: Scalar>(node_count: usize, seeds: &Seeds) -> Result<Self>
    where
        Self: From<PaddedMatrix<T>>,
    {
        if Self::is_dense(node_count, seeds) {
            Ok(PaddedMatrix::<T>::zeros(node_count, seeds.column_count())?.into())
        } else {
            Ok(Self::TopK(vec![[EMPTY_CANDIDATE; TOP_K]; node_count]))
        }
    }

    /// Stores the block of columns that starts at column `first`.
    pub(super) fn insert_block<T: Scalar>(
        &mut self,
        first: usize,
        scores: &PaddedMatrix<T>,
        rule: &DecisionRule,
    ) {
        match self {
            Self::DenseF32(all) => all.copy_columns(first, scores, 0),
            Self::DenseF64(all) => all.copy_columns(first, scores, 0),
            Self::TopK(best) => {
                Chunks::uniform(best.len(), NODES_PER_TASK).map_mut(best, 1, |nodes, best| {
                    for (node, best) in nodes.zip(best) {
                        update_top_k(best, first, scores.row(node), rule);
                    }
                });
            }
        }
    }

    /// A node's score in a column, if it was kept.
    pub(super) fn score(&self, node: usize, column: usize) -> Option<f64> {
        match self {
            Self::DenseF32(all) => Some(all.row(node)[column].into()),
            Self::DenseF64(all) => Some(all.row(node)[column]),
            Self::TopK(best) => best[node]
                .iter()
                .find(|candidate| candidate.column as usize == column)
                .map(|candidate| candidate.score),
        }
    }

    /// Writes a node's adjusted scores to `row`. Those outside the top k are 0, or −∞ if signed.
    pub(super) fn write_adjusted_scores(&self, node: usize, rule: &DecisionRule, row: &mut [f64]) {
        match self {
            Self::DenseF32(all) => {
                row.iter_mut().zip(all.row(node)).for_each(|(new, &old)| *new = old.into())
            }
            Self::DenseF64(all) => row.copy_from_slice(&all.row(node)[..row.len()]),
            Self::TopK(best) => {
                row.fill(if rule.is_signed() { f64::NEG_INFINITY } else { 0.0 });
                for candidate in
                    best[node].iter().filter(|candidate| candidate.column != EMPTY_CANDIDATE.column)
                {
                    row[candidate.column as usize] = candidate.score;
                }
            }
        }
        for (score, (shift, scale)) in row.iter_mut().zip(rule.adjustments(0)) {
            *score = (*score - shift) * scale;
        }
    }

    /// The argmax of each node's adjusted scores. Ties go to the first.
    pub(super) fn compute_argmax_columns(&self, rule: &DecisionRule) -> Vec<u32> {
        match self {
            Self::DenseF32(all) => compute_dense_argmax(all, rule),
            Self::DenseF64(all) => compute_dense_argmax(all, rule),
            Self::TopK(best) => {
                let adjustments: Vec<_> = rule.adjustments(0).collect();
                let adjust_candidate = |candidate: &Candidate| {
                    let (shift, scale) = *adjustments.get(candidate.column as usize)?;
                    Some((candidate.column, (candidate.score - shift) * scale))
                };
                let find_best_column = |row: &[Candidate; TOP_K]| {
                    argmax_with_tolerance(
                        row.iter().filter_map(adjust_candidate),
                        rule.tie_tolerance(),
                    )
                };
                best.iter().map(find_best_column).collect()
            }
        }
    }
}

fn update_top_k<T: Scalar>(
    best: &mut [Candidate; TOP_K],
    first: usize,
    row: &[T],
    rule: &DecisionRule,
) {
    let columns = (first as u32..).zip(rule.adjustments(first));
    for (score, (column, (shift, scale))) in row.iter().zip(columns) {
        let score = score.as_f64();
        let adjusted = (score - shift) * scale;
        if adjusted > best[TOP_K - 1].adjusted {
            let index = best.partition_point(|other| other.adjusted >= adjusted);
            best[index..].rotate_right(1);
            best[index] = Candidate { column, score, adjusted };
        }
    }
}

fn compute_dense_argmax<T: Scalar>(scores: &PaddedMatrix<T>, rule: &DecisionRule) -> Vec<u32> {
    let (stride, adjustments) = (scores.stride(), rule.adjustments(0).collect::<Vec<_>>());
    let mut best = vec![0; scores.row_count()];
    Chunks::uniform(scores.row_count(), NODES_PER_TASK).map_mut(&mut best, 1, |nodes, best| {
        let rows = scores.padded_rows(nodes);
        with_simd(
            #[inline(always)]
            || match adjustments[..] {
                // A constant width lets the compiler vectorize across nodes.
                [first, second] => {
                    write_row_argmax(rows, 2, &[first, second], rule.tie_tolerance(), best)
                }
                _ => write_row_argmax(rows, stride, &adjustments, rule.tie_tolerance(), best),
            },
        );
    });
    best
}

#[inline(always)]
fn write_row_argmax<T: Scalar>(
    rows: &[T],
    stride: usize,
    adjustments: &[(f64, f64)],
    absolute_tolerance: f64,
    best: &mut [u32],
) {
    for (best, row) in best.iter_mut().zip(rows.chunks_exact(stride)) {
        let pairs = row
            .iter()
            .zip(adjustments)
            .map(|(score, (shift, scale))| (score.as_f64() - shift) * scale);
        *best = argmax_with_tolerance(
            pairs.enumerate().map(|(column, score)| (column as u32, score)),
            absolute_tolerance,
        );
    }
}

/// Argmax that treats rounding differences as ties, so labels do not depend on the weights' scale.
#[inline(always)]
pub(crate) fn argmax_with_tolerance(
    scores: impl Iterator<Item = (u32, f64)>,
    absolute_tolerance: f64,
) -> u32 {
    const RELATIVE_TOLERANCE: f64 = 1e-6;
    argmax_with_margin(scores, |score| RELATIVE_TOLERANCE * score.abs() + absolute_tolerance).0
}
