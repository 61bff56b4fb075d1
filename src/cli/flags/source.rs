//! The input flags of a command: a graph or points, labels or values, and node features.

use std::path::{Path, PathBuf};

use crate::io::{self, FeatureFile, Labels, NamedGraph, Names, ReadOptions};
use crate::table::TableDataset;
use crate::{Dataset, Error, NodeFeatures, Result, Seeds, Task};
use clap::Args;

use super::columns::ColumnOptions;
use super::files::{FileScope, GraphFiles, HEADING};
use super::points::{TableFlags, accept_any_labels};
use crate::cli::context::Context;

/// Seeds, and the file that they came from.
pub struct LoadedSeeds {
    pub seeds: Seeds,
    pub labels: Labels,
}

/// A graph, with the features and base predictions of its nodes.
pub struct LoadedNodes {
    pub named: NamedGraph,
    /// The rows of `--points`, which are the first nodes.
    pub table: Option<TableDataset>,
    features: Option<NodeFeatures<'static>>,
    predictions: Option<NodeFeatures<'static>>,
}

impl LoadedNodes {
    pub fn to_dataset(&self) -> Result<Dataset<'_>> {
        self.to_dataset_for(true)
    }

    /// The rows of `--points` are features only for a method that `uses_features`.
    pub fn to_dataset_for(&self, uses_features: bool) -> Result<Dataset<'_>> {
        let mut dataset = Dataset::new(&self.named.graph);
        if let Some(table) = self.table.as_ref().filter(|_| uses_features) {
            let (row_count, nodes) = (table.graph().node_count(), 0..self.named.graph.node_count());
            let rows = nodes.map(|node| (node < row_count).then_some(node));
            dataset = dataset.with_features(table.features().select_rows(rows)?)?;
        }
        let dataset = self.features.iter().cloned().try_fold(dataset, Dataset::with_features)?;
        self.predictions.iter().cloned().try_fold(dataset, Dataset::with_base_predictions)
    }
}

/// A graph file or a table of points.
#[derive(Args)]
#[command(mut_arg("graph", |graph| graph.required(false).required_unless_present("points")))]
pub struct NodeInput {
    /// Points instead of a graph: a table of any column types, .npy, .npz, word2vec text or LIBSVM
    #[arg(long, value_name = "FILE", conflicts_with = "graph", help_heading = None::<&str>)]
    points: Option<PathBuf>,

    /// Features of the graph's nodes: a table, .npy, .npz, word2vec text or LIBSVM. Rows are
    /// matched to nodes by an id column, or without one by position. Several files are joined side
    /// by side
    #[arg(long, value_name = "FILE", conflicts_with = "points", help_heading = None::<&str>)]
    pub features: Vec<PathBuf>,

    /// The side of a bipartite graph that the labels or values are on: once, or once for each file
    #[arg(long, value_name = "SIDE", conflicts_with = "points", help_heading = HEADING)]
    labels_side: Vec<String>,

    /// The side that the features are on: once, or once for each file
    #[arg(long, value_name = "SIDE", requires = "features", help_heading = HEADING)]
    features_side: Vec<String>,

    /// Set by [`PredictedInput`], since only some commands have the flag.
    #[arg(skip)]
    predictions: Option<PathBuf>,

    /// The column that names the nodes, beside their labels or values
    #[arg(long, value_name = "COLUMN", help_heading = HEADING)]
    node_column: Option<String>,

    /// A label or value that means "unlabelled", such as unknown or -1. Repeat it for several. With
    /// an empty VALUE, every other label is a class
    #[arg(long, value_name = "VALUE", help_heading = None::<&str>)]
    missing_label: Vec<String>,

    #[command(flatten)]
    graph: GraphFiles,

    #[command(flatten)]
    table_flags: TableFlags,

    #[command(flatten)]
    columns: ColumnOptions,
}

