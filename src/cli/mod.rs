//! The `propagraph` command, which the binary and the Python package both run.

mod commands;
mod console;
mod context;
mod flags;
mod run;
mod signals;

pub use run::run_command_line;
