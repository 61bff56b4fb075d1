//! Matching the rows of a feature file to the nodes of a graph.

use crate::dataset::NodeFeatures;
use crate::io::graphs::NamedGraph;
use crate::io::input::InputOrigin;
use crate::io::names::{ABSENT, NameStorage, Names, format_examples};
use crate::io::sides::{SideHints, SideRows, SidedFile};
use crate::io::string_arena::StringArena;
use crate::util::error::{Result, format_count, require_size};
use crate::util::message::{Message, message};

/// The features or predictions of a file, not yet matched to a graph.
///
/// Labels can add nodes to a graph too. So call [`FeatureFile::add_nodes_to`] for each file, then
/// [`Labels::match_to`](crate::io::Labels::match_to), and [`FeatureFile::match_to`] last. See
/// [`read_features`](crate::io::read_features) for an example.
#[derive(Debug)]
pub struct FeatureFile {
    pub(super) origin: InputOrigin,
    pub(super) matrix: NodeFeatures<'static>,
    pub(super) ids: Option<Names>,
    pub(super) has_unnamed_ids: bool,
    pub(super) side_hints: SideHints,
    pub(super) notes: Vec<String>,
}

impl FeatureFile {
    /// The matrix, with its rows in the order of the file. Clones share the data.
    pub fn matrix(&self) -> &NodeFeatures<'static> {
        &self.matrix
    }

    /// The id of each row, if the file has ids.
    pub fn ids(&self) -> Option<&Names> {
        self.ids.as_ref()
    }

    /// Adds each row's node that `named` lacks, without edges and after all the others.
    ///
    /// Rows are matched by id, or without ids by position if the nodes are row numbers. It fails if
    /// no id matches, or if the row count does not fit the node ids.
    pub fn add_nodes_to(&self, named: &mut NamedGraph) -> Result<()> {
        self.find_or_add_nodes(named).map(drop)
    }

    /// The features of every node of `named`, after [`FeatureFile::add_nodes_to`], which it calls.
    /// It shares the matrix, and appends this file's notes to those of `named`.
    pub fn match_to(&self, named: &mut NamedGraph) -> Result<NodeFeatures<'static>> {
        let nodes = self.find_or_add_nodes(named)?;
        let mut rows = vec![None; named.names.len()];
        for (row, &node) in nodes.iter().enumerate() {
            if let Some(previous) = rows[node as usize].replace(row) {
                let node = format_examples(named.names.get_qualified(node as usize).into_iter());
                let (first, second) = (previous + 1, row + 1);
                let problem = format!("rows {first} and {second} are both node {node}: keep one");
                return Err(self.origin.build_error(problem));
            }
        }
        named.notes.extend_from_slice(&self.notes);
        if nodes.len() < rows.len() {
            let imputed = (0..rows.len()).filter(|&node| rows[node].is_none());
            named.notes.push(self.origin.format_note(format!(
                "{} without a row, imputed from the graph: {}",
                format_count(rows.len() - nodes.len(), "node"),
                format_examples(imputed.filter_map(|node| named.names.get_qualified(node)))
            )));
        }
        self.matrix.clone().select_rows(rows)
    }

    /// The node index of each row.
    fn find_or_add_nodes(&self, named: &mut NamedGraph) -> Result<Vec<u32>> {
        require_size("the number of node names", named.graph.node_count(), named.names.len())?;
        if named.names.side_names().is_none() {
            self.side_hints.check_no_side(&self.origin)?;
            return self.find_or_add_ids(self.ids.clone(), named);
        }
        let keys: Option<StringArena> = self.ids.as_ref().map(|ids| ids.iter().collect());
        let (origin, hints, row_count) = (&self.origin, &self.side_hints, self.matrix.node_count());
        let file =
            SidedFile { origin, hints, ids: keys.as_ref(), row_count, flag: "--features-side" };
        let mut row_nodes = vec![0; row_count];
        for SideRows { side, rows, ids } in file.split_by_side(&named.names)? {
            let ids = ids.map(|ids| NameStorage::from_arena(ids, true).into());
            let (indices, nodes) =
                named.match_on_side(side, |view| self.find_or_add_ids(ids, view))?;
            for (row, index) in rows.into_iter().zip(indices) {
                row_nodes[row] = nodes[index as usize] as u32;
            }
        }
        Ok(row_nodes)
    }

    /// The node index of each of `ids`, or without them of each row, in a graph with one id space.
    fn find_or_add_ids(&self, ids: Option<Names>, named: &mut NamedGraph) -> Result<Vec<u32>> {
        let ids = ids.map_or_else(|| self.number_rows(&named.names), Ok)?;
        let mut nodes = named.names.find_indices(&ids.iter().collect());
        self.check_ids(&ids, &nodes, &named.names)?;
        let mut added = Vec::new();
        for (row, node) in nodes.iter_mut().enumerate().filter(|(_, node)| **node == ABSENT) {
            *node = (named.names.len() + added.len()) as u32;
            added.push(ids.get(row).unwrap_or_default().into_owned());
        }
        if !added.is_empty() {
            named.graph = named.graph.with_isolated_nodes(added.len())?;
            named.notes.push(self.origin.format_note(format!(
                "{} not in the graph, added without edges: {}",
                format_count(added.len(), "node"),
                format_examples(added.iter())
            )));
            named.names.appended.append(&mut added);
        }
        Ok(nodes)
    }

    /// Fails if no id is a node of the graph's own file, or if the ids only number the rows.
    fn check_ids(&self, ids: &Names, nodes: &[u32], names: &Names) -> Result<()> {
        let node_count = names.storage.len();
        let match_count = nodes.iter().filter(|&&node| (node as usize) < node_count).count();
        let (id_examples, node_examples) = (ids.format_examples(), names.format_examples());
        if match_count == 0 {
            return Err(self.origin.build_error(message!(
                "none of its ids is a node of the graph: it has {}, and the graph has {} (if the \
                 column was misdetected, pass --id-column)",
                id_examples,
                node_examples
            )));
        } else if match_count == node_count || match_count == nodes.len() {
            return Ok(());
        }
        let range = find_id_range(ids).filter(|&(first, last)| {
            (0..=1).contains(&first) && last - first == nodes.len() as i64 - 1
        });
        let Some((first, last)) = range else { return Ok(()) };
        let shifted = (1 - first, last + 1 - 2 * first);
        if find_id_range(names) == Some(shifted) {
            return Err(self.origin.build_error(format!(
                "its ids are from {first} to {last}, but the graph's nodes are from {} to {}: \
                 number both from the same id",
                shifted.0, shifted.1
            )));
        } else if self.has_unnamed_ids {
            return Err(self.origin.build_error(message!(
                "its unnamed id column numbers the rows from {} to {}, and only {} of the graph's \
                 {} nodes are among them: pass --id-column to name the column of node ids",
                first,
                last,
                match_count,
                node_count
            )));
        }
        Ok(())
    }

    /// The node ids of rows that have none.
    fn number_rows(&self, names: &Names) -> Result<Names> {
        let (count, node_count) = (self.matrix.node_count(), names.storage.len());
        let build_error = |problem: Message| {
            let rows = format_count(count, "row");
            Err(self.origin.build_error(message!(
                "it has {} and no id column, but {}",
                rows,
                problem
            )))
        };
        if let NameStorage::Numbered { first, .. } = names.storage {
            return match count == node_count {
                true => Ok(NameStorage::Numbered { first, count }.into()),
                false => build_error(message!(
                    "the graph has {}: give one row for each node, or a table with an --id-column",
                    format_count(node_count, "node")
                )),
            };
        }
        let Some((first, last)) = find_id_range(names).filter(|range| range.0 >= 0) else {
            return build_error(message!(
                "the graph's nodes are not row numbers ({}): give a table with an --id-column",
                names.format_examples()
            ));
        };
        // An edge list cannot show isolated nodes after its last id. They are plausible only if it
        // lacks as many smaller ids. A first id of 1 suggests that the ids count from 1.
        let (extra_count, gap_count) = (count as i64 - 1 - last, last - (node_count as i64 - 1));
        let max_extra_count = if first == 0 { gap_count } else { 0 };
        if first != 1 && (0..=max_extra_count).contains(&extra_count) {
            return Ok(Names::numbered(count));
        }
        let advice = match extra_count {
            0.. => format!(
                ". If the rows are nodes 0 to {0} and some have no edges, add the self-loops \
                 \"0 0\" and \"{0} {0}\" to the edge list",
                count - 1
            ),
            _ => String::new(),
        };
        build_error(message!(
            "the graph has {} with ids from {} to {}: give one row for each id from 0, or a table \
             with an --id-column{}",
            format_count(node_count, "node"),
            first,
            last,
            advice
        ))
    }
}

/// The minimum and maximum of the names, without appended ones, if all are integers.
fn find_id_range(names: &Names) -> Option<(i64, i64)> {
    let first = (names.storage.len() > 0).then(|| names.get_integer(0))??;
    (1..names.storage.len()).try_fold((first, first), |(minimum, maximum), index| {
        names.get_integer(index).map(|id| (minimum.min(id), maximum.max(id)))
    })
}
