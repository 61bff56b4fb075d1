//! Conversion of the crate's errors to Python's built-in exceptions.

use propagraph::Error;
use pyo3::exceptions::{PyArithmeticError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Formats an option that a message mentions as a Python keyword argument.
pub fn format_option(name: &str, value: Option<&str>) -> String {
    let keyword = name.replace('-', "_");
    match (name, value) {
        ("points", _) => "read_points and Graph.knn".into(),
        ("id-column", _) => format_option("node-column", value),
        ("no-header", _) => "header=False".into(),
        ("labels-side" | "features-side", _) => format_option("side", value),
        (
            "header" | "unweighted" | "multi-label" | "directed" | "bipartite" | "no-relations",
            _,
        ) => format!("{keyword}=True"),
        ("use-column" | "ignore-column", None) => format!("{keyword}s"),
        ("use-column" | "ignore-column", Some(value)) => format!("{keyword}s=[{value:?}]"),
        ("missing-label" | "categorical" | "numeric", Some(value)) => {
            format!("{keyword}=[{value:?}]")
        }
        (_, None) => keyword,
        (_, Some(value)) => format!("{keyword}={value:?}"),
    }
}

pub fn to_python_error(py: Python<'_>, error: Error) -> PyErr {
    let message = error.render(&format_option);
    if let Some((ends, problem)) = error.invalid_edge() {
        // `name_edges_in_errors` uses the attribute `edge` to show node names.
        let value_error = PyValueError::new_err(message);
        return value_error.value(py).setattr("edge", (ends, problem)).err().unwrap_or(value_error);
    }
    match error {
        // Given an errno, `OSError` constructs a subclass such as `FileNotFoundError`.
        Error::Io { path, source } => match source.raw_os_error() {
            Some(errno) if cfg!(unix) => {
                PyOSError::new_err((errno, source.to_string(), path.into_os_string()))
            }
            _ => std::io::Error::new(source.kind(), message).into(),
        },
        Error::TooLarge(_) => PyMemoryError::new_err(message),
        Error::Numerical(_) => PyArithmeticError::new_err(message),
        Error::NotConverged { .. } | Error::Cancelled => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Converts the error of a short call that needs no [`RunContext`](crate::run::RunContext).
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for propagraph::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| to_python_error(py, error)))
    }
}
