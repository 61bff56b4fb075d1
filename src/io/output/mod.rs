//! Atomic output files, with optional gzip or zstd compression.

mod destination;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;

pub use destination::remove_unfinished_outputs;
use destination::{PendingFile, open_destination};

use super::input::strip_compression_suffix;
use crate::util::error::{Error, Result};

/// Extensions that imply a format. Any other, such as `.txt` or `.out`, implies none.
const FORMAT_EXTENSIONS: &str = "csv tsv tab psv parquet parq pq feather arrow ipc orc avro xlsx \
    xlsm xlsb xls ods numbers json jsonl ndjson geojson yaml yml toml xml html htm npy npz mtx mm \
    pgraph pkl pickle joblib pt pth safetensors h5 hdf hdf5 h5ad nc zarr mat rds rda rdata dta sav \
    sas7bdat arff sqlite sqlite3 db duckdb sql graphml gexf gml dot gv svg svgz png jpg jpeg gif \
    webp tif tiff eps pdf docx zip tar tgz bz2 xz lzma lz4 br snappy 7z rar";

type BufferedWriter = BufWriter<Box<dyn Write + Send>>;

enum Sink {
    Plain(BufferedWriter),
    Gzip(GzEncoder<BufferedWriter>),
    Zstd(zstd::Encoder<'static, BufferedWriter>),
}

/// A file or standard output to write to. A name that ends in `.gz` or `.zst` is compressed.
///
/// A file is written under a temporary name until [`Output::finish`]. If the output is dropped
/// before then, the destination is left unchanged. A replaced file keeps its owner, mode and
/// links. A device, a FIFO or an open descriptor such as `/dev/stdout` is written directly.
///
/// ```
/// use propagraph::io::{Output, write_row};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("advice.csv");
/// let mut output = Output::create(Some(&path), &["edges.csv"])?;
/// write_row(&mut output, ["@ada", "=1+1", "Bonn, Germany"])?;
/// assert!(!path.exists());
/// output.finish()?;
/// assert_eq!(std::fs::read_to_string(path)?, "@ada,'=1+1,\"Bonn, Germany\"\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Output {
    path: PathBuf,
    sink: Sink,
    pending: Option<PendingFile>,
    /// The entry of [`FORMAT_EXTENSIONS`] that the name ends in.
    format: Option<&'static str>,
}

