//! Adjacency list detection: cells outside the source and target columns that could be node ids.

use crate::io::spelling::{is_integer, quote_text};
use crate::io::table::{Layout, NameMatch, Role, is_attribute_dictionary, is_missing, is_number};
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// A set of lexical types: integer, other number, date or code, and text.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CellTypes(u8);

impl CellTypes {
    /// The types of the ids in the sample.
    pub fn from_ends(layout: &Layout, ends: [usize; 2]) -> Self {
        let ids = ends.into_iter().flat_map(|column| layout.cells(column));
        Self(ids.map(Self::get_bit).fold(0, |types, bit| types | bit))
    }

    fn get_bit(cell: &str) -> u8 {
        match cell {
            _ if is_missing(cell.as_bytes()) || is_attribute_dictionary(cell.as_bytes()) => 0,
            _ if is_integer(cell) => 1,
            _ if is_number(cell) => 2,
            _ if cell.starts_with(|first: char| first.is_ascii_digit()) => 4,
            _ => 8,
        }
    }

    pub fn matches(self, cell: &str) -> bool {
        self.0 & Self::get_bit(cell) != 0
    }
}

/// Fails if one of `columns` has no name and could hold nodes.
pub(super) fn check_unnamed_columns(
    layout: &Layout,
    ends: [usize; 2],
    columns: &[usize],
) -> Result<()> {
    let id_types = CellTypes::from_ends(layout, ends);
    let [sources, targets] = ends.map(|column| layout.collect_values(column));
    for &column in columns.iter().filter(|&&column| !layout.has_name(column)) {
        let (values, cell_count) = (layout.collect_values(column), layout.cells(column).count());
        let is_ragged = cell_count < layout.sample.len();
        let could_be_nodes = if layout.is_numeric(column) {
            is_ragged && values.iter().all(|cell| id_types.matches(cell))
        } else {
            let is_repeated = match sources.is_disjoint(&targets) {
                true => 10 * values.len() <= cell_count && values.len() < targets.len(),
                false => values.len() < cell_count,
            };
            let is_edge_type = is_repeated
                && !is_ragged
                && values.is_disjoint(&sources)
                && values.is_disjoint(&targets);
            !is_edge_type && values.iter().any(|cell| id_types.matches(cell))
        };
        let example = layout.cells(column).find(|cell| id_types.matches(cell));
        if let Some(example) = example.filter(|_| could_be_nodes) {
            return Err(layout.origin.build_error(describe_extra_cell(column, example)));
        }
    }
    Ok(())
}

pub(super) fn describe_extra_cell(column: usize, cell: &str) -> Message {
    message!(
        "{} in column {} could be a node, and no header names that column. If a row is a node and \
         all its neighbours (an adjacency list), rewrite the file with one edge a row. If a row is \
         one edge, pass --source-column and --target-column (1 and 3 for `source relation \
         target`), and --header if the first row names the columns",
        quote_text(cell),
        column + 1
    )
}

/// Whether rows are like `a: b c`, have a list of nodes in their second cell, or have a header
/// like `node,neighbor1,neighbor2`.
pub(super) fn is_adjacency_list(layout: &Layout) -> bool {
    const DELIMITERS: [char; 4] = [',', ';', '|', ' '];
    let nodes = layout.collect_values(0);
    let is_list = |cell: &&str| {
        let items = cell.trim_matches(['[', ']', '{', '}']).split(DELIMITERS);
        let items =
            items.map(|item| item.trim_matches(['\'', '"'])).filter(|item| !item.is_empty());
        // A name such as `Ann Lee` may have one word that is a node.
        let is_delimited = cell.contains(&DELIMITERS[..3]);
        cell.contains(DELIMITERS)
            && !nodes.contains(cell)
            && ((is_delimited && items.clone().any(|item| nodes.contains(item)))
                || items.clone().all(|item| nodes.contains(item) || is_integer(item)))
            && !(is_number(cell) && cell.ends_with(",0"))
    };
    let has_lists = layout.width == 2
        && !nodes.iter().any(|node| node.contains(DELIMITERS))
        && 4 * layout.cells(1).filter(is_list).count() >= layout.sample.len();
    let [node_name, neighbour_name] = [0, 1].map(|column| layout.name(column).to_lowercase());
    let has_numbered_neighbours = layout.are_named_alike(1, 2)
        && neighbour_name.ends_with(['0', '1'])
        && (["node", "vertex"].contains(&&*node_name)
            || matches!(Role::Source.match_name(&node_name), Some(NameMatch::Whole(_)))
            || ["neighb", "friend"].iter().any(|stem| neighbour_name.starts_with(stem)));
    has_lists || has_numbered_neighbours || layout.sample.iter().all(|row| row[0].ends_with(':'))
}
