//! The parsed content of a file of labels or values.

use crate::dataset::{Seeds, Task};
use crate::io::input::InputOrigin;
use crate::io::names::Names;
use crate::io::sides::SideHints;
use crate::io::spelling::quote_text;
use crate::io::string_arena::StringArena;
use crate::util::error::Result;
use crate::util::message::message;

/// The labels or values of a file, not yet matched to a graph by [`Labels::match_to`].
pub struct Labels {
    pub(super) origin: InputOrigin,
    pub(super) task: Task,
    pub(super) row_keys: RowKeys,
    pub(super) entries: Vec<Entry>,
    pub(super) classes: Names,
    pub(super) column: Option<String>,
    pub(super) notes: Vec<String>,
    pub(super) side_hints: SideHints,
    /// Further files, which have the same `classes`.
    pub(super) merged_files: Vec<Labels>,
}

/// How the rows of a file identify their nodes.
pub(super) enum RowKeys {
    /// The node id of each row, including duplicates.
    Named(StringArena),
    /// One row per node. `count` includes blank lines, except for those at the end of the file.
    Rows { count: usize, blank_lines: Vec<usize>, trailing_blank_count: usize },
}

/// One label or value, with the index of its row in [`RowKeys`].
#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    pub key_index: u32,
    pub class: u32,
    pub value: f64,
    pub line: usize,
}

impl Labels {
    /// The labels as they are spelled: class `c` of the seeds is name `c`. They are sorted, by
    /// value if all are integers. Real values have none.
    pub fn classes(&self) -> &Names {
        &self.classes
    }

    /// The table column that held the labels: its name, or without one its position from 1. As the
    /// `label_column` of [`read_features`](crate::io::read_features), it is left out of the features.
    pub fn column(&self) -> Option<&str> {
        self.column.as_deref()
    }

    /// [`Labels::column`] of each file that was [merged](Labels::merge), this one first.
    pub fn list_columns(&self) -> impl Iterator<Item = Option<&str>> {
        [self].into_iter().chain(&self.merged_files).map(Self::column)
    }

    /// Fails if `seeds`, from [`Labels::match_to`], cover all `node_count` nodes. The error shows
    /// the commonest labels, since one of them probably means "unlabelled".
    pub fn check_has_unlabelled_node(&self, seeds: &Seeds, node_count: usize) -> Result<()> {
        if seeds.nodes().len() < node_count || self.task == Task::Values {
            return Ok(());
        }
        let mut counts: Vec<_> = seeds.count_per_class().into_iter().zip(seeds.classes()).collect();
        counts.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        let describe = |&(count, &class): &(usize, &usize)| {
            format!("{} ({count})", quote_text(&*self.classes.get(class).unwrap_or_default()))
        };
        Err(self.origin.build_error(message!(
            "every node has a label, so there is nothing to infer; the commonest labels are {}: if \
             one of them means \"unlabelled\", pass it as --missing-label",
            counts.iter().take(5).map(describe).collect::<Vec<_>>().join(", ")
        )))
    }
}

impl std::fmt::Debug for Labels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Labels");
        fields.field("entries", &self.entries.len()).field("classes", &self.classes);
        fields.finish_non_exhaustive()
    }
}
