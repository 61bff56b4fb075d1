//! Detecting target leakage: columns of a table that repeat labels from another source.

use super::cells::{parse_number, to_category_key};
use super::column_encoder::list_category_keys;
use super::table_encoder::to_columns;
use crate::dataset::table::{Column, Table};
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// The fewest rows on which a column of numbers does not equal the labels by chance.
const MIN_NUMERIC_MATCHES: usize = 20;

/// The positions of the columns whose cell equals the label wherever a row has both.
///
/// `labels` has the row and the text of each label. A row that the table lacks is skipped.
pub fn find_label_copies(table: &Table<'_>, labels: &[(usize, String)]) -> Result<Vec<usize>> {
    let labels = labels.iter().filter(|label| label.0 < table.row_count());
    let labels: Vec<_> =
        labels.filter_map(|(row, label)| Some((*row, to_category_key(label)?))).collect();
    let is_copy = |column: &Column| {
        let (codes, keys) = list_category_keys(&select_cells(column, &labels)?)
            .map(|(codes, keys)| (codes.into_owned(), keys))?;
        let pairs = codes.iter().zip(&labels);
        let pairs =
            pairs.filter_map(|(&code, label)| Some((keys.get(code as usize)?.as_ref()?, &label.1)));
        let matches = pairs.map(|(cell, label)| (cell == label).then_some(cell));
        let matches = matches.collect::<Option<Vec<_>>>()?;
        let is_numeric = matches.iter().all(|cell| parse_number(cell).is_some());
        let has_enough = !is_numeric || matches.len() >= MIN_NUMERIC_MATCHES;
        Some(has_enough && matches.iter().any(|cell| *cell != matches[0]))
    };
    let flags = par_map(to_columns(table)?.iter(), |column| is_copy(column) == Some(true));
    Ok((0..flags.len()).filter(|&position| flags[position]).collect())
}

/// The cells of the labelled rows, if the column's type can hold labels.
fn select_cells(column: &Column, labels: &[(usize, String)]) -> Option<Column> {
    let rows = labels.iter().map(|label| label.0);
    Some(match column {
        Column::Numbers(cells) => Column::Numbers(rows.map(|row| cells[row]).collect()),
        Column::Booleans(cells) => Column::Booleans(rows.map(|row| cells[row]).collect()),
        Column::Text { codes, values } => Column::from_text(
            rows.map(|row| values.get(codes[row] as usize).map_or("", |text| text)),
        ),
        _ => return None,
    })
}
