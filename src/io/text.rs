//! Chunked parallel parsing of text: blocks of whole lines, merged in file order.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr3, memrchr};

use super::input::{Input, InputOrigin, Reader};
use crate::util::error::Result;
use crate::util::message::Message;
use crate::util::parallel::par_map;

/// The longest line of a text file, in bytes: 64 MiB.
pub const MAX_LINE: usize = 64 << 20;
/// A multi-line row longer than this is taken to lack its closing quote.
const MAX_QUOTED_ROW_BYTES: usize = 4 << 20;
const BLOCK_BYTES: usize = 128 << 10;
/// The first blocks are smaller, so that the threads share a small file evenly too.
const FIRST_BLOCK_BYTES: usize = 32 << 10;
const SAMPLE_LINE_COUNT: usize = 400;
const BLOCKS_PER_THREAD: usize = 8;

/// An error in the current line. The caller adds the path and the line number.
pub(crate) type LineError = Message;

/// A cursor over lines that each end with `\n`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lines<'t> {
    pub rest: &'t [u8],
    /// The number of the last line consumed, which a [`LineError`] refers to.
    pub line: usize,
}

impl<'t> Iterator for Lines<'t> {
    type Item = &'t [u8];

    #[inline]
    fn next(&mut self) -> Option<&'t [u8]> {
        let (line, rest) = self.rest.split_at(memchr(b'\n', self.rest)?);
        (self.rest, self.line) = (&rest[1..], self.line + 1);
        Some(line)
    }
}

/// The SWAR (SIMD within a register) broadcast constant.
pub(crate) const ONE_PER_BYTE: u64 = 0x0101_0101_0101_0101;

/// The index of the first separator or newline. Most cells end within sixteen bytes, which are
/// searched by SWAR, without a call or a loop.
#[inline(always)]
pub(crate) fn find_cell_end(text: &[u8], [separator, other]: [u8; 2]) -> Option<usize> {
    let find_delimiters = |word: [u8; 8]| {
        let word = u64::from_le_bytes(word);
        let match_byte =
            |byte: u8| (word ^ (ONE_PER_BYTE * u64::from(byte))).wrapping_sub(ONE_PER_BYTE);
        u128::from(
            (match_byte(separator) | match_byte(other) | match_byte(b'\n'))
                & !word
                & (ONE_PER_BYTE * 0x80),
        )
    };
    let start = text.first_chunk::<16>().map(|start| start.as_chunks().0);
    match start.map_or(0, |words| find_delimiters(words[0]) | find_delimiters(words[1]) << 64) {
        0 => memchr3(separator, other, b'\n', text),
        ends => Some(ends.trailing_zeros() as usize / 8),
    }
}

