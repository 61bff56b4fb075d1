//! The columns of an Arrow schema as `DataFrame.to_csv` would write them: pandas' index comes first.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, Int64Array, StringArray};
use arrow_schema::{DataType, Schema};

/// Where the cells of a column come from.
#[derive(Debug, Clone)]
pub(crate) enum ColumnSource {
    Field(usize),
    /// A `RangeIndex`, which pandas stores only as metadata.
    Range {
        start: i64,
        step: i64,
        length: usize,
    },
    /// The value in a directory name `key=value`.
    Constant(Option<String>),
}

#[derive(Debug, Clone)]
pub(crate) struct SourceColumn {
    /// Blank for an unnamed index.
    pub name: String,
    pub data_type: DataType,
    pub source: ColumnSource,
    pub is_index: bool,
    pub is_nullable: bool,
}

impl SourceColumn {
    /// Whether this is pandas' default index, which only numbers the rows.
    pub fn is_default_index(&self) -> bool {
        self.name.is_empty() && matches!(self.source, ColumnSource::Range { start: 0, step: 1, .. })
    }

    /// The cells of these `rows`. `get_field` returns those of a stored column.
    pub fn get_array(
        &self,
        rows: Range<usize>,
        get_field: impl FnOnce(usize) -> ArrayRef,
    ) -> ArrayRef {
        match self.source {
            ColumnSource::Field(field) => match (get_field(field), &self.data_type) {
                // A dictionary that was decoded to its values still holds categories.
                (values, DataType::Dictionary(..)) if values.as_any_dictionary_opt().is_none() => {
                    Arc::new(DictionaryArray::new(
                        Int32Array::from_iter_values(0..values.len() as i32),
                        values,
                    ))
                }
                (array, _) => array,
            },
            ColumnSource::Range { start, step, .. } => {
                let values = rows.map(|row| start.wrapping_add(step.wrapping_mul(row as i64)));
                Arc::new(Int64Array::from_iter_values(values))
            }
            ColumnSource::Constant(ref value) => {
                let values = Arc::new(StringArray::from(vec![value.as_deref()]));
                Arc::new(DictionaryArray::new(Int32Array::from(vec![0; rows.len()]), values))
            }
        }
    }
}

pub(crate) fn list_columns(schema: &Schema) -> Vec<SourceColumn> {
    let metadata = schema.metadata().get("pandas").map_or("", String::as_str);
    let index =
        find_json_value(metadata, "index_columns").and_then(split_json_list).unwrap_or_default();
    let mut columns: Vec<_> = index.iter().filter_map(|entry| parse_range_index(entry)).collect();
    let index_names: Vec<_> = index.iter().filter_map(|entry| parse_json_string(entry)).collect();
    for (position, field) in schema.fields().iter().enumerate() {
        let level =
            field.name().strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
        let mut name = if level.is_some() { String::new() } else { field.name().clone() };
        if let Some(level) = level.filter(|&level| level != "0") {
            _ = write!(name, "Unnamed: 0.{level}");
        }
        let is_index = level.is_some() || index_names.contains(field.name());
        let (data_type, source) = (field.data_type().clone(), ColumnSource::Field(position));
        columns.push(SourceColumn {
            name,
            data_type,
            source,
            is_index,
            is_nullable: field.is_nullable(),
        });
    }
    // `set_index(drop=False)` keeps the index as a column too.
    if columns.len() > schema.fields().len()
        && columns[1..].iter().any(|other| other.name == columns[0].name)
    {
        columns.remove(0);
    }
    columns.sort_by_key(|column| !column.is_index);
    columns
}

fn parse_range_index(object: &str) -> Option<SourceColumn> {
    let get_integer =
        |key| find_json_value(object, key)?.split([',', '}']).next()?.trim().parse::<i64>().ok();
    let (start, stop, step) = (get_integer("start")?, get_integer("stop")?, get_integer("step")?);
    let length = stop.abs_diff(start).div_ceil(step.unsigned_abs().max(1)) as usize;
    let name = find_json_value(object, "name").and_then(parse_json_string).unwrap_or_default();
    let source = ColumnSource::Range { start, step, length };
    Some(SourceColumn {
        name,
        data_type: DataType::Int64,
        source,
        is_index: true,
        is_nullable: false,
    })
}

/// The text from the value of the first `key` on.
fn find_json_value<'t>(json: &'t str, key: &str) -> Option<&'t str> {
    Some(json.split_once(&format!("\"{key}\":"))?.1.trim_start())
}

/// The items of the list of strings and flat objects that `json` starts with.
fn split_json_list(json: &str) -> Option<Vec<&str>> {
    let json = json.strip_prefix('[')?;
    let (mut items, mut start, mut is_in_string, mut is_in_object) = (Vec::new(), 0, false, false);
    let mut bytes = json.bytes().enumerate();
    loop {
        match bytes.next()? {
            (_, b'\\') => _ = bytes.next(),
            (_, b'"') => is_in_string = !is_in_string,
            _ if is_in_string => {}
            (_, byte @ (b'{' | b'}')) => is_in_object = byte == b'{',
            (end, byte @ (b',' | b']')) if !is_in_object => {
                items.push(json[start..end].trim());
                start = end + 1;
                if byte == b']' {
                    return Some(items);
                }
            }
            _ => {}
        }
    }
}

/// The string that `json` starts with.
fn parse_json_string(json: &str) -> Option<String> {
    let (mut letters, mut units) = (json.strip_prefix('"')?.chars(), Vec::new());
    loop {
        match letters.next()? {
            '"' => return String::from_utf16(&units).ok(),
            '\\' => units.push(match letters.next()? {
                'u' => {
                    u16::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16).ok()?
                }
                'n' => b'\n'.into(),
                'r' => b'\r'.into(),
                't' => b'\t'.into(),
                other => other as u16,
            }),
            letter => units.extend_from_slice(letter.encode_utf16(&mut [0; 2])),
        }
    }
}
