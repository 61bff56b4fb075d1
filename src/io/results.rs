//! The table of a propagation's result.

use super::names::Names;
use super::output::Output;
use super::writer::{OutputColumn, write_table};
use crate::dataset::Task;
use crate::propagator::{Propagation, Selection, Status};
use crate::util::error::{Error, Result, require_size};

/// Writes `node,label,confidence,status` for every node, or `node,value,status` for real values.
///
/// Class `c` is written as name `c` of `classes`, and several labels are joined by `;`. With
/// `include_scores`, each class has a column `score_<class>`, which is blank for a score that the
/// result did not store. See the [module](super) for an example.
pub fn write_result(
    output: &mut Output,
    result: &Propagation,
    nodes: &Names,
    classes: &Names,
    include_scores: bool,
) -> Result<()> {
    write_selected_result(output, result, None, nodes, classes, include_scores)
}

/// [`write_result`], with the status `uncertain` for each inferred node that `selection` rejects.
pub fn write_selected_result(
    output: &mut Output,
    result: &Propagation,
    selection: Option<&Selection>,
    nodes: &Names,
    classes: &Names,
    include_scores: bool,
) -> Result<()> {
    let is_selected = selection.map(|selection| &selection.is_selected);
    if let Some(mask) = is_selected {
        require_size("the number of nodes in the selection", result.node_count(), mask.len())?;
    }
    require_size("the number of node names", result.node_count(), nodes.len())?;
    let get_label = |&class: &usize| {
        let (expected, found) = (class.saturating_add(1), classes.len());
        classes.get(class).ok_or(Error::SizeMismatch {
            what: "the number of class names",
            expected,
            found,
        })
    };
    let labels = result.classes().iter().map(get_label).collect::<Result<Vec<_>>>()?;
    let order = nodes.compute_numeric_order();
    let get_node = |row: usize| order.as_ref().map_or(row, |order| order[row] as usize);
    let get_class = |row| Some(result.classes()[result.column_of(get_node(row))?]);
    let get_classes = |row| get_class(row).map(|_| result.classes_of(get_node(row)).collect());
    let statuses = Names::new(["seed", "inferred", "unreached", "uncertain"])?;
    let get_status = |row| match result.status(get_node(row)) {
        Status::Seed => Some(0),
        Status::Inferred if is_selected.is_some_and(|mask| !mask[get_node(row)]) => Some(3),
        Status::Inferred => Some(1),
        Status::Unreached => Some(2),
    };

    let task = result.seeds().task();
    let mut columns = vec![OutputColumn::names("node", nodes, |row| Some(get_node(row)))];
    columns.push(match task {
        Task::Values => OutputColumn::floats("value", |row| result.value_of(get_node(row))),
        Task::Classes => OutputColumn::names("label", classes, get_class),
        Task::LabelSets => OutputColumn::name_lists("label", classes, get_classes),
    });
    if task != Task::Values {
        columns.push(OutputColumn::probabilities("confidence", |row| {
            result.confidence(get_node(row))
        }));
    }
    columns.push(OutputColumn::names("status", &statuses, get_status));
    for (column, label) in labels.iter().enumerate().filter(|_| include_scores) {
        let get_score = move |row| result.score(get_node(row), column);
        columns.push(OutputColumn::floats(&format!("score_{label}"), get_score));
    }
    write_table(output, nodes.len(), &columns)
}
