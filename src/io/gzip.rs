//! A gzip decoder that accepts zero padding after a member, as `gzip -d` does.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

const BUFFER_SIZE: usize = 32 << 10;

/// Decodes concatenated members. `member` is `None` at the end of the input.
pub(super) struct PaddedGzDecoder<R> {
    member: Option<GzDecoder<BufReader<R>>>,
}

impl<R: Read> PaddedGzDecoder<R> {
    pub fn new(reader: R) -> Self {
        Self { member: Some(GzDecoder::new(BufReader::with_capacity(BUFFER_SIZE, reader))) }
    }
}

impl<R: Read> Read for PaddedGzDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_next = skip_zeros(member.get_mut())?;
            let finished = self.member.take().filter(|_| has_next);
            self.member = finished.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Consumes zero bytes, and returns whether any other byte follows.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = reader.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zero_count => reader.consume(zero_count),
        }
    }
}
