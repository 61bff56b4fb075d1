//! Batch active learning: which nodes to label next.
//!
//! Diffused random vectors embed the nodes, so that cosines measure similarity. Half of a batch is
//! greedy facility location over the uncertain nodes, so that each is similar to some label. The
//! other half is kernel herding (Chen, Welling and Smola 2010), so that the labels also reflect the
//! class frequencies.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::base_models::base_predictions::read_probabilities;
use super::estimator::Auto;
use super::features::aggregation::AggregatedFeatures;
use super::graph_stats::GraphStats;
use super::hyperparameters::PARAMS;
use crate::dataset::{Dataset, Seeds, Task};
use crate::graph::Components;
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::linalg::argmax;
use crate::propagator::Propagator;
use crate::util::error::{Result, require};
use crate::util::progress::Progress;
use crate::util::random;

const EMBEDDING_WIDTH: usize = 32;

impl Auto {
    /// Selects the `count` unlabelled nodes whose labels would help most, as a diverse batch.
    ///
    /// Without seeds they are representative nodes of the whole graph. With seeds, nodes are
    /// weighted by the uncertainty of their prediction. Components without a seed come first,
    /// largest first: all of them if they fit (in half the batch, when there are no seeds), and
    /// otherwise those whose size is in proportion to one label. Fewer than `count` nodes are
    /// returned only if no more are unlabelled.
    ///
    /// `dataset` is a `&Graph` or a `&Dataset`. With features, similarity is that of the smoothed
    /// features, and components have no priority.
    ///
    /// ```
    /// use propagraph::{auto::Auto, graph::generate};
    ///
    /// let graph = generate::bridged_cliques(3, 10, 1.0)?;
    /// let mut cliques: Vec<_> = Auto::new().suggest(&graph, None, 3)?.iter().map(|node| node / 10).collect();
    /// cliques.sort();
    /// assert_eq!(cliques, [0, 1, 2]);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    #[doc(alias = "active learning")]
    pub fn suggest<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: Option<&Seeds>,
        count: usize,
    ) -> Result<Vec<usize>> {
        self.suggest_with(dataset, seeds, count, &Progress::new())
    }

    /// [`Auto::suggest`], reporting to `progress` and stopping if it is cancelled.
    pub fn suggest_with<'a>(
        &self,
        dataset: impl Into<Dataset<'a>>,
        seeds: Option<&Seeds>,
        count: usize,
        progress: &Progress,
    ) -> Result<Vec<usize>> {
        let dataset = &dataset.into();
        let graph = dataset.graph();
        require(count > 0, "the number of nodes to suggest", count, "at least 1")?;
        seeds.map_or(Ok(()), |seeds| seeds.check_against(graph))?;
        let (node_count, seed_nodes) = (graph.node_count(), seeds.map_or(&[][..], Seeds::nodes));
        let (seed_count, count) = (seed_nodes.len(), count.min(node_count - seed_nodes.len()));
        let stats = GraphStats::new(dataset, 0..node_count, self.random_seed);
        let mut selector = BatchSelector {
            uncertainty: self.compute_uncertainty(dataset, seeds, progress)?,
            embedding: match dataset.features() {
                Some(features) => AggregatedFeatures::new(&stats, features, progress)?.smoothed,
                None => embed_nodes(&stats, seed_count + count, progress)?.into(),
            },
            has_features: dataset.features().is_some(),
            stats: &stats,
            selected: Vec::new(),
            is_selected: vec![false; node_count],
        };
        let hubs = find_unseeded_hubs(&stats.components, &graph.degrees(), seed_nodes, count);
        let hubs = if stats.has_features { Vec::new() } else { hubs };
        seed_nodes.iter().chain(&hubs).for_each(|&node| selector.select_node(node));
        while let done = selector.selected.len() - seed_count
            && done < count
        {
            progress.report("selecting", done, Some(count))?;
            selector.select_batch(PARAMS.suggestion_batch_size.min(count - done));
        }
        Ok(selector.selected.split_off(seed_count))
    }

    /// One minus each node's confidence, plus a floor. Without two classes among the seeds, the
    /// confidence is that of the base predictions, or uniform.
    fn compute_uncertainty(
        &self,
        dataset: &Dataset<'_>,
        seeds: Option<&Seeds>,
        progress: &Progress,
    ) -> Result<Vec<f32>> {
        let graph = dataset.graph();
        let seeds =
            seeds.filter(|seeds| seeds.task() == Task::Classes && seeds.classes().len() > 1);
        let Some(seeds) = seeds else {
            let Some(predictions) = dataset.base_predictions() else {
                return Ok(vec![1.0; graph.node_count()]);
            };
            let probabilities = read_probabilities(predictions, predictions.column_count())?;
            let get_max = |node| argmax(probabilities.row(node).iter().copied()).1;
            return Ok((0..graph.node_count())
                .map(|node| PARAMS.min_uncertainty + 1.0 - get_max(node))
                .collect());
        };
        let result = self.propagate_dataset_with(dataset, seeds, progress)?;
        let compute =
            |node| PARAMS.min_uncertainty + 1.0 - result.confidence(node).unwrap_or(0.0) as f32;
        Ok(graph.csr().chunks().map(|nodes| nodes.map(compute).collect::<Vec<_>>()).concat())
    }
}

