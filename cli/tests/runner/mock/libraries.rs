//! The library that `MOCK_LIBRARY` asks for.

use std::env;
use std::sync::Arc;

use memcts_harness::{Library, Loaded};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use ur_sys::*;

use super::gates::{Quirk, Quirky};

pub fn load(library: &Library) -> Result<Loaded, String> {
    if env::args().any(|word| word == "__worker") {
        super::log_this_process();
    }
    let mut loaded = load_plain(library)?;
    if env::var_os("MOCK_DRIVER").is_some() {
        loaded.api = super::driver::over(loaded.api);
    }
    loaded.api = super::planted::over(loaded.api);
    Ok(loaded)
}

fn load_plain(library: &Library) -> Result<Loaded, String> {
    let real = memcts::PRODUCT.load;
    let quirky = |quirk| {
        real(library).map(|loaded| Loaded {
            api: Arc::new(Quirky(loaded.api, quirk)),
            ..loaded
        })
    };
    let host_usm = |flag| {
        quirky(Quirk::HostUsm(
            UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS | flag,
        ))
    };
    match env::var("MOCK_LIBRARY").as_deref() {
        Ok("any-file") => real(&Library::default()),
        Ok("loads-once") if !super::is_first("loaded") => Err("it is gone".to_owned()),
        Ok("takes-sigabrt") => {
            // SAFETY: the default action is always valid.
            unsafe { libc::signal(libc::SIGABRT, libc::SIG_DFL) };
            real(library)
        }
        Ok("raises-sigsegv-again") => {
            // SAFETY: a zeroed action is valid.
            static mut PREVIOUS: libc::sigaction = unsafe { std::mem::zeroed() };
            extern "C" fn pass_on(signal: libc::c_int) {
                // SAFETY: `PREVIOUS` was written once, before this handler could run.
                unsafe {
                    libc::sigaction(signal, &raw const PREVIOUS, std::ptr::null_mut());
                    libc::raise(signal);
                }
            }
            // SAFETY: a zeroed action is valid, and the handler makes only calls that are safe in one.
            unsafe {
                // As LLVM does, it makes room for two handlers at once.
                let room = vec![0u8; 256 << 10].leak();
                let stack = libc::stack_t {
                    ss_sp: room.as_mut_ptr().cast(),
                    ss_flags: 0,
                    ss_size: room.len(),
                };
                libc::sigaltstack(&stack, std::ptr::null_mut());
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = pass_on as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
                libc::sigaction(libc::SIGSEGV, &action, &raw mut PREVIOUS);
            }
            real(library)
        }
        Ok("fills-the-disk") => {
            limit_runner(
                Resource::Fsize,
                env::var("MOCK_ROOM").unwrap().parse().unwrap(),
            );
            real(library)
        }
        // The fault is left out, so the first worker passes and the runner needs a second.
        Ok("starves-the-runner") if library.fault.is_some() => {
            limit_runner(Resource::Nofile, 6);
            real(&Library::default())
        }
        Ok("hardware") => real(library).map(|loaded| Loaded {
            api: Arc::new(Hardware(loaded.api)),
            ..loaded
        }),
        Ok("loses-the-file") if library.path.is_some() => real(&Library::default()).map(|loaded| {
            let refusal =
                |query: &str| (query == "urDeviceGet").then_some(UR_RESULT_ERROR_DEVICE_LOST);
            Loaded {
                api: Arc::new(Refusing::new(loaded.api, refusal)),
                ..loaded
            }
        }),
        Ok("loses") => real(library).map(|loaded| {
            let lost = env::var("MOCK_QUERY").unwrap();
            let refusal = move |query: &str| (query == lost).then_some(UR_RESULT_ERROR_DEVICE_LOST);
            Loaded {
                api: Arc::new(Refusing::new(loaded.api, refusal)),
                ..loaded
            }
        }),
        Ok("flush-finishes") => quirky(Quirk::FlushFinishes),
        Ok("logs-queues") => quirky(Quirk::LogsQueues),
        Ok("suspended") => quirky(Quirk::Suspended),
        Ok("host-usm-not-concurrent") => {
            host_usm(UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS)
        }
        Ok("host-usm-not-atomic") => {
            host_usm(UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS)
        }
        _ => real(library),
    }
}

/// Lowers a limit of the mock runner that started this worker.
fn limit_runner(resource: Resource, limit: u64) {
    let runner = Pid::from_raw(env::var("MEMCTS_RUNNER_PID").unwrap().parse().unwrap());
    let (current, maximum) = (Some(limit), Some(limit));
    prlimit(Some(runner.unwrap()), resource, Rlimit { current, maximum }).unwrap();
}

/// Passes the software devices off as real ones.
struct Hardware(Arc<dyn Api>);

impl Api for Hardware {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.0)
    }

    unsafe fn urDeviceGetInfo(
        &self,
        device: ur_device_handle_t,
        query: ur_device_info_t,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are, and a name has at least one byte.
        unsafe {
            let result = self.0.urDeviceGetInfo(device, query, size, value, size_out);
            if result == UR_RESULT_SUCCESS && query == UR_DEVICE_INFO_NAME && !value.is_null() {
                value.cast::<u8>().write(b'!');
            }
            result
        }
    }
}

type Refusal = dyn Fn(&str) -> Option<ur_result_t> + Send + Sync;

/// Answers a query with the error that a function picks for its name.
pub struct Refusing(Arc<dyn Api>, Box<Refusal>);

impl Refusing {
    pub fn new(
        api: Arc<dyn Api>,
        refusal: impl Fn(&str) -> Option<ur_result_t> + Send + Sync + 'static,
    ) -> Self {
        Self(api, Box::new(refusal))
    }
}

impl Api for Refusing {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.0)
    }

    unsafe fn urDeviceGetInfo(
        &self,
        device: ur_device_handle_t,
        query: ur_device_info_t,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are.
        let answer = || unsafe { self.0.urDeviceGetInfo(device, query, size, value, size_out) };
        self.1(&format!("{query:?}")).unwrap_or_else(answer)
    }

    unsafe fn urDeviceGet(
        &self,
        platform: ur_platform_handle_t,
        kind: ur_device_type_t,
        room: u32,
        devices: *mut ur_device_handle_t,
        count: *mut u32,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are.
        let answer = || unsafe { self.0.urDeviceGet(platform, kind, room, devices, count) };
        self.1("urDeviceGet").unwrap_or_else(answer)
    }

    unsafe fn urUsmP2PPeerAccessGetInfoExp(
        &self,
        from: ur_device_handle_t,
        to: ur_device_handle_t,
        query: ur_exp_peer_info_t,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are.
        let answer = || unsafe {
            self.0
                .urUsmP2PPeerAccessGetInfoExp(from, to, query, size, value, size_out)
        };
        self.1("urUsmP2PPeerAccessGetInfoExp").unwrap_or_else(answer)
    }
}
