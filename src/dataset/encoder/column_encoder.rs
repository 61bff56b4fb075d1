//! The fitted encoding of one column, and its application to new cells.

use std::borrow::Cow;
use std::collections::HashMap;

use super::cells::{
    DATE_FEATURE_COUNT, DATE_FORMATS, UNAMBIGUOUS_DATE_FORMATS, format_number_key,
    is_missing_marker, parse_number, parse_timestamp, to_category_key,
};
use super::encoded_rows::{EncodedColumn, NO_LEVEL};
use crate::dataset::table::Column;
use crate::util::error::{Error, Result};

/// The most categories of a column that get an indicator each. The others share a frequency.
pub const MAX_LEVEL_COUNT: usize = 64;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ColumnEncoder {
    /// `placeholders` are the words that stood for missing cells in fitting, as category keys.
    Number {
        has_missing_indicator: bool,
        placeholders: Vec<String>,
    },
    /// `format_index` is into [`DATE_FORMATS`]. Unambiguous formats are always accepted too.
    Date {
        format_index: usize,
        placeholders: Vec<String>,
    },
    /// The keys and their row counts, most frequent first.
    Category {
        levels: Vec<(String, u64)>,
    },
    Vector {
        width: usize,
    },
}

impl ColumnEncoder {
    /// The number of encoded columns.
    pub fn width(&self) -> usize {
        match self {
            Self::Number { has_missing_indicator, .. } => 1 + usize::from(*has_missing_indicator),
            Self::Date { .. } => DATE_FEATURE_COUNT,
            Self::Category { levels } => levels.len().min(MAX_LEVEL_COUNT + 1),
            Self::Vector { width } => *width,
        }
    }

    pub fn encode(&self, name: &str, column: &Column) -> Result<Vec<EncodedColumn>> {
        let build_error = |expected: &str, found: String| {
            let problem = format!("column {name:?} must hold {expected}, but it has {found}");
            Error::Unsupported(problem.into())
        };
        let is_blank = matches!(column, Column::Numbers(cells) if cells.iter().all(|x| x.is_nan()));
        let wrong_type = |expected| build_error(expected, describe_type(column));
        Ok(match (self, column) {
            (Self::Number { has_missing_indicator, placeholders }, _) => {
                let values = match column {
                    Column::Text { codes, values } => {
                        parse_cells(codes, values, placeholders, &parse_number)
                            .map_err(|word| build_error("numbers", format!("{word:?}")))?
                    }
                    _ => get_numbers(column).ok_or_else(|| wrong_type("numbers"))?.into_owned(),
                };
                let indicators = has_missing_indicator
                    .then(|| values.iter().map(|value| u8::from(value.is_nan()).into()).collect());
                [Some(values), indicators]
                    .into_iter()
                    .flatten()
                    .map(EncodedColumn::Values)
                    .collect()
            }
            (Self::Date { format_index, placeholders }, Column::Text { codes, values }) => {
                let indices = std::iter::once(*format_index).chain(UNAMBIGUOUS_DATE_FORMATS);
                let formats: Vec<_> = indices.filter_map(|index| DATE_FORMATS.get(index)).collect();
                let parse =
                    |text: &str| formats.iter().find_map(|format| parse_timestamp(text, format));
                let seconds = parse_cells(codes, values, placeholders, &parse)
                    .map_err(|word| build_error("dates", format!("{word:?}")))?;
                vec![EncodedColumn::Timestamps(seconds)]
            }
            (Self::Date { .. }, Column::Timestamps(cells) | Column::Numbers(cells))
                if is_blank || matches!(column, Column::Timestamps(_)) =>
            {
                vec![EncodedColumn::Timestamps(cells.clone())]
            }
            (Self::Date { .. }, _) => return Err(wrong_type("dates")),
            (Self::Category { levels }, _) => {
                let (codes, keys) =
                    list_category_keys(column).ok_or_else(|| wrong_type("categories"))?;
                encode_categories(levels, &codes, &keys)
            }
            (Self::Vector { width }, Column::Vectors { values, width: found })
                if width == found =>
            {
                vec![EncodedColumn::Vectors { values: values.clone(), width: *width }]
            }
            (Self::Vector { width }, _) => {
                return Err(wrong_type(&format!("vectors of length {width}")));
            }
        })
    }
}

