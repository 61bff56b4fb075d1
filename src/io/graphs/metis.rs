//! The METIS graph reader: a size line, then one adjacency list per node.

use super::entries::{MatrixInfo, check_shape, parse_usize, to_node_index};
use super::log::EdgeLog;
use super::weights::{check_weight, parse_weight};
use crate::graph::build::Edges;
use crate::io::interner::Interner;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::text::{LineError, Lines, TextReader, split_whitespace};
use crate::util::error::Result;
use crate::util::message::message;

struct Header {
    node_count: usize,
    edge_count: usize,
    /// The number of fields before a node's neighbours: its size and its weights.
    leading_field_count: usize,
    is_weighted: bool,
}

/// Edges whose source is an offset from the first line of the block.
#[derive(Default)]
struct ParsedBlock {
    edges: Edges,
    row_count: u32,
}

pub(super) fn read_metis(
    mut text: TextReader,
    options: &ReadOptions,
    log: &mut EdgeLog,
) -> Result<MatrixInfo> {
    let origin = text.origin.clone();
    let header = loop {
        let make_truncation_error =
            || origin.build_error("the file ends before its numbers of nodes and edges");
        let (line, number) = text.next_line()?.ok_or_else(make_truncation_error)?;
        if !is_comment(line) && !line.trim_ascii().is_empty() {
            let header = Header::parse(line).map_err(add_format_hint);
            break header.map_err(|problem| origin.build_line_error(number, problem))?;
        }
    };
    let parse = |_: &usize, lines: &mut Lines<'_>, block: &mut ParsedBlock| {
        block.edges.clear();
        block.row_count = 0;
        for line in lines.filter(|line| !is_comment(line)) {
            header.parse_row(line, block, options.unweighted).map_err(add_format_hint)?;
            block.row_count += 1;
        }
        Ok(())
    };
    let append_block = |row_count: &mut usize, block: &mut ParsedBlock, _| {
        if block
            .edges
            .pairs
            .last()
            .is_some_and(|&[row, _]| *row_count + row as usize >= header.node_count)
        {
            let problem =
                message!("there are more lines than the header's {} nodes", header.node_count);
            return Err(origin.build_error(add_format_hint(problem)));
        }
        block.edges.pairs.iter_mut().for_each(|[row, _]| *row += *row_count as u32);
        *row_count += block.row_count as usize;
        log.extend(&block.edges)
    };
    let mut row_count = 0;
    text.parse_in_parallel(&mut row_count, parse, append_block)?;
    let is_listed_once = options.directed && header.edge_count == log.len();
    if !is_listed_once && header.edge_count.checked_mul(2) != Some(log.len()) {
        return Err(origin.build_error(add_format_hint(message!(
            "the header declares {} edges, each listed at both ends, but there are {} neighbours",
            header.edge_count,
            log.len()
        ))));
    }
    MatrixInfo::new(1, [header.node_count; 2], row_count.max(log.len()), Interner::new(), true)
        .map_err(|problem| origin.build_error(problem))
}

fn add_format_hint(problem: LineError) -> LineError {
    message!("{} (if this is not a METIS file, pass --format=edgelist)", problem)
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'%' | b'#', ..])
}

impl Header {
    fn parse(line: &[u8]) -> Result<Self, LineError> {
        let numbers =
            split_whitespace(line).take(5).map(parse_usize).collect::<Result<Vec<_>, _>>()?;
        let (node_count, edge_count, code, node_weights) = match numbers[..] {
            [node_count, edge_count] => (node_count, edge_count, 0, 1),
            [node_count, edge_count, code] => (node_count, edge_count, code, 1),
            [node_count, edge_count, code, node_weights] => {
                (node_count, edge_count, code, node_weights.max(1))
            }
            _ => {
                return Err(message!("{} is not the numbers of nodes and edges", quote_text(line)));
            }
        };
        match [code / 100, code / 10 % 10, code % 10] {
            [sizes @ 0..=1, has_weights @ 0..=1, is_weighted @ 0..=1] => Ok(Self {
                node_count: check_shape([node_count; 2], false)?[0],
                edge_count,
                leading_field_count: (has_weights * node_weights).saturating_add(sizes),
                is_weighted: is_weighted == 1,
            }),
            _ => Err(message!("{} is not a METIS format code", code)),
        }
    }

    fn parse_row(
        &self,
        line: &[u8],
        block: &mut ParsedBlock,
        unweighted: bool,
    ) -> Result<(), LineError> {
        let mut words = split_whitespace(line).skip(self.leading_field_count);
        while let Some(word) = words.next() {
            let (neighbour, mut weight) =
                (to_node_index(parse_usize(word)?, self.node_count)?, 1.0);
            if self.is_weighted {
                let describe_edge = || format!("the edge to node {}", neighbour + 1);
                let word =
                    words.next().ok_or_else(|| message!("{} has no weight", describe_edge()))?;
                if !unweighted {
                    let parsed = parse_weight(word, None).and_then(check_weight);
                    weight = parsed.map_err(|problem| {
                        message!("the weight of {}: {}", describe_edge(), problem)
                    })?;
                }
            }
            block.edges.push([block.row_count, neighbour], weight);
        }
        Ok(())
    }
}
