//! Copies of rows and slices.

use crate::Place;

/// One end of a copy of rows and slices.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Pitched<'a> {
    /// The first byte that is copied.
    pub start: Place<'a>,
    /// The bytes from one row to the next. No row is longer.
    pub row_pitch: usize,
    /// The bytes from one slice to the next: a multiple of `row_pitch`, with room for every row.
    pub slice_pitch: usize,
}

impl<'a> Pitched<'a> {
    /// Rows from `start` on, with these pitches.
    pub fn new(start: Place<'a>, row_pitch: usize, slice_pitch: usize) -> Self {
        Self {
            start,
            row_pitch,
            slice_pitch,
        }
    }

    /// Where a row of a slice starts.
    pub fn row(self, row: usize, slice: usize) -> Place<'a> {
        (self.start).plus(row * self.row_pitch + slice * self.slice_pitch)
    }
}

/// How much a copy of rows and slices moves. No field is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// Bytes in a row.
    pub bytes: usize,
    /// Rows in a slice.
    pub rows: usize,
    /// Slices.
    pub slices: usize,
}

impl Extent {
    /// `slices` slices of `rows` rows of `bytes` bytes.
    pub fn new(bytes: usize, rows: usize, slices: usize) -> Self {
        Self {
            bytes,
            rows,
            slices,
        }
    }
}
