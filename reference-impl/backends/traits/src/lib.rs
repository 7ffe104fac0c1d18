//! What a backend of the reference implementation provides.
//!
//! The front (`memcts-front`) speaks Unified Runtime. It validates arguments, counts references,
//! encodes IPC handles, migrates buffers, maps them, and turns wait lists into [`Queue::wait`]
//! calls. A backend only drives its driver, through a [`Platform`], its [`Context`]s and their
//! in-order [`Queue`]s.
//!
//! - Arguments arrive validated: sizes are not zero, ranges lie inside their object, devices belong
//!   to the context, and the [`Features`] that a call needs are advertised.
//! - Optional methods default to [`ErrorKind::Unsupported`].
//! - Objects free their resource when dropped. The front drops a context after everything made from
//!   it, and a platform never.
//! - Any method may be called from any thread, several at once.
//! - A backend is handed only its own objects, and gets their type back with `downcast`.

mod context;
mod error;
mod hints;
mod memory;
mod platform;
mod queue;
mod rows;

pub use context::{Code, Context, Export, Import, Kernel, PAYLOAD_BYTES, Payload, Program};
pub use error::{Error, ErrorKind, Result};
pub use hints::{Advice, Destination};
pub use memory::{
    Access, ImageShape, Memory, NativeBuffer, Ownership, PIXEL_BYTES, Place, Rect, UsmKind,
};
pub use platform::{
    Backend, BackendKind, Connection, DeviceId, DeviceInfo, DeviceType, Features, MemoryKind,
    Platform, PlatformInfo,
};
pub use queue::{Arg, Event, Launch, OutOfOrderQueue, Queue};
pub use rows::{Extent, Pitched};

macro_rules! downcast {
    ($($object:ident),*) => {$(
        impl dyn $object {
            /// The backend's own type behind this object.
            ///
            /// # Errors
            /// [`ErrorKind::InvalidValue`] when the object is of another type.
            #[inline]
            pub fn downcast<T: $object>(&self) -> Result<&T> {
                (self as &dyn std::any::Any).downcast_ref().ok_or_else(|| {
                    Error::invalid("the object is of another kind or backend")
                })
            }
        }
    )*};
}

downcast!(Context, Event, Kernel, Memory);
