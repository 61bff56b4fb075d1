//! The warm start, a direction-optimizing breadth-first search (Beamer et al. 2012) from the seeds:
//! each node takes the weighted mean of its neighbours in the previous level.
//!
//! A frontier with few edges pushes its scores along them (top-down). Otherwise the unreached nodes
//! pull from it in parallel (bottom-up). So the cost is proportional to the frontier's edges.

use std::borrow::Cow;

use super::epochs::{CHUNKS_PER_BATCH, flush_to_zero};
use crate::dataset::Seeds;
use crate::graph::{CsrView, NodeSet};
use crate::laplacian::kernel::MaskedCsr;
use crate::laplacian::{Adjacency, Aggregation};
use crate::linalg::{PaddedMatrix, Scalar};
use crate::propagator::Reach;
use crate::util::cpu::{prefetch, prefetch_row};
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::{Chunks, par_map};
use crate::util::progress::Progress;

/// Pull once the unreached nodes have fewer than this many times the frontier's edges.
const PULL_THRESHOLD: usize = 8;
/// The most levels that are searched in a full graph, at one pass each.
const MAX_FULL_LEVELS: usize = 16;

/// Scores the first levels by passes over the full graph, if there is one, and subtracts those from
/// `spare_pass_count`. Returns the scored nodes, from which [`run_warm_start`] continues.
pub(super) fn search_full_graph<'a, T: Scalar>(
    adjacency: Adjacency<'_>,
    seeds: &'a Seeds,
    scores: &mut PaddedMatrix<T>,
    spare_pass_count: &mut usize,
) -> Result<Cow<'a, [usize]>> {
    let Some(full) = adjacency.full else { return Ok(seeds.nodes().into()) };
    let reach = Reach::from_components(&adjacency.graph.components(), seeds);
    let (reachable_count, mut reached) = (Reach::Scored.count_in(&reach), seeds.nodes().to_vec());
    // The last column is one at reached nodes, so its mean is their share of a node's degree.
    let last = scores.column_count();
    let allocate = || PaddedMatrix::<T>::zeros(reach.len(), last + 1);
    let (mut input, mut means) = (allocate()?, allocate()?);
    input.copy_columns(0, scores, 0);
    reached.iter().for_each(|&node| input.row_mut(node)[last] = T::one());
    for _ in 0..MAX_FULL_LEVELS.min(*spare_pass_count) {
        if reached.len() >= reachable_count {
            break;
        }
        *spare_pass_count -= 1;
        // A limit of zero skips the row of a reached node.
        let get_limit = |node| if input.row(node)[last] == T::zero() { u32::MAX } else { 0 };
        let limits = Vec::from_iter((0..reach.len()).map(get_limit));
        if !full.multiply_prefixes(&limits, &input, &mut means)? {
            full.multiply(Aggregation::Mean, &input, &mut means)?;
        }
        for node in 0..reach.len() {
            let (row, means) = (input.row_mut(node), means.row(node));
            if row[last] == T::zero() && flush_to_zero(means[last]) > T::zero() {
                row.iter_mut().zip(means).for_each(|(x, &y)| *x = flush_to_zero(y / means[last]));
                reached.push(node);
            }
        }
    }
    scores.copy_columns(0, &input, 0);
    Ok(reached.into())
}

/// Scores every node that has a path to a seed, and returns each node's [`Reach`].
pub(super) fn run_warm_start<T: Scalar>(
    csr: CsrView<'_>,
    seeds: &[usize],
    scores: &mut PaddedMatrix<T>,
    progress: &Progress,
) -> Result<Vec<Reach>> {
    let node_count = csr.node_count();
    let mut frontier: Vec<u32> = seeds.iter().map(|&seed| seed as u32).collect();
    let (mut reached, mut next) = (NodeSet::new(node_count), Vec::new());
    let mut weight_sums = Buffer::zeros(node_count)?;
    let mut remaining_edge_count = csr.targets().len();
    let (mut reached_count, mut reported_count) = (0, 0);
    progress.report("warm start", reached_count, Some(node_count))?;
    while !frontier.is_empty() {
        frontier.iter().for_each(|&node| _ = reached.insert(node));
        let frontier_edge_count = count_edges(csr, &frontier);
        (remaining_edge_count, reached_count) =
            (remaining_edge_count - frontier_edge_count, reached_count + frontier.len());
        if reached_count - reported_count > node_count / 100 {
            reported_count = reached_count;
            progress.report("warm start", reached_count, Some(node_count))?;
        }

        if frontier_edge_count * PULL_THRESHOLD > remaining_edge_count + node_count {
            pull_scores(csr, &reached, scores, &mut next);
        } else {
            push_scores(csr, &reached, &frontier, &mut weight_sums, scores, &mut next);
        }
        frontier.clear();
        std::mem::swap(&mut frontier, &mut next);
    }
    let get_reach =
        |node| if reached.membership()(node as u32) { Reach::Scored } else { Reach::Unreached };
    let mut reach = vec![Reach::Unreached; node_count];
    Chunks::uniform(node_count, 1 << 15).map_mut(&mut reach, 1, |range, reach| {
        reach.iter_mut().zip(range).for_each(|(reach, node)| *reach = get_reach(node));
    });
    Ok(reach)
}

