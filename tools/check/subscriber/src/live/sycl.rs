//! The source line that the SYCL runtime notes for the call that a thread is making.
//!
//! SYCL's headers pass it as a default argument, so a program has it without debug information.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use super::sys::loaded_function;
use crate::finding::Line;

/// The releases in which the two structures below are as declared here.
const LIBRARIES: [&CStr; 2] = [c"libsycl.so.9", c"libsycl.so.8"];

/// Room for a `sycl::detail::tls_code_loc_t`.
type Scope = [usize; 8];

/// The start of a `sycl::detail::code_location`.
#[repr(C)]
struct Location {
    file: *const c_char,
    function: *const c_char,
    line: u32,
}

pub struct Sycl {
    enter: unsafe extern "C" fn(*mut Scope),
    query: unsafe extern "C" fn(*mut Scope) -> *const Location,
    leave: unsafe extern "C" fn(*mut Scope),
}

impl Sycl {
    pub fn find() -> Option<Self> {
        // SAFETY: these are the constructor, a method and the destructor of `tls_code_loc_t`.
        LIBRARIES.into_iter().find_map(|library| unsafe {
            Some(Self {
                enter: loaded_function(library, c"_ZN4sycl3_V16detail14tls_code_loc_tC1Ev")?,
                query: loaded_function(library, c"_ZN4sycl3_V16detail14tls_code_loc_t5queryEv")?,
                leave: loaded_function(library, c"_ZN4sycl3_V16detail14tls_code_loc_tD1Ev")?,
            })
        })
    }

    pub fn line(&self) -> Option<Line> {
        let mut scope = Scope::default();
        // SAFETY: the object is constructed, used and destroyed as SYCL's own headers do it.
        unsafe {
            (self.enter)(&raw mut scope);
            let location = &*(self.query)(&raw mut scope);
            let line = (!location.file.is_null()).then(|| Line {
                file: OsStr::from_bytes(CStr::from_ptr(location.file).to_bytes()).into(),
                number: location.line,
            });
            (self.leave)(&raw mut scope);
            line
        }
    }
}
