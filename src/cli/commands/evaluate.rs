use std::path::PathBuf;

use crate::io::{self, Output, OutputColumn};
use crate::method::Method;
use crate::metrics::{Evaluation, LabelRate, RankingTruth};
use crate::{Auto, Error, Propagator, Result};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::cli::context::{Context, write_all};
use crate::cli::flags::{
    DecisionOptions, Destination, LabelledInput, MethodOptions, PositiveClasses,
};

const RANK: &str = "rank";

/// Compare methods on your data, by hiding most of its labels
///
/// Prints the mean and standard deviation of each metric over the trials, and the time. An output
/// file named .csv, .tsv or .parquet gets them in that format. With labels of one class, one column of ids
/// or --positive, it reports the AUC and the precision at N of `rank`.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph evaluate edges.tsv --labels truth.csv --plot methods.svg
  propagraph evaluate edges.tsv --labels truth.csv --rate 2/class 10% --method auto slp
  propagraph evaluate edges.tsv --labels truth.csv --positive red -n 10")]
pub struct Evaluate {
    /// The label rates to try, such as 0.01, 1% or 5/class [default: up to four, from 0.1% to 30%]
    #[arg(long, num_args = 1.., value_delimiter = ',')]
    rate: Vec<LabelRate>,

    /// The number of random splits at each rate [default: 5]
    #[arg(long, value_name = "N")]
    trials: Option<usize>,

    /// The methods [default: auto slp harmonic spreading poisson]
    #[arg(short, long, num_args = 1.., value_delimiter = ',', value_parser = build_name_parser())]
    method: Vec<String>,

    /// With `rank`, the N of precision at N [default: the number of hidden positives]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,

    #[command(flatten)]
    classes: PositiveClasses,

    /// Also plot the main metric against the label rate
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    /// Also plot the precision of the most confident labels against their share of the nodes
    #[arg(long, value_name = "FILE.svg", conflicts_with = "multi_label")]
    coverage_plot: Option<PathBuf>,

    #[command(flatten)]
    decision: DecisionOptions,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: LabelledInput,

    #[command(flatten)]
    parameters: MethodOptions,
}

impl Evaluate {
    pub fn run(self, context: &Context) -> Result<()> {
        let selected: Vec<_> = self.method.iter().filter_map(|name| name.parse().ok()).collect();
        let methods = if selected.is_empty() { Method::DEFAULT_COMPARISON } else { &selected };
        let options = self.parameters.to_options(context);
        let methods = Method::build_all(methods, &options)?;
        let source = self.source.accept_node_list();
        let inputs = source.list_paths();
        let (mut output, plot) = self.destination.open_with_plot(&self.plot, &inputs)?;
        let coverage_plot = self.destination.open_plot(
            "--coverage-plot",
            &self.coverage_plot,
            &self.plot,
            &inputs,
        )?;
        let (input, mut loaded) = source.read_labelled(context)?;
        loaded.seeds = self.decision.apply(loaded.seeds, loaded.labels.classes())?;
        let uses_features = methods.iter().any(|method| method.uses_features());
        let (dataset, progress) = (input.to_dataset_for(uses_features)?, &context.console.progress);
        let label_count = loaded.seeds.nodes().len();

        let evaluation = Evaluation::new().rates(self.rate).seed(context.seed);
        let evaluation = self.trials.into_iter().fold(evaluation, Evaluation::trials);
        let is_ranking = self.method.iter().any(|name| name == RANK)
            || self.count.is_some()
            || self.classes.selects_ranking(&loaded);
        let comparison = if is_ranking {
            if let Some(method) = selected.first() {
                let problem = format!(
                    "{method} cannot be evaluated as a ranking from positives: use --method rank alone"
                );
                return Err(Error::Unsupported(problem.into()));
            }
            if coverage_plot.is_some() {
                let problem = "--coverage-plot needs one class a node, and cannot plot a ranking from positives";
                return Err(Error::Unsupported(problem.into()));
            }
            // Reject the parameters of other methods.
            Method::default().build(&options)?;
            let (positives, negatives) = self.classes.split_seeds(&loaded)?;
            if negatives.is_empty() {
                let note = "every node that is not a known positive counts as a negative";
                context.console.print_notes(&[note.into()]);
            }
            let truth = RankingTruth {
                positives: &positives,
                negatives: &negatives,
                top_count: self.count,
            };
            Auto::new().seed(context.seed).evaluate_rank(&dataset, truth, &evaluation, progress)?
        } else {
            if dataset.features().is_some() {
                context.console.print_notes(&[describe_feature_use(&methods)?]);
            }
            evaluation.run(&methods, &dataset, &loaded.seeds, progress)?
        };
        context.console.finish_progress(format_args!("scored on {label_count} known labels"));
        let title = inputs[0].file_name().unwrap_or_default().to_string_lossy();
        if let Some(plot) = plot {
            write_all(plot, comparison.to_svg(&title))?;
        }
        if let Some(plot) = coverage_plot {
            let problem = "--coverage-plot needs one class a node";
            write_all(
                plot,
                comparison.to_coverage_svg(&title).ok_or(Error::Unsupported(problem.into()))?,
            )?;
        }
        if output.format().is_none() {
            return write_all(output, comparison.to_string());
        }
        write_comparison(&mut output, &comparison.to_csv())?;
        output.finish()
    }
}

fn build_name_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(Method::ALL.iter().map(|method| method.name()).chain([RANK]))
}

/// Writes the cells of `csv` as typed columns. A metric is a column with a deviation.
fn write_comparison(output: &mut Output, csv: &str) -> Result<()> {
    let rows: Vec<Vec<_>> = csv.lines().map(|row| row.split(',').collect()).collect();
    let (header, rows) = (&rows[0], &rows[1..]);
    let build_column = |(column, name): (usize, &&str)| {
        let get_cell = move |row: usize| rows[row][column];
        if name.ends_with("_deviation") || header.contains(&&*format!("{name}_deviation")) {
            OutputColumn::rounded_floats(name, move |row| get_cell(row).parse().ok())
        } else if *name == "seeds" {
            OutputColumn::integers(name, move |row| get_cell(row).parse().ok())
        } else {
            OutputColumn::text(name, move |row| Some(get_cell(row)))
        }
    };
    let columns: Vec<_> = header.iter().enumerate().map(build_column).collect();
    io::write_table(output, rows.len(), &columns)
}

/// Which methods get the features. It fails if none does.
fn describe_feature_use(methods: &[Box<dyn Propagator>]) -> Result<String> {
    let [with_features, without_features] = [true, false].map(|uses_features| {
        let selected = methods.iter().filter(|method| method.uses_features() == uses_features);
        selected.map(|method| method.name()).collect::<Vec<_>>().join(", ")
    });
    if with_features.is_empty() {
        let problem = format!("{without_features} cannot use --features: add --method auto");
        Err(Error::Unsupported(problem.into()))
    } else if without_features.is_empty() {
        Ok(format!("the features are used by {with_features}"))
    } else {
        Ok(format!("the features are used by {with_features}, and not by {without_features}"))
    }
}
