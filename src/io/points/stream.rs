//! Reading a table in batches, in memory that does not grow with its rows.

use std::collections::HashMap;
use std::path::Path;

#[cfg(feature = "parquet")]
use super::batches;
use super::collect::CellCollector;
use super::columns::PointSchema;
use super::libsvm::SparseRows;
use super::named::PointColumns;
use super::numbers::FloatBuffer;
use super::parser::{ParsedBlock, RowParser};
use super::read::{TextFormat, check_no_column_selection, detect_text_format, read_rows};
use super::row_ids::{IdStorage, RowIds};
use super::rows::{MatrixLayout, NumericRows, Purpose, read_array};
use super::{embeddings, tables};
use crate::dataset::Table;
#[cfg(feature = "parquet")]
use crate::io::arrow::{ArrowTable, format_ids, open_stream, to_integers};
use crate::io::input::{Input, InputOrigin};
use crate::io::npy::{self, NpyReader};
use crate::io::npz;
use crate::io::options::ReadOptions;
#[cfg(feature = "parquet")]
use crate::io::parquet::open_parquet;
use crate::io::spelling::quote_text;
use crate::io::string_arena::StringArena;
use crate::io::table::Layout;
use crate::io::text::{Lines, ParallelParser, TextReader};
use crate::util::error::Result;

const BATCH_ROW_COUNT: usize = 1 << 16;
const BATCH_CELL_COUNT: usize = 1 << 22;

/// The rows of a batch, and their ids if the file has any.
type Batch = (NumericRows, Option<RowIds>);
type BatchReader<'a> = Box<dyn FnMut() -> Result<Option<Batch>> + Send + 'a>;

/// The columns that a [`TableReader`] reads.
#[derive(Debug, Clone, Copy)]
pub enum RequiredColumns<'a> {
    /// Each name, and whether the column is read as text even if it holds numbers.
    Named(&'a [(&'a str, bool)]),
    /// The columns that [`read_table`](crate::io::read_table) would take, without names. The rows
    /// of a LIBSVM file, which does not state its width, get this many columns.
    Positional(usize),
    /// The same, with the index of the first column of a LIBSVM file, which is otherwise inferred.
    Indexed {
        /// The number of columns.
        width: usize,
        /// 0 or 1.
        first_index: u32,
    },
}

/// An iterator over a table in batches of about 65,536 rows, or fewer if they are wide.
///
/// Text tables, Parquet, LIBSVM and `.npy` in C order are streamed. Other formats of
/// [`read_table`](crate::io::read_table) are one batch. A format without column names gives tables
/// without them. A word in a column of numbers makes that column text in its batch.
///
/// ```
/// use propagraph::io::{ReadOptions, RequiredColumns, TableReader};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("new.csv");
/// std::fs::write(&path, "id,zip,remark,age\nada,7001,new,31\nbob,7002,,NA\n")?;
///
/// let columns = RequiredColumns::Named(&[("age", false), ("zip", true)]);
/// for batch in TableReader::open(&path, &ReadOptions::default(), columns)? {
///     let (table, ids) = batch?;
///     assert_eq!((table.column_count(), ids.get(1).as_deref()), (2, Some("bob")));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TableReader<'a> {
    origin: InputOrigin,
    /// `None` after the last batch or an error.
    read_batch: Option<BatchReader<'a>>,
    names: Option<Vec<String>>,
    row_count: usize,
    notes: Vec<String>,
}

impl<'a> TableReader<'a> {
    /// Fails if the file has named columns and lacks a required one. The path `-` is standard input.
    pub fn open(
        path: impl AsRef<Path>,
        options: &ReadOptions,
        columns: RequiredColumns<'_>,
    ) -> Result<Self> {
        let (input, reopen) = Input::open_repeatable(path.as_ref(), &options.progress)?;
        let origin = input.origin.clone();
        #[cfg(feature = "parquet")]
        if input.is_parquet() {
            return Self::from_arrow(open_parquet(input)?, options, columns);
        }
        if input.starts_with(npy::MAGIC) {
            check_no_column_selection(&origin, options, &PointColumns::default(), "a NumPy array")?;
            return Self::from_array(NpyReader::open(input.reader, &origin)?, origin);
        } else if input.starts_with(npz::MAGIC) {
            return Ok(Self::from_rows(
                read_rows(input, options, &PointColumns::default(), Purpose::Table)?,
                origin,
            ));
        }
        let mut text = TextReader::open(input)?;
        match detect_text_format(&mut text, options, &PointColumns::default())? {
            TextFormat::Table => Self::from_text(text, options, columns),
            TextFormat::Embeddings(schema) => {
                Ok(Self::from_rows(embeddings::read(text, &schema)?, origin))
            }
            TextFormat::Libsvm => Self::from_libsvm(text, &reopen, columns),
        }
    }

