//! A method's raw output, before the decision rule.

use crate::dataset::Seeds;
use crate::graph::Components;
use crate::linalg::PaddedMatrix;

/// How the decision rule interprets a method's scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScoreKind {
    /// Masses, whose columns the decision rule balances.
    NonNegative,
    /// Scores of either sign, whose columns the decision rule centres.
    Signed,
    /// Scores of either sign that the method has centred itself.
    Centred,
    /// Probabilities, taken as they are.
    Probabilities,
}

/// Whether the seeds' scores propagated to a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// No seed reached it. Its scores are zeros.
    Unreached,
    /// It has a path to a seed, but its scores are below the solver's tolerance or otherwise
    /// unusable, so it takes the label of the nearest scored node.
    BelowTolerance,
    /// Its scores decide its label. Every seed is scored.
    Scored,
}

impl Reach {
    pub fn count_in(self, reach: &[Self]) -> usize {
        // Summing in `u8` fits more nodes in each SIMD vector.
        let count_chunk =
            |chunk: &[Self]| chunk.iter().map(|&item| u8::from(item == self)).sum::<u8>();
        reach.chunks(128).map(|chunk| usize::from(count_chunk(chunk))).sum()
    }

    /// Scored wherever a component holds a seed, and unreached elsewhere.
    pub fn from_components(components: &Components, seeds: &Seeds) -> Vec<Self> {
        let (labels, mut reach) = (components.labels(), vec![Self::Unreached; components.count()]);
        seeds.nodes().iter().for_each(|&node| reach[labels[node] as usize] = Self::Scored);
        labels.iter().map(|&component| reach[component as usize]).collect()
    }
}

/// A method's scores for a block of columns.
pub(crate) struct Solution<T> {
    pub scores: PaddedMatrix<T>,
    pub kind: ScoreKind,
    pub reach: Vec<Reach>,
    /// With label sets, each column's decision threshold, if the method has learned them.
    pub thresholds: Option<Vec<f64>>,
}
