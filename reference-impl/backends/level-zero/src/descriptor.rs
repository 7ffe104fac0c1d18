//! Exporting and importing memory as file descriptors.
//!
//! The bytes of Level Zero's own IPC handles are opaque and mean different things to different
//! drivers, so they could not tell the front which descriptor an opener needs.

use std::ffi::c_void;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};

use level_zero_sys::*;
use memcts_backend::{Error, ErrorKind, Export, Result};
use parking_lot::Mutex;
use rustix::fs::fstat;
use rustix::io::fcntl_dupfd_cloexec;

pub(crate) const DESCRIPTOR_TYPE: ze_external_memory_type_flags_t =
    ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD;

/// The extension that makes newly created memory exportable.
pub(crate) fn exportable() -> ze_external_memory_export_desc_t {
    ze_external_memory_export_desc_t {
        flags: DESCRIPTOR_TYPE,
        ..Default::default()
    }
}

/// A duplicate of a descriptor, for the driver to import.
///
/// Level Zero does not say who closes it. Intel's driver closes it at once for USM, closes it with
/// the object for physical memory, and before March 2026 left that of USM to the caller. So a loan
/// is closed only if its number still names the same file.
pub(crate) struct Loan {
    number: RawFd,
    file: FileId,
}

/// A file's device and inode.
type FileId = (u64, u64);

fn file_id(descriptor: impl AsFd) -> rustix::io::Result<FileId> {
    fstat(descriptor).map(|status| (status.st_dev, status.st_ino))
}

/// Held while the driver may close a loan, so that no other loan of the file takes its number.
static LENDING: Mutex<()> = Mutex::new(());

impl Loan {
    /// Above the numbers that other threads are given meanwhile, since those are the lowest free.
    const FIRST_NUMBER: RawFd = 512;

    /// Calls `create` with the extension that makes a creation open `source`. The loan is returned
    /// if the driver has left it open.
    pub(crate) fn lend<T>(
        source: &OwnedFd,
        create: impl FnOnce(&ze_external_memory_import_fd_t) -> Result<T>,
    ) -> Result<(T, Option<Self>)> {
        let failed = |error| Error::system("dup", error);
        let _lending = LENDING.lock();
        let file = file_id(source).map_err(failed)?;
        let number = fcntl_dupfd_cloexec(source, Self::FIRST_NUMBER)
            .or_else(|_| fcntl_dupfd_cloexec(source, 0))
            .map_err(failed)?
            .into_raw_fd();
        let loan = Self { number, file };
        let created = create(&ze_external_memory_import_fd_t {
            flags: DESCRIPTOR_TYPE,
            fd: number,
            ..Default::default()
        })?;
        Ok((created, Some(loan).filter(Self::is_open)))
    }

    /// Ends the loan after `destroy` has destroyed its object.
    pub(crate) fn end(self, destroy: impl FnOnce()) {
        let _lending = LENDING.lock();
        destroy();
        drop(self);
    }

    fn is_open(&self) -> bool {
        // SAFETY: the number is only asked about, which fails cleanly when it is not open.
        file_id(unsafe { BorrowedFd::borrow_raw(self.number) }) == Ok(self.file)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the number is still the duplicate that `lend` made.
            drop(unsafe { OwnedFd::from_raw_fd(self.number) });
        }
    }
}

/// The one descriptor that the driver exports for an object, to be dropped after the object.
///
/// We must close it, yet Intel's driver answers every later query with the same number.
#[derive(Default)]
pub(crate) struct Descriptor(Mutex<Option<OwnedFd>>);

impl Descriptor {
    /// Exports a duplicate. `query` must ask for the object's properties, with its argument as
    /// `pNext`.
    pub(crate) fn export(&self, query: impl FnOnce(*mut c_void) -> Result<()>) -> Result<Export> {
        let mut kept = self.0.lock();
        let descriptor = match &mut *kept {
            Some(descriptor) => descriptor,
            empty => empty.insert(ask(query)?),
        };
        Export::duplicate(descriptor)
    }
}

fn ask(query: impl FnOnce(*mut c_void) -> Result<()>) -> Result<OwnedFd> {
    let mut answer = ze_external_memory_export_fd_t {
        flags: DESCRIPTOR_TYPE,
        fd: -1,
        ..Default::default()
    };
    query((&raw mut answer).cast())?;
    if answer.fd < 0 {
        return Err(Error::new(
            ErrorKind::Driver,
            "the driver exported no descriptor",
        ));
    }
    // SAFETY: the first answer for an object is a new descriptor, which the driver never closes.
    Ok(unsafe { OwnedFd::from_raw_fd(answer.fd) })
}
