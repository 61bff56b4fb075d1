//! Accumulating the ids and the cells of a table, whether it is text or Arrow.

use super::columns::{MIN_COUNTER_ROWS, PointSchema};
use super::named::{PointColumns, finish_labels, get_target_kind};
use super::numbers::FloatBuffer;
use super::rows::{MatrixLayout, NumericRows, Purpose};
use crate::dataset::Column;
use crate::io::column_builder::ColumnBuilder;
use crate::io::interner::Interner;
use crate::io::labels::{LabelCollector, find_missing_id};
use crate::io::options::ReadOptions;
use crate::io::sides::SideHints;
use crate::io::spelling::quote_text;
use crate::io::table::Layout;
use crate::io::text::LineError;
use crate::util::error::Result;
use crate::util::message::message;

/// Stores a compact matrix until it is given columns, and columns from then on.
#[derive(Default)]
pub(super) struct CellCollector {
    numbers: FloatBuffer,
    builders: Vec<ColumnBuilder>,
    pub column_count: usize,
    pub row_count: usize,
}

impl CellCollector {
    /// Whether no columns were given so far, as [`CellCollector::push_matrix`] requires.
    pub fn is_matrix(&self) -> bool {
        self.builders.is_empty()
    }

    pub fn push_matrix(&mut self, numbers: &[f64], column_count: usize) {
        self.numbers.extend(numbers);
        (self.column_count, self.row_count) =
            (column_count, self.row_count + numbers.len() / column_count);
    }

    /// The error has the index of a column whose type changed, and the two types.
    pub fn push_columns(&mut self, columns: Vec<Column>) -> Result<(), (usize, String)> {
        if self.is_matrix() {
            let mut earlier = vec![Vec::new(); columns.len()];
            for (value, column) in
                std::mem::take(&mut self.numbers).iter().zip((0..columns.len()).cycle())
            {
                earlier[column].push(value);
            }
            self.builders = earlier
                .into_iter()
                .map(|cells| ColumnBuilder::Other(Column::Numbers(cells)))
                .collect();
        }
        (self.column_count, self.row_count) =
            (columns.len(), self.row_count + columns[0].row_count());
        let mut pairs = self.builders.iter_mut().zip(columns).enumerate();
        pairs.try_for_each(|(index, (builder, column))| {
            builder.append(column).map_err(|problem| (index, problem))
        })
    }

    /// The cells of a column, if they are numbers.
    pub fn list_numbers(&self, column: usize) -> Option<Box<dyn Iterator<Item = f64> + '_>> {
        match self.builders.get(column) {
            None => {
                Some(Box::new(self.numbers.iter().skip(column).step_by(self.column_count.max(1))))
            }
            Some(ColumnBuilder::Other(Column::Numbers(cells))) => {
                Some(Box::new(cells.iter().copied()))
            }
            Some(_) => None,
        }
    }

    pub fn into_rows(self) -> NumericRows {
        let layout = match self.is_matrix() {
            true => MatrixLayout::Text,
            false => MatrixLayout::Columns(
                self.builders.into_iter().map(ColumnBuilder::into_column).collect(),
            ),
        };
        NumericRows::new(self.numbers, layout, (self.row_count, self.column_count))
    }
}

/// The rows of a table that were read so far.
pub(super) struct RowCollector<'a> {
    layout: &'a Layout,
    schema: &'a PointSchema,
    purpose: Purpose<'a>,
    pub cells: CellCollector,
    /// The id and the line number of each row.
    ids: Interner,
    lines: Vec<usize>,
    pub labels: LabelCollector,
    pub notes: Vec<String>,
}

