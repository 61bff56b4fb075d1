//! Matching the rows of a label file to the nodes of a graph.

use std::collections::HashMap;

use super::missing::find_missing_id;
use super::parsed::{Entry, Labels, RowKeys};
use crate::dataset::{Seeds, Task};
use crate::io::graphs::NamedGraph;
use crate::io::interner::Interner;
use crate::io::names::{ABSENT, NameStorage, Names, format_examples};
use crate::io::spelling::{is_total, quote_text};
use crate::io::string_arena::StringArena;
use crate::io::table::is_missing;
use crate::util::error::{Error, Result, format_count, require_size};
use crate::util::message::message;

/// The sentinel node index for a row that is skipped.
const SKIPPED: u32 = ABSENT - 1;

/// The result of matching the row keys to a graph.
struct NodeMatches<'a> {
    /// Each key's node index, [`ABSENT`] or [`SKIPPED`].
    nodes: Vec<u32>,
    /// Returns the name of a key that is [`ABSENT`].
    get_name: Box<dyn Fn(usize) -> String + 'a>,
}

impl Labels {
    /// [`Labels::match_to`] for this file alone, and a graph that is not bipartite.
    pub(super) fn match_to_one_id_space(&self, named: &mut NamedGraph) -> Result<Seeds> {
        require_size("the number of node names", named.graph.node_count(), named.names.len())?;
        let mut notes = self.notes.clone();
        let NodeMatches { mut nodes, get_name } = match &self.row_keys {
            RowKeys::Named(nodes) => self.match_by_name(nodes, &named.names, &mut notes)?,
            RowKeys::Rows { count, blank_lines, trailing_blank_count } => self.match_by_row(
                *count,
                blank_lines,
                *trailing_blank_count,
                &named.names,
                &mut notes,
            )?,
        };
        let (graph_node_count, mut absent, mut has_match) =
            (named.names.len(), Interner::new(), false);
        for entry in &self.entries {
            let key_index = entry.key_index as usize;
            has_match |= (nodes[key_index] as usize) < graph_node_count;
            if nodes[key_index] == ABSENT {
                let name = get_name(key_index);
                if is_missing(name.as_bytes()) {
                    return Err(self.build_missing_id_error(&name, entry));
                }
                nodes[key_index] = graph_node_count as u32 + absent.intern(name)?;
            }
        }
        let mut added: Vec<_> = absent.iter().map(String::from).collect();
        if !has_match {
            return Err(self.origin.build_error(message!(
                "none of its nodes is in the graph: it has {}, and the graph has {} (if a column \
                 was misdetected, pass --node-column or --separator)",
                format_examples(added.iter()),
                named.names.format_examples()
            )));
        }
        let get_name = |node| {
            named
                .names
                .get(node)
                .map_or_else(|| added[node - graph_node_count].clone(), String::from)
        };
        let seeds = self.build_seeds(&nodes, graph_node_count + added.len(), &get_name)?;
        if !added.is_empty() {
            let (count, names) =
                (format_count(added.len(), "isolated seed"), format_examples(added.iter()));
            notes
                .push(self.origin.format_note(format!(
                    "{count} not in the graph, added without edges: {names}"
                )));
            named.graph = named.graph.with_isolated_nodes(added.len())?;
            named.names.appended.append(&mut added);
        }
        named.notes.append(&mut notes);
        Ok(seeds)
    }

    /// The file's own nodes, and the seeds on them. Rows without nodes are named 0, 1, 2…
    pub fn without_graph(&self) -> Result<(Names, Seeds)> {
        let (names, nodes) = match &self.row_keys {
            RowKeys::Named(keys) => {
                let ids = self.entries.iter().map(|entry| keys.get(entry.key_index as usize));
                if let Some(entry) = find_missing_id(ids).map(|index| &self.entries[index]) {
                    let name = keys.get(entry.key_index as usize);
                    return Err(self.build_missing_id_error(name, entry));
                }
                let mut names = Interner::new();
                let nodes = names.intern_each(keys.iter())?;
                (names.into_names(true), nodes)
            }
            RowKeys::Rows { count, .. } => (Names::numbered(*count), (0..*count as u32).collect()),
        };
        let get_name = |node| names.get(node).unwrap_or_default().into_owned();
        let seeds = self.build_seeds(&nodes, names.len(), &get_name)?;
        Ok((names, seeds))
    }

