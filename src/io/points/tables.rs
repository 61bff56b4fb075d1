//! Text tables with one point or node per row: the header, and the merging of parsed blocks.

use std::collections::HashSet;

use super::collect::RowCollector;
use super::columns::PointSchema;
use super::named::PointColumns;
use super::numbers::parse_coordinate;
use super::parser::{ParsedBlock, RowParser};
use super::rows::{NumericRows, Purpose};
use crate::io::options::ReadOptions;
use crate::io::spelling::is_total;
use crate::io::table::{Cell, Layout, NameMatch, Role, Row, Table, is_missing, is_number};
use crate::io::text::{Lines, TextReader};
use crate::util::error::Result;
use crate::util::message::message;

pub(super) fn read(
    text: TextReader,
    options: &ReadOptions,
    selection: &PointColumns,
    purpose: Purpose<'_>,
) -> Result<NumericRows> {
    let (text, layout) = open(text, options, selection, purpose)?;
    let schema = PointSchema::detect(&layout, options, selection, purpose, None)?;
    let parser = RowParser::new(layout, schema, purpose, None);
    let mut collector = RowCollector::new(&parser.layout, &parser.schema, options, purpose);
    text.parse_in_parallel(
        &mut (),
        |_, lines, block| parser.parse(lines, block),
        |_, block, line_offset| merge_block(&parser, block, line_offset, &mut collector),
    )?;
    collector.finish(options, selection)
}

/// The text from the first data row on, and the layout.
pub(super) fn open(
    text: TextReader,
    options: &ReadOptions,
    selection: &PointColumns,
    purpose: Purpose<'_>,
) -> Result<(TextReader, Layout)> {
    let header =
        options.header.or(starts_with_numbered_header(text.peek(), purpose).then_some(true));
    let options = &ReadOptions { header, ..options.clone() };
    let Table { mut text, mut layout } = Table::from_text(text, options)?;
    let is_word = |cell: &String| parse_coordinate(cell.as_bytes(), None).is_err();
    let has_only_header = matches!(&layout.sample[..], [row] if row.iter().all(is_word))
        && !(purpose.allows_text() && (header.is_some() || layout.header.is_some()));
    // A stream may have no rows, if it has the columns.
    let may_be_empty = matches!(purpose, Purpose::Batches) && layout.header.is_some();
    if (layout.sample.is_empty() && !may_be_empty) || has_only_header {
        return layout.reject(match purpose {
            Purpose::Points => "there are no points in the file",
            _ => "there are no data rows in the file",
        });
    }
    let requested = [&options.node_column, &options.label_column, &options.value_column];
    let requested = requested.into_iter().flatten().chain(&selection.only).chain(&selection.ignore);
    let has_text_header = purpose.allows_text()
        && header.is_none()
        && layout.header.is_none()
        && starts_with_text_header(&layout, requested);
    if has_text_header || (header.is_none() && check_first_row(&mut layout)?) {
        let mut lines = text.peek();
        let skipped = layout.next_row(&mut lines, &mut Row::default());
        skipped.map_err(|problem| layout.origin.build_line_error(lines.line, problem))?;
        text.advance(lines.rest.len(), lines.line);
    }
    if has_text_header {
        layout.promote_first_row();
    }
    Ok((text, layout))
}

fn merge_block(
    parser: &RowParser<'_>,
    block: &ParsedBlock,
    line_offset: usize,
    collector: &mut RowCollector<'_>,
) -> Result<()> {
    let (origin, mut first_pending) = (&parser.layout.origin, 0);
    for (row, line) in block.lines.iter().map(|line| line_offset + line).enumerate() {
        if let Some(column) = parser.schema.id {
            let id = block.ids.get(row);
            if is_total(id) {
                parser.push_rows(block, first_pending..row, &mut collector.cells);
                first_pending = row;
                if parser.is_totals_row(block, row, &collector.cells) {
                    let note = format!("skipped line {line}, which adds up the rows above it");
                    collector.notes.push(origin.format_note(note));
                    first_pending += 1;
                    continue;
                }
            }
            collector.push_id(column, id, line)?;
        }
        if let Some(&is_quoted) = block.quoted.get(row) {
            let pushed = collector
                .labels
                .push_row(Cell { raw: block.labels.get_bytes(row), is_quoted }, line);
            pushed.map_err(|problem| origin.build_line_error(line, problem))?;
        }
    }
    parser.push_rows(block, first_pending..block.lines.len(), &mut collector.cells);
    Ok(())
}

