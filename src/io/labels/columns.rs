//! Schema detection for label files: the node column, and the label or value column.

use super::collect::TargetKind;
use crate::io::options::ReadOptions;
use crate::io::table::{Layout, NO_SEPARATOR, NameMatch, Role};
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// A header among the first this many names of a role is chosen even if other columns match too.
const DECISIVE_NAME_COUNT: usize = 4;

#[derive(Debug, Clone, Copy)]
pub(super) struct LabelColumns {
    /// `None` if row `i` is node `i`.
    pub node: Option<usize>,
    pub label: usize,
    /// The side of each node, in a bipartite graph.
    pub side: Option<usize>,
    /// Whether the cells after the label are more labels.
    pub has_trailing_labels: bool,
}

/// Selects the columns by flags first, then by header names, and last by position.
struct ColumnSelector<'a> {
    layout: &'a Layout,
    target_kind: TargetKind,
    role: Role,
    flag: &'static str,
    node: Option<usize>,
    label: Option<usize>,
    side: Option<usize>,
}

pub(super) fn select_columns(
    layout: &Layout,
    target_kind: TargetKind,
    options: &ReadOptions,
) -> Result<LabelColumns> {
    let (flag, requested_name, role) = match target_kind {
        TargetKind::Labels => ("--label-column", &options.label_column, Role::Label),
        TargetKind::Values => ("--value-column", &options.value_column, Role::Value),
    };
    let node = layout.find_requested_column("--node-column", options.node_column.as_deref())?;
    let label = layout.find_requested_column(flag, requested_name.as_deref())?;
    let side = layout.find_side_column(options).filter(|&at| ![node, label].contains(&Some(at)));
    let is_id_column = |&column: &usize| Some(column) != label && layout.width > 1;
    let node = node.or(layout.find_side_id_column(options).filter(is_id_column));
    if node.is_some() && node == label {
        return Err(layout
            .origin
            .build_error(message!("--node-column and {} are the same column", message!(flag))));
    }
    let has_trailing_labels = options.multi_label
        && target_kind == TargetKind::Labels
        && layout.header.is_none()
        && requested_name.is_none();
    let mut selector = ColumnSelector { layout, target_kind, role, flag, node, label, side };
    selector.select_by_name()?;
    let is_single_column = layout.dialect.separator == NO_SEPARATOR || options.separator.is_some();
    let (node, label) = selector.select_by_position(has_trailing_labels, is_single_column)?;
    Ok(LabelColumns { node, label, side, has_trailing_labels })
}

impl ColumnSelector<'_> {
    /// The unassigned columns, excluding a row index.
    fn list_unassigned(&self) -> Vec<usize> {
        let mut columns = self.layout.filled_columns();
        columns.retain(|&position| {
            ![self.node, self.label, self.side].contains(&Some(position))
                && !self.layout.is_index(position)
        });
        columns
    }

    fn select_by_name(&mut self) -> Result<()> {
        let (layout, role) = (self.layout, self.role);
        let matches_role = |column: &usize| role.match_name(layout.name(*column)).is_some();
        if self.node.is_none() && self.list_unassigned().len() > usize::from(self.label.is_none()) {
            // `class_id` and `group name` are labels, though `id` and `name` are nodes.
            let mut candidates = self.list_unassigned();
            candidates.retain(|column| self.label.is_some() || !matches_role(column));
            self.node = layout.find_best_column(Role::Node, &candidates).map(|(_, column)| column);
        }
        if self.label.is_none() {
            let mut matches: Vec<_> =
                self.list_unassigned().into_iter().filter(matches_role).collect();
            // In Gephi, "Label" is the display name of a node, and "modularity_class" its class.
            let is_plausible = |&column: &usize| match self.target_kind {
                TargetKind::Labels => !layout.is_distinct(column),
                TargetKind::Values => layout.is_numeric(column),
            };
            if matches.iter().any(is_plausible) {
                matches.retain(is_plausible);
            }
            self.label = match layout.find_best_column(role, &matches) {
                Some((fit, _))
                    if fit >= NameMatch::Whole(DECISIVE_NAME_COUNT) && matches.len() > 1 =>
                {
                    return self.report_ambiguity(self.target_kind.noun(), message!(self.flag));
                }
                best => best.map(|(_, column)| column),
            };
        }
        Ok(())
    }

    fn select_by_position(
        &self,
        has_trailing_labels: bool,
        is_single_column: bool,
    ) -> Result<(Option<usize>, usize)> {
        let (layout, noun, mut unassigned) =
            (self.layout, self.target_kind.noun(), self.list_unassigned());
        // A row index is the node column only if no other column can be.
        let index = (0..layout.width)
            .rfind(|&position| layout.is_index(position) && Some(position) != self.label);
        // Only a column that the header names may go unused.
        if self.target_kind == TargetKind::Values
            && self.label.is_none()
            && unassigned.len() > 1
            && layout.header.is_some()
        {
            let first = self.node.is_none().then_some(unassigned[0]);
            if unassigned.iter().any(|&column| Some(column) != first && layout.is_numeric(column)) {
                unassigned.retain(|&column| Some(column) == first || layout.is_numeric(column));
            }
        }
        match (self.node, self.label, &unassigned[..]) {
            (Some(node), Some(label), _) | (Some(node), None, &[label]) => Ok((Some(node), label)),
            (Some(node), None, &[label, ..]) if has_trailing_labels => Ok((Some(node), label)),
            (Some(_), None, _) => self.report_ambiguity(noun, message!(self.flag)),
            (None, Some(label), []) => Ok((index, label)),
            (None, Some(label), &[node]) | (None, None, &[node, label]) => Ok((Some(node), label)),
            (None, Some(label), &[node, ..]) if node < label && layout.is_distinct(node) => {
                Ok((Some(node), label))
            }
            (None, Some(_), _) => self.report_ambiguity("node", message!("--node-column")),
            (None, None, &[label]) if is_single_column || label > 0 || layout.header.is_some() => {
                Ok((index, label))
            }
            // The sampled rows have no labels, so the label column is past their end.
            (None, None, &[node]) => Ok((Some(node), node + 1)),
            (None, None, &[node, label, ..]) if has_trailing_labels => Ok((Some(node), label)),
            (None, None, _) if layout.header.is_none() && self.target_kind == TargetKind::Labels => self
                .report_ambiguity(
                    noun,
                    message!("--node-column and --label-column; or --multi-label if a row is a node and all \
                 its labels, --format communities if it is all the nodes of a class, or \
                 --separator if labels hold spaces"),
                ),
            (None, None, _) => self.report_ambiguity(noun, message!("--node-column and {}", message!(self.flag))),
        }
    }

    fn report_ambiguity<T>(&self, noun: &str, flags: Message) -> Result<T> {
        let columns = self.layout.describe_columns();
        let problem = message!(
            "it is not clear which column holds the {}s ({}): pass {}",
            noun,
            columns,
            flags
        );
        Err(self.layout.origin.build_error(problem))
    }
}
