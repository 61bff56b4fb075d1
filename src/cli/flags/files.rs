//! The flags for input formats and for the output path.

use std::path::{Path, PathBuf};

use crate::io::{self, Format, NamedGraph, Output, ReadOptions};
use crate::{Error, Result};
use clap::{Args, ValueEnum};

use crate::cli::context::Context;

pub const HEADING: &str = "Reading files (overrides automatic detection)";

/// The input files that a reading flag applies to.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FileScope {
    All,
    /// The graph or the points
    #[value(alias = "points")]
    Graph,
    /// The labels or the values
    #[value(alias = "values")]
    Labels,
    Features,
    #[value(alias = "base-predictions")]
    Predictions,
}

/// The value of a flag such as `--separator features=tab`.
type ScopedChar = (FileScope, char);

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct TextFormat {
    /// The first row holds column names: in every file, or only in =graph, =labels, =features or
    /// =predictions. Repeat it for several
    #[arg(long, value_name = "FILES", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", hide_possible_values = true, value_delimiter = ',')]
    header: Vec<FileScope>,

    /// The first row holds data: in every file, or only in those named as for --header
    #[arg(long, value_name = "FILES", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", hide_possible_values = true, value_delimiter = ',')]
    no_header: Vec<FileScope>,

    /// The format of the graph or labels, if it is not detected: edgelist, mtx, metis or communities
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,

    /// The character between cells, or `tab` or `space`: in every file, or as in features=tab
    #[arg(long, value_name = "[FILES=]CHAR", value_parser = parse_scoped_char)]
    separator: Vec<ScopedChar>,

    /// The decimal mark, `.` or `,`: in every file, or as in features=,
    #[arg(long, value_name = "[FILES=]CHAR", value_parser = parse_scoped_char)]
    decimal: Vec<ScopedChar>,
}

