//! Accumulating cells into labels or values.

use std::collections::HashMap;

use super::missing::{
    check_no_sentinel, classify_labels, format_complete_list, is_complete_list, is_declared,
};
use super::node_list::POSITIVE_LABEL;
use super::parsed::{Entry, Labels, RowKeys};
use super::sets::{find_label_set, split_label_set};
use crate::dataset::Task;
use crate::graph::MAX_NODES;
use crate::io::input::InputOrigin;
use crate::io::interner::Interner;
use crate::io::names::{Names, sort_names_by, sort_numerically};
use crate::io::options::ReadOptions;
use crate::io::sides::{SideHints, encode_sided_id};
use crate::io::spelling::quote_text;
use crate::io::string_arena::StringArena;
use crate::io::table::{Cell, is_missing, parse_number};
use crate::io::text::LineError;
use crate::util::error::{Result, format_count};
use crate::util::message::message;

/// Prefixes an unquoted `NA` in `cells`, to keep it apart from `"NA"`. Labels are trimmed of it.
const UNQUOTED_PREFIX: &str = "\0";

/// Whether a file is read for class labels or for real values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetKind {
    Labels,
    Values,
}

impl TargetKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Labels => "label",
            Self::Values => "value",
        }
    }
}

/// Accumulates the cells of a file in order. Either all rows have a node id, or none has.
pub(crate) struct LabelCollector {
    origin: InputOrigin,
    pub(super) target_kind: TargetKind,
    pub(super) is_multi_label: bool,
    /// Whether label sets come as lists of cells, so that no cell is split.
    pub(super) has_lists: bool,
    /// Whether the rows have only a node id, and all get the same label.
    pub(super) is_node_list: bool,
    pub decimal: Option<u8>,
    /// Whether the file is a result of this crate, in which `;` joins the labels of a set.
    is_result: bool,
    missing_labels: Vec<String>,
    nodes: StringArena,
    row_count: usize,
    blank_lines: Vec<usize>,
    cells: Interner,
    /// Whether a label other than a null token was unquoted.
    has_unquoted_label: bool,
    entries: Vec<Entry>,
    blank_count: usize,
    pub notes: Vec<String>,
    pub(super) column: Option<String>,
    pub(super) side_hints: SideHints,
    /// The `side` cell of the row that is pushed next.
    pub(super) row_side: Option<Vec<u8>>,
}

impl LabelCollector {
    pub fn new(origin: &InputOrigin, target_kind: TargetKind, options: &ReadOptions) -> Self {
        Self {
            origin: origin.clone(),
            target_kind,
            is_multi_label: options.multi_label,
            decimal: options.decimal.map(|character| character as u8),
            has_lists: false,
            is_result: false,
            is_node_list: false,
            missing_labels: options.missing_labels.clone(),
            nodes: StringArena::default(),
            row_count: 0,
            blank_lines: Vec::new(),
            cells: Interner::new(),
            has_unquoted_label: false,
            entries: Vec::new(),
            blank_count: 0,
            notes: Vec::new(),
            column: None,
            side_hints: SideHints { requested: options.side.clone(), ..SideHints::default() },
            row_side: None,
        }
    }

    /// An empty collector with the same settings, for one block of the file.
    pub(super) fn clone_empty(&self) -> Self {
        let empty = Self::new(&self.origin, self.target_kind, &ReadOptions::default());
        let missing_labels = self.missing_labels.clone();
        Self {
            is_multi_label: self.is_multi_label,
            decimal: self.decimal,
            is_node_list: self.is_node_list,
            missing_labels,
            ..empty
        }
    }

    /// Appends the next block, whose line numbers are relative to `line_offset`.
    pub(super) fn append(&mut self, block: &Self, line_offset: usize) -> Result<()> {
        let subject_offset = self.row_count + self.nodes.len();
        if subject_offset + block.row_count + block.nodes.len() > MAX_NODES {
            return Err(self.origin.build_error(build_row_limit_error()));
        }
        let cells = self.cells.intern_each(block.cells.iter().map(str::as_bytes))?;
        self.has_unquoted_label |= block.has_unquoted_label;
        self.entries.extend(block.entries.iter().map(|&entry| Entry {
            key_index: subject_offset as u32 + entry.key_index,
            class: cells.get(entry.class as usize).copied().unwrap_or(0),
            line: line_offset + entry.line,
            ..entry
        }));
        self.nodes.append(&block.nodes);
        self.blank_lines.extend(block.blank_lines.iter().map(|row| subject_offset + row));
        (self.row_count, self.blank_count) =
            (self.row_count + block.row_count, self.blank_count + block.blank_count);
        Ok(())
    }

    /// Adds the cell of the next node in row order. The cell may be blank.
    pub fn push_row(&mut self, cell: Cell<'_>, line: usize) -> Result<(), LineError> {
        self.push_cells(None, [cell].into_iter(), line)
    }

