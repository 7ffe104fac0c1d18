//! Reading files that people and other systems have saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The byte order mark, which Windows editors put in front of a file.
pub(crate) const BOM: char = '\u{feff}';

/// The content of a file or pipe, unless it is longer than `limit`.
pub(crate) fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        let message = format!("it is larger than the limit of {} MiB", limit >> 20);
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    };
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > limit {
        return Err(too_large());
    }
    let mut content = Vec::with_capacity(length as usize);
    if file.take(limit + 1).read_to_end(&mut content)? as u64 > limit {
        return Err(too_large());
    }
    Ok(content)
}

/// The text of `bytes` if they start with the mark of UTF-16, as files from PowerShell do.
pub(crate) fn from_utf16(bytes: &[u8]) -> Option<String> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return None,
    };
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Some(String::from_utf16_lossy(&units))
}
