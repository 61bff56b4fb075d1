//! The class probabilities of the user's own model, and their means over each neighbourhood.
//!
//! That model was probably trained on the seeds, so its predictions for them are overconfident.
//! Each seed's row is therefore replaced by that of a *donor*: an unlabelled node, sampled by its
//! posterior probability of having the seed's class (one step of stochastic EM).

use crate::auto::features::aggregation::smooth_by_pagerank;
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::dataset::{NodeFeatures, Seeds};
use crate::linalg::{PaddedMatrix, argmax};
use crate::propagator::Propagation;
use crate::util::error::{Error, Result, require_size};
use crate::util::progress::Progress;
use crate::util::random;

const MAX_DONOR_COUNT: usize = 8192;
/// How far the sum of a row may be from one, which allows for rounding in a text file.
const SUM_TOLERANCE: f64 = 0.05;

/// Reads and validates the probabilities. A node without a row gets zeros.
pub fn read_probabilities(
    predictions: &NodeFeatures<'_>,
    class_count: usize,
) -> Result<PaddedMatrix<f32>> {
    let what = "the columns of the base predictions, one for each class of the seeds";
    require_size(what, class_count, predictions.column_count())?;
    let (mut matrix, mut row) =
        (PaddedMatrix::zeros(predictions.node_count(), class_count)?, vec![0.0; class_count]);
    for node in 0..matrix.row_count() {
        let Some(index) = predictions.find_row(node) else { continue };
        predictions.read_dense(node, &mut row);
        let sum: f64 = row.iter().sum();
        let problem =
            match row.iter().position(|value| !(0.0..=1.0 + SUM_TOLERANCE).contains(value)) {
                Some(column) => {
                    format!("column {column} is {} (the columns are in class order)", row[column])
                }
                None if (sum - 1.0).abs() > SUM_TOLERANCE => format!("its sum is {sum}"),
                None => {
                    matrix
                        .row_mut(node)
                        .iter_mut()
                        .zip(&row)
                        .for_each(|(out, value)| *out = (value / sum) as f32);
                    continue;
                }
            };
        let problem =
            format!("row {index} (from 0) must hold probabilities that sum to 1, but {problem}");
        return Err(Error::Malformed { what: "the matrix of base predictions", problem });
    }
    Ok(matrix)
}

/// Returns the log likelihood ratios of each node's own prediction and of its neighbourhood's.
/// `graph_result` is a calibrated prediction from the graph alone.
pub fn score_predictions(
    stats: &GraphStats<'_>,
    seeds: &Seeds,
    mut matrix: PaddedMatrix<f32>,
    graph_result: &Propagation,
    progress: &Progress,
) -> Result<Vec<(&'static str, PaddedMatrix<f32>)>> {
    let class_count = matrix.column_count();
    let nodes = stats.active_nodes.iter().map(|&node| node as usize);
    let is_donor =
        |&node: &usize| seeds.index_of(node).is_none() && matrix.row(node).iter().any(|&p| p > 0.0);
    let donors: Vec<usize> = nodes.filter(is_donor).take(MAX_DONOR_COUNT).collect();
    let total = (seeds.nodes().len() + class_count) as f32;
    let priors: Vec<f32> =
        seeds.count_per_class().iter().map(|&count| (count + 1) as f32 / total).collect();
    let compute_mean = |class| {
        (donors.iter().map(|&node| matrix.row(node)[class]).sum::<f32>() + priors[class])
            / (donors.len() + 1) as f32
    };
    let means: Vec<f32> = (0..class_count).map(compute_mean).collect();
    let floor = PARAMS.probability_floor;
    matrix.for_each_row(|_, row| {
        row.iter_mut().zip(&means).for_each(|(p, mean)| *p = (*p / mean + floor).ln());
    });

    // The graph's evidence is about independent of a node's own prediction, given its class. So the
    // temperature that maximises their agreement calibrates the predictions without any label.
    let to_ratios = |&node: &usize| -> Vec<f32> {
        let probabilities = graph_result.probabilities_of(node).into_iter().zip(&priors);
        probabilities
            .map(|(p, prior)| if graph_result.is_reached(node) { p as f32 / prior } else { 1.0 })
            .collect()
    };
    let graph_ratios: Vec<_> = donors.iter().map(to_ratios).collect();
    let compute_joint = |index: usize, scale: f32| -> Vec<f32> {
        let mut row = matrix.row(donors[index]).to_vec();
        apply_temperature(&mut row, &priors, scale);
        row.iter().zip(&graph_ratios[index]).map(|(p, ratio)| p * ratio + 1e-6).collect()
    };
    let log_scales: Vec<f32> = (-8..=4).map(|step| 0.35 * step as f32).collect();
    let sample_size = donors.len().min(PARAMS.sample_size);
    let compute_objective = |&log_scale: &f32| {
        let terms = (0..sample_size)
            .map(|index| compute_joint(index, log_scale.exp()).iter().sum::<f32>().ln());
        terms.sum::<f32>() - PARAMS.base_temperature_penalty * log_scale.powi(2)
    };
    let scale = log_scales[argmax(log_scales.iter().map(compute_objective)).0].exp();

    let mut cumulative = vec![vec![0.0]; class_count];
    for joint in (0..donors.len()).map(|index| compute_joint(index, scale)) {
        let total: f32 = joint.iter().sum();
        for (sums, value) in cumulative.iter_mut().zip(joint) {
            sums.push(sums[sums.len() - 1] + f64::from(value / total));
        }
    }
    for (node, class, _) in seeds.targets(0..class_count) {
        let uniform = random::mix(stats.random_seed, node as u64) as f64 / 2_f64.powi(64);
        let index = cumulative[class][1..]
            .partition_point(|&sum| sum < uniform * cumulative[class][donors.len()]);
        let row =
            donors.get(index).map_or(vec![0.0; class_count], |&donor| matrix.row(donor).to_vec());
        matrix.row_mut(node).copy_from_slice(&row);
    }

    matrix.for_each_row(|_, row| apply_temperature(row, &priors, scale));
    let mut smoothed = smooth_by_pagerank(stats, &matrix, progress)?;
    for scores in [&mut matrix, &mut smoothed] {
        scores.for_each_row(|_, row| {
            row.iter_mut().zip(&priors).for_each(|(p, prior)| *p = (*p / prior + floor).ln())
        });
    }
    Ok(vec![("base", matrix), ("smoothed base", smoothed)])
}

/// Turns log likelihood ratios, times `inverse_temperature`, into posterior probabilities.
fn apply_temperature(row: &mut [f32], priors: &[f32], inverse_temperature: f32) {
    let (_, max) = argmax(row.iter().copied());
    row.iter_mut()
        .zip(priors)
        .for_each(|(x, prior)| *x = prior * (inverse_temperature * (*x - max)).exp());
    let total: f32 = row.iter().sum();
    row.iter_mut().for_each(|x| *x /= total);
}
