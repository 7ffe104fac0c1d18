//! The bytes of an IPC handle: little-endian 64-bit words, the backend's payload, and a checksum.

use std::os::fd::RawFd;

use memcts_backend::{PAYLOAD_BYTES, Payload};

use super::ledger::Entry;

/// Names the format, and changes with it.
const MAGIC: u64 = u64::from_le_bytes(*b"memcts\0\x01");
const WORDS: usize = 10;
const NO_DESCRIPTOR: u64 = u64::MAX;

/// The size of every handle.
pub const BYTES: usize = size_of::<([u64; WORDS], Payload, u64)>();

/// What a handle can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Usm,
    Physical,
    Event,
}

/// The object that a handle stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    pub kind: Kind,
    pub size: usize,
    /// How far into its allocation the exported pointer was.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handle {
    pub subject: Subject,
    pub backend: u32,
    pub entry: Entry,
    pub descriptor: Option<RawFd>,
    pub payload: Payload,
}

/// Catches damage before the bytes can name a process. Each step is a bijection, so a change to any
/// one word always shows. It is no defence against a forger: the kernel's ptrace check is.
fn checksum(body: &[u8]) -> [u8; 8] {
    let step = |sum: u64, word: &[u8; 8]| {
        sum.wrapping_add(u64::from_le_bytes(*word))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(29)
    };
    body.as_chunks().0.iter().fold(MAGIC, step).to_le_bytes()
}

impl Handle {
    pub fn encode(&self) -> Box<[u8]> {
        let words: [u64; WORDS] = [
            MAGIC,
            self.subject.kind as u64,
            self.subject.size as u64,
            self.subject.offset as u64,
            self.backend.into(),
            self.entry.process as u64,
            self.entry.ledger as u64,
            self.entry.line,
            self.entry.stamp,
            self.descriptor
                .map_or(NO_DESCRIPTOR, |number| number as u64),
        ];
        let mut bytes = Vec::with_capacity(BYTES);
        bytes.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        bytes.extend_from_slice(&self.payload);
        bytes.extend_from_slice(&checksum(&bytes));
        bytes.into()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, _) = bytes
            .split_last_chunk()
            .filter(|(body, sum)| checksum(body) == **sum)?;
        let (words, payload) = body.split_last_chunk::<PAYLOAD_BYTES>()?;
        let words: [[u8; 8]; WORDS] = words.as_chunks().0.try_into().ok()?;
        let [
            MAGIC,
            kind,
            size,
            offset,
            backend,
            process,
            ledger,
            line,
            stamp,
            descriptor,
        ] = words.map(u64::from_le_bytes)
        else {
            return None;
        };
        let kind = *[Kind::Usm, Kind::Physical, Kind::Event].get(kind as usize)?;
        Some(Self {
            subject: Subject {
                kind,
                size: size as usize,
                offset: offset as usize,
            },
            backend: backend as u32,
            entry: Entry {
                process: process.try_into().ok()?,
                ledger: ledger.try_into().ok()?,
                line,
                stamp,
            },
            descriptor: descriptor.try_into().ok(),
            payload: *payload,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(descriptor: Option<RawFd>) -> Handle {
        Handle {
            subject: Subject {
                kind: Kind::Physical,
                size: 5 << 30,
                offset: 12,
            },
            backend: 3,
            entry: Entry {
                process: 4321,
                ledger: 7,
                line: 2,
                stamp: 99,
            },
            descriptor,
            payload: std::array::from_fn(|index| index as u8),
        }
    }

    #[test]
    fn a_handle_survives_encoding() {
        for handle in [sample(Some(9)), sample(None)] {
            let bytes = handle.encode();
            assert_eq!(bytes.len(), BYTES);
            assert_eq!(Handle::decode(&bytes), Some(handle));
        }
    }

    #[test]
    fn every_flipped_bit_is_noticed() {
        for bit in 0..BYTES * 8 {
            let mut bytes = sample(Some(9)).encode();
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Handle::decode(&bytes), None, "bit {bit}");
        }
    }
}
