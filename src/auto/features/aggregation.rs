//! Each node's own features, and their means over its neighbourhoods.

use std::sync::Arc;

use ndarray::{Axis, s};

use super::dependence::is_independent_of_graph;
use super::imputation::impute_missing;
use super::reduction::reduce_features;
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::relation_views::{RelationScore, RelationView};
use crate::dataset::{FeatureKind, FeatureOrigin, NodeFeatures};
use crate::graph::CsrView;
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::util::error::{Error, Result};
use crate::util::memory::read_memory_limit;
use crate::util::progress::Progress;

/// Centred matrices whose rows have a mean squared norm of one.
pub struct AggregatedFeatures {
    pub kind: FeatureKind,
    /// Whether the features of adjacent nodes are uncorrelated.
    pub is_independent: bool,
    pub own: Arc<PaddedMatrix<f32>>,
    /// Personalised PageRank means, as in SGC and APPNP.
    pub smoothed: Arc<PaddedMatrix<f32>>,
}

impl AggregatedFeatures {
    pub fn new(
        stats: &GraphStats<'_>,
        features: &NodeFeatures<'_>,
        progress: &Progress,
    ) -> Result<Self> {
        Self::without_smoothing(stats, features, progress)?.smooth(stats, progress)
    }

    /// Leaves `smoothed` equal to `own`.
    pub fn without_smoothing(
        stats: &GraphStats<'_>,
        features: &NodeFeatures<'_>,
        progress: &Progress,
    ) -> Result<Self> {
        progress.report("features", 0, None)?;
        let (node_count, width) = (features.node_count(), features.column_count());
        let required_bytes = node_count * width.min(PARAMS.max_feature_rank) * 3 * size_of::<f32>();
        if let Some(limit) = read_memory_limit().filter(|&limit| required_bytes > limit) {
            return Err(Error::TooLarge(format!(
                "the features of {node_count} nodes need at least {} MB, and the limit is {} MB: use \
                 fewer than {} columns",
                required_bytes / 1_000_000,
                limit / 1_000_000,
                width.min(PARAMS.max_feature_rank)
            )));
        }
        let reduced = reduce_features(features, progress)?;
        let kind = reduced.kind;
        let is_independent = !matches!(features.origin(), FeatureOrigin::TableRows(_))
            && is_independent_of_graph(stats, &reduced.matrix);
        let mut own = impute_missing(stats, reduced)?;
        normalize(stats, &mut own, kind != FeatureKind::Tabular);
        let own = Arc::new(own);
        Ok(Self { kind, is_independent, smoothed: own.clone(), own })
    }

    pub fn smooth(self, stats: &GraphStats<'_>, progress: &Progress) -> Result<Self> {
        let mut smoothed = smooth_by_pagerank(stats, &self.own, progress)?;
        normalize(stats, &mut smoothed, self.kind != FeatureKind::Tabular);
        Ok(Self { smoothed: smoothed.into(), ..self })
    }

    /// Trailing columns can be dropped, except those of a table, which each have their own meaning.
    fn limit_width(&self, max_width: usize) -> usize {
        let is_projected = self.own.column_count() >= PARAMS.max_feature_rank;
        if self.kind == FeatureKind::Tabular && !is_projected {
            self.own.column_count()
        } else {
            max_width
        }
    }

    /// The normalised means of the leading columns of `own` over each node's neighbours.
    pub fn average_neighbours(&self, stats: &GraphStats<'_>) -> Result<Arc<PaddedMatrix<f32>>> {
        average_rows(stats, None, &self.own, self.limit_width(PARAMS.one_hop_width))
    }
}

/// Means of the leading features over one hop, and over one hop there and back.
pub struct NeighbourMeans {
    /// The relation view's, unless the means are over the whole graph.
    pub score_name: Option<&'static str>,
    pub one_hop: Arc<PaddedMatrix<f32>>,
    pub two_hops: Arc<PaddedMatrix<f32>>,
}

