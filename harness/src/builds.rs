//! Telling which builds of the libraries a target runs on.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use memcts_reports::{Build, BuildIdKind};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, elf};
use sha2::{Digest, Sha256};

use crate::Target;

/// How the names of adapters begin, and of the allocator that ships with them.
const ADAPTERS: [&str; 2] = ["libur_adapter_", "libumf."];

/// The same for the drivers beneath them. Some are too large to hash, so only a build id names them.
const DRIVERS: [&str; 9] = [
    "libze_",
    "libmemcts_ze_",
    "libcuda.",
    "libamdhip",
    "libigdrcl.",
    "libintelocl.",
    "libpocl.",
    "libnvidia-opencl.",
    "libamdocl",
];

/// Reads each file once, however many targets share it.
#[derive(Default)]
pub(crate) struct Builds(HashMap<PathBuf, Option<Build>>);

impl Builds {
    /// The library, then the adapters and the drivers that it has loaded. The linked-in reference is
    /// part of this program. A file that cannot be read is left out.
    pub fn of(&mut self, target: &Target) -> Vec<Build> {
        let library = target.launch(None, false).library.path;
        let library = library.or_else(|| env::current_exe().ok());
        let library = library.and_then(|path| fs::canonicalize(path).ok());
        let loaded = |names: &'static [&str]| {
            let files = target.identity().files().map(PathBuf::from);
            files.filter(|file| names.iter().any(|it| name_of(file).starts_with(it)))
        };
        let mut files = Vec::from_iter(library.clone().map(|file| (file, true)));
        let adapters = loaded(&ADAPTERS).filter(|file| Some(file) != library.as_ref());
        files.extend(adapters.map(|file| (file, true)));
        files.extend(loaded(&DRIVERS).map(|file| (file, false)));
        let known = files.into_iter().filter_map(|(file, may_hash)| {
            let build = self.0.entry(file);
            build
                .or_insert_with_key(|file| identify(file, may_hash))
                .clone()
        });
        known.collect()
    }
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn identify(path: &Path, may_hash: bool) -> Option<Build> {
    let (kind, bytes) = match build_id(path) {
        Some(id) => (BuildIdKind::BuildId, id),
        None if may_hash => (BuildIdKind::Sha256, hash(path)?),
        None => return None,
    };
    let digits = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    Some(Build::new(name_of(path), kind, digits))
}

fn build_id(path: &Path) -> Option<Vec<u8>> {
    let file = &ReadCache::new(File::open(path).ok()?);
    let header = elf::FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, file).ok()?.iter();
    let notes = segments.filter_map(|segment| segment.notes(endian, file).ok()?);
    let mut notes = notes.flat_map(|notes| notes.map_while(Result::ok));
    let note = notes
        .find(|it| it.name() == elf::ELF_NOTE_GNU && it.n_type(endian) == elf::NT_GNU_BUILD_ID)?;
    Some(note.desc().to_vec())
}

fn hash(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut hasher, mut block) =
        (File::open(path).ok()?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut block).ok()? {
            0 => return Some(hasher.finalize().to_vec()),
            length => hasher.update(&block[..length]),
        }
    }
}
