//! Missing-value markers: which labels mean "unlabelled".

use crate::io::spelling::{normalize_name, parse_integer, parse_name, quote_text};
use crate::io::table::{SPREADSHEET_ERRORS, is_missing, is_number};
use crate::util::error::{Error, Result};
use crate::util::message::{Message, message};

/// Null tokens that software writes, which are never taken as classes by default.
const NULL_TOKENS: [&str; 9] = ["nan", "NaN", "NAN", "NULL", "N/A", "n/a", "#N/A", "<NA>", "\\N"];

/// Placeholders that people type, which can also be classes. Case and brackets do not matter.
const PLACEHOLDERS: &str = "unknown,unk,unlabeled,unlabelled,unassigned,unclassified,unannotated,\
    undefined,missing,no label,not labeled,not labelled,not available,tbd,n.a,null,nan,n/a";

/// For each of the distinct `labels` of one input, whether it means "unlabelled".
///
/// - A blank label and each of `missing_labels` do.
/// - So do `NaN`, `NULL`, `N/A` and the like, and `NA`, `null` and `None` among numbers or
///   Booleans.
/// - A label that could be a placeholder or a class is an error: `unknown`, `?`, `NA` among words,
///   or `-1` beside words or class numbers from 0 or 1. `-1` and `1` alone are two classes.
///
/// An empty string in `missing_labels` marks the list as complete: all other labels are classes.
///
/// ```
/// use propagraph::io::find_missing_labels;
///
/// assert_eq!(find_missing_labels(&["1", "", "NA"], &[])?, [false, true, true]);
/// assert!(find_missing_labels(&["1", "unknown"], &[]).is_err());
/// assert_eq!(find_missing_labels(&["1", "unknown"], &["unknown".into()])?, [false, true]);
/// assert_eq!(find_missing_labels(&["1", "unknown"], &["".into()])?, [false, false]);
/// # Ok::<(), propagraph::Error>(())
/// ```
pub fn find_missing_labels(
    labels: &[impl AsRef<str>],
    missing_labels: &[String],
) -> Result<Vec<bool>> {
    let labels: Vec<_> = labels.iter().map(|label| label.as_ref().trim()).collect();
    classify_labels(&labels, missing_labels, false).map_err(Error::Unsupported)
}

/// [`find_missing_labels`]. With `has_unquoted_null`, the file writes its nulls as an unquoted
/// `NA`, which is not among `labels`, so a quoted `"NA"` or `"None"` is a class.
pub(super) fn classify_labels(
    labels: &[&str],
    declared: &[String],
    has_unquoted_null: bool,
) -> Result<Vec<bool>, Message> {
    let is_declared = |label: &str| label.is_empty() || is_declared(label, declared);
    if is_complete_list(declared) {
        return Ok(labels.iter().map(|label| is_declared(label)).collect());
    }
    let mut classes = labels.to_vec();
    classes.retain(|label| !is_declared(label) && !is_missing(label.as_bytes()));
    let is_boolean = |label: &str| label.to_ascii_lowercase().parse::<bool>().is_ok();
    let is_numeric = classes.iter().all(|label| is_number(label) || is_boolean(label));
    let is_null = |label: &str| {
        is_declared(label)
            || NULL_TOKENS.contains(&label)
            || (is_numeric && is_missing(label.as_bytes()))
    };
    let (nulls, mut ambiguous): (Vec<&str>, Vec<&str>) =
        labels.iter().copied().partition(|label| is_null(label));
    ambiguous.retain(|label| !(has_unquoted_null && is_missing(label.as_bytes())));
    ambiguous.retain(|label| is_ambiguous(label, &classes));
    let Some(first) = ambiguous.first() else {
        return Ok(labels.iter().map(|label| is_null(label)).collect());
    };
    Err(message!(
        "the label {} may be a class or may mean \"unlabelled\": pass {} if it means unlabelled, \
         or {} if it is a class",
        quote_text(first),
        format_options(ambiguous.iter().copied()),
        format_complete_list(nulls)
    ))
}

/// Whether `declared` has an empty string, which says that every other label is a class.
pub(super) fn is_complete_list(declared: &[String]) -> bool {
    declared.iter().any(String::is_empty)
}

/// The options of a complete list. It must repeat `nulls`, or they would become classes.
pub(super) fn format_complete_list(nulls: Vec<&str>) -> Message {
    format_options(nulls.into_iter().filter(|label| !label.is_empty()).chain([""]))
}

