//! Labels and values in Arrow record batches, such as those of a Parquet file.

use std::ops::Range;

use arrow_array::ArrayRef;

use super::collect::{LabelCollector, TargetKind};
use super::parsed::Labels;
use super::status::is_seed;
use super::tables::choose_columns;
use crate::io::arrow::{ArrowTable, format_cells, format_ids, split_lists};
use crate::io::options::ReadOptions;
use crate::io::string_arena::StringArena;
use crate::io::table::{Cell, Role};
use crate::util::error::Result;

pub(super) fn read(
    mut table: ArrowTable<'_>,
    target_kind: TargetKind,
    options: &ReadOptions,
) -> Result<Labels> {
    let layout = &table.layout;
    let mut collector = LabelCollector::new(&layout.origin, target_kind, options);
    if layout.sample.is_empty() {
        return collector.finish();
    }
    let mut options = options.clone();
    let requested = options.label_column.as_deref().or(options.value_column.as_deref());
    // A column named like a node takes precedence over an index with another name.
    if let Some(index) = table.find_named_index()
        && layout.find_requested_column("--label-column", requested).ok() != Some(Some(index))
        && !(0..layout.width).any(|column| Role::Node.has_word(&layout.name(column).to_lowercase()))
    {
        options.node_column.get_or_insert((index + 1).to_string());
    }
    let (columns, status) = choose_columns(layout, &options, &mut collector)?;
    table.select_columns(
        [columns.label].into_iter().chain(status).chain(columns.side).chain(columns.node).collect(),
    );
    while let Some(arrays) = table.read_batch()? {
        let labels = LabelCells::new(&table, columns.label, status, &arrays, &mut collector)?;
        let format_nodes = |node| {
            format_ids(&arrays[arrays.len() - 1]).map_err(|error| table.build_error(node, error))
        };
        let nodes = columns.node.map(format_nodes).transpose()?;
        let format_sides = |side| {
            let array = &arrays[1 + usize::from(status.is_some())];
            format_cells(array).map_err(|error| table.build_error(side, error))
        };
        let sides = columns.side.map(format_sides).transpose()?;
        for row in 0..arrays[0].len() {
            collector.row_side = sides.as_ref().map(|sides| sides.get_bytes(row).into());
            labels.push_row(
                &table,
                row,
                nodes.as_ref().map(|nodes| nodes.get_bytes(row)),
                &mut collector,
            )?;
        }
    }
    collector.finish()
}

/// The labels of one batch, as text.
pub(crate) struct LabelCells {
    items: StringArena,
    /// The items of each row, if the column holds lists.
    ranges: Option<Vec<Range<usize>>>,
    statuses: Option<StringArena>,
}

impl LabelCells {
    /// `arrays` starts with the column `label`, and then any `status`.
    pub fn new(
        table: &ArrowTable<'_>,
        label: usize,
        status: Option<usize>,
        arrays: &[ArrayRef],
        collector: &mut LabelCollector,
    ) -> Result<Self> {
        let lists = split_lists(&arrays[0]).filter(|_| collector.target_kind == TargetKind::Labels);
        let (items, ranges) =
            lists.map_or((arrays[0].clone(), None), |(items, ranges)| (items, Some(ranges)));
        if ranges.is_some() {
            (collector.is_multi_label, collector.has_lists) = (true, true);
        }
        if table.get_data_type(label).is_numeric() {
            collector.decimal = Some(b'.');
        }
        let format =
            |column, array| format_cells(array).map_err(|error| table.build_error(column, error));
        let statuses = status.map(|column| format(column, &arrays[1])).transpose()?;
        Ok(Self { items: format(label, &items)?, ranges, statuses })
    }

    /// Adds the labels of `row`, for `node` or else for the next node in row order.
    pub fn push_row(
        &self,
        table: &ArrowTable<'_>,
        row: usize,
        node: Option<&[u8]>,
        collector: &mut LabelCollector,
    ) -> Result<()> {
        let number = table.get_row_number(row);
        let mut push = || {
            let status = self.statuses.as_ref().map(|cells| Cell::unquoted(cells.get_bytes(row)));
            let items = self.ranges.as_ref().map_or(row..row + 1, |ranges| ranges[row].clone());
            let is_known = status.map_or(Ok(true), is_seed)? && !items.is_empty();
            let get_cell =
                |item| Cell::unquoted(if is_known { self.items.get_bytes(item) } else { b"" });
            let cells = if is_known { items } else { 0..1 }.map(get_cell);
            collector.push_cells(node.map(Cell::unquoted), cells, number)
        };
        push().map_err(|problem| table.layout.origin.build_line_error(number, problem))
    }
}
