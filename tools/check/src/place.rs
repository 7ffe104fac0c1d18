//! From a stack to the line of the user's own code.

use std::path::Path;

use memcts_check_subscriber::finding::Site;
use memcts_check_subscriber::protocol::Module;
use memcts_harness::object_file::{ObjectFile, demangle};
use serde::Serialize;

use crate::folder::SUBSCRIBER;

/// How the names of the libraries between the program and the checker begin.
const RUNTIME_FILES: [&str; 8] = [
    SUBSCRIBER,
    "libxptifw.so",
    "libur_",
    "libsycl.so",
    "libsycl-preview.so",
    "libstdc++.so",
    "libc.so",
    "ld-linux",
];
/// The same for what their headers put into the program.
const RUNTIME_NAMESPACES: [&str; 3] = ["sycl::", "std::", "__gnu_cxx::"];
const RUNTIME_FOLDERS: [&str; 2] = ["/include/sycl/", "/include/c++/"];
/// A name with many template arguments is cut to this many characters.
const LONGEST_NAME: usize = 160;

/// A place in the program, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The file and the line, as in `/src/main.cpp:61`.
    pub source: Option<String>,
    pub function: Option<String>,
    /// The program or library, and the address in it, as in `app+0x40a3`.
    pub code: Option<String>,
}

/// Finds places in the files of one process.
pub struct Places<'a>(pub &'a [Module]);

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

fn is_own_source(source: &str) -> bool {
    !RUNTIME_FOLDERS.iter().any(|it| source.contains(it))
}

impl Places<'_> {
    /// The innermost frame that is the program's own.
    pub fn of(&self, site: &Site) -> Option<Place> {
        let mut place = site.stack.iter().find_map(|&address| self.own(address));
        let noted = site.line.as_ref();
        let noted = noted.map(|line| format!("{}:{}", line.file.display(), line.number));
        if let Some(noted) = noted.filter(|source| is_own_source(source)) {
            place.get_or_insert_default().source.get_or_insert(noted);
        }
        place
    }

    fn own(&self, return_address: usize) -> Option<Place> {
        let module = self.0.iter().find(|it| it.span.contains(return_address))?;
        let name = file_name(&module.path);
        if RUNTIME_FILES.iter().any(|start| name.starts_with(start)) {
            return None;
        }
        // The call is the instruction before the one that it returns to.
        let address = return_address.wrapping_sub(module.bias + 1) as u64;
        let file = ObjectFile::at(&module.path, true);
        let frames = file.map_or(vec![(None, None)], |file| file.places(address));
        let is_runtime = |name: &str| RUNTIME_NAMESPACES.iter().any(|it| name.starts_with(it));
        let (function, source) = frames.into_iter().find(|(function, source)| {
            !function.as_deref().is_some_and(is_runtime)
                && source.as_deref().is_none_or(is_own_source)
        })?;
        Some(Place {
            source,
            function: function.map(shorten),
            code: Some(format!("{name}+{address:#x}")),
        })
    }
}

impl Place {
    /// For a sentence: "at main.cpp:61".
    pub fn phrase(&self) -> String {
        match (&self.source, &self.function) {
            (Some(source), _) => format!("at {}", file_name(source.as_ref())),
            (None, Some(function)) => format!("in `{function}`"),
            (None, None) => format!("at {}", self.code.as_deref().unwrap_or_default()),
        }
    }

    /// All that helps to find it.
    pub fn in_full(&self) -> String {
        let place = self.source.as_ref().or(self.code.as_ref());
        let function = self.function.iter().map(|name| format!(", in {name}"));
        place.cloned().into_iter().chain(function).collect()
    }
}

fn shorten(name: String) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name,
    }
}

/// A SYCL kernel is named after a type. This gives that type as the user wrote it.
pub fn kernel_name(symbol: &str) -> String {
    let name = demangle(symbol.as_bytes());
    let mut name = name.strip_prefix("typeinfo name for ").unwrap_or(&name);
    // SYCL wraps a kernel whose range it rounds up.
    let wrapped = name.strip_prefix("sycl::_V1::detail::__pf_kernel_wrapper<");
    name = wrapped
        .and_then(|it| it.strip_suffix('>'))
        .unwrap_or(name)
        .trim();
    // A name that is declared where it is used is scoped by the function and lambdas around it.
    let is_local = symbol.starts_with("_ZTSZ") || symbol.contains("kernel_wrapperIZ");
    let is_word = |last: &&str| last.chars().all(|c| c.is_alphanumeric() || c == '_');
    let last = name
        .rsplit("::")
        .next()
        .filter(|last| is_local && is_word(last));
    shorten(last.unwrap_or(name).to_owned())
}

#[test]
fn kernels_are_named_as_in_the_source() {
    for (symbol, name) in [
        ("saxpy", "saxpy"),
        ("_ZTS6Verify", "Verify"),
        ("_ZTSN3app6VerifyIiEE", "app::Verify<int>"),
        (
            "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E6Verify",
            "Verify",
        ),
        (
            "_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIZ4mainE6VerifyEE",
            "Verify",
        ),
        ("_ZTSZ4mainEUlvE_", "main::{lambda()#1}"),
    ] {
        assert_eq!(kernel_name(symbol), name);
    }
}
