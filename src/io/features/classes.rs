//! Matching the columns of base predictions to classes.

use crate::io::input::InputOrigin;
use crate::io::names::Names;
use crate::io::points::NumericRows;
use crate::io::spelling::quote_text;
use crate::io::table::is_placeholder;
use crate::util::error::{Result, format_count};
use crate::util::message::message;

const CLASS_PREFIXES: [&str; 4] = ["", "score_", "p_", "prob_"];

pub(super) fn sort_columns_by_class(
    rows: &mut NumericRows,
    classes: &Names,
    origin: &InputOrigin,
) -> Result<()> {
    let names = rows.column_names.as_deref().unwrap_or_default();
    let find_class = |name: &String| {
        CLASS_PREFIXES.iter().find_map(|prefix| classes.position(name.strip_prefix(prefix)?))
    };
    let column_classes: Vec<_> = names.iter().map(find_class).collect();
    let examples = classes.format_examples();
    if column_classes.iter().all(Option::is_none) && are_generated_names(names) {
        if rows.column_count != classes.len() {
            return Err(origin.build_error(format!(
                "it has {} of predictions, but the number of classes in the labels is {} \
                 ({examples}): give one column for each class",
                format_count(rows.column_count, "column"),
                classes.len()
            )));
        }
        let note = format!("the columns are the classes in ascending order: {examples}");
        rows.notes.push(origin.format_note(note));
        return Ok(());
    }
    let mut class_columns = vec![None; classes.len()];
    for (column, (name, class)) in names.iter().zip(column_classes).enumerate() {
        let Some(class) = class else {
            return Err(origin.build_error(message!(
                "column {} is not a class of the labels ({}): label a node of that class, rename \
                 the column, or leave it out with --ignore-column={}",
                quote_text(name),
                examples,
                name
            )));
        };
        if let Some(previous) = class_columns[class].replace(column) {
            let [first, second] = [&names[previous], name].map(quote_text);
            let problem = format!("columns {first} and {second} name the same class: keep one");
            return Err(origin.build_error(problem));
        }
    }
    if let Some(class) = class_columns.iter().position(Option::is_none) {
        let class = quote_text(&*classes.get(class).unwrap_or_default());
        return Err(origin.build_error(format!("there is no column for the class {class}")));
    }
    rows.numbers.permute_columns(&class_columns.into_iter().flatten().collect::<Vec<_>>());
    Ok(())
}

/// Whether `names` only count the columns, like pandas' `0, 1, 2` and R's `V1, V2, V3`.
fn are_generated_names(names: &[String]) -> bool {
    let counts_from = |first: usize| {
        names.iter().zip(first..).all(|(name, number)| {
            let stem = name.strip_suffix(&number.to_string());
            is_placeholder(name) && stem.is_some_and(|stem| first == 0 || !stem.is_empty())
        })
    };
    counts_from(0) || counts_from(1)
}
