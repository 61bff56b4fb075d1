//! Converts the Arrow arrays of an edge list to a collector's batch.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_schema::DataType;
use num_traits::ToPrimitive;

use super::collector::{Batch, Collector};
use super::columns::EdgeColumns;
use super::entries::{is_upward, orient_downward};
use super::missing_ids::MissingIds;
use super::weights::{check_weight, describe_weight_error, parse_weight};
use crate::graph::MAX_NODES;
use crate::io::arrow::{CellError, format_cells, format_ids, list_keys, to_numbers};
use crate::io::spelling::{MAX_NAME_BYTES, quote_text};
use crate::io::string_arena::StringArena;
use crate::io::table::{Cell, Layout};
use crate::io::text::LineError;
use crate::util::error::{Error, Result};
use crate::util::message::message;

pub(super) struct BatchParser<'a> {
    pub layout: &'a Layout,
    pub columns: &'a EdgeColumns,
    /// The column of `layout` that each array of a batch holds.
    pub used_columns: &'a [usize],
    pub missing_ids: MissingIds,
    /// Whether each end is nullable. If it is not, a string such as `NA` is a name.
    pub is_nullable: [bool; 2],
    /// Whether ids keep their spelling, so that they equal those of the caller's data frame.
    pub is_verbatim: bool,
}

/// A column as text. A dictionary keeps its keys, so that each entry is interned once.
#[derive(Default)]
struct TextCells {
    values: StringArena,
    keys: Option<Vec<u32>>,
}

impl TextCells {
    fn new(array: &dyn Array) -> Result<Self, CellError> {
        let dictionary = array.as_any_dictionary_opt();
        let Some(dictionary) = dictionary.filter(|it| it.values().len() < array.len()) else {
            return Ok(Self { values: format_ids(array)?, keys: None });
        };
        let mut values = format_ids(dictionary.values())?;
        let null_key = values.len() as u32;
        values.push(b"");
        let mut keys = list_keys(dictionary.keys(), null_key);
        keys.iter_mut().for_each(|key| *key = null_key.min(*key));
        Ok(Self { values, keys: Some(keys) })
    }

    #[inline]
    fn get_key(&self, row: usize) -> Option<usize> {
        self.keys.as_ref().map(|keys| keys[row] as usize)
    }

    #[inline]
    fn get(&self, row: usize) -> Cell<'_> {
        Cell::unquoted(self.values.get_bytes(self.get_key(row).unwrap_or(row)))
    }
}

