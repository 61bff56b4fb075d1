//! Writing a table in the format that its output's name implies.

use super::columns::OutputColumn;
#[cfg(feature = "parquet")]
use super::parquet::ParquetWriter;
use super::text::{write_row, write_rows};
use crate::io::output::Output;
use crate::util::error::Result;

/// Writes `row_count` rows as CSV, or as TSV or Parquet if the output's name ends so.
///
/// ```
/// use propagraph::io::{Output, OutputColumn, write_table};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("towns.csv");
/// let (towns, prices) = (["Ulm", "Kiel"], [Some(2.5), None]);
/// let mut output = Output::file(&path)?;
/// let columns = [
///     OutputColumn::text("town", |row| Some(towns[row])),
///     OutputColumn::floats("price", |row| prices[row]),
/// ];
/// write_table(&mut output, 2, &columns)?;
/// output.finish()?;
/// assert_eq!(std::fs::read_to_string(path)?, "town,price\nUlm,2.5\nKiel,\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_table(
    output: &mut Output,
    row_count: usize,
    columns: &[OutputColumn<'_>],
) -> Result<()> {
    let mut writer = TableWriter::new(output)?;
    writer.write_batch(row_count, columns)?;
    writer.finish()
}

/// [`write_table`] in batches, with memory that does not grow with their number.
#[derive(Debug)]
pub struct TableWriter<'o> {
    output: &'o mut Output,
    has_header: bool,
    #[cfg(feature = "parquet")]
    parquet: Option<ParquetWriter>,
}

impl<'o> TableWriter<'o> {
    /// Fails if the name of `output` implies a format that is not one of tables.
    pub fn new(output: &'o mut Output) -> Result<Self> {
        output.check_table_format()?;
        Ok(Self {
            #[cfg(feature = "parquet")]
            parquet: output.is_parquet().then(ParquetWriter::default),
            output,
            has_header: false,
        })
    }

    /// Declares that no cell is `None`, which makes Parquet columns `required`.
    #[cfg(feature = "parquet")]
    pub(crate) fn declare_non_nullable(mut self) -> Self {
        self.parquet.iter_mut().for_each(|parquet| parquet.is_non_nullable = true);
        self
    }

    /// Appends rows. The first batch, which may be empty, sets the column names and types.
    pub fn write_batch(&mut self, row_count: usize, columns: &[OutputColumn<'_>]) -> Result<()> {
        let expanded: Vec<_> = columns.iter().flat_map(OutputColumn::with_side_column).collect();
        let columns = &expanded[..];
        #[cfg(feature = "parquet")]
        if let Some(parquet) = &mut self.parquet {
            return parquet.write_batch(self.output, row_count, columns);
        }
        if !std::mem::replace(&mut self.has_header, true) {
            write_row(self.output, columns.iter().map(|column| &column.name))?;
        }
        write_rows(self.output, row_count, columns)
    }

    /// Ends the table. Call [`Output::finish`] next.
    pub fn finish(self) -> Result<()> {
        #[cfg(feature = "parquet")]
        if let Some(parquet) = self.parquet {
            return parquet.finish(self.output);
        }
        Ok(())
    }
}
