//! A cost model for the Cholesky factor, in Jacobi iterations, from the structure of the graph.

use super::system::System;
use crate::graph::{CsrView, NodeSet};
use crate::util::random;

/// A graph with fewer CSR entries per node than this is very sparse.
const SPARSE_MAX_DEGREE: usize = 4;
/// A graph is dense if it exceeds both this mean degree and this total number of CSR entries.
const DENSE_MIN_DEGREE: usize = 64;
const DENSE_MIN_ENTRIES: usize = 1 << 22;
/// A graph is mesh-like, as a road map is, if a breadth-first search needs `MESH_MIN_HOPS` hops to
/// visit 1/32 of its nodes. That node count is clamped to this range.
const SEARCH_SIZE_RANGE: (usize, usize) = (1 << 11, 1 << 14);
const MESH_MIN_HOPS: usize = 10;
/// On a mesh, Jacobi needs hundreds of iterations if ground is under this fraction of the diagonal.
const LOW_GROUND_FRACTION: f64 = 0.005;

#[derive(Debug, Clone, Copy)]
pub(super) struct FactorCost {
    pub setup: f64,
    /// The cost of each decimal digit of accuracy, once the factor is built.
    pub per_digit: f64,
    /// Whether to build the factor without trying Jacobi first.
    pub should_skip_jacobi: bool,
}

impl FactorCost {
    /// Mesh-like and very sparse graphs have little fill-in. Dense graphs are sparsified first.
    pub fn estimate(system: &System<'_>) -> Self {
        let csr = system.graph.csr();
        if is_dense(csr) {
            Self { setup: 60.0, per_digit: 12.0, should_skip_jacobi: false }
        } else if is_very_sparse(csr) || is_mesh_like(csr) {
            let should_skip_jacobi =
                system.main_component.ground < LOW_GROUND_FRACTION * system.main_component.diagonal;
            Self { setup: 40.0, per_digit: 7.0, should_skip_jacobi }
        } else {
            Self { setup: 120.0, per_digit: 18.0, should_skip_jacobi: false }
        }
    }
}

pub(super) fn is_dense(csr: CsrView<'_>) -> bool {
    csr.targets().len() > (DENSE_MIN_DEGREE * csr.node_count()).max(DENSE_MIN_ENTRIES)
}

/// Whether the graph is best eliminated from its leaves inward, which partitioning would prevent.
pub(super) fn is_tree_like(csr: CsrView<'_>) -> bool {
    let has_few_cycles = csr.targets().len() / 2 < csr.node_count() / 10 * 11;
    has_few_cycles || (is_very_sparse(csr) && !is_mesh_like(csr))
}

fn is_very_sparse(csr: CsrView<'_>) -> bool {
    csr.targets().len() < SPARSE_MAX_DEGREE * csr.node_count()
}

/// Whether searches from three random nodes all expand slowly. Small components are skipped.
fn is_mesh_like(csr: CsrView<'_>) -> bool {
    let node_count = csr.node_count();
    let size =
        (node_count / 32).clamp(SEARCH_SIZE_RANGE.0, SEARCH_SIZE_RANGE.1).min(node_count / 2);
    let centres = (0..32).map(|draw| (random::mix(0, draw) % node_count as u64) as usize);
    let mut radii = centres.filter_map(|centre| measure_radius(csr, centre, size));
    let is_long = |hops| hops >= MESH_MIN_HOPS;
    radii.next().is_some_and(is_long) && radii.take(2).all(is_long)
}

fn measure_radius(csr: CsrView<'_>, centre: usize, size: usize) -> Option<usize> {
    let mut visited = NodeSet::new(csr.node_count());
    visited.insert(centre as u32);
    let (mut queue, mut next) = (vec![(centre, 0)], 0);
    while queue.len() < size {
        let (node, hops) = *queue.get(next)?;
        let unvisited =
            csr.targets_of(node).iter().take(size).filter(|&&other| visited.insert(other));
        queue.extend(unvisited.map(|&other| (other as usize, hops + 1)));
        next += 1;
    }
    queue.last().map(|last| last.1)
}
