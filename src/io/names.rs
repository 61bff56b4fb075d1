//! The mapping between indices and the names of nodes or classes.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::ids::find_integer_id;
use super::interner::Interner;
use super::spelling::{
    MAX_NAME_BYTES, compare_integers, is_integer, normalize_name, parse_integer, quote_text,
    write_cell,
};
use super::string_arena::{StringArena, slice_str};
use crate::graph::{Array, MAX_NODES};
use crate::util::error::{Error, Result, require, require_size};
use crate::util::parallel::{Chunks, par_tabulate};

const CHUNK_SIZE: usize = 1 << 12;
/// The sentinel index for a name that is not found.
pub(super) const ABSENT: u32 = u32::MAX;

/// The distinct names of the items `0..len()`, such as the nodes of a graph or the classes.
///
/// In a [bipartite](Names::bipartite) graph, names are distinct within each side.
///
/// ```
/// use propagraph::io::Names;
///
/// let names = Names::new(["ada", "007", "7"])?;
/// assert_eq!(names.get(1).as_deref(), Some("007"));
/// assert_eq!(names.position("7"), Some(2));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Clone)]
pub struct Names {
    pub(super) storage: NameStorage,
    /// Names that follow those in `storage`, which may be a read-only memory map.
    pub(super) appended: Vec<String>,
}

#[derive(Clone)]
pub(super) enum NameStorage {
    /// The rows of a matrix, numbered from 0 or from 1.
    Numbered { first: usize, count: usize },
    /// Integers in ascending order.
    Integers(Array<'static, i64>),
    /// The end offset of each name in UTF-8 `bytes`, and whether the user chose their order.
    Text { ends: Array<'static, usize>, bytes: Array<'static, u8>, is_ordered: bool },
    /// The two id spaces of a bipartite graph. Nodes are appended to a side, never to the whole.
    Bipartite(Arc<Sides>),
}

pub(super) struct Sides {
    names: [String; 2],
    /// The ids of each side, which is not bipartite itself.
    ids: [Names; 2],
    /// For each node, twice its index in the ids of its side, plus that side.
    positions: Vec<u32>,
}

impl From<NameStorage> for Names {
    fn from(stored: NameStorage) -> Self {
        Self { storage: stored, appended: Vec::new() }
    }
}

impl Interner {
    /// `is_ordered` says that the user chose the order, so that labels may be matched by row.
    pub fn into_names(self, is_ordered: bool) -> Names {
        NameStorage::from_arena(self.names, is_ordered).into()
    }
}

impl Names {
    /// The names `0`, `1`, `2`… of `count` items.
    pub fn numbered(count: usize) -> Self {
        NameStorage::Numbered { first: 0, count }.into()
    }

    /// The given names, in the given order. Fails on one that is repeated, empty or too long.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut interner = Interner::new();
        for (position, name) in names.into_iter().enumerate() {
            let first = interner.intern(name.as_ref())? as usize;
            if first != position {
                let name = quote_text(name.as_ref());
                let problem = format!("{name} is both name {first} and name {position}");
                return Err(Error::Malformed { what: "the list of names", problem });
            }
        }
        Ok(interner.into_names(true))
    }

