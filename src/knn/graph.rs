//! Construction of the symmetric, weighted, connected k-NN graph from neighbour lists.

use super::duplicates::Duplicates;
use super::index::Index;
use super::join::{self, Link};
use super::neighbours::Neighbours;
use super::options::Knn;
use super::points::Points;
use super::search::{Deduplication, EMPTY_SLOT, Searcher};
use super::weights::WeightKernel;
use crate::graph::{Array, Cleaning, Graph};
use crate::util::error::{Error, Result, require_size};
use crate::util::memory::Buffer;
use crate::util::parallel::{Chunks, par_map};

/// The k-NN graph of some points, with details of its construction. Row i is node i.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KnnGraph {
    /// An edge joins two distinct points if either is among the other's neighbours. A row that
    /// equals an earlier one has a single edge, to the first of them.
    pub graph: Graph<'static>,
    /// The number of neighbours of a point.
    pub k: usize,
    /// Whether the neighbours are known to be the true nearest rows.
    pub is_exact: bool,
    /// The number of edges that were added to join components.
    pub links: usize,
    /// Human-readable notes on what was chosen or changed.
    pub notes: Vec<String>,
}

impl Knn {
    /// The graph of the points.
    pub fn graph(&self, points: &Points<'_>) -> Result<KnnGraph> {
        let space = self.build_space(points)?;
        let copies = Deduplication::find_distinct(&space);
        let index = self.build_index(space, copies)?;
        let (neighbours, links, duplicates) = index.find_edges(&index.searcher)?;
        drop(index);
        assemble_graph(neighbours, &links, &duplicates, self.weight_kernel())
    }

    /// The graph of all of the given neighbours, whose distances are in this metric.
    ///
    /// Components can be joined only if `points` is given. Otherwise a note reports their count.
    pub fn graph_from(
        &self,
        mut neighbours: Neighbours,
        points: Option<&Points<'_>>,
    ) -> Result<KnnGraph> {
        self.weights.check()?;
        let row_count = neighbours.indices.nrows();
        let point_count = points.map_or(row_count, Points::rows);
        require_size("the points, one for each row of neighbours", row_count, point_count)?;
        // Lists from `Index::nearest_to` belong to other points, and are rejected here.
        let is_other =
            |row: usize, &index: &u32| index as usize != row && (index as usize) < row_count;
        if let Some(row) = (0..row_count)
            .find(|&row| !neighbours.get_row(row).0.iter().all(|index| is_other(row, index)))
        {
            let problem =
                format!("the neighbours of row {row} are not other rows of the same points");
            return Err(Error::Malformed { what: "the table of neighbours", problem });
        }
        let is_saturated = |row: &usize| neighbours.get_row(*row).1.last() == Some(&0.0);
        let saturated_count = (0..row_count).filter(is_saturated).count();
        if saturated_count > 0 {
            neighbours.notes.push(format!(
                "{saturated_count} rows have all their given neighbours at distance 0: build the \
                 graph from the points, or search among the distinct rows"
            ));
        }
        let mut links = Vec::new();
        if self.should_join {
            let sets = join::find_components(&neighbours);
            match (sets.clone().into_components().count(), points) {
                (1, _) => {}
                (_, Some(points)) => {
                    let index = self.index(points)?;
                    links = join::find_links(&index, &index.searcher, sets)?;
                }
                (count, None) => neighbours.notes.push(format!(
                    "the graph has {count} components: pass the points as well to join them"
                )),
            }
        }
        assemble_graph(neighbours, &links, &Duplicates::default(), self.weight_kernel())
    }
}

impl Index<'_> {
    /// The graph of the indexed points.
    pub fn graph(&self) -> Result<KnnGraph> {
        let (neighbours, links, duplicates) = self.find_edges(self.get_distinct_searcher()?)?;
        assemble_graph(neighbours, &links, &duplicates, self.options.weight_kernel())
    }

    /// The neighbours of the distinct rows, and the links between their components. `searcher` must
    /// keep one row at each position.
    fn find_edges(&self, searcher: &Searcher) -> Result<(Neighbours, Vec<Link>, Duplicates)> {
        let duplicates = Duplicates::new(&searcher.deduplication.dropped);
        let (mut neighbours, mut links) = (self.find_nearest_others(searcher, None)?, Vec::new());
        duplicates.clear_neighbours(&mut neighbours);
        if self.options.should_join {
            let mut sets = join::find_components(&neighbours);
            duplicates.join_sets(&mut sets);
            links = join::find_links(self, searcher, sets)?;
            duplicates.redirect_links(&mut links);
        }
        Ok((neighbours, links, duplicates))
    }
}