impl NodeInput {
    /// Every file that is read, the graph first.
    pub fn list_paths<'a>(&'a self, seed_paths: &'a [PathBuf]) -> Vec<&'a PathBuf> {
        let paths = self.graph.paths.iter().chain(&self.points).chain(seed_paths);
        paths.chain(&self.features).chain(&self.predictions).collect()
    }

    /// Reads the graph and its seeds, which come from `seed_paths`, or else from the table of points.
    /// `add_column_options` sets the options that select the label or value column.
    pub fn read(
        &self,
        seed_paths: &[PathBuf],
        reader: fn(PathBuf, &ReadOptions) -> Result<Labels>,
        add_column_options: impl Fn(ReadOptions) -> ReadOptions,
        context: &Context,
    ) -> Result<(LoadedNodes, Option<LoadedSeeds>)> {
        let has_table =
            self.points.is_some() || !self.features.is_empty() || self.predictions.is_some();
        let has_roles = self.table_flags.to_roles() != Default::default();
        if !has_table && (has_roles || self.columns != ColumnOptions::default()) {
            let problem = "--categorical, --numeric, --id-column, --use-column and --ignore-column \
                need --points or --features";
            return Err(Error::Unsupported(problem.into()));
        }
        let build_base_options = |files| self.graph.text.to_read_options(files, context);
        let add_target_options = |base| {
            let (node_column, missing_labels) =
                (self.node_column.clone(), self.missing_label.clone());
            add_column_options(ReadOptions { node_column, missing_labels, ..base })
        };
        // Read the small label files first, so that their errors appear before the graph is
        // loaded, unless they need the names of its sides.
        let early_graph = (self.points.is_none() && self.graph.may_be_bipartite())
            .then(|| self.graph.read(context))
            .transpose()?;
        let mut file_labels = None::<Labels>;
        for (path, side) in pair_with_sides(seed_paths, &self.labels_side, "--labels-side")? {
            let options = ReadOptions { side, ..build_base_options(FileScope::Labels)? };
            let options = (early_graph.iter())
                .fold(options, |options, graph| options.with_sides_of(&graph.names));
            let labels = reader(path.clone(), &add_target_options(options))?;
            file_labels = Some(match file_labels {
                Some(earlier) => earlier.merge(labels)?,
                None => labels,
            });
        }
        let (mut graph, table, table_labels) = match &self.points {
            None => (early_graph.map_or_else(|| self.graph.read(context), Ok)?, None, None),
            Some(path) => {
                let (base, labels) = (build_base_options(FileScope::Graph)?, file_labels.as_ref());
                let column = labels
                    .zip(find_same_path(path, seed_paths))
                    .and_then(|(labels, index)| labels.list_columns().nth(index)?);
                let options = match labels {
                    Some(_) => accept_any_labels(ReadOptions {
                        label_column: column.map(String::from),
                        ..base
                    }),
                    None => add_target_options(base),
                };
                let (mut graph, table, table_labels) =
                    self.table_flags.read(path, options, &self.columns, labels, context)?;
                if labels.is_some() && table_labels.is_some() && column.is_none() {
                    let note =
                        "the labels in --points are not seeds, because a label file is given";
                    graph.notes.push(note.into());
                }
                (graph, Some(table), table_labels)
            }
        };
        let labels = file_labels.or(table_labels);
        let feature_files =
            self.read_features(seed_paths, labels.as_ref(), &graph.names, context)?;
        let prediction_file = self.read_predictions(labels.as_ref(), &graph.names, context)?;
        // Every file can add isolated nodes, so rows are assigned once the node count is final.
        feature_files
            .iter()
            .chain(&prediction_file)
            .try_for_each(|file| file.add_nodes_to(&mut graph))?;
        let match_labels =
            |labels: Labels| Ok(LoadedSeeds { seeds: labels.match_to(&mut graph)?, labels });
        let loaded = labels.map(match_labels).transpose()?;
        let parts = feature_files.iter().map(|file| file.match_to(&mut graph));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        if parts.len() > 1 {
            graph.notes.push(format!("the columns of {} feature files are joined", parts.len()));
        }
        let features =
            (!parts.is_empty()).then(|| NodeFeatures::join_columns(parts)).transpose()?;
        let predictions = prediction_file.map(|file| file.match_to(&mut graph)).transpose()?;
        let nodes = LoadedNodes { features, predictions, named: graph, table };
        context.console.print_graph_summary(&nodes.named);
        Ok((nodes, loaded))
    }

