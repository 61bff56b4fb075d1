//! The rule that turns a node's scores into a label and probabilities.

use super::solution::ScoreKind;
use crate::dataset::Task;

/// A column's adjusted score is (score − shift) × scale, and the label is their argmax.
#[derive(Debug, Clone)]
pub(crate) struct DecisionRule {
    task: Task,
    pub(super) kind: ScoreKind,
    pub(super) shifts: Vec<f64>,
    pub(super) scales: Vec<f64>,
}

impl DecisionRule {
    pub(super) fn new(task: Task, kind: ScoreKind) -> Self {
        Self { task, kind, shifts: Vec::new(), scales: Vec::new() }
    }

    pub(super) fn column_count(&self) -> usize {
        self.scales.len()
    }

    pub(super) fn is_signed(&self) -> bool {
        matches!(self.kind, ScoreKind::Signed | ScoreKind::Centred)
    }

    /// The absolute tolerance for ties between adjusted scores. Signed scores are in units of the
    /// median margin, and were rounded before they were centred.
    pub(super) fn tie_tolerance(&self) -> f64 {
        if self.is_signed() { 1e-4 } else { 0.0 }
    }

    pub(super) fn push_column(&mut self, shift: f64, scale: f64) {
        self.shifts.push(shift);
        self.scales.push(if scale.is_finite() { scale } else { 1.0 });
    }

    /// The shift and scale of each column from `first` on.
    #[inline(always)]
    pub(super) fn adjustments(&self, first: usize) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.shifts[first..].iter().copied().zip(self.scales[first..].iter().copied())
    }

    /// Converts a `row` of adjusted scores to probabilities: softmax if signed, else normalization.
    pub(super) fn convert_to_probabilities(&self, row: &mut [f64]) {
        if self.task == Task::LabelSets {
            for score in row {
                *score = match self.kind {
                    ScoreKind::Probabilities => *score,
                    ScoreKind::NonNegative => 1.0 - 1.0 / (1.0 + score.max(0.0)),
                    ScoreKind::Signed | ScoreKind::Centred => 1.0 / (1.0 + (-*score).exp()),
                };
            }
            return;
        }
        let max_score = find_top_two(row).0;
        for score in row.iter_mut() {
            *score = if self.is_signed() { (*score - max_score).exp() } else { score.max(0.0) };
        }
        let (total, uniform) = (row.iter().sum::<f64>(), 1.0 / row.len() as f64);
        row.iter_mut()
            .for_each(|score| *score = if total > 0.0 { *score / total } else { uniform });
    }
}

pub(super) fn find_top_two(row: &[f64]) -> (f64, f64) {
    let lowest = (f64::NEG_INFINITY, f64::NEG_INFINITY);
    row.iter().fold(lowest, |(first, second), &new| (first.max(new), second.max(first.min(new))))
}
