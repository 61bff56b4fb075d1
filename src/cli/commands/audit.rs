use std::path::PathBuf;

use crate::auto;
use crate::io::{self, OutputColumn};
use crate::{Auto, Result, Task};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{Destination, LabelledInput, LoadedSeeds};

/// List the given labels or values that the rest of the graph contradicts, worst first
///
/// Writes CSV with each node's given label and the one that the other seeds suggest, the
/// probability of both while the node's own label is held out, and the probability of an error.
/// With --multi-label a row is one spurious or missing label of a node. With --values it has the
/// robust z-score of the residual.
#[derive(Args)]
#[command(after_help = "\
Examples:
  propagraph audit edges.tsv --labels truth.csv
  propagraph audit edges.tsv --labels truth.csv --all -o ranked.csv
  propagraph audit edges.tsv --values values.csv")]
pub struct Audit {
    /// List every label or value that could be checked, not only the suspects
    #[arg(long)]
    all: bool,

    /// Check real values instead of labels: a file of nodes and their values
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["labels", "label_column", "multi_label"])]
    values: Vec<PathBuf>,

    /// The column of values, blank where unknown: in --values, or without it in --points
    #[arg(long, value_name = "COLUMN")]
    #[arg(conflicts_with_all = ["labels", "label_column", "multi_label"])]
    value_column: Option<String>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: LabelledInput,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<()> {
        let inputs = [self.source.list_paths(), self.values.iter().collect()].concat();
        let mut output = self.destination.open_table(&inputs)?;
        let (input, LoadedSeeds { seeds, labels }) =
            if self.values.is_empty() && self.value_column.is_none() {
                self.source.read_labelled(context)?
            } else {
                self.source.nodes.read_values(&self.values, &self.value_column, context)?
            };
        let (auto, progress) = (Auto::new().seed(context.seed), &context.console.progress);
        let (dataset, nodes, classes) =
            (&input.to_dataset()?, &input.named.names, labels.classes());
        match seeds.task() {
            Task::Classes => {
                let rows = self.select_rows(
                    auto.audit_with(dataset, &seeds, progress)?,
                    "labels",
                    context,
                );
                let columns = [
                    OutputColumn::names("node", nodes, |row| Some(rows[row].node)),
                    OutputColumn::names("given", classes, |row| Some(rows[row].given)),
                    OutputColumn::names("suggested", classes, |row| Some(rows[row].suggested)),
                    OutputColumn::rounded_floats("given_probability", |row| {
                        Some(rows[row].given_probability)
                    }),
                    OutputColumn::rounded_floats("suggested_probability", |row| {
                        Some(rows[row].suggested_probability)
                    }),
                    OutputColumn::rounded_floats("error_probability", |row| {
                        Some(rows[row].error_probability)
                    }),
                ];
                io::write_table(&mut output, rows.len(), &columns)?;
            }
            Task::LabelSets => {
                let audit = auto.audit_label_sets_with(dataset, &seeds, progress)?;
                let rows = self.select_rows(audit, "given or predicted labels", context);
                let columns = [
                    OutputColumn::names("node", nodes, |row| Some(rows[row].node)),
                    OutputColumn::names("label", classes, |row| Some(rows[row].class)),
                    OutputColumn::booleans("is_given", |row| Some(rows[row].is_given)),
                    OutputColumn::rounded_floats("probability", |row| Some(rows[row].probability)),
                    OutputColumn::rounded_floats("error_probability", |row| {
                        Some(rows[row].error_probability)
                    }),
                ];
                io::write_table(&mut output, rows.len(), &columns)?;
            }
            Task::Values => {
                let rows = self.select_rows(
                    auto.audit_values_with(dataset, &seeds, progress)?,
                    "values",
                    context,
                );
                let columns = [
                    OutputColumn::names("node", nodes, |row| Some(rows[row].node)),
                    OutputColumn::floats("given", |row| Some(rows[row].given)),
                    OutputColumn::floats("suggested", |row| Some(rows[row].suggested)),
                    OutputColumn::rounded_floats("z_score", |row| Some(rows[row].z_score)),
                ];
                io::write_table(&mut output, rows.len(), &columns)?;
            }
        }
        output.finish()
    }

    /// Prints the summary, and returns the verdicts to write.
    fn select_rows<V: Copy>(&self, audit: auto::Audit<V>, noun: &str, context: &Context) -> Vec<V> {
        let (suspects, verdicts): (Vec<_>, _) =
            (audit.suspects().copied().collect(), audit.verdicts());
        context.console.finish_progress(format_args!(
            "{} of the {} {noun} that could be checked look wrong",
            suspects.len(),
            verdicts.len()
        ));
        if self.all { verdicts.to_vec() } else { suspects }
    }
}
