//! Options that override format and schema detection.

use std::str::FromStr;

use super::names::Names;
use crate::util::error::{Error, Result, parse_choice};
use crate::util::message::message;
use crate::util::progress::Progress;

/// A text format. Binary formats are detected by their magic number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A table with one edge or one label per row, named `edgelist`.
    Table,
    /// Matrix Market, named `mtx`.
    MatrixMarket,
    /// METIS adjacency lists, named `metis`.
    Metis,
    /// Labels as SNAP lists them, with the members of one class on each line, named `communities`.
    Communities,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = [
            ("edgelist", Self::Table),
            ("csv", Self::Table),
            ("tsv", Self::Table),
            ("mtx", Self::MatrixMarket),
            ("metis", Self::Metis),
            ("communities", Self::Communities),
        ];
        parse_choice("format", name, &names)
    }
}

/// How to read a file. By default, everything is detected from the file's content.
///
/// Each field has the command's flag of the same name, which is what messages mention. A column is
/// given by its name, or by its position counted from 1.
///
/// ```
/// use propagraph::io::ReadOptions;
///
/// let options = ReadOptions { weight_column: Some("calls".into()), ..ReadOptions::default() };
/// ```
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The text format.
    pub format: Option<Format>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The field delimiter. A space means any run of spaces and tabs.
    pub separator: Option<char>,
    /// The decimal mark, `.` or `,`.
    pub decimal: Option<char>,
    /// The column of each edge's first node.
    pub source_column: Option<String>,
    /// The column of each edge's second node.
    pub target_column: Option<String>,
    /// The column of weights, or the key of a NetworkX attribute.
    pub weight_column: Option<String>,
    /// Gives every edge the weight one, whatever the file says and however often it lists the edge.
    pub unweighted: bool,
    /// Keeps the direction of each edge, from its source to its target.
    pub directed: bool,
    /// The column of edge types, each of which becomes a [`Relation`](crate::graph::Relation).
    pub type_column: Option<String>,
    /// Gives the sources and the targets, or the rows and the columns of a matrix, separate ids.
    pub bipartite: bool,
    /// Reads only the undirected union of a file that declares relations, such as triples.
    pub no_relations: bool,
    /// The side of a bipartite graph that the ids of a file of labels or features belong to.
    pub side: Option<String>,
    /// The sides of the graph that a file of labels or features is for, by which a column `side`
    /// and a column of ids named after a side are recognized. See [`ReadOptions::with_sides_of`].
    pub side_names: Option<[String; 2]>,
    /// The column of nodes in a table of labels, values or points.
    pub node_column: Option<String>,
    /// The column of labels.
    pub label_column: Option<String>,
    /// The column of real values.
    pub value_column: Option<String>,
    /// Labels or values that mean "unlabelled", each a `--missing-label`. An empty string says that
    /// every other label is a class: see [`find_missing_labels`](super::find_missing_labels).
    pub missing_labels: Vec<String>,
    /// Lets a node have several labels.
    pub multi_label: bool,
    /// Read a label file that is one column of node ids as the members of one class, `positive`.
    pub accept_node_list: bool,
    /// Receives progress reports, and can cancel the read.
    pub progress: Progress,
}

impl ReadOptions {
    /// Sets `side_names` to those of the graph that has these `names`.
    #[must_use]
    pub fn with_sides_of(self, names: &Names) -> Self {
        Self { side_names: names.side_names().map(|sides| sides.map(String::from)), ..self }
    }

    /// Whether an option asks for relations.
    pub(super) fn requests_relations(&self) -> bool {
        self.directed || self.bipartite || self.type_column.is_some()
    }

    pub(super) fn check_relation_options(&self) -> Result<()> {
        if !(self.no_relations && self.requests_relations()) {
            return Ok(());
        }
        let problem =
            message!("--no-relations contradicts --directed, --type-column and --bipartite");
        Err(Error::Unsupported(problem))
    }
}