    /// Reads Arrow record batches, such as those of a data frame.
    #[cfg(feature = "parquet")]
    pub fn from_batches(
        batches: impl arrow_array::RecordBatchReader + Send + 'a,
        options: &ReadOptions,
        columns: RequiredColumns<'_>,
    ) -> Result<Self> {
        Self::from_arrow(open_stream(batches, &options.progress)?, options, columns)
    }

    /// Human-readable notes on the columns used.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    fn new(origin: InputOrigin, read_batch: BatchReader<'a>) -> Self {
        Self { origin, read_batch: Some(read_batch), names: None, row_count: 0, notes: Vec::new() }
    }

    fn from_rows(rows: NumericRows, origin: InputOrigin) -> Self {
        let ids = rows.ids.as_ref().map(|ids| RowIds(IdStorage::Text(ids.iter().collect())));
        let (notes, mut batch) = (rows.notes.clone(), Some((rows, ids)));
        Self { notes, ..Self::new(origin, Box::new(move || Ok(batch.take()))) }
    }

    fn from_array(mut array: NpyReader<'static>, origin: InputOrigin) -> Result<Self> {
        let width =
            array.shape.first().and_then(|&count| array.remaining_count().checked_div(count));
        let Some(width) = width.filter(|&width| width > 0 && !array.fortran_order) else {
            return Ok(Self::from_rows(read_array(array, &origin)?, origin));
        };
        let item_count = width * (BATCH_CELL_COUNT / width).clamp(1, BATCH_ROW_COUNT);
        let read_batch = move || {
            let (mut numbers, mut chunk) = (FloatBuffer::default(), Vec::new());
            while numbers.len() < item_count
                && array.read_at_most(item_count - numbers.len(), &mut chunk)?
            {
                numbers.extend(&chunk);
            }
            let shape = (numbers.len() / width, width);
            Ok((shape.0 > 0)
                .then(|| (NumericRows::new(numbers, MatrixLayout::RowMajor, shape), None)))
        };
        Ok(Self::new(origin, Box::new(read_batch)))
    }

    /// A first pass finds the range of the indices, which decides whether they count from 0 or 1.
    fn from_libsvm(
        text: TextReader,
        reopen: &dyn Fn() -> Result<Input>,
        columns: RequiredColumns<'_>,
    ) -> Result<Self> {
        let (origin, mut scanned) = (text.origin.clone(), SparseRows::default());
        text.for_each_block(&mut |lines| {
            scanned.parse(lines, None).map(|()| scanned.clear_rows())
        })?;
        let (width, first) = match columns {
            RequiredColumns::Named(names) => (names.len(), scanned.get_first_index()),
            RequiredColumns::Positional(width) => (width, scanned.get_first_index()),
            RequiredColumns::Indexed { width, first_index } => (width, first_index),
        };
        if scanned.get_first_index() < first {
            return Err(
                origin.build_error("it has the index 0, but the model's indices count from 1")
            );
        }
        let notes = vec![origin.format_note(format!("read as LIBSVM, with indices from {first}"))];
        let mut text = Some(TextReader::open(reopen()?)?);
        let read_batch = move || {
            let mut rows = SparseRows::default();
            while rows.row_count() < BATCH_ROW_COUNT
                && rows.entry_count() < BATCH_CELL_COUNT
                && let Some(reader) = &mut text
            {
                reader.parse_buffer(&mut |lines| rows.parse(lines, None))?;
                if !reader.read_more()? {
                    text = None;
                }
            }
            Ok((rows.row_count() > 0).then(|| (rows.into_rows(first, width), None)))
        };
        Ok(Self { notes, ..Self::new(origin, Box::new(read_batch)) })
    }

    fn from_text(
        text: TextReader,
        options: &ReadOptions,
        columns: RequiredColumns<'_>,
    ) -> Result<Self> {
        let has_names = matches!(columns, RequiredColumns::Named(_));
        let options = &ReadOptions {
            header: options.header.or(has_names.then_some(true)),
            ..options.clone()
        };
        let (text, layout) =
            tables::open(text, options, &PointColumns::default(), Purpose::Batches)?;
        let (selection, is_text) = select_columns(&layout, columns)?;
        let mut schema = PointSchema::detect(&layout, options, &selection, Purpose::Batches, None)?;
        (schema.label, schema.status) = (None, None);
        let (names, notes) = describe_columns(&layout, &schema, columns);
        let (origin, parser) =
            (layout.origin.clone(), RowParser::new(layout, schema, Purpose::Batches, is_text));
        let max_row_count =
            BATCH_ROW_COUNT.min(BATCH_CELL_COUNT / parser.schema.coordinates.len() + 1);
        let mut blocks = ParallelParser::new(text);
        let read_batch = move || {
            let mut batch = (CellCollector::default(), StringArena::default());
            let parse =
                |_: &_, lines: &mut Lines<'_>, block: &mut ParsedBlock| parser.parse(lines, block);
            let mut merge =
                |(cells, ids): &mut (CellCollector, StringArena), block: &mut ParsedBlock, _| {
                    parser.push_rows(block, 0..block.lines.len(), cells);
                    ids.append(&block.ids);
                    Ok(())
                };
            while batch.0.row_count < max_row_count
                && blocks.parse_next(&mut batch, &parse, &mut merge)?
            {}
            let ids = parser.schema.id.map(|_| RowIds(IdStorage::Text(batch.1)));
            Ok((batch.0.row_count > 0).then(|| (batch.0.into_rows(), ids)))
        };
        Ok(Self { names, notes, ..Self::new(origin, Box::new(read_batch)) })
    }

    #[cfg(feature = "parquet")]
    fn from_arrow(
        mut table: ArrowTable<'a>,
        options: &ReadOptions,
        columns: RequiredColumns<'_>,
    ) -> Result<Self> {
        let (selection, is_text) = select_columns(&table.layout, columns)?;
        let schema = batches::detect_schema(&table, options, &selection, Purpose::Batches)?;
        let (names, notes) = describe_columns(&table.layout, &schema, columns);
        let (origin, is_text) = (table.layout.origin.clone(), is_text.unwrap_or_default());
        table.select_columns(schema.coordinates.iter().copied().chain(schema.id).collect());
        let read_batch = move || {
            let Some(arrays) = table.read_batch()? else { return Ok(None) };
            let (cells, ids) = arrays.split_at(schema.coordinates.len());
            let convert_ids = |column| match to_integers(&ids[0]) {
                Some(integers) => Ok(IdStorage::Integers(integers)),
                None => format_ids(&ids[0])
                    .map(IdStorage::Text)
                    .map_err(|error| table.build_error(column, error)),
            };
            let layout = MatrixLayout::Columns(batches::convert_arrays(
                &table,
                &schema.coordinates,
                cells,
                &is_text,
            )?);
            let rows =
                NumericRows::new(FloatBuffer::default(), layout, (cells[0].len(), cells.len()));
            Ok(Some((rows, schema.id.map(convert_ids).transpose()?.map(RowIds))))
        };
        Ok(Self { names, notes, ..Self::new(origin, Box::new(read_batch)) })
    }
}

