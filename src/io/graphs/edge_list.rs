//! The edge list parser: a table with one edge per row.

use super::adjacency::describe_extra_cell;
use super::collector::{Batch, Collector};
use super::columns::{EdgeColumns, WeightSource};
use super::entries::{is_upward, orient_downward};
use super::fast_parser::FastEdgeParser;
use super::missing_ids::MissingIds;
use super::schema::Schema;
use super::weights::{check_weight, describe_weight_error, find_attribute, parse_weight};
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::table::{Dialect, Layout, Row, Table};
use crate::io::text::{LineError, Lines};
use crate::util::error::Result;
use crate::util::message::message;

/// Adds a table's edges to the collector, and returns the notes on it.
pub(super) fn read_edge_list(
    table: Table,
    options: &ReadOptions,
    schema: &mut Schema,
    collector: &mut Collector,
) -> Result<Vec<String>> {
    let Table { text, mut layout } = table;
    let Some(columns) = schema.add_shard(&mut layout, options)? else {
        // An empty shard is valid, unless its rows start beyond the lines that were sampled.
        text.for_each_block(&mut |lines| match layout.next_row(lines, &mut Row::default())? {
            true => Err("no data row in the first lines, which format detection reads".into()),
            false => Ok(()),
        })?;
        return Ok(vec![layout.origin.format_note("there are no edges")]);
    };
    let allows_no_weight = matches!(columns.weight, WeightSource::One | WeightSource::Optional(_));
    let allows_weight =
        matches!(columns.weight, WeightSource::Column(2) | WeightSource::Optional(2))
            && layout.width > 2;
    let Dialect { separator, decimal, has_trailing_semicolon: semicolon_ends, .. } = layout.dialect;
    let fast_parser =
        FastEdgeParser::new(separator, allows_no_weight, allows_weight && decimal != Some(b','));
    let fast_parser = (columns.ends == [0, 1] && !semicolon_ends && !columns.types.is_typed())
        .then_some(fast_parser);
    let missing_ids = MissingIds::new(&layout, columns.ends);
    let parser = EdgeListParser { layout: &layout, columns, fast_parser, missing_ids };
    text.parse_in_parallel(
        collector,
        |collector, lines, batch| parser.parse(collector, lines, batch),
        |collector, batch, _| collector.append_batch(batch),
    )?;
    Ok(layout.notes)
}

struct EdgeListParser<'a> {
    layout: &'a Layout,
    columns: EdgeColumns,
    fast_parser: Option<FastEdgeParser>,
    missing_ids: MissingIds,
}

impl EdgeListParser<'_> {
    fn parse(
        &self,
        collector: &Collector,
        lines: &mut Lines<'_>,
        batch: &mut Batch,
    ) -> Result<(), LineError> {
        collector.reset_batch(batch);
        let mut row = Row::default();
        let is_undirected = self.columns.is_undirected;
        let is_ascii = !collector.accepts_integers() && !is_undirected && lines.rest.is_ascii();
        loop {
            match self.fast_parser {
                Some(fast_parser) if collector.accepts_integers() => {
                    let start = batch.edges.pairs.len();
                    parse_integer_rows(fast_parser, lines, batch);
                    if is_undirected {
                        orient_downward(&mut batch.edges.pairs[start..]);
                    }
                }
                Some(fast_parser) if is_ascii => {
                    self.parse_named_rows(fast_parser, lines, collector, batch)
                }
                _ => {}
            }
            if !self.layout.next_row(lines, &mut row)? {
                break;
            }
            self.parse_row(&row, collector, batch)?;
        }
        collector.prepare_batch(batch);
        Ok(())
    }

    #[inline(never)]
    fn parse_named_rows(
        &self,
        fast_parser: FastEdgeParser,
        lines: &mut Lines<'_>,
        collector: &Collector,
        batch: &mut Batch,
    ) {
        let (mut rest, mut line, first_column_name) =
            (lines.rest, lines.line, self.layout.name(0).as_bytes());
        while let Some((source, tail)) =
            fast_parser.name(rest).filter(|(source, _)| *source != first_column_name)
            && let Some((target, weight, after)) = fast_parser.parse_target(tail)
        {
            collector.push(batch, [source, target], weight);
            (rest, line) = (after, line + 1);

            while let Some((target, weight, after)) =
                rest.strip_prefix(source).and_then(|tail| fast_parser.parse_target(tail))
            {
                collector.push_same_source(batch, target, weight);
                (rest, line) = (after, line + 1);
            }
        }
        *lines = Lines { rest, line };
    }

    #[inline]
    fn parse_row(
        &self,
        row: &Row<'_>,
        collector: &Collector,
        batch: &mut Batch,
    ) -> Result<(), LineError> {
        self.layout.check_row_width(row, self.columns.max_cell_count)?;
        let [source, target] = self.columns.ends;
        let cells = [row.cell(source), row.cell(target)];
        let mut ends = [cells[0].name()?, cells[1].name()?];
        if let Some(side) = self.missing_ids.find_missing_end(cells) {
            return Err(message!(
                "an edge needs two nodes, but {} has the missing value {}: delete the row, or put \
                 the cell in quotes if it is the name of a node",
                self.layout.describe_column(self.columns.ends[side]),
                quote_text(cells[side].raw)
            ));
        }
        for (column, cell) in row.cells.iter().enumerate().skip(self.layout.width) {
            if self.columns.id_types.matches(&cell.to_lossy_text()) {
                return Err(describe_extra_cell(column, &cell.to_lossy_text()));
            }
        }
        if let Some(side) = ends.iter().position(|name| name.is_empty()) {
            let column = self.layout.describe_column(self.columns.ends[side]);
            let cells: Vec<_> = row.cells.iter().map(|cell| cell.to_lossy_text()).collect();
            let row = quote_text(cells.join(" ").trim());
            return Err(
                format!("an edge needs two nodes, but {column} is blank in the row {row}").into()
            );
        }
        let weight = self.weight(row).and_then(check_weight);
        let weight =
            weight.map_err(|problem| describe_weight_error([&ends[0], &ends[1]], problem))?;
        if self.columns.is_undirected && is_upward([&ends[0], &ends[1]]) {
            ends.reverse();
        }
        let types = self.columns.types;
        if types.is_typed() {
            let cells = [types.edge_type, types.direction]
                .map(|column| column.map(|column| row.cell(column)).unwrap_or_default());
            types.parse_cells(self.layout, cells, &mut batch.types)?;
        }
        collector.push(batch, [&ends[0], &ends[1]], weight);
        Ok(())
    }

    #[inline]
    fn weight(&self, row: &Row<'_>) -> Result<f64, LineError> {
        let decimal = self.layout.dialect.decimal;
        match &self.columns.weight {
            WeightSource::One => Ok(1.0),
            WeightSource::Optional(column) if *column >= row.cells.len() => Ok(1.0),
            WeightSource::Column(column) | WeightSource::Optional(column) => {
                parse_weight(row.cell(*column).raw, decimal)
            }
            WeightSource::Attribute(key) => find_attribute(row.cell(2).raw, key)?
                .map_or(Ok(1.0), |value| parse_weight(value, Some(b'.'))),
        }
    }
}

#[inline(never)]
fn parse_integer_rows(fast_parser: FastEdgeParser, lines: &mut Lines<'_>, batch: &mut Batch) {
    let (mut rest, mut line) = (lines.rest, lines.line);
    while let Some((pair, weight, after)) = fast_parser.parse_integer_edge(rest) {
        batch.edges.push(pair, weight);
        (rest, line) = (after, line + 1);
    }
    *lines = Lines { rest, line };
}
