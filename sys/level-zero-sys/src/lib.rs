//! The part of the Level Zero C API that memcts uses, as a client and as a driver.
//!
//! Names are the C ones, so the Level Zero specification is their documentation. A client calls
//! through [`Loader`], which opens `libze_loader` at run time. A driver builds its dispatch tables
//! from [`with_entry_points!`] and the types in [`ddi`].

#![allow(non_camel_case_types, non_snake_case)]

#[macro_use]
mod macros;

pub mod ddi;
mod descriptors;
mod entry_points;
mod enums;
mod extensions;
mod flags;
mod handles;
mod loader;
mod properties;

pub use descriptors::*;
pub use enums::*;
pub use extensions::*;
pub use flags::*;
pub use handles::*;
pub use loader::{LoadError, Loader};
pub use properties::*;

pub type ze_bool_t = u8;

/// `ZE_MAKE_VERSION`.
pub const fn make_version(major: u32, minor: u32) -> u32 {
    major << 16 | minor
}

/// A structure that can stand in a `pNext` chain.
pub trait Tagged {
    /// What its `stype` holds.
    const STYPE: ze_structure_type_t;
}

impl ze_result_t {
    /// `Ok` for `ZE_RESULT_SUCCESS`; anything else, `ZE_RESULT_NOT_READY` too, is an `Err`.
    pub fn ok(self) -> Result<(), Self> {
        if self == ZE_RESULT_SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}

/// What this crate believes about the headers, for the test that compares the two.
#[doc(hidden)]
pub enum Belief {
    /// A C expression and its value.
    Value(&'static str, u64),
    /// A structure, one of its fields, and the field's Rust type.
    Field(&'static str, &'static str, &'static str),
}

#[doc(hidden)]
pub const BELIEFS: &[&[Belief]] = &[
    ddi::STRUCTURES,
    descriptors::STRUCTURES,
    properties::STRUCTURES,
    enums::ENUMERATIONS,
    flags::FLAGS,
    handles::LENGTHS,
];