    /// The distinct names in order of first appearance, and each input's index among them.
    ///
    /// ```
    /// let (names, positions) = propagraph::io::Names::distinct(["b", "a", "b"])?;
    /// assert_eq!((names.len(), positions), (2, vec![0, 1, 0]));
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn distinct<'t>(names: impl IntoIterator<Item = &'t str>) -> Result<(Self, Vec<u32>)> {
        let mut interner = Interner::new();
        let positions = interner.intern_each(names.into_iter().map(str::as_bytes))?;
        Ok((interner.into_names(false), positions))
    }

    /// The given integers, in the given order. Fails on one that is repeated.
    pub fn from_integers(values: Vec<i64>) -> Result<Self> {
        if values.is_sorted_by(|a, b| a < b) {
            return Ok(NameStorage::Integers(Array::from_owner(values)).into());
        }
        Self::new(values.iter().map(i64::to_string))
    }

    /// The nodes of two sides with separate `ids`: all those of the first, then those of the second.
    ///
    /// ```
    /// use propagraph::io::Names;
    ///
    /// let ids = [Names::new(["7"])?, Names::new(["7", "8"])?];
    /// let names = Names::bipartite(["user".into(), "item".into()], ids)?;
    /// assert_eq!((names.get(1).as_deref(), names.side_of(1)), (Some("7"), Some("item")));
    /// assert_eq!(names.positions(["7", "item:7", "8"]), [None, Some(1), Some(2)]);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn bipartite(side_names: [String; 2], ids: [Self; 2]) -> Result<Self> {
        let [first, second] = [0, 1].map(|side| std::iter::repeat_n(side == 1, ids[side].len()));
        Self::from_node_sides(side_names, ids, first.chain(second))
    }

    /// Like [`Names::bipartite`], where `is_second_side` has an item for each node. The nodes of a
    /// side take its `ids` in order.
    pub fn from_node_sides(
        side_names: [String; 2],
        ids: [Self; 2],
        is_second_side: impl IntoIterator<Item = bool>,
    ) -> Result<Self> {
        let [first, second] = &side_names;
        let are_distinct = first != second && !first.is_empty() && !second.is_empty();
        require(are_distinct, "the pair of sides", format_args!("{side_names:?}"), "two names")?;
        let is_flat = ids.iter().all(|ids| ids.side_names().is_none());
        require(is_flat, "a side", "bipartite", "one id space")?;
        let (node_count, limit) =
            (ids[0].len() + ids[1].len(), format_args!("at most {MAX_NODES}"));
        require(node_count <= MAX_NODES, "the number of nodes", node_count, limit)?;
        let mut counts = [0; 2];
        let assign_position = |side: usize| {
            counts[side] += 1;
            (2 * (counts[side] - 1) + side) as u32
        };
        let positions = is_second_side.into_iter().map(usize::from).map(assign_position).collect();
        for (ids, count) in ids.iter().zip(counts) {
            require_size("the number of nodes of a side", ids.len(), count)?;
        }
        Ok(NameStorage::Bipartite(Arc::new(Sides { names: side_names, ids, positions })).into())
    }

    fn get_sides(&self) -> Option<&Sides> {
        if let NameStorage::Bipartite(sides) = &self.storage { Some(sides) } else { None }
    }

    /// The names of the two sides, if the graph is bipartite.
    pub fn side_names(&self) -> Option<[&str; 2]> {
        self.get_sides().map(|sides| sides.names.each_ref().map(String::as_str))
    }

    /// The ids of each side, in the order of their nodes, if the graph is bipartite.
    pub fn side_ids(&self) -> Option<&[Self; 2]> {
        self.get_sides().map(|sides| &sides.ids)
    }

    /// The side of a node, 0 or 1, if the graph is bipartite.
    #[inline]
    pub fn side_index(&self, node: usize) -> Option<usize> {
        Some(*self.get_sides()?.positions.get(node)? as usize % 2)
    }

    /// The name of a node's side, if the graph is bipartite.
    pub fn side_of(&self, node: usize) -> Option<&str> {
        Some(self.side_names()?[self.side_index(node)?])
    }

    /// The nodes of side 0 or 1, in ascending order.
    pub fn list_side_nodes(&self, side: usize) -> Vec<usize> {
        (0..self.len()).filter(|&node| self.side_index(node) == Some(side)).collect()
    }

    /// The name of a node, as `side:name` if the graph is bipartite.
    pub fn get_qualified(&self, node: usize) -> Option<Cow<'_, str>> {
        let name = self.get(node)?;
        Some(self.side_of(node).map_or(name.clone(), |side| format!("{side}:{name}").into()))
    }

    /// Like [`Names::position`], with an error that says why there is no such node.
    pub fn find_node(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let qualify = |sides: [&str; 2]| sides.map(|side| format!("{side}:{name}"));
            let qualified = self.side_names().map(qualify);
            let problem = match qualified.filter(|both| !self.positions(both).contains(&None)) {
                Some(both) => {
                    let [first, second] = both.map(quote_text);
                    format!("{} is on both sides: give {first} or {second}", quote_text(name))
                }
                None => {
                    let (name, examples) = (quote_text(name), self.format_examples());
                    format!("the graph has no node {name}: its nodes are {examples}")
                }
            };
            Error::Unsupported(problem.into())
        })
    }

    /// Marks the order as arbitrary, as that of the nodes of an edge table is. Labels without a
    /// node column are then rejected, as they are for an edge list.
    #[must_use]
    pub fn into_unordered(mut self) -> Self {
        if let NameStorage::Text { is_ordered, .. } = &mut self.storage {
            *is_ordered = false;
        }
        self
    }

    /// One storage that also holds the appended names.
    pub(super) fn to_storage(&self) -> NameStorage {
        if self.appended.is_empty() {
            return self.storage.clone();
        }
        NameStorage::from_arena(
            self.iter().collect(),
            !matches!(
                self.storage,
                NameStorage::Text { is_ordered: false, .. } | NameStorage::Integers(_)
            ),
        )
    }

    /// Whether the names are the consecutive integers that start at `first`.
    pub(super) fn is_range_from(&self, first: i64) -> bool {
        (0..self.len()).all(|index| self.get_integer(index) == Some(first + index as i64))
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        self.storage.len() + self.appended.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The name of an item.
    pub fn get(&self, index: usize) -> Option<Cow<'_, str>> {
        (index < self.len()).then(|| match self.get_name(index) {
            Name::Integer(value) => value.to_string().into(),
            Name::Text(text) => text.into(),
        })
    }

    /// Iterates over the names in index order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        (0..self.len()).map(|index| self.get(index).unwrap_or_default())
    }

    /// Every name as an integer, if all of them are.
    pub fn to_integers(&self) -> Option<Vec<i64>> {
        (0..self.len()).map(|index| self.get_integer(index)).collect()
    }

    /// The index of `name`. For many names, [`Names::positions`] is faster.
    ///
    /// In a bipartite graph, a name that is on both sides must be given as `side:name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions([name])[0]
    }

    /// The index of each of `names`. It scans all stored names once, unless they are integers.
    pub fn positions(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Vec<Option<usize>> {
        let found = self.find_indices(&names.into_iter().collect());
        found.into_iter().map(|index| (index != ABSENT).then_some(index as usize)).collect()
    }

    /// The index of each of `queries`, or [`ABSENT`].
    pub(super) fn find_indices(&self, queries: &StringArena) -> Vec<u32> {
        if let Some(sides) = self.get_sides() {
            return self.find_in_either_side(sides, queries);
        }
        let first_text =
            if let NameStorage::Text { .. } = self.storage { 0 } else { self.storage.len() };
        let find_by_value = |index: usize| {
            let value = parse_integer(queries.get_bytes(index))
                .or_else(|| parse_integer(&*normalize_name(queries.get(index))));
            self.storage.find_integer(value?)
        };
        let mut found = par_tabulate(queries.len(), |index| {
            (first_text > 0)
                .then(|| find_by_value(index))
                .flatten()
                .map_or(ABSENT, |item| item as u32)
        });
        if first_text < self.len() {
            // Hash join: build the table on the queries, which are usually far fewer.
            let is_name =
                |&index: &usize| (1..=MAX_NAME_BYTES).contains(&queries.get_bytes(index).len());
            let (indices, mut distinct) = ((0..queries.len()).filter(is_name), Interner::new());
            let ids = distinct.intern_each(indices.clone().map(|index| queries.get_bytes(index)));
            let match_item =
                |item| Some((distinct.find(&self.get(first_text + item)?)?, first_text + item));
            let matches = Chunks::uniform(self.len() - first_text, CHUNK_SIZE)
                .map(|items| items.filter_map(match_item).collect::<Vec<_>>());
            let mut items = vec![ABSENT; distinct.len()];
            matches.into_iter().flatten().for_each(|(id, item)| items[id as usize] = item as u32);
            for (index, id) in indices.zip(ids.expect("the lengths were checked")) {
                found[index] = found[index].min(items[id as usize]);
            }
        }
        found
    }

    fn find_in_either_side(&self, sides: &Sides, queries: &StringArena) -> Vec<u32> {
        let [(first, first_qualified), (second, second_qualified)] = [0, 1].map(|side| {
            let (nodes, prefix) = (self.list_side_nodes(side), format!("{}:", sides.names[side]));
            let find = |queries: &StringArena| {
                let indices = sides.ids[side].find_indices(queries).into_iter();
                Vec::from_iter(indices.map(|index| nodes.get(index as usize).map(|&n| n as u32)))
            };
            let strip_side = |index| queries.get(index).strip_prefix(&prefix).unwrap_or_default();
            (find(queries), find(&(0..queries.len()).map(strip_side).collect()))
        });
        let select =
            |i: usize| first_qualified[i].or(second_qualified[i]).or(first[i].xor(second[i]));
        (0..queries.len()).map(|index| select(index).unwrap_or(ABSENT)).collect()
    }

    pub(super) fn get_integer(&self, index: usize) -> Option<i64> {
        match self.get_name(index) {
            Name::Integer(value) => Some(value),
            Name::Text(text) => parse_integer(text),
        }
    }

    /// The indices in numeric order, if integer names were appended to sorted integer names.
    pub(super) fn compute_numeric_order(&self) -> Option<Vec<u32>> {
        let is_sortable =
            !matches!(self.storage, NameStorage::Text { .. }) && !self.appended.is_empty();
        let values = is_sortable.then(|| self.to_integers())??;
        let mut order: Vec<u32> = (0..self.len() as u32).collect();
        order.sort_by_key(|&index| values[index as usize]);
        Some(order)
    }

    /// Appends an item's name as one cell of a table.
    #[inline]
    pub(super) fn write_name(&self, index: usize, separator: u8, line: &mut Vec<u8>) {
        match self.get_name(index) {
            Name::Integer(value) => {
                line.extend_from_slice(itoa::Buffer::new().format(value).as_bytes())
            }
            Name::Text(text) => write_cell(text, separator, line),
        }
    }

    /// The first three names, for a message.
    pub(super) fn format_examples(&self) -> String {
        format_examples((0..self.len()).filter_map(|index| self.get_qualified(index)))
    }

    #[inline]
    fn get_name(&self, index: usize) -> Name<'_> {
        match &self.storage {
            stored if index >= stored.len() => Name::Text(&self.appended[index - stored.len()]),
            NameStorage::Numbered { first, .. } => Name::Integer((first + index) as i64),
            NameStorage::Integers(values) => Name::Integer(values.as_slice()[index]),
            NameStorage::Text { ends, bytes, .. } => {
                Name::Text(slice_str(ends.as_slice(), bytes.as_slice(), index))
            }
            NameStorage::Bipartite(sides) => sides.get_name(index),
        }
    }
}