    /// Adds the cells of `node`, or without one those of the next node in row order.
    pub(super) fn push_cells<'t>(
        &mut self,
        node: Option<Cell<'_>>,
        mut cells: impl Iterator<Item = Cell<'t>>,
        line: usize,
    ) -> Result<(), LineError> {
        if let Some(node) = node {
            return cells.try_for_each(|cell| self.push_named(node, cell, line));
        }
        if self.row_count == MAX_NODES {
            return Err(build_row_limit_error());
        }
        self.row_count += 1;
        cells.try_for_each(|cell| self.push(self.row_count as u32 - 1, cell, line))
    }

    /// Adds a blank line. Matching decides whether it is an unlabelled node or is skipped.
    pub(super) fn push_blank_line(&mut self) {
        self.blank_lines.push(self.row_count);
        self.row_count += 1;
    }

    pub(super) fn push_named(
        &mut self,
        node: Cell<'_>,
        cell: Cell<'_>,
        line: usize,
    ) -> Result<(), LineError> {
        let node = node.name()?;
        if node.is_empty() {
            let error =
                message!("the {} {} has no node", self.target_kind.noun(), quote_text(cell.raw));
            return if cell.raw.is_empty() { Ok(()) } else { Err(error) };
        }
        if self.nodes.len() == MAX_NODES {
            return Err(build_row_limit_error());
        }
        match &self.row_side {
            Some(side) => self.nodes.push(&encode_sided_id(side, &node)),
            None => self.nodes.push(&node),
        }
        let cell = if self.is_node_list { POSITIVE_LABEL } else { cell };
        self.push(self.nodes.len() as u32 - 1, cell, line)
    }

    fn push(&mut self, subject: u32, cell: Cell<'_>, line: usize) -> Result<(), LineError> {
        let mut entry = Entry { key_index: subject, class: 0, value: 0.0, line };
        let bytes = cell.bytes();
        match self.target_kind {
            TargetKind::Values if self.is_missing_value(&bytes) => {
                self.blank_count += 1;
                return Ok(());
            }
            TargetKind::Values => {
                entry.value = parse_number(&bytes, self.decimal).map_err(|problem| {
                    if String::from_utf8_lossy(&bytes).contains(char::is_numeric) {
                        return problem;
                    }
                    message!("{}: if it means \"no value\", pass it as --missing-label", problem)
                })?;
                if !entry.value.is_finite() {
                    return Err(message!("the value {} is not finite", quote_text(&bytes)));
                }
            }
            TargetKind::Labels => {
                // In multi-label input, `1,0` is two labels and not a number with a decimal comma.
                let is_list =
                    self.is_multi_label && bytes.contains(&b',') && str::from_utf8(&bytes).is_ok();
                let mut label = if is_list { bytes } else { cell.name()? };
                if label.is_empty() {
                    self.blank_count += 1;
                    return Ok(());
                } else if !cell.is_quoted && is_missing(&label) {
                    label = [UNQUOTED_PREFIX.as_bytes(), &label].concat().into();
                } else {
                    self.has_unquoted_label |= !cell.is_quoted;
                }
                entry.class = self.cells.intern(label)?;
            }
        }
        self.entries.push(entry);
        Ok(())
    }

    /// Whether a cell is a null token, or has the text or the value of a declared marker.
    fn is_missing_value(&self, cell: &[u8]) -> bool {
        let declared = &self.missing_labels;
        let is_declared_marker = || {
            let mut markers = declared.iter().filter_map(|marker| marker.parse::<f64>().ok());
            is_declared(&String::from_utf8_lossy(cell), declared)
                || parse_number(cell, self.decimal)
                    .is_ok_and(|value| markers.any(|other| other == value))
        };
        is_missing(cell) || (!declared.is_empty() && is_declared_marker())
    }

    /// Records that the table is a result of this crate, with a `status` column.
    pub fn mark_as_result(&mut self) {
        self.is_result = true;
        self.add_note("rows whose status is inferred, uncertain or unreached are not seeds");
    }

    pub(super) fn add_note(&mut self, note: impl std::fmt::Display) {
        self.notes.push(self.origin.format_note(note));
    }

    pub fn finish(self) -> Result<Labels> {
        let error =
            self.origin.build_error(format!("there is no {} in the file", self.target_kind.noun()));
        self.finish_optional()?.ok_or(error)
    }

    /// Returns `None` if no row has a label.
    pub fn finish_optional(mut self) -> Result<Option<Labels>> {
        let (task, classes) = match (self.target_kind, self.is_multi_label) {
            (TargetKind::Values, _) => (Task::Values, Names::numbered(0)),
            (TargetKind::Labels, true) => (Task::LabelSets, self.resolve_classes()?),
            (TargetKind::Labels, false) => (Task::Classes, self.resolve_classes()?),
        };
        let values = self.entries.iter().map(|entry| entry.value);
        check_no_sentinel(values, &self.missing_labels)
            .map_err(|problem| self.origin.build_error(problem))?;
        if self.entries.is_empty() {
            return Ok(None);
        }
        if self.blank_count > 0 {
            self.add_note(format!(
                "{} without a {}",
                format_count(self.blank_count, "row"),
                self.target_kind.noun()
            ));
        }
        let subjects = if self.row_count == 0 {
            RowKeys::Named(self.nodes)
        } else {
            let (mut count, mut blank_lines) = (self.row_count, self.blank_lines);
            while blank_lines.pop_if(|row| *row + 1 == count).is_some() {
                count -= 1;
            }
            RowKeys::Rows { count, blank_lines, trailing_blank_count: self.row_count - count }
        };
        let Self { origin, entries, column, notes, side_hints, .. } = self;
        Ok(Some(Labels {
            origin,
            task,
            row_keys: subjects,
            entries,
            classes,
            column,
            notes,
            side_hints,
            merged_files: Vec::new(),
        }))
    }

    /// Removes the labels that mean "unlabelled", and renumbers the others in `labels_by_cell`.
    fn drop_missing(
        &mut self,
        labels: Interner,
        labels_by_cell: &mut [Vec<u32>],
        has_unquoted_null: bool,
    ) -> Result<Interner> {
        let texts: Vec<_> = labels.iter().collect();
        let missing = classify_labels(&texts, &self.missing_labels, has_unquoted_null)
            .map_err(|problem| self.origin.build_error(problem))?;
        let nulls: Vec<_> =
            (0..texts.len()).filter(|&id| missing[id]).map(|id| texts[id]).collect();
        if !self.is_multi_label
            && !is_complete_list(&self.missing_labels)
            && let Some(label) = find_label_set(&texts, self.is_result)
        {
            return Err(self.origin.build_error(message!(
                "the label {} may be a set of labels: pass --multi-label if it is, or {} if it is \
                 one class",
                quote_text(label),
                format_complete_list(nulls)
            )));
        } else if nulls.is_empty() {
            return Ok(labels);
        }
        nulls.iter().for_each(|null| self.add_note(format!("{} means no label", quote_text(null))));
        let mut kept = Interner::new();
        for ids in labels_by_cell {
            ids.retain(|&id| !missing[id as usize]);
            for id in ids {
                *id = kept.intern(texts[*id as usize])?;
            }
        }
        Ok(kept)
    }

    /// Replaces each entry's cell id by zero or more class indices, and returns the class names.
    fn resolve_classes(&mut self) -> Result<Names> {
        let cells = std::mem::replace(&mut self.cells, Interner::new());
        let splits_cells = self.is_multi_label && !self.has_lists;
        let delimiter = [';', '|', ',']
            .into_iter()
            .find(|&character| splits_cells && cells.iter().any(|cell| cell.contains(character)));
        if let Some(character) = delimiter {
            self.add_note(format!("labels within a cell are separated by \"{character}\""));
        }
        // R quotes every string, and writes a missing one as an unquoted NA.
        let are_labels_quoted =
            !self.has_unquoted_label && cells.iter().any(|cell| !cell.starts_with(UNQUOTED_PREFIX));
        let (mut labels, mut labels_by_cell, mut has_unquoted_null) =
            (Interner::new(), vec![], false);
        for cell in cells.iter() {
            let cell_labels = match cell.strip_prefix(UNQUOTED_PREFIX) {
                Some(null) if are_labels_quoted => {
                    self.add_note(format!("an unquoted {null} means no label"));
                    has_unquoted_null = true;
                    Vec::new()
                }
                None if splits_cells => split_label_set(cell, delimiter),
                null => vec![null.unwrap_or(cell).into()],
            };
            labels_by_cell.push(
                cell_labels
                    .iter()
                    .map(|label| labels.intern(&**label))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let labels = self.drop_missing(labels, &mut labels_by_cell, has_unquoted_null)?;
        let (names, class_by_label) =
            sort_numerically(&labels).unwrap_or_else(|| sort_names_by(&labels, &str::cmp));
        self.notes
            .extend(describe_near_duplicates(&names).map(|note| self.origin.format_note(note)));
        let class_by_label = &class_by_label;
        if labels_by_cell.iter().all(|cell_labels| cell_labels.len() == 1) {
            let class = |cell: u32| class_by_label[labels_by_cell[cell as usize][0] as usize];
            self.entries.iter_mut().for_each(|entry| entry.class = class(entry.class));
            return Ok(names);
        }
        let split = self.entries.iter().flat_map(|&entry| {
            let labels = labels_by_cell[entry.class as usize].iter();
            labels.map(move |&label| Entry { class: class_by_label[label as usize], ..entry })
        });
        self.entries = split.collect();
        Ok(names)
    }
}

fn build_row_limit_error() -> LineError {
    message!("there are more rows than the limit of {}", MAX_NODES)
}

/// A note on two classes that differ only in case or in a trailing full stop.
fn describe_near_duplicates(classes: &Names) -> Option<String> {
    let mut seen = HashMap::new();
    classes.iter().find_map(|label| {
        let previous = seen.insert(label.trim_end_matches('.').to_lowercase(), label.clone())?;
        let (previous, label) = (quote_text(&*previous), quote_text(&*label));
        Some(format!("{previous} and {label} are two classes: spell them alike if they are one"))
    })
}
