//! Copies and fills that keep stream order and never wait for earlier commands.
//!
//! The driver does neither for pageable memory: it reads a small source at the time of the call,
//! and blocks the caller on anything else. On an idle stream that does no harm. On a busy one the
//! data goes through a pinned buffer, with the host's half of the copy as a step of the stream.

use std::ffi::c_void;
use std::ptr;

use cudarc::driver::sys::{CUDA_MEMCPY2D, CUmemorytype, CUpointer_attribute};
use memcts_backend::{Extent, PIXEL_BYTES, Pitched, Rect, Result};
use parking_lot::Mutex;

use crate::driver::cu;
use crate::image::Image;
use crate::stream::Stream;
use crate::{host, usm};

/// Holds a row of the widest image, which is 2 MiB.
const STAGING_BYTES: usize = 8 << 20;

/// Staging buffers of queues that are gone. Pinning a new one takes milliseconds.
static SPARE_STAGING: Mutex<Vec<usize>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CopyDirection {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy, PartialEq)]
enum Residence {
    /// Device or managed memory.
    Device,
    Pinned,
    Pageable,
}

fn residence(address: usize) -> Result<Residence> {
    let mut names = [
        CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
    ];
    let (mut memory_type, mut managed) = (0_u32, 0_u32);
    let mut values = [&raw mut memory_type, &raw mut managed].map(<*mut u32>::cast::<c_void>);
    let (names, values) = (names.as_mut_ptr(), values.as_mut_ptr());
    // SAFETY: both attributes fit 32 bits. They are zero for an address unknown to the driver.
    unsafe { cu!(cuPointerGetAttributes(2, names, values, address as u64)) }?;
    Ok(match memory_type {
        0 => Residence::Pageable,
        _ if memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as u32 && managed == 0 => {
            Residence::Pinned
        }
        _ => Residence::Device,
    })
}

/// Equally spaced rows of host memory.
#[derive(Clone, Copy)]
struct Rows {
    address: usize,
    pitch: usize,
    row_bytes: usize,
    count: usize,
}

impl Rows {
    fn one(address: usize, bytes: usize) -> Self {
        Self {
            address,
            pitch: bytes,
            row_bytes: bytes,
            count: 1,
        }
    }

    /// # Safety
    /// The rows are valid, and so is `packed` for all of them, end to end.
    unsafe fn exchange(self, packed: usize, direction: CopyDirection) {
        for row in 0..self.count {
            let spaced = (self.address + row * self.pitch) as *mut u8;
            let packed = (packed + row * self.row_bytes) as *mut u8;
            let (from, to) = match direction {
                CopyDirection::ToDevice => (spaced, packed),
                CopyDirection::ToHost => (packed, spaced),
            };
            // SAFETY: the caller vouches for both.
            unsafe { ptr::copy_nonoverlapping(from, to, self.row_bytes) };
        }
    }
}

/// The copies of one queue. Each is called with the queue's GPU entered.
#[derive(Default)]
pub(crate) struct Transfers {
    staging: Mutex<Option<usize>>,
}

impl Transfers {
    /// # Safety
    /// Both ranges stay valid until the copy is done.
    pub(crate) unsafe fn copy(
        &self,
        stream: &Stream,
        to: usize,
        from: usize,
        size: usize,
    ) -> Result<()> {
        let mut done = 0;
        while done < size {
            let (to, from, left) = (to + done, from + done, size - done);
            let (target, source) = (residence(to)?, residence(from)?);
            if target != Residence::Device && source != Residence::Device {
                // SAFETY: the caller vouches for both ranges, and they are host memory.
                let copy = move || unsafe { ptr::copy(from as *const u8, to as *mut u8, left) };
                return stream.run_on_host(copy);
            }
            let (direction, on_host, on_device, kind) = match source {
                Residence::Device => (CopyDirection::ToHost, to, from, target),
                _ => (CopyDirection::ToDevice, from, to, source),
            };
            // SAFETY: the caller vouches for both ranges, and `stage` for its buffer.
            let copy = |on_host: usize, size: usize| unsafe {
                match direction {
                    CopyDirection::ToDevice => enqueue_copy(stream, on_device, on_host, size),
                    CopyDirection::ToHost => enqueue_copy(stream, on_host, on_device, size),
                }
            };
            let staged = kind == Residence::Pageable && !stream.is_idle()?;
            let part = match kind {
                // The driver refuses a copy that runs past the end of a registered range.
                Residence::Pinned => host::registered_from(on_host).map_or(left, |n| n.min(left)),
                _ if staged => left.min(STAGING_BYTES),
                _ => left,
            };
            if staged {
                let rows = Rows::one(on_host, part);
                // SAFETY: the caller vouches for the range.
                unsafe { self.stage(stream, direction, rows, |staging| copy(staging, part)) }?;
            } else {
                copy(on_host, part)?;
            }
            done += part;
        }
        Ok(())
    }

    /// Copies between `rect` of an image and host rows that are `pitch` bytes apart.
    ///
    /// # Safety
    /// The rows stay valid until the copy is done.
    pub(crate) unsafe fn copy_image(
        &self,
        stream: &Stream,
        direction: CopyDirection,
        (image, rect): (&Image, Rect),
        address: usize,
        pitch: usize,
    ) -> Result<()> {
        let row_bytes = rect.width * PIXEL_BYTES;
        let span = (rect.height - 1) * pitch + row_bytes;
        let direct = match residence(address)? {
            Residence::Pinned => host::registered_from(address).is_none_or(|left| left >= span),
            Residence::Pageable => stream.is_idle()?,
            Residence::Device => false,
        };
        if direct {
            // SAFETY: the caller vouches for the rows.
            return unsafe { image.copy_rows(stream, direction, rect, address, pitch) };
        }
        let rows_at_once = STAGING_BYTES / row_bytes;
        for first in (0..rect.height).step_by(rows_at_once) {
            let rows = Rows {
                address: address + first * pitch,
                pitch,
                row_bytes,
                count: rows_at_once.min(rect.height - first),
            };
            let part = Rect {
                y: rect.y + first,
                height: rows.count,
                ..rect
            };
            // SAFETY: the caller vouches for the rows, and `stage` for its buffer.
            unsafe {
                let copy = |staging| image.copy_rows(stream, direction, part, staging, row_bytes);
                self.stage(stream, direction, rows, copy)
            }?;
        }
        Ok(())
    }

