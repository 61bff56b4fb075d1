//! Size and entry validation shared by the matrix formats.

use super::weights::check_weight;
use crate::graph::MAX_NODES;
use crate::graph::build::Edges;
use crate::io::interner::Interner;
use crate::io::names::{NameStorage, Names};
use crate::io::spelling::quote_text;
use crate::io::text::LineError;
use crate::util::message::message;

/// The number of nodes that a header may declare regardless of the number of entries.
const BASE_NODE_LIMIT: usize = 1 << 22;
const NODES_PER_ENTRY: usize = 100;

/// The metadata of a matrix file. Its edges go to the edge log.
pub(super) struct MatrixInfo {
    /// The ids of the rows and of the columns.
    pub ids: [Names; 2],
    /// Whether each edge is expected in both directions.
    pub expects_both_directions: bool,
}

impl MatrixInfo {
    /// Nodes have the `names` that this crate's writers store beside a matrix, or if there are
    /// none, numbers from `first`. The number of `entries` that were read bounds `nodes`.
    pub fn new(
        first: usize,
        shape: [usize; 2],
        entry_count: usize,
        names: Interner,
        expects_both_directions: bool,
    ) -> Result<Self, LineError> {
        let node_count = shape[0].max(shape[1]);
        if node_count > BASE_NODE_LIMIT.saturating_add(entry_count.saturating_mul(NODES_PER_ENTRY))
        {
            return Err(LineError::from(format!(
                "the header declares {node_count} nodes for {entry_count} entries, above the limit of \
                 {BASE_NODE_LIMIT} and {NODES_PER_ENTRY} per entry: save the graph as an edge list"
            )));
        }
        let ids = match names.len() {
            0 => shape.map(|count| NameStorage::Numbered { first, count }.into()),
            count if [count; 2] == shape => {
                let names = names.into_names(true);
                [names.clone(), names]
            }
            count => {
                return Err(message!("there are {} node names for {} nodes", count, node_count));
            }
        };
        Ok(Self { ids, expects_both_directions })
    }
}

/// Fails on a matrix that is too large, or rectangular unless it `is_bipartite`.
pub(super) fn check_shape(shape: [usize; 2], is_bipartite: bool) -> Result<[usize; 2], LineError> {
    let [row_count, column_count] = shape;
    let node_count = if is_bipartite { row_count.saturating_add(column_count) } else { row_count };
    if row_count != column_count && !is_bipartite {
        Err(message!(
            "this is not a graph: the matrix is rectangular, {} by {}. If its rows and columns are \
             two kinds of node, pass --bipartite",
            row_count,
            column_count
        ))
    } else if node_count > MAX_NODES {
        Err(message!("{} nodes are more than the limit of {}", node_count, MAX_NODES))
    } else {
        Ok(shape)
    }
}

#[inline]
pub(super) fn parse_usize(word: &[u8]) -> Result<usize, LineError> {
    let append_digit = |value: usize, byte: &u8| {
        value.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)? as usize)
    };
    let value = word.iter().try_fold(0, append_digit);
    value.ok_or_else(|| message!("{} is not a non-negative integer", quote_text(word)))
}

/// Converts a one-based node number to an index.
#[inline]
pub(super) fn to_node_index(number: usize, node_count: usize) -> Result<u32, LineError> {
    if (1..=node_count).contains(&number) {
        return Ok(number as u32 - 1);
    }
    Err(message!("there is no node {}: the header declares nodes 1 to {}", number, node_count))
}

/// Puts the larger id of each pair first, so that both directions of an undirected edge add up.
pub(super) fn orient_downward(pairs: &mut [[u32; 2]]) {
    pairs.iter_mut().for_each(|pair| *pair = [pair[0].max(pair[1]), pair[0].min(pair[1])]);
}

/// Whether [`orient_downward`] would reverse an edge between these names, if they were integers.
#[inline]
pub(super) fn is_upward([source, target]: [&[u8]; 2]) -> bool {
    (source.len(), source) < (target.len(), target)
}

/// A batch of matrix entries. It continues after an invalid entry, to detect a Laplacian.
#[derive(Default)]
pub(super) struct EntryBatch {
    pub edges: Edges,
    /// The line, position and error of the first invalid entry.
    first_error: Option<(usize, [u32; 2], LineError)>,
    has_positive_diagonal: bool,
    has_non_laplacian_sign: bool,
}

impl EntryBatch {
    pub fn clear(&mut self) {
        self.edges.clear();
        (self.first_error, self.has_positive_diagonal, self.has_non_laplacian_sign) =
            (None, false, false);
    }

    #[inline(always)]
    pub fn push(&mut self, pair: [u32; 2], value: f64, unweighted: bool, line: usize) {
        let diagonal = pair[0] == pair[1];
        self.has_positive_diagonal |= diagonal & (value > 0.0);
        self.has_non_laplacian_sign |= !(if diagonal { value >= 0.0 } else { value <= 0.0 });
        match check_weight(if unweighted && value != 0.0 { 1.0 } else { value }) {
            Ok(weight) => self.edges.push(pair, weight),
            Err(problem) => _ = self.first_error.get_or_insert((line, pair, problem)),
        }
    }

    /// The line and error of the first invalid entry, in a file whose rows start at `first`.
    pub fn first_error(&self, first: u32) -> Option<(usize, LineError)> {
        let (line, [row, column], problem) = self.first_error.as_ref()?;
        let laplacian = match self.has_positive_diagonal && !self.has_non_laplacian_sign {
            true => "; it looks like a Laplacian, so give the adjacency matrix instead",
            false => "",
        };
        let edge = format!("{}-{}", row + first, column + first);
        Some((
            *line,
            message!("this is not a graph: at the edge {}, {}{}", edge, problem, laplacian),
        ))
    }
}
