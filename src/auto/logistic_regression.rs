//! Logistic regression on meta-features, with an L2 penalty on the distance from a prior.

use std::iter::repeat_n;

use ndarray::{Array1, s};

use super::hyperparameters::PARAMS;
use super::stack::{Batch, MetaFeatures};
use crate::linalg::lanes::{LANES, Lanes, apply_softmax, dot};
use crate::linalg::lbfgs::minimize_lbfgs;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::{par_map, sum_columns};
use crate::util::progress::Progress;

/// The folds of the regression's own cross-validation. A seed's is its key modulo this.
const INNER_FOLD_COUNT: usize = 4;
const BATCHES_PER_TASK: usize = 32;
const FROZEN_PENALTY: f64 = 1e9;

/// The function from logits to probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// Multinomial: one class a node.
    Softmax,
    /// One-vs-rest: independent classes.
    Sigmoid,
}

/// A class's logit is inverse temperature × Σ weight × score + bias + Σ class weight × input.
#[derive(Debug, Clone)]
pub(super) struct LogisticRegression {
    link: Link,
    score_count: usize,
    /// The number of classes, or zero if they have no biases and no input weights.
    bias_count: usize,
    /// The score weights, the biases, the class weights by input, and the log inverse temperature.
    parameters: Array1<f64>,
    /// The L2 penalty of each parameter.
    penalties: Array1<f64>,
    /// `parameters` without the last, and with the score weights times the inverse temperature.
    coefficients: Vec<f32>,
}

impl LogisticRegression {
    /// The prior, in which the inputs have zero weight.
    pub fn new(link: Link, weights: &[f32], biases: &[f32], input_penalties: &[f64]) -> Self {
        let (score_count, bias_count) = (weights.len(), biases.len());
        let penalties: Array1<f64> = repeat_n(PARAMS.weight_l2_penalty, score_count)
            .chain(repeat_n(PARAMS.bias_l2_penalty, bias_count))
            .chain(input_penalties.iter().flat_map(|&penalty| repeat_n(penalty, bias_count)))
            .chain([PARAMS.temperature_l2_penalty])
            .collect();
        let mut coefficients = [weights, biases].concat();
        coefficients.resize(penalties.len() - 1, 0.0);
        let parameters = coefficients.iter().map(|&value| value.into()).chain([0.0]).collect();
        Self { link, score_count, bias_count, parameters, penalties, coefficients }
    }

    /// Holds the weights of the marked scores and inputs at their prior.
    pub fn freeze(
        mut self,
        scores: impl Iterator<Item = bool>,
        inputs: impl Iterator<Item = bool>,
    ) -> Self {
        let inputs = std::iter::once(false).chain(inputs);
        let is_frozen = scores.chain(inputs.flat_map(|mark| repeat_n(mark, self.bias_count)));
        for (penalty, _) in self.penalties.iter_mut().zip(is_frozen).filter(|pair| pair.1) {
            *penalty = FROZEN_PENALTY;
        }
        self
    }

    fn with_parameters(&self, parameters: Array1<f64>) -> Self {
        let last = parameters.len() - 1;
        let inverse_temperature = parameters[last].exp();
        let get_scale = |index| if index < self.score_count { inverse_temperature } else { 1.0 };
        let coefficients = (0..last).map(|i| (parameters[i] * get_scale(i)) as f32).collect();
        Self { parameters, coefficients, penalties: self.penalties.clone(), ..*self }
    }

    /// The stacking weight of each score.
    pub fn weights(&self) -> &[f32] {
        &self.coefficients[..self.score_count]
    }

    /// The bias of each class.
    pub fn biases(&self) -> &[f32] {
        &self.coefficients[self.score_count..][..self.bias_count]
    }

    /// The class weights of each input in turn.
    pub fn input_weights(&self) -> &[f32] {
        &self.coefficients[self.score_count + self.bias_count..]
    }

    #[inline(always)]
    pub fn write_logits(&self, features: &MetaFeatures, logits: &mut [Lanes]) {
        let (weights, rest) = self.coefficients.split_at(self.score_count);
        let (biases, input_weights) = rest.split_at(self.bias_count);
        let class_count = logits.len();
        for (class, logit) in logits.iter_mut().enumerate() {
            *logit = biases.get(class).copied().unwrap_or(0.0).into();
        }
        for (scores, &weight) in features.scores.chunks_exact(class_count).zip(weights) {
            for (logit, &score) in logits.iter_mut().zip(scores) {
                *logit += score * weight;
            }
        }
        for (weights, &input) in input_weights.chunks_exact(class_count).zip(&features.inputs) {
            for (logit, &weight) in logits.iter_mut().zip(weights) {
                *logit += input * weight;
            }
        }
    }

    /// Returns the maximum a posteriori model with `self` as the prior, and its penalised loss.
    pub fn fit(&self, batches: &[Batch], progress: &Progress) -> Result<(Self, f64)> {
        self.fit_from(self, batches, None, progress)
    }

