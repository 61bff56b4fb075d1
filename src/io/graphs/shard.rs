//! Reads one shard of a graph as raw edges, for a caller that merges the shards itself.

use std::path::{Path, PathBuf};

use super::collector::{CollectedEdges, Numbering};
use super::load::{LoadedContent, LoadedInput, ReadReport, detect_layout, load_inputs, log_edges};
use super::log::EdgeLog;
use super::schema::Schema;
use crate::graph::build::Edges;
use crate::io::input::Input;
use crate::io::names::Names;
use crate::io::options::ReadOptions;
use crate::util::error::{Error, Result};
use crate::util::message::Message;

/// The rows of a file in their original order and direction, with nothing dropped or merged.
///
/// In a file that declares itself undirected, all rows between two nodes have the same direction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EdgeList {
    /// The name of each node.
    pub names: Names,
    /// The two nodes of each row.
    pub ends: Vec<[u32; 2]>,
    /// The weight of each row, unless all are one.
    pub weights: Option<Vec<f32>>,
    /// Which columns were used and what was skipped.
    pub notes: Vec<String>,
    /// The error to report if a source in any shard is a target in another, because the two
    /// columns are named as different id spaces.
    pub id_spaces: Option<Message>,
    /// For Parquet with rows, the names of the source, target and any weight column. A caller that
    /// reads shards without a context compares them.
    pub parquet_columns: Option<Vec<String>>,
}

/// Reads one shard of a graph, to be merged with others elsewhere. It may have no edges.
///
/// ```
/// use propagraph::io::{ReadOptions, read_edges};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("part-0.tsv");
/// std::fs::write(&path, "b\ta\na\tb\n")?;
/// assert_eq!(read_edges(path, &ReadOptions::default())?.ends, [[0, 1], [1, 0]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_edges(path: impl AsRef<Path>, options: &ReadOptions) -> Result<EdgeList> {
    read_shard(path, &[], options)
}

/// Checks from their first rows that shards have one schema, and gives each one's context for
/// [`read_shard`]: the first shard with an edge, and the last before it with a header or comments.
pub fn find_shard_contexts(paths: &[PathBuf], options: &ReadOptions) -> Result<Vec<Vec<PathBuf>>> {
    let (mut schema, mut contexts) = (Schema::default(), Vec::new());
    // `leading`: the first shard with an edge, after its header shard. `latest`: the last header.
    let (mut leading, mut latest) = (Vec::new(), None);
    for path in paths {
        contexts.push(leading.iter().chain(&latest).cloned().collect());
        let input = Input::open(path, &options.progress)?;
        let Some(mut layout) = detect_layout(input, &schema, options)? else { continue };
        let has_header = layout.header.is_some() || !layout.comments.is_empty();
        if schema.add_shard(&mut layout, options)?.is_some() && leading.is_empty() {
            leading.extend(latest.take().into_iter().chain([path.clone()]));
        } else if has_header {
            latest = Some(path.clone());
        }
    }
    Ok(contexts)
}

/// Like [`read_edges`], with the columns that [`read_graphs`](super::read_graphs) would choose
/// after the files of `context`. Only their first rows are read.
pub fn read_shard(
    path: impl AsRef<Path>,
    context: &[PathBuf],
    options: &ReadOptions,
) -> Result<EdgeList> {
    let mut schema = Schema::default();
    for path in context {
        if let Some(mut layout) =
            detect_layout(Input::open(path, &options.progress)?, &schema, options)?
        {
            schema.add_shard(&mut layout, options)?;
        }
    }
    let mut inputs = [Input::open(path.as_ref(), &options.progress)].into_iter();
    let LoadedInput { content, report, .. } =
        load_inputs(&mut inputs, schema, options, usize::MAX)?;
    let CollectedEdges { log, numbering, names } = match content {
        LoadedContent::Edges(collected) => collected,
        LoadedContent::Graph(graph, names) => {
            let mut log = EdgeLog::with_capacity(usize::MAX);
            log_edges(&graph, &mut log)?;
            CollectedEdges { log, numbering: Numbering::Identity, names }
        }
    };
    if names.side_names().is_some() {
        return Err(Error::Unsupported("a bipartite graph cannot be read in shards".into()));
    }
    let mut all_edges = Edges { pairs: Vec::with_capacity(log.len()), weights: Vec::new() };
    log.drain(&mut |edges| {
        numbering.apply(&mut edges.pairs);
        all_edges.extend(&edges.pairs, &edges.weights);
        Ok(())
    })?;
    let weights =
        Some(all_edges.weights).filter(|weights| !weights.is_empty() && !options.unweighted);
    let ReadReport { notes, id_spaces, parquet_columns, .. } = report;
    Ok(EdgeList { names, ends: all_edges.pairs, weights, notes, id_spaces, parquet_columns })
}
