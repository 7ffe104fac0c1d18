//! The list of faults and the layer itself. `memcts selftest` shows what each fault does.

#![allow(non_snake_case)]

use std::collections::HashSet;
use std::sync::Arc;

use memcts_faults::{ALL, find};
use ur_sys::*;

/// A library with one entry point, which takes only whole pages.
struct Library;

impl Api for Library {
    fn provides(&self, entry: EntryPoint) -> bool {
        entry == EntryPoint::urUSMHostAllocRegisterExp
    }

    unsafe fn urUSMHostAllocRegisterExp(
        &self,
        _: ur_context_handle_t,
        _: *mut c_void,
        size: usize,
        _: *const ur_exp_usm_host_alloc_register_properties_t,
    ) -> ur_result_t {
        if size.is_multiple_of(4096) {
            UR_RESULT_SUCCESS
        } else {
            UR_RESULT_ERROR_INVALID_VALUE
        }
    }
}

fn register_one_byte(api: &dyn Api) -> ur_result_t {
    let (context, memory) = (ur_context_handle_t::NULL, std::ptr::null_mut());
    // SAFETY: `Library` looks only at the size.
    unsafe { api.urUSMHostAllocRegisterExp(context, memory, 1, std::ptr::null()) }
}

#[test]
fn a_fault_changes_its_own_entry_point_only() {
    let under = |name| find(name).unwrap().over(Arc::new(Library));
    assert_eq!(
        register_one_byte(&*under("register-accepts-unaligned-size")),
        UR_RESULT_SUCCESS
    );
    assert_eq!(
        register_one_byte(&*under("stale-event")),
        UR_RESULT_ERROR_INVALID_VALUE
    );
}

#[test]
fn no_fault_shows_in_the_entry_points_on_offer() {
    for fault in ALL.iter() {
        let api = fault.over(Arc::new(Library));
        let same = |entry: &EntryPoint| api.provides(*entry) == Library.provides(*entry);
        assert!(EntryPoint::ALL.iter().all(same), "{}", fault.name);
    }
}

#[test]
fn names_are_unique_and_descriptions_are_sentences() {
    let mut names = HashSet::new();
    for fault in ALL.iter() {
        assert!(
            names.insert(fault.name),
            "two faults are called {}",
            fault.name
        );
        assert!(fault.description.ends_with('.'), "{}", fault.name);
    }
}

#[test]
fn a_name_may_be_spelt_as_its_function_is() {
    assert_eq!(find("Leaked_Descriptor").unwrap().name, "leaked-descriptor");
}

#[test]
fn a_misspelt_name_gets_a_suggestion_and_a_foreign_one_none() {
    let error = |name| find(name).unwrap_err().to_string();
    assert!(error("close-ignore-retian").contains("did you mean `close-ignores-retain`?"));
    assert!(!error("zzz").contains("did you mean"));
    assert!(error("").contains("memcts selftest --list"));
}
