//! Feature propagation (Rossi et al. 2022): missing cells take the mean of the neighbours' cells.

use super::reduction::ReducedFeatures;
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::dataset::FeatureKind;
use crate::laplacian::Aggregation;
use crate::linalg::PaddedMatrix;
use crate::util::error::Result;

/// Returns the matrix without NaN. Missing cells start at zero, which is the column mean.
pub fn impute_missing(
    stats: &GraphStats<'_>,
    features: ReducedFeatures,
) -> Result<PaddedMatrix<f32>> {
    let ReducedFeatures { matrix: known, mut missing_fractions, kind } = features;
    // So many rows without a count are another kind of node, such as authors among papers.
    let is_empty = |node: usize| known.row(node).iter().all(|&value| value == 0.0);
    let empty_count = stats.node_sample().iter().filter(|&&node| is_empty(node as usize)).count();
    if kind == FeatureKind::Counts
        && empty_count as f64 >= PARAMS.min_empty_row_fraction * stats.node_sample().len() as f64
    {
        let fractions = missing_fractions.iter_mut().flatten().enumerate();
        fractions.filter(|(node, _)| is_empty(*node)).for_each(|(_, fraction)| *fraction = 1.0);
    }
    let is_complete = match &missing_fractions {
        Some(fractions) => fractions.iter().all(|&fraction| fraction == 0.0),
        None => !known.data().iter().fold(false, |any, value| any | value.is_nan()),
    };
    if is_complete {
        return Ok(known);
    }
    let allocate = || PaddedMatrix::<f32>::zeros(known.row_count(), known.column_count());
    let (mut imputed, mut means) = (allocate()?, allocate()?);
    for step in 0..=PARAMS.imputation_step_count {
        if step > 0 {
            stats.operator.limit_at_step(step - 1).multiply(
                Aggregation::Mean,
                &imputed,
                &mut means,
            )?;
        }
        imputed.for_each_row(|node, row| {
            let fraction = missing_fractions.as_ref().map_or(0.0, |fractions| fractions[node]);
            for ((value, &known), &mean) in row.iter_mut().zip(known.row(node)).zip(means.row(node))
            {
                *value = if known.is_nan() { mean } else { known + fraction * mean };
            }
        });
    }
    Ok(imputed)
}