/// The non-empty fields of a line, split at ASCII whitespace.
pub(crate) fn split_whitespace(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// A buffered reader that decodes to UTF-8 by the byte-order mark, and normalizes line endings.
pub(crate) struct TextReader {
    pub origin: InputOrigin,
    source: BlockReader,
    /// Whole lines that were read, of which the first `start` bytes have been consumed.
    buffer: Vec<u8>,
    start: usize,
    /// The number of lines consumed.
    line: usize,
}

impl TextReader {
    pub fn open(input: Input) -> Result<Self> {
        input.check_is_text()?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        let reader = Box::new(decoder.utf8_passthru(true).strip_bom(true).build(input.reader));
        let source = BlockReader {
            origin: input.origin.clone(),
            reader,
            partial_line: Vec::new(),
            bytes_read: 0,
            is_at_end: false,
        };
        let mut text = Self { origin: input.origin, source, buffer: Vec::new(), start: 0, line: 0 };
        text.read_more()?;
        // Buffer enough rows for schema detection, however wide they are.
        while text.buffer.len() < BLOCK_BYTES
            && text.peek().nth(SAMPLE_LINE_COUNT).is_none()
            && text.read_more()?
        {}
        let start = &text.buffer[..text.buffer.len().min(1024)];
        if 5 * start.iter().filter(|&&byte| byte == 0).count() > start.len() {
            return Err(text.origin.build_error("this is not text: save the table as UTF-8"));
        }
        Ok(text)
    }

    /// The buffered lines that have not been consumed.
    pub fn peek(&self) -> Lines<'_> {
        Lines { rest: &self.buffer[self.start..], line: self.line }
    }

    /// Consumes the buffer up to its last `remaining` bytes, which follow line number `line`.
    pub fn advance(&mut self, remaining: usize, line: usize) {
        (self.start, self.line) = (self.buffer.len() - remaining, line);
    }

    /// Appends one block to the buffer. Returns false at the end of the input.
    pub fn read_more(&mut self) -> Result<bool> {
        let mut block = Vec::new();
        self.source.read(&mut block)?;
        normalize_line_endings(&mut block);
        self.push(&block);
        Ok(!block.is_empty())
    }

    fn push(&mut self, block: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.extend_from_slice(block);
    }

    /// Consumes one line, and returns it with its line number.
    pub fn next_line(&mut self) -> Result<Option<(&[u8], usize)>> {
        if self.peek().rest.is_empty() {
            self.read_more()?;
        }
        let mut lines = Lines { rest: &self.buffer[self.start..], line: self.line };
        let line = lines.next();
        (self.start, self.line) = (self.buffer.len() - lines.rest.len(), lines.line);
        Ok(line.map(|line| (line, self.line)))
    }

    /// Calls `parse` on the buffered lines. It may leave an incomplete row unconsumed.
    pub fn parse_buffer(
        &mut self,
        parse: &mut dyn FnMut(&mut Lines<'_>) -> Result<(), LineError>,
    ) -> Result<()> {
        let mut lines = self.peek();
        parse(&mut lines).map_err(|problem| self.origin.build_line_error(lines.line, problem))?;
        self.advance(lines.rest.len(), lines.line);
        self.check_quote_closed(MAX_QUOTED_ROW_BYTES)
    }

    fn check_quote_closed(&self, max_pending_bytes: usize) -> Result<()> {
        if self.peek().rest.len() <= max_pending_bytes {
            return Ok(());
        }
        Err(self.origin.build_line_error(self.line + 1, "a quote is opened and never closed"))
    }

    /// Calls `parse` on all remaining lines, one block at a time, on this thread.
    pub fn for_each_block(
        mut self,
        parse: &mut dyn FnMut(&mut Lines<'_>) -> Result<(), LineError>,
    ) -> Result<()> {
        loop {
            self.parse_buffer(parse)?;
            if !self.read_more()? {
                return self.check_quote_closed(0);
            }
        }
    }

    /// Parses blocks in parallel, and passes each block's output to `merge` in file order.
    ///
    /// Outputs are reused, so `parse` must clear its own first. Its line numbers are relative to
    /// the block, and its `state` may lag behind `merge` by some blocks. The last argument of
    /// `merge` is the offset to add to those line numbers.
    pub fn parse_in_parallel<S: Sync, T: Default + Send>(
        self,
        state: &mut S,
        parse: impl Fn(&S, &mut Lines<'_>, &mut T) -> Result<(), LineError> + Sync,
        mut merge: impl FnMut(&mut S, &mut T, usize) -> Result<()>,
    ) -> Result<()> {
        let mut parser = ParallelParser::new(self);
        while parser.parse_next(state, &parse, &mut merge)? {}
        Ok(())
    }
}

/// [`TextReader::parse_in_parallel`], a few blocks at a time.
pub(crate) struct ParallelParser<T> {
    text: TextReader,
    /// Empty until the buffered lines have been parsed.
    blocks: Vec<Vec<u8>>,
    next_blocks: Vec<Vec<u8>>,
    outputs: Vec<T>,
}

impl<T: Default + Send> ParallelParser<T> {
    pub fn new(text: TextReader) -> Self {
        Self { text, blocks: Vec::new(), next_blocks: Vec::new(), outputs: Vec::new() }
    }

    /// Returns false if no block was left.
    pub fn parse_next<S: Sync>(
        &mut self,
        state: &mut S,
        parse: &(impl Fn(&S, &mut Lines<'_>, &mut T) -> Result<(), LineError> + Sync),
        merge: &mut impl FnMut(&mut S, &mut T, usize) -> Result<()>,
    ) -> Result<bool> {
        let Self { text, blocks, next_blocks, outputs } = self;
        if blocks.is_empty() {
            let batch_size = BLOCKS_PER_THREAD * rayon::current_num_threads().min(8);
            (*blocks, *next_blocks) = (vec![Vec::new(); batch_size], vec![Vec::new(); batch_size]);
            outputs.resize_with(batch_size, T::default);
            text.parse_buffer(&mut |lines| parse(state, lines, &mut outputs[0]))?;
            merge(state, &mut outputs[0], 0)?;
            return text.source.read_blocks(blocks).map(|()| true);
        } else if blocks[0].is_empty() {
            return text.check_quote_closed(0).map(|()| false);
        }
        let parse_block = |(block, output): (&mut Vec<u8>, &mut T)| {
            normalize_line_endings(block);
            let mut lines = Lines { rest: block, line: 0 };
            let is_complete = parse(state, &mut lines, output).is_ok() && lines.rest.is_empty();
            is_complete.then_some(lines.line)
        };
        let jobs = blocks.iter_mut().zip(outputs.iter_mut());
        let (read, line_counts) =
            rayon::join(|| text.source.read_blocks(next_blocks), || par_map(jobs, parse_block));
        for ((block, output), lines) in blocks.iter().zip(outputs).zip(line_counts) {
            match lines {
                Some(lines) if text.peek().rest.is_empty() => {
                    merge(state, output, text.line)?;
                    text.line += lines;
                }
                // A quoted cell spans two blocks, or an error needs its absolute line number.
                _ => {
                    text.push(block);
                    text.parse_buffer(&mut |lines| parse(state, lines, output))?;
                    merge(state, output, 0)?;
                }
            }
        }
        std::mem::swap(blocks, next_blocks);
        read.map(|()| true)
    }
}

/// Splits a byte stream into blocks that end at a newline.
struct BlockReader {
    origin: InputOrigin,
    reader: Reader,
    /// The start of the line that follows the last block.
    partial_line: Vec<u8>,
    /// The bytes read so far.
    bytes_read: usize,
    /// Prevents a read after end of file, which would block on a terminal.
    is_at_end: bool,
}

impl BlockReader {
    fn read_blocks(&mut self, blocks: &mut [Vec<u8>]) -> Result<()> {
        blocks.iter_mut().try_for_each(|block| self.read(block))
    }

    /// Fills `block` with whole lines. It is empty at the end of the text.
    fn read(&mut self, block: &mut Vec<u8>) -> Result<()> {
        block.clear();
        block.append(&mut self.partial_line);
        while !self.is_at_end {
            self.origin.report_progress()?;
            let search_start = block.len().saturating_sub(1);
            let size = (self.bytes_read / 8).clamp(FIRST_BLOCK_BYTES, BLOCK_BYTES);
            self.bytes_read += size;
            block.reserve(size);
            let read = self.reader.by_ref().take(size as u64).read_to_end(block);
            if read.map_err(|cause| self.origin.convert_io_error(cause))? < size {
                self.is_at_end = true;
                if block.last().is_some_and(|&last| last != b'\n') {
                    block.push(b'\n');
                }
                return Ok(());
            }
            // A carriage return at the very end may be half of a Windows line end.
            let new_bytes = &block[search_start..];
            let end = memrchr(b'\n', new_bytes)
                .or_else(|| memrchr(b'\r', &new_bytes[..new_bytes.len() - 1]));
            if let Some(end) = end {
                self.partial_line.extend(block.drain(search_start + end + 1..));
                return Ok(());
            }
            if block.len() > MAX_LINE {
                let limit = MAX_LINE >> 20;
                return Err(self
                    .origin
                    .build_error(format!("a line exceeds the limit of {limit} MiB")));
            }
        }
        Ok(())
    }
}

/// Turns `\r\n` and `\r` into `\n`.
fn normalize_line_endings(block: &mut Vec<u8>) {
    let Some(first) = memchr(b'\r', block) else { return };
    let (bytes, mut length, mut previous) = (&mut block[..], first, 0);
    for index in first..bytes.len() {
        let byte = bytes[index];
        bytes[length] = if byte == b'\r' { b'\n' } else { byte };
        length += usize::from((previous != b'\r') | (byte != b'\n'));
        previous = byte;
    }
    block.truncate(length);
}
