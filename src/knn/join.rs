//! Connects the components of a k-NN graph by short links, with Borůvka's algorithm on samples.

use super::index::Index;
use super::neighbours::Neighbours;
use super::search::{Exclude, SearchRequest, Searcher};
use crate::graph::{Components, UnionFind};
use crate::util::error::Result;
use crate::util::random::sample_indices;

/// The number of query rows in one round, divided among the components.
const QUERIES_PER_ROUND: usize = 512;
/// A query may scan every row, so a large table gets fewer: at most this many rows × queries.
const MAX_PAIRS_PER_ROUND: usize = 1 << 26;
const MIN_QUERIES_PER_COMPONENT: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub from: u32,
    pub to: u32,
    pub distance: f64,
}

/// The connected components of the neighbour lists, as a union-find structure.
pub(super) fn find_components(neighbours: &Neighbours) -> UnionFind {
    let row_count = neighbours.indices.nrows();
    let mut sets = UnionFind::new(row_count);
    for row in 0..row_count {
        for &other in neighbours.get_row(row).0 {
            sets.union(row, other as usize);
        }
    }
    sets
}

/// The links of a spanning tree over `sets`.
///
/// In each round, sampled rows of every component but the largest find the nearest outside row.
/// The target of the shortest such link is then queried in reverse, which may shorten the link.
pub(super) fn find_links(
    index: &Index<'_>,
    searcher: &Searcher,
    mut sets: UnionFind,
) -> Result<Vec<Link>> {
    // No search returns a dropped duplicate, so link any that the given lists left disconnected.
    let disconnected = searcher
        .deduplication
        .dropped
        .iter()
        .filter(|pair| sets.union(pair.0 as usize, pair.1 as usize));
    let mut links: Vec<_> =
        disconnected.map(|&(from, to)| Link { from, to, distance: 0.0 }).collect();
    let silent_progress = index.options.progress.without_callback();
    loop {
        let components = sets.clone().into_components();
        if components.count() == 1 {
            return Ok(links);
        }
        let total = links.len() + components.count() - 1;
        index.options.progress.report("joining components", links.len(), Some(total))?;
        // The link from each of `rows` to its nearest row in another component.
        let find_outgoing_links = |rows: &[u32]| -> Result<Vec<Link>> {
            let exclude = Exclude::Group(components.labels());
            let request = SearchRequest {
                rows: Some(rows),
                exclude,
                ..SearchRequest::self_join(&index.space, 1, &silent_progress)
            };
            let found = index.run_search(searcher, &request)?;
            let endpoints = rows.iter().zip(&found.indices).zip(&found.distances);
            Ok(endpoints.map(|((&from, &to), &distance)| Link { from, to, distance }).collect())
        };
        let component_of = |link: &Link| components.labels()[link.from as usize];
        let mut found = find_outgoing_links(&sample_component_rows(&components))?;
        found.sort_by(|a, b| {
            component_of(a).cmp(&component_of(b)).then(a.distance.total_cmp(&b.distance))
        });
        found.dedup_by_key(|link| component_of(link));
        let endpoints: Vec<u32> = found.iter().map(|link| link.to).collect();
        for (link, reverse) in found.iter_mut().zip(find_outgoing_links(&endpoints)?) {
            if reverse.distance < link.distance
                && components.labels()[reverse.to as usize] == component_of(link)
            {
                *link = reverse;
            }
        }
        found.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        links.extend(found.iter().filter(|link| sets.union(link.from as usize, link.to as usize)));
    }
}

/// A sample of the rows of each component but the largest.
fn sample_component_rows(components: &Components) -> Vec<u32> {
    let (labels, sizes) = (components.labels(), components.sizes());
    let largest = components.largest();
    let mut rows: Vec<u32> =
        (0..labels.len() as u32).filter(|&row| labels[row as usize] != largest).collect();
    rows.sort_by_key(|&row| labels[row as usize]);
    let query_count = QUERIES_PER_ROUND.min(MAX_PAIRS_PER_ROUND / labels.len());
    let sample_size = (query_count / (sizes.len() - 1)).max(MIN_QUERIES_PER_COMPONENT);
    let members = rows.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]);
    members
        .flat_map(|rows| sample_indices(rows.len(), sample_size, 0).map(|index| rows[index]))
        .collect()
}