    /// Moves `rows` through the staging buffer. `device_copy` is given the buffer's address, and
    /// enqueues the device's half.
    ///
    /// # Safety
    /// The rows fit the buffer, and stay valid until the copy is done.
    unsafe fn stage(
        &self,
        stream: &Stream,
        direction: CopyDirection,
        rows: Rows,
        device_copy: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        // The lock keeps another thread's two halves from coming between ours.
        let mut staging = self.staging.lock();
        let buffer = match staging.or_else(|| SPARE_STAGING.lock().pop()) {
            Some(buffer) => buffer,
            None => usm::allocate_pinned(STAGING_BYTES)?,
        };
        *staging = Some(buffer);
        // SAFETY: the caller vouches for the rows, and stream order gives us the buffer.
        let host_copy = || stream.run_on_host(move || unsafe { rows.exchange(buffer, direction) });
        match direction {
            CopyDirection::ToDevice => host_copy().and_then(|()| device_copy(buffer)),
            CopyDirection::ToHost => device_copy(buffer).and_then(|()| host_copy()),
        }
    }
}

impl Drop for Transfers {
    /// The queue has been finished, so its buffer is free.
    fn drop(&mut self) {
        SPARE_STAGING.lock().extend(self.staging.get_mut().take());
    }
}

/// # Safety
/// Both ranges stay valid until the copy is done.
unsafe fn enqueue_copy(stream: &Stream, to: usize, from: usize, size: usize) -> Result<()> {
    // SAFETY: the caller vouches for both ranges.
    unsafe { cu!(cuMemcpyAsync(to as u64, from as u64, size, stream.raw())) }
}

/// Copies rows and slices with one step for each slice. Returns false, having done nothing, for ends
/// with which the driver would block the caller or break stream order.
///
/// # Safety
/// Every row stays valid until the copy is done.
pub(crate) unsafe fn copy_rows(
    stream: &Stream,
    to: Pitched<'_>,
    from: Pitched<'_>,
    extent: Extent,
) -> Result<bool> {
    /// `CU_DEVICE_ATTRIBUTE_MAX_PITCH` of every GPU that CUDA 12 supports.
    const MAX_PITCH: usize = i32::MAX as usize;
    let mut has_device_end = false;
    for end in [to, from] {
        let start = end.start.address();
        let span = end.row(extent.rows - 1, extent.slices - 1).address() + extent.bytes - start;
        let kind = residence(start)?;
        let is_direct = match kind {
            Residence::Device => true,
            Residence::Pinned => host::registered_from(start).is_none_or(|left| left >= span),
            Residence::Pageable => stream.is_idle()?,
        };
        if !is_direct || end.row_pitch > MAX_PITCH {
            return Ok(false);
        }
        has_device_end |= kind == Residence::Device;
    }
    if !has_device_end {
        return Ok(false);
    }
    let type_of = |end: Pitched<'_>| {
        residence(end.start.address()).map(|kind| match kind {
            Residence::Device => CUmemorytype::CU_MEMORYTYPE_DEVICE,
            Residence::Pinned | Residence::Pageable => CUmemorytype::CU_MEMORYTYPE_HOST,
        })
    };
    let (target_type, source_type) = (type_of(to)?, type_of(from)?);
    for slice in 0..extent.slices {
        let [target, source] = [to, from].map(|end| end.row(0, slice).address());
        // The driver reads the one address of each end that its type names.
        let copy = CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: source_type,
            srcHost: source as *const c_void,
            srcDevice: source as u64,
            srcArray: ptr::null_mut(),
            srcPitch: from.row_pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: target_type,
            dstHost: target as *mut c_void,
            dstDevice: target as u64,
            dstArray: ptr::null_mut(),
            dstPitch: to.row_pitch,
            WidthInBytes: extent.bytes,
            Height: extent.rows,
        };
        // SAFETY: the caller vouches for the rows.
        unsafe { cu!(cuMemcpy2DAsync_v2(&copy, stream.raw())) }?;
    }
    Ok(true)
}

/// Repeats `pattern` over `size` bytes in one step, or returns false if the driver has none for it.
///
/// # Safety
/// The range stays valid until the fill is done.
pub(crate) unsafe fn fill(stream: &Stream, to: usize, pattern: &[u8], size: usize) -> Result<bool> {
    let (on_host, raw) = (residence(to)? != Residence::Device, stream.raw());
    // SAFETY: the caller vouches for the range, and the host writes only host memory.
    unsafe {
        match *pattern {
            [byte] if on_host => {
                stream.run_on_host(move || ptr::write_bytes(to as *mut u8, byte, size))?;
            }
            [byte] => cu!(cuMemsetD8Async(to as u64, byte, size, raw))?,
            [a, b, c, d] if !on_host && to.is_multiple_of(4) => {
                let word = u32::from_ne_bytes([a, b, c, d]);
                cu!(cuMemsetD32Async(to as u64, word, size / 4, raw))?;
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}
