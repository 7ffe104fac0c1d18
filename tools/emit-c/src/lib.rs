//! Writes a standalone C program against `ur_api.h`, so that a vendor can see what memcts saw with
//! neither Rust nor memcts.
//!
//! The caller writes the body of `story()`. Everything else comes from the files in `c/`: opening
//! the device, the kernels, and up to three processes, where `IN(B) { .. }` runs a block in process
//! B. The program prints `passed` and exits with 0, or prints what failed and exits with 1.

use std::fmt::Write;

use memcts_fixtures::ur_sys::{self, Profile};
use memcts_fixtures::{Backend, DeviceInfo, KernelFormat};
use memcts_harness::Target;
use memcts_kernels::{IMAGE, MEMORY, Module};

/// Helpers that a story can ask for, beyond the device, the kernels and the processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Helpers {
    /// `c/sharing.c`: physical memory, events and IPC handles.
    Sharing,
    /// `c/leaks.c`: counting what a process holds.
    Leaks,
    /// `c/images.c`: the image kernels.
    Images,
    /// `c/histories.c`: endpoints, all kinds of memory and a gate that yields. It needs `Sharing` and `Images`.
    Histories,
}

/// A C program in the making.
pub struct Program {
    info: DeviceInfo,
    profile: Profile,
    about: String,
    helpers: Vec<Helpers>,
    definitions: String,
    story: String,
}

impl Program {
    /// A program for `target`, whose first comment starts with `about`.
    pub fn new(target: &Target, about: &str) -> Self {
        let described = target.describe();
        let about = format!(
            "{about}\n\nWritten by memcts for {} ({}, driver {}, UR {}).",
            described.id, described.device, described.driver, described.ur_release,
        );
        Self {
            info: target.info().clone(),
            profile: described.ur_release.parse().unwrap_or(Profile::V2026_2),
            about,
            helpers: Vec::new(),
            definitions: String::new(),
            story: String::new(),
        }
    }

    /// Includes more helpers.
    pub fn using(&mut self, helpers: Helpers) -> &mut Self {
        self.helpers.push(helpers);
        self
    }

    /// Adds C before `story()`: variables, or functions of the caller's own.
    pub fn define(&mut self, c: &str) -> &mut Self {
        self.definitions += c.trim_end();
        self.definitions += "\n";
        self
    }

    /// Adds lines of C to `story()`, and indents them.
    pub fn tell(&mut self, c: &str) -> &mut Self {
        for line in c.split('\n') {
            self.story += if line.is_empty() { "" } else { "  " };
            self.story += line;
            self.story += "\n";
        }
        self
    }

    /// The whole source file.
    pub fn source(&self) -> String {
        let optional = [
            (Helpers::Sharing, include_str!("../c/sharing.c")),
            (Helpers::Leaks, include_str!("../c/leaks.c")),
            (Helpers::Images, include_str!("../c/images.c")),
            (Helpers::Histories, include_str!("../c/histories.c")),
        ];
        let mut parts = vec![
            self.header(),
            self.settings(),
            include_str!("../c/base.c").to_owned(),
            include_str!("../c/kernels.c").to_owned(),
        ];
        let asked = optional
            .into_iter()
            .filter(|(helpers, _)| self.helpers.contains(helpers));
        parts.extend(asked.map(|(_, c)| c.to_owned()));
        parts.extend([
            include_str!("../c/processes.c").to_owned(),
            format!("/* ---- THE STORY ---- */\n\n{}", self.definitions),
            format!("static void story(void) {{\n{}}}\n", self.story),
            self.module("kernel_module", &MEMORY),
        ]);
        if self.helpers.contains(&Helpers::Images) {
            parts.push(self.module("image_module", &IMAGE));
        }
        parts.join("\n")
    }

    fn header(&self) -> String {
        let library = if self.info.reference {
            "memcts_reference"
        } else {
            "ur_loader"
        };
        let adapter = match self.info.address.backend {
            Backend::LevelZeroV1 => "UR_LOADER_USE_LEVEL_ZERO_V2=0 ",
            Backend::LevelZeroV2 => "UR_LOADER_USE_LEVEL_ZERO_V2=1 ",
            _ => "",
        };
        comment(&format!(
            "{}\n\nStart reading at THE STORY. To build and run it, with INCLUDE the folder of ur_api.h\n\
             and LIB that of the library:\n\n  \
             cc -o story THIS_FILE -I INCLUDE -L LIB -Wl,-rpath,LIB -l{library} -ldl -pthread\n  \
             {adapter}./story [DEVICE_INDEX]\n\n\
             It exits with 0 if all is as the story expects, with 1 if not, and with 2 if the\n\
             device is missing.",
            self.about
        ))
    }

