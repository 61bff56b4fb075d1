//! Schema inference for the source and target columns (the ends) of an edge list.

use super::edge_types::{TypeColumns, has_relation_name};
use super::format_check::reject_other_tables;
use super::id_spaces::describe_id_spaces;
use crate::io::options::ReadOptions;
use crate::io::spelling::is_integer;
use crate::io::table::{Layout, NameMatch, Role, split_words};
use crate::util::error::Result;
use crate::util::message::message;

/// The two ends, and the column of edge types or row numbers that was skipped to find them.
pub(super) fn choose_ends(
    layout: &Layout,
    options: &ReadOptions,
    types: TypeColumns,
) -> Result<([usize; 2], Option<usize>)> {
    let source =
        layout.find_requested_column("--source-column", options.source_column.as_deref())?;
    let target =
        layout.find_requested_column("--target-column", options.target_column.as_deref())?;
    match (source, target) {
        (Some(source), Some(target)) if source == target => {
            return layout
                .reject(message!("--source-column and --target-column are the same column"));
        }
        (Some(source), Some(target)) => return Ok(([source, target], None)),
        (None, None) if types.triple_ends.is_some() => {
            return Ok((types.triple_ends.unwrap_or_default(), None));
        }
        (None, None) => reject_other_tables(layout, options.bipartite)?,
        _ => {}
    }
    // The name may also be that of a NetworkX attribute, so it is checked later.
    let weight = layout.find_requested_column("", options.weight_column.as_deref()).unwrap_or(None);
    // `start_time` and `end_time` are not the ends of an edge.
    let is_measure = |at: usize| {
        let has_role = |role: Role| role.match_name(layout.name(at)).is_some();
        has_role(Role::Cost)
            || has_role(Role::Weight)
            || (has_role(Role::Inverse) && layout.width > 2 && layout.is_numeric(at))
    };
    let mut available = layout.filled_columns();
    available.retain(|&at| {
        ![source, target, weight].contains(&Some(at)) && !is_measure(at) && !types.contains(at)
    });
    let is_stated = source.or(target).is_some();
    if available.len() + usize::from(is_stated) > 2 {
        available.retain(|&column| !layout.is_index(column) && !has_relation_name(layout, column));
    }
    let named = [Role::Source, Role::Target].map(|role| layout.find_best_column(role, &available));
    // A lone name such as `Source Database` is weaker evidence than a pair of names.
    if !is_stated
        && matches!(
            named,
            [None | Some((NameMatch::Part(_), _)), None] | [None, Some((NameMatch::Part(_), _))]
        )
        && let [id, first, second, ..] = available[..]
        && split_words(layout.name(id)).last().is_some_and(|word| word == "id")
        && layout.is_distinct(id)
        && layout.are_named_alike(first, second)
    {
        return Ok(([first, second], None));
    }
    let [named_source, named_target] = named.map(|best| best.map(|(_, column)| column));
    let (source, target) = (source.or(named_source), target.or(named_target));
    let mut candidates = available.clone();
    candidates.extend([source, target].into_iter().flatten().filter(|at| !available.contains(at)));
    candidates.sort_unstable();
    if (source.is_none() || target.is_none())
        && let [first, second, third, ..] = candidates[..]
        && let Some((ends, relation)) = find_triple(layout, [first, second, third])?
        && source.is_none_or(|source| source == ends[0])
        && target.is_none_or(|target| target == ends[1])
    {
        return Ok((ends, Some(relation)));
    }
    available.retain(|&column| ![source, target].contains(&Some(column)));
    let is_weight_stated = weight.is_some() || options.unweighted;
    let has_row_number = source.or(target).is_none()
        && available.len() > 2
        && is_row_number(layout, &available, is_weight_stated)?;
    let row_number = has_row_number.then(|| available.remove(0));
    let is_positional =
        available.len() == 2 || !available.iter().any(|&column| layout.has_name(column));
    let columns = layout.describe_columns();
    let mut pairs = (available.iter())
        .flat_map(|&first| available.iter().map(move |&second| [first, second]))
        .filter(|pair| options.bipartite && source.or(target).is_none() && pair[0] < pair[1]);
    if let Some(ends) = pairs.find(|&pair| describe_id_spaces(layout, pair).is_some()) {
        return Ok((ends, row_number));
    }
    let ends = match (source, target, &available[..]) {
        (Some(source), Some(target), _) if source != target => [source, target],
        (Some(source), None, &[other, ..]) if available.len() == 1 || other == source + 1 => {
            [source, other]
        }
        (None, Some(target), &[other, ..]) if available.len() == 1 || other + 1 == target => {
            [other, target]
        }
        (None, None, &[first, second, ..])
            if is_positional || are_same_kind(layout, first, second) =>
        {
            [first, second]
        }
        (None, None, &[first, _, third, ..]) if layout.are_named_alike(first, third) => {
            [first, third]
        }
        _ if layout.width < 2 => {
            return layout.reject(message!(
                "an edge list needs two columns of nodes, but {}: if the separator is unusual, \
                 pass --separator",
                columns
            ));
        }
        _ => {
            // Passing both flags also declares one id space, so the error says so where it matters.
            let id_spaces = available
                .windows(2)
                .find_map(|pair| describe_id_spaces(layout, [pair[0], pair[1]]))
                .filter(|_| !options.bipartite);
            return layout.reject(message!(
                "it is not clear which columns are the ends of the edges ({}): {}",
                columns,
                id_spaces.unwrap_or_else(|| message!("pass --source-column and --target-column"))
            ));
        }
    };
    Ok((ends, row_number))
}

