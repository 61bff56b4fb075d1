//! The priors of the softmax head.

/// The prior mean of the stacking weight of each named score. An unlisted score has zero.
pub(super) type PriorWeights = &'static [(&'static str, f32)];

/// A hypothesis on what predicts the classes. Its held-out loss decides its weight.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hypothesis {
    /// The prior of the first round, and of the rounds on pseudo-labels.
    pub first_weights: PriorWeights,
    pub later_weights: PriorWeights,
    /// Added to its loss: the negative log prior odds of the hypothesis.
    pub loss_margin: f64,
    /// Whether neighbours tend to have different classes.
    pub is_heterophilous: bool,
}

#[rustfmt::skip]
pub(super) const HOMOPHILY: Hypothesis = Hypothesis {
    first_weights: &[
        ("one hop", 0.1), ("log one hop", 0.12), ("two hops", 0.07), ("log two hops", 0.03),
        ("many hops", 0.08), ("log many hops", 0.18), ("long range", 1.0),
    ],
    later_weights: &[
        ("one hop", 0.12), ("two hops", 0.05), ("many hops", 0.3), ("log many hops", 0.7),
        ("previous round", 0.32),
    ],
    loss_margin: 0.0,
    is_heterophilous: false,
};

#[rustfmt::skip]
const HETEROPHILY_WEIGHTS: PriorWeights = &[
    ("one hop", -0.2), ("log one hop", -0.1), ("two hops", 0.2), ("log two hops", 0.1),
    ("many hops", -0.2), ("log many hops", -0.2), ("even hops", 0.6), ("log even hops", 0.6),
];

pub(super) const HETEROPHILY: Hypothesis = Hypothesis {
    first_weights: HETEROPHILY_WEIGHTS,
    later_weights: HETEROPHILY_WEIGHTS,
    loss_margin: 4.0,
    is_heterophilous: true,
};

#[rustfmt::skip]
pub(super) const FEATURES_AND_HOMOPHILY: Hypothesis = Hypothesis {
    first_weights: &[
        ("own", 0.1), ("smoothed", 0.75), ("aggregates", 0.45), ("one hop", 0.1), ("two hops", 0.05),
        ("log many hops", 0.2), ("long range", 0.5), ("base", 0.4), ("smoothed base", 0.8),
    ],
    later_weights: &[
        ("own", 0.4), ("smoothed", 0.75), ("one hop", 0.2), ("log many hops", 0.35),
        ("previous round", 0.4),
    ],
    loss_margin: 0.0,
    is_heterophilous: false,
};

pub(super) const FEATURES_ONLY: Hypothesis = Hypothesis {
    first_weights: &[("own", 1.0), ("base", 1.0)],
    later_weights: &[("own", 1.0), ("previous round", 0.4)],
    loss_margin: 6.0,
    is_heterophilous: false,
};

#[rustfmt::skip]
pub(super) const TABLE_GRAPH: Hypothesis = Hypothesis {
    first_weights: &[
        ("one hop", 0.1), ("log one hop", 0.12), ("two hops", 0.07), ("log two hops", 0.03),
        ("many hops", 0.08), ("log many hops", 0.18), ("long range", 1.0), ("kernel", 0.2),
    ],
    ..HOMOPHILY
};

pub(super) const TABLE_FEATURES: Hypothesis = Hypothesis {
    first_weights: &[("own", 0.5), ("kernel", 0.8), ("trees", 0.2), ("forest", 0.4)],
    later_weights: &[("previous round", 1.0)],
    loss_margin: 0.0,
    is_heterophilous: false,
};
