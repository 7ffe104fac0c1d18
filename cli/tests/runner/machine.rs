//! What the runner inherits, and what happens to it, changes no verdict.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::time::Duration;
use std::{fs, mem, ptr, thread};

use memcts_reports::Status::*;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, getuid, kill_process, setrlimit};

use crate::sandbox::*;

crate::tests![
    inherited_signals_and_descriptors_change_no_result,
    a_blocked_sigterm_still_interrupts,
    a_driver_may_ignore_or_reap_children,
    a_peer_that_loses_its_socket_has_not_died,
    soft_limits_are_raised,
    a_hard_limit_that_is_too_low_is_named,
    a_process_limit_that_is_too_low_is_named,
    workers_are_fitted_to_the_descriptors,
    stopped_time_does_not_count,
    a_slow_library_gets_the_whole_timeout,
];

/// Starts memcts after `prepare`, which may only make system calls.
fn start_after(
    sandbox: &Sandbox,
    arguments: &str,
    prepare: impl Fn() + Send + Sync + 'static,
) -> std::process::Child {
    let mut command = sandbox.memcts_command(&format!("{RUN} {arguments}"));
    let prepare = move || {
        prepare();
        Ok(())
    };
    // SAFETY: the callers' closures neither allocate nor lock.
    unsafe { command.pre_exec(prepare) }.spawn().unwrap()
}

fn ignore_and_block_signals() {
    // SAFETY: the set is filled before it is used.
    unsafe {
        for signal in [libc::SIGCHLD, libc::SIGPIPE, libc::SIGTERM, libc::SIGABRT] {
            libc::signal(signal, libc::SIG_IGN);
        }
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        // The mock's clock needs this one.
        libc::sigdelset(&mut all, libc::SIGUSR1);
        libc::sigprocmask(libc::SIG_SETMASK, &all, ptr::null_mut());
    }
}

fn inherited_signals_and_descriptors_change_no_result() {
    let sandbox = Sandbox::new().with_leaping_clock();
    let cases = "--exact mock::harm::hang mock::harm::segfault mock::needs::peer";
    let runner = start_after(&sandbox, cases, || {
        ignore_and_block_signals();
        // SAFETY: nothing in this process uses them again.
        (0..3).for_each(|standard| unsafe { rustix::io::close(standard) });
    });
    Finished::of(runner).exits(1);

    let report = sandbox.report();
    assert_eq!(statuses(&report), [Timeout, Crash, Pass]);
    for result in &report.results[..2] {
        let calls = &result.diagnosis.as_ref().unwrap().calls;
        assert_has(calls.last().unwrap(), "urContextRetain");
    }
}

fn a_blocked_sigterm_still_interrupts() {
    let sandbox = Sandbox::new();
    let runner = start_after(&sandbox, "harm::hang_once", ignore_and_block_signals);
    sandbox.wait_for_hang();
    kill_process(Pid::from_child(&runner), Signal::TERM).unwrap();
    Finished::of(runner).exits(130);
}

fn a_driver_may_ignore_or_reap_children() {
    for habit in ["ignores-sigchld", "reaps-children"] {
        let report = Sandbox::with_driver(habit).run("harm::peer_dies needs::peer", 1);
        assert_eq!(statuses(&report), [Fail, Pass]);
        assert_has(report.results[0].reason(), "the peer died");
    }
}

fn a_peer_that_loses_its_socket_has_not_died() {
    let report = Sandbox::with_driver("peer:closes-sockets").run("needs::peer", 1);
    assert_has(report.results[0].reason(), "closed its socket");
}

fn limited(sandbox: &Sandbox, arguments: &str, resource: Resource, limit: Rlimit) -> Finished {
    let limit_it = move || setrlimit(resource, limit).unwrap();
    Finished::of(start_after(sandbox, arguments, limit_it))
}

fn hard(limit: u64) -> Rlimit {
    let (current, maximum) = (Some(limit), Some(limit));
    Rlimit { current, maximum }
}

fn soft_limits_are_raised() {
    for (resource, low) in [(Resource::Nofile, 8), (Resource::As, 300_000 << 10)] {
        let limit = Rlimit {
            current: Some(low),
            ..getrlimit(resource)
        };
        limited(&Sandbox::new(), "needs::peer", resource, limit).exits(0);
    }
}

fn a_hard_limit_that_is_too_low_is_named() {
    for (options, resource, limit, name) in [
        ("", Resource::Nofile, 64, "ulimit -n allows 64 "),
        ("", Resource::Nofile, 128, "ulimit -n allows 128 "),
        ("", Resource::As, 300_000 << 10, "ulimit -v allows 300000 "),
        ("", Resource::Fsize, 1 << 20, "ulimit -f allows 1024 "),
        ("--large", Resource::As, 8 << 30, "--large needs"),
    ] {
        let arguments = format!("mock::before {options}");
        let refused = limited(&Sandbox::new(), &arguments, resource, hard(limit));
        assert_has(&refused.exits(2).stderr, name);
    }
}

fn a_process_limit_that_is_too_low_is_named() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    // The limit does not bind root, and another user may not be able to reach this program's folder.
    let mut command = sandbox.command("/proc/self/exe");
    if getuid().is_root() {
        fs::set_permissions(sandbox.path(""), fs::Permissions::from_mode(0o777)).unwrap();
        command.uid(NOBODY);
    }
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(setrlimit(Resource::Nproc, hard(20))?)) };
    let refused = Finished::of(command.args(["run", "mock::before"]).spawn().unwrap());
    assert_has(&refused.exits(2).stderr, "ulimit -u leaves room for");
}

fn workers_are_fitted_to_the_descriptors() {
    let sandbox = Sandbox::new();
    // Descriptors that the runner inherits are not free for its workers.
    let mut command = sandbox.memcts_command("run -j64 mock::many mock::needs::peer");
    let leave_few = || {
        setrlimit(Resource::Nofile, hard(256))?;
        // SAFETY: the duplicates replace nothing that this process still uses.
        (32..256).for_each(|number| _ = unsafe { libc::dup2(0, number) });
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    let runner = unsafe { command.pre_exec(leave_few) }.spawn().unwrap();
    Finished::of(runner).exits(0);
}

fn stopped_time_does_not_count() {
    let sandbox = Sandbox::with_driver("is-suspended");
    let runner = sandbox.start(&format!("{RUN} --timeout 1 mock::before"));
    let is_stopped = |&worker: &i32| state_of(worker) == Some('T');
    wait_until("the job stops", || {
        sandbox.started("__worker").iter().any(is_stopped)
    });

    thread::sleep(Duration::from_secs(1));
    for pid in sandbox.started("") {
        kill_process(Pid::from_raw(pid).unwrap(), Signal::CONT).unwrap();
    }
    Finished::of(runner).exits(0);
}

fn a_slow_library_gets_the_whole_timeout() {
    let slow = Sandbox::with_driver("loads-slowly").with_leaping_clock();
    let report = slow.run("--timeout 300 needs::both_ends needs::validation", 0);
    assert_eq!(statuses(&report), [Pass, Pass]);

    let hung = Sandbox::with_driver("loads-slowly,never-loads").with_leaping_clock();
    let refused = hung.memcts(&format!("{RUN} mock::before")).exits(2);
    assert_has(&refused.stderr, "no answer within 60 s");
}
