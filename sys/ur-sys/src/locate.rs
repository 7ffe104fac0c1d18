//! From the path that a user gives to a file that is safe to hand to the dynamic linker.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Cause, LoadError};

/// Where installations keep the loader: pip, conda and CMake prefixes, then oneAPI's toolkits.
const FOLDERS: &[&str] = &[
    "",
    "lib",
    "lib64",
    "local/lib",
    "compiler/latest/lib",
    "latest/lib",
];
const LOADERS: &[&str] = &["libur_loader.so.0", "libur_loader.so"];

/// Finds the library that `path` names, a file or an installation folder, without loading it.
///
/// # Errors
/// When there is no such file, or it is not a whole shared library for this processor.
pub fn locate(path: &Path) -> Result<PathBuf, LoadError> {
    let metadata = fs::metadata(path).map_err(|error| Cause::from_io(error).at(path))?;
    let file = if metadata.is_dir() {
        find_loader(path).map_err(|cause| cause.at(path))?
    } else {
        path.into()
    };
    // Given a bare file name, the dynamic linker would search the system for it.
    let checked = check_elf(&file).and_then(|()| fs::canonicalize(&file).map_err(Cause::from_io));
    checked.map_err(|cause| cause.at(&file))
}

fn find_loader(installation: &Path) -> Result<PathBuf, Cause> {
    fs::read_dir(installation).map_err(Cause::from_io)?;
    let folders = FOLDERS.iter().map(|folder| installation.join(folder));
    let mut files = folders.flat_map(|folder| LOADERS.iter().map(move |name| folder.join(name)));
    files.find(|file| file.is_file()).ok_or(Cause::NoLoader)
}

/// Catches the files that the dynamic linker handles badly. It blocks on a pipe, dies of SIGBUS on
/// a truncated file, and reports a library for another processor as missing.
fn check_elf(file: &Path) -> Result<(), Cause> {
    const SHARED_OBJECT: u16 = 3;

    let metadata = fs::metadata(file).map_err(Cause::from_io)?;
    if !metadata.is_file() {
        return Err(Cause::NotLibrary);
    }
    let header = ElfHeader::read(file)?;
    let ours = ElfHeader::read(Path::new("/proc/self/exe"));
    if ours.is_ok_and(|ours| ours.processor() != header.processor()) {
        Err(Cause::WrongProcessor)
    } else if header.file_type() != SHARED_OBJECT {
        Err(Cause::NotLibrary)
    } else if header.section_table_offset() > metadata.len() {
        Err(Cause::Truncated)
    } else {
        Ok(())
    }
}

/// The start of a 64-bit ELF file.
struct ElfHeader([u8; 64]);

impl ElfHeader {
    fn read(file: &Path) -> Result<Self, Cause> {
        let mut bytes = [0; 64];
        match File::open(file).and_then(|mut file| file.read_exact(&mut bytes)) {
            Ok(()) if bytes.starts_with(b"\x7fELF") => Ok(Self(bytes)),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Err(Cause::from_io(error))
            }
            _ => Err(Cause::NotLibrary),
        }
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }

    /// The word size and byte order, then the machine.
    fn processor(&self) -> [[u8; 2]; 2] {
        [self.field(4), self.field(18)]
    }

    fn file_type(&self) -> u16 {
        u16::from_ne_bytes(self.field(16))
    }

    /// Linkers write this table last.
    fn section_table_offset(&self) -> u64 {
        u64::from_ne_bytes(self.field(40))
    }
}

/// The `LD_LIBRARY_PATH` for a process that will load `file`, a result of [`locate`]: the
/// installation's own folders, then `inherited`.
///
/// The loader finds its adapters by soname, which all releases share, so with another release on
/// the inherited path it would call that one's adapters with the wrong ABI. And a oneAPI toolkit
/// keeps the adapters' dependencies in folders that only its `setvars.sh` would add.
pub fn library_path(file: &Path, inherited: Option<OsString>) -> OsString {
    let folder = file.parent().unwrap_or(Path::new("/"));
    let toolkit = folder
        .ancestors()
        .nth(3)
        .filter(|root| folder.starts_with(root.join("compiler")));
    let components = toolkit
        .into_iter()
        .flat_map(|root| ["umf", "tcm"].map(|name| root.join(name)));
    let own = [folder.into()]
        .into_iter()
        .chain(components.map(|root| root.join("latest/lib")));
    // The system's folder is searched anyway. Listing it first would hide the user's own folders.
    let own = own.filter(|folder| folder.is_dir() && !folder.join("libc.so.6").exists());
    // A folder with a colon in its name cannot be listed.
    let own = own.filter_map(|folder| std::env::join_paths([folder]).ok());
    let parts: Vec<_> = own
        .chain(inherited.filter(|path| !path.is_empty()))
        .collect();
    parts.join(":".as_ref())
}
