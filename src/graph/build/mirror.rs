//! Builds a symmetric CSR matrix from its upper triangle by a sparse transpose.

use super::merge::RowBlock;
use super::partition::{Buckets, Entry, Partition, take_prefix};
use super::store::Edges;
use crate::graph::{Array, Cleaning, Graph};
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::try_par_map;
use crate::util::progress::Progress;

/// The graph whose upper triangle is `blocks`, one for each bucket.
pub(super) fn symmetrize_upper_triangle<E: Entry>(
    buckets: Buckets,
    blocks: Vec<RowBlock>,
    cleaning: Cleaning,
    progress: &Progress,
) -> Result<Graph<'static>> {
    // The partition is stable and the blocks ascend, so the transposed rows need no sorting.
    let transpose = |block: &RowBlock, edges: &mut Edges| {
        edges.pairs.extend(block.targets.iter().map(|&target| [target, 0]));
        edges.pairs.iter_mut().zip(block.sources()).for_each(|(pair, source)| pair[1] = source);
        edges.weights.extend_from_slice(&block.weights);
    };
    let runs = blocks.iter().map(|block| (block.targets.len(), block)).collect();
    let lower = Partition::<E>::new(buckets, runs, transpose, progress)?;

    let node_count: usize = blocks.iter().map(|block| block.lengths.len()).sum();
    let entry_count = 2 * blocks.iter().map(|block| block.targets.len()).sum::<usize>();
    let count_weights = |entry_count: usize| if E::WEIGHTED { entry_count } else { 0 };
    let mut offsets = Buffer::<usize>::zeros(node_count + 1)?;
    let mut targets = Buffer::<u32>::zeros(entry_count)?;
    let mut weights = Buffer::<f32>::zeros(count_weights(entry_count))?;
    let mut free = (&mut offsets[1..], &mut targets[..], &mut weights[..]);
    let mut jobs = Vec::with_capacity(blocks.len());
    for (bucket, upper) in blocks.into_iter().enumerate() {
        let size = upper.targets.len() + lower.len(bucket);
        let slices = BucketSlices {
            first_entry: entry_count - free.1.len(),
            ends: take_prefix(&mut free.0, upper.lengths.len()),
            targets: take_prefix(&mut free.1, size),
            weights: take_prefix(&mut free.2, count_weights(size)),
        };
        jobs.push((bucket, upper, slices));
    }
    try_par_map(jobs, |(bucket, upper, slices), next| {
        slices.fill(&lower, bucket, &upper, next);
        progress.check()
    })?;
    drop(lower);
    let weights = E::WEIGHTED.then(|| Array::from_owner(weights));
    Graph::from_canonical_arrays(
        Array::from_owner(offsets),
        Array::from_owner(targets),
        weights,
        cleaning,
    )
}

/// One bucket's slices of the graph's arrays.
struct BucketSlices<'a> {
    first_entry: usize,
    ends: &'a mut [usize],
    targets: &'a mut [u32],
    weights: &'a mut [f32],
}

impl BucketSlices<'_> {
    fn fill<E: Entry>(
        self,
        lower: &Partition<E>,
        bucket: usize,
        upper: &RowBlock,
        next: &mut Vec<usize>,
    ) {
        let Self { first_entry, ends, targets, weights } = self;
        lower.count_rows(bucket, next);
        let (mut start, mut upper_start) = (0, 0);
        for ((next, end), &length) in next.iter_mut().zip(ends).zip(&upper.lengths) {
            let (middle, length) = (start + *next, length as usize);
            let (from, to) = (upper_start..upper_start + length, middle..middle + length);
            targets[to.clone()].copy_from_slice(&upper.targets[from.clone()]);
            if E::WEIGHTED {
                match upper.weights.get(from) {
                    Some(upper_weights) => weights[to].copy_from_slice(upper_weights),
                    None => weights[to].fill(1.0),
                }
            }
            *next = start;
            (start, upper_start) = (middle + length, upper_start + length);
            *end = first_entry + start;
        }
        lower.scatter_bucket(bucket, next, |position, entry| {
            targets[position] = entry.key();
            if E::WEIGHTED {
                weights[position] = entry.weight();
            }
        });
    }
}
