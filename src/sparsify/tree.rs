//! Merge trees over a graph in memory.

use std::ops::Range;

use super::part::Part;
use super::step::Step;
use crate::graph::sampling::{EdgeSelection, hash_node_pair};
use crate::graph::{CsrView, Graph};
use crate::util::error::{Result, require};
use crate::util::progress::Progress;

const MAX_LEAVES: usize = 1 << 16;

/// The shape of the merge tree, with its leaf count. Edges are assigned to leaves by hash.
///
/// The shape hardly changes ε. For a custom tree, call [`Disre::leaf`](super::Disre::leaf) and
/// [`Disre::merge`](super::Disre::merge).
///
/// ```
/// use propagraph::sparsify::{Disre, MergeTree};
///
/// let clique = propagraph::graph::generate::bridged_cliques(1, 200, 1.0)?;
/// let sparsifier = Disre::new().tree(MergeTree::Balanced(4)).sparsify(&clique)?;
/// assert!(sparsifier.graph().edge_count() < 5000);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MergeTree {
    /// Halves are sparsified on different threads and then merged.
    Balanced(usize),
    /// Each leaf in turn is merged into all those before it.
    Sequential(usize),
}

impl Default for MergeTree {
    fn default() -> Self {
        Self::Balanced(1)
    }
}

impl MergeTree {
    /// The leaf that holds the edge between two nodes, given in either order.
    ///
    /// A balanced tree splits the leaves `a..b` at ⌊(a + b) / 2⌋. Built by hand that way, with an
    /// oversampling or an edge budget, it is bit-identical to [`Disre::tree`](super::Disre::tree).
    #[inline]
    pub fn leaf_of(self, from: usize, to: usize) -> usize {
        (hash_node_pair(u64::MAX, from, to) % self.leaf_count().max(1) as u64) as usize
    }

    fn leaf_count(self) -> usize {
        let (Self::Balanced(leaf_count) | Self::Sequential(leaf_count)) = self;
        leaf_count
    }

    pub(super) fn check(self) -> Result<()> {
        let in_range = (1..=MAX_LEAVES).contains(&self.leaf_count());
        require(in_range, "leaves", self.leaf_count(), format_args!("from 1 to {MAX_LEAVES}"))
    }

    /// Sparsifies `graph` over this tree, and returns the part at the root.
    pub(super) fn reduce_graph<'a>(
        self,
        graph: &Graph<'a>,
        step: &Step,
        progress: &Progress,
    ) -> Result<Part<'a>> {
        match self.leaf_count() {
            1 => step.reduce_graph(graph.clone(), progress),
            leaves => self.reduce_subtree(0..leaves, graph.csr(), step, progress),
        }
    }

    fn reduce_subtree(
        self,
        leaves: Range<usize>,
        csr: CsrView<'_>,
        step: &Step,
        progress: &Progress,
    ) -> Result<Part<'static>> {
        let Range { start, end } = leaves;
        let recurse = |leaves| self.reduce_subtree(leaves, csr, step, progress);
        let merge = |left: Part<'_>, right: Part<'_>| step.reduce(left.union(right)?, progress);
        if leaves.len() == 1 {
            let selection = EdgeSelection::new(csr, |from, to, _| self.leaf_of(from, to) == start)?;
            let shard = selection.build_csr(false, |_, _, entry, _| (csr.weight_at(entry), 0.0))?;
            step.reduce_graph(shard.into_graph()?.0, progress)
        } else if let Self::Sequential(_) = self {
            let first = recurse(start..start + 1)?;
            (start + 1..end).try_fold(first, |merged, leaf| merge(merged, recurse(leaf..leaf + 1)?))
        } else {
            let middle = start.midpoint(end);
            let (left, right) = rayon::join(|| recurse(start..middle), || recurse(middle..end));
            merge(left?, right?)
        }
    }
}
