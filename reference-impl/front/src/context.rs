//! Contexts, and how the endpoints in them connect.

use std::collections::BTreeMap;
use std::sync::Arc;

use memcts_backend::{self as backend, Connection, DeviceId, Features, MemoryKind};
use parking_lot::Mutex;
use ur_sys::*;

use crate::error::{Result, ensure};
use crate::handle::Ref;
use crate::ipc::Exports;
use crate::mappings::Mappings;
use crate::native_buffers::NativeBuffers;
use crate::platform::Device;
use crate::regions::Regions;
use crate::retired::Retired;
use crate::stream::Stream;

/// A context. Whatever the application has left in it is dropped with it, in the order of the fields.
pub struct Context {
    /// Our own queues, for calls that copy without being given one.
    service: Mutex<BTreeMap<DeviceId, Arc<Stream>>>,
    pub exports: Exports,
    pub mappings: Mappings,
    pub regions: Regions,
    pub retired: Retired,
    pub native_buffers: NativeBuffers,
    pub devices: Vec<Ref<Device>>,
    pub driver: Arc<dyn backend::Context>,
}

impl Context {
    /// `devices` must be one or more distinct devices of one platform.
    pub fn new(devices: Vec<Ref<Device>>) -> Result<Self> {
        let ids: Vec<_> = devices.iter().map(|device| device.id).collect();
        let driver = devices[0].platform.driver.create_context(&ids)?;
        Ok(Self {
            service: Mutex::default(),
            exports: Exports::default(),
            mappings: Mappings::new(Arc::clone(&driver)),
            regions: Regions::default(),
            retired: Retired::default(),
            native_buffers: NativeBuffers::default(),
            devices,
            driver,
        })
    }

    /// The id of a device, which must be one of this context's.
    pub fn member(&self, device: &Ref<Device>) -> Result<DeviceId> {
        let inside = self
            .devices
            .iter()
            .any(|member| Arc::ptr_eq(member, device));
        ensure(
            inside,
            UR_RESULT_ERROR_INVALID_DEVICE,
            "the device is not in the context",
        )?;
        Ok(device.id)
    }

    pub fn device(&self, id: DeviceId) -> &Ref<Device> {
        &self.devices[0].platform.devices()[id.0]
    }

    /// Whether every device has a feature.
    pub fn all_have(&self, feature: fn(&Features) -> bool) -> bool {
        self.devices
            .iter()
            .all(|device| feature(&device.info.features))
    }

    /// Fails unless every device has a feature.
    pub fn require(&self, feature: fn(&Features) -> bool) -> Result {
        let message = "a device of the context lacks this feature";
        ensure(
            self.all_have(feature),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            message,
        )
    }

    /// Whether every device can allocate `size` bytes at once.
    pub fn can_allocate(&self, size: usize) -> bool {
        self.devices.iter().all(|device| device.can_allocate(size))
    }

    /// Runs a command on a queue of our own, and waits for it.
    pub fn run_now(
        &self,
        device: DeviceId,
        command: impl FnOnce(&dyn backend::Queue) -> backend::Result<()>,
    ) -> Result {
        let stream = {
            let mut service = self.service.lock();
            match service.get(&device) {
                Some(stream) => Arc::clone(stream),
                None => Arc::clone(
                    service
                        .entry(device)
                        .or_insert(Stream::new(&self.driver, device)?),
                ),
            }
        };
        command(stream.driver())?;
        stream.finish()
    }

    /// The connection from `device` in this context to `other_device` in the context `other`.
    pub fn connection(
        &self,
        device: DeviceId,
        other: &Self,
        other_device: DeviceId,
        kind: MemoryKind,
    ) -> Result<Connection> {
        if std::ptr::eq(self, other) && device == other_device {
            Ok(Connection::Unified)
        } else if self.devices[0].shares_platform_with(&other.devices[0]) {
            Ok(self
                .driver
                .connection(device, &*other.driver, other_device, kind)?)
        } else {
            Ok(Connection::None)
        }
    }
}
