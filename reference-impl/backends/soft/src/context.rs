//! Contexts. The device has none: they are only a policy about what may reach what.

use std::sync::{Arc, Weak};

use memcts_backend::{
    self as backend, Access, Code, Connection, DeviceId, Error, ErrorKind, Export, ImageShape,
    Import, Memory, MemoryKind, PIXEL_BYTES, Result, UsmKind,
};
use memcts_soft_device::{self as device, HostAccess, Machine, Placement};
use parking_lot::Mutex;

use crate::error::refused;
use crate::objects::{Allocation, Event, HostRange, Image, Physical, Program, Reservation};
use crate::order::OutOfOrderQueue;
use crate::platform::soft;
use crate::queue::Queue;

pub struct Context {
    machine: Machine,
    reservations: Mutex<Vec<Weak<device::Reservation>>>,
}

fn access_of(access: Access) -> device::Access {
    match access {
        Access::None => device::Access::None,
        Access::ReadOnly => device::Access::ReadOnly,
        Access::ReadWrite => device::Access::ReadWrite,
    }
}

/// The device's answer as a backend's, with the object wrapped by `wrap`.
fn boxed<T, M: Memory>(
    made: Result<T, device::Error>,
    wrap: impl FnOnce(T) -> M,
) -> Result<Box<dyn Memory>> {
    Ok(Box::new(wrap(made.map_err(refused)?)))
}

fn shared_event(made: Result<device::Event, device::Error>) -> Result<Arc<dyn backend::Event>> {
    Ok(Arc::new(Event::Shared(made.map_err(refused)?)))
}

impl Context {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            reservations: Mutex::default(),
        }
    }

    /// An integrated device keeps its buffers and images in host memory.
    fn placement(&self, device: DeviceId) -> Placement {
        match self.machine.spec(soft(device)).integrated {
            true => Placement::Host,
            false => Placement::Device(soft(device)),
        }
    }

    fn place(&self, placement: Placement, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        boxed(self.machine.allocate(placement, size, align), Allocation)
    }

    /// # Safety
    /// The range stays mapped until the result is dropped.
    unsafe fn pin(&self, start: usize, size: usize, access: HostAccess) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's promise, and the front waits for the range's commands before that.
        let pinned = unsafe { self.machine.register(start as u64, size, access) };
        boxed(pinned, |_pinned| HostRange { start, _pinned })
    }

    fn reservation(&self, address: u64) -> Result<Arc<device::Reservation>> {
        (self.reservations.lock().iter())
            .filter_map(Weak::upgrade)
            .find(|held| (held.address()..held.address() + held.size() as u64).contains(&address))
            .ok_or_else(|| refused(device::Error::OutOfRange))
    }
}

impl backend::Context for Context {
    fn create_queue(&self, device: DeviceId) -> Result<Box<dyn backend::Queue>> {
        Ok(Box::new(Queue(
            self.machine.create_queue(soft(device)).map_err(refused)?,
        )))
    }

    fn create_out_of_order_queue(
        &self,
        device: DeviceId,
    ) -> Result<Option<Box<dyn backend::OutOfOrderQueue>>> {
        let queue = self.machine.create_out_of_order_queue(soft(device));
        Ok(Some(Box::new(OutOfOrderQueue(queue.map_err(refused)?))))
    }

    fn build_program(&self, code: Code<'_>) -> Result<Box<dyn backend::Program>> {
        let Code::Spirv(spirv) = code else {
            return Err(Error::new(
                ErrorKind::BuildFailed,
                "the software device takes only SPIR-V",
            ));
        };
        Ok(Box::new(Program(
            device::Module::parse(spirv).map_err(refused)?,
        )))
    }

    fn allocate(&self, kind: UsmKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        let placement = match kind {
            UsmKind::Device(device) => Placement::Device(soft(device)),
            UsmKind::Host | UsmKind::Shared(_) => Placement::Host,
        };
        self.place(placement, size, align)
    }

    fn connection(
        &self,
        device: DeviceId,
        other: &dyn backend::Context,
        other_device: DeviceId,
        kind: MemoryKind,
    ) -> Result<Connection> {
        let usm = kind == MemoryKind::DeviceUsm;
        if !std::ptr::eq(self, other.downcast::<Self>()?) {
            let within_device = device == other_device && !usm;
            return Ok(if within_device {
                Connection::Migratable
            } else {
                Connection::None
            });
        }
        let unified = match usm {
            true => self.machine.reaches(soft(other_device), soft(device)),
            false => matches!(self.placement(device), Placement::Host),
        };
        Ok(Connection::unified_if(unified))
    }

