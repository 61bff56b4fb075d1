//! Approximate Gaussian elimination of one part of a network.
//!
//! Eliminating a node joins its neighbours in a clique. A random tree with the same expectation
//! replaces the clique (Gao, Kyng and Spielman 2023), so there is almost no fill-in.
//! No weights are subtracted, so weak edges keep their relative accuracy.

use rand::RngExt;

use crate::linalg::Scalar;
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::random::Generator;

/// One entry of the triangular factor, in row `to` and the column of the eliminated node `from`.
#[derive(Clone, Copy)]
pub(super) struct Entry<T> {
    pub from: u32,
    pub to: u32,
    pub multiplier: T,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub to: u32,
    pub weight: f32,
}

impl Edge {
    /// Clamps `weight` to a positive finite `f32`, so that rounding cannot disconnect the network.
    #[inline]
    fn new(to: u32, weight: f64) -> Self {
        Self { to, weight: (weight as f32).clamp(f32::from_bits(1), f32::MAX) }
    }
}

/// A node's adjacency list, as a range of [`Eliminator::edges`].
#[derive(Clone, Copy)]
struct AdjacencyList {
    start: usize,
    len: u32,
    capacity: u32,
}

/// Up to this degree, each neighbour samples two edges, which halves the iterations on road maps.
const MAX_DOUBLE_SAMPLED_DEGREE: usize = 8;
/// The step of a low-discrepancy sequence, which covers a star more evenly than random samples.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
/// The degree of an eliminated node.
const ELIMINATED: u32 = u32::MAX;

/// A multigraph under node elimination. Each edge is in the lists of both endpoints, and is
/// deleted lazily from one list after the other endpoint is eliminated.
pub(super) struct Eliminator {
    edges: Vec<Edge>,
    lists: Vec<AdjacencyList>,
    /// The number of edges to nodes that are not eliminated.
    degrees: Vec<u32>,
    pub ground: Vec<f64>,
    /// The distinct neighbours of the current node, and each node's most recent index among them.
    star: Vec<Edge>,
    slots: Vec<u32>,
    /// The prefix sums of the star's weights.
    prefix_sums: Vec<f64>,
    generator: Generator,
}

impl Eliminator {
    pub fn new(node_count: usize, entry_count: usize, generator: Generator) -> Self {
        Self {
            edges: Vec::with_capacity(2 * entry_count + 4 * node_count),
            lists: Vec::with_capacity(node_count),
            degrees: Vec::with_capacity(node_count),
            ground: Vec::with_capacity(node_count),
            star: Vec::new(),
            slots: vec![0; node_count],
            prefix_sums: Vec::new(),
            generator,
        }
    }

    /// Adds the next node.
    #[inline]
    pub fn push_node(&mut self, ground: f64, edges: impl Iterator<Item = Edge>) {
        let start = self.edges.len();
        self.edges.extend(edges);
        let len = (self.edges.len() - start) as u32;
        let capacity = len + len / 2 + 2;
        self.edges.resize(start + capacity as usize, Edge::default());
        self.lists.push(AdjacencyList { start, len, capacity });
        self.degrees.push(len);
        self.ground.push(ground);
    }

    /// Eliminates `nodes`, those of low degree first. Returns the factor's entries in order, and
    /// the reciprocal of each node's pivot, which is zero for a node that is not eliminated.
    pub fn eliminate<T: Scalar>(
        &mut self,
        mut nodes: Vec<u32>,
        progress: &Progress,
    ) -> Result<(Vec<Entry<T>>, Vec<T>)> {
        let mut entries = Vec::with_capacity(self.edges.len());
        let mut inverse_pivots = vec![T::zero(); self.lists.len()];
        // Sweeps with a degree threshold approximate minimum-degree order without a priority queue.
        while !nodes.is_empty() {
            progress.check()?;
            let threshold = self.compute_degree_threshold(&nodes);
            nodes.retain(|&node| {
                let is_deferred = self.degrees[node as usize] > threshold;
                if !is_deferred {
                    inverse_pivots[node as usize] =
                        T::cast_from(self.eliminate_node(node, &mut entries));
                }
                is_deferred
            });
        }
        entries.shrink_to_fit();
        Ok((entries, inverse_pivots))
    }

    /// The 20th percentile of the degrees in a sample of `nodes`.
    fn compute_degree_threshold(&self, nodes: &[u32]) -> u32 {
        let sample = nodes.iter().step_by(nodes.len() / 128 + 1);
        let mut degrees: Vec<_> = sample.map(|&node| self.degrees[node as usize]).collect();
        let rank = degrees.len() / 5;
        *degrees.select_nth_unstable(rank).1
    }