/// Updates the running means of the frontier's unreached neighbours, and lists those in `next`.
fn push_scores<T: Scalar>(
    csr: CsrView<'_>,
    reached: &NodeSet,
    frontier: &[u32],
    weight_sums: &mut [f32],
    scores: &mut PaddedMatrix<T>,
    next: &mut Vec<u32>,
) {
    const PREFETCH_DISTANCE: usize = 4;
    let is_reached = reached.membership();
    let (stride, scores) = (scores.stride(), scores.data_mut());
    let get_row_range = |node: usize| node * stride..(node + 1) * stride;
    let get_upcoming =
        |index: usize, stages: usize| frontier.get(index + stages * PREFETCH_DISTANCE);
    for (index, &node) in frontier.iter().enumerate() {
        // Prefetch three dependent loads in stages: a node's offset, its targets, and their rows.
        get_upcoming(index, 3).inspect(|&&node| prefetch(csr.offsets(), node as usize));
        get_upcoming(index, 2)
            .inspect(|&&node| prefetch(csr.targets(), csr.offsets()[node as usize]));
        for &target in get_upcoming(index, 1).map_or(&[][..], |&node| csr.targets_of(node as usize))
        {
            prefetch(weight_sums, target as usize);
            prefetch_row(scores, target as usize, stride);
        }
        for (other, weight) in csr.neighbours(node as usize) {
            if is_reached(other as u32) {
                continue;
            }
            if weight_sums[other] == 0.0 {
                next.push(other as u32);
            }
            weight_sums[other] += weight;
            let fraction = T::cast_from(f64::from(weight / weight_sums[other]));
            let rows =
                scores.get_disjoint_mut([get_row_range(node as usize), get_row_range(other)]);
            let [own, means] = rows.expect("there are no self-loops");
            for (mean, &own) in means.iter_mut().zip(&*own) {
                *mean = flush_to_zero(*mean + fraction * (own - *mean));
            }
        }
    }
}

/// Gives scores to the unreached nodes that have a reached neighbour, and lists them in `next`.
fn pull_scores<T: Scalar>(
    csr: CsrView<'_>,
    reached: &NodeSet,
    scores: &mut PaddedMatrix<T>,
    next: &mut Vec<u32>,
) {
    let (mut workspaces, stride) = (Vec::new(), scores.stride());
    for batch in csr.chunks().split_into_groups(CHUNKS_PER_BATCH) {
        workspaces.resize_with(batch.iter().len(), <(MaskedCsr, Vec<T>)>::default);
        par_map(workspaces.iter_mut().zip(batch.iter()), |((selection, means), nodes)| {
            selection.select_edges(csr, nodes, reached.membership());
            means.resize(selection.nodes().len() * stride, T::zero());
            selection.compute_means(scores, means);
        });
        let own = batch.split_mut(&mut scores.data_mut()[batch.span().start * stride..], stride);
        let chunks = workspaces.iter().zip(batch.iter()).zip(own);
        par_map(chunks, |(((selection, means), nodes), own)| {
            for (&node, means) in selection.nodes().iter().zip(means.chunks_exact(stride)) {
                let row = &mut own[(node as usize - nodes.start) * stride..][..stride];
                row.iter_mut().zip(means).for_each(|(score, &mean)| *score = flush_to_zero(mean));
            }
        });
        workspaces.iter().for_each(|(selection, _)| next.extend(selection.nodes()));
    }
}

fn count_edges(csr: CsrView<'_>, nodes: &[u32]) -> usize {
    const CHUNK_SIZE: usize = 1 << 14;
    let sum_degrees =
        |nodes: &[u32]| nodes.iter().map(|&node| csr.entry_range(node as usize).len()).sum();
    // A long path has one tiny frontier per node, for which threads would only add overhead.
    if nodes.len() < CHUNK_SIZE {
        sum_degrees(nodes)
    } else {
        par_map(nodes.chunks(CHUNK_SIZE), sum_degrees).into_iter().sum::<usize>()
    }
}
