//! Schema detection for point tables: the id, label and coordinate columns.

use std::collections::HashSet;

use super::named::PointColumns;
use super::numbers::{is_float_literal, parse_coordinate};
use super::rows::Purpose;
use crate::io::labels::find_status_column;
use crate::io::options::ReadOptions;
use crate::io::spelling::parse_integer;
use crate::io::table::{Layout, NameMatch, Role, SPACES, split_words};
use crate::util::error::{Result, format_count};
use crate::util::message::message;

/// An unnamed first column is an id if it holds consecutive integers for at least this many rows.
pub(super) const MIN_COUNTER_ROWS: usize = 8;

pub(super) struct PointSchema {
    pub id: Option<usize>,
    /// The side of each id, in a bipartite graph.
    pub side: Option<usize>,
    pub label: Option<usize>,
    /// The `status` of a result that was joined to the points.
    pub status: Option<usize>,
    pub coordinates: Vec<usize>,
    /// The columns that are blank in the sample, and must be blank in every row.
    pub blank: Vec<usize>,
    /// Further ids, which are not coordinates either.
    unused_ids: Vec<usize>,
    /// The columns of labels beside features or predictions.
    unused_labels: Vec<usize>,
    pub width: usize,
}

impl PointSchema {
    /// `named_index` is a column that the file's metadata declares as its index.
    pub fn detect(
        layout: &Layout,
        options: &ReadOptions,
        selection: &PointColumns,
        purpose: Purpose<'_>,
        named_index: Option<usize>,
    ) -> Result<Self> {
        let resolve_columns = |flag: &'static str, names: &[String]| -> Result<Vec<usize>> {
            names
                .iter()
                .filter_map(|name| layout.find_requested_column(flag, Some(name)).transpose())
                .collect()
        };
        let (only, ignored) = (
            resolve_columns("--use-column", &selection.only)?,
            resolve_columns("--ignore-column", &selection.ignore)?,
        );
        let id = layout.find_requested_column("--id-column", options.node_column.as_deref())?;
        let label = match &options.value_column {
            Some(name) => layout.find_requested_column("--value-column", Some(name))?,
            None => {
                layout.find_requested_column("--label-column", options.label_column.as_deref())?
            }
        };
        let is_free = |column: &usize| {
            !only.contains(column) && !ignored.contains(column) && id != Some(*column)
        };
        let side = layout.find_side_column(options).filter(is_free);
        let id = id.or(layout.find_side_id_column(options).filter(is_free));
        let mut assigned: Vec<usize> =
            only.iter().chain(&ignored).chain(&id).chain(&side).chain(&label).copied().collect();
        assigned.sort_unstable();
        if let Some(duplicate) = assigned.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(layout
                .origin
                .build_error(format!("{} is chosen twice", layout.describe_column(duplicate[0]))));
        }
        let width = compute_modal_width(layout).max(assigned.last().map_or(0, |last| last + 1));
        let (mut unassigned, blank): (Vec<_>, Vec<_>) = (0..width)
            .filter(|column| !assigned.contains(column))
            .partition(|&column| layout.is_filled(column));

        // As a coordinate, an id would add noise and a label would cause target leakage.
        let label = label.or_else(|| {
            let mut columns = unassigned.iter().copied().filter(|&column| is_label(layout, column));
            match purpose {
                Purpose::Points => columns.next(),
                // Beside `label`, a `class` or `category` is a feature.
                _ => columns
                    .min_by_key(|&column| find_label_name(layout, column))
                    .filter(|_| purpose.has_labels()),
            }
        });
        let unused_labels = find_unused_labels(layout, &unassigned, &only, purpose)?;
        let status =
            label.iter().chain(&unused_labels).find_map(|&label| find_status_column(layout, label));
        unassigned.retain(|&column| {
            ![label, status].contains(&Some(column)) && !unused_labels.contains(&column)
        });
        // The confidence and scores of a joined result are derived from the labels.
        let keeps_scores = matches!(purpose, Purpose::Predictions { .. });
        let is_output =
            |name: &str| name == "confidence" || (name.starts_with("score_") && !keeps_scores);
        unassigned.retain(|&column| status.is_none() || !is_output(layout.name(column)));
        let has_integer_ids =
            id.is_none() && only.is_empty() && detect_integer_ids(layout, &unassigned)?;
        let (mut unused_ids, mut coordinates): (Vec<_>, Vec<_>) =
            unassigned.into_iter().partition(|&column| {
                is_id(layout, column, true)
                    || (has_integer_ids && column == 0)
                    || Some(column) == named_index
            });
        // A column named "id" is the id column even with duplicates, which are then an error.
        let may_name_rows = |&column: &usize| {
            is_key(layout, column)
                || matches!(
                    Role::Node.match_name(layout.name(column)),
                    Some(NameMatch::Whole(0..=3))
                )
        };
        let keys: Vec<usize> = unused_ids.iter().copied().filter(may_name_rows).collect();
        let named: Vec<usize> =
            keys.iter().copied().filter(|&column| !layout.is_index(column)).collect();
        let id = id
            .or(layout.find_best_column(Role::Node, &named).map(|best| best.1))
            .or(keys.first().copied());
        unused_ids.retain(|&column| Some(column) != id);
        // Beside the id column, a first column of distinct text may be dates, so the encoder decides.
        let is_undeclared = named_index.is_none() && !is_id(layout, 0, false);
        if purpose.allows_text() && unused_ids.first() == Some(&0) && is_undeclared {
            coordinates.insert(0, unused_ids.remove(0));
        }
        if !only.is_empty() {
            (coordinates, unused_ids) = (only, Vec::new());
        }
        if coordinates.is_empty() {
            let columns = layout.describe_columns();
            return Err(layout.origin.build_error(message!(
                "no column is left for {}s ({}): pass --use-column",
                purpose.get_column_noun(),
                columns
            )));
        }
        Ok(Self { id, side, label, status, coordinates, blank, unused_ids, unused_labels, width })
    }

    pub fn describe(&self, layout: &Layout, noun: &str, column_noun: &str) -> String {
        let mut parts = vec![match self.coordinates[..] {
            [only] => format!("{column_noun}s from {}", layout.describe_column(only)),
            [first, .., last] => format!(
                "{} from {} to {}",
                format_count(self.coordinates.len(), column_noun),
                layout.describe_column(first),
                layout.describe_column(last)
            ),
            [] => unreachable!("there is a coordinate"),
        }];
        parts.extend(self.id.map(|column| format!("ids from {}", layout.describe_column(column))));
        parts.extend(
            self.label.map(|column| format!("{noun}s from {}", layout.describe_column(column))),
        );
        parts.extend(
            self.unused_ids
                .iter()
                .map(|&column| format!("{} left out as an id", layout.describe_column(column))),
        );
        let describe_label =
            |&column: &usize| format!("{} left out as a label", layout.describe_column(column));
        parts.extend(self.unused_labels.iter().map(describe_label));
        parts.join(", ")
    }
}

