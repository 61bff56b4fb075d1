//! The cut and the modularity of a clustering.

use super::components::is_large;
use crate::graph::Graph;

/// A cut that is this many times smaller is preferred whatever its modularity, which favours
/// clusters of equal volume.
const DECISIVE_CUT_FACTOR: f64 = 10.0;

pub(super) struct Quality {
    /// The weight between clusters, over its expectation for random edges with the same degrees.
    cut_ratio: f64,
    /// Newman's modularity: that expectation minus the cut, as fractions of the total weight.
    modularity: f64,
    has_small_cluster: bool,
}

impl Quality {
    pub fn compute(graph: &Graph<'_>, labels: &[usize], sizes: &[usize]) -> Self {
        let (mut cut, mut volumes) = (0.0, vec![0.0; sizes.len()]);
        for (node, &label) in labels.iter().enumerate() {
            let mut degree = 0.0;
            for (other, weight) in graph.csr().neighbours(node) {
                degree += f64::from(weight);
                cut += f64::from(weight) * f64::from(labels[other] != label);
            }
            volumes[label] += degree;
        }
        let total: f64 = volumes.iter().sum();
        let expected_cut = 1.0 - volumes.iter().map(|volume| (volume / total).powi(2)).sum::<f64>();
        let mean_size = labels.len() as f64 / volumes.len() as f64;
        Self {
            cut_ratio: cut / total / expected_cut,
            modularity: expected_cut - cut / total,
            has_small_cluster: !sizes.iter().all(|&size| is_large(size, mean_size)),
        }
    }

    pub fn is_better_than(&self, other: &Self) -> bool {
        self.modularity > other.modularity
            || (!self.has_small_cluster && DECISIVE_CUT_FACTOR * self.cut_ratio < other.cut_ratio)
    }
}
