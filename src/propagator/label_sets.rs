//! Multi-label decisions by one-vs-rest (binary relevance), with one threshold per class.

use super::component_classes::ComponentClasses;
use super::decision::DecisionRule;
use super::solution::{Reach, ScoreKind, Solution};
use crate::dataset::Seeds;
use crate::linalg::Scalar;
use crate::util::numeric::compute_prefix_sums;
use crate::util::parallel::par_map;

/// The predicted score columns of each node, in CSR format.
#[derive(Debug, Clone)]
pub(super) struct LabelSets {
    offsets: Vec<usize>,
    columns: Vec<u32>,
}

impl LabelSets {
    pub fn from_members(node_count: usize, members: &[Vec<u32>]) -> Self {
        let mut offsets = vec![0; node_count + 1];
        members.iter().flatten().for_each(|&node| offsets[node as usize] += 1);
        compute_prefix_sums(&mut offsets);
        let mut columns = vec![0; offsets[node_count]];
        // Filling backwards moves each offset from the end of its row to the start.
        for (column, members) in members.iter().enumerate().rev() {
            for &node in members {
                offsets[node as usize] -= 1;
                columns[offsets[node as usize]] = column as u32;
            }
        }
        Self { offsets, columns }
    }

    pub fn columns_of(&self, node: usize) -> &[u32] {
        &self.columns[self.offsets[node]..self.offsets[node + 1]]
    }
}

/// The nodes that have each class of the next block, whose thresholds are added to `rule`.
///
/// Unless `solution` has thresholds, each is set so that its class has the same frequency among
/// the other nodes as among the seeds.
pub(super) fn assign_labels<T: Scalar>(
    solution: &Solution<T>,
    seeds: &Seeds,
    component_classes: Option<&ComponentClasses<'_>>,
    rule: &mut DecisionRule,
) -> Vec<Vec<u32>> {
    let (scores, first) = (&solution.scores, rule.column_count());
    let mut mask: Vec<bool> = solution.reach.iter().map(|&reach| reach == Reach::Scored).collect();
    seeds.nodes().iter().for_each(|&node| mask[node] = false);
    let unlabelled: Vec<u32> =
        (0..).zip(mask).filter_map(|(node, is_set)| is_set.then_some(node)).collect();
    let mut members = vec![Vec::new(); scores.column_count()];
    for (node, column, _) in seeds.targets(first..first + scores.column_count()) {
        members[column].push(node as u32);
    }

    let (data, stride, is_signed) = (scores.data(), scores.stride(), rule.is_signed());
    let threshold_column = |(column, members): (usize, &mut Vec<u32>)| {
        let get_score = |&node: &u32| (node, data[node as usize * stride + column].as_f64());
        let is_present = |&&node: &&u32| {
            component_classes
                .is_none_or(|classes| !classes.is_absent(node as usize, first + column))
        };
        let candidates = unlabelled.iter().filter(is_present).map(get_score);
        let candidates: Vec<_> = candidates.filter(|c| is_signed || c.1 > 0.0).collect();
        let mut values: Vec<f64> = candidates.iter().map(|candidate| candidate.1).collect();
        let frequency = members.len() as f64 / seeds.nodes().len() as f64;
        let threshold = match &solution.thresholds {
            Some(thresholds) => thresholds[column],
            None => find_top_k_threshold(
                &mut values,
                (frequency * unlabelled.len() as f64).round() as usize,
            ),
        };
        members.extend(candidates.iter().filter(|c| c.1 >= threshold).map(|candidate| candidate.0));
        match solution.kind {
            ScoreKind::Probabilities => (0.0, 1.0),
            ScoreKind::NonNegative => (0.0, threshold.recip()),
            ScoreKind::Signed | ScoreKind::Centred => {
                let distance: f64 = values.iter().map(|value| (value - threshold).abs()).sum();
                (threshold, values.len() as f64 / distance)
            }
        }
    };
    let adjustments = par_map(members.iter_mut().enumerate(), threshold_column);
    adjustments.into_iter().for_each(|(shift, scale)| rule.push_column(shift, scale));
    members
}

/// The threshold that selects the `count` largest `values`; for 0, just above the maximum.
fn find_top_k_threshold(values: &mut [f64], count: usize) -> f64 {
    // Values that differ only by a solver's rounding stay on the same side.
    const RELATIVE_TOLERANCE: f64 = 3e-5;
    match count.min(values.len()) {
        0 => values.iter().copied().reduce(f64::max).map_or(0.5, f64::next_up),
        count => {
            let smallest = *values.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1;
            smallest - RELATIVE_TOLERANCE * smallest.abs()
        }
    }
}
