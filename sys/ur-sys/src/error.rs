//! Why a library could not be used, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use crate::Profile;

/// Why a library could not be used. Its text gives the path, the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    path: PathBuf,
    cause: Cause,
}

const WHAT_TO_NAME: &str = "name a libur_loader.so, or the installation folder that holds it";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("no such file or folder; {WHAT_TO_NAME}")]
    Missing,
    #[error("cannot be read: {0}; check the path and its permissions")]
    Unreadable(io::Error),
    #[error(
        "this folder holds no libur_loader.so, nor does its lib/ or compiler/latest/lib/; name the \
         library itself, or install one with `pip install --prefix DIR intel-cmplr-lib-ur \
         intel-cmplr-lib-rt`"
    )]
    NoLoader,
    #[error("not a shared library; {WHAT_TO_NAME}")]
    NotLibrary,
    #[error("the library is truncated; download or install it again")]
    Truncated,
    #[error(
        "built for another processor than this {}; use a build for it",
        std::env::consts::ARCH
    )]
    WrongProcessor,
    #[error("needs {library}, which was not found; {}", cure_for(library))]
    MissingDependency { library: String },
    #[error(
        "a library that it needs is too old or of another release ({0}); put the folder of the one \
         that it was built with first on LD_LIBRARY_PATH"
    )]
    WrongDependency(String),
    #[error("the dynamic linker refused it ({0}); {WHAT_TO_NAME}")]
    Refused(String),
    #[error("a Unified Runtime adapter, which only the loader can drive; {WHAT_TO_NAME}")]
    Adapter,
    #[error("not a Unified Runtime library, as it does not export {0}; {WHAT_TO_NAME}")]
    NotUr(&'static str),
    #[error(
        "unknown Unified Runtime ABI (nearest to {nearest}, but it {}), and a wrong guess would \
         corrupt calls; name the folder of its ur_api.h with --ur-include, or with --abi the one of \
         {} that it agrees with",
        departures.join(", "),
        Profile::names()
    )]
    UnknownAbi {
        nearest: Profile,
        departures: Vec<String>,
    },
    #[error(
        "has the symbols of Unified Runtime {found}, so calling it as {named} would corrupt calls; \
         leave out --abi"
    )]
    OtherAbi { found: Profile, named: Profile },
    #[error(
        "has the symbols of Unified Runtime {found}, but the headers are those of {named}; give \
         --ur-include the headers that this library was built from"
    )]
    OtherHeaders { found: Profile, named: Profile },
}

impl Cause {
    pub(crate) fn at(self, path: &Path) -> LoadError {
        LoadError {
            path: path.into(),
            cause: self,
        }
    }

    pub(crate) fn from_io(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable(error),
        }
    }

    /// Reads the text of `dlerror`, which is all that the dynamic linker tells.
    pub(crate) fn from_linker(message: String) -> Self {
        if let Some((library, _)) = message.split_once(": cannot open shared object file") {
            Self::MissingDependency {
                library: library.into(),
            }
        } else if message.contains("undefined symbol") || message.contains("not found (required") {
            Self::WrongDependency(message)
        } else {
            Self::Refused(message)
        }
    }
}

fn cure_for(library: &str) -> String {
    let package = match library.split('.').next().unwrap_or_default() {
        "libimf" | "libintlc" | "libirng" | "libsvml" => "intel-cmplr-lib-rt",
        "libumf" => "umf",
        "libhwloc" => "tcmlib",
        _ => return "install it, or add its folder to LD_LIBRARY_PATH".into(),
    };
    format!(
        "install the PyPI package {package} beside it, or add the folder of {library} to \
         LD_LIBRARY_PATH, as oneAPI's setvars.sh does"
    )
}
