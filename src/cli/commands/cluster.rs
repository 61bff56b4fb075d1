use std::path::PathBuf;

use crate::cluster::Spectral;
use crate::io::{self, OutputColumn};
use crate::{Error, Result};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{
    ColumnOptions, Destination, FileScope, GraphFiles, TableFlags, accept_any_labels,
};

/// Split a graph into clusters, with no labels given
///
/// Spectral clustering with the regularised normalised Laplacian. Isolated nodes and small
/// components join the largest cluster. Writes CSV with the columns node and cluster.
#[derive(Args)]
#[command(after_help = "Example:\n  propagraph cluster edges.tsv -k 3 -o clusters.csv")]
#[command(mut_arg("graph", |graph| graph.required(false).required_unless_present("points")))]
#[command(mut_arg("neighbours", |neighbours| neighbours.short(None)))]
#[command(mut_arg("categorical", |flag| flag.conflicts_with("graph")))]
#[command(mut_arg("numeric", |flag| flag.conflicts_with("graph")))]
pub struct Cluster {
    /// Cluster the rows of a table instead of a graph
    #[arg(long, value_name = "FILE", conflicts_with = "graph")]
    points: Option<PathBuf>,

    /// The number of clusters
    #[arg(short = 'k', long, value_name = "K")]
    clusters: usize,

    /// Use the normalised Laplacian without regularisation, which balances clusters by degrees
    #[arg(long, visible_alias = "normalized")]
    normalised: bool,

    /// Use the Laplacian D - W without regularisation, which balances clusters by nodes
    #[arg(long, visible_alias = "unnormalized", conflicts_with = "normalised")]
    unnormalised: bool,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    graph: GraphFiles,

    #[command(flatten)]
    table_flags: TableFlags,

    #[command(flatten)]
    columns: ColumnOptions,
}

impl Cluster {
    pub fn run(self, context: &Context) -> Result<()> {
        let inputs: Vec<_> = self.graph.paths.iter().chain(&self.points).collect();
        let mut output = self.destination.open_table(&inputs)?;
        let graph = match &self.points {
            Some(path) => {
                let options = self.graph.text.to_read_options(FileScope::Graph, context)?;
                self.table_flags
                    .read(path, accept_any_labels(options), &self.columns, None, context)?
                    .0
            }
            None if self.columns == ColumnOptions::default() => self.graph.read(context)?,
            None => {
                let problem = "--id-column, --use-column and --ignore-column need --points";
                return Err(Error::Unsupported(problem.into()));
            }
        };
        context.console.print_graph_summary(&graph);
        context.console.print_notes(graph.graph.format_union_note("clustering").as_slice());
        let mut method = Spectral::new(self.clusters).seed(context.seed);
        if self.normalised || self.unnormalised {
            method = method.normalised(self.normalised);
        }
        let clustering = method.cluster_with(&graph.graph, &context.console.progress)?;
        context.console.finish_progress(format_args!("clusters of {:?} nodes", clustering.sizes()));
        let columns = [
            OutputColumn::names("node", &graph.names, Some),
            OutputColumn::integers("cluster", |node| Some(clustering.labels()[node] as i64)),
        ];
        io::write_table(&mut output, graph.names.len(), &columns)?;
        output.finish()
    }
}
