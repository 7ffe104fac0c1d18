//! Contexts: where memory, programs and queues are made.

use std::any::Any;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use crate::memory::Interior;
use crate::{
    Access, Connection, DeviceId, Error, Event, ImageShape, Memory, MemoryKind, NativeBuffer,
    OutOfOrderQueue, Ownership, Queue, Result, UsmKind,
};

/// How many bytes of its own a backend can put in an IPC handle.
pub const PAYLOAD_BYTES: usize = 128;

/// A backend's own bytes in an IPC handle.
pub type Payload = [u8; PAYLOAD_BYTES];

/// What another process needs in order to open an object.
#[derive(Debug)]
pub struct Export {
    /// A descriptor that belongs to this export alone, so duplicate one that the driver caches. The
    /// front gives each opener a duplicate, and closes it when the handle is put.
    pub descriptor: Option<OwnedFd>,
    /// Any other bytes that the opener needs.
    pub payload: Payload,
}

impl Export {
    /// Exports a duplicate of a descriptor that the object keeps.
    pub fn duplicate(kept: impl AsFd) -> Result<Self> {
        let duplicate = kept.as_fd().try_clone_to_owned();
        Ok(duplicate
            .map_err(|error| Error::system("dup", error))?
            .into())
    }
}

impl From<OwnedFd> for Export {
    fn from(descriptor: OwnedFd) -> Self {
        Self {
            descriptor: Some(descriptor),
            payload: [0; PAYLOAD_BYTES],
        }
    }
}

/// An [`Export`] on the opening side. The front has checked that it is intact, of the right kind,
/// from this backend, and not yet put.
#[derive(Debug)]
pub struct Import {
    /// This opener's duplicate of the descriptor.
    pub descriptor: Option<OwnedFd>,
    /// The exporter's bytes.
    pub payload: Payload,
    /// The size that the object was created with; 0 for an event.
    pub size: usize,
    /// Whether this process is the exporter.
    pub at_home: bool,
}

impl Import {
    /// The descriptor, for a backend whose exports always have one.
    pub fn into_descriptor(self) -> Result<OwnedFd> {
        let missing = || Error::invalid("the handle holds no descriptor");
        self.descriptor.ok_or_else(missing)
    }
}