fn format_options<'a>(labels: impl Iterator<Item = &'a str>) -> Message {
    let options = labels.map(|label| message!("--missing-label={}", label));
    options.reduce(|list, option| message!("{} and {}", list, option)).unwrap_or_default()
}

/// The index of the first id that is a missing value by the same rule as a label.
pub(crate) fn find_missing_id<'a>(ids: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let mut candidates = ids.clone().enumerate().filter(|(_, id)| is_missing(id.as_bytes()));
    candidates.clone().next()?;
    let is_numeric = ids.into_iter().all(|id| is_missing(id.as_bytes()) || is_number(id));
    candidates.find(|(_, id)| is_numeric || NULL_TOKENS.contains(id)).map(|(index, _)| index)
}

/// Fails if a "no data" code such as -999 is the only negative one of `values`, as for a file. An
/// empty string in `missing_labels` says that it is a value.
pub fn check_no_placeholder_value(values: &[f64], missing_labels: &[String]) -> Result<()> {
    check_no_sentinel(values.iter().copied(), missing_labels).map_err(Error::Unsupported)
}

/// Fails if the only negative value is a conventional "no data" code such as -999.
pub(super) fn check_no_sentinel(
    values: impl Iterator<Item = f64>,
    declared: &[String],
) -> Result<(), Message> {
    let mut negatives = values.filter(|&value| value < 0.0 && !is_complete_list(declared));
    let sentinel = negatives.next().filter(|value| [-999.0, -9999.0, -99999.0].contains(value));
    match sentinel.filter(|&sentinel| negatives.all(|value| value == sentinel)) {
        None => Ok(()),
        Some(sentinel) => Err(message!(
            "{} is the only negative value, and may mean \"no value\": pass --missing-label={} if \
             it does, or --missing-label={} if it is a value",
            sentinel,
            sentinel,
            ""
        )),
    }
}

/// Whether `declared` has the label, with `-1.0` the same as `-1`.
pub(super) fn is_declared(label: &str, declared: &[String]) -> bool {
    let Ok(label) = parse_name(label.as_bytes()) else { return false };
    let is_same = |marker: &str| normalize_name(marker) == normalize_name(&label);
    declared.iter().any(|marker| parse_name(marker.as_bytes()).is_ok_and(|marker| is_same(&marker)))
}

/// Whether `label` could be either a missing-value marker or a class, given the other `classes`.
fn is_ambiguous(label: &str, classes: &[&str]) -> bool {
    let others = || classes.iter().filter(|other| **other != label);
    match label {
        // Namibia or North America.
        "NA" => {
            let is_code =
                |code: &&str| code.len() == 2 && code.bytes().all(|b| b.is_ascii_uppercase());
            let is_region = |code: &&str| ["EU", "EMEA", "APAC", "LATAM"].contains(code);
            !(others().any(is_region) || (others().count() > 1 && others().all(is_code)))
        }
        "na" | "None" => true,
        "-" | "--" if classes.iter().any(|class| ["+", "++"].contains(class)) => false,
        // scikit-learn's marker. But -1 and 1 are the usual two classes, and -2 to 2 is a scale.
        "-1" => {
            let indices: Option<Vec<_>> = others().map(parse_integer).collect();
            let are_indices = |indices: Vec<i64>| {
                indices.len() > 1 && matches!(indices.iter().min(), Some(0 | 1))
            };
            indices.is_some_and(are_indices) || !others().any(|other| is_number(other))
        }
        // SVMlight's marker.
        "0" => classes.len() == 3 && others().all(|other| ["+1", "-1"].contains(other)),
        "-9" | "-99" | "-999" | "-9999" => !others().any(|other| other.starts_with('-')),
        _ => is_placeholder(label),
    }
}

pub(super) fn is_placeholder(label: &str) -> bool {
    let label = normalize_name(label);
    let word = label.trim_matches(['.', '(', ')', '[', ']', '<', '>']).replace('_', " ");
    matches!(&*label, "." | "(blank)" | "(empty)")
        || SPREADSHEET_ERRORS.contains(&label.as_bytes())
        || (!word.is_empty() && word.chars().all(|character| "?-–—".contains(character)))
        || PLACEHOLDERS.split(',').any(|placeholder| placeholder.eq_ignore_ascii_case(&word))
}