/// Without a header, the most frequent row length, so that the error points at the ragged row.
fn compute_modal_width(layout: &Layout) -> usize {
    let mut lengths: Vec<usize> = layout.sample.iter().map(Vec::len).collect();
    lengths.sort_unstable();
    let commonest =
        lengths.chunk_by(usize::eq).max_by_key(|run| (run.len(), run[0] == layout.sample[0].len()));
    commonest.filter(|_| layout.header.is_none()).map_or(layout.width, |run| run[0])
}

fn is_label(layout: &Layout, column: usize) -> bool {
    find_label_name(layout, column).is_some()
}

/// The rank of a column's name among the names of labels, the most specific first.
fn find_label_name(layout: &Layout, column: usize) -> Option<usize> {
    let names = ["label", "labels", "target", "class", "category"];
    names.iter().position(|name| name.eq_ignore_ascii_case(layout.name(column)))
}

/// The columns among `unassigned` that would leak the labels into features or predictions.
fn find_unused_labels(
    layout: &Layout,
    unassigned: &[usize],
    only: &[usize],
    purpose: Purpose<'_>,
) -> Result<Vec<usize>> {
    let mut columns = unassigned.to_vec();
    match purpose {
        Purpose::Points | Purpose::Table | Purpose::Batches => columns.clear(),
        Purpose::Predictions { classes } => columns.retain(|&column| {
            is_label(layout, column) && classes.position(layout.name(column)).is_none()
        }),
        Purpose::Features { label_column } => {
            let label = layout.find_requested_column("--label-column", label_column).ok().flatten();
            if let Some(column) = label.filter(|column| only.contains(column)) {
                return layout.reject(message!(
                    "{} holds the labels, so it cannot be a feature: remove it from --use-column",
                    layout.describe_column(column)
                ));
            }
            let has_x =
                (0..layout.width).any(|column| layout.name(column).eq_ignore_ascii_case("x"));
            columns.retain(|&column| {
                let words = split_words(layout.name(column));
                let is_label_word = |word: &String| ["label", "class", "target"].contains(&&**word);
                Some(column) == label
                    || is_label(layout, column)
                    || words.iter().any(is_label_word)
                    || (words == ["y"] && !has_x)
            });
        }
    }
    Ok(columns)
}

