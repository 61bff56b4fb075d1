//! The Matrix Market reader, for the coordinate and array formats.

use super::entries::{
    EntryBatch, MatrixInfo, check_shape, orient_downward, parse_usize, to_node_index,
};
use super::fast_parser::FastEdgeParser;
use super::log::EdgeLog;
use super::weights::parse_weight;
use crate::io::interner::Interner;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::table::SPACES;
use crate::io::text::{LineError, Lines, TextReader, split_whitespace};
use crate::util::error::Result;
use crate::util::message::message;

/// The comment that this crate writes for nodes that are numbered from 0.
pub(super) const ZERO_BASED_COMMENT: &str = "%propagraph nodes from 0";
/// The start of each comment that names a node, in order.
pub(super) const NODE_NAME_PREFIX: &str = "%propagraph node ";

/// Percent-encodes `name` so that it fits on one line.
pub(super) fn escape_name(name: &str) -> String {
    name.replace('%', "%25").replace('\n', "%0A").replace('\r', "%0D")
}

fn unescape_name(name: &str) -> String {
    name.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%")
}

pub(super) fn is_banner(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    let percent_count = line.iter().take_while(|&&byte| byte == b'%').count();
    percent_count > 0
        && split_whitespace(&line[percent_count..])
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case(b"MatrixMarket"))
}

/// The banner line. A file without one is in coordinate format, with or without values.
#[derive(Clone, Copy, Default)]
struct Banner {
    is_dense: bool,
    has_values: Option<bool>,
    is_symmetric: bool,
}

impl Banner {
    fn parse(line: &[u8]) -> Result<Self, LineError> {
        let mut banner = Self::default();
        for word in split_whitespace(line).skip_while(|word| word.ends_with(b"%")).skip(1) {
            match &word.to_ascii_lowercase()[..] {
                b"matrix" | b"coordinate" | b"general" => {}
                b"array" => banner.is_dense = true,
                b"real" | b"double" | b"integer" | b"unsigned-integer" => {
                    banner.has_values = Some(true)
                }
                b"pattern" => banner.has_values = Some(false),
                b"symmetric" | b"hermitian" => banner.is_symmetric = true,
                kind @ (b"complex" | b"skew-symmetric") => {
                    return Err(message!(
                        "this is not a graph: the matrix is {}",
                        kind.escape_ascii()
                    ));
                }
                b"vector" => return Err("this is not a graph: it is a vector".into()),
                _ => {
                    return Err(message!(
                        "{} is not a Matrix Market banner keyword",
                        quote_text(word)
                    ));
                }
            }
        }
        Ok(banner)
    }

    /// Parses the size line into the shape and the number of entries.
    fn sizes(self, line: &[u8], options: &ReadOptions) -> Result<([usize; 2], usize), LineError> {
        if self.is_symmetric && (options.directed || options.bipartite) {
            return Err(message!("the matrix is symmetric: leave out --directed and --bipartite"));
        }
        let sizes =
            split_whitespace(line).take(4).map(parse_usize).collect::<Result<Vec<_>, _>>()?;
        let check = |shape| check_shape(shape, options.bipartite);
        match (self.is_dense, &sizes[..]) {
            (false, &[rows, columns, entries]) => Ok((check([rows, columns])?, entries)),
            (true, &[rows, columns]) => {
                let shape = check([rows, columns])?;
                let doubled = if self.is_symmetric { columns + 1 } else { 2 * columns };
                Ok((shape, rows.saturating_mul(doubled) / 2))
            }
            _ => Err(message!("{} is not the size of a Matrix Market matrix", quote_text(line))),
        }
    }
}

pub(super) fn read_matrix_market(
    mut text: TextReader,
    options: &ReadOptions,
    log: &mut EdgeLog,
) -> Result<MatrixInfo> {
    let origin = text.origin.clone();
    let (mut banner, mut names, mut first) = (Banner::default(), Interner::new(), 1);
    let (shape, expected) = loop {
        let make_truncation_error =
            || origin.build_error("the file ends before the size of the matrix");
        let (line, number) = text.next_line()?.ok_or_else(make_truncation_error)?;
        let locate_error = |problem| origin.build_line_error(number, problem);
        if let Some(name) = line.strip_prefix(NODE_NAME_PREFIX.as_bytes()) {
            let name = unescape_name(&String::from_utf8_lossy(name));
            names.intern(&name).map_err(|error| locate_error(error.into()))?;
        } else if line.trim_ascii() == ZERO_BASED_COMMENT.as_bytes() {
            first = 0;
        } else if is_banner(line) {
            banner = Banner::parse(line).map_err(locate_error)?;
        } else if is_data(line) {
            break banner.sizes(line, options).map_err(locate_error)?;
        }
    };
    let parser = Parser { banner, shape, unweighted: options.unweighted };
    let actual = if banner.is_dense {
        parser.read_dense(text, log)?
    } else {
        parser.read_sparse(text, log)?
    };
    if actual != expected {
        let hint = if actual < expected { ": the file is cut short" } else { "" };
        return Err(origin.build_error(format!(
            "the header declares {expected} entries, but there are {actual}{hint}"
        )));
    }
    MatrixInfo::new(first, shape, actual.max(names.len()), names, !banner.is_symmetric)
        .map_err(|problem| origin.build_error(problem))
}

