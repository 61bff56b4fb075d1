//! The cells of an Arrow array of any layout, as numbers or as text.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::timestamp_us_to_datetime;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, PrimitiveArray, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use num_traits::ToPrimitive;

use crate::io::ids::are_integer_ids;
use crate::io::string_arena::StringArena;
use crate::util::message::{Message, message};

/// A problem with an array, and its row if one cell causes it. It follows the column's name.
pub(crate) type CellError = (Option<usize>, Message);

pub(super) fn build_type_error(array: &dyn Array) -> CellError {
    (None, message!("has the unsupported type {}", array.data_type()))
}

/// Each value divided by `divisor`, or NaN for a null.
fn divide_values<T: ArrowPrimitiveType<Native: ToPrimitive>>(
    array: &dyn Array,
    divisor: f64,
) -> Vec<f64> {
    let values = array.as_primitive::<T>().values().iter();
    let mut numbers: Vec<f64> = values.map(|value| value.to_f64().unwrap_or(f64::NAN)).collect();
    if divisor != 1.0 {
        numbers.iter_mut().for_each(|number| *number /= divisor);
    }
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(|row| numbers[row] = f64::NAN);
    }
    numbers
}

/// The values of a numeric or temporal array, the latter in seconds. A null is NaN.
pub(crate) fn to_numbers(array: &dyn Array) -> Option<Vec<f64>> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    let power = |scale: i8| 10f64.powi(scale.into());
    Some(match *array.data_type() {
        DataType::Null => vec![f64::NAN; array.len()],
        DataType::Int8 => divide_values::<Int8Type>(array, 1.0),
        DataType::Int16 => divide_values::<Int16Type>(array, 1.0),
        DataType::Int32 => divide_values::<Int32Type>(array, 1.0),
        DataType::Int64 => divide_values::<Int64Type>(array, 1.0),
        DataType::UInt8 => divide_values::<UInt8Type>(array, 1.0),
        DataType::UInt16 => divide_values::<UInt16Type>(array, 1.0),
        DataType::UInt32 => divide_values::<UInt32Type>(array, 1.0),
        DataType::UInt64 => divide_values::<UInt64Type>(array, 1.0),
        DataType::Float16 => divide_values::<Float16Type>(array, 1.0),
        DataType::Float32 => divide_values::<Float32Type>(array, 1.0),
        DataType::Float64 => divide_values::<Float64Type>(array, 1.0),
        DataType::Decimal32(_, scale) => divide_values::<Decimal32Type>(array, power(scale)),
        DataType::Decimal64(_, scale) => divide_values::<Decimal64Type>(array, power(scale)),
        DataType::Decimal128(_, scale) => divide_values::<Decimal128Type>(array, power(scale)),
        DataType::Decimal256(_, scale) => divide_values::<Decimal256Type>(array, power(scale)),
        DataType::Date32 => divide_values::<Date32Type>(array, 1.0)
            .into_iter()
            .map(|days| days * 86_400.0)
            .collect(),
        DataType::Date64 => divide_values::<Date64Type>(array, 1e3),
        DataType::Timestamp(Second, _) => divide_values::<TimestampSecondType>(array, 1.0),
        DataType::Timestamp(Millisecond, _) => {
            divide_values::<TimestampMillisecondType>(array, 1e3)
        }
        DataType::Timestamp(Microsecond, _) => {
            divide_values::<TimestampMicrosecondType>(array, 1e6)
        }
        DataType::Timestamp(Nanosecond, _) => {
            // Whole seconds are split off, since nanoseconds since 1970 exceed the mantissa.
            let to_seconds =
                |count: i64| (count / 1_000_000_000) as f64 + (count % 1_000_000_000) as f64 / 1e9;
            let counts = array.as_primitive::<TimestampNanosecondType>().iter();
            counts.map(|count| count.map_or(f64::NAN, to_seconds)).collect()
        }
        DataType::Time32(Second) => divide_values::<Time32SecondType>(array, 1.0),
        DataType::Time32(Millisecond) => divide_values::<Time32MillisecondType>(array, 1e3),
        DataType::Time64(Microsecond) => divide_values::<Time64MicrosecondType>(array, 1e6),
        DataType::Time64(Nanosecond) => divide_values::<Time64NanosecondType>(array, 1e9),
        DataType::Duration(Second) => divide_values::<DurationSecondType>(array, 1.0),
        DataType::Duration(Millisecond) => divide_values::<DurationMillisecondType>(array, 1e3),
        DataType::Duration(Microsecond) => divide_values::<DurationMicrosecondType>(array, 1e6),
        DataType::Duration(Nanosecond) => divide_values::<DurationNanosecondType>(array, 1e9),
        _ => return None,
    })
}

/// The values of an integer array whose type fits in `i64`.
pub(crate) fn to_integers(array: &dyn Array) -> Option<Vec<Option<i64>>> {
    if *array.data_type() == DataType::UInt64 {
        return None;
    }
    downcast_integer_array!(
        array => Some(array.iter().map(|value| ToPrimitive::to_i64(&value?)).collect()),
        _ => None
    )
}

pub(super) fn is_timestamp(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
}

/// Each row's index into the values of a dictionary array, or `null_code`.
pub(crate) fn list_keys(keys: &dyn Array, null_code: u32) -> Vec<u32> {
    downcast_integer_array!(
        keys => keys.iter().map(|key| key.and_then(|key| key.to_u32()).unwrap_or(null_code)).collect(),
        _ => unreachable!("dictionary keys are integers")
    )
}