impl BatchParser<'_> {
    /// `first_row` is the number of rows of the table that precede `arrays`.
    pub fn parse(
        &self,
        arrays: &[ArrayRef],
        first_row: usize,
        collector: &Collector,
        batch: &mut Batch,
    ) -> Result<()> {
        collector.reset_batch(batch);
        let get_array = |column| &*arrays[self.used_columns.partition_point(|&at| at < column)];
        let build_error = |column, (_, problem): CellError| {
            let column = self.layout.describe_column(column);
            self.layout.origin.build_error(message!("{} {}", column, problem))
        };
        let read_text =
            |column| TextCells::new(get_array(column)).map_err(|error| build_error(column, error));
        let locate = |(row, problem): (usize, LineError)| -> Error {
            self.layout.origin.build_line_error(first_row + row + 1, problem)
        };
        let EdgeColumns { ends, ref weight, types, is_undirected, .. } = *self.columns;

        if collector.accepts_integers()
            && copy_integers(ends.map(get_array), &mut batch.edges.pairs)
        {
            if is_undirected {
                orient_downward(&mut batch.edges.pairs);
            }
        } else {
            batch.edges.clear();
            let cells = [read_text(ends[0])?, read_text(ends[1])?];
            self.push_names(&cells, arrays[0].len(), collector, batch).map_err(locate)?;
        }
        if let Some(column) = weight.column() {
            let weights = &mut batch.edges.weights;
            let parsed = parse_weights(get_array(column), weights);
            if let Err((row, problem)) = parsed.map_err(|error| build_error(column, error))? {
                let cells = [read_text(ends[0])?, read_text(ends[1])?];
                let names = cells.each_ref().map(|cells| cells.get(row).raw);
                return Err(locate((row, describe_weight_error(names, problem))));
            } else if weights.iter().all(|&weight| weight == 1.0) {
                weights.clear();
            }
        }
        if types.is_typed() {
            let names = types.edge_type.map(read_text).transpose()?;
            let directions = types.direction.map(read_text).transpose()?;
            for row in 0..arrays[0].len() {
                let cells = [&names, &directions]
                    .map(|cells| cells.as_ref().map(|cells| cells.get(row)).unwrap_or_default());
                let parsed = types.parse_cells(self.layout, cells, &mut batch.types);
                parsed.map_err(|problem| locate((row, problem)))?;
            }
        }
        collector.prepare_batch(batch);
        Ok(())
    }

    fn push_names(
        &self,
        ends: &[TextCells; 2],
        row_count: usize,
        collector: &Collector,
        batch: &mut Batch,
    ) -> Result<(), (usize, LineError)> {
        // For each dictionary entry, the index of its first occurrence among the ids of `batch`.
        let mut first_indices = ends
            .each_ref()
            .map(|end| vec![None; end.keys.as_ref().map_or(0, |_| end.values.len())]);
        for row in 0..row_count {
            let cells = [ends[0].get(row), ends[1].get(row)];
            let parse_id = |side| self.parse_id(cells, side).map_err(|problem| (row, problem));
            let names = [parse_id(0)?, parse_id(1)?];
            let is_reversed = self.columns.is_undirected && is_upward([&names[0], &names[1]]);
            let sides = if is_reversed { [1, 0] } else { [0, 1] };
            let earlier = [0, 1].map(|end| {
                let first = &mut first_indices[sides[end]][ends[sides[end]].get_key(row)?];
                first.or_else(|| first.replace((2 * row + end) as u32))
            });
            collector.push_repeated(batch, sides.map(|side| &*names[side]), earlier);
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_id<'t>(
        &self,
        cells: [Cell<'t>; 2],
        side: usize,
    ) -> Result<std::borrow::Cow<'t, [u8]>, LineError> {
        let cell = cells[side];
        let is_verbatim = self.is_verbatim && cell.raw.len() <= MAX_NAME_BYTES;
        let name = if is_verbatim { cell.raw.into() } else { cell.name()? };
        let describe_column = || self.layout.describe_column(self.columns.ends[side]);
        if name.is_empty() {
            Err(message!("an edge needs two nodes, but {} is null or blank", describe_column()))
        } else if self.is_nullable[side] && self.missing_ids.is_missing(&name, side) {
            Err(message!(
                "an edge needs two nodes, but {} has the missing value {}: delete the row, or \
                 declare the column non-nullable if it is the name of a node",
                describe_column(),
                quote_text(name)
            ))
        } else {
            Ok(name)
        }
    }
}

/// The fast path. Returns false unless all ids are integers from 0 to below [`MAX_NODES`].
fn copy_integers(ends: [&dyn Array; 2], pairs: &mut Vec<[u32; 2]>) -> bool {
    fn copy_end<T: ToPrimitive>(values: &[T], side: usize, pairs: &mut [[u32; 2]]) -> bool {
        let mut is_in_range = true;
        for (pair, value) in pairs.iter_mut().zip(values) {
            let value = value.to_i64().unwrap_or(-1) as u64;
            is_in_range &= value < MAX_NODES as u64;
            pair[side] = value as u32;
        }
        is_in_range
    }
    pairs.resize(ends[0].len(), [0; 2]);
    ends.into_iter().enumerate().all(|(side, array)| {
        downcast_integer_array!(
            array => array.null_count() == 0 && copy_end(array.values(), side, pairs),
            _ => false
        )
    })
}

/// Appends one weight a row. The inner error is that of a cell, and the outer of the column's type.
fn parse_weights(
    array: &dyn Array,
    weights: &mut Vec<f32>,
) -> Result<Result<(), (usize, LineError)>, CellError> {
    let to_number = |cell: Option<bool>| cell.map_or(f64::NAN, |cell| u8::from(cell).into());
    let numbers = match array.data_type() {
        DataType::Boolean => Some(array.as_boolean().iter().map(to_number).collect()),
        data_type if data_type.is_numeric() => to_numbers(array),
        _ => None,
    };
    let cells = if numbers.is_some() { StringArena::default() } else { format_cells(array)? };
    Ok((0..array.len()).try_for_each(|row| {
        let weight = match &numbers {
            Some(numbers) if numbers[row].is_nan() => Err("it is null or NaN".into()),
            Some(numbers) => Ok(numbers[row]),
            None => parse_weight(cells.get_bytes(row).trim_ascii(), None),
        };
        weights.push(weight.and_then(check_weight).map_err(|problem| (row, problem))?);
        Ok(())
    }))
}
