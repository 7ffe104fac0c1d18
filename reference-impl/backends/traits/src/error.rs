//! The errors of a backend.

use std::borrow::Cow;
use std::io;

/// The result of a backend call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an error. The front turns it into a UR result code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The backend or its driver cannot do this.
    Unsupported,
    /// The driver refused an argument.
    InvalidValue,
    /// The driver refused the call in the present state.
    InvalidOperation,
    /// Host memory ran out.
    OutOfHostMemory,
    /// Device memory ran out.
    OutOfDeviceMemory,
    /// Something else ran out: descriptors, threads, address space.
    OutOfResources,
    /// The program's code is malformed or does not build.
    BuildFailed,
    /// The program has no kernel of that name.
    NoSuchKernel,
    /// The device faulted, and the context is dead.
    DeviceLost,
    /// The process that owed a shared event its signal has died. The context lives on.
    ProducerDied,
    /// Any other failure of the driver.
    Driver,
}

/// A failed call. `urAdapterGetLastError` returns the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The class of the error.
    pub kind: ErrorKind,
    /// What went wrong, in the driver's words where it has any.
    pub message: Cow<'static, str>,
}

impl Error {
    /// An error of the given class.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// An argument is refused.
    #[cold]
    pub fn invalid(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::InvalidValue, message)
    }

    /// The driver is absent or cannot do something, and `message` says why.
    #[cold]
    pub fn unavailable(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// The backend cannot do `what`, a noun phrase such as "virtual memory".
    #[cold]
    pub fn unsupported(what: &str) -> Self {
        Self::unavailable(format!("this backend does not support {what}"))
    }

    /// The operating system refused `call`.
    #[cold]
    pub fn system(call: &str, error: impl Into<io::Error>) -> Self {
        let message = format!("{call}: {}", error.into());
        Self::new(ErrorKind::OutOfResources, message)
    }
}
