//! Edge list schema inference for an in-memory table, such as a data frame.

use super::columns::EdgeColumns;
use super::edge_types::TypeColumns;
use super::id_spaces::describe_id_spaces;
use super::missing_ids::MissingIds;
use crate::io::options::ReadOptions;
use crate::io::table::{Cell, Layout, NameMatch, Role, split_words};
use crate::util::error::Result;
use crate::util::message::Message;
#[cfg(feature = "parquet")]
use {
    super::batches::EdgeBatches,
    super::collector::Collector,
    super::load::{NamedGraph, ReadReport, finish_edge_lists},
    super::schema::Schema,
    crate::io::arrow::open_stream,
    crate::util::error::require_size,
};

/// The header and the first rows of a table of edges, as text. A null is a blank cell.
///
/// ```
/// use propagraph::io::{ReadOptions, TableSample};
///
/// let rows = [["a", "pp", "b"], ["b", "pp", "c"]].map(|row| row.map(String::from).to_vec());
/// let sample = TableSample::new(&["0", "1", "2"], rows.to_vec());
/// assert_eq!(sample.choose_columns(&ReadOptions::default())?.ends, [0, 2]);
/// assert_eq!(sample.find_missing_ids([0, 2], &["NA", "b"]), [[true; 2], [false; 2]]);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct TableSample(Layout);

/// The result of [`TableSample::choose_columns`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TableColumns {
    /// The source and the target.
    pub ends: [usize; 2],
    /// The columns that are read, in ascending order.
    pub used: Vec<usize>,
    /// The weight, unless all are one.
    pub weight: Option<usize>,
    /// The column of edge types.
    pub edge_type: Option<usize>,
    /// The column that gives each edge's [`Direction`](crate::graph::Direction).
    pub direction: Option<usize>,
    /// Whether edges are directed, unless the column `direction` says otherwise.
    pub is_directed: bool,
    /// The names of the sides, if the table is read as bipartite.
    pub side_names: Option<[String; 2]>,
    /// Whether the table declares that `a b` and `b a` are repeats of one edge.
    pub is_undirected: bool,
    /// The error to report if an id occurs in both ends, which are named as different id spaces.
    pub id_spaces: Option<Message>,
}

impl TableSample {
    /// The file readers sample 200 rows. If `rows` is empty, only `header` is used.
    pub fn new(header: &[impl AsRef<str>], rows: Vec<Vec<String>>) -> Self {
        Self(Layout::from_rows(header.iter().map(|name| name.as_ref().into()).collect(), rows))
    }

    /// The columns that the same table would give as a file.
    pub fn choose_columns(&self, options: &ReadOptions) -> Result<TableColumns> {
        options.check_relation_options()?;
        let columns = EdgeColumns::choose(&mut self.0.clone(), options)?;
        let used = columns.list_used();
        let EdgeColumns { ends, weight, types, side_names, is_undirected, id_spaces, .. } = columns;
        let types = if options.no_relations { TypeColumns::default() } else { types };
        Ok(TableColumns {
            ends,
            used,
            weight: weight.column(),
            edge_type: types.edge_type,
            direction: types.direction.filter(|_| !options.bipartite),
            is_directed: options.directed || options.bipartite || types.triple_ends.is_some(),
            side_names: options.bipartite.then_some(side_names),
            is_undirected,
            id_spaces,
        })
    }

    /// The graph of the whole table. `batches` has only the columns in [`TableColumns::used`].
    ///
    /// The rules are those for Parquet, except that text ids keep their spelling, and their order of
    /// first appearance unless the graph is bipartite.
    #[cfg(feature = "parquet")]
    pub fn read_graph(
        &self,
        batches: impl arrow_array::RecordBatchReader + Send,
        options: &ReadOptions,
    ) -> Result<NamedGraph> {
        options.check_relation_options()?;
        let (table, mut layout) = (open_stream(batches, &options.progress)?, self.0.clone());
        layout.origin = table.layout.origin.clone();
        let (mut schema, mut collector) = (Schema::default(), Collector::new(usize::MAX));
        let columns = schema.add_shard(&mut layout, options)?.expect("a sample has a row");
        let used = columns.list_used();
        require_size("the number of columns in the batches", used.len(), table.layout.width)?;
        let table_columns =
            (0..layout.width).map(|column| used.partition_point(|&at| at < column)).collect();
        let mut report = ReadReport::default();
        report.notes.append(&mut layout.notes);
        let batches = EdgeBatches { table, layout, table_columns, is_verbatim: true };
        batches.read(&columns, &mut collector, usize::MAX)?;
        finish_edge_lists(collector, schema, report, options)?.build_in_memory(options)
    }

    /// The column of node ids in a table with one row a node, judged by the header alone.
    pub fn find_id_column(&self) -> Option<usize> {
        let rank_column = |column: usize| {
            let name = self.0.name(column);
            match Role::Node.match_name(name) {
                // Names after node, id, vertex and name, such as key, can also be features.
                Some(NameMatch::Whole(rank)) if rank <= 4 || column == 0 => Some((rank, column)),
                _ => (split_words(name).last()? == "id").then_some((usize::MAX, column)),
            }
        };
        (0..self.0.width).filter_map(rank_column).min().map(|(_, column)| column)
    }

    /// Whether two columns are named as different id spaces, such as `user_id` and `movie_id`.
    pub fn has_two_id_spaces(&self, ends: [usize; 2]) -> bool {
        describe_id_spaces(&self.0, ends).is_some()
    }

    /// For each of `ids`, whether it is a missing value in each of the columns `ends`.
    pub fn find_missing_ids(&self, ends: [usize; 2], ids: &[impl AsRef<str>]) -> Vec<[bool; 2]> {
        let missing_ids = MissingIds::new(&self.0, ends);
        let is_missing = |id: &str, side: usize| {
            let mut cells = [Cell::default(); 2];
            cells[side].raw = id.as_bytes();
            missing_ids.find_missing_end(cells).is_some()
        };
        ids.iter().map(|id| [0, 1].map(|side| is_missing(id.as_ref(), side))).collect()
    }
}
