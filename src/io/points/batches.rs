//! Points, features and mixed tables in Arrow record batches.

use arrow_array::ArrayRef;

use super::collect::RowCollector;
use super::columns::PointSchema;
use super::named::PointColumns;
use super::numbers::parse_coordinate;
use super::rows::{NumericRows, Purpose};
use crate::dataset::Column;
use crate::io::arrow::{ArrowTable, CellError, format_ids, to_column, to_text_column};
use crate::io::labels::LabelCells;
use crate::io::options::ReadOptions;
use crate::io::sides::encode_sided_id;
use crate::io::spelling::{is_missing, parse_name};
use crate::util::error::Result;
use crate::util::message::message;
use crate::util::parallel::par_map;

pub(super) fn detect_schema(
    table: &ArrowTable<'_>,
    options: &ReadOptions,
    selection: &PointColumns,
    purpose: Purpose<'_>,
) -> Result<PointSchema> {
    PointSchema::detect(&table.layout, options, selection, purpose, table.find_named_index())
}

pub(super) fn read(
    mut table: ArrowTable<'_>,
    options: &ReadOptions,
    selection: &PointColumns,
    purpose: Purpose<'_>,
) -> Result<NumericRows> {
    let layout = &table.layout.clone();
    if layout.sample.is_empty() {
        return layout.reject("it has no rows");
    }
    let schema = &detect_schema(&table, options, selection, purpose)?;
    let mut collector = RowCollector::new(layout, schema, options, purpose);
    let status = schema.label.and(schema.status);
    let keys = [schema.label, status, schema.side, schema.id].into_iter().flatten();
    table.select_columns(schema.coordinates.iter().copied().chain(keys).collect());
    while let Some(arrays) = table.read_batch()? {
        let (cells, keys) = arrays.split_at(schema.coordinates.len());
        let row_count = cells[0].len();
        if let Some(column) = schema.id {
            let ids = format_ids(&keys[keys.len() - 1])
                .map_err(|error| table.build_error(column, error))?;
            let format_sides = |side| {
                format_ids(&keys[keys.len() - 2]).map_err(|error| table.build_error(side, error))
            };
            let sides = schema.side.map(format_sides).transpose()?;
            for (row, id) in ids.iter().enumerate() {
                let number = table.get_row_number(row);
                let id = parse_name(id)
                    .map_err(|problem| layout.origin.build_line_error(number, problem))?;
                let sided =
                    sides.as_ref().map(|all| encode_sided_id(all.get_bytes(row), id.as_bytes()));
                collector.push_id(
                    column,
                    &sided.as_deref().map_or(id, String::from_utf8_lossy),
                    number,
                )?;
            }
        }
        if let Some(column) = schema.label {
            let labels = LabelCells::new(&table, column, status, keys, &mut collector.labels)?;
            (0..row_count)
                .try_for_each(|row| labels.push_row(&table, row, None, &mut collector.labels))?;
        }
        let columns = convert_arrays(&table, &schema.coordinates, cells, &[])?;
        let are_numbers = columns.iter().all(|column| matches!(column, Column::Numbers(_)));
        let cells = &mut collector.cells;
        if purpose.allows_text()
            && !(are_numbers && cells.is_matrix() && purpose.prefers_matrix(columns.len()))
        {
            cells.push_columns(columns).map_err(|(index, problem)| {
                let problem = message!("{}: give it one type, or pass --ignore-column", problem);
                table.build_error(schema.coordinates[index], (Some(0), problem))
            })?;
            continue;
        }
        let flatten = |(column, &index)| {
            flatten_column(column, purpose).map_err(|error| table.build_error(index, error))
        };
        let columns = columns
            .into_iter()
            .zip(&schema.coordinates)
            .map(flatten)
            .collect::<Result<Vec<_>>>()?;
        let width = columns.iter().map(|column| column.len() / row_count).sum();
        if cells.row_count > 0 && width != cells.column_count {
            let problem =
                format!("the row has {width} numbers, and earlier rows {}", cells.column_count);
            return Err(layout.origin.build_line_error(table.get_row_number(0), problem));
        }
        let mut point = Vec::new();
        for row in 0..row_count {
            point.clear();
            for column in &columns {
                match column.len() == row_count {
                    true => point.push(column[row]),
                    false => point.extend(
                        column.chunks(column.len() / row_count).nth(row).unwrap_or_default(),
                    ),
                }
            }
            cells.push_matrix(&point, width);
        }
    }
    collector.finish(options, selection)
}

/// Converts the arrays of the last batch in parallel. `is_text` may be shorter than `columns`.
pub(super) fn convert_arrays(
    table: &ArrowTable<'_>,
    columns: &[usize],
    arrays: &[ArrayRef],
    is_text: &[bool],
) -> Result<Vec<Column>> {
    let converted = par_map(arrays.iter().enumerate(), |(index, array)| match is_text.get(index) {
        Some(true) => to_text_column(array),
        _ => to_column(array),
    });
    let add_advice = |(result, &column): (Result<Column, CellError>, &usize)| {
        result.map_err(|(row, problem)| {
            let name = table.layout.get_name_or_position(column);
            let problem =
                message!("{}: convert it, or leave it out with --ignore-column={}", problem, name);
            table.build_error(column, (row, problem))
        })
    };
    converted.into_iter().zip(columns).map(add_advice).collect()
}

/// The numbers of a column in row order: one for each row, or several for vectors.
fn flatten_column(column: Column, purpose: Purpose<'_>) -> Result<Vec<f64>, CellError> {
    let row_count = column.row_count();
    let advice = message!(
        "if it holds no {}s, pass it as --label-column, --id-column or --ignore-column",
        purpose.get_column_noun()
    );
    let numbers: Vec<f64> = match column {
        Column::Numbers(cells) => cells,
        Column::Booleans(cells) => {
            cells.into_iter().map(|cell| cell.map_or(f64::NAN, f64::from)).collect()
        }
        Column::Vectors { values, .. } => values.into_iter().map(f64::from).collect(),
        Column::Timestamps(_) => return Err((None, message!("holds timestamps: {}", advice))),
        Column::Text { codes, values } => {
            let parse =
                |(row, &code): (usize, &u32)| match values.get(code as usize).map(String::as_bytes)
                {
                    Some(cell) if !is_missing(cell) => {
                        parse_coordinate(cell, Some(b'.')).map_err(|problem| {
                            (Some(row), message!("holds text: {}; {}", problem, advice))
                        })
                    }
                    _ => Ok(f64::NAN),
                };
            codes.iter().enumerate().map(parse).collect::<Result<_, _>>()?
        }
    };
    match purpose.is_points().then(|| numbers.iter().position(|number| number.is_nan())).flatten() {
        Some(index) => Err((
            Some(index / (numbers.len() / row_count)),
            "has no value: fill it in or drop the row".into(),
        )),
        None => Ok(numbers),
    }
}
