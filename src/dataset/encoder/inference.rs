//! Type inference: whether a column holds numbers, dates, categories, ids or free text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::cells::{
    DATE_FORMATS, is_missing_marker, is_zero_padded, parse_number, parse_timestamp, to_category_key,
};
use super::column_encoder::{ColumnEncoder, get_numbers, list_category_keys, parse_cells};
use crate::dataset::table::Column;
use crate::util::error::{Error, Result};
use crate::util::message::message;

/// The most distinct words, such as `unknown`, that can stand for missing numbers or dates.
const MAX_PLACEHOLDER_COUNT: usize = 3;
/// The fewest distinct numbers or dates beside which a word is a placeholder, not a category.
const MIN_VALUES_BESIDE_PLACEHOLDERS: usize = 12;
/// The fraction of missing cells from which missingness is a feature of its own.
const MIN_INDICATED_FRACTION: f64 = 0.01;
/// The fewest rows from which consecutive integers are ids.
const MIN_ID_ROWS: usize = 8;
/// The fewest rows from which ascending integers with gaps are ids.
const MIN_ASCENDING_ID_ROWS: usize = 50;
/// The fewest distinct values from which text that rarely repeats is left out.
const MIN_FREE_TEXT_VALUES: usize = 20;

/// How the user asked a column to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    Infer,
    Numeric,
    Categorical,
}

pub enum Inferred {
    Used(ColumnEncoder),
    /// A column of numbers that looks like an id, and its encoder if no other column is usable.
    Id(ColumnEncoder),
    /// The reason.
    LeftOut(&'static str),
}

pub fn infer_encoder(name: &str, column: &Column, request: Request) -> Result<Inferred> {
    match column {
        Column::Vectors { width, .. } => {
            Ok(Inferred::Used(ColumnEncoder::Vector { width: *width }))
        }
        Column::Timestamps(_) => {
            Ok(Inferred::Used(ColumnEncoder::Date { format_index: 0, placeholders: Vec::new() }))
        }
        _ if request == Request::Categorical => Ok(infer_categories(column, request)),
        Column::Text { codes, values } => infer_text(name, column, codes, values, request),
        _ => {
            let numbers = get_numbers(column).unwrap_or_default();
            Ok(infer_numbers(name, column, &numbers, Vec::new(), request))
        }
    }
}

fn infer_text(
    name: &str,
    column: &Column,
    codes: &[u32],
    values: &[String],
    request: Request,
) -> Result<Inferred> {
    let mut is_used = vec![false; values.len()];
    codes
        .iter()
        .filter(|&&code| code != Column::MISSING)
        .for_each(|&code| is_used[code as usize] = true);
    let words =
        values.iter().zip(is_used).filter(|(text, is_used)| *is_used && !is_missing_marker(text));
    let words: Vec<&str> = words.map(|(text, _)| text.as_str()).collect();
    let find_placeholders = |is_valid: &dyn Fn(&str) -> bool| {
        let others = words.iter().filter(|word| !is_valid(word)).take(MAX_PLACEHOLDER_COUNT + 1);
        let others: Vec<_> = others.filter_map(|word| to_category_key(word)).collect();
        let has_enough_values = words.len() - others.len() >= MIN_VALUES_BESIDE_PLACEHOLDERS;
        (others.is_empty() || (others.len() <= MAX_PLACEHOLDER_COUNT && has_enough_values))
            .then_some(others)
    };

    let is_code = words.iter().any(|word| is_zero_padded(word));
    let placeholders = find_placeholders(&|word| parse_number(word).is_some()).filter(|_| !is_code);
    if placeholders.is_some() || request == Request::Numeric {
        let placeholders = placeholders.unwrap_or_default();
        let numbers = parse_cells(codes, values, &placeholders, &parse_number).map_err(|word| {
            Error::Unsupported(format!("column {name:?} is not numeric: it has {word:?}").into())
        })?;
        return Ok(infer_numbers(name, column, &numbers, placeholders, request));
    }
    let mut dates: Vec<_> = (DATE_FORMATS.iter().enumerate())
        .filter_map(|(index, format)| {
            Some((index, find_placeholders(&|word| parse_timestamp(word, format).is_some())?))
        })
        .collect();
    dates.sort_by_key(|(_, placeholders)| placeholders.len());
    if let [(_, first), (_, second), ..] = &dates[..]
        && first.len() == second.len()
    {
        return Err(Error::Unsupported(message!(
            "the dates of column {}, such as {}, may start with the month or with the day: write \
             them as year-month-day, or pass --categorical={}",
            format!("{name:?}"),
            words[0],
            name
        )));
    }
    Ok(match dates.into_iter().next() {
        Some((format_index, placeholders)) => {
            Inferred::Used(ColumnEncoder::Date { format_index, placeholders })
        }
        None => infer_categories(column, request),
    })
}

fn infer_numbers(
    name: &str,
    column: &Column,
    numbers: &[f64],
    placeholders: Vec<String>,
    request: Request,
) -> Inferred {
    let missing_count = numbers.iter().filter(|number| number.is_nan()).count();
    if missing_count == numbers.len() {
        return Inferred::LeftOut("empty");
    }
    let has_missing_indicator =
        missing_count as f64 >= MIN_INDICATED_FRACTION * numbers.len() as f64;
    let encoder = ColumnEncoder::Number { has_missing_indicator, placeholders };
    let has_integers = numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0);
    if request == Request::Numeric || !has_integers {
        Inferred::Used(encoder)
    } else if has_id_name(name) {
        // A foreign key, such as `store_id`, is a category.
        match infer_categories(column, request) {
            Inferred::LeftOut(_) => Inferred::Id(encoder),
            categories => categories,
        }
    } else if missing_count == 0 && is_row_number(numbers) {
        Inferred::Id(encoder)
    } else {
        Inferred::Used(encoder)
    }
}

