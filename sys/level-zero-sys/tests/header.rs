//! Has a C compiler check every size, offset, constant, signature and dispatch slot against the
//! real headers in `MEMCTS_ZE_INCLUDE`.

use std::path::Path;
use std::process::Command;

use level_zero_sys::{BELIEFS, Belief};
use libtest_mimic::{Arguments, Failed, Trial};

struct EntryPoint {
    table: &'static str,
    slot: usize,
    name: &'static str,
    parameters: &'static [&'static str],
}

macro_rules! describe {
    ($($table:ident { $($slot:literal since $minor:literal: $name:ident($($arg:ident: $type:ty),*);)* })*) => {
        &[$($(EntryPoint {
            table: stringify!($table),
            slot: $slot,
            name: stringify!($name),
            parameters: &[$(stringify!($type)),*],
        },)*)*]
    };
}
const ENTRY_POINTS: &[EntryPoint] = level_zero_sys::with_entry_points!(describe);

/// With these, a Rust type's name is its C name too.
const PRELUDE: &str = "#include <stddef.h>
#include <ze_ddi_common.h>
typedef uint8_t u8; typedef uint32_t u32; typedef uint64_t u64; typedef int32_t i32;
typedef int64_t i64; typedef size_t usize; typedef int c_int; typedef char c_char; typedef void c_void;
#define SAME(a, b) __builtin_types_compatible_p(__typeof__(a), b)
";

fn c_type(rust: &str) -> String {
    let rust = rust.trim().replace("* ", "*");
    if let Some(pointee) = rust.strip_prefix("*mut") {
        format!("{}*", c_type(pointee))
    } else if let Some(pointee) = rust.strip_prefix("*const") {
        format!("{} const*", c_type(pointee))
    } else {
        // `[T; N]` becomes `T[N]`.
        rust.replace('[', "").replace(';', "[")
    }
}

fn claims() -> Vec<String> {
    let mut claims: Vec<_> = (BELIEFS.iter().copied().flatten())
        .filter_map(|belief| match *belief {
            Belief::Value(expression, value) => Some(format!("{expression} == {value}")),
            // We leave the dispatch tables untyped; their slots are checked below.
            Belief::Field("ze_handle_t" | "ze_dditable_driver_t", _, "*mut c_void") => None,
            Belief::Field(name, field, rust) => {
                Some(format!("SAME((({name}*)0)->{field}, {})", c_type(rust)))
            }
        })
        .map(|claim| claim.replace("r#", ""))
        .collect();
    for EntryPoint {
        table,
        slot,
        name,
        parameters,
    } in ENTRY_POINTS
    {
        let parameters: Vec<_> = parameters.iter().copied().map(c_type).collect();
        claims.push(format!(
            "SAME({name}, ze_result_t({}))",
            parameters.join(", ")
        ));
        let member = name["ze".len()..].trim_start_matches(table.trim_end_matches("Exp"));
        let table = format!("__typeof__(*((ze_dditable_driver_t*)0)->{table})");
        claims.push(format!(
            "offsetof({table}, pfn{member}) == {slot} * sizeof(void*)"
        ));
    }
    claims
}

fn compile(include: &Path, claims: &[String]) -> Result<(), Failed> {
    let asserts = claims
        .iter()
        .map(|claim| format!("_Static_assert({claim}, {claim:?});\n"));
    let source = tempfile::Builder::new().suffix(".c").tempfile()?;
    std::fs::write(&source, PRELUDE.to_owned() + &asserts.collect::<String>())?;
    let output = Command::new("cc")
        .args(["-fsyntax-only", "-I"])
        .args([include, source.path()])
        .output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

fn declarations_match(include: &Path) -> Result<(), Failed> {
    compile(include, &claims())
}

fn wrong_signature_is_noticed(include: &Path) -> Result<(), Failed> {
    match compile(include, &["SAME(zeInit, ze_result_t(u64))".into()]) {
        Err(failed)
            if failed
                .message()
                .is_some_and(|text| text.contains("assertion failed")) =>
        {
            Ok(())
        }
        other => Err(format!("expected a failed assertion, got {other:?}").into()),
    }
}

fn main() {
    let trial = |name, check: fn(&Path) -> Result<(), Failed>| {
        let include = std::env::var_os("MEMCTS_ZE_INCLUDE");
        let absent = include.is_none();
        Trial::test(name, move || {
            check(
                include
                    .ok_or("set MEMCTS_ZE_INCLUDE; ci/install-runtimes.sh prints it")?
                    .as_ref(),
            )
        })
        .with_ignored_flag(absent)
    };
    let trials = vec![
        trial("declarations_match", declarations_match),
        trial("wrong_signature_is_noticed", wrong_signature_is_noticed),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
