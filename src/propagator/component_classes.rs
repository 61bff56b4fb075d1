//! Which classes have a seed in each connected component.

use crate::dataset::Seeds;
use crate::graph::Components;

/// The seeded classes of each component. A label must not cross from one component to another.
pub(crate) struct ComponentClasses<'a> {
    labels: &'a [u32],
    /// Distinct `(component, column)` pairs in ascending order.
    pairs: Vec<(u32, u32)>,
    /// Whether each component has seeds, but not of every class.
    is_incomplete: Vec<bool>,
}

impl<'a> ComponentClasses<'a> {
    /// Counts only the seeds with these `indices`. Returns `None` if no component is incomplete.
    pub fn new(
        components: &'a Components,
        seeds: &Seeds,
        indices: impl Iterator<Item = usize>,
    ) -> Option<Self> {
        let (labels, mut pairs) = (components.labels(), Vec::new());
        let mut is_incomplete = vec![false; components.count()];
        for index in indices {
            let component = labels[seeds.nodes()[index]];
            is_incomplete[component as usize] = components.sizes()[component as usize] > 1;
            pairs.extend(seeds.columns_at(index).iter().map(|&column| (component, column)));
        }
        pairs.sort_unstable();
        pairs.dedup();
        for group in pairs.chunk_by(|a, b| a.0 == b.0) {
            is_incomplete[group[0].0 as usize] &= group.len() < seeds.column_count();
        }
        is_incomplete.contains(&true).then_some(Self { labels, pairs, is_incomplete })
    }

    /// Whether the node's component has seeds, but not of every class.
    pub fn is_incomplete(&self, node: usize) -> bool {
        self.is_incomplete[self.labels[node] as usize]
    }

    /// Whether the node's component has seeds, but none of the class in `column`.
    pub fn is_absent(&self, node: usize, column: usize) -> bool {
        let pair = (self.labels[node], column as u32);
        self.is_incomplete(node) && self.pairs.binary_search(&pair).is_err()
    }
}
