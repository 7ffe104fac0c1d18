//! Copies and fills.

use std::ptr;

use crate::page_table::Bus;
use crate::{Access, Address, Fault};

/// One side of a copy of rows and slices.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    /// Of the first byte copied.
    pub address: Address,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Strided {
    /// The same layout, starting at `[byte, row, slice]`.
    #[must_use]
    pub fn at(self, [byte, row, slice]: [usize; 3]) -> Self {
        let offset = byte + row * self.row_pitch + slice * self.slice_pitch;
        Self {
            address: self.address.wrapping_add(offset as u64),
            ..self
        }
    }
}

impl Bus<'_> {
    pub fn copy(&self, mut to: Address, mut from: Address, mut len: usize) -> Result<(), Fault> {
        while len > 0 {
            let source = self.translate(from, len, Access::ReadOnly)?;
            let target = self.translate(to, source.len, Access::ReadWrite)?;
            source.with(|source| {
                target.with(|host| match (source, host) {
                    // SAFETY: both spans hold at least `target.len` bytes.
                    (Some(source), Some(host)) => unsafe { ptr::copy(source, host, target.len) },
                    // SAFETY: the span holds that many bytes.
                    (None, Some(host)) => unsafe { ptr::write_bytes(host, 0, target.len) },
                    (_, None) => {}
                })
            });
            to = to.wrapping_add(target.len as u64);
            from = from.wrapping_add(target.len as u64);
            len -= target.len;
        }
        Ok(())
    }

    pub fn copy_region(
        &self,
        to: Strided,
        from: Strided,
        [bytes, rows, slices]: [usize; 3],
    ) -> Result<(), Fault> {
        let dense = to.row_pitch == bytes && from.row_pitch == bytes;
        let (bytes, rows) = if dense {
            (bytes * rows, 1)
        } else {
            (bytes, rows)
        };
        for slice in 0..slices {
            for row in 0..rows {
                self.copy(
                    to.at([0, row, slice]).address,
                    from.at([0, row, slice]).address,
                    bytes,
                )?;
            }
        }
        Ok(())
    }

    pub fn fill(&self, to: Address, pattern: &[u8], len: usize) -> Result<(), Fault> {
        if pattern.is_empty() {
            return Ok(());
        }
        // Whole repeats that fit in the first-level cache, so that the loop is a few long copies.
        let block = pattern.repeat(len.min(16 << 10).div_ceil(pattern.len()));
        self.walk(to, len, Access::ReadWrite, |offset, len, host| {
            let Some(host) = host else { return };
            let mut done = 0;
            while done < len {
                let rest = &block[(offset + done) % pattern.len()..];
                let count = rest.len().min(len - done);
                // SAFETY: `done + count` is within the span, and `block` is not device memory.
                unsafe { ptr::copy_nonoverlapping(rest.as_ptr(), host.add(done), count) };
                done += count;
            }
        })
    }

    pub fn read<const N: usize>(&self, from: Address) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.walk(from, N, Access::ReadOnly, |offset, len, host| {
            let Some(host) = host else { return };
            for (index, byte) in bytes[offset..offset + len].iter_mut().enumerate() {
                // SAFETY: the span holds `len` bytes. The read is volatile as the host may be writing.
                *byte = unsafe { host.add(index).read_volatile() };
            }
        })?;
        Ok(bytes)
    }

    pub fn write(&self, to: Address, bytes: &[u8]) -> Result<(), Fault> {
        self.walk(to, bytes.len(), Access::ReadWrite, |offset, len, host| {
            if let Some(host) = host {
                // SAFETY: the span holds `len` bytes, and `bytes` is not device memory.
                unsafe { ptr::copy_nonoverlapping(bytes[offset..].as_ptr(), host, len) };
            }
        })
    }
}
