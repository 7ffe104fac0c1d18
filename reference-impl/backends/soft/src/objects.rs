//! The device's objects, under the backend's traits.

use std::sync::Arc;

use memcts_backend::{self as backend, Error, ErrorKind, Result};
use memcts_soft_device::{self as device, Fence, Status};

use crate::error::{faulted, refused};

/// USM, or a buffer.
pub struct Allocation(pub device::Allocation);
pub struct Image(pub device::Image);
pub struct Physical(pub device::Memory);
/// Its context finds it by address, through a weak reference.
pub struct Reservation(pub Arc<device::Reservation>);
pub struct HostRange {
    pub start: usize,
    pub _pinned: device::HostRange,
}

impl backend::Memory for Allocation {
    fn address(&self) -> usize {
        self.0.address() as usize
    }
}

impl backend::Memory for Image {}

impl backend::Memory for Physical {}

impl backend::Memory for Reservation {
    fn address(&self) -> usize {
        self.0.address() as usize
    }
}

impl backend::Memory for HostRange {
    fn address(&self) -> usize {
        self.start
    }
}

pub struct Program(pub device::Module);
pub struct Kernel(pub device::Kernel);

impl backend::Program for Program {
    fn kernel(&self, name: &str) -> Result<Arc<dyn backend::Kernel>> {
        Ok(Arc::new(Kernel(self.0.kernel(name).map_err(refused)?)))
    }
}

impl backend::Kernel for Kernel {}

pub enum Event {
    Marker(Fence),
    Shared(device::Event),
}

impl Event {
    pub fn fence(&self) -> Fence {
        match self {
            Self::Marker(fence) => fence.clone(),
            Self::Shared(event) => event.fence(),
        }
    }

    pub fn shared(&self) -> Result<&device::Event> {
        match self {
            Self::Shared(event) => Ok(event),
            Self::Marker(_) => Err(Error::invalid("the event is not shared")),
        }
    }
}

impl backend::Event for Event {
    fn is_complete(&self) -> Result<bool> {
        let fence = self.fence();
        fence.hurry();
        match fence.status() {
            Status::Pending => Ok(false),
            Status::Complete => Ok(true),
            Status::Failed(fault) => Err(faulted(fault)),
        }
    }

    fn wait(&self) -> Result<()> {
        self.fence().wait().map_err(faulted)
    }

    fn timestamp(&self) -> Result<u64> {
        let times = self.fence().timestamps();
        times
            .map(|times| times.ended)
            .ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "the event has no timestamp"))
    }
}
