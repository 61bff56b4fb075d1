//! NumPy `.npz` files: zip archives of `.npy` arrays.

use std::io::Cursor;

use zip::ZipArchive;

use super::input::InputOrigin;
use super::names::format_examples;
use super::npy::NpyReader;
use crate::util::error::{Error, Result};

pub(crate) const MAGIC: &[u8] = b"PK\x03\x04";

/// An archive in memory or memory-mapped. Each clone can read one array at a time.
#[derive(Clone)]
pub(crate) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    origin: &'a InputOrigin,
}

fn convert_zip_error(origin: &InputOrigin, cause: zip::result::ZipError) -> Error {
    origin.build_error(format!("the archive is cut short or damaged: {cause}"))
}

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8], origin: &'a InputOrigin) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes))
            .map_err(|cause| convert_zip_error(origin, cause))?;
        Ok(Self { zip, origin })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.find_member(name).is_some()
    }

    fn find_member(&self, name: &str) -> Option<usize> {
        self.zip.index_for_name(&format!("{name}.npy"))
    }

    /// The first of the named arrays that the archive has.
    pub fn open_array(&mut self, names: &[&str]) -> Result<NpyReader<'_>> {
        let Some(index) = names.iter().find_map(|name| self.find_member(name)) else {
            return Err(self.origin.build_error(format!(
                "the archive has no array \"{}\", only {}",
                names[0],
                self.format_member_names()
            )));
        };
        let member =
            self.zip.by_index(index).map_err(|cause| convert_zip_error(self.origin, cause))?;
        NpyReader::open(Box::new(member), self.origin)
    }

    /// The string that an array holds, if the archive has that array.
    pub fn read_text(&mut self, name: &str) -> Result<Option<String>> {
        let mut content = None;
        if self.contains(name) {
            self.open_array(&[name])?.for_each_text(&mut |text| {
                content = Some(text.to_owned());
                Ok(())
            })?;
        }
        Ok(content)
    }

    pub fn list_arrays(&self) -> Vec<String> {
        let names = self.zip.file_names().flatten();
        names.filter_map(|name| name.strip_suffix(".npy").map(String::from)).collect()
    }

    /// The first three member names, for a message.
    pub fn format_member_names(&self) -> String {
        format_examples(self.zip.file_names().flatten())
    }
}
