//! Memory objects, and places in them.

use std::any::Any;

/// Bytes in a pixel. Every image is 2D, RGBA, 32-bit unsigned.
pub const PIXEL_BYTES: usize = 16;

/// Anything that holds memory: USM, an imported or registered range, a buffer, an image, physical
/// memory, or an opened IPC handle. Dropping it frees, unregisters or closes it.
///
/// The front keeps a buffer or an image until the commands that use it are done, and physical memory
/// until it is unmapped.
pub trait Memory: Any + Send + Sync {
    /// The address that the application uses; 0 for an object that has none.
    fn address(&self) -> usize {
        0
    }

    /// The driver's handle of a buffer. By default that is its address.
    fn native_handle(&self) -> usize {
        self.address()
    }
}

/// Part of a buffer that has an address.
pub(crate) struct Interior(pub usize);

impl Memory for Interior {
    fn address(&self) -> usize {
        self.0
    }
}

/// Who frees an object that the application made with the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ownership {
    /// The application.
    Kept,
    /// The backend's object, when it is dropped.
    Transferred,
}

/// A buffer that the application made with the driver.
#[non_exhaustive]
pub struct NativeBuffer {
    /// The buffer.
    pub memory: Box<dyn Memory>,
    /// Its size in bytes.
    pub size: usize,
    /// The device that holds it, unless it belongs to the whole context.
    pub device: Option<crate::DeviceId>,
}

impl NativeBuffer {
    /// A buffer of `size` bytes, on `device` if only one holds it.
    pub fn new(memory: impl Memory, size: usize, device: Option<crate::DeviceId>) -> Self {
        Self {
            memory: Box::new(memory),
            size,
            device,
        }
    }
}

/// The three kinds of unified shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UsmKind {
    /// Host memory that every device of the context reaches.
    Host,
    /// Memory of one device, which the host cannot dereference.
    Device(crate::DeviceId),
    /// Memory that the host and one device both dereference.
    Shared(crate::DeviceId),
}

/// What devices may do to a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing.
    None,
    /// Read it.
    ReadOnly,
    /// Read and write it.
    ReadWrite,
}

/// Where a copy or a fill starts.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// Any pointer: USM of any kind, mapped virtual memory, or plain host memory.
    Pointer(usize),
    /// A buffer, and an offset in bytes.
    Buffer(&'a dyn Memory, usize),
}

impl Place<'_> {
    /// The place `bytes` further on.
    #[must_use]
    pub fn plus(self, bytes: usize) -> Self {
        match self {
            Self::Pointer(address) => Self::Pointer(address + bytes),
            Self::Buffer(buffer, offset) => Self::Buffer(buffer, offset + bytes),
        }
    }

    /// The place's address, for backends whose buffers have one.
    #[inline]
    pub fn address(self) -> usize {
        match self {
            Self::Pointer(address) => address,
            Self::Buffer(buffer, offset) => buffer.address() + offset,
        }
    }
}

/// The size of an image, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

/// Part of an image, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The first column.
    pub x: usize,
    /// The first row.
    pub y: usize,
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}
