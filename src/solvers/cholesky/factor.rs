//! Builds the approximate Cholesky factor, one level of Schur complements at a time.

use super::eliminate::{Edge, Eliminator, Entry};
use super::network::{ABSENT, Network};
use super::ordering::Ordering;
use crate::graph::CsrView;
use crate::linalg::Scalar;
use crate::solvers::system::System;
use crate::util::error::Result;
use crate::util::parallel::{par_map, par_tabulate};
use crate::util::progress::Progress;
use crate::util::random;

/// M = (I − P) Δ (I − P)ᵀ, which approximates the system's matrix.
pub(in crate::solvers) struct Factor<T> {
    pub(super) levels: Vec<Level<T>>,
}

pub(super) struct Level<T> {
    pub row_count: usize,
    /// Each row's index in the previous level. Empty in the first level, whose rows are the nodes.
    pub sources: Vec<u32>,
    pub part_size: usize,
    pub parts: Vec<Part<T>>,
}

/// Rows are numbered within the part.
pub(super) struct Part<T> {
    pub entries: Vec<Entry<T>>,
    pub inverse_pivots: Vec<T>,
    /// Each row that was not eliminated, with its row in the next level.
    pub boundary: Vec<(u32, u32)>,
}

/// The rows that one part contributes to the next level. Edge targets are rows of this level.
#[derive(Default)]
struct SchurRows {
    ends: Vec<usize>,
    edges: Vec<Edge>,
    ground: Vec<f64>,
}

impl<T: Scalar> Factor<T> {
    /// Factors `system`, whose graph in the given ordering is `rows`.
    pub fn new(
        system: &System<'_>,
        ordering: &Ordering,
        rows: CsrView<'_>,
        progress: &Progress,
    ) -> Result<Self> {
        let unknown_count = ordering.unknown_count;
        let mut ground =
            par_tabulate(unknown_count, |row| system.ground[ordering.nodes[row] as usize]);
        for &anchor in system.floating_anchors.iter().flatten() {
            let anchor = ordering.positions[anchor as usize] as usize;
            rows.neighbours(anchor).for_each(|(to, weight)| ground[to] += f64::from(weight));
        }
        let network = Network::from_ordered(rows, ground);
        let (level, mut schur_parts) = Level::new(
            &network,
            &network.positions[..unknown_count],
            ordering.part_size,
            0,
            progress,
        )?;
        let mut levels = vec![level];
        loop {
            let depth = levels.len();
            let previous = &mut levels[depth - 1];
            let origins: Vec<u32> = previous.boundary_rows().collect();
            progress.report("factoring", unknown_count - origins.len(), Some(unknown_count))?;
            if origins.is_empty() {
                return Ok(Self { levels });
            }
            let mut network = merge_schur_rows(schur_parts, &origins, previous.row_count);
            // If this level eliminated under 1/8 of its rows, the next is the last.
            let has_stalled = origins.len() > previous.row_count / 8 * 7;
            let parts = if has_stalled { 1 } else { (previous.parts.len() / 8).max(1) * 2 };
            let part_size = network.compute_part_size(origins.len(), parts);
            let nodes = network.partition(part_size);
            let boundary = previous.parts.iter_mut().flat_map(|part| &mut part.boundary);
            boundary.zip(&network.positions).for_each(|(pair, &row)| pair.1 = row);
            let level;
            (level, schur_parts) = Level::new(&network, &nodes, part_size, depth, progress)?;
            let sources = nodes.iter().map(|&node| origins[node as usize]).collect();
            levels.push(Level { sources, ..level });
        }
    }
}

impl<T: Scalar> Level<T> {
    fn new(
        network: &Network<'_>,
        nodes: &[u32],
        part_size: usize,
        depth: usize,
        progress: &Progress,
    ) -> Result<(Self, Vec<SchurRows>)> {
        let built = par_map(nodes.chunks(part_size).enumerate(), |(index, nodes)| {
            let generator = random::create_generator(depth as u64, index as u64);
            Part::new(network, nodes, (index * part_size) as u32, generator, progress)
        });
        let (parts, schur_parts) = built.into_iter().collect::<Result<_>>()?;
        Ok((Self { row_count: nodes.len(), sources: Vec::new(), part_size, parts }, schur_parts))
    }

    fn boundary_rows(&self) -> impl Iterator<Item = u32> + '_ {
        let parts = self.parts.iter().zip((0..).step_by(self.part_size));
        parts.flat_map(|(part, first)| part.boundary.iter().map(move |pair| first + pair.0))
    }
}

impl<T: Scalar> Part<T> {
    /// Eliminates the interior nodes of `nodes`, whose positions start at `first`.
    fn new(
        network: &Network<'_>,
        nodes: &[u32],
        first: u32,
        generator: random::Generator,
        progress: &Progress,
    ) -> Result<(Self, SchurRows)> {
        let is_inside = |edge: &Edge| edge.to.wrapping_sub(first) < nodes.len() as u32;
        let entries = nodes.iter().map(|&node| network.span(node).len()).sum();
        let mut eliminator = Eliminator::new(nodes.len(), entries, generator);
        let (mut interior, mut boundary) = (Vec::with_capacity(nodes.len()), Vec::new());
        for (row, &node) in (0..).zip(nodes) {
            let mut is_interior = true;
            let edges = network.permuted_edges(node).filter(|edge| {
                is_interior &= is_inside(edge);
                is_inside(edge)
            });
            let edges = edges.map(|edge| Edge { to: edge.to - first, ..edge });
            eliminator.push_node(network.ground[node as usize], edges);
            if is_interior { interior.push(row) } else { boundary.push((row, ABSENT)) }
        }
        let (entries, inverse_pivots) = eliminator.eliminate(interior, progress)?;

        let mut schur_rows = SchurRows::default();
        for &(row, _) in &boundary {
            let inside = eliminator
                .collect_star(row)
                .iter()
                .map(|&edge| Edge { to: edge.to + first, ..edge });
            schur_rows.edges.extend(inside);
            let edges = network.permuted_edges(nodes[row as usize]);
            schur_rows.edges.extend(edges.filter(|edge| !is_inside(edge)));
            schur_rows.ends.push(schur_rows.edges.len());
            schur_rows.ground.push(eliminator.ground[row as usize]);
        }
        Ok((Self { entries, inverse_pivots, boundary }, schur_rows))
    }
}

/// Merges the parts' rows into the next network. Node `i` is row `origins[i]` of this level.
fn merge_schur_rows(
    schur_parts: Vec<SchurRows>,
    origins: &[u32],
    row_count: usize,
) -> Network<'static> {
    let mut nodes = vec![0; row_count];
    (0..).zip(origins).for_each(|(node, &row)| nodes[row as usize] = node);
    let (mut offsets, mut targets, mut weights, mut ground) = (vec![0], vec![], vec![], vec![]);
    for schur_rows in schur_parts {
        offsets.extend(schur_rows.ends.iter().map(|end| targets.len() + end));
        targets.extend(schur_rows.edges.iter().map(|edge| nodes[edge.to as usize]));
        weights.extend(schur_rows.edges.iter().map(|edge| edge.weight));
        ground.extend_from_slice(&schur_rows.ground);
    }
    Network::from_arrays(offsets, targets, weights, ground)
}
