//! The C entry points, and the two ways in which the loader finds them: the exported
//! `zeGet*ProcAddrTable` functions, and the header of every handle.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use level_zero_sys::ddi::{ze_dditable_driver_t, ze_handle_t};
use level_zero_sys::*;

use crate::api;
use crate::boundary::FromC;
use crate::driver::API_VERSION;
use crate::handle::Header;
use crate::refusal::{Outcome, Refusal};

/// More than any table has, so that a newer loader reads nulls and not past the end.
const TABLE_SLOTS: usize = 256;

/// Zeros: a table with no entry point, or a set of tables whose `isValidFlag` is false.
fn absent() -> *mut c_void {
    static ZEROS: [usize; TABLE_SLOTS] = [0; TABLE_SLOTS];
    ZEROS.as_ptr().cast_mut().cast()
}

fn new_table() -> *mut c_void {
    Box::into_raw(Box::new([0_usize; TABLE_SLOTS])).cast()
}

/// No panic crosses into C.
fn answer(call: impl FnOnce() -> Outcome) -> ze_result_t {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => ZE_RESULT_SUCCESS,
        Ok(Err(Refusal(code))) => code,
        Err(_) => ZE_RESULT_ERROR_UNKNOWN,
    }
}

macro_rules! entry_point {
    ($name:ident($($arg:ident: $type:ty),*)) => {
        #[allow(non_snake_case)]
        pub unsafe extern "C" fn $name($($arg: $type),*) -> ze_result_t {
            // SAFETY: the application keeps to the specification.
            answer(|| api::$name($(unsafe { FromC::from_c($arg) }?),*))
        }
    };
}

macro_rules! tables {
    ($($table:ident { $($slot:literal since $minor:literal: $name:ident($($arg:ident: $type:ty),*);)* })*) => {
        $($(entry_point!($name($($arg: $type),*));)*)*

        $(
            #[allow(non_snake_case)]
            #[unsafe(export_name = concat!("zeGet", stringify!($table), "ProcAddrTable"))]
            pub unsafe extern "C" fn $table(version: ze_api_version_t, table: *mut *const c_void) -> ze_result_t {
                // SAFETY: the loader passes the table of that name, as it was in `version`.
                unsafe { fill(version, table, &[$(($slot, $minor, $name as *const c_void)),*]) }
            }
        )*

        fn fill_all(core: &mut ze_dditable_driver_t) {
            $(
                core.$table = new_table();
                // SAFETY: the table is long enough for any version.
                unsafe { $table(API_VERSION, core.$table.cast()) };
            )*
        }
    };
}
with_entry_points!(tables);

entry_point!(zexDriverImportExternalPointer(driver: ze_driver_handle_t, start: *mut c_void, size: usize));
entry_point!(zexDriverReleaseImportedPointer(driver: ze_driver_handle_t, start: *mut c_void));

/// An older loader's table is shorter, so no slot newer than `version` is touched.
unsafe fn fill(
    version: ze_api_version_t,
    table: *mut *const c_void,
    entries: &[(usize, u32, *const c_void)],
) -> ze_result_t {
    if table.is_null() {
        return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
    }
    if version.0 >> 16 != 1 {
        return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
    }
    for &(slot, minor, function) in entries {
        if make_version(1, minor) <= version.0 {
            // SAFETY: the table has had this slot since that version.
            unsafe { table.add(slot).write(function) };
        }
    }
    ZE_RESULT_SUCCESS
}

/// What `zeDriverGetExtensionFunctionAddress` finds.
pub fn extension_function(name: &CStr) -> Option<*mut c_void> {
    Some(match name.to_bytes() {
        b"zexCounterBasedEventCreate2" => {
            zeEventCounterBasedCreate as zexCounterBasedEventCreate2 as _
        }
        b"zexDriverImportExternalPointer" => {
            zexDriverImportExternalPointer as level_zero_sys::zexDriverImportExternalPointer as _
        }
        b"zexDriverReleaseImportedPointer" => {
            zexDriverReleaseImportedPointer as level_zero_sys::zexDriverReleaseImportedPointer as _
        }
        _ => return None,
    })
}

pub fn header() -> Header {
    static CORE: LazyLock<usize> = LazyLock::new(|| {
        let mut core = ze_dditable_driver_t {
            version: API_VERSION,
            isValidFlag: 1,
            ..Default::default()
        };
        // The loader follows a table's pointer without checking it, so those we lack are empty.
        let first = (&raw mut core)
            .wrapping_byte_add(std::mem::offset_of!(ze_dditable_driver_t, RTASBuilder));
        let count = (size_of_val(&core) - std::mem::offset_of!(ze_dditable_driver_t, RTASBuilder))
            / size_of::<usize>();
        // SAFETY: from that field on, the structure holds nothing but pointers.
        unsafe { std::slice::from_raw_parts_mut(first.cast(), count) }.fill(absent());
        fill_all(&mut core);
        Box::into_raw(Box::new(core)) as usize
    });
    Header(ze_handle_t {
        pCore: *CORE as *mut _,
        pTools: absent(),
        pSysman: absent(),
        pRuntime: absent(),
    })
}
