//! LIBSVM's lines of `label index:value index:value…`, where the other values are zero.

use super::named::{finish_labels, get_target_kind};
use super::numbers::{FloatBuffer, parse_coordinate};
use super::rows::{MatrixLayout, NumericRows, Purpose};
use crate::io::input::InputOrigin;
use crate::io::labels::LabelCollector;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::table::Cell;
use crate::io::text::{self, LineError, Lines, TextReader};
use crate::util::error::Result;
use crate::util::message::message;

/// Pairs of a cell count and a number of cells per nonzero. A dense table that exceeds both is
/// rejected. The first pair keeps a single large index from causing a large allocation.
const DENSE_SIZE_LIMITS: [(usize, usize); 2] = [(1 << 22, 10_000), (1 << 28, 100)];

/// Whether the first line with more than a label has only `index:value` after it.
pub(super) fn is_libsvm(lines: Lines<'_>) -> bool {
    let is_entry = |word: &[u8]| parse_entry(word).is_some_and(|(_, value)| !value.contains(&b':'));
    let mut lines = lines.take(64).map(|line| split_fields(line).collect::<Vec<_>>());
    let first =
        lines.find(|words| words.len() > 1 || words.first().is_some_and(|word| is_entry(word)));
    first.is_some_and(|words| words[1..].iter().all(|word| is_entry(word)))
}

pub(super) fn read(
    text: TextReader,
    options: &ReadOptions,
    purpose: Purpose<'_>,
) -> Result<NumericRows> {
    let origin = text.origin.clone();
    let mut labels = LabelCollector::new(&origin, get_target_kind(options), options);
    let mut rows = SparseRows::default();
    text.for_each_block(&mut |lines| {
        rows.parse(lines, purpose.has_labels().then_some(&mut labels))
    })?;
    let (first, last) = (rows.get_first_index(), rows.index_range.map_or(1, |range| range.1));
    Ok(NumericRows {
        labels: if purpose.has_labels() { finish_labels(labels, options)? } else { None },
        notes: vec![describe(&rows, &origin)],
        first_index: Some(first),
        ..rows.into_rows(first, (last - first) as usize + 1)
    })
}

fn describe(rows: &SparseRows, origin: &InputOrigin) -> String {
    let (first, last) = (rows.get_first_index(), rows.index_range.map_or(1, |range| range.1));
    origin.format_note(format!("read as LIBSVM, with indices from {first} to {last}"))
}

/// CSR rows, with the indices as the file has them.
#[derive(Default)]
pub(super) struct SparseRows {
    ends: Vec<usize>,
    indices: Vec<u32>,
    values: FloatBuffer,
    /// The minimum and the maximum index, also of rows that were cleared.
    index_range: Option<(u32, u32)>,
}

impl SparseRows {
    pub fn parse(
        &mut self,
        lines: &mut Lines<'_>,
        mut labels: Option<&mut LabelCollector>,
    ) -> Result<(), LineError> {
        let mut row = Vec::new();
        while let Some(line) = lines.next() {
            let mut words = split_fields(line).peekable();
            if words.peek().is_none() {
                continue;
            }
            let raw = words.next_if(|word| parse_entry(word).is_none()).unwrap_or_default();
            if let Some(labels) = &mut labels {
                labels.push_row(Cell::unquoted(raw), lines.line)?;
            }
            read_entries(words, &mut row)?;
            if let (Some(&(first, _)), Some(&(last, _))) = (row.first(), row.last()) {
                let (minimum, maximum) = self.index_range.unwrap_or((first, last));
                self.index_range = Some((minimum.min(first), maximum.max(last)));
            }
            for &(index, value) in &row {
                self.indices.push(index);
                self.values.extend(&[value]);
            }
            self.ends.push(self.indices.len());
        }
        Ok(())
    }

    pub fn row_count(&self) -> usize {
        self.ends.len()
    }

    pub fn entry_count(&self) -> usize {
        self.indices.len()
    }

    pub fn clear_rows(&mut self) {
        *self = Self { index_range: self.index_range, ..Self::default() };
    }

    /// Indices count from 1, unless one is 0.
    pub fn get_first_index(&self) -> u32 {
        self.index_range.map_or(1, |range| range.0.min(1))
    }

    /// The rows with index `first` as column 0. Entries past `column_count` are dropped.
    pub fn into_rows(mut self, first: u32, column_count: usize) -> NumericRows {
        self.indices.iter_mut().for_each(|index| *index = index.wrapping_sub(first));
        let is_kept = |index: &u32| (*index as usize) < column_count;
        let mut offsets = [&[0], &self.ends[..]].concat();
        if !self.indices.iter().all(is_kept) {
            let all_values = std::mem::take(&mut self.values);
            let entries = all_values.iter().zip(&self.indices).filter(|entry| is_kept(entry.1));
            entries.for_each(|(value, _)| self.values.extend(&[value]));
            let mut start = 0;
            for (row, &end) in self.ends.iter().enumerate() {
                offsets[row + 1] = offsets[row] + self.indices[start..end].partition_point(is_kept);
                start = end;
            }
            self.indices.retain(is_kept);
        }
        let layout = MatrixLayout::Sparse { offsets, indices: self.indices };
        NumericRows::new(self.values, layout, (self.ends.len(), column_count))
    }
}

/// The row-major cells of a CSR matrix.
pub(super) fn convert_to_dense(
    offsets: &[usize],
    indices: &[u32],
    values: &FloatBuffer,
    column_count: usize,
    origin: &InputOrigin,
) -> Result<FloatBuffer> {
    let cell_count = column_count.saturating_mul(offsets.len() - 1);
    if DENSE_SIZE_LIMITS.iter().any(|&(maximum, cells_per_entry)| {
        cell_count > maximum && cell_count / cells_per_entry > indices.len()
    }) {
        return Err(origin.build_error(format!(
            "{} rows of {column_count} columns are too sparse to hold as a table: reduce the columns \
             first, with a truncated SVD for example",
            offsets.len() - 1
        )));
    }
    let (mut table, mut entries) = (FloatBuffer::default(), indices.iter().zip(values.iter()));
    let mut point = vec![0.0; column_count];
    for span in offsets.windows(2) {
        point.fill(0.0);
        for (&index, value) in entries.by_ref().take(span[1] - span[0]) {
            point[index as usize] = value;
        }
        table.extend(&point);
    }
    Ok(table)
}

fn read_entries<'t>(
    words: impl Iterator<Item = &'t [u8]>,
    row: &mut Vec<(u32, f64)>,
) -> Result<(), LineError> {
    row.clear();
    for word in words {
        let (index, value) =
            parse_entry(word).ok_or_else(|| message!("{} is not index:value", quote_text(word)))?;
        let value = parse_coordinate(value, Some(b'.'));
        row.push((index, value.map_err(|problem| message!("column {}: {}", index, problem))?));
    }
    row.sort_by_key(|entry| entry.0);
    let duplicate = row.windows(2).find(|pair| pair[0].0 == pair[1].0);
    duplicate.map_or(Ok(()), |pair| Err(message!("column {} is given twice", pair[0].0)))
}

/// The words before any comment, without SVMlight's query id.
fn split_fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let data = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
    text::split_whitespace(data).filter(|word| !word.starts_with(b"qid:"))
}

fn parse_entry(word: &[u8]) -> Option<(u32, &[u8])> {
    let colon = word.iter().position(|&byte| byte == b':')?;
    Some((str::from_utf8(&word[..colon]).ok()?.parse().ok()?, &word[colon + 1..]))
}
