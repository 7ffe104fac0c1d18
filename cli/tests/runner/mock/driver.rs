//! A driver with the bad habits that `MOCK_DRIVER` lists between commas.

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, fs, ptr, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, getppid, kill_process, setsid};
use ur_sys::*;

use super::{STRAY, clock, is_first, log};

fn is_peer() -> bool {
    env::args().any(|word| word == "__peer")
}

/// A habit may be limited to one kind of process, as in `peer:aborts-at-exit`.
fn has(habit: &str) -> bool {
    let role = if is_peer() { "peer:" } else { "worker:" };
    let habits = env::var("MOCK_DRIVER").unwrap_or_default();
    (habits.split(',')).any(|it| it.trim_start_matches(role) == habit)
}

/// Whether another process has loaded the driver before this one.
static IS_LATE: LazyLock<bool> = LazyLock::new(|| !is_first("driver-loaded"));

pub fn over(beneath: Arc<dyn Api>) -> Arc<dyn Api> {
    LazyLock::force(&IS_LATE);
    // SAFETY: these calls take no pointer but a null one, and the closure makes one system call.
    unsafe {
        libc::atexit(at_exit);
        if has("ignores-sigchld") {
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        }
        if has("reaps-children") {
            thread::spawn(|| {
                loop {
                    libc::wait(ptr::null_mut());
                    thread::sleep(Duration::from_millis(1));
                }
            });
        }
        if has("starts-a-daemon") {
            let mut daemon = Command::new(env::current_exe().unwrap());
            daemon.arg(STRAY).pre_exec(|| Ok(setsid().map(drop)?));
            log(
                "processes",
                format!("{} {STRAY}", daemon.spawn().unwrap().id()),
            );
        }
    }
    if has("reopens-stdin") {
        rustix::stdio::dup2_stdin(fs::File::open("/dev/null").unwrap().as_fd()).unwrap();
    }
    if has("loads-slowly") {
        load_for_over_a_minute();
    }
    if has("has-an-adapter") {
        load_the_adapter();
    }
    Arc::new(Driver(beneath))
}

fn load_for_over_a_minute() {
    if !is_peer() {
        // The runner's deadline is running once its request is in the channel.
        // SAFETY: a worker's channel stays open.
        let channel = unsafe { std::os::fd::BorrowedFd::borrow_raw(3) };
        poll(&mut [PollFd::new(&channel, PollFlags::IN)], None).unwrap();
    }
    clock::leap();
    if has("never-loads") {
        super::sleep_for_ever();
    }
    clock::let_the_runner_look();
}

fn load_the_adapter() {
    const ADAPTER: &str = "libur_adapter_mock.so";
    let bytes = fs::read(ADAPTER).unwrap();
    if *IS_LATE && has("is-replaced") && is_first("replaced") {
        fs::write("new.so", bytes).unwrap();
        fs::rename("new.so", ADAPTER).unwrap();
    } else if *IS_LATE && has("is-rewritten") && is_first("replaced") {
        log(ADAPTER, "more".to_owned());
    }
    // SAFETY: the test built this library, and it has no initialiser.
    let adapter = unsafe { libc::dlopen(c"./libur_adapter_mock.so".as_ptr(), libc::RTLD_NOW) };
    assert!(!adapter.is_null());
}

extern "C" fn at_exit() {
    let is_poisoned = super::moody::POISONED.load(Ordering::Relaxed);
    if has("aborts-at-exit") || (has("aborts-at-exit-if-poisoned") && is_poisoned) {
        eprintln!("the destructor gives up");
        process::abort();
    }
    if has("crashes-at-exit") {
        // SAFETY: none; the fault is the point.
        unsafe { ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
    }
    if has("hangs-at-exit") && (!has("once") || is_first("hanging")) {
        // The runner may not have begun to wait yet.
        loop {
            clock::leap();
            clock::let_the_runner_look();
        }
    }
}

struct Driver(Arc<dyn Api>);

/// Logs a call of the shutdown, and fails it if that is one of the habits.
fn shutdown_call(name: &str) -> ur_result_t {
    log(
        if is_peer() {
            "peer-calls"
        } else {
            "worker-calls"
        },
        name.to_owned(),
    );
    match has(&format!("fails-{name}")) {
        true => UR_RESULT_ERROR_DEVICE_LOST,
        false => UR_RESULT_SUCCESS,
    }
}

impl Api for Driver {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.0)
    }

    unsafe fn urDeviceGet(
        &self,
        platform: ur_platform_handle_t,
        kind: ur_device_type_t,
        room: u32,
        devices: *mut ur_device_handle_t,
        count_out: *mut u32,
    ) -> ur_result_t {
        let (mut all, mut count) = (vec![ur_device_handle_t::NULL; 16], 0);
        // SAFETY: each list is as long as is said, and the caller vouches for its own pointers.
        unsafe {
            let result = self
                .0
                .urDeviceGet(platform, kind, 16, all.as_mut_ptr(), &mut count);
            all.truncate(count as usize);
            if let Some(lost) = (0..all.len()).find(|n| *IS_LATE && has(&format!("loses-{n}"))) {
                all.remove(lost);
            }
            if !devices.is_null() {
                devices.copy_from(all.as_ptr(), all.len().min(room as usize));
            }
            if !count_out.is_null() {
                count_out.write(all.len() as u32);
            }
            result
        }
    }

    unsafe fn urQueueFinish(&self, queue: ur_queue_handle_t) -> ur_result_t {
        if has("closes-sockets") {
            let is_socket = |fd: &i32| {
                fs::read_link(format!("/proc/self/fd/{fd}"))
                    .is_ok_and(|it| it.to_string_lossy().starts_with("socket:"))
            };
            for fd in (3..256).filter(is_socket) {
                // SAFETY: none; the damage is the point.
                unsafe { libc::close(fd) };
            }
            super::sleep_for_ever();
        }
        if has("is-suspended") && is_first("suspending") {
            for pid in [clock::runner(), getppid().unwrap(), getpid()] {
                kill_process(pid, Signal::STOP).unwrap();
            }
            clock::let_the_runner_look();
        }
        // SAFETY: the caller's argument goes on as it is.
        unsafe { self.0.urQueueFinish(queue) }
    }

    unsafe fn urContextRelease(&self, _: ur_context_handle_t) -> ur_result_t {
        shutdown_call("urContextRelease")
    }

    unsafe fn urDeviceRelease(&self, _: ur_device_handle_t) -> ur_result_t {
        shutdown_call("urDeviceRelease")
    }

    unsafe fn urAdapterRelease(&self, _: ur_adapter_handle_t) -> ur_result_t {
        shutdown_call("urAdapterRelease")
    }

    unsafe fn urLoaderTearDown(&self) -> ur_result_t {
        shutdown_call("urLoaderTearDown")
    }
}
