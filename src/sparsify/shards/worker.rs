//! The worker's side: answering requests about a shard of rows.

use ndarray::ArrayView2;

use super::edges::{LeverageModel, PackedEdge, find_forest};
use super::message::{self, Reader, Writer, build_message_error};
use crate::graph::sampling::sample_edge_uniform;
use crate::laplacian::Aggregation;
use crate::laplacian::kernel::RowBlock;
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::cpu::with_simd;
use crate::util::error::Result;

/// How many entries ahead the data of a target is prefetched.
const PREFETCH_DISTANCE: usize = 24;

/// The worker's side of a [`ShardedGraph`](super::ShardedGraph). A shard is a byte string, which any
/// task queue can send or spill, and these functions are pure.
#[derive(Debug, Clone, Copy)]
pub struct RowShard;

impl RowShard {
    /// The response of `shard` to a `request` of its [`ShardedGraph`](super::ShardedGraph).
    pub fn respond(shard: &[u8], request: &[u8]) -> Result<Vec<u8>> {
        let (mut shard, mut request) = (Reader(shard), Reader(request));
        let node_count = shard.read_sized::<usize>(&[1])?[0];
        let (nodes, targets) = (shard.read()?, shard.read()?);
        let (weights, offsets) = (shard.read()?, shard.read()?);
        let weights = Some(&weights[..]).filter(|weights| !weights.is_empty());
        let block = RowBlock::new(node_count, &nodes, &offsets, &targets, weights)
            .ok_or_else(build_message_error)?;
        let (header, writer) = (request.read_sized::<u64>(&[3])?, Writer::default());
        let response = match header[0] {
            message::DESCRIBE => {
                let sum_row = |row| block.sum_weights(offsets[row]..offsets[row + 1]);
                let degrees: Vec<f64> = (0..nodes.len()).map(sum_row).collect();
                writer.write(&nodes).write(&offsets).write(&degrees)
            }
            message::MULTIPLY_F32 | message::MULTIPLY_PREFIXES => {
                multiply::<f32>(block, &header, request)?
            }
            message::MULTIPLY_F64 => multiply::<f64>(block, &header, request)?,
            message::SELECT_EDGES => {
                let model = LeverageModel::read(&mut request, node_count)?;
                let (key, oversampling) = (header[1], f64::from_bits(header[2]));
                writer.write(&filter_edges(
                    block,
                    &model,
                    #[inline(always)]
                    |node, target, weight| {
                        let score = f64::from(model.compute_score(node, target, weight));
                        sample_edge_uniform(key, node, target) < oversampling * score
                    },
                ))
            }
            message::SUM_LEVERAGES => {
                let model = LeverageModel::read(&mut request, node_count)?;
                writer.write(&sum_leverages(block, &model, header[1].max(1) as usize))
            }
            message::CONNECT_COMPONENTS => {
                let labels = request.read_sized::<u32>(&[node_count])?;
                if labels.iter().any(|&label| label as usize >= node_count) {
                    return Err(build_message_error());
                }
                let crossing = filter_edges(block, &LeverageModel::default(), |from, to, _| {
                    labels[from] != labels[to]
                });
                writer.write(&find_forest(crossing, &labels))
            }
            _ => return Err(build_message_error()),
        };
        Ok(response.0)
    }
}

fn multiply<T: Scalar>(
    block: RowBlock<'_>,
    header: &[u64],
    mut request: Reader<'_>,
) -> Result<Writer> {
    let aggregation = if header[1] == 0 { Aggregation::Mean } else { Aggregation::Difference };
    let (limits, input) = (request.read()?, request.read::<T>()?);
    let input = ArrayView2::from_shape((block.node_count(), header[2] as usize), &input[..]);
    let input = PaddedMatrix::from_view(input.map_err(|_| build_message_error())?)?;
    let product = match header[0] {
        message::MULTIPLY_PREFIXES => block.multiply_prefixes(&limits, &input)?,
        _ => block.multiply(aggregation, &input)?,
    };
    Ok(Writer::default().write_rows(product.view()))
}

/// The edges of the upper triangle for which `is_selected(node, target, weight)`, which reads `model`.
fn filter_edges(
    block: RowBlock<'_>,
    model: &LeverageModel<'_>,
    is_selected: impl Fn(usize, usize, f32) -> bool + Sync,
) -> Vec<PackedEdge> {
    let filter_rows = |rows| {
        let mut edges = Vec::new();
        with_simd(
            #[inline(always)]
            || {
                for row in rows {
                    let node = block.get_node(row);
                    for entry in block.find_entries(row, node) {
                        model.prefetch_node(block.get_target(entry + PREFETCH_DISTANCE));
                        let (target, weight) = (block.get_target(entry), block.get_weight(entry));
                        if is_selected(node, target, weight) {
                            edges.push([node as u32, target as u32, weight.to_bits()]);
                        }
                    }
                }
            },
        );
        edges
    };
    block.chunks().map(filter_rows).concat()
}

/// The sum of the non-local terms of each row's leverages, from at most `sample_size` of them.
fn sum_leverages(block: RowBlock<'_>, model: &LeverageModel<'_>, sample_size: usize) -> Vec<f64> {
    let sum_row = |row: usize| {
        let (node, entries) = (block.get_node(row), block.find_entries(row, 0));
        let sample = entries.clone().step_by(entries.len().div_ceil(sample_size).max(1));
        let scale = entries.len() as f64 / sample.len().max(1) as f64;
        let get_term = |entry| {
            model.split_leverage(node, block.get_target(entry), block.get_weight(entry)).1.min(1.0)
        };
        scale * sample.map(get_term).sum::<f64>()
    };
    block.chunks().map(|rows| rows.map(sum_row).collect::<Vec<_>>()).concat()
}
