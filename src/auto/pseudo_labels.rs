//! Soft pseudo-labels: the class-weighted softmax of one round's logits.

use super::graph_stats::GraphStats;
use super::hyperparameters::PARAMS;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::{LANES, Lanes, apply_softmax};
use crate::linalg::tiles::{fill_by_tiles, load_tile};
use crate::util::cpu::with_simd;

/// The pseudo-labels of one fold.
pub(super) struct PseudoLabels<'a> {
    /// Node by (fold × class), without the biases.
    logits: &'a PaddedMatrix<f32>,
    fold: usize,
    biases: Vec<f32>,
    inverse_temperature: f32,
    pub class_weights: Vec<f32>,
}

impl<'a> PseudoLabels<'a> {
    /// Unweighted probabilities.
    pub fn new(
        logits: &'a PaddedMatrix<f32>,
        fold: usize,
        biases: &[f32],
        inverse_temperature: f32,
    ) -> Self {
        let (biases, class_weights) = (biases.to_vec(), vec![1.0; biases.len()]);
        Self { logits, fold, biases, inverse_temperature, class_weights }
    }

    /// Sharpened and class-balanced sources for a diffusion. With `matches_priors`, the biases are
    /// first adjusted so that each class's fraction of the nodes equals its prior.
    pub fn balanced(
        stats: &GraphStats<'_>,
        logits: &'a PaddedMatrix<f32>,
        fold: usize,
        log_priors: &[f32],
        matches_priors: bool,
    ) -> Self {
        let mut labels =
            Self::new(logits, fold, log_priors, PARAMS.pseudo_label_inverse_temperature);
        for _ in 0..if matches_priors { PARAMS.prior_matching_iterations } else { 0 } {
            for (class, fraction) in labels.estimate_class_fractions(stats).into_iter().enumerate()
            {
                labels.biases[class] += (log_priors[class] - fraction.ln()).clamp(-2.0, 2.0);
            }
        }
        let exponent = if !stats.relies_on_graph() {
            PARAMS.feature_class_balance_exponent
        } else {
            PARAMS.class_balance_exponent
        };
        // Dividing by the prior leaves likelihoods, because the next round adds its own biases.
        for (class, fraction) in labels.estimate_class_fractions(stats).into_iter().enumerate() {
            let log_excess = exponent * (fraction.ln() - log_priors[class]);
            labels.class_weights[class] = (-log_priors[class] - log_excess).exp();
        }
        labels
    }

    /// Writes the pseudo-labels of every fold to `output`, with zeros at inactive nodes.
    pub fn write_all(by_fold: &[Self], stats: &GraphStats<'_>, output: &mut PaddedMatrix<f32>) {
        fill_by_tiles(
            output,
            by_fold[0].biases.len(),
            || (),
            #[inline(always)]
            |nodes, fold, (), labels| {
                by_fold[fold].write_tile(nodes, labels);
                let is_active =
                    |&node: &u32| stats.active_component(node as usize).is_some().into();
                let mask = Lanes::from_items(nodes, is_active);
                labels.iter_mut().for_each(|label| *label = *label * mask);
            },
        );
    }

    #[inline(always)]
    fn write_tile(&self, nodes: &[u32], labels: &mut [Lanes]) {
        load_tile(self.logits, nodes, self.fold * labels.len(), labels);
        for (logit, &bias) in labels.iter_mut().zip(&self.biases) {
            *logit = (*logit + bias) * self.inverse_temperature;
        }
        apply_softmax(labels);
        for (label, &weight) in labels.iter_mut().zip(&self.class_weights) {
            *label = *label * weight;
        }
    }

    /// Each class's fraction of the node sample, with add-one smoothing.
    fn estimate_class_fractions(&self, stats: &GraphStats<'_>) -> Vec<f32> {
        let mut totals = vec![Lanes::ZERO; self.biases.len()];
        let mut labels = totals.clone();
        with_simd(
            #[inline(always)]
            || {
                for nodes in stats.node_sample().chunks(LANES) {
                    self.write_tile(nodes, &mut labels);
                    let mask = Lanes::from_items(nodes, |_| 1.0);
                    for (total, &label) in totals.iter_mut().zip(&labels) {
                        *total += label * mask;
                    }
                }
            },
        );
        let count = (stats.node_sample().len() + totals.len()) as f32;
        totals.into_iter().map(|total| (total.sum() as f32 + 1.0) / count).collect()
    }
}
