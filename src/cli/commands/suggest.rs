use crate::io::{self, OutputColumn};
use crate::{Auto, Result};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{Destination, PredictedInput};

/// List the nodes that are most worth labelling next
///
/// The batch is spread over the graph, and covers components without seeds. Labels are optional.
/// Writes CSV with the columns node and label, the second blank for you to fill in.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph suggest edges.tsv -n 20
  propagraph suggest edges.tsv --labels seeds.csv -o next.csv")]
pub struct Suggest {
    /// How many nodes to suggest
    #[arg(short = 'n', long, default_value_t = 10, value_name = "N")]
    count: usize,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: PredictedInput,
}

impl Suggest {
    pub fn run(self, context: &Context) -> Result<()> {
        let source = self.source.into_labelled_input();
        let mut output = self.destination.open_table(&source.list_paths())?;
        let (input, labels) = source.read(context)?;
        let (auto, seeds) = (Auto::new().seed(context.seed), labels.map(|labels| labels.seeds));
        let progress = &context.console.progress;
        let nodes =
            auto.suggest_with(&input.to_dataset()?, seeds.as_ref(), self.count, progress)?;
        context.console.finish_progress(format_args!("{} nodes to label next", nodes.len()));
        let columns = [
            OutputColumn::names("node", &input.named.names, |row| Some(nodes[row])),
            OutputColumn::text("label", |_| None::<&str>),
        ];
        io::write_table(&mut output, nodes.len(), &columns)?;
        output.finish()
    }
}
