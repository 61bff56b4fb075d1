//! The batches of all parts in order, with columns matched by name and decoded in parallel.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::file::{ParquetFile, run_decoder};
use super::parts::{Part, list_parts};
use crate::io::arrow::{
    ArrowTable, BatchSource, ColumnSource, RowChunk, SourceColumn, list_columns,
};
use crate::io::input::{Input, InputOrigin};
use crate::io::spelling::quote_text;
use crate::util::error::Result;
use crate::util::parallel::par_map;

/// Opens an input for which [`Input::is_parquet`] holds.
pub(crate) fn open_parquet(input: Input) -> Result<ArrowTable<'static>> {
    let origin = input.origin.clone().with_row_numbers();
    let (parts, single_file) = match input.is_directory() {
        true => (list_parts(&origin.path)?, None),
        false => (
            vec![Part { path: origin.path.clone(), partition: Vec::new() }],
            Some(ParquetFile::open(input)?),
        ),
    };
    let mut source = ParquetSource {
        origin: origin.clone(),
        parts,
        single_file,
        columns: Vec::new(),
        row_count: 0,
        cursor: Cursor::default(),
    };
    source.unify_columns()?;
    ArrowTable::new(Box::new(source), origin)
}

struct ParquetSource {
    origin: InputOrigin,
    parts: Vec<Part>,
    /// The open file, unless the input is a directory.
    single_file: Option<ParquetFile>,
    columns: Vec<SourceColumn>,
    row_count: usize,
    cursor: Cursor,
}

#[derive(Default)]
struct Cursor {
    selected: Vec<usize>,
    max_row_count: usize,
    next_part: usize,
    /// The remaining row groups of the current part.
    groups: VecDeque<RowGroupReader>,
    row_count: usize,
}

impl ParquetSource {
    fn open_part(&self, index: usize) -> Result<(ParquetFile, Vec<SourceColumn>)> {
        let part = &self.parts[index];
        let open_file = || {
            let input = Input::open(&part.path, &self.origin.progress)?;
            if !input.is_parquet() {
                let problem = "this is not a Parquet file, and a directory is read as Parquet parts: move it out, or name the files";
                return Err(input.origin.build_error(problem));
            }
            ParquetFile::open(input)
        };
        let file = self.single_file.clone().map_or_else(open_file, Ok)?;
        let mut columns = list_columns(&file.schema);
        // The parts of a data frame all keep the metadata of the whole, which pandas then ignores.
        columns.retain(|column| !matches!(column.source, ColumnSource::Range { length, .. } if length != file.row_count()));
        for (name, value) in &part.partition {
            if columns.iter().all(|column| column.name != *name) {
                let source = ColumnSource::Constant(value.clone());
                columns.push(SourceColumn {
                    name: name.clone(),
                    data_type: DataType::Utf8,
                    source,
                    is_index: false,
                    is_nullable: true,
                });
            }
        }
        Ok((file, columns))
    }

    /// The current row group, for which the next part is opened if necessary.
    fn find_row_group(&mut self) -> Result<Option<&mut RowGroupReader>> {
        self.origin.report_rows(self.cursor.row_count, Some(self.row_count))?;
        while self.cursor.groups.is_empty() && self.cursor.next_part < self.parts.len() {
            let (file, columns) = self.open_part(self.cursor.next_part)?;
            let by_name: HashMap<_, _> =
                columns.iter().map(|column| (&column.name, column)).collect();
            let find_column =
                |&column: &usize| by_name.get(&self.columns[column].name).copied().cloned();
            let columns = self.cursor.selected.iter().map(find_column).collect::<Option<_>>();
            let columns = columns
                .ok_or_else(|| file.origin.build_error("the file changed while it was read"))?;
            self.cursor.groups = list_row_groups(file, columns, self.cursor.max_row_count);
            self.cursor.next_part += 1;
        }
        Ok(self.cursor.groups.front_mut())
    }

    /// Takes the columns of the first part, and checks that the others have the same names. An
    /// unnamed index is dropped unless every part has one, and some part not the default.
    fn unify_columns(&mut self) -> Result<()> {
        if self.parts.is_empty() {
            return Err(self.origin.build_error("this directory holds no Parquet files"));
        }
        let (mut has_index, mut is_default_index) = (true, true);
        let list_names = |columns: &[SourceColumn]| {
            let mut names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
            names.retain(|name| !name.is_empty());
            names.sort_unstable();
            names
        };
        for index in 0..self.parts.len() {
            let (file, columns) = self.open_part(index)?;
            self.row_count = self.row_count.saturating_add(file.row_count());
            has_index &= columns.iter().any(|column| column.name.is_empty());
            is_default_index &= columns.iter().any(SourceColumn::is_default_index);
            let names = list_names(&columns);
            if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(file
                    .origin
                    .build_error(format!("two columns are named {}", quote_text(&pair[0]))));
            } else if index == 0 {
                self.columns = columns;
            }
            let expected = list_names(&self.columns);
            let missing = expected
                .iter()
                .find(|name| names.binary_search(name).is_err())
                .map(|name| ("lacks", name));
            let extra = names
                .iter()
                .find(|name| expected.binary_search(name).is_err())
                .map(|name| ("has", name));
            if let Some((verb, name)) = missing.or(extra) {
                let (name, first) = (quote_text(name), self.parts[0].path.display());
                let problem = format!(
                    "this part {verb} the column {name}, unlike {first}: give all parts the same columns"
                );
                return Err(file.origin.build_error(problem));
            }
        }
        self.columns.retain(|column| !column.name.is_empty() || (has_index && !is_default_index));
        Ok(())
    }
}

