//! Accuracy, balanced accuracy, F1 and ROC AUC. A node without a prediction counts as an error.

use std::collections::BTreeMap;

use crate::util::error::{Error, Result, require, require_size};

/// The fraction of predictions that are correct.
///
/// ```
/// let accuracy = propagraph::metrics::accuracy(&[0, 0, 1, 1], &[Some(0), Some(1), Some(1), None])?;
/// assert_eq!(accuracy, 0.5);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn accuracy(truth: &[usize], predicted: &[Option<usize>]) -> Result<f64> {
    check_lengths(truth.len(), predicted.len())?;
    let correct =
        truth.iter().zip(predicted).filter(|&(&truth, &prediction)| prediction == Some(truth));
    Ok(correct.count() as f64 / truth.len() as f64)
}

/// The mean recall over the classes that occur in `truth`.
pub fn balanced_accuracy(truth: &[usize], predicted: &[Option<usize>]) -> Result<f64> {
    let class_counts = count_classes(truth, predicted)?;
    let present = class_counts.iter().filter(|counts| counts.actual > 0.0);
    Ok(compute_mean(present.map(|counts| counts.true_positives / counts.actual)))
}

/// The harmonic mean of precision and recall, averaged in two ways.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct F1 {
    /// From the counts pooled over all classes, so that large classes have more weight.
    pub micro: f64,
    /// The unweighted mean over the classes that occur in the truth or the predictions.
    pub macro_average: f64,
}

/// Micro and macro F1 with one class per node.
pub fn f1(truth: &[usize], predicted: &[Option<usize>]) -> Result<F1> {
    Ok(compute_f1(&count_classes(truth, predicted)?))
}

/// Micro and macro F1 with a label set per node. If all sets are empty, both are 1.
///
/// ```
/// let f1 = propagraph::metrics::f1_of_sets(&[vec![0, 1], vec![1]], &[vec![1], vec![1]])?;
/// assert_eq!((f1.micro, f1.macro_average), (0.8, 0.5));
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn f1_of_sets<S: AsRef<[usize]>>(truth: &[S], predicted: &[S]) -> Result<F1> {
    check_lengths(truth.len(), predicted.len())?;
    Ok(compute_f1(&count_label_sets(
        truth.iter().map(S::as_ref).zip(predicted.iter().map(S::as_ref)),
    )))
}

/// The area under the ROC curve: the probability that a positive scores above a negative, with
/// ties counted as 1/2 (the Mann-Whitney U statistic).
///
/// ```
/// assert_eq!(propagraph::metrics::auc(&[true, false, false], &[0.5, 0.5, 0.1])?, 0.75);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn auc(positive: &[bool], scores: &[f64]) -> Result<f64> {
    check_lengths(positive.len(), scores.len())?;
    if let Some(node) = scores.iter().position(|score| score.is_nan()) {
        return Err(Error::NonFiniteValue { node, value: f64::NAN });
    }
    let mut ranked: Vec<_> = scores.iter().copied().zip(positive.iter().copied()).collect();
    ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut concordant_pairs, mut positives, mut negatives) = (0.0, 0.0, 0.0);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        let tied_positives = tied.iter().filter(|item| item.1).count() as f64;
        let tied_negatives = tied.len() as f64 - tied_positives;
        concordant_pairs += tied_positives * (negatives + tied_negatives / 2.0);
        positives += tied_positives;
        negatives += tied_negatives;
    }
    if positives * negatives == 0.0 {
        return Err(Error::Unsupported("AUC needs at least one positive and one negative".into()));
    }
    Ok(concordant_pairs / (positives * negatives))
}

#[derive(Default)]
struct ClassCounts {
    true_positives: f64,
    actual: f64,
    predicted: f64,
}

fn check_lengths(truth_count: usize, prediction_count: usize) -> Result<()> {
    require_size("the number of predictions", truth_count, prediction_count)?;
    require(truth_count > 0, "the number of nodes to score", truth_count, "at least 1")
}

fn count_classes(truth: &[usize], predicted: &[Option<usize>]) -> Result<Vec<ClassCounts>> {
    check_lengths(truth.len(), predicted.len())?;
    Ok(count_label_sets(
        truth.iter().map(std::slice::from_ref).zip(predicted.iter().map(Option::as_slice)),
    ))
}

fn count_label_sets<'a>(
    sets: impl Iterator<Item = (&'a [usize], &'a [usize])>,
) -> Vec<ClassCounts> {
    let iter_distinct = |set: &'a [usize]| {
        set.iter()
            .enumerate()
            .filter(move |(index, class)| !set[..*index].contains(class))
            .map(|e| *e.1)
    };
    let mut class_counts = BTreeMap::<usize, ClassCounts>::new();
    for (truth, predicted) in sets {
        iter_distinct(truth).for_each(|class| class_counts.entry(class).or_default().actual += 1.0);
        for class in iter_distinct(predicted) {
            let counts = class_counts.entry(class).or_default();
            counts.predicted += 1.0;
            counts.true_positives += f64::from(truth.contains(&class));
        }
    }
    class_counts.into_values().collect()
}

fn compute_f1(class_counts: &[ClassCounts]) -> F1 {
    if class_counts.is_empty() {
        return F1 { micro: 1.0, macro_average: 1.0 };
    }
    let get_denominator = |counts: &ClassCounts| counts.actual + counts.predicted;
    let true_positives: f64 = class_counts.iter().map(|counts| counts.true_positives).sum();
    F1 {
        micro: 2.0 * true_positives / class_counts.iter().map(get_denominator).sum::<f64>(),
        macro_average: compute_mean(
            class_counts.iter().map(|counts| 2.0 * counts.true_positives / get_denominator(counts)),
        ),
    }
}

fn compute_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
