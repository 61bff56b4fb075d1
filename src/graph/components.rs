//! Connected components by union-find, with Afforest's neighbour sampling.

use super::csr::Graph;

/// The connected components of a graph, numbered in the order of their smallest nodes.
///
/// ```
/// let graph = propagraph::Graph::from_edges(4, [(0, 2, 1.0)])?;
/// assert_eq!(graph.components().labels(), [0, 1, 0, 2]);
/// assert_eq!(graph.components().sizes(), [2, 1, 1]);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Components {
    labels: Vec<u32>,
    sizes: Vec<usize>,
}

impl Components {
    /// The number of components.
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    /// The component of each node.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The number of nodes in each component.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The component with the most nodes.
    pub(crate) fn largest(&self) -> u32 {
        (0..self.count()).max_by_key(|&component| self.sizes[component]).unwrap_or(0) as u32
    }

    /// Each component's rank in descending order of size.
    pub(crate) fn rank_by_size(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.count()).collect();
        order.sort_by_key(|&component| std::cmp::Reverse(self.sizes[component]));
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &component)| ranks[component] = rank);
        ranks
    }
}

impl Graph<'_> {
    /// Finds the connected components, usually reading only two edges of most nodes.
    pub fn components(&self) -> Components {
        // Afforest (Sutton et al. 2018): a few edges per node find the giant component. Its other
        // edges can be skipped, since an edge that leaves it is visited from its other endpoint.
        const SAMPLED_EDGE_COUNT: usize = 2;
        let (csr, node_count) = (self.csr(), self.node_count());
        let mut sets = UnionFind::new(node_count);
        for node in 0..node_count {
            for &target in csr.targets_of(node).iter().take(SAMPLED_EDGE_COUNT) {
                sets.union(node, target as usize);
            }
        }
        let mut sample: Vec<_> =
            (0..node_count).step_by(node_count / 256 + 1).map(|n| sets.find_root(n)).collect();
        sample.sort_unstable();
        let giant = sample.chunk_by(usize::eq).max_by_key(|run| run.len()).map_or(0, |run| run[0]);
        for node in 0..node_count {
            if sets.find_root(node) != sets.find_root(giant) {
                for &target in csr.targets_of(node).iter().skip(SAMPLED_EDGE_COUNT) {
                    sets.union(node, target as usize);
                }
            }
        }
        sets.into_components()
    }
}

/// A disjoint-set forest with path halving. The root of a set is its smallest node.
#[derive(Debug, Clone)]
pub(crate) struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub fn new(node_count: usize) -> Self {
        Self { parents: (0..node_count as u32).collect() }
    }

    #[inline]
    pub fn find_root(&mut self, mut node: usize) -> usize {
        while self.parents[node] as usize != node {
            self.parents[node] = self.parents[self.parents[node] as usize];
            node = self.parents[node] as usize;
        }
        node
    }

    /// Merges the sets of two nodes, and returns whether they were different sets.
    #[inline]
    pub fn union(&mut self, first: usize, second: usize) -> bool {
        let (first, second) = (self.find_root(first), self.find_root(second));
        self.parents[first.max(second)] = first.min(second) as u32;
        first != second
    }

    pub fn into_components(self) -> Components {
        let (mut labels, mut sizes) = (self.parents, Vec::new());
        for node in 0..labels.len() {
            // A parent comes before its child, so it already holds its label.
            let parent = labels[node] as usize;
            if parent == node {
                labels[node] = sizes.len() as u32;
                sizes.push(0);
            } else {
                labels[node] = labels[parent];
            }
            sizes[labels[node] as usize] += 1;
        }
        Components { labels, sizes }
    }
}
