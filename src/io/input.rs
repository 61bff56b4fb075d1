//! Opening a file or standard input, and decompressing it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::Mmap;

use super::gzip::PaddedGzDecoder;
use crate::graph::Array;
use crate::util::error::{Error, Result};
use crate::util::memory::Buffer;
use crate::util::message::{Message, message};
use crate::util::progress::Progress;

/// The number of leading bytes that are read to match a magic number.
const MAGIC_LENGTH: usize = 16;

/// The largest window that `zstd --long` can write.
const ZSTD_WINDOW_LOG_MAX: u32 = if usize::BITS < 64 { 30 } else { 31 };

pub(crate) type Reader = Box<dyn Read + Send>;

/// An input's path for messages, and the number of bytes read for progress reports.
#[derive(Debug, Clone)]
pub(crate) struct InputOrigin {
    pub path: PathBuf,
    size: Option<usize>,
    bytes_read: Arc<AtomicUsize>,
    pub progress: Progress,
    /// Whether the input has rows and no lines, as Parquet does.
    has_row_numbers: bool,
}

impl InputOrigin {
    pub fn new(path: &Path, size: Option<usize>, progress: &Progress) -> Self {
        Self {
            path: path.to_owned(),
            size,
            bytes_read: Arc::default(),
            progress: progress.clone(),
            has_row_numbers: false,
        }
    }

    /// Makes messages call a position a row, and not a line.
    #[cfg(feature = "parquet")]
    pub fn with_row_numbers(self) -> Self {
        Self { has_row_numbers: true, ..self }
    }

    /// `line 7` or `row 7`.
    pub fn describe_line(&self, line: usize) -> String {
        format!("{} {line}", if self.has_row_numbers { "row" } else { "line" })
    }

    /// An error about the whole file, without a line number.
    pub fn build_error(&self, problem: impl Into<Message>) -> Error {
        Error::File { path: self.path.clone(), line: None, problem: problem.into() }
    }

    pub fn build_line_error(&self, line: usize, problem: impl Into<Message>) -> Error {
        if self.has_row_numbers {
            return self.build_error(message!("row {}: {}", line, problem.into()));
        }
        Error::File { path: self.path.clone(), line: Some(line), problem: problem.into() }
    }

    pub fn convert_io_error(&self, source: io::Error) -> Error {
        match source.kind() {
            io::ErrorKind::UnexpectedEof => self.build_error("the file is cut short"),
            _ => Error::Io { path: self.path.clone(), source },
        }
    }

    /// A line for the summary, prefixed with the path.
    pub fn format_note(&self, text: impl Display) -> String {
        format!("{}: {text}", self.path.display())
    }

    /// Reports the bytes read so far, and fails if the run was cancelled.
    pub fn report_progress(&self) -> Result<()> {
        self.progress.report("reading", self.bytes_read.load(Ordering::Relaxed), self.size)
    }

    /// Reports the rows read so far, and fails if the run was cancelled.
    #[cfg(feature = "parquet")]
    pub fn report_rows(&self, row_count: usize, total: Option<usize>) -> Result<()> {
        self.progress.report("reading rows", row_count, total)
    }

    /// The file name in lower case, without its compression suffix.
    pub fn get_base_name(&self) -> String {
        strip_compression_suffix(&self.path)
    }
}

pub(super) fn strip_compression_suffix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stripped = [".gz", ".zst", ".zstd"].iter().find_map(|suffix| name.strip_suffix(suffix));
    stripped.unwrap_or(&name).to_owned()
}

/// The decompressed bytes of a file.
pub(crate) struct Input {
    pub origin: InputOrigin,
    pub reader: Reader,
    /// A copy of the first bytes of `reader`.
    magic: Vec<u8>,
    /// The file itself, if it is a regular one and not compressed. It shares the reader's position.
    file: Option<File>,
    is_directory: bool,
}

