//! Checks that all edge list shards of a graph have one schema.

use std::collections::BTreeSet;

use super::collector::CollectedEdges;
use super::columns::{EdgeColumns, WeightSource};
use super::id_spaces::find_shared_node;
use crate::io::input::InputOrigin;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::table::{Layout, Role};
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// The schema inferred from the shards read so far.
#[derive(Default)]
pub(super) struct Schema {
    /// The last shard that had a header or an edge.
    previous: Option<Layout>,
    /// The first shard that had an edge.
    first: Option<(Layout, EdgeColumns)>,
    /// The first shard whose ends are named as different id spaces.
    id_spaces: Option<(InputOrigin, Message)>,
}

impl Schema {
    /// The columns of the next shard, or `None` if it has no rows. One without a header takes that
    /// of the shard before it.
    pub fn add_shard(
        &mut self,
        layout: &mut Layout,
        options: &ReadOptions,
    ) -> Result<Option<EdgeColumns>> {
        if layout.sample.is_empty() {
            if layout.header.is_some() {
                self.previous = Some(layout.clone());
            }
            return Ok(None);
        }
        if let Some(previous) = &self.previous {
            inherit_header(layout, previous, options)?;
        }
        let columns = match (EdgeColumns::choose(layout, options), &self.first) {
            // If inference fails, as on a small shard, reuse the first shard's columns.
            (Err(_), Some((first, columns)))
                if first.header.is_some() && first.header == layout.header =>
            {
                columns.clone()
            }
            (columns, _) => columns?,
        };
        let (first, first_columns) =
            self.first.get_or_insert_with(|| (layout.clone(), columns.clone()));
        check_same_columns((first, first_columns), (layout, &columns))?;
        let [first_sides, sides] = [&first_columns.side_names, &columns.side_names];
        if options.bipartite && (sides[0] == first_sides[1] || sides[1] == first_sides[0]) {
            return layout.reject(message!(
                "its ends are in the opposite order to those of {}: pass --source-column and \
                 --target-column",
                first.origin.path.display()
            ));
        }
        if self.id_spaces.is_none() {
            self.id_spaces =
                columns.id_spaces.clone().map(|spaces| (layout.origin.clone(), spaces));
        }
        self.previous = Some(layout.clone());
        Ok(Some(columns))
    }

    /// Sorts `columns` of `layout` into the order of the first shard, if that has all their names.
    #[cfg(feature = "parquet")]
    pub fn sort_like_first_shard(&self, layout: &Layout, columns: &mut [usize]) {
        let header = self.first.as_ref().and_then(|(first, _)| first.header.as_ref());
        let find = |&column: &usize| header?.iter().position(|name| name == layout.name(column));
        if columns.iter().all(|column| find(column).is_some()) {
            columns.sort_by_cached_key(find);
        }
    }

    /// The names of the two ends in the first shard.
    pub fn get_side_names(&self) -> Option<[String; 2]> {
        self.first.as_ref().map(|(_, columns)| columns.side_names.clone())
    }

    /// Fails if an id is in both of two columns that are named as different id spaces. Otherwise
    /// returns the error for such an id, for a caller that merges further shards.
    pub fn check_id_spaces(self, collected: &mut CollectedEdges) -> Result<Option<Message>> {
        let Some((origin, problem)) = self.id_spaces else { return Ok(None) };
        let Some(node) = find_shared_node(collected)? else { return Ok(Some(problem)) };
        let id = collected.names.get(node).unwrap_or_default();
        Err(origin.build_error(message!(
            "the id {} is in both columns, but {}",
            quote_text(&*id),
            problem
        )))
    }
}

fn inherit_header(layout: &mut Layout, previous: &Layout, options: &ReadOptions) -> Result<()> {
    let path = previous.origin.path.display();
    match (&layout.header, &previous.header) {
        // Only the first part of a split KONECT file has its `% sym` line.
        (None, None) if layout.comments.is_empty() => {
            layout.comments.clone_from(&previous.comments)
        }
        (None, Some(_)) if (layout.width..=layout.field_count).contains(&previous.width) => {
            layout.copy_header(previous);
        }
        (None, Some(_)) => {
            return layout.reject(message!(
                "{}, but in {} {}: give every file the same columns, or its own header",
                layout.describe_columns(),
                path,
                previous.describe_columns()
            ));
        }
        (Some(names), Some(previous_names)) if options.header == Some(true) => {
            let is_repeated = BTreeSet::from_iter(names) == BTreeSet::from_iter(previous_names);
            if !is_repeated && !names.iter().any(|name| Role::Source.match_name(name).is_some()) {
                return layout.reject(message!(
                    "its first row, {}, is not the header of {}, and --header would drop it: give \
                     every file the header",
                    quote_text(names.join(" ")),
                    path
                ));
            }
        }
        _ => {}
    }
    Ok(())
}

/// Compares columns by name if both shards have a header, and otherwise by position.
fn check_same_columns(first: (&Layout, &EdgeColumns), next: (&Layout, &EdgeColumns)) -> Result<()> {
    let is_by_name = first.0.header.is_some() && next.0.header.is_some();
    let describe_weight = |(layout, columns): (&Layout, &EdgeColumns)| match columns
        .weight
        .column()
        .filter(|&column| column < layout.width)
    {
        Some(column) if is_by_name => format!("weights in {}", layout.describe_column(column)),
        Some(column) => format!("weights in column {}", column + 1),
        _ if matches!(columns.weight, WeightSource::Attribute(_)) => "weights in attributes".into(),
        _ => "no weights".into(),
    };
    let describe_ends = |(_, columns): (&Layout, &EdgeColumns)| {
        format!("edges from column {} to column {}", columns.ends[0] + 1, columns.ends[1] + 1)
    };
    let (weights, ends) = ([next, first].map(describe_weight), [next, first].map(describe_ends));
    let types = [next, first].map(|(_, columns)| {
        if columns.types.is_typed() { "edge types" } else { "no edge types" }.to_owned()
    });
    let ([actual, expected], advice) = if !is_by_name && ends[0] != ends[1] {
        (ends, "")
    } else if types[0] != types[1] {
        (types, "")
    } else if !weights[0].eq_ignore_ascii_case(&weights[1]) {
        (weights, ", or pass --unweighted to ignore all weights")
    } else {
        return Ok(());
    };
    next.0.reject(message!(
        "it has {}, but {} has {}: give every file the same columns and header{}",
        actual,
        first.0.origin.path.display(),
        expected,
        message!(advice)
    ))
}