    /// Returns the out-of-fold logits of each batch. `fitted` is the warm start of each refit.
    pub fn cross_validate(
        &self,
        fitted: &Self,
        batches: &[Batch],
        progress: &Progress,
    ) -> Result<Vec<Vec<Lanes>>> {
        let refit = |fold| Ok(self.fit_from(fitted, batches, Some(fold), progress)?.0);
        let models =
            par_map(0..INNER_FOLD_COUNT, refit).into_iter().collect::<Result<Vec<Self>>>()?;
        Ok(par_map(batches, |batch| {
            let (mut merged, mut logits) = (batch.targets.clone(), batch.targets.clone());
            for (fold, model) in models.iter().enumerate() {
                model.write_logits(&batch.features, &mut logits);
                for lane in (0..LANES)
                    .filter(|&lane| usize::from(batch.keys[lane]) % INNER_FOLD_COUNT == fold)
                {
                    merged
                        .iter_mut()
                        .zip(&logits)
                        .for_each(|(out, logit)| out.0[lane] = logit.0[lane]);
                }
            }
            merged
        }))
    }

    fn fit_from(
        &self,
        start: &Self,
        batches: &[Batch],
        excluded_fold: Option<usize>,
        progress: &Progress,
    ) -> Result<(Self, f64)> {
        let (weights, last) = (s![..self.score_count], self.parameters.len() - 1);
        let example_count = batches.iter().map(|batch| batch.len).sum::<usize>() as f64;
        let mut penalties = self.penalties.clone();
        if self.bias_count > 0 {
            // The temperature is exempt: even a few examples can show that the scores are noise.
            let factor = 1.0 + (PARAMS.small_sample_size / example_count.max(1.0)).powi(2);
            penalties.slice_mut(s![..last]).mapv_inplace(|penalty| factor * penalty);
        }
        let mut curvature = &penalties * 2.0 + 0.3 * example_count / self.bias_count.max(1) as f64;
        curvature.slice_mut(weights).assign(&(&penalties.slice(weights) * 2.0 + example_count));
        curvature[last] += 0.3 * example_count;

        let evaluate = |parameters: &Array1<f64>| {
            let model = self.with_parameters(parameters.clone());
            let partials = par_map(batches.chunks(BATCHES_PER_TASK), |batches| {
                with_simd(
                    #[inline(always)]
                    || model.compute_gradient(batches, excluded_fold),
                )
            });
            let mut gradient = Array1::from(sum_columns(&partials, last + 1));
            let loss = gradient[last];
            // The chain rule through the inverse temperature.
            gradient.slice_mut(weights).mapv_inplace(|value| value * parameters[last].exp());
            gradient[last] = gradient.slice(weights).dot(&parameters.slice(weights));
            let offset = parameters - &self.parameters;
            let scaled_offset = &offset * &penalties;
            (loss + scaled_offset.dot(&offset), gradient + scaled_offset * 2.0)
        };
        let (parameters, loss) =
            minimize_lbfgs(start.parameters.clone(), &curvature, &evaluate, progress)?;
        Ok((self.with_parameters(parameters), loss))
    }

    /// Returns the gradient of the log loss in `coefficients`, followed by the loss.
    #[inline(always)]
    fn compute_gradient(&self, batches: &[Batch], excluded_fold: Option<usize>) -> Vec<f64> {
        let (mut gradient, mut total_loss) = (vec![Lanes::ZERO; self.coefficients.len()], 0.0);
        let mut errors = Vec::new();
        for Batch { features, targets, len, keys } in batches {
            let is_used = |lane: usize| {
                lane < *len && Some(usize::from(keys[lane]) % INNER_FOLD_COUNT) != excluded_fold
            };
            let mask = Lanes(std::array::from_fn(|lane| is_used(lane).into()));
            errors.resize(targets.len(), Lanes::ZERO);
            self.write_logits(features, &mut errors);
            let mut loss = dot(&errors, targets) * -1.0;
            match self.link {
                Link::Softmax => loss += apply_softmax(&mut errors),
                Link::Sigmoid => {
                    for error in &mut errors {
                        let mut binary = [*error, Lanes::ZERO];
                        loss += apply_softmax(&mut binary);
                        *error = binary[0];
                    }
                }
            }
            total_loss += (loss * mask).sum();
            for (error, &target) in errors.iter_mut().zip(targets) {
                *error = (*error - target) * mask;
            }
            let (weights, rest) = gradient.split_at_mut(self.score_count);
            let (biases, input_weights) = rest.split_at_mut(self.bias_count);
            for (sum, &error) in biases.iter_mut().zip(&errors) {
                *sum += error;
            }
            for (scores, sum) in features.scores.chunks_exact(errors.len()).zip(weights) {
                *sum += dot(scores, &errors);
            }
            for (sums, &input) in input_weights.chunks_exact_mut(errors.len()).zip(&features.inputs)
            {
                for (sum, &error) in sums.iter_mut().zip(&errors) {
                    *sum += input * error;
                }
            }
        }
        gradient.into_iter().map(Lanes::sum).chain([total_loss]).collect()
    }
}
