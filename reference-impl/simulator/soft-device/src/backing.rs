//! The host pages behind device memory and shared events.

use std::ffi::c_void;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr;

use parking_lot::Mutex;
use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::Error;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// With these, another process cannot pull the pages from under a mapping.
const SEALS: SealFlags = SealFlags::SHRINK.union(SealFlags::GROW);

/// The host's page size.
pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// A readable and writable mapping of this process, unmapped on drop.
pub(crate) struct Pages {
    start: usize,
    len: usize,
}

impl Pages {
    /// `len` must be a multiple of the page size, and `alignment` a power of two.
    pub fn anonymous(len: usize, alignment: usize) -> Result<Self, Error> {
        let alignment = alignment.max(if len >= HUGE_PAGE {
            HUGE_PAGE
        } else {
            page_size()
        });
        let slack = alignment - page_size();
        let padded = len.checked_add(slack).ok_or(Error::OutOfMemory)?;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let raw =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), padded, READ_WRITE, MapFlags::PRIVATE) }?
                as usize;
        let start = raw.next_multiple_of(alignment);
        for (start, len) in [(raw, start - raw), (start + len, slack - (start - raw))] {
            if len > 0 {
                drop(Self { start, len });
            }
        }
        let pages = Self { start, len };
        if len >= HUGE_PAGE {
            // SAFETY: the range is ours, and this advice leaves its contents alone.
            let _ = unsafe { mm::madvise(pages.as_ptr().cast(), len, Advice::LinuxHugepage) };
        }
        Ok(pages)
    }

    pub fn of_file(file: BorrowedFd<'_>, len: usize) -> Result<Self, Error> {
        if len >= HUGE_PAGE {
            // Only an aligned mapping can have huge pages.
            let pages = Self::anonymous(len, HUGE_PAGE)?;
            return pages.overlay(file, len).map(|()| pages);
        }
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start =
            unsafe { mm::mmap(ptr::null_mut(), len, READ_WRITE, MapFlags::SHARED, file, 0) }?
                as usize;
        Ok(Self { start, len })
    }

    /// Puts the first `len` bytes of `file` in place of the first `len` of these.
    pub fn overlay(&self, file: BorrowedFd<'_>, len: usize) -> Result<(), Error> {
        assert!(len <= self.len);
        // SAFETY: the range is ours, no reference points into it, and it stays readable and writable.
        unsafe {
            mm::mmap(
                self.as_ptr().cast(),
                len,
                READ_WRITE,
                MapFlags::SHARED | MapFlags::FIXED,
                file,
                0,
            )
        }?;
        Ok(())
    }

    /// Asks for huge pages behind the first `len` bytes of a file's mapping, which most systems
    /// would otherwise fault in one small page at a time, at several times the cost.
    pub fn make_huge(&self, len: usize) {
        /// Since Linux 6.1. Where it is refused, the pages stay small.
        const MADV_COLLAPSE: libc::c_int = 25;

        let len = len.min(self.len) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is ours and readable, and the advice leaves its contents alone.
        unsafe {
            // The kernel passes over a stretch that has no page yet.
            for offset in (0..len).step_by(HUGE_PAGE) {
                self.as_ptr().add(offset).read_volatile();
            }
            libc::madvise(self.as_ptr().cast(), len, MADV_COLLAPSE);
        }
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start as *mut u8
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this value owns the range.
        let _ = unsafe { mm::munmap(self.start as *mut c_void, self.len) };
    }
}

/// A memory file of a fixed size.
pub(crate) fn sealed_file(name: &str, len: usize) -> Result<OwnedFd, Error> {
    let file = fs::memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&file, len as u64)?;
    fs::fcntl_add_seals(&file, SEALS)?;
    Ok(file)
}

/// The size of a file that [`sealed_file`] made.
pub(crate) fn sealed_len(file: BorrowedFd<'_>) -> Result<usize, Error> {
    match fs::fcntl_get_seals(file) {
        Ok(seals) if seals.contains(SEALS) => Ok(fs::fstat(file)?.st_size as usize),
        _ => Err(Error::ForeignDescriptor),
    }
}

/// Freed anonymous pages, oldest first. Faulting pages in costs several times more than filling
/// them, so they are used again, old contents included, as on a GPU.
static SPARE: Mutex<Vec<Pages>> = Mutex::new(Vec::new());
const SPARE_BYTES: usize = 96 << 20;
const SPARE_SMALL_COUNT: usize = 32;

/// Anonymous pages for at least `len` bytes, used before if possible.
pub(crate) fn take(len: usize, alignment: usize) -> Result<Pages, Error> {
    let len = if len < HUGE_PAGE {
        len.next_power_of_two()
    } else {
        len.next_multiple_of(HUGE_PAGE)
    };
    let fits = |pages: &Pages| {
        (len..=len + len / 8).contains(&pages.len) && pages.start.is_multiple_of(alignment)
    };
    let mut spare = SPARE.lock();
    if let Some(found) = spare.iter().rposition(fits) {
        return Ok(spare.remove(found));
    }
    drop(spare);
    Pages::anonymous(len, alignment)
}

/// Keeps anonymous pages for [`take`].
pub(crate) fn recycle(pages: Pages) {
    if pages.len > SPARE_BYTES {
        return;
    }
    let mut spare = SPARE.lock();
    spare.push(pages);
    // The many small ones must not push out the large ones, which cost the most to fault in.
    let is_small = |pages: &Pages| pages.len < HUGE_PAGE;
    if spare.iter().filter(|pages| is_small(pages)).count() > SPARE_SMALL_COUNT
        && let Some(oldest) = spare.iter().position(is_small)
    {
        spare.remove(oldest);
    }
    while spare.iter().map(|pages| pages.len).sum::<usize>() > SPARE_BYTES {
        spare.remove(0);
    }
}
