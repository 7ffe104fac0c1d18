//! A stand-in for `ur_api.h`, made of memcts's own declarations, for a machine that has no header.

use std::fmt::Write;

use memcts_fixtures::ur_sys::declared::{self, Record, in_c};

/// The part of release 2026.2 that memcts uses.
pub(crate) fn stand_in() -> String {
    let mut c = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n".to_owned();
    let mut line = |text: String| _ = writeln!(c, "{text}");
    let listed = |constants: &[(&str, u32)]| {
        String::from_iter(
            constants
                .iter()
                .map(|(name, value)| format!("{name} = {value}, ")),
        )
    };
    for (name, size) in declared::scalars() {
        line(match name {
            "ur_native_handle_t" => format!("typedef uintptr_t {name};"),
            _ if size == 1 => format!("typedef uint8_t {name};"),
            _ => format!("typedef struct {name}_ *{name};"),
        });
    }
    for it in declared::enums() {
        line(format!(
            "typedef enum {{ {} }} {};",
            listed(&it.constants),
            it.name
        ));
    }
    for it in declared::flags() {
        line(format!("typedef uint32_t {};", it.name));
        if !it.bits.is_empty() {
            line(format!("enum {{ {} }};", listed(&it.bits)));
        }
    }
    // A record comes after those that it names.
    let mut waiting = Vec::from_iter(declared::records());
    let names =
        |it: &Record, other: &Record| it.fields.iter().any(|field| field.1.ends_with(other.name));
    while let Some(next) = waiting
        .iter()
        .position(|it| !waiting.iter().any(|other| names(it, other)))
    {
        let Record { name, fields, .. } = waiting.remove(next);
        let kind = if declared::unions().any(|it| it.name == name) {
            "union"
        } else {
            "struct"
        };
        let field = |&(name, of_type, _): &(&str, &str, usize)| {
            format!("{} {}; ", in_c(of_type), name.trim_start_matches("r#"))
        };
        line(format!(
            "typedef {kind} {{ {} }} {name};",
            String::from_iter(fields.iter().map(field))
        ));
    }
    for it in declared::current_functions()
        .into_iter()
        .filter(|it| it.name.starts_with("ur"))
    {
        let arguments = Vec::from_iter(it.arguments.iter().map(|it| in_c(it)));
        let arguments = if arguments.is_empty() {
            "void".to_owned()
        } else {
            arguments.join(", ")
        };
        line(format!("ur_result_t {}({arguments});", it.name));
    }
    c
}
