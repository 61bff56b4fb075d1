//! Converting an Arrow array to a [`Column`].

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::cells::{
    CellError, build_type_error, for_each_text, is_timestamp, list_keys, split_lists, to_numbers,
};
use crate::dataset::Column;
use crate::io::column_builder::{MIN_LONG_INTEGER, TextBuilder};
use crate::util::message::message;

/// An array without a value, whose type is unknown, becomes missing numbers.
pub(crate) fn to_column(array: &dyn Array) -> Result<Column, CellError> {
    let data_type = array.data_type();
    if let Some(booleans) = array.as_boolean_opt() {
        return Ok(Column::Booleans(booleans.iter().collect()));
    } else if let Some((items, ranges)) = split_lists(array) {
        let is_numeric = items.data_type().is_numeric() || items.data_type().is_null();
        let items = to_numbers(&items).filter(|_| is_numeric);
        return build_vectors(&items.ok_or_else(|| build_type_error(array))?, &ranges);
    }
    let Some(numbers) = to_numbers(array) else { return to_text_column(array) };
    if numbers.iter().fold(false, |any, number| any | (number.abs() >= MIN_LONG_INTEGER)) {
        if let Some(row) = numbers.iter().position(|number| number.is_infinite()) {
            return Err((Some(row), "is infinite".into()));
        } else if data_type.is_integer() || matches!(data_type, DataType::Decimal128(_, 0)) {
            return to_text_column(array);
        }
    }
    Ok(if is_timestamp(data_type) { Column::Timestamps(numbers) } else { Column::Numbers(numbers) })
}

/// The cells as text, whatever their type.
pub(crate) fn to_text_column(array: &dyn Array) -> Result<Column, CellError> {
    let mut text = TextBuilder::default();
    let dictionary =
        array.as_any_dictionary_opt().filter(|dictionary| dictionary.values().len() <= array.len());
    let Some(dictionary) = dictionary else {
        for_each_text(array, &mut |cell| text.push(cell))?;
        return Ok(text.into_column());
    };
    for_each_text(dictionary.values(), &mut |cell| text.push(cell))?;
    let mut codes = list_keys(dictionary.keys(), Column::MISSING);
    for code in &mut codes {
        *code = text.codes.get(*code as usize).copied().unwrap_or(Column::MISSING);
    }
    Ok(Column::Text { codes, values: text.values })
}

/// An empty list is a missing vector.
fn build_vectors(items: &[f64], ranges: &[Range<usize>]) -> Result<Column, CellError> {
    let Some(width) = ranges.iter().map(Range::len).find(|&length| length > 0) else {
        return Ok(Column::Numbers(vec![f64::NAN; ranges.len()]));
    };
    let mut values = Vec::with_capacity(items.len());
    for (row, range) in ranges.iter().enumerate() {
        if !range.is_empty() && range.len() != width {
            let problem =
                message!("has a list of length {}, after lists of length {}", range.len(), width);
            return Err((Some(row), problem));
        }
        values.extend(items[range.clone()].iter().map(|&item| item as f32));
        values.resize((row + 1) * width, f32::NAN);
    }
    match values.iter().position(|value| value.is_infinite()) {
        Some(index) => {
            Err((Some(index / width), "has an item that is infinite as a 32-bit float".into()))
        }
        None => Ok(Column::Vectors { values, width }),
    }
}
