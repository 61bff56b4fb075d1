//! The option table: every parameter of every method, which the command line and Python both read.

use super::names::Method;
use crate::slp::Schedule;
use crate::util::error::{Error, Result};

/// The type of an option's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    /// A `usize`.
    Integer,
    /// A `usize` that counts bytes.
    Bytes,
    /// An `f64`.
    Real,
    /// A `bool` that is true by default.
    Boolean,
    /// One of these names.
    Choice(&'static [&'static str]),
}

/// One row of [`OPTIONS`].
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct OptionSpec {
    /// The name of the field of [`Options`].
    pub name: &'static str,
    /// The type of the value.
    pub kind: ValueKind,
    /// A one-line description.
    pub help: &'static str,
    /// The methods that accept the option.
    pub methods: &'static [Method],
    is_set: fn(&Options) -> bool,
    parse_into: fn(&mut Options, &str) -> Option<()>,
}

/// Defines the fields of [`Options`] and the rows of [`OPTIONS`] from one list.
macro_rules! define_options {
    ($($name:ident: $type:ty, $kind:expr, $methods:expr, $help:literal;)*) => {
        /// Parameters for a [`Method`]. One that is not set keeps the method's default.
        #[derive(Debug, Clone, Default, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
        pub struct Options {
            /// The random seed, for any randomized method.
            pub seed: u64,
            $(#[doc = $help] pub $name: Option<$type>,)*
        }

        /// Every field of [`Options`] except `seed`.
        pub const OPTIONS: &[OptionSpec] = {
            use {Method::*, ValueKind::*};
            const EXACT: &[Method] = &[Harmonic, Hfs, Stable, Ltr, Spreading, Poisson];
            &[$(OptionSpec {
                name: stringify!($name),
                kind: $kind,
                help: $help,
                methods: $methods,
                is_set: |options| options.$name.is_some(),
                parse_into: |options, text| text.parse().ok().map(|v| options.$name = Some(v)),
            },)*]
        };
    };
}

// A new option needs a row here, and its builder method in `build.rs`.
define_options! {
    epochs: usize, Integer, &[Slp, SlpPaper], "The number of epochs";
    step: f64, Real, &[SlpPaper], "The initial step size";
    schedule: Schedule, Choice(&["per-step", "per-epoch"]), &[SlpPaper],
        "When the step size decays: per-step or per-epoch";
    warm_start: bool, Boolean, &[SlpPaper], "The warm start";
    mu: f64, Real, &[SlpPaper, Harmonic], "The weight μ of the seeds, which are clamped without it";
    epsilon: f64, Real, &[SlpPaper, Harmonic], "The weight ε of the ridge penalty ‖f‖²";
    lambda: f64, Real, &[Hfs, Stable, Ltr], "The regularisation λ, also of Laplacian smoothing";
    fidelity: f64, Real, &[Ltr], "The weight of the seeds";
    alpha: f64, Real, &[Spreading], "The fraction α of a score that comes from the neighbours";
    tolerance: f64, Real, EXACT, "The relative residual at which the solver stops";
    max_iterations: usize, Integer, EXACT, "The iteration limit of the solver";
    sparsify: f64, Real, Method::ALL,
        "Run on a spectral sparsifier with this error ε, and refine the result on the full graph";
    passes: usize, Integer, Method::ALL,
        "The most passes over the full graph per solve or diffusion; 0 uses the sparsifier alone";
    memory: usize, Bytes, Method::ALL,
        "Stream the edges into the sparsifier within this much memory, instead of loading them";
}

impl Options {
    /// Sets the option called `name` in [`OPTIONS`] from the text of its value.
    ///
    /// ```
    /// let mut options = propagraph::method::Options::default();
    /// options.set("alpha", "0.5")?;
    /// assert_eq!(options.alpha, Some(0.5));
    /// assert!(options.set("epochs", "six").is_err());
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let choices: Vec<_> = OPTIONS.iter().map(|spec| (spec.name, spec)).collect();
        let spec = crate::util::error::parse_choice("the option", name, &choices)?;
        (spec.parse_into)(self, value).ok_or_else(|| {
            let requirement = match spec.kind {
                ValueKind::Integer | ValueKind::Bytes => "a non-negative integer".into(),
                ValueKind::Real => "a number".into(),
                ValueKind::Boolean => "true or false".into(),
                ValueKind::Choice(names) => format!("one of {}", names.join(", ")),
            };
            Error::Parameter { name: spec.name, value: format!("{value:?}"), requirement }
        })
    }

    /// Fails on an option that is set but that none of `methods` accepts, instead of ignoring it.
    pub(super) fn check_accepted_by(&self, methods: &[Method], description: &str) -> Result<()> {
        let is_accepted = |spec: &OptionSpec| methods.iter().any(|m| spec.methods.contains(m));
        let unused = OPTIONS.iter().find(|spec| (spec.is_set)(self) && !is_accepted(spec));
        let Some(OptionSpec { name, methods: owners, .. }) = unused else { return Ok(()) };
        let owners = owners.iter().map(|owner| owner.name()).collect::<Vec<_>>().join(" or ");
        let problem = format!(
            "{name} is not an option of {description}: leave it out, or choose the method {owners}"
        );
        Err(Error::Unsupported(problem.into()))
    }
}
