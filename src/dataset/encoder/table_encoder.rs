//! The fitted encoding of a whole table.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::column_encoder::ColumnEncoder;
use super::encoded_rows::EncodedRows;
use super::inference::{Inferred, Request, infer_encoder};
use crate::dataset::features::{FeatureOrigin, NodeFeatures};
use crate::dataset::table::{Column, Table};
use crate::util::error::{Error, Result, require, require_size};
use crate::util::message::message;
use crate::util::parallel::par_map;

/// The most columns that one note names.
const MAX_LISTED_COLUMNS: usize = 40;

/// Overrides of the inferred column types. A column is given by its name, or in a table without
/// names by its position counted from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnRoles {
    /// Columns of categories, even if they hold numbers or rarely repeat.
    pub categorical: Vec<String>,
    /// Columns of quantities, even if they look like ids or codes.
    pub numeric: Vec<String>,
    /// Columns to leave out. They still count where columns are matched by position.
    pub ignored: Vec<String>,
}

/// Turns the columns of a [`Table`] into numbers, in the same way for any later table.
///
/// A category becomes indicators (one-hot encoding), and a date its time, month, weekday and hour.
/// Ids and free text are left out. A matrix without column names is used as it is.
///
/// ```
/// use propagraph::table::{ColumnRoles, Encoder};
/// use propagraph::{Column, Table};
///
/// let table = Table::new([
///     ("name", Column::from_text(["Ada", "Bob", "Cy", "Di"])),
///     ("plan", Column::from_text(["basic", "pro", "pro", "basic"])),
/// ])?;
/// let (encoder, features, notes) = Encoder::fit(&table, &ColumnRoles::default())?;
/// assert_eq!(features.column_count(), 2);
/// assert_eq!(notes, ["categories: plan (2)", "left out: name (an id or free text)"]);
/// assert_eq!(encoder.encode(&Table::new([("plan", Column::from_text(["new"]))])?)?.node_count(), 1);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Encoder {
    input_width: usize,
    has_names: bool,
    first_index: Option<u32>,
    /// The position, name and encoder of each used column, or `None` to use a matrix as it is.
    columns: Option<Vec<(usize, String, ColumnEncoder)>>,
}

impl Encoder {
    /// Infers the column types. Returns the encoder, the encoded table, and notes on every column.
    pub fn fit<'a>(
        table: &Table<'a>,
        roles: &ColumnRoles,
    ) -> Result<(Self, NodeFeatures<'a>, Vec<String>)> {
        require(table.row_count() > 0, "the number of rows", 0, "at least 1")?;
        let (input_width, has_names) = (table.column_count(), table.column_names().is_some());
        let mut encoder =
            Self { input_width, has_names, first_index: table.first_index, columns: None };
        if let Some(matrix) =
            table.matrix().filter(|_| !has_names && *roles == ColumnRoles::default())
        {
            return Ok((encoder, matrix.clone(), Vec::new()));
        }
        let positions = || (1..=input_width).map(|position| position.to_string()).collect();
        let names: Vec<String> = table.column_names().map_or_else(positions, <[_]>::to_vec);
        check_roles(roles, &names)?;
        let columns = to_columns(table)?;
        let inferred = par_map(names.iter().zip(columns.iter()), |(name, column)| {
            if roles.ignored.contains(name) {
                return Ok(Inferred::LeftOut("ignored"));
            }
            let request = match (roles.categorical.contains(name), roles.numeric.contains(name)) {
                (true, _) => Request::Categorical,
                (_, true) => Request::Numeric,
                _ => Request::Infer,
            };
            infer_encoder(name, column, request)
        });
        let inferred = inferred.into_iter().collect::<Result<Vec<_>>>()?;
        let has_used_column = inferred.iter().any(|inferred| matches!(inferred, Inferred::Used(_)));
        let (mut used, mut left_out) = (Vec::new(), Vec::new());
        for (position, (name, inferred)) in names.into_iter().zip(inferred).enumerate() {
            match inferred {
                Inferred::Id(_) if has_used_column => left_out.push(format!("{name} (an id)")),
                Inferred::Used(encoder) | Inferred::Id(encoder) => {
                    used.push((position, name, encoder))
                }
                Inferred::LeftOut(reason) => left_out.push(format!("{name} ({reason})")),
            }
        }
        if used.is_empty() {
            return Err(Error::Unsupported(message!(
                "no column is usable: {}; embed free text first, or pass --categorical",
                list_columns(&left_out)
            )));
        }
        let mut notes = describe_columns(&used);
        notes.extend(
            (!left_out.is_empty()).then(|| format!("left out: {}", list_columns(&left_out))),
        );
        let features =
            encode_columns(&used, &columns, used.iter().map(|column| column.0).collect())?;
        encoder.columns = Some(used);
        Ok((encoder, features, notes))
    }

    /// Encodes new rows. Columns are matched by name if both tables have names, and else by position.
    /// An unseen category counts as missing.
    pub fn encode<'a>(&self, table: &Table<'a>) -> Result<NodeFeatures<'a>> {
        let names = table.column_names().filter(|_| self.has_names);
        if names.is_none() {
            let what =
                "the columns, which are matched by position as one table has no column names";
            require_size(what, self.input_width, table.column_count())?;
        }
        let Some(used) = &self.columns else {
            let number =
                ColumnEncoder::Number { has_missing_indicator: false, placeholders: Vec::new() };
            let describe = |position: usize| (position, (position + 1).to_string(), number.clone());
            return match (table.matrix(), table.columns()) {
                (Some(matrix), _) => Ok(matrix.clone()),
                (_, columns) => encode_columns(
                    &(0..self.input_width).map(describe).collect::<Vec<_>>(),
                    columns.unwrap_or_default(),
                    (0..self.input_width).collect(),
                ),
            };
        };
        let by_name = names.map(|names| names.iter().zip(0..).collect::<HashMap<_, usize>>());
        let find_column = |(position, name, _): &(usize, String, _)| {
            let found =
                by_name.as_ref().map_or(Some(*position), |by_name| by_name.get(name).copied());
            let problem = || format!("the table lacks the column {name:?}, which the model uses");
            found
                .filter(|&index| index < table.column_count())
                .ok_or_else(|| Error::Unsupported(problem().into()))
        };
        encode_columns(
            used,
            &to_columns(table)?,
            used.iter().map(find_column).collect::<Result<_>>()?,
        )
    }

    /// The name of each column that [`Encoder::encode`] reads, and whether it holds categories.
    /// `None` if columns are matched by position.
    pub fn required_columns(&self) -> Option<Vec<(&str, bool)>> {
        let columns = self.columns.as_ref().filter(|_| self.has_names)?.iter();
        let is_category = |encoder| matches!(encoder, &ColumnEncoder::Category { .. });
        Some(columns.map(|(_, name, encoder)| (name.as_str(), is_category(encoder))).collect())
    }

    /// The number of columns of the fitted table, including those that were left out.
    pub fn input_width(&self) -> usize {
        self.input_width
    }

    /// Whether the indices counted from 0 or from 1, if the fitted table was a LIBSVM file.
    pub fn first_index(&self) -> Option<u32> {
        self.first_index
    }

    /// The number of encoded columns.
    pub fn output_width(&self) -> usize {
        let widths = self.columns.iter().flatten().map(|column| column.2.width());
        widths.reduce(usize::saturating_add).unwrap_or(self.input_width)
    }
}