/// Calls `visit` with each cell as a CSV file would spell it. A null or NaN is blank.
pub(super) fn for_each_text(
    array: &dyn Array,
    visit: &mut impl FnMut(&str),
) -> Result<(), CellError> {
    fn visit_decimals<T: DecimalType>(array: &PrimitiveArray<T>, visit: &mut dyn FnMut(&str)) {
        let format = |row| array.is_valid(row).then(|| array.value_as_string(row));
        (0..array.len()).for_each(|row| visit(&format(row).unwrap_or_default()));
    }
    let visit_cell = |cell: Option<&str>| visit(cell.unwrap_or_default());
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().for_each(visit_cell),
        DataType::LargeUtf8 => array.as_string::<i64>().iter().for_each(visit_cell),
        DataType::Utf8View => array.as_string_view().iter().for_each(visit_cell),
        DataType::Boolean => {
            let format = |cell: Option<bool>| Some(if cell? { "True" } else { "False" });
            array.as_boolean().iter().map(format).for_each(visit_cell)
        }
        // Formatting a large dictionary for each batch would take quadratic time.
        DataType::Dictionary(..) if array.as_any_dictionary().values().len() > array.len() => {
            let dictionary = array.as_any_dictionary();
            let values = dictionary.values();
            for key in list_keys(dictionary.keys(), u32::MAX).into_iter().map(|key| key as usize) {
                match values.data_type() {
                    _ if key >= values.len() || values.is_null(key) => visit(""),
                    DataType::Utf8 => visit(values.as_string::<i32>().value(key)),
                    DataType::LargeUtf8 => visit(values.as_string::<i64>().value(key)),
                    DataType::Utf8View => visit(values.as_string_view().value(key)),
                    _ => visit(format_cells(&values.slice(key, 1))?.get(0)),
                }
            }
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let values = format_cells(dictionary.values())?;
            let get_value =
                |key: u32| ((key as usize) < values.len()).then(|| values.get(key as usize));
            list_keys(dictionary.keys(), u32::MAX).into_iter().map(get_value).for_each(visit_cell)
        }
        DataType::Decimal32(..) => visit_decimals(array.as_primitive::<Decimal32Type>(), visit),
        DataType::Decimal64(..) => visit_decimals(array.as_primitive::<Decimal64Type>(), visit),
        DataType::Decimal128(..) => visit_decimals(array.as_primitive::<Decimal128Type>(), visit),
        DataType::Decimal256(..) => visit_decimals(array.as_primitive::<Decimal256Type>(), visit),
        data_type if data_type.is_integer() => {
            let mut buffer = itoa::Buffer::new();
            downcast_integer_array!(
                array => array.iter().for_each(|value| visit(value.map_or("", |value| buffer.format(value)))),
                _ => unreachable!("the type is an integer")
            )
        }
        data_type => {
            let numbers = to_numbers(array).ok_or_else(|| build_type_error(array))?;
            numbers.into_iter().for_each(|number| visit(&format_number(number, data_type)));
        }
    }
    Ok(())
}

fn format_number(number: f64, data_type: &DataType) -> String {
    let time =
        is_timestamp(data_type).then(|| timestamp_us_to_datetime((number * 1e6).round() as i64));
    match (time.flatten(), data_type) {
        _ if number.is_nan() => String::new(),
        (Some(time), _) if number % 86_400.0 == 0.0 => time.date().to_string(),
        (Some(time), _) => time.to_string(),
        (None, DataType::Float16 | DataType::Float32) => (number as f32).to_string(),
        (None, _) => number.to_string(),
    }
}

pub(crate) fn format_cells(array: &dyn Array) -> Result<StringArena, CellError> {
    let mut cells = StringArena::default();
    for_each_text(array, &mut |cell| cells.push(cell.as_bytes()))?;
    Ok(cells)
}

/// [`format_cells`], which fails on floats that are too large to be exact ids.
pub(crate) fn format_ids(array: &dyn Array) -> Result<StringArena, CellError> {
    let mantissa_digits = match array.data_type() {
        DataType::Float16 => half::f16::MANTISSA_DIGITS,
        DataType::Float32 => f32::MANTISSA_DIGITS,
        DataType::Float64 => f64::MANTISSA_DIGITS,
        _ => return format_cells(array),
    };
    let mut ids = to_numbers(array).unwrap_or_default();
    ids.retain(|id| !id.is_nan());
    are_integer_ids(&ids, mantissa_digits)
        .map_err(|error| (None, message!("cannot hold ids: {}", error)))?;
    format_cells(array)
}

/// The items of a list array, and each row's range of them. A null has an empty range.
pub(crate) fn split_lists(array: &dyn Array) -> Option<(ArrayRef, Vec<Range<usize>>)> {
    let (items, offsets): (_, Vec<usize>) = match *array.data_type() {
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            (lists.values(), lists.value_offsets().iter().map(|&end| end as usize).collect())
        }
        DataType::LargeList(_) => {
            let lists = array.as_list::<i64>();
            (lists.values(), lists.value_offsets().iter().map(|&end| end as usize).collect())
        }
        DataType::FixedSizeList(_, width) => {
            let offsets = (0..=array.len()).map(|row| row * width as usize);
            (array.as_fixed_size_list().values(), offsets.collect())
        }
        _ => return None,
    };
    let first = offsets[0];
    let get_range =
        |row| offsets[row] - first..offsets[row + usize::from(array.is_valid(row))] - first;
    Some((
        items.slice(first, offsets[array.len()] - first),
        (0..array.len()).map(get_range).collect(),
    ))
}
