//! Reading points and tables: dispatch on the file format.

use std::path::Path;

use super::archive::read_archive;
#[cfg(feature = "parquet")]
use super::batches;
use super::named::{NamedPoints, NamedTable, PointColumns, has_target_column};
use super::rows::{MatrixLayout, NumericRows, Purpose, read_array};
use super::{embeddings, libsvm, tables};
#[cfg(feature = "parquet")]
use crate::io::arrow::open_stream;
use crate::io::input::{Input, InputOrigin};
use crate::io::names::Names;
use crate::io::npy::{self, NpyReader};
use crate::io::npz;
use crate::io::options::ReadOptions;
#[cfg(feature = "parquet")]
use crate::io::parquet::open_parquet;
use crate::io::text::TextReader;
use crate::util::error::{Error, Result};

/// Reads points from a NumPy array, a text table, Parquet, word2vec text or a LIBSVM file, compressed or
/// not. The path `-` is standard input.
///
/// In a table, `node_column` and `label_column` (or `value_column`) of the options say which
/// columns hold ids and labels, where their names do not.
///
/// ```
/// use propagraph::io::{PointColumns, ReadOptions, read_points};
/// use propagraph::{Propagator, Slp, knn::Knn};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("pets.csv");
/// std::fs::write(&path, "name,weight,label\ntom,4,cat\nkit,3.5,\nrex,30,dog\nbo,26,\n")?;
///
/// let table = read_points(path, &ReadOptions::default(), &PointColumns::default())?;
/// let (mut named, labels) = (table.graph(&Knn::new())?, table.labels.unwrap());
/// let seeds = labels.match_to(&mut named)?;
/// let result = Slp::new().propagate(&named.graph, &seeds)?;
/// assert_eq!(labels.classes().get(result.class_of(3).unwrap()).unwrap(), "dog");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_points(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    columns: &PointColumns,
) -> Result<NamedPoints> {
    let input = Input::open(path.as_ref(), &options.progress)?;
    let origin = input.origin.clone();
    let NumericRows { numbers, layout, row_count, column_count, ids, labels, notes, .. } =
        read_rows(input, options, columns, Purpose::Points)?;
    let points = match layout {
        MatrixLayout::Text | MatrixLayout::RowMajor => numbers.into_row_major_points(column_count),
        MatrixLayout::ColumnMajor(shape) => numbers.into_column_major_points(&shape),
        MatrixLayout::Columns(_) => unreachable!("points are numbers"),
        MatrixLayout::Sparse { offsets, indices } => {
            libsvm::convert_to_dense(&offsets, &indices, &numbers, column_count, &origin)?
                .into_row_major_points(column_count)
        }
    };
    let points = points.map_err(|error| origin.build_error(error))?;
    Ok(NamedPoints { points, names: ids.unwrap_or(Names::numbered(row_count)), labels, notes })
}

/// Reads a table whose columns may hold text, dates and missing cells, from any format of
/// [`read_points`] or a `.npz` archive. Id and label columns are found in the same way.
///
/// In a text file, a column is [`Column::Numbers`](crate::Column::Numbers) if all its cells are
/// numbers or missing, and otherwise [`Column::Text`](crate::Column::Text). A zero-padded code and
/// an integer of more than 15 digits are text. Arrays, sparse formats and tables of at least 64
/// columns of numbers are matrices.
///
/// ```
/// use propagraph::Column;
/// use propagraph::io::{PointColumns, ReadOptions, read_table};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("customers.csv");
/// std::fs::write(&path, "id,age,plan,label\nada,31,pro,stays\nbob,?,basic,\n")?;
///
/// let named = read_table(path, &ReadOptions::default(), &PointColumns::default())?;
/// assert_eq!(named.table.column_names().unwrap(), ["age", "plan"]);
/// assert_eq!(named.table.columns().unwrap()[1], Column::from_text(["pro", "basic"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_table(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    columns: &PointColumns,
) -> Result<NamedTable> {
    let input = Input::open(path.as_ref(), &options.progress)?;
    let origin = input.origin.clone();
    build_named_table(read_rows(input, options, columns, Purpose::Table)?, &origin)
}

