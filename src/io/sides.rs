//! Matching the rows of a file of labels or features to the two sides of a bipartite graph.

use super::graphs::NamedGraph;
use super::input::InputOrigin;
use super::names::{ABSENT, Names};
use super::spelling::quote_text;
use super::string_arena::StringArena;
use super::table::{Layout, is_side_name};
use crate::graph::Graph;
use crate::util::error::{Result, format_count};
use crate::util::message::{Message, message};

/// Separates the side from the id in the key of a row that has both.
const SEPARATOR: char = '\t';

/// The key of a row with a `side` cell, which differs from that of the same id on the other side.
pub(super) fn encode_sided_id(side: &[u8], id: &[u8]) -> Vec<u8> {
    match id {
        [] => Vec::new(),
        _ => [String::from_utf8_lossy(side).trim().as_bytes(), id].join(&(SEPARATOR as u8)),
    }
}

/// What a file says about the side of its rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct SideHints {
    /// Whether the ids come from [`encode_sided_id`].
    pub has_side_column: bool,
    /// [`ReadOptions::side`](super::ReadOptions::side).
    pub requested: Option<String>,
    /// The header of the column of ids.
    pub id_header: String,
}

/// The rows of a file that are on one side, with their ids unless the file has none.
pub(super) struct SideRows {
    pub side: usize,
    pub rows: Vec<usize>,
    pub ids: Option<StringArena>,
}

/// A file's rows, and what is needed to decide their sides.
pub(super) struct SidedFile<'a> {
    pub origin: &'a InputOrigin,
    pub hints: &'a SideHints,
    pub ids: Option<&'a StringArena>,
    pub row_count: usize,
    /// The option that sets [`SideHints::requested`].
    pub flag: &'static str,
}

impl SideHints {
    /// Records the columns of ids and of sides that were chosen in a table.
    pub(super) fn set_columns(&mut self, layout: &Layout, id: Option<usize>, side: Option<usize>) {
        self.has_side_column = side.is_some();
        self.id_header = id.map_or("", |column| layout.name(column)).into();
    }

    /// Fails if a side was given for a graph that has none.
    pub(super) fn check_no_side(&self, origin: &InputOrigin) -> Result<()> {
        if self.requested.is_none() && !self.has_side_column {
            return Ok(());
        }
        Err(origin.build_error(message!("it is given a side, but the graph is not --bipartite")))
    }
}

impl SidedFile<'_> {
    /// Groups the rows by side. The side comes from a `side` column, the option, the header of the
    /// ids, or else from the ids or the number of rows, if those leave no doubt.
    pub fn split_by_side(&self, names: &Names) -> Result<Vec<SideRows>> {
        let (Some(side_names), Some(side_ids)) = (names.side_names(), names.side_ids()) else {
            return Ok(Vec::new());
        };
        let [first, second] = side_names.map(quote_text);
        let find_side = |name: &str| {
            let matches = side_names.map(|side| is_side_name(name, side));
            let exact = side_names.iter().position(|&side| side == name);
            exact.or((matches[0] != matches[1]).then_some(usize::from(matches[1])))
        };
        let parse_side = |name: &str| {
            let problem = || format!("the side {} is not {first} or {second}", quote_text(name));
            find_side(name).ok_or_else(|| self.origin.build_error(problem()))
        };
        let split_key = |row| {
            let key = self.ids.map_or("", |ids| ids.get(row));
            key.split_once(SEPARATOR).filter(|_| self.hints.has_side_column).unwrap_or(("", key))
        };
        let stated = self.hints.requested.as_deref().map(parse_side).transpose()?;
        let sides = if self.hints.has_side_column {
            (0..self.row_count).map(|row| parse_side(split_key(row).0)).collect::<Result<_>>()?
        } else if let Some(side) = stated.or(find_side(&self.hints.id_header)) {
            vec![side; self.row_count]
        } else {
            self.infer_sides(side_ids).map_err(|problem| {
                self.origin.build_error(message!(
                    "it is not clear which side its rows are on, since {}: name the column of ids \
                     {} or {}, add a column \"side\", or pass {}",
                    problem,
                    first,
                    second,
                    message!(self.flag)
                ))
            })?
        };
        let select_rows = |side: usize| {
            let rows: Vec<_> = (0..self.row_count).filter(|&row| sides[row] == side).collect();
            let ids = self.ids.map(|_| rows.iter().map(|&row| split_key(row).1).collect());
            (!rows.is_empty()).then_some(SideRows { side, rows, ids })
        };
        Ok((0..2).filter_map(select_rows).collect())
    }

    /// Each id is on the only side that has it. Unknown ids are on that of all the others.
    fn infer_sides(&self, side_ids: &[Names; 2]) -> Result<Vec<usize>, Message> {
        let Some(ids) = self.ids else {
            let counts = side_ids.each_ref().map(|ids| ids.storage.len());
            return match counts.map(|count| count == self.row_count) {
                [true, false] => Ok(vec![0; self.row_count]),
                [false, true] => Ok(vec![1; self.row_count]),
                _ => Err(message!(
                    "it has {} without ids, and the sides have {} and {} nodes",
                    format_count(self.row_count, "row"),
                    counts[0],
                    counts[1]
                )),
            };
        };
        let found = side_ids.each_ref().map(|side| side.find_indices(ids));
        let is_used = found.each_ref().map(|nodes| nodes.iter().any(|&node| node != ABSENT));
        let infer_side = |row: usize| match (found.each_ref().map(|at| at[row] != ABSENT), is_used)
        {
            ([true, true], _) => Err(message!("both have the id {}", quote_text(ids.get(row)))),
            ([true, false], _) | ([false, false], [true, false]) => Ok(0),
            ([false, true], _) | ([false, false], [false, true]) => Ok(1),
            _ => Err(message!("neither has the id {}", quote_text(ids.get(row)))),
        };
        (0..self.row_count).map(infer_side).collect()
    }
}

impl NamedGraph {
    /// Runs `match_rows` on one side as if it were a graph of its own, and keeps the nodes and the
    /// notes that it adds. Also returns the node of each of the side's indices.
    pub(super) fn match_on_side<T>(
        &mut self,
        side: usize,
        match_rows: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<usize>)> {
        let sides = self.names.side_names().zip(self.names.side_ids());
        let (side_names, ids) = sides.expect("the graph is bipartite");
        let (mut ids, old_count) = (ids.clone(), ids[side].len());
        let graph = Graph::from_edges(old_count, [])?;
        let mut view = Self { graph, names: ids[side].clone(), notes: Vec::new() };
        let result = match_rows(&mut view)?;
        self.notes.append(&mut view.notes);
        if let added_count @ 1.. = view.names.len() - old_count {
            ids[side] = view.names;
            let old_sides = (0..self.names.len()).filter_map(|node| self.names.side_index(node));
            let sides = old_sides.chain(std::iter::repeat_n(side, added_count));
            let side_names = side_names.map(String::from);
            self.names = Names::from_node_sides(side_names, ids, sides.map(|side| side == 1))?;
            self.graph = self.graph.with_isolated_nodes(added_count)?;
        }
        Ok((result, self.names.list_side_nodes(side)))
    }
}
