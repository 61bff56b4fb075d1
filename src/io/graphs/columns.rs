//! Schema inference for edge lists: the source, target and weight columns.

use std::collections::BTreeSet;

use super::adjacency::{CellTypes, check_unnamed_columns};
use super::edge_types::{TypeColumns, has_type_name};
use super::ends::choose_ends;
use super::format_check::{get_konect_kind, reject_numeric_header};
use super::id_spaces::describe_id_spaces;
use crate::io::options::ReadOptions;
use crate::io::spelling::quote_text;
use crate::io::table::{
    Layout, NameMatch, Role, SPACES, is_attribute_dictionary, is_cost_name, parse_number,
};
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// Where an edge's weight comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum WeightSource {
    One,
    Column(usize),
    /// An unnamed column that a row may omit, as NetworkX does for weight one.
    Optional(usize),
    /// An entry of the dictionary that NetworkX puts in the third column.
    Attribute(String),
}

#[derive(Debug, Clone)]
pub(super) struct EdgeColumns {
    pub ends: [usize; 2],
    pub weight: WeightSource,
    pub types: TypeColumns,
    /// The names that the ends give the sides of a bipartite graph.
    pub side_names: [String; 2],
    /// The maximum number of cells in a row.
    pub max_cell_count: usize,
    /// The cell types that could be a node id in a row that is longer than any in the sample.
    pub id_types: CellTypes,
    /// Whether the file declares that `a b` and `b a` are repeats of one edge.
    pub is_undirected: bool,
    /// The error to report if the ends are named as different id spaces and share an id.
    pub id_spaces: Option<Message>,
}

impl WeightSource {
    pub fn column(&self) -> Option<usize> {
        if let Self::Column(column) | Self::Optional(column) = self { Some(*column) } else { None }
    }
}

impl EdgeColumns {
    /// The columns that are read, in ascending order.
    pub fn list_used(&self) -> Vec<usize> {
        let optional = [self.weight.column(), self.types.edge_type, self.types.direction];
        let used = BTreeSet::from_iter(optional.into_iter().flatten().chain(self.ends));
        used.into_iter().collect()
    }

