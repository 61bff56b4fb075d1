use std::path::PathBuf;

use crate::io::{OutputColumn, ReadOptions, RequiredColumns, RowIds, TableReader, TableWriter};
use crate::knn::Prediction;
use crate::table::{ClassNames, TableModel};
use crate::util::error::format_count;
use crate::util::message::message;
use crate::{Error, Result, Table};
use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::{Destination, FileScope, TextFormat, accept_any_labels};

/// Label new rows with a model from `label --save-model`
///
/// Columns are matched by name, and those that the model does not use are ignored. Writes CSV with
/// the columns node, label, confidence, status and far. A far row resembles no row that the model
/// was fitted on, so its label is unreliable. Memory does not grow with the number of rows.
#[derive(Args)]
#[command(after_help = "\
Example:
  propagraph label --points table.csv --save-model table.pgmodel -o labels.csv
  propagraph predict table.pgmodel table.csv -o predicted.parquet")]
pub struct Predict {
    /// The .pgmodel file
    model: PathBuf,

    /// The new rows: a table, Parquet, .npy, .npz, word2vec text or LIBSVM, or - for standard input
    table: PathBuf,

    /// Add a column score_CLASS with the probability of each class
    #[arg(long)]
    scores: bool,

    /// The column that names the rows
    #[arg(long, alias = "node-column", value_name = "COLUMN")]
    id_column: Option<String>,

    /// A column of labels to skip, for a model that matches columns by position
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    text: TextFormat,
}

impl Predict {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut output = self.destination.open_table(&[&self.model, &self.table])?;
        let model = TableModel::load(&self.model)?;
        let options = ReadOptions {
            node_column: self.id_column.clone(),
            label_column: self.label_column.clone(),
            ..accept_any_labels(self.text.to_read_options(FileScope::Graph, context)?)
        };
        let names = model.encoder().required_columns();
        let width = model.encoder().input_width();
        let positional = match model.encoder().first_index() {
            Some(first_index) => RequiredColumns::Indexed { width, first_index },
            None => RequiredColumns::Positional(width),
        };
        let columns = names.as_deref().map_or(positional, RequiredColumns::Named);
        let mut reader = TableReader::open(&self.table, &options, columns)?;
        context.console.print_notes(reader.notes());

        let (mut writer, classes) = (TableWriter::new(&mut output)?, model.class_names());
        let mut write = |batch: Option<(Prediction, RowIds)>| {
            let Some((prediction, ids)) = batch else { return Ok(()) };
            let columns = self.build_columns(ids.to_column("node"), &prediction, &classes);
            writer.write_batch(prediction.far().len(), &columns)
        };
        let (mut row_count, mut far_count) = (0, 0);
        let (mut unpredicted, mut unwritten) = (reader.next().transpose()?, None);
        // A three-stage pipeline: batch i + 1 is read and batch i − 1 written while i is predicted.
        while let Some((table, ids)) = unpredicted {
            let (prediction, (written, next)) = rayon::join(
                || self.predict_batch(&model, &table, row_count),
                || rayon::join(|| write(unwritten), || reader.next().transpose()),
            );
            let prediction = written.and(prediction)?;
            row_count += table.row_count();
            far_count += prediction.far().iter().filter(|&&is_far| is_far).count();
            (unpredicted, unwritten) = (next?, Some((prediction, ids)));
        }
        write(unwritten)?;
        if row_count == 0 {
            let empty = Prediction::new(ndarray::Array2::zeros((0, 0)), Vec::new(), Vec::new());
            let ids = OutputColumn::text("node", |_| None::<&str>);
            writer.write_batch(0, &self.build_columns(ids, &empty, &classes))?;
        }
        writer.finish()?;
        context.console.finish_progress(format_args!(
            "labelled {}, {far_count} of them far from the rows that the model was fitted on",
            format_count(row_count, "row")
        ));
        output.finish()
    }

    fn predict_batch(
        &self,
        model: &TableModel,
        table: &Table<'_>,
        first_row: usize,
    ) -> Result<Prediction> {
        model.predict(table).map_err(|error| match error {
            Error::Unsupported(_) | Error::SizeMismatch { .. } => {
                let (last_row, cause) =
                    (first_row + table.row_count(), crate::Message::from(error));
                let problem = message!("in rows {} to {}, {}", first_row + 1, last_row, cause);
                Error::File { path: self.table.clone(), line: None, problem }
            }
            _ => error,
        })
    }

    fn build_columns<'a>(
        &self,
        ids: OutputColumn<'a>,
        prediction: &'a Prediction,
        classes: &'a ClassNames,
    ) -> Vec<OutputColumn<'a>> {
        let get_column = |row| prediction.column_of(row);
        let labels = match classes {
            ClassNames::Integers(labels) => {
                OutputColumn::integers("label", move |row| Some(labels[get_column(row)?]))
            }
            ClassNames::Floats(labels) => {
                OutputColumn::floats("label", move |row| Some(labels[get_column(row)?]))
            }
            ClassNames::Booleans(labels) => {
                OutputColumn::booleans("label", move |row| Some(labels[get_column(row)?]))
            }
            ClassNames::Text(labels) => {
                OutputColumn::text("label", move |row| Some(&labels[get_column(row)?]))
            }
        };
        let mut columns = vec![
            ids,
            labels,
            OutputColumn::probabilities("confidence", |row| prediction.confidence(row)),
            OutputColumn::text("status", |_| Some("inferred")),
            OutputColumn::booleans("far", |row| Some(prediction.far()[row])),
        ];
        for (column, label) in classes.to_strings().iter().enumerate().filter(|_| self.scores) {
            let get_score = move |row| Some(prediction.probabilities()[[row, column]]);
            columns.push(OutputColumn::floats(&format!("score_{label}"), get_score));
        }
        columns
    }
}
