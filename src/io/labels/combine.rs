//! Labels from several files, or on both sides of a bipartite graph, as one set of seeds.

use super::parsed::{Entry, Labels, RowKeys};
use crate::dataset::{Seeds, Task};
use crate::io::graphs::NamedGraph;
use crate::io::input::InputOrigin;
use crate::io::interner::Interner;
use crate::io::names::{Names, sort_names_by, sort_numerically};
use crate::io::sides::{SideRows, SidedFile};
use crate::io::spelling::quote_text;
use crate::util::error::{Error, Result, format_count};

/// The seeds of one file or side, and the graph's node for each of their nodes if those differ.
struct MatchedPart<'a> {
    origin: &'a InputOrigin,
    seeds: Seeds,
    nodes: Option<Vec<usize>>,
}

impl Labels {
    /// Adds the labels of another file. Classes that are spelled alike are one class.
    pub fn merge(mut self, mut other: Self) -> Result<Self> {
        if self.task != other.task {
            let path = self.origin.path.display();
            let problem = format!("it must hold what {path} does: labels, label sets or values");
            return Err(other.origin.build_error(problem));
        }
        let mut files = std::mem::take(&mut self.merged_files);
        files.append(&mut other.merged_files);
        files.push(other);
        if self.task != Task::Values {
            let mut all = Interner::new();
            for class in files.iter().chain([&self]).flat_map(|file| file.classes.iter()) {
                all.intern(&*class)?;
            }
            let classes =
                sort_numerically(&all).unwrap_or_else(|| sort_names_by(&all, &str::cmp)).0;
            for file in files.iter_mut().chain([&mut self]) {
                let indices = classes.find_indices(&file.classes.iter().collect());
                file.entries
                    .iter_mut()
                    .for_each(|entry| entry.class = indices[entry.class as usize]);
                file.classes = classes.clone();
            }
        }
        Ok(Self { merged_files: files, ..self })
    }

    /// Matches the labels to the nodes of `named`, and appends this file's notes to its notes.
    ///
    /// A labelled node that the graph lacks is added to it without edges, after all the others.
    /// It fails if no node matches, if a node has two labels without `multi_label`, or if it is not
    /// clear which side of a bipartite graph a node is on.
    pub fn match_to(&self, named: &mut NamedGraph) -> Result<Seeds> {
        let mut parts = Vec::new();
        for file in [self].into_iter().chain(&self.merged_files) {
            if named.names.side_names().is_some() {
                parts.append(&mut file.match_to_sides(named)?);
            } else {
                file.side_hints.check_no_side(&file.origin)?;
                let seeds = file.match_to_one_id_space(named)?;
                parts.push(MatchedPart { origin: &file.origin, seeds, nodes: None });
            }
        }
        match &parts[..] {
            [MatchedPart { nodes: None, .. }] => Ok(parts.remove(0).seeds),
            _ => self.merge_seeds(&parts, &named.names),
        }
    }

    fn match_to_sides(&self, named: &mut NamedGraph) -> Result<Vec<MatchedPart<'_>>> {
        let (ids, row_count) = match &self.row_keys {
            RowKeys::Named(ids) => (Some(ids), ids.len()),
            RowKeys::Rows { count, .. } => (None, *count),
        };
        let (origin, hints) = (&self.origin, &self.side_hints);
        let file = SidedFile { origin, hints, ids, row_count, flag: "--labels-side" };
        let mut parts = Vec::new();
        named.notes.extend(self.notes.iter().filter(|_| ids.is_some()).cloned());
        for SideRows { side, rows, ids } in file.split_by_side(&named.names)? {
            let selected = ids.map(|ids| self.select_rows(&rows, RowKeys::Named(ids)));
            let labels = selected.as_ref().unwrap_or(self);
            if labels.entries.is_empty() {
                continue;
            }
            let (seeds, nodes) =
                named.match_on_side(side, |ids| labels.match_to_one_id_space(ids))?;
            let side_name = quote_text(named.names.side_of(nodes[0]).unwrap_or_default());
            let count = format_count(seeds.nodes().len(), "seed");
            named.notes.push(origin.format_note(format!("{count} on the side {side_name}")));
            parts.push(MatchedPart { origin, seeds, nodes: Some(nodes) });
        }
        Ok(parts)
    }

    /// The labels of the ascending `rows`, without notes.
    fn select_rows(&self, rows: &[usize], row_keys: RowKeys) -> Self {
        let select = |entry: &Entry| {
            let key_index = rows.binary_search(&(entry.key_index as usize)).ok()? as u32;
            Some(Entry { key_index, ..*entry })
        };
        Self {
            origin: self.origin.clone(),
            task: self.task,
            row_keys,
            entries: self.entries.iter().filter_map(select).collect(),
            classes: self.classes.clone(),
            column: None,
            notes: Vec::new(),
            side_hints: self.side_hints.clone(),
            merged_files: Vec::new(),
        }
    }

    fn merge_seeds(&self, parts: &[MatchedPart<'_>], names: &Names) -> Result<Seeds> {
        let labels = parts
            .iter()
            .flat_map(|part| part.seeds.labels().map(|(node, class)| (part.get_node(node), class)));
        let merged = match self.task {
            Task::Classes => Seeds::from_classes(labels),
            Task::LabelSets => Seeds::from_label_sets(labels.map(|(node, class)| (node, [class]))),
            Task::Values => Seeds::from_values(parts.iter().flat_map(|part| {
                let nodes = part.seeds.nodes().iter().map(|&node| part.get_node(node));
                nodes.zip(part.seeds.values().iter().copied())
            })),
        };
        let Err(Error::ConflictingSeed { node, .. }) = merged else { return merged };
        let describe_target = |part: &MatchedPart<'_>| {
            let index = part.seeds.nodes().iter().position(|&at| part.get_node(at) == node)?;
            let target = match part.seeds.class_of(part.seeds.nodes()[index]) {
                Some(class) => quote_text(&*self.classes.get(class)?),
                None => part.seeds.values()[index].to_string(),
            };
            Some(format!("{target} in {}", part.origin.path.display()))
        };
        let targets: Vec<_> = parts.iter().filter_map(describe_target).collect();
        let node = quote_text(&*names.get_qualified(node).unwrap_or_default());
        let problem = format!("node {node} is given {}: keep one", targets.join(" and "));
        Err(Error::Unsupported(problem.into()))
    }
}

impl MatchedPart<'_> {
    fn get_node(&self, index: usize) -> usize {
        self.nodes.as_ref().map_or(index, |nodes| nodes[index])
    }
}
