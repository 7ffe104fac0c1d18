//! The application's own memory, made known to the devices.

use std::ffi::c_void;
use std::ops::Range;

use rustix::mm::{self, Advice, MsyncFlags};

use crate::{Access, Address, Error, Machine, page_size};

/// What devices may do with a [`HostRange`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAccess {
    /// An import: it serves copies, and kernels see no more of it than of any other host memory.
    CopyOnly,
    ReadOnly,
    ReadWrite,
}

/// Host pages that devices know of until this is dropped.
pub struct HostRange {
    machine: Machine,
    entry: (Range<Address>, HostAccess),
}

impl Machine {
    /// Makes the pages that hold a range of host memory known to every device. Ranges may overlap,
    /// and then the widest access holds. Fails with [`Error::NotMapped`] unless the host itself
    /// has that access.
    ///
    /// # Safety
    /// The pages must stay mapped for as long as submitted work touches them.
    pub unsafe fn register(
        &self,
        start: Address,
        size: usize,
        access: HostAccess,
    ) -> Result<HostRange, Error> {
        if size == 0 {
            return Err(Error::InvalidSize);
        }
        let pages = pages_of(start, size).ok_or(Error::OutOfRange)?;
        if !is_mapped(start, size) || !pin(&pages, access) {
            return Err(Error::NotMapped);
        }
        let entry = (pages, access);
        self.page_table().write().host_ranges.push(entry.clone());
        Ok(HostRange {
            machine: self.clone(),
            entry,
        })
    }
}

impl Drop for HostRange {
    fn drop(&mut self) {
        let ranges = &mut self.machine.page_table().write().host_ranges;
        if let Some(index) = ranges.iter().position(|entry| *entry == self.entry) {
            ranges.swap_remove(index);
        }
    }
}

fn pages_of(start: Address, len: usize) -> Option<Range<Address>> {
    let page = page_size() as u64;
    let end = start
        .checked_add(len as u64)?
        .checked_next_multiple_of(page)?;
    Some(start - start % page..end)
}

/// Faults the pages in, as a driver that pins them does, and so finds those that forbid the access.
fn pin(pages: &Range<Address>, access: HostAccess) -> bool {
    let advice = match access {
        HostAccess::CopyOnly => return true,
        HostAccess::ReadOnly => Advice::LinuxPopulateRead,
        HostAccess::ReadWrite => Advice::LinuxPopulateWrite,
    };
    // SAFETY: populating changes no contents.
    let populate = |len| unsafe { mm::madvise(pages.start as *mut c_void, len, advice) }.is_ok();
    // Before Linux 5.14 the advice is unknown, and even an empty range is refused.
    populate((pages.end - pages.start) as usize) || !populate(0)
}

/// Whether the host has mapped the whole range.
pub(crate) fn is_mapped(start: Address, len: usize) -> bool {
    pages_of(start, len).is_some_and(|pages| {
        let len = (pages.end - pages.start) as usize;
        // SAFETY: on Linux an asynchronous msync only checks that the range is mapped.
        let check = || unsafe { mm::msync(pages.start as *mut c_void, len, MsyncFlags::ASYNC) };
        // Valgrind takes it for a read of whole pages, with all the freed memory in them.
        valgrind_sys::unchecked(check).is_ok()
    })
}

/// The access that registrations give kernels at `address`, and for how many bytes that holds.
pub(crate) fn access_at(
    ranges: &[(Range<Address>, HostAccess)],
    address: Address,
) -> (Option<Access>, u64) {
    let (mut widest, mut run) = (None, u64::MAX);
    for (range, access) in ranges {
        let access = match access {
            HostAccess::CopyOnly => continue,
            HostAccess::ReadOnly => Access::ReadOnly,
            HostAccess::ReadWrite => Access::ReadWrite,
        };
        if range.contains(&address) {
            widest = widest.max(Some(access));
            run = run.min(range.end - address);
        } else if range.start > address {
            run = run.min(range.start - address);
        }
    }
    (widest, run)
}
