//! The part of `memcts check` that runs inside the watched program. It is internal to memcts.
//!
//! The build script of `memcts-check` compiles this crate into a shared library, which `memcts`
//! carries as bytes. That is why it uses nothing but the standard library. `memcts` also links it
//! as an ordinary crate, for the [`protocol`].
//!
//! | Module | Job |
//! |---|---|
//! | [`live`] | Takes calls from XPTI and the C library, asks the driver, and talks to `memcts` |
//! | `checker` | Knows each range and handle, and finds the mistakes. It has no `unsafe` code |
//! | `spirv` | Tells which words of its arguments a kernel follows as pointers |

mod checker;
pub mod finding;
pub mod live;
pub mod protocol;
mod spirv;
pub mod wire;
