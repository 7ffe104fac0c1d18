//! IPC handles: what Get makes, Put ends and Open checks.
//!
//! A handle names the exporting process and a descriptor in it, which the opener duplicates. But a
//! descriptor's number is soon reused, so each handle also has a line in its exporter's ledger until it
//! is put. The opener reads that line before and after it duplicates the descriptor: a handle that is
//! stale, or goes stale meanwhile, is refused, and never opens another object.

mod ledger;
mod process;
mod wire;

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, OwnedFd};

use memcts_backend::{Export, Import};
use parking_lot::Mutex;
use ur_sys::*;

pub use self::wire::{Kind, Subject};
use self::{ledger::Line, process::Exporter, wire::Handle};
use crate::boundary::{Address, Out};
use crate::context::Context;
use crate::error::{OrCode, Result, ensure};

/// A handle between Get and Put.
struct Live {
    /// Dropped first, so that the handle is stale before its descriptor's number is free.
    line: Option<Line>,
    descriptor: Option<OwnedFd>,
    kind: Kind,
    /// The USM allocation that it stands for, if any.
    allocation: Option<usize>,
    _bytes: Box<[u8]>,
}

/// The live handles of one context, by the address of their bytes.
#[derive(Default)]
pub struct Exports(Mutex<BTreeMap<usize, Live>>);

fn backend_of(context: &Context) -> u32 {
    context.devices[0].platform.adapter.ur_backend().0
}

/// Makes a handle. A USM handle names its `allocation`, so that freeing the allocation can revoke it.
pub fn get(
    context: &Context,
    subject: Subject,
    allocation: Option<usize>,
    export: Export,
    data: Out<*mut c_void>,
    size: Out<usize>,
) -> Result {
    let line = Line::new()?;
    let handle = Handle {
        subject,
        backend: backend_of(context),
        entry: line.entry(),
        descriptor: export.descriptor.as_ref().map(AsRawFd::as_raw_fd),
        payload: export.payload,
    };
    let mut bytes = handle.encode();
    let pointer = bytes.as_mut_ptr();
    let live = Live {
        line: Some(line),
        descriptor: export.descriptor,
        kind: subject.kind,
        allocation,
        _bytes: bytes,
    };
    context.exports.0.lock().insert(pointer as usize, live);
    size.set(wire::BYTES)?;
    data.set(pointer.cast())
}

/// Checks a handle and fetches its descriptor.
pub fn open(
    context: &Context,
    kind: Kind,
    data: Address,
    size: usize,
) -> Result<(Subject, Import)> {
    let invalid = UR_RESULT_ERROR_INVALID_VALUE;
    ensure(
        size == wire::BYTES,
        invalid,
        "the size is not that of an IPC handle",
    )?;
    let handle =
        Handle::decode(data.bytes(size)).or_code(invalid, "the bytes are not an IPC handle")?;
    ensure(
        handle.subject.kind == kind,
        invalid,
        "the IPC handle is for another kind of object",
    )?;
    ensure(
        handle.backend == backend_of(context),
        invalid,
        "the IPC handle is from another backend",
    )?;

    let exporter = Exporter::find(handle.entry.process)?;
    let ledger = exporter.duplicate(handle.entry.ledger)?.into();
    handle.entry.confirm(&ledger)?;
    let descriptor = handle
        .descriptor
        .map(|number| exporter.duplicate(number))
        .transpose()?;
    handle.entry.confirm(&ledger)?;

    let import = Import {
        descriptor,
        payload: handle.payload,
        size: handle.subject.size,
        at_home: exporter.is_this_process(),
    };
    Ok((handle.subject, import))
}

impl Exports {
    /// Ends a handle. `data` is looked up and never read, so a second Put is only an error.
    pub fn put(&self, kind: Kind, Address(data): Address) -> Result {
        let mut live = self.0.lock();
        let ours = live.get(&data).is_some_and(|handle| handle.kind == kind);
        let message = "the pointer is not a live IPC handle of this kind from this context";
        ensure(ours, UR_RESULT_ERROR_INVALID_VALUE, message)?;
        live.remove(&data);
        Ok(())
    }

    /// Makes the handles of a freed allocation stale. They can still be put.
    pub fn revoke(&self, allocation: usize) {
        for handle in self
            .0
            .lock()
            .values_mut()
            .filter(|handle| handle.allocation == Some(allocation))
        {
            handle.line = None;
            handle.descriptor = None;
        }
    }
}
