//! The edge list of a graph that has relations or sides.

use std::ops::Range;

use super::edge_types::DEFAULT_RELATION;
use crate::graph::{CsrView, Graph};
use crate::io::names::Names;
use crate::io::output::Output;
use crate::io::spelling::write_cell;
use crate::io::writer::{write_chunks, write_number};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// The columns of a written edge list: the ends, any weights, and `relation` and `direction`. A
/// plain graph, or a bipartite one without edge types, lacks the last two.
pub(super) struct EdgeTableSchema<'g> {
    pub header: Vec<&'g str>,
    pub is_weighted: bool,
    pub matrices: Vec<TypedMatrix<'g>>,
}

pub(super) struct TypedMatrix<'g> {
    pub csr: CsrView<'g>,
    is_directed: bool,
    /// The cells of the columns `relation` and `direction`, if the table has them.
    pub type_cells: Vec<&'g str>,
}

impl<'g> EdgeTableSchema<'g> {
    pub fn new(graph: &'g Graph<'_>, names: &'g Names) -> Self {
        let (relations, side_names) = (graph.relations(), names.side_names());
        let is_typed =
            relations.iter().any(|it| side_names.is_none() || it.name() != DEFAULT_RELATION);
        let is_weighted = match relations {
            [] => graph.is_weighted(),
            _ => relations.iter().any(|relation| relation.is_weighted()),
        };
        let mut header = side_names.unwrap_or(["source", "target"]).to_vec();
        header.extend(["weight"].iter().filter(|_| is_weighted));
        header.extend(["relation", "direction"].iter().filter(|_| is_typed));
        let mut matrices = Vec::new();
        if relations.is_empty() {
            matrices.push(TypedMatrix { csr: graph.csr(), is_directed: false, type_cells: vec![] });
        }
        for relation in relations {
            let is_directed = relation.is_directed();
            let direction = if is_directed { "directed" } else { "undirected" };
            let type_cells = if is_typed { vec![relation.name(), direction] } else { Vec::new() };
            matrices.push(TypedMatrix { csr: relation.forward(), is_directed, type_cells });
        }
        Self { header, is_weighted, matrices }
    }
}

/// Visits the edges in the rows `nodes` once each, from the first side to the second if any.
pub(super) fn for_each_edge(
    &TypedMatrix { csr, is_directed, .. }: &TypedMatrix<'_>,
    names: &Names,
    nodes: Range<usize>,
    mut visit: impl FnMut([usize; 2], f32),
) -> Result<()> {
    for node in nodes {
        let span = if is_directed { csr.entry_range(node) } else { csr.upper_entry_range(node) };
        for (target, weight) in csr.entries(span) {
            match [node, target].map(|end| names.side_index(end)) {
                [None, _] | [Some(0), Some(1)] => visit([node, target], weight),
                [Some(1), Some(0)] if !is_directed => visit([target, node], weight),
                _ => return Err(build_side_error()),
            }
        }
    }
    Ok(())
}

pub(super) fn write_typed_edge_list(
    output: &mut Output,
    graph: &Graph<'_>,
    names: &Names,
    separator: u8,
    progress: &Progress,
) -> Result<()> {
    let EdgeTableSchema { header, is_weighted, matrices } = EdgeTableSchema::new(graph, names);
    let encode_cells = |cells: &[&str]| {
        let mut text = Vec::new();
        for cell in cells {
            text.push(separator);
            write_cell(cell, separator, &mut text);
        }
        text.push(b'\n');
        text
    };
    output.write_bytes(&encode_cells(&header)[1..])?;
    for matrix in &matrices {
        let line_end = encode_cells(&matrix.type_cells);
        write_chunks(output, &Vec::from_iter(matrix.csr.chunks().iter()), &|nodes, text| {
            progress.report("writing", nodes.start, Some(graph.node_count()))?;
            for_each_edge(matrix, names, nodes, |[from, to], weight| {
                names.write_name(from, separator, text);
                text.push(separator);
                names.write_name(to, separator, text);
                if is_weighted {
                    text.push(separator);
                    write_number(weight.into(), text);
                }
                text.extend_from_slice(&line_end);
            })
        })?;
    }
    Ok(())
}

fn build_side_error() -> Error {
    let problem = "an edge does not go from the first side to the second, so an edge list cannot \
                   store it: write a .pgraph file";
    Error::Unsupported(problem.into())
}
