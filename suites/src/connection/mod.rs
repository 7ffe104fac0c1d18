//! How memory placed on one endpoint, a device in a context, reaches another: as it is (UNIFIED),
//! by a direct copy (MIGRATABLE), or only through the host (NONE).
//!
//! A library with our extension declares each class. For any other it is derived from what UR
//! promises. A failure names its endpoints as `device context`, where the context is the device's
//! `own`, a `second` one of its own, or the `joint` one of all the devices of its platform.

mod claims;
mod context_copy;
mod context_wide;
mod describes;
mod errors;
mod matrix;
mod migration;
mod misuse;
mod native;
mod peer_access;
pub(crate) mod rules;
mod unpromised;
