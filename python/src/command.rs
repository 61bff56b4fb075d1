//! The command line, for the script that the wheel installs.

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
pub fn run_command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| propagraph::cli::run_command_line(arguments))
}