/// The node of highest degree in each unseeded component that should get one of `count` labels.
fn find_unseeded_hubs(
    components: &Components,
    degrees: &[f64],
    seed_nodes: &[usize],
    count: usize,
) -> Vec<usize> {
    let (labels, sizes) = (components.labels(), components.sizes());
    let mut hubs = vec![None; components.count()];
    for (node, &component) in labels.iter().enumerate() {
        let hub = hubs[component as usize].get_or_insert(node);
        if degrees[node] > degrees[*hub] {
            *hub = node;
        }
    }
    seed_nodes.iter().for_each(|&node| hubs[labels[node] as usize] = None);
    let mut hubs: Vec<usize> = hubs.into_iter().flatten().collect();
    let get_size = |node: usize| sizes[labels[node] as usize];
    hubs.sort_by_key(|&node| std::cmp::Reverse(get_size(node)));
    let capacity = if seed_nodes.is_empty() { count.div_ceil(2) } else { count };
    if hubs.len() > capacity {
        let nodes_per_label = labels.len() / (seed_nodes.len() + count);
        let large_count = hubs.partition_point(|&node| get_size(node) > 1.max(nodes_per_label / 4));
        hubs.truncate(large_count.max(1).min(count));
    }
    hubs
}

/// Diffuses random vectors until their effective rank is in proportion to `label_count`.
fn embed_nodes(
    stats: &GraphStats<'_>,
    label_count: usize,
    progress: &Progress,
) -> Result<PaddedMatrix<f32>> {
    let allocate = || PaddedMatrix::<f32>::zeros(stats.graph.node_count(), EMBEDDING_WIDTH);
    let (mut embedding, mut next) = (allocate()?, allocate()?);
    stats.chunks.map_mut(embedding.data_mut(), EMBEDDING_WIDTH, |nodes, rows| {
        let mut rng = random::create_generator(stats.random_seed, 1 + nodes.start as u64);
        for (node, row) in nodes.zip(rows.chunks_exact_mut(EMBEDDING_WIDTH)) {
            let scale = stats.degrees[node].sqrt().recip();
            row.fill_with(|| scale * rng.sample::<f32, _>(StandardNormal));
        }
    });
    for step in 0..PARAMS.max_embedding_steps {
        progress.report("diffusing", step, None)?;
        stats.chunks.map_mut(next.data_mut(), EMBEDDING_WIDTH, |nodes, rows| {
            let previous = embedding.padded_rows(nodes.clone());
            kernel::aggregate_rows(stats.adjacency, Aggregation::Mean, &embedding, nodes, rows);
            // A lazy walk keeps the two sides of a bipartite graph together.
            rows.iter_mut().zip(previous).for_each(|(new, old)| *new = 0.75 * *new + 0.25 * old);
        });
        std::mem::swap(&mut embedding, &mut next);
        // Each surviving eigenvector contributes one unit of energy to each column.
        let energies = stats.node_sample().iter().map(|&node| {
            stats.degrees[node as usize]
                * embedding.row(node as usize).iter().map(|x| x * x).sum::<f32>()
        });
        let mean = energies.sum::<f32>() / stats.node_sample().len().max(1) as f32;
        let rank = f64::from(mean) * stats.active_nodes.len() as f64 / EMBEDDING_WIDTH as f64;
        if rank <= PARAMS.regions_per_label * label_count as f64 + stats.volumes.len() as f64 {
            break;
        }
    }
    Ok(embedding)
}