impl Sides {
    /// Not inlined, so that the recursion does not prevent inlining [`Names::get_name`].
    #[inline(never)]
    fn get_name(&self, node: usize) -> Name<'_> {
        let position = self.positions[node] as usize;
        self.ids[position % 2].get_name(position / 2)
    }
}

enum Name<'a> {
    Integer(i64),
    Text(&'a str),
}

impl NameStorage {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Numbered { count, .. } => *count,
            Self::Integers(values) => values.as_slice().len(),
            Self::Text { ends, .. } => ends.as_slice().len(),
            Self::Bipartite(sides) => sides.positions.len(),
        }
    }

    fn find_integer(&self, value: i64) -> Option<usize> {
        match self {
            Self::Numbered { first, count } => {
                usize::try_from(value).ok()?.checked_sub(*first).filter(|index| index < count)
            }
            Self::Integers(values) => find_integer_id(values.as_slice(), value),
            Self::Text { .. } | Self::Bipartite(_) => None,
        }
    }

    pub fn from_arena(StringArena { mut ends, mut bytes }: StringArena, is_ordered: bool) -> Self {
        ends.shrink_to_fit();
        bytes.shrink_to_fit();
        Self::Text { ends: Array::from_owner(ends), bytes: Array::from_owner(bytes), is_ordered }
    }
}

