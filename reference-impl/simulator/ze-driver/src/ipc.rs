//! The bytes of IPC handles, and the descriptors that they name.

use std::ffi::c_char;
use std::os::fd::{BorrowedFd, IntoRawFd, OwnedFd, RawFd};

use level_zero_sys::*;
use memcts_soft_device::Memory;
use memcts_ze_options::Options;
use parking_lot::Mutex;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::boundary::c_field;
use crate::refusal::{Outcome, Refusal, require};

type Bytes = [c_char; ZE_MAX_IPC_HANDLE_SIZE];

/// Which call made a handle.
#[derive(Clone, Copy)]
pub enum Kind {
    Memory = 0x6d65_6d4d,
    Event = 0x6d65_6d45,
}

/// An IPC handle. The descriptor comes first, as in Intel's driver: UMF relies on that, and
/// replaces it with a duplicate before it opens memory from another process.
pub struct IpcHandle {
    pub descriptor: RawFd,
    pub process: u32,
    /// For memory, the exporter's address. For a one-way event, the signal.
    pub detail: u64,
}

impl IpcHandle {
    pub fn encode(&self, kind: Kind) -> Bytes {
        let words = [
            self.descriptor as u32,
            self.process,
            self.detail as u32,
            (self.detail >> 32) as u32,
            kind as u32,
        ];
        c_field(words.map(u32::to_ne_bytes).as_flattened())
    }

    pub fn decode(bytes: &Bytes, kind: Kind) -> Outcome<Self> {
        let word = |index: usize| {
            u32::from_ne_bytes(std::array::from_fn(|byte| bytes[4 * index + byte] as u8))
        };
        require(word(4) == kind as u32, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
        Ok(Self {
            descriptor: word(0) as RawFd,
            process: word(1),
            detail: u64::from(word(2)) | u64::from(word(3)) << 32,
        })
    }

    /// Duplicates the descriptor out of the process that made the handle.
    pub fn fetch(&self) -> Outcome<OwnedFd> {
        if self.process == std::process::id() {
            return duplicate(self.descriptor);
        }
        let process = i32::try_from(self.process)
            .ok()
            .and_then(Pid::from_raw)
            .ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
        pidfd_open(process, PidfdFlags::empty())
            .and_then(|process| pidfd_getfd(process, self.descriptor, PidfdGetfdFlags::empty()))
            .map_err(|errno| {
                Refusal::because(
                    ZE_RESULT_ERROR_INVALID_ARGUMENT,
                    format_args!("pidfd_getfd: {errno}"),
                )
            })
    }
}

/// The descriptor that `ze_external_memory_export_fd_t` hands out. Like Intel's driver, this one
/// remembers the number, and neither closes it nor notices when the application does.
#[derive(Default)]
pub struct ExternalDescriptor(Mutex<Option<RawFd>>);

impl ExternalDescriptor {
    pub fn get(&self, memory: &Memory, options: Options) -> Outcome<RawFd> {
        let mut remembered = self.0.lock();
        Ok(match *remembered {
            Some(number) if !options.fresh_descriptors => number,
            _ => *remembered.insert(memory.export()?.try_clone_to_owned()?.into_raw_fd()),
        })
    }
}

/// A descriptor that the application gave to an import. Dropping this closes the number, whatever
/// it has come to mean by then.
pub struct ImportedDescriptor(pub RawFd);

impl Drop for ImportedDescriptor {
    fn drop(&mut self) {
        unsafe extern "C" {
            fn close(descriptor: RawFd) -> i32;
        }
        // SAFETY: none is promised. Intel's driver takes the number for its own, and an application
        // that has closed it meanwhile must see the same damage here.
        unsafe { close(self.0) };
    }
}

/// Duplicates a descriptor that the application keeps.
pub fn duplicate(descriptor: RawFd) -> Outcome<OwnedFd> {
    const AFTER_STDERR: RawFd = 3;
    duplicate_from(descriptor, AFTER_STDERR)
}

/// Like [`duplicate`], but the duplicate is numbered `lowest` or above if the process's limit allows.
pub fn duplicate_from(descriptor: RawFd, lowest: RawFd) -> Outcome<OwnedFd> {
    require(descriptor >= 0, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    // SAFETY: it is only duplicated, which fails cleanly when the number is not open.
    let borrowed = unsafe { BorrowedFd::borrow_raw(descriptor) };
    rustix::io::fcntl_dupfd_cloexec(borrowed, lowest)
        .or_else(|_| borrowed.try_clone_to_owned())
        .map_err(|error| Refusal::because(ZE_RESULT_ERROR_INVALID_ARGUMENT, error))
}
