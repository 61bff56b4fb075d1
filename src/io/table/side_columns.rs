//! The columns that say which side of a bipartite graph the rows of a table are on.

use super::layout::Layout;
use super::roles::split_words;
use crate::io::options::ReadOptions;

/// Whether a column's name is that of a side, as `movie`, `movies` and `movieId` are of `movie_id`.
pub(crate) fn is_side_name(column_name: &str, side_name: &str) -> bool {
    let get_stem = |name: &str| {
        let mut words = split_words(name);
        words.pop_if(|word| word == "id");
        words.concat().trim_end_matches('s').to_owned()
    };
    let stem = get_stem(column_name);
    column_name.eq_ignore_ascii_case(side_name) || (!stem.is_empty() && stem == get_stem(side_name))
}

impl Layout {
    /// The column `side`, if it holds the name of one of the graph's sides.
    pub fn find_side_column(&self, options: &ReadOptions) -> Option<usize> {
        let side_names = options.side_names.as_ref()?;
        let is_side = |cell: &str| side_names.iter().any(|side| is_side_name(cell, side));
        (0..self.width).find(|&column| {
            self.name(column).eq_ignore_ascii_case("side") && self.cells(column).any(is_side)
        })
    }

    /// The first column other than an index or `side`, if it is named after a side of the graph.
    pub fn find_side_id_column(&self, options: &ReadOptions) -> Option<usize> {
        let (side_names, side) = (options.side_names.as_ref()?, self.find_side_column(options));
        let column = (0..self.width).find(|&at| !self.is_index(at) && Some(at) != side)?;
        side_names.iter().any(|side| is_side_name(self.name(column), side)).then_some(column)
    }
}
