//! What a library or program says about its own code: how to unwind it, and what it is called.

use std::collections::HashMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian, SectionId};
use framehop::ExplicitModuleSectionInfo;
use object::read::elf::{ElfFile64, Sym};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};
use parking_lot::Mutex;

type Elf<'a> = ElfFile64<'a, object::Endianness, &'a ReadCache<File>>;
type Lines = addr2line::Context<EndianSlice<'static, NativeEndian>>;

/// Where distributions install debug information.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// A function, and the source file and line in it.
pub type Place = (Option<String>, Option<String>);

/// A library or program.
pub struct ObjectFile {
    /// For each segment, its bytes in the file and the address of the first.
    segments: Vec<(Range<u64>, u64)>,
    pub(super) unwind_tables: ExplicitModuleSectionInfo<&'static [u8]>,
    /// The addresses of each function, and the bytes that begin with its name.
    symbols: Vec<(Range<u64>, &'static [u8])>,
    lines: Option<Mutex<Lines>>,
}

impl ObjectFile {
    /// Reads the file, or finds it among those read before. A library that crashes once crashes
    /// often, so all are kept until the runner ends.
    pub fn at(path: &Path, with_separate_debug_file: bool) -> Option<&'static Self> {
        type Version = (PathBuf, u64, i64, i64);
        static KNOWN: LazyLock<Mutex<HashMap<Version, Option<&ObjectFile>>>> =
            LazyLock::new(Mutex::default);
        // Opening a device that a driver has mapped could block.
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let version = (path.to_owned(), file.ino(), file.mtime(), file.mtime_nsec());
        let read = || {
            Some(&*Box::leak(
                Self::read(path, with_separate_debug_file)?.into(),
            ))
        };
        *KNOWN.lock().entry(version).or_insert_with(read)
    }

    fn read(path: &Path, with_separate_debug_file: bool) -> Option<Self> {
        let bytes = ReadCache::new(File::open(path).ok()?);
        let elf = Elf::parse(&bytes).ok()?;
        let addresses = |name| {
            let section = elf.section_by_name(name)?;
            Some(section.address()..section.address().checked_add(section.size())?)
        };
        let segments = elf.segments().map(|segment| {
            let (start, len) = segment.file_range();
            (start..start.saturating_add(len), segment.address())
        });
        let mut file = Self {
            segments: segments.collect(),
            unwind_tables: ExplicitModuleSectionInfo {
                text_svma: addresses(".text"),
                got_svma: addresses(".got"),
                eh_frame_svma: addresses(".eh_frame"),
                eh_frame: section(&elf, ".eh_frame"),
                eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
                eh_frame_hdr: section(&elf, ".eh_frame_hdr"),
                ..Default::default()
            },
            symbols: Vec::new(),
            lines: None,
        };
        file.learn_names(&elf);
        if file.lines.is_none() && with_separate_debug_file {
            for candidate in debug_files(path, &elf) {
                let Ok(bytes) = File::open(candidate).map(ReadCache::new) else {
                    continue;
                };
                // A file that is left from an earlier build would name the wrong lines.
                if let Ok(debug) = Elf::parse(&bytes)
                    && debug.build_id().ok() == elf.build_id().ok()
                {
                    file.learn_names(&debug);
                    break;
                }
            }
        }
        Some(file)
    }

    fn learn_names(&mut self, elf: &Elf) {
        for (symbols, names) in [
            (elf.dynamic_symbols(), ".dynstr"),
            (elf.symbols(), ".strtab"),
        ] {
            let names = section(elf, names).unwrap_or_default();
            let functions = symbols.filter(|symbol| symbol.kind() == SymbolKind::Text);
            self.symbols.extend(functions.filter_map(|symbol| {
                let name = names.get(symbol.elf_symbol().st_name(elf.endian()) as usize..)?;
                let end = symbol.address().checked_add(symbol.size())?;
                Some((symbol.address()..end, name))
            }));
        }
        if elf.has_debug_symbols() {
            let load = |id: SectionId| {
                let bytes = match id {
                    // These only say where variables and macros are, and are large.
                    SectionId::DebugLoc
                    | SectionId::DebugLocLists
                    | SectionId::DebugMacinfo
                    | SectionId::DebugMacro => None,
                    _ => section(elf, id.name()),
                };
                Ok::<_, ()>(EndianSlice::new(bytes.unwrap_or_default(), NativeEndian))
            };
            let lines = Dwarf::load(load)
                .ok()
                .and_then(|it| Lines::from_dwarf(it).ok());
            self.lines = lines.map(Mutex::new);
        }
    }