impl NeighbourMeans {
    /// The means along each of the largest relation views, or else over the whole graph.
    pub fn compute_all(
        stats: &GraphStats<'_>,
        features: &AggregatedFeatures,
        progress: &Progress,
    ) -> Result<Vec<Self>> {
        let is_common = |view: &&RelationView<'_>| {
            let has_edges = |node: &&u32| !view.forward.entry_range(**node as usize).is_empty();
            let count = stats.node_sample().iter().filter(has_edges).count();
            count as f64 >= PARAMS.min_relation_coverage * stats.node_sample().len() as f64
        };
        let views: Vec<_> =
            stats.relation_views.iter().filter(is_common).take(PARAMS.max_feature_views).collect();
        let two_hop_width = features.limit_width(PARAMS.two_hop_width);
        if views.is_empty() {
            let one_hop = features.average_neighbours(stats)?;
            let two_hops = average_rows(stats, None, &one_hop, two_hop_width)?;
            return Ok(vec![Self { score_name: None, one_hop, two_hops }]);
        }
        let max_width = PARAMS.max_relation_feature_width / views.len();
        let [one_hop_width, two_hop_width] =
            [features.limit_width(PARAMS.one_hop_width), two_hop_width]
                .map(|width| width.min(max_width));
        let compute_means = |view: &RelationView<'_>| {
            progress.check()?;
            let one_hop = average_rows(stats, Some(view.forward), &features.own, one_hop_width)?;
            let reverse = match view.relation.is_directed() {
                true => average_rows(stats, Some(view.backward), &features.own, two_hop_width)?,
                false => one_hop.clone(),
            };
            let two_hops = average_rows(stats, Some(view.forward), &reverse, two_hop_width)?;
            Ok(Self {
                score_name: Some(view.get_score_name(RelationScore::Features)),
                one_hop,
                two_hops,
            })
        };
        views.into_iter().map(compute_means).collect()
    }

    /// The parts of a [`Concatenation`](super::view::Concatenation) of up to `width` one-hop columns.
    pub fn list_parts(
        &self,
        width: usize,
        scale: f32,
    ) -> [(Arc<PaddedMatrix<f32>>, usize, f32); 2] {
        [
            (self.one_hop.clone(), width, scale),
            (self.two_hops.clone(), width / 2, scale * PARAMS.two_hop_scale),
        ]
    }
}

/// The means along the edges of `relation`, or else of the whole graph.
fn average_rows(
    stats: &GraphStats<'_>,
    relation: Option<CsrView<'_>>,
    input: &PaddedMatrix<f32>,
    max_width: usize,
) -> Result<Arc<PaddedMatrix<f32>>> {
    let width = max_width.min(input.column_count());
    let mut means = PaddedMatrix::zeros(input.row_count(), width)?;
    let leading = (width < input.column_count())
        .then(|| PaddedMatrix::from_view(input.view().slice_move(s![.., ..width])))
        .transpose()?;
    let input = leading.as_ref().unwrap_or(input);
    match relation {
        Some(csr) => kernel::multiply(csr, Aggregation::Mean, input, &mut means),
        None => stats.operator.multiply(Aggregation::Mean, input, &mut means)?,
    }
    normalize(stats, &mut means, false);
    Ok(means.into())
}

/// Truncated personalised PageRank of the rows. An isolated node keeps its own row.
pub fn smooth_by_pagerank(
    stats: &GraphStats<'_>,
    own: &PaddedMatrix<f32>,
    progress: &Progress,
) -> Result<PaddedMatrix<f32>> {
    let allocate = || PaddedMatrix::zeros(own.row_count(), own.column_count());
    let (mut current, mut next, stride) = (allocate()?, allocate()?, own.stride());
    let scales: Vec<f32> =
        stats.degrees.iter().map(|degree| (degree + 0.1).powf(-PARAMS.degree_exponent)).collect();
    current.for_each_row(|node, row| {
        row.iter_mut().zip(own.row(node)).for_each(|(x, own)| *x = own * scales[node])
    });
    let step_count = if stats.has_many_seeds {
        PARAMS.many_seeds_smoothing_step_count
    } else {
        PARAMS.smoothing_step_count
    };
    for step in 0..step_count {
        progress.check()?;
        let product =
            stats.operator.limit_at_step(step).multiply_lazily(Aggregation::Mean, &current)?;
        stats.chunks.map_mut(next.data_mut(), stride, |nodes, output| {
            product.write_rows(nodes.clone(), output);
            for (node, row) in nodes.zip(output.chunks_exact_mut(stride)) {
                let restart = if stats.adjacency.entry_range(node).is_empty() {
                    1.0
                } else {
                    PARAMS.restart_probability
                };
                row.iter_mut()
                    .zip(own.row(node))
                    .for_each(|(mean, own)| *mean += restart * (own * scales[node] - *mean));
            }
        });
        std::mem::swap(&mut current, &mut next);
    }
    current.for_each_row(|node, row| row.iter_mut().for_each(|value| *value /= scales[node]));
    Ok(current)
}

/// Centres the columns and scales to a mean squared row norm of one. With `has_unit_rows`, only the
/// direction of each centred row is kept.
fn normalize(stats: &GraphStats<'_>, matrix: &mut PaddedMatrix<f32>, has_unit_rows: bool) {
    for is_unit_pass in [true, false].into_iter().skip(usize::from(!has_unit_rows)) {
        let sample = stats.sample_rows(matrix);
        let means = sample.mean_axis(Axis(0)).expect("the sample is not empty");
        let scale = ((sample - &means).pow2().sum() / stats.node_sample().len() as f32 + 1e-9)
            .sqrt()
            .recip();
        let means = means.to_vec();
        matrix.for_each_row(|_, row| {
            row.iter_mut().zip(&means).for_each(|(value, mean)| *value = (*value - mean) * scale);
            if is_unit_pass {
                let view = ndarray::aview1(row);
                let inverse_norm = (view.dot(&view) + 1e-6).sqrt().recip();
                row.iter_mut().for_each(|value| *value *= inverse_norm);
            }
        });
    }
}
