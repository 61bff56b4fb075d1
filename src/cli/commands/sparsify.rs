use crate::sparsify::{Accuracy, Disre, Method};
use crate::{Result, io, metrics};
use clap::Args;

use crate::cli::context::{Context, write_graph};
use crate::cli::flags::{Destination, GraphFiles, parse_byte_size};

/// Approximate a graph's Laplacian with fewer, reweighted edges
///
/// Writes an (ε, γ)-spectral sparsifier: (1 − ε) L − εγI ⪯ L' ⪯ (1 + ε) L + εγI. The name of the
/// output gives its format: .tsv, .csv, .parquet, .mtx, .npz or .pgraph.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph sparsify edges.tsv --epsilon 0.3 -o sparse.tsv
  propagraph sparsify edges.tsv --edges 300 --verify -o sparse.tsv
  propagraph sparsify edges.tsv --oversampling 20 --memory 2G -o sparse.pgraph")]
pub struct Sparsify {
    /// The error ε to achieve, between 0 and 1
    #[arg(long, value_name = "E", group = "size")]
    epsilon: Option<f64>,

    /// The maximum number of edges to keep
    #[arg(long, value_name = "M", group = "size")]
    edges: Option<usize>,

    /// About how many edges to keep for each node [default: 20]
    #[arg(long, value_name = "Q", group = "size")]
    oversampling: Option<f64>,

    /// The ridge γ, which saves edges once it nears the typical degree [default: 0]
    #[arg(long, value_name = "G")]
    gamma: Option<f64>,

    /// calibrated, paper, degree, kn or uniform
    #[arg(short, long, default_value_t)]
    method: Method,

    /// The failure probability δ, for --method paper with --epsilon [default: 0.1]
    #[arg(long, value_name = "X")]
    delta: Option<f64>,

    /// Do not restore edges to keep each component connected
    #[arg(long)]
    no_reconnect: bool,

    /// Stream the files within this much memory, such as 2G, instead of loading them
    #[arg(long, value_name = "SIZE", value_parser = parse_byte_size)]
    memory: Option<usize>,

    /// Measure and print the ε achieved, which needs the whole graph in memory or in a .pgraph
    #[arg(long)]
    verify: bool,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    graph: GraphFiles,
}

impl Sparsify {
    pub fn run(self, context: &Context) -> Result<()> {
        let (disre, console) = (self.build_sparsifier(context)?, &context.console);
        let output = self.destination.open(&self.graph.paths)?;
        output.check_graph_format()?;
        let (sparsifier, names, loaded) = if let Some(memory) = self.memory {
            let read_options = self.graph.to_read_options(context)?;
            let named = io::stream_edges(
                &self.graph.paths,
                &read_options,
                Disre::memory_for_source(memory),
            )?;
            console.print_notes(&named.notes);
            (disre.sparsify_stream_with(named.edges, &console.progress)?, named.names, None)
        } else {
            let named = self.graph.read(context)?;
            console.print_graph_summary(&named);
            console.print_notes(named.graph.format_union_note("the sparsifier").as_slice());
            (disre.sparsify_with(&named.graph, &console.progress)?, named.names, Some(named.graph))
        };
        console.finish_progress(&sparsifier);
        write_graph(output, sparsifier.graph(), &names, context)?;

        if self.verify {
            let epsilon = match sparsifier.accuracy() {
                Accuracy::Exact => 0.0,
                Accuracy::Measured(epsilon) => epsilon,
                _ => {
                    let original = loaded
                        .map_or_else(|| self.graph.read(context).map(|named| named.graph), Ok)?;
                    metrics::spectral_error(
                        &original,
                        sparsifier.graph(),
                        sparsifier.gamma(),
                        &console.progress,
                    )?
                }
            };
            console.print_always(format_args!("measured epsilon: {epsilon:.3}"));
        }
        Ok(())
    }

    fn build_sparsifier(&self, context: &Context) -> Result<Disre> {
        let disre =
            Disre::new().method(self.method).reconnect(!self.no_reconnect).seed(context.seed);
        let disre = self.epsilon.into_iter().fold(disre, Disre::epsilon);
        let disre = self.edges.into_iter().fold(disre, Disre::edges);
        let disre = self.oversampling.into_iter().fold(disre, Disre::oversampling);
        let disre = self.gamma.into_iter().fold(disre, Disre::gamma);
        let disre = self.delta.into_iter().fold(disre, Disre::delta);
        let disre = self.memory.into_iter().fold(disre, Disre::memory);
        disre.check().map(|()| disre)
    }
}
