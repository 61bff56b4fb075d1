//! The one error type of the crate.

use std::fmt::Display;
use std::path::PathBuf;

use crate::util::message::Message;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The cause of a failure. Each message names the invalid node, edge, line or parameter.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} is {value}, but it must be {requirement}")]
    Parameter { name: &'static str, value: String, requirement: String },

    /// The graph has no nodes.
    #[error("the graph is empty: it has no nodes")]
    EmptyGraph,

    /// No node was given a label or a value.
    #[error("there are no seeds: give at least one node a label or a value")]
    NoSeeds,

    /// A node number is not in the graph.
    #[error("node {node} is out of range: nodes are numbered from 0 and there are {nodes}")]
    NodeOutOfRange { node: usize, nodes: usize },

    /// A weight is negative, infinite or NaN.
    #[error("edge {from}-{to} {}", describe_invalid_weight(*weight))]
    Weight { from: usize, to: usize, weight: f64 },

    /// A positive weight would become zero or infinite as an `f32`.
    #[error("edge {from}-{to} {}", describe_invalid_weight(*weight))]
    WeightRange { from: usize, to: usize, weight: f64 },

    /// The matrix has the signs of a Laplacian.
    #[error(
        "the matrix looks like a Laplacian (a positive diagonal, negative entries elsewhere): \
         pass the adjacency matrix instead"
    )]
    LooksLikeLaplacian,

    /// The matrix is rectangular.
    #[error("the matrix is {rows} by {columns}, but a graph's matrix is square")]
    NotSquare { rows: usize, columns: usize },

    /// The matrix differs from its transpose.
    #[error(
        "the matrix is not symmetric: entry ({from}, {to}) is {forward} but ({to}, {from}) is \
         {backward}; symmetrise it to keep the larger of each pair"
    )]
    NotSymmetric { from: usize, to: usize, forward: f32, backward: f32 },

    /// Arrays or bytes violate their format.
    #[error("{what} is malformed: {problem}")]
    Malformed { what: &'static str, problem: String },

    /// A node was given two different classes or values.
    #[error("node {node} is given both {first} and {second}: keep one, or use multi-label seeds")]
    ConflictingSeed { node: usize, first: String, second: String },

    /// A node's value is infinite or NaN.
    #[error("node {node} has the value {value}, but values must be finite")]
    NonFiniteValue { node: usize, value: f64 },

    /// A feature is infinite or NaN. Rows and columns count from 0.
    #[error("row {row}, column {column} of the matrix is {value}, but it must be finite")]
    NonFiniteFeature { row: usize, column: usize, value: f64 },

    /// Two inputs that go together differ in size.
    #[error("{what}: expected {expected}, found {found}")]
    SizeMismatch { what: &'static str, expected: usize, found: usize },

    /// A point cannot be used. Rows and columns count from 0.
    #[error("row {row}{} of the points: {problem}", format_optional_number(", column ", column))]
    Point { row: usize, column: Option<usize>, problem: String },

    /// An iterative solver stopped before reaching its tolerance.
    #[error(
        "the solver did not converge: the residual is {residual:.1e} after {iterations} \
         iterations, and the tolerance is {tolerance:.1e}"
    )]
    NotConverged { iterations: usize, residual: f64, tolerance: f64 },

    /// A floating-point computation overflowed, diverged or lost all precision.
    #[error("{0}")]
    Numerical(String),

    /// The inputs are each valid but incompatible, such as real values and class priors.
    #[error("{0}")]
    Unsupported(Message),

    /// The work exceeds a limit of the crate, the available memory or a configured budget.
    #[error("{0}")]
    TooLarge(String),

    /// A file's content cannot be used. Lines count from 1.
    #[error("{}{}: {problem}", path.display(), format_optional_number(", line ", line))]
    File { path: PathBuf, line: Option<usize>, problem: Message },

    /// A file cannot be opened, read or written.
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },

    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// The endpoints of the invalid edge and the text that follows "edge a-b", for a caller that
    /// has names for the nodes.
    pub fn invalid_edge(&self) -> Option<([usize; 2], String)> {
        let (Self::Weight { from, to, weight } | Self::WeightRange { from, to, weight }) = *self
        else {
            return None;
        };
        Some(([from, to], describe_invalid_weight(weight)))
    }

    /// The message, with options spelled by `spell_option` as in [`Message::render`].
    pub fn render(&self, spell_option: &dyn Fn(&str, Option<&str>) -> String) -> String {
        match self {
            Self::Unsupported(message) => message.render(spell_option),
            Self::File { path, line, problem } => {
                let problem = problem.render(spell_option).into();
                Self::File { path: path.clone(), line: *line, problem }.to_string()
            }
            _ => self.to_string(),
        }
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        match error {
            Error::Unsupported(message) => message,
            other => other.to_string().into(),
        }
    }
}

fn describe_invalid_weight(weight: f64) -> String {
    if weight >= 0.0 && weight.is_finite() {
        format!(
            "has weight {weight:e}, outside the range 1.2e-38 to 3.4e38 that a graph stores: \
             rescale the weights, or drop the edge if it is negligible"
        )
    } else {
        format!("has weight {weight}, but weights must be finite and not negative")
    }
}

fn format_optional_number(prefix: &str, number: &Option<usize>) -> String {
    number.map_or_else(String::new, |number| format!("{prefix}{number}"))
}

/// `1 row` or `2 rows`, for a message.
pub(crate) fn format_count(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// Fails with [`Error::Parameter`] unless `is_valid`. `requirement` completes "it must be".
pub(crate) fn require(
    is_valid: bool,
    name: &'static str,
    value: impl Display,
    requirement: impl Display,
) -> Result<()> {
    if is_valid {
        return Ok(());
    }
    Err(Error::Parameter { name, value: value.to_string(), requirement: requirement.to_string() })
}

/// The value in `choices` named `text`, or an error that lists the names.
pub(crate) fn parse_choice<T: Copy>(
    name: &'static str,
    text: &str,
    choices: &[(&str, T)],
) -> Result<T> {
    let chosen = choices.iter().find(|choice| choice.0 == text).map(|choice| choice.1);
    chosen.ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        let requirement = format!("one of {}", names.join(", "));
        Error::Parameter { name, value: format!("{text:?}"), requirement }
    })
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<()> {
    require(value > 0.0 && value.is_finite(), name, value, "positive and finite")
}

pub(crate) fn require_non_negative(name: &'static str, value: f64) -> Result<()> {
    require(value >= 0.0 && value.is_finite(), name, value, "finite and not negative")
}

pub(crate) fn require_size(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::SizeMismatch { what, expected, found }) }
}

pub(crate) fn require_node(node: usize, node_count: usize) -> Result<()> {
    if node < node_count { Ok(()) } else { Err(Error::NodeOutOfRange { node, nodes: node_count }) }
}
