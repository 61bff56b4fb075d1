//! From collected edges to relations, and to the two id spaces of a bipartite graph.

use super::collector::{CollectedEdges, Numbering};
use super::edge_types::{DEFAULT_RELATION, EdgeTypes};
use super::id_spaces::find_end_masks;
use super::log::EdgeLog;
use crate::graph::typed::build_typed;
use crate::graph::{Direction, EdgeType, Graph, GraphBuilder, Relation};
use crate::io::interner::Interner;
use crate::io::names::{Names, sort_numerically};
use crate::io::options::ReadOptions;
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// Builds a graph with one relation for each of `types`, or a single one if there are none.
pub(super) fn build_relations(
    log: EdgeLog,
    numbering: &Numbering,
    node_count: usize,
    types: EdgeTypes,
    options: &ReadOptions,
) -> Result<Graph<'static>> {
    let EdgeTypes { mut keys, indices, .. } = types;
    if keys.is_empty() {
        keys.push((DEFAULT_RELATION.into(), None));
    }
    let create_type = |(name, declared): (String, Option<Direction>)| {
        let requested = options.directed.then_some(Direction::Directed);
        let direction =
            if options.bipartite { Some(Direction::Directed) } else { declared.or(requested) };
        EdgeType { name, direction, edges: GraphBuilder::new() }
    };
    let mut types: Vec<_> = keys.into_iter().map(create_type).collect();
    match log {
        EdgeLog::Memory { store, .. } if types.len() == 1 => types[0].edges.edges = store,
        log => {
            let mut indices = indices.into_iter();
            log.drain(&mut |edges| {
                for (edge, &pair) in edges.pairs.iter().enumerate() {
                    let builder = &mut types[indices.next().unwrap_or(0) as usize].edges;
                    builder.edges.push(pair, edges.weight(edge))?;
                }
                options.progress.check()
            })?;
        }
    }
    build_typed(node_count, types, &|pairs| numbering.apply(pairs), &options.progress)
}

/// Makes the sources one side and the targets the other, so that an id in both is two nodes.
pub(super) fn split_id_spaces(
    mut collected: CollectedEdges,
    side_names: [String; 2],
) -> Result<CollectedEdges> {
    let masks = find_end_masks(&mut collected)?;
    let CollectedEdges { log, numbering, names } = collected;
    let integers = names.to_integers().filter(|values| values.is_sorted());
    let select_side = |side: usize, first_node: usize| -> Result<(Names, Vec<u32>)> {
        let members = || (0..masks.len()).filter(|&node| masks[node] >> side & 1 == 1);
        let (ids, order) = if let Some(values) = &integers {
            (Names::from_integers(members().map(|node| values[node]).collect())?, None)
        } else {
            let mut ids = Interner::new();
            for name in members().filter_map(|node| names.get(node)) {
                ids.intern(&*name)?;
            }
            match sort_numerically(&ids) {
                Some((sorted, order)) => (sorted, Some(order)),
                None => (ids.into_names(false), None),
            }
        };
        let mut nodes = vec![0; masks.len()];
        for (rank, node) in members().enumerate() {
            nodes[node] = first_node as u32 + order.as_ref().map_or(rank as u32, |all| all[rank]);
        }
        Ok((ids, nodes))
    };
    let (sources, source_nodes) = select_side(0, 0)?;
    let (targets, target_nodes) = select_side(1, sources.len())?;
    Ok(CollectedEdges {
        log,
        numbering: Numbering::PerEnd(Box::new(numbering), [source_nodes, target_nodes]),
        names: Names::bipartite(side_names, [sources, targets])?,
    })
}

/// The entries of a matrix as edges from the side `row` to the side `column`.
pub(super) fn split_rows_and_columns(log: EdgeLog, ids: [Names; 2]) -> Result<CollectedEdges> {
    let row_count = ids[0].len() as u32;
    let names = Names::bipartite(["row", "column"].map(String::from), ids)?;
    let nodes = [(0..row_count).collect(), (row_count..names.len() as u32).collect()];
    Ok(CollectedEdges {
        log,
        numbering: Numbering::PerEnd(Box::new(Numbering::Identity), nodes),
        names,
    })
}

/// Why a graph that is already built cannot be read with `options`, if it cannot.
pub(super) fn find_unmet_option(
    graph: &Graph<'_>,
    names: &Names,
    options: &ReadOptions,
) -> Option<Message> {
    let flag = if options.bipartite && names.side_names().is_none() {
        message!("--bipartite")
    } else if options.directed && !graph.relations().iter().any(Relation::is_directed) {
        message!("--directed")
    } else if options.type_column.is_some() && graph.relations().is_empty() {
        message!("--type-column")
    } else {
        return None;
    };
    Some(message!("it was converted without {}: convert the original again with it", flag))
}
