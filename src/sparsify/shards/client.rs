//! The client's side: sending a request to every shard, and assembling the responses.

use std::fmt;

use bytemuck::Pod;
use ndarray::{Array2, ArrayView2};

use super::message::{self, Reader, Writer, build_message_error};
use crate::graph::check_node_count;
use crate::laplacian::{Aggregation, GraphOperator};
use crate::util::error::{Result, require_size};
use crate::util::numeric::compute_prefix_sums;
use crate::util::progress::Progress;

type Broadcast<'a> = dyn Fn(Vec<u8>) -> Result<Vec<Vec<u8>>> + Send + Sync + 'a;

/// A [`GraphOperator`] whose rows are in [`RowShard`](super::RowShard)s, such as on other machines.
///
/// No result depends on the number of shards.
///
/// ```
/// use propagraph::sparsify::{Disre, Refined, RowShard, ShardedGraph};
/// use propagraph::{Harmonic, Progress, Propagator, Seeds, graph::generate};
///
/// let graph = generate::bridged_cliques(2, 150, 1.0)?;
/// let shards = [RowShard::build(&graph, 0, 2)?, RowShard::build(&graph, 1, 2)?];
/// let sharded = ShardedGraph::new(300, |request| {
///     shards.iter().map(|shard| RowShard::respond(shard, &request)).collect()
/// })?;
/// let sparsifier = Disre::new().sparsify_shards(&sharded, &Progress::new())?;
/// let method = Refined::new(Harmonic::new(), &sparsifier, &sharded);
/// let result = method.propagate(sparsifier.graph(), &Seeds::from_classes([(0, 0), (299, 1)])?)?;
/// assert_eq!(result.class_of(200), Some(1));
/// # Ok::<(), propagraph::Error>(())
/// ```
pub struct ShardedGraph<'a> {
    pub(super) broadcast: Box<Broadcast<'a>>,
    /// The node of each row of each shard.
    shard_nodes: Vec<Vec<u32>>,
    pub(super) offsets: Vec<usize>,
    pub(super) degrees: Vec<f64>,
}

impl<'a> ShardedGraph<'a> {
    /// `broadcast` returns every shard's [response](super::RowShard::respond) to a request, always
    /// in the same order. This call sends the first request, for the degrees.
    pub fn new(
        node_count: usize,
        broadcast: impl Fn(Vec<u8>) -> Result<Vec<Vec<u8>>> + Send + Sync + 'a,
    ) -> Result<Self> {
        check_node_count(node_count)?;
        let (mut offsets, mut degrees) = (vec![0; node_count + 1], vec![0.0; node_count]);
        let (mut shard_nodes, mut is_missing) = (Vec::new(), vec![true; node_count]);
        for response in broadcast(Writer::default().write(&[message::DESCRIBE, 0, 0]).0)? {
            let mut reader = Reader(&response);
            let nodes = reader.read::<u32>()?.into_owned();
            let row_offsets = reader.read_sized::<usize>(&[nodes.len() + 1])?;
            let row_degrees = reader.read_sized::<f64>(&[nodes.len()])?;
            for (row, node) in nodes.iter().map(|&node| node as usize).enumerate() {
                if !is_missing.get_mut(node).is_some_and(std::mem::take) {
                    return Err(build_message_error());
                }
                offsets[node + 1] = row_offsets[row + 1].saturating_sub(row_offsets[row]);
                degrees[node] = row_degrees[row];
            }
            shard_nodes.push(nodes);
        }
        let row_count = shard_nodes.iter().map(Vec::len).sum();
        require_size("the row count of all shards", node_count, row_count)?;
        compute_prefix_sums(&mut offsets);
        Ok(Self { broadcast: Box::new(broadcast), shard_nodes, offsets, degrees })
    }

    /// Sends a `request` whose response has `width` items for each row, and orders them by node.
    pub(super) fn gather_rows<T: Pod>(&self, request: Writer, width: usize) -> Result<Vec<T>> {
        let responses = (self.broadcast)(request.0)?;
        require_size("the number of responses", self.shard_nodes.len(), responses.len())?;
        let mut all = bytemuck::zeroed_vec(self.degrees.len() * width);
        for (response, nodes) in responses.into_iter().zip(&self.shard_nodes) {
            let rows = Reader(&response).read_sized::<T>(&[nodes.len() * width])?;
            for (&node, row) in nodes.iter().zip(rows.chunks_exact(width.max(1))) {
                all[node as usize * width..][..width].copy_from_slice(row);
            }
        }
        Ok(all)
    }

    /// `limits` is empty unless `kind` is `MULTIPLY_PREFIXES`.
    fn multiply<T: Pod>(
        &self,
        (kind, aggregation): (u64, Aggregation),
        limits: &[u32],
        input: ArrayView2<'_, T>,
    ) -> Result<Array2<T>> {
        require_size("the operand's row count", self.degrees.len(), input.nrows())?;
        let header = [kind, u64::from(aggregation != Aggregation::Mean), input.ncols() as u64];
        let request = Writer::default().write(&header).write(limits).write_rows(input);
        let product = self.gather_rows(request, input.ncols())?;
        Ok(Array2::from_shape_vec(input.dim(), product).expect("one row per node"))
    }
}

impl GraphOperator for ShardedGraph<'_> {
    fn multiply_f64(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f64>,
        _: &Progress,
    ) -> Result<Array2<f64>> {
        self.multiply((message::MULTIPLY_F64, aggregation), &[], input)
    }

    fn multiply_f32(
        &self,
        aggregation: Aggregation,
        input: ArrayView2<'_, f32>,
        _: &Progress,
    ) -> Result<Array2<f32>> {
        self.multiply((message::MULTIPLY_F32, aggregation), &[], input)
    }

    fn multiply_prefixes(
        &self,
        limits: &[u32],
        input: ArrayView2<'_, f32>,
        _: &Progress,
    ) -> Result<Option<Array2<f32>>> {
        self.multiply((message::MULTIPLY_PREFIXES, Aggregation::Mean), limits, input).map(Some)
    }

    fn row_offsets(&self) -> Option<&[usize]> {
        Some(&self.offsets)
    }
}

impl fmt::Debug for ShardedGraph<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ShardedGraph");
        fields.field("shards", &self.shard_nodes.len()).finish_non_exhaustive()
    }
}
