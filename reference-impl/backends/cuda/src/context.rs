//! A context: a set of GPUs, and the way to everything that is made on them.

use std::ptr;
use std::sync::Arc;

use memcts_backend::{
    Access, Code, Connection, Context, DeviceId, Error, Event, Export, ImageShape, Import, Memory,
    MemoryKind, Program, Queue, Result, UsmKind,
};
use memcts_signals::EventPage;

use crate::event::SharedEvent;
use crate::gpu::Gpu;
use crate::host::PinnedRange;
use crate::image::Image;
use crate::platform::PeerPairs;
use crate::program::CudaProgram;
use crate::queue::CudaQueue;
use crate::usm::{OpenedUsm, Usm};
use crate::virtual_memory::{self, CuMappings, Physical, Reservation};

pub(crate) struct CudaContext {
    pub(crate) gpus: Vec<&'static Gpu>,
    pub(crate) peer_access: PeerPairs,
    pub(crate) mappings: CuMappings,
}

impl CudaContext {
    /// Enters one of the context's GPUs.
    fn enter(&self, device: DeviceId) -> Result<&'static Gpu> {
        let gpu = self.gpus.iter().find(|gpu| gpu.id == device);
        let gpu = gpu.ok_or(Error::invalid("the device is not in the context"))?;
        gpu.enter().map(|()| *gpu)
    }

    /// Enters a GPU, for work whose result serves them all.
    fn enter_any(&self) -> Result<&'static Gpu> {
        self.enter(self.gpus[0].id)
    }
}

impl Context for CudaContext {
    fn create_queue(&self, device: DeviceId) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CudaQueue::new(self.enter(device)?)?))
    }

    fn build_program(&self, code: Code<'_>) -> Result<Box<dyn Program>> {
        match code {
            Code::Binary(ptx) => Ok(Box::new(CudaProgram::build(&self.gpus, ptx)?)),
            Code::Spirv(_) => Err(Error::unsupported("SPIR-V; it takes PTX as a binary")),
        }
    }

    fn allocate(&self, kind: UsmKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        let gpu = match kind {
            UsmKind::Host => self.enter_any(),
            UsmKind::Device(device) | UsmKind::Shared(device) => self.enter(device),
        };
        Ok(Box::new(Usm::allocate(gpu?, kind, size, align)?))
    }

    fn connection(
        &self,
        device: DeviceId,
        other: &dyn Context,
        other_device: DeviceId,
        kind: MemoryKind,
    ) -> Result<Connection> {
        // The driver copies between any two GPUs. Two contexts on one GPU share more than that, but
        // only because both use its primary context, which is not ours to promise.
        let unified = kind == MemoryKind::DeviceUsm
            && ptr::eq(self, other.downcast::<Self>()?)
            && self.peer_access.lock().contains(&(other_device, device));
        Ok(Connection::unified_if(unified))
    }

    fn create_image(&self, device: DeviceId, shape: ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Image::new(self.enter(device)?, shape)?))
    }

    unsafe fn import_host(&self, address: usize, size: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller keeps the range mapped.
        unsafe { self.register_host(address, size, Access::ReadWrite) }
    }

    unsafe fn register_host(
        &self,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller keeps the range mapped.
        let registration = unsafe { PinnedRange::new(self.enter_any()?, address, size, access) }?;
        Ok(Box::new(registration))
    }

    fn granularity(&self, device: DeviceId, _size: usize) -> Result<usize> {
        virtual_memory::granularity(self.enter(device)?)
    }

    fn reserve(&self, hint: usize, size: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Reservation::new(self.enter_any()?, hint, size)?))
    }

    fn create_physical(
        &self,
        device: DeviceId,
        size: usize,
        exportable: bool,
    ) -> Result<Box<dyn Memory>> {
        let physical = Physical::new(self.enter(device)?, size, exportable)?;
        Ok(Box::new(physical))
    }

    fn map(
        &self,
        address: usize,
        size: usize,
        physical: &dyn Memory,
        offset: usize,
        access: Access,
    ) -> Result<()> {
        let physical: &Physical = physical.downcast()?;
        physical.check_whole(offset, size)?;
        self.enter_any()?;
        self.mappings.map(address, physical, &self.gpus, access)
    }

    fn unmap(&self, address: usize, size: usize) -> Result<()> {
        self.enter_any()?;
        self.mappings.unmap(address, size)
    }

    fn set_access(&self, address: usize, size: usize, access: Access) -> Result<()> {
        self.enter_any()?;
        self.mappings.set_access(address, size, access)
    }

    fn export_usm(&self, memory: &dyn Memory) -> Result<Export> {
        memory.downcast::<Usm>()?.export()
    }

    fn open_usm(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        Ok(Box::new(OpenedUsm::open(self.enter(device)?, &import)?))
    }

    fn export_physical(&self, physical: &dyn Memory) -> Result<Export> {
        physical.downcast::<Physical>()?.export().map(Export::from)
    }

    fn open_physical(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        let (gpu, size) = (self.enter(device)?, import.size);
        Ok(Box::new(Physical::open(
            gpu,
            import.into_descriptor()?,
            size,
        )?))
    }

    fn create_shared_event(&self, _device: DeviceId) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(SharedEvent::new(EventPage::create()?)))
    }

    fn export_event(&self, event: &dyn Event) -> Result<Export> {
        event.downcast::<SharedEvent>()?.shared.export()
    }

    fn open_event(&self, import: Import) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(SharedEvent::new(EventPage::open(import)?)))
    }

    fn native_handle(&self) -> Result<usize> {
        self.gpus[0].context().map(|context| context as usize)
    }
}