impl Input {
    /// Opens a file, or standard input for `-`. Compression is detected by the magic number.
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(Path::new("standard input"), Box::new(io::stdin()), None, progress);
        }
        let convert_io_error = |source| Error::Io { path: path.to_owned(), source };
        let file = File::open(path).map_err(convert_io_error)?;
        let metadata = file.metadata().map_err(convert_io_error)?;
        if metadata.is_dir() {
            // Only the Parquet reader takes a directory. Any other fails on its first read.
            let (origin, reader) = (InputOrigin::new(path, None, progress), Box::new(file));
            return Ok(Self { origin, reader, magic: Vec::new(), file: None, is_directory: true });
        }
        let mappable_file =
            metadata.is_file().then(|| file.try_clone()).transpose().map_err(convert_io_error)?;
        Self::new(path, Box::new(file), mappable_file, progress)
    }

    pub fn new(
        path: &Path,
        reader: Reader,
        file: Option<File>,
        progress: &Progress,
    ) -> Result<Self> {
        let size = file.as_ref().and_then(|file| file.metadata().ok()?.len().try_into().ok());
        let origin = InputOrigin::new(path, size, progress);
        let reader =
            Box::new(CountingReader { reader, bytes_read: Arc::clone(&origin.bytes_read) });
        let (magic, reader, is_compressed) =
            decompress(reader).map_err(|cause| origin.convert_io_error(cause))?;
        Ok(Self {
            origin,
            reader,
            magic,
            file: file.filter(|_| !is_compressed),
            is_directory: false,
        })
    }

    /// [`Input::open`], and a function that opens the same bytes again. That function fails for a
    /// pipe, which can be read only once.
    pub fn open_repeatable<'p>(
        path: &'p Path,
        progress: &'p Progress,
    ) -> Result<(Self, impl Fn() -> Result<Self> + 'p)> {
        let input = Self::open(path, progress)?;
        let origin = input.origin.clone();
        let reopen = move || match origin.size {
            Some(_) => Self::open(path, progress),
            None => Err(origin
                .build_error("this format is read twice, so it must be a file and not a pipe")),
        };
        Ok((input, reopen))
    }

    /// Whether this is a Parquet file, or a directory, which is taken to hold Parquet parts.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    pub fn is_parquet(&self) -> bool {
        self.is_directory() || self.starts_with(b"PAR1\x15")
    }

    pub fn is_directory(&self) -> bool {
        self.is_directory
    }

    /// The bytes as a file that can seek. Those of a pipe or a compressed file are copied to an
    /// anonymous temporary file.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    pub fn into_file(mut self) -> Result<File> {
        let copy = || {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut self.reader, &mut file)?;
            file.rewind().map(|()| file)
        };
        self.file.map_or_else(copy, Ok).map_err(|cause| self.origin.convert_io_error(cause))
    }

    /// A temporary file that was just written, to be mapped.
    pub fn from_temporary_file(file: File, progress: &Progress) -> Result<Self> {
        Self::new(&tempfile::env::temp_dir(), Box::new(io::empty()), Some(file), progress)
    }

    pub fn starts_with(&self, magic: &[u8]) -> bool {
        self.magic.starts_with(magic)
    }

    /// All the bytes, aligned to a cache line, for a format that needs random access.
    /// A regular file is memory-mapped and uses no heap.
    #[allow(unsafe_code)]
    pub fn into_bytes(mut self) -> Result<Array<'static, u8>> {
        let convert_io_error = |cause| self.origin.convert_io_error(cause);
        if let Some(file) = &self.file {
            // SAFETY: the bytes must not change while they are mapped. This crate only ever
            // replaces a file by renaming, and `read_graph` asks the same of other programs.
            return Ok(Array::from_owner(unsafe { Mmap::map(file) }.map_err(convert_io_error)?));
        }
        let mut bytes = Vec::new();
        self.reader.read_to_end(&mut bytes).map_err(convert_io_error)?;
        let mut aligned = Buffer::zeros(bytes.len())?;
        aligned.copy_from_slice(&bytes);
        Ok(Array::from_owner(aligned))
    }

    /// Fails if the magic number is that of a known binary format, and says how to convert it.
    pub fn check_is_text(&self) -> Result<()> {
        const BINARY_FORMATS: [(&[u8], &str); 9] = [
            (b"PK\x03\x04", "a zip archive or a workbook: unpack it, or save the sheet as CSV"),
            (b"\xd0\xcf\x11\xe0", "an Excel workbook: save the sheet as CSV"),
            (b"BZh91AY", "compressed with bzip2: pipe it through `bzip2 -dc`"),
            (b"\xfd7zXZ", "compressed with xz: pipe it through `xz -dc`"),
            (b"PAR1\x15", "a Parquet file: enable the crate's `parquet` feature"),
            (b"\x89HDF", "an HDF5 file: save the table as CSV"),
            (b"\x93NUMPY", "a NumPy array, not a text table"),
            (b"\x89PGRAPH", "a graph, not a text table"),
            (b"<?xml", "XML, such as GraphML or GEXF: export the table as CSV"),
        ];
        let kind = BINARY_FORMATS.iter().find(|(magic, _)| self.starts_with(magic));
        kind.map_or(Ok(()), |(_, kind)| {
            Err(self.origin.build_error(format_args!("this is {kind}")))
        })
    }
}

/// The magic bytes and a reader of the decompressed content, and whether it was compressed.
fn decompress(reader: Reader) -> io::Result<(Vec<u8>, Reader, bool)> {
    let (magic, reader) = peek_magic(reader)?;
    let decoder: Reader = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(PaddedGzDecoder::new(reader)),
        // pzstd starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(reader)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG_MAX)?;
            Box::new(decoder)
        }
        _ => return Ok((magic, reader, false)),
    };
    peek_magic(decoder).map(|(magic, reader)| (magic, reader, true))
}

fn peek_magic(mut reader: Reader) -> io::Result<(Vec<u8>, Reader)> {
    let mut magic = Vec::with_capacity(MAGIC_LENGTH);
    reader.by_ref().take(MAGIC_LENGTH as u64).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(reader))))
}

struct CountingReader {
    reader: Reader,
    bytes_read: Arc<AtomicUsize>,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.bytes_read.fetch_add(count, Ordering::Relaxed);
        Ok(count)
    }
}
