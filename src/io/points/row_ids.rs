//! The ids of one batch of rows.

use std::borrow::Cow;
use std::ops::Range;

use crate::io::string_arena::StringArena;
use crate::io::writer::OutputColumn;

/// The id of each row of a batch, or without an id column its number in the file, from 0.
/// Unlike [`Names`](crate::io::Names), ids may repeat or be blank.
pub struct RowIds(pub(super) IdStorage);

pub(super) enum IdStorage {
    Integers(Vec<Option<i64>>),
    Text(StringArena),
}

impl RowIds {
    pub(super) fn from_range(rows: Range<usize>) -> Self {
        Self(IdStorage::Integers(rows.map(|row| Some(row as i64)).collect()))
    }

    /// The id of a row of the batch, unless it is blank.
    pub fn get(&self, row: usize) -> Option<Cow<'_, str>> {
        match &self.0 {
            IdStorage::Integers(ids) => Some((*ids.get(row)?)?.to_string().into()),
            IdStorage::Text(ids) => (row < ids.len())
                .then(|| ids.get(row))
                .filter(|id| !id.is_empty())
                .map(Cow::Borrowed),
        }
    }

    /// The ids for [`TableWriter`](crate::io::TableWriter). Ids from a text file are strings, since
    /// a later batch may have one that is not an integer.
    pub fn to_column(&self, name: &str) -> OutputColumn<'_> {
        match &self.0 {
            IdStorage::Integers(ids) => OutputColumn::integers(name, |row| *ids.get(row)?),
            IdStorage::Text(_) => OutputColumn::text(name, |row| self.get(row)),
        }
    }
}

impl std::fmt::Debug for RowIds {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("RowIds").field("first", &self.get(0)).finish_non_exhaustive()
    }
}
