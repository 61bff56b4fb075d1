use std::path::PathBuf;

use crate::auto::{DisplayNames, Explanation, plot_explanations};
use crate::io::{self, Names, Output, OutputColumn};
use crate::{Auto, Result, Seeds};
use clap::Args;

use crate::cli::context::{Context, write_all};
use crate::cli::flags::{DecisionOptions, Destination, PositiveClasses, PredictedInput};

/// Show why a node has its label, or with positives alone, its score in `rank`
///
/// Prints the shares of features, neighbours, long range and each relation, and the seeds that
/// contribute most, each with its share and a strongest path. An output file named .csv, .tsv or
/// .parquet gets one row for each source and each seed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph explain edges.tsv --labels seeds.csv --node n42 --plot why.svg
  propagraph explain transactions.csv --labels blocklist.csv --top 3")]
pub struct Explain {
    /// The node to explain. Repeat it for several
    #[arg(long, value_name = "ID", required_unless_present = "top", allow_negative_numbers = true)]
    node: Vec<String>,

    /// Explain the best N nodes of `rank`
    #[arg(long, value_name = "N", conflicts_with = "node")]
    top: Option<usize>,

    /// The most seeds to list for a node [default: 5]
    #[arg(long, value_name = "N")]
    max_seeds: Option<usize>,

    /// Also draw the paths to the seeds, and the shares
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    classes: PositiveClasses,

    #[command(flatten)]
    decision: DecisionOptions,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: PredictedInput,
}

impl Explain {
    pub fn run(self, context: &Context) -> Result<()> {
        let source = self.source.into_labelled_input().accept_node_list();
        let (mut output, plot) =
            self.destination.open_with_plot(&self.plot, &source.list_paths())?;
        let (input, mut loaded) = source.read_labelled(context)?;
        loaded.seeds = self.decision.apply(loaded.seeds, loaded.labels.classes())?;
        let (dataset, node_names, class_names) =
            (input.to_dataset()?, &input.named.names, loaded.labels.classes());
        let (auto, progress) = (Auto::new().seed(context.seed), &context.console.progress);
        let mut nodes =
            self.node.iter().map(|id| node_names.find_node(id)).collect::<Result<Vec<_>>>()?;
        let seeds = if self.top.is_some() || self.classes.selects_ranking(&loaded) {
            let (positives, _) = self.classes.split_seeds(&loaded)?;
            if let Some(count) = self.top {
                nodes = auto.rank_with(&dataset, &positives, progress)?.select_top(count);
            }
            Seeds::from_classes(positives.into_iter().map(|node| (node, 0)))?
        } else {
            loaded.seeds
        };
        let explanations = auto.explain_with(&dataset, &seeds, &nodes, self.max_seeds, progress)?;
        let result = if seeds.classes().len() == 1 { "scores of rank" } else { "labels of auto" };
        context.console.finish_progress(format_args!("explaining the {result}"));

        let names = DisplayNames {
            node: &|node| node_names.get_qualified(node).unwrap_or_default().into(),
            class: &|class| class_names.get(class).unwrap_or_default().into(),
        };
        if let Some(plot) = plot {
            write_all(plot, plot_explanations(&explanations, names))?;
        }
        if output.format().is_none() {
            let texts: Vec<_> = explanations.iter().map(|item| item.to_text(names)).collect();
            return write_all(output, texts.join("\n"));
        }
        write_explanations(&mut output, &explanations, [node_names, class_names], names)?;
        output.finish()
    }
}

/// One row for each source and each seed. A node that has neither gets one row too.
fn write_explanations(
    output: &mut Output,
    explanations: &[Explanation],
    [node_names, class_names]: [&Names; 2],
    names: DisplayNames<'_>,
) -> Result<()> {
    let mut rows = Vec::new();
    for item in explanations {
        rows.extend(item.sources.iter().map(|source| (item, Some(source), None, None)));
        let seeds = item.seeds.iter();
        rows.extend(
            seeds.map(|seed| (item, None, Some(seed), Some(item.format_path(seed, names)))),
        );
        rows.extend(
            (item.sources.is_empty() && item.seeds.is_empty()).then_some((item, None, None, None)),
        );
    }
    let get_share =
        |row: usize| rows[row].1.map(|source| source.1).or(rows[row].2.map(|seed| seed.share));
    let columns = [
        OutputColumn::names("node", node_names, |row| Some(rows[row].0.node)),
        OutputColumn::names("label", class_names, |row| rows[row].0.class),
        OutputColumn::probabilities("score", |row| rows[row].0.score),
        OutputColumn::text("source", |row| rows[row].1.map(|source| &*source.0)),
        OutputColumn::names("seed", node_names, |row| rows[row].2.map(|seed| seed.node)),
        OutputColumn::rounded_floats("share", get_share),
        OutputColumn::text("path", |row| rows[row].3.as_deref()),
    ];
    io::write_table(output, rows.len(), &columns)
}
