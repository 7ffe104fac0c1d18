//! Skips, tiers, bases and expectations.

use std::os::unix::process::CommandExt;

use memcts_reports::Status::*;

use crate::sandbox::*;
use crate::seccomp::forbid_pidfd_getfd;

crate::tests![
    a_device_with_one_ipc_capability_runs_just_its_cases,
    a_required_capability_fails_instead_of_skipping,
    a_case_may_need_a_capability_to_be_absent,
    the_large_tier_is_opt_in,
    undefined_behaviour_is_opt_in_on_hardware_only,
    what_nobody_promises_never_fails,
    validation_cases_get_a_worker_with_the_layer,
    a_forbidden_pidfd_getfd_skips_with_cause_and_cure,
    a_required_capability_that_is_missed_late_fails,
    a_required_capability_needs_its_peers,
    no_expectation_excuses_a_case_that_did_not_run,
    a_library_that_no_target_selects_draws_a_warning,
    targets_may_stand_between_commas,
    expectations_decide_the_exit_code,
    a_library_adds_its_targets_and_is_not_started_in_vain,
];

/// Upstream's tests of physical memory IPC were gated on the capability for USM IPC.
fn a_device_with_one_ipc_capability_runs_just_its_cases() {
    let sandbox = Sandbox::new();
    sandbox
        .memcts("run --out out --target *:soft:[12] needs::phys_mem_ipc needs::usm_ipc")
        .exits(0);
    let report = sandbox.report();
    assert_eq!(statuses(&report), [Pass, Skip, Skip, Pass]);
    assert_has(report.results[1].reason(), "IPC_PHYSICAL_MEMORY_SUPPORT");
    assert_has(report.results[2].reason(), "IPC_MEMORY_SUPPORT");
}

fn a_required_capability_fails_instead_of_skipping() {
    let sandbox = Sandbox::new();
    let run = |arguments: &str, code| {
        sandbox
            .memcts(&format!("run --out out --require ipc-phys-mem {arguments}"))
            .exits(code);
        sandbox.report()
    };
    assert_eq!(
        statuses(&run("--target *:soft:1 needs::phys_mem_ipc", 0)),
        [Pass]
    );
    assert_eq!(
        statuses(&run("--target *:soft:2 needs::phys_mem_ipc", 1)),
        [Fail]
    );
    let no_case_needs_it = run("--target *:soft:2 mock::before", 1);
    assert_eq!(
        result(&no_case_needs_it, "require::ipc-phys-mem").status,
        Fail
    );
}

fn a_case_may_need_a_capability_to_be_absent() {
    let sandbox = Sandbox::new();
    sandbox
        .memcts("run --out out --target *:soft:[12] needs::no_events")
        .exits(0);
    assert_eq!(statuses(&sandbox.report()), [Skip, Pass]);
}

fn the_large_tier_is_opt_in() {
    let report = Sandbox::new().run("mock::needs::memory", 0);
    assert_eq!(statuses(&report), [Pass, Skip]);
    assert_has(report.results[1].reason(), "--large");
    assert_eq!(
        statuses(&Sandbox::new().run("mock::needs::memory --large", 0)),
        [Pass, Pass]
    );
}

fn undefined_behaviour_is_opt_in_on_hardware_only() {
    for (library, options, expected, workers) in [
        ("", "", [Observed, Observed, Pass], 2),
        ("hardware", "", [Skip, Skip, Pass], 1),
        (
            "hardware",
            "--probe-undefined",
            [Observed, Observed, Pass],
            2,
        ),
    ] {
        let sandbox = Sandbox::new().with("MOCK_LIBRARY", library);
        let report = sandbox.run(&format!("mock::undefined {options}"), 0);
        assert_eq!(statuses(&report), expected, "{library} {options}");
        // The reference's own promise goes first and keeps its worker; each probe uses one up.
        assert_eq!(sandbox.started("__worker").len(), workers);
    }
}

fn what_nobody_promises_never_fails() {
    let report = Sandbox::new().run("mock::unspecified undefined::crashes", 0);
    assert_eq!(statuses(&report), [Observed; 4]);
    assert_has(result(&report, "crashes").reason(), "SIGABRT");
    assert_eq!(result(&report, "fails").reason(), "not so");
    assert_eq!(result(&report, "holds").reason(), "holds");
    assert_eq!(result(&report, "sees").reason(), "zeros");
}

fn validation_cases_get_a_worker_with_the_layer() {
    let sandbox = Sandbox::new();
    sandbox.run("mock::before mock::needs::validation mock::later", 0);
    assert_eq!(sandbox.started("__worker").len(), 2);
    assert_eq!(sandbox.started("__worker --validation").len(), 1);
}