    /// Reads the graph and its real values: from `paths`, or else from `column` of the points.
    pub fn read_values(
        &self,
        paths: &[PathBuf],
        column: &Option<String>,
        context: &Context,
    ) -> Result<(LoadedNodes, LoadedSeeds)> {
        let add_column_options = |base| ReadOptions { value_column: column.clone(), ..base };
        let read = || self.read(paths, io::read_values, add_column_options, context);
        let advice =
            "no values were given: add --values FILE, or with --points, --value-column NAME";
        let (input, loaded) = self.read_with_seeds(paths, advice, read)?;
        if loaded.seeds.task() != Task::Values {
            return Err(Error::Unsupported(advice.into()));
        }
        Ok((input, loaded))
    }

    fn read_features(
        &self,
        label_paths: &[PathBuf],
        labels: Option<&Labels>,
        names: &Names,
        context: &Context,
    ) -> Result<Vec<FeatureFile>> {
        let options = self.graph.text.to_read_options(FileScope::Features, context)?;
        let options = options.with_sides_of(names);
        let label_columns: Vec<_> = labels.into_iter().flat_map(Labels::list_columns).collect();
        let roles = self.table_flags.to_roles();
        let mut unmatched = [&roles.categorical[..], &roles.numeric].concat();
        let read_file = |(path, side): (&PathBuf, Option<String>)| {
            let label_file = find_same_path(path, label_paths);
            // A column's position is meaningful only in the label file itself.
            let mut columns = label_columns.iter().copied().flatten();
            let label_column = match label_file {
                Some(index) => label_columns[index],
                None => columns.find(|column| column.parse::<usize>().is_err()),
            };
            let label_column = label_column.map(String::from);
            let node_column = self.node_column.clone().filter(|_| label_file.is_some());
            let options = ReadOptions { label_column, node_column, side, ..options.clone() };
            let (options, columns) = self.columns.apply(options);
            let mut roles = roles.clone();
            let file = io::read_features_with_roles(path, &options, &columns, &mut roles);
            unmatched
                .retain(|name| !roles.categorical.contains(name) && !roles.numeric.contains(name));
            file
        };
        let files = pair_with_sides(&self.features, &self.features_side, "--features-side")?;
        let files = files.map(read_file).collect::<Result<_>>()?;
        let Some(name) = unmatched.first().filter(|_| self.points.is_none()) else {
            return Ok(files);
        };
        let problem = format!(
            "--categorical or --numeric names {name:?}, which is not a feature column of --points \
             or --features"
        );
        Err(Error::Unsupported(problem.into()))
    }

    fn read_predictions(
        &self,
        labels: Option<&Labels>,
        names: &Names,
        context: &Context,
    ) -> Result<Option<FeatureFile>> {
        let Some(path) = &self.predictions else { return Ok(None) };
        let advice = "--base-predictions needs --labels, which name the classes";
        let classes = labels.map(Labels::classes).ok_or(Error::Unsupported(advice.into()))?;
        let options = self.graph.text.to_read_options(FileScope::Predictions, context)?;
        let side = self.labels_side.first().cloned();
        let options = ReadOptions { side, ..options.with_sides_of(names) };
        // The column flags belong to the points or the features, if there are any.
        let (options, columns) = match self.points.is_some() || !self.features.is_empty() {
            true => ColumnOptions::default().apply(options),
            false => self.columns.apply(options),
        };
        io::read_predictions(path, &options, &columns, classes).map(Some)
    }

