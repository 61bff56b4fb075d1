//! Labels and values in text files.

use super::collect::{LabelCollector, TargetKind};
use super::columns::{self, LabelColumns};
use super::missing::{is_declared, is_placeholder};
use super::node_list::find_id_column;
use super::parsed::Labels;
use super::status::{find_status_column, is_seed};
use crate::io::input::Input;
use crate::io::options::{Format, ReadOptions};
use crate::io::table::{Cell, Layout, LineType, Row, Table, is_number};
use crate::io::text::{Lines, TextReader};
use crate::util::error::Result;

pub(super) fn read(input: Input, target_kind: TargetKind, options: &ReadOptions) -> Result<Labels> {
    let mut collector = LabelCollector::new(&input.origin, target_kind, options);
    let is_community_file = match options.format {
        Some(Format::Communities) => true,
        Some(Format::Table) => false,
        _ => input.origin.get_base_name().contains("cmty"),
    };
    if is_community_file && target_kind == TargetKind::Labels {
        read_communities(TextReader::open(input)?, &mut collector)?;
    } else {
        let (text, mut options) = (TextReader::open(input)?, options.clone());
        if options.header.is_none() && starts_with_marker(text.peek(), &options.missing_labels) {
            options.header = Some(false);
        }
        read_table(Table::from_text(text, &options)?, &options, &mut collector)?;
    }
    collector.finish()
}

/// Whether the first row is like `a,unknown`, which above numeric labels looks like a header.
fn starts_with_marker(mut lines: Lines<'_>, missing_labels: &[String]) -> bool {
    let line = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let cells = line.split([',', ';', '|', '\t', ' ']).map(|cell| cell.trim_matches('"'));
    let cells: Vec<_> = cells.filter(|cell| !cell.is_empty()).collect();
    let ([label] | [_, label]) = cells[..] else { return false };
    !line.starts_with(['#', '%'])
        && !is_number(label)
        && (is_placeholder(label) || is_declared(label, missing_labels))
}

/// The columns of nodes and labels, and any `status` column. The choice is noted in `collector`.
pub(super) fn choose_columns(
    layout: &Layout,
    options: &ReadOptions,
    collector: &mut LabelCollector,
) -> Result<(LabelColumns, Option<usize>)> {
    if let Some(column) = find_id_column(layout, options) {
        collector.is_node_list = true;
        collector.add_note(format!("a list of positives, from {}", layout.describe_column(column)));
        let (node, side) = (Some(column), layout.find_side_column(options));
        collector.side_hints.set_columns(layout, node, side);
        let columns = LabelColumns { node, label: column, side, has_trailing_labels: false };
        return Ok((columns, None));
    }
    let target_kind = collector.target_kind;
    let columns @ LabelColumns { node, label, .. } =
        columns::select_columns(layout, target_kind, options)?;
    collector.side_hints.set_columns(layout, node, columns.side);
    let nodes = node.map_or("one node a row".into(), |node| {
        format!("nodes from {}", layout.describe_column(node))
    });
    let labels = format!("{}s from {}", target_kind.noun(), layout.describe_column(label));
    collector.add_note(format!("{nodes}, {labels}"));
    let name = layout.name(label);
    collector.column = Some(if name.is_empty() || is_number(name) {
        (label + 1).to_string()
    } else {
        name.into()
    });
    let status = find_status_column(layout, label);
    status.inspect(|_| collector.mark_as_result());
    Ok((columns, status))
}

fn read_table(
    mut table: Table,
    options: &ReadOptions,
    collector: &mut LabelCollector,
) -> Result<()> {
    collector.notes.append(&mut table.layout.notes);
    let layout = table.layout.clone();
    if layout.sample.is_empty() {
        return Ok(());
    }
    let (LabelColumns { node, label, side, has_trailing_labels: and_following }, status) =
        choose_columns(&layout, options, collector)?;
    collector.decimal = layout.dialect.decimal;
    let width = if and_following { usize::MAX } else { layout.width.max(label + 1) };

    let parse = |template: &LabelCollector,
                 lines: &mut Lines<'_>,
                 block: &mut Option<LabelCollector>| {
        let (block, mut row) = (block.insert(template.clone_empty()), Row::default());
        while let Some(line) = layout.dialect.split(lines, &mut row)? {
            layout.check_row_width(&row, width)?;
            if line == LineType::Blank && node.is_none() {
                block.push_blank_line();
            }
            if line != LineType::Cells || layout.is_header(&row) {
                continue;
            }
            let is_known = status.map_or(Ok(true), |column| is_seed(row.cell(column)))?;
            let end = if and_following { row.cells.len() } else { label + 1 };
            let cells = row.cells.get(label..end).filter(|cells| is_known && !cells.is_empty());
            let blank = [Cell::default()];
            let cells = cells.unwrap_or(&blank);
            block.row_side = side.map(|side| row.cell(side).bytes().into());
            block.push_cells(node.map(|node| row.cell(node)), cells.iter().copied(), lines.line)?;
        }
        Ok(())
    };
    table.text.parse_in_parallel(collector, parse, |collector, block, line_offset| {
        block.iter().try_for_each(|block| collector.append(block, line_offset))
    })
}

/// Each line lists the members of one class. Classes are numbered from 0.
fn read_communities(text: TextReader, collector: &mut LabelCollector) -> Result<()> {
    collector.is_multi_label = true;
    collector.add_note("each line lists the nodes of one class");
    let mut class_count = 0usize;
    text.for_each_block(&mut |lines| {
        while let Some(line) = lines.next().map(<[u8]>::trim_ascii) {
            if line.is_empty() || line.starts_with(b"#") {
                continue;
            }
            let class = class_count.to_string();
            let class = Cell { raw: class.as_bytes(), is_quoted: false };
            for raw in line.split(|byte| b" \t,;".contains(byte)).filter(|raw| !raw.is_empty()) {
                collector.push_named(Cell { raw, is_quoted: false }, class, lines.line)?;
            }
            class_count += 1;
        }
        Ok(())
    })
}
