//! Labels and values in NumPy arrays.

use super::collect::{LabelCollector, TargetKind};
use super::parsed::Labels;
use crate::io::input::InputOrigin;
use crate::io::npy::NpyReader;
use crate::io::options::ReadOptions;
use crate::io::table::Cell;
use crate::util::error::Result;

/// Reads one item per node, rows of a node and its label, or a node-by-class indicator matrix.
pub(super) fn read(
    array: NpyReader<'_>,
    origin: &InputOrigin,
    target_kind: TargetKind,
    options: &ReadOptions,
) -> Result<Labels> {
    let mut collector = LabelCollector::new(origin, target_kind, options);
    collector.decimal = Some(b'.');
    let locate_error =
        |row: usize| move |problem| origin.build_error(format!("row {row}: {problem}"));
    match array.shape[..] {
        [_] | [_, 1] | [1, _] => {
            let mut row = 0;
            array.for_each_text(&mut |item| {
                row += 1;
                collector.push_row(to_cell(item), row).map_err(locate_error(row - 1))
            })?;
        }
        [row_count, column_count] if row_count > 0 && column_count > 1 => {
            let (fortran_order, mut items) = (array.fortran_order, Vec::<Box<str>>::new());
            array.for_each_text(&mut |item| {
                items.push(item.into());
                Ok(())
            })?;
            let item = |row: usize, column: usize| {
                &*items[if fortran_order {
                    column * row_count + row
                } else {
                    row * column_count + column
                }]
            };
            let is_set = |item: &str| matches!(item, "1" | "True");
            let is_indicator_matrix =
                items.iter().all(|item| is_set(item) || matches!(&**item, "0" | "False"));
            if is_indicator_matrix
                && target_kind == TargetKind::Labels
                && (row_count, column_count) != (2, 2)
            {
                let classes: Vec<_> = (0..column_count).map(|column| column.to_string()).collect();
                for row in 0..row_count {
                    let row_classes = (0..column_count).filter(|&column| is_set(item(row, column)));
                    let row_classes: Vec<_> =
                        row_classes.map(|column| to_cell(&classes[column])).collect();
                    collector
                        .push_cells(None, row_classes.into_iter(), row + 1)
                        .map_err(locate_error(row))?;
                }
            } else if column_count == 2 {
                for row in 0..row_count {
                    let (node, label) = (to_cell(item(row, 0)), to_cell(item(row, 1)));
                    collector.push_named(node, label, row + 1).map_err(locate_error(row))?;
                }
            } else {
                return Err(build_shape_error(origin, target_kind, &[row_count, column_count]));
            }
        }
        _ => return Err(build_shape_error(origin, target_kind, &array.shape)),
    }
    collector.finish()
}

fn to_cell(item: &str) -> Cell<'_> {
    Cell { raw: item.as_bytes(), is_quoted: false }
}

fn build_shape_error(
    origin: &InputOrigin,
    target_kind: TargetKind,
    shape: &[usize],
) -> crate::Error {
    let noun = target_kind.noun();
    origin.build_error(format!(
        "an array of shape {shape:?} does not hold {noun}s: give one {noun} a node, or rows of \
         a node and its {noun}"
    ))
}
