//! The `.pgmodel` format: a magic number, a version, the postcard encoding of a model, and a CRC-32.

use std::io::Read;
use std::path::Path;

use super::input::Input;
use super::output::Output;
use crate::table::{ModelParameters, TableModel};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

const MAGIC: &[u8; 8] = b"\x89PGMODEL";
const VERSION: u32 = 1;

impl TableModel {
    /// Writes the model to a file, which is replaced only once the new one is complete.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_to(Output::file(path)?)
    }

    /// [`TableModel::save`] to an output that was opened before the work.
    pub fn write_to(&self, mut output: Output) -> Result<()> {
        output.write_bytes(&self.to_bytes())?;
        output.finish()
    }

    /// Reads a model file. It holds only numbers and text, so loading it runs no code.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let mut input = Input::open(path.as_ref(), &Progress::new())?;
        let mut bytes = Vec::new();
        // Any other file is rejected by its first bytes, however large it is.
        if input.starts_with(MAGIC) {
            let result = input.reader.read_to_end(&mut bytes);
            result.map_err(|source| Error::Io { path: path.as_ref().into(), source })?;
        }
        Self::from_bytes(&bytes).map_err(|error| input.origin.build_error(error))
    }

    /// The content of a model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(&self.0, header).expect("every length is known");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The model whose file has this content. Fails if it is damaged or from a later version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let build_error =
            |problem: &str| Error::Malformed { what: "the model", problem: problem.into() };
        let rest = bytes
            .strip_prefix(MAGIC)
            .ok_or_else(|| build_error("it does not start as a .pgmodel file does"))?;
        let parts = rest
            .split_first_chunk()
            .and_then(|(version, rest)| Some((version, rest.split_last_chunk()?)));
        let (version, (payload, checksum)) = parts.ok_or_else(|| build_error("it is truncated"))?;
        if crc32fast::hash(&bytes[..bytes.len() - checksum.len()]) != u32::from_le_bytes(*checksum)
        {
            return Err(build_error("its checksum does not match, so it is damaged or truncated"));
        }
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(Error::Unsupported(format!(
                "the model has format version {version}, and this release reads version {VERSION}: upgrade propagraph"
            ).into()));
        }
        match postcard::take_from_bytes::<ModelParameters>(payload) {
            Ok((parameters, [])) if parameters.is_consistent() => Ok(Self(parameters)),
            Ok(_) => Err(build_error("the sizes of its parts do not agree")),
            Err(cause) => Err(build_error(&cause.to_string())),
        }
    }
}
