//! The driver's state, of which a process has one.

use std::sync::{LazyLock, Weak};

use level_zero_sys::*;
use memcts_soft_device::{DeviceId, DeviceSpec, Machine};
use memcts_ze_options::{Options, Product, Traits, VARIABLE};
use parking_lot::Mutex;

use crate::command::Engine;
use crate::handle::{Handle, object};
use crate::refusal::Outcome;
use crate::topology;
use crate::usm::Usm;

pub const API_VERSION: ze_api_version_t = ZE_API_VERSION_1_15;

pub struct Driver {
    pub options: Options,
    pub traits: &'static Traits,
    pub machine: Machine,
    pub devices: Vec<Handle<Device>>,
    pub usm: Usm,
}
object!(Driver, ze_driver_handle_t);

pub struct Device {
    pub id: DeviceId,
    pub spec: DeviceSpec,
    pub traits: &'static Traits,
    pub engines: Mutex<Vec<Weak<Engine>>>,
}
object!(Device, ze_device_handle_t);

impl Device {
    /// `None` on the mixed machine.
    pub fn product(&self) -> Option<&'static Product> {
        self.traits.product.as_ref()
    }

    pub fn is_tile(&self) -> bool {
        self.product().is_some_and(|product| product.tiles)
    }
}

/// As in Intel's driver, memory belongs to the driver and a context separates nothing.
pub struct Context(pub Handle<Driver>);
object!(Context, ze_context_handle_t);

impl std::ops::Deref for Context {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        &self.0
    }
}

impl Driver {
    pub fn new(options: Options) -> Self {
        let traits = options.machine.traits();
        let machine = Machine::new(topology::of(options));
        let devices = machine.devices().map(|id| {
            let spec = machine.spec(id).clone();
            // Level Zero has no call to enable peer access: where it is possible, it is on.
            for &peer in &spec.peers {
                machine.set_peer_access(id, peer, true);
            }
            Handle::new(Device {
                id,
                spec,
                traits,
                engines: Mutex::default(),
            })
        });
        Self {
            options,
            traits,
            devices: devices.collect(),
            machine,
            usm: Usm::default(),
        }
    }

    /// The driver of this process, unless its options are wrong.
    pub fn get() -> Outcome<Handle<Self>> {
        static DRIVER: LazyLock<Option<Handle<Driver>>> = LazyLock::new(|| {
            let options = std::env::var_os(VARIABLE)
                .unwrap_or_default()
                .to_string_lossy()
                .parse();
            let options = options.inspect_err(|error| eprintln!("{VARIABLE}: {error}"));
            Some(Handle::new(Driver::new(options.ok()?)))
        });
        Ok(DRIVER.clone().ok_or(ZE_RESULT_ERROR_UNINITIALIZED)?)
    }

    /// Fails once `device` is lost.
    pub fn check(&self, device: DeviceId) -> Outcome {
        self.machine
            .fault(device)
            .map_or(Ok(()), |fault| Err(fault.into()))
    }
}
