//! Decomposes the logits of a few nodes by base score, through the rounds of self-training.

use super::logistic_regression::LogisticRegression;
use super::stack::{MetaFeatures, Stack};
use crate::linalg::lanes::{LANES, Lanes};

/// The part of one node's logits that comes from one score or input.
pub(super) struct LogitTerm {
    pub name: &'static str,
    pub round: usize,
    /// The stacking weight, or zero for an input.
    pub weight: f32,
    /// One value for each class.
    pub logits: Vec<f32>,
}

/// The terms of each traced node. With the last round's biases, they sum to its logits.
pub(super) struct Trace {
    pub nodes: Vec<u32>,
    pub terms: Vec<Vec<LogitTerm>>,
    /// Whether each node is beyond the diffusion's range, so that a fallback labels it.
    pub is_distant: Vec<bool>,
}

impl Trace {
    pub fn new(nodes: &[usize]) -> Self {
        Self {
            nodes: nodes.iter().map(|&node| node as u32).collect(),
            terms: nodes.iter().map(|_| Vec::new()).collect(),
            is_distant: vec![false; nodes.len()],
        }
    }

    /// Adds the terms of `round`. The score "previous round" is replaced by that round's terms.
    pub fn record_round(&mut self, round: usize, stack: &Stack<'_>, head: &LogisticRegression) {
        let (class_count, input_names) = (stack.class_count, stack.list_input_names());
        let mut features = MetaFeatures::default();
        for (nodes, terms) in self.nodes.chunks(LANES).zip(self.terms.chunks_mut(LANES)) {
            stack.write_tile(nodes, &mut features);
            for (lane, terms) in terms.iter_mut().enumerate() {
                let mut previous = std::mem::take(terms);
                let scores = features.scores.chunks_exact(class_count).zip(head.weights());
                for (&name, (scores, &weight)) in stack.score_names.iter().zip(scores) {
                    if name == "previous round" {
                        for term in &mut previous {
                            term.weight *= weight;
                            term.logits.iter_mut().for_each(|logit| *logit *= weight);
                        }
                        terms.append(&mut previous);
                    } else {
                        let logits = scores.iter().map(|s: &Lanes| weight * s.0[lane]).collect();
                        terms.push(LogitTerm { name, round, weight, logits });
                    }
                }
                let inputs = head.input_weights().chunks_exact(class_count).zip(&features.inputs);
                for (&name, (weights, input)) in input_names.iter().zip(inputs) {
                    let logits = weights.iter().map(|weight| weight * input.0[lane]).collect();
                    terms.push(LogitTerm { name, round, weight: 0.0, logits });
                }
            }
        }
    }
}