/// Whether `name` is `id` or ends with that word, as `user_id`, `User ID` and `CustomerId` do.
fn has_id_name(name: &str) -> bool {
    let name = name.trim();
    let Some((stem, suffix)) = name.split_at_checked(name.len().saturating_sub(2)) else {
        return false;
    };
    let starts_word =
        |last: char| !last.is_alphabetic() || (last.is_lowercase() && suffix.starts_with('I'));
    suffix.eq_ignore_ascii_case("id") && stem.chars().next_back().is_none_or(starts_word)
}

/// Whether the integers are consecutive in some order, or ascend with small gaps.
fn is_row_number(integers: &[f64]) -> bool {
    let (min, max) =
        integers.iter().fold((f64::MAX, f64::MIN), |(min, max), &x| (min.min(x), max.max(x)));
    let (count, span) = (integers.len(), max - min + 1.0);
    let is_ascending = || integers.is_sorted_by(|previous, next| previous < next);
    let is_distinct =
        || integers.iter().map(|x| x.to_bits()).collect::<HashSet<_>>().len() == count;
    (count >= MIN_ID_ROWS && span == count as f64 && is_distinct())
        || (count >= MIN_ASCENDING_ID_ROWS && span <= 10.0 * count as f64 && is_ascending())
}

fn infer_categories(column: &Column, request: Request) -> Inferred {
    let (codes, keys) = list_category_keys(column).unwrap_or_default();
    let mut counts = vec![0_u64; keys.len()];
    codes
        .iter()
        .filter(|&&code| code != Column::MISSING)
        .for_each(|&code| counts[code as usize] += 1);
    let mut merged = BTreeMap::new();
    for (key, count) in keys.into_iter().zip(counts).filter_map(|(key, count)| Some((key?, count)))
    {
        *merged.entry(key).or_insert(0) += count;
    }
    let mut levels: Vec<_> = merged.into_iter().filter(|level| level.1 > 0).collect();
    let (distinct_count, row_count) =
        (levels.len(), levels.iter().map(|level| level.1).sum::<u64>());
    // A category of one row cannot carry a label to another.
    levels.retain(|level| level.1 > 1);
    levels.sort_by_key(|level| Reverse(level.1));
    let rarely_repeats =
        distinct_count >= MIN_FREE_TEXT_VALUES && 2 * distinct_count as u64 > row_count;
    match row_count {
        0 => Inferred::LeftOut("empty"),
        _ if levels.is_empty() || (rarely_repeats && request != Request::Categorical) => {
            Inferred::LeftOut("an id or free text")
        }
        _ => Inferred::Used(ColumnEncoder::Category { levels }),
    }
}
