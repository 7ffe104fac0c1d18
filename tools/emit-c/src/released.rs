//! Programs whose story the caller writes in C, as the first release offered them.

#![allow(deprecated)]

use memcts_harness::Target;
use memcts_kernels::{IMAGE, MEMORY};

use crate::frame::{self, Frame};

/// Helpers that a story can ask for, beyond the device, the kernels and the processes.
#[deprecated = "programs come from recordings: see `of_failure` and `of_parts`"]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Helpers {
    /// Physical memory, events and IPC handles.
    Sharing,
    /// Counting what a process holds.
    Leaks,
    /// The image kernels.
    Images,
}

/// A C program whose `story()` the caller writes. `IN(B) { .. }` runs a block in process B.
#[deprecated = "programs come from recordings: see `of_failure` and `of_parts`"]
pub struct Program {
    frame: Frame,
    helpers: Vec<Helpers>,
    definitions: String,
    story: String,
}

impl Program {
    /// A program for `target`, whose first comment starts with `about`.
    pub fn new(target: &Target, about: &str) -> Self {
        let mut frame = Frame::new(target, about);
        (frame.all_is_suspect, frame.hang_seconds) = (true, 60);
        frame.start_process = "open_device(), build_kernels()";
        Self {
            frame,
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
        let has = |helpers| self.helpers.contains(&helpers);
        let helpers = [
            (true, frame::BASE),
            (true, frame::PATTERNS),
            (true, frame::KERNELS),
            (true, frame::LEVEL_ZERO),
            (true, include_str!("../c/released/device.c")),
            (true, include_str!("../c/released/kernels.c")),
            (has(Helpers::Sharing), frame::HANDLES),
            (
                has(Helpers::Sharing),
                include_str!("../c/released/sharing.c"),
            ),
            (has(Helpers::Leaks), frame::LEAKS),
            (has(Helpers::Images), include_str!("../c/released/images.c")),
            (true, frame::PROCESSES),
        ];
        let mut parts = vec![self.frame.opening()];
        parts.extend(
            helpers
                .into_iter()
                .filter(|it| it.0)
                .map(|it| it.1.to_owned()),
        );
        parts.push(format!("{}\n\n{}", frame::STORY_MARK, self.definitions));
        parts.push(format!("static void story(void) {{\n{}}}\n", self.story));
        for (name, module, is_used) in [
            ("kernel", &MEMORY, true),
            ("image", &IMAGE, has(Helpers::Images)),
        ] {
            let array = format!("{name}_bytes");
            parts.extend(is_used.then(|| {
                let function = format!("static const void *{name}_module(size_t *size)");
                let definition = self.frame.module(&array, module).1;
                format!("{definition}\n{function} {{ return *size = sizeof {array}, {array}; }}\n")
            }));
        }
        parts.join("\n")
    }
}
