//! The device's errors, as a backend's.

use memcts_backend::{Error, ErrorKind};
use memcts_soft_device::{self as device, Fault};

pub fn refused(error: device::Error) -> Error {
    let kind = match error {
        device::Error::OutOfMemory => ErrorKind::OutOfDeviceMemory,
        device::Error::TooManySignals | device::Error::System(_) => ErrorKind::OutOfResources,
        device::Error::InvalidModule => ErrorKind::BuildFailed,
        device::Error::NoSuchKernel(_) => ErrorKind::NoSuchKernel,
        device::Error::UnsupportedKernel(_) => ErrorKind::Unsupported,
        _ => ErrorKind::InvalidValue,
    };
    Error::new(kind, error.to_string())
}

pub fn faulted(fault: Fault) -> Error {
    let kind = match fault {
        Fault::PageFault { .. } => ErrorKind::DeviceLost,
        Fault::Abandoned => ErrorKind::ProducerDied,
    };
    Error::new(kind, fault.to_string())
}