/// Whether the first line is like `node,0,1,2`, as pandas writes a matrix with a named index, or
/// like `,1,5,7` above predictions. General header detection takes a row with numbers for data.
fn starts_with_numbered_header(mut lines: Lines<'_>, purpose: Purpose<'_>) -> bool {
    let line = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let mut cells = line.trim_end().split([',', ';', '|', '\t', ' ']).map(|c| c.trim_matches('"'));
    let first = cells.next().unwrap_or_default();
    let numbers: Vec<_> =
        cells.map(str::parse::<i64>).collect::<Result<_, _>>().unwrap_or_default();
    let is_id_name = matches!(Role::Node.match_name(first), Some(NameMatch::Whole(_)))
        || (first.is_empty()
            && !line.starts_with(' ')
            && matches!(purpose, Purpose::Predictions { .. }));
    let is_column_range = numbers.len() > 2
        && numbers.iter().copied().eq(0..numbers.len() as i64)
        && first.chars().all(|letter| letter.is_alphabetic() || letter == '_');
    !purpose.is_points() && !numbers.is_empty() && (is_id_name || is_column_range)
}

/// Whether the first row of a table without a detected header names columns of text. No cell of
/// such a row recurs in its column, although the cells below repeat or are numbers, or an option
/// names one of its cells.
fn starts_with_text_header<'n>(
    layout: &Layout,
    mut requested: impl Iterator<Item = &'n String>,
) -> bool {
    let Some((first, below)) = layout.sample.split_first() else { return false };
    let get_cells = |column: usize| {
        below.iter().filter_map(move |row| row.get(column)).filter(|cell| !cell.is_empty())
    };
    let is_name = |(column, cell): (usize, &String)| {
        let is_word = !is_number(cell) && !is_missing(cell.as_bytes());
        is_word && below.iter().all(|row| row == first || row.get(column) != Some(cell))
    };
    let is_evidence = |column: usize| {
        let count = get_cells(column).count();
        let has_repeats = 2 * get_cells(column).collect::<HashSet<_>>().len() <= count;
        count > 0
            && (has_repeats || 2 * get_cells(column).filter(|cell| is_number(cell)).count() > count)
    };
    requested.any(|name| !is_number(name) && first.contains(name))
        || (first.iter().enumerate().all(is_name) && (0..first.len()).any(is_evidence))
}

/// A numeric first row is either a point or the column numbers that pandas writes as a header.
/// Returns whether the first data row is such a header, which schema detection missed.
fn check_first_row(layout: &mut Layout) -> Result<bool> {
    let first = layout.header.as_ref().unwrap_or_else(|| &layout.sample[0]);
    let names = || first.iter().skip(usize::from(first[0].is_empty()));
    if !names().all(|name| is_number(name)) {
        return Ok(false);
    }
    let is_column_range = names().enumerate().all(|(column, name)| *name == column.to_string());
    if layout.header.is_some() && !is_column_range && first[0].is_empty() {
        return Err(layout.origin.build_error(
            message!("column 1 of the first row is blank: fill it in, or pass --header if that row names the columns"),
        ));
    }
    // A point would have been written as 0.0, 1.0, like the rows below it.
    let mut below = layout.sample.iter().skip(1).flatten();
    let is_undetected_header = layout.header.is_none()
        && is_column_range
        && layout.sample.len() > 1
        && below.all(|cell| cell.contains(['.', ',', 'e']) && is_number(cell));
    if is_undetected_header || layout.header.is_some() {
        layout.notes.push(layout.origin.format_note("the first row is a header of column numbers"));
    }
    Ok(is_undetected_header)
}
