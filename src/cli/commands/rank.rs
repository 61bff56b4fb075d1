use crate::io::{self, OutputColumn};
use crate::util::error::format_count;
use crate::{Auto, Result};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{Destination, LabelledInput, PositiveClasses};

/// Rank the nodes by how much they resemble known positives, such as a blocklist
///
/// --labels is one column of ids, or labels of one class. Writes CSV with the columns node, score and
/// rank, best first. The known positives are left out. A score is between 0 and 1, and about 0.5 for
/// an average node; it is not a probability.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph rank transactions.csv --labels blocklist.csv -n 10
  propagraph rank edges.tsv --labels seeds.csv --positive red --features features.csv")]
pub struct Rank {
    /// List only the best N nodes
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,

    /// Also list the known positives: first, with the score 1 and the rank 0
    #[arg(long)]
    with_positives: bool,

    #[command(flatten)]
    classes: PositiveClasses,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: LabelledInput,
}

impl Rank {
    pub fn run(self, context: &Context) -> Result<()> {
        let source = self.source.accept_node_list();
        let mut output = self.destination.open_table(&source.list_paths())?;
        let (input, loaded) = source.read_labelled(context)?;
        let (positives, _) = self.classes.split_seeds(&loaded)?;
        let auto = Auto::new().seed(context.seed);
        let ranking =
            auto.rank_with(&input.to_dataset()?, &positives, &context.console.progress)?;
        context.console.finish_progress(format_args!(
            "ranked {} by {}{}",
            format_count(ranking.scores().len() - positives.len(), "node"),
            format_count(positives.len(), "known positive"),
            if self.with_positives { "" } else { ", which only --with-positives lists" }
        ));
        context.console.print_notes(ranking.notes());
        let listed_positives = if self.with_positives { &positives[..] } else { &[] };
        let nodes =
            [listed_positives, &ranking.select_top(self.count.unwrap_or(usize::MAX))].concat();
        let get_rank = |row: usize| (row + 1).saturating_sub(listed_positives.len()) as i64;
        let columns = [
            OutputColumn::names("node", &input.named.names, |row| Some(nodes[row])),
            OutputColumn::floats("score", |row| Some(ranking.scores()[nodes[row]])),
            OutputColumn::integers("rank", |row| Some(get_rank(row))),
        ];
        io::write_table(&mut output, nodes.len(), &columns)?;
        output.finish()
    }
}
