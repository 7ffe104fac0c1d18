//! `libmemcts_reference.so`: the reference implementation under UR's own symbols, for C programs.
//!
//! `MEMCTS_REFERENCE_FAULT=NAME` plants one of the faults of `memcts selftest` in it.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use ur_sys::*;

const FAULT_VARIABLE: &str = "MEMCTS_REFERENCE_FAULT";

/// `None` when the variable names no fault. Running without one would pass for the wrong reason.
static TABLE: LazyLock<Option<Arc<dyn Api>>> = LazyLock::new(|| {
    let Some(name) = std::env::var_os(FAULT_VARIABLE).filter(|name| !name.is_empty()) else {
        return Some(reference::api());
    };
    memcts_faults::find(&name.to_string_lossy())
        .map(|fault| fault.over(reference::api()))
        .inspect_err(|error| eprintln!("memcts: {FAULT_VARIABLE}: {error}"))
        .ok()
});

/// The front catches its own panics; this catches those of a fault above it.
fn with_table(call: impl FnOnce(&dyn Api) -> ur_result_t) -> ur_result_t {
    catch_unwind(AssertUnwindSafe(|| {
        TABLE.as_deref().map_or(UR_RESULT_ERROR_UNINITIALIZED, call)
    }))
    .unwrap_or(UR_RESULT_ERROR_UNKNOWN)
}

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> ur_result_t {
            // SAFETY: the C caller keeps UR's contract, which is that of the table.
            with_table(|table| unsafe { table.$name($($argument),*) })
        }
    )*};
}

for_entry_points!(export);
