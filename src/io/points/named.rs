//! The result of reading points, and the options that every point format shares.

use crate::dataset::Table;
use crate::io::graphs::NamedGraph;
use crate::io::labels::{LabelCollector, Labels, TargetKind};
use crate::io::names::Names;
use crate::io::options::ReadOptions;
use crate::knn::{Knn, Points};
use crate::util::error::Result;

/// Which columns of a table are coordinates, each by its name or its position counted from 1.
///
/// By default all are, except those of ids and labels.
#[derive(Debug, Clone, Default)]
pub struct PointColumns {
    /// The only columns to use, if any are listed. Messages call this `--use-column`.
    pub only: Vec<String>,
    /// Columns to leave out. Messages call this `--ignore-column`.
    pub ignore: Vec<String>,
}

impl PointColumns {
    pub(super) fn has_selection(&self) -> bool {
        !self.only.is_empty() || !self.ignore.is_empty()
    }
}

/// Points with the names of their rows.
#[derive(Debug)]
#[non_exhaustive]
pub struct NamedPoints {
    /// The coordinates, as `f32` where that holds every value exactly.
    pub points: Points<'static>,
    /// The name of each row: its id, or else its number from 0.
    pub names: Names,
    /// The labels or values that the file itself holds.
    pub labels: Option<Labels>,
    /// Human-readable notes on the columns used and the rows skipped.
    pub notes: Vec<String>,
}

/// A table with the names of its rows.
#[derive(Debug)]
#[non_exhaustive]
pub struct NamedTable {
    /// The columns other than those of ids and labels.
    pub table: Table<'static>,
    /// The name of each row: its id, or else its number from 0.
    pub names: Names,
    /// The labels or values that the file itself holds.
    pub labels: Option<Labels>,
    /// Human-readable notes on the columns used and the rows skipped.
    pub notes: Vec<String>,
}

impl NamedPoints {
    /// The graph of the points, with their names and all notes so far.
    pub fn graph(&self, knn: &Knn) -> Result<NamedGraph> {
        let built = knn.graph(&self.points)?;
        let notes = [&self.notes[..], &built.notes].concat();
        Ok(NamedGraph { graph: built.graph, names: self.names.clone(), notes })
    }
}

pub(super) fn has_target_column(options: &ReadOptions) -> bool {
    options.label_column.is_some() || options.value_column.is_some()
}

/// A label column that was detected, and not named in `options`, may be entirely blank.
pub(super) fn finish_labels(
    labels: LabelCollector,
    options: &ReadOptions,
) -> Result<Option<Labels>> {
    if has_target_column(options) { labels.finish().map(Some) } else { labels.finish_optional() }
}

pub(super) fn get_target_kind(options: &ReadOptions) -> TargetKind {
    if options.value_column.is_some() { TargetKind::Values } else { TargetKind::Labels }
}