/// [`read_table`] for Arrow record batches, such as those of a data frame.
#[cfg(feature = "parquet")]
pub fn read_table_from_batches(
    batches: impl arrow_array::RecordBatchReader + Send,
    options: &ReadOptions,
    columns: &PointColumns,
) -> Result<NamedTable> {
    let table = open_stream(batches, &options.progress)?;
    let origin = table.layout.origin.clone();
    build_named_table(batches::read(table, options, columns, Purpose::Table)?, &origin)
}

fn build_named_table(mut rows: NumericRows, origin: &InputOrigin) -> Result<NamedTable> {
    let table = rows.take_table(true, origin)?;
    let names = rows.ids.unwrap_or(Names::numbered(rows.row_count));
    Ok(NamedTable { table, names, labels: rows.labels, notes: rows.notes })
}

pub(crate) fn read_rows(
    input: Input,
    options: &ReadOptions,
    columns: &PointColumns,
    purpose: Purpose<'_>,
) -> Result<NumericRows> {
    #[cfg(feature = "parquet")]
    if input.is_parquet() {
        return batches::read(open_parquet(input)?, options, columns, purpose);
    }
    let is_archive = input.starts_with(npz::MAGIC) && !purpose.is_points();
    if is_archive || input.starts_with(npy::MAGIC) {
        let kind = match (is_archive, purpose.has_labels()) {
            (true, _) => "a zip archive",
            (false, true) => "a NumPy array: give labels in a file of their own",
            (false, false) => "a NumPy array",
        };
        if has_target_column(options) {
            return Err(build_selection_error(&input.origin, kind));
        }
        check_no_column_selection(&input.origin, options, columns, kind)?;
        if is_archive {
            return read_archive(input);
        }
        return read_array(NpyReader::open(input.reader, &input.origin)?, &input.origin);
    } else if input.starts_with(b"%%MatrixMarket") && !purpose.is_points() {
        return Err(input
            .origin
            .build_error("this is Matrix Market: save it with SciPy's save_npz"));
    }
    let mut text = TextReader::open(input)?;
    match detect_text_format(&mut text, options, columns)? {
        TextFormat::Table => tables::read(text, options, columns, purpose),
        TextFormat::Embeddings(schema) => embeddings::read(text, &schema),
        TextFormat::Libsvm => libsvm::read(text, options, purpose),
    }
}

pub(super) enum TextFormat {
    Table,
    Embeddings(embeddings::Schema),
    Libsvm,
}

pub(super) fn detect_text_format(
    text: &mut TextReader,
    options: &ReadOptions,
    columns: &PointColumns,
) -> Result<TextFormat> {
    let is_table = options.format.is_some()
        || options.separator.is_some_and(|separator| separator != ' ')
        || options.node_column.as_ref().is_some_and(|column| column != "1")
        || has_target_column(options)
        || columns.has_selection();
    if !is_table && let Some(schema) = embeddings::detect_schema(text, options.header)? {
        return Ok(TextFormat::Embeddings(schema));
    } else if options.format.is_some() || !libsvm::is_libsvm(text.peek()) {
        return Ok(TextFormat::Table);
    }
    check_no_column_selection(&text.origin, options, columns, "LIBSVM")?;
    Ok(TextFormat::Libsvm)
}

/// Fails if columns were chosen for a file of this `kind`, which is not a table.
pub(super) fn check_no_column_selection(
    origin: &InputOrigin,
    options: &ReadOptions,
    columns: &PointColumns,
    kind: &str,
) -> Result<()> {
    let has_selection = columns.has_selection() || options.node_column.is_some();
    if has_selection { Err(build_selection_error(origin, kind)) } else { Ok(()) }
}

fn build_selection_error(origin: &InputOrigin, kind: &str) -> Error {
    origin.build_error(format!("columns can be chosen only in a table, and this is {kind}"))
}