fn a_forbidden_pidfd_getfd_skips_with_cause_and_cure() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.memcts_command(&format!("{RUN} mock::before mock::needs::peer"));
    // SAFETY: the function makes two system calls and does not allocate.
    unsafe { command.pre_exec(forbid_pidfd_getfd) };
    Finished::of(command.spawn().unwrap()).exits(0);

    let report = sandbox.report();
    assert_eq!(statuses(&report), [Pass, Skip]);
    assert_has(report.results[1].reason(), "pidfd_getfd");
    assert_has(report.results[1].reason(), "SYS_PTRACE");
}

fn expectations_decide_the_exit_code() {
    let sandbox = Sandbox::new();
    let run = |cases: &str, code| sandbox.run(&format!("{cases} --expect known.toml"), code);
    run(
        "mock::harm::fail mock::moody::fails_once --update-expect",
        0,
    );
    assert_has(&sandbox.read("known.toml"), "mock::harm::fail");

    assert_eq!(statuses(&run("mock::harm::fail", 0)), [Fail]);
    assert_eq!(statuses(&run("mock::harm::abort", 1)), [Crash]);
    sandbox.write(
        "known.toml",
        "[[expect]]\ncase = 'mock::before'\nstatus = 'fail'\nreason = 'old'",
    );
    assert_eq!(statuses(&run("mock::before", 1)), [Pass]);
}

fn a_library_adds_its_targets_and_is_not_started_in_vain() {
    let program = std::env::current_exe().unwrap();
    let run = |options: &str| {
        let sandbox = Sandbox::new().with("MOCK_LIBRARY", "any-file");
        std::os::unix::fs::symlink(&program, sandbox.path("lib.so")).unwrap();
        sandbox
            .memcts(&format!(
                "run mock::before --out out --ur lib.so --ur lib.so {options}"
            ))
            .exits(0);
        let targets = sandbox.report().targets.into_iter().map(|target| target.id);
        let firsts: Vec<_> = targets.filter(|id| id.ends_with(":0")).collect();
        (firsts, sandbox.started("__worker").len())
    };
    assert_eq!(run("").0, ["reference:soft:0", "ur:soft:0", "ur2:soft:0"]);
    assert_eq!(run("--target ur2:*:0"), (vec!["ur2:soft:0".to_owned()], 1));
}

fn a_required_capability_that_is_missed_late_fails() {
    let sandbox = Sandbox::new();
    for (required, status, code) in [("images", Skip, 0), ("gate", Fail, 1)] {
        let command = format!("{RUN} --require {required} needs::luck mock::before");
        sandbox.memcts(&command).exits(code);
        assert_eq!(
            result(&sandbox.report(), "mock::needs::luck").status,
            status
        );
    }
}

fn a_required_capability_needs_its_peers() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.memcts_command(&format!(
        "{RUN} --require ipc-event needs::both_ends needs::peer"
    ));
    // SAFETY: the function makes two system calls and does not allocate.
    unsafe { command.pre_exec(forbid_pidfd_getfd) };
    Finished::of(command.spawn().unwrap()).exits(1);

    let report = sandbox.report();
    assert_eq!(statuses(&report), [Fail, Skip]);
    assert_has(report.results[0].reason(), "pidfd_getfd");
}

fn no_expectation_excuses_a_case_that_did_not_run() {
    let known = "[[expect]]\ncase = 'mock::*'\nstatus = 'fail'\nreason = 'old'\n";
    for (library, arguments) in [
        (
            "",
            "--target *:soft:2 --require ipc-phys-mem needs::phys_mem_ipc",
        ),
        ("loads-once", "--target *:soft:0 needs::validation"),
    ] {
        let sandbox = Sandbox::new().with("MOCK_LIBRARY", library);
        sandbox.write("known.toml", known);
        sandbox
            .memcts(&format!(
                "run --out out --expect known.toml --update-expect {arguments}"
            ))
            .exits(1);
        assert!(sandbox.report().results[0].not_run);
        assert_eq!(sandbox.read("known.toml"), known);
    }
}

fn a_library_that_no_target_selects_draws_a_warning() {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", "any-file");
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), sandbox.path("lib.so")).unwrap();
    let stderr = |target| {
        sandbox
            .memcts(&format!("run mock::before --ur lib.so --target {target}"))
            .exits(0)
            .stderr
    };
    assert_has(
        &stderr("reference:soft:0"),
        "no --target selects the library \"lib.so\"",
    );
    assert_eq!(stderr("ur:soft:0"), "");
}

fn targets_may_stand_between_commas() {
    let report = Sandbox::new().run("mock::before --target *:soft:0,*:soft:{1,2}", 0);
    assert_eq!(statuses(&report), [Pass; 3]);
}
