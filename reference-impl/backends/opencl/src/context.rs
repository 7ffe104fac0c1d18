//! Contexts.

use std::ptr::null_mut;
use std::sync::Arc;

use cl3::types::cl_device_id;
use memcts_backend::{
    self as backend, Access, Code, Connection, DeviceId, DeviceInfo, DeviceType, Error, ImageShape,
    Memory, MemoryKind, NativeBuffer, Ownership, Result, UsmKind,
};

use crate::device::Device;
use crate::error::Called;
use crate::memory::{Allocation, MemObject, SystemRange};
use crate::program::Program;
use crate::queue::Queue;
use crate::usm::{IntelUsm, Owner, Usm};

/// The driver's context, kept alive by every object that is made in it.
pub(crate) struct ClContext {
    pub(crate) handle: opencl3::context::Context,
    pub(crate) usm: Usm,
    /// Whether its devices are the host's own processors.
    pub(crate) is_cpu: bool,
}

pub(crate) struct Context {
    shared: Arc<ClContext>,
    devices: Vec<(DeviceId, Device)>,
}

impl Context {
    pub(crate) fn new(
        devices: Vec<(DeviceId, Device)>,
        intel_usm: Option<IntelUsm>,
    ) -> Result<Self> {
        let handles: Vec<_> = devices
            .iter()
            .map(|(_, device)| device.handle.id())
            .collect();
        let handle = opencl3::context::Context::from_devices(&handles, &[], None, null_mut())
            .called("clCreateContext")?;
        let all =
            |has: fn(&DeviceInfo) -> bool| devices.iter().all(|(_, device)| has(&device.info));
        let usm = match intel_usm {
            Some(intel) => Usm::Intel {
                intel,
                svm_commands: all(|info| {
                    info.device_type == DeviceType::Cpu && info.features.system_usm
                }),
            },
            None => Usm::Svm {
                atomics: all(|info| info.features.concurrent_host_usm),
                live: Default::default(),
            },
        };
        Ok(Self {
            shared: Arc::new(ClContext {
                handle,
                usm,
                is_cpu: all(|info| info.device_type == DeviceType::Cpu),
            }),
            devices,
        })
    }

    fn device(&self, wanted: DeviceId) -> Result<cl_device_id> {
        let member = self.devices.iter().find(|(id, _)| *id == wanted);
        let outside = || Error::invalid("the device is not in the context");
        member
            .map(|(_, device)| device.handle.id())
            .ok_or_else(outside)
    }
}

impl backend::Context for Context {
    fn create_queue(&self, device: DeviceId) -> Result<Box<dyn backend::Queue>> {
        Ok(Box::new(Queue::new(&self.shared, self.device(device)?)?))
    }

    fn build_program(&self, code: Code<'_>) -> Result<Box<dyn backend::Program>> {
        let devices: Vec<_> = self.devices.iter().map(|(_, device)| device).collect();
        Ok(Box::new(Program::build(
            &self.shared.handle,
            &devices,
            code,
        )?))
    }

    fn allocate(&self, kind: UsmKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        let owner = match kind {
            UsmKind::Host => Owner::Host,
            UsmKind::Device(device) => Owner::Device(self.device(device)?),
            UsmKind::Shared(device) => Owner::Shared(self.device(device)?),
        };
        Ok(Box::new(Allocation::new(&self.shared, owner, size, align)?))
    }

    fn connection(
        &self,
        _: DeviceId,
        other: &dyn backend::Context,
        _: DeviceId,
        kind: MemoryKind,
    ) -> Result<Connection> {
        if !Arc::ptr_eq(&self.shared, &other.downcast::<Self>()?.shared) {
            return Ok(Connection::None);
        }
        // All memory belongs to the whole context, except device USM from Intel's extension.
        Ok(match (kind, &self.shared.usm) {
            (MemoryKind::DeviceUsm, Usm::Intel { .. }) => Connection::Migratable,
            _ => Connection::Unified,
        })
    }

    fn has_context_wide_buffers(&self) -> bool {
        true
    }

    fn create_buffer(&self, _: DeviceId, size: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(MemObject::buffer(&self.shared, size)?))
    }

    fn create_sub_buffer(
        &self,
        buffer: &dyn Memory,
        offset: usize,
        size: usize,
    ) -> Result<Box<dyn Memory>> {
        Ok(Box::new(MemObject::sub_buffer(buffer, offset, size)?))
    }

    unsafe fn wrap_buffer(&self, native: usize, ownership: Ownership) -> Result<NativeBuffer> {
        // SAFETY: the caller's promise.
        unsafe { MemObject::wrap(&self.shared, native as _, ownership) }
    }

    fn create_image(&self, _: DeviceId, shape: ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(MemObject::image(&self.shared, shape)?))
    }

    unsafe fn import_host(&self, address: usize, _: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(SystemRange(address)))
    }

    unsafe fn register_host(&self, address: usize, _: usize, _: Access) -> Result<Box<dyn Memory>> {
        Ok(Box::new(SystemRange(address)))
    }

    fn native_handle(&self) -> Result<usize> {
        Ok(self.shared.handle.get() as usize)
    }
}