    pub fn choose(layout: &mut Layout, options: &ReadOptions) -> Result<Self> {
        let types = TypeColumns::choose(layout, options)?;
        let (ends, skipped) = choose_ends(layout, options, types)?;
        if options.header.is_none() {
            reject_numeric_header(layout)?;
        }
        let mut other_columns = layout.filled_columns();
        other_columns.retain(|&column| {
            !ends.contains(&column) && !layout.is_index(column) && !types.contains(column)
        });
        let are_ends_stated = options.source_column.is_some() && options.target_column.is_some();
        let is_undirected = get_konect_kind(layout) == Some("sym") || has_undirected_type(layout);
        let is_undirected = is_undirected && !options.bipartite;
        if is_undirected && options.directed {
            return layout
                .reject(message!("it declares its edges undirected: leave out --directed"));
        }
        let is_declared = are_ends_stated || is_konect_graph(layout);
        let weight = choose_weight(layout, options, ends, &other_columns);
        let has_attributes = find_attribute_column(layout).is_some();
        if !is_declared && !has_attributes {
            let stated = weight.as_ref().ok().filter(|_| options.weight_column.is_some());
            let mut unused = other_columns.clone();
            unused.retain(|&at| {
                ![skipped, stated.and_then(WeightSource::column)].contains(&Some(at))
            });
            check_unnamed_columns(layout, ends, &unused)?;
        }
        let weight = weight?;
        let id_types =
            if is_declared { CellTypes::default() } else { CellTypes::from_ends(layout, ends) };
        let id_spaces =
            describe_id_spaces(layout, ends).filter(|_| !are_ends_stated && !options.bipartite);

        let [source, target] = ends.map(|column| layout.describe_column(column));
        let mut note = format!("edges from {source} to {target}");
        let numeric = other_columns.iter().find(|&&column| layout.is_numeric(column));
        if let Some(column) = weight.column().filter(|&column| column < layout.width) {
            note += &format!(", weights from {}", layout.describe_column(column));
        } else if let WeightSource::Attribute(key) = &weight {
            note += &format!(", weights from the attribute {}", quote_text(key));
        } else if let Some(&column) = numeric.filter(|_| !options.unweighted) {
            let column = layout.describe_column(column);
            note += &format!("; {column} is not used as a weight unless set as the weight column");
        }
        let is_unnamed_text = |&&at: &&usize| layout.name(at).is_empty() && !layout.is_numeric(at);
        if let Some(&column) =
            other_columns.iter().find(is_unnamed_text).filter(|_| !has_attributes)
        {
            note += &format!("; {} is not used", layout.describe_column(column));
        }
        let is_evident_type = |&&column: &&usize| {
            has_type_name(layout, column)
                || (skipped == Some(column) && !layout.is_counter(column))
                || (is_unnamed_text(&&column) && !has_attributes && !layout.is_distinct(column))
        };
        if !options.no_relations {
            if let Some(column) = types.edge_type {
                note += &format!("; edge types from {}", layout.describe_column(column));
            } else if let Some(&column) = other_columns.iter().find(is_evident_type) {
                let column = layout.describe_column(column);
                note += &format!("; {column} gives the edge types only as --type-column");
            }
            let has_direction = options.directed || options.bipartite || types.direction.is_some();
            if !has_direction && !is_undirected && types.triple_ends.is_none() {
                note += "; direction is ignored without --directed";
            }
        }
        layout.notes.push(layout.origin.format_note(note));
        let max_cell_count = match (&layout.header, options.unweighted) {
            (None, true) => usize::MAX,
            (None, false) => layout.width.max(3),
            (Some(_), _) => layout.width,
        };
        let side_names = match ends.map(|column| layout.name(column)) {
            [first, second] if first != second && ends.iter().all(|&end| layout.has_name(end)) => {
                [first, second]
            }
            _ => ["source", "target"],
        };
        let side_names = side_names.map(String::from);
        Ok(Self {
            ends,
            weight,
            types,
            side_names,
            max_cell_count,
            id_types,
            is_undirected,
            id_spaces,
        })
    }
}

fn is_konect_graph(layout: &Layout) -> bool {
    matches!(get_konect_kind(layout), Some("sym" | "asym" | "bip"))
}

/// Whether a `Type` column is `Undirected` in every sampled row, as in Gephi's export.
fn has_undirected_type(layout: &Layout) -> bool {
    (0..layout.width).filter(|&at| layout.name(at).eq_ignore_ascii_case("type")).any(|column| {
        let cells = layout.cells(column).filter(|cell| cell.eq_ignore_ascii_case("undirected"));
        cells.count() == layout.sample.len()
    })
}

/// The last column in which a NetworkX attribute dictionary starts.
fn find_attribute_column(layout: &Layout) -> Option<usize> {
    let find =
        |row: &Vec<String>| row.iter().position(|cell| is_attribute_dictionary(cell.as_bytes()));
    layout.sample.iter().filter_map(find).max().filter(|_| layout.header.is_none())
}

fn choose_weight(
    layout: &Layout,
    options: &ReadOptions,
    ends: [usize; 2],
    other_columns: &[usize],
) -> Result<WeightSource> {
    let requested = options.weight_column.as_deref();
    if options.unweighted && requested.is_some() {
        return layout.reject(message!("--weight-column and --unweighted contradict each other"));
    }
    match find_attribute_column(layout) {
        Some(3..) => {
            return layout.reject(
                "its node names contain the separator: write the file with delimiter=\"\\t\"",
            );
        }
        _ if options.unweighted => return Ok(WeightSource::One),
        Some(2) => {
            let key = requested.unwrap_or("weight");
            let has_key = layout.cells(2).any(|cell| cell.contains(&format!("'{key}':")));
            if requested.is_some() && !has_key {
                return layout
                    .reject(format!("the first edges have no attribute {}", quote_text(key)));
            }
            return Ok(WeightSource::Attribute(key.into()));
        }
        _ => {}
    }
    match layout.find_requested_column("--weight-column", requested)? {
        Some(column) if ends.contains(&column) => {
            layout.reject(message!("--weight-column is also the source or target column"))
        }
        Some(column) => Ok(get_weight_column(layout, column)),
        None if other_columns.iter().any(|&column| layout.has_name(column)) => {
            Ok(find_named_weight(layout, other_columns)
                .map_or(WeightSource::One, WeightSource::Column))
        }
        None => choose_unnamed_weight(layout, options, ends, other_columns),
    }
}