impl Iterator for TableReader<'_> {
    type Item = Result<(Table<'static>, RowIds)>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut read_batch = self.read_batch.take()?;
        let batch = read_batch().transpose()?.and_then(|(mut rows, ids)| {
            let numbers = self.row_count..self.row_count + rows.row_count;
            (self.row_count, rows.column_names) = (numbers.end, self.names.clone());
            let table =
                rows.take_table(true, &self.origin).map_err(|error| match numbers.start {
                    0 => error,
                    first => {
                        self.origin.build_error(format!("in the batch from row {first}: {error}"))
                    }
                })?;
            Ok((table, ids.unwrap_or_else(|| RowIds::from_range(numbers))))
        });
        self.read_batch = batch.is_ok().then_some(read_batch);
        Some(batch)
    }
}

impl std::fmt::Debug for TableReader<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("TableReader").field(&self.origin.path).finish()
    }
}

/// The required columns in the order of the file, and whether each is text.
fn select_columns(
    layout: &Layout,
    required: RequiredColumns<'_>,
) -> Result<(PointColumns, Option<Vec<bool>>)> {
    let (RequiredColumns::Named(required), Some(_)) = (required, &layout.header) else {
        return Ok((PointColumns::default(), None));
    };
    let mut columns_by_name = HashMap::<_, Vec<_>>::new();
    (0..layout.width).for_each(|column| {
        columns_by_name.entry(layout.get_name_or_position(column)).or_default().push(column)
    });
    let find_column =
        |&(name, is_text): &(&str, bool)| match columns_by_name.get(name).map(Vec::as_slice) {
            Some(&[column]) => Ok((column, is_text)),
            Some(_) => layout.reject(format!("two columns are named {}", quote_text(name))),
            None => layout.reject(format!(
                "it lacks the column {}, which the model uses: {}",
                quote_text(name),
                layout.describe_columns()
            )),
        };
    let mut columns = required.iter().map(find_column).collect::<Result<Vec<_>>>()?;
    columns.sort_unstable();
    let (only, is_text) =
        columns.into_iter().map(|(column, is_text)| ((column + 1).to_string(), is_text)).unzip();
    Ok((
        PointColumns { only, ignore: Vec::new() },
        Some(is_text).filter(|flags: &Vec<_>| !flags.is_empty()),
    ))
}

/// The column names of each batch, and the notes.
fn describe_columns(
    layout: &Layout,
    schema: &PointSchema,
    required: RequiredColumns<'_>,
) -> (Option<Vec<String>>, Vec<String>) {
    let has_names = matches!(required, RequiredColumns::Named(_)) && layout.header.is_some();
    let names = schema.coordinates.iter().map(|&column| layout.get_name_or_position(column));
    let note = layout.origin.format_note(schema.describe(layout, "unused label", "feature"));
    (has_names.then(|| names.collect()), [&layout.notes[..], &[note]].concat())
}
