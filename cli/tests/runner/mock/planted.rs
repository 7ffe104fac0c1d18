//! A library in C beneath `urDeviceRetain`, so that stacks and debuggers meet foreign code.

use std::process::Command;
use std::sync::Arc;
use std::{env, ffi::CString, mem};

use memcts_fixtures::{Device, Outcome, Peer, ur};
use memcts_harness::case;
use ur_sys::*;

use super::PROMISE;
use crate::sandbox::Sandbox;

const SOURCE: &str = include_str!("planted.c");
pub const LIBRARY: &str = "libplanted.so";

/// A sandbox whose library has the defect that `planted.c` calls `defect`.
pub fn sandbox(defect: &str, compiler_options: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("PLANTED", defect);
    sandbox.write("planted.c", SOURCE);
    let compile = format!("cc -shared -fPIC -pthread -w {compiler_options} planted.c -o {LIBRARY}");
    shell(&sandbox, &compile);
    sandbox
}

pub fn shell(sandbox: &Sandbox, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(sandbox.path(""));
    assert!(shell.status().unwrap().success(), "{script}");
}

/// `planted.c:N`, for the line with this comment.
pub fn line_of(comment: &str) -> String {
    let index = SOURCE.lines().position(|line| line.contains(comment));
    format!("planted.c:{}", index.unwrap() + 1)
}

struct Planted(Arc<dyn Api>, extern "C" fn());

/// Loads the library over `api`, if the test has planted one.
pub fn over(api: Arc<dyn Api>) -> Arc<dyn Api> {
    extern "C" fn about_to_hang() {
        super::clock::leap();
    }
    if env::var_os("PLANTED").is_none() {
        return api;
    }
    let path = CString::new(format!("./{LIBRARY}")).unwrap();
    // SAFETY: the test has compiled the library, whose functions have these types.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        let [load, call] =
            [c"planted_load", c"planted_call"].map(|name| libc::dlsym(library, name.as_ptr()));
        mem::transmute::<*mut c_void, extern "C" fn(extern "C" fn())>(load)(about_to_hang);
        Arc::new(Planted(
            api,
            mem::transmute::<*mut c_void, extern "C" fn()>(call),
        ))
    }
}

impl Api for Planted {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.0)
    }

    unsafe fn urDeviceRetain(&self, _: ur_device_handle_t) -> ur_result_t {
        self.1();
        UR_RESULT_SUCCESS
    }
}

fn call_the_library(gpu: &Device) -> Outcome {
    // SAFETY: the device is live.
    unsafe { ur!(gpu, urDeviceRetain(gpu.handle())) }
}

/// Calls the planted library.
#[case(rule = PROMISE)]
fn in_worker(gpu: &Device) -> Outcome {
    call_the_library(gpu)
}

/// Has a peer call it.
#[case(rule = PROMISE)]
fn in_peer(peer: &Peer) -> Outcome {
    call_the_library(peer)
}

/// Has a peer call it while a gate is closed.
#[case(rule = PROMISE)]
fn behind_a_gate(gpu: &Device, peer: &Peer) -> Outcome {
    let gate = gpu.queue().gate()?;
    call_the_library(peer)?;
    gate.open()
}