/// The names in order of value, with each one's new position, if all are integers.
pub(super) fn sort_numerically(names: &Interner) -> Option<(Names, Vec<u32>)> {
    if !names.iter().all(is_integer) {
        return None;
    }
    let values = names.iter().zip(0..).map(|(name, id)| Some((parse_integer(name)?, id)));
    let Some(mut values) = values.collect::<Option<Vec<_>>>() else {
        return Some(sort_names_by(names, &compare_integers));
    };
    values.sort_unstable();
    let (values, order): (Vec<i64>, Vec<u32>) = values.into_iter().unzip();
    Some((NameStorage::Integers(Array::from_owner(values)).into(), invert_permutation(&order)))
}

/// The names in the given order, with each one's new position.
pub(super) fn sort_names_by(
    names: &Interner,
    compare: &dyn Fn(&str, &str) -> std::cmp::Ordering,
) -> (Names, Vec<u32>) {
    let mut order: Vec<u32> = (0..names.len() as u32).collect();
    order.sort_unstable_by(|&a, &b| compare(names.name(a as usize), names.name(b as usize)));
    let sorted =
        NameStorage::from_arena(order.iter().map(|&id| names.name(id as usize)).collect(), false);
    (sorted.into(), invert_permutation(&order))
}

fn invert_permutation(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    (0..).zip(order).for_each(|(position, &id)| positions[id as usize] = position);
    positions
}

/// The first three of `names`, quoted, for a message.
pub(super) fn format_examples(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut first: Vec<_> = names.take(4).map(|name| quote_text(name.as_ref())).collect();
    if let Some(fourth) = first.get_mut(3) {
        *fourth = "…".into();
    }
    first.join(", ")
}

/// Lists of names are equal when they spell the same names, on the same sides, in the same order.
impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
            && (0..self.len()).all(|index| self.side_of(index) == other.side_of(index))
    }
}

impl fmt::Debug for Names {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Names({}: {})", self.len(), self.format_examples())
    }
}
