//! The part of the oneAPI Unified Runtime (UR) C API that memcts uses, loaded at run time.
//!
//! Names are C's and shapes are those of release 2026.2. The table of entry points is the trait
//! [`Api`]: [`load`] fills it from a shared library, an implementation overrides what it supports,
//! and a layer overrides what it changes and leaves the rest to the table [beneath](Api::beneath).
//! A library of an older [`Profile`] gets such a layer, so callers never know the release.
//! So does a build between releases, once its [`headers`] have been read.

#![allow(non_camel_case_types, non_snake_case)]

mod api;
#[doc(hidden)]
pub mod declared;
mod entry_points;
mod error;
pub mod headers;
mod library;
mod locate;
mod older;
mod profile;
mod types;

pub use api::{Api, EntryPoint};
pub use error::LoadError;
pub use library::{Library, load, load_as};
pub use locate::{library_path, locate};
pub use profile::{Profile, UnknownProfile};
pub use types::*;
