//! Exporting and importing memory as file descriptors.
//!
//! The bytes of Level Zero's own IPC handles are opaque and mean different things to different
//! drivers, so they could not tell the front which descriptor an opener needs.

use std::ffi::c_void;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use level_zero_sys::*;
use memcts_backend::{Error, ErrorKind, Export, Import, Result};
use parking_lot::Mutex;

pub(crate) const DESCRIPTOR_TYPE: ze_external_memory_type_flags_t =
    ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD;

/// Chained to a creation, makes the object exportable.
pub(crate) fn exportable() -> ze_external_memory_export_desc_t {
    ze_external_memory_export_desc_t {
        flags: DESCRIPTOR_TYPE,
        ..Default::default()
    }
}

/// Chained to a creation, makes it open `import`, which must stay alive until then.
pub(crate) fn importing(import: &Import) -> Result<ze_external_memory_import_fd_t> {
    let fd = import.descriptor.as_ref().ok_or_else(missing)?.as_raw_fd();
    Ok(ze_external_memory_import_fd_t {
        flags: DESCRIPTOR_TYPE,
        fd,
        ..Default::default()
    })
}

/// The one descriptor that the driver exports for an object, to be dropped after the object.
///
/// Intel's driver leaves it to us to close, yet answers every later query with the same number.
#[derive(Default)]
pub(crate) struct Descriptor(Mutex<Option<OwnedFd>>);

impl Descriptor {
    /// A duplicate. `query` asks for the object's properties, with its argument as their `pNext`.
    pub(crate) fn export(&self, query: impl FnOnce(*mut c_void) -> Result<()>) -> Result<Export> {
        let mut kept = self.0.lock();
        let descriptor = match &mut *kept {
            Some(descriptor) => descriptor,
            empty => empty.insert(ask(query)?),
        };
        duplicate(descriptor)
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

pub(crate) fn duplicate(descriptor: &impl AsFd) -> Result<Export> {
    let failed = |error| Error::new(ErrorKind::OutOfResources, format!("dup: {error}"));
    descriptor
        .as_fd()
        .try_clone_to_owned()
        .map(Export::from)
        .map_err(failed)
}

pub(crate) fn missing() -> Error {
    Error::new(ErrorKind::InvalidValue, "the handle holds no descriptor")
}
