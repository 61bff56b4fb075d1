//! Edge lists in Arrow record batches: Parquet files, and a caller's data frame.

use super::batch_parser::BatchParser;
use super::collector::{Batch, Collector};
use super::columns::EdgeColumns;
use super::missing_ids::MissingIds;
use super::schema::Schema;
use crate::io::arrow::{ArrowTable, RowChunk};
use crate::io::input::Input;
use crate::io::parquet::open_parquet;
use crate::io::table::Layout;
use crate::util::error::Result;
use crate::util::parallel::{ScratchPool, par_map};

/// The size of PyArrow's row groups.
const ROWS_PER_THREAD: usize = 1 << 20;

/// A table of edges that has been sampled.
pub(super) struct EdgeBatches<'a> {
    pub table: ArrowTable<'a>,
    pub layout: Layout,
    /// For each column of `layout` that is used, its index in `table`.
    pub table_columns: Vec<usize>,
    /// Whether text ids stay text, with their spelling.
    pub is_verbatim: bool,
}

impl EdgeBatches<'_> {
    /// Drops pandas' unnamed index, and orders the columns as in the first shard of `schema`.
    pub fn open_parquet(input: Input, schema: &Schema) -> Result<Self> {
        let mut table = open_parquet(input)?;
        table.sample_all_columns()?;
        let stored = &table.layout;
        let mut order: Vec<_> = (0..stored.width).collect();
        order.retain(|&column| !stored.name(column).is_empty());
        schema.sort_like_first_shard(stored, &mut order);
        let select = |row: &Vec<String>| order.iter().map(|&column| row[column].clone()).collect();
        let header = order.iter().map(|&column| stored.name(column).into()).collect();
        let mut layout = Layout::from_rows(header, Vec::new());
        layout.sample = stored.sample.iter().map(select).collect();
        layout.origin = stored.origin.clone();
        if order.is_empty() {
            return layout.reject("it has no columns");
        }
        Ok(Self { table, layout, table_columns: order, is_verbatim: false })
    }

    /// Adds the edges to `collector`, with buffers for at most about `capacity` edges.
    pub fn read(
        mut self,
        columns: &EdgeColumns,
        collector: &mut Collector,
        capacity: usize,
    ) -> Result<()> {
        let (layout, used_columns) = (&self.layout, &columns.list_used());
        let ends = columns.ends.map(|end| self.table_columns[end]);
        let has_integer_ids = ends.iter().all(|&end| self.table.get_data_type(end).is_integer());
        if self.is_verbatim && !has_integer_ids {
            collector.keep_text_ids()?;
        }
        let parser = BatchParser {
            layout,
            columns,
            used_columns,
            missing_ids: MissingIds::new(layout, columns.ends),
            is_nullable: ends.map(|end| self.table.is_nullable(end)),
            is_verbatim: self.is_verbatim,
        };
        self.table.select_columns(used_columns.iter().map(|&at| self.table_columns[at]).collect());
        let batch_pool = ScratchPool::<Batch>::default();
        loop {
            // Names that wait to be interned take several times the memory of integers.
            let is_compact = has_integer_ids && collector.accepts_integers();
            let thread_count =
                if is_compact { rayon::current_num_threads().clamp(2, 8) } else { 1 };
            let chunks = self.table.read_chunks(capacity.min(thread_count * ROWS_PER_THREAD))?;
            if chunks.is_empty() {
                return Ok(());
            }
            let parse_chunk = |(mut first_row, chunk): (usize, RowChunk)| {
                let parse_batch = |arrays: Result<Vec<_>>| {
                    let (arrays, idle_batch) = (arrays?, batch_pool.lock_idle().pop());
                    let mut batch = idle_batch.unwrap_or_default();
                    parser.parse(&arrays, first_row, collector, &mut batch)?;
                    first_row += batch.edges.pairs.len();
                    Ok(batch)
                };
                chunk.batches.map(parse_batch).collect::<Result<Vec<_>>>()
            };
            for batches in par_map(chunks, parse_chunk) {
                for mut batch in batches? {
                    collector.append_batch(&mut batch)?;
                    batch_pool.lock_idle().push(batch);
                }
            }
        }
    }
}
