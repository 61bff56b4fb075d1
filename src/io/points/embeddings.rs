//! The text format of word2vec, fastText, GloVe and node2vec: an optional line
//! `row_count dimension`, then lines of a token and its coordinates.
//!
//! It is not read as a table, since a token can be any word: `"`, `#`, `,` or `nan`.

use std::collections::HashSet;

use super::numbers::{FloatBuffer, is_float_literal, parse_coordinate};
use super::rows::{MatrixLayout, NumericRows};
use crate::io::interner::Interner;
use crate::io::spelling::{is_total, parse_name, quote_text};
use crate::io::string_arena::StringArena;
use crate::io::text::{LineError, Lines, TextReader, split_whitespace};
use crate::util::error::Result;

const SAMPLE_ROWS: usize = 64;

/// The schema of an embedding file, detected from its first lines.
pub(super) struct Schema {
    /// The row count that the first line declares.
    row_count: Option<usize>,
    dimension: usize,
    /// Whether the tokens are numbers, in which case `7.0` is node 7 and not a word of its own.
    has_numeric_ids: bool,
}

/// Recognises a count line, or without one a first column of distinct words before floats.
/// Integer ids without a count line are left to the table reader.
pub(super) fn detect_schema(text: &mut TextReader, header: Option<bool>) -> Result<Option<Schema>> {
    // A count line is a header, but one that is narrower than the rows is never a point.
    let matches_header_option = |schema: &Schema| match schema.row_count {
        Some(_) => header != Some(false) || schema.dimension > 1,
        None => header != Some(true),
    };
    let Some(schema) = detect_in_sample(text.peek()).filter(matches_header_option) else {
        return Ok(None);
    };
    if let (Some(row_count), 1) = (schema.row_count, schema.dimension) {
        // The count line has the width of a row, so only the count shows that it is not a point.
        while text.read_more()? {}
        let is_exact = text.peek().filter(|line| !is_blank(line)).count() - 1 == row_count;
        return Ok(is_exact.then_some(schema));
    }
    Ok(Some(schema))
}

fn detect_in_sample(lines: Lines<'_>) -> Option<Schema> {
    let split = |line| split_whitespace(line).collect::<Vec<_>>();
    let sample: Vec<_> =
        lines.filter(|line| !is_blank(line)).take(SAMPLE_ROWS).map(split).collect();
    let parse_count = |word: &[u8]| str::from_utf8(word).ok()?.parse::<usize>().ok();
    let counts = match sample.first()?[..] {
        [row_count, dimension] => parse_count(row_count).zip(parse_count(dimension)),
        _ => None,
    };
    let rows = &sample[usize::from(counts.is_some())..];
    let dimension = rows.first()?.len() - 1;
    let values = || rows.iter().flat_map(|row| &row[1..]);
    let has_numeric_ids = rows.iter().all(|row| is_plain_number(row[0]));
    let has_keyed_floats = || {
        rows.iter().all(|row| row.len() == dimension + 1)
            && values().all(|word| is_plain_number(word))
            && values().any(|word| is_float_literal(word))
            && rows.iter().map(|row| row[0]).collect::<HashSet<_>>().len() == rows.len()
    };
    let is_match = match counts {
        Some((_, declared)) if declared != dimension => false,
        Some(_) if dimension > 1 => true,
        Some(_) => {
            let is_float = |token| is_plain_number(token) && is_float_literal(token);
            has_keyed_floats() && !rows.iter().any(|row| is_float(row[0]))
        }
        None => {
            // Quoted names, a row of totals and other separators belong to tables.
            let is_word = |token: &[u8]| {
                token.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
                    && !token.iter().any(|byte| b"\",;|#%".contains(byte))
                    && parse_coordinate(token, None).is_err()
                    && !is_plain_number(token)
            };
            let last_line = lines.filter(|line| !is_blank(line)).last()?;
            2 * rows.iter().filter(|row| is_word(row[0])).count() >= rows.len().max(3)
                && !is_total(&String::from_utf8_lossy(split_whitespace(last_line).next()?))
                && rows[0][1..].iter().any(|word| is_float_literal(word))
                && !lines.take(SAMPLE_ROWS).any(|line| line.contains(&b'\t'))
                && has_keyed_floats()
        }
    };
    is_match.then_some(Schema { row_count: counts.map(|pair| pair.0), dimension, has_numeric_ids })
}

fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

fn is_plain_number(word: &[u8]) -> bool {
    fast_float2::parse::<f64, _>(word).is_ok()
}

/// The rows that one thread has parsed.
#[derive(Default)]
struct ParsedBlock {
    tokens: StringArena,
    coordinates: Vec<f64>,
    line_numbers: Vec<usize>,
}

pub(super) fn read(mut text: TextReader, schema: &Schema) -> Result<NumericRows> {
    if schema.row_count.is_some() {
        while text.next_line()?.is_some_and(|(line, _)| is_blank(line)) {}
    }
    let origin = text.origin.clone();
    let (mut numbers, mut ids, mut line_numbers) =
        (FloatBuffer::default(), Interner::new(), vec![]);
    let parse =
        |_: &(), lines: &mut Lines<'_>, block: &mut ParsedBlock| parse_block(schema, lines, block);
    text.parse_in_parallel(&mut (), parse, |_, block, line_offset| {
        for (token, line) in block.tokens.iter().zip(&block.line_numbers) {
            if let Some(previous_line) = line_numbers.get(ids.intern(token)? as usize) {
                let problem = format!(
                    "the id {} is on line {previous_line} too: keep one",
                    quote_text(token)
                );
                return Err(origin.build_line_error(line_offset + line, problem));
            }
            line_numbers.push(line_offset + line);
        }
        numbers.extend(&block.coordinates);
        Ok(())
    })?;
    if let Some(expected) = schema.row_count.filter(|&expected| expected != ids.len()) {
        return Err(origin.build_error(format!(
            "the first line declares {expected} rows, but {} follow: if the file is complete, \
             correct that line",
            ids.len()
        )));
    }
    let rows = NumericRows::new(numbers, MatrixLayout::Text, (ids.len(), schema.dimension));
    let notes = vec![origin.format_note("read as word2vec text, with ids from column 1")];
    Ok(NumericRows { ids: Some(ids.into_names(true)), notes, ..rows })
}

fn parse_block(
    schema: &Schema,
    lines: &mut Lines<'_>,
    block: &mut ParsedBlock,
) -> Result<(), LineError> {
    *block = ParsedBlock::default();
    let mut row = Vec::new();
    while let Some(line) = lines.next() {
        row.clear();
        row.extend(split_whitespace(line));
        if row.is_empty() {
            continue;
        }
        // Some GloVe tokens contain spaces, such as `. . .`.
        let (token, values) = row.split_at(row.len().saturating_sub(schema.dimension));
        if token.is_empty() || token[1..].last().is_some_and(|word| is_plain_number(word)) {
            let (found, expected) = (row.len() - 1, schema.dimension);
            return Err(format!("this row has {found} coordinates, and others {expected}").into());
        }
        let token = token.join(&b' ');
        match str::from_utf8(&token) {
            Ok(word) if !schema.has_numeric_ids => block.tokens.push(word.as_bytes()),
            _ => block.tokens.push(parse_name(&token)?.as_bytes()),
        }
        for value in values {
            block.coordinates.push(parse_coordinate(value, Some(b'.'))?);
        }
        block.line_numbers.push(lines.line);
    }
    Ok(())
}
