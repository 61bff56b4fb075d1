//! The methods and their names.

use std::fmt;
use std::str::FromStr;

use crate::util::error::{Error, Result};

/// A labelling method. `FromStr` and `Display` use its name, such as `slp-paper`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// [`Auto`](crate::Auto).
    #[default]
    Auto,
    /// [`Slp::new`](crate::Slp::new).
    Slp,
    /// [`Slp::paper`](crate::Slp::paper).
    SlpPaper,
    /// [`Harmonic`](crate::solvers::Harmonic).
    Harmonic,
    /// [`Hfs`](crate::solvers::Hfs).
    Hfs,
    /// [`Stable`](crate::solvers::Stable).
    Stable,
    /// [`Ltr`](crate::solvers::Ltr).
    Ltr,
    /// [`Spreading`](crate::solvers::Spreading).
    Spreading,
    /// [`Poisson`](crate::solvers::Poisson).
    Poisson,
}

impl Method {
    /// Every method, the default first.
    pub const ALL: &[Self] = &[
        Self::Auto,
        Self::Slp,
        Self::SlpPaper,
        Self::Harmonic,
        Self::Hfs,
        Self::Stable,
        Self::Ltr,
        Self::Spreading,
        Self::Poisson,
    ];

    /// The methods that an evaluation compares by default: one of each family.
    pub const DEFAULT_COMPARISON: &[Self] =
        &[Self::Auto, Self::Slp, Self::Harmonic, Self::Spreading, Self::Poisson];

    /// The method's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Slp => "slp",
            Self::SlpPaper => "slp-paper",
            Self::Harmonic => "harmonic",
            Self::Hfs => "hfs",
            Self::Stable => "stable",
            Self::Ltr => "ltr",
            Self::Spreading => "spreading",
            Self::Poisson => "poisson",
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let choices: Vec<_> = Self::ALL.iter().map(|&method| (method.name(), method)).collect();
        crate::util::error::parse_choice("the method", name, &choices)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
