//! The flags that build a k-NN graph from a table of points.

use std::path::Path;

use crate::dataset::find_label_copies;
use crate::io::{self, Labels, NamedGraph, NamedTable, ReadOptions};
use crate::knn::{Knn, Metric, Search, Weights};
use crate::table::{ColumnRoles, TableDataset, TableOptions};
use crate::util::message::message;
use crate::{Graph, Result};
use clap::Args;

use super::columns::ColumnOptions;
use crate::cli::context::Context;

const HEADING: &str = "From points to a graph";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct PointOptions {
    /// The number of neighbours of each point [default: 10]
    #[arg(short = 'k', long, visible_alias = "neighbors", value_name = "K")]
    neighbours: Option<usize>,

    /// The distance: euclidean or cosine. Once given, it applies to the columns' own units, unless
    /// --standardise is given too [default: euclidean]
    #[arg(long, value_name = "NAME")]
    metric: Option<Metric>,

    /// Find the true nearest neighbours, however long it takes
    #[arg(long, conflicts_with = "approximate")]
    exact: bool,

    /// Search approximately, to --recall, even if an exact search would not take long
    #[arg(long)]
    approximate: bool,

    /// The fraction of the true nearest neighbours that an approximate search must find. A lower
    /// one is faster [default: 0.99; with --points, 0.95 from 20,000 rows]
    #[arg(long, value_name = "X", conflicts_with = "exact")]
    recall: Option<f64>,

    /// The edge weights: self-tuning (the default), gaussian or plain
    #[arg(long, value_name = "NAME")]
    weights: Option<String>,

    /// The width of gaussian weights
    #[arg(long, value_name = "X")]
    sigma: Option<f64>,

    /// Give every column mean zero and variance one first
    #[arg(long, visible_alias = "standardize")]
    standardise: bool,

    /// Do not connect the graph's components, so some rows may get no label
    #[arg(long)]
    no_join: bool,
}

/// Disables the missing-label check, for a table whose labels are not used.
pub fn accept_any_labels(options: ReadOptions) -> ReadOptions {
    ReadOptions { missing_labels: vec![String::new()], ..options }
}

impl PointOptions {
    pub fn build_knn(&self, context: &Context) -> Result<Knn> {
        let search = match (self.exact, self.approximate) {
            (true, _) => Search::Exact,
            (_, true) => Search::Approximate,
            _ => Search::Automatic,
        };
        let knn = self.neighbours.into_iter().fold(Knn::new(), Knn::k);
        let knn = self.recall.into_iter().fold(knn, Knn::recall);
        Ok(knn
            .metric(self.metric.unwrap_or_default())
            .search(search)
            .weights(Weights::named(self.weights.as_deref(), self.sigma)?)
            .standardise(self.standardise)
            .join_components(!self.no_join)
            .seed(context.seed)
            .progress(&context.console.progress))
    }
}

/// The flags of `--points`. The command must have the argument `graph`.
#[derive(Args)]
#[command(mut_group("PointOptions", |group| group.conflicts_with("graph")))]
pub struct TableFlags {
    #[command(flatten)]
    points: PointOptions,

    /// Keep the columns' own units. By default, columns in different units are standardised, and
    /// embeddings and pixels are not
    #[arg(long, visible_alias = "no-standardize", help_heading = HEADING)]
    #[arg(conflicts_with_all = ["standardise", "graph"])]
    no_standardise: bool,

    /// Read these columns of --points or --features as categories, even if they hold numbers or rarely repeat
    #[arg(long, value_name = "COLUMN", value_delimiter = ',', help_heading = HEADING)]
    categorical: Vec<String>,

    /// Read these columns of --points or --features as quantities, even if they look like ids or codes
    #[arg(long, value_name = "COLUMN", value_delimiter = ',', help_heading = HEADING)]
    numeric: Vec<String>,
}

/// The k-NN graph of a table, its encoded rows, and the labels that its file holds.
pub type LoadedTable = (NamedGraph, TableDataset, Option<Labels>);

impl TableFlags {
    pub fn to_roles(&self) -> ColumnRoles {
        let (categorical, numeric) = (self.categorical.clone(), self.numeric.clone());
        ColumnRoles { categorical, numeric, ignored: Vec::new() }
    }

    /// Columns that hold `separate_labels`, which come from another file, are left out.
    pub fn read(
        &self,
        path: &Path,
        options: ReadOptions,
        columns: &ColumnOptions,
        separate_labels: Option<&Labels>,
        context: &Context,
    ) -> Result<LoadedTable> {
        let knn = self.points.build_knn(context)?;
        let (options, columns) = columns.apply(options);
        let mut roles = self.to_roles();
        let mut named = io::read_table(path, &options, &columns)?;
        if let Some(labels) = separate_labels {
            let kept = [&self.categorical[..], &self.numeric, &columns.only].concat();
            roles.ignored = find_label_columns(&mut named, labels, &kept)?;
        }
        let keeps_units = self.no_standardise || self.points.metric == Some(Metric::Euclidean);
        let standardise = self.points.standardise.then_some(true).or(keeps_units.then_some(false));
        let rows = TableDataset::new(&named.table, &TableOptions { roles, standardise, knn })?;
        let notes = [&named.notes[..], rows.notes()].concat();
        Ok((
            NamedGraph { graph: rows.graph().clone(), names: named.names, notes },
            rows,
            named.labels,
        ))
    }
}

/// The columns that have the name of the label file's column, or that repeat its labels and are
/// not in `kept`. Each gets a note.
fn find_label_columns(
    named: &mut NamedTable,
    labels: &Labels,
    kept: &[String],
) -> Result<Vec<String>> {
    let names = match (named.table.column_names(), named.table.columns()) {
        (Some(names), _) => names.to_vec(),
        (None, Some(columns)) => (1..=columns.len()).map(|position| position.to_string()).collect(),
        (None, None) => return Ok(Vec::new()),
    };
    let graph = Graph::from_edges(named.names.len(), [])?;
    let seeds = labels.match_to(&mut NamedGraph {
        graph,
        names: named.names.clone(),
        notes: Vec::new(),
    })?;
    let classes =
        seeds.labels().filter_map(|(row, class)| Some((row, labels.classes().get(class)?.into())));
    let values =
        seeds.nodes().iter().zip(seeds.values()).map(|(&row, value)| (row, value.to_string()));
    let copies = find_label_copies(&named.table, &classes.chain(values).collect::<Vec<_>>())?;
    // A column's position is meaningful only in the label file itself.
    let label_column = labels.column().filter(|column| column.parse::<usize>().is_err());
    let mut found = Vec::new();
    for (position, name) in names.into_iter().enumerate() {
        if label_column.is_some_and(|column| column.eq_ignore_ascii_case(&name)) {
            named.notes.push(format!("column {name:?} has the name of the labels"));
        } else if copies.contains(&position) && !kept.contains(&name) {
            let template = "column {} repeats the labels; --categorical={} keeps it as a feature";
            named.notes.push(message!(template, format!("{name:?}"), name).to_string());
        } else {
            continue;
        }
        found.push(name);
    }
    Ok(found)
}
