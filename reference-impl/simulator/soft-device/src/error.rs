//! What goes wrong: in a call, and later on the device.

use crate::{Address, DeviceId};

/// Why a call was refused.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the size is zero or not a multiple of the granularity")]
    InvalidSize,
    #[error("the address, offset or alignment is not aligned as required")]
    Misaligned,
    #[error("the range is not wholly inside the object")]
    OutOfRange,
    #[error("part of the range is already mapped")]
    AlreadyMapped,
    #[error("part of the range is not mapped")]
    NotMapped,
    #[error("there is not enough memory")]
    OutOfMemory,
    #[error("the object was not created to be shared")]
    NotShareable,
    #[error("the descriptor is not one that the software device exported for this kind of object")]
    ForeignDescriptor,
    #[error("too many signals of one event are pending")]
    TooManySignals,
    #[error("the module is not well-formed SPIR-V")]
    InvalidModule,
    #[error("the module has no kernel named `{0}`")]
    NoSuchKernel(String),
    #[error("the software device runs only the kernels of memcts, and `{0}` is not one of them")]
    UnsupportedKernel(String),
    #[error("argument {0} of the kernel is missing, surplus or of the wrong kind")]
    InvalidArgument(usize),
    #[error("{0}")]
    System(#[from] std::io::Error),
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        match errno {
            rustix::io::Errno::NOMEM | rustix::io::Errno::NOSPC => Self::OutOfMemory,
            other => Self::System(other.into()),
        }
    }
}

/// Why submitted work did not complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The device is lost from then on, for the life of its machine.
    #[error("simulated device {} is lost: page fault on a {} at {address:#x}", device.0, if *write { "write" } else { "read" })]
    PageFault {
        device: DeviceId,
        address: Address,
        write: bool,
    },
    /// No device of this process is harmed.
    #[error("the signal will never come: its producer failed or died")]
    Abandoned,
}
