//! The ledger: a file in memory where a process lists its live IPC handles, for openers to read.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use ur_sys::*;

use super::process::{STALE, this_process};
use crate::error::{Error, Result, ensure};

const LINE_BYTES: u64 = size_of::<u64>() as u64;

/// Where a handle is listed, and the value that is written there while the handle is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub process: i32,
    pub ledger: RawFd,
    /// The offset in the ledger.
    pub line: u64,
    /// Random, and never zero, which marks a free line.
    pub stamp: u64,
}

impl Entry {
    /// Fails unless `ledger` still lists the handle.
    pub fn confirm(&self, ledger: &File) -> Result {
        let mut line = [0; LINE_BYTES as usize];
        let listed = ledger
            .read_exact_at(&mut line, self.line)
            .is_ok_and(|()| line == self.stamp.to_le_bytes());
        ensure(listed, UR_RESULT_ERROR_INVALID_VALUE, STALE)
    }
}

struct Ledger {
    file: File,
    process: i32,
    /// Lines to reuse, and the end of the file.
    free: Mutex<(Vec<u64>, u64)>,
}

fn exhausted(error: impl std::fmt::Display) -> Error {
    Error::new(
        UR_RESULT_ERROR_OUT_OF_RESOURCES,
        format!("cannot list the IPC handle: {error}"),
    )
}

impl Ledger {
    /// This process's ledger. A forked child starts its own.
    fn current() -> Result<Arc<Self>> {
        static CURRENT: Mutex<Option<Arc<Ledger>>> = Mutex::new(None);
        let process = this_process();
        let mut current = CURRENT.lock();
        if let Some(ledger) = current.as_ref().filter(|ledger| ledger.process == process) {
            return Ok(Arc::clone(ledger));
        }
        let file = memfd_create(c"memcts-ipc-ledger", MemfdFlags::CLOEXEC)
            .map_err(exhausted)?
            .into();
        Ok(Arc::clone(current.insert(Arc::new(Self {
            file,
            process,
            free: Mutex::default(),
        }))))
    }
}

/// A handle's line in the ledger, erased when dropped.
pub struct Line {
    ledger: Arc<Ledger>,
    offset: u64,
    stamp: u64,
}

impl Line {
    pub fn new() -> Result<Self> {
        let ledger = Ledger::current()?;
        let offset = {
            let (free, end) = &mut *ledger.free.lock();
            free.pop()
                .unwrap_or_else(|| std::mem::replace(end, *end + LINE_BYTES))
        };
        // Each `RandomState` has a key of its own.
        let stamp = RandomState::new().hash_one(ledger.process).max(1);
        let line = Self {
            ledger,
            offset,
            stamp,
        };
        line.write(stamp).map_err(exhausted)?;
        Ok(line)
    }

    pub fn entry(&self) -> Entry {
        Entry {
            process: self.ledger.process,
            ledger: self.ledger.file.as_raw_fd(),
            line: self.offset,
            stamp: self.stamp,
        }
    }

    fn write(&self, stamp: u64) -> std::io::Result<()> {
        self.ledger
            .file
            .write_all_at(&stamp.to_le_bytes(), self.offset)
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        // Overwriting a line that exists needs no memory, so cannot fail.
        let _ = self.write(0);
        self.ledger.free.lock().0.push(self.offset);
    }
}
