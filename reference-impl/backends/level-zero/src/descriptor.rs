//! Exporting and importing memory as file descriptors.
//!
//! The bytes of Level Zero's own IPC handles are opaque and mean different things to different
//! drivers, so they could not tell the front which descriptor an opener needs.

use std::ffi::c_void;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use level_zero_sys::*;
use memcts_backend::{Error, ErrorKind, Export, Result};
use parking_lot::Mutex;

pub(crate) const DESCRIPTOR_TYPE: ze_external_memory_type_flags_t =
    ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD;

/// The extension that makes newly created memory exportable.
pub(crate) fn exportable() -> ze_external_memory_export_desc_t {
    ze_external_memory_export_desc_t {
        flags: DESCRIPTOR_TYPE,
        ..Default::default()
    }
}

/// The extension that makes a call that creates memory open `descriptor` instead. The descriptor
/// must stay open until that call returns.
pub(crate) fn importing(descriptor: &OwnedFd) -> ze_external_memory_import_fd_t {
    ze_external_memory_import_fd_t {
        flags: DESCRIPTOR_TYPE,
        fd: descriptor.as_raw_fd(),
        ..Default::default()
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
