//! The part of the oneAPI Unified Runtime (UR) C API that memcts uses, loaded at run time.
//!
//! Names are C's and shapes are those of release 2026.2. The table of entry points is the trait
//! [`Api`]: [`load`] fills it from a shared library, an implementation overrides what it supports,
//! and a layer overrides what it changes and leaves the rest to the table [beneath](Api::beneath).

#![allow(non_camel_case_types, non_snake_case)]

mod api;
mod entry_points;
mod library;
mod profile;
mod types;

pub use api::{Api, EntryPoint};
pub use library::{Library, LoadError, load};
pub use profile::{Profile, UnknownProfile};
pub use types::*;