/// The ends and the relation column of subject-predicate-object triples: the first or second of
/// `columns` has few distinct values and the other two share values. Fails if the ids are integers
/// and the third column could be a weight instead.
fn find_triple(layout: &Layout, columns: [usize; 3]) -> Result<Option<([usize; 2], usize)>> {
    let [first, second, target] = columns;
    if layout.header.is_none() && layout.origin.get_base_name().ends_with(".sif") {
        return Ok(Some(([first, target], second)));
    }
    let has_names = columns.iter().any(|&column| layout.has_name(column));
    for (relation, source) in [(second, first), (first, second)] {
        let [relations, sources, targets] =
            [relation, source, target].map(|column| layout.collect_values(column));
        if !relations.is_disjoint(&sources) || !relations.is_disjoint(&targets) {
            continue;
        }
        let shared_count = sources.intersection(&targets).count();
        let is_repeated = 2 * relations.len() <= layout.sample.len();
        if !layout.is_numeric(target) && is_repeated && shared_count > 0 {
            return Ok(Some(([source, target], relation)));
        }
        let has_integer_ids = sources.iter().chain(&targets).all(|cell| is_integer(cell));
        let is_mostly_shared = 2 * shared_count >= targets.len();
        let is_ambiguous = match (relation == second, layout.is_numeric(relation)) {
            (true, false) => relations.len() <= targets.len(),
            (false, false) => is_repeated && is_mostly_shared,
            (true, true) => {
                is_mostly_shared
                    && targets.len() > 2 * relations.len()
                    && 2 * targets.len() >= sources.len()
            }
            (false, true) => false,
        };
        if is_ambiguous && has_integer_ids && !has_names {
            let unweighted = if layout.is_numeric(relation) { " and --unweighted" } else { "" };
            return layout.reject(message!(
                "{} may be the type of each edge, or a node: pass --source-column={} \
                 --target-column={}{} if it is the type, or --source-column={} --target-column={} \
                 if {} is the weight",
                layout.describe_column(relation),
                source + 1,
                target + 1,
                message!(unweighted),
                first + 1,
                second + 1,
                layout.describe_column(target)
            ));
        }
    }
    Ok(None)
}

/// Whether two columns are named alike, or hold some of the same nodes.
fn are_same_kind(layout: &Layout, first: usize, second: usize) -> bool {
    let [firsts, seconds] = [first, second].map(|column| layout.collect_values(column));
    layout.are_named_alike(first, second)
        || !(layout.is_counter(first) || firsts.is_disjoint(&seconds))
}

/// Whether the first of three or more columns numbers the rows.
fn is_row_number(layout: &Layout, columns: &[usize], is_weight_stated: bool) -> Result<bool> {
    let (first, second, third) = (columns[0], columns[1], columns[2]);
    if layout.sample.len() < 2 || !layout.is_counter(first) {
        return Ok(false);
    }
    let [seconds, thirds] = [second, third].map(|column| layout.collect_values(column));
    if !layout.is_numeric(second) && !layout.is_numeric(third) {
        return Ok(true);
    } else if layout.has_name(first) {
        return Ok(are_same_kind(layout, second, third) && !are_same_kind(layout, first, second));
    }
    // A weighted path or tree also has consecutive sources, but its weights rarely look like ids.
    let is_third_like_ids = thirds.len() > 4 && thirds.iter().all(|cell| is_integer(cell));
    if is_third_like_ids && seconds.len() < layout.sample.len() && !is_weight_stated {
        return layout.reject(message!(
            "column 1 holds row numbers, so it may be an index or the source of each edge: pass \
             --source-column=2 --target-column=3, or --source-column=1 --target-column=2",
        ));
    }
    Ok(false)
}