/// The code of a program.
#[derive(Clone, Copy, Debug)]
pub enum Code<'a> {
    /// From `urProgramCreateWithIL`.
    Spirv(&'a [u8]),
    /// From `urProgramCreateWithBinary`: PTX for CUDA, source text for OpenCL.
    Binary(&'a [u8]),
}

/// A program, built for the devices of its context.
pub trait Program: Send + Sync {
    /// Finds a kernel, which may outlive the program.
    fn kernel(&self, name: &str) -> Result<Arc<dyn Kernel>>;
}

/// A kernel. It holds no arguments: each launch brings them all. It may be dropped while a launch
/// is pending.
pub trait Kernel: Any + Send + Sync {}

/// A context over one or more devices of a platform.
// The defaults ignore their arguments, whose names are documentation.
#[allow(unused_variables)]
pub trait Context: Any + Send + Sync {
    /// Makes an in-order queue. The front finishes a queue before it drops it.
    fn create_queue(&self, device: DeviceId) -> Result<Box<dyn Queue>>;

    /// Makes a queue that reorders its commands. With `None` the front uses an in-order queue, which
    /// satisfies a request for any order.
    fn create_out_of_order_queue(
        &self,
        device: DeviceId,
    ) -> Result<Option<Box<dyn OutOfOrderQueue>>> {
        Ok(None)
    }

    /// Builds a program for every device of the context.
    fn build_program(&self, code: Code<'_>) -> Result<Box<dyn Program>>;

    /// Allocates USM. `align` is a power of two, or 0 for the driver's choice.
    fn allocate(&self, kind: UsmKind, size: usize, align: usize) -> Result<Box<dyn Memory>>;

    /// How memory of `kind` on `device` reaches `other_device` in `other`, a context of this platform
    /// and possibly this one. The two endpoints differ.
    ///
    /// Within a context the answer is at least [`Connection::Migratable`]. If it is exactly that,
    /// the front keeps a copy of each plain buffer or image on each device, and moves the contents.
    fn connection(
        &self,
        device: DeviceId,
        other: &dyn Context,
        other_device: DeviceId,
        kind: MemoryKind,
    ) -> Result<Connection>;

    /// Whether one buffer or image serves every device of the context, whatever the state of peer
    /// access. If not, they are per device.
    fn has_context_wide_buffers(&self) -> bool {
        false
    }

    /// Makes a buffer on `device`. By default that is device USM.
    fn create_buffer(&self, device: DeviceId, size: usize) -> Result<Box<dyn Memory>> {
        self.allocate(UsmKind::Device(device), size, 0)
    }

    /// Makes a buffer of `size` bytes of `buffer`, from an `offset` that is aligned as
    /// [`Platform::sub_buffer_alignment`](crate::Platform::sub_buffer_alignment) asks. The front
    /// drops it before `buffer`. The default serves backends whose buffers have an address.
    fn create_sub_buffer(
        &self,
        buffer: &dyn Memory,
        offset: usize,
        size: usize,
    ) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Interior(buffer.address() + offset)))
    }

    /// Wraps a buffer that the application made with the driver. The front itself serves the
    /// handles that came from [`Memory::native_handle`].
    ///
    /// # Safety
    /// `native` is a buffer of the driver. If it is kept, it outlives the result.
    unsafe fn wrap_buffer(&self, native: usize, ownership: Ownership) -> Result<NativeBuffer> {
        Err(Error::unsupported("native buffers that it did not make"))
    }

    /// Makes an image on `device`.
    fn create_image(&self, device: DeviceId, shape: ImageShape) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("images"))
    }

    /// Prepares a host range, of any alignment, for fast copies: `urUSMImportExp`. It overlaps no
    /// other imported or registered range of this context, though it may share a page with one.
    ///
    /// # Safety
    /// The range stays mapped until the result is dropped.
    unsafe fn import_host(&self, address: usize, size: usize) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("importing host memory"))
    }

    /// Lets kernels reach whole host pages at their host address: `urUSMHostAllocRegisterExp`.
    ///
    /// # Safety
    /// The range stays mapped until the result is dropped.
    unsafe fn register_host(
        &self,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("registering host memory"))
    }

    /// The granularity of virtual and physical memory for an allocation of `size` bytes.
    fn granularity(&self, device: DeviceId, size: usize) -> Result<usize> {
        Err(Error::unsupported("virtual memory"))
    }

    /// Reserves addresses, at `hint` if that is not 0 and can be had. Dropping the result frees them.
    fn reserve(&self, hint: usize, size: usize) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("virtual memory"))
    }

    /// Makes physical memory.
    fn create_physical(
        &self,
        device: DeviceId,
        size: usize,
        exportable: bool,
    ) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("virtual memory"))
    }

    /// Maps `size` bytes of `physical`, from `offset` on, at a reserved address that is not mapped.
    fn map(
        &self,
        address: usize,
        size: usize,
        physical: &dyn Memory,
        offset: usize,
        access: Access,
    ) -> Result<()> {
        Err(Error::unsupported("virtual memory"))
    }

    /// Undoes exactly one [`map`](Self::map).
    fn unmap(&self, address: usize, size: usize) -> Result<()> {
        Err(Error::unsupported("virtual memory"))
    }

    /// Changes the access to one mapping, or to part of one.
    fn set_access(&self, address: usize, size: usize, access: Access) -> Result<()> {
        Err(Error::unsupported("virtual memory"))
    }

    /// Exports a whole allocation of device USM.
    fn export_usm(&self, memory: &dyn Memory) -> Result<Export> {
        Err(Error::unsupported("USM IPC"))
    }

    /// Opens exported device USM. The address may equal that of another opening, or of the original.
    fn open_usm(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("USM IPC"))
    }

    /// Exports physical memory that was made exportable.
    fn export_physical(&self, physical: &dyn Memory) -> Result<Export> {
        Err(Error::unsupported("physical memory IPC"))
    }

    /// Opens exported physical memory. The result outlives the exporter's object and process.
    fn open_physical(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        Err(Error::unsupported("physical memory IPC"))
    }

    /// Makes an event that [`Queue::signal`] signals, round after round, from any process that opened
    /// it. It is complete until its first signal is enqueued.
    fn create_shared_event(&self, device: DeviceId) -> Result<Arc<dyn Event>> {
        Err(Error::unsupported("event IPC"))
    }

    /// Exports a shared event.
    fn export_event(&self, event: &dyn Event) -> Result<Export> {
        Err(Error::unsupported("event IPC"))
    }

    /// Opens a shared event for every device of the context. The result outlives the exporter's.
    fn open_event(&self, import: Import) -> Result<Arc<dyn Event>> {
        Err(Error::unsupported("event IPC"))
    }

    /// Wraps one of the driver's own events, which stays the application's to signal and destroy.
    ///
    /// # Safety
    /// `native` is an event of this context, and lasts until the commands that wait for it are done.
    unsafe fn borrow_event(&self, native: usize) -> Result<Arc<dyn Event>> {
        Err(Error::unsupported("native events"))
    }

    /// The driver's handle of the context.
    fn native_handle(&self) -> Result<usize> {
        Err(Error::unsupported("native handles"))
    }
}
