//! Edge types: the columns that hold them, and the type of each edge that has been read.

use std::collections::HashMap;

use crate::graph::Direction;
use crate::io::options::ReadOptions;
use crate::io::table::{Cell, Layout, NameMatch, Role, is_missing, split_words};
use crate::io::text::LineError;
use crate::util::error::Result;
use crate::util::message::message;

/// The name of the relation of a directed or bipartite graph without edge types.
pub const DEFAULT_RELATION: &str = "edges";

/// The headers of the source and target columns of a table of triples.
const TRIPLE_ENDS: [[&str; 2]; 2] = [["subject", "object"], ["head", "tail"]];

/// The columns that give each edge its relation.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct TypeColumns {
    pub edge_type: Option<usize>,
    /// A column of `directed` and `undirected`.
    pub direction: Option<usize>,
    /// The ends, if the header declares subject-predicate-object triples.
    pub triple_ends: Option<[usize; 2]>,
}

impl TypeColumns {
    pub fn choose(layout: &Layout, options: &ReadOptions) -> Result<Self> {
        let find =
            |flag, name: &Option<String>| layout.find_requested_column(flag, name.as_deref());
        let stated = [&options.source_column, &options.target_column, &options.weight_column]
            .map(|name| find("", name).unwrap_or(None));
        let requested = find("--type-column", &options.type_column)?;
        if requested.is_some() && stated.contains(&requested) {
            return layout
                .reject(message!("--type-column is also the source, target or weight column"));
        }
        let find_named = |name: &str| {
            (0..layout.width).find(|&column| layout.name(column).eq_ignore_ascii_case(name))
        };
        let is_free = |column: &usize| !stated.contains(&Some(*column));
        let named = (0..layout.width).filter(is_free).find(|&at| has_relation_name(layout, at));
        let triple_ends = (TRIPLE_ENDS.iter())
            .find_map(|names| named.and(Some([find_named(names[0])?, find_named(names[1])?])));
        let find_direction = |name| find_named(name).filter(|&at| holds_directions(layout, at));
        let direction = find_direction("direction")
            .filter(|_| requested.or(named).is_some() || options.directed)
            .or(find_direction("type").filter(|_| options.directed));
        let is_sif = layout.header.is_none() && layout.origin.get_base_name().ends_with(".sif");
        let declared = (named.filter(|_| triple_ends.is_some() || direction.is_some()))
            .or(Some(1).filter(|column| is_sif && layout.width > 2 && is_free(column)));
        Ok(Self { edge_type: requested.or(declared), direction, triple_ends })
    }

    pub fn contains(&self, column: usize) -> bool {
        [self.edge_type, self.direction].contains(&Some(column))
    }

    /// Whether rows can differ in their relation.
    pub fn is_typed(&self) -> bool {
        self.edge_type.or(self.direction).is_some()
    }

    /// Appends the type of an edge to `types`, given its cells in `edge_type` and `direction`.
    pub fn parse_cells(
        &self,
        layout: &Layout,
        [name, direction]: [Cell<'_>; 2],
        types: &mut EdgeTypes,
    ) -> Result<(), LineError> {
        let direction = match self.direction {
            Some(_) => Some(direction.to_lossy_text().parse()?),
            None => self.triple_ends.map(|_| Direction::Directed),
        };
        let Some(column) = self.edge_type else {
            types.push(DEFAULT_RELATION.as_bytes(), direction);
            return Ok(());
        };
        let name = name.name()?;
        if name.is_empty() {
            let column = layout.describe_column(column);
            return Err(message!("an edge needs a type, but {} is blank: fill it in", column));
        }
        types.push(&name, direction);
        Ok(())
    }
}

fn holds_directions(layout: &Layout, column: usize) -> bool {
    let directions = layout.cells(column).filter_map(|cell| cell.parse::<Direction>().ok());
    directions.count() == layout.sample.len()
}

pub(super) fn has_relation_name(layout: &Layout, column: usize) -> bool {
    matches!(Role::Relation.match_name(layout.name(column)), Some(NameMatch::Whole(_)))
}

/// Whether a column that is not used has the name of a column of edge types.
pub(super) fn has_type_name(layout: &Layout, column: usize) -> bool {
    let is_type_word = |word: &String| ["type", "etype", "kind"].contains(&word.as_str());
    let is_named = Role::Relation.match_name(layout.name(column)).is_some()
        || split_words(layout.name(column)).last().is_some_and(is_type_word);
    is_named
        && !holds_directions(layout, column)
        && !layout.cells(column).all(|cell| is_missing(cell.as_bytes()))
}

/// The type of each edge, in the order of the edges.
#[derive(Default)]
pub(super) struct EdgeTypes {
    /// The name of each type, and its direction if the file declares one.
    pub keys: Vec<(String, Option<Direction>)>,
    /// For each edge, an index into `keys`.
    pub indices: Vec<u32>,
    /// For each name, its index without a direction, undirected and directed.
    index_by_name: HashMap<Box<[u8]>, [Option<u32>; 3]>,
}

impl EdgeTypes {
    pub fn clear(&mut self) {
        self.keys.clear();
        self.indices.clear();
        self.index_by_name.clear();
    }

    /// `name` must be UTF-8.
    fn push(&mut self, name: &[u8], direction: Option<Direction>) {
        let index = self.intern(name, direction);
        self.indices.push(index);
    }

    pub fn append(&mut self, other: &Self) {
        let intern = |(name, direction): &(String, _)| self.intern(name.as_bytes(), *direction);
        let new_indices: Vec<_> = other.keys.iter().map(intern).collect();
        self.indices.extend(other.indices.iter().map(|&index| new_indices[index as usize]));
    }

    fn intern(&mut self, name: &[u8], direction: Option<Direction>) -> u32 {
        // Most files have a few types, for which a linear search is faster than hashing.
        let is_match = |key: &(String, _)| key.0.as_bytes() == name && key.1 == direction;
        if let Some(index) = self.keys.iter().take(8).position(is_match) {
            return index as u32;
        }
        let slot = direction.map_or(0, |direction| 1 + direction as usize);
        if let Some(index) = self.index_by_name.get(name).and_then(|indices| indices[slot]) {
            return index;
        }
        let index = self.keys.len() as u32;
        self.index_by_name.entry(name.into()).or_default()[slot] = Some(index);
        self.keys.push((String::from_utf8_lossy(name).into(), direction));
        index
    }
}
