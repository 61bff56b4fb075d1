//! Cells that hold several labels (multi-label input).

use std::borrow::Cow;
use std::collections::HashSet;

use crate::io::spelling::parse_name;

/// The labels in a cell such as `a;b`, or `['a', 'b']` as pandas writes a list.
pub(super) fn split_label_set(cell: &str, delimiter: Option<char>) -> Vec<Cow<'_, str>> {
    let list = cell.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let parts = list.unwrap_or(cell).split(|character| Some(character) == delimiter);
    let parts =
        parts.map(|part| if list.is_some() { part.trim().trim_matches(['\'', '"']) } else { part });
    let labels = parts.map(|part| parse_name(part.as_bytes()).unwrap_or(part.into()));
    labels.filter(|label| !label.is_empty()).collect()
}

/// A label that is probably a set: a Python list, `a;b` in a result of this crate, or `a;b` or
/// `a|b` where `b` also starts a label. In a taxonomy path, a later part never starts a label.
pub(super) fn find_label_set<'a>(labels: &[&'a str], is_result: bool) -> Option<&'a str> {
    let split = |label: &'a str| label.split([';', '|']).map(str::trim);
    let candidates: Vec<_> =
        labels.iter().filter(|label| label.contains([';', '|', '['])).collect();
    candidates.first()?;
    let first_parts: HashSet<_> = labels.iter().filter_map(|label| split(label).next()).collect();
    candidates.into_iter().copied().find(|label| {
        let first = split(label).next();
        (label.starts_with("['") && label.contains("', '"))
            || (is_result && label.contains(';'))
            || split(label).any(|part| Some(part) != first && first_parts.contains(part))
    })
}
