//! Stratified k-fold cross-validation on the seeds. A head is trained on held-out seeds, because
//! only their base scores are distributed like those of unlabelled nodes.

use std::ops::Range;

use super::graph_stats::GraphStats;
use super::hyperparameters::PARAMS;
use crate::dataset::{Seeds, Task};
use crate::linalg::lanes::LANES;

/// Splits of the seeds into training and held-out sets. A seed is an index into `Seeds::nodes`.
pub(super) struct Folds<'a> {
    seeds: &'a Seeds,
    /// The fold that holds out each seed, if any does.
    held_out_fold: Vec<Option<u32>>,
    /// For each fold, the held-out seeds that have a path to one of its training seeds.
    pub held_out: Vec<Vec<usize>>,
    /// If set, the only nodes that feature models must score.
    pub required_nodes: Option<Vec<u32>>,
}

impl<'a> Folds<'a> {
    /// One fold that trains on every seed, for prediction.
    pub fn unsplit(seeds: &'a Seeds) -> Self {
        Self {
            seeds,
            held_out_fold: vec![None; seeds.nodes().len()],
            held_out: vec![Vec::new()],
            required_nodes: None,
        }
    }

    /// As many folds of `column_count` columns as a head needs and the budgets allow.
    pub fn split_stratified(stats: &GraphStats<'_>, seeds: &'a Seeds, column_count: usize) -> Self {
        let order = assign_fold_keys(stats, seeds);
        let fold_count = PARAMS.fold_count.max(order.len() / PARAMS.max_held_out);
        let count_folds = |held_out| (held_out * fold_count + order.len() / 2) / order.len().max(1);
        let mut used = count_folds(PARAMS.max_held_out).min(max_batch_folds(stats, column_count));
        if seeds.task() == Task::Classes {
            let step_cost = (2 * stats.operator.edge_count() * column_count).max(1);
            used =
                used.min((PARAMS.max_step_cost / step_cost).max(count_folds(PARAMS.min_held_out)));
        }
        let used = used.clamp(1, fold_count);
        Self::new(stats, seeds, &order, fold_count, 0..used)
    }

    /// Every fold of the split, in batches that fit the memory budget.
    pub fn split_in_batches(
        stats: &GraphStats<'_>,
        seeds: &'a Seeds,
    ) -> impl Iterator<Item = Self> {
        let order = assign_fold_keys(stats, seeds);
        let fold_count = PARAMS.fold_count;
        let batch_size = max_batch_folds(stats, seeds.column_count());
        (0..fold_count).step_by(batch_size).map(move |first| {
            Self::new(stats, seeds, &order, fold_count, first..fold_count.min(first + batch_size))
        })
    }

    fn new(
        stats: &GraphStats<'_>,
        seeds: &'a Seeds,
        order: &[(usize, usize)],
        fold_count: usize,
        used: Range<usize>,
    ) -> Self {
        let mut folds = Self { held_out: Vec::new(), ..Self::unsplit(seeds) };
        for (fold, offset) in used.enumerate() {
            let mut held_out: Vec<_> = order
                .iter()
                .filter(|(_, key)| key % fold_count == offset)
                .map(|pair| pair.0)
                .collect();
            held_out.iter().for_each(|&index| folds.held_out_fold[index] = Some(fold as u32));
            let is_seeded = folds.find_seeded_components(stats, fold);
            held_out.retain(|&index| {
                stats.has_features
                    || stats.active_component(seeds.nodes()[index]).is_some_and(|c| is_seeded[c])
            });
            folds.held_out.push(held_out);
        }
        folds
    }

    /// For a head that reads only the held-out seeds, and the node sample that scales the scores.
    pub fn restrict_to_held_out(self, stats: &GraphStats<'_>) -> Self {
        let held_out =
            self.held_out.iter().flatten().map(|&index| self.seeds.nodes()[index] as u32);
        let nodes: Vec<_> = held_out.chain(stats.node_sample().iter().copied()).collect();
        // Scoring chosen rows is slower for each than scoring all.
        Self {
            required_nodes: Some(nodes).filter(|nodes| 4 * nodes.len() < stats.graph.node_count()),
            ..self
        }
    }

    pub fn count(&self) -> usize {
        self.held_out.len()
    }

    pub fn held_out_count(&self) -> usize {
        self.held_out.iter().map(Vec::len).sum()
    }

    /// The fold and the indices of each batch of held-out seeds.
    pub fn batches(&self) -> impl Iterator<Item = (usize, &[usize])> {
        let folds = self.held_out.iter().enumerate();
        folds
            .flat_map(|(fold, held_out)| held_out.chunks(LANES).map(move |indices| (fold, indices)))
    }

    /// An evenly spaced subset of the batches, of about `max_held_out` seeds.
    pub fn training_batches(&self) -> impl Iterator<Item = (usize, &[usize])> {
        self.batches().step_by((self.held_out_count() / PARAMS.max_held_out).max(1))
    }

    /// Whether each active component contains a training seed of `fold`.
    pub fn find_seeded_components(&self, stats: &GraphStats<'_>, fold: usize) -> Vec<bool> {
        let mut is_seeded = vec![false; stats.volumes.len()];
        let components =
            self.training_seeds(fold).filter_map(|(_, node)| stats.active_component(node));
        components.for_each(|component| is_seeded[component] = true);
        is_seeded
    }

    /// The index and node of each training seed of `fold`.
    pub fn training_seeds(&self, fold: usize) -> impl Iterator<Item = (usize, usize)> {
        let seeds = self.seeds.nodes().iter().copied().enumerate();
        seeds.filter(move |&(index, _)| self.is_training(index, fold))
    }

    pub fn is_training(&self, index: usize, fold: usize) -> bool {
        self.held_out_fold[index] != Some(fold as u32)
    }
}

/// The seeds that may be held out, each with a key whose remainder is its fold. A class's only seed
/// is excluded.
fn assign_fold_keys(stats: &GraphStats<'_>, seeds: &Seeds) -> Vec<(usize, usize)> {
    let get_class =
        |index| if seeds.task() == Task::Classes { seeds.columns_at(index)[0] } else { 0 };
    let is_active = |&index: &usize| stats.active_component(seeds.nodes()[index]).is_some();
    let make_key =
        |index: usize| (get_class(index), stats.hash_node(seeds.nodes()[index], 0), index);
    let mut keys: Vec<_> = (0..seeds.nodes().len()).filter(is_active).map(make_key).collect();
    keys.sort_unstable();
    let classes = keys.chunk_by(|a, b| a.0 == b.0).filter(|class| class.len() > 1);
    let assign_class = |class: &[(u32, u64, usize)]| {
        let is_hashed = class.len() >= PARAMS.min_hashed_class_size;
        let assign = |(position, &(class, hash, index)): (usize, &(u32, u64, usize))| {
            // Each small class starts three folds after the previous one, which balances the folds.
            (index, if is_hashed { hash as u32 as usize } else { 3 * class as usize + position })
        };
        class.iter().enumerate().map(assign).collect::<Vec<_>>()
    };
    classes.flat_map(assign_class).collect()
}

fn max_batch_folds(stats: &GraphStats<'_>, column_count: usize) -> usize {
    (PARAMS.max_fold_entries / (stats.active_nodes.len() * column_count).max(1)).max(1)
}
