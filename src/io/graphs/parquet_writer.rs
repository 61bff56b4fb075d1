//! Writes a graph as a Parquet edge list, with the columns of the text formats.

use super::typed_writer::{EdgeTableSchema, for_each_edge};
use crate::graph::Graph;
use crate::io::names::Names;
use crate::io::output::Output;
use crate::io::writer::{OutputColumn, TableWriter};
use crate::util::error::Result;
use crate::util::progress::Progress;

pub(super) fn write_parquet_edge_list(
    output: &mut Output,
    graph: &Graph<'_>,
    names: &Names,
    progress: &Progress,
) -> Result<()> {
    let schema = EdgeTableSchema::new(graph, names);
    let has_integer_ids = [0, 1].map(|end| {
        let ids = names.side_ids().map_or(names, |ids| &ids[end]);
        (0..ids.len()).all(|node| ids.get_integer(node).is_some())
    });
    let mut writer = TableWriter::new(output)?.declare_non_nullable();
    let mut write_batch = |edges: &[([usize; 2], f32)], type_cells: &[&str]| {
        let mut headers = schema.header.iter();
        let mut columns = Vec::new();
        for (end, name) in (0..2).zip(&mut headers) {
            columns.push(match has_integer_ids[end] {
                true => {
                    OutputColumn::integers(name, move |row| names.get_integer(edges[row].0[end]))
                }
                false => OutputColumn::text(name, move |row| names.get(edges[row].0[end])),
            });
        }
        if let Some(name) = schema.is_weighted.then(|| headers.next()).flatten() {
            columns.push(OutputColumn::floats(name, |row| Some(edges[row].1.into())));
        }
        let build_constant =
            |(name, &cell): (&&str, _)| OutputColumn::text(name, move |_| Some(cell));
        columns.extend(headers.zip(type_cells).map(build_constant));
        writer.write_batch(edges.len(), &columns)
    };
    // The empty batch sets the schema of a graph without edges.
    write_batch(&[], &["", ""])?;
    let mut edges = Vec::new();
    for matrix in &schema.matrices {
        for nodes in matrix.csr.chunks().iter() {
            progress.report("writing", nodes.start, Some(graph.node_count()))?;
            edges.clear();
            for_each_edge(matrix, names, nodes, |ends, weight| edges.push((ends, weight)))?;
            write_batch(&edges, &matrix.type_cells)?;
        }
    }
    writer.finish()
}
