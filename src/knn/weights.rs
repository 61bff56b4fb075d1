//! Edge weights from distances: self-tuning (local scaling), Gaussian (RBF) and constant kernels.

use super::space::Metric;
use crate::util::error::{Result, parse_choice, require, require_positive};

/// The decay rate of self-tuning weights: the kth neighbour gets e⁻⁴.
const DECAY: f64 = 4.0;
/// A Gaussian weight below this is floored. It is well above the minimum weight of a graph.
const MIN_GAUSSIAN_WEIGHT: f64 = 1e-30;
/// The minimum weight of a link between components, as a fraction of the weakest ordinary weight.
const MIN_LINK_FRACTION: f64 = 1e-3;

/// How the distance d between neighbours becomes the weight of their edge.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Weights {
    /// exp(−4d²/r²), where r is the distance to the point's own kth neighbour, averaged over the
    /// two directions. The unit of the points does not matter, and nothing underflows.
    #[default]
    SelfTuning,
    /// The SLP paper's exp(−d²/σ²). A weight below 10⁻³⁰ is floored, with a note: it becomes 10⁻³⁰
    /// times the self-tuning weight, so that nearer neighbours still weigh more.
    Gaussian {
        /// σ, in the unit of the points.
        sigma: f64,
    },
    /// One, for every edge.
    Plain,
}

impl Weights {
    /// The weights called `self-tuning`, `gaussian` or `plain`. A σ alone means `gaussian`.
    pub fn named(name: Option<&str>, sigma: Option<f64>) -> Result<Self> {
        let name = name.unwrap_or(if sigma.is_some() { "gaussian" } else { "self-tuning" });
        let gaussian = Self::Gaussian { sigma: sigma.unwrap_or_default() };
        let choices =
            [("self-tuning", Self::SelfTuning), ("gaussian", gaussian), ("plain", Self::Plain)];
        let weights = parse_choice("weights", name, &choices)?;
        match weights {
            Self::Gaussian { .. } => {
                require(sigma.is_some(), "sigma", "missing", "given for gaussian weights")?
            }
            _ => require(sigma.is_none(), "weights", name, "gaussian when sigma is given")?,
        }
        Ok(weights)
    }

    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Gaussian { sigma } => require_positive("sigma", sigma),
            Self::SelfTuning | Self::Plain => Ok(()),
        }
    }
}

/// A weight function with the metric of its distances.
#[derive(Clone, Copy)]
pub(super) struct WeightKernel {
    pub weights: Weights,
    pub metric: Metric,
}

impl WeightKernel {
    /// The weight of an edge, from the (distance, radius) of each endpoint that lists the other.
    pub fn compute_edge_weight(self, forward: (f64, f64), backward: Option<(f64, f64)>) -> f64 {
        let self_tuning = |(distance, radius)| self.compute_self_tuning(distance, radius);
        let nearer = backward.map_or(forward.0, |backward| backward.0.min(forward.0));
        self.evaluate(nearer, || self_tuning(forward).midpoint(backward.map_or(0.0, self_tuning)))
    }

    /// The weight of a link between components: that of a one-way edge to a kth neighbour, reduced
    /// by the squared ratio where `distance` exceeds `radius`.
    pub fn compute_link_weight(self, distance: f64, radius: f64) -> f64 {
        let fraction = self.squared_ratio(distance, radius).recip().clamp(MIN_LINK_FRACTION, 1.0);
        self.evaluate(distance, || fraction * (-DECAY).exp() / 2.0)
    }

    pub fn is_floored(self, weight: f32) -> bool {
        matches!(self.weights, Weights::Gaussian { .. }) && weight < MIN_GAUSSIAN_WEIGHT as f32
    }

    /// The weight of a neighbour in a new point's prediction, up to a factor for that point.
    pub fn compute_vote_weight(self, distance: f64, nearest: f64, radius: f64) -> f64 {
        match self.weights {
            _ if nearest == 0.0 => f64::from(distance == 0.0),
            Weights::SelfTuning => self.compute_self_tuning(distance, radius),
            Weights::Gaussian { .. } if distance == nearest => 1.0,
            Weights::Gaussian { sigma } => {
                let excess = 1.0 - self.squared_ratio(nearest, distance);
                (-excess * (self.to_euclidean(distance) / sigma).powi(2)).exp()
            }
            Weights::Plain => 1.0,
        }
    }

    fn evaluate(self, distance: f64, self_tuning: impl Fn() -> f64) -> f64 {
        match self.weights {
            Weights::SelfTuning => self_tuning(),
            Weights::Gaussian { sigma } => {
                match (-(self.to_euclidean(distance) / sigma).powi(2)).exp() {
                    weight if weight >= MIN_GAUSSIAN_WEIGHT => weight,
                    _ => MIN_GAUSSIAN_WEIGHT * self_tuning(),
                }
            }
            Weights::Plain => 1.0,
        }
    }

    fn compute_self_tuning(self, distance: f64, radius: f64) -> f64 {
        (-DECAY * self.squared_ratio(distance, radius)).exp()
    }

    fn squared_ratio(self, distance: f64, other: f64) -> f64 {
        if distance == 0.0 {
            0.0
        } else {
            (self.to_euclidean(distance) / self.to_euclidean(other)).powi(2)
        }
    }

    /// Converts a distance to a Euclidean one: under cosine, the chord between unit vectors.
    pub fn to_euclidean(self, distance: f64) -> f64 {
        match self.metric {
            Metric::Euclidean => distance,
            Metric::Cosine => (2.0 * distance).sqrt(),
        }
    }
}
