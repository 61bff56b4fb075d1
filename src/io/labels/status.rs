//! The `status` column of this crate's own results, in which only seeds are known labels.

use crate::io::spelling::quote_text;
use crate::io::table::{Cell, Layout};
use crate::io::text::LineError;

const STATUSES: [&str; 4] = ["seed", "inferred", "uncertain", "unreached"];

/// The column that says which cells of `label_column` were inferred, if the table is a result.
pub(crate) fn find_status_column(layout: &Layout, label_column: usize) -> Option<usize> {
    let is_named = |column, name: &str| layout.name(column).eq_ignore_ascii_case(name);
    let is_status = |cell: &str| STATUSES.iter().any(|word| word.eq_ignore_ascii_case(cell));
    let is_inferred =
        |cell: &str| STATUSES[1..3].iter().any(|word| word.eq_ignore_ascii_case(cell));
    if layout.header.is_none() {
        let is_match = |&column: &usize| {
            layout.cells(column).all(is_status) && layout.cells(column).any(is_inferred)
        };
        return [label_column + 1, label_column + 2].into_iter().find(is_match);
    }
    let column =
        (0..layout.width).find(|&index| index != label_column && is_named(index, "status"))?;
    let has_confidence = (0..layout.width).any(|index| is_named(index, "confidence"));
    // Labels that were joined to a result from elsewhere are not described by its status.
    let is_result_column = ["label", "value"].iter().any(|name| is_named(label_column, name))
        || label_column + 1 + usize::from(has_confidence) == column;
    let mut cells = layout.cells(column);
    let has_statuses = cells.clone().any(is_status)
        && (has_confidence
            || cells.clone().all(is_status)
            || cells.any(|cell| cell.eq_ignore_ascii_case("inferred")));
    (is_result_column && has_statuses).then_some(column)
}

/// Whether a row's label is known: its status is `seed`, or blank as in a row added by hand.
pub(crate) fn is_seed(status: Cell<'_>) -> Result<bool, LineError> {
    match STATUSES.iter().position(|word| word.as_bytes().eq_ignore_ascii_case(status.raw)) {
        Some(index) => Ok(index == 0),
        None if status.raw.is_empty() => Ok(true),
        None => Err(format!(
            "the status {} is not seed, inferred, uncertain or unreached: write seed for a known \
             label, or rename the column \"status\" to use every row",
            quote_text(status.raw)
        )
        .into()),
    }
}
