//! What becomes of a case whose gate cannot hold, and the submission mode of queues.

use std::collections::BTreeSet;

use memcts_reports::Status::{self, Fail, Pass, Skip};
use memcts_reports::{CaseResult, Submission};
use ur_sys::{
    UR_QUEUE_FLAG_PRIORITY_LOW as LOW, UR_QUEUE_FLAG_SUBMISSION_BATCHED as BATCHED,
    UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE as IMMEDIATE,
};

use crate::sandbox::*;

crate::tests![
    a_blocked_call_is_a_skip_that_names_it,
    a_call_that_blocks_only_once_costs_a_second_attempt,
    a_failure_from_before_the_gate_gave_up_stands,
    a_call_that_may_block_has_the_gate_opened_for_it,
    a_suspension_is_no_blocked_call,
    a_flush_that_always_blocks_is_the_lack_of_gates,
    no_kernel_polls_host_usm_without_the_right_to,
    queues_have_the_mode_of_the_run_unless_their_case_chooses,
    runs_in_different_modes_do_not_mix,
    cargo_test_takes_the_mode_from_a_variable,
];

/// Runs one case of `mock::gates` on `library`, and gives its result and how often it began.
#[track_caller]
fn run(library: &str, case: &str, status: Status) -> (CaseResult, usize) {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", library);
    // Another case runs too, because a run of nothing but skips is an error.
    let report = sandbox.run(
        &format!("mock::before mock::gates::{case}"),
        i32::from(status == Fail),
    );
    let result = result(&report, case).clone();
    assert_eq!(result.status, status, "{result:#?}");
    (result, sandbox.read("attempts").lines().count())
}

fn a_blocked_call_is_a_skip_that_names_it() {
    let (result, attempts) = run("", "blocks", Skip);
    assert_has(result.reason(), "urEnqueueUSMMemcpy in the peer blocked");
    assert_eq!(attempts, 2);
}

fn a_call_that_blocks_only_once_costs_a_second_attempt() {
    assert_eq!(run("", "stumbles", Pass).1, 2);
}

fn a_failure_from_before_the_gate_gave_up_stands() {
    assert_has(run("", "fails_first", Fail).0.reason(), "found in time");
}

fn a_call_that_may_block_has_the_gate_opened_for_it() {
    run("", "may_block", Pass);
}

fn a_suspension_is_no_blocked_call() {
    assert_eq!(run("suspended", "holds", Pass).1, 1);
}

fn a_flush_that_always_blocks_is_the_lack_of_gates() {
    let (result, _) = run("flush-finishes", "holds", Skip);
    assert_has(result.reason(), "no gate: urQueueFlush blocked");
}

fn no_kernel_polls_host_usm_without_the_right_to() {
    for (library, lacking) in [
        ("host-usm-not-concurrent", "no concurrent access"),
        ("host-usm-not-atomic", "no concurrent atomics"),
    ] {
        let (result, attempts) = run(library, "holds", Skip);
        assert_has(result.reason(), lacking);
        assert_eq!(attempts, 0);
    }
}

const MAKES_QUEUES: &str = "mock::gates::makes_queues";

fn logging_queues() -> Sandbox {
    Sandbox::new().with("MOCK_LIBRARY", "logs-queues")
}

/// The flags that queues were made with, in any process.
fn flags(sandbox: &Sandbox) -> BTreeSet<u32> {
    let log = sandbox.read("queues");
    log.lines().map(|line| line.parse().unwrap()).collect()
}

fn queues_have_the_mode_of_the_run_unless_their_case_chooses() {
    for (option, mode, flag) in [
        ("", None, 0),
        ("--queues immediate", Some(Submission::Immediate), IMMEDIATE),
        ("--queues batched", Some(Submission::Batched), BATCHED),
    ] {
        let sandbox = logging_queues();
        let run = sandbox.memcts(&format!("{RUN} {option} {MAKES_QUEUES}"));

        assert_eq!(flags(&sandbox), [flag, flag | LOW, IMMEDIATE].into());
        assert_eq!(sandbox.report().runs[0].queues, mode);
        if let Some(mode) = mode {
            assert_has(&run.stdout, &format!("seed 1, {mode} queues"));
            assert_has(&run.stdout, &format!("{option} --seed 1 --exact"));
        }
    }
}

fn runs_in_different_modes_do_not_mix() {
    let sandbox = Sandbox::new();
    let shard = |option: &str| format!("{RUN} {option} --shard 1/1 mock::before");
    let selection = |option| {
        sandbox.memcts(&shard(option)).exits(0);
        sandbox.report().runs[0].selection.clone()
    };
    assert_ne!(selection(""), selection("--queues batched"));

    let resumed = sandbox.memcts(&shard("--queues immediate --resume"));
    assert_has(&resumed.exits(2).stderr, "--queues batched");
}

fn cargo_test_takes_the_mode_from_a_variable() {
    let trials = |mode| {
        let sandbox = logging_queues()
            .with("MOCK_ROLE", "trials")
            .with("MEMCTS_TARGET", "reference:soft:0")
            .with("MEMCTS_QUEUES", mode);
        (sandbox.memcts("mock::before"), flags(&sandbox))
    };
    assert_eq!(trials("batched").1, [BATCHED].into());
    assert_has(&trials("later").0.exits(2).stderr, "MEMCTS_QUEUES");
}
