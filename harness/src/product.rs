//! What the program around the harness supplies.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use ur_sys::{Api, Profile};

use crate::{Catalog, Error};

/// Variables to set in a process.
pub type Environment = Vec<(OsString, OsString)>;

/// The cases and the libraries. The harness links neither, so that its tests can give it others.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// Collects the cases.
    pub catalog: fn() -> Catalog,
    /// Loads a library, or says why not and what to do. Called only in workers and peers.
    pub load: fn(&Library) -> Result<Loaded, String>,
    /// The names that [`Library::fault`] may hold.
    pub faults: fn() -> Vec<String>,
    /// The variables that put the software driver beneath the Level Zero loader, given its options.
    pub soft_level_zero: fn(&str) -> Result<Environment, Error>,
}

/// The library that a worker or peer is to load.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Library {
    /// A file or an installation folder; `None` is the linked-in reference.
    pub path: Option<PathBuf>,
    /// Its ABI, if the user named one.
    pub profile: Option<Profile>,
    /// What its headers say of its ABI, if the user named them.
    pub abi: Option<ur_sys::headers::Abi>,
    /// The fault to plant in it.
    pub fault: Option<String>,
}

/// A library in this process.
pub struct Loaded {
    /// Its entry points.
    pub api: Arc<dyn Api>,
    /// The shared library beneath `api`, unless it is linked in.
    pub file: Option<Arc<ur_sys::Library>>,
}

impl Product {
    /// Refuses a fault that does not exist.
    pub fn check_fault(&self, name: &str) -> Result<(), Error> {
        match self.fault_named(name)? == name {
            true => Ok(()),
            false => Err(self.no_fault(name)),
        }
    }

    /// The fault that a user means by `typed`, in any letter case and with `_` for `-`.
    pub fn fault_named(&self, typed: &str) -> Result<String, Error> {
        let (names, usual) = (
            (self.faults)(),
            typed.trim().to_lowercase().replace('_', "-"),
        );
        let mut spellings = [typed.to_owned(), usual].into_iter();
        spellings
            .find(|name| names.contains(name))
            .ok_or_else(|| self.no_fault(typed))
    }

    fn no_fault(&self, name: &str) -> Error {
        let names = (self.faults)();
        let cure = match crate::closest(name, names.iter().map(String::as_str)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the faults are {}", names.join(", ")),
        };
        Error::new(format!("there is no fault {name:?}"), cure)
    }
}
