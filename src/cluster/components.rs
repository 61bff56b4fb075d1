//! The components that are large enough to get a cluster, and their subgraphs.

use crate::graph::{Array, Cleaning, Graph};
use crate::util::error::Result;

/// A large component has at least this fraction of the nodes of a mean cluster.
const MIN_CLUSTER_SHARE: f64 = 0.1;

/// One component, with the original index of each of its nodes.
pub(super) struct Subgraph<'a> {
    pub graph: Graph<'a>,
    pub nodes: Vec<u32>,
}

/// Whether `size` nodes can be a cluster where the mean one has m. It needs m/10 nodes, and √m,
/// which rules out pairs and triangles in a small graph.
pub(super) fn is_large(size: usize, mean_size: f64) -> bool {
    size as f64 >= (MIN_CLUSTER_SHARE * mean_size).max(mean_size.sqrt())
}

/// The number of components, largest first, that pass [`is_large`] for a mean size of the nodes so
/// far over `cluster_count`. Together they have at least `cluster_count` nodes.
pub(super) fn count_large_components(sizes: &[usize], cluster_count: usize) -> usize {
    let mut sizes = sizes.to_vec();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    let mut node_count = 0;
    let is_counted = |&&size: &&usize| {
        let is_needed = node_count < cluster_count;
        node_count += size;
        is_needed || is_large(size, node_count as f64 / cluster_count as f64)
    };
    sizes.iter().take_while(is_counted).count()
}

/// The subgraphs of the `count` largest components, given the size rank of each node's component.
pub(super) fn extract_subgraphs<'a>(
    graph: &Graph<'a>,
    node_ranks: &[usize],
    count: usize,
) -> Result<Vec<Subgraph<'a>>> {
    let (mut members, mut local_indices) = (vec![Vec::new(); count], vec![0; node_ranks.len()]);
    for (node, &rank) in node_ranks.iter().enumerate().filter(|&(_, &rank)| rank < count) {
        local_indices[node] = members[rank].len() as u32;
        members[rank].push(node as u32);
    }
    let rows = graph.csr();
    let extract = |nodes: Vec<u32>| {
        if nodes.len() == graph.node_count() {
            return Ok(Subgraph { graph: graph.clone(), nodes });
        }
        let (mut offsets, mut targets, mut weights) = (vec![0], Vec::new(), Vec::new());
        for span in nodes.iter().map(|&node| rows.entry_range(node as usize)) {
            weights.extend_from_slice(rows.weights().map_or(&[], |all| &all[span.clone()]));
            targets.extend(rows.targets()[span].iter().map(|&other| local_indices[other as usize]));
            offsets.push(targets.len());
        }
        let (offsets, targets) = (Array::from_owner(offsets), Array::from_owner(targets));
        let weights = graph.is_weighted().then(|| Array::from_owner(weights));
        let graph = Graph::from_canonical_arrays(offsets, targets, weights, Cleaning::default())?;
        Ok(Subgraph { graph, nodes })
    };
    members.into_iter().map(extract).collect()
}