fn find_named_weight(layout: &Layout, columns: &[usize]) -> Option<usize> {
    let get_fit = |column: usize| Role::Weight.match_name(layout.name(column));
    // A column named `weight` is used even if it is not numeric, so its first bad row is reported.
    let is_candidate = |&column: &usize| {
        let is_exact = get_fit(column) == Some(NameMatch::Whole(0));
        !is_cost_name(layout.name(column))
            && (layout.is_numeric(column) || (is_exact && layout.cells(column).next().is_some()))
    };
    let candidates: Vec<_> = columns.iter().copied().filter(is_candidate).collect();
    // Tied partial matches, such as `home_score` and `away_score`, do not identify the weight.
    let best = layout.find_best_column(Role::Weight, &candidates).filter(|&(fit, best)| {
        let is_tied = candidates.iter().any(|&other| other != best && get_fit(other) == Some(fit));
        matches!(fit, NameMatch::Whole(_)) || !is_tied
    });
    let abbreviated = candidates.iter().find(|&&at| layout.name(at).eq_ignore_ascii_case("w"));
    best.map(|(_, column)| column).or(abbreviated.copied())
}

/// Without a header, a space-separated row may omit its weight.
fn get_weight_column(layout: &Layout, column: usize) -> WeightSource {
    match layout.header.is_none() && layout.dialect.separator == SPACES {
        true => WeightSource::Optional(column),
        false => WeightSource::Column(column),
    }
}

fn choose_unnamed_weight(
    layout: &Layout,
    options: &ReadOptions,
    ends: [usize; 2],
    other_columns: &[usize],
) -> Result<WeightSource> {
    let mut numeric =
        other_columns.iter().filter(|&&at| at > ends[0].min(ends[1]) && layout.is_numeric(at));
    let Some(&column) = numeric.next() else {
        let has_only_ends =
            other_columns.is_empty() && layout.header.is_none() && layout.width == 2;
        return Ok(if has_only_ends { WeightSource::Optional(2) } else { WeightSource::One });
    };
    let is_unix_time = |cell: &str| {
        let value = parse_number(cell.as_bytes(), None).unwrap_or(0.0);
        ((3e8..2.5e9).contains(&value) || (3e11..2.5e12).contains(&value))
            && !cell.contains(['e', 'E'])
    };
    let problem = if is_konect_graph(layout) {
        // KONECT puts the weight third and the time fourth.
        return Ok(WeightSource::Optional(column));
    } else if numeric.next().is_some() {
        message!(
            "there are {} columns without names, so this may be a table of points or an adjacency \
             list. If each row is an edge between other columns than {} and {}, pass \
             --source-column and --target-column. If it is between those, the weight (larger for \
             more similar nodes) is not clear",
            layout.width,
            ends[0] + 1,
            ends[1] + 1
        )
    } else if layout.cells(column).all(is_unix_time) {
        message!("{} looks like Unix times, not weights", layout.describe_column(column))
    } else if column < ends[1] && options.target_column.is_none() {
        message!("{} may be the type of each edge or its weight", layout.describe_column(column))
    } else {
        return Ok(get_weight_column(layout, column));
    };
    layout.reject(message!("{}: pass --weight-column={} or --unweighted", problem, column + 1))
}
