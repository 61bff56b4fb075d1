//! The memory model of a merge: how many edges fit in a memory budget.

use super::disre::Disre;
use super::method::Method;

/// The bytes that one phase of a merge holds, per node and per edge of the union.
struct PhaseCost {
    bytes_per_node: usize,
    bytes_per_edge: usize,
}

/// The union and its scores, with the presparsified graph, its factor and the solver's arrays.
const SOLVING: PhaseCost = PhaseCost { bytes_per_node: 1300, bytes_per_edge: 34 };
/// The paper's method does not presparsify, so the factor is that of the whole union.
const SOLVING_IN_FULL: PhaseCost = PhaseCost { bytes_per_node: 900, bytes_per_edge: 180 };
/// The union, with either its two input parts or its output part.
const COPYING: PhaseCost = PhaseCost { bytes_per_node: 200, bytes_per_edge: 52 };
/// Page rounding and allocator overhead take up to half of a budget, capped at this many bytes.
const MAX_OVERHEAD: usize = 64 << 20;

impl Disre {
    /// The part of a [memory budget](Disre::memory) that is reserved for the edge source, such
    /// as a file reader: an eighth, and at least 1 MiB.
    pub fn memory_for_source(budget: usize) -> usize {
        (budget / 8).max(1 << 20)
    }
}

/// The maximum edge count of the union in a merge.
pub(super) fn compute_max_edges(budget: usize, node_count: usize, method: Method) -> usize {
    let available = budget.saturating_sub(Disre::memory_for_source(budget));
    let usable = available - MAX_OVERHEAD.min(available / 2);
    let max_edges = |phase: PhaseCost| {
        usable.saturating_sub(node_count.saturating_mul(phase.bytes_per_node))
            / phase.bytes_per_edge
    };
    max_edges(COPYING).min(max_edges(if method == Method::Paper {
        SOLVING_IN_FULL
    } else {
        SOLVING
    }))
}

/// A budget in megabytes that fits a union of `edge_count` edges, a few per cent over the minimum.
pub(super) fn compute_required_megabytes(
    edge_count: usize,
    node_count: usize,
    method: Method,
) -> usize {
    const MEGABYTE: usize = 1_000_000;
    let mut sizes = std::iter::successors(Some(1), |size| Some(size + size / 32 + 1))
        .take_while(|size| *size < usize::MAX / MEGABYTE);
    let sufficient =
        sizes.find(|size| compute_max_edges(size * MEGABYTE, node_count, method) >= edge_count);
    sufficient.unwrap_or(usize::MAX / MEGABYTE)
}