impl Output {
    /// Opens a file, or standard output for no path or `-`. It fails at once if the file cannot
    /// be written or is one of `inputs`, so call it before any long work.
    pub fn create(path: Option<&Path>, inputs: &[impl AsRef<Path>]) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self::stdout());
        };
        // A device or a pipe has no content to lose.
        if path.is_file() && inputs.iter().any(|input| is_same_file(input.as_ref(), path)) {
            let problem =
                "this file is an input and would be lost: choose another name for the output";
            return Err(Error::File { path: path.to_owned(), line: None, problem: problem.into() });
        }
        Self::file(path)
    }

    /// An anonymous temporary file, and a second handle for reading it.
    pub(super) fn create_temporary() -> Result<(Self, File)> {
        let path = tempfile::env::temp_dir();
        let handles = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
        let (writer, file) = handles.map_err(|source| Error::Io { path: path.clone(), source })?;
        let sink = Sink::Plain(BufWriter::new(Box::new(writer)));
        Ok((Self { path, sink, pending: None, format: None }, file))
    }

    /// Standard output.
    pub fn stdout() -> Self {
        let sink = Sink::Plain(BufWriter::new(Box::new(io::stdout())));
        Self { path: "standard output".into(), sink, pending: None, format: None }
    }

    /// Opens a file, without the check against overwriting an input.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let convert_io_error = |source| Error::Io { path: path.to_owned(), source };
        let (file, pending) = open_destination(path).map_err(convert_io_error)?;
        let file: BufferedWriter = BufWriter::new(Box::new(file));
        let suffix = path.extension().unwrap_or_default().to_ascii_lowercase();
        let sink = match suffix.to_str() {
            Some("gz") => Sink::Gzip(GzEncoder::new(file, flate2::Compression::new(3))),
            Some("zst" | "zstd") => {
                let mut encoder = zstd::Encoder::new(file, 0).map_err(convert_io_error)?;
                encoder.include_checksum(true).map_err(convert_io_error)?;
                Sink::Zstd(encoder)
            }
            _ => Sink::Plain(file),
        };
        let output = Self { path: path.to_owned(), sink, pending, format: None };
        let extension = output.get_extension();
        Ok(Self { format: FORMAT_EXTENSIONS.split(' ').find(|name| *name == extension), ..output })
    }

    /// The format that the extension implies, such as `csv` for `a.CSV.gz`. Standard output and
    /// names such as `a.txt` imply none.
    pub fn format(&self) -> Option<&'static str> {
        self.format
    }

    /// Fails if the extension implies a format other than those in `extensions`.
    pub fn check_format(&self, extensions: &[&str]) -> Result<()> {
        let Some(format) = self.format.filter(|format| !extensions.contains(format)) else {
            return Ok(());
        };
        let (path, supported) = (self.path.display(), extensions.join(", ."));
        let problem =
            format!("{path}: this output cannot be written as .{format}: use .{supported}");
        Err(Error::Unsupported(problem.into()))
    }

    /// Fails unless [`write_table`](super::write_table) and [`write_result`](super::write_result)
    /// write the format of this name. Call it before any long work.
    pub fn check_table_format(&self) -> Result<()> {
        if !cfg!(feature = "parquet") {
            return self.check_format(&["csv", "tsv", "tab"]);
        } else if self.is_parquet() && !matches!(self.sink, Sink::Plain(_)) {
            let path = self.path.display();
            let problem = format!("{path}: Parquet compresses its own pages: use .parquet alone");
            return Err(Error::Unsupported(problem.into()));
        }
        self.check_format(&["csv", "tsv", "tab", "parquet", "parq", "pq"])
    }

    pub(super) fn is_parquet(&self) -> bool {
        matches!(self.format, Some("parquet" | "parq" | "pq"))
    }

    /// Flushes the buffers, and renames the temporary file to its destination.
    pub fn finish(self) -> Result<()> {
        let written = match self.sink {
            Sink::Plain(file) => Ok(file),
            Sink::Gzip(encoder) => encoder.finish(),
            Sink::Zstd(encoder) => encoder.finish(),
        };
        let flushed = written.and_then(|mut file| file.flush());
        let finished = flushed.and_then(|()| self.pending.map_or(Ok(()), PendingFile::commit));
        finished.map_err(|source| Error::Io { path: self.path, source })
    }

    /// The lower-case extension before any compression suffix, such as `csv` for `a.CSV.gz`.
    pub(super) fn get_extension(&self) -> String {
        strip_compression_suffix(&self.path)
            .rsplit_once('.')
            .map_or("", |(_, suffix)| suffix)
            .to_owned()
    }

    pub(super) fn convert_io_error(&self, source: io::Error) -> Error {
        Error::Io { path: self.path.clone(), source }
    }

    /// Writes bytes as they are. Unlike [`Write`], its error names the file.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|cause| self.convert_io_error(cause))
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Plain(writer) => writer,
            Sink::Gzip(writer) => writer,
            Sink::Zstd(writer) => writer,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl std::fmt::Debug for Output {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Output").field(&self.path).finish()
    }
}

fn is_same_file(input: &Path, output: &Path) -> bool {
    #[cfg(unix)]
    let get_file_id = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino()))
    };
    #[cfg(not(unix))]
    let get_file_id = |path: &Path| fs::canonicalize(path);
    let paths = (fs::canonicalize(input), fs::canonicalize(output));
    // A directory is read with all its parts.
    matches!(paths, (Ok(input), Ok(output)) if output.starts_with(&input))
        || matches!((get_file_id(input), get_file_id(output)), (Ok(input), Ok(output)) if input == output)
}
