//! Contexts.

use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{
    self as backend, Access, Code, Connection, DeviceId, Event, Export, ImageShape, Import, Memory,
    MemoryKind, NativeBuffer, Ownership, Result, UsmKind,
};
use memcts_signals::EventPage;

use crate::driver::{output, ze, ze_get};
use crate::image::Image;
use crate::marker::{EventStock, Marker};
use crate::platform::Gpus;
use crate::program::Program;
use crate::queue::{Queue, Recorded};
use crate::shared_event::SharedEvent;
use crate::usm::{Allocation, Imported};
use crate::virtual_memory::{Mappings, Physical, Reservation};

/// The driver's context, kept alive by every object that is made in it.
pub(crate) struct ZeContext {
    pub(crate) handle: ze_context_handle_t,
    pub(crate) machine: Arc<Gpus>,
    pub(crate) devices: Vec<DeviceId>,
    /// Plain events, then timed ones.
    events: [EventStock; 2],
}

impl ZeContext {
    pub(crate) fn events(&self, timed: bool) -> &EventStock {
        &self.events[usize::from(timed)]
    }

    /// The device whose memory holds `address`. It is `None` for host memory, and in a context with
    /// only one device.
    pub(crate) fn owner_of(&self, address: usize) -> Result<Option<DeviceId>> {
        if self.devices.len() == 1 {
            return Ok(None);
        }
        let (context, mut owner) = (self.handle, ze_device_handle_t::NULL);
        // SAFETY: the query takes any pointer.
        let query = |out: &mut _| unsafe {
            ze!(zeMemGetAllocProperties(
                context,
                address as _,
                out,
                &mut owner
            ))
        };
        let found = output(query)?;
        let is_owner = |device: &DeviceId| {
            found.r#type == ZE_MEMORY_TYPE_DEVICE && self.machine.handle(*device) == owner
        };
        Ok(self.devices.iter().copied().find(is_owner))
    }
}

impl Drop for ZeContext {
    fn drop(&mut self) {
        self.events.iter_mut().for_each(EventStock::destroy);
        // SAFETY: this is the one owner, and everything made in the context is gone.
        _ = unsafe { ze!(zeContextDestroy(self.handle)) };
    }
}

pub(crate) struct Context(Arc<ZeContext>, Mappings);

impl Context {
    pub(crate) fn new(machine: &Arc<Gpus>, devices: &[DeviceId]) -> Result<Self> {
        let mut handles: Vec<_> = devices.iter().map(|&id| machine.handle(id)).collect();
        let (driver, description) = (machine.driver.handle, Default::default());
        let (count, handles) = (handles.len() as u32, handles.as_mut_ptr());
        // SAFETY: drivers and devices last for ever.
        let handle = unsafe { ze_get!(zeContextCreateEx(driver, &description, count, handles)) }?;
        let (machine, devices) = (Arc::clone(machine), devices.to_vec());
        Ok(Self(
            Arc::new(ZeContext {
                handle,
                machine,
                devices,
                events: Default::default(),
            }),
            Mappings::default(),
        ))
    }
}

impl backend::Context for Context {
    fn create_queue(&self, device: DeviceId) -> Result<Box<dyn backend::Queue>> {
        Ok(Box::new(Queue::new(&self.0, device)?))
    }

    fn build_program(&self, code: Code<'_>) -> Result<Box<dyn backend::Program>> {
        Ok(Box::new(Program::build(&self.0, code)?))
    }

    fn allocate(&self, kind: UsmKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::new(&self.0, kind, size, align)?))
    }

    fn connection(
        &self,
        device: DeviceId,
        other: &dyn backend::Context,
        other_device: DeviceId,
        kind: MemoryKind,
    ) -> Result<Connection> {
        if !Arc::ptr_eq(&self.0, &other.downcast::<Self>()?.0) {
            return Ok(Connection::None);
        }
        // Peer access is a promise about USM alone; buffers and images stay with their device.
        let is_reached = self
            .0
            .machine
            .peers
            .lock()
            .contains(&(other_device, device));
        Ok(Connection::unified_if(
            kind == MemoryKind::DeviceUsm && is_reached,
        ))
    }

    unsafe fn wrap_buffer(&self, native: usize, ownership: Ownership) -> Result<NativeBuffer> {
        crate::usm::wrap(&self.0, native, ownership)
    }

    fn create_image(&self, device: DeviceId, shape: ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Image::new(&self.0, device, shape)?))
    }

    unsafe fn import_host(&self, address: usize, size: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { Imported::new(&self.0, address, size) }?))
    }

    unsafe fn register_host(
        &self,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe {
            Allocation::register(&self.0, address, size, access)
        }?))
    }

    fn granularity(&self, device: DeviceId, size: usize) -> Result<usize> {
        let (context, device) = (self.0.handle, self.0.machine.handle(device));
        // SAFETY: the handles are live.
        unsafe { ze_get!(zeVirtualMemQueryPageSize(context, device, size.max(1))) }
    }

    fn reserve(&self, hint: usize, size: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Reservation::new(&self.0, hint, size)?))
    }

    fn create_physical(
        &self,
        device: DeviceId,
        size: usize,
        exportable: bool,
    ) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Physical::new(&self.0, device, size, exportable)?))
    }

    fn map(
        &self,
        address: usize,
        size: usize,
        physical: &dyn Memory,
        offset: usize,
        access: Access,
    ) -> Result<()> {
        self.1
            .map(&self.0, address, size, physical.downcast()?, offset, access)
    }

    fn unmap(&self, address: usize, _: usize) -> Result<()> {
        self.1.unmap(&self.0, address)
    }

    fn set_access(&self, address: usize, size: usize, access: Access) -> Result<()> {
        self.1.set_access(&self.0, address, size, access)
    }

    fn export_usm(&self, memory: &dyn Memory) -> Result<Export> {
        memory.downcast::<Allocation>()?.export()
    }

    fn open_usm(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::open(&self.0, device, import)?))
    }

    fn export_physical(&self, physical: &dyn Memory) -> Result<Export> {
        physical.downcast::<Physical>()?.export()
    }

    fn open_physical(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Physical::open(&self.0, device, import)?))
    }

    fn create_shared_event(&self, _: DeviceId) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(SharedEvent::new(&self.0, EventPage::create()?)?))
    }

    fn export_event(&self, event: &dyn Event) -> Result<Export> {
        event.downcast::<SharedEvent>()?.shared.export()
    }

    fn open_event(&self, import: Import) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(SharedEvent::new(
            &self.0,
            EventPage::open(import)?,
        )?))
    }

    unsafe fn borrow_event(&self, native: usize) -> Result<Arc<dyn Event>> {
        let marker = Marker::borrowed(&self.0, ze_event_handle_t(native as _));
        Ok(Arc::new(Recorded::untimed(marker)))
    }

    fn native_handle(&self) -> Result<usize> {
        Ok(self.0.handle.0 as usize)
    }
}
