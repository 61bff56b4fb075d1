//! The `propagraph` command: argument parsing, messages and exit codes.

use std::ffi::OsString;
use std::io::ErrorKind;

use crate::{Error, Result};
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::cli::commands::Command;
use crate::cli::console::{self, Console};
use crate::cli::context::Context;
use crate::cli::signals;

const USAGE_ERROR: u8 = 2;

/// Label a huge graph, or a table of points, from a few known labels.
#[derive(Parser)]
#[command(name = "propagraph", version, max_term_width = 100, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The random seed
    #[arg(long, global = true, default_value_t = 0, value_name = "N", help_heading = GLOBAL_HEADING)]
    seed: u64,

    /// The number of threads, which changes no result [default: every core]
    #[arg(long, global = true, value_name = "N", help_heading = GLOBAL_HEADING)]
    threads: Option<usize>,

    /// Print no progress and no summary
    #[arg(short, long, global = true, help_heading = GLOBAL_HEADING)]
    quiet: bool,
}

const GLOBAL_HEADING: &str = "All commands";
const EXAMPLES: &str = "\
Examples:
  propagraph label edges.tsv --labels seeds.csv -o labels.csv
  propagraph label --points table.csv --label-column label
  propagraph evaluate edges.tsv --labels truth.csv --plot methods.svg

Results go to standard output unless -o is given; progress and a summary go to standard error.";

/// Runs the command with these arguments, of which the first is its name, and returns the exit code.
pub fn run_command_line(arguments: Vec<OsString>) -> u8 {
    // A negative parameter should get the library's message, not be taken for a flag.
    let parser =
        Arguments::command().mut_subcommands(|command| command.allow_negative_numbers(true));
    let arguments = Arguments::from_arg_matches(&parser.get_matches_from(arguments));
    match run(arguments.unwrap_or_else(|error| error.exit())) {
        Ok(()) => 0,
        // The reader of the pipe, such as `head`, closed it early.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            console::print_line(format_args!("error: {error}"));
            let is_usage_error = matches!(error, Error::Parameter { .. } | Error::Unsupported(_));
            if is_usage_error { USAGE_ERROR } else { 1 }
        }
    }
}

fn run(Arguments { command, seed, threads, quiet }: Arguments) -> Result<()> {
    signals::install_handler();
    let context = Context { seed, console: Console::new(quiet), memory: Default::default() };
    let run_command = || command.run(&mut Arguments::command(), &context);
    match threads {
        Some(threads) => crate::with_threads(threads, run_command)?,
        None => run_command(),
    }
}