impl TextFormat {
    pub fn to_read_options(&self, files: FileScope, context: &Context) -> Result<ReadOptions> {
        let applies = |flag: &[FileScope]| flag.contains(&files) || flag.contains(&FileScope::All);
        let (header, no_header) = (applies(&self.header), applies(&self.no_header));
        // A value for these files overrides one for all files.
        let select_char = |flag: &[ScopedChar]| {
            let find = |scope| flag.iter().rfind(|value| value.0 == scope);
            find(files).or(find(FileScope::All)).map(|value| value.1)
        };
        if header && no_header {
            return Err(Error::Unsupported(
                "--header and --no-header apply to the same file".into(),
            ));
        }
        Ok(ReadOptions {
            header: (header || no_header).then_some(header),
            format: self.format.filter(|_| matches!(files, FileScope::Graph | FileScope::Labels)),
            separator: select_char(&self.separator),
            decimal: select_char(&self.decimal),
            progress: context.console.progress.clone(),
            ..ReadOptions::default()
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct GraphFiles {
    /// The graph: an edge list (text, Parquet or a directory of Parquet parts), Matrix Market, METIS,
    /// .npz or converted file, compressed or not, or - for standard input. Several files are one graph
    #[arg(id = "graph", value_name = "GRAPH", required = true, help_heading = None::<&str>)]
    pub paths: Vec<PathBuf>,

    /// The column of each edge's first node, by name or by position from 1
    #[arg(long, value_name = "COLUMN")]
    source_column: Option<String>,

    /// The column of each edge's second node
    #[arg(long, value_name = "COLUMN")]
    target_column: Option<String>,

    /// The column of weights, where larger means closer
    #[arg(long, value_name = "COLUMN", conflicts_with = "unweighted")]
    weight_column: Option<String>,

    /// Give every edge the weight 1
    #[arg(long)]
    unweighted: bool,

    /// Keep the direction of each edge, from its source to its target
    #[arg(long, help_heading = None::<&str>)]
    directed: bool,

    /// The column of edge types. Each type becomes a relation
    #[arg(long, value_name = "COLUMN", help_heading = None::<&str>)]
    type_column: Option<String>,

    /// The sources and the targets, or a matrix's rows and columns, are two kinds of node with
    /// separate ids, such as users and items
    #[arg(long, help_heading = None::<&str>)]
    bipartite: bool,

    /// Read only the undirected union of a file that declares relations, such as triples
    #[arg(long, conflicts_with_all = ["directed", "type_column", "bipartite"])]
    no_relations: bool,

    #[command(flatten)]
    pub text: TextFormat,
}

impl GraphFiles {
    pub fn to_read_options(&self, context: &Context) -> Result<ReadOptions> {
        Ok(ReadOptions {
            source_column: self.source_column.clone(),
            target_column: self.target_column.clone(),
            weight_column: self.weight_column.clone(),
            unweighted: self.unweighted,
            directed: self.directed,
            type_column: self.type_column.clone(),
            bipartite: self.bipartite,
            no_relations: self.no_relations,
            ..self.text.to_read_options(FileScope::Graph, context)?
        })
    }

    /// Whether the flag or a binary file can give the graph sides.
    pub fn may_be_bipartite(&self) -> bool {
        self.bipartite || self.paths.iter().any(io::is_binary_graph)
    }

    pub fn read(&self, context: &Context) -> Result<NamedGraph> {
        let options = self.to_read_options(context)?;
        match context.memory.get() {
            Some(&memory) => io::map_graphs(&self.paths, &options, memory / 2),
            None => io::read_graphs(&self.paths, &options),
        }
    }
}

#[derive(Args)]
pub struct Destination {
    /// Write the result to this file instead of standard output
    #[arg(short, long, value_name = "FILE", help_heading = None::<&str>)]
    pub output: Option<PathBuf>,
}

impl Destination {
    /// Opens the output before the computation, so that an invalid path fails early.
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Output> {
        if inputs.iter().filter(|input| input.as_ref() == Path::new("-")).count() > 1 {
            return Err(Error::Unsupported("only one of the files can be standard input".into()));
        }
        Output::create(self.output.as_deref(), inputs)
    }

    /// Opens an output for CSV, TSV or Parquet.
    pub fn open_table(&self, inputs: &[impl AsRef<Path>]) -> Result<Output> {
        let output = self.open(inputs)?;
        output.check_table_format().map(|()| output)
    }

    /// Opens an output for a table, and one for the SVG file of `--plot`.
    pub fn open_with_plot(
        &self,
        plot: &Option<PathBuf>,
        inputs: &[impl AsRef<Path>],
    ) -> Result<(Output, Option<Output>)> {
        let plot = self.open_plot("--plot", plot, &None, inputs)?;
        Ok((self.open_table(inputs)?, plot))
    }

    /// Opens the SVG file of `flag`, which must differ from the output and from `other_plot`.
    pub fn open_plot(
        &self,
        flag: &str,
        path: &Option<PathBuf>,
        other_plot: &Option<PathBuf>,
        inputs: &[impl AsRef<Path>],
    ) -> Result<Option<Output>> {
        let resolve = |path: &Option<PathBuf>| std::path::absolute(path.as_ref()?).ok();
        for (other_flag, other) in [("--output", &self.output), ("--plot", other_plot)] {
            if resolve(path).is_some() && resolve(path) == resolve(other) {
                let problem = format!("{flag} and {other_flag} name the same file");
                return Err(Error::Unsupported(problem.into()));
            }
        }
        let plot = path.as_ref().map(|path| Output::create(Some(path), inputs)).transpose()?;
        plot.iter().try_for_each(|plot| plot.check_format(&["svg"]))?;
        Ok(plot)
    }
}

fn parse_scoped_char(text: &str) -> Result<ScopedChar, String> {
    let (scope, text) = text.split_once('=').filter(|_| text != "=").unwrap_or(("all", text));
    let scope = FileScope::from_str(scope, true)
        .map_err(|_| "before `=`, give graph, labels, features or predictions")?;
    match text {
        "tab" | "\\t" => Ok((scope, '\t')),
        "space" => Ok((scope, ' ')),
        _ => Ok((scope, text.parse().map_err(|_| "give one character, `tab` or `space`")?)),
    }
}

/// Parses sizes like 500M, 1.5GB and 2GiB.
pub fn parse_byte_size(text: &str) -> Result<usize, String> {
    text.parse::<bytesize::ByteSize>().map(|size| usize::try_from(size.0).unwrap_or(usize::MAX))
}
