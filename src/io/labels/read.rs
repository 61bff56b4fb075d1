//! Reading labels and values: dispatch on the file format.

use std::path::Path;

#[cfg(feature = "parquet")]
use super::batches;
use super::collect::TargetKind;
use super::parsed::Labels;
use super::{arrays, tables};
use crate::io::input::Input;
use crate::io::options::ReadOptions;
#[cfg(feature = "parquet")]
use crate::io::parquet::open_parquet;
use crate::io::{npy, npz};
use crate::util::error::Result;

/// Reads labels: a text or Parquet table with a node column, one label per row, a NumPy array or a SNAP
/// community file. The path `-` is standard input. See the [module](crate::io) for an example.
pub fn read_labels(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Labels> {
    read_targets(Input::open(path.as_ref(), &options.progress)?, TargetKind::Labels, options)
}

/// Reads real values, from the same kinds of file as [`read_labels`].
///
/// ```
/// use propagraph::io::{ReadOptions, read_graph, read_values};
/// # let directory = tempfile::tempdir()?;
/// # let (roads, prices) = (directory.path().join("roads.csv"), directory.path().join("prices.csv"));
/// std::fs::write(&roads, "from,to\nUlm,Bonn\nBonn,Kiel\n")?;
/// std::fs::write(&prices, "town;price\nKiel;2,5\nBonn;\n")?;
///
/// let options = ReadOptions::default();
/// let seeds = read_values(prices, &options)?.match_to(&mut read_graph(roads, &options)?)?;
/// assert_eq!((seeds.nodes(), seeds.values()), (&[2][..], &[2.5][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_values(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Labels> {
    read_targets(Input::open(path.as_ref(), &options.progress)?, TargetKind::Values, options)
}

fn read_targets(input: Input, target_kind: TargetKind, options: &ReadOptions) -> Result<Labels> {
    #[cfg(feature = "parquet")]
    if input.is_parquet() {
        return batches::read(open_parquet(input)?, target_kind, options);
    }
    if input.starts_with(npy::MAGIC) {
        arrays::read(
            npy::NpyReader::open(input.reader, &input.origin)?,
            &input.origin,
            target_kind,
            options,
        )
    } else if input.starts_with(npz::MAGIC) && input.origin.get_base_name().ends_with(".npz") {
        let origin = input.origin.clone();
        let bytes = input.into_bytes()?;
        let mut archive = npz::Archive::open(bytes.as_slice(), &origin)?;
        arrays::read(archive.open_array(&["labels", "y", "values"])?, &origin, target_kind, options)
    } else {
        tables::read(input, target_kind, options)
    }
}
