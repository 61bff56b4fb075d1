use std::path::PathBuf;

use crate::Result;
use crate::io;
use crate::method::{self, Method};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{Destination, MethodOptions, NodeInput, build_method_parser};

/// Smooth real values over a graph, and fill in the nodes that have none
///
/// Solves (λL + S) f = y, where S marks the nodes with a value. A larger λ smooths more.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph smooth edges.tsv --values values.csv -o smoothed.csv
  propagraph smooth edges.tsv --values values.csv --lambda 2
  propagraph smooth edges.tsv --values values.csv --method auto")]
pub struct Smooth {
    /// The file of nodes and their values
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,

    /// The column of values, blank where unknown: in --values, or without it in --points
    #[arg(long, value_name = "COLUMN")]
    value_column: Option<String>,

    /// Predict the missing values with this method, instead of Laplacian smoothing [default with
    /// --features: auto]
    #[arg(short, long, value_parser = build_method_parser())]
    method: Option<Method>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    nodes: NodeInput,

    #[command(flatten)]
    parameters: MethodOptions,
}

impl Smooth {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = self.parameters.to_options(context);
        let method = match self.method {
            Some(method) => method.build(&options)?,
            None if !self.nodes.features.is_empty() => Method::Auto.build(&options)?,
            None => method::build_smoother(&options)?,
        };
        let mut output = self.destination.open_table(&self.nodes.list_paths(&self.values))?;
        let (input, loaded) = self.nodes.read_values(&self.values, &self.value_column, context)?;
        let result = method.propagate_dataset_with(
            &input.to_dataset_for(method.uses_features())?,
            &loaded.seeds,
            &context.console.progress,
        )?;
        context.console.print_result_summary(&result);
        io::write_result(&mut output, &result, &input.named.names, loaded.labels.classes(), false)?;
        output.finish()
    }
}
