use std::path::PathBuf;

use crate::Result;
use crate::io::{self, ReadOptions};
use clap::Args;

use crate::cli::context::{Context, write_graph};
use crate::cli::flags::{
    ColumnOptions, Destination, FileScope, PointOptions, TextFormat, accept_any_labels,
};

/// Turn a table of points into its nearest-neighbour graph
///
/// The name of the output gives its format: .tsv, .csv, .parquet, .mtx, .npz or .pgraph.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph knn table.csv -o graph.tsv
  propagraph knn table.csv -k 15 --metric cosine -o graph.pgraph")]
pub struct Knn {
    /// The points: a table, .npy, word2vec text or LIBSVM
    points: PathBuf,

    /// A column of labels, to exclude from the coordinates
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,

    /// The same as --id-column
    #[arg(long, value_name = "COLUMN", hide = true)]
    node_column: Option<String>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    options: PointOptions,

    #[command(flatten)]
    columns: ColumnOptions,

    #[command(flatten)]
    text: TextFormat,
}

impl Knn {
    pub fn run(self, context: &Context) -> Result<()> {
        let output = self.destination.open(&[&self.points])?;
        output.check_graph_format()?;
        let (node_column, label_column) = (self.node_column, self.label_column);
        let read_options = accept_any_labels(self.text.to_read_options(FileScope::Graph, context)?);
        let read_options = ReadOptions { node_column, label_column, ..read_options };
        let (knn, (read_options, columns)) =
            (self.options.build_knn(context)?, self.columns.apply(read_options));
        let named = io::read_points(&self.points, &read_options, &columns)?.graph(&knn)?;
        context.console.print_graph_summary(&named);
        write_graph(output, &named.graph, &named.names, context)
    }
}
