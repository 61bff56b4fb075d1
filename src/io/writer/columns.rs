//! The typed columns of an output table.

use std::borrow::Cow;
use std::fmt;

use crate::io::names::Names;

type CellGetter<'a, T> = Box<dyn Fn(usize) -> Option<T> + Sync + 'a>;

/// How a float is written as text.
#[derive(Clone, Copy)]
pub(super) enum FloatFormat {
    Shortest,
    SixDecimals,
    Single,
}

pub(super) enum Cells<'a> {
    Names(&'a Names, CellGetter<'a, usize>),
    NameLists(&'a Names, CellGetter<'a, Vec<usize>>),
    Text(CellGetter<'a, Cow<'a, str>>),
    Integers(CellGetter<'a, i64>),
    Floats(FloatFormat, CellGetter<'a, f64>),
    Booleans(CellGetter<'a, bool>),
}

/// A named column for [`write_table`](super::write_table), given by a function from the row index
/// to the cell. `None` is a blank cell in text and a null in Parquet.
pub struct OutputColumn<'a> {
    pub(super) name: String,
    pub(super) cells: Cells<'a>,
}

impl<'a> OutputColumn<'a> {
    /// Nodes or classes, by their index in `names`. Parquet gets `int64` if all of `names` are
    /// integers, and otherwise strings. Nodes of a bipartite graph are followed by a column of sides.
    pub fn names(
        name: &str,
        names: &'a Names,
        get_index: impl Fn(usize) -> Option<usize> + Sync + 'a,
    ) -> Self {
        Self { name: name.into(), cells: Cells::Names(names, Box::new(get_index)) }
    }

    /// Several of `names` in each cell: joined by `;` in text, and a list in Parquet.
    pub fn name_lists(
        name: &str,
        names: &'a Names,
        get_indices: impl Fn(usize) -> Option<Vec<usize>> + Sync + 'a,
    ) -> Self {
        Self { name: name.into(), cells: Cells::NameLists(names, Box::new(get_indices)) }
    }

    /// Strings.
    pub fn text<S: Into<Cow<'a, str>>>(
        name: &str,
        get_cell: impl Fn(usize) -> Option<S> + Sync + 'a,
    ) -> Self {
        let cells = Cells::Text(Box::new(move |row| get_cell(row).map(Into::into)));
        Self { name: name.into(), cells }
    }

    /// Integers.
    pub fn integers(name: &str, get_cell: impl Fn(usize) -> Option<i64> + Sync + 'a) -> Self {
        Self { name: name.into(), cells: Cells::Integers(Box::new(get_cell)) }
    }

    /// Floats, as the shortest text that round-trips.
    pub fn floats(name: &str, get_cell: impl Fn(usize) -> Option<f64> + Sync + 'a) -> Self {
        Self { name: name.into(), cells: Cells::Floats(FloatFormat::Shortest, Box::new(get_cell)) }
    }

    /// Floats that text rounds to `f32`, and writes without an exponent.
    pub fn rounded_floats(name: &str, get_cell: impl Fn(usize) -> Option<f64> + Sync + 'a) -> Self {
        Self { name: name.into(), cells: Cells::Floats(FloatFormat::Single, Box::new(get_cell)) }
    }

    /// Floats from 0 to 1, which text rounds to six decimal places.
    pub fn probabilities(name: &str, get_cell: impl Fn(usize) -> Option<f64> + Sync + 'a) -> Self {
        let cells = Cells::Floats(FloatFormat::SixDecimals, Box::new(get_cell));
        Self { name: name.into(), cells }
    }

    /// Booleans, which are `true` and `false` in text.
    pub fn booleans(name: &str, get_cell: impl Fn(usize) -> Option<bool> + Sync + 'a) -> Self {
        Self { name: name.into(), cells: Cells::Booleans(Box::new(get_cell)) }
    }
}

impl OutputColumn<'_> {
    /// This column, and after the nodes of a bipartite graph also their sides: in `side` for the
    /// column `node`, and for example in `seed_side` for `seed`.
    pub(super) fn with_side_column(&self) -> impl Iterator<Item = OutputColumn<'_>> {
        let cells = match &self.cells {
            Cells::Names(names, get) => Cells::Names(names, Box::new(get)),
            Cells::NameLists(names, get) => Cells::NameLists(names, Box::new(get)),
            #[allow(clippy::redundant_closure, reason = "it shortens the lifetime of the text")]
            Cells::Text(get) => Cells::Text(Box::new(|row| get(row))),
            Cells::Integers(get) => Cells::Integers(Box::new(get)),
            Cells::Floats(format, get) => Cells::Floats(*format, Box::new(get)),
            Cells::Booleans(get) => Cells::Booleans(Box::new(get)),
        };
        let side = match &self.cells {
            Cells::Names(names, get) if names.side_names().is_some() => {
                let name = format!("{}_side", self.name);
                let name = name.strip_prefix("node_").unwrap_or(&name);
                Some(OutputColumn::text(name, |row| names.side_of(get(row)?)))
            }
            _ => None,
        };
        [OutputColumn { name: self.name.clone(), cells }].into_iter().chain(side)
    }
}

impl fmt::Debug for OutputColumn<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("OutputColumn").field(&self.name).finish()
    }
}