impl BatchSource for ParquetSource {
    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn start(&mut self, selected: Vec<usize>, max_row_count: usize) {
        self.cursor = Cursor { selected, max_row_count, ..Cursor::default() };
    }

    fn read_batch(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        while let Some(group) = self.find_row_group()? {
            if let Some(arrays) = group.read_batch()? {
                self.cursor.row_count += arrays[0].len();
                return Ok(Some(arrays));
            }
            self.cursor.groups.pop_front();
        }
        Ok(None)
    }

    fn read_chunk(&mut self, max_row_count: usize) -> Result<Option<RowChunk>> {
        let row_count = self.find_row_group()?.map_or(0, |group| group.rows.len());
        if (1..=max_row_count).contains(&row_count)
            && let Some(mut group) = self.cursor.groups.pop_front()
        {
            self.cursor.row_count += row_count;
            let batches = Box::new(std::iter::from_fn(move || group.read_batch().transpose()));
            return Ok(Some(RowChunk { row_count, batches }));
        }
        Ok(self.read_batch()?.map(RowChunk::from_batch))
    }
}

/// The selected columns of one part.
struct Projection {
    file: ParquetFile,
    columns: Vec<SourceColumn>,
    /// The fields to decode, in ascending order.
    fields: Vec<usize>,
    max_row_count: usize,
}

struct RowGroupReader {
    projection: Arc<Projection>,
    index: usize,
    /// Empty until the first batch is read.
    readers: Vec<ParquetRecordBatchReader>,
    /// The rows of the part that this row group has left.
    rows: Range<usize>,
}

fn list_row_groups(
    file: ParquetFile,
    columns: Vec<SourceColumn>,
    max_row_count: usize,
) -> VecDeque<RowGroupReader> {
    let get_field = |column: &SourceColumn| match column.source {
        ColumnSource::Field(field) => Some(field),
        _ => None,
    };
    let mut fields: Vec<_> = columns.iter().filter_map(get_field).collect();
    fields.sort_unstable();
    fields.dedup();
    // Decoded rows are counted, so that the footer alone cannot claim any number of them.
    fields.extend(fields.is_empty().then_some(0));
    let projection = Arc::new(Projection { file, columns, fields, max_row_count });
    let (mut groups, mut rows) = (VecDeque::new(), 0..0usize);
    for (index, group) in projection.file.metadata.metadata().row_groups().iter().enumerate() {
        rows = rows.end..rows.end.saturating_add(group.num_rows() as usize);
        let (projection, rows) = (projection.clone(), rows.clone());
        groups.push_back(RowGroupReader { projection, index, readers: Vec::new(), rows });
    }
    groups
}

impl RowGroupReader {
    fn read_batch(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        let Projection { file, columns, fields, max_row_count } = &*self.projection;
        if self.readers.is_empty() {
            self.readers = file.open_readers(self.index, fields, *max_row_count)?;
        }
        let decoded = par_map(&mut self.readers, |reader| {
            run_decoder(&file.origin, || reader.next().transpose())
        });
        let batches =
            decoded.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        if batches.is_empty() && self.rows.is_empty() {
            return Ok(None);
        }
        let count = batches.first().map_or(0, |batch| batch.num_rows());
        let arrays: Vec<_> = batches.iter().flat_map(|batch| batch.columns()).collect();
        let is_complete =
            arrays.len() == fields.len() && arrays.iter().all(|array| array.len() == count);
        if !is_complete || !(1..=self.rows.len()).contains(&count) {
            let problem =
                "the Parquet file is damaged: its columns and its footer disagree on the row count";
            return Err(file.origin.build_error(problem));
        }
        let rows = self.rows.start..self.rows.start + count;
        self.rows.start = rows.end;
        let get_field = |field| arrays[fields.partition_point(|&other| other < field)].clone();
        Ok(Some(columns.iter().map(|column| column.get_array(rows.clone(), get_field)).collect()))
    }
}
