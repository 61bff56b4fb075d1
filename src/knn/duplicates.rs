//! Duplicate rows in the k-NN graph.
//!
//! Copies would fill each other's neighbour lists and cut their group off from the table. So only
//! the first row of a group, its representative, has neighbours, and each copy is a leaf on it. A
//! leaf's harmonic score equals its neighbour's, so equal rows agree unless they are seeds.

use super::join::Link;
use super::neighbours::Neighbours;
use super::search::EMPTY_SLOT;
use crate::graph::UnionFind;

/// In a group with this fraction of all rows, a leaf's weight equals the representative's degree.
const LARGE_GROUP_FRACTION: f64 = 0.1;

#[derive(Default)]
pub(super) struct Duplicates {
    /// Each copy with its representative, in ascending order.
    pairs: Vec<(u32, u32)>,
}

impl Duplicates {
    pub fn new(pairs: &[(u32, u32)]) -> Self {
        let mut pairs = pairs.to_vec();
        pairs.sort_unstable();
        Self { pairs }
    }

    /// Empties the copies' neighbour lists.
    pub fn clear_neighbours(&self, neighbours: &mut Neighbours) {
        for &(copy, _) in &self.pairs {
            neighbours.indices.row_mut(copy as usize).fill(EMPTY_SLOT);
        }
    }

    pub fn join_sets(&self, sets: &mut UnionFind) {
        for &(copy, representative) in &self.pairs {
            sets.union(copy as usize, representative as usize);
        }
    }

    /// Moves each endpoint of a link from a copy to its representative.
    pub fn redirect_links(&self, links: &mut [Link]) {
        for row in links.iter_mut().flat_map(|link| [&mut link.from, &mut link.to]) {
            if let Ok(index) = self.pairs.binary_search_by_key(row, |pair| pair.0) {
                *row = self.pairs[index].1;
            }
        }
    }

    /// The edge of each copy, given the other edges. A weight is negated where it is listed once.
    ///
    /// In a group of m rows whose representative has degree d, a leaf weighs d/√m: at d/m a seed
    /// on a copy has too little influence, and at d a random walk rarely leaves the group. A group
    /// that is a large share of the table gets heavier leaves, so that its own seeds decide it.
    pub fn build_edges(
        &self,
        neighbours: &Neighbours,
        signed_weights: &[f32],
        links: &[(u32, u32, f32)],
    ) -> Vec<(u32, u32, f32)> {
        if self.pairs.is_empty() {
            return Vec::new();
        }
        let (row_count, k) = neighbours.indices.dim();
        let (mut degrees, mut group_sizes) = (vec![0.0; row_count], vec![1.0f64; row_count]);
        for row in 0..row_count {
            for (&other, &weight) in
                neighbours.get_row(row).0.iter().zip(&signed_weights[row * k..])
            {
                degrees[row] += f64::from(weight.abs());
                degrees[other as usize] -= f64::from(weight.min(0.0));
            }
        }
        for &(from, to, weight) in links {
            degrees[from as usize] += f64::from(weight);
            degrees[to as usize] += f64::from(weight);
        }
        self.pairs.iter().for_each(|pair| group_sizes[pair.1 as usize] += 1.0);
        let build_edge = |&(copy, representative): &(u32, u32)| {
            let (degree, size) =
                (degrees[representative as usize], group_sizes[representative as usize]);
            let factor = size.sqrt().recip().max(size / row_count as f64 / LARGE_GROUP_FRACTION);
            (copy, representative, if degree > 0.0 { (degree * factor) as f32 } else { 1.0 })
        };
        self.pairs.iter().map(build_edge).collect()
    }
}