/// Lazy greedy facility location: the `count` candidates that most raise the candidates' similarity
/// to their nearest selected node.
fn solve_facility_location(
    similarity: &Array2<f32>,
    to_selected: Array2<f32>,
    count: usize,
) -> Vec<usize> {
    let mut nearest = to_selected.fold_axis(Axis(0), 0.0, |&best, &new| new.max(best));
    let compute_gain = |index: usize, nearest: &Array1<f32>| {
        let pairs = similarity.row(index).into_iter().zip(nearest);
        // Non-negative floats have the same order as their bits.
        pairs.map(|(new, old)| (new - old).max(0.0)).sum::<f32>().abs().to_bits()
    };
    let gains = (0..similarity.nrows()).map(|index| (compute_gain(index, &nearest), index));
    let (mut heap, mut selected) = (gains.collect::<BinaryHeap<_>>(), Vec::new());
    // Gains only decrease, so a candidate that still leads after recomputation is the best.
    while selected.len() < count
        && let Some((_, index)) = heap.pop()
    {
        let gain = compute_gain(index, &nearest);
        if heap.peek().is_some_and(|next| next.0 > gain) {
            heap.push((gain, index));
        } else {
            nearest.zip_mut_with(&similarity.row(index), |best, &new| *best = new.max(*best));
            selected.push(index);
        }
    }
    selected
}

struct BatchSelector<'a> {
    stats: &'a GraphStats<'a>,
    embedding: Arc<PaddedMatrix<f32>>,
    /// Whether the embedding compares nodes of different components.
    has_features: bool,
    uncertainty: Vec<f32>,
    /// The seeds, followed by the suggestions.
    selected: Vec<usize>,
    is_selected: Vec<bool>,
}

impl BatchSelector<'_> {
    fn select_node(&mut self, node: usize) {
        self.selected.push(node);
        self.is_selected[node] = true;
    }

    /// Selects `count` more nodes. At least that many must be unselected.
    fn select_batch(&mut self, count: usize) {
        let candidates = self.sample_candidates();
        let similarity = self.compute_similarity(&candidates, &candidates);
        let to_selected = self.compute_similarity(self.recent_nodes(), &candidates);
        let facilities = solve_facility_location(&similarity, to_selected, count.div_ceil(2));
        facilities.iter().for_each(|&index| self.select_node(candidates[index]));

        let kernel_mean = similarity.sum_axis(Axis(0)) / candidates.len() as f32;
        let mut kernel_sum =
            self.compute_similarity(self.recent_nodes(), &candidates).sum_axis(Axis(0));
        for label_count in (self.recent_nodes().len() + 1..).take(count - facilities.len()) {
            let get_deficit =
                |&index: &usize| kernel_mean[index] - kernel_sum[index] / label_count as f32;
            let remaining =
                (0..candidates.len()).filter(|&index| !self.is_selected[candidates[index]]);
            let best = remaining.max_by(|a, b| get_deficit(a).total_cmp(&get_deficit(b)));
            let best = best.expect("there are more candidates than a batch selects");
            kernel_sum += &similarity.row(best);
            self.select_node(candidates[best]);
        }
    }

    fn recent_nodes(&self) -> &[usize] {
        &self.selected[self.selected.len().saturating_sub(PARAMS.candidate_count)..]
    }

    /// Samples unselected nodes without replacement, weighted by uncertainty, by exponential keys.
    fn sample_candidates(&self) -> Vec<usize> {
        let seed = random::mix(self.stats.random_seed, self.selected.len() as u64);
        let make_key = |node: usize| {
            let uniform = ((random::mix(seed, node as u64) >> 40) + 1) as f32 / (1 << 24) as f32;
            ((uniform.ln() / self.uncertainty[node]).abs().to_bits(), node)
        };
        let make_keys = |nodes: Range<usize>| {
            nodes.filter(|&node| !self.is_selected[node]).map(make_key).collect::<Vec<_>>()
        };
        let mut keys = self.stats.chunks.map(make_keys).concat();
        if keys.len() > PARAMS.candidate_count {
            keys.select_nth_unstable(PARAMS.candidate_count);
            keys.truncate(PARAMS.candidate_count);
        }
        keys.into_iter().map(|(_, node)| node).collect()
    }

    /// The squared positive cosine within a component. Squaring suppresses chance similarity.
    fn compute_similarity(&self, rows: &[usize], columns: &[usize]) -> Array2<f32> {
        let normalize_rows = |nodes: &[usize]| {
            let mut vectors = self.embedding.view().select(Axis(0), nodes);
            for mut vector in vectors.rows_mut() {
                vector /= vector.dot(&vector).sqrt() + f32::MIN_POSITIVE;
            }
            vectors
        };
        let mut cosines = normalize_rows(rows).dot(&normalize_rows(columns).t());
        let components = self.stats.components.labels();
        for (mut cosines, &row) in cosines.rows_mut().into_iter().zip(rows) {
            for (cosine, &column) in cosines.iter_mut().zip(columns) {
                let is_connected = self.has_features || components[row] == components[column];
                *cosine = if is_connected { cosine.max(0.0).powi(2) } else { 0.0 };
            }
        }
        cosines
    }
}
