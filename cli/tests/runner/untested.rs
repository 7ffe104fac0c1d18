//! A command that tested nothing does not succeed.

use serde_json::{Value, json};

use crate::sandbox::*;

crate::tests![
    a_replay_of_no_steps_is_no_pass,
    observations_do_not_satisfy_a_required_machine,
    a_suite_without_cases_is_refused,
    cargo_test_needs_a_target_and_a_case_that_runs,
    a_worker_that_cannot_start_catches_no_fault,
];

fn a_replay_of_no_steps_is_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "empty.json",
        r#"{"memcts-history": 1, "count_leaks": false, "steps": []}"#,
    );
    let refused = sandbox.memcts("explore --target *:soft:0 --replay empty.json");
    assert_has(&refused.exits(2).stdout, "has no steps");
}

fn observations_do_not_satisfy_a_required_machine() {
    let sandbox = Sandbox::new().with("MEMCTS_MACHINE", "lab");
    for (case, code) in [("mock::unspecified::sees", 1), ("mock::before", 0)] {
        sandbox.run(case, 0);
        sandbox
            .memcts("report out --require-machine lab")
            .exits(code);
    }
}

fn a_suite_without_cases_is_refused() {
    for (role, arguments) in [("misspelt", "run"), ("misspelt-trials", "")] {
        let refused = Sandbox::new()
            .with("MOCK_ROLE", role)
            .memcts(arguments)
            .exits(2);
        assert_has(&refused.stderr, "this suite has no case");
        assert_has(&refused.stderr, "\"runner\"");
    }
}

fn cargo_test_needs_a_target_and_a_case_that_runs() {
    let trials = || Sandbox::new().with("MOCK_ROLE", "trials");
    let skipping = trials().with("MEMCTS_TARGET", "*:soft:2");
    assert_has(
        &skipping.memcts("phys_mem_ipc").exits(2).stderr,
        "every one was skipped",
    );
    skipping.memcts("phys_mem_ipc --ignored").exits(0);
    skipping.memcts("a_test_of_another_program").exits(0);

    let no_target = trials().with("MEMCTS_REFERENCE_BACKENDS", "none");
    assert_has(&no_target.memcts("").exits(2).stderr, "there is no target");
}

fn a_worker_that_cannot_start_catches_no_fault() {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", "starves-the-runner");
    let selftest =
        "selftest --json --depth all --fault close-ignores-retain --target *:soft:0 mock::before";
    let found: Value = serde_json::from_str(&sandbox.memcts(selftest).exits(1).stdout).unwrap();
    assert_eq!(found["faults"][0]["caught_by"], json!([]));
    assert_has(
        found["not_run"][0]["reason"].as_str().unwrap(),
        "cannot start a worker",
    );
}
