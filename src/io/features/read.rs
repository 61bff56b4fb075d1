//! Reading node features and base predictions: dispatch on the file format.

use std::path::Path;

use super::classes::sort_columns_by_class;
use super::matching::FeatureFile;
use crate::dataset::{ColumnRoles, Encoder};
use crate::io::input::Input;
use crate::io::names::Names;
use crate::io::options::ReadOptions;
use crate::io::points::{MatrixLayout, PointColumns, Purpose, read_rows};
use crate::io::sides::SideHints;
use crate::util::error::Result;

/// Reads node features from a NumPy array, a `.npz` archive, LIBSVM, a text table, Parquet or word2vec text,
/// compressed or not. The path `-` is standard input. Sparse formats stay sparse.
///
/// In a table, a blank or `NA` cell is missing, and `node_column` of the options names the id
/// column. The `label_column` (or `value_column`) is left out if the table has it, and so are
/// columns named like labels. A table with text, Boolean or date columns is encoded as numbers.
///
/// ```
/// use propagraph::io::{PointColumns, ReadOptions, read_features, read_graph, read_labels};
/// use propagraph::{Auto, Dataset, Propagator};
/// # let directory = tempfile::tempdir()?;
/// # let [edges, known, sizes] = ["a.csv", "b.csv", "c.csv"].map(|name| directory.path().join(name));
/// std::fs::write(&edges, "source,target\ntom,kit\nrex,bo\n")?;
/// std::fs::write(&known, "node,label\ntom,cat\nrex,dog\n")?;
/// std::fs::write(&sizes, "node,kg\nrex,30\nbo,26\nmax,28\ntom,4\nkit,3\n")?;
///
/// let options = ReadOptions::default();
/// let mut named = read_graph(edges, &options)?;
/// let file = read_features(sizes, &options, &PointColumns::default())?;
/// file.add_nodes_to(&mut named)?;
/// let seeds = read_labels(known, &options)?.match_to(&mut named)?;
/// let features = file.match_to(&mut named)?;
/// let dataset = Dataset::new(&named.graph).with_features(features)?;
/// let result = Auto::new().propagate_dataset(&dataset, &seeds)?;
/// assert!(result.class_of(named.names.position("max").unwrap()).is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_features(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    columns: &PointColumns,
) -> Result<FeatureFile> {
    read_features_with_roles(path.as_ref(), options, columns, &mut ColumnRoles::default())
}

/// [`read_features`] with overrides of the column types. `roles` keeps only the columns that the
/// file has, since the others may be in another file.
pub(crate) fn read_features_with_roles(
    path: &Path,
    options: &ReadOptions,
    columns: &PointColumns,
    roles: &mut ColumnRoles,
) -> Result<FeatureFile> {
    let label_column = options.label_column.as_deref().or(options.value_column.as_deref());
    read_matrix(path, options, columns, roles, Purpose::Features { label_column })
}

/// Reads a model's class probabilities, from the same kinds of file as [`read_features`], and puts
/// the columns in the order of `classes`, which are those of [`Labels`](crate::io::Labels).
///
/// A column is named `CLASS`, `score_CLASS`, `p_CLASS` or `prob_CLASS`. Unnamed columns must be in
/// ascending class order. A missing or extra class is an error.
pub fn read_predictions(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    columns: &PointColumns,
    classes: &Names,
) -> Result<FeatureFile> {
    let roles = &mut ColumnRoles::default();
    read_matrix(path.as_ref(), options, columns, roles, Purpose::Predictions { classes })
}

fn read_matrix(
    path: &Path,
    options: &ReadOptions,
    columns: &PointColumns,
    roles: &mut ColumnRoles,
    purpose: Purpose<'_>,
) -> Result<FeatureFile> {
    let options = &ReadOptions { label_column: None, value_column: None, ..options.clone() };
    let input = Input::open(path, &options.progress)?;
    let origin = input.origin.clone();
    let mut rows = read_rows(input, options, columns, purpose)?;
    if let Purpose::Predictions { classes } = purpose {
        sort_columns_by_class(&mut rows, classes, &origin)?;
    }
    for requested in [&mut roles.categorical, &mut roles.numeric] {
        requested.retain(|name| match &rows.column_names {
            Some(names) => names.contains(name),
            None => name.parse::<usize>().is_ok(),
        });
    }
    // Without overrides, numbers are used as they are, whatever their column names.
    let has_overrides = *roles != ColumnRoles::default();
    rows.column_names
        .take_if(|_| !has_overrides && !matches!(rows.layout, MatrixLayout::Columns(_)));
    let table = rows.take_table(false, &origin)?;
    let encoded = Encoder::fit(&table, roles);
    let (_, matrix, notes) = encoded.map_err(|error| origin.build_error(error))?;
    rows.notes.extend(notes.iter().map(|note| origin.format_note(note)));
    let (ids, has_unnamed_ids, notes) = (rows.ids, rows.has_unnamed_ids, rows.notes);
    let side_hints = SideHints { requested: options.side.clone(), ..rows.side_hints };
    Ok(FeatureFile { origin, matrix, ids, has_unnamed_ids, side_hints, notes })
}
