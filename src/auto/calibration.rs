//! Temperature scaling (Guo et al. 2017) on out-of-fold logits.

use super::logistic_regression::{Link, LogisticRegression};
use super::stack::{Batch, MetaFeatures};
use crate::linalg::argmax;
use crate::linalg::lanes::{Lanes, apply_softmax};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The fitted temperature, and the quality of the calibrated predictions on the held-out seeds.
#[derive(Debug, Clone)]
pub(super) struct Calibration {
    pub inverse_temperature: f32,
    pub log_loss: f64,
    pub examples: Vec<HeldOutExample>,
}

/// The calibrated out-of-fold prediction for one seed.
#[derive(Debug, Clone, Copy)]
pub(super) struct HeldOutExample {
    pub node: usize,
    pub confidence: f32,
    pub is_correct: bool,
}

impl Calibration {
    /// `nodes` are those of the batches, in order.
    pub fn fit(
        batches: &[Batch],
        logits: &[Vec<Lanes>],
        mut nodes: impl Iterator<Item = usize>,
        progress: &Progress,
    ) -> Result<Self> {
        let replace_features = |(batch, logits): (&Batch, &Vec<Lanes>)| Batch {
            features: MetaFeatures { scores: logits.clone(), inputs: Vec::new() },
            targets: batch.targets.clone(),
            ..*batch
        };
        let batches: Vec<_> = batches.iter().zip(logits).map(replace_features).collect();
        let identity = LogisticRegression::new(Link::Softmax, &[1.0], &[], &[]);
        let (scaling, log_loss) = identity.fit(&batches, progress)?;
        // Clamp the inverse temperature to at least 0.01, so that calibration keeps the argmax.
        let (inverse_temperature, mut examples) = (scaling.weights()[0].max(0.01), Vec::new());
        for (batch, logits) in batches.iter().zip(logits) {
            let mut probabilities: Vec<_> =
                logits.iter().map(|&logit| logit * inverse_temperature).collect();
            apply_softmax(&mut probabilities);
            for (lane, node) in (0..batch.len).zip(&mut nodes) {
                let (predicted, _) = argmax(logits.iter().map(|logit| logit.0[lane]));
                let (confidence, is_correct) =
                    (probabilities[predicted].0[lane], batch.targets[predicted].0[lane] > 0.0);
                examples.push(HeldOutExample { node, confidence, is_correct });
            }
        }
        Ok(Self { inverse_temperature, log_loss, examples })
    }
}

pub(super) fn count_correct(examples: &[HeldOutExample]) -> usize {
    examples.iter().filter(|example| example.is_correct).count()
}
