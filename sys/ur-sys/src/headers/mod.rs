//! Any build of UR, by the headers that it was built from.
//!
//! A C [`compiler`] preprocesses `ur_api.h`, whose [`outline`] tells what may be asked of it, and
//! then [`measure`]s everything that this crate declares. The resulting [`Header`] either agrees
//! with a [`release`], or gives an [`Abi`] that the [`layer`] adapts calls to.

mod abi;
mod compiler;
mod layer;
mod measure;
mod outline;
mod release;

use std::io;
use std::path::{Path, PathBuf};

pub use abi::Abi;
pub(crate) use abi::signature;
pub(crate) use layer::Adapted;
pub use measure::{Constness, Header};

/// Where `ur_api.h` lies in an installation, in UR's source tree and in LLVM's.
const FOLDERS: [&str; 8] = [
    "",
    "unified-runtime",
    "include/unified-runtime",
    "include",
    "unified-runtime/include/unified-runtime",
    "unified-runtime/include",
    "include/sycl",
    "compiler/latest/include/sycl",
];

/// Finds `ur_api.h`, given that file or a folder that holds it or lies a little above it.
///
/// # Errors
/// When it is not there.
pub fn find(path: &Path) -> Result<PathBuf, HeaderError> {
    let unreadable = |error| HeaderError::Unreadable(path.into(), error);
    if path.metadata().map_err(unreadable)?.is_file() {
        return std::path::absolute(path).map_err(unreadable);
    }
    let mut files = FOLDERS.iter().map(|it| path.join(it).join("ur_api.h"));
    let file = files.find(|file| file.is_file());
    std::path::absolute(file.ok_or_else(|| HeaderError::NoHeader(path.into()))?).map_err(unreadable)
}

const WHERE: &str = "name the folder of ur_api.h, which for a build of UR is \
                     include/unified-runtime in the source tree, not in the build folder";

/// Why headers could not be used. Its text gives the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HeaderError {
    /// The path is wrong.
    #[error("{path}: {1}; {WHERE}", path = .0.display())]
    Unreadable(PathBuf, io::Error),
    /// The folder is the wrong one.
    #[error("{path}: this folder holds no ur_api.h; {WHERE}", path = .0.display())]
    NoHeader(PathBuf),
    /// The compiler did not start.
    #[error(
        "headers are checked with a C compiler, but {0:?} cannot be run: {1}; install gcc or \
         clang, or name one in the variable CC"
    )]
    NoCompiler(String, io::Error),
    /// The compiler refused the header, with these words.
    #[error(
        "{path} does not compile as C; mend it, or check out the commit that the library was built \
         from. The compiler says:\n{1}",
        path = .0.display()
    )]
    DoesNotCompile(PathBuf, String),
    /// No device could be found or used with what agrees.
    #[error(
        "{path}: {1}, and no device can be used without that; check that this is the library's \
         ur_api.h, or use a release of memcts that knows this ABI",
        path = .0.display()
    )]
    Unusable(PathBuf, String),
}