fn describe_type(column: &Column) -> String {
    match column {
        Column::Numbers(_) => "numbers".into(),
        Column::Booleans(_) => "Booleans".into(),
        Column::Timestamps(_) => "dates".into(),
        Column::Text { .. } => "text".into(),
        Column::Vectors { width, .. } => format!("vectors of length {width}"),
    }
}

/// The cells of a column of numbers or Booleans.
pub fn get_numbers(column: &Column) -> Option<Cow<'_, [f64]>> {
    let to_number = |cell: &Option<bool>| cell.map_or(f64::NAN, |cell| u8::from(cell).into());
    match column {
        Column::Numbers(cells) => Some(cells.into()),
        Column::Booleans(cells) => Some(cells.iter().map(to_number).collect()),
        _ => None,
    }
}

/// Parses each dictionary entry once. The error is the first cell that is neither valid nor missing.
pub fn parse_cells<'a>(
    codes: &[u32],
    values: &'a [String],
    placeholders: &[String],
    parse: &dyn Fn(&str) -> Option<f64>,
) -> Result<Vec<f64>, &'a str> {
    let is_missing = |text: &str| {
        is_missing_marker(text)
            || to_category_key(text).is_some_and(|key| placeholders.contains(&key))
    };
    let parsed: Vec<_> = values
        .iter()
        .map(|text| parse(text).or_else(|| is_missing(text).then_some(f64::NAN)))
        .collect();
    let look_up = |&code: &u32| match parsed.get(code as usize) {
        Some(cell) => cell.ok_or_else(|| values[code as usize].as_str()),
        None => Ok(f64::NAN),
    };
    codes.iter().map(look_up).collect()
}

type CategoryKeys<'a> = (Cow<'a, [u32]>, Vec<Option<String>>);

/// Each row's index into a list of category keys, in which a missing marker is `None`.
pub fn list_category_keys(column: &Column) -> Option<CategoryKeys<'_>> {
    if let Column::Text { codes, values } = column {
        return Some((codes.into(), values.iter().map(|text| to_category_key(text)).collect()));
    }
    let (mut indices, mut keys) = (HashMap::new(), Vec::new());
    let encode = |number: &f64| {
        *indices.entry(number.to_bits()).or_insert_with(|| {
            keys.push((!number.is_nan()).then(|| format_number_key(*number)));
            keys.len() as u32 - 1
        })
    };
    Some((get_numbers(column)?.iter().map(encode).collect(), keys))
}

fn encode_categories(
    levels: &[(String, u64)],
    codes: &[u32],
    keys: &[Option<String>],
) -> Vec<EncodedColumn> {
    let indices: HashMap<_, _> =
        levels.iter().map(|level| level.0.as_str()).zip(0_usize..).collect();
    let by_code: Vec<_> = keys.iter().map(|key| indices.get(key.as_deref()?).copied()).collect();
    let rows = codes.iter().map(|&code| *by_code.get(code as usize)?);
    let to_level = |index: Option<usize>| {
        index.filter(|&index| index < MAX_LEVEL_COUNT).map_or(NO_LEVEL, |index| index as u8)
    };
    let width = levels.len().min(MAX_LEVEL_COUNT);
    let mut encoded =
        vec![EncodedColumn::OneHot { levels: rows.clone().map(to_level).collect(), width }];
    if levels.len() > MAX_LEVEL_COUNT {
        let to_log_count =
            |index: Option<usize>| index.map_or(0.0, |i| (levels[i].1 as f64).ln_1p());
        encoded.push(EncodedColumn::Values(rows.map(to_log_count).collect()));
    }
    encoded
}
