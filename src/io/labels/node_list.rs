//! A file of node ids without labels, such as a blocklist.

use crate::io::options::ReadOptions;
use crate::io::table::{Cell, Layout, Role};

/// The class of every node in a list.
pub(super) const POSITIVE_LABEL: Cell<'static> = Cell { raw: b"positive", is_quoted: false };

/// The only column, if it holds ids. One label a row is told apart by its header or its repeats.
pub(super) fn find_id_column(layout: &Layout, options: &ReadOptions) -> Option<usize> {
    let (mut columns, side) = (layout.filled_columns(), layout.find_side_column(options));
    columns.retain(|&column| !layout.is_index(column) && Some(column) != side);
    let [column] = columns[..] else { return None };
    let is_named = |role: Role| role.match_name(layout.name(column)).is_some();
    let has_labels = (is_named(Role::Label) && !is_named(Role::Node))
        || 2 * layout.collect_values(column).len() < layout.cells(column).count();
    let has_ids =
        options.node_column.is_some() || side.or(layout.find_side_id_column(options)).is_some();
    let is_list = options.label_column.is_none() && (has_ids || !has_labels);
    (options.accept_node_list && is_list).then_some(column)
}
