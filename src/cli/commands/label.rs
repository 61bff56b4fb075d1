use std::path::{Path, PathBuf};

use crate::io::{self, Output};
use crate::method::Method;
use crate::propagator::exceeds_dense_limit;
use crate::table::{ClassNames, TableModel};
use crate::{Error, Result, Selection};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{
    DecisionOptions, Destination, LoadedSeeds, MethodOptions, PredictedInput, build_method_parser,
};

/// Give every node a label, from the few that are known
///
/// Writes CSV with the columns node, label, confidence and status. The status is seed, inferred or
/// unreached; a node that has no features and no path to a seed is unreached, and has an empty label.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph label edges.tsv --labels seeds.csv -o labels.csv
  propagraph label edges.tsv --labels seeds.csv --method harmonic --scores
  propagraph label edges.tsv --labels seeds.csv --min-precision 0.95
  propagraph label edges.tsv --labels seeds.csv --features features.csv
  propagraph label --points table.csv --label-column label --save-model table.pgmodel")]
pub struct Label {
    /// The method
    #[arg(short, long, default_value_t, value_parser = build_method_parser())]
    method: Method,

    /// Add a column score_CLASS for each class: the method's solution before the decision rule
    #[arg(long)]
    scores: bool,

    /// Accept only as many inferred labels as are correct at this rate, such as 0.95. The others
    /// get the status uncertain. It needs the method auto and randomly sampled seeds
    #[arg(long, value_name = "P", conflicts_with_all = ["multi_label", "base_predictions"])]
    min_precision: Option<f64>,

    /// Also save a model that labels new rows of --points, for the command predict
    #[arg(long, value_name = "FILE.pgmodel")]
    #[arg(conflicts_with_all = ["graph", "multi_label", "base_predictions"])]
    save_model: Option<PathBuf>,

    #[command(flatten)]
    decision: DecisionOptions,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: PredictedInput,

    #[command(flatten)]
    parameters: MethodOptions,
}

impl Label {
    pub fn run(self, context: &Context) -> Result<()> {
        let method = self.method.build(&self.parameters.to_options(context))?;
        let check_selection = |is_supported| {
            self.min_precision
                .map_or(Ok(()), |precision| Selection::check_request(precision, is_supported))
        };
        check_selection(self.method == Method::Auto)?;
        let source = self.source.into_labelled_input();
        let mut output = self.destination.open_table(&source.list_paths())?;
        let model_output = self
            .save_model
            .as_ref()
            .map(|path| open_model(path, &self.destination, &source.list_paths()))
            .transpose()?;
        let (input, LoadedSeeds { seeds, labels }) = source.read_labelled(context)?;
        if model_output.is_none() {
            labels.check_has_unlabelled_node(&seeds, input.named.graph.node_count())?;
        }
        check_selection(!exceeds_dense_limit(
            input.named.graph.node_count(),
            seeds.column_count(),
        ))?;
        let seeds = self.decision.apply(seeds, labels.classes())?;
        check_selection(!matches!(seeds.decision(), crate::Decision::Priors(_)))?;
        let seeds = if self.scores { seeds.keep_all_scores() } else { seeds };
        let result = method.propagate_dataset_with(
            &input.to_dataset_for(method.uses_features())?,
            &seeds,
            &context.console.progress,
        )?;
        // The model is saved first, so that a closed pipe does not lose it.
        if let Some((output, table)) = model_output.zip(input.table.as_ref()) {
            let model = TableModel::fit_with(table, &result, &context.console.progress)?;
            let (classes, names) = (result.classes().iter(), labels.classes());
            let names = match names.to_integers() {
                Some(integers) => {
                    ClassNames::Integers(classes.map(|&class| integers[class]).collect())
                }
                None => ClassNames::Text(
                    classes.filter_map(|&class| Some(names.get(class)?.into())).collect(),
                ),
            };
            model.with_class_names(names)?.write_to(output)?;
        }
        context.console.print_result_summary(&result);
        let selection =
            self.min_precision.map(|precision| result.select_confident(precision)).transpose()?;
        selection.iter().for_each(|selection| context.console.print_info(selection));
        let (nodes, classes) = (&input.named.names, labels.classes());
        io::write_selected_result(
            &mut output,
            &result,
            selection.as_ref(),
            nodes,
            classes,
            self.scores,
        )?;
        output.finish()
    }
}

fn open_model(path: &Path, destination: &Destination, inputs: &[&PathBuf]) -> Result<Output> {
    let resolve = |path: &Path| std::path::absolute(path).ok();
    if path == Path::new("-") || resolve(path) == destination.output.as_deref().and_then(resolve) {
        let problem = "--save-model needs a file other than that of the result";
        return Err(Error::Unsupported(problem.into()));
    }
    let output = Output::create(Some(path), inputs)?;
    output.check_format(&["pgmodel"]).map(|()| output)
}