fn check_roles(roles: &ColumnRoles, names: &[String]) -> Result<()> {
    let mut requested = roles.categorical.iter().chain(&roles.numeric).chain(&roles.ignored);
    if let Some(name) = requested.find(|name| !names.contains(name)) {
        return Err(Error::Unsupported(message!(
            "there is no column {} among {}; one that was taken for ids or labels needs --use-column",
            format!("{name:?}"),
            list_columns(names)
        )));
    }
    let conflict = roles.numeric.iter().find(|name| roles.categorical.contains(name));
    conflict.map_or(Ok(()), |name| {
        Err(Error::Unsupported(message!("the column {} is both --categorical and --numeric", name)))
    })
}

/// The table's columns, which copies a matrix.
pub(super) fn to_columns<'a>(table: &'a Table<'_>) -> Result<Cow<'a, [Column]>> {
    let Some(matrix) = table.matrix() else {
        return Ok(table.columns().unwrap_or_default().into());
    };
    let (row_count, width) = (table.row_count(), table.column_count());
    crate::util::memory::check_memory_limit(row_count, width, 2 * size_of::<f64>())?;
    let mut columns: Vec<_> = (0..width).map(|_| Vec::with_capacity(row_count)).collect();
    let mut row = vec![0.0; width];
    for node in 0..row_count {
        matrix.read_dense(node, &mut row);
        columns.iter_mut().zip(&row).for_each(|(column, &value)| column.push(value));
    }
    Ok(columns.into_iter().map(Column::Numbers).collect())
}

fn encode_columns(
    used: &[(usize, String, ColumnEncoder)],
    columns: &[Column],
    indices: Vec<usize>,
) -> Result<NodeFeatures<'static>> {
    let encoded = par_map(used.iter().zip(indices), |((_, name, encoder), index)| {
        encoder.encode(name, &columns[index])
    });
    let rows = EncodedRows(
        encoded.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(),
    );
    let is_plain = |column: &(_, _, ColumnEncoder)| match column.2 {
        ColumnEncoder::Number { .. } => true,
        ColumnEncoder::Vector { .. } => used.len() == 1,
        _ => false,
    };
    let origin =
        if used.iter().all(is_plain) { FeatureOrigin::Matrix } else { FeatureOrigin::MixedColumns };
    Ok(NodeFeatures::from_valid_rows(
        (columns[0].row_count(), rows.width()),
        Arc::new(rows),
        origin,
    ))
}

fn describe_columns(used: &[(usize, String, ColumnEncoder)]) -> Vec<String> {
    let mut groups = ["numbers", "categories", "dates", "vectors"].map(|title| (title, Vec::new()));
    for (_, name, encoder) in used {
        let describe = |placeholders: &[String]| match placeholders {
            [] => name.clone(),
            _ => format!("{name} ({placeholders:?} read as missing)"),
        };
        let (group, description) = match encoder {
            ColumnEncoder::Number { placeholders, .. } => (0, describe(placeholders)),
            ColumnEncoder::Category { levels } => (1, format!("{name} ({})", levels.len())),
            ColumnEncoder::Date { placeholders, .. } => (2, describe(placeholders)),
            ColumnEncoder::Vector { width } => (3, format!("{name} ({width})")),
        };
        groups[group].1.push(description);
    }
    let groups = groups.iter().filter(|(_, names)| !names.is_empty());
    groups.map(|(title, names)| format!("{title}: {}", list_columns(names))).collect()
}

fn list_columns(names: &[String]) -> String {
    let listed = names[..names.len().min(MAX_LISTED_COLUMNS)].join(", ");
    match names.len().saturating_sub(MAX_LISTED_COLUMNS) {
        0 => listed,
        rest => format!("{listed} and {rest} more"),
    }
}