impl<'a> RowCollector<'a> {
    pub fn new(
        layout: &'a Layout,
        schema: &'a PointSchema,
        options: &ReadOptions,
        purpose: Purpose<'a>,
    ) -> Self {
        let (target_kind, mut notes) = (get_target_kind(options), layout.notes.clone());
        let description = schema.describe(layout, target_kind.noun(), purpose.get_column_noun());
        notes.push(layout.origin.format_note(description));
        let mut labels = LabelCollector::new(&layout.origin, target_kind, options);
        labels.decimal = layout.dialect.decimal.or(labels.decimal);
        schema.status.inspect(|_| labels.mark_as_result());
        let (cells, ids, lines) = (CellCollector::default(), Interner::new(), Vec::new());
        Self { layout, schema, purpose, cells, ids, lines, labels, notes }
    }

    pub fn push_id(&mut self, column: usize, id: &str, line: usize) -> Result<()> {
        self.register_id(id, line).map_err(|problem| {
            let problem = message!("{}: {}", self.layout.describe_column(column), problem);
            self.layout.origin.build_line_error(line, problem)
        })
    }

    fn register_id(&mut self, id: &str, line: usize) -> Result<(), LineError> {
        if id.is_empty() {
            return Err("the row has no id".into());
        }
        let number = self.ids.intern(id).map_err(LineError::from)?;
        if let Some(previous_line) = self.lines.get(number as usize) {
            let advice = match self.purpose.has_labels() {
                true => "make the ids differ, or pass --ignore-column to number the rows instead",
                false => "keep one row for each node",
            };
            let previous = self.layout.origin.describe_line(*previous_line);
            return Err(message!(
                "the id {} is on {} too: {}",
                quote_text(id),
                previous,
                message!(advice)
            ));
        }
        self.lines.push(line);
        Ok(())
    }

    pub fn finish(self, options: &ReadOptions, selection: &PointColumns) -> Result<NumericRows> {
        let Self { layout, schema, purpose, cells, ids, lines, labels, notes } = self;
        if let Some(row) = find_missing_id(ids.iter()) {
            let problem =
                format!("the row has no id: {} is a missing value", quote_text(ids.name(row)));
            return Err(layout.origin.build_line_error(lines[row], problem));
        } else if !purpose.has_labels() && schema.id.is_none() && selection.only.is_empty() {
            check_first_column_is_not_id(layout, schema.coordinates[0], &cells)?;
        }
        // A column of vectors that was flattened leaves its numbers without names.
        let has_names = layout.header.is_some() && cells.column_count == schema.coordinates.len();
        let get_name = |&column: &usize| match purpose {
            Purpose::Predictions { .. } => layout.name(column).to_owned(),
            _ => layout.get_name_or_position(column),
        };
        let mut side_hints = SideHints::default();
        side_hints.set_columns(layout, schema.id, schema.side);
        Ok(NumericRows {
            side_hints,
            ids: schema.id.map(|_| ids.into_names(true)),
            has_unnamed_ids: options.node_column.is_none()
                && schema.id.is_some_and(|id| !layout.has_name(id) || layout.is_index(id)),
            column_names: has_names.then(|| schema.coordinates.iter().map(get_name).collect()),
            labels: finish_labels(labels, options)?,
            notes,
            ..cells.into_rows()
        })
    }
}

/// Fails if the first column is a permutation of the row numbers, since matching the rows to nodes
/// by position would then probably be wrong.
fn check_first_column_is_not_id(
    layout: &Layout,
    column: usize,
    cells: &CellCollector,
) -> Result<()> {
    let mut is_seen = vec![false; cells.row_count + 1];
    let is_new_id = |value: f64| {
        let entry = is_seen.get_mut(value as usize).filter(|_| value as usize as f64 == value);
        entry.is_some_and(|entry| !std::mem::replace(entry, true))
    };
    if cells.row_count < MIN_COUNTER_ROWS
        || !cells.list_numbers(0).is_some_and(|mut numbers| numbers.all(is_new_id))
    {
        return Ok(());
    }
    layout.reject(message!(
        "{} holds each row number once, so it may be node ids: pass --id-column={} if it is, or \
         else list the columns in --use-column",
        layout.describe_column(column),
        column + 1
    ))
}
