//! The end of workers and peers is part of the verdict.

use memcts_reports::Status::{self, *};
use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::*;

crate::tests![
    workers_and_peers_release_everything_in_order,
    a_crash_or_abort_in_a_destructor_fails,
    a_hang_in_a_destructor_fails,
    an_error_while_shutting_down_fails,
    every_worker_is_watched,
    a_worker_that_failed_is_not_blamed_again,
    a_bad_shutdown_names_the_case_that_it_needs,
    a_bad_shutdown_can_be_expected,
    shards_merge_to_one_shutdown,
    a_resumed_run_keeps_or_repeats_its_shutdown,
    a_bad_shutdown_fails_trials_and_jobs,
];

const ID: &str = "process::shutdown";

#[track_caller]
fn ends_in(sandbox: &Sandbox, status: Status, reason: &str) {
    let report = sandbox.run("mock::needs::peer", 1);
    assert_eq!(statuses(&report), [Pass, status]);
    assert_has(result(&report, ID).reason(), reason);
}

fn workers_and_peers_release_everything_in_order() {
    let sandbox = Sandbox::with_driver("well-behaved");
    assert_eq!(statuses(&sandbox.run(&format!("--exact {ID}"), 0)), [Pass]);
    for file in ["worker-calls", "peer-calls"] {
        let log = sandbox.read(file);
        let mut calls: Vec<_> = log.lines().collect();
        calls.dedup();
        assert_eq!(
            calls.join(" "),
            "urContextRelease urDeviceRelease urAdapterRelease urLoaderTearDown"
        );
    }
}

fn a_crash_or_abort_in_a_destructor_fails() {
    for (habits, reason) in [
        (
            "worker:crashes-at-exit",
            "after urLoaderTearDown: the worker died of SIGSEGV",
        ),
        ("worker:aborts-at-exit", "SIGABRT"),
        (
            "peer:crashes-at-exit",
            "the peer died while exiting (signal: 11",
        ),
        (
            "peer:aborts-at-exit,ignores-sigchld",
            "the peer died while exiting",
        ),
    ] {
        ends_in(&Sandbox::with_driver(habits), Crash, reason);
    }
}

fn a_hang_in_a_destructor_fails() {
    for habit in ["worker:hangs-at-exit", "peer:hangs-at-exit"] {
        let sandbox = Sandbox::with_driver(habit).with_leaping_clock();
        ends_in(&sandbox, Timeout, "no answer within 60 s");
    }
}

fn an_error_while_shutting_down_fails() {
    for (habit, reason) in [
        (
            "fails-urContextRelease",
            "urContextRelease returned DEVICE_LOST",
        ),
        (
            "fails-urAdapterRelease",
            "urAdapterRelease returned DEVICE_LOST",
        ),
        (
            "peer:fails-urLoaderTearDown",
            "urLoaderTearDown returned DEVICE_LOST in the peer",
        ),
    ] {
        ends_in(&Sandbox::with_driver(habit), Fail, reason);
    }
}

/// The poisoned worker is not the last one in either run.
fn every_worker_is_watched() {
    for rest in [
        "needs::validation --target *:soft:1",
        "moody::victim --isolate case",
    ] {
        let sandbox = Sandbox::with_driver("aborts-at-exit-if-poisoned");
        let report = sandbox.run(&format!("moody::poisoner {rest}"), 1);
        assert_eq!(result(&report, ID).status, Crash);
    }
}

fn a_worker_that_failed_is_not_blamed_again() {
    let report = Sandbox::with_driver("aborts-at-exit").run("harm::fail undefined::cautious", 1);
    assert_eq!(statuses(&report), [Fail, Observed]);
}

fn a_bad_shutdown_names_the_case_that_it_needs() {
    let sandbox = Sandbox::with_driver("aborts-at-exit-if-poisoned");
    let report = sandbox.run("mock::before moody::poisoner unspecified::holds", 1);
    let rerun = result(&report, ID).rerun.as_deref().unwrap();
    assert_has(rerun, &format!("--exact mock::moody::poisoner {ID}"));

    let again = sandbox.memcts(rerun.trim_start_matches("memcts ")).exits(1);
    assert_has(&again.stdout, &format!("CRASH {ID}"));
    assert_has(&again.stdout, "process.clean-shutdown");
    assert_has(&again.stdout, "the destructor gives up");
}

fn a_bad_shutdown_can_be_expected() {
    let sandbox = Sandbox::with_driver("worker:aborts-at-exit");
    sandbox.run("mock::before --expect known.toml --update-expect", 0);
    assert_has(&sandbox.read("known.toml"), ID);
    let known = sandbox.run("mock::later --expect known.toml", 0);
    assert_eq!(statuses(&known), [Pass, Crash]);

    let mended = sandbox.with("MOCK_DRIVER", "");
    let unexpected_pass = mended.run(&format!("{ID} --expect known.toml"), 1);
    assert_eq!(statuses(&unexpected_pass), [Pass]);
}

fn shards_merge_to_one_shutdown() {
    for bad in [1, 2] {
        let sandbox = Sandbox::with_driver("");
        let mut shards = String::new();
        for (shard, habit) in [(bad, "aborts-at-exit"), (3 - bad, "")] {
            let run =
                format!("run --target *:soft:0 mock::many {ID} --shard {shard}/2 --out {shard}");
            let mut command = sandbox.memcts_command(&run);
            let finished = Finished::of(command.env("MOCK_DRIVER", habit).spawn().unwrap());
            finished.exits(i32::from(shard == bad));
            shards = format!("{shard} {shards}");
        }
        sandbox
            .memcts(&format!("report {shards} --out out"))
            .exits(1);
        assert_eq!(statuses(&sandbox.report())[11..], [Pass, Crash]);
    }
}

fn a_resumed_run_keeps_or_repeats_its_shutdown() {
    let sandbox = Sandbox::with_driver("worker:hangs-at-exit,once");
    let runner = sandbox.start(&format!("{RUN} mock::before"));
    sandbox.wait_for_hang();
    kill_process(Pid::from_child(&runner), Signal::TERM).unwrap();
    Finished::of(runner).exits(130);

    // Every case has its result, but no shutdown has been seen yet.
    let sandbox = sandbox.with("MOCK_DRIVER", "worker:aborts-at-exit");
    assert_eq!(
        statuses(&sandbox.run("mock::before --resume", 1)),
        [Pass, Crash]
    );
    let sandbox = sandbox.with("MOCK_DRIVER", "");
    assert_eq!(
        statuses(&sandbox.run("mock::before --resume", 1)),
        [Pass, Crash]
    );
}

fn a_bad_shutdown_fails_trials_and_jobs() {
    let sandbox = Sandbox::with_driver("worker:aborts-at-exit").with("MOCK_ROLE", "trials");
    let trials = sandbox.memcts("--exact mock::before@reference:soft:0");
    assert_has(&trials.exits(101).stderr, &format!("CRASH {ID}"));

    let jobs = sandbox.with("MOCK_ROLE", "jobs").with_leaping_clock();
    let printed = jobs.memcts("").stdout;
    assert_has(&printed, "Return: [0, 1, 2] Crashed(\"while exiting");
    assert_has(&printed, "Fail: [0, 1, 2] Failed(\"on request");
}
