//! Single-pass streaming sparsification (merge and reduce): buffered edges are merged into a part.

use super::budget::{compute_max_edges, compute_required_megabytes};
use super::disre::Disre;
use super::part::Part;
use super::sparsifier::Sparsifier;
use super::step::{Size, Step};
use crate::graph::{EdgeSource, GraphBuilder, MAX_NODES};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// Memory allowing, the buffer is this many times the result, so that few edges are scored twice.
const BUFFER_RATIO: usize = 3;
const MIN_BUFFER_EDGES: usize = 1 << 20;

impl Disre {
    /// Sparsifies edges in one pass, in any order and without knowing how many there are.
    ///
    /// Memory grows with the result and not with the input. With a [budget](Disre::memory) it stays
    /// within that, or the call fails as early as possible and names a sufficient budget. The edges
    /// cannot be read again, so ε is an estimate.
    ///
    /// ```
    /// use propagraph::graph::{EdgeSource, Listing};
    /// use propagraph::sparsify::Disre;
    ///
    /// let clique = (0..600).flat_map(|to| (0..to).map(move |from| (from, to, 1.0)));
    /// let disre = Disre::new().memory(5 << 20);
    /// let sparsifier = disre.sparsify_stream(EdgeSource::new(clique, Listing::Once))?;
    /// assert!(sparsifier.graph().edge_count() < 16_000);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn sparsify_stream(&self, edges: EdgeSource<'_>) -> Result<Sparsifier<'static>> {
        self.sparsify_stream_with(edges, &Progress::new())
    }

    /// [`Disre::sparsify_stream`], reporting to `progress` and stopping if it is cancelled.
    pub fn sparsify_stream_with(
        &self,
        edges: EdgeSource<'_>,
        progress: &Progress,
    ) -> Result<Sparsifier<'static>> {
        Ok(self.build_sparsifier(self.leaf_from_stream(edges, progress)?))
    }

    /// Like [`Disre::leaf`], for a shard that is read in one pass.
    pub fn leaf_from_stream(
        &self,
        mut edges: EdgeSource<'_>,
        progress: &Progress,
    ) -> Result<Part<'static>> {
        let mut stream = StreamState {
            memory: self.memory,
            // Theorem 1's q̄ needs the number of nodes, but only its logarithm.
            step: self.build_unmeasured_step(MAX_NODES)?,
            progress: progress.without_callback(),
            expected_edges: edges.expected_edges(),
            node_count: 0,
            merged: None,
            buffer: GraphBuilder::new(),
            buffered_count: 0,
            capacity: 0,
        };
        stream.grow_nodes(edges.node_count())?;
        let mut read_count = 0;
        while let Some(batch) = edges.next_batch()? {
            read_count += batch.len();
            for (from, to, weight) in batch {
                stream.reserve_edge(to as usize + 1)?;
                stream.buffer.add_edge(from as usize, to as usize, weight.into())?;
                stream.buffered_count += 1;
            }
            progress.report("streaming", read_count, edges.expected_edges())?;
        }
        stream.grow_nodes(edges.node_count())?;
        stream.merge_buffer()
    }
}

struct StreamState {
    memory: Option<usize>,
    step: Step,
    progress: Progress,
    expected_edges: Option<usize>,
    node_count: usize,
    merged: Option<Part<'static>>,
    buffer: GraphBuilder,
    buffered_count: usize,
    /// The maximum edge count of the buffer, given `merged` and `node_count`.
    capacity: usize,
}

impl StreamState {
    /// Reserves capacity for one more edge, whose endpoints are below `node_count`.
    #[inline]
    fn reserve_edge(&mut self, node_count: usize) -> Result<()> {
        if node_count > self.node_count {
            self.grow_nodes(node_count)?;
        }
        if self.buffered_count >= self.capacity { self.flush() } else { Ok(()) }
    }

    fn grow_nodes(&mut self, node_count: usize) -> Result<()> {
        let node_count = node_count.max(self.node_count);
        if self.buffered_count > self.compute_capacity(node_count)? {
            self.flush()?;
        }
        (self.node_count, self.capacity) = (node_count, self.compute_capacity(node_count)?);
        Ok(())
    }

    #[cold]
    fn flush(&mut self) -> Result<()> {
        self.merged = Some(self.merge_buffer()?);
        (self.buffered_count, self.capacity) = (0, self.compute_capacity(self.node_count)?);
        Ok(())
    }

    fn merge_buffer(&mut self) -> Result<Part<'static>> {
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.append(GraphBuilder::with_nodes(self.node_count));
        let buffered_part = Part::from_graph(buffer.build()?, self.step.method, self.step.ridge);
        let union = match self.merged.take() {
            Some(merged) => merged.union(buffered_part)?,
            None => buffered_part,
        };
        self.step.reduce(union, &self.progress)
    }

    fn kept_count(&self) -> usize {
        self.merged.as_ref().map_or(0, |part| part.graph.edge_count())
    }

    /// The buffer capacity. Fails if the budget makes it so small that merging dominates the time.
    fn compute_capacity(&self, node_count: usize) -> Result<usize> {
        let kept_count = self.kept_count();
        let expected_size = match self.step.size {
            Size::Oversampling(oversampling) => {
                node_count.saturating_mul(oversampling.min(20.0) as usize)
            }
            Size::Edges(budget) => budget,
        };
        let preferred =
            expected_size.max(kept_count).saturating_mul(BUFFER_RATIO).max(MIN_BUFFER_EDGES);
        let Some(budget) = self.memory else { return Ok(preferred) };
        let available =
            compute_max_edges(budget, node_count, self.step.method).saturating_sub(kept_count);
        if available > kept_count / 2 {
            Ok(preferred.min(available))
        } else {
            Err(self.budget_error(budget, node_count))
        }
    }

    fn budget_error(&self, budget: usize, node_count: usize) -> Error {
        let (kept_count, count) = (self.kept_count() as f64, node_count as f64);
        let max_kept = match self.step.size {
            // Leverages sum to less than the node count; the non-local factor increases them.
            Size::Oversampling(oversampling) => (1.5 * oversampling + 1.0) * count,
            Size::Edges(edges) => edges as f64,
        };
        let max_input = self.expected_edges.map_or(count * count / 2.0, |edges| edges as f64);
        let edges = (2.0 * max_kept.min(max_input).max(kept_count) + 1.0) as usize;
        let megabytes = compute_required_megabytes(edges, node_count, self.step.method);
        Error::TooLarge(format!(
            "a memory budget of {budget} bytes is too small for the sparsifier: {megabytes} MB \
             would do for the {node_count} nodes read so far; raise the budget or keep fewer edges"
        ))
    }
}
