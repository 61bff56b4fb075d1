//! Writing CSV and TSV.

use std::ops::Range;

use super::columns::{Cells, FloatFormat, OutputColumn};
use crate::io::output::Output;
use crate::io::spelling::write_cell;
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// A column with at most this many names, such as the classes, escapes each of them only once.
const MAX_CACHED_NAME_COUNT: usize = 1 << 12;

/// Writes one row of text cells as CSV, or as TSV if the output's name ends in `.tsv`.
///
/// To prevent CSV injection, a cell that a spreadsheet would evaluate as a formula is prefixed
/// with an apostrophe, which this crate's readers remove. See [`Output`] for an example.
pub fn write_row(
    output: &mut Output,
    cells: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<()> {
    let (separator, mut line) = (get_separator(output)?, Vec::new());
    for cell in cells {
        write_cell(cell.as_ref(), separator, &mut line);
        line.push(separator);
    }
    line.pop();
    line.push(b'\n');
    output.write_bytes(&line)
}

fn get_separator(output: &Output) -> Result<u8> {
    output.check_format(&["csv", "tsv", "tab"])?;
    Ok(if matches!(output.format(), Some("tsv" | "tab")) { b'\t' } else { b',' })
}

pub(super) fn write_rows(
    output: &mut Output,
    row_count: usize,
    columns: &[OutputColumn<'_>],
) -> Result<()> {
    let separator = get_separator(output)?;
    let escape_names = |column: &OutputColumn<'_>| match column.cells {
        Cells::Names(names, _) if names.len() <= MAX_CACHED_NAME_COUNT => {
            let mut cells = vec![Vec::new(); names.len()];
            (0..)
                .zip(&mut cells)
                .for_each(|(index, cell)| names.write_name(index, separator, cell));
            cells
        }
        _ => Vec::new(),
    };
    let escaped_names: Vec<_> = columns.iter().map(escape_names).collect();
    let chunk_size = (1 << 15) / columns.len().max(1) + 1;
    let chunks =
        (0..row_count).step_by(chunk_size).map(|start| start..row_count.min(start + chunk_size));
    write_chunks(output, &chunks.collect::<Vec<_>>(), &|rows, text| {
        for row in rows {
            for (column, escaped_names) in columns.iter().zip(&escaped_names) {
                format_cell(&column.cells, row, escaped_names, separator, text);
                text.push(separator);
            }
            text.pop();
            text.push(b'\n');
        }
        Ok(())
    })
}

/// Appends nothing, and returns `None`, for a blank cell.
#[inline]
fn format_cell(
    cells: &Cells<'_>,
    row: usize,
    escaped_names: &[Vec<u8>],
    separator: u8,
    line: &mut Vec<u8>,
) -> Option<()> {
    match cells {
        Cells::Names(names, get) => {
            let index = get(row).filter(|&index| index < names.len())?;
            match escaped_names.get(index) {
                Some(cell) => line.extend_from_slice(cell),
                None => names.write_name(index, separator, line),
            }
        }
        Cells::NameLists(names, get) => {
            let list: Vec<_> = get(row)?.into_iter().filter_map(|index| names.get(index)).collect();
            write_cell(&list.join(";"), separator, line);
        }
        Cells::Text(get) => write_cell(&get(row)?, separator, line),
        Cells::Integers(get) => {
            line.extend_from_slice(itoa::Buffer::new().format(get(row)?).as_bytes())
        }
        Cells::Floats(FloatFormat::Shortest, get) => write_number(get(row)?, line),
        Cells::Floats(FloatFormat::SixDecimals, get) => write_probability(get(row)?, line),
        Cells::Floats(FloatFormat::Single, get) => {
            write_cell(&(get(row)? as f32).to_string(), separator, line)
        }
        Cells::Booleans(get) => line.extend_from_slice(if get(row)? { b"true" } else { b"false" }),
    }
    Some(())
}

type Formatter<'a> = dyn Fn(Range<usize>, &mut Vec<u8>) -> Result<()> + Sync + 'a;

/// Formats a batch of chunks in parallel while the previous batch is written, in order.
pub(crate) fn write_chunks(
    output: &mut Output,
    chunks: &[Range<usize>],
    format: &Formatter<'_>,
) -> Result<()> {
    let batch_size = 4 * rayon::current_num_threads().min(8);
    let (mut ready, mut texts) = (Vec::<Vec<u8>>::new(), Vec::new());
    for chunks in chunks.chunks(batch_size).chain([&[][..]]) {
        texts.resize(chunks.len(), Vec::new());
        let jobs = texts.iter_mut().zip(chunks);
        let (written, formatted) = rayon::join(
            || ready.iter().try_for_each(|text| output.write_bytes(text)),
            || {
                par_map(jobs, |(text, chunk)| {
                    text.clear();
                    format(chunk.clone(), text)
                })
            },
        );
        written.and(formatted.into_iter().collect::<Result<()>>())?;
        std::mem::swap(&mut ready, &mut texts);
    }
    Ok(())
}

/// Writes the shortest text that round-trips, as `f32` if that represents `value` exactly.
pub(crate) fn write_number(value: f64, line: &mut Vec<u8>) {
    let (mut buffer, single) = (ryu::Buffer::new(), value as f32);
    let text = if f64::from(single) == value
        && single.is_normal()
        && (value.fract() != 0.0 || value.abs() < 1e7)
    {
        buffer.format(single)
    } else {
        buffer.format(value)
    };
    line.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

/// A probability to six decimal places.
fn write_probability(probability: f64, line: &mut Vec<u8>) {
    let millionths = (probability.clamp(0.0, 1.0) * 1e6 + 0.5) as u32;
    let digit = |unit: u32| b'0' + (millionths / unit % 10) as u8;
    let [whole, a, b, c, d, e, f] = [1_000_000, 100_000, 10_000, 1000, 100, 10, 1].map(digit);
    line.extend_from_slice(&[whole, b'.', a, b, c, d, e, f]);
}
