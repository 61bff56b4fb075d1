//! The training examples of a ranking: held-out positives, and random nodes as negatives.

use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::util::random;

/// Base scores are linear in the positives, so each fold's positives are one column: the sum of all
/// columns is the final score, and the sum of the others is a fold's held-out score.
pub const FOLD_COUNT: usize = 4;

/// In both lists, the node at `index` belongs to fold `index % FOLD_COUNT`.
pub struct Examples {
    /// The positives that have an edge or features, in random order.
    pub positives: Vec<usize>,
    pub negatives: Vec<usize>,
}

impl Examples {
    /// `positives` is ascending.
    pub fn new(stats: &GraphStats<'_>, positives: &[usize]) -> Self {
        let sample = stats.active_nodes.iter().map(|&node| node as usize);
        let negatives = sample.filter(|node| positives.binary_search(node).is_err());
        let negatives = negatives.take(PARAMS.sample_size).collect();
        let mut positives = positives.to_vec();
        positives.retain(|&node| stats.active_component(node).is_some());
        positives.sort_by_cached_key(|&node| random::mix(stats.random_seed, node as u64));
        Self { positives, negatives }
    }

    /// The positives that the regression trains on. A single positive cannot be held out.
    pub fn held_out(&self) -> &[usize] {
        let is_trainable = self.positives.len() > 1 && !self.negatives.is_empty();
        let count = if is_trainable { self.positives.len().min(PARAMS.sample_size) } else { 0 };
        &self.positives[..count]
    }

    /// The sum of `row` without the column `fold`, rescaled to the mass of all positives.
    pub fn sum_other_folds(&self, row: &[f32], fold: usize) -> f32 {
        let count = self.positives.len();
        let training_count = count - (count + FOLD_COUNT - 1 - fold) / FOLD_COUNT;
        let sum: f32 = (0..FOLD_COUNT).filter(|&other| other != fold).map(|other| row[other]).sum();
        sum * count as f32 / training_count.max(1) as f32
    }
}
