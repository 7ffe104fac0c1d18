//! A table filled from a shared library.

use std::path::{Path, PathBuf};

use libloading::os::unix;

use crate::{Api, EntryPoint, Profile, types::*};

/// Why a library could not be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot load {path}: {cause}")]
pub struct LoadError {
    path: PathBuf,
    cause: String,
}

/// A loaded UR library. It stays loaded until the process ends.
#[derive(Debug)]
pub struct Library {
    path: PathBuf,
    profile: Profile,
    addresses: Vec<Option<unsafe extern "C" fn()>>,
}

/// Loads the UR library at `path`, a file or an installation folder.
pub fn load(path: &Path, profile: Option<Profile>) -> Result<Library, LoadError> {
    let inside = ["libur_loader.so.0", "lib/libur_loader.so.0"].map(|name| path.join(name));
    let path = inside
        .into_iter()
        .find(|file| file.exists())
        .unwrap_or(path.into());
    let refuse = |cause: String| LoadError {
        path: path.clone(),
        cause,
    };
    // SAFETY: running the initialisers of the library that the user named is the point.
    let library =
        unsafe { unix::Library::new(&path) }.map_err(|error| refuse(error.to_string()))?;
    // SAFETY: an address is called only after a cast to its entry point's signature.
    let find = |name: &str| unsafe { library.get(name) }.ok().map(|symbol| *symbol);
    let profile = profile.unwrap_or(Profile::V2026_2);
    if profile != Profile::V2026_2 || find("urIPCGetEventHandleExp").is_none() {
        return Err(refuse("it is not UR 2026.2".into()));
    }
    let addresses = EntryPoint::ALL
        .iter()
        .map(|entry| find(entry.name()))
        .collect();
    std::mem::forget(library);
    Ok(Library {
        path,
        profile,
        addresses,
    })
}

impl Library {
    /// The release whose ABI the library has.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

macro_rules! call_library {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        impl Api for Library {
            fn provides(&self, entry: EntryPoint) -> bool {
                self.addresses[entry as usize].is_some()
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> ur_result_t {
                type Signature = unsafe extern "C" fn($($type),*) -> ur_result_t;
                let Some(address) = self.addresses[EntryPoint::$name as usize] else {
                    return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
                };
                // SAFETY: the profile says that the symbol has this signature.
                unsafe { std::mem::transmute::<unsafe extern "C" fn(), Signature>(address)($($argument),*) }
            })*
        }
    };
}

crate::for_entry_points!(call_library);