    /// Calls `read`, and fails with `advice` if there are no seeds: early, if no file has any.
    pub fn read_with_seeds(
        &self,
        seed_paths: &[PathBuf],
        advice: &str,
        read: impl FnOnce() -> Result<(LoadedNodes, Option<LoadedSeeds>)>,
    ) -> Result<(LoadedNodes, LoadedSeeds)> {
        let build_error = || Error::Unsupported(advice.into());
        seed_paths.first().or(self.points.as_ref()).ok_or_else(build_error)?;
        let (graph, loaded) = read()?;
        Ok((graph, loaded.ok_or_else(build_error)?))
    }
}

/// The index of the first of `others` that is the same file as `path`.
fn find_same_path(path: &Path, others: &[PathBuf]) -> Option<usize> {
    let path = path.canonicalize().ok()?;
    others.iter().position(|other| other.canonicalize().is_ok_and(|other| other == path))
}

/// Each of `paths` with its side, which `flag` gives for none, all or each of them.
fn pair_with_sides<'a>(
    paths: &'a [PathBuf],
    sides: &'a [String],
    flag: &str,
) -> Result<impl Iterator<Item = (&'a PathBuf, Option<String>)> + use<'a>> {
    if sides.len() > 1 && sides.len() != paths.len() {
        return Err(Error::Unsupported(format!("give {flag} once, or once for each file").into()));
    }
    let get_side = |index: usize| sides.get(index).or(sides.first()).cloned();
    Ok(paths.iter().enumerate().map(move |(index, path)| (path, get_side(index))))
}

/// Nodes with labels.
#[derive(Args)]
pub struct LabelledInput {
    /// The known labels: a table of nodes and labels, one label per row, .npy or SNAP communities.
    /// Repeat it for several files
    #[arg(short, long, value_name = "FILE")]
    labels: Vec<PathBuf>,

    /// The column of labels, blank where unknown: in --labels, or without it in --points
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,

    /// Let a node have several labels
    #[arg(long)]
    multi_label: bool,

    #[arg(skip)]
    accept_node_list: bool,

    #[command(flatten)]
    pub nodes: NodeInput,
}

impl LabelledInput {
    /// Lets the labels be one column of ids, for the commands that work from positives alone.
    pub fn accept_node_list(self) -> Self {
        Self { accept_node_list: true, ..self }
    }

    pub fn list_paths(&self) -> Vec<&PathBuf> {
        self.nodes.list_paths(&self.labels)
    }

    pub fn read(&self, context: &Context) -> Result<(LoadedNodes, Option<LoadedSeeds>)> {
        let (label_column, multi_label) = (&self.label_column, self.multi_label);
        let add_column_options = |base| ReadOptions {
            label_column: label_column.clone(),
            multi_label,
            accept_node_list: self.accept_node_list,
            ..base
        };
        self.nodes.read(&self.labels, io::read_labels, add_column_options, context)
    }

    pub fn read_labelled(&self, context: &Context) -> Result<(LoadedNodes, LoadedSeeds)> {
        let advice =
            "no labels were given: add --labels FILE, or with --points, --label-column NAME";
        self.nodes.read_with_seeds(&self.labels, advice, || self.read(context))
    }
}

/// Nodes with labels, and another model's predictions for them.
#[derive(Args)]
pub struct PredictedInput {
    /// Class probabilities from your own model, to be improved by the graph: a table with a column
    /// for each class, or .npy with the classes in ascending order
    #[arg(long, value_name = "FILE", help_heading = None::<&str>)]
    base_predictions: Option<PathBuf>,

    #[command(flatten)]
    input: LabelledInput,
}

impl PredictedInput {
    pub fn into_labelled_input(mut self) -> LabelledInput {
        self.input.nodes.predictions = self.base_predictions;
        self.input
    }
}
