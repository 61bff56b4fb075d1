//! The edge sampling methods, and their names.

use std::fmt;
use std::str::FromStr;

use crate::util::error::{Error, Result, parse_choice};

/// How edges are scored and sampled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Bernoulli sampling by effective resistance, then reweighting to restore every degree. At an
    /// equal edge count its ε is under half the paper's, which is measured and not proved.
    #[default]
    Calibrated = 0,
    /// The step of Calandriello et al. (2018): the oversampling q̄ is each edge's number of copies,
    /// which are thinned by resistance. Theorem 1 covers only this method.
    Paper = 1,
    /// Like `Calibrated`, with w/(dᵤ+γ) + w/(dᵥ+γ) for the leverage. It needs no linear solve, and
    /// does not detect bridges.
    Degree = 2,
    /// A baseline: each node keeps k neighbours on average, by weight, where k is the oversampling.
    /// Edges are reweighted by their inverse probability.
    Kn = 3,
    /// A baseline: every edge has the same probability, and is reweighted by its inverse.
    Uniform = 4,
}

impl Method {
    /// Every method, the default first.
    pub const ALL: [Self; 5] =
        [Self::Calibrated, Self::Paper, Self::Degree, Self::Kn, Self::Uniform];

    /// The name that the command line uses, and that [`str::parse`] reads.
    pub fn name(self) -> &'static str {
        ["calibrated", "paper", "degree", "kn", "uniform"][self as usize]
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_choice("method", name, &Self::ALL.map(|method| (method.name(), method)))
    }
}
