//! The part files of a directory, with the columns that Hive partitioning stores in their paths.

use std::fs;
use std::path::{Path, PathBuf};

use crate::util::error::{Error, Result};

/// Ends the recursion through a loop of symbolic links.
const MAX_DEPTH: usize = 24;

#[derive(Clone)]
pub(super) struct Part {
    pub path: PathBuf,
    /// The key and the value of each parent directory named `key=value`.
    pub partition: Vec<(String, Option<String>)>,
}

/// The files below `directory` in natural order (`part.2` before `part.10`).
pub(super) fn list_parts(directory: &Path) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    append_parts(Part { path: directory.into(), partition: Vec::new() }, 0, &mut parts)?;
    Ok(parts)
}

fn append_parts(parent: Part, depth: usize, parts: &mut Vec<Part>) -> Result<()> {
    let path = &parent.path;
    let reject = |problem: &str| {
        Err(Error::File { path: path.clone(), line: None, problem: problem.into() })
    };
    if depth > MAX_DEPTH {
        return reject("the subdirectories are nested too deeply: check for a loop of links");
    }
    let entries = fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<_> = entries.map_err(|source| Error::Io { path: path.clone(), source })?;
    names.sort_by_cached_key(|name| (build_natural_key(&name.to_string_lossy()), name.clone()));
    for name in names {
        let mut part = Part { path: path.join(&name), ..parent.clone() };
        let (name, is_directory) = (name.to_string_lossy(), part.path.is_dir());
        let pair = name.split_once('=').filter(|_| is_directory);
        if name == "_delta_log" {
            return reject(
                "this is a Delta Lake table, whose files may hold deleted rows: export it as Parquet",
            );
        } else if name.starts_with('.')
            || name.ends_with(".crc")
            || (name.starts_with('_') && pair.is_none())
        {
            continue;
        }
        part.partition.extend(pair.map(|(key, value)| {
            (
                decode_percent(key),
                (value != "__HIVE_DEFAULT_PARTITION__").then(|| decode_percent(value)),
            )
        }));
        if is_directory { append_parts(part, depth + 1, parts)? } else { parts.push(part) }
    }
    Ok(())
}

/// `name` with each run of digits padded to one length.
fn build_natural_key(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let pad =
        |run: &[u8]| if run[0].is_ascii_digit() { 20usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', pad(run)).chain(run.iter().copied())).collect()
}

fn decode_percent(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
