//! The entry for `cargo test` and nextest.

use crate::sandbox::*;

crate::tests![
    skips_are_known_while_listing,
    trials_share_a_worker_and_survive_a_crash,
    expectations_apply_to_trials,
    one_trial_starts_one_worker,
    a_late_skip_never_passes_under_nextest,
];

fn sandbox(targets: &str) -> Sandbox {
    Sandbox::new()
        .with("MOCK_ROLE", "trials")
        .with("MEMCTS_TARGET", targets)
}

fn skips_are_known_while_listing() {
    let listed = sandbox("*:soft:1,*:soft:2")
        .memcts("--list --format terse --ignored _ipc")
        .exits(0);
    assert_eq!(
        listed.stdout,
        "mock::needs::usm_ipc@reference:soft:1: test\nmock::needs::phys_mem_ipc@reference:soft:2: test\n"
    );
}

fn trials_share_a_worker_and_survive_a_crash() {
    let sandbox = sandbox("*:soft:2");
    let many = sandbox.memcts("--test-threads 1 mock::many").exits(0);
    assert_has(&many.stdout, "12 passed; 0 failed; 0 ignored");
    assert_eq!(sandbox.started("__worker").len(), 1);

    let skipped = sandbox.memcts("_ipc").exits(0);
    assert_has(&skipped.stdout, "1 passed; 0 failed; 1 ignored");
    assert_has(&skipped.stdout, "IPC_PHYSICAL_MEMORY_SUPPORT");

    let crashed = sandbox.memcts("mock::harm::segfault").exits(101);
    assert_has(
        &crashed.stdout,
        "rerun    memcts run --target reference:soft:2",
    );
}

fn expectations_apply_to_trials() {
    let sandbox = sandbox("*:soft:2").with("MEMCTS_EXPECT", "known.toml");
    let cases = "['mock::harm::fail', 'mock::before', 'mock::needs::phys_mem_ipc']";
    sandbox.write(
        "known.toml",
        format!("[[expect]]\ncase = {cases}\nstatus = 'fail'\nreason = 'old'"),
    );
    sandbox.memcts("mock::harm::fail").exits(0);
    assert_has(
        &sandbox.memcts("mock::before").exits(101).stdout,
        "unexpected pass",
    );
    assert_has(
        &sandbox.memcts("phys_mem_ipc").exits(101).stdout,
        "unexpected skip",
    );
    assert_eq!(
        sandbox
            .memcts("--list --ignored phys_mem_ipc")
            .exits(0)
            .stdout,
        ""
    );
}

fn one_trial_starts_one_worker() {
    let sandbox = sandbox("")
        .with("MEMCTS_REFERENCE_BACKENDS", "")
        .with("NEXTEST", "1");
    let run = sandbox
        .memcts("--exact mock::before@reference:soft:1 --nocapture")
        .exits(0);
    assert_has(&run.stdout, "1 passed");
    assert_eq!(sandbox.started("__").len(), 1);
}

fn a_late_skip_never_passes_under_nextest() {
    const TRIAL: &str = "--exact mock::needs::luck@reference:soft:0";
    assert_has(
        &sandbox("").memcts(TRIAL).exits(2).stdout,
        "0 passed; 0 failed; 1 ignored",
    );

    let nextest = sandbox("").with("NEXTEST", "1");
    assert_has(&nextest.memcts(TRIAL).exits(101).stdout, "MEMCTS_EXPECT");

    nextest.write(
        "known.toml",
        "[[expect]]\ncase = 'mock::needs::luck'\nstatus = 'skip'\nreason = 'none'",
    );
    let listed = nextest
        .with("MEMCTS_EXPECT", "known.toml")
        .memcts(&format!("--list --ignored {TRIAL}"));
    assert_has(&listed.exits(0).stdout, "mock::needs::luck");
}