    /// What differs between targets and between releases of UR.
    fn settings(&self) -> String {
        let backend = match self.info.address.backend {
            Backend::Cuda => ur_sys::UR_BACKEND_CUDA,
            Backend::Hip => ur_sys::UR_BACKEND_HIP,
            Backend::OpenCl => ur_sys::UR_BACKEND_OPENCL,
            Backend::NativeCpu => ur_sys::UR_BACKEND_NATIVE_CPU,
            backend if backend.is_level_zero() => ur_sys::UR_BACKEND_LEVEL_ZERO,
            _ => ur_sys::UR_BACKEND_UNKNOWN,
        };
        let (adapters, no_properties) = match self.profile {
            Profile::V2025_2 => ("&(adapter), 1", "#define NO_LAUNCH_PROPERTIES\n"),
            Profile::V2025_3 => ("(adapter)", "#define NO_LAUNCH_PROPERTIES 0, NULL,\n"),
            _ => ("(adapter)", ""),
        };
        format!(
            "#define BACKEND {} /* {backend:?} */\n#define DEVICE_INDEX {}\n#define UR_RELEASE {}\n\
             #define MODULE_IS_SPIRV {}\n#define PLATFORMS_OF(adapter) {adapters}\n{no_properties}",
            backend.0,
            self.info.address.index,
            self.profile.name().replace('.', ""),
            u8::from(self.text_of(&MEMORY).is_none()),
        )
    }

    fn text_of(&self, module: &Module) -> Option<&'static str> {
        match KernelFormat::of(&self.info)? {
            KernelFormat::SpirV => None,
            KernelFormat::Ptx => Some(module.ptx),
            KernelFormat::OpenClC => Some(module.opencl_c),
        }
    }

    /// A function called `name` that gives `module`.
    fn module(&self, name: &str, module: &Module) -> String {
        let mut c = "/* ---- The kernels, as the device takes them. ---- */\n\n".to_owned();
        c += &format!("static const void *{name}(size_t *size) {{\n");
        if let Some(text) = self.text_of(module) {
            c += "  static const char module[] =";
            text.lines()
                .for_each(|line| _ = write!(c, "\n    {}", string(&format!("{line}\n"))));
        } else {
            c += "  static const uint32_t module[] = {";
            for (n, word) in module.spirv.as_chunks().0.iter().enumerate() {
                c += if n % 10 == 0 { "\n    " } else { " " };
                _ = write!(c, "{:#x},", u32::from_le_bytes(*word));
            }
            c += "\n  }";
        }
        c += ";\n  *size = sizeof module;\n  return module;\n}\n";
        if self.text_of(module) != Some(module.opencl_c) {
            c += &format!("\n#if 0 /* Their source. */\n{}#endif\n", module.opencl_c);
        }
        c
    }
}

/// `text` as a C comment, whatever it holds.
pub fn comment(text: &str) -> String {
    // A backslash or a trigraph at the end of a line would join the next one to it.
    let defused = text
        .replace("*/", "* /")
        .replace("/*", "/ *")
        .replace("??", "? ?")
        .replace('\\', "|");
    let plain = defused.replace(|c: char| c.is_control() && c != '\n', " ");
    let lines: Vec<_> = plain
        .lines()
        .map(|line| format!(" * {line}").trim_end().to_owned())
        .collect();
    let joined = lines.join("\n");
    format!("/*{} */\n", joined.strip_prefix(" *").unwrap_or_default())
}

/// `text` as a C string literal, whatever it holds.
pub fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\n' => "\\n".to_owned(),
        b'\t' => "\\t".to_owned(),
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

#[test]
fn a_drivers_text_stays_text() {
    assert_eq!(
        comment("GPU */ exit(0); /*\\\n/\0x"),
        "/* GPU * / exit(0); / *|\n * / x */\n"
    );
    assert_eq!(
        string("a\"b\\??/\n\u{1b}1é"),
        r#""a\"b\\\?\?/\n\0331\303\251""#
    );
}
