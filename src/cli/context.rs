//! The state that all subcommands share, and writing their outputs.

use std::sync::OnceLock;

use crate::io::{self, Names, Output};
use crate::{Graph, Result};

use crate::cli::console::Console;

/// The global flags of a run.
pub struct Context {
    pub seed: u64,
    pub console: Console,
    /// The `--memory` of a method, within which the graph is read.
    pub memory: OnceLock<usize>,
}

pub fn write_all(mut output: Output, content: impl AsRef<[u8]>) -> Result<()> {
    output.write_bytes(content.as_ref())?;
    output.finish()
}

pub fn write_graph(
    mut output: Output,
    graph: &Graph<'_>,
    names: &Names,
    context: &Context,
) -> Result<()> {
    let notes = io::write_graph(&mut output, graph, names, &context.console.progress)?;
    context.console.print_notes(&notes);
    output.finish()
}
