//! Concatenating the chunks of a column, whose type may differ from chunk to chunk.

use foldhash::HashMap;

use super::spelling::normalize_name;
use crate::dataset::Column;

/// From here on, a whole number may be an id that `f64` would round, so it is kept as text.
pub(crate) const MIN_LONG_INTEGER: f64 = 1e15;

/// Dictionary-encodes text, trimmed and normalized as names are, in order of first appearance.
#[derive(Default)]
pub(crate) struct TextBuilder {
    indices: HashMap<String, u32>,
    pub codes: Vec<u32>,
    pub values: Vec<String>,
}

impl TextBuilder {
    /// A blank cell is missing.
    #[inline]
    pub fn push(&mut self, cell: &str) {
        let code = self.find_or_insert(cell);
        self.codes.push(code);
    }

    #[inline]
    fn find_or_insert(&mut self, cell: &str) -> u32 {
        let cell = normalize_name(cell);
        let cell = cell.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0');
        if cell.is_empty() {
            return Column::MISSING;
        }
        self.indices.get(cell).copied().unwrap_or_else(|| {
            self.values.push(cell.into());
            *self.indices.entry(cell.into()).or_insert(self.values.len() as u32 - 1)
        })
    }

    pub fn push_number(&mut self, number: f64) {
        self.push(&if number.is_nan() { String::new() } else { number.to_string() });
    }

    fn append(&mut self, codes: &[u32], values: &[String]) {
        let mut new_codes = vec![None; values.len()];
        for &code in codes {
            let new_code = new_codes.get_mut(code as usize).map_or(Column::MISSING, |new_code| {
                *new_code.get_or_insert_with(|| self.find_or_insert(&values[code as usize]))
            });
            self.codes.push(new_code);
        }
    }

    pub fn into_column(self) -> Column {
        Column::Text { codes: self.codes, values: self.values }
    }
}

pub(crate) enum ColumnBuilder {
    Text(TextBuilder),
    Other(Column),
}

impl ColumnBuilder {
    /// Numbers and text make text, and numbers that are all missing take any type. For other
    /// mixtures, the error describes the two types.
    pub fn append(&mut self, chunk: Column) -> Result<(), String> {
        use Column::{Booleans, Numbers, Text, Timestamps, Vectors};
        let are_missing = |cells: &[f64]| cells.iter().all(|cell| cell.is_nan());
        match (&mut *self, chunk) {
            (Self::Text(text), Text { codes, values }) => text.append(&codes, &values),
            (Self::Text(text), Numbers(cells)) => cells.iter().for_each(|&x| text.push_number(x)),
            (Self::Other(Numbers(cells)), Numbers(new))
            | (Self::Other(Timestamps(cells)), Timestamps(new)) => cells.extend(new),
            (Self::Other(Booleans(cells)), Booleans(new)) => cells.extend(new),
            (Self::Other(Vectors { values, width }), Vectors { values: new, width: new_width })
                if *width == new_width =>
            {
                values.extend(new)
            }
            (Self::Other(Numbers(cells)), chunk @ Text { .. }) => {
                let cells = std::mem::take(cells);
                *self = Self::Text(TextBuilder::default());
                self.append(Numbers(cells))?;
                self.append(chunk)?;
            }
            (Self::Other(Numbers(cells)), chunk) if are_missing(cells) => {
                *self = Self::Other(build_missing_cells(&chunk, cells.len()));
                self.append(chunk)?;
            }
            (Self::Other(column), Numbers(new)) if are_missing(&new) => {
                let chunk = build_missing_cells(column, new.len());
                self.append(chunk)?;
            }
            (builder, chunk) => {
                let earlier = match builder {
                    Self::Text(_) => "text".into(),
                    Self::Other(column) => describe_type(column),
                };
                return Err(format!(
                    "holds {}, but {earlier} in earlier rows",
                    describe_type(&chunk)
                ));
            }
        }
        Ok(())
    }

    pub fn into_column(self) -> Column {
        match self {
            Self::Text(text) => text.into_column(),
            Self::Other(column) => column,
        }
    }
}

/// `row_count` missing cells of the type of `column`.
fn build_missing_cells(column: &Column, row_count: usize) -> Column {
    match *column {
        Column::Booleans(_) => Column::Booleans(vec![None; row_count]),
        Column::Timestamps(_) => Column::Timestamps(vec![f64::NAN; row_count]),
        Column::Vectors { width, .. } => {
            Column::Vectors { values: vec![f32::NAN; row_count * width], width }
        }
        _ => Column::Numbers(vec![f64::NAN; row_count]),
    }
}

fn describe_type(column: &Column) -> String {
    match column {
        Column::Numbers(_) => "numbers".into(),
        Column::Booleans(_) => "Booleans".into(),
        Column::Timestamps(_) => "timestamps".into(),
        Column::Text { .. } => "text".into(),
        Column::Vectors { width, .. } => format!("lists of length {width}"),
    }
}
