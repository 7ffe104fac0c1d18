//! A table filled from a shared library.

use std::error::Error;
use std::fmt;
use std::mem::{ManuallyDrop, transmute};
use std::path::{Path, PathBuf};

use libloading::os::unix;

use crate::error::{Cause, LoadError};
use crate::headers::{Abi, Adapted};
use crate::older::Older;
use crate::{Api, EntryPoint, Profile, locate, types::*};

/// The symbols that every release exports. No device can be found without them.
const ESSENTIAL: &[&str] = &[
    "urLoaderInit",
    "urAdapterGet",
    "urPlatformGet",
    "urDeviceGet",
];

/// A loaded UR library, which speaks the 2026.2 ABI whatever its release.
///
/// It stays mapped until the process ends, since drivers leave threads and exit handlers behind.
pub struct Library {
    path: PathBuf,
    profile: Profile,
    table: Box<dyn Api>,
}

/// Loads the UR library at `path`, a file or an installation folder, and runs its initialisers.
///
/// The release is recognised by its symbols. Pass `profile` for a library that cannot be
/// recognised.
///
/// # Errors
/// When there is no usable UR library there, when its ABI is unknown and not named, and when it is
/// plainly that of another release than the one named.
pub fn load(path: &Path, profile: Option<Profile>) -> Result<Library, LoadError> {
    let path = locate(path)?;
    let object = SharedObject::open(&path)?;
    let profile = choose_profile(&object, profile).map_err(|cause| cause.at(&path))?;
    let exports = ExportedFunctions::of(&object);
    let table: Box<dyn Api> = match profile {
        Profile::V2026_2 => Box::new(exports),
        older => Box::new(Older::new(older, &[], &object, exports)),
    };
    Ok(Library {
        path,
        profile,
        table,
    })
}

/// Like [`load`], for a library whose headers have given `abi`. It may be any build of UR.
///
/// # Errors
/// When there is no usable UR library there, and when it is plainly of another release than the
/// headers are.
pub fn load_as(path: &Path, abi: &Abi) -> Result<Library, LoadError> {
    let path = locate(path)?;
    let object = SharedObject::open(&path)?;
    let profile = abi.nearest();
    match choose_profile(&object, Some(profile)) {
        Err(Cause::OtherAbi { found, named }) if abi.has_its_symbols => {
            return Err(Cause::OtherHeaders { found, named }.at(&path));
        }
        Ok(_) | Err(Cause::OtherAbi { .. }) => {}
        Err(cause) => return Err(cause.at(&path)),
    }
    if abi.is_release() {
        return load(&path, Some(profile));
    }
    let exports = ExportedFunctions::of(&object);
    let older = Older::new(Profile::V2026_2, &abi.older, &object, exports);
    Ok(Library {
        path,
        profile,
        table: Box::new(Adapted::new(Box::new(older), abi)),
    })
}

fn choose_profile(object: &SharedObject, named: Option<Profile>) -> Result<Profile, Cause> {
    let has = |symbol: &str| object.find(symbol).is_some();
    if let Some(symbol) = ESSENTIAL.iter().find(|symbol| !has(symbol)) {
        let is_adapter = has("urGetPlatformProcAddrTable");
        return Err(if is_adapter {
            Cause::Adapter
        } else {
            Cause::NotUr(symbol)
        });
    }
    match (Profile::identify(has), named) {
        (Ok(found), Some(named)) if found != named => Err(Cause::OtherAbi { found, named }),
        (Ok(profile), _) | (Err(_), Some(profile)) => Ok(profile),
        (Err((nearest, departures)), None) => Err(Cause::UnknownAbi {
            nearest,
            departures,
        }),
    }
}

impl Library {
    /// The release whose ABI the library has, or is nearest to.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Tries to load each adapter in the loader's folder, and returns the errors. The loader
    /// ignores such adapters silently, so this is the only way to explain a missing backend. The
    /// adapters that work stay loaded.
    pub fn broken_adapters(&self) -> Vec<LoadError> {
        let is_adapter = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("libur_adapter_") && name.ends_with(".so.0")
        };
        let entries = self.path.parent().and_then(|folder| folder.read_dir().ok());
        let files = entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut adapters: Vec<_> = files.filter(is_adapter).collect();
        adapters.sort();
        let open = |file: &PathBuf| locate(file).and_then(|_| SharedObject::open(file));
        adapters
            .iter()
            .filter_map(|file| open(file).err())
            .collect()
    }
}

impl Api for Library {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.table)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UR {} at {}", self.profile, self.path.display())
    }
}

/// The address of a function whose signature is not yet known.
pub(crate) type FunctionAddress = unsafe extern "C" fn();

/// A shared library that is never closed, so its addresses stay valid.
pub(crate) struct SharedObject(ManuallyDrop<unix::Library>);

impl SharedObject {
    fn open(file: &Path) -> Result<Self, LoadError> {
        // Binding now turns a missing symbol into an error here instead of an abort in some case.
        let flags = unix::RTLD_NOW | unix::RTLD_LOCAL;
        // SAFETY: to run the code of the library that the user named is the purpose.
        match unsafe { unix::Library::open(Some(file), flags) } {
            Ok(library) => Ok(Self(ManuallyDrop::new(library))),
            Err(error) => {
                let message = error.source().unwrap_or(&error).to_string();
                Err(Cause::from_linker(message).at(file))
            }
        }
    }

    pub(crate) fn find(&self, symbol: &str) -> Option<FunctionAddress> {
        // SAFETY: an address is called only after a cast to its function's signature.
        unsafe { self.0.get::<Option<FunctionAddress>>(symbol) }
            .ok()
            .and_then(|address| *address)
    }
}

/// A library's functions, called as they are with the signatures of 2026.2.
pub(crate) struct ExportedFunctions([Option<FunctionAddress>; EntryPoint::ALL.len()]);

impl ExportedFunctions {
    fn of(object: &SharedObject) -> Self {
        Self(std::array::from_fn(|index| {
            object.find(EntryPoint::ALL[index].name())
        }))
    }
}

macro_rules! call_exports {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        impl Api for ExportedFunctions {
            fn provides(&self, entry: EntryPoint) -> bool {
                self.0[entry as usize].is_some()
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> ur_result_t {
                type Signature = unsafe extern "C" fn($($type),*) -> ur_result_t;
                match self.0[EntryPoint::$name as usize] {
                    // SAFETY: this is the signature in every release but those where `Older` takes
                    // the call first, and the caller answers for the arguments.
                    Some(address) => unsafe {
                        transmute::<FunctionAddress, Signature>(address)($($argument),*)
                    },
                    None => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                }
            })*
        }
    };
}

crate::for_entry_points!(call_exports);
