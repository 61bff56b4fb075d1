use crate::{Result, io};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{Destination, GraphFiles, parse_byte_size};

/// Write a graph in another format
///
/// The name of the output gives its format: .tsv, .csv, .parquet, .mtx, .npz, or .pgraph, the binary file
/// that is memory-mapped and may be larger than memory. Relations and sides are kept in .pgraph,
/// .tsv and .csv.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph convert edges.tsv -o graph.pgraph --memory 2G
  propagraph convert edges.tsv -o graph.mtx")]
pub struct Convert {
    /// The memory for edges while writing a .pgraph, such as 500M; the rest goes through temporary
    /// files [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = parse_byte_size)]
    memory: Option<usize>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    graph: GraphFiles,
}

impl Convert {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut output = self.destination.open(&self.graph.paths)?;
        let memory = self.memory.unwrap_or(io::DEFAULT_MEMORY);
        let summary = io::convert(
            &self.graph.paths,
            &mut output,
            &self.graph.to_read_options(context)?,
            memory,
        )?;
        context.console.finish_progress(format_args!(
            "graph: {} nodes, {} edges",
            summary.node_count, summary.edge_count
        ));
        context.console.print_notes(&summary.notes);
        output.finish()
    }
}
