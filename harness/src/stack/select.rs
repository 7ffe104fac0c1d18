//! Which frames of a stack matter.
//!
//! A stack begins with the insides of `abort` or of a lock, and ends with the harness. Between
//! them, Rust's standard library and our own layers separate the library's frames from the case's.

use std::sync::LazyLock;

use memcts_reports::Frame;

const MOST_FRAMES: usize = 48;

/// How the names of the C and C++ runtimes' files begin.
const SYSTEM_LIBRARIES: [&str; 9] = [
    "libc.so",
    "libc-2",
    "libpthread",
    "libdl",
    "ld-",
    "libgcc_s",
    "libstdc++",
    "vgpreload_",
    "[vdso]",
];

/// How the names of the functions begin that only pass a call on, or wait for one.
const PLUMBING: [&str; 17] = [
    "std::",
    "core::",
    "alloc::",
    "__rust",
    "rustix::",
    "parking_lot",
    "lock_api::",
    "libloading::",
    "ur_sys::",
    "memcts::",
    "memcts_harness::",
    "memcts_fixtures::trace::",
    "memcts_fixtures::peer::link::",
    "memcts_fixtures::peer::remote::",
    "memcts_fixtures::peer::server::",
    "memcts_fixtures::peer::wire::",
    "memcts_fixtures::gate::watch::",
];

pub(super) fn is_system_library(name: &str) -> bool {
    SYSTEM_LIBRARIES.iter().any(|it| name.starts_with(it))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    System,
    Plumbing,
    /// A library under test, a fixture or a case.
    Subject,
}

fn kind(frame: &Frame, program: Option<&str>) -> Kind {
    let function = frame.function.as_deref().unwrap_or_default();
    match frame.library.as_deref() {
        Some(library) if is_system_library(library) => Kind::System,
        // In a C++ library, `std::` is code that was compiled into it.
        library if library != program => Kind::Subject,
        _ if matches!(function, "main" | "_start") || is_plumbing(function) => Kind::Plumbing,
        _ => Kind::Subject,
    }
}

/// A method of a trait is named `<Type as Trait>::method`, where the type may be `&T` or `F`.
fn is_plumbing(function: &str) -> bool {
    let mut names = function
        .split(" as ")
        .map(|it| it.trim_start_matches(['<', '&']));
    let path = names.find(|name| name.contains("::")).unwrap_or(function);
    // `#[case]` declares a closure there, which calls the case's function.
    PLUMBING.iter().any(|it| path.starts_with(it)) || path.contains("::__INVENTORY::")
}

pub(super) struct Selected {
    pub frames: Vec<Frame>,
    /// Whether the thread is in a library, a fixture or a case.
    pub is_busy: bool,
    /// Whether the thread came there from the fixtures, and so is no library's own.
    pub is_ours: bool,
}

impl Selected {
    pub fn of(frames: Vec<Frame>) -> Self {
        static PROGRAM: LazyLock<Option<String>> =
            LazyLock::new(|| super::unwind::name_of(&std::env::current_exe().ok()?));
        Self::within(frames, PROGRAM.as_deref())
    }

    fn within(all: Vec<Frame>, program: Option<&str>) -> Self {
        let kinds: Vec<_> = all.iter().map(|frame| kind(frame, program)).collect();
        let is_from = |frame: &Frame, module| frame.function.iter().any(|it| it.contains(module));
        let is_ours = all.iter().any(|it| is_from(it, "memcts_fixtures::"));
        // What calls the harness is the same in every stack.
        let end = (all
            .iter()
            .rposition(|it| is_from(it, "memcts_harness::worker::serve")))
        .unwrap_or(all.len());
        let last_subject = kinds[..end].iter().rposition(|&it| it == Kind::Subject);
        let matters = |index: usize| match (kinds[index], last_subject) {
            (_, None) => true,
            (_, Some(last)) if index > last => false,
            // Of the system's frames, the one that was called says enough: `abort`, or `free`.
            (Kind::System, _) => kinds[index + 1] != Kind::System,
            (kind, _) => kind == Kind::Subject,
        };

        let mut frames = Vec::<Frame>::new();
        for (_, frame) in all.into_iter().enumerate().filter(|it| matters(it.0)) {
            match frames.last_mut() {
                Some(last) if is_same_place(last, &frame) => last.repeats += 1,
                _ => frames.push(frame),
            }
        }
        frames.truncate(MOST_FRAMES);
        Self {
            frames,
            is_busy: last_subject.is_some(),
            is_ours,
        }
    }
}

fn is_same_place(a: &Frame, b: &Frame) -> bool {
    (&a.address, &a.function, &a.source) == (&b.address, &b.function, &b.source)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(frames: &[(&str, &str)]) -> Selected {
        let frame = |&(library, function): &(&str, &str)| {
            let mut frame = Frame::default();
            (frame.library, frame.function) = (Some(library.into()), Some(function.into()));
            frame
        };
        Selected::within(frames.iter().map(frame).collect(), Some("own"))
    }

    #[test]
    fn a_stack_runs_from_what_the_library_called_to_the_case() {
        let stack = selected(&[
            ("libc.so.6", "raise"),
            ("libc.so.6", "abort"),
            ("libur.so", "std::vector<int>::at"),
            ("libur.so", "descend"),
            ("libur.so", "descend"),
            (
                "own",
                "<ur_sys::library::Library as ur_sys::api::Api>::urUSMFree",
            ),
            ("own", "<F as core::ops::function::FnOnce>::call_once"),
            (
                "own",
                "<memcts_fixtures::usm::Usm as core::ops::drop::Drop>::drop",
            ),
            ("own", "my_suite::frees"),
            ("own", "memcts_harness::worker::serve::serve"),
            ("own", "my_suite::main"),
            ("libc.so.6", "__libc_start_main"),
        ]);
        let names: Vec<_> = stack.frames.iter().flat_map(|it| &it.function).collect();
        let drop = "<memcts_fixtures::usm::Usm as core::ops::drop::Drop>::drop";
        assert_eq!(
            names,
            [
                "abort",
                "std::vector<int>::at",
                "descend",
                drop,
                "my_suite::frees"
            ]
        );
        assert_eq!(stack.frames[2].repeats, 1);
        assert!(stack.is_busy && stack.is_ours);
    }

    #[test]
    fn a_stack_of_nothing_but_plumbing_is_idle_and_stays_whole() {
        let stack = selected(&[("libc.so.6", "read"), ("own", "memcts_harness::x")]);
        assert_eq!((stack.is_busy, stack.frames.len()), (false, 2));
    }
}