    fn create_buffer(&self, device: DeviceId, size: usize) -> Result<Box<dyn Memory>> {
        self.place(self.placement(device), size, 0)
    }

    fn create_image(
        &self,
        device: DeviceId,
        ImageShape { width, height }: ImageShape,
    ) -> Result<Box<dyn Memory>> {
        let shape = device::ImageShape {
            width,
            height,
            depth: 1,
            pixel_bytes: PIXEL_BYTES,
        };
        let image = self.machine.create_image(self.placement(device), shape);
        boxed(image, Image)
    }

    unsafe fn import_host(&self, address: usize, size: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's promise.
        unsafe { self.pin(address, size, HostAccess::CopyOnly) }
    }

    unsafe fn register_host(
        &self,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<Box<dyn Memory>> {
        let access = if access == Access::ReadWrite {
            HostAccess::ReadWrite
        } else {
            HostAccess::ReadOnly
        };
        // SAFETY: the caller's promise.
        unsafe { self.pin(address, size, access) }
    }

    fn granularity(&self, _: DeviceId, size: usize) -> Result<usize> {
        Ok(device::granularity(size))
    }

    fn reserve(&self, hint: usize, size: usize) -> Result<Box<dyn Memory>> {
        let hint = (hint != 0).then_some(hint as u64);
        let reservation = Arc::new(self.machine.reserve(hint, size).map_err(refused)?);
        let mut reservations = self.reservations.lock();
        reservations.retain(|held| held.strong_count() != 0);
        reservations.push(Arc::downgrade(&reservation));
        Ok(Box::new(Reservation(reservation)))
    }

    fn create_physical(
        &self,
        device: DeviceId,
        size: usize,
        exportable: bool,
    ) -> Result<Box<dyn Memory>> {
        let create = if exportable {
            Machine::create_shareable_memory
        } else {
            Machine::create_memory
        };
        boxed(create(&self.machine, Some(soft(device)), size), Physical)
    }

    fn map(
        &self,
        address: usize,
        size: usize,
        physical: &dyn Memory,
        offset: usize,
        access: Access,
    ) -> Result<()> {
        let Physical(memory) = physical.downcast()?;
        let address = address as u64;
        self.reservation(address)?
            .map(address, size, memory, offset, access_of(access))
            .map_err(refused)
    }

    fn unmap(&self, address: usize, size: usize) -> Result<()> {
        let address = address as u64;
        self.reservation(address)?
            .unmap(address, size)
            .map_err(refused)
    }

    fn set_access(&self, address: usize, size: usize, access: Access) -> Result<()> {
        let address = address as u64;
        self.reservation(address)?
            .set_access(address, size, access_of(access))
            .map_err(refused)
    }

    fn export_usm(&self, memory: &dyn Memory) -> Result<Export> {
        let Allocation(allocation) = memory.downcast()?;
        Export::duplicate(allocation.memory().export().map_err(refused)?)
    }

    fn open_usm(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        let memory = device::Memory::import(import.into_descriptor()?, Some(soft(device)));
        boxed(self.machine.adopt(memory.map_err(refused)?), Allocation)
    }

    fn export_physical(&self, physical: &dyn Memory) -> Result<Export> {
        let Physical(memory) = physical.downcast()?;
        Export::duplicate(memory.export().map_err(refused)?)
    }

    fn open_physical(&self, device: DeviceId, import: Import) -> Result<Box<dyn Memory>> {
        let memory = device::Memory::import(import.into_descriptor()?, Some(soft(device)));
        boxed(memory, Physical)
    }

    fn create_shared_event(&self, _: DeviceId) -> Result<Arc<dyn backend::Event>> {
        shared_event(device::Event::shareable())
    }

    fn export_event(&self, event: &dyn backend::Event) -> Result<Export> {
        let event = event.downcast::<Event>()?.shared()?;
        Export::duplicate(event.export().map_err(refused)?)
    }

    fn open_event(&self, import: Import) -> Result<Arc<dyn backend::Event>> {
        shared_event(device::Event::import(import.into_descriptor()?))
    }
}