    /// A node's distinct neighbours, with parallel edges added up.
    pub fn collect_star(&mut self, node: u32) -> &[Edge] {
        let AdjacencyList { start, len, .. } = self.lists[node as usize];
        self.star.clear();
        for &edge in &self.edges[start..start + len as usize] {
            let to = edge.to as usize;
            if self.degrees[to] == ELIMINATED {
                continue;
            }
            self.degrees[to] -= 1;
            match self.star.get_mut(self.slots[to] as usize) {
                Some(same) if same.to == edge.to => {
                    same.weight = (same.weight + edge.weight).min(f32::MAX);
                }
                _ => {
                    self.slots[to] = self.star.len() as u32;
                    self.star.push(edge);
                }
            }
        }
        &self.star
    }

    /// Eliminates one node, and returns the reciprocal of its pivot.
    fn eliminate_node<T: Scalar>(&mut self, node: u32, entries: &mut Vec<Entry<T>>) -> f64 {
        self.collect_star(node);
        self.degrees[node as usize] = ELIMINATED;
        self.star.sort_unstable_by_key(|edge| edge.weight.to_bits());
        let mut sum = 0.0;
        self.prefix_sums.clear();
        self.prefix_sums.extend(self.star.iter().map(|edge| {
            sum += f64::from(edge.weight);
            sum
        }));
        let ground = self.ground[node as usize];
        let inverse_pivot = if sum + ground > 0.0 { (sum + ground).recip() } else { 0.0 };
        let neighbour_count = self.star.len();
        let mut quantile = self.generator.random::<f64>();
        for index in 0..neighbour_count {
            let Edge { to, weight } = self.star[index];
            let multiplier = f64::from(weight) * inverse_pivot;
            entries.push(Entry { from: node, to, multiplier: T::cast_from(multiplier) });
            self.ground[to as usize] += multiplier * ground;
            if index + 1 == neighbour_count {
                break;
            }
            // Connect each neighbour to a heavier one, sampled in proportion to its weight.
            let heavier_weight = sum - self.prefix_sums[index];
            quantile =
                (quantile + GOLDEN_RATIO) - f64::from(u8::from(quantile + GOLDEN_RATIO >= 1.0));
            if neighbour_count > MAX_DOUBLE_SAMPLED_DEGREE {
                self.add_edge(
                    to,
                    self.sample_neighbour(index, heavier_weight * quantile),
                    multiplier * heavier_weight,
                );
            } else {
                let [first, second] = [quantile, quantile + 1.0]
                    .map(|quantile| self.sample_neighbour(index, heavier_weight * quantile / 2.0));
                if first == second {
                    self.add_edge(to, first, multiplier * heavier_weight);
                } else {
                    self.add_edge(to, first, multiplier * heavier_weight / 2.0);
                    self.add_edge(to, second, multiplier * heavier_weight / 2.0);
                }
            }
        }
        inverse_pivot
    }

    /// Inverse-CDF sampling: the neighbour at cumulative weight `offset` after `index` in the star.
    #[inline(always)]
    fn sample_neighbour(&self, index: usize, offset: f64) -> u32 {
        let (offset, later) = (
            self.prefix_sums[index] + offset,
            &self.prefix_sums[index + 1..self.prefix_sums.len() - 1],
        );
        self.star[index + 1 + later.partition_point(|&sum| sum <= offset)].to
    }

    #[inline(always)]
    fn add_edge(&mut self, first: u32, second: u32, weight: f64) {
        self.append_edge(first, Edge::new(second, weight));
        self.append_edge(second, Edge::new(first, weight));
    }

    #[inline(always)]
    fn append_edge(&mut self, node: u32, edge: Edge) {
        let node = node as usize;
        if self.lists[node].len == self.lists[node].capacity {
            self.compact_or_grow(node);
        }
        let list = &mut self.lists[node];
        self.edges[list.start + list.len as usize] = edge;
        list.len += 1;
        self.degrees[node] += 1;
    }

    /// Compacts a full list by dropping edges to eliminated nodes, and doubles it if over 2/3 full.
    #[inline(never)]
    fn compact_or_grow(&mut self, node: usize) {
        let list = &mut self.lists[node];
        let edges = &mut self.edges[list.start..list.start + list.len as usize];
        let mut kept_count = 0;
        for index in 0..edges.len() {
            edges[kept_count] = edges[index];
            kept_count += usize::from(self.degrees[edges[index].to as usize] != ELIMINATED);
        }
        list.len = kept_count as u32;
        if list.len > list.capacity / 3 * 2 {
            let start = self.edges.len();
            self.edges.extend_from_within(list.start..list.start + kept_count);
            (list.start, list.capacity) = (start, list.capacity.saturating_mul(2));
            self.edges.resize(start + list.capacity as usize, Edge::default());
        }
    }
}
