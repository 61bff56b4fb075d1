//! A label-free test of whether the features and the graph are related.

use ndarray::Axis;

use super::reduction::replace_nan;
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::linalg::PaddedMatrix;
use crate::util::random;

const MAX_SAMPLED_ENTRIES: usize = 1 << 15;

/// Whether the `features` of adjacent nodes are uncorrelated, by a z-test on a sample of
/// the edges. A graph with too few edges for the test counts as dependent. Call it before
/// imputation, which makes any features depend on the graph.
pub fn is_independent_of_graph(stats: &GraphStats<'_>, features: &PaddedMatrix<f32>) -> bool {
    let (offsets, targets) = (stats.adjacency.offsets(), stats.adjacency.targets());
    let means = stats.sample_rows(features).mapv(replace_nan).mean_axis(Axis(0));
    let means = means.expect("the sample is not empty");
    let (mut sum, mut square_sum, mut edge_count) = (0.0, 0.0, 0);
    for entry in random::sample_indices(targets.len(), MAX_SAMPLED_ENTRIES, stats.random_seed) {
        let source = offsets.partition_point(|&offset| offset <= entry) - 1;
        if source < targets[entry] as usize {
            let pairs = features.row(source).iter().zip(features.row(targets[entry] as usize));
            let terms =
                pairs.zip(&means).map(|((a, b), mean)| replace_nan((a - mean) * (b - mean)));
            let product = f64::from(terms.sum::<f32>());
            (sum, square_sum, edge_count) =
                (sum + product, square_sum + product * product, edge_count + 1);
        }
    }
    edge_count >= PARAMS.min_dependence_edges
        && sum.abs() <= PARAMS.dependence_z_score * square_sum.sqrt()
}
