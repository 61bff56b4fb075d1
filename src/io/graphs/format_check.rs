//! Rejects tables that would parse as an edge list but hold labels, points or a matrix.

use std::collections::HashSet;

use super::adjacency::is_adjacency_list;
use crate::io::spelling::{is_integer, parse_name};
use crate::io::table::{Layout, NameMatch, Role, is_number};
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// Fails with the detected kind of table, unless it can be an edge list.
pub(super) fn reject_other_tables(layout: &Layout, is_bipartite: bool) -> Result<()> {
    let all_columns: Vec<_> = (0..layout.width).collect();
    let find_best_fit = |role| layout.find_best_column(role, &all_columns).map(|(fit, _)| fit);
    let is_feature =
        |cell: &String| cell.split_once(':').is_some_and(|(at, x)| is_integer(at) && is_number(x));
    let is_fraction = |cell: &&str| {
        is_number(cell)
            && cell.contains(['.', ','])
            && parse_name(cell.as_bytes()).is_ok_and(|name| !is_integer(&name))
    };
    let has_fractions =
        |column| 2 * layout.cells(column).filter(is_fraction).count() > layout.sample.len();
    let has_label_header = matches!(
        (find_best_fit(Role::Node), find_best_fit(Role::Label)),
        (Some(_), Some(NameMatch::Whole(0..4)))
    );
    let reason: Message = if get_konect_kind(layout) == Some("bip") && !is_bipartite {
        return layout.reject(message!(
            "it is a rectangular, bipartite matrix, whose two columns number different sets of \
             nodes: pass --bipartite"
        ));
    } else if layout.sample.iter().all(|row| row.len() > 2 && row[1..].iter().all(is_feature)) {
        message!("it is a point set in LIBSVM format, to be given with --points")
    } else if is_adjacency_matrix(layout) {
        "it is an adjacency matrix as a table; save it as an edge list, .mtx or .npz".into()
    } else if !matches!(find_best_fit(Role::Target), Some(NameMatch::Whole(_)))
        && is_adjacency_list(layout)
    {
        return layout.reject(message!(
            "this is an adjacency list, with a node and all its neighbours in a row: rewrite it \
             with one edge a row. If each row is one edge, pass --source-column and \
             --target-column"
        ));
    } else if find_best_fit(Role::Source).is_some() {
        return Ok(());
    } else if has_label_header && layout.width == 2 && !is_bipartite {
        message!(
            "it holds labels ({}); if it is an edge list, pass --source-column and --target-column",
            layout.describe_columns()
        )
    } else if has_fractions(0) || (has_fractions(1) && layout.header.is_none()) {
        message!(
            "its ids are fractions, as in a table of values, or of points for --points; if it is an \
             edge list, pass --source-column and --target-column"
        )
    } else {
        return Ok(());
    };
    layout.reject(message!("this is not a graph: {}", reason))
}

/// Fails if the header is more likely an edge with a blank first cell: it has numbers, and they are
/// not the 0, 1, 2 that pandas writes after its index.
pub(super) fn reject_numeric_header(layout: &Layout) -> Result<()> {
    let Some([first, names @ ..]) = layout.header.as_deref() else { return Ok(()) };
    let is_data = |(index, name): (usize, &String)| is_number(name) && *name != index.to_string();
    if !first.is_empty() || !names.iter().enumerate().any(is_data) {
        return Ok(());
    }
    layout.reject(message!(
        "column 1 of the first row is blank: fill it in, or pass --header if that row names the \
         columns"
    ))
}

/// The first word of a KONECT file: `sym`, `asym` or `bip`.
pub(super) fn get_konect_kind(layout: &Layout) -> Option<&str> {
    layout.comments.first()?.strip_prefix('%')?.split_whitespace().next()
}

/// Whether rows and columns have the same names, and the diagonal has one value.
fn is_adjacency_matrix(layout: &Layout) -> bool {
    let names = (1..layout.width).map(|column| layout.name(column));
    let diagonal = layout.sample.iter().enumerate().map(|(row, cells)| cells.get(row + 1));
    layout.width > 2
        && names.take(20).eq(layout.cells(0).take(20))
        // pandas calls the columns of an edge list 0, 1 and 2 as well.
        && (layout.width > 4 || diagonal.collect::<HashSet<_>>().len() == 1)
}
