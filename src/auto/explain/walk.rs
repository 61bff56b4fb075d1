//! A random walk from one node by forward push, with a budget of edges for each hop.

use std::collections::VecDeque;

use crate::graph::CsrView;

/// Nodes, each with the probability that the walk is there.
pub type Frontier = Vec<(u32, f32)>;

/// The buffers are zeroed lazily by the allocator, so a walk touches only the pages that it visits.
pub struct LocalWalk {
    start: usize,
    masses: Vec<f32>,
    /// For each visited node, the probability of the best path found and the node before it.
    path_probabilities: Vec<f64>,
    parents: Vec<u32>,
    visited: Vec<u32>,
}

impl LocalWalk {
    pub fn new(node_count: usize) -> Self {
        Self {
            start: 0,
            masses: vec![0.0; node_count],
            path_probabilities: vec![0.0; node_count],
            parents: vec![0; node_count],
            visited: Vec::new(),
        }
    }

    /// Discards all paths, and starts from `node`.
    pub fn restart(&mut self, node: usize) {
        self.visited.drain(..).for_each(|node| self.path_probabilities[node as usize] = 0.0);
        self.start = node;
        self.relax(node, node, 1.0);
    }

    /// Takes one step from the nodes of `frontier` with the most mass per edge, up to `edge_budget`
    /// edges. The first such node is expanded whatever its degree.
    pub fn step(
        &mut self,
        csr: CsrView<'_>,
        frontier: &[(u32, f32)],
        edge_budget: usize,
    ) -> Frontier {
        let count_edges = |node: u32| csr.entry_range(node as usize).len();
        let expandable = frontier.iter().filter(|entry| count_edges(entry.0) > 0);
        // The bits of positive floats sort as their values do.
        let make_key = |&(node, mass): &(u32, f32)| {
            (!(mass / count_edges(node) as f32).to_bits(), node, mass.to_bits())
        };
        let mut order: Vec<_> = expandable.map(make_key).collect();
        order.sort_unstable();
        let (mut reached, mut edge_count) = (Vec::new(), 0);
        for (_, node, mass) in order {
            if edge_count > 0 && edge_count + count_edges(node) > edge_budget {
                continue;
            }
            edge_count += count_edges(node);
            let (node, mass) = (node as usize, f32::from_bits(mass));
            let (degree, path_probability) = (csr.degree(node), self.path_probabilities[node]);
            for (target, weight) in csr.neighbours(node) {
                let probability = f64::from(weight) / degree;
                if self.masses[target] == 0.0 {
                    reached.push(target as u32);
                }
                self.masses[target] += (mass * probability as f32).max(f32::MIN_POSITIVE);
                self.relax(node, target, path_probability * probability);
            }
        }
        reached
            .into_iter()
            .map(|node| (node, std::mem::take(&mut self.masses[node as usize])))
            .collect()
    }

    /// Breadth-first search from the visited nodes, for the nearest node that `is_target`.
    pub fn search(&mut self, csr: CsrView<'_>, is_target: impl Fn(usize) -> bool) -> Option<usize> {
        let mut queue: VecDeque<_> = self.visited.iter().map(|&node| node as usize).collect();
        while let Some(node) = queue.pop_front() {
            if is_target(node) {
                return Some(node);
            }
            for (target, _) in csr.neighbours(node) {
                if self.path_probabilities[target] == 0.0 {
                    self.relax(node, target, 0.0);
                    queue.push_back(target);
                }
            }
        }
        None
    }

    /// Keeps the better path to `target`. Probabilities never rise along a path, so parents form a tree.
    fn relax(&mut self, parent: usize, target: usize, probability: f64) {
        let (best, probability) =
            (&mut self.path_probabilities[target], probability.max(f64::MIN_POSITIVE));
        if *best == 0.0 {
            self.visited.push(target as u32);
        }
        if probability > *best {
            (*best, self.parents[target]) = (probability, parent as u32);
        }
    }

    /// The nodes of the best path from the start to `target`, or none if it was not visited.
    pub fn trace_path(&self, target: usize) -> Vec<usize> {
        let first = (self.path_probabilities[target] > 0.0).then_some(target);
        let get_parent = |&node: &usize| (node != self.start).then(|| self.parents[node] as usize);
        let mut path: Vec<_> = std::iter::successors(first, get_parent).collect();
        path.reverse();
        path
    }
}