    fn build_missing_id_error(&self, name: &str, entry: &Entry) -> Error {
        let problem = format!("this row has no node: {} is a missing value", quote_text(name));
        self.origin.build_line_error(entry.line, problem)
    }

    fn match_by_name<'a>(
        &self,
        keys: &'a StringArena,
        names: &Names,
        notes: &mut Vec<String>,
    ) -> Result<NodeMatches<'a>> {
        let mut nodes = names.find_indices(keys);
        // A matrix includes isolated nodes, so an id just out of range implies an off-by-one error.
        if let NameStorage::Numbered { first, count } = names.storage
            && nodes.contains(&ABSENT)
        {
            let contains_id = |value: usize| {
                let digits = value.to_string();
                keys.iter().any(|name| name == digits.as_bytes())
            };
            let (out_of_range_id, boundary_id) = if first == 0 { (count, 0) } else { (0, count) };
            if contains_id(out_of_range_id)
                && !contains_id(boundary_id)
                && names.appended.is_empty()
            {
                return Err(self.origin.build_error(format!(
                    "it names node {out_of_range_id}, but the graph's nodes are numbered from {first} to \
                     {}: number them from {first} here too, or give one label a row",
                    first + count - 1
                )));
            }
        }
        let last = keys.get(nodes.len() - 1);
        let last_row_start =
            (0..nodes.len()).rfind(|&index| keys.get(index) != last).map(|index| index + 1);
        if let Some(first) =
            last_row_start.filter(|&first| nodes[first] == ABSENT && is_total(last))
        {
            notes.push(
                self.origin.format_note(format!("skipped the last row, {}", quote_text(last))),
            );
            nodes[first..].fill(SKIPPED);
        }
        Ok(NodeMatches { nodes, get_name: Box::new(|key_index| keys.get(key_index).to_owned()) })
    }

    /// Row `i` is the node in position `i` of a matrix, or the one whose id is `i` or `i + 1`.
    fn match_by_row<'a>(
        &self,
        count: usize,
        blank_lines: &'a [usize],
        trailing_blank_count: usize,
        names: &Names,
        notes: &mut Vec<String>,
    ) -> Result<NodeMatches<'a>> {
        let (nodes, nonblank_count) = (names.storage.len(), count - blank_lines.len());
        let ids = match &names.storage {
            NameStorage::Text { is_ordered: false, .. } => {
                return Err(self.origin.build_error(message!(
                    "it has one column, but the graph's nodes have names and no order: add a \
                     column of nodes, or pass --separator if there is one"
                )));
            }
            NameStorage::Integers(ids) => ids.as_slice(),
            _ => &[],
        };
        let first = ids.first().copied().unwrap_or(0);
        let last = ids.last().copied().unwrap_or(nodes as i64 - 1);
        // The id of the first row, if `row_count` rows fit the graph exactly.
        let find_start_id = |row_count: usize| {
            [0, 1].into_iter().find(|&start| first >= start && last == start + row_count as i64 - 1)
        };
        let start_with_blanks =
            find_start_id(count).or_else(|| find_start_id(count + trailing_blank_count));
        let start_with_blanks = start_with_blanks.or((first == 0
            && (count as i64..=(count + trailing_blank_count) as i64).contains(&(last + 1)))
        .then_some(0));
        let (start, skip_blanks) = match (start_with_blanks, find_start_id(nonblank_count)) {
            (Some(start), _) => (start, false),
            (None, Some(start)) => (start, true),
            // Extra rows are isolated nodes with the highest ids, which an edge list omits, unless
            // the first row may be a header.
            _ if first == 0
                && !ids.is_empty()
                && blank_lines.is_empty()
                && count as i64 > last + 1
                && !self.is_first_label_unique() =>
            {
                (0, false)
            }
            _ => {
                let range = if ids.is_empty() {
                    String::new()
                } else {
                    format!(" with ids from {first} to {last}")
                };
                return Err(self.origin.build_error(message!(
                    "it has {} and no column of nodes, but the graph has {}{}: give a row \
                     for every node or add a column of nodes, and pass --header if the first row \
                     is a header, or --no-header if it is not",
                    format_count(nonblank_count, "row"),
                    format_count(nodes, "node"),
                    range
                )));
            }
        };
        if !ids.is_empty() {
            notes.push(self.origin.format_note(format!("the first row is node {start}")));
        }
        let skipped = if skip_blanks { blank_lines } else { &[] };
        let get_name = move |row| {
            (start + (row - skipped.partition_point(|&index| index < row)) as i64).to_string()
        };
        let appended: HashMap<_, _> = names.appended.iter().zip(nodes as u32..).collect();
        let (mut found, mut node) = (vec![SKIPPED; count], 0);
        for (id, row) in (start..).zip((0..count).filter(|row| skipped.binary_search(row).is_err()))
        {
            found[row] = if ids.is_empty() || ids.get(node) == Some(&id) {
                node += 1;
                node as u32 - 1
            } else {
                appended.get(&get_name(row)).copied().unwrap_or(ABSENT)
            };
        }
        Ok(NodeMatches { nodes: found, get_name: Box::new(get_name) })
    }

    /// Whether the first row's label occurs only once, which suggests that it is a header.
    fn is_first_label_unique(&self) -> bool {
        let class = self.entries[0].class;
        self.task != Task::Values && self.entries[1..].iter().all(|entry| entry.class != class)
    }

    /// The seeds on `count` nodes, given the node index of each row key.
    fn build_seeds(
        &self,
        nodes: &[u32],
        count: usize,
        get_name: &dyn Fn(usize) -> String,
    ) -> Result<Seeds> {
        let node_entries =
            self.entries.iter().map(|entry| (nodes[entry.key_index as usize] as usize, entry));
        let node_entries = node_entries.filter(|&(node, _)| node != SKIPPED as usize);
        if self.task == Task::LabelSets {
            return Seeds::from_label_sets(
                node_entries.map(|(node, entry)| (node, [entry.class as usize])),
            );
        }
        let get_target = |entry: &Entry| (entry.class, entry.value);
        let result = match self.task {
            Task::Values => {
                Seeds::from_values(node_entries.clone().map(|(node, entry)| (node, entry.value)))
            }
            _ => Seeds::from_classes(
                node_entries.clone().map(|(node, entry)| (node, entry.class as usize)),
            ),
        };
        let Err(Error::ConflictingSeed { .. }) = result else { return result };
        let mut previous = vec![None; count];
        for (node, second) in node_entries {
            if let Some(first) = previous[node]
                .replace(second)
                .filter(|first| get_target(first) != get_target(second))
            {
                return Err(self.build_conflict_error(&get_name(node), first, second));
            }
        }
        result
    }

    fn build_conflict_error(&self, node: &str, first: &Entry, second: &Entry) -> Error {
        let get_target = |entry: &Entry| {
            let label = self.classes.get(entry.class as usize);
            label.map_or(entry.value.to_string(), |label| quote_text(&*label))
        };
        let advice = if self.task == Task::Classes { ", or pass --multi-label" } else { "" };
        let (node, second_target, first_target, line) = (
            quote_text(node),
            get_target(second),
            get_target(first),
            self.origin.describe_line(first.line),
        );
        let problem = message!(
            "node {} is given {} here and {} on {}: keep one{}",
            node,
            second_target,
            first_target,
            line,
            message!(advice)
        );
        self.origin.build_line_error(second.line, problem)
    }
}