fn assemble_graph(
    neighbours: Neighbours,
    links: &[Link],
    duplicates: &Duplicates,
    kernel: WeightKernel,
) -> Result<KnnGraph> {
    let weight_link = |link: &Link| {
        let radius = neighbours.radius(link.from as usize).max(neighbours.radius(link.to as usize));
        (link.from, link.to, kernel.compute_link_weight(link.distance, radius) as f32)
    };
    let mut weighted_links: Vec<_> = links.iter().map(weight_link).collect();
    let weights = compute_signed_weights(&neighbours, kernel);
    weighted_links.extend(duplicates.build_edges(&neighbours, &weights, &weighted_links));
    let Neighbours { indices, distances, is_exact, mut notes } = neighbours;
    drop(distances);
    let (node_count, k) = indices.dim();
    let graph = build_symmetric_csr(
        node_count,
        indices.as_slice().expect("row-major"),
        &weights,
        &weighted_links,
    )?;

    if !links.is_empty() {
        notes.push(format!("{} components were joined by short links", links.len() + 1));
    }
    let stored = graph.as_csr_arrays().2.unwrap_or_default();
    let floored_count = stored.iter().filter(|&&weight| kernel.is_floored(weight)).count() / 2;
    if floored_count > 0 {
        notes.push(format!(
            "{floored_count} of {} weights underflowed and were floored: sigma is small for these points",
            graph.edge_count()
        ));
    }
    Ok(KnnGraph { graph, k, is_exact, links: links.len(), notes })
}

/// The weight of the edge to each neighbour, negated where that neighbour does not list the row.
fn compute_signed_weights(neighbours: &Neighbours, kernel: WeightKernel) -> Vec<f32> {
    let mut weights = vec![0.0; neighbours.indices.len()];
    let weight_row = |row: usize, weights: &mut [f32]| {
        let ((others, distances), radius) = (neighbours.get_row(row), neighbours.radius(row));
        for ((weight, &other), &distance) in weights.iter_mut().zip(others).zip(distances) {
            let (other_indices, other_distances) = neighbours.get_row(other as usize);
            let rank = other_indices.iter().position(|&listed| listed as usize == row);
            let backward =
                rank.map(|rank| (other_distances[rank], other_distances[other_indices.len() - 1]));
            let sign = if backward.is_some() { 1.0 } else { -1.0 };
            *weight = sign * kernel.compute_edge_weight((distance, radius), backward) as f32;
        }
    };
    let (rows, k) = neighbours.indices.dim();
    Chunks::uniform(rows, 1 << 10).map_mut(&mut weights, k, |rows, weights| {
        rows.zip(weights.chunks_exact_mut(k.max(1)))
            .for_each(|(row, weights)| weight_row(row, weights));
    });
    weights
}

/// Builds the symmetric CSR arrays directly, without an intermediate edge list.
fn build_symmetric_csr(
    node_count: usize,
    indices: &[u32],
    signed_weights: &[f32],
    links: &[(u32, u32, f32)],
) -> Result<Graph<'static>> {
    let k = indices.len() / node_count;
    let listed = |row: usize| {
        let entries = indices[row * k..][..k].iter().zip(&signed_weights[row * k..]);
        entries
            .map(|(&other, &weight)| (other, weight))
            .take_while(|&(other, _)| other != EMPTY_SLOT)
    };
    // Visits the entries that are not in their row's own list: reverse edges and links.
    let for_each_extra = |visit: &mut dyn FnMut(u32, u32, f32)| {
        for row in 0..node_count {
            let one_way = listed(row).filter(|&(_, weight)| weight < 0.0);
            one_way.for_each(|(other, weight)| visit(other, row as u32, -weight));
        }
        for &(from, to, weight) in links {
            visit(from, to, weight);
            visit(to, from, weight);
        }
    };
    let mut extra_counts = vec![0u32; node_count];
    for_each_extra(&mut |row, _, _| extra_counts[row as usize] += 1);
    let mut offsets = vec![0; node_count + 1];
    for row in 0..node_count {
        offsets[row + 1] = offsets[row] + extra_counts[row] as usize + listed(row).count();
    }
    let (mut targets, mut weights) =
        (Buffer::zeros(offsets[node_count])?, Buffer::zeros(offsets[node_count])?);
    let (all_targets, all_weights) = (&mut *targets, &mut *weights);
    for_each_extra(&mut |row, other, weight| {
        let entry = offsets[row as usize + 1] - extra_counts[row as usize] as usize;
        (all_targets[entry], all_weights[entry]) = (other, weight);
        extra_counts[row as usize] -= 1;
    });

    let chunks = Chunks::by_edges(&offsets);
    let spans = chunks.to_entry_ranges(&offsets);
    let slices = spans.split_mut(all_targets, 1).zip(spans.split_mut(all_weights, 1));
    par_map(chunks.iter().zip(slices), |(rows, (targets, weights))| {
        let (mut entries, first) = (Vec::new(), offsets[rows.start]);
        let pack = |(other, weight): (u32, f32)| {
            u64::from(other) << 32 | u64::from(weight.abs().to_bits())
        };
        for row in rows {
            let span = offsets[row] - first..offsets[row + 1] - first;
            entries.clear();
            entries.extend(listed(row).map(pack));
            entries.extend(
                span.clone()
                    .skip(entries.len())
                    .map(|offset| pack((targets[offset], weights[offset]))),
            );
            entries.sort_unstable();
            for (offset, &entry) in span.zip(&entries) {
                (targets[offset], weights[offset]) =
                    ((entry >> 32) as u32, f32::from_bits(entry as u32));
            }
        }
    });
    let (offsets, targets) = (Array::from_owner(offsets), Array::from_owner(targets));
    Graph::from_canonical_arrays(
        offsets,
        targets,
        Some(Array::from_owner(weights)),
        Cleaning::default(),
    )
}
