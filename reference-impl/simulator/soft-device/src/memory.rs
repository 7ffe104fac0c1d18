//! Physical memory: pages with no device address yet.

use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use std::sync::{Arc, Once, OnceLock};

use parking_lot::{RecursiveRwLock, RecursiveRwLockReadGuard};

use crate::backing::{self, HUGE_PAGE, Pages, page_size};
use crate::{DeviceId, Error, Machine};

const FILE_NAME: &str = "memcts-memory";

/// The unit in which `size` bytes of physical memory are created, reserved and mapped:
/// 64 KiB below 2 MiB and 2 MiB from there on, as on a discrete Intel GPU.
pub fn granularity(size: usize) -> usize {
    if size < HUGE_PAGE {
        64 << 10
    } else {
        HUGE_PAGE
    }
}

/// Physical memory of a device or of the host. Clones and mappings keep it alive.
#[derive(Clone)]
pub struct Memory(Arc<Physical>);

struct Physical {
    pages: ManuallyDrop<Pages>,
    size: usize,
    owner: Option<DeviceId>,
    /// Absent until the first export, so that private memory costs no descriptor.
    file: OnceLock<OwnedFd>,
    /// A file gets its pages when a device first touches it.
    committed: Once,
    /// Devices hold this shared while they touch the pages; moving them to a file excludes them.
    in_use: RecursiveRwLock<()>,
}

impl Machine {
    /// Memory on `owner`, or on the host for `None`. Its contents are arbitrary.
    /// `size` is rounded up to whole host pages; the caller checks it against [`granularity`].
    pub fn create_memory(&self, owner: Option<DeviceId>, size: usize) -> Result<Memory, Error> {
        self.create_aligned_memory(owner, size, 1)
    }

    /// The same, in a file from the start, which saves the first export a copy.
    pub fn create_shareable_memory(
        &self,
        owner: Option<DeviceId>,
        size: usize,
    ) -> Result<Memory, Error> {
        let size = self.whole_pages(owner, size)?;
        Memory::import(backing::sealed_file(FILE_NAME, size)?, owner)
    }

    pub(crate) fn create_aligned_memory(
        &self,
        owner: Option<DeviceId>,
        size: usize,
        alignment: usize,
    ) -> Result<Memory, Error> {
        let size = self.whole_pages(owner, size)?;
        Ok(Memory::new(
            backing::take(size, alignment)?,
            size,
            owner,
            OnceLock::new(),
        ))
    }

    fn whole_pages(&self, owner: Option<DeviceId>, size: usize) -> Result<usize, Error> {
        let limit = owner.map_or(1 << 46, |device| self.spec(device).memory);
        match size {
            0 => Err(Error::InvalidSize),
            _ if size as u64 > limit => Err(Error::OutOfMemory),
            _ => Ok(size.next_multiple_of(page_size())),
        }
    }
}

impl Memory {
    fn new(pages: Pages, size: usize, owner: Option<DeviceId>, file: OnceLock<OwnedFd>) -> Self {
        Self(Arc::new(Physical {
            pages: ManuallyDrop::new(pages),
            size,
            owner,
            file,
            committed: Once::new(),
            in_use: RecursiveRwLock::new(()),
        }))
    }

    /// The memory behind a duplicate of what [`export`](Self::export) returned, in any process.
    /// It counts as `owner`'s here.
    pub fn import(file: OwnedFd, owner: Option<DeviceId>) -> Result<Self, Error> {
        let size = backing::sealed_len(file.as_fd())?;
        if size == 0 || !size.is_multiple_of(page_size()) {
            return Err(Error::ForeignDescriptor);
        }
        Ok(Self::new(
            Pages::of_file(file.as_fd(), size)?,
            size,
            owner,
            file.into(),
        ))
    }

    /// The memory's own descriptor. Duplicate it to hand it out.
    ///
    /// The first call may move the contents into a file. Devices wait meanwhile, but the host
    /// must not write to host memory during it.
    pub fn export(&self) -> Result<BorrowedFd<'_>, Error> {
        let this = &*self.0;
        if let Some(file) = this.file.get() {
            return Ok(file.as_fd());
        }
        let _exclusive = this.in_use.write();
        if let Some(file) = this.file.get() {
            return Ok(file.as_fd());
        }
        let file = backing::sealed_file(FILE_NAME, this.size)?;
        let copy = Pages::of_file(file.as_fd(), this.size)?;
        copy.make_huge(this.size);
        // SAFETY: both hold `size` bytes, and the lock keeps devices away from the source.
        unsafe {
            copy.as_ptr()
                .copy_from_nonoverlapping(this.pages.as_ptr(), this.size)
        };
        this.pages.overlay(file.as_fd(), this.size)?;
        Ok(this.file.get_or_init(|| file).as_fd())
    }

    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The device that holds it, or `None` for the host.
    pub fn owner(&self) -> Option<DeviceId> {
        self.0.owner
    }

    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.0.pages.as_ptr()
    }

    pub(crate) fn hold(&self) -> RecursiveRwLockReadGuard<'_, ()> {
        let this = &*self.0;
        if this.size >= HUGE_PAGE && this.file.get().is_some() {
            this.committed.call_once(|| this.pages.make_huge(this.size));
        }
        // A copy within one object holds it twice.
        this.in_use.read()
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let pages = unsafe { ManuallyDrop::take(&mut self.pages) };
        if self.file.get().is_none() {
            backing::recycle(pages);
        }
    }
}