    /// The address that the file's own tables give to its byte at `offset`.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (bytes, address) = self.segments.iter().find(|it| it.0.contains(&offset))?;
        address.checked_add(offset - bytes.start)
    }

    /// The address of the function whose symbol is `name`, if the file defines it.
    pub fn function_named(&self, name: &str) -> Option<u64> {
        let is_it = |symbol: &[u8]| matches!(symbol.strip_prefix(name.as_bytes()), Some([0, ..]));
        let mut defined = self.symbols.iter().filter(|it| it.0.start != 0);
        defined.find(|it| is_it(it.1)).map(|it| it.0.start)
    }

    /// Where `address` is: in each function that was inlined there, and last in the one that holds
    /// them. A stripped function gets no name, rather than that of the nearest exported one.
    pub fn places(&self, address: u64) -> Vec<Place> {
        let mut places = Vec::new();
        if let Some(lines) = self.lines.as_ref().map(Mutex::lock)
            && let Ok(mut frames) = lines.find_frames(address).skip_all_loads()
        {
            while let Ok(Some(frame)) = frames.next() {
                let function = frame.function.map(|it| demangle(it.name.slice()));
                let source = (frame.location)
                    .and_then(|at| Some(format!("{}:{}", at.file?, at.line.filter(|&n| n > 0)?)));
                places.push((function, source));
            }
        }
        let (function, source) = places.pop().unwrap_or_default();
        let symbol = || {
            let aliases = self.symbols.iter().filter(|it| it.0.contains(&address));
            let names = aliases.filter_map(|(_, name)| name.split(|&byte| byte == 0).next());
            // The shortest is the familiar one: `raise`, and not `gsignal`.
            names.min_by_key(|name| name.len()).map(demangle)
        };
        places.push((function.or_else(symbol), source));
        places
    }
}

fn section(elf: &Elf, name: &str) -> Option<&'static [u8]> {
    let bytes = elf.section_by_name(name)?.uncompressed_data().ok()?;
    Some(bytes.into_owned().leak())
}

/// Where gdb would look for the debug information that was split from the file at `path`.
fn debug_files(path: &Path, elf: &Elf) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Ok(Some([first, rest @ ..])) = elf.build_id() {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        files.push(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into());
    }
    if let (Ok(Some((name, _))), Some(folder)) = (elf.gnu_debuglink(), path.parent()) {
        let installed = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        let folders = [folder.to_owned(), folder.join(".debug"), installed];
        files.extend(folders.map(|it| it.join(std::ffi::OsStr::from_bytes(name))));
    }
    files
}

/// The name as its language spells it, without the parameters of C++ or the hash of Rust.
pub fn demangle(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    if let Ok(rust) = rustc_demangle::try_demangle(&name) {
        return format!("{rust:#}");
    }
    let options = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    // The demangler would read the C function `f` as the type `float`.
    let symbol = (name.starts_with("_Z")).then(|| cpp_demangle::Symbol::new(name.as_bytes()).ok());
    let cpp = symbol
        .flatten()
        .and_then(|it| it.demangle_with_options(&options).ok());
    cpp.unwrap_or_else(|| name.to_string())
}

#[test]
fn names_are_spelt_as_in_the_source() {
    assert_eq!(demangle(b"f"), "f");
    assert_eq!(
        demangle(b"_ZN2ur10level_zero9urUSMFreeEPvS1_"),
        "ur::level_zero::urUSMFree"
    );
    assert_eq!(
        demangle(b"_ZN3std2rt10lang_start17h0123456789abcdefE"),
        "std::rt::lang_start"
    );
}
