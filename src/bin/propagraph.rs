//! The `propagraph` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    propagraph::cli::run_command_line(std::env::args_os().collect()).into()
}