fn is_data(line: &[u8]) -> bool {
    line.trim_ascii_start().first().is_some_and(|&first| first != b'%')
}

struct Parser {
    banner: Banner,
    shape: [usize; 2],
    unweighted: bool,
}

impl Parser {
    fn read_sparse(&self, text: TextReader, log: &mut EdgeLog) -> Result<usize> {
        let has_values = self.banner.has_values;
        let fast_parser =
            FastEdgeParser::new(SPACES, has_values != Some(true), has_values != Some(false));
        let is_in_range = |pair: &[u32; 2]| {
            pair.iter().zip(self.shape).all(|(&end, count)| (1..=count).contains(&(end as usize)))
        };
        let parse = |_: &(), lines: &mut Lines<'_>, entries: &mut EntryBatch| {
            entries.clear();
            loop {
                let (pair, value) = match fast_parser
                    .parse_integer_edge(lines.rest)
                    .filter(|parsed| is_in_range(&parsed.0))
                {
                    Some((pair, weight, rest)) => {
                        *lines = Lines { rest, line: lines.line + 1 };
                        (pair.map(|end| end - 1), weight.into())
                    }
                    None => match lines.next() {
                        Some(line) if is_data(line) => self.parse_entry(line)?,
                        Some(_) => continue,
                        None => break,
                    },
                };
                entries.push(pair, value, self.unweighted, lines.line);
            }
            if self.banner.is_symmetric {
                orient_downward(&mut entries.edges.pairs);
            }
            check_entries(entries, lines)
        };
        text.parse_in_parallel(&mut (), parse, |(), entries, _| log.extend(&entries.edges))?;
        Ok(log.len())
    }

    #[inline]
    fn parse_entry(&self, line: &[u8]) -> Result<([u32; 2], f64), LineError> {
        let mut words = split_whitespace(line);
        let (row, column, value) = match (words.next(), words.next(), words.next(), words.next()) {
            (Some(row), Some(column), value, None)
                if self
                    .banner
                    .has_values
                    .is_none_or(|is_required| is_required == value.is_some()) =>
            {
                (row, column, value)
            }
            _ => return Err(message!("{} is not an entry of the banner's type", quote_text(line))),
        };
        let pair = [
            to_node_index(parse_usize(row)?, self.shape[0])?,
            to_node_index(parse_usize(column)?, self.shape[1])?,
        ];
        Ok((pair, value.map_or(Ok(1.0), |value| parse_weight(value, None))?))
    }

    /// Values come column by column, from the diagonal down if the matrix is symmetric.
    fn read_dense(&self, text: TextReader, log: &mut EdgeLog) -> Result<usize> {
        let (mut row, mut column, mut count, mut entries) = (0, 0, 0, EntryBatch::default());
        let mut log_result = Ok(());
        text.for_each_block(&mut |lines| {
            entries.clear();
            while let Some(line) = lines.next() {
                for word in split_whitespace(line).filter(|_| is_data(line)) {
                    let value = parse_weight(word, None)?;
                    if value != 0.0 && column < self.shape[1] {
                        let pair = [row as u32, column as u32];
                        entries.push(pair, value, self.unweighted, lines.line);
                    }
                    (row, count) = (row + 1, count + 1);
                    if row >= self.shape[0] {
                        column += 1;
                        row = if self.banner.is_symmetric { column } else { 0 };
                    }
                }
            }
            if log_result.is_ok() {
                log_result = log.extend(&entries.edges);
            }
            check_entries(&entries, lines)
        })?;
        log_result.map(|()| count)
    }
}

fn check_entries(entries: &EntryBatch, lines: &mut Lines<'_>) -> Result<(), LineError> {
    let Some((line, problem)) = entries.first_error(1) else { return Ok(()) };
    lines.line = line;
    Err(problem)
}
