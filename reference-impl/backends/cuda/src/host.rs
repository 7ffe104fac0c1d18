//! Imported and registered host memory. Both are pinned in place by `cuMemHostRegister`.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fs;

use cudarc::driver::sys::{
    CU_MEMHOSTREGISTER_DEVICEMAP, CU_MEMHOSTREGISTER_PORTABLE, CU_MEMHOSTREGISTER_READ_ONLY,
};
use memcts_backend::{Access, Error, ErrorKind, Memory, Result};
use parking_lot::{Mutex, RwLock};

use crate::driver::{api, cu};
use crate::gpu::Gpu;
use crate::usm::blame_host;

/// The pinned ranges, by address. Pinning is process-wide, so contexts that register the same
/// range share it.
static PINNED: RwLock<BTreeMap<usize, Pinned>> = RwLock::new(BTreeMap::new());
/// Held while a range is pinned or unpinned. That is slow, and holding `PINNED` instead would block
/// copies meanwhile.
static CHANGING: Mutex<()> = Mutex::new(());

struct Pinned {
    size: usize,
    access: Access,
    users: usize,
}

/// How many bytes from `address` on lie in the registered range that holds it.
pub(crate) fn registered_from(address: usize) -> Option<usize> {
    let pinned = PINNED.read();
    let (start, range) = pinned.range(..=address).next_back()?;
    (start + range.size)
        .checked_sub(address)
        .filter(|&left| left > 0)
}

/// Pins a range for every GPU. One of them has been entered.
///
/// # Safety
/// The range stays mapped until it is unpinned.
pub(crate) unsafe fn pin(address: usize, size: usize, access: Access) -> Result<()> {
    let mut flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    if access != Access::ReadWrite {
        flags |= CU_MEMHOSTREGISTER_READ_ONLY;
    }
    // SAFETY: the caller keeps the range mapped.
    unsafe { cu!(cuMemHostRegister_v2(address as *mut c_void, size, flags)) }.map_err(blame_host)
}

/// One context's use of a pinned range.
pub(crate) struct PinnedRange {
    gpu: &'static Gpu,
    address: usize,
}

impl PinnedRange {
    /// Registers through `gpu`, which has been entered.
    ///
    /// # Safety
    /// The range stays mapped until the result is dropped.
    pub(crate) unsafe fn new(
        gpu: &'static Gpu,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<Self> {
        let _changing = CHANGING.lock();
        if let Some(pinned) = PINNED.write().get_mut(&address)
            && (pinned.size, pinned.access) == (size, access)
        {
            pinned.users += 1;
            return Ok(Self { gpu, address });
        }
        // Read-only is a promise that kernels will not write, so pinning for writing also keeps it.
        let widened = access != Access::ReadWrite && !gpu.pins_read_only();
        let pinned_for = if widened { Access::ReadWrite } else { access };
        // SAFETY: the caller keeps the range mapped.
        unsafe { pin(address, size, pinned_for) }.map_err(|error| match error.kind {
            ErrorKind::InvalidValue if widened => Error::new(ErrorKind::Unsupported,
                "this GPU cannot pin host memory for reading only, and these pages cannot be pinned for writing"),
            _ => explain(error, address),
        })?;
        let pinned = Pinned {
            size,
            access,
            users: 1,
        };
        PINNED.write().insert(address, pinned);
        Ok(Self { gpu, address })
    }
}

impl Memory for PinnedRange {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for PinnedRange {
    fn drop(&mut self) {
        let _changing = CHANGING.lock();
        let mut pinned = PINNED.write();
        if let Some(range) = pinned.get_mut(&self.address)
            && range.users > 1
        {
            range.users -= 1;
            return;
        }
        pinned.remove(&self.address);
        drop(pinned);
        // This waits for the device, and cannot be put off: the application may unmap the range
        // next, and a new mapping there would be taken for the old pages.
        if self.gpu.enter().is_ok() {
            // SAFETY: the range was pinned, and this was its last user.
            unsafe { api::cuMemHostUnregister(self.address as *mut c_void) };
        }
    }
}

/// The driver says only "invalid value" when Linux refuses to pin a file's pages for writing.
fn explain(error: Error, address: usize) -> Error {
    let maps = || fs::read_to_string("/proc/self/maps").unwrap_or_default();
    if error.kind == ErrorKind::InvalidValue && is_writable_shared_file(&maps(), address) {
        let message = "Linux does not let a driver pin a writable shared mapping of a disk file; \
                       map the file privately or read-only, or keep it on tmpfs";
        return Error::unavailable(message);
    }
    error
}

fn is_writable_shared_file(maps: &str, address: usize) -> bool {
    let holds = |line: &str| {
        let mut fields = line.split_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let [start, end] = [start, end].map(|number| usize::from_str_radix(number, 16).ok());
        let (permissions, path) = (fields.next()?, fields.nth(3)?);
        let in_memory = ["/memfd:", "/dev/", "/SYSV"].map(|prefix| path.starts_with(prefix));
        let on_disk = path.starts_with('/') && !in_memory.contains(&true);
        Some((start?..end?).contains(&address) && permissions == "rw-s" && on_disk)
    };
    maps.lines().any(|line| holds(line) == Some(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_writable_shared_mapping_of_a_disk_file_excuses_a_refusal() {
        let maps = "1000-2000 rw-s 00000000 fe:00 12    /tmp/a file (deleted)\n\
                    2000-3000 rw-p 00000000 fe:00 12    /tmp/private\n\
                    3000-4000 r--s 00000000 fe:00 12    /tmp/read-only\n\
                    4000-5000 rw-s 00000000 00:01 13    /memfd:x (deleted)\n\
                    5000-6000 rw-s 00000000 00:01 14    /dev/zero (deleted)\n\
                    6000-7000 rw-p 00000000 00:00 0\n";
        let excused = (0..8).filter(|page| is_writable_shared_file(maps, page * 0x1000));
        assert_eq!(excused.collect::<Vec<_>>(), [1]);
    }
}
