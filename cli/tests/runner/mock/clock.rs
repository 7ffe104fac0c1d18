//! Lets time pass for the mock runner without anybody waiting.
//!
//! SIGUSR1 puts the runner's clock forward by 65 s, which is just past every default deadline.

use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};

/// Makes this process a runner whose clock can leap.
pub fn listen() {
    extern "C" fn advance(_: libc::c_int) {
        memcts_harness::__private::advance_clock(65);
    }
    // SAFETY: the handler only adds to an atomic.
    unsafe {
        libc::signal(libc::SIGUSR1, advance as *const () as libc::sighandler_t);
    }
}

pub fn runner() -> Pid {
    Pid::from_raw(env::var("MEMCTS_RUNNER_PID").unwrap().parse().unwrap()).unwrap()
}

/// In a worker or peer: lets 65 s pass, if the test has asked for `MOCK_CLOCK=leaps`.
pub fn leap() {
    if env::var_os("MOCK_CLOCK").is_some() {
        kill_process(runner(), Signal::USR1).unwrap();
    }
}

/// Sleeps for longer than the runner does between two looks at its clock.
pub fn let_the_runner_look() {
    thread::sleep(Duration::from_millis(120));
}
