//! Decompresses a gzip file as `gzip -d` does: every member, and none of the padding after them.
//!
//! Of flate2's decoders, one stops in silence after the first member, and the other refuses the
//! zeros with which BSD's tar fills its last block.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

const FIRST_BYTE: u8 = 0x1f;

/// Holds the current member's decoder, or nothing at the end.
pub struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Gunzip<R> {
    pub fn new(file: R) -> Self {
        Self(Some(GzDecoder::new(file)))
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let size = member.read(buffer)?;
            if size > 0 || buffer.is_empty() {
                return Ok(size);
            }
            let has_more = member.get_mut().fill_buf()?.first() == Some(&FIRST_BYTE);
            let file = self.0.take().map(GzDecoder::into_inner);
            self.0 = file.filter(|_| has_more).map(GzDecoder::new);
        }
        Ok(0)
    }
}
