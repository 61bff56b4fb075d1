//! Methods by name, with their options, for programs that take both from a user.
//!
//! ```
//! use propagraph::method::{Method, Options};
//!
//! let options = Options { alpha: Some(0.5), ..Options::default() };
//! assert_eq!("spreading".parse::<Method>()?.build(&options)?.name(), "spreading");
//! assert!(Method::Slp.build(&options).is_err()); // it has no alpha
//! # Ok::<(), propagraph::Error>(())
//! ```

mod build;
mod names;
mod options;

pub use build::build_smoother;
pub use names::Method;
pub use options::{OPTIONS, OptionSpec, Options, ValueKind};