/// With `accepts_text_key`, a first column of distinct text is an id whatever its name.
fn is_id(layout: &Layout, column: usize, accepts_text_key: bool) -> bool {
    let name = layout.name(column);
    let is_text = || {
        !layout.cells(column).any(|cell| parse_coordinate(cell.as_bytes(), None).is_ok())
            && !layout.is_numeric(column)
    };
    let is_integral = || {
        !layout.is_numeric(column)
            || layout.cells(column).all(|cell| !cell.contains(['.', ',']) || cell.ends_with(".0"))
    };
    let ends_in_id =
        ["_id", " id", "-id", ".id"].iter().any(|end| name.to_lowercase().ends_with(end))
            || name.ends_with("Id")
            || name.ends_with("ID") && name.contains(char::is_lowercase);
    let has_id_name = match Role::Node.match_name(name) {
        // Names after node, id, vertex and name, such as key and index, can also be features.
        Some(NameMatch::Whole(0..=4)) => true,
        Some(NameMatch::Whole(_)) => is_key(layout, column) && is_integral(),
        _ => ends_in_id,
    };
    let is_row_counter = || {
        layout.header.is_none()
            && layout.width > 1
            && layout.sample.len() >= MIN_COUNTER_ROWS
            && layout.is_counter(0)
    };
    has_id_name
        // R calls its row names `X`, but `x` is a coordinate.
        || (layout.is_index(column) && name != "x")
        || (column == 0 && (is_row_counter() || (accepts_text_key && is_text() && is_key(layout, column))))
}

/// Whether a table without a header starts with distinct integers that are ids, before columns of
/// floats, as node2vec writes them. It fails where they could as well be a coordinate.
fn detect_integer_ids(layout: &Layout, unassigned: &[usize]) -> Result<bool> {
    /// This many floats after one integer are an embedding.
    const EMBEDDING_DIMENSION: usize = 8;
    /// A measurement would probably repeat within this many rows.
    const DISTINCT_ROWS: usize = 50;

    let ([0, others @ ..], None) = (unassigned, &layout.header) else { return Ok(false) };
    let Some(mut ids) = layout.cells(0).map(parse_integer).collect::<Option<Vec<_>>>() else {
        return Ok(false);
    };
    let has_floats = |&column: &usize| {
        layout.is_numeric(column) && layout.cells(column).any(|c| is_float_literal(c.as_bytes()))
    };
    let is_candidate = ids.len() > 2 && ids.iter().all(|&id| id >= 0) && is_key(layout, 0);
    if !is_candidate
        || others.is_empty()
        || !others.iter().all(has_floats)
        || is_id(layout, 0, true)
    {
        return Ok(false);
    }
    ids.sort_unstable();
    let is_whitespace_separated = matches!(layout.dialect.separator, SPACES | b'\t');
    let is_permutation = ids[0] <= 1 && ids[ids.len() - 1] - ids[0] == ids.len() as i64 - 1;
    let is_long = ids.len() >= DISTINCT_ROWS;
    if (is_permutation && (is_whitespace_separated || !layout.is_counter(0)))
        || (others.len() >= EMBEDDING_DIMENSION && (is_whitespace_separated || is_long))
    {
        return Ok(true);
    } else if !is_whitespace_separated && !is_long {
        return Ok(false);
    }
    Err(layout.origin.build_error(message!(
        "column 1 holds distinct integers and the others floats, so it may be ids or a coordinate: \
         pass --id-column=1 for ids, or else list all coordinates in --use-column"
    )))
}

/// Whether no cell of a column repeats in the sample, or is blank.
fn is_key(layout: &Layout, column: usize) -> bool {
    layout.cells(column).collect::<HashSet<_>>().len() == layout.sample.len()
}
